//! How alike two texts are.

use foldhash::HashSet;
use thalweg_plan::{Result, bail, error};

use crate::registry::functions;
use crate::rows::rows;

functions! { Scalar:
    /// The fewest characters to insert, delete or replace to turn one text into the other.
    "levenshtein editdist3": "VARCHAR, VARCHAR -> BIGINT"
        => |_| rows!(|a: &str, b: &str| strsim::levenshtein(a, b));
    /// The same, where swapping two neighbours is also one step.
    "damerau_levenshtein": "VARCHAR, VARCHAR -> BIGINT", can_fail
        => |_| rows!(|a: &str, b: &str| damerau_levenshtein(a, b)?);
    /// The number of characters that differ between two texts of one length.
    "hamming mismatches": "VARCHAR, VARCHAR -> BIGINT", can_fail => |_| {
        rows!(|a: &str, b: &str| {
            strsim::hamming(a, b)
                .map_err(|_| error!(InvalidInput, "hamming needs texts of one length"))?
        })
    };
    /// The share of the characters that occur in either text which occur in both.
    "jaccard": "VARCHAR, VARCHAR -> DOUBLE", can_fail
        => |_| rows!(|a: &str, b: &str| jaccard(a, b)?);
    /// The Jaro similarity, from 0 to 1.
    "jaro_similarity": "VARCHAR, VARCHAR -> DOUBLE"
        => |_| rows!(|a: &str, b: &str| if a.is_empty() { 0.0 } else { strsim::jaro(a, b) });
    /// The same, with more weight on a common prefix.
    "jaro_winkler_similarity": "VARCHAR, VARCHAR -> DOUBLE" => |_| {
        rows!(|a: &str, b: &str| if a.is_empty() { 0.0 } else { strsim::jaro_winkler(a, b) })
    };
}

fn damerau_levenshtein(a: &str, b: &str) -> Result<usize> {
    /// The method fills a table with a word for each pair of characters.
    const MOST_PAIRS: usize = 1 << 25;
    if a.len().saturating_mul(b.len()) > MOST_PAIRS {
        bail!(OutOfRange, "the texts are too long for damerau_levenshtein");
    }
    Ok(strsim::damerau_levenshtein(a, b))
}

fn jaccard(a: &str, b: &str) -> Result<f64> {
    if a.is_empty() || b.is_empty() {
        bail!(InvalidInput, "jaccard needs texts that are not empty");
    }
    let [a, b] = [a, b].map(|text| text.chars().collect::<HashSet<_>>());
    Ok(a.intersection(&b).count() as f64 / a.union(&b).count() as f64)
}

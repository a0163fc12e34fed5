//! How alike two texts are.

use foldhash::HashSet;
use thalweg_plan::{Result, bail};

use crate::registry::functions;
use crate::rows::rows;

functions! { Scalar:
    /// The fewest bytes to insert, delete or replace to turn one text into the other.
    "levenshtein editdist3": "VARCHAR, VARCHAR -> BIGINT"
        => |_| rows!(|a: &[u8], b: &[u8]| strsim::generic_levenshtein(&a.to_vec(), &b.to_vec()));
    /// The same, where swapping two neighbours is also one step.
    "damerau_levenshtein": "VARCHAR, VARCHAR -> BIGINT"
        => |_| rows!(|a: &[u8], b: &[u8]| strsim::generic_damerau_levenshtein(a, b));
    /// The number of bytes that differ between two texts of one length.
    "hamming mismatches": "VARCHAR, VARCHAR -> BIGINT", can_fail => |_| rows!(|a: &[u8], b: &[u8]| {
        if a.len() != b.len() {
            bail!(InvalidInput, "hamming needs texts of one length, not {} and {}", a.len(), b.len());
        }
        a.iter().zip(b).filter(|(a, b)| a != b).count()
    });
    /// The share of the bytes that occur in either text which occur in both.
    "jaccard": "VARCHAR, VARCHAR -> DOUBLE", can_fail => |_| rows!(|a: &[u8], b: &[u8]| jaccard(a, b)?);
    /// The Jaro similarity, from 0 to 1.
    "jaro_similarity": "VARCHAR, VARCHAR -> DOUBLE" => |_| rows!(|a: &[u8], b: &[u8]| jaro(a, b));
    /// The same, with more weight on a common prefix.
    "jaro_winkler_similarity": "VARCHAR, VARCHAR -> DOUBLE" => |_| rows!(|a: &[u8], b: &[u8]| {
        let prefix = a.iter().zip(b).take(4).take_while(|(a, b)| a == b).count();
        match jaro(a, b) {
            unlike @ ..=0.7 => unlike,
            like => like + prefix as f64 * 0.1 * (1.0 - like),
        }
    });
}

fn jaccard(a: &[u8], b: &[u8]) -> Result<f64> {
    if a.is_empty() || b.is_empty() {
        bail!(InvalidInput, "jaccard needs texts that are not empty");
    }
    let [a, b] = [a, b].map(|text| text.iter().collect::<HashSet<_>>());
    Ok(a.intersection(&b).count() as f64 / a.union(&b).count() as f64)
}

fn jaro(a: &[u8], b: &[u8]) -> f64 {
    if a.is_empty() || b.is_empty() { 0.0 } else { strsim::generic_jaro(&a.to_vec(), &b.to_vec()) }
}

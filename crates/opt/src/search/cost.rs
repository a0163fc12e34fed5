//! The cost model. Every figure is TUNING, in nanoseconds on one core.

use std::hash::{BuildHasher, Hash};

use crate::prelude::*;

/// A hash table of more rows than this does not stay in the processor's cache.
pub const CACHED_ROWS: f64 = 100_000.0;

/// Testing one row against a run-time filter.
pub const FILTER_TEST: f64 = 0.7;
/// A run-time filter that keeps more than this share turns itself off.
pub const USELESS_FILTER: f64 = 0.8;
/// The share of the rejected rows that a run-time filter is taken to pass. Bloom filters err, and of
/// two plans that tie otherwise, the one that leans less on filters should win.
pub const FILTER_LEAK: f64 = 0.02;
/// The factor by which an alternative must beat the plan as it was written. They rest on different
/// estimates, whose errors alone would often decide.
pub const DOUBT: f64 = 1.1;
/// Building the left side of a join that is not inner, which takes a second phase to return its rows.
/// It also keeps the rows of small queries in the order of their first table.
pub const BUILD_LEFT: f64 = 2000.0;
/// Keeping a value for an aggregate of distinct values, and finding its duplicates later.
pub const DISTINCT_VALUE: f64 = 30.0;
/// Trying one pair of rows in a nested-loop join.
pub const PAIR: f64 = 1.5;
/// Starting the workers on a part of a query, and hearing that they have finished.
pub const LAUNCH: f64 = 5e6;
/// Each further stage of that part.
pub const STAGE: f64 = 1e6;
const SCAN: f64 = 0.3;
const OPERATION: f64 = 0.3;

/// The work of copying one value of each column, where an integer is 1.
pub fn width(scalars: &Scalars, columns: &ColumnSet) -> f64 {
    let of = |column: ColumnId| match scalars[column].ty.storage() {
        Storage::Int | Storage::Float => 1.0,
        Storage::Bytes | Storage::Interval => 2.5,
        Storage::List | Storage::Struct => 10.0,
    };
    columns.iter().map(of).sum()
}

/// Passing over rows, whether they survive or not.
pub fn scan(rows: f64) -> f64 {
    rows * SCAN
}

/// Reading rows that lie together in an index, and `fetched` values of each from its table.
pub fn index_scan(rows: f64, fetched: usize) -> f64 {
    3000.0 + rows * (SCAN + 0.5 + 50.0 * fetched as f64)
}

/// Finding `keys` in an index of `rows`, and reading the `share` of them that match.
pub fn lookup(keys: f64, rows: f64, share: f64, fetched: usize) -> f64 {
    keys * 20.0 * rows.max(2.0).log2() + index_scan(rows * share.min(1.0), fetched)
}

/// Pairing the rows of two sorted inputs, which have so many in all.
pub fn merge(rows: f64) -> f64 {
    rows * 4.0
}

/// Fetching or storing the values of rows.
pub fn copy(rows: f64, width: f64) -> f64 {
    rows * width
}

pub fn evaluate(scalars: &Scalars, rows: f64, expressions: &[ScalarId]) -> f64 {
    rows * OPERATION
        * expressions.iter().map(|&scalar| f64::from(scalars.size(scalar) / 2)).sum::<f64>()
}

/// The share of lookups in a table of `rows` that miss the cache.
fn misses(rows: f64, clustering: f64) -> f64 {
    rows / (rows + 4.0 * CACHED_ROWS) * (1.0 - clustering)
}

pub fn build(rows: f64, width: f64, clustering: f64) -> f64 {
    rows * (5.0 + 2.0 * width + 35.0 * misses(rows, clustering))
}

pub fn probe(rows: f64, build_rows: f64, clustering: f64) -> f64 {
    rows * (1.5 + 12.0 * misses(build_rows, clustering))
}

/// Making a join's result from its matches.
pub fn emit(
    rows: f64,
    probe_width: f64,
    build_width: f64,
    build_rows: f64,
    clustering: f64,
) -> f64 {
    rows * (0.5 + 0.2 * probe_width + build_width * (0.7 + 2.5 * misses(build_rows, clustering)))
}

pub fn aggregate(rows: f64, groups: f64, key_width: f64, calls: usize, clustering: f64) -> f64 {
    let calls = calls as f64;
    let per_row = 1.0
        + 0.7 * calls
        + key_width
        + misses(groups, clustering) * (1.0 + calls + 5.0 * key_width);
    rows * per_row + groups * (3.0 + 2.0 * (key_width + calls))
}

/// Aggregating runs of equal keys. One thread alone finishes the groups.
pub fn aggregate_in_order(rows: f64, groups: f64, key_width: f64, calls: usize) -> f64 {
    let calls = calls as f64;
    rows * (1.0 + 0.7 * calls + 0.5 * key_width) + groups * (6.0 + 4.0 * (key_width + calls))
}

pub fn sort(rows: f64, width: f64) -> f64 {
    rows * (2.0 * rows.max(2.0).log2() + 3.0 * width)
}

/// Encoding rows, sending them to another process, and decoding them there.
/// Besides `columns`, each is taken to have a key. Text is sent whole, where a copy moves its view.
pub fn transfer(scalars: &Scalars, rows: f64, columns: &ColumnSet) -> f64 {
    let texts = columns.iter().filter(|&it| scalars[it].ty.storage() == Storage::Bytes).count();
    rows * (3.5 + 2.5 * width(scalars, columns) + 20.0 * texts as f64)
}

/// Reading the values of files, of which some are in the column cache.
pub fn decode(rows: f64, width: f64) -> f64 {
    rows * 1.5 * width
}

/// A repeatable factor between 1/30 and 30 for the choice `what`, or 1 without a seed.
pub fn noise(seed: Option<u64>, what: impl Hash) -> f64 {
    seed.map_or(1.0, |seed| {
        let mut random = fastrand::Rng::with_seed(FixedState::with_seed(seed).hash_one(what));
        30_f64.powf(random.f64() * 2.0 - 1.0)
    })
}

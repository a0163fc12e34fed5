//! What it costs to get at rows in files. Every figure is TUNING, in nanoseconds, and distances are
//! those of [`Locality::distance_to`](thalweg_plan::Locality::distance_to).

/// The rows of a sorted file that are decoded to find one value.
pub const SEEK_ROWS: f64 = 1024.0;
/// The chance that a scan which stops early must go beyond its nearest files. People place rows
/// near those who ask for them.
pub const NEAR_MISS: f64 = 0.2;
/// More than any plan costs.
pub const DEFIED_HINT: f64 = 1e18;

const ROUND_TRIP_BETWEEN_REGIONS: f64 = 60e6;
/// At 100 MB a second.
const BYTE_BETWEEN_REGIONS: f64 = 10.0;
const BYTES_PER_INTEGER: f64 = 4.0;
/// How many files are fetched at a time.
const OVERLAP: f64 = 8.0;

pub fn latency(distance: f64) -> f64 {
    distance * ROUND_TRIP_BETWEEN_REGIONS
}

/// Fetching `rows` of a [`width`](crate::search::cost::width) from so many files, once the first
/// answer has come.
pub fn transfer(distance: f64, files: usize, rows: f64, width: f64) -> f64 {
    latency(distance) * files as f64 / OVERLAP
        + distance * rows * width * BYTES_PER_INTEGER * BYTE_BETWEEN_REGIONS
}

//! What a script may ask about buckets. A bucket holds a wide table for each measurement.

use std::sync::Arc;

use thalweg_plan::{Query, Result, Table};

pub trait Buckets {
    fn bucket_names(&self) -> Result<Vec<String>>;

    /// In the order of their names.
    fn measurements(&self, bucket: &str) -> Result<Vec<Measurement>>;

    /// Makes the bucket, its tables and their columns as needed. The last write to a point wins.
    fn write_points(&self, bucket: &str, queries: Vec<PointsQuery>) -> Result<()>;
}

/// A table with at most one row for each time and set of tags. Columns go by their positions.
pub struct Measurement {
    pub name: String,
    pub rows: Arc<dyn Table>,
    pub time: usize,
    /// In the order of their names, as are the fields.
    pub tags: Vec<(String, usize)>,
    pub fields: Vec<(String, usize)>,
}

/// Returns the time, the measurement, each tag, the name of each field, and then each one's value.
pub struct PointsQuery {
    pub query: Query,
    pub tags: Vec<String>,
}

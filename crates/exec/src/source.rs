//! Where rows come from.

use std::fmt::Debug;
use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_plan::{Bounds, Result, TableIndex, TableSchema, Value};
use thalweg_vector::{Mask, Vector};

use crate::QueryContext;

/// A good number of rows for a chunk: enough to be worth a read, few enough to stay in the cache.
pub const CHUNK_ROWS: usize = 128 * 1024;

/// One version of a table's data. Wrap it in a [`SourceTable`](crate::SourceTable) to plan with it.
///
/// A source only delivers columns, named by position. Filtering, the order in which columns are
/// read, and sampling are written once, in the executor.
pub trait Source: Debug + Send + Sync + 'static {
    fn schema(&self) -> &TableSchema;

    /// The exact number of rows, if it is known.
    fn row_count(&self) -> Option<u64>;

    fn estimate_rows(&self) -> f64 {
        self.row_count().unwrap_or(1000) as f64
    }

    /// Whether reading costs next to nothing, so that a sample may draw on every morsel.
    fn is_in_memory(&self) -> bool {
        false
    }

    /// What holds for all rows of a column.
    fn bounds(&self, column: usize) -> Bounds;

    fn indexes(self: Arc<Self>) -> Vec<TableIndex> {
        Vec::new()
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>>;
}

#[derive(Clone)]
pub struct ScanRequest {
    /// The columns that readers may be asked for.
    pub columns: Vec<usize>,
    pub pruner: Arc<dyn Pruner>,
    /// Whether the scan is for estimates, and will read only a few rows of a few morsels. It is no
    /// reason to cache anything.
    pub is_sample: bool,
    pub query: Arc<QueryContext>,
}

/// Tells from bounds alone that some rows cannot pass a scan's filters.
pub trait Pruner: Send + Sync {
    /// The columns whose bounds can matter.
    fn columns(&self) -> &[usize];

    /// Whether a row within `bounds` may pass. A source can ask of a file, a row group or a page.
    fn may_match(&self, bounds: &dyn Fn(usize) -> Bounds) -> bool;

    /// The only values that a passing row can have in `column`, if they are few enough to look up.
    fn values(&self, column: usize) -> Option<Vec<Value>>;
}

/// A scan in progress, cut into morsels that threads read independently.
pub trait SourceScan: Send + Sync {
    /// Morsels are numbered in the order of their rows.
    fn morsel_count(&self) -> usize;

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>>;

    /// What to show under `EXPLAIN ANALYZE` once the scan is over, such as `files_read`.
    fn counters(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }
}

/// Reads one morsel, a chunk of rows at a time.
pub trait MorselReader: Send {
    /// Moves to the next chunk. A reader that must wait keeps the waker and answers `Pending`.
    fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Chunk>>>;

    /// A column of the current chunk, with a slot for every row. Only the `wanted` rows need hold
    /// their true values, so pages without any can be skipped. Asked once for each column at most.
    fn read(&mut self, column: usize, wanted: &Mask) -> Result<Vector>;
}

#[derive(Clone, Debug)]
pub struct Chunk {
    /// A bit for each row, clear if the row is deleted or pruned.
    pub rows: Mask,
    /// The row ordinal of the first row. The others follow it.
    pub first_ordinal: i64,
}

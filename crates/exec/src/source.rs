//! Where rows come from.

use std::cmp::Ordering;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use thalweg_plan::physical::Scan;
use thalweg_plan::{
    Bounds, Locality, Portion, Pushdown, Result, Scalars, SortOrder, TableIndex, TableSchema, Value,
};
use thalweg_vector::{Mask, Vector};

use crate::scan::BoundsPruner;
use crate::{ChunkColumn, Lineage, Portable, QueryContext, Split, Statistics};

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

    /// The least and greatest values that occur in a column, NULL aside, if both are known exactly.
    fn extremes(&self, _column: usize) -> Option<(Value, Value)> {
        None
    }

    fn indexes(self: Arc<Self>) -> Vec<TableIndex> {
        Vec::new()
    }

    /// As [`Table::portions`](thalweg_plan::Table::portions). A source that has any must heed
    /// [`Pruner::wants_locality`].
    fn portions(&self, _pruner: &dyn Pruner) -> Vec<Portion> {
        Vec::new()
    }

    /// How to hand work to the source, if it can take any.
    fn pushdown(&self) -> Option<&dyn Pushdown> {
        None
    }

    /// Set if workers can read it.
    fn portable(&self) -> Option<&dyn Portable> {
        None
    }

    /// Whether the rows are another database's, and may change unseen. Nothing is then proved by
    /// reading them, nothing reads them unasked, and no plan for them is kept.
    fn is_remote(&self) -> bool {
        self.pushdown().is_some()
    }

    /// Whether reading goes over a network, where it may cost money. No background job reads it.
    fn is_on_network(&self) -> bool {
        self.is_remote()
    }

    /// How many of the last columns tell of a row's place, and so need no statistics.
    fn hidden_columns(&self) -> usize {
        0
    }

    /// Statistics that the source has at hand. A remote one that has any is never sampled.
    fn statistics(&self) -> Option<Arc<Statistics>> {
        None
    }

    /// Keeps statistics that a user has collected or injected, if the source has a place for them.
    fn store_statistics(&self, _statistics: &Statistics) -> Result<()> {
        Ok(())
    }

    /// Set if the table has other versions, which are to share their statistics.
    fn lineage(&self) -> Option<Lineage> {
        None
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

    /// Whether a row may pass if the function `part`, such as `month`, of `column` gives `value`.
    fn may_match_date_part(&self, _column: usize, _part: &str, _value: i64) -> bool {
        true
    }

    /// Whether a row with one of these ordinals may pass.
    fn may_match_ordinals(&self, _ordinals: Range<i64>) -> bool {
        true
    }

    /// Whether to read the files in this locality, or with `None` the rows that are in no file.
    /// Unlike the other answers it is binding: another scan reads the rest.
    fn wants_locality(&self, _locality: Option<&Locality>) -> bool {
        true
    }

    /// The run-time filters, for a source that filters rows itself.
    fn join_keys(&self) -> Vec<JoinKeys> {
        Vec::new()
    }

    /// Set if only the first few rows by this column are wanted. The source may then number its
    /// morsels as [`best_first`] has them, and should ask [`may_match`](Self::may_match) again as
    /// it opens each: the answer turns to no once enough better rows have been seen.
    fn wanted_first(&self) -> Option<(usize, SortOrder)> {
        None
    }
}

/// What a finished join build says of the values that a passing row can have in `column`.
pub struct JoinKeys {
    pub column: usize,
    /// All of them, perhaps with duplicates, unless they are too many.
    pub listed: Option<Vec<Value>>,
    /// The least and the greatest, if they are held as integers.
    pub range: Option<[Value; 2]>,
}

/// What a planned scan could rule out before any join or top-N has told it more.
pub fn pruner_of(scalars: &Scalars, scan: &Scan) -> Arc<dyn Pruner> {
    Arc::new(BoundsPruner::new(scalars, &scan.columns, &scan.predicates, &[]))
}

/// Whether one of the `sorted` values lies between the ends of `bounds`.
pub fn any_within(sorted: &[Value], Bounds { min, max, .. }: &Bounds) -> bool {
    let first = min.as_ref().map_or(0, |min| sorted.partition_point(|it| it.compare(min).is_lt()));
    sorted.get(first).is_some_and(|it| max.as_ref().is_none_or(|max| it.compare(max).is_le()))
}

/// Orders parts of a table by the earliest value that each may hold. Ties keep their order.
pub fn best_first<T>(parts: Vec<T>, order: SortOrder, bounds: impl Fn(&T) -> Bounds) -> Vec<T> {
    let mut keyed: Vec<_> =
        parts.into_iter().map(|it| (earliest(bounds(&it), order), it)).collect();
    keyed.sort_by(|(a, _), (b, _)| match (a, b) {
        (Some(a), Some(b)) => compare_in(order, a, b),
        _ => a.is_some().cmp(&b.is_some()),
    });
    keyed.into_iter().map(|(_, part)| part).collect()
}

/// A value that none within `bounds` sorts before, if there is one.
pub(crate) fn earliest(bounds: Bounds, order: SortOrder) -> Option<Value> {
    if bounds.always_null || (order.nulls_first && !bounds.never_null) {
        return Some(Value::Null);
    }
    if order.descending { bounds.max } else { bounds.min }
}

pub(crate) fn compare_in(order: SortOrder, a: &Value, b: &Value) -> Ordering {
    let is_reversed = if a.is_null() || b.is_null() { order.nulls_first } else { order.descending };
    if is_reversed { b.compare(a) } else { a.compare(b) }
}

/// A scan in progress, cut into morsels that threads read independently.
pub trait SourceScan: Send + Sync {
    /// Morsels are numbered in the order of their rows, but see [`Pruner::wanted_first`].
    fn morsel_count(&self) -> usize;

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>>;

    /// Where the file of a morsel is, if its table says.
    fn locality(&self, _morsel: usize) -> Option<Locality> {
        None
    }

    /// Whether morsels follow [`Pruner::wanted_first`], so that only ordinals tell the rows' order.
    fn is_reordered(&self) -> bool {
        false
    }

    /// What to show under `EXPLAIN ANALYZE` once the scan is over, such as `files_read`.
    fn counters(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }

    /// Likewise, the time that each phase of the source's own work took.
    fn phases(&self) -> Vec<(&'static str, Duration)> {
        Vec::new()
    }

    fn splits(&self) -> Vec<Split> {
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

    /// In place of [`read`](Self::read), for a source that may have the column in a smaller form.
    fn read_compact(&mut self, column: usize, wanted: &Mask) -> Result<ChunkColumn> {
        self.read(column, wanted).map(ChunkColumn::Whole)
    }
}

#[derive(Clone, Debug)]
pub struct Chunk {
    /// A bit for each row, clear if the row is deleted or pruned.
    pub rows: Mask,
    /// The row ordinal of the first row. The others follow it.
    pub first_ordinal: i64,
}

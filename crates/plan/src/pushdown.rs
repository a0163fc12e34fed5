//! Work that a table's source can do before it sends its rows.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{AggregateCall, ColumnId, JoinKind, ScalarId, Scalars, ScanColumn, SortKey, Table};

/// A table whose source computes, as a database does. The source says what it can do and what that
/// costs, and the optimizer decides.
///
/// Such a table numbers its rows anew in each scan, and lasts only as long as its transaction.
pub trait Pushdown: Any + Send + Sync {
    fn fit(&self, scan: Scanned<'_>, predicate: ScalarId) -> Fit;

    /// The table that results from `work`, which is estimated to leave `rows`. `None` if the source
    /// cannot do it with exactly the engine's meaning.
    fn take(&self, scan: Scanned<'_>, work: Work<'_>, rows: f64) -> Option<Arc<dyn Table>>;

    /// The time that a scan of these columns takes, in nanoseconds on one of the engine's cores.
    fn cost(&self, columns: &[usize]) -> f64;

    /// What a scan of these columns sends to the source, for `EXPLAIN`.
    fn statement(&self, columns: &[usize]) -> String;
}

/// The ids by which expressions name a table's columns.
#[derive(Clone, Copy)]
pub struct Scanned<'a> {
    pub scalars: &'a Scalars,
    pub columns: &'a [ScanColumn],
}

/// How well a source can apply a predicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fit {
    Exact,
    /// It keeps every row that passes and some that do not, so the engine must test them again.
    Superset,
    No,
}

/// Each variant says which columns the resulting table has.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// Predicates that fit, and the run-time filters of the scan. The same columns.
    Filter(&'a [ScalarId]),
    /// The table's columns, then these values.
    Compute(&'a [ScalarId]),
    /// The table's columns, then all those of `right`, which stay unread after a semi or anti join.
    Join {
        kind: JoinKind,
        right: &'a dyn Table,
        right_columns: &'a [ScanColumn],
        on: &'a [ScalarId],
    },
    /// Rows that include the first `limit` by `ordering`, for the engine to sort and cut. The same
    /// columns.
    FirstRows { ordering: &'a [SortKey], limit: u64 },
    /// The keys, then the calls. A group may come in several parts, for the engine to merge. With
    /// no keys there is at least one part.
    Aggregate { keys: &'a [ColumnId], calls: &'a [(ColumnId, AggregateCall)] },
}

//! The names that nearly every module of the optimizer uses.

pub use foldhash::fast::FixedState;
pub use itertools::Itertools;
pub use thalweg_plan::*;

pub use crate::memo::Memo;
pub use crate::properties::Contains;

/// A hash map with a fixed seed, so that plans are repeatable.
pub type Map<K, V> = std::collections::HashMap<K, V, FixedState>;

/// A column and the expression that computes it.
pub type Computed = (ColumnId, ScalarId);

/// A column and the aggregate that computes it.
pub type Aggregation = (ColumnId, AggregateCall);

/// The columns that a list of computations makes.
pub fn columns_of<T>(pairs: &[(ColumnId, T)]) -> ColumnSet {
    pairs.iter().map(|(column, _)| *column).collect()
}

/// What `pairs` holds for `column`.
pub fn lookup<T>(pairs: &[(ColumnId, T)], column: ColumnId) -> Option<&T> {
    pairs.iter().find(|(key, _)| *key == column).map(|(_, value)| value)
}

/// Whether the aggregation stands for a grouping column that other keys fix.
pub fn is_carried_key((column, call): &Aggregation) -> bool {
    call.arguments == [*column]
}

/// The window functions that number rows from one.
pub const RANKINGS: &[&str] = &["row_number", "rank", "dense_rank"];

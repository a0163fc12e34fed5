//! What planning may ask of a table.

use std::any::Any;
use std::fmt::Debug;

use crate::{Field, Pushdown, ScalarId, Scalars, ScanColumn, TableIndex, Value};

/// One version of a table's data. Binding pins it, so that all it proves holds for the query.
///
/// Columns are named by position. Methods that start with `estimate` may be wrong, and must never
/// decide a result; the rest are proofs.
pub trait Table: Any + Debug + Send + Sync {
    fn schema(&self) -> &TableSchema;

    /// The exact number of rows, if the source knows it.
    fn row_count(&self) -> Option<u64>;

    fn bounds(&self, column: usize) -> Bounds;

    /// Whether no two rows agree on `column`, NULLs included. It may read the whole column to find
    /// out, and may always answer no.
    fn proves_unique(&self, _column: usize) -> bool {
        false
    }

    fn indexes(&self) -> Vec<TableIndex> {
        Vec::new()
    }

    /// How to hand work to the table's source, if that can take any.
    fn pushdown(&self) -> Option<&dyn Pushdown> {
        None
    }

    fn estimate_rows(&self) -> f64;

    /// The number of distinct combinations of `columns`.
    fn estimate_distinct(&self, columns: &[usize]) -> f64;

    /// The share of rows on which all `predicates`, which read only `columns`, are true. `None` if
    /// the table cannot tell.
    fn estimate_selectivity(
        &self,
        scalars: &Scalars,
        columns: &[ScanColumn],
        predicates: &[ScalarId],
    ) -> Option<f64>;

    /// How far neighbouring rows have near values in `column`: 1 if it is sorted, and about 0 if
    /// it is shuffled. Lookups by a clustered key stay in the processor's cache.
    fn estimate_clustering(&self, column: usize) -> f64;
}

#[derive(Clone, Debug, Default)]
pub struct TableSchema {
    /// What plans and messages call the table.
    pub name: String,
    pub columns: Vec<Field>,
    /// Sets of columns on which no two rows agree, unless a NULL is among the values.
    pub keys: Vec<Vec<usize>>,
}

/// What a source promises of a column, in all its rows or in some. The default promises nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    /// No value but NULL is less, by [`Value::compare`]. It need not occur.
    pub min: Option<Value>,
    /// No value but NULL is greater, by [`Value::compare`], which puts NaN above all numbers.
    pub max: Option<Value>,
    pub never_null: bool,
    pub always_null: bool,
}

impl Bounds {
    /// What holds for the rows of both.
    pub fn union(&self, other: &Bounds) -> Bounds {
        let outermost = |a: &Option<Value>, b: &Option<Value>, outward| match (a, b) {
            _ if self.always_null => b.clone(),
            _ if other.always_null => a.clone(),
            (Some(a), Some(b)) => Some(if a.compare(b) == outward { a } else { b }.clone()),
            _ => None,
        };
        Bounds {
            min: outermost(&self.min, &other.min, std::cmp::Ordering::Less),
            max: outermost(&self.max, &other.max, std::cmp::Ordering::Greater),
            never_null: self.never_null && other.never_null,
            always_null: self.always_null && other.always_null,
        }
    }
}

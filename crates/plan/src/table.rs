//! What planning may ask of a table.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    ColumnId, Comparison, Field, Portability, Portion, Pushdown, Scalar, ScalarId, Scalars,
    ScanColumn, TableId, TableIndex, Value,
};

/// One version of a table's data. Binding pins it, so that all it proves holds for the query.
///
/// Columns are named by position. Methods that start with `estimate` may be wrong, and must never
/// decide a result; the rest are proofs.
pub trait Table: Any + Debug + Send + Sync {
    fn schema(&self) -> &TableSchema;

    /// The exact number of rows, if the source knows it.
    fn row_count(&self) -> Option<u64>;

    fn bounds(&self, column: usize) -> Bounds;

    /// The least and greatest values that occur, NULL aside, if both are known exactly.
    fn extremes(&self, _column: usize) -> Option<(Value, Value)> {
        None
    }

    /// Whether no two rows agree on `column`, NULLs included. It may read the whole column to find
    /// out, and may always answer no.
    fn proves_unique(&self, _column: usize) -> bool {
        false
    }

    /// What reading all of `column` has shown so far. It reads nothing.
    fn discovered(&self, _column: usize) -> Discovered {
        Discovered::default()
    }

    /// The table that this one wraps, and whose rows it has.
    fn inner(&self) -> Option<&dyn Table> {
        None
    }

    fn indexes(&self) -> Vec<TableIndex> {
        Vec::new()
    }

    /// Every locality that the table's files are in, with an estimate of what a scan would read
    /// there under `filter`. It reads no file. Empty unless the table has a locality or is one of
    /// several copies.
    fn portions(&self, _scalars: &Scalars, _filter: &Filtered) -> Vec<Portion> {
        Vec::new()
    }

    /// How to hand work to the table's source, if that can take any.
    fn pushdown(&self) -> Option<&dyn Pushdown> {
        None
    }

    /// `None` unless workers can read the table.
    fn portability(&self) -> Option<Portability> {
        self.inner()?.portability()
    }

    fn estimate_rows(&self) -> f64;

    /// The most frequent values of `column`, NULL among them, each with its share of the rows.
    fn estimate_frequent(&self, _column: usize) -> Vec<(Value, f64)> {
        Vec::new()
    }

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

    /// How the rows that pass `filter` match those of up to [`Partner::MOST`] others, which are
    /// among `tables`. `None` if the table cannot tell for any.
    fn estimate_matches(
        &self,
        _scalars: &Scalars,
        _filter: &Filtered,
        _partners: &[Partner],
        _tables: &[Arc<dyn Table>],
    ) -> Option<Matching> {
        None
    }

    /// How far neighbouring rows have near values in `column`: 1 if it is sorted, and about 0 if
    /// it is shuffled. Lookups by a clustered key stay in the processor's cache.
    fn estimate_clustering(&self, column: usize) -> f64;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TableSchema {
    /// What plans and messages call the table.
    pub name: String,
    pub columns: Vec<Field>,
    /// Sets of columns on which no two rows agree, unless a NULL is among the values.
    pub keys: Vec<Vec<usize>>,
}

/// What has been proved of a column by reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Discovered {
    /// No two rows agree on it, NULLs included.
    pub unique: bool,
    /// No value is NULL, or less than that of the row before.
    pub sorted: bool,
}

/// The rows of a table on which all predicates are true.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Filtered {
    /// Those that the predicates read.
    pub columns: Vec<ScanColumn>,
    pub predicates: Vec<ScalarId>,
}

impl Filtered {
    pub fn new(scalars: &Scalars, scanned: &[ScanColumn], predicates: &[ScalarId]) -> Filtered {
        let is_read = |column: &ScanColumn| {
            predicates.iter().any(|&predicate| scalars.columns(predicate).contains(column.id))
        };
        let columns = scanned.iter().copied().filter(is_read).collect();
        Filtered { columns, predicates: predicates.to_vec() }
    }

    pub fn positions(&self) -> Vec<usize> {
        self.columns.iter().map(|column| column.position).collect()
    }

    /// Whether the predicates set a key of `table` equal to constants, so that one row passes at most.
    pub fn fixes_a_key(&self, scalars: &Scalars, table: &dyn Table) -> bool {
        let fixed = |&predicate: &ScalarId| match scalars[predicate] {
            Scalar::Compare(Comparison::Eq, column, value) if scalars.is_constant(value) => {
                self.position_of(scalars.as_column(column)?)
            }
            _ => None,
        };
        let fixed: Vec<_> = self.predicates.iter().filter_map(fixed).collect();
        table.schema().keys.iter().any(|key| key.iter().all(|column| fixed.contains(column)))
            || fixed.iter().any(|&column| table.discovered(column).unique)
    }

    pub fn position_of(&self, column: ColumnId) -> Option<usize> {
        self.columns.iter().find(|own| own.id == column).map(|own| own.position)
    }
}

/// A table that another is joined to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partner {
    pub table: TableId,
    pub filter: Filtered,
    /// Pairs of a column of the other table and the partner's that must equal it.
    pub keys: Vec<(usize, usize)>,
}

impl Partner {
    pub const MOST: usize = 10;
}

/// How the sampled rows of a table match its partners.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matching {
    /// The positions of the partners that it could tell for.
    pub partners: Vec<usize>,
    pub kinds: Vec<MatchingRows>,
}

/// Sampled rows that have matches in the same partners.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchingRows {
    pub rows: usize,
    /// For each of [`Matching::partners`], how many such a row has on average.
    pub matches: Vec<f64>,
}

/// What a source promises of a column, in all its rows or in some. The default promises nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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

//! Relational operators.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{ColumnId, ColumnSet, CteId, ScalarId, Scalars, SortKey, TableId, WindowCall};
use crate::Value;

super::id! {
    /// An operator in an [`Ir`](super::Ir).
    RelId
}

/// A logical operator. Only `Values`, `Filter`, `Project` and joins hold expressions; all others
/// read plain columns of their input.
///
/// Scans, `Values` and `Sort` define an order of rows. `Filter`, `Project`, `Limit`, `Unnest`,
/// `With` and a union of all rows keep it, and aggregates see their input in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Rel {
    Scan {
        source: ScanSource,
        columns: Vec<ScanColumn>,
    },
    /// No rows make the empty relation, and one row of no columns the input of `SELECT 1`.
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<ScalarId>>,
    },
    /// The rows for which every predicate is true.
    Filter {
        input: RelId,
        predicates: Vec<ScalarId>,
    },
    /// Computed columns read the input, never each other.
    Project {
        input: RelId,
        kept: ColumnSet,
        computed: Vec<(ColumnId, ScalarId)>,
    },
    /// The join is lateral if `right` has outer columns that `left` returns.
    Join {
        kind: JoinKind,
        left: RelId,
        right: RelId,
        on: Vec<ScalarId>,
    },
    /// Pairs each left row with the nearest right row among those that satisfy `on` and `nearest`,
    /// an inequality of a left expression and a right one. `outer` keeps left rows that have none.
    AsOfJoin {
        left: RelId,
        right: RelId,
        on: Vec<ScalarId>,
        nearest: ScalarId,
        outer: bool,
    },
    /// With no aggregates, this is DISTINCT.
    Aggregate {
        input: RelId,
        grouping: Grouping,
        aggregates: Vec<(ColumnId, AggregateCall)>,
    },
    /// One aggregation for each of `sets`, an empty one being global.
    GroupingSets {
        input: RelId,
        /// Pairs of an output column and the input column that it shows where the set has it.
        keys: Vec<(ColumnId, ColumnId)>,
        /// Sets of input columns.
        sets: Vec<ColumnSet>,
        /// An INTEGER: the position in `sets` of the set that made the row.
        set_number: ColumnId,
        aggregates: Vec<(ColumnId, AggregateCall)>,
    },
    /// Adds a column for each call. With no partition and no ordering, rows are in input order.
    Window {
        input: RelId,
        partition: ColumnSet,
        ordering: Vec<SortKey>,
        calls: Vec<(ColumnId, WindowCall)>,
    },
    Sort {
        input: RelId,
        ordering: Vec<SortKey>,
    },
    Limit {
        input: RelId,
        limit: Option<u64>,
        offset: u64,
    },
    /// Each input comes with its columns, in the order and of the types of `columns`. A union has
    /// two inputs or more, the others exactly two.
    SetOp {
        op: SetOp,
        all: bool,
        inputs: Vec<(RelId, Vec<ColumnId>)>,
        columns: Vec<ColumnId>,
    },
    /// Repeats each row for every element of its longest list, padding shorter ones with NULL.
    Unnest {
        input: RelId,
        /// Pairs of an element column and the list column that it comes from.
        lists: Vec<(ColumnId, ColumnId)>,
    },
    /// Returns `body`, in which scans of `cte` read `columns` of `definition`, computed once.
    With {
        cte: CteId,
        definition: RelId,
        columns: Vec<ColumnId>,
        /// What the user asked for, if anything. Otherwise the optimizer may inline the definition.
        materialized: Option<bool>,
        body: RelId,
    },
    /// Returns `initial`, then runs `step` until it adds no row. In `step`, scans of `cte` read
    /// the rows that the previous round added. Unless `all`, a row is added only once.
    Recursive {
        cte: CteId,
        initial: (RelId, Vec<ColumnId>),
        step: (RelId, Vec<ColumnId>),
        all: bool,
        columns: Vec<ColumnId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ScanSource {
    Table(TableId),
    Cte(CteId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScanColumn {
    pub id: ColumnId,
    /// The position among the source's columns, or [`ScanColumn::ROW_ORDINAL`].
    pub position: usize,
}

impl ScanColumn {
    /// A BIGINT that every source has: it identifies a row, and rises in the source's order.
    pub const ROW_ORDINAL: usize = usize::MAX;
}

/// A right join is a left join with its inputs swapped, and a cross join an inner one on nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
    /// A left join in which a second match for a row is an error.
    Single,
    /// Each left row once, with `marker`: the three-valued OR of `test` over the row's matches, or
    /// without a test, whether it has any.
    Mark {
        marker: ColumnId,
        test: Option<ScalarId>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Grouping {
    /// Exactly one row, also for an empty input.
    Global,
    /// A row for each distinct key, and so none for an empty input, even with no key columns.
    By(ColumnSet),
}

impl Grouping {
    pub fn keys(&self) -> ColumnSet {
        match self {
            Grouping::Global => ColumnSet::new(),
            Grouping::By(keys) => keys.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AggregateCall {
    /// The canonical name, in lower case. `count(*)` is `count` with no arguments.
    pub name: Arc<str>,
    pub arguments: Vec<ColumnId>,
    /// Constant arguments, such as a quantile or a separator, which follow the others.
    pub parameters: Vec<Value>,
    pub distinct: bool,
    /// A boolean column: only rows where it is true count.
    pub filter: Option<ColumnId>,
    pub ordering: Vec<SortKey>,
}

impl AggregateCall {
    pub fn new(name: &str, arguments: Vec<ColumnId>) -> AggregateCall {
        let (parameters, ordering) = (Vec::new(), Vec::new());
        let name = name.into();
        AggregateCall { name, arguments, parameters, distinct: false, filter: None, ordering }
    }

    pub fn columns_read(&self) -> impl Iterator<Item = ColumnId> + '_ {
        let ordering = self.ordering.iter().map(|key| key.column);
        self.arguments.iter().copied().chain(self.filter).chain(ordering)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SetOp {
    Union,
    Intersect,
    Except,
}

impl Rel {
    /// The direct inputs. The relations of subqueries are not among them.
    pub fn inputs(&self) -> SmallVec<[RelId; 2]> {
        match self {
            Rel::Scan { .. } | Rel::Values { .. } => SmallVec::new(),
            Rel::Filter { input, .. }
            | Rel::Project { input, .. }
            | Rel::Aggregate { input, .. }
            | Rel::GroupingSets { input, .. }
            | Rel::Window { input, .. }
            | Rel::Sort { input, .. }
            | Rel::Limit { input, .. }
            | Rel::Unnest { input, .. } => SmallVec::from_slice(&[*input]),
            Rel::Join { left, right, .. }
            | Rel::AsOfJoin { left, right, .. }
            | Rel::With { definition: left, body: right, .. }
            | Rel::Recursive { initial: (left, _), step: (right, _), .. } => [*left, *right].into(),
            Rel::SetOp { inputs, .. } => inputs.iter().map(|(input, _)| *input).collect(),
        }
    }

    /// The expressions that the operator itself holds.
    pub fn scalars(&self) -> Vec<ScalarId> {
        match self {
            Rel::Values { rows, .. } => rows.concat(),
            Rel::Filter { predicates, .. } => predicates.clone(),
            Rel::Project { computed, .. } => computed.iter().map(|(_, value)| *value).collect(),
            Rel::Join { kind: JoinKind::Mark { test: Some(extra), .. }, on, .. }
            | Rel::AsOfJoin { nearest: extra, on, .. } => [&on[..], &[*extra]].concat(),
            Rel::Join { on, .. } => on.clone(),
            _ => Vec::new(),
        }
    }

    /// The columns that the operator itself names, from its inputs or from outside.
    pub fn columns_read(&self, scalars: &Scalars) -> ColumnSet {
        let sort_column = |key: &SortKey| key.column;
        let of_aggregates = |aggregates: &[(ColumnId, AggregateCall)]| -> ColumnSet {
            aggregates.iter().flat_map(|(_, call)| call.columns_read()).collect()
        };
        let mut read = match self {
            Rel::Project { kept, .. } => kept.clone(),
            Rel::Aggregate { grouping, aggregates, .. } => {
                grouping.keys().union(&of_aggregates(aggregates))
            }
            Rel::GroupingSets { keys, aggregates, .. } => {
                of_aggregates(aggregates).union(&keys.iter().map(|(_, key)| *key).collect())
            }
            Rel::Window { partition, ordering, calls, .. } => {
                let of_calls = calls.iter().flat_map(|(_, call)| call.columns_read());
                partition.iter().chain(ordering.iter().map(sort_column)).chain(of_calls).collect()
            }
            Rel::Sort { ordering, .. } => ordering.iter().map(sort_column).collect(),
            Rel::SetOp { inputs, .. } => {
                inputs.iter().flat_map(|input| &input.1).copied().collect()
            }
            Rel::Unnest { lists, .. } => lists.iter().map(|(_, list)| *list).collect(),
            Rel::With { columns, .. } => columns.iter().copied().collect(),
            Rel::Recursive { initial, step, .. } => {
                initial.1.iter().chain(&step.1).copied().collect()
            }
            _ => ColumnSet::new(),
        };
        self.scalars().into_iter().for_each(|scalar| read.union_with(scalars.columns(scalar)));
        read
    }

    /// The columns that the operator returns, given those of its inputs.
    pub fn output_columns<'a>(&self, output_of: impl Fn(RelId) -> &'a ColumnSet) -> ColumnSet {
        fn with<T>(columns: &ColumnSet, added: &[(ColumnId, T)]) -> ColumnSet {
            columns.union(&added.iter().map(|(column, _)| *column).collect())
        }
        match self {
            Rel::Scan { columns, .. } => columns.iter().map(|column| column.id).collect(),
            Rel::Values { columns, .. }
            | Rel::SetOp { columns, .. }
            | Rel::Recursive { columns, .. } => columns.iter().copied().collect(),
            Rel::Filter { input, .. }
            | Rel::Sort { input, .. }
            | Rel::Limit { input, .. }
            | Rel::With { body: input, .. }
            | Rel::Join { kind: JoinKind::Semi | JoinKind::Anti, left: input, .. } => {
                output_of(*input).clone()
            }
            Rel::Join { kind: JoinKind::Mark { marker, .. }, left, .. } => {
                output_of(*left).union(&ColumnSet::of(*marker))
            }
            Rel::Join { left, right, .. } | Rel::AsOfJoin { left, right, .. } => {
                output_of(*left).union(output_of(*right))
            }
            Rel::Project { kept, computed, .. } => with(kept, computed),
            Rel::Aggregate { grouping, aggregates, .. } => with(&grouping.keys(), aggregates),
            Rel::GroupingSets { keys, set_number, aggregates, .. } => {
                with(&with(&ColumnSet::of(*set_number), keys), aggregates)
            }
            Rel::Window { input, calls, .. } => with(output_of(*input), calls),
            Rel::Unnest { input, lists } => with(output_of(*input), lists),
        }
    }
}

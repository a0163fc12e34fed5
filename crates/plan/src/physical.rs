//! The plan that the executor runs.
//!
//! It is plain data, so it can be serialized; only the tables travel beside it.

use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use crate::exchange::{Exchange, Share, Shuffle};
use crate::ir::id;
use crate::{
    AggregateCall, ColumnId, Comparison, CteId, Grouping, Locality, ScalarId, Scalars, ScanColumn,
    ScanSource, SortKey, Table, WindowCall,
};

id! {
    /// A position in [`Plan::nodes`].
    NodeId
}
id! {
    /// A run-time filter: the keys of a finished join build, for scans to test their rows against.
    FilterId
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub scalars: Scalars,
    #[serde(skip)]
    pub tables: Vec<Arc<dyn Table>>,
    /// Each node is the input of one other at most. Sharing goes through [`Operator::With`].
    pub nodes: Vec<Node>,
    pub root: NodeId,
    /// The result's columns, with their names. Each is among the root's.
    pub output: Vec<(String, ColumnId)>,
    /// How many more times it may be replaced while it runs.
    pub replans_left: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub operator: Operator,
    pub inputs: Vec<NodeId>,
    /// The columns that the node returns: any of those that it receives or makes, each once. A
    /// column that is left out is never copied.
    pub output: Vec<ColumnId>,
    pub estimated_rows: f64,
}

/// Where a variant says nothing else, it means what [`Rel`](crate::Rel)'s namesake does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operator {
    Scan(Scan),
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<ScalarId>>,
    },
    /// A predicate's error counts only on rows that no other predicate rejects.
    Filter {
        predicates: Vec<ScalarId>,
    },
    /// An expression that occurs more than once, and is not volatile, is computed once.
    Project {
        computed: Vec<(ColumnId, ScalarId)>,
    },
    /// The inputs are the probe side, then the build side.
    Join(Join),
    Aggregate {
        grouping: Grouping,
        aggregates: Vec<(ColumnId, AggregateCall)>,
        method: AggregateMethod,
    },
    /// The input is sorted by `partition`, in any order and direction, and then by `ordering`.
    Window {
        partition: Vec<ColumnId>,
        ordering: Vec<SortKey>,
        calls: Vec<(ColumnId, WindowCall)>,
    },
    /// A stable sort. With a limit, a top-N.
    Sort {
        ordering: Vec<SortKey>,
        limit: Option<u64>,
    },
    Shortlist(Shortlist),
    Limit {
        limit: Option<u64>,
        offset: u64,
    },
    /// `sources[i]` are the columns of input `i` that become `columns`.
    UnionAll {
        columns: Vec<ColumnId>,
        sources: Vec<Vec<ColumnId>>,
    },
    Unnest {
        lists: Vec<(ColumnId, ColumnId)>,
    },
    /// The inputs are the definition, then the body.
    With {
        cte: CteId,
        columns: Vec<ColumnId>,
    },
    /// The inputs are the initial rows, then the step, and `sources` are their columns.
    Recursive {
        cte: CteId,
        all: bool,
        columns: Vec<ColumnId>,
        sources: [Vec<ColumnId>; 2],
    },
    Exchange(Exchange),
}

/// Drops some of the rows that come, by `key`, after so many `places` of their partition are taken.
/// Which of them may depend on the number of threads, so a later filter must drop them all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shortlist {
    pub partition: Vec<ColumnId>,
    pub key: SortKey,
    pub places: u64,
    /// Whether rows that tie take one place, as for `dense_rank`.
    pub is_dense: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scan {
    pub source: ScanSource,
    /// Every column that the node returns or a filter reads.
    pub columns: Vec<ScanColumn>,
    /// As in [`Operator::Filter`]. The scan reorders them by what they prove to cost and remove.
    pub predicates: Vec<ScalarId>,
    /// The scan may drop a row whose column is not among a filter's keys, and need not: it ignores
    /// a filter that is unpublished when it starts, or removes little.
    pub runtime_filters: Vec<(FilterId, ColumnId)>,
    /// Nothing counts on the order of such a scan's rows. It may be ignored.
    pub nearest_first: Option<NearestFirst>,
    pub share: Share,
}

/// Has a scan read one group of localities after another, and stop once it has enough.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NearestFirst {
    /// Each locality of the table's [portions](Table::portions) is in exactly one.
    pub rounds: Vec<Vec<Locality>>,
    /// Once this many rows have passed the filters, no more exist or are wanted.
    pub enough: Option<u64>,
}

/// How the rows of a group come together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AggregateMethod {
    Hash,
    /// They are neighbours in the input, and groups leave in that order as soon as they end. Every
    /// aggregate has states that can be merged.
    Streaming,
    /// A join below has found each row's group already: the groups are rows of its build side.
    GroupJoin(Numbering),
}

/// What the two halves of a groupjoin share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Numbering {
    /// A column that the join makes: the number of the build row.
    pub number: ColumnId,
    /// Pairs of a column that the aggregation returns, and the build side's column that has its
    /// value. All the grouping columns are among them. They are fetched once for each group.
    pub fetched: Vec<(ColumnId, ColumnId)>,
}

/// A join on equal keys, or with none a nested-loop join.
///
/// The whole build side runs, and its filters are published, before anything on the probe side
/// starts, the builds of joins there included. Rows come in probe order; those that only the build
/// side supplies come last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join {
    pub mode: JoinMode,
    pub method: JoinMethod,
    pub keys: Vec<JoinKey>,
    /// Further conditions on a pair of rows.
    pub residual: Vec<ScalarId>,
    /// Inequalities that the build side is indexed by, so that the join is not quadratic.
    pub ranges: Vec<JoinRange>,
    /// Keeps only the nearest match by the one range: an ASOF join.
    pub nearest: bool,
    /// Run-time filters to make, each from a position in `keys`.
    pub publishes: Vec<(FilterId, usize)>,
    /// The equalities of [`MarkTest::Equal`], at most [`Join::MOST_MARKED_KEYS`].
    pub marked_keys: Vec<JoinKey>,
    pub fallible: Option<Fallible>,
    /// Set if an aggregation above makes this a groupjoin.
    pub numbering: Option<Numbering>,
}

impl Join {
    pub const MOST_MARKED_KEYS: usize = u64::BITS as usize;
}

/// For a join with a key or a range whose computation can fail, and is NULL where it has.
///
/// Such a row is paired with the other side by `sure_keys` alone, and `conditions` judge each pair.
/// Its error thus counts only if no other condition rejects the pair.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fallible {
    /// A boolean of the probe side and one of the build side: whether the row has failed.
    pub failed: [Option<ColumnId>; 2],
    pub sure_keys: Vec<JoinKey>,
    /// All the others. Only in an inner join may they pass a pair, which it then returns.
    pub conditions: Vec<ScalarId>,
}

/// How probe rows find the build rows with their keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum JoinMethod {
    Hash,
    /// Both inputs come sorted by the keys, in their order, ascending. No table is built.
    Merge,
    /// As `Hash`, but its run-time filters list all their keys, for a scan to look up in an index.
    Lookup,
}

/// Two columns of one type that must be equal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct JoinKey {
    pub probe: ColumnId,
    pub build: ColumnId,
    pub nulls_match: bool,
}

/// `probe comparison build`, for two columns of one type and one of `<`, `<=`, `>` and `>=`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct JoinRange {
    pub probe: ColumnId,
    pub comparison: Comparison,
    pub build: ColumnId,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum JoinMode {
    Inner,
    /// Also returns probe rows that have no match.
    ProbeOuter,
    /// Also returns build rows that have no match.
    BuildOuter,
    FullOuter,
    ProbeSemi,
    ProbeAnti,
    BuildSemi,
    BuildAnti,
    /// `ProbeOuter`, and a second match for a probe row is an error.
    Single,
    /// Each probe row once, with a boolean.
    Mark(ColumnId, MarkTest),
}

/// What a mark join's boolean says of the matches of a probe row.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum MarkTest {
    Exists,
    /// The three-valued OR of the AND of [`Join::marked_keys`], found by hashing.
    Equal,
    /// The three-valued OR of any test, found by trying every match.
    Any(ScalarId),
}

impl Plan {
    /// Whether any of it runs on workers.
    pub fn is_distributed(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.operator, Operator::Exchange(_)))
    }
}

impl Index<NodeId> for Plan {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DataType, Value};

    #[test]
    fn a_plan_survives_serialization_with_its_expressions_still_interned() {
        let mut scalars = Scalars::default();
        let column = scalars.new_column("x", DataType::HugeInt);
        let largest = scalars.literal(Value::Int(i128::MAX), DataType::HugeInt);
        let operator = Operator::Values { columns: vec![column], rows: vec![vec![largest]] };
        let node = Node { operator, inputs: Vec::new(), output: vec![column], estimated_rows: 1.0 };
        let output = vec![("x".to_string(), column)];
        let plan = Plan {
            scalars,
            tables: Vec::new(),
            nodes: vec![node],
            root: NodeId(0),
            output,
            replans_left: 0,
        };

        let mut copy: Plan = serde_json::from_str(&serde_json::to_string(&plan).unwrap()).unwrap();
        assert_eq!(format!("{copy:?}"), format!("{plan:?}"));
        assert_eq!(copy.scalars.literal(Value::Int(i128::MAX), DataType::HugeInt), largest);
    }
}

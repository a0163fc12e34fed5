//! Scalar expressions.

use std::any::Any;
use std::cmp::Ordering;
use std::convert::Infallible;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{ColumnId, ColumnSet, RelId};
use crate::Value;

super::id! {
    /// An interned expression: equal ids are the same expression.
    ScalarId
}

/// The arena keeps each expression's type, so a literal or a cast does not repeat it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Column(ColumnId),
    Literal(Value),
    /// A literal that is not NULL, whose value planning must not rely on. Made by
    /// [`Scalars::conceal`](super::Scalars::conceal); never in a plan that runs.
    Parameter(u32),
    /// Both operands have the same type.
    Compare(Comparison, ScalarId, ScalarId),
    /// An operand's error counts only on rows that no other operand makes false.
    And(Vec<ScalarId>),
    /// An operand's error counts only on rows that no other operand makes true.
    Or(Vec<ScalarId>),
    Not(ScalarId),
    IsNull(ScalarId),
    /// `input IN (list)`, all of one type.
    In(ScalarId, Vec<ScalarId>),
    /// Pairs of condition and result, then the result when none holds. Each part is evaluated only
    /// on the rows that reach it.
    Case(Vec<(ScalarId, ScalarId)>, ScalarId),
    /// Each operand is evaluated only where those before it are NULL.
    Coalesce(Vec<ScalarId>),
    Cast(ScalarId),
    /// NULL where the operand fails.
    Try(ScalarId),
    /// A cast that gives NULL for a value that does not convert.
    TryCast(ScalarId),
    /// Any other operator or function, arithmetic and LIKE included.
    Call(Function, Vec<ScalarId>),
    /// The list of `body` for each `element` of `list`, whose `position` counts from one.
    MapList {
        list: ScalarId,
        element: ColumnId,
        position: ColumnId,
        body: ScalarId,
    },
    /// What `accumulator` ends as, when it starts as `initial` and becomes `body` for each `element`
    /// of `list` in turn. NULL for a NULL list.
    FoldList {
        list: ScalarId,
        initial: ScalarId,
        accumulator: ColumnId,
        element: ColumnId,
        position: ColumnId,
        body: ScalarId,
    },
    /// Made by [`Ir::add_subquery`](super::Ir::add_subquery); never in a physical plan.
    Subquery {
        input: RelId,
        kind: SubqueryKind,
        /// The columns that the subquery reads from outside itself.
        outer: ColumnSet,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SubqueryKind {
    /// This column of the only row: NULL if there is none, and an error if there are more.
    Scalar(ColumnId),
    Exists,
    /// The three-valued OR of a test over all rows. `x IN (q)` is `Any(x = q.column)`, and
    /// `x < ALL (q)` is `NOT Any(x >= q.column)`.
    Any(ScalarId),
}

/// A scalar function, with the facts that rewrites must respect. Its name and the types of its
/// arguments and result select the kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    /// In lower case, or an operator's symbol.
    pub name: Arc<str>,
    /// Whether the same arguments may give another result.
    pub volatile: bool,
    pub can_fail: bool,
    /// Whether any NULL argument makes the result NULL.
    pub strict: bool,
    /// Whether the result may be NULL though no argument is.
    pub makes_null: bool,
    /// Set unless the function is built in.
    #[serde(skip)]
    pub custom: Option<CustomBody>,
}

/// The kernel of a program's own function, in a form that only the executor knows.
#[derive(Clone, Debug)]
pub struct CustomBody(pub Arc<dyn Any + Send + Sync>);

impl PartialEq for CustomBody {
    fn eq(&self, other: &CustomBody) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for CustomBody {}

impl Hash for CustomBody {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).addr().hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
    /// `IS NOT DISTINCT FROM`: equality under which NULL matches NULL.
    Same,
    /// `IS DISTINCT FROM`.
    Distinct,
}

impl Comparison {
    /// The comparison that gives the same answer with its operands swapped.
    pub fn flipped(self) -> Comparison {
        match self {
            Comparison::Lt => Comparison::Gt,
            Comparison::LtEq => Comparison::GtEq,
            Comparison::Gt => Comparison::Lt,
            Comparison::GtEq => Comparison::LtEq,
            symmetric => symmetric,
        }
    }

    pub fn negated(self) -> Comparison {
        match self {
            Comparison::Eq => Comparison::NotEq,
            Comparison::NotEq => Comparison::Eq,
            Comparison::Lt => Comparison::GtEq,
            Comparison::LtEq => Comparison::Gt,
            Comparison::Gt => Comparison::LtEq,
            Comparison::GtEq => Comparison::Lt,
            Comparison::Same => Comparison::Distinct,
            Comparison::Distinct => Comparison::Same,
        }
    }

    /// Whether a NULL operand makes the result NULL.
    pub fn is_strict(self) -> bool {
        !matches!(self, Comparison::Same | Comparison::Distinct)
    }

    /// The answer for operands that stand in this order.
    #[inline]
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Comparison::Eq | Comparison::Same => order.is_eq(),
            Comparison::NotEq | Comparison::Distinct => order.is_ne(),
            Comparison::Lt => order.is_lt(),
            Comparison::LtEq => order.is_le(),
            Comparison::Gt => order.is_gt(),
            Comparison::GtEq => order.is_ge(),
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Eq => "=",
            Comparison::NotEq => "<>",
            Comparison::Lt => "<",
            Comparison::LtEq => "<=",
            Comparison::Gt => ">",
            Comparison::GtEq => ">=",
            Comparison::Same => "IS NOT DISTINCT FROM",
            Comparison::Distinct => "IS DISTINCT FROM",
        }
    }
}

impl Scalar {
    /// The direct scalar operands. A subquery's relation is not among them.
    pub fn operands(&self) -> SmallVec<[ScalarId; 4]> {
        use Scalar::*;
        let one = |id: &ScalarId| SmallVec::from_slice(&[*id]);
        match self {
            Not(id) | IsNull(id) | Cast(id) | Try(id) | TryCast(id) => one(id),
            Subquery { kind: SubqueryKind::Any(test), .. } => one(test),
            Column(_) | Literal(_) | Parameter(_) | Subquery { .. } => SmallVec::new(),
            Compare(_, a, b) | MapList { list: a, body: b, .. } => SmallVec::from_slice(&[*a, *b]),
            FoldList { list, initial, body, .. } => SmallVec::from_slice(&[*list, *initial, *body]),
            And(ids) | Or(ids) | Coalesce(ids) | Call(_, ids) => SmallVec::from_slice(ids),
            In(input, list) => [input].into_iter().chain(list).copied().collect(),
            Case(arms, otherwise) => {
                arms.iter().flat_map(|&(when, then)| [when, then]).chain([*otherwise]).collect()
            }
        }
    }

    /// A copy with each of its [`operands`](Self::operands) replaced.
    pub fn try_map_operands<E>(
        &self,
        mut replace: impl FnMut(ScalarId) -> Result<ScalarId, E>,
    ) -> Result<Scalar, E> {
        use Scalar::*;
        let mut copy = self.clone();
        let mut update = |id: &mut ScalarId| replace(*id).map(|new| *id = new);
        match &mut copy {
            Not(id) | IsNull(id) | Cast(id) | Try(id) | TryCast(id) => update(id),
            Subquery { kind: SubqueryKind::Any(test), .. } => update(test),
            Column(_) | Literal(_) | Parameter(_) | Subquery { .. } => Ok(()),
            Compare(_, a, b) | MapList { list: a, body: b, .. } => {
                [a, b].into_iter().try_for_each(update)
            }
            And(ids) | Or(ids) | Coalesce(ids) | Call(_, ids) => {
                ids.iter_mut().try_for_each(update)
            }
            FoldList { list, initial, body, .. } => {
                [list, initial, body].into_iter().try_for_each(update)
            }
            In(input, list) => [input].into_iter().chain(list).try_for_each(update),
            Case(arms, otherwise) => {
                let parts = arms.iter_mut().flat_map(|(when, then)| [when, then]);
                parts.chain([otherwise]).try_for_each(update)
            }
        }?;
        Ok(copy)
    }

    pub fn map_operands(&self, mut replace: impl FnMut(ScalarId) -> ScalarId) -> Scalar {
        let Ok(copy) = self.try_map_operands(|id| Ok::<_, Infallible>(replace(id)));
        copy
    }
}

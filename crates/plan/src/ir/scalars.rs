//! The arena of a query's columns and scalar expressions.

use std::hash::{Hash, Hasher};
use std::ops::Index;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{ColumnId, ColumnSet, Comparison, Scalar, ScalarId};
use crate::{DataType, Field, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scalars {
    /// Names serve only to explain plans.
    columns: Vec<Field>,
    #[serde(with = "indexmap::map::serde_seq")]
    nodes: IndexMap<Node, Facts, foldhash::fast::FixedState>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Node {
    scalar: Scalar,
    ty: DataType,
    /// Keeps apart two calls of a volatile function, and two parameters that were given one value.
    /// Zero for everything else.
    occurrence: usize,
}

/// What holds for an expression as a whole, derived once as it is added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Facts {
    columns: ColumnSet,
    volatile: bool,
    can_fail: bool,
    has_subquery: bool,
    size: u32,
}

impl Scalars {
    pub fn new_column(&mut self, name: impl Into<String>, ty: DataType) -> ColumnId {
        self.columns.push(Field::new(name, ty));
        ColumnId(self.columns.len() as u32 - 1)
    }

    /// A new column with the name and type of another.
    pub fn copy_column(&mut self, column: ColumnId) -> ColumnId {
        let Field { name, ty } = self[column].clone();
        self.new_column(name, ty)
    }

    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// Interns an expression as it is, without simplifying it.
    pub fn add(&mut self, scalar: Scalar, ty: DataType) -> ScalarId {
        if let Scalar::Parameter(id) = scalar {
            return ScalarId(id);
        }
        let is_volatile = matches!(&scalar, Scalar::Call(function, _) if function.volatile);
        let occurrence = if is_volatile { self.nodes.len() + 1 } else { 0 };
        let node = Node { scalar, ty, occurrence };
        let index = self.nodes.get_index_of(&node).unwrap_or_else(|| {
            let facts = self.derive_facts(&node);
            self.nodes.insert_full(node, facts).0
        });
        ScalarId(index as u32)
    }

    pub fn column(&mut self, column: ColumnId) -> ScalarId {
        self.add(Scalar::Column(column), self[column].ty.clone())
    }

    pub fn literal(&mut self, value: Value, ty: DataType) -> ScalarId {
        self.add(Scalar::Literal(value), ty)
    }

    pub fn boolean(&mut self, truth: bool) -> ScalarId {
        self.literal(truth.into(), DataType::Boolean)
    }

    pub fn compare(&mut self, comparison: Comparison, left: ScalarId, right: ScalarId) -> ScalarId {
        self.add(Scalar::Compare(comparison, left, right), DataType::Boolean)
    }

    /// `input` as a value of `ty`, with no cast if it already is one.
    pub fn cast(&mut self, input: ScalarId, ty: &DataType) -> ScalarId {
        if self.ty(input) == ty { input } else { self.add(Scalar::Cast(input), ty.clone()) }
    }

    pub fn ty(&self, id: ScalarId) -> &DataType {
        &self.entry(id).0.ty
    }

    /// The columns that the expression reads, the outer columns of its subqueries included.
    pub fn columns(&self, id: ScalarId) -> &ColumnSet {
        &self.entry(id).1.columns
    }

    /// Whether it calls a volatile function, not counting the relations of its subqueries.
    pub fn is_volatile(&self, id: ScalarId) -> bool {
        self.entry(id).1.volatile
    }

    pub fn can_fail(&self, id: ScalarId) -> bool {
        self.entry(id).1.can_fail
    }

    pub fn has_subquery(&self, id: ScalarId) -> bool {
        self.entry(id).1.has_subquery
    }

    /// The number of nodes that it would have as a tree, with nothing shared.
    pub fn size(&self, id: ScalarId) -> u32 {
        self.entry(id).1.size
    }

    /// Whether it has one value for the whole query, which an evaluator can find without data.
    pub fn is_constant(&self, id: ScalarId) -> bool {
        let facts = self.entry(id).1;
        facts.columns.is_empty() && !facts.volatile && !facts.has_subquery
    }

    pub fn as_column(&self, id: ScalarId) -> Option<ColumnId> {
        if let Scalar::Column(column) = self[id] { Some(column) } else { None }
    }

    pub fn as_literal(&self, id: ScalarId) -> Option<&Value> {
        if let Scalar::Literal(value) = &self[id] { Some(value) } else { None }
    }

    /// The number of expressions.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// Of every column and every expression.
    pub fn types(&self) -> impl Iterator<Item = &DataType> {
        self.columns.iter().map(|column| &column.ty).chain(self.nodes.keys().map(|node| &node.ty))
    }

    /// Whether any expression calls a program's own function.
    pub fn has_custom_calls(&self) -> bool {
        let is_custom =
            |node: &Node| matches!(&node.scalar, Scalar::Call(it, _) if it.custom.is_some());
        self.nodes.keys().any(is_custom)
    }

    /// Makes the constant `id` a [`Scalar::Parameter`] in all expressions that have it.
    pub fn conceal(&mut self, id: ScalarId) {
        self.replace_leaf(id, Scalar::Parameter(id.0));
    }

    /// Makes the parameter `id` a literal.
    pub fn reveal(&mut self, id: ScalarId, value: Value) {
        self.replace_leaf(id, Scalar::Literal(value));
    }

    fn replace_leaf(&mut self, id: ScalarId, scalar: Scalar) {
        let node = Node { scalar, ty: self.ty(id).clone(), occurrence: id.index() + 1 };
        self.nodes.replace_index(id.index(), node).expect("no other node has this occurrence");
        self.nodes[id.index()] = Facts { size: 1, ..Facts::default() };
    }

    /// Hashes all but the values of literals.
    pub(super) fn hash_shape(&self, state: &mut impl Hasher) {
        self.columns.hash(state);
        for Node { scalar, ty, .. } in self.nodes.keys() {
            match scalar {
                Scalar::Literal(_) => ty.hash(state),
                _ => scalar.hash(state),
            }
        }
    }

    /// The literals that have another value in `other`, if that is all the difference.
    pub(super) fn differing_literals(&self, other: &Scalars) -> Option<Vec<ScalarId>> {
        if self.columns != other.columns || self.count() != other.count() {
            return None;
        }
        let pairs = self.nodes.keys().zip(other.nodes.keys()).zip(0..);
        let literal = |((a, b), at): ((&Node, &Node), u32)| {
            let are_literals =
                matches!([&a.scalar, &b.scalar], [Scalar::Literal(_), Scalar::Literal(_)]);
            (are_literals && a.ty == b.ty).then_some(ScalarId(at))
        };
        pairs.filter(|((a, b), _)| a != b).map(literal).collect()
    }

    fn entry(&self, id: ScalarId) -> (&Node, &Facts) {
        self.nodes.get_index(id.index()).expect("the id comes from this arena")
    }

    fn derive_facts(&self, node: &Node) -> Facts {
        let mut facts = Facts { size: 1, ..Facts::default() };
        for operand in node.scalar.operands() {
            let inner = self.entry(operand).1;
            facts.columns.union_with(&inner.columns);
            facts.volatile |= inner.volatile;
            facts.can_fail |= inner.can_fail;
            facts.has_subquery |= inner.has_subquery;
            facts.size = facts.size.saturating_add(inner.size);
        }
        match &node.scalar {
            Scalar::Column(column) => facts.columns.insert(*column),
            Scalar::Cast(input) => facts.can_fail |= self.ty(*input).cast_can_fail(&node.ty),
            Scalar::Try(_) => facts.can_fail = false,
            Scalar::Call(function, _) => {
                facts.volatile |= function.volatile;
                facts.can_fail |= function.can_fail;
            }
            Scalar::MapList { element, position, .. } => {
                facts.columns.remove(*element);
                facts.columns.remove(*position);
            }
            Scalar::FoldList { accumulator, element, position, .. } => {
                facts.columns.subtract(&[*accumulator, *element, *position].into_iter().collect());
            }
            Scalar::Subquery { outer, .. } => {
                facts.columns = outer.clone();
                facts.can_fail = true;
                facts.has_subquery = true;
            }
            _ => {}
        }
        facts
    }
}

impl Index<ScalarId> for Scalars {
    type Output = Scalar;

    fn index(&self, id: ScalarId) -> &Scalar {
        &self.entry(id).0.scalar
    }
}

impl Index<ColumnId> for Scalars {
    type Output = Field;

    fn index(&self, id: ColumnId) -> &Field {
        &self.columns[id.index()]
    }
}

//! Copies a front end's plan into the memo, through the normalizing constructors.
//!
//! On the way, subqueries become lateral joins, and grouping sets and set operations become the
//! operators that the executor has.

mod from_lists;
mod grouping_sets;
mod set_operations;
mod subqueries;

use crate::prelude::*;

pub fn run(memo: &mut Memo, ir: &Ir, root: RelId, wanted: &ColumnSet) -> Result<RelId> {
    let mut read = wanted.clone();
    for rel in (0..ir.relation_count()).map(|index| &ir[RelId(index as u32)]) {
        match rel {
            Rel::Project { .. } => read.union_with(&memo.columns_in(&rel.scalars())),
            _ => read.union_with(&rel.columns_read(&memo.scalars)),
        }
    }
    let root = Normalizer { memo, ir, read, normal: Map::default() }.relation(root)?;
    if memo.is_correlated(root) {
        bail!(NotImplemented, "a subquery cannot read a lambda's parameter");
    }
    Ok(root)
}

struct Normalizer<'a, 'm> {
    memo: &'a mut Memo<'m>,
    ir: &'a Ir,
    /// The columns that anything reads. Scans drop the others at once, so no rule ever sees them.
    read: ColumnSet,
    /// The normal form of each expression met so far, with a column for each subquery.
    normal: Map<ScalarId, ScalarId>,
}

impl Normalizer<'_, '_> {
    fn relation(&mut self, rel: RelId) -> Result<RelId> {
        with_stack(|| self.operator(&self.ir[rel]))
    }

    fn operator(&mut self, node: &Rel) -> Result<RelId> {
        let mut node = node.clone();
        if let Rel::Scan { columns, .. } = &mut node {
            columns.retain(|column| self.read.contains(column.id));
        }
        let mut inputs = node.inputs();
        for position in 0..inputs.len() {
            let product = match &node {
                Rel::Filter { input, predicates } => self.ordered_product(*input, predicates)?,
                _ => None,
            };
            inputs[position] = product.map_or_else(|| self.relation(inputs[position]), Ok)?;
            match &node {
                _ if position > 0 => {}
                Rel::With { cte, columns, .. } => self.memo.define(*cte, inputs[0], columns, false),
                Rel::Recursive { cte, initial, .. } => {
                    self.memo.define(*cte, inputs[0], &initial.1, true)
                }
                _ => {}
            }
        }
        node.set_inputs(&inputs);
        if node.scalars().iter().any(|&scalar| self.memo.scalars.has_subquery(scalar)) {
            return self.operator_with_subqueries(node);
        }
        Ok(self.finish(node))
    }

    /// Builds an operator whose inputs are in the memo, and whose subqueries have their columns.
    fn finish(&mut self, mut node: Rel) -> RelId {
        node.replace_scalars(|scalar| self.scalar(scalar));
        match node {
            Rel::SetOp { op, all, inputs, columns } => {
                set_operations::lower(self.memo, op, all, inputs, columns)
            }
            Rel::GroupingSets { input, keys, sets, set_number, aggregates } => {
                grouping_sets::GroupingSets { keys, sets, set_number, aggregates }
                    .lower(self.memo, input)
            }
            node => self.memo.build(node),
        }
    }

    fn scalar(&mut self, scalar: ScalarId) -> ScalarId {
        if matches!(self.memo[scalar], Scalar::Column(_) | Scalar::Literal(_)) {
            return scalar;
        }
        if let Some(&normal) = self.normal.get(&scalar) {
            return normal;
        }
        let node = self.memo[scalar].clone();
        let node = with_stack(|| node.map_operands(|operand| self.scalar(operand)));
        let normal = self.memo.scalar(node, self.memo.scalars.ty(scalar).clone());
        self.normal.insert(scalar, normal);
        normal
    }
}

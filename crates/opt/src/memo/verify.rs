//! Checks that a plan is well formed. Debug builds run them after every pass.

use crate::prelude::*;

impl Memo<'_> {
    /// Checks that `root` returns `wanted`, and that each column is made once and read in scope.
    pub fn verify(&self, root: RelId, wanted: &ColumnSet) -> Result<()> {
        if !wanted.is_subset(self.output(root)) {
            bail!(Internal, "the result lacks {}", self.names(&wanted.minus(self.output(root))));
        }
        self.verify_in(root, &ColumnSet::new(), &mut ColumnSet::new())
    }

    fn verify_in(&self, rel: RelId, outer: &ColumnSet, made: &mut ColumnSet) -> Result<()> {
        let node = &self[rel];
        let mut received = ColumnSet::new();
        for input in node.inputs() {
            let is_join = matches!(node, Rel::Join { .. });
            let outer = if is_join { outer.union(&received) } else { outer.clone() };
            with_stack(|| self.verify_in(input, &outer, made))?;
            received.union_with(self.output(input));
        }
        let missing = node.columns_read(&self.scalars).minus(&received).minus(outer);
        if !missing.is_empty() {
            bail!(Internal, "`{}` cannot see {}", self.describe(rel), self.names(&missing));
        }
        let new = self.made_by(rel);
        if new.intersects(made) {
            bail!(Internal, "two operators make {}", self.names(&new.intersection(made)));
        }
        if let Rel::Aggregate { grouping, aggregates, .. } = node
            && grouping.keys().len() + aggregates.len() != self.output(rel).len()
        {
            bail!(Internal, "`{}` returns a column twice", self.describe(rel));
        }
        made.union_with(&new);
        self.verify_types(rel)
    }

    fn verify_types(&self, rel: RelId) -> Result<()> {
        let holds = |column: ColumnId, ty: &DataType| self.scalars[column].ty == *ty;
        let is_typed = match &self[rel] {
            Rel::Project { computed, .. } => {
                computed.iter().all(|&(column, value)| holds(column, self.scalars.ty(value)))
            }
            Rel::SetOp { inputs, columns, .. } => inputs.iter().all(|(_, sources)| {
                sources.iter().zip(columns).all(|(&a, &b)| holds(a, &self.scalars[b].ty))
            }),
            _ => true,
        };
        if !is_typed {
            bail!(Internal, "a column of `{}` has another type than its value", self.describe(rel));
        }
        Ok(())
    }
}

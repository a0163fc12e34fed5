//! Turns each subquery into a join that supplies its value as a column.

use super::Normalizer;
use crate::prelude::*;

impl Normalizer<'_, '_> {
    /// Builds an operator whose inputs are in the memo already.
    pub(super) fn operator_with_subqueries(&mut self, mut node: Rel) -> Result<RelId> {
        match node {
            Rel::Filter { input, predicates } => self.filter(input, predicates),
            Rel::Join { kind: JoinKind::Inner, left, right, on } => {
                let product = self.memo.join(JoinKind::Inner, left, right, Vec::new());
                self.filter(product, on)
            }
            Rel::Join { kind, left, right, on }
                if kind != JoinKind::Full && !self.memo.has_test(kind) =>
            {
                let (nested, on) = on.into_iter().partition(|&p| self.memo.scalars.has_subquery(p));
                let right = self.filter(right, nested)?;
                Ok(self.finish(Rel::Join { kind, left, right, on }))
            }
            Rel::Values { columns, rows } => {
                let mut inputs = Vec::new();
                for row in rows {
                    let (input, sources) = (self.memo.unit(), self.memo.copy_columns(&columns));
                    let computed = self.memo.assign(&sources, &row);
                    let row = Rel::Project { input, kept: ColumnSet::new(), computed };
                    inputs.push((self.operator_with_subqueries(row)?, sources));
                }
                Ok(self.memo.union_all(inputs, columns))
            }
            _ => {
                let mut inputs = node.inputs();
                node.scalars()
                    .into_iter()
                    .try_for_each(|scalar| self.hoist(scalar, &mut inputs))?;
                node.set_inputs(&inputs);
                Ok(self.finish(node))
            }
        }
    }

    /// Applies the predicates in turns, so that each subquery runs for as few rows as possible, and
    /// a predicate that can fail sees only rows that the others pass.
    fn filter(&mut self, mut input: RelId, predicates: Vec<ScalarId>) -> Result<RelId> {
        let (mut first, mut tests, mut last) = (Vec::new(), Vec::new(), Vec::new());
        let mut pending = predicates;
        pending.reverse();
        while let Some(predicate) = pending.pop() {
            let positive =
                if let Scalar::Not(input) = self.memo[predicate] { input } else { predicate };
            match &self.memo[positive] {
                Scalar::And(operands) if positive == predicate => {
                    pending.extend(operands.iter().rev())
                }
                Scalar::Subquery { .. } => tests.push(predicate),
                _ if self.memo.scalars.has_subquery(predicate) => last.push(predicate),
                _ => {
                    let normal = self.scalar(predicate);
                    let is_early = !self.memo.can_fail(normal) || self.memo.may_be_join_key(normal);
                    if is_early { first.push(predicate) } else { last.push(predicate) }
                }
            }
        }
        for predicates in
            [first].into_iter().chain(tests.into_iter().map(|test| vec![test])).chain([last])
        {
            let inputs = std::slice::from_mut(&mut input);
            predicates.iter().try_for_each(|&predicate| self.hoist(predicate, inputs))?;
            input = self.finish(Rel::Filter { input, predicates });
        }
        Ok(input)
    }

    /// Joins each subquery in `scalar` to the one of `inputs` that it reads.
    fn hoist(&mut self, scalar: ScalarId, inputs: &mut [RelId]) -> Result<()> {
        if !self.memo.scalars.has_subquery(scalar) || self.normal.contains_key(&scalar) {
            return Ok(());
        }
        for operand in self.memo[scalar].operands() {
            with_stack(|| self.hoist(operand, inputs))?;
        }
        let Scalar::Subquery { input: query, kind, .. } = self.memo[scalar] else {
            self.scalar(scalar);
            return Ok(());
        };
        let read = inputs.iter().positions(|&input| self.memo.reads(scalar, input)).at_most_one();
        let Ok(side) = read.map(Option::unwrap_or_default) else {
            bail!(
                NotImplemented,
                "a subquery in the condition of a FULL or ASOF join cannot read both sides"
            );
        };
        match kind {
            SubqueryKind::Scalar(column) => self.read.insert(column),
            SubqueryKind::Any(test) => self.read.union_with(self.memo.scalars.columns(test)),
            SubqueryKind::Exists => {}
        }
        let query = self.relation(query)?;
        let column;
        (inputs[side], column) = self.join_subquery(inputs[side], query, kind);
        let value = self.memo.scalars.column(column);
        self.normal.insert(scalar, value);
        Ok(())
    }

    fn join_subquery(
        &mut self,
        input: RelId,
        query: RelId,
        kind: SubqueryKind,
    ) -> (RelId, ColumnId) {
        let test = match kind {
            SubqueryKind::Scalar(column) if self.memo.is_correlated(query) => {
                return (self.memo.join(JoinKind::Single, input, query, Vec::new()), column);
            }
            // As a relation of exactly one row, the value can be joined in any order.
            SubqueryKind::Scalar(column) => {
                let unit = self.memo.unit();
                let row = self.memo.join(JoinKind::Single, unit, query, Vec::new());
                return (self.memo.join(JoinKind::Inner, input, row, Vec::new()), column);
            }
            SubqueryKind::Exists => None,
            SubqueryKind::Any(test) => Some(self.scalar(test)),
        };
        let (input, test) = self.draw_volatile_operands(input, query, test);
        let marker = self.memo.scalars.new_column("found", DataType::Boolean);
        (self.memo.join(JoinKind::Mark { marker, test }, input, query, Vec::new()), marker)
    }

    /// In `random() IN (query)` the number is drawn once for each row, not for each pair.
    fn draw_volatile_operands(
        &mut self,
        mut input: RelId,
        query: RelId,
        test: Option<ScalarId>,
    ) -> (RelId, Option<ScalarId>) {
        let mut draw = |memo: &mut Memo, part| {
            if !memo.scalars.is_volatile(part) {
                return Some(part);
            }
            (!memo.reads(part, query)).then(|| {
                let column;
                (input, column) = memo.with_column(input, part);
                memo.scalars.column(column)
            })
        };
        let test = test.map(|test| self.memo.rewrite(test, &mut draw));
        (input, test)
    }
}

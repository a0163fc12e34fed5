//! Puts the tables of `FROM a, b, c WHERE ...` in an order that owes nothing to how they were listed.
//!
//! The search would find the same joins anyway, but the passes before it look at them as they stand.
//! This way those do the same for every listing, and can tell that two subqueries are alike.

use std::cmp::Reverse;

use super::Normalizer;
use crate::prelude::*;

impl Normalizer<'_, '_> {
    /// The product at `rel` with its largest table first, and the others as `predicates` come to
    /// them. `None` if it is no product, or if its order matters.
    pub(super) fn ordered_product(
        &mut self,
        mut rel: RelId,
        predicates: &[ScalarId],
    ) -> Result<Option<RelId>> {
        let (ir, mut listed) = (self.ir, Vec::new());
        while let Rel::Join { kind: JoinKind::Inner, left, right, ref on } = ir[rel]
            && on.is_empty()
            && !ir.outer_columns(right).intersects(ir.output_columns(left))
        {
            listed.push(right);
            rel = left;
        }
        if listed.is_empty() || !self.memo.allows("join_order") {
            return Ok(None);
        }
        let mut operands = Vec::new();
        self.add_operands(predicates, &mut operands);
        let first_mention = |&table: &RelId| {
            let mentions =
                |&it: &ScalarId| self.memo.scalars.columns(it).intersects(ir.output_columns(table));
            operands.iter().position(mentions).unwrap_or(usize::MAX)
        };
        let listed =
            [rel].into_iter().chain(listed.into_iter().rev()).sorted_by_cached_key(first_mention);
        let mut tables = listed.map(|table| self.relation(table)).collect::<Result<Vec<_>>>()?;

        let memo = &mut *self.memo;
        let size =
            |&table: &RelId| (Reverse(memo.properties(table).max_rows), first_name(memo, table));
        let largest = tables.iter().map(size).position_min().unwrap_or(0);
        tables[..=largest].rotate_right(1);
        Ok(tables
            .into_iter()
            .reduce(|left, right| memo.join(JoinKind::Inner, left, right, Vec::new())))
    }

    /// Adds what `predicates` compare, from left to right.
    fn add_operands(&self, predicates: &[ScalarId], operands: &mut Vec<ScalarId>) {
        for &predicate in predicates {
            match &self.memo[predicate] {
                Scalar::And(parts) => with_stack(|| self.add_operands(parts, operands)),
                Scalar::Compare(_, a, b) => operands.extend([a, b]),
                _ => operands.push(predicate),
            }
        }
    }
}

/// The name of the first table that `rel` reads.
fn first_name<'a>(memo: &'a Memo, mut rel: RelId) -> Option<&'a str> {
    loop {
        match &memo[rel] {
            Rel::Scan { source: ScanSource::Table(table), .. } => {
                return Some(&memo.table(*table).schema().name);
            }
            node => rel = *node.inputs().first()?,
        }
    }
}

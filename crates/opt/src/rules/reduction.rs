//! Helpers for reducing one side of a join by the keys of the other.

use crate::prelude::*;
use crate::search::is_reorderable;

/// TUNING: by how much the subquery must exceed the rows that ask for it, in rows and in keys.
const LEAST_EXCESS: f64 = 4.0;

impl Memo<'_> {
    /// A tree of joins with each subquery reduced that is worth it, if any is.
    pub fn with_reduced_subqueries(&mut self, joins: &Rel) -> Option<RelId> {
        let joins = self.intern(joins.clone());
        Some(self.reduce_subqueries(joins)).filter(|&reduced| reduced != joins)
    }

    fn reduce_subqueries(&mut self, rel: RelId) -> RelId {
        if !is_reorderable(self, rel) {
            return rel;
        }
        let node = self.node(rel);
        let Rel::Join {
            kind: kind @ (JoinKind::Single | JoinKind::Mark { .. }),
            left,
            right,
            ref on,
        } = *node
        else {
            return self.map_inputs(rel, Self::reduce_subqueries);
        };
        let strict = on
            .iter()
            .copied()
            .filter(|&it| matches!(self[it], Scalar::Compare(Comparison::Eq, ..)));
        let keys = self.equated_columns(left, right, &strict.collect_vec()).collect_vec();
        let asking = with_stack(|| self.reduce_subqueries(left));
        if !self.is_worth_reducing(left, right, &keys) {
            return self.with_inputs(rel, &[asking, right]);
        }
        self.rereading(asking, &self.output(rel).clone(), |memo, cte, rows| {
            let columns = memo.output(asking).iter().collect_vec();
            let copies = memo.copy_columns(&columns);
            let copy_of = |column| columns.binary_search(&column).map_or(column, |at| copies[at]);
            let same =
                keys.iter().map(|&(a, b)| memo.compare_columns(Comparison::Eq, b, copy_of(a)));
            let (same, again) = (same.collect(), memo.scan_cte(cte, &copies));
            let reduced = memo.join(JoinKind::Semi, right, again, same);
            memo.join(kind, rows, reduced, on.clone())
        })
    }

    fn is_worth_reducing(&self, left: RelId, right: RelId, keys: &[(ColumnId, ColumnId)]) -> bool {
        let (asked, offered): (ColumnSet, ColumnSet) = keys.iter().copied().unzip();
        let exceeds = |more: f64, fewer: f64| more > LEAST_EXCESS * fewer || self.ignores_sizes();
        !keys.is_empty()
            && !self.contains(left, Contains::VOLATILE)
            && self.is_large(right)
            && exceeds(self.rows(right), self.rows(left))
            && exceeds(self.distinct(right, &offered).count, self.distinct(left, &asked).count)
    }
}

//! General unnesting, from the top down (Neumann, "Improving Unnesting of Complex Queries", 2025).
//!
//! A lateral join runs its right side for each left row. Instead, we run it once for the *domain*,
//! the distinct values that the left side has in the columns that the right side reads, and join the
//! two on those values. The domain is pushed through each operator of the right side until nothing
//! below reads it. Lateral joins met on the way are unnested in the same walk.
//!
//! Where a predicate equates an outer column with an inner one, the inner one stands in for it, and
//! the domain is never built. The right side then also runs for values that no left row has.
//! Run-time filters remove most of that work, but not before it could fail, so a right side that can
//! fail always gets the real domain.

mod domain;
mod operators;

use domain::Domain;

use crate::prelude::*;

pub fn run(memo: &mut Memo, root: RelId) -> RelId {
    Unnester { memo, widened: Vec::new() }.visit(root)
}

struct Unnester<'a, 'm> {
    memo: &'a mut Memo<'m>,
    widened: Vec<WidenedCte>,
}

/// A correlated CTE, and the one that replaces it, with a last column for each of `outer`.
struct WidenedCte {
    old: CteId,
    new: CteId,
    outer: Vec<ColumnId>,
}

/// A relation that reads no outer columns any more. Its rows for one value of them are those that
/// have this value in the `bound` columns.
struct Unnested {
    rel: RelId,
    /// Pairs of an outer column and the column that stands for it. The rows are the same whatever
    /// the outer columns that are missing here.
    bound: Vec<(ColumnId, ColumnId)>,
}

impl Unnested {
    fn outer(&self) -> ColumnSet {
        columns_of(&self.bound)
    }

    fn stand_ins(&self) -> ColumnSet {
        self.bound.iter().map(|(_, inner)| *inner).collect()
    }

    /// The column that stands for `column`, which is itself unless it is an outer one.
    fn resolve(&self, column: ColumnId) -> ColumnId {
        lookup(&self.bound, column).copied().unwrap_or(column)
    }

    fn rename(&self, memo: &mut Memo, scalars: &[ScalarId]) -> Vec<ScalarId> {
        scalars.iter().map(|&scalar| memo.rename(scalar, |column| self.resolve(column))).collect()
    }

    /// The conditions under which a row of `self` and one of `other` are for the same outer values.
    fn agreement(&self, memo: &mut Memo, other: &Unnested) -> Vec<ScalarId> {
        let shared =
            other.bound.iter().filter_map(|&(outer, b)| Some((*lookup(&self.bound, outer)?, b)));
        shared.map(|(a, b)| memo.compare_columns(Comparison::Same, a, b)).collect()
    }
}

impl Unnester<'_, '_> {
    /// Unnests the lateral joins within a relation that is not correlated itself.
    fn visit(&mut self, rel: RelId) -> RelId {
        if !self.memo.contains(rel, Contains::LATERAL_JOIN) {
            return rel;
        }
        if let Rel::Join { kind, left, right, ref on } = *self.memo.node(rel)
            && self.memo.is_lateral(left, right)
        {
            let left = Unnested { rel: with_stack(|| self.visit(left)), bound: Vec::new() };
            return self.lateral_join(kind, left, right, on, false).rel;
        }
        let inputs = self.memo[rel].inputs();
        let inputs = with_stack(|| inputs.into_iter().map(|input| self.visit(input)).collect_vec());
        self.memo.with_inputs(rel, &inputs)
    }

    /// `left` has a column for everything that `right` and `on` read from outside.
    fn lateral_join(
        &mut self,
        kind: JoinKind,
        left: Unnested,
        right: RelId,
        on: &[ScalarId],
        is_exact: bool,
    ) -> Unnested {
        // The domain may come from a CTE that an earlier subquery made, so it must be in that scope.
        if let Rel::With { body, .. } = self.memo[left.rel] {
            let with = left.rel;
            let joined = with_stack(|| {
                self.lateral_join(kind, Unnested { rel: body, ..left }, right, on, is_exact)
            });
            return Unnested { rel: self.memo.with_body(with, joined.rel), ..joined };
        }
        let sources =
            self.outer_columns(right).iter().map(|outer| (outer, left.resolve(outer))).collect();
        let mut keys = Unnested { rel: left.rel, bound: sources };
        // The real domain is always right, so half of the random plans take it, for tests to compare.
        let is_drawn = self.memo.context.options.cost_seed.is_some_and(|seed| seed % 2 == 0);
        let mut domain =
            Domain::new(self.memo, &mut keys, is_exact || is_drawn || self.can_fail(right));
        let on = left.rename(self.memo, on);
        let joined = match *self.memo.node(right) {
            // Here the left side itself supplies the outer values for which there are no rows.
            Rel::Aggregate { input, grouping: Grouping::Global, ref aggregates }
                if kind == JoinKind::Inner =>
            {
                let input = self.push(input, &mut domain);
                let keys = Unnested { rel: domain.left(self.memo), ..keys };
                let joined = self.aggregate_for_each(&keys, input, aggregates);
                self.memo.filter(joined, on)
            }
            _ => {
                let right = with_stack(|| self.push(right, &mut domain));
                let on = [on, keys.agreement(self.memo, &right)].concat();
                let (kind, rel) = (self.rename_test(kind, &left), domain.left(self.memo));
                self.memo.join(kind, rel, right.rel, on)
            }
        };
        Unnested { rel: domain.close(self.memo, joined), ..left }
    }

    /// Each row of `keys` with the global `aggregates` of its rows in `input`, even if it has none.
    fn aggregate_for_each(
        &mut self,
        keys: &Unnested,
        input: Unnested,
        aggregates: &[Aggregation],
    ) -> RelId {
        let (mut aggregates, mut defaults) = (aggregates.to_vec(), Vec::new());
        for (result, call) in &mut aggregates {
            let on_empty = self.memo.signature_of(call).map(|found| found.function.on_empty_input);
            if let Some(value) = on_empty.filter(|value| !value.is_null()) {
                let padded = self.memo.scalars.copy_column(*result);
                let column = self.memo.scalars.column(padded);
                defaults
                    .push((std::mem::replace(result, padded), self.memo.or_else(column, value)));
            }
        }
        let grouped = self.memo.aggregate(input.rel, Grouping::By(input.stand_ins()), aggregates);
        let on = keys.agreement(self.memo, &input);
        let joined = self.memo.join(JoinKind::Left, keys.rel, grouped, on);
        self.memo.project(joined, defaults)
    }

    fn rename_test(&mut self, kind: JoinKind, names: &Unnested) -> JoinKind {
        let JoinKind::Mark { marker, test: Some(test) } = kind else { return kind };
        JoinKind::Mark { marker, test: names.rename(self.memo, &[test]).pop() }
    }

    /// The outer columns of `rel`, with those of the correlated CTEs that it scans.
    fn outer_columns(&self, rel: RelId) -> ColumnSet {
        let mut outer = self.memo.properties(rel).outer.clone();
        if !self.widened.is_empty() {
            self.memo.visit(rel, Contains::CTE_SCAN, &mut |_, node| {
                outer.extend(
                    self.widened_source(node).into_iter().flat_map(|cte| cte.outer.iter().copied()),
                );
            });
        }
        outer
    }

    fn widened_source(&self, node: &Rel) -> Option<&WidenedCte> {
        let Rel::Scan { source: ScanSource::Cte(cte), .. } = node else { return None };
        self.widened.iter().find(|widened| widened.old == *cte)
    }

    /// Whether the correlated part of `rel` could fail, or not end, for a value outside the domain.
    fn can_fail(&self, rel: RelId) -> bool {
        let mut can_fail = false;
        self.memo.visit(rel, Contains::ANYTHING, &mut |rel, node| {
            let is_correlated =
                self.memo.is_correlated(rel) || self.memo.contains(rel, Contains::CTE_SCAN);
            can_fail |= is_correlated
                && (matches!(
                    node,
                    Rel::Join { kind: JoinKind::Single, .. } | Rel::Recursive { .. }
                ) || node.scalars().into_iter().any(|scalar| self.memo.can_fail(scalar)));
        });
        can_fail
    }
}

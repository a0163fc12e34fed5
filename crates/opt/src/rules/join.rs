//! Helpers for joins.

use super::non_empty;
use crate::prelude::*;

impl Memo<'_> {
    pub fn is_correlated(&self, rel: RelId) -> bool {
        !self.properties(rel).outer.is_empty()
    }

    pub fn has_one_row(&self, rel: RelId) -> bool {
        self.properties(rel).min_rows == 1 && self.has_at_most_one_row(rel)
    }

    pub fn has_at_most_one_row(&self, rel: RelId) -> bool {
        self.properties(rel).max_rows <= 1
    }

    /// Whether `predicate` equates two expressions of different columns. A join can hash such
    /// keys even if they can fail: see [`Fallible`](thalweg_plan::physical::Fallible).
    pub fn may_be_join_key(&self, predicate: ScalarId) -> bool {
        let Scalar::Compare(Comparison::Eq | Comparison::Same, a, b) = self[predicate] else {
            return false;
        };
        let (a, b) = (self.scalars.columns(a), self.scalars.columns(b));
        !a.is_empty() && !b.is_empty() && !a.intersects(b) && !self.scalars.is_volatile(predicate)
    }

    pub fn has_test(&self, kind: JoinKind) -> bool {
        matches!(kind, JoinKind::Mark { test: Some(_), .. })
    }

    /// `on`, and the test if this is a mark join.
    pub fn with_test(&self, kind: JoinKind, on: &[ScalarId]) -> Vec<ScalarId> {
        let test = if let JoinKind::Mark { test, .. } = kind { test } else { None };
        on.iter().copied().chain(test).collect()
    }

    pub fn inline_in_test(&mut self, kind: JoinKind, computed: &[Computed]) -> JoinKind {
        let JoinKind::Mark { marker, test: Some(test) } = kind else { return kind };
        JoinKind::Mark { marker, test: Some(self.substitute(test, computed)) }
    }

    pub fn never_null_conjuncts(&self, test: ScalarId, inputs: &[RelId]) -> Option<Vec<ScalarId>> {
        let conjuncts = self.conjuncts(&test).iter().copied();
        non_empty(conjuncts.filter(|&conjunct| self.is_never_null_over(conjunct, inputs)))
    }

    /// A mark join whose test lacks the `removed` conjuncts.
    pub fn mark_without(
        &mut self,
        marker: ColumnId,
        test: ScalarId,
        removed: &[ScalarId],
    ) -> JoinKind {
        let rest = self.without(self.conjuncts(&test), removed);
        JoinKind::Mark { marker, test: (!rest.is_empty()).then(|| self.and(rest)) }
    }

    /// Whether a mark join tests an inequality against rows that have not been grouped for it, and
    /// matches them by equalities alone.
    pub fn tests_inequality_with_rows(
        &self,
        test: ScalarId,
        left: RelId,
        right: RelId,
        on: &[ScalarId],
    ) -> bool {
        use Comparison::*;
        let comparison = |predicate| self.as_join_comparison(predicate, left, right);
        let Some((_, Lt | LtEq | Gt | GtEq, tested)) = comparison(test) else { return false };
        let is_extreme = |rel: RelId| {
            matches!(self[rel], Rel::Aggregate { .. })
                && self.scalars.columns(tested).is_subset(&self.made_by(rel))
        };
        !is_extreme(right)
            && !self.has_at_most_one_row(right)
            && !self.is_lateral(left, right)
            && self.is_safe_over(tested, &[right])
            && self.are_exact(&self.columns_in(on))
            && on.iter().all(|&predicate| matches!(comparison(predicate), Some((_, Eq | Same, _))))
    }

    pub fn mark_against_extremes(
        &mut self,
        marker: ColumnId,
        test: ScalarId,
        left: RelId,
        right: RelId,
        on: &[ScalarId],
    ) -> Option<RelId> {
        let (probe, comparison, tested) = self.as_join_comparison(test, left, right)?;
        let mut keys = self.columns_in(on).intersection(self.output(right));
        let is_null = self.is_null(tested);
        let (rows, tested) = self.with_column(right, tested);
        let (rows, is_null) = self.with_column(rows, is_null);
        keys.insert(is_null);
        let name =
            if matches!(comparison, Comparison::Lt | Comparison::LtEq) { "max" } else { "min" };
        let extreme = self.scalars.copy_column(tested);
        let aggregates = vec![(extreme, AggregateCall::new(name, vec![tested]))];
        // No rule may drop this grouping, or this one would fire again.
        let extremes =
            self.intern(Rel::Aggregate { input: rows, grouping: Grouping::By(keys), aggregates });
        let extreme = self.scalars.column(extreme);
        let test = Some(self.compare(comparison, probe, extreme));
        Some(self.join(JoinKind::Mark { marker, test }, left, extremes, on.to_vec()))
    }

    pub fn is_set_in_every_match(&self, column: ColumnId, right: RelId, on: &[ScalarId]) -> bool {
        self.output(right).contains(column)
            && (self.not_null(right).contains(column) || self.rejected(on).contains(column))
    }

    /// An anti join that leaves the ids of `right`'s columns free for another operator to make.
    pub fn anti_join_with_copy(&mut self, left: RelId, right: RelId, on: &[ScalarId]) -> RelId {
        let mut names = Map::default();
        let copy = self.copy(right, &mut names);
        let rename = |column| names.get(&column).copied().unwrap_or(column);
        let on = on.iter().map(|&predicate| self.rename(predicate, rename)).collect();
        self.join(JoinKind::Anti, left, copy, on)
    }

    pub fn any_rejects_nulls_of(&self, predicates: &[ScalarId], side: RelId) -> bool {
        predicates.iter().any(|&predicate| self.rejects_nulls(predicate, self.output(side)))
    }

    pub fn has_outer_join(&self, rel: RelId) -> bool {
        self.contains(rel, Contains::OUTER_JOIN)
    }

    /// `rel` without the padded rows that `predicates` would reject, if it has any.
    pub fn without_rejected_padding(
        &mut self,
        rel: RelId,
        predicates: &[ScalarId],
    ) -> Option<RelId> {
        Some(self.reject_padding(rel, predicates)).filter(|&new| new != rel)
    }

    fn reject_padding(&mut self, rel: RelId, predicates: &[ScalarId]) -> RelId {
        if !self.has_outer_join(rel) || !self.any_reads(predicates, rel) {
            return rel;
        }
        match *self.node(rel) {
            Rel::Join { kind: kind @ (JoinKind::Left | JoinKind::Full), left, right, ref on } => {
                let keeps_left = !self.any_rejects_nulls_of(predicates, right);
                let keeps_right =
                    kind == JoinKind::Full && !self.any_rejects_nulls_of(predicates, left);
                match (keeps_left, keeps_right) {
                    (true, true) => rel,
                    (false, false) => self.join(JoinKind::Inner, left, right, on.clone()),
                    (false, true) => self.join(JoinKind::Left, right, left, on.clone()),
                    (true, false) if kind == JoinKind::Full => {
                        self.join(JoinKind::Left, left, right, on.clone())
                    }
                    (true, false) => self.reject_padding_on_left(rel, [left, right], predicates),
                }
            }
            Rel::Join { kind: JoinKind::Inner, .. } | Rel::Filter { .. } | Rel::Sort { .. } => {
                self.map_inputs(rel, |memo, input| memo.reject_padding(input, predicates))
            }
            Rel::Project { ref computed, .. } if !self.computes_volatile(computed) => {
                self.map_inputs(rel, |memo, input| memo.reject_padding(input, predicates))
            }
            Rel::Join { left, right, .. } => {
                self.reject_padding_on_left(rel, [left, right], predicates)
            }
            _ => rel,
        }
    }

    fn reject_padding_on_left(
        &mut self,
        join: RelId,
        [left, right]: [RelId; 2],
        predicates: &[ScalarId],
    ) -> RelId {
        let left = with_stack(|| self.reject_padding(left, predicates));
        self.with_inputs(join, &[left, right])
    }

    /// `predicate` as a comparison of an expression of `left` with one of `right`.
    pub fn as_join_comparison(
        &self,
        predicate: ScalarId,
        left: RelId,
        right: RelId,
    ) -> Option<(ScalarId, Comparison, ScalarId)> {
        let Scalar::Compare(comparison, a, b) = self[predicate] else { return None };
        let is_of = |value, side| self.is_bound(value, side) && self.reads(value, side);
        let sides = [(a, comparison, b), (b, comparison.flipped(), a)];
        let found = sides.into_iter().find(|&(a, _, b)| is_of(a, left) && is_of(b, right));
        found.filter(|_| !self.scalars.is_volatile(predicate))
    }

    /// The pairs of a column of `left` and one of `right` that `on` makes equal.
    pub fn equated_columns(
        &self,
        left: RelId,
        right: RelId,
        on: &[ScalarId],
    ) -> impl Iterator<Item = (ColumnId, ColumnId)> {
        on.iter().filter_map(move |&predicate| {
            let (a, Comparison::Eq | Comparison::Same, b) =
                self.as_join_comparison(predicate, left, right)?
            else {
                return None;
            };
            self.scalars.as_column(a).zip(self.scalars.as_column(b))
        })
    }
}

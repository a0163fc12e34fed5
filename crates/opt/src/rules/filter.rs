//! Helpers for moving predicates.

use super::non_empty;
use crate::prelude::*;

impl Memo<'_> {
    /// The safe predicates that read only `input`.
    pub fn movable_to(&self, predicates: &[ScalarId], input: RelId) -> Option<Vec<ScalarId>> {
        let is_movable =
            |&predicate: &ScalarId| self.is_bound(predicate, input) && self.is_safe(predicate);
        non_empty(predicates.iter().copied().filter(is_movable))
    }

    /// The predicates that `passes` accepts, for moving below an operator that shows them the same
    /// values. Those that can fail go only if all go.
    fn movable_together(
        &self,
        predicates: &[ScalarId],
        passes: impl Fn(ScalarId) -> bool,
    ) -> Option<Vec<ScalarId>> {
        let passes =
            |&predicate: &ScalarId| !self.scalars.is_volatile(predicate) && passes(predicate);
        let all_go = predicates.iter().all(passes);
        non_empty(predicates.iter().copied().filter(|p| all_go || (self.is_safe(*p) && passes(p))))
    }

    /// The predicates that give one answer for all rows that agree on `keys`.
    pub fn constant_within(
        &self,
        predicates: &[ScalarId],
        keys: &ColumnSet,
    ) -> Option<Vec<ScalarId>> {
        self.movable_together(predicates, |predicate| {
            let columns = self.scalars.columns(predicate);
            columns.is_subset(keys) && self.ignores_representation(predicate)
        })
    }

    /// Whether `predicate` gives one answer for values that are equal, such as 0.0 and -0.0.
    pub fn ignores_representation(&self, predicate: ScalarId) -> bool {
        self.are_exact(self.scalars.columns(predicate)) || self.as_bound(predicate).is_some()
    }

    pub fn inlinable_predicates(
        &self,
        predicates: &[ScalarId],
        computed: &[Computed],
    ) -> Option<Vec<ScalarId>> {
        if self.computes_volatile(computed) {
            return None;
        }
        // A predicate on a column that can fail will be able to fail itself.
        let failing = computed.iter().filter(|(_, value)| self.can_fail(*value));
        let failing: ColumnSet = failing.map(|(column, _)| *column).collect();
        let fits = |predicate| self.can_inline(&[predicate], computed);
        let all_go =
            predicates.iter().all(|&predicate| fits(predicate)) && !self.any_volatile(predicates);
        self.movable_together(predicates, |predicate| {
            all_go || (fits(predicate) && !self.scalars.columns(predicate).intersects(&failing))
        })
    }

    pub fn safe_or_join_keys(&self, predicates: &[ScalarId]) -> Option<Vec<ScalarId>> {
        non_empty(
            predicates.iter().copied().filter(|&p| self.is_safe(p) || self.may_be_join_key(p)),
        )
    }

    /// The safe predicates that do not read `rel`.
    pub fn safe_and_blind_to(&self, predicates: &[ScalarId], rel: RelId) -> Vec<ScalarId> {
        predicates.iter().copied().filter(|&p| self.is_safe(p) && !self.reads(p, rel)).collect()
    }

    /// The inputs of a union, each filtered by `predicates`, which read the union's `columns`.
    pub fn filter_each(
        &mut self,
        inputs: &[(RelId, Vec<ColumnId>)],
        columns: &[ColumnId],
        predicates: &[ScalarId],
    ) -> Vec<(RelId, Vec<ColumnId>)> {
        let filter = |(input, sources): &(RelId, Vec<ColumnId>)| {
            let source =
                |column| columns.iter().position(|&c| c == column).map_or(column, |at| sources[at]);
            let predicates = predicates.iter().map(|&p| self.rename(p, source)).collect();
            (self.filter(*input, predicates), sources.clone())
        };
        inputs.iter().map(filter).collect()
    }

    pub fn with_body(&mut self, with: RelId, body: RelId) -> RelId {
        self.with_inputs(with, &[self[with].inputs()[0], body])
    }

    pub fn is_column(&self, scalar: ScalarId, column: ColumnId) -> bool {
        self.scalars.as_column(scalar) == Some(column)
    }

    pub fn set_true(&mut self, column: ColumnId) -> Vec<Computed> {
        vec![(column, self.scalars.boolean(true))]
    }

    pub fn set_false(&mut self, column: ColumnId) -> Vec<Computed> {
        vec![(column, self.scalars.boolean(false))]
    }
}

//! Projections, and where among the joins below each of their columns is best computed.

use thalweg_plan::physical::{JoinMode, Operator};

use super::{CandidateId, Search, cost};
use crate::prelude::*;

/// TUNING: how often joins must repeat a row for a column of it to be computed before them. The
/// result must then be carried through them, and the rows that they drop are computed in vain.
const LEAST_REPEATS: f64 = 4.0;

impl Search<'_, '_> {
    /// A projection, less the columns that can be computed for far fewer rows further down.
    pub(super) fn place_projection(
        &mut self,
        group: RelId,
        mut input: CandidateId,
        mut computed: Vec<Computed>,
    ) -> CandidateId {
        let most_rows =
            if self.memo.ignores_sizes() { f64::MAX } else { self.rows(input) / LEAST_REPEATS };
        if self.memo.allows("projection_placement") && self.memo.contains(group, Contains::JOIN) {
            computed.retain(|&item| {
                let is_work = self.memo.scalars.size(self.memo.without_widening(item.1)) > 1;
                let earlier =
                    is_work.then(|| self.compute_in_inputs(input, item, most_rows)).flatten();
                earlier.map(|earlier| input = earlier).is_none()
            });
        }
        if computed.is_empty() {
            // The input is a copy by now, and has all the columns of the group.
            self[input].group = group;
            return input;
        }
        self.project(group, input, computed)
    }

    /// `plan` with one more column, which some input of at most `most_rows` rows computes.
    fn compute_in_inputs(
        &mut self,
        plan: CandidateId,
        item: Computed,
        most_rows: f64,
    ) -> Option<CandidateId> {
        // An outer join would pad the result, and not the columns that it is computed from.
        let unpadded: &[usize] = match &self[plan].operator {
            Operator::Filter { .. } | Operator::Project { .. } => &[0],
            Operator::Join(join) => match join.mode {
                JoinMode::Inner => &[0, 1],
                JoinMode::FullOuter => &[],
                JoinMode::BuildOuter | JoinMode::BuildSemi | JoinMode::BuildAnti => &[1],
                _ => &[0],
            },
            _ => &[],
        };
        let group_at = |position: usize| self[self[plan].inputs[position]].group;
        let &position = unpadded.iter().find(|&&position| {
            self.memo.is_bound(item.1, group_at(position))
                && self.memo.reads(item.1, group_at(position))
        })?;
        let (input, group) = (self[plan].inputs[position], group_at(position));
        let earlier = if self.rows(input) <= most_rows {
            self.memo.is_safe_over(item.1, &[group]).then(|| self.with_columns(input, vec![item]))
        } else {
            with_stack(|| self.compute_in_inputs(input, item, most_rows))
        };
        Some(self.with_input(plan, position, earlier?))
    }

    /// `input` with further columns.
    pub(super) fn with_columns(
        &mut self,
        input: CandidateId,
        computed: Vec<Computed>,
    ) -> CandidateId {
        if computed.is_empty() {
            return input;
        }
        let rel = self[input].group;
        let kept = self.memo.output(rel).clone();
        let group = self.memo.intern(Rel::Project { input: rel, kept, computed: computed.clone() });
        self.project(group, input, computed)
    }

    fn project(
        &mut self,
        group: RelId,
        input: CandidateId,
        computed: Vec<Computed>,
    ) -> CandidateId {
        let values = computed.iter().map(|(_, value)| *value).collect_vec();
        let own = cost::evaluate(&self.memo.scalars, self.rows(input), &values);
        self.add_in_order(group, Operator::Project { computed }, &[input], own)
    }
}

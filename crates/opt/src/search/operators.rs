//! The physical operator for each logical one, other than joins, aggregations and projections.

use thalweg_plan::physical::{Operator, Scan};

use super::copies::Need;
use super::join_order::is_reorderable;
use super::{CandidateId, Required, Search, cost};
use crate::passes::inference::tolerated;
use crate::prelude::*;

impl Search<'_, '_> {
    /// A plan for the normalized expression of `group`. It has the `wished` order if that is free.
    pub(super) fn implement(&mut self, group: RelId, wished: &Required) -> CandidateId {
        match self.memo[group].clone() {
            Rel::Scan { .. } => self.scan(group, group, Vec::new()),
            Rel::Values { columns, rows } => {
                let own = cost::copy(rows.len() as f64, columns.len() as f64);
                self.add(group, Operator::Values { columns, rows }, &[], own)
            }
            Rel::Filter { input, predicates } => match self.memo[input] {
                // A sample reads no column, so the scan can draw it before it decodes any.
                Rel::Scan { .. } if matches!(predicates[..], [only] if self.memo.scalars.columns(only).is_empty()) => {
                    self.scan(group, input, predicates)
                }
                _ if self.memo.any_volatile(&predicates) => {
                    self.filter_input(group, input, predicates, wished)
                }
                Rel::Scan { .. } => self.scan(group, input, predicates),
                _ if is_reorderable(self.memo, group) && self.memo.allows("join_order") => {
                    self.order_joins(group)
                }
                _ => self.filter_input(group, input, predicates, wished),
            },
            Rel::Project { input, computed, .. } => {
                let input = self.best_wishing(input, wished);
                self.place_projection(group, input, computed)
            }
            Rel::Join { .. } => self.order_joins(group),
            Rel::AsOfJoin { left, right, on, nearest, outer } => {
                let inputs = [self.best(left), self.best(right)];
                self.as_of_join(group, inputs, &on, nearest, outer)
            }
            Rel::Aggregate { input, grouping, aggregates } => {
                self.aggregate(group, input, grouping, aggregates, wished)
            }
            Rel::Window { input, partition, ordering, calls } => {
                let input =
                    self.best_in_order(input, Required::by_window(&partition, &ordering, wished));
                let own =
                    cost::copy(self.rows(input), self.width(group) + 2.0 * calls.len() as f64);
                let partition = partition.iter().collect();
                self.add_in_order(
                    group,
                    Operator::Window { partition, ordering, calls },
                    &[input],
                    own,
                )
            }
            Rel::Sort { input, ordering } => self.best_in_order(input, Required::sorted(ordering)),
            Rel::Limit { input, limit, offset } => self.limit(group, input, limit, offset),
            Rel::SetOp { inputs, columns, .. } => {
                let (inputs, sources): (Vec<_>, _) =
                    inputs.into_iter().map(|(input, sources)| (self.best(input), sources)).unzip();
                self.add(group, Operator::UnionAll { columns, sources }, &inputs, 0.0)
            }
            Rel::Unnest { input, lists } => {
                let input = self.best(input);
                let own = cost::copy(self.memo.rows(group), self.width(group));
                self.add_in_order(group, Operator::Unnest { lists }, &[input], own)
            }
            Rel::With { cte, definition, columns, body, .. } => {
                self.memo.define(cte, definition, &columns, false);
                let inputs = [self.best(definition), self.best(body)];
                let own = cost::copy(self.memo.rows(definition), self.width(definition));
                let with = self.add_in_order(group, Operator::With { cte, columns }, &inputs, own);
                self[with].floor = own + self[inputs[0]].cost + self[inputs[1]].floor;
                with
            }
            Rel::Recursive { cte, initial, step, all, columns } => {
                self.memo.define(cte, initial.0, &initial.1, true);
                let inputs = [self.best(initial.0), self.best(step.0)];
                let own = cost::copy(self.memo.rows(group), self.width(group));
                let sources = [initial.1, step.1];
                self.add(group, Operator::Recursive { cte, all, columns, sources }, &inputs, own)
            }
            Rel::GroupingSets { .. } => unreachable!("normalization lowers grouping sets"),
        }
    }

    fn best_wishing(&mut self, group: RelId, wished: &Required) -> CandidateId {
        if wished.is_any() { self.best(group) } else { self.implement(group, wished) }
    }

    fn scan(&mut self, group: RelId, scan: RelId, predicates: Vec<ScalarId>) -> CandidateId {
        let Rel::Scan { source, columns } = self.memo[scan].clone() else {
            unreachable!("the caller checks")
        };
        let predicates = self.arrange(predicates);
        let rows = self.memo.rows(scan);
        let floor = cost::scan(rows) + cost::evaluate(&self.memo.scalars, rows, &predicates);
        let own = floor + cost::copy(self.memo.rows(group), 1.0 + self.width(group));
        let (runtime_filters, nearest_first, share) = Default::default();
        let operator = Operator::Scan(Scan {
            source,
            columns,
            predicates,
            runtime_filters,
            nearest_first,
            share,
        });
        let plain = self.add(group, operator, &[], own);
        self[plain].floor = floor;
        self.cheapest_scan(plain, scan)
    }

    fn filter_input(
        &mut self,
        group: RelId,
        input: RelId,
        predicates: Vec<ScalarId>,
        wished: &Required,
    ) -> CandidateId {
        let input = self.best_wishing(input, wished);
        let input = self.with_shortlist(input, &predicates).unwrap_or(input);
        self.filter(group, input, predicates)
    }

    pub(super) fn filter(
        &mut self,
        group: RelId,
        input: CandidateId,
        predicates: Vec<ScalarId>,
    ) -> CandidateId {
        let predicates = self.arrange(predicates);
        let own = cost::evaluate(&self.memo.scalars, self.rows(input), &predicates);
        self.add_in_order(group, Operator::Filter { predicates }, &[input], own)
    }

    /// Puts cheap predicates first, and drops a tolerant copy that did not get past its original.
    pub(super) fn arrange(&self, predicates: Vec<ScalarId>) -> Vec<ScalarId> {
        let is_copy = |p: &ScalarId| {
            tolerated(self.memo, *p).is_some_and(|original| predicates.contains(&original))
        };
        let mut arranged =
            predicates.iter().copied().filter(|predicate| !is_copy(predicate)).collect_vec();
        if self.memo.allows("reorder_filter") && !self.memo.any_volatile(&arranged) {
            let is_comparison =
                |predicate: ScalarId| matches!(self.memo[predicate], Scalar::Compare(..));
            arranged.sort_by_key(|&p| {
                (self.memo.can_fail(p), !is_comparison(p), self.memo.scalars.size(p))
            });
        }
        arranged
    }

    fn limit(
        &mut self,
        group: RelId,
        input: RelId,
        limit: Option<u64>,
        offset: u64,
    ) -> CandidateId {
        let mut input = self.best(input);
        let needed = limit.and_then(|limit| limit.checked_add(offset));
        if let Operator::Sort { ordering, limit: None } = &self[input].operator
            && let Some(needed) = needed
            && self.memo.allows("top_n")
        {
            let (mut rows, ordering) = (self[input].inputs[0], ordering.clone());
            if let Some(first) = ordering.first() {
                rows = self.for_need(rows, Need::First(first.column, needed));
            }
            input = self.sort(rows, ordering, Some(needed));
            self[input].cost += self.pages_read_for_first(rows, needed);
            if offset == 0 {
                return input;
            }
        } else if let Some(needed) = needed {
            input = self.for_need(input, Need::Any(needed));
        }
        self.add_in_order(group, Operator::Limit { limit, offset }, &[input], 0.0)
    }

    /// What it costs `plan`, if it scans a large table, to decode the pages of every row that is
    /// among the first `needed` for a while.
    fn pages_read_for_first(&self, plan: CandidateId, needed: u64) -> f64 {
        /// TUNING: the rows of a page, times the rows that hold a place in turn.
        const ROWS_PER_PLACE: f64 = 20_000.0 * 8.0;
        let group = self[plan].group;
        let rows = self.memo.scanned_rows(group).filter(|&rows| rows > ROWS_PER_PLACE);
        let decoded = rows.map_or(0.0, |rows| rows.min(needed as f64 * ROWS_PER_PLACE));
        cost::copy(decoded, cost::width(&self.memo.scalars, self.memo.output(group)))
    }
}

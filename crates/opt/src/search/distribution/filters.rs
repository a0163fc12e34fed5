//! What a join's run-time filters save in a plan that has exchanges.
//!
//! A filter that cannot cross an exchange leaves all rows to be sent through it. That often decides
//! where a join should run.

use thalweg_plan::physical::{Exchange, Join, JoinKey, JoinMode, Operator};

use super::Placer;
use crate::finish::runtime_filters::{crosses, keeps_unmatched_probe_rows};
use crate::prelude::*;
use crate::search::{CandidateId, cost};

impl Placer<'_, '_, '_> {
    /// The share of the probe rows that reach the join, and the cost that the rest no longer has,
    /// by the filter that saves most.
    pub(super) fn filtering(
        &self,
        original: CandidateId,
        join: &Join,
        [probe, build]: [CandidateId; 2],
    ) -> (f64, f64) {
        let has_filters = !keeps_unmatched_probe_rows(join.mode)
            && self.search.memo.allows("join_filter_pushdown");
        let is_uploaded =
            matches!(self.search[build].operator, Operator::Exchange(Exchange::Upload));
        let filter = |key: &JoinKey| {
            let savable = self.savable(probe, key.probe, is_uploaded)?;
            let kept = self.kept_share(original, join, key) + cost::FILTER_LEAK;
            (kept < cost::USELESS_FILTER).then_some((kept, savable * (1.0 - kept)))
        };
        let keys = join.keys.iter().filter(|key| has_filters && !key.nulls_match);
        keys.filter_map(filter).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((1.0, 0.0))
    }

    fn kept_share(&self, original: CandidateId, join: &Join, key: &JoinKey) -> f64 {
        let (memo, inputs) = (&self.search.memo, &self.search[original].inputs);
        let values =
            |side: usize, column| memo.distinct(self.group(inputs[side]), &ColumnSet::of(column));
        let by_values = values(1, key.build).count / values(0, key.probe).count;
        let is_all_there_is =
            join.keys.len() == 1 && join.residual.is_empty() && join.ranges.is_empty();
        match join.mode {
            JoinMode::Inner | JoinMode::ProbeSemi if is_all_there_is => {
                by_values.min(self.search.rows(original) / self.search.rows(inputs[0]))
            }
            _ => by_values,
        }
    }

    /// The part of `plan`'s cost that a filter on `column` can save, if it reaches any scan.
    /// `is_known` says whether the coordinator has its keys.
    fn savable(&self, plan: CandidateId, column: ColumnId, mut is_known: bool) -> Option<f64> {
        let flexible = |plan: CandidateId| self.search[plan].cost - self.search[plan].floor;
        let (candidate, mut sources) = (&self.search[plan], self.search.sources(plan, column));
        match &candidate.operator {
            Operator::Scan(_) => return Some(flexible(plan)),
            Operator::Exchange(exchange) if crosses(exchange, is_known) => {
                (sources, is_known) = (vec![(0, column)], true);
            }
            _ => {}
        }
        let credit = self.credits.get(&plan).copied().unwrap_or_default();
        let of_input = |(at, column): (usize, _)| {
            let below = with_stack(|| self.savable(candidate.inputs[at], column, is_known))?;
            Some((below - if at == 0 { credit } else { 0.0 }).max(0.0))
        };
        let below = sources.into_iter().filter_map(of_input).reduce(|a, b| a + b)?;
        let of_inputs: f64 = candidate.inputs.iter().map(|&input| flexible(input)).sum();
        Some((below + (flexible(plan) + credit - of_inputs).max(0.0)).min(flexible(plan)))
    }
}

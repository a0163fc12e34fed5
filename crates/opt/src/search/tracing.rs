//! Follows a column down a chosen plan, to learn what a join or a grouping on it will cost.

use thalweg_plan::physical::Operator;

use super::{CandidateId, Search};
use crate::finish::runtime_filters::targets;
use crate::prelude::*;

/// TUNING: below this many rows, clustering is not worth a look at a sample.
const LEAST_CLUSTERED_ROWS: f64 = 100_000.0;

impl Search<'_, '_> {
    pub(super) fn sources(&self, plan: CandidateId, column: ColumnId) -> Vec<(usize, ColumnId)> {
        let plan = &self[plan];
        targets(self.memo, &plan.operator, |input| self[plan.inputs[input]].group, column)
    }

    /// The part of `plan`'s cost that a run-time filter on `column` can save.
    pub(super) fn savable(&self, plan: CandidateId, column: ColumnId) -> f64 {
        let candidate = &self[plan];
        if let Some((_, cost)) = candidate.savable.iter().find(|(leaf, _)| leaf.contains(column)) {
            return *cost;
        }
        if let Operator::Scan(_) = candidate.operator {
            return candidate.cost - candidate.floor;
        }
        let of_input = |(input, column): (usize, _)| {
            with_stack(|| self.savable(candidate.inputs[input], column))
        };
        let below: f64 = self.sources(plan, column).into_iter().map(of_input).sum();
        let own =
            candidate.cost - candidate.inputs.iter().map(|&input| self[input].cost).sum::<f64>();
        if below > 0.0 && !matches!(candidate.operator, Operator::With { .. }) {
            below + own.max(0.0)
        } else {
            below
        }
    }

    /// How far neighbouring rows of `plan` have near values in `column`, from 0 to 1.
    pub(super) fn clustering(&self, mut plan: CandidateId, mut column: ColumnId) -> f64 {
        if self.rows(plan) < LEAST_CLUSTERED_ROWS || !self.memo.statistics.may_sample.get() {
            return 0.0;
        }
        // Rows come in the order of the first input, which for a join is the probe side.
        while let Some(&(_, source)) =
            self.sources(plan, column).iter().find(|(input, _)| *input == 0)
        {
            (plan, column) = (self[plan].inputs[0], source);
        }
        self.table_clustering(plan, column)
    }

    /// The same for all the rows of the table, if `plan` is a scan.
    pub(super) fn table_clustering(&self, plan: CandidateId, column: ColumnId) -> f64 {
        let Operator::Scan(scan) = &self[plan].operator else { return 0.0 };
        match (scan.source, scan.columns.iter().find(|scanned| scanned.id == column)) {
            (_, Some(ScanColumn { position: ScanColumn::ROW_ORDINAL, .. })) => 1.0,
            (ScanSource::Table(table), Some(scanned)) => {
                self.memo.table(table).estimate_clustering(scanned.position)
            }
            _ => 0.0,
        }
    }
}

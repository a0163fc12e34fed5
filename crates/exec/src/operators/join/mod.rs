//! Joins. The build side is collected and indexed as a stage of its own; the probe side streams.

mod build;
mod matches;
mod pairs;
mod probe;
mod ranges;

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_plan::physical::{FilterId, Join, JoinMethod, JoinMode, Node, NodeId, Operator};
use thalweg_vector::{Mask, Selection};

use self::build::{BuildSide, Conditions};
use self::pairs::PairColumns;
use self::probe::Probe;
use super::Stages;
use crate::pipeline::Pipeline;

impl Stages {
    pub(super) fn join(&mut self, id: NodeId, join: &Join) -> Result<Pipeline> {
        let (probe_id, build_id) = (self.plan[id].inputs[0], self.plan[id].inputs[1]);
        let sides = [self.layout(probe_id), self.layout(build_id)];
        let conditions = Conditions::new(&self.plan.scalars, &sides, join)?;
        let marker = if let JoinMode::Mark(marker, _) = join.mode { Some(marker) } else { None };
        let output = PairColumns::new(&self.plan.scalars, &sides, &self.plan[id].output, marker)?;

        let (rows, types) = (self.pipeline(build_id)?, self.types(sides[1].columns()));
        let rows = self.collect(id, rows, "a join")?;
        let is_useful = |(name, _): &(FilterId, usize)| {
            join.method == JoinMethod::Lookup || self.may_remove_rows(*name, rows.rows())
        };
        let (names, filter_keys): (Vec<_>, Vec<_>) =
            join.publishes.iter().copied().filter(is_useful).unzip();
        let (build, filters) = self.finish(id, rows.rows(), move || {
            let (batch, reservation) = rows.into_batch(&types)?;
            let mut build = BuildSide::new(batch, conditions, output, reservation)?;
            let filters = build.runtime_filters(&filter_keys)?;
            Ok((Arc::new(build), filters))
        })?;
        if build.batch.rows == 0 && !returns_unmatched_probe_rows(join.mode) {
            return Ok(Pipeline::default());
        }

        for (name, filter) in names.iter().zip(filters) {
            self.filters.extend(filter.map(|filter| (*name, Arc::new(filter))));
        }
        let probe_rows = self.pipeline(probe_id);
        names.iter().for_each(|name| _ = self.filters.remove(name));
        let (probing, query) = (build.clone(), self.query.clone());
        let probe = move || Probe::new(probing.clone(), query.clone());
        let probed = probe_rows?.then(self.meter(id), probe);
        Ok(match join.mode {
            JoinMode::BuildSemi => probed.followed_by(self.build_rows(id, build, true)),
            JoinMode::BuildAnti | JoinMode::BuildOuter | JoinMode::FullOuter => {
                probed.followed_by(self.build_rows(id, build, false))
            }
            _ => probed,
        })
    }

    /// Whether a filter over so many keys is worth making: some scan must have more rows than that.
    fn may_remove_rows(&self, filter: FilterId, keys: usize) -> bool {
        const ALWAYS_CHEAP: usize = 64 * 1024;
        let is_larger_reader = |node: &Node| {
            let Operator::Scan(scan) = &node.operator else { return false };
            scan.runtime_filters.iter().any(|(read, _)| *read == filter)
                && self.source(scan.source).is_ok_and(|it| it.estimate_rows() > 2.0 * keys as f64)
        };
        keys <= ALWAYS_CHEAP || self.plan.nodes.iter().any(is_larger_reader)
    }

    /// The build rows that found a match, or those that found none, once all probing is over.
    fn build_rows(&self, id: NodeId, build: Arc<BuildSide>, matched: bool) -> Pipeline {
        self.stretches(id, build.batch.rows, None, move |rows| {
            let wanted =
                Mask::from_fn(rows.len(), |at| build.is_matched(rows.start + at) == matched);
            let rows = build.batch.slice(rows).filter(&Selection::new(wanted));
            build.output.without_probe(&rows)
        })
    }
}

fn returns_unmatched_probe_rows(mode: JoinMode) -> bool {
    use JoinMode::*;
    matches!(mode, ProbeOuter | FullOuter | ProbeAnti | Single | Mark(..))
}

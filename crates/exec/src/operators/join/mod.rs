//! Joins. The build side is collected and indexed as a stage of its own; the probe side streams.

mod build;
mod matches;
mod pairs;
mod probe;
mod ranges;

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_plan::physical::{Join, JoinMode, NodeId};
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
        let filter_keys: Vec<usize> = join.publishes.iter().map(|(_, key)| *key).collect();
        let (build, filters) = self.finish(id, rows.rows(), move || {
            let (batch, reservation) = rows.into_batch(&types)?;
            let mut build = BuildSide::new(batch, conditions, output, reservation)?;
            let filters = build.runtime_filters(&filter_keys)?;
            Ok((Arc::new(build), filters))
        })?;
        if build.batch.rows == 0 && !returns_unmatched_probe_rows(join.mode) {
            return Ok(Pipeline::default());
        }

        for ((name, _), filter) in join.publishes.iter().zip(filters) {
            self.filters.extend(filter.map(|filter| (*name, Arc::new(filter))));
        }
        let probe_rows = self.pipeline(probe_id);
        join.publishes.iter().for_each(|(name, _)| _ = self.filters.remove(name));
        let (probing, interrupt) = (build.clone(), self.query.interrupt.clone());
        let probe = move || Probe::new(probing.clone(), interrupt.clone());
        let probed = probe_rows?.then(self.meter(id), probe);
        Ok(match join.mode {
            JoinMode::BuildSemi => probed.followed_by(self.build_rows(id, build, true)),
            JoinMode::BuildAnti | JoinMode::BuildOuter | JoinMode::FullOuter => {
                probed.followed_by(self.build_rows(id, build, false))
            }
            _ => probed,
        })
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

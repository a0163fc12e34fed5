//! Joins. The build side is collected and indexed as a stage of its own; the probe side streams.

mod build;
mod failed_keys;
mod matches;
mod null_marks;
mod pairs;
mod probe;
mod ranges;

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_plan::physical::{
    FilterId, Join, JoinMethod, JoinMode, Node, NodeId, Numbering, Operator,
};
use thalweg_vector::{Batch, Ints, Mask, Selection, Vector, simd};

use self::build::{BuildSide, Conditions};
use self::pairs::PairColumns;
use self::probe::Probe;
use super::Stages;
use crate::layout::Layout;
use crate::pipeline::Pipeline;

const OWNER: &str = "a join";

/// Some columns of a build side, for a groupjoin's aggregation to fetch by row number.
#[derive(Clone)]
pub struct NumberedRows {
    build: Arc<BuildSide>,
    columns: Vec<usize>,
}

impl NumberedRows {
    pub fn fetch(&self, numbers: &Vector) -> Batch {
        let rows = simd::map(&numbers.ints().as_width::<i64>(), |number| number as u32);
        self.build.batch.project(&self.columns).take(&rows)
    }
}

impl Stages {
    pub(super) fn join(&mut self, id: NodeId, join: &Join) -> Result<Pipeline> {
        let (probe_id, build_id) = (self.plan[id].inputs[0], self.plan[id].inputs[1]);
        let number = join.numbering.as_ref().map(|numbering| numbering.number);
        let built = self.layout(build_id);
        let sides =
            [self.layout(probe_id), Layout::new(built.columns().iter().copied().chain(number))];
        let conditions = Conditions::new(&self.plan.scalars, &sides, join)?;
        let marker = if let JoinMode::Mark(marker, _) = join.mode { Some(marker) } else { None };
        let output = PairColumns::new(&self.plan.scalars, &sides, &self.plan[id].output, marker)?;

        let (rows, types) = (self.pipeline(build_id)?, self.types(built.columns()));
        let rows = self.collect(id, rows, OWNER)?;
        self.review(build_id, &rows.batches)?;
        let is_useful = |(name, _): &(FilterId, usize)| {
            join.method == JoinMethod::Lookup || self.may_remove_rows(*name, rows.rows())
        };
        let (names, filter_keys): (Vec<_>, Vec<_>) =
            join.publishes.iter().copied().filter(is_useful).unzip();
        let memory = self.query.memory.clone();
        let (build, filters) = self.finish(id, rows.rows(), move || {
            let (mut batch, reservation) = rows.into_batch(&types)?;
            batch.columns.extend(number.map(|_| Ints::sequence(0, batch.rows).into()));
            let mut build = BuildSide::new(batch, conditions, output, reservation, &memory)?;
            let filters = build.runtime_filters(&filter_keys)?;
            Ok((Arc::new(build), filters))
        })?;
        if build.batch.rows == 0 && !returns_unmatched_probe_rows(join.mode) {
            return Ok(Pipeline::default());
        }

        if let Some(Numbering { number, fetched }) = &join.numbering {
            let columns = sides[1].positions(fetched.iter().map(|(_, source)| *source))?;
            self.numbered.insert(*number, NumberedRows { build: build.clone(), columns });
        }
        for (name, filter) in names.iter().zip(filters) {
            self.filters.extend(filter.map(|filter| (*name, Arc::new(filter))));
        }
        self.built.push((build_id, build.batch.clone()));
        let probe_rows = self.pipeline(probe_id);
        self.built.pop();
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

//! Joins. The build side is collected and indexed as a stage of its own; the probe side streams.

mod build;
mod failed_keys;
mod matches;
mod null_marks;
mod on_disk;
mod pairs;
mod probe;
mod ranges;
mod ranking;

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_plan::physical::{FilterId, Join, JoinMethod, JoinMode, Node, NodeId, Operator};
use thalweg_vector::{Batch, Ints, Vector, simd};

use self::build::{BuildSide, Shape};
pub use self::on_disk::DiskJoin;
use self::probe::Probe;
use super::Stages;
use crate::layout::Layout;
use crate::memory::spill::Spilled;
use crate::pipeline::{Kept, Pipeline};

const OWNER: &str = "a join";
/// For a build row's place in the table.
const WORKING_BYTES_PER_ROW: usize = 40;

/// Some columns of a build side, for a groupjoin's aggregation to fetch by row number.
#[derive(Clone)]
pub enum NumberedRows {
    Memory(BuildColumns),
    Disk(Spilled),
}

#[derive(Clone)]
pub struct BuildColumns {
    build: Arc<BuildSide>,
    columns: Vec<usize>,
}

impl BuildColumns {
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
        let shape = Shape::new(&self.plan.scalars, &sides, join, &self.plan[id].output)?;
        let fetched = join.numbering.iter().flat_map(|numbering| &numbering.fetched);
        let fetched = sides[1].positions(fetched.map(|(_, source)| *source))?;

        let (rows, types) = (self.pipeline(build_id)?, self.types(built.columns()));
        let rows = match self.keep(id, rows, OWNER, WORKING_BYTES_PER_ROW)? {
            Kept::Memory(rows) => rows,
            Kept::Disk(rows) => {
                self.numbered
                    .extend(number.map(|it| (it, NumberedRows::Disk(rows.project(&fetched)))));
                let spec = DiskJoin {
                    scalars: Arc::new(self.plan.scalars.clone()),
                    join: join.clone(),
                    sides: sides.map(|side| side.columns().to_vec()),
                    output: self.plan[id].output.clone(),
                };
                let probe = self.pipeline(probe_id)?;
                return self.join_on_disk(
                    id,
                    spec,
                    probe,
                    self.reread(id, &rows, number.is_some()),
                );
            }
        };
        self.review(build_id, &rows.batches)?;
        let noted = self.note_keys(build_id, &rows.batches)?;
        let is_useful = |(name, _): &(FilterId, usize)| {
            join.method == JoinMethod::Lookup || self.may_remove_rows(*name, rows.rows())
        };
        let (names, filter_keys): (Vec<_>, Vec<_>) =
            join.publishes.iter().copied().filter(is_useful).unzip();
        let memory = self.query.memory.clone();
        let (build, filters) = self.finish(id, rows.rows(), move || {
            let (mut batch, reservation) = rows.into_batch(&types)?;
            batch.columns.extend(number.map(|_| Ints::sequence(0, batch.rows).into()));
            let mut build = BuildSide::new(batch, shape, reservation, &memory)?;
            let filters = build.runtime_filters(&filter_keys)?;
            Ok((Arc::new(build), filters))
        })?;
        if build.batch.rows == 0 && !returns_unmatched_probe_rows(join.mode) {
            return Ok(Pipeline::default());
        }

        let columns = BuildColumns { build: build.clone(), columns: fetched };
        self.numbered.extend(number.map(|number| (number, NumberedRows::Memory(columns))));
        for (name, filter) in names.iter().zip(filters) {
            self.filters.extend(filter.map(|filter| (*name, Arc::new(filter))));
        }
        self.built.push((build_id, build.batch.clone()));
        let probe_rows = self.pipeline(probe_id);
        self.built.pop();
        names.iter().for_each(|name| _ = self.filters.remove(name));
        noted.iter().for_each(|name| _ = self.known_keys.remove(name));
        let (probing, query) = (build.clone(), self.query.clone());
        let probe = move || Probe::new(probing.clone(), query.clone());
        let probed = probe_rows?.then(self.meter(id), probe);
        let Some(matched) = returned_build_rows(join.mode) else { return Ok(probed) };
        let (count, rows) = (build.batch.rows, move |rows| build.rows_by_match(rows, matched));
        Ok(probed.followed_by(self.stretches(id, count, None, rows)))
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
}

/// Whether the join ends with the build rows that found a match, or with those that found none.
fn returned_build_rows(mode: JoinMode) -> Option<bool> {
    use JoinMode::*;
    matches!(mode, BuildSemi | BuildAnti | BuildOuter | FullOuter)
        .then_some(matches!(mode, BuildSemi))
}

fn returns_unmatched_probe_rows(mode: JoinMode) -> bool {
    use JoinMode::*;
    matches!(mode, ProbeOuter | FullOuter | ProbeAnti | Single | Mark(..))
}

//! Reads a whole table, for its statistics, a sample from all over it, and what that proves.

use std::sync::Arc;

use thalweg_plan::{Result, Storage, Table};
use thalweg_vector::{Batch, Selection, Vector, ops};

use super::SourceTable;
use super::distinct::Sketch;
use super::drawing::{self, Coverage, next_chunk};
use super::proofs::{self, Run};
use super::statistics::{ColumnStatistics, GroupStatistics, Origin, Statistics, now};
use crate::executor::{parallel_map, parallelism};
use crate::{QueryContext, SourceScan};

/// Called between short steps of long work. It may wait, and its error ends the work.
pub type Pace<'a> = &'a (dyn Fn() -> Result<()> + Sync);

const SAMPLE_ROWS: f64 = 10_240.0;

/// TUNING: the proof of a key that is not sorted holds the column and a hash of each row.
const MOST_HASHED_ROWS: f64 = 16_000_000.0;

/// What has been seen of a column.
struct Tally {
    nulls: u64,
    distinct: Sketch,
    run: Run,
}

struct Analysis<'a> {
    scan: Box<dyn SourceScan>,
    groups: Vec<Vec<usize>>,
    share: f64,
    pace: Pace<'a>,
}

/// What has been seen of some morsels.
struct Findings {
    rows: u64,
    columns: Vec<Tally>,
    groups: Vec<Sketch>,
    sample: Vec<Batch>,
}

impl SourceTable {
    /// Collects the table's statistics and starts to use them. On a thread of the pool it works on
    /// all of them.
    pub fn analyze(
        &self,
        origin: Origin,
        query: Arc<QueryContext>,
        pace: Pace,
    ) -> Result<Arc<Statistics>> {
        let fields = &self.schema().columns;
        let columns: Vec<_> = (0..fields.len()).collect();
        let named = self.history().groups(self.schema());
        let analysis = Analysis {
            scan: drawing::open(self.source(), &columns, None, false, query.clone())?,
            groups: named.iter().map(|(_, positions)| positions.clone()).collect(),
            share: SAMPLE_ROWS / self.source().estimate_rows().max(1.0),
            pace,
        };
        let found = analysis.run(fields.len())?;
        let rows = found.rows as f64;
        let types: Vec<_> = fields.iter().map(|field| field.ty.clone()).collect();
        let sample = match &found.sample[..] {
            [] => Batch::empty(&types),
            parts => Batch::concat(parts),
        };

        let mut statistics = Statistics { rows, collected_at: now(), origin, ..Default::default() };
        for (at, Tally { nulls, distinct, run }) in found.columns.into_iter().enumerate() {
            pace()?;
            let (name, nulls) = (fields[at].name.clone(), nulls as f64);
            let mut distinct = distinct.count().min(rows - nulls);
            if !self.source().is_remote() {
                let may_be_key = !run.sorted && nulls == 0.0 && distinct >= 0.97 * rows;
                let is_worth_it = may_be_key && rows <= MOST_HASHED_ROWS && !types[at].is_float();
                let examine = || proofs::examine(self.source(), at, query.clone(), pace).ok();
                let hashed = is_worth_it.then(examine).flatten().map(|(_, unique)| unique);
                let unique = if run.sorted { Some(run.rising) } else { hashed };
                self.record_proofs(at, &run, unique);
                distinct = if unique == Some(true) { rows } else { distinct };
            }
            let mut column = ColumnStatistics { name, nulls, distinct, ..Default::default() };
            if !matches!(types[at].storage(), Storage::List | Storage::Struct) {
                column.describe(&sample.columns[at], rows);
            }
            statistics.columns.push(column);
        }
        let groups = named.into_iter().zip(found.groups).map(|((group, _), sketch)| {
            GroupStatistics { distinct: sketch.count().min(rows), ..group }
        });
        statistics.groups = groups.collect();
        pace()?;

        // A sample that planning can draw for itself has more rows.
        if sample.rows > 0
            && !drawing::is_cheap(&**self.source(), analysis.scan.morsel_count(), rows)
        {
            let coverage =
                if sample.rows as f64 == rows { Coverage::Whole } else { Coverage::Spread };
            self.replace_sample(sample, coverage)?;
        }
        Ok(self.publish(statistics))
    }
}

impl Analysis<'_> {
    /// Reads a morsel on each thread at a time, so that few findings wait to be joined.
    fn run(&self, columns: usize) -> Result<Findings> {
        let (morsels, threads) = (self.scan.morsel_count(), parallelism());
        let mut total = self.nothing(columns);
        for start in (0..morsels).step_by(threads) {
            let read = |morsel| self.read(morsel, self.nothing(columns));
            for found in parallel_map(start..morsels.min(start + threads), read) {
                total.append(found?);
            }
        }
        Ok(total)
    }

    fn nothing(&self, columns: usize) -> Findings {
        let tally = |_| Tally { nulls: 0, distinct: Sketch::new(), run: Run::new() };
        let groups = self.groups.iter().map(|_| Sketch::new()).collect();
        Findings { rows: 0, columns: (0..columns).map(tally).collect(), groups, sample: Vec::new() }
    }

    fn read(&self, morsel: usize, mut found: Findings) -> Result<Findings> {
        let mut reader = self.scan.open(morsel)?;
        while let Some(chunk) = next_chunk(&mut *reader)? {
            let live = Selection::new(chunk.rows);
            if live.count() == 0 {
                continue;
            }
            let mut columns: Vec<Vector> = Vec::new();
            for (at, tally) in found.columns.iter_mut().enumerate() {
                (self.pace)()?;
                let values = reader.read(at, live.mask())?.filter(&live);
                tally.nulls += values.validity().map_or(0, |it| it.len() - it.count()) as u64;
                tally.distinct.add(std::slice::from_ref(&values));
                tally.run.extend(&values);
                columns.push(values);
            }
            let rows = Batch::new(columns, live.count());
            for (sketch, group) in found.groups.iter_mut().zip(&self.groups) {
                sketch.add(&rows.project(group).columns);
            }
            let seed = ops::combine_hashes(morsel as u64, found.rows);
            let chosen = Selection::new(drawing::stretches(rows.rows, self.share, seed));
            found.sample.extend((chosen.count() > 0).then(|| rows.filter(&chosen).detached()));
            found.rows += rows.rows as u64;
        }
        Ok(found)
    }
}

impl Findings {
    fn append(&mut self, next: Findings) {
        self.rows += next.rows;
        for (own, next) in self.columns.iter_mut().zip(next.columns) {
            own.nulls += next.nulls;
            own.distinct.merge(&next.distinct);
            own.run.append(next.run);
        }
        self.groups.iter_mut().zip(&next.groups).for_each(|(own, next)| own.merge(next));
        self.sample.extend(next.sample);
    }
}

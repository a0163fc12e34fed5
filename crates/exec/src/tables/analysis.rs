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
use crate::{QueryContext, Reservation, SourceScan};

/// Called between short steps of long work. It may wait, and its error ends the work.
pub type Pace<'a> = &'a (dyn Fn() -> Result<()> + Sync);

const SAMPLE_ROWS: f64 = 10_240.0;

/// TUNING: the proof of a key that is not sorted holds 24 bytes for each row.
const MOST_HASHED_ROWS: f64 = 16_000_000.0;

/// TUNING: of a larger table, a background job reads evenly spaced morsels with about so many rows.
const MOST_UNASKED_ROWS: f64 = 100_000_000.0;

/// What has been seen of a column.
struct Tally {
    nulls: u64,
    distinct: Sketch,
    run: Run,
}

struct Analysis<'a> {
    scan: Box<dyn SourceScan>,
    /// One morsel in so many is read.
    step: usize,
    groups: Vec<Vec<usize>>,
    /// Of the rows that are read, the share to keep as a sample.
    share: f64,
    query: Arc<QueryContext>,
    pace: Pace<'a>,
}

/// What has been seen of some morsels.
struct Findings {
    rows: u64,
    columns: Vec<Tally>,
    groups: Vec<Sketch>,
    sample: Vec<Batch>,
    memory: Reservation,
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
        let (source, schema) = (self.source(), self.schema());
        let fields = &schema.columns[..schema.columns.len() - source.hidden_columns()];
        let mut named = self.history().groups(schema);
        named.retain(|(_, positions)| positions.iter().all(|&at| at < fields.len()));
        let scan =
            drawing::open(source, &Vec::from_iter(0..fields.len()), None, false, query.clone())?;
        let expected = source.estimate_rows().max(1.0);
        let step = if query.is_background { (expected / MOST_UNASKED_ROWS).ceil() } else { 1.0 };
        // Where planning can draw a good sample for itself, this one is only for the histograms.
        let is_sample_wanted = !drawing::is_cheap(&**source, scan.morsel_count(), expected);
        let is_generous = is_sample_wanted && expected <= drawing::CHEAP_ROWS;
        let wanted = if is_generous { drawing::generous_rows(expected) } else { SAMPLE_ROWS };
        let groups = named.iter().map(|(_, positions)| positions.clone()).collect();
        let analysis = Analysis {
            scan,
            step: step as usize,
            groups,
            share: wanted * step / expected,
            query,
            pace,
        };

        let found = analysis.run(fields.len())?;
        let read = found.rows as f64;
        let rows = if step > 1.0 { expected } else { read };
        let scale = rows / read.max(1.0);
        // TUNING: with this many values in a part of the table, a column has more in the whole.
        let scaled =
            |distinct: f64| if distinct > 0.1 * read { distinct * scale } else { distinct };
        let types: Vec<_> = fields.iter().map(|field| field.ty.clone()).collect();
        let sample = if found.sample.is_empty() {
            Batch::empty(&types)
        } else {
            Batch::concat(&found.sample)
        };
        let few = drawing::stretches(sample.rows, SAMPLE_ROWS / sample.rows.max(1) as f64, 0);
        let few = sample.filter(&Selection::new(few));

        let mut statistics = Statistics { rows, collected_at: now(), origin, ..Default::default() };
        for (at, tally) in found.columns.iter().enumerate() {
            pace()?;
            let is_unique = step == 1.0 && self.prove(at, tally, rows, &analysis);
            let nulls = tally.nulls as f64 * scale;
            let distinct =
                if is_unique { rows } else { scaled(tally.distinct.count()).min(rows - nulls) };
            let mut column = ColumnStatistics {
                name: fields[at].name.clone(),
                nulls,
                distinct,
                ..Default::default()
            };
            if !matches!(types[at].storage(), Storage::List | Storage::Struct) {
                column.describe(&few.columns[at], rows);
            }
            statistics.columns.push(column);
        }
        let groups = named.into_iter().zip(&found.groups).map(|((group, _), sketch)| {
            GroupStatistics { distinct: scaled(sketch.count()).min(rows), ..group }
        });
        statistics.groups = groups.collect();
        pace()?;
        if is_sample_wanted && sample.rows > 0 {
            let coverage = Coverage::of(&sample, rows).unwrap_or(Coverage::Spread);
            self.replace_sample(sample, coverage)?;
        }
        Ok(self.publish(statistics))
    }

    /// Records what `tally`, of all `rows`, proves of a column, and says whether that is unique.
    fn prove(&self, column: usize, tally: &Tally, rows: f64, analysis: &Analysis) -> bool {
        if self.source().is_remote() {
            return false;
        }
        let looks_unique = tally.nulls == 0 && tally.distinct.count() >= 0.97 * rows;
        let is_float = self.schema().columns[column].ty.is_float();
        let unique = if tally.run.sorted {
            Some(tally.run.rising)
        } else if looks_unique && rows <= MOST_HASHED_ROWS && !is_float {
            let examined =
                proofs::examine(self.source(), column, analysis.query.clone(), analysis.pace);
            examined.ok().map(|(_, unique)| unique)
        } else {
            None
        };
        self.record_proofs(column, &tally.run, unique);
        unique == Some(true)
    }
}

impl Analysis<'_> {
    /// Reads a morsel on each thread at a time, so that few findings wait to be joined.
    fn run(&self, columns: usize) -> Result<Findings> {
        let morsels: Vec<_> = (0..self.scan.morsel_count()).step_by(self.step).collect();
        let mut total = self.nothing(columns);
        for round in morsels.chunks(parallelism()) {
            for found in parallel_map(round, |&morsel| self.read(morsel, self.nothing(columns))) {
                total.append(found?);
            }
        }
        Ok(total)
    }

    fn nothing(&self, columns: usize) -> Findings {
        let tally = |_| Tally { nulls: 0, distinct: Sketch::new(), run: Run::new() };
        let groups = self.groups.iter().map(|_| Sketch::new()).collect();
        let (columns, memory) =
            ((0..columns).map(tally).collect(), self.query.memory.reservation("a sample"));
        Findings { rows: 0, columns, groups, sample: Vec::new(), memory }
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
            if chosen.count() > 0 {
                let sample = rows.filter(&chosen).detached();
                found.memory.grow(sample.used_bytes())?;
                found.sample.push(sample);
            }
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
        self.memory.absorb(next.memory);
    }
}

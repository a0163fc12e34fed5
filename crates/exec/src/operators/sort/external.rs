//! Sorting rows that are on disk.
//!
//! Splitters from a sample divide the order into buckets that each fit in memory. Each part of the
//! input is sorted along with the splitters, and written out in a piece for each bucket. A bucket
//! is then sorted by itself, as a morsel of the result. Both steps thus run on all threads.

use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::physical::NodeId;
use thalweg_plan::{Result, SortOrder};
use thalweg_vector::{Batch, Ints, Vector, ops};

use super::{OWNER, Ordering};
use crate::executor::parallel_map;
use crate::keys::SORT_BYTES_PER_ROW;
use crate::memory::spill::{Block, SpillFile, Spilled};
use crate::operators::Stages;
use crate::pipeline::{Pipeline, computed_feed};
use crate::{QueryContext, Reservation};

/// Rows are read, joined up and put in order, and each step takes a copy.
const COPIES: usize = 3;

struct Distribution {
    rows: Spilled,
    /// The positions of the sort keys.
    keys: Vec<usize>,
    /// Over the keys, and then the row's number, which settles ties and so keeps buckets even.
    ordering: Ordering,
    file: Arc<SpillFile>,
    query: Arc<QueryContext>,
}

impl Stages {
    pub(super) fn sort_on_disk(
        &self,
        id: NodeId,
        rows: Spilled,
        ordering: Ordering,
        output: Vec<usize>,
        limit: Option<u64>,
    ) -> Result<Pipeline> {
        let part_weight = self.query.memory.part_bytes(self.executor.threads()).div_ceil(COPIES);
        let parts = rows.parts(part_weight, SORT_BYTES_PER_ROW / COPIES);
        let orders = ordering.0.iter().map(|(_, order)| *order).chain([SortOrder::default()]);
        let distribution = Distribution {
            keys: ordering.0.iter().map(|(at, _)| *at).collect(),
            ordering: Ordering(orders.enumerate().collect()),
            file: self.spill_file(id, OWNER),
            query: self.query.clone(),
            rows,
        };
        let buckets = self.finish(id, distribution.rows.rows(), move || distribution.run(parts))?;

        let mut missing = limit.map_or(usize::MAX, |limit| limit as usize);
        let wanted = buckets.into_iter().filter_map(|bucket| {
            let rows = bucket.rows().min(missing);
            missing -= rows;
            (rows > 0).then(|| (bucket.rows(), (bucket, rows)))
        });
        let query = self.query.clone();
        let feed = computed_feed(wanted, move |(bucket, rows): (Spilled, usize)| {
            let _working = reserve(&query, bucket.weight(0), bucket.rows())?;
            let batch = bucket.load(0..bucket.rows())?;
            Ok(batch.project(&output).take(&ordering.sort(&batch)[..rows]))
        });
        Ok(Pipeline::new(self.meter(id), || Ok(feed)))
    }
}

impl Distribution {
    /// The buckets in order. Rows that tie are in the order in which they came.
    fn run(self, parts: Vec<Range<usize>>) -> Result<Vec<Spilled>> {
        let splitters = self.splitters(&parts)?;
        let mut buckets = vec![Vec::new(); splitters.rows + 1];
        for pieces in parallel_map(parts, |part| self.distribute(part, &splitters)) {
            pieces?.into_iter().for_each(|(bucket, block)| buckets[bucket].push(block));
        }
        Ok(buckets.into_iter().map(Spilled::from_iter).collect())
    }

    /// The keys and numbers of rows that cut the order into as many buckets as there are parts.
    fn splitters(&self, parts: &[Range<usize>]) -> Result<Batch> {
        // TUNING: with so many sampled rows for each, few buckets are half again their share.
        const SAMPLED: usize = 48;
        let drawn = parts.iter().flat_map(|part| {
            let count = SAMPLED.min(part.len());
            // A row from each stretch, but not at a fixed step, which the data could share.
            (0..count).map(move |nth| {
                let [start, end] = [nth, nth + 1].map(|nth| part.start + nth * part.len() / count);
                start + ops::hash_word(start as u64) as usize % (end - start)
            })
        });
        let (mut drawn, mut sample) = (drawn.peekable(), Vec::new());
        for read in self.rows.project(&self.keys).all_batches() {
            self.query.interrupt.check()?;
            let (start, keys) = read?;
            let keys = numbered(keys, start);
            let here = std::iter::from_fn(|| drawn.next_if(|&row| row < start + keys.rows));
            let taken = keys.take(&here.map(|row| (row - start) as u32).collect::<Vec<_>>());
            sample.push(Batch::new(taken.columns.iter().map(Vector::copied).collect(), taken.rows));
        }
        let sample = Batch::concat(&sample);
        let order = self.ordering.sort(&sample);
        let chosen = (1..parts.len()).map(|nth| order[nth * order.len() / parts.len()]);
        Ok(sample.take(&chosen.collect::<Vec<_>>()))
    }

    fn distribute(&self, part: Range<usize>, splitters: &Batch) -> Result<Vec<(usize, Block)>> {
        self.query.interrupt.check()?;
        let batch = self.rows.load(part.clone())?;
        let _working = reserve(&self.query, batch.used_bytes(), batch.rows)?;
        let keys = numbered(batch.project(&self.keys), part.start);
        let order = self.ordering.sort(&Batch::concat(&[keys, splitters.clone()]));
        let pieces = order.split(|&row| row as usize >= batch.rows).enumerate();
        let pieces = pieces.filter(|(_, rows)| !rows.is_empty());
        pieces.map(|(bucket, rows)| Ok((bucket, self.file.write(&batch.take(rows))?))).collect()
    }
}

fn numbered(mut rows: Batch, first: usize) -> Batch {
    rows.columns.push(Ints::sequence(first as i64, rows.rows).into());
    rows
}

fn reserve(query: &QueryContext, bytes: usize, rows: usize) -> Result<Reservation> {
    let mut reservation = query.memory.reservation(OWNER);
    reservation.grow(2 * bytes + rows * SORT_BYTES_PER_ROW)?;
    Ok(reservation)
}

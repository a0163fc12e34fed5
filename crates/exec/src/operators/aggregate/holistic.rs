//! Aggregates that must see all the rows of a group: ordered, distinct or without a mergeable state.

use std::sync::Arc;

use thalweg_functions::Accumulator;
use thalweg_plan::{DataType, Result};
use thalweg_vector::{BATCH_ROWS, Batch, Ints, Selection, Vector, simd};

use super::aggregator::{Aggregator, GroupIds};
use super::{Aggregation, Call};
use crate::Interrupt;
use crate::keys::{GroupTable, partitions};
use crate::pipeline::{Collected, Feed, computed_feed};

pub fn aggregate(
    aggregation: Arc<Aggregation>,
    rows: Collected,
    interrupt: Interrupt,
) -> Result<Arc<dyn Feed>> {
    let Collected { batches, mut reservation } = rows;
    let bytes = reservation.bytes();
    reservation.grow(bytes)?;
    let partitions = partitions(batches, aggregation.key_types.len());
    reservation.shrink(bytes);
    Ok(computed_feed(partitions, move |batches| {
        let _held_until_the_last_morsel = &reservation;
        let mut aggregator = Aggregator::new(&aggregation);
        if batches.iter().all(|batch| batch.rows == 0) {
            return aggregator.finish();
        }
        let mut input = Batch::concat(&batches);
        drop(batches);
        let mut ids = Vec::with_capacity(input.rows);
        input.slices(BATCH_ROWS).for_each(|batch| ids.extend(aggregator.assign(&batch).ids));
        input.columns.push(Ints::measured(simd::map(&ids, |id| id as i32)).into());
        for (at, call) in aggregation.calls.iter().enumerate() {
            let (count, mut feeder) = (aggregator.group_count(), Feeder::new(call));
            for batch in call.in_order(&input).slices(BATCH_ROWS) {
                interrupt.check()?;
                feeder.feed(aggregator.accumulator(at), batch, count)?;
                aggregator.account(feeder.byte_size())?;
            }
        }
        aggregator.finish()
    }))
}

impl Call {
    pub fn in_order(&self, input: &Batch) -> Batch {
        if self.ordering.0.is_empty() {
            input.clone()
        } else {
            input.take(&self.ordering.sort(input))
        }
    }
}

/// Hands rows to an accumulator, less those that the call's FILTER or DISTINCT drops.
pub struct Feeder<'a> {
    call: &'a Call,
    /// For DISTINCT, the combinations of group and arguments so far.
    seen: Option<GroupTable>,
}

impl Feeder<'_> {
    pub fn new(call: &Call) -> Feeder<'_> {
        let types = [&call.argument_types[..], &[DataType::Integer]].concat();
        Feeder { call, seen: call.distinct.then(|| GroupTable::new(&types)) }
    }

    /// The last column of `batch` holds each row's group, of which there are `count`.
    pub fn feed(&mut self, state: &mut dyn Accumulator, batch: Batch, count: usize) -> Result<()> {
        let mut rows =
            batch.project(&[&self.call.arguments[..], &[batch.columns.len() - 1]].concat());
        if let Some(filter) = self.call.filter {
            rows = rows.filter(&Selection::new(batch.columns[filter].true_rows()));
        }
        if let (Some(seen), 1..) = (&mut self.seen, rows.rows) {
            rows = rows.filter(&seen.assign(&rows.columns, rows.rows).1);
        }
        let ids = rows.columns.pop().as_ref().map(Vector::ints).map(|ids| ids.to_rows());
        state.update(GroupIds::new(ids.unwrap_or_default(), count).as_groups(), &rows.columns)
    }

    pub fn byte_size(&self) -> usize {
        self.seen.as_ref().map_or(0, GroupTable::byte_size)
    }
}

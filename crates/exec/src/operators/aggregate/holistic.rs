//! Aggregates that must see all the rows of a group: ordered, distinct or without a mergeable state.

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_vector::{BATCH_ROWS, Batch, simd};

use super::aggregator::Aggregator;
use super::{Aggregation, Feeder, GroupIds};
use crate::keys::Partitions;
use crate::pipeline::{Collected, Feed, computed_feed};

pub fn aggregate(aggregation: Arc<Aggregation>, rows: Collected) -> Result<Arc<dyn Feed>> {
    let mut partitions = Partitions::for_rows(aggregation.key_types.len(), rows.rows());
    let Collected { batches, mut reservation } = rows;
    // Partitioning copies the rows, and so does joining up a partition.
    reservation.grow(reservation.bytes())?;
    partitions.add(batches);
    Ok(computed_feed(partitions.into_parts(), move |batches| {
        let _held_until_the_last_morsel = &reservation;
        let mut aggregator = Aggregator::new(&aggregation);
        if batches.iter().all(|batch| batch.rows == 0) {
            return aggregator.finish();
        }
        let input = Batch::concat(&batches);
        drop(batches);
        aggregation.meter.count("final_input", input.rows as u64);
        let ids: Vec<u32> =
            input.slices(BATCH_ROWS).flat_map(|it| aggregator.assign(&it).ids).collect();
        for (at, call) in aggregation.calls.iter().enumerate() {
            let mut feeder = Feeder::new(call);
            for rows in call.order(&input).chunks(BATCH_ROWS) {
                aggregation.query.interrupt.check()?;
                let groups = GroupIds::new(simd::gather(&ids, rows), aggregator.group_count());
                let feed = || feeder.feed(aggregator.accumulator(at), &input, rows, groups);
                aggregation.meter.phase("update", feed)?;
                aggregator.account(feeder.byte_size())?;
            }
        }
        aggregator.finish()
    }))
}

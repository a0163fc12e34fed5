//! Finishing an aggregation from partitions on disk, each as a morsel of the result.

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_plan::physical::NodeId;
use thalweg_vector::Batch;

use super::aggregator::Aggregator;
use super::partial::Partial;
use super::{Aggregation, holistic};
use crate::executor::parallel_map;
use crate::keys::Partitions;
use crate::memory::spill::Spilled;
use crate::operators::Stages;
use crate::pipeline::{Feed, Scatter, computed_feed};

/// For a row's slot in a table.
const WORKING_BYTES_PER_ROW: usize = 32;

/// Merges the states of all threads, some of which have spilled.
pub fn merge(aggregation: Arc<Aggregation>, partials: Vec<Partial>) -> Result<Arc<dyn Feed>> {
    let mut parts = vec![Vec::new(); Partitions::MOST_PARTS];
    let spill = |mut partial: Partial| partial.spill(&aggregation).map(|()| partial.spilled);
    for blocks in parallel_map(partials, spill) {
        blocks?.into_iter().for_each(|(part, block)| parts[part].push(block));
    }
    Ok(feed(aggregation, parts.into_iter().map(Spilled::from_iter), |aggregation, states| {
        let mut aggregator = Aggregator::new(aggregation);
        for states in states {
            let states = states?;
            aggregation.meter.count("final_input", states.rows as u64);
            aggregator = aggregator.merged(&[states])?;
        }
        aggregator.finish()
    }))
}

impl Stages {
    /// For aggregates that must see the rows of a group together, and in their order.
    pub(super) fn aggregate_on_disk(
        &self,
        id: NodeId,
        aggregation: Arc<Aggregation>,
        rows: &Spilled,
    ) -> Result<Arc<dyn Feed>> {
        let keys = (0..aggregation.key_types.len()).collect();
        let parts = match aggregation.is_global {
            true => vec![rows.clone()],
            false => {
                let sink =
                    Scatter { keeps_order: true, ..self.scatterer(id, Aggregation::OWNER, keys) };
                self.scatter(id, self.reread(id, rows, false), sink)?
            }
        };
        Ok(feed(aggregation, parts.into_iter(), |aggregation, rows| {
            holistic::aggregate_part(aggregation, rows, false)
        }))
    }
}

type Finish = fn(&Arc<Aggregation>, &mut dyn Iterator<Item = Result<Batch>>) -> Result<Batch>;

/// A partition that may be too large is read several times, each time for a share of its keys.
fn feed(
    aggregation: Arc<Aggregation>,
    parts: impl Iterator<Item = Spilled>,
    finish: Finish,
) -> Arc<dyn Feed> {
    /// Past this, it is large because of a few keys, which no number of shares would split.
    const MOST_SHARES: usize = 16;
    let (room, key_count) =
        (aggregation.memory().part_bytes(aggregation.threads), aggregation.key_types.len());
    let shares = parts.filter(|part| part.rows() > 0).flat_map(|part| {
        let most = if key_count == 0 { 1 } else { MOST_SHARES.min(part.rows()) };
        let count = part.weight(WORKING_BYTES_PER_ROW).div_ceil(room).min(most);
        (0..count).map(move |nth| (part.rows(), (part.clone(), nth, count)))
    });
    computed_feed(shares, move |(part, nth, count): (Spilled, usize, usize)| {
        let share =
            |read: Result<(usize, Batch)>| Ok(Partitions::share(&read?.1, key_count, nth, count));
        finish(&aggregation, &mut part.all_batches().map(share))
    })
}

//! Groups with their accumulators, on one thread.

use std::sync::Arc;

use thalweg_functions::Accumulator;
use thalweg_plan::Result;
use thalweg_vector::{Batch, Vector};

use super::{Aggregation, GroupIds};
use crate::Reservation;
use crate::keys::GroupTable;

pub struct Aggregator {
    aggregation: Arc<Aggregation>,
    keys: Keys,
    accumulators: Vec<Box<dyn Accumulator>>,
    reservation: Reservation,
}

enum Keys {
    Global,
    Table(GroupTable),
    /// Each row is a group of its own, with no lookup.
    AsGiven {
        batches: Vec<Batch>,
        rows: usize,
        bytes: usize,
    },
}

/// Groups with their states, each call's in as many columns as it needs.
pub struct States {
    /// The keys, and then the states.
    pub batch: Batch,
    pub widths: Arc<[usize]>,
}

impl Aggregator {
    pub fn new(aggregation: &Arc<Aggregation>) -> Aggregator {
        Aggregator::with_keys(
            aggregation,
            match aggregation.is_global {
                true => Keys::Global,
                false => Keys::Table(GroupTable::new(&aggregation.key_types)),
            },
        )
    }

    /// For keys that are known to differ, or that are not worth comparing yet.
    pub fn without_lookup(aggregation: &Arc<Aggregation>) -> Aggregator {
        Aggregator::with_keys(aggregation, Keys::AsGiven { batches: Vec::new(), rows: 0, bytes: 0 })
    }

    fn with_keys(aggregation: &Arc<Aggregation>, keys: Keys) -> Aggregator {
        let accumulators =
            aggregation.calls.iter().map(|it| (it.kernel.new_accumulator)()).collect();
        let reservation = aggregation.memory.reservation(Aggregation::OWNER);
        Aggregator { aggregation: aggregation.clone(), keys, accumulators, reservation }
    }

    pub fn group_count(&self) -> usize {
        match &self.keys {
            Keys::Global => 1,
            Keys::Table(table) => table.len(),
            Keys::AsGiven { rows, .. } => *rows,
        }
    }

    pub fn table(&self) -> Option<&GroupTable> {
        if let Keys::Table(table) = &self.keys { Some(table) } else { None }
    }

    pub fn accumulator(&mut self, call: usize) -> &mut dyn Accumulator {
        &mut *self.accumulators[call]
    }

    /// The group of each row of a batch whose first columns are the keys.
    pub fn assign(&mut self, batch: &Batch) -> GroupIds {
        let keys = &batch.columns[..self.aggregation.key_types.len()];
        let ids = match &mut self.keys {
            Keys::Global => vec![0; batch.rows],
            Keys::Table(table) => table.assign(keys, batch.rows).0,
            Keys::AsGiven { batches, rows, bytes } => {
                let keys = Batch::new(keys.to_vec(), batch.rows).detached();
                (*rows, *bytes) = (*rows + keys.rows, *bytes + keys.byte_size());
                batches.push(keys);
                ((*rows - batch.rows) as u32..*rows as u32).collect()
            }
        };
        GroupIds::new(ids, self.group_count())
    }

    pub fn update(&mut self, input: &Batch) -> Result<()> {
        let groups = self.assign(input);
        for (call, accumulator) in self.aggregation.calls.iter().zip(&mut self.accumulators) {
            call.update(&mut **accumulator, &groups, input)?;
        }
        self.account(0)
    }

    /// Folds in a batch of [`States`].
    pub fn merge(&mut self, batch: &Batch, widths: &[usize]) -> Result<()> {
        let groups = self.assign(batch);
        let mut rest = &batch.columns[self.aggregation.key_types.len()..];
        for (accumulator, &width) in self.accumulators.iter_mut().zip(widths) {
            let state;
            (state, rest) = rest.split_at(width);
            accumulator.merge(groups.as_groups(), state)?;
        }
        self.account(0)
    }

    /// Brings the reservation up to date, with `extra` bytes that the caller holds.
    pub fn account(&mut self, extra: usize) -> Result<()> {
        // Reserving in steps keeps threads off the shared counter.
        const STEP: usize = 16 << 10;
        let keys = match &self.keys {
            Keys::Global => 0,
            Keys::Table(table) => table.byte_size(),
            Keys::AsGiven { bytes, .. } => *bytes,
        };
        let states: usize = self.accumulators.iter().map(|state| state.byte_size()).sum();
        self.reservation.resize((keys + states + extra).next_multiple_of(STEP))
    }

    pub fn into_states(self) -> Result<States> {
        let count = self.group_count();
        let (mut columns, mut widths) = (self.keys.into_vectors(&self.aggregation), Vec::new());
        for accumulator in self.accumulators {
            let state = accumulator.into_state(count)?;
            widths.push(state.len());
            columns.extend(state);
        }
        Ok(States { batch: Batch::new(columns, count), widths: widths.into() })
    }

    /// The rows that the aggregation returns for these groups.
    pub fn finish(self) -> Result<Batch> {
        let count = self.group_count();
        let mut columns = self.keys.into_vectors(&self.aggregation);
        for accumulator in self.accumulators {
            columns.push(accumulator.finish(count)?);
        }
        Ok(Batch::new(columns, count).project(&self.aggregation.output))
    }
}

impl Keys {
    fn into_vectors(self, aggregation: &Aggregation) -> Vec<Vector> {
        match self {
            Keys::Global => Vec::new(),
            Keys::Table(table) => table.into_keys(),
            Keys::AsGiven { rows: 0, .. } => Batch::empty(&aggregation.key_types).columns,
            Keys::AsGiven { batches, .. } => Batch::concat(&batches).columns,
        }
    }
}

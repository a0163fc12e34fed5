//! Groups with their accumulators, on one thread.

use std::sync::Arc;

use thalweg_functions::Accumulator;
use thalweg_plan::Result;
use thalweg_vector::{BATCH_ROWS, Batch, Data, Mask, Selection, Vector, ops};

use super::{Aggregation, GroupIds};
use crate::keys::GroupTable;
use crate::{CHUNK_ROWS, Reservation};

pub struct Aggregator {
    aggregation: Arc<Aggregation>,
    keys: Keys,
    accumulators: Vec<Box<dyn Accumulator>>,
    reservation: Reservation,
}

enum Keys {
    Global,
    Table(GroupTable),
    /// Each row is a group of its own, with no lookup. With `by_runs`, each run of equal keys is.
    AsGiven {
        by_runs: bool,
        batches: Vec<Batch>,
        rows: usize,
        bytes: usize,
    },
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
        Aggregator::with_keys(aggregation, Keys::as_given(false))
    }

    /// For rows whose equal keys are neighbours.
    pub fn by_runs(aggregation: &Arc<Aggregation>) -> Aggregator {
        Aggregator::with_keys(aggregation, Keys::as_given(true))
    }

    fn with_keys(aggregation: &Arc<Aggregation>, keys: Keys) -> Aggregator {
        let accumulators =
            aggregation.calls.iter().map(|it| (it.kernel.new_accumulator)()).collect();
        let reservation = aggregation.memory().reservation(Aggregation::OWNER);
        Aggregator { aggregation: aggregation.clone(), keys, accumulators, reservation }
    }

    pub fn group_count(&self) -> usize {
        match &self.keys {
            Keys::Global => 1,
            Keys::Table(table) => table.len(),
            Keys::AsGiven { rows, .. } => *rows,
        }
    }

    pub fn bytes(&self) -> usize {
        self.reservation.bytes()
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
            Keys::Table(table) => {
                let meter = &self.aggregation.meter;
                let codes = meter.phase("key", || table.encode(keys));
                meter.phase("hash", || table.look_up(keys, &codes, batch.rows).0)
            }
            Keys::AsGiven { by_runs, batches, rows, bytes } => {
                let mut keys = Batch::new(keys.to_vec(), batch.rows);
                let ids = if *by_runs {
                    let starts = run_starts_after(batches.last(), &keys);
                    let ids = starts.run_numbers(*rows as u32);
                    keys = keys.filter(&Selection::new(starts));
                    ids
                } else {
                    (*rows as u32..(*rows + batch.rows) as u32).collect()
                };
                // A full batch pins little besides its own rows.
                let keys = if keys.rows < BATCH_ROWS / 2 { keys.detached() } else { keys };
                (*rows, *bytes) = (*rows + keys.rows, *bytes + keys.used_bytes());
                batches.extend((keys.rows > 0).then_some(keys));
                ids
            }
        };
        GroupIds::new(ids, self.group_count())
    }

    pub fn update(&mut self, input: &Batch) -> Result<()> {
        let groups = self.assign(input);
        let Aggregation { calls, meter, .. } = &*self.aggregation;
        meter.count("partial_input", input.rows as u64);
        for (call, accumulator) in calls.iter().zip(&mut self.accumulators) {
            meter.phase("update", || call.update(&mut **accumulator, &groups, input))?;
        }
        self.account(0)
    }

    /// Folds in batches of what [`into_states`](Self::into_states) gives.
    pub fn merged(mut self, states: &[Batch]) -> Result<Aggregator> {
        if let Keys::Table(table) = &mut self.keys {
            table.expect(states.iter().map(|batch| batch.rows).sum::<usize>().min(CHUNK_ROWS / 4));
        }
        for batch in states.iter().flat_map(|batch| batch.slices(BATCH_ROWS)) {
            self.aggregation.query.interrupt.check()?;
            let groups = self.assign(&batch);
            let states = &batch.columns[self.aggregation.key_types.len()..];
            for (accumulator, state) in self.accumulators.iter_mut().zip(states) {
                let merge = || accumulator.merge(groups.as_groups(), &state.fields());
                self.aggregation.meter.phase("update", merge)?;
            }
            self.account(0)?;
        }
        Ok(self)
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

    /// The keys, and then each call's state as a struct.
    pub fn into_states(self) -> Result<Batch> {
        let count = self.group_count();
        let mut columns = self.keys.into_vectors(&self.aggregation);
        for accumulator in self.accumulators {
            columns.push(Vector::new(Data::Struct(accumulator.into_state(count)?.into()), count));
        }
        Ok(Batch::new(columns, count))
    }

    /// The rows that the aggregation returns for these groups.
    pub fn finish(self) -> Result<Batch> {
        let count = self.group_count();
        let Aggregation { output, meter, .. } = &*self.aggregation;
        meter.count("groups", count as u64);
        meter.phase("output", || {
            let mut columns = self.keys.into_vectors(&self.aggregation);
            for accumulator in self.accumulators {
                columns.push(accumulator.finish(count)?);
            }
            Ok(Batch::new(columns, count).project(output))
        })
    }
}

/// The rows of `keys` that differ from the row before, which for the first is the last of `earlier`.
fn run_starts_after(earlier: Option<&Batch>, keys: &Batch) -> Mask {
    let mut starts = ops::run_starts(&keys.columns, keys.rows);
    if let Some(earlier) = earlier.filter(|_| keys.rows > 0) {
        let seam =
            Batch::concat(&[earlier.slice(earlier.rows - 1..earlier.rows), keys.slice(0..1)]);
        if !ops::run_starts(&seam.columns, 2).get(1) {
            starts.clear(0);
        }
    }
    starts
}

impl Keys {
    fn as_given(by_runs: bool) -> Keys {
        Keys::AsGiven { by_runs, batches: Vec::new(), rows: 0, bytes: 0 }
    }

    fn into_vectors(self, aggregation: &Aggregation) -> Vec<Vector> {
        match self {
            Keys::Global => Vec::new(),
            Keys::Table(table) => table.into_keys(),
            Keys::AsGiven { rows: 0, .. } => Batch::empty(&aggregation.key_types).columns,
            Keys::AsGiven { batches, .. } => Batch::concat(&batches).columns,
        }
    }
}

//! The first phase: each thread aggregates its own rows into runs of groups.

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_vector::{Batch, IntRange};

use super::Aggregation;
use super::aggregator::{Aggregator, States};
use crate::pipeline::Sink;
use crate::{CHUNK_ROWS, Reservation};

pub struct PartialAggregation(pub Arc<Aggregation>);

/// One thread's groups. A key may be in several runs, its own or another thread's.
pub struct Partial {
    pub open: Aggregator,
    pub runs: Vec<Run>,
    pub reservation: Reservation,
    strategy: Strategy,
}

pub struct Run {
    pub states: States,
    /// A key column by which the input is clustered, and the run's range in it. A run that has
    /// this holds no key twice.
    pub cluster: Option<(usize, IntRange)>,
}

#[derive(Clone, Copy)]
enum Strategy {
    /// While a key keeps rising from morsel to morsel, each morsel ends a run. The table then
    /// stays small, and few groups are in more than one run. It holds the last run's highest key.
    Clustered(Option<i128>),
    OneTable,
    /// Nearly every row was a new group, so looking them up here only doubles the work.
    PassThrough,
}

impl Partial {
    pub fn group_count(&self) -> usize {
        self.open.group_count() + self.runs.iter().map(|run| run.states.batch.rows).sum::<usize>()
    }

    /// Makes a run of the open groups, if there are any.
    pub fn end_run(&mut self, aggregation: &Arc<Aggregation>) -> Result<()> {
        let next = match self.strategy {
            Strategy::PassThrough => Aggregator::without_lookup(aggregation),
            Strategy::Clustered(_) | Strategy::OneTable => Aggregator::new(aggregation),
        };
        let ended = std::mem::replace(&mut self.open, next);
        if ended.group_count() > 0 {
            let cluster = ended.table().and_then(|table| table.rising_key());
            let states = ended.into_states()?;
            self.reservation.grow(states.batch.byte_size())?;
            self.runs.push(Run { states, cluster });
        }
        Ok(())
    }
}

impl Sink for PartialAggregation {
    type Local = Partial;

    fn local(&self) -> Partial {
        Partial {
            open: Aggregator::new(&self.0),
            runs: Vec::new(),
            reservation: self.0.memory.reservation(Aggregation::OWNER),
            strategy: Strategy::Clustered(None),
        }
    }

    fn push(&self, partial: &mut Partial, _: usize, batch: Batch) -> Result<()> {
        // TUNING: a table this large has left the cache, and it has had its chance to find repeats.
        const LARGE_TABLE: usize = 512 * 1024;
        // A bound on any table, so that numbers fit 32 bits and the final phase has work to share.
        const LARGEST_TABLE: usize = 16 * 1024 * 1024;
        partial.open.update(&batch)?;
        let groups = partial.open.group_count();
        let is_full = match partial.open.table() {
            Some(table)
                if table.is_hashed() && groups >= LARGE_TABLE.max(table.rows_seen() / 10 * 9) =>
            {
                partial.strategy = Strategy::PassThrough;
                true
            }
            Some(_) => groups >= LARGEST_TABLE,
            None => groups >= CHUNK_ROWS,
        };
        if is_full { partial.end_run(&self.0) } else { Ok(()) }
    }

    fn end_morsel(&self, partial: &mut Partial, _: usize) -> Result<()> {
        // TUNING: fewer groups are not worth the fixed cost of a run.
        const LEAST_RUN: usize = 1024;
        let (Strategy::Clustered(highest), Some(table)) = (partial.strategy, partial.open.table())
        else {
            return Ok(());
        };
        if table.len() < LEAST_RUN {
            return Ok(());
        }
        match table.rising_key().filter(|(_, range)| highest <= Some(range.min)) {
            Some((_, range)) => {
                partial.strategy = Strategy::Clustered(Some(range.max));
                partial.end_run(&self.0)
            }
            None => {
                partial.strategy = Strategy::OneTable;
                Ok(())
            }
        }
    }
}

//! The sink that keeps all rows.

use std::sync::Arc;

use thalweg_plan::{DataType, Result, bail};
use thalweg_vector::{Batch, Vector, ops};

use super::Sink;
use crate::executor::parallel_map;
use crate::{MemoryBudget, Reservation};

pub struct Collect {
    pub memory: Arc<MemoryBudget>,
    /// What errors say that the rows are kept for.
    pub owner: &'static str,
}

pub struct Local {
    batches: Vec<(usize, Batch)>,
    reservation: Reservation,
}

/// All the rows of a pipeline, in order.
pub struct Collected {
    pub batches: Vec<Batch>,
    pub reservation: Reservation,
}

impl Sink for Collect {
    type Local = Local;

    fn local(&self) -> Local {
        Local { batches: Vec::new(), reservation: self.memory.reservation(self.owner) }
    }

    fn push(&self, local: &mut Local, morsel: usize, batch: Batch) -> Result<()> {
        let batch = batch.detached();
        local.reservation.grow(batch.byte_size())?;
        local.batches.push((morsel, batch));
        Ok(())
    }
}

impl Collect {
    pub fn finish(&self, locals: Vec<Local>) -> Collected {
        let mut all = self.local();
        for local in locals {
            all.batches.extend(local.batches);
            all.reservation.absorb(local.reservation);
        }
        all.batches.sort_by_key(|(morsel, _)| *morsel);
        let batches = all.batches.into_iter().map(|(_, batch)| batch).collect();
        Collected { batches, reservation: all.reservation }
    }
}

impl Collected {
    pub fn rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.rows).sum()
    }

    /// The rows as one batch, whose rows can be numbered in 32 bits.
    pub fn into_batch(self, types: &[DataType]) -> Result<(Batch, Reservation)> {
        let rows = self.rows();
        let Collected { batches, mut reservation } = self;
        if rows >= u32::MAX as usize {
            bail!(OutOfRange, "a join, sort or window can hold at most {} rows", u32::MAX - 1);
        }
        if batches.is_empty() {
            return Ok((Batch::empty(types), reservation));
        }
        // Each column's parts are freed as soon as it is whole.
        let mut columns: Vec<Vec<Vector>> = vec![Vec::new(); types.len()];
        for batch in batches {
            columns.iter_mut().zip(batch.columns).for_each(|(parts, part)| parts.push(part));
        }
        reservation.grow(reservation.bytes() / types.len().max(1))?;
        let batch = Batch::new(parallel_map(columns, |parts| ops::concat(&parts)), rows);
        reservation.resize(batch.byte_size())?;
        Ok((batch, reservation))
    }
}

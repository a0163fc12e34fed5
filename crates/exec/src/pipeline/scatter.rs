//! The sink that deals rows out to partitions on disk, by the hash of their keys.

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_vector::{Batch, Ints};

use super::Sink;
use crate::keys::Partitions;
use crate::memory::spill::{Block, SpillFile, Spilled};
use crate::{MemoryBudget, Reservation};

pub struct Scatter {
    pub memory: Arc<MemoryBudget>,
    pub owner: &'static str,
    pub file: Arc<SpillFile>,
    /// Their positions. With none, all rows go to the first partition.
    pub keys: Vec<usize>,
    /// What each thread gathers before it writes.
    pub buffer_bytes: usize,
    /// Whether a partition has its rows in their order. That pays only if morsels are large.
    pub keeps_order: bool,
    /// Whether to add a column of numbers that rise in the order of the rows.
    pub numbers_rows: bool,
}

pub struct Local {
    waiting: Vec<Batch>,
    /// The rows of the present morsel so far.
    seen: usize,
    /// Each with its partition, and the morsel during which it was written.
    blocks: Vec<(usize, usize, Block)>,
    reservation: Reservation,
}

impl Sink for Scatter {
    type Local = Local;

    fn local(&self) -> Local {
        Local {
            waiting: Vec::new(),
            seen: 0,
            blocks: Vec::new(),
            reservation: self.memory.reservation(self.owner),
        }
    }

    fn push(&self, local: &mut Local, morsel: usize, batch: Batch) -> Result<()> {
        /// Leaves room for a hundred million morsels.
        const ROW_BITS: u32 = 36;
        let mut batch = batch.detached();
        if self.numbers_rows {
            batch
                .columns
                .push(Ints::sequence((morsel << ROW_BITS | local.seen) as i64, batch.rows).into());
        }
        local.seen += batch.rows;
        // Arranging them takes a copy.
        local.reservation.grow(2 * batch.byte_size())?;
        local.waiting.push(batch);
        if local.reservation.bytes() >= self.buffer_bytes {
            self.write(local, morsel)
        } else {
            Ok(())
        }
    }

    fn end_morsel(&self, local: &mut Local, morsel: usize) -> Result<()> {
        local.seen = 0;
        if self.keeps_order { self.write(local, morsel) } else { Ok(()) }
    }
}

impl Scatter {
    /// As many partitions for any input, so that those of two inputs pair up.
    pub fn finish(&self, locals: Vec<Local>) -> Result<Vec<Spilled>> {
        let mut parts = vec![Vec::new(); Partitions::ON_DISK];
        for mut local in locals {
            self.write(&mut local, usize::MAX)?;
            local
                .blocks
                .into_iter()
                .for_each(|(part, morsel, block)| parts[part].push((morsel, block)));
        }
        let in_order = |mut part: Vec<(usize, Block)>| {
            part.sort_by_key(|(morsel, _)| *morsel);
            part.into_iter().map(|(_, block)| block).collect()
        };
        Ok(parts.into_iter().map(in_order).collect())
    }

    fn write(&self, local: &mut Local, morsel: usize) -> Result<()> {
        let mut partitions = Partitions::for_disk(self.keys.clone());
        partitions.add(std::mem::take(&mut local.waiting));
        let written = partitions.spill(&self.file)?;
        local.blocks.extend(written.into_iter().map(|(part, block)| (part, morsel, block)));
        local.reservation.resize(0)
    }
}

//! Rows that wait to be encoded together.

use std::collections::VecDeque;

use thalweg_exec::{Keeper, QueryContext, Reservation};
use thalweg_plan::Result;
use thalweg_vector::Batch;

use super::MEMORY_OWNER;

pub(super) struct Pending {
    /// Each with the bytes that it is charged.
    batches: VecDeque<(Batch, usize)>,
    keeper: Keeper,
    rows: usize,
    memory: Reservation,
}

impl Pending {
    /// Past this many bytes, rows are written however few they are.
    pub fn most_bytes(query: &QueryContext) -> usize {
        (query.memory.limit() / 16).min(256 << 20)
    }

    /// What a batch takes beside its values, which for a few rows is most of it.
    pub fn overhead(batch: &Batch) -> usize {
        /// The shared owners of its buffers, and what the allocator rounds up.
        const BYTES_PER_COLUMN: usize = 160;
        batch.columns.len() * BYTES_PER_COLUMN
    }

    pub fn new(query: &QueryContext) -> Pending {
        Pending {
            batches: VecDeque::new(),
            keeper: Keeper::default(),
            rows: 0,
            memory: query.memory.reservation(MEMORY_OWNER),
        }
    }

    /// Lets the batches that are added from now on hold on to what they share.
    pub fn share(&mut self, query: &QueryContext) {
        self.keeper = Keeper::sharing(query.memory.limit());
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.memory.bytes()
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        if batch.rows > 0 {
            let (batch, bytes) = self.keeper.keep(batch);
            let bytes = bytes + Pending::overhead(&batch);
            self.memory.grow(bytes)?;
            self.rows += batch.rows;
            self.batches.push_back((batch, bytes));
        }
        Ok(())
    }

    pub fn put_first(&mut self, earlier: Pending) {
        earlier.batches.into_iter().rev().for_each(|batch| self.batches.push_front(batch));
        self.rows += earlier.rows;
        self.memory.absorb(earlier.memory);
    }

    /// Takes all rows, of which there must be some, with the memory that they hold.
    pub fn take_joined(&mut self, query: &QueryContext) -> Result<(Batch, Reservation)> {
        let Pending { batches, mut memory, .. } = std::mem::replace(self, Pending::new(query));
        let bytes = memory.bytes();
        memory.grow(bytes)?;
        let joined = Batch::concat(&Vec::from_iter(batches.into_iter().map(|(batch, _)| batch)));
        memory.shrink(bytes);
        Ok((joined, memory))
    }

    /// Hands `write` whole groups of `group_rows`, and the rest too if it is over `kept_bytes`.
    pub fn write_groups(
        &mut self,
        group_rows: usize,
        kept_bytes: usize,
        mut write: impl FnMut(&[Batch]) -> Result<()>,
    ) -> Result<()> {
        while self.rows >= group_rows || (self.rows > 0 && self.bytes() > kept_bytes) {
            let (held, rows) = (self.bytes(), self.rows.min(group_rows));
            let share = (held as f64 * rows as f64 / self.rows as f64) as usize;
            // Encoding takes about twice the room of the rows themselves.
            self.memory.grow(2 * share)?;
            write(&self.take(rows))?;
            self.memory.resize(self.batches.iter().map(|(_, bytes)| bytes).sum())?;
        }
        Ok(())
    }

    fn take(&mut self, mut rows: usize) -> Vec<Batch> {
        self.rows -= rows;
        let mut taken = Vec::new();
        while rows > 0
            && let Some((batch, bytes)) = self.batches.pop_front()
        {
            let cut = rows.min(batch.rows);
            if cut < batch.rows {
                self.batches.push_front((batch.slice(cut..batch.rows), bytes));
            }
            taken.push(batch.slice(0..cut));
            rows -= cut;
        }
        taken
    }
}

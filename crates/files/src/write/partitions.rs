//! Dealing rows out to the files of their partitions, within the memory limit.
//!
//! Rows wait until their partition has a row group of them or, if they are to be sorted, until the
//! end. When too many wait, the largest partitions leave memory: for their files if they have enough
//! rows to be worth it, and else for a temporary file. With very many partitions, all further rows
//! then go through [`Bins`].

use std::cmp::Reverse;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use thalweg_exec::{Block, QueryContext, Reservation, SORT_BYTES_PER_ROW, SpillFile};
use thalweg_plan::{Result, Value};
use thalweg_vector::ops::{Interner, canonical_bytes};
use thalweg_vector::{BATCH_ROWS, Batch, Data, Vector};

use super::bins::{Bins, members};
use super::{Encoder, Encoding, MEMORY_OWNER, Output, ParquetEncoding, Pending};

/// TUNING: rows are dealt out when there are this many, and this many for each partition so far,
/// so that the pieces are not tiny.
const DEALT_ROWS: usize = 64 << 10;
const DEALT_ROWS_EACH: usize = 2 << 10;

/// Decides which rows share a file, in which order, and where files go.
pub trait Destination: Send + Sync {
    /// What it keeps for a file that is being written.
    type File: Send;

    /// The keys of each row's partition, and the columns to store.
    fn split(&self, rows: Batch) -> Result<(Vec<Vector>, Batch)>;

    /// A new file for the partition with these keys.
    fn create(&self, keys: &[Value]) -> Result<(Self::File, Output)>;

    /// Whether rows go through [`order`](Self::order).
    fn sorts(&self) -> bool {
        false
    }

    /// The positions of some stored rows of one partition, in the order to write them in.
    fn order(&self, rows: &Batch) -> Result<Vec<u32>> {
        Ok((0..rows.rows as u32).collect())
    }

    /// A file that has reached this size takes no further row group.
    fn file_bytes(&self) -> u64 {
        u64::MAX
    }

    /// Sees the rows that go into a file.
    fn observe(&self, _file: &mut Self::File, _rows: &[Batch]) {}

    /// Takes a file back once all its bytes are written.
    fn complete(&self, _file: Self::File) -> Result<()> {
        Ok(())
    }
}

/// Its methods work in parallel, on the current rayon pool.
pub struct Partitions<D: Destination> {
    shared: Shared<D>,
    undealt: Pending,
    /// Numbers the combinations of keys, and so the partitions.
    numbers: Interner,
    partitions: Vec<Partition<D>>,
    /// Once there are any, they take all rows.
    bins: Option<Bins>,
    memory: Reservation,
}

struct Shared<D> {
    destination: D,
    encoding: Arc<dyn Encoding>,
    query: Arc<QueryContext>,
    /// For the encoders of all unfinished files.
    encoders: Mutex<Reservation>,
    /// `None` if the database may not spill.
    spill: Option<Arc<SpillFile>>,
}

struct Partition<D: Destination> {
    keys: Vec<Value>,
    /// The rows before those that are `pending`.
    spilled: Vec<Block>,
    pending: Pending,
    file: Option<Unfinished<D>>,
}

struct Unfinished<D: Destination> {
    encoder: Box<dyn Encoder>,
    file: D::File,
    /// Its share of [`Shared::encoders`].
    bytes: usize,
}

impl<D: Destination> Partitions<D> {
    pub fn parquet(destination: D, encoding: ParquetEncoding, query: Arc<QueryContext>) -> Self {
        Partitions::new(destination, Arc::new(encoding), query)
    }

    pub(super) fn new(
        destination: D,
        encoding: Arc<dyn Encoding>,
        query: Arc<QueryContext>,
    ) -> Self {
        Partitions {
            undealt: Pending::new(&query),
            numbers: Interner::default(),
            partitions: Vec::new(),
            bins: None,
            memory: query.memory.reservation(MEMORY_OWNER),
            shared: Shared {
                spill: (query.memory.spill_space().directory())
                    .map(|_| SpillFile::new(&query.memory, MEMORY_OWNER)),
                encoders: query.memory.reservation(MEMORY_OWNER).into(),
                destination,
                encoding,
                query,
            },
        }
    }

    /// Only takes the rows, and needs no pool. Returns whether it is time to [`deal`](Self::deal).
    pub fn add(&mut self, batch: &Batch) -> Result<bool> {
        self.shared.query.interrupt.check()?;
        self.undealt.add(batch)?;
        Ok(self.undealt.rows() >= DEALT_ROWS.max(DEALT_ROWS_EACH * self.partitions.len())
            || self.undealt.bytes() > Pending::most_bytes(&self.shared.query))
    }

    /// Hands the rows so far to their partitions, and writes what is due.
    pub fn deal(&mut self) -> Result<()> {
        self.distribute()?;
        if self.bins.is_some() { Ok(()) } else { self.write_due() }
    }

    fn write_due(&mut self) -> Result<()> {
        let (shared, limit) = (&self.shared, self.shared.query.memory.limit());
        let early = largest(&self.partitions, limit / 4, |it| it.pending.bytes());
        let closed = largest(&self.partitions, limit / 8, Partition::encoder_bytes);
        in_rounds(&mut Vec::from_iter(&mut self.partitions), limit, |number, partition| {
            if early[number] {
                partition.leave_memory(shared)?;
            } else if partition.has_group(shared) {
                partition.restore(shared)?;
                partition.write_groups(shared, Pending::most_bytes(&shared.query))?;
            }
            if closed[number] { shared.close(&mut partition.file) } else { Ok(()) }
        })
    }

    /// Completes every file.
    pub fn finish(mut self) -> Result<D> {
        self.distribute()?;
        let bins = self.bins.take().map(Bins::into_blocks);
        for (bin, blocks) in bins.into_iter().flatten().enumerate() {
            self.empty_bin(&blocks)?;
            self.complete(|number| Bins::bin_of(number) == bin)?;
        }
        self.complete(|_| true)?;
        Ok(self.shared.destination)
    }

    fn complete(&mut self, is_chosen: impl Fn(usize) -> bool) -> Result<()> {
        let shared = &self.shared;
        let chosen = self.partitions.iter_mut().enumerate().filter(|(at, _)| is_chosen(*at));
        let mut chosen = Vec::from_iter(chosen.map(|(_, partition)| partition));
        in_rounds(&mut chosen, shared.query.memory.limit(), |_, partition| {
            partition.write_all(shared).and_then(|()| shared.close(&mut partition.file))
        })
    }

    fn empty_bin(&mut self, blocks: &[Block]) -> Result<()> {
        for (at, block) in blocks.iter().enumerate() {
            if self.add(&block.read()?)? || at + 1 == blocks.len() {
                let (mut rows, _memory) = self.undealt.take_joined(&self.shared.query)?;
                let numbers = Bins::take_numbers(&mut rows);
                self.hand_out(&rows, &numbers)?;
                self.write_due()?;
            }
        }
        Ok(())
    }

    fn distribute(&mut self) -> Result<()> {
        if self.undealt.rows() == 0 {
            return Ok(());
        }
        let (batch, _memory) = self.undealt.take_joined(&self.shared.query)?;
        let (keys, stored) = self.shared.destination.split(batch)?;
        if keys.is_empty() {
            if self.partitions.is_empty() {
                self.add_partition(Vec::new())?;
            }
            return self.partitions[0].pending.add(&stored);
        }
        let combined = Vector::new(Data::Struct(keys.iter().cloned().collect()), stored.rows);
        let mut numbers = Vec::with_capacity(stored.rows);
        for start in (0..stored.rows).step_by(BATCH_ROWS) {
            let part = combined.slice(start..stored.rows.min(start + BATCH_ROWS));
            for (number, row) in
                self.numbers.intern_all(&canonical_bytes(&part)).into_iter().zip(start..)
            {
                if number as usize == self.partitions.len() {
                    self.add_partition(keys.iter().map(|key| key.value(row)).collect())?;
                }
                numbers.push(number as u32);
            }
        }
        if self.bins.is_none() && self.is_crowded_by(&stored) {
            self.bins = self.shared.spill.clone().map(Bins::new);
        }
        match &mut self.bins {
            Some(bins) => bins.add(stored, numbers),
            None => self.hand_out(&stored, &numbers),
        }
    }

    /// Whether the partitions are very many, and would hold too much with their pieces of `rows`.
    fn is_crowded_by(&self, rows: &Batch) -> bool {
        let held: usize = self.partitions.iter().map(|it| it.pending.bytes()).sum();
        let pieces = self.partitions.len().min(rows.rows);
        let coming =
            rows.used_bytes() + pieces * (size_of_val(&*rows.columns) + Pending::overhead(rows));
        self.partitions.len() >= Bins::LEAST_PARTITIONS
            && held + coming > self.shared.query.memory.limit() / 8
    }

    /// Gives each row to the partition of its number.
    fn hand_out(&mut self, stored: &Batch, numbers: &[u32]) -> Result<()> {
        let members = members(numbers.iter().map(|&it| it as usize), self.partitions.len());
        let shares =
            self.partitions.par_iter_mut().zip(members).filter(|(_, rows)| !rows.is_empty());
        shares.try_for_each(|(partition, rows)| partition.pending.add(&stored.take(&rows)))
    }

    fn add_partition(&mut self, keys: Vec<Value>) -> Result<()> {
        self.memory.grow(size_of::<Partition<D>>() + 2 * size_of_val(&*keys))?;
        self.partitions.push(Partition {
            keys,
            spilled: Vec::new(),
            pending: Pending::new(&self.shared.query),
            file: None,
        });
        Ok(())
    }
}

/// Works on the partitions in parallel, with their numbers. A thread that waits for its columns may
/// start any other partition, so only those that have room to be encoded together are on offer.
fn in_rounds<D: Destination>(
    mut partitions: &mut [&mut Partition<D>],
    limit: usize,
    work: impl Fn(usize, &mut Partition<D>) -> Result<()> + Sync,
) -> Result<()> {
    let mut first = 0;
    while !partitions.is_empty() {
        let mut bytes = 0;
        let fitting = partitions.iter().take_while(|partition| {
            bytes += partition.bytes();
            bytes <= limit / 16
        });
        let count = fitting.count().max(1);
        let (round, rest) = partitions.split_at_mut(count);
        round
            .par_iter_mut()
            .enumerate()
            .try_for_each(|(at, partition)| work(first + at, partition))?;
        (first, partitions) = (first + round.len(), rest);
    }
    Ok(())
}

/// If the items take over `most` bytes, marks the largest until the others take half as much.
fn largest<T>(items: &[T], most: usize, bytes: impl Fn(&T) -> usize) -> Vec<bool> {
    let mut marks = vec![false; items.len()];
    let mut total: usize = items.iter().map(&bytes).sum();
    if total > most {
        let mut order: Vec<usize> = (0..items.len()).collect();
        order.sort_unstable_by_key(|&at| Reverse(bytes(&items[at])));
        for at in order {
            marks[at] = total > most / 2;
            total -= bytes(&items[at]);
        }
    }
    marks
}

impl<D: Destination> Partition<D> {
    fn encoder_bytes(&self) -> usize {
        self.file.as_ref().map_or(0, |file| file.bytes)
    }

    /// Of all rows that are not written yet.
    fn bytes(&self) -> usize {
        self.pending.bytes() + self.spilled.iter().map(Block::bytes).sum::<usize>()
    }

    /// Whether a row group can be written now. Rows that are to be sorted wait for the others.
    fn has_group(&self, shared: &Shared<D>) -> bool {
        let rows = self.pending.rows() + self.spilled.iter().map(|it| it.rows).sum::<usize>();
        let bytes = self.bytes();
        !shared.destination.sorts()
            && (rows >= shared.encoding.group_rows(bytes / rows.max(1))
                || bytes > Pending::most_bytes(&shared.query))
    }

    fn leave_memory(&mut self, shared: &Shared<D>) -> Result<()> {
        let is_small = self.bytes() < Pending::most_bytes(&shared.query) && !self.has_group(shared);
        match &shared.spill {
            _ if self.pending.rows() == 0 => Ok(()),
            Some(spill) if is_small => {
                let (rows, _memory) = self.pending.take_joined(&shared.query)?;
                spill.write(&rows).map(|block| self.spilled.push(block))
            }
            _ => self.write_all(shared),
        }
    }

    fn restore(&mut self, shared: &Shared<D>) -> Result<()> {
        if !self.spilled.is_empty() {
            let mut earlier = Pending::new(&shared.query);
            self.spilled.drain(..).try_for_each(|block| earlier.add(&block.read()?))?;
            self.pending.put_first(earlier);
        }
        Ok(())
    }

    fn write_all(&mut self, shared: &Shared<D>) -> Result<()> {
        self.restore(shared)?;
        if shared.destination.sorts() && self.pending.rows() > 0 {
            let (rows, mut memory) = self.pending.take_joined(&shared.query)?;
            memory.grow(rows.rows * SORT_BYTES_PER_ROW)?;
            for part in shared.destination.order(&rows)?.chunks(DEALT_ROWS) {
                let taken = rows.columns.par_iter().map(|column| column.take(part).detached());
                self.pending.add(&Batch::new(taken.collect(), part.len()))?;
                self.write_groups(shared, Pending::most_bytes(&shared.query))?;
            }
        }
        self.write_groups(shared, 0)
    }

    fn write_groups(&mut self, shared: &Shared<D>, kept_bytes: usize) -> Result<()> {
        let Partition { keys, pending, file, .. } = self;
        let group_rows = shared.encoding.group_rows(pending.bytes() / pending.rows().max(1));
        pending.write_groups(group_rows, kept_bytes, |group| shared.write(keys, file, group))
    }
}

impl<D: Destination> Shared<D> {
    fn write(
        &self,
        keys: &[Value],
        slot: &mut Option<Unfinished<D>>,
        group: &[Batch],
    ) -> Result<()> {
        self.query.interrupt.check()?;
        let Unfinished { encoder, file, bytes } = match slot {
            Some(unfinished) => unfinished,
            None => {
                let (file, output) = self.destination.create(keys)?;
                let encoder = self.encoding.clone().start(output)?;
                slot.insert(Unfinished { encoder, file, bytes: 0 })
            }
        };
        self.destination.observe(file, group);
        encoder.write(group.to_vec())?;
        // With no room to remember where its row groups are, a file ends here.
        let (more, mut encoders) = (encoder.held_bytes() - *bytes, self.encoders.lock());
        let has_room = encoders.bytes() + more <= self.query.memory.limit() / 6;
        if has_room && encoder.written_bytes() < self.destination.file_bytes() {
            return encoders.grow(more).map(|()| *bytes += more);
        }
        drop(encoders);
        self.close(slot)
    }

    fn close(&self, slot: &mut Option<Unfinished<D>>) -> Result<()> {
        let Some(Unfinished { encoder, file, bytes }) = slot.take() else { return Ok(()) };
        self.encoders.lock().shrink(bytes);
        encoder.finish().and_then(|()| self.destination.complete(file))
    }
}

//! Splitting rows by the hash of their keys, so that threads can finish the parts independently,
//! each with a table that fits its cache.

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_vector::{Batch, Selection, Vector, ops, simd};

use crate::CHUNK_ROWS;
use crate::executor::parallel_map;
use crate::memory::spill::{Block, SpillFile};

/// Batches arranged so that each key is in one part. Within a part,
/// rows keep the order in which they were added.
pub struct Partitions {
    /// Their positions.
    keys: Vec<usize>,
    /// Whether the split must tell nothing of the hashes that later tables use.
    is_rehashed: bool,
    /// A power of two of them.
    parts: Vec<Vec<Batch>>,
}

impl Partitions {
    /// TUNING: more parts than this make the pieces of a chunk too short to copy efficiently.
    pub const MOST_PARTS: usize = 256;

    pub const ON_DISK: usize = 128;

    pub fn for_disk(keys: Vec<usize>) -> Partitions {
        let count = if keys.is_empty() { 1 } else { Partitions::ON_DISK };
        Partitions { keys, is_rehashed: true, parts: vec![Vec::new(); count] }
    }

    /// For an input of unknown size, whose first columns are the keys.
    pub fn large(key_count: usize) -> Partitions {
        Partitions::for_rows(key_count, usize::MAX)
    }

    pub fn for_rows(key_count: usize, rows: usize) -> Partitions {
        // TUNING: the table for this many rows stays in a core's own cache.
        const ROWS_PER_PART: usize = 16 * 1024;
        let wanted = if key_count == 0 { 1 } else { rows / ROWS_PER_PART };
        let count = wanted.min(Partitions::MOST_PARTS).next_power_of_two();
        Partitions {
            keys: (0..key_count).collect(),
            is_rehashed: false,
            parts: vec![Vec::new(); count],
        }
    }

    /// Returns the bytes that the copies take.
    pub fn add(&mut self, batches: Vec<Batch>) -> usize {
        if let [only] = &mut self.parts[..] {
            only.extend(batches);
            return 0;
        }
        let chunks = Batch::regroup(batches, CHUNK_ROWS);
        let mut bytes = 0;
        for (batch, starts) in parallel_map(chunks, |chunk| self.arrange(&Batch::concat(&chunk))) {
            bytes += batch.byte_size();
            let pieces = starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
            for (part, rows) in self.parts.iter_mut().zip(pieces).filter(|it| !it.1.is_empty()) {
                part.push(batch.slice(rows));
            }
        }
        bytes
    }

    /// Takes over the rows of `other`, which has as many parts.
    pub fn absorb(&mut self, other: Partitions) {
        assert_eq!(self.parts.len(), other.parts.len());
        self.parts.iter_mut().zip(other.parts).for_each(|(own, more)| own.extend(more));
    }

    /// Moves all rows to `file`. Each block comes with the number of its part.
    pub fn spill(&mut self, file: &Arc<SpillFile>) -> Result<Vec<(usize, Block)>> {
        let mut blocks = Vec::new();
        for (at, part) in self.parts.iter_mut().enumerate() {
            for group in Batch::regroup(std::mem::take(part), CHUNK_ROWS / 8) {
                blocks.push((at, file.write(&Batch::concat(&group))?));
            }
        }
        Ok(blocks)
    }

    /// The rows of a part that are in the `nth` of its `count` shares. No key is in two shares.
    pub fn share(batch: &Batch, key_count: usize, nth: usize, count: usize) -> Batch {
        if count == 1 {
            return batch.clone();
        }
        let hashes = ops::hash_rows(&batch.columns[..key_count]);
        let is_in =
            move |hash: u64| ((ops::hash_word(hash) >> 32) * count as u64) >> 32 == nth as u64;
        batch.filter(&Selection::new(simd::test(&hashes, is_in))).detached()
    }

    pub fn parts_mut(&mut self) -> &mut [Vec<Batch>] {
        &mut self.parts
    }

    /// Each with its number of rows. There is always one at least, though it may have none.
    pub fn into_parts(self) -> impl Iterator<Item = (usize, Vec<Batch>)> {
        self.parts.into_iter().map(|part| (part.iter().map(|batch| batch.rows).sum(), part))
    }

    /// The rows in order of part, with where each part starts and the last ends.
    fn arrange(&self, batch: &Batch) -> (Batch, Vec<u32>) {
        let last = (self.parts.len() - 1) as u8;
        let mut hashes = ops::hash_rows(&batch.project(&self.keys).columns);
        if self.is_rehashed {
            hashes = simd::map(&hashes, |hash| ops::hash_word(!hash));
        }
        let parts = simd::map(&hashes, move |hash| (hash >> 56) as u8 & last);
        let mut next = [0_u32; Partitions::MOST_PARTS];
        parts.iter().for_each(|&part| next[usize::from(part)] += 1);
        let mut starts = vec![0];
        for slot in &mut next[..self.parts.len()] {
            let start = starts[starts.len() - 1];
            starts.push(start + std::mem::replace(slot, start));
        }
        let mut order = vec![0; batch.rows];
        for (row, part) in (0..).zip(parts) {
            order[next[usize::from(part)] as usize] = row;
            next[usize::from(part)] += 1;
        }
        // Strings are copied too, so that whoever finishes a part reads them in sequence.
        let arranged = |column: &Vector| column.take(&order).copied();
        (Batch::new(batch.columns.iter().map(arranged).collect(), batch.rows), starts)
    }
}

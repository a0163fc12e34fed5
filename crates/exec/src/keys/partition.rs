//! Splitting rows by the hash of their keys, so that threads can finish the parts independently.

use thalweg_vector::{Batch, ops, simd};

use crate::CHUNK_ROWS;
use crate::executor::parallel_map;

/// Regroups batches, whose first `key_count` columns are keys, so that each key is in one group.
/// There is always a group, and rows keep their order within it.
pub fn partitions(batches: Vec<Batch>, key_count: usize) -> Vec<Vec<Batch>> {
    let rows = batches.iter().map(|batch| batch.rows).sum();
    let count = if key_count == 0 { 1 } else { partition_count(rows) };
    if count == 1 {
        return vec![batches];
    }
    // Splitting a chunk's worth at a time keeps the parts from being tiny.
    let pieces = Batch::regroup(batches, CHUNK_ROWS);
    let mut partitions = vec![Vec::new(); count];
    for parts in parallel_map(pieces, |piece| partition(Batch::concat(&piece), key_count, count)) {
        partitions.iter_mut().zip(parts).for_each(|(partition, part)| partition.push(part));
    }
    partitions
}

/// How many parts `rows` rows should make: a power of two.
fn partition_count(rows: usize) -> usize {
    // TUNING: the table for this many rows stays in a core's own cache.
    const ROWS_PER_PARTITION: usize = 32 * 1024;
    const MOST_PARTITIONS: usize = 512;
    (rows / ROWS_PER_PARTITION).next_power_of_two().min(MOST_PARTITIONS)
}

/// Splits a batch, whose first `key_count` columns are keys, into `count` parts. Rows keep their
/// order within each.
fn partition(batch: Batch, key_count: usize, count: usize) -> Vec<Batch> {
    let hashes = ops::hash_rows(&batch.columns[..key_count]);
    let parts = simd::map(&hashes, |hash| (hash >> 48) as u16 & (count - 1) as u16);
    let mut sizes = vec![0; count];
    parts.iter().for_each(|&part| sizes[usize::from(part)] += 1);
    let mut rows: Vec<Vec<u32>> = sizes.into_iter().map(Vec::with_capacity).collect();
    (0..).zip(parts).for_each(|(row, part)| rows[usize::from(part)].push(row));
    rows.iter().map(|rows| batch.take(rows)).collect()
}

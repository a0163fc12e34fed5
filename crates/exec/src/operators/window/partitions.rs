//! Which rows share a partition, and which of those tie in the window's ordering.

use std::ops::Range;

use thalweg_vector::{Batch, Mask, ops};

use crate::operators::sort::Ordering;

/// Whole partitions, one after the other.
pub struct Partitions<'a> {
    pub rows: Batch,
    pub ordering: &'a Ordering,
    pub partitions: Runs,
    pub peers: Runs,
}

/// A division of rows into consecutive runs.
pub struct Runs {
    /// The first row of each run, and then the number of rows.
    pub starts: Vec<u32>,
    /// The run of each row.
    pub numbers: Vec<u32>,
}

impl<'a> Partitions<'a> {
    pub fn new(rows: Batch, partition_starts: Mask, ordering: &'a Ordering) -> Partitions<'a> {
        let keys = ordering.0.iter().map(|(column, _)| &rows.columns[*column]);
        let mut peer_starts = ops::run_starts(keys, rows.rows);
        peer_starts |= &partition_starts;
        let (partitions, peers) = (Runs::new(&partition_starts), Runs::new(&peer_starts));
        Partitions { rows, ordering, partitions, peers }
    }

    /// The value of `f` for each row.
    pub fn map<T>(&self, f: impl FnMut(u32) -> T) -> Vec<T> {
        (0..self.rows.rows as u32).map(f).collect()
    }
}

impl Runs {
    fn new(first_rows: &Mask) -> Runs {
        let mut starts = first_rows.rows();
        starts.push(first_rows.len() as u32);
        Runs { starts, numbers: first_rows.run_numbers(0) }
    }

    /// The rows of the run that `row` is in.
    #[inline]
    pub fn of(&self, row: u32) -> Range<u32> {
        let number = self.numbers[row as usize] as usize;
        self.starts[number]..self.starts[number + 1]
    }
}

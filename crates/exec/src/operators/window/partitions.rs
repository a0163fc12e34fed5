//! Which rows share a partition, and which of those tie in the window's ordering.

use std::ops::Range;

use thalweg_plan::Comparison;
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
        let mut peer_starts = run_starts(&rows, ordering.0.iter().map(|(column, _)| *column));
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

/// The first row, and each that differs from the one before it in any of `columns`.
pub fn run_starts(batch: &Batch, columns: impl IntoIterator<Item = usize>) -> Mask {
    let Some(last) = batch.rows.checked_sub(1) else { return Mask::default() };
    let mut changes = Mask::filled(last, false);
    for column in columns.into_iter().map(|at| &batch.columns[at]) {
        changes |=
            &ops::compare(Comparison::Distinct, &column.slice(0..last), &column.slice(1..last + 1));
    }
    let mut starts = Mask::filled(1, true);
    starts.append(&changes);
    starts
}

//! Where a scan's time goes, for `EXPLAIN ANALYZE`.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Phase {
    /// Finding the table, and checking that what is known of it still holds.
    Metadata,
    Split,
    Connect,
    /// Reading its columns, keys and statistics.
    Schema,
    Sql,
    /// Until the first row.
    Execute,
    Read,
    Decode,
    Build,
}

const NAMES: [&str; 9] = [
    "metadata",
    "split",
    "connect",
    "schema",
    "sql",
    "execute",
    "read",
    "decode",
    "batch building",
];

/// Summed over all threads.
#[derive(Clone, Copy, Default)]
pub struct Phases([Duration; NAMES.len()]);

impl Phases {
    pub fn add(&mut self, phase: Phase, time: Duration) {
        self.0[phase as usize] += time;
    }

    pub fn time<T>(&mut self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(phase, start.elapsed());
        result
    }

    pub fn absorb(&mut self, other: Phases) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
    }

    pub fn named(&self) -> Vec<(&'static str, Duration)> {
        NAMES.into_iter().zip(self.0).collect()
    }
}

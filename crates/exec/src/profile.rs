//! What each node of a plan did.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Clone, Debug, Default)]
pub struct NodeProfile {
    /// The rows that the node returned.
    pub rows: u64,
    /// The time spent in the node itself, added up over threads.
    pub time: Duration,
    pub counters: Vec<(&'static str, u64)>,
}

/// Records into one node's profile, or does nothing if the query is not profiled.
#[derive(Clone, Default)]
pub struct Meter(Option<Arc<Mutex<NodeProfile>>>);

impl Meter {
    pub fn new(enabled: bool) -> Meter {
        Meter(enabled.then(Arc::default))
    }

    #[inline]
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = self.0.as_ref().map(|profile| (profile, Instant::now()));
        let result = work();
        if let Some((profile, start)) = start {
            profile.lock().time += start.elapsed();
        }
        result
    }

    pub fn add_rows(&self, rows: usize) {
        self.0.iter().for_each(|profile| profile.lock().rows += rows as u64);
    }

    pub fn count(&self, name: &'static str, amount: u64) {
        let Some(profile) = &self.0 else { return };
        let counters = &mut profile.lock().counters;
        match counters.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += amount,
            None => counters.push((name, amount)),
        }
    }

    pub fn read(&self) -> NodeProfile {
        self.0.as_ref().map(|profile| profile.lock().clone()).unwrap_or_default()
    }
}

//! What all the threads of one statement share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use thalweg_plan::{Result, bail};

use crate::{Cluster, MemoryBudget, Progress, Replanner};

/// Stops a running statement from another thread, or from a signal handler. That thread can also
/// see how far the statement has come.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<Signals>);

#[derive(Debug, Default)]
struct Signals {
    is_raised: AtomicBool,
    /// Whether there is a `deadline`, so that most checks take no lock.
    is_timed: AtomicBool,
    /// When the statement began, and how long it may take.
    deadline: Mutex<Option<(Instant, Duration)>>,
    progress: Progress,
}

impl Interrupt {
    pub fn raise(&self) {
        self.0.is_raised.store(true, Relaxed);
    }

    pub fn clear(&self) {
        self.0.is_raised.store(false, Relaxed);
        self.0.progress.reset();
    }

    /// Makes [`check`](Self::check) fail once `limit` has passed from now.
    pub fn start_clock(&self, limit: Option<Duration>) {
        *self.0.deadline.lock() = limit.map(|limit| (Instant::now(), limit));
        self.0.is_timed.store(limit.is_some(), Relaxed);
    }

    pub fn progress(&self) -> &Progress {
        &self.0.progress
    }

    /// An error once raised. Every loop that may run for over a few milliseconds calls it.
    pub fn check(&self) -> Result<()> {
        if self.0.is_raised.load(Relaxed) {
            bail!(Interrupted, "the statement was interrupted");
        }
        if self.0.is_timed.load(Relaxed)
            && let Some((start, limit)) = *self.0.deadline.lock()
            && start.elapsed() > limit
        {
            bail!(Interrupted, "the statement took longer than the statement_timeout of {limit:?}");
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct QueryContext {
    pub memory: Arc<MemoryBudget>,
    pub interrupt: Interrupt,
    /// Whether to time each operator.
    pub profile: bool,
    /// Whether no one waits for the work. What it reads is then no reason to cache anything.
    pub is_background: bool,
    pub replanner: Option<Arc<dyn Replanner>>,
    /// Without one, this process runs every stage.
    pub cluster: Option<Arc<dyn Cluster>>,
}

impl QueryContext {
    pub fn new(memory: Arc<MemoryBudget>) -> QueryContext {
        let (interrupt, profile, is_background, replanner, cluster) = Default::default();
        QueryContext { memory, interrupt, profile, is_background, replanner, cluster }
    }

    /// For small work that belongs to no one statement, such as drawing a sample.
    pub(crate) fn small() -> Arc<QueryContext> {
        Arc::new(QueryContext::new(MemoryBudget::new(256 << 20)))
    }
}

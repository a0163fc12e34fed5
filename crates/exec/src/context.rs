//! What all the threads of one statement share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use thalweg_plan::{Result, bail};

use crate::{MemoryBudget, Progress, Replanner};

/// Stops a running statement from another thread, or from a signal handler. That thread can also
/// see how far the statement has come.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<Signals>);

#[derive(Debug, Default)]
struct Signals {
    is_raised: AtomicBool,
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

    pub fn progress(&self) -> &Progress {
        &self.0.progress
    }

    /// An error once raised. Every loop that may run for over a few milliseconds calls it.
    pub fn check(&self) -> Result<()> {
        if self.0.is_raised.load(Relaxed) {
            bail!(Interrupted, "the statement was interrupted");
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
}

impl QueryContext {
    pub fn new(memory: Arc<MemoryBudget>) -> QueryContext {
        let (interrupt, profile, is_background, replanner) = Default::default();
        QueryContext { memory, interrupt, profile, is_background, replanner }
    }

    /// For small work that belongs to no one statement, such as drawing a sample.
    pub(crate) fn unlimited() -> Arc<QueryContext> {
        Arc::new(QueryContext::new(MemoryBudget::new(usize::MAX)))
    }
}

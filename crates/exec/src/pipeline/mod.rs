//! Pipelines: morsels from a feed, through steps, into a sink.

mod collect;
mod drive;
mod feeds;
mod scatter;
mod stream;

use std::sync::Arc;
use std::task::{Context, Poll};

pub use collect::{Collect, Collected, Kept};
pub use drive::drive;
pub use feeds::{batches_feed, computed_feed, serial_feed};
pub use scatter::Scatter;
pub use stream::Stream;
use thalweg_plan::Result;
use thalweg_vector::Batch;

use crate::profile::Meter;

/// Rows cut into morsels, which are numbered in the order of their rows.
pub trait Feed: Send + Sync {
    fn morsel_count(&self) -> usize;

    /// Whether opening a morsel may take long, with no look for an interrupt.
    fn has_long_morsels(&self) -> bool {
        false
    }

    /// A reader for one thread.
    fn reader(self: Arc<Self>) -> Box<dyn FeedReader>;
}

pub trait FeedReader: Send {
    fn open(&mut self, morsel: usize) -> Result<()>;

    /// The next batch of the open morsel. It may be empty.
    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Batch>>>;
}

/// One thread's instance of a streaming operator. The batches that it returns may be empty.
pub trait Step: Send {
    /// Takes a batch, and returns the first batch that comes of it.
    fn push(&mut self, input: Batch) -> Result<Batch>;

    /// Further batches that come of the last input.
    fn resume(&mut self) -> Result<Option<Batch>> {
        Ok(None)
    }
}

impl<F: FnMut(Batch) -> Result<Batch> + Send> Step for F {
    fn push(&mut self, input: Batch) -> Result<Batch> {
        self(input)
    }
}

/// Where a pipeline ends. Each thread adds to a state of its own, and takes its morsels in order.
pub trait Sink: Send + Sync + 'static {
    type Local: Send + 'static;

    fn local(&self) -> Self::Local;

    fn push(&self, local: &mut Self::Local, morsel: usize, batch: Batch) -> Result<()>;

    fn end_morsel(&self, _local: &mut Self::Local, _morsel: usize) -> Result<()> {
        Ok(())
    }

    /// Whether the sink has room for more of `morsel`. If not, it keeps the waker.
    fn poll_ready(&self, _morsel: usize, _context: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    /// Says that a morsel has failed, so no thread may be left waiting for it to end.
    fn on_failure(&self) {}
}

/// The rows of one branch after those of another. A union has a branch for each input, and an
/// outer join one more for the build rows that found no match.
#[derive(Default)]
pub struct Pipeline {
    branches: Vec<Branch>,
}

struct Branch {
    /// Called once all earlier branches have finished.
    open: Box<dyn FnOnce() -> Result<Arc<dyn Feed>> + Send>,
    meter: Meter,
    steps: Vec<StepMaker>,
}

#[derive(Clone)]
struct StepMaker {
    make: Arc<dyn Fn() -> Box<dyn Step> + Send + Sync>,
    meter: Meter,
}

impl Pipeline {
    pub fn new(
        meter: Meter,
        open: impl FnOnce() -> Result<Arc<dyn Feed>> + Send + 'static,
    ) -> Pipeline {
        Pipeline { branches: vec![Branch { open: Box::new(open), meter, steps: Vec::new() }] }
    }

    /// Adds a step, of which `make` gives each thread an instance.
    pub fn then<S: Step + 'static>(
        mut self,
        meter: Meter,
        make: impl Fn() -> S + Send + Sync + 'static,
    ) -> Pipeline {
        let maker = StepMaker { make: Arc::new(move || Box::new(make())), meter };
        self.branches.iter_mut().for_each(|branch| branch.steps.push(maker.clone()));
        self
    }

    /// Keeps the columns at `positions`.
    pub fn project(self, meter: Meter, positions: Vec<usize>) -> Pipeline {
        let positions: Arc<[usize]> = positions.into();
        self.then(meter, move || {
            let positions = positions.clone();
            move |batch: Batch| Ok(batch.project(&positions))
        })
    }

    /// The same rows, not counted as those of the node that feeds them.
    pub fn interim(mut self) -> Pipeline {
        self.branches.iter_mut().for_each(|branch| branch.meter = branch.meter.interim());
        self
    }

    pub fn followed_by(mut self, other: Pipeline) -> Pipeline {
        self.branches.extend(other.branches);
        self
    }
}

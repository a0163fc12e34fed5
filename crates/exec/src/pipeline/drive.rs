//! Running a pipeline on several threads.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_lite::FutureExt;
use futures_lite::future::yield_now;
use parking_lot::Mutex;
use thalweg_plan::{Error, Result};
use thalweg_vector::Batch;

use super::{Feed, FeedReader, Pipeline, Sink, Step, StepMaker};
use crate::executor::panic_error;
use crate::profile::{Meter, Stint};
use crate::{Executor, Interrupt};

/// TUNING: an ordinary morsel ends sooner, and so stays with the caches of one core.
const TURNS_BETWEEN_PAUSES: u64 = 512;

/// Runs all of `pipeline` into `sink`, and returns the threads' states.
///
/// Whoever polls this is one of the workers, so a small pipeline involves no other thread. Only
/// long morsels are all left to the pool, so that the caller is free to answer an interrupt.
pub async fn drive<S: Sink>(
    executor: Executor,
    interrupt: Interrupt,
    pipeline: Pipeline,
    sink: Arc<S>,
    sink_meter: Meter,
) -> Result<Vec<S::Local>> {
    let mut locals = Vec::new();
    let mut first_morsel = 0;
    for branch in pipeline.branches {
        let feed = branch.meter.time(branch.open)?;
        let (morsels, takes_part) = (feed.morsel_count(), !feed.has_long_morsels());
        let run = Arc::new(Run {
            feed,
            feed_meter: branch.meter,
            steps: branch.steps,
            sink: sink.clone(),
            sink_meter: sink_meter.clone(),
            interrupt: interrupt.clone(),
            first_morsel,
            next: AtomicUsize::new(0),
            end: AtomicUsize::new(morsels),
            failure: Mutex::new(None),
        });
        let _stop_if_dropped = Stop(&run.end);
        let mut worker = || run.clone().work(locals.pop().unwrap_or_else(|| sink.local()));
        let helpers = usize::from(takes_part)..executor.threads().min(morsels);
        let helpers: Vec<_> = helpers.map(|_| executor.spawn(worker())).collect();
        if takes_part {
            let own = worker().await;
            locals.push(own);
        }
        for helper in helpers {
            locals.push(helper.await);
        }
        if let Some(error) = run.failure.lock().take() {
            return Err(error);
        }
        first_morsel += morsels;
    }
    Ok(locals)
}

/// What the workers on one branch share.
struct Run<S> {
    feed: Arc<dyn Feed>,
    feed_meter: Meter,
    steps: Vec<StepMaker>,
    sink: Arc<S>,
    sink_meter: Meter,
    interrupt: Interrupt,
    /// The number of this branch's first morsel in the whole pipeline.
    first_morsel: usize,
    next: AtomicUsize,
    /// Morsels from here on are not wanted. A failure lowers it, but lets earlier morsels finish,
    /// so that the error reported is the first in the order of rows.
    end: AtomicUsize,
    failure: Mutex<Option<Error>>,
}

struct Stop<'a>(&'a AtomicUsize);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}

impl<S: Sink> Run<S> {
    async fn work(self: Arc<Self>, mut local: S::Local) -> S::Local {
        let mut reader = self.feed.clone().reader();
        let mut steps: Vec<_> = self.steps.iter().map(|step| (step.make)()).collect();
        let mut stint = None;
        loop {
            let morsel = self.next.fetch_add(1, Relaxed);
            if morsel >= self.end.load(Relaxed) {
                return local;
            }
            let meters = self.steps.iter().map(|step| &step.meter);
            let stint =
                stint.get_or_insert_with(|| self.feed_meter.stint(meters, &self.sink_meter));
            let run = self.run_morsel(morsel, &mut *reader, &mut steps, &mut local, stint);
            let run = AssertUnwindSafe(run);
            let outcome = run.catch_unwind().await;
            if let Err(error) = outcome.unwrap_or_else(|panic| Err(panic_error(&*panic))) {
                self.fail(morsel, error);
            }
            // Lets other queries, and the reader of the results, take a turn.
            yield_now().await;
        }
    }

    async fn run_morsel(
        &self,
        morsel: usize,
        reader: &mut dyn FeedReader,
        steps: &mut [Box<dyn Step>],
        local: &mut S::Local,
        stint: &Stint,
    ) -> Result<()> {
        let number = self.first_morsel + morsel;
        self.feed_meter.time(|| reader.open(morsel))?;
        // How many steps, from the first, have had input from which they may have more to give.
        let (mut depth, mut turns) = (0, 0_u64);
        while morsel < self.end.load(Relaxed) {
            self.interrupt.check()?;
            // A join can make a morsel all but endless, and this may be the thread that has to read
            // an earlier morsel's rows, as for a LIMIT.
            turns += 1;
            if turns.is_multiple_of(TURNS_BETWEEN_PAUSES) {
                yield_now().await;
            }
            let batch = if depth == 0 {
                let read = poll_fn(|context| self.feed_meter.time(|| reader.poll_batch(context)));
                let Some(batch) = read.await? else {
                    return self.sink_meter.time(|| self.sink.end_morsel(local, number));
                };
                self.feed_meter.add_rows(batch.rows);
                stint.add_batch(batch.rows);
                batch
            } else {
                let meter = &self.steps[depth - 1].meter;
                let Some(batch) = meter.time(|| steps[depth - 1].resume())? else {
                    depth -= 1;
                    continue;
                };
                meter.add_rows(batch.rows);
                batch
            };
            let batch = self.push_through(batch, steps, &mut depth)?;
            if batch.rows > 0 {
                self.sink_meter.time(|| self.sink.push(local, number, batch))?;
                poll_fn(|context| self.sink.poll_ready(number, context)).await;
            }
        }
        Ok(())
    }

    /// Passes a batch through the steps from `depth` on, as far as any of its rows get.
    fn push_through(
        &self,
        mut batch: Batch,
        steps: &mut [Box<dyn Step>],
        depth: &mut usize,
    ) -> Result<Batch> {
        while batch.rows > 0 && *depth < steps.len() {
            let meter = &self.steps[*depth].meter;
            batch = meter.time(|| steps[*depth].push(batch))?;
            meter.add_rows(batch.rows);
            *depth += 1;
        }
        Ok(batch)
    }

    fn fail(&self, morsel: usize, error: Error) {
        let mut failure = self.failure.lock();
        if self.end.fetch_min(morsel, Relaxed) > morsel {
            *failure = Some(error);
        }
        drop(failure);
        self.sink.on_failure();
    }
}

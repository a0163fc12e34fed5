//! The sink that hands rows on in order, as they are asked for.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_lite::FutureExt;
use futures_lite::future::Boxed;
use parking_lot::Mutex;
use thalweg_plan::Result;
use thalweg_vector::Batch;

use super::{Pipeline, Sink, drive};
use crate::profile::Meter;
use crate::{Executor, QueryContext, Reservation};

/// A pipeline's batches, in order. Dropping it stops the pipeline.
pub struct Stream {
    queue: Arc<Queue>,
    driver: Option<Boxed<Result<()>>>,
    /// How the driver ended. An error comes after the rows that precede it.
    outcome: Result<()>,
}

impl Stream {
    pub fn new(executor: &Executor, query: &QueryContext, pipeline: Pipeline) -> Stream {
        // TUNING: room for each thread to finish about one morsel out of turn.
        const BYTES_PER_THREAD: usize = 16 << 20;
        let queue = Arc::new(Queue {
            capacity: (BYTES_PER_THREAD * executor.threads()).min(query.memory.limit() / 8),
            state: Mutex::new(QueueState {
                morsels: BTreeMap::new(),
                head: 0,
                failed: false,
                reservation: query.memory.reservation("a result"),
                reader: None,
                writers: Vec::new(),
            }),
        });
        let (executor, interrupt) = (executor.clone(), query.interrupt.clone());
        let driver = drive(executor, interrupt, pipeline, queue.clone(), Meter::default());
        Stream { queue, driver: Some(async { driver.await.map(drop) }.boxed()), outcome: Ok(()) }
    }

    pub fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Batch>>> {
        if let Some(batch) = self.queue.pop(context) {
            return Poll::Ready(Ok(Some(batch)));
        }
        if let Some(Poll::Ready(outcome)) = self.driver.as_mut().map(|driver| driver.poll(context))
        {
            (self.driver, self.outcome) = (None, outcome);
        }
        match self.queue.pop(context) {
            None if self.driver.is_some() => Poll::Pending,
            None => Poll::Ready(self.outcome.clone().map(|()| None)),
            batch => Poll::Ready(Ok(batch)),
        }
    }
}

struct Queue {
    /// The bytes that morsels may hold while they wait for their turn.
    capacity: usize,
    state: Mutex<QueueState>,
}

struct QueueState {
    morsels: BTreeMap<usize, Morsel>,
    /// The morsel that is being read.
    head: usize,
    failed: bool,
    reservation: Reservation,
    reader: Option<Waker>,
    writers: Vec<Waker>,
}

#[derive(Default)]
struct Morsel {
    /// Each with the bytes reserved for it.
    batches: VecDeque<(Batch, usize)>,
    ended: bool,
}

impl Queue {
    fn pop(&self, context: &Context<'_>) -> Option<Batch> {
        let state = &mut *self.state.lock();
        while let Some(morsel) = state.morsels.get_mut(&state.head) {
            if let Some((batch, bytes)) = morsel.batches.pop_front() {
                state.reservation.shrink(bytes);
                state.writers.drain(..).for_each(Waker::wake);
                return Some(batch);
            }
            if !morsel.ended {
                break;
            }
            state.morsels.remove(&state.head);
            state.head += 1;
            state.writers.drain(..).for_each(Waker::wake);
        }
        state.reader = Some(context.waker().clone());
        None
    }

    fn change(&self, morsel: usize, bytes: usize, change: impl FnOnce(&mut Morsel)) -> Result<()> {
        let mut state = self.state.lock();
        state.reservation.grow(bytes)?;
        change(state.morsels.entry(morsel).or_default());
        if morsel == state.head {
            state.reader.take().into_iter().for_each(Waker::wake);
        }
        Ok(())
    }
}

impl Sink for Queue {
    type Local = ();

    fn local(&self) {}

    fn push(&self, _: &mut (), morsel: usize, batch: Batch) -> Result<()> {
        // Batches of no columns must fill the queue too.
        let bytes = size_of::<Batch>() + batch.used_bytes();
        self.change(morsel, bytes, |morsel| morsel.batches.push_back((batch, bytes)))
    }

    fn end_morsel(&self, _: &mut (), morsel: usize) -> Result<()> {
        self.change(morsel, 0, |morsel| morsel.ended = true)
    }

    fn poll_ready(&self, morsel: usize, context: &mut Context<'_>) -> Poll<()> {
        // The head must go on however full the queue is, or nothing would ever leave it.
        const HEAD_BATCHES: usize = 2;
        let mut state = self.state.lock();
        let has_room = match state.morsels.get(&morsel) {
            Some(own) if morsel == state.head => own.batches.len() < HEAD_BATCHES,
            _ => state.reservation.bytes() < self.capacity || (state.failed && morsel > state.head),
        };
        if has_room {
            return Poll::Ready(());
        }
        state.writers.push(context.waker().clone());
        Poll::Pending
    }

    fn on_failure(&self) {
        let mut state = self.state.lock();
        state.failed = true;
        state.writers.drain(..).for_each(Waker::wake);
    }
}

//! Carries each split's batches from the thread that reads it to the executor.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};

use parking_lot::{Condvar, Mutex};
use thalweg_exec::{Interrupt, QueryContext, Reservation};
use thalweg_plan::Result;
use thalweg_vector::Batch;

use crate::session::{Connections, LOOK_PERIOD};

/// TUNING: how far each connection may read ahead of the executor.
const BYTES_PER_CONNECTION: usize = 4 << 20;
/// A split that the executor is reading always gets room for so many batches.
const LEAST_BATCHES: usize = 2;

pub struct Queue {
    state: Mutex<State>,
    has_room: Condvar,
    capacity: usize,
}

struct State {
    splits: Vec<Split>,
    /// The first split that no thread has begun.
    next: usize,
    reservation: Reservation,
}

#[derive(Default)]
struct Split {
    batches: VecDeque<Batch>,
    /// Set once all its batches are in. Only `Ok` means that they are all its rows.
    outcome: Option<Result<()>>,
    is_awaited: bool,
    reader: Option<Waker>,
}

impl Queue {
    pub fn new(splits: usize, connections: usize, query: &QueryContext) -> Queue {
        let state = State {
            splits: (0..splits).map(|_| Split::default()).collect(),
            next: 0,
            reservation: query.memory.reservation("a remote scan"),
        };
        let capacity = (BYTES_PER_CONNECTION * connections).min(query.memory.limit() / 8);
        Queue { state: Mutex::new(state), has_room: Condvar::new(), capacity }
    }

    /// Splits are begun in order, so the first one that is unfinished always has a thread.
    pub fn begin_split(&self) -> Option<usize> {
        let state = &mut *self.state.lock();
        let split = Some(state.next).filter(|&next| next < state.splits.len())?;
        state.next += 1;
        Some(split)
    }

    /// Waits for room, unless someone else waits for this scan's connection.
    pub fn push(
        &self,
        split: usize,
        batch: Batch,
        connections: &Connections,
        stop: &Interrupt,
    ) -> Result<()> {
        let mut state = self.state.lock();
        state.reservation.grow(batch.byte_size())?;
        state.splits[split].batches.push_back(batch);
        state.splits[split].reader.take().into_iter().for_each(Waker::wake);
        loop {
            stop.check()?;
            let own = &state.splits[split];
            if state.reservation.bytes() < self.capacity
                || own.is_awaited && own.batches.len() < LEAST_BATCHES
                || connections.is_contended()
            {
                return Ok(());
            }
            self.has_room.wait_for(&mut state, LOOK_PERIOD);
        }
    }

    /// After a failure no further split is begun, and all of those fail alike.
    pub fn end(&self, split: usize, outcome: Result<()>) {
        let state = &mut *self.state.lock();
        let all = state.splits.len();
        let first_abandoned =
            if outcome.is_err() { std::mem::replace(&mut state.next, all) } else { all };
        for split in (first_abandoned..all).chain([split]) {
            state.splits[split].outcome = Some(outcome.clone());
            state.splits[split].reader.take().into_iter().for_each(Waker::wake);
        }
    }

    pub fn poll(&self, split: usize, context: &Context<'_>) -> Poll<Result<Option<Batch>>> {
        let state = &mut *self.state.lock();
        let own = &mut state.splits[split];
        own.is_awaited = true;
        self.wake_writers();
        if let Some(batch) = own.batches.pop_front() {
            state.reservation.shrink(batch.byte_size());
            return Poll::Ready(Ok(Some(batch)));
        }
        match &own.outcome {
            Some(outcome) => Poll::Ready(outcome.clone().map(|()| None)),
            None => {
                own.reader = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }

    pub fn wake_writers(&self) {
        self.has_room.notify_all();
    }
}

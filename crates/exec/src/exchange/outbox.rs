//! The sink that sends rows to the next stage, and the queue from which the transport takes them.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_lite::Stream;
use parking_lot::Mutex;
use thalweg_plan::{Result, STATEMENT_STACK, error};
use thalweg_vector::{Batch, Buffer, ops, simd};

use super::encode_rows;
use crate::keys::rows_by_part;
use crate::pipeline::Sink;
use crate::{Interrupt, MemoryBudget, Reservation, without_panic};

const OWNER: &str = "an exchange";
/// TUNING: a smaller frame costs the transport more than its bytes do.
const FRAME_BYTES: usize = 256 << 10;
const QUEUED_FRAMES: usize = 8;

pub enum Routing {
    ToAll,
    /// As [`Shuffle`](thalweg_plan::physical::Shuffle), with keys by position and hot values by hash.
    ByKeys {
        keys: Vec<usize>,
        hot: Vec<u64>,
        copies_hot: bool,
    },
}

pub struct Outbox {
    pub routing: Routing,
    /// The positions of the columns to send.
    pub output: Vec<usize>,
    /// This process's number among the receivers, if it is one.
    pub own: Option<usize>,
    pub queue: Arc<Queue>,
    pub sent: Mutex<Sent>,
}

#[derive(Default)]
pub struct Sent {
    /// For each receiver.
    pub frames: Vec<u64>,
    pub rows: u64,
    /// To other processes.
    pub bytes: u64,
}

pub struct Waiting {
    batches: Vec<Batch>,
    reservation: Reservation,
}

impl Sink for Outbox {
    type Local = Waiting;

    fn local(&self) -> Waiting {
        Waiting { batches: Vec::new(), reservation: self.queue.memory.reservation(OWNER) }
    }

    fn push(&self, waiting: &mut Waiting, _: usize, batch: Batch) -> Result<()> {
        let batch = batch.detached();
        waiting.reservation.grow(batch.used_bytes().max(batch.rows))?;
        waiting.batches.push(batch);
        let frames = match self.routing {
            Routing::ToAll => 1,
            Routing::ByKeys { .. } => self.sent.lock().frames.len().min(QUEUED_FRAMES),
        };
        if waiting.reservation.bytes() >= frames * FRAME_BYTES {
            self.flush(waiting);
        }
        Ok(())
    }

    /// Someone may be waiting to see the coordinator's first rows.
    fn end_morsel(&self, waiting: &mut Waiting, _: usize) -> Result<()> {
        if self.own.is_none() {
            self.flush(waiting);
        }
        Ok(())
    }

    fn poll_ready(&self, _: usize, context: &mut Context<'_>) -> Poll<()> {
        let mut state = self.queue.state.lock();
        if state.frames.len() < QUEUED_FRAMES {
            return Poll::Ready(());
        }
        state.writers.push(context.waker().clone());
        Poll::Pending
    }
}

impl Outbox {
    pub fn flush(&self, waiting: &mut Waiting) {
        if waiting.batches.is_empty() {
            return;
        }
        let batch = Batch::concat(&std::mem::take(&mut waiting.batches));
        let (rows, receivers) = (batch.project(&self.output), self.sent.lock().frames.len());
        self.sent.lock().rows += batch.rows as u64;
        match &self.routing {
            Routing::ToAll => self.send(&rows, 0..receivers),
            Routing::ByKeys { keys, hot, copies_hot } => {
                let hashes = ops::hash_rows(&batch.project(keys).columns);
                // Tables and partitions use the hash's own bits, which must stay varied on a worker.
                let count = receivers as u64;
                let receiver =
                    move |hash: u64| (((ops::hash_word(hash ^ 1) >> 32) * count) >> 32) as u32;
                let mut parts = simd::map(&hashes, receiver);
                if !hot.is_empty() {
                    let of_hot = self.own.filter(|_| !copies_hot).unwrap_or(receivers) as u32;
                    let rows = parts.iter_mut().zip(&hashes).filter(|(_, hash)| hot.contains(hash));
                    rows.for_each(|(part, _)| *part = of_hot);
                }
                let (order, starts) = rows_by_part(&parts, receivers + 1);
                for (part, ends) in starts.windows(2).enumerate().filter(|(_, it)| it[0] < it[1]) {
                    let to = if part == receivers { 0..receivers } else { part..part + 1 };
                    self.send(&rows.take(&order[ends[0] as usize..ends[1] as usize]), to);
                }
            }
        }
        waiting.reservation.shrink(waiting.reservation.bytes());
    }

    fn send(&self, rows: &Batch, receivers: std::ops::Range<usize>) {
        let frame = encode_rows(rows);
        let mut sent = self.sent.lock();
        for to in receivers {
            sent.frames[to] += 1;
            sent.bytes += if self.own == Some(to) { 0 } else { frame.len() as u64 };
            self.queue.push(to, frame.clone());
        }
    }
}

pub struct Queue {
    memory: Arc<MemoryBudget>,
    state: Mutex<QueueState>,
}

#[derive(Default)]
struct QueueState {
    frames: VecDeque<(usize, Buffer)>,
    outcome: Option<Result<()>>,
    reader: Option<Waker>,
    writers: Vec<Waker>,
}

impl Queue {
    pub fn push(&self, to: usize, frame: Buffer) {
        self.change(|state| state.frames.push_back((to, frame)));
    }

    fn change(&self, change: impl FnOnce(&mut QueueState)) {
        let mut state = self.state.lock();
        change(&mut state);
        state.reader.take().into_iter().for_each(Waker::wake);
    }
}

type Work = Box<dyn FnOnce(Arc<Queue>, Interrupt) -> Result<()> + Send>;

/// A task's frames, each with the number of its receiver. Dropping it stops the task.
pub struct Outflow {
    unstarted: Option<Work>,
    queue: Arc<Queue>,
    interrupt: Interrupt,
}

impl Outflow {
    /// `work` gets a thread of its own, since it waits for one stage after another.
    pub(super) fn new(
        memory: Arc<MemoryBudget>,
        work: impl FnOnce(Arc<Queue>, Interrupt) -> Result<()> + Send + 'static,
    ) -> Outflow {
        let queue = Arc::new(Queue { memory, state: Mutex::default() });
        Outflow { unstarted: Some(Box::new(work)), queue, interrupt: Interrupt::default() }
    }

    fn start(&self, work: Work) -> Result<()> {
        let (queue, interrupt) = (self.queue.clone(), self.interrupt.clone());
        let thread = std::thread::Builder::new().name("thalweg-task".into());
        let started = thread.stack_size(4 * STATEMENT_STACK).spawn(move || {
            let outcome = without_panic(|| work(queue.clone(), interrupt));
            queue.change(|state| state.outcome = Some(outcome));
        });
        started.map(drop).map_err(|cause| error!(Io, "cannot start a thread: {cause}"))
    }
}

impl Stream for Outflow {
    type Item = Result<(usize, Buffer)>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(Err(error)) = self.unstarted.take().map(|work| self.start(work)) {
            self.queue.state.lock().outcome = Some(Err(error));
        }
        let mut state = self.queue.state.lock();
        if let Some(frame) = state.frames.pop_front() {
            state.writers.drain(..).for_each(Waker::wake);
            return Poll::Ready(Some(Ok(frame)));
        }
        let Some(outcome) = &mut state.outcome else {
            state.reader = Some(context.waker().clone());
            return Poll::Pending;
        };
        Poll::Ready(std::mem::replace(outcome, Ok(())).err().map(Err))
    }
}

impl Drop for Outflow {
    fn drop(&mut self) {
        self.interrupt.raise();
    }
}

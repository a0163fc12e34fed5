//! Feeds for rows that an earlier stage has left.

use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use thalweg_plan::{Result, error};
use thalweg_vector::{BATCH_ROWS, Batch};

use super::{Feed, FeedReader};
use crate::CHUNK_ROWS;

/// A morsel for each of `parts`, whose rows `compute` works out on the thread that takes it. Each
/// part comes with the number of rows that this works on.
pub fn computed_feed<T: Send + 'static>(
    parts: impl IntoIterator<Item = (usize, T)>,
    compute: impl Fn(T) -> Result<Batch> + Send + Sync + 'static,
) -> Arc<dyn Feed> {
    let parts = parts.into_iter().map(|(rows, part)| (rows, Mutex::new(Some(part))));
    let (sizes, parts): (Vec<_>, Vec<_>) = parts.unzip();
    let has_long_morsels = sizes.iter().any(|&rows| rows > CHUNK_ROWS);
    let morsel_count = parts.len();
    let open = move |morsel: usize| -> Result<Batches> {
        let part = parts[morsel].lock().take();
        Ok(Box::new(std::iter::once(Ok(compute(part.ok_or_else(opened_twice)?)?))))
    };
    Arc::new(Computed { morsel_count, has_long_morsels, open: Box::new(open) })
}

/// Morsels whose batches, of any length, are made one at a time.
pub fn batches_feed<I: Iterator<Item = Result<Batch>> + Send + 'static>(
    morsel_count: usize,
    batches: impl Fn(usize) -> I + Send + Sync + 'static,
) -> Arc<dyn Feed> {
    let open = move |morsel: usize| -> Result<Batches> { Ok(Box::new(batches(morsel))) };
    Arc::new(Computed { morsel_count, has_long_morsels: false, open: Box::new(open) })
}

/// A single morsel, whose batches `poll` gives. It runs on the thread that drives the pipeline.
pub fn serial_feed(
    poll: impl FnMut(&mut Context<'_>) -> Poll<Result<Option<Batch>>> + Send + 'static,
) -> Arc<dyn Feed> {
    Arc::new(Serial(Mutex::new(Box::new(poll))))
}

fn opened_twice() -> thalweg_plan::Error {
    error!(Internal, "a morsel was opened twice")
}

type Batches = Box<dyn Iterator<Item = Result<Batch>> + Send>;

struct Computed {
    morsel_count: usize,
    has_long_morsels: bool,
    open: Box<dyn Fn(usize) -> Result<Batches> + Send + Sync>,
}

struct ComputedReader {
    feed: Arc<Computed>,
    batches: Option<Batches>,
    rows: Batch,
    next_row: usize,
}

impl Feed for Computed {
    fn morsel_count(&self) -> usize {
        self.morsel_count
    }

    fn has_long_morsels(&self) -> bool {
        self.has_long_morsels
    }

    fn reader(self: Arc<Self>) -> Box<dyn FeedReader> {
        Box::new(ComputedReader { feed: self, batches: None, rows: Batch::default(), next_row: 0 })
    }
}

impl FeedReader for ComputedReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        (self.batches, self.rows, self.next_row) = Default::default();
        self.batches = Some((self.feed.open)(morsel)?);
        Ok(())
    }

    fn poll_batch(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Batch>>> {
        if self.next_row == self.rows.rows {
            (self.rows, self.next_row) = Default::default();
            let Some(rows) = self.batches.as_mut().and_then(Iterator::next) else {
                return Poll::Ready(Ok(None));
            };
            self.rows = rows?;
        }
        let rows = self.next_row..self.rows.rows.min(self.next_row + BATCH_ROWS);
        self.next_row = rows.end;
        Poll::Ready(Ok(Some(self.rows.slice(rows))))
    }
}

type PollBatch = dyn FnMut(&mut Context<'_>) -> Poll<Result<Option<Batch>>> + Send;

struct Serial(Mutex<Box<PollBatch>>);

impl Feed for Serial {
    fn morsel_count(&self) -> usize {
        1
    }

    fn reader(self: Arc<Self>) -> Box<dyn FeedReader> {
        Box::new(self)
    }
}

impl FeedReader for Arc<Serial> {
    fn open(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Batch>>> {
        (self.0.lock())(context)
    }
}

//! The feed of rows that come from another stage.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker, ready};

use futures_lite::StreamExt;
use parking_lot::Mutex;
use thalweg_plan::{Error, Result, error};
use thalweg_vector::{BATCH_ROWS, Batch, Buffer};

use super::frame::{Frame, Last, decode_rows};
use super::{Exchanges, Frames};
use crate::pipeline::{Feed, FeedReader};

/// It has a morsel for each thread, made of whichever frames that thread comes to take.
pub struct Inbox {
    state: Mutex<State>,
    readers: Arc<Readers>,
    /// This process's number among the receivers.
    number: usize,
    columns: usize,
    threads: usize,
    exchanges: Arc<Exchanges>,
}

struct State {
    frames: Frames,
    outcome: Option<Result<()>>,
    unfinished_senders: usize,
    /// The frames of rows that finished senders have counted, less those that have come.
    owed: i128,
}

/// A stream keeps only the last waker that it was polled with, so that one must wake all readers.
#[derive(Default)]
struct Readers(Mutex<Vec<Waker>>);

impl Wake for Readers {
    fn wake(self: Arc<Self>) {
        let waiting = std::mem::take(&mut *self.0.lock());
        waiting.into_iter().for_each(Waker::wake);
    }
}

impl Inbox {
    pub fn new(
        frames: Frames,
        senders: usize,
        number: usize,
        columns: usize,
        threads: usize,
        exchanges: Arc<Exchanges>,
    ) -> Arc<Inbox> {
        let state =
            Mutex::new(State { frames, outcome: None, unfinished_senders: senders, owed: 0 });
        Arc::new(Inbox { state, readers: Arc::default(), number, columns, threads, exchanges })
    }

    fn poll_rows(&self, context: &Context<'_>) -> Poll<Result<Option<Buffer>>> {
        let mut state = self.state.lock();
        let mut waiting = self.readers.0.lock();
        if !waiting.iter().any(|known| known.will_wake(context.waker())) {
            waiting.push(context.waker().clone());
        }
        drop(waiting);
        let all = Waker::from(self.readers.clone());
        loop {
            if let Some(outcome) = &state.outcome {
                all.wake();
                return Poll::Ready(outcome.clone().map(|()| None));
            }
            let next = ready!(state.frames.poll_next(&mut Context::from_waker(&all)));
            match self.take(&mut state, next) {
                Ok(Some(rows)) => {
                    // The stream has no waker now, so the others must ask again.
                    all.wake();
                    return Poll::Ready(Ok(Some(rows)));
                }
                Ok(None) => {}
                Err(error) => state.outcome = Some(Err(error)),
            }
        }
    }

    fn take(&self, state: &mut State, next: Option<Result<Buffer>>) -> Result<Option<Buffer>> {
        let disrupted = |error: Error| {
            self.exchanges.is_disrupted.store(true, Relaxed);
            error
        };
        let frame = match next {
            Some(Ok(frame)) => frame,
            // With all rows here, it no longer matters how the transport ends.
            _ if state.unfinished_senders == 0 && state.owed == 0 => {
                state.outcome = Some(Ok(()));
                return Ok(None);
            }
            Some(Err(error)) => return Err(disrupted(error)),
            None => {
                return Err(disrupted(error!(Io, "a worker stopped before it had sent all rows")));
            }
        };
        match Frame::read(frame)? {
            Frame::Rows(rows) => {
                state.owed -= 1;
                Ok(Some(rows))
            }
            Frame::Last(Last::Finished { to, frames, reports }) => {
                let senders = state.unfinished_senders.checked_sub(1).filter(|_| to == self.number);
                state.unfinished_senders =
                    senders.ok_or_else(|| error!(Internal, "rows came to the wrong worker"))?;
                state.owed += i128::from(frames);
                self.exchanges.reports.lock().extend(reports);
                Ok(None)
            }
            Frame::Last(Last::Failed { kind, message, hint, is_disruption }) => {
                self.exchanges.has_failed_input.store(true, Relaxed);
                let error = hint.into_iter().fold(Error::new(kind, message), Error::with_hint);
                Err(if is_disruption { disrupted(error) } else { error })
            }
        }
    }
}

impl Feed for Inbox {
    fn morsel_count(&self) -> usize {
        self.threads
    }

    fn reader(self: Arc<Self>) -> Box<dyn FeedReader> {
        Box::new(Reader { inbox: self, rows: Batch::default(), next_row: 0 })
    }
}

struct Reader {
    inbox: Arc<Inbox>,
    rows: Batch,
    next_row: usize,
}

impl FeedReader for Reader {
    fn open(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Batch>>> {
        if self.next_row == self.rows.rows {
            let Some(frame) = ready!(self.inbox.poll_rows(context))? else {
                return Poll::Ready(Ok(None));
            };
            (self.rows, self.next_row) = (decode_rows(&frame, self.inbox.columns)?, 0);
        }
        let rows = self.next_row..self.rows.rows.min(self.next_row + BATCH_ROWS);
        self.next_row = rows.end;
        Poll::Ready(Ok(Some(self.rows.slice(rows))))
    }
}

#[cfg(test)]
mod tests {
    use futures_lite::stream;
    use thalweg_plan::{DataType, Value};

    use super::*;
    use crate::exchange::encode_rows;

    /// The rows that two senders' `frames` give, and whether the transport is blamed.
    fn receive(frames: Vec<Result<Buffer>>) -> (Result<usize>, bool) {
        let exchanges = Arc::<Exchanges>::default();
        let inbox = Inbox::new(stream::iter(frames).boxed(), 2, 0, 1, 1, exchanges.clone());
        let (mut reader, mut rows) = (inbox.reader(), 0);
        let outcome = loop {
            match crate::wait(&Default::default(), |context| reader.poll_batch(context)) {
                Ok(Some(batch)) => rows += batch.rows,
                end => break end.map(|_| rows),
            }
        };
        (outcome, exchanges.is_disrupted.load(Relaxed))
    }

    #[test]
    fn no_loss_of_a_frame_goes_unnoticed() {
        let row =
            || Ok(encode_rows(&Batch::from_rows(&[DataType::Integer], &[vec![Value::Int(7)]])));
        let end = |frames| Last::Finished { to: 0, frames, reports: Vec::new() }.encode();
        let all = vec![row(), row(), end(1), row(), end(2)];
        assert_eq!(receive(all.clone()), (Ok(3), false));
        for lost in 0..all.len() {
            let (outcome, is_disrupted) = receive([&all[..lost], &all[lost + 1..]].concat());
            assert!(outcome.is_err() && is_disrupted, "without frame {lost}");
        }
        assert_eq!(receive([all, vec![Err(error!(Io, "reset"))]].concat()), (Ok(3), false));
    }
}

//! Aggregation of rows that come grouped, in constant memory and with no table.
//!
//! Threads reduce each batch to a state for each of its runs. One reader then takes these in order,
//! and holds back the last, whose group may go on in the next batch.

use std::sync::Arc;
use std::task::{Poll, ready};

use thalweg_plan::Result;
use thalweg_plan::physical::NodeId;
use thalweg_vector::Batch;

use super::Aggregation;
use super::aggregator::Aggregator;
use crate::operators::Stages;
use crate::pipeline::{Pipeline, Stream, serial_feed};
use crate::profile::Meter;

impl Stages {
    pub(super) fn aggregate_in_order(
        &self,
        id: NodeId,
        aggregation: Arc<Aggregation>,
        rows: Pipeline,
    ) -> Pipeline {
        let (shared, all_columns) = (aggregation.clone(), (0..aggregation.output.len()).collect());
        let states = rows.then(Meter::default(), move || {
            let aggregation = shared.clone();
            move |rows: Batch| {
                let mut aggregator = Aggregator::by_runs(&aggregation);
                aggregator.update(&rows)?;
                aggregator.into_states()
            }
        });
        let mut states = Stream::new(&self.executor, &self.query, states);
        let mut open = Some(OpenGroup { aggregation, state: None });
        let feed = serial_feed(move |context| {
            let Some(group) = &mut open else { return Poll::Ready(Ok(None)) };
            Poll::Ready(match ready!(states.poll_batch(context))? {
                Some(states) => group.advance(&states).map(Some),
                None => open.take().map(|last| last.close_with(None)).transpose(),
            })
        });
        // The feed's time is mostly its input's, so only the rows are counted here.
        Pipeline::new(Meter::default(), || Ok(feed)).project(self.meter(id), all_columns)
    }
}

/// The last group so far.
struct OpenGroup {
    aggregation: Arc<Aggregation>,
    /// One row, or `None` before the first.
    state: Option<Batch>,
}

impl OpenGroup {
    /// Takes the states of the next runs, and returns the groups that they show to have ended.
    fn advance(&mut self, states: &Batch) -> Result<Batch> {
        let mut states = states.clone();
        // A lone run may be more of the open group, which then stays open.
        if let Some(open) = self.state.take_if(|_| states.rows == 1) {
            states =
                Aggregator::by_runs(&self.aggregation).merged(&[open, states])?.into_states()?;
        }
        let Some(last) = states.rows.checked_sub(1) else { return Ok(Batch::default()) };
        let ended = self.close_with(Some(states.slice(0..last)));
        self.state = Some(states.slice(last..states.rows));
        ended
    }

    /// The results of this group and of those that follow it.
    fn close_with(&self, following: Option<Batch>) -> Result<Batch> {
        let states: Vec<Batch> = self.state.iter().cloned().chain(following).collect();
        Aggregator::by_runs(&self.aggregation).merged(&states)?.finish()
    }
}

//! LIMIT and OFFSET.

use std::task::{Poll, ready};

use thalweg_plan::Result;
use thalweg_plan::physical::NodeId;

use super::Stages;
use crate::pipeline::{Pipeline, Stream, serial_feed};

impl Stages {
    /// Reads the input in order, and stops it as soon as it has given enough.
    pub(super) fn limit(
        &mut self,
        id: NodeId,
        limit: Option<u64>,
        offset: u64,
    ) -> Result<Pipeline> {
        if limit == Some(0) {
            return Ok(Pipeline::default());
        }
        let input = self.pipeline_of(self.input(id), &self.plan.clone()[id].output)?;
        let mut stream = Some(Stream::new(&self.executor, &self.query, input));
        let (mut to_skip, mut to_return) = (offset, limit.unwrap_or(u64::MAX));
        let feed = serial_feed(move |context| {
            let Some(input) = &mut stream else { return Poll::Ready(Ok(None)) };
            let Some(batch) = ready!(input.poll_batch(context))? else {
                return Poll::Ready(Ok(None));
            };
            let start = to_skip.min(batch.rows as u64);
            let count = to_return.min(batch.rows as u64 - start);
            (to_skip, to_return) = (to_skip - start, to_return - count);
            if to_return == 0 {
                stream = None;
            }
            Poll::Ready(Ok(Some(batch.slice(start as usize..(start + count) as usize))))
        });
        // The feed's time is its input's, so only the rows are counted here.
        let all_columns = (0..self.plan[id].output.len()).collect();
        Ok(Pipeline::new(Default::default(), || Ok(feed)).project(self.meter(id), all_columns))
    }
}

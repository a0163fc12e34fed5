//! A running query.

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_plan::physical::Plan;
use thalweg_vector::Batch;

use crate::executor::{wait, without_panic};
use crate::operators::Stages;
use crate::pipeline::Stream;
use crate::{Executor, Profile, QueryContext};

/// The rows of a query, in order, with columns as in [`Plan::output`]. No batch is empty.
///
/// Workers run only a little ahead of the reader. Dropping the execution stops them.
pub struct Execution {
    stages: Stages,
    state: State,
}

enum State {
    Waiting,
    Streaming(Stream),
    Finished,
}

impl Execution {
    pub(crate) fn new(executor: Executor, plan: Arc<Plan>, query: Arc<QueryContext>) -> Execution {
        query.interrupt.progress().expect_scans(&plan);
        Execution { stages: Stages::new(executor, plan, query), state: State::Waiting }
    }

    /// The plan that is running, which may have taken the place of the first.
    pub fn plan(&self) -> &Arc<Plan> {
        self.stages.plan()
    }

    /// What the query has done so far under its [`plan`](Self::plan). Empty unless [`QueryContext::profile`] is set.
    pub fn profile(&self) -> Profile {
        self.stages.profile()
    }

    fn advance(&mut self) -> Result<Option<Batch>> {
        while let State::Waiting = self.state {
            match self.stages.result() {
                Ok(stream) => self.state = State::Streaming(stream),
                Err(error) => self.stages = self.stages.revision().ok_or(error)?,
            }
        }
        match &mut self.state {
            State::Streaming(stream) => {
                wait(self.stages.interrupt(), |context| stream.poll_batch(context))
            }
            State::Waiting | State::Finished => Ok(None),
        }
    }
}

impl Iterator for Execution {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let next = without_panic(|| self.advance()).transpose();
        if !matches!(next, Some(Ok(_))) {
            self.state = State::Finished;
            self.stages.release();
        }
        next
    }
}

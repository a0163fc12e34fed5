//! A running query.

use std::sync::Arc;

use thalweg_plan::physical::Plan;
use thalweg_plan::{Error, Result, error};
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
    has_delivered: bool,
    /// For each time that the query was run again, the workers that did not answer.
    reruns: Vec<Vec<String>>,
}

enum State {
    Waiting,
    Streaming(Stream),
    Finished,
}

impl Execution {
    pub(crate) fn new(executor: Executor, plan: Arc<Plan>, query: Arc<QueryContext>) -> Execution {
        query.interrupt.progress().expect_scans(&plan);
        let stages = Stages::new(executor, plan, query);
        Execution { stages, state: State::Waiting, has_delivered: false, reruns: Vec::new() }
    }

    /// The plan that is running, which may have taken the place of the first.
    pub fn plan(&self) -> &Arc<Plan> {
        self.stages.plan()
    }

    /// What the query has done so far under its [`plan`](Self::plan). Empty unless [`QueryContext::profile`] is set.
    pub fn profile(&self) -> Profile {
        Profile { reruns: self.reruns.clone(), ..self.stages.profile() }
    }

    fn advance(&mut self) -> Result<Option<Batch>> {
        loop {
            match self.next_batch() {
                Ok(batch) => {
                    self.has_delivered = true;
                    return Ok(batch);
                }
                Err(error) => self.start_again(error)?,
            }
        }
    }

    /// Succeeds only if `error` is that of a lost worker, and no one has seen a row.
    fn start_again(&mut self, error: Error) -> Result<()> {
        let Some(cluster) = self.stages.disrupted_cluster() else { return Err(error) };
        self.state = State::Waiting;
        let lost = cluster.roll_call(self.stages.interrupt())?;
        if self.has_delivered {
            let cause = match &lost[..] {
                [] => error,
                _ => error!(Io, "lost the connection to {}", lost.join(" and ")),
            };
            return Err(cause.within("the result is incomplete").with_hint("run the query again"));
        }
        // One more run is for a worker that has come back already.
        if self.reruns.len() > lost.len() {
            return Err(error);
        }
        self.reruns.push(lost);
        self.stages = self.stages.restarted();
        Ok(())
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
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

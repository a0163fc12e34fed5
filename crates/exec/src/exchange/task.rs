//! One stage on one worker.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use thalweg_plan::physical::{Exchange, FilterId, NodeId, Operator, Plan};
use thalweg_plan::{Error, ErrorKind, Result, Table};
use thalweg_vector::Buffer;

use super::frame::{Last, cut_short, decode_rows, from_json, unpack};
use super::outbox::Queue;
use super::{Exchanges, Frames, Inbox, Outflow, Recipe, Stripes};
use crate::operators::Stages;
use crate::pipeline::computed_feed;
use crate::{Executor, MemoryBudget, QueryContext, Source, SourceTable, TaskReport, without_panic};

/// What all tasks of a stage have in common.
#[derive(Serialize, Deserialize)]
pub struct Fragment {
    /// Its root is the exchange that sends. Its other exchanges are leaves, which receive.
    pub plan: Plan,
    /// For each node, its id in the coordinator's plan.
    pub origins: Vec<NodeId>,
    /// The leaves that other stages feed.
    pub inputs: Vec<NodeId>,
    /// The others, each with the number of frames that come with the task for it.
    pub uploads: Vec<(NodeId, usize)>,
    /// Run-time filters from other stages. A frame of keys follows for each.
    pub filters: Vec<FilterId>,
    pub workers: usize,
    pub is_profiled: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// Among the workers.
    pub number: usize,
    pub address: String,
    /// The plan's tables, of which each scan has its own.
    pub readings: Vec<Reading>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reading {
    pub recipe: Recipe,
    pub stripes: Stripes,
}

pub type OpenTable = dyn Fn(&Recipe) -> Result<Arc<dyn Source>> + Send;

/// Prepares one of a [`Stage`](super::Stage)'s tasks. It starts when its first frame is asked for.
pub fn start_task(
    task: Buffer,
    inputs: Vec<Frames>,
    executor: Executor,
    memory: Arc<MemoryBudget>,
    open: Box<OpenTable>,
) -> Outflow {
    Outflow::new(memory.clone(), move |queue, interrupt| {
        let mut messages = unpack(task)?.into_iter();
        let fragment: Fragment = from_json(&messages.next().ok_or_else(cut_short)?)?;
        let own: Assignment = from_json(&messages.next().ok_or_else(cut_short)?)?;
        let query =
            QueryContext { interrupt, profile: fragment.is_profiled, ..QueryContext::new(memory) };
        let (exchanges, receivers) = (Arc::<Exchanges>::default(), fragment.receivers());
        let task = Task { executor, query: Arc::new(query), exchanges, queue, own };
        let outcome = without_panic(|| task.run(fragment, messages, inputs, &*open));
        let Err(error) = outcome else { return Ok(()) };
        let is_disruption = task.exchanges.is_disrupted.load(Relaxed);
        let last = Last::failure(&task.blamed(error), is_disruption).encode()?;
        (0..receivers).for_each(|to| task.queue.push(to, last.clone()));
        Ok(())
    })
}

struct Task {
    executor: Executor,
    query: Arc<QueryContext>,
    exchanges: Arc<Exchanges>,
    queue: Arc<Queue>,
    own: Assignment,
}

impl Fragment {
    fn receivers(&self) -> usize {
        if matches!(self.plan[self.plan.root].operator, Operator::Exchange(Exchange::Gather)) {
            1
        } else {
            self.workers
        }
    }
}

impl Task {
    fn run(
        &self,
        fragment: Fragment,
        mut uploaded: std::vec::IntoIter<Buffer>,
        frames: Vec<Frames>,
        open: &OpenTable,
    ) -> Result<()> {
        let (start, receivers) = (Instant::now(), fragment.receivers());
        // The rows and keys that came with the task stay until it ends, and filters are made of them.
        let mut held = self.query.memory.reservation("an exchange");
        held.grow(2 * uploaded.as_slice().iter().map(Buffer::len).sum::<usize>())?;
        let Fragment { mut plan, origins, inputs, uploads, filters, workers, .. } = fragment;
        let table = |it: &Reading| Ok(SourceTable::new(open(&it.recipe)?) as Arc<dyn Table>);
        plan.tables = self.own.readings.iter().map(table).collect::<Result<_>>()?;
        let plan = Arc::new(plan);
        let mut stages = Stages::new(self.executor.clone(), plan.clone(), self.query.clone());
        stages.read_only(self.own.readings.iter().map(|it| Arc::new(it.stripes.clone())).collect());
        for (node, frames) in inputs.into_iter().zip(frames) {
            let (columns, threads) = (plan[node].output.len(), self.executor.threads());
            let exchanges = self.exchanges.clone();
            stages.feed(
                node,
                Inbox::new(frames, workers, self.own.number, columns, threads, exchanges),
            );
        }
        for (node, count) in uploads {
            let (frames, columns) = (uploaded.by_ref().take(count), plan[node].output.len());
            let decode = move |frame: Buffer| decode_rows(&frame, columns);
            stages.feed(node, computed_feed(frames.map(|frame| (0, frame)), decode));
        }
        for (filter, keys) in filters.into_iter().zip(uploaded) {
            stages.publish(filter, &decode_rows(&keys, 1)?.columns[0]);
        }

        let sent = stages.send(self.queue.clone(), self.own.number, receivers)?;
        let mut reports = std::mem::take(&mut *self.exchanges.reports.lock());
        reports.extend(self.query.profile.then(|| TaskReport {
            stage: origins[plan.root.index()],
            worker: self.own.address.clone(),
            rows: sent.rows,
            bytes: sent.bytes,
            time: start.elapsed(),
            nodes: origins.into_iter().zip(stages.profile().nodes).collect(),
        }));
        for (to, frames) in sent.frames.into_iter().enumerate() {
            let is_own = to == self.own.number % receivers;
            let reports = if is_own { std::mem::take(&mut reports) } else { Vec::new() };
            self.queue.push(to, Last::Finished { to, frames, reports }.encode()?);
        }
        Ok(())
    }

    /// Names the worker in an error that is of its files, its limits or its set-up, and not of the
    /// query. One that another worker has passed on has its name already.
    fn blamed(&self, error: Error) -> Error {
        use ErrorKind::*;
        let is_of_place = matches!(error.kind(), Io | Permission | OutOfMemory | Internal);
        if is_of_place && !self.exchanges.has_failed_input.load(Relaxed) {
            return error.within(format_args!("on worker {}", self.own.address));
        }
        error
    }
}

//! Exchanges: the coordinator's side of a gather, and the two ends of a worker's stage.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use thalweg_plan::physical::{Exchange, FilterId, Node, NodeId, Operator, Shuffle};
use thalweg_plan::{Result, bail, error};
use thalweg_vector::{BATCH_ROWS, Batch, Buffer, Vector, ops};

use super::Stages;
use crate::exchange::{Cutter, Inbox, Outbox, Queue, Routing, Sent, Stripes, encode_rows};
use crate::keys::KeyFilter;
use crate::pipeline::{Collected, Feed, Kept, Pipeline, computed_feed};
use crate::{Cluster, Interrupt, Member};

const OWNER: &str = "an exchange";
/// TUNING: more keys take longer to send and to index than their filter is likely to save.
const MOST_SENT_KEYS: usize = 4 << 20;
/// Uploaded rows travel with the plan. If they are more, the coordinator does the workers' part.
const MOST_UPLOADED_BYTES: usize = 64 << 20;

impl Stages {
    pub(super) fn exchange(&mut self, id: NodeId, exchange: &Exchange) -> Result<Pipeline> {
        if let Some(feed) = self.arrivals.remove(&id) {
            return Ok(Pipeline::new(self.meter(id), || Ok(feed)));
        }
        match (exchange, self.query.cluster.clone()) {
            (Exchange::Gather, Some(cluster)) => self.gather(id, cluster),
            _ => self.leave_out(id),
        }
    }

    /// The rows of an exchange whose input runs in this process too.
    fn leave_out(&mut self, id: NodeId) -> Result<Pipeline> {
        let output = self.output_positions(id, &self.layout(self.input(id)))?;
        Ok(self.pipeline(self.input(id))?.project(self.meter(id), output))
    }

    fn gather(&mut self, id: NodeId, cluster: Arc<dyn Cluster>) -> Result<Pipeline> {
        let mut kept = Vec::new();
        for upload in self.uploads_under(id) {
            let rows = self.pipeline_of(self.input(upload), &self.plan.clone()[upload].output)?;
            let rows = self.keep(upload, rows, OWNER, 0)?;
            if let Kept::Memory(rows) = &rows {
                // The uploads that follow may be of scans that these filter.
                for name in self.note_keys(upload, &rows.batches)? {
                    self.publish(name, &self.known_keys[&name].0.clone());
                }
            }
            kept.push((upload, rows));
        }
        let bytes = |(_, rows): &(NodeId, Kept)| match rows {
            Kept::Memory(rows) => rows.reservation.bytes(),
            Kept::Disk(rows) => rows.weight(0),
        };
        if kept.iter().map(bytes).sum::<usize>() > MOST_UPLOADED_BYTES {
            kept.into_iter().for_each(|(upload, rows)| self.feed(upload, feed_of(rows)));
            return self.leave_out(id);
        }
        let uploads = kept.into_iter().map(|(upload, rows)| Ok((upload, frames_of(rows)?)));
        let uploads: HashMap<_, _> = uploads.collect::<Result<_>>()?;

        let (plan, profiler, query) =
            (self.plan.clone(), self.profiler.clone(), self.query.clone());
        let (exchanges, threads) = (self.exchanges.clone(), self.executor.threads());
        let known_keys = self.known_keys.clone();
        Ok(Pipeline::new(self.meter(id), move || {
            let members = &members(&*cluster, &query.interrupt)?;
            for (&upload, frames) in &uploads {
                let bytes = frames.iter().map(Buffer::len).sum::<usize>() * members.len();
                profiler.meter(upload).count("bytes_moved", bytes as u64);
            }
            let (plan, uploads, profiler, is_profiled) =
                (&*plan, &uploads, &profiler, query.profile);
            let stage =
                Cutter { plan, members, uploads, known_keys: &known_keys, profiler, is_profiled }
                    .stage(id)?;
            let (frames, columns) = (cluster.launch(members, stage)?, plan[id].output.len());
            Ok(Inbox::new(frames, members.len(), 0, columns, threads, exchanges))
        }))
    }

    /// Keeps the keys of a join's finished `build`, for stages that are yet to start to filter by.
    pub(super) fn note_keys(&mut self, build: NodeId, rows: &[Batch]) -> Result<Vec<FilterId>> {
        let (plan, mut noted) = (self.plan.clone(), Vec::new());
        let count: usize = rows.iter().map(|batch| batch.rows).sum();
        if self.query.cluster.is_none()
            || !plan.is_distributed()
            || !(1..=MOST_SENT_KEYS).contains(&count)
        {
            return Ok(noted);
        }
        let parent = plan.nodes.iter().find(|node| node.inputs.get(1) == Some(&build));
        let Some(Node { operator: Operator::Join(join), .. }) = parent else { return Ok(noted) };
        // A row whose key has failed must still meet the probe rows that it is judged against.
        let has_all_keys = join.fallible.as_ref().is_none_or(|it| it.failed[1].is_none());
        for &(name, key) in join.publishes.iter().filter(|_| has_all_keys) {
            let at = self.layout(build).position(join.keys[key].build)?;
            let keys = ops::concat(&Vec::from_iter(rows.iter().map(|it| it.columns[at].clone())));
            let mut reservation = self.query.memory.reservation(OWNER);
            if keys.byte_size() <= MOST_UPLOADED_BYTES && reservation.try_grow(keys.byte_size()) {
                self.known_keys.insert(name, Arc::new((keys, reservation)));
                noted.push(name);
            }
        }
        Ok(noted)
    }

    /// Makes a run-time filter whose join is in another stage.
    pub fn publish(&mut self, filter: FilterId, keys: &Vector) {
        self.filters.insert(filter, Arc::new(KeyFilter::new(keys, None, false)));
    }

    /// In the order in which one process would run them: a join's build side first.
    fn uploads_under(&self, gather: NodeId) -> Vec<NodeId> {
        let (mut uploads, mut waiting) = (Vec::new(), vec![gather]);
        while let Some(id) = waiting.pop() {
            match self.plan[id].operator {
                Operator::Exchange(Exchange::Upload) => uploads.push(id),
                _ => waiting.extend(&self.plan[id].inputs),
            }
        }
        uploads
    }

    /// Gives an exchange the rows that it receives.
    pub fn feed(&mut self, exchange: NodeId, rows: Arc<dyn Feed>) {
        self.arrivals.insert(exchange, rows);
    }

    /// Limits the scans of each table to its `stripes`.
    pub fn read_only(&mut self, stripes: Vec<Arc<Stripes>>) {
        self.stripes = stripes;
    }

    /// Runs a worker's stage, whose root is an exchange.
    pub fn send(&mut self, queue: Arc<Queue>, worker: usize, receivers: usize) -> Result<Sent> {
        let (id, plan) = (self.plan.root, self.plan.clone());
        let layout = self.layout(self.input(id));
        let (routing, own) = match &plan[id].operator {
            Operator::Exchange(Exchange::Gather) => (Routing::ToAll, None),
            Operator::Exchange(Exchange::Broadcast) => (Routing::ToAll, Some(worker)),
            Operator::Exchange(Exchange::Shuffle(Shuffle { keys, hot, copies_hot })) => {
                let hot = ops::hash(&Vector::from_values(&plan.scalars[keys[0]].ty, hot));
                let keys = layout.positions(keys.iter().copied())?;
                (Routing::ByKeys { keys, hot, copies_hot: *copies_hot }, Some(worker))
            }
            _ => bail!(Internal, "a stage does not end in an exchange"),
        };
        let sent = Mutex::new(Sent { frames: vec![0; receivers], ..Sent::default() });
        let output = self.output_positions(id, &layout)?;
        let outbox = Arc::new(Outbox { routing, output, own, queue, sent });
        let rows = self.pipeline(self.input(id))?;
        // The stages that feed a join which has turned out empty need not go on.
        self.arrivals.clear();
        for mut waiting in self.run(id, rows, outbox.clone())? {
            self.meter(id).time(|| outbox.flush(&mut waiting));
        }
        let sent = std::mem::take(&mut *outbox.sent.lock());
        self.meter(id).count("bytes_moved", sent.bytes);
        Ok(sent)
    }
}

fn members(cluster: &dyn Cluster, interrupt: &Interrupt) -> Result<Vec<Member>> {
    let mut members = cluster.members();
    if members.is_empty() {
        let lost = cluster.roll_call(interrupt)?.join(", ");
        members = cluster.members();
        if members.is_empty() {
            let error = error!(Io, "no worker answers: {lost}");
            return Err(error.with_hint("start them again, or do without by RESET workers"));
        }
    }
    Ok(members)
}

fn frames_of(rows: Kept) -> Result<Vec<Buffer>> {
    match rows {
        Kept::Memory(rows) => {
            let groups = Batch::regroup(rows.batches, 8 * BATCH_ROWS);
            Ok(groups.iter().map(|group| encode_rows(&Batch::concat(group))).collect())
        }
        Kept::Disk(rows) => rows.all_batches().map(|read| Ok(encode_rows(&read?.1))).collect(),
    }
}

fn feed_of(rows: Kept) -> Arc<dyn Feed> {
    match rows {
        Kept::Memory(Collected { batches, reservation }) => {
            computed_feed(batches.into_iter().map(|batch| (0, batch)), move |batch| {
                let _held_until_the_last_morsel = &reservation;
                Ok(batch)
            })
        }
        Kept::Disk(rows) => rows.feed(rows.parts(MOST_UPLOADED_BYTES / 16, 1), false),
    }
}

//! How operators record what they do.

use std::ops::AddAssign;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use thalweg_plan::physical::{FilterId, NodeId};

use super::timeline::{Stint, Timeline};
use super::{FilterProfile, NodeProfile, Profile, Split};

/// The records of one query, or none if it is not profiled.
#[derive(Clone, Default)]
pub struct Profiler(Option<Arc<Records>>);

struct Records {
    nodes: Vec<Mutex<NodeProfile>>,
    timeline: Arc<Timeline>,
}

/// Records into one node's profile, or does nothing if the query is not profiled.
#[derive(Clone, Default)]
pub struct Meter {
    node: Option<(Arc<Records>, NodeId)>,
    is_interim: bool,
}

impl Profiler {
    pub fn new(enabled: bool, nodes: usize) -> Profiler {
        let nodes = (0..nodes).map(|_| Mutex::default());
        Profiler(
            enabled
                .then(|| Arc::new(Records { nodes: nodes.collect(), timeline: Timeline::new() })),
        )
    }

    pub fn meter(&self, node: NodeId) -> Meter {
        Meter { node: self.0.clone().map(|records| (records, node)), is_interim: false }
    }

    pub fn read(&self) -> Profile {
        let Some(records) = &self.0 else { return Profile::default() };
        let nodes = records.nodes.iter().map(|node| node.lock().clone()).collect();
        Profile { nodes, pipelines: records.timeline.read(), ..Profile::default() }
    }
}

impl NodeProfile {
    pub(super) fn add_filtered(&mut self, more: FilterProfile) {
        match self.filters.iter_mut().find(|it| it.filter == more.filter) {
            Some(sum) => {
                (sum.tested, sum.removed) = (sum.tested + more.tested, sum.removed + more.removed)
            }
            None => self.filters.push(more),
        }
    }
}

impl Meter {
    /// For work whose rows are not the node's result.
    pub fn interim(&self) -> Meter {
        Meter { is_interim: true, ..self.clone() }
    }

    #[inline]
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        self.timed(work, |node, time| node.time += time)
    }

    /// Times a part of work that [`time`](Self::time) covers as a whole.
    #[inline]
    pub fn phase<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        self.timed(work, |node, time| add(&mut node.phases, name, time))
    }

    pub fn add_rows(&self, rows: usize) {
        self.update(|node| node.rows += if self.is_interim { 0 } else { rows as u64 });
    }

    pub fn count(&self, name: &'static str, amount: u64) {
        self.update(|node| add(&mut node.counters, name, amount));
    }

    pub fn add_phase(&self, name: &'static str, time: Duration) {
        self.update(|node| add(&mut node.phases, name, time));
    }

    pub fn add_splits(&self, splits: Vec<Split>) {
        self.update(|node| node.splits.extend(splits));
    }

    pub fn add_filtered(&self, filter: Option<FilterId>, tested: usize, passed: usize) {
        let (tested, removed) = (tested as u64, (tested - passed) as u64);
        self.update(|node| node.add_filtered(FilterProfile { filter, tested, removed }));
    }

    /// Starts one thread's work on the pipeline that this node feeds.
    pub fn stint<'a>(&self, steps: impl Iterator<Item = &'a Meter>, sink: &Meter) -> Stint {
        let Some((records, feed)) = &self.node else { return Stint::default() };
        let mut nodes: Vec<_> = [*feed].into_iter().chain(steps.filter_map(Meter::node)).collect();
        nodes.dedup();
        records.timeline.stint(nodes, sink.node())
    }

    fn node(&self) -> Option<NodeId> {
        self.node.as_ref().map(|(_, node)| *node)
    }

    #[inline]
    fn timed<T>(
        &self,
        work: impl FnOnce() -> T,
        record: impl FnOnce(&mut NodeProfile, Duration),
    ) -> T {
        let start = self.node.as_ref().map(|_| Instant::now());
        let result = work();
        if let Some(time) = start.map(|start| start.elapsed()) {
            self.update(|node| record(node, time));
        }
        result
    }

    #[inline]
    fn update(&self, change: impl FnOnce(&mut NodeProfile)) {
        if let Some((records, node)) = &self.node {
            change(&mut records.nodes[node.index()].lock());
        }
    }
}

pub(super) fn add<T: AddAssign>(
    totals: &mut Vec<(&'static str, T)>,
    name: &'static str,
    amount: T,
) {
    match totals.iter_mut().find(|(known, _)| *known == name) {
        Some((_, total)) => *total += amount,
        None => totals.push((name, amount)),
    }
}

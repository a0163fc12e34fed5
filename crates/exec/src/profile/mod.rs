//! What each node and each pipeline of a plan did.

mod meter;
mod tasks;
mod timeline;

use std::ops::Range;
use std::time::Duration;

pub use meter::{Meter, Profiler};
use serde::{Deserialize, Serialize};
pub use tasks::TaskReport;
use thalweg_plan::physical::{FilterId, NodeId};
pub use timeline::Stint;

/// As an alias, serde does not take it for text that is borrowed from its input.
type Name = &'static str;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// By id.
    pub nodes: Vec<NodeProfile>,
    /// In the order in which they started.
    pub pipelines: Vec<PipelineProfile>,
    /// What workers did, by stage. Their nodes' figures are also added up in `nodes`.
    pub tasks: Vec<TaskReport>,
    /// For each time that the query was run again, the workers that did not answer.
    pub reruns: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NodeProfile {
    /// The rows that the node returned.
    pub rows: u64,
    /// The time spent in the node itself, added up over threads.
    pub time: Duration,
    #[serde(deserialize_with = "tasks::named")]
    pub counters: Vec<(Name, u64)>,
    /// Where the time went, as far as the node or its source tells.
    #[serde(deserialize_with = "tasks::named")]
    pub phases: Vec<(Name, Duration)>,
    pub filters: Vec<FilterProfile>,
    pub splits: Vec<Split>,
}

/// What one run-time filter did in a scan. Rows in pruned pages are never tested.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FilterProfile {
    /// `None` for the cutoff of a top-N.
    pub filter: Option<FilterId>,
    pub tested: u64,
    pub removed: u64,
}

/// One part of a scan that a source read by itself, such as a range of keys.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Split {
    pub rows: u64,
    pub bytes: u64,
    pub time: Duration,
}

/// All runs of one pipeline. There are several in the step of a recursive query.
#[derive(Clone, Debug)]
pub struct PipelineProfile {
    /// The node that feeds it, and then those that its batches pass through.
    pub nodes: Vec<NodeId>,
    /// The node that needs all its rows before it gives any. `None` if they stream on.
    pub blocks_at: Option<NodeId>,
    /// What its feed gave.
    pub batches: u64,
    pub rows: u64,
    /// For each thread that took part, from when to when, counted from the query's start.
    pub threads: Vec<Range<Duration>>,
}

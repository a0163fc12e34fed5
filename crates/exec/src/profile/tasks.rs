//! What workers tell the coordinator of their part in a query.

use std::sync::LazyLock;
use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize};
use thalweg_plan::physical::NodeId;

use super::meter::add;
use super::{Name, NodeProfile, Profile};

/// What one worker did in one stage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskReport {
    /// The exchange that the stage ends in.
    pub stage: NodeId,
    pub worker: String,
    /// The rows that it made, and the bytes that it sent to other processes.
    pub rows: u64,
    pub bytes: u64,
    /// From its start to its end, waiting included.
    pub time: Duration,
    pub nodes: Vec<(NodeId, NodeProfile)>,
}

impl Profile {
    pub(crate) fn with_tasks(mut self, mut tasks: Vec<TaskReport>) -> Profile {
        /// The coordinator counts these, as several workers may read one file.
        const OF_THE_TABLE: [&str; 2] = ["files_read", "files_total"];
        tasks.sort_by(|a, b| (a.stage, &a.worker).cmp(&(b.stage, &b.worker)));
        for (id, more) in tasks.iter().flat_map(|task| &task.nodes) {
            let node = &mut self.nodes[id.index()];
            (node.rows, node.time) = (node.rows + more.rows, node.time + more.time);
            let counters = more.counters.iter().filter(|(name, _)| !OF_THE_TABLE.contains(name));
            counters.for_each(|&(name, count)| add(&mut node.counters, name, count));
            more.phases.iter().for_each(|&(name, time)| add(&mut node.phases, name, time));
            more.filters.iter().for_each(|&filter| node.add_filtered(filter));
        }
        Profile { tasks, ..self }
    }
}

/// Reads figures by name. Names are literals of the same build, so there are few to keep for good.
pub fn named<'de, D, T>(deserializer: D) -> Result<Vec<(Name, T)>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    static KNOWN: LazyLock<Mutex<HashSet<Name>>> = LazyLock::new(Mutex::default);
    let figures = Vec::<(String, T)>::deserialize(deserializer)?;
    let mut known = KNOWN.lock();
    let keep = |(name, figure): (String, T)| {
        let name = known.get(&*name).copied().unwrap_or_else(|| name.leak());
        known.insert(name);
        (name, figure)
    };
    Ok(figures.into_iter().map(keep).collect())
}

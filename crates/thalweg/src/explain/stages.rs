//! What the workers did, stage by stage.

use serde_json::{Value, json};
use thalweg_exec::{Profile, TaskReport, format_bytes};

use super::figures::{counted, milliseconds};
use super::tree::Tree;

/// The tasks of each stage. A stage comes after those that feed it.
fn stages(profile: &Profile) -> impl Iterator<Item = (usize, &[TaskReport])> {
    (1..).zip(profile.tasks.chunk_by(|a, b| a.stage == b.stage))
}

fn bytes_moved(profile: &Profile) -> u64 {
    let counters = profile.nodes.iter().flat_map(|node| &node.counters);
    counters.filter(|(name, _)| *name == "bytes_moved").map(|(_, bytes)| bytes).sum()
}

pub fn lines(tree: &Tree, profile: &Profile) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, tasks) in stages(profile) {
        let end = tree.number(tasks[0].stage);
        let (op, workers) = (tree.items[end - 1].op(), counted(tasks.len() as f64, "worker"));
        lines.push(format!("stage {number}: up to #{end} {op}, on {workers}"));
        lines.extend(tasks.iter().map(|TaskReport { worker, rows, bytes, time, .. }| {
            let (rows, bytes) = (counted(*rows as f64, "row"), format_bytes(*bytes as usize));
            format!("  {worker}: {rows}, {bytes} sent, {:.1} ms", milliseconds(*time))
        }));
    }
    if !lines.is_empty() {
        lines.push(format!("bytes moved: {}", format_bytes(bytes_moved(profile) as usize)));
    }
    lines.extend(profile.reruns.iter().map(|lost| match &lost[..] {
        [] => "run again after a broken connection".into(),
        _ => format!("run again without {}", lost.join(" and ")),
    }));
    lines
}

pub fn add_members(head: &mut Value, tree: &Tree, profile: &Profile) {
    if profile.tasks.is_empty() {
        return;
    }
    let task = |TaskReport { worker, rows, bytes, time, .. }: &TaskReport| json!({"worker": worker, "rows": rows, "bytes_sent": bytes, "ms": milliseconds(*time)});
    let stage = |(_, tasks): (usize, &[TaskReport])| json!({"node": tree.number(tasks[0].stage), "workers": tasks.iter().map(task).collect::<Value>()});
    head["stages"] = stages(profile).map(stage).collect();
    head["bytes_moved"] = json!(bytes_moved(profile));
    head["reruns"] = json!(profile.reruns);
}

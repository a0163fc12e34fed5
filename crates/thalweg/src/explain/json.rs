//! A plan as one JSON value, for programs.

use std::time::Duration;

use serde_json::{Value, json};
use thalweg_exec::{NodeProfile, PipelineProfile};
use thalweg_plan::with_stack;
use thalweg_sql::ExplainOptions;

use super::Report;
use super::figures::milliseconds;
use super::tree::{Item, Tree, filter_name};

pub fn render(report: &Report, options: ExplainOptions) -> String {
    let tree = Tree::new(report, options);
    let mut head = head(report, &tree, options.passes);
    report.run.iter().for_each(|run| super::stages::add_members(&mut head, &tree, &run.profile));
    if options.passes {
        head["rules"] = json!(report.trace.rules);
    }
    if options.memo {
        head["memo"] = json!(report.trace.memo);
    }
    write(&head, &tree, &|item, members| {
        members["detail"] = json!(item.description.subject);
        for (label, detail) in &item.description.details {
            members[label.replace(' ', "_")] = json!(detail);
        }
        if options.verbose {
            members["properties"] = json!(item.properties);
        }
    })
}

/// Only the operators' kinds and figures.
pub fn render_bare(report: &Report) -> String {
    let tree = Tree::new(report, ExplainOptions::default());
    write(&head(report, &tree, false), &tree, &|_, _| {})
}

fn head(report: &Report, tree: &Tree, shows_passes: bool) -> Value {
    let pass = |&(name, time): &(&str, _)| {
        let mut pass = json!({"name": name, "ms": milliseconds(time)});
        let traced = report.trace.passes.iter().find(|(traced, _)| *traced == name);
        if let Some((_, plan)) = traced.filter(|_| shows_passes) {
            pass["plan"] = json!(plan);
        }
        pass
    };
    let mut head = json!({
        "planning_ms": milliseconds(report.planning),
        "parsing_ms": milliseconds(report.parsing),
        "binding_ms": milliseconds(report.binding),
        "passes": report.passes.iter().map(pass).collect::<Value>(),
    });
    if let Some(run) = &report.run {
        head["execution_ms"] = json!(milliseconds(run.time));
        head["replans"] = json!(run.replans);
        head["memory"] =
            json!({"peak": run.peak_memory, "used": run.used_memory, "limit": run.memory_limit});
        head["pipelines"] = run.profile.pipelines.iter().map(|it| pipeline(tree, it)).collect();
    }
    head
}

fn pipeline(tree: &Tree, pipeline: &PipelineProfile) -> Value {
    let PipelineProfile { nodes, blocks_at, batches, rows, threads } = pipeline;
    json!({
        "nodes": nodes.iter().chain(blocks_at).map(|&node| tree.number(node)).collect::<Value>(),
        "blocking": blocks_at.is_some(),
        "threads": threads.len(),
        "batches": batches,
        "rows": rows,
        "start_ms": threads.iter().map(|it| it.start).min().map(milliseconds),
        "end_ms": threads.iter().map(|it| it.end).max().map(milliseconds),
    })
}

type Describe<'a> = &'a dyn Fn(&Item, &mut Value);

fn write(head: &Value, tree: &Tree, describe: Describe) -> String {
    let mut text = String::new();
    open_object(&mut text, head, "plan");
    write_node(&mut text, tree, 0, describe);
    text + "}"
}

/// Nodes are nested as text, because a deep tree of values would overflow the stack in serde.
fn write_node(text: &mut String, tree: &Tree, at: usize, describe: Describe) {
    let item = &tree.items[at];
    let mut members = json!({"id": at + 1, "op": item.description.op});
    describe(item, &mut members);
    members["estimated_rows"] = json!(item.estimate.round().min(f64::MAX));
    item.profile.inspect(|profile| add_profile(&mut members, profile));
    item.misestimate.inspect(|ratio| members["misestimate"] = json!(ratio));

    open_object(text, &members, "inputs");
    text.push('[');
    for (nth, &input) in item.inputs.iter().enumerate() {
        text.push_str(if nth > 0 { "," } else { "" });
        with_stack(|| write_node(text, tree, input, describe));
    }
    text.push_str("]}");
}

fn add_profile(members: &mut Value, profile: &NodeProfile) {
    let NodeProfile { rows, time, counters, phases, filters, splits } = profile;
    members["rows"] = json!(rows);
    members["ms"] = json!(milliseconds(*time));
    counters.iter().for_each(|&(name, value)| members[name] = json!(value));
    if !phases.is_empty() {
        let phase = |&(name, time): &(&str, Duration)| (name.replace(' ', "_"), milliseconds(time));
        members["phase_ms"] = phases.iter().map(phase).collect();
    }
    if !filters.is_empty() {
        members["removed_by_runtime_filters"] =
            json!(filters.iter().map(|it| it.removed).sum::<u64>());
        members["runtime_filters"] = (filters.iter())
            .map(|it| json!({"name": filter_name(it.filter), "tested": it.tested, "removed": it.removed}))
            .collect();
    }
    if !splits.is_empty() {
        members["splits"] = (splits.iter())
            .map(|it| json!({"rows": it.rows, "bytes": it.bytes, "ms": milliseconds(it.time)}))
            .collect();
    }
}

/// Writes an object's members and one more key, whose value and closing brace must follow.
fn open_object(text: &mut String, members: &Value, last_key: &str) {
    text.push_str(&members.to_string());
    text.pop();
    text.push_str(&format!(",\"{last_key}\":"));
}

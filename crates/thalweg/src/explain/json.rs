//! A plan as one JSON value, for programs.

use serde_json::{Value, json};
use thalweg_plan::physical::NodeId;
use thalweg_plan::with_stack;
use thalweg_sql::ExplainOptions;

use super::operator::describe;
use super::{Report, milliseconds};

pub fn render(report: &Report, options: ExplainOptions) -> Vec<String> {
    let pass = |&(name, time): &(&str, _)| {
        let mut pass = json!({"name": name, "ms": milliseconds(time)});
        let traced = report.trace.passes.iter().find(|(traced, _)| *traced == name);
        if let Some((_, plan)) = traced.filter(|_| options.passes) {
            pass["plan"] = json!(plan);
        }
        pass
    };
    let passes: Vec<_> = report.passes.iter().map(pass).collect();
    let mut head = json!({"planning_ms": milliseconds(report.planning), "passes": passes});
    if let Some(run) = &report.run {
        head["execution_ms"] = json!(milliseconds(run.time));
    }
    if options.passes {
        head["rules"] = json!(report.trace.rules);
    }
    if options.memo {
        head["memo"] = json!(report.trace.memo);
    }

    let mut text = String::new();
    open_object(&mut text, &head, "plan");
    write_node(&mut text, report, options, report.plan.root);
    vec![text + "}"]
}

/// Nodes are nested as text, because a deep tree of values would overflow the stack in serde.
fn write_node(text: &mut String, report: &Report, options: ExplainOptions, id: NodeId) {
    let node = &report.plan[id];
    let description = describe(&report.plan, node);
    let mut members = json!({
        "op": description.op,
        "detail": description.subject,
        "estimated_rows": node.estimated_rows.round().min(f64::MAX),
    });
    for (label, detail) in description.details {
        members[label.replace(' ', "_")] = json!(detail);
    }
    if options.verbose {
        members["properties"] = json!(report.trace.properties.get(id.index()));
    }
    if let Some(profile) = report.run.as_ref().map(|run| &run.profile[id.index()]) {
        members["rows"] = json!(profile.rows);
        members["ms"] = json!(milliseconds(profile.time));
        profile.counters.iter().for_each(|&(name, value)| members[name] = json!(value));
    }

    open_object(text, &members, "inputs");
    text.push('[');
    for (at, &input) in node.inputs.iter().enumerate() {
        text.push_str(if at > 0 { "," } else { "" });
        with_stack(|| write_node(text, report, options, input));
    }
    text.push_str("]}");
}

/// Writes an object's members and one more key, whose value and closing brace must follow.
fn open_object(text: &mut String, members: &Value, last_key: &str) {
    text.push_str(&members.to_string());
    text.pop();
    text.push_str(&format!(",\"{last_key}\":"));
}

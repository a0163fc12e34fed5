//! A plan as a tree, with figures in a margin on its left, where long lines cannot displace them.

use thalweg_plan::physical::NodeId;
use thalweg_plan::with_stack;
use thalweg_sql::ExplainOptions;

use super::operator::describe;
use super::{Report, milliseconds};

/// A line of the tree, and the figures beside it.
struct Line {
    figures: Vec<String>,
    text: String,
}

pub fn render(report: &Report, options: ExplainOptions) -> Vec<String> {
    let mut lines = Vec::new();
    let mut section = |title: String, body: &str| {
        lines.push(title);
        lines.extend(body.lines().map(|line| format!("  {line}")));
    };
    if options.passes {
        report.trace.passes.iter().for_each(|(pass, plan)| section(format!("after {pass}:"), plan));
    }
    if options.memo {
        section("memo:".into(), &report.trace.memo);
    }

    lines.extend(tree(report, options));
    if let Some(run) = &report.run {
        let [planning, execution] = [report.planning, run.time].map(milliseconds);
        lines.push(format!("planning: {planning:.3} ms, execution: {execution:.3} ms"));
    }
    if options.passes {
        lines.push(format!("rules: {}", report.trace.rules.join(", ")));
    }
    lines
}

fn tree(report: &Report, options: ExplainOptions) -> Vec<String> {
    let titles: &[&str] = if options.analyze { &["estimate", "rows", "ms"] } else { &["estimate"] };
    let figures = titles.iter().map(|&title| title.into()).collect();
    let mut lines = vec![Line { figures, text: "operator".into() }];
    add_node(report, options, report.plan.root, ["", ""], &mut lines);

    let width = |at: usize| lines.iter().filter_map(|line| Some(line.figures.get(at)?.len())).max();
    let widths: Vec<_> = (0..titles.len()).filter_map(width).collect();
    let align = |line: &Line| {
        let figure = |(at, &width): (usize, &usize)| {
            format!("{:>width$}  ", line.figures.get(at).map_or("", String::as_str))
        };
        widths.iter().enumerate().map(figure).collect::<String>() + line.text.trim_end()
    };
    lines.iter().map(align).collect()
}

/// `first` starts the node's own line, and `later` all those below it.
fn add_node(
    report: &Report,
    options: ExplainOptions,
    id: NodeId,
    [first, later]: [&str; 2],
    lines: &mut Vec<Line>,
) {
    let node = &report.plan[id];
    let description = describe(&report.plan, node);
    let profile = report.run.as_ref().map(|run| &run.profile[id.index()]);

    let mut figures = vec![count(node.estimated_rows)];
    if let Some(profile) = profile {
        figures.extend([count(profile.rows as f64), format!("{:.1}", milliseconds(profile.time))]);
    }
    let op = description.op.replace('_', " ");
    lines.push(Line { figures, text: format!("{first}{op} {}", description.subject) });

    let mut notes: Vec<_> =
        description.details.iter().map(|(label, text)| format!("{label}: {text}")).collect();
    if options.verbose {
        notes.extend(report.trace.properties.get(id.index()).into_iter().flatten().cloned());
    }
    if let Some(profile) = profile.filter(|profile| !profile.counters.is_empty()) {
        let counter = |&(name, value): &(&str, u64)| format!("{}: {value}", name.replace('_', " "));
        notes.push(profile.counters.iter().map(counter).collect::<Vec<_>>().join(", "));
    }
    let trunk = if node.inputs.is_empty() { "  " } else { "│ " };
    let note = |note| Line { figures: Vec::new(), text: format!("{later}{trunk}{note}") };
    lines.extend(notes.into_iter().map(note));

    for (at, &input) in node.inputs.iter().enumerate() {
        let branch = if at + 1 == node.inputs.len() {
            ["└── ", "    "]
        } else {
            ["├── ", "│   "]
        };
        let [first, later] = branch.map(|branch| format!("{later}{branch}"));
        with_stack(|| add_node(report, options, input, [&first, &later], lines));
    }
}

/// With commas between thousands. Only an estimate can be too large to write out.
fn count(rows: f64) -> String {
    if rows >= 1e15 {
        return format!("{rows:.1e}");
    }
    let mut digits = format!("{rows:.0}");
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_are_grouped_by_thousands() {
        let counts = [0.2, 999.0, 1000.0, 123_456.0, 1_234_567.0, 2e20].map(super::count);
        assert_eq!(counts, ["0", "999", "1,000", "123,456", "1,234,567", "2.0e20"]);
    }
}

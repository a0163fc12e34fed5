//! A plan as a tree, with figures in a margin on its left, where long lines cannot displace them.

use thalweg_exec::format_bytes;
use thalweg_sql::ExplainOptions;

use super::figures::{count, milliseconds, times};
use super::report::{Report, Run};
use super::tree::{Item, Tree, pipeline_figures};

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

    let tree = Tree::new(report, options);
    lines.extend(table(&tree, options.analyze));
    if let Some(run) = report.run.as_ref().filter(|_| options.analyze) {
        lines.extend(run.profile.pipelines.iter().zip(1..).map(|(pipeline, number)| {
            format!("pipeline {number}: {} ({})", tree.route(pipeline), pipeline_figures(pipeline))
        }));
        lines.extend(super::stages::lines(&tree, &run.profile));
        lines.extend(summary(report, run));
    }
    if options.passes {
        lines.push(format!("rules: {}", report.trace.rules.join(", ")));
    }
    lines
}

pub fn summary(report: &Report, run: &Run) -> [String; 3] {
    let [peak, used] = [run.peak_memory, run.used_memory].map(format_bytes);
    let limit =
        if run.memory_limit == usize::MAX { "none".into() } else { format_bytes(run.memory_limit) };
    let steps = [("parsing", report.parsing), ("binding", report.binding)];
    let [planning, execution] = [report.planning, run.time].map(milliseconds);
    let replans = match run.replans {
        0 => String::new(),
        1 => ", planned again once".into(),
        times => format!(", planned again {times} times"),
    };
    [
        format!("memory: {peak} at this query's peak, {used} in use after it, limit {limit}"),
        format!("steps: {}", times(steps.into_iter().chain(report.passes.iter().copied()))),
        format!("planning: {planning:.3} ms, execution: {execution:.3} ms{replans}"),
    ]
}

pub fn table(tree: &Tree, shows_run: bool) -> Vec<String> {
    let titles: &[&str] = if shows_run { &["#", "estimate", "rows", "ms"] } else { &["estimate"] };
    let figures = titles.iter().map(|&title| title.into()).collect();
    let mut lines = vec![Line { figures, text: "operator".into() }];
    // For each level above the operator, what continues its branch.
    let mut trunks: Vec<&str> = Vec::new();
    for (at, item) in tree.items.iter().enumerate() {
        trunks.truncate(item.depth);
        let [branch, trunk] = match item.parent.map(|parent| &tree.items[parent].inputs) {
            None => ["", ""],
            Some(siblings) if siblings.last() == Some(&at) => ["└── ", "    "],
            Some(_) => ["├── ", "│   "],
        };
        let text = format!("{}{branch}{} {}", trunks.concat(), item.op(), item.description.subject);
        lines.push(Line { figures: figures_of(item, at + 1, shows_run), text });
        trunks.push(trunk);

        let mut notes: Vec<_> = item.plan_notes().collect();
        if shows_run {
            notes.extend(
                item.run_notes().into_iter().chain(item.warning().map(|it| format!("! {it}"))),
            );
        }
        let indent = trunks.concat() + if item.inputs.is_empty() { "  " } else { "│ " };
        lines.extend(
            notes.iter().map(|note| Line { figures: Vec::new(), text: indent.clone() + note }),
        );
    }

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

fn figures_of(item: &Item, number: usize, shows_run: bool) -> Vec<String> {
    let Some(profile) = item.profile.filter(|_| shows_run) else {
        return vec![count(item.estimate)];
    };
    let mark = if item.misestimate.is_some() { "! " } else { "" };
    let (estimate, time) = (count(item.estimate), milliseconds(profile.time));
    vec![number.to_string(), format!("{mark}{estimate}"), count(item.rows()), format!("{time:.1}")]
}

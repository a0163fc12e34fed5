//! A plan as a Mermaid flowchart, for documents and trackers that draw those.

use thalweg_sql::ExplainOptions;

use super::Report;
use super::figures::{counted, milliseconds};
use super::tree::Tree;

pub fn render(report: &Report, options: ExplainOptions) -> Vec<String> {
    let tree = Tree::new(report, options);
    let mut lines = vec!["flowchart BT".to_owned()];
    for (item, number) in tree.items.iter().zip(1..) {
        let mut label = vec![format!("{} {}", item.op(), item.description.subject)];
        label.extend(item.plan_notes());
        label.extend(item.profile.map(|profile| format!("{:.1} ms", milliseconds(profile.time))));
        label.extend(item.warning());
        let label: Vec<_> = label.iter().map(|line| escaped(line.trim_end())).collect();
        lines.push(format!("  n{number}[\"{}\"]", label.join("<br>")));
        if let Some(parent) = item.parent {
            let about = if item.profile.is_some() { "" } else { "about " };
            let rows = counted(item.rows(), "row");
            lines.push(format!("  n{number} -->|\"{about}{rows}\"| n{}", parent + 1));
        }
    }
    lines
}

/// A label may hold HTML, Markdown and directives, so all but plain characters go by their numbers.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c.is_alphanumeric() || " ,.=+()'".contains(c) {
        true => c.to_string(),
        false => format!("#{};", u32::from(c)),
    };
    text.chars().map(escape).collect()
}

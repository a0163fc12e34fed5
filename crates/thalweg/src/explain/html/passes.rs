//! The logical plan after each pass that changed it, as a difference from the plan before.

use std::fmt::{self, Write};
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::Text;
use crate::explain::Report;

pub fn write(page: &mut String, report: &Report) -> fmt::Result {
    writeln!(page, "<h2>Passes</h2>")?;
    let mut before = None;
    for (pass, plan) in &report.trace.passes {
        write!(page, "<details><summary>{}</summary><pre>", Text(pass))?;
        write_difference(page, before.unwrap_or(plan), plan)?;
        writeln!(page, "</pre></details>")?;
        before = Some(plan);
    }
    if !report.trace.rules.is_empty() {
        writeln!(page, "<p>Rules that fired: <i>{}</i></p>", report.trace.rules.join(", "))?;
    }
    Ok(())
}

/// Lines are compared without the branches before them, which move whenever an operator above does.
fn write_difference(page: &mut String, before: &str, after: &str) -> fmt::Result {
    let [before, after] = [before, after].map(|plan| plan.lines().collect::<Vec<_>>());
    let [old, new] = [&before, &after].map(|lines| {
        lines
            .iter()
            .map(|line| line.trim_start_matches([' ', '│', '├', '└', '─']))
            .collect::<Vec<_>>()
    });
    let difference = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    for change in difference.iter_all_changes() {
        let old_line = || before[change.old_index().unwrap_or_default()];
        let line = Text(change.new_index().map_or_else(old_line, |at| after[at]));
        match change.tag() {
            ChangeTag::Equal => writeln!(page, "  {line}"),
            ChangeTag::Delete => writeln!(page, "<del>- {line}</del>"),
            ChangeTag::Insert => writeln!(page, "<ins>+ {line}</ins>"),
        }?;
    }
    Ok(())
}

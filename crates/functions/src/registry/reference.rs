//! The manual of all functions.

use itertools::Itertools;

use super::signature::{FAMILIES, split};
use super::{Definition, TOPICS};

const INTRODUCTION: &str = "\
# Functions

Functions have DuckDB's names and results. This page is generated from their declarations in
`crates/functions`.

A scalar function gives NULL if any argument is NULL, and an aggregate skips NULLs, unless its entry
says otherwise. Arguments go by position. Times with a time zone are read and shown in UTC.
`coalesce`, `ifnull`, `nullif`, `if`, `try`, `typeof`, `unnest`, `now`, `today` and the functions
that take a lambda, such as `list_transform` and `list_filter`, are part of the SQL syntax.

Unlike DuckDB, Thalweg refuses JSON text with `NaN`, `Infinity` or a trailing comma, and the average
of an infinite timestamp. `hash` and the approximate aggregates have results of their own. A string
holds at most 2 GiB.

In a signature, `X?` may be left out, `X...` may repeat, and `const X` must be a constant. `ANY` is
any type. `T`, `K` and `V` are each one type, to which all arguments so marked convert. These stand
for each of several types:
";

/// The text of `docs/functions.md`.
pub fn reference() -> String {
    let families =
        FAMILIES.iter().map(|(name, types)| format!("- `{name}`: {}", types.replace(' ', ", ")));
    let mut topics = TOPICS.into_iter().flatten().map(|(heading, tables)| {
        let rows = tables.iter().copied().flatten().map(row).join("\n");
        format!("## {heading}\n\n| Name | Signature | Result |\n|---|---|---|\n{rows}\n")
    });
    format!("{INTRODUCTION}\n{}\n\n{}", { families }.join("\n"), topics.join("\n"))
}

fn row(definition: &Definition) -> String {
    let names = definition.names.split(' ').map(|name| format!("`{name}`")).join(", ");
    let mut signatures =
        split(definition.signatures).map(|(takes, gives)| format!("`({takes}) → {gives}`"));
    let cells = [names, signatures.join("<br>"), definition.doc.trim().to_owned()];
    format!("| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

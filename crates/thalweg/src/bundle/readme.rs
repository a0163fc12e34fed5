//! What a bundle says of itself.

use std::collections::BTreeSet;

use thalweg_plan::TableDefinition;
use thalweg_sql::quoted_name as quoted;

use super::Bundle;
use super::catalog::Answer;
use super::table::{BOUNDS, EXTREMES, TableNotes};

pub fn text(disclosure: &[String]) -> String {
    format!(
        "This is a Thalweg bundle: one statement, with all that its plan depends on.\n\
         To plan it again, with no data, run: thalweg bundle FILE.zip\n\n{}\n",
        disclosure.join("\n")
    )
}

/// Which of the user's values are in the bundle.
pub fn disclosure(bundle: &Bundle, is_redacted: bool) -> Vec<String> {
    let shape = "It has the names of tables and columns, counts of rows and of distinct values, and settings.";
    if is_redacted {
        let promise = "It has none of your values, so planning it again may give another plan.";
        return vec![shape.into(), promise.into()];
    }
    let mut values = BTreeSet::new();
    if !bundle.parameters.is_empty() {
        values.insert("the statement's parameters");
    }
    values.extend(bundle.lookups.iter().filter_map(|(_, answer)| match answer {
        Answer::Table(_) => Some("the paths of files"),
        Answer::Stored(_) | Answer::Type(_) => {
            Some("any defaults, checks, comments and enum labels in the schema")
        }
        Answer::View(_) | Answer::Macro(_) => Some("the text of the views and macros that it uses"),
        Answer::Constant(_) => Some("the variables that it reads"),
        Answer::Rows(_) => {
            Some("the results that decide how it binds, such as the columns of a PIVOT")
        }
        Answer::Time(_) => None,
    }));
    let ranges: BTreeSet<_> = bundle.tables.iter().filter_map(ranges_of).collect();
    let values = ["the statement's text"].into_iter().chain(values).map(String::from).chain(ranges);
    let mut lines = vec![shape.into(), "It has no rows, but these values of yours:".to_owned()];
    lines.extend(values.map(|value| format!("- {value}")));
    lines.push("EXPLAIN (DEBUG, REDACT) leaves them out.".into());
    lines
}

fn ranges_of(table: &TableNotes) -> Option<String> {
    let is_known = |at: &usize| {
        [BOUNDS, EXTREMES].iter().any(|kind| {
            let answer =
                table.revealing.get(&format!("{kind} ({} #{at})", table.schema.columns[*at].name));
            answer.is_some_and(|answer| answer.get().contains('{'))
        })
    };
    let known = (0..table.schema.columns.len()).filter(is_known);
    let names: Vec<_> = known.map(|at| table.schema.columns[at].name.as_str()).collect();
    let name = &table.schema.name;
    (!names.is_empty())
        .then(|| format!("the least and greatest values in {name} of {}", names.join(", ")))
}

/// For people to read, and to start a test from.
pub fn schema(bundle: &Bundle) -> String {
    let mut statements = BTreeSet::new();
    for (question, answer) in &bundle.lookups {
        match answer {
            Answer::Stored(tables) => {
                statements.extend(tables.iter().map(|it| create_table(&it.name, &it.definition)));
            }
            Answer::Table(number) => {
                let schema = &bundle.tables[*number].schema;
                let columns = schema.columns.iter().cloned().map(crate::storage::unconstrained);
                let definition =
                    TableDefinition { columns: columns.collect(), ..Default::default() };
                statements.insert(create_table(std::slice::from_ref(&schema.name), &definition));
            }
            Answer::View(view) => {
                _ = statements.insert(format!("CREATE VIEW {} AS {};\n", question.name(), view.sql))
            }
            Answer::Macro(it) => {
                _ = statements.insert(format!("CREATE MACRO {}{};\n", question.name(), it.sql))
            }
            _ => {}
        }
    }
    statements.into_iter().collect()
}

fn create_table(name: &[String], table: &TableDefinition) -> String {
    let name = quoted(name.last().map_or("", String::as_str));
    let names = |positions: &[usize]| {
        positions.iter().map(|&at| quoted(&table.columns[at].name)).collect::<Vec<_>>().join(", ")
    };
    let columns = table.columns.iter().map(|column| {
        let not_null = if column.not_null { " NOT NULL" } else { "" };
        let default =
            column.default.as_ref().map_or(String::new(), |sql| format!(" DEFAULT {sql}"));
        format!("{} {}{not_null}{default}", quoted(&column.name), column.ty)
    });
    let keys = (table.keys.iter()).map(|key| {
        format!("{} ({})", if key.primary { "PRIMARY KEY" } else { "UNIQUE" }, names(&key.columns))
    });
    let checks = table.checks.iter().map(|check| format!("CHECK ({check})"));
    let indexes = table.indexes.iter().map(|index| format!("INDEX ({})", names(&index.columns)));
    let parts: Vec<_> = columns.chain(keys).chain(checks).chain(indexes).collect();
    format!("CREATE TABLE {name} (\n    {}\n);\n", parts.join(",\n    "))
}

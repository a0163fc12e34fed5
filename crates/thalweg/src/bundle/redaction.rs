//! Taking passwords, or all of the user's values, out of a bundle.

use std::sync::Arc;

use thalweg_net::without_passwords;
use thalweg_plan::{Constant, DataType, Field, Result, TableDefinition, Value};
use thalweg_sql::Redactor;

use super::Bundle;
use super::catalog::{Answer, Question};
use super::table::{INDEXES, TableNotes};
use crate::table_functions::converted;

/// A connection string may stand wherever text does, and so may one of `passwords` by itself.
pub fn hide_passwords(bundle: &mut Bundle, passwords: &[String]) {
    let hide = |sql: &mut String| {
        let literals = passwords.iter().map(|it| format!("'{}'", it.replace('\'', "''")));
        *sql = without_passwords(&literals.fold(sql.clone(), |sql, it| sql.replace(&it, "'***'")));
    };
    let hide_in = |constant: &mut Constant| {
        if let (DataType::Varchar, Some(text)) = (&constant.ty, constant.value.as_str()) {
            let is_password = passwords.iter().any(|it| it == text);
            constant.value =
                Value::text(&if is_password { "***".into() } else { without_passwords(text) });
        }
    };
    hide(&mut bundle.statement);
    bundle.parameters.iter_mut().for_each(hide_in);
    for (_, answer) in &mut bundle.lookups {
        match answer {
            Answer::View(view) => hide(&mut Arc::make_mut(view).sql),
            Answer::Macro(definition) => hide(&mut Arc::make_mut(definition).sql),
            Answer::Constant(constant) => hide_in(constant),
            _ => {}
        }
    }
}

pub fn redact(bundle: &mut Bundle) -> Result<()> {
    let redactor = &mut Redactor::default();
    bundle.statement = redactor.sql(&bundle.statement)?;
    bundle.parameters.iter_mut().for_each(|it| redact_constant(redactor, it));
    bundle.lookups.retain(|(_, answer)| !matches!(answer, Answer::Rows(_)));

    // A file's name is a value, so only a stored table keeps its own.
    let mut names: Vec<_> =
        (1..=bundle.tables.len()).map(|number| format!("table {number}")).collect();
    let mut used = vec![false; bundle.tables.len()];
    for (_, answer) in &mut bundle.lookups {
        match answer {
            Answer::Stored(tables) => {
                for table in tables {
                    redact_definition(redactor, Arc::make_mut(&mut table.definition))?;
                    redact_names(redactor, &mut table.name);
                    names[table.rows] = table.name.last().cloned().unwrap_or_default();
                    used[table.rows] = true;
                }
            }
            Answer::Table(number) => used[*number] = true,
            Answer::View(view) => {
                let view = Arc::make_mut(view);
                view.sql = redactor.sql(&view.sql)?;
                redact_names(redactor, &mut view.aliases);
                redact_names(redactor, &mut view.schema);
            }
            Answer::Macro(it) => Arc::make_mut(it).sql = redactor.sql(&it.sql)?,
            Answer::Type(ty) => *ty = redacted_type(redactor, ty),
            Answer::Constant(constant) => redact_constant(redactor, constant),
            Answer::Time(_) | Answer::Rows(_) => {}
        }
    }
    for (question, answer) in &mut bundle.lookups {
        match (question, answer) {
            (Question::Relation(name), Answer::Table(_)) if name.len() == 1 => {
                name[0] = redactor.known(&name[0]).unwrap_or(&name[0]).into();
            }
            (
                Question::Relation(name)
                | Question::StoredTable(name)
                | Question::ReferencingTables(name)
                | Question::Macro(name)
                | Question::Type(name),
                _,
            ) => redact_names(redactor, name),
            (Question::Variable(name), _) => *name = redactor.value(name),
            _ => {}
        }
    }
    let own_names: Vec<_> = (bundle.tables.iter().zip(&used).filter(|(_, is_used)| **is_used))
        .flat_map(|(table, _)| table.schema.columns.iter().map(|it| it.name.clone()))
        .collect();
    for (table, name) in bundle.tables.iter_mut().zip(names) {
        // What a remote database computes has columns that are named for their expressions.
        if table.schema.columns.iter().any(|it| !own_names.contains(&it.name)) {
            (table.schema.columns, table.figures) = Default::default();
        }
        // The size of a series is one of its arguments.
        if matches!(&*table.schema.name, "range" | "generate_series") {
            table.figures.clear();
        }
        table.schema.name = name;
        redact_columns(redactor, table);
        table.revealing.clear();
    }
    Ok(())
}

fn redact_names(redactor: &mut Redactor, names: &mut [String]) {
    names.iter_mut().for_each(|name| *name = redactor.name(name));
}

/// Questions name their columns, and an index may be named after its own.
fn redact_columns(redactor: &mut Redactor, table: &mut TableNotes) {
    for (at, column) in table.schema.columns.iter_mut().enumerate() {
        column.ty = redacted_type(redactor, &column.ty);
        let name = redactor.name(&column.name);
        if name != column.name {
            let (old, new) = (format!("{} #{at}", column.name), format!("{name} #{at}"));
            table.figures = (std::mem::take(&mut table.figures).into_iter())
                .filter(|(question, _)| question != INDEXES)
                .map(|(question, answer)| (question.replace(&old, &new), answer))
                .collect();
            column.name = name;
        }
    }
}

fn redact_definition(redactor: &mut Redactor, table: &mut TableDefinition) -> Result<()> {
    table.comment = None;
    for column in &mut table.columns {
        column.name = redactor.name(&column.name);
        (column.ty, column.comment) = (redacted_type(redactor, &column.ty), None);
    }
    table.indexes.iter_mut().for_each(|index| index.name = redactor.name(&index.name));
    for parent in table.foreign_keys.iter_mut().filter_map(|key| key.table.as_mut()) {
        redact_names(redactor, parent);
    }
    let defaults = table.columns.iter_mut().filter_map(|column| column.default.as_mut());
    defaults.chain(&mut table.checks).try_for_each(|sql| redactor.sql(sql).map(|new| *sql = new))
}

fn redact_constant(redactor: &mut Redactor, constant: &mut Constant) {
    let ty = redacted_type(redactor, &constant.ty);
    let stand_in = redactor.value(&constant.value.display(&constant.ty).to_string());
    let value =
        converted(&Constant::text(&stand_in), &ty).ok().filter(|_| !constant.value.is_null());
    *constant = Constant { value: value.unwrap_or(Value::Null), ty };
}

/// An enum's labels are values.
fn redacted_type(redactor: &mut Redactor, ty: &DataType) -> DataType {
    let mut inner = |ty: &DataType| redacted_type(redactor, ty);
    match ty {
        DataType::Enum(labels) => {
            DataType::Enum(labels.iter().map(|it| redactor.value(it).into()).collect())
        }
        DataType::List(element) => DataType::list(inner(element)),
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|it| Field::new(&it.name, inner(&it.ty))).collect())
        }
        DataType::Map(key, value) => DataType::Map(inner(key).into(), inner(value).into()),
        other => other.clone(),
    }
}

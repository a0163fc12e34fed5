//! Writing a stream to another database.

use std::sync::Arc;

use thalweg_flux::Remote;
use thalweg_plan::{ColumnDefinition, Constant, DataType, Query, Result, TableDefinition, error};
use thalweg_sql::{Attach, IfExists, ObjectKind};

use crate::attached::{self, Intent};
use crate::catalog::{FullName, Object};
use crate::scope::Scope;

/// Columns go by name, and those that the rows lack get their defaults. The rows are committed
/// with the script.
pub fn append(scope: &Scope, database: &Remote, table: &str, mut rows: Query) -> Result<()> {
    let key = format!("{} {}", database.kind, database.address);
    let (session, schema) = scope.snapshot.attached.unnamed_writer(&key, || {
        let on = Constant { value: true.into(), ty: DataType::Boolean };
        let options =
            vec![("type".into(), Constant::text(database.kind)), ("read_write".into(), on)];
        let attach = Attach {
            target: database.address.clone(),
            name: None,
            if_exists: IfExists::Fail,
            options,
        };
        attached::open(scope, database.kind, &attach)
    })?;
    let (schema, table) = table.split_once('.').unwrap_or((&schema, table));
    let name = FullName::of_schema(database.kind, schema).sibling(table);
    if session.get(ObjectKind::Table, &name)?.is_none() {
        let columns = rows
            .output
            .iter()
            .map(|(name, id)| ColumnDefinition::new(name, rows.ir.scalars[*id].ty.clone()));
        let definition =
            TableDefinition { columns: columns.collect(), ..TableDefinition::default() };
        session.create(scope, &name, Object::AttachedTable(Arc::new(definition)))?;
    }

    let definition = session.table(&name)?.definition;
    let mut sources = vec![None; definition.columns.len()];
    for output in &rows.output {
        let known = definition.columns.iter().map(|column| &column.name);
        let position = known.clone().position(|known| known.eq_ignore_ascii_case(&output.0));
        let missing = || {
            error!(Binder, "table \"{table}\" has no column \"{}\"", output.0)
                .suggest(&output.0, known)
        };
        sources[position.ok_or_else(missing)?] = Some(output.clone());
    }
    let omitted: Vec<usize> = (0..sources.len()).filter(|&at| sources[at].is_none()).collect();
    // What stands in the place of an omitted column is never sent.
    let Some(filler) = rows.output.first().cloned() else { return Ok(()) };
    rows.output = sources.into_iter().map(|source| source.unwrap_or(filler.clone())).collect();

    let (mut editor, row) = (session.editor(scope, &name)?, 0..rows.output.len());
    editor.announce(&Intent {
        query: &rows,
        row,
        only_adds: true,
        omitted: &omitted,
        needs_defaults: false,
    })?;
    scope.for_each_batch(rows, |batch| editor.add(batch))?;
    editor.finish()
}

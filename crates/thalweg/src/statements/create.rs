//! CREATE, of every kind of object.

use std::sync::Arc;

use thalweg_plan::{IndexDefinition, Placement, Query, Result, TableDefinition, View, bail};
use thalweg_sql::{Create, IfExists, Object as Definition, ObjectKind};

use super::target::Target;
use super::{index, redefine, scan_of};
use crate::attached::{Intent, not_placeable};
use crate::catalog::{FullName, Object, noun};
use crate::rows::output_fields;
use crate::scope::Scope;
use crate::storage::{Editor, TableData};

pub fn run(scope: &mut Scope, create: Create) -> Result<()> {
    let Create { name, temporary, if_exists, mut object } = create;
    let kind = kind_of(&object);
    let name = match (&object, name.last()) {
        (Definition::Index { table, .. }, Some(index)) => {
            scope.snapshot.require(ObjectKind::Table, table)?.name.sibling(index)
        }
        _ => scope.snapshot.place_for(kind, &name, temporary)?,
    };
    if let (Definition::Table(_, rows), IfExists::Replace) = (&mut object, if_exists)
        && let Some(session) = scope.snapshot.attached.get(&name.database)?
        && let Some(query) = rows.take_if(|query| session.is_read_live_by(query))
    {
        *rows = Some(read_ahead(scope, query)?);
    }
    if !make_room(scope, kind, &name, if_exists)? {
        return Ok(());
    }

    let object = match object {
        Definition::Table(mut definition, rows) => {
            if !name.is_attached() && definition.placement != Placement::default() {
                return Err(not_placeable(&name));
            }
            index::declare(scope, &name, &mut definition)?;
            check_references(&name, &definition)?;
            return put_table(scope, name, definition, |scope, target| {
                copy_rows(scope, rows, target)
            });
        }
        Definition::Schema => Object::Schema,
        Definition::View(view) => {
            let schema = vec![name.database.to_string(), name.schema.to_string()];
            Object::View(Arc::new(View { schema, ..view }))
        }
        Definition::Macro(definition) => Object::Macro(Arc::new(definition)),
        Definition::Type(ty) => Object::Type(ty),
        Definition::Index { table, columns, stored, placement, unique } => {
            let table = scope.snapshot.require(ObjectKind::Table, &table)?.name.clone();
            let name = name.name.to_string();
            let definition = IndexDefinition { name, columns, stored, placement };
            return index::create(scope, table, definition, unique);
        }
    };
    if name.is_attached() {
        return scope.snapshot.attached.writable(&name.database)?.create(scope, &name, object);
    }
    scope.snapshot.put(name, object);
    Ok(())
}

/// Runs a query now, and returns one that gives its rows from memory.
fn read_ahead(scope: &Scope, query: Query) -> Result<Query> {
    let empty = TableData::of_fields("rows", output_fields(&query.ir.scalars, &query.output));
    let mut rows = Editor::new(empty, scope.workspace)?;
    scope.for_each_batch(query, |batch| rows.add(batch))?;
    Ok(scan_of(scope.workspace.table(Arc::new(rows.finish()?))))
}

/// Deals with an object that has the name already. Returns whether to go on.
pub fn make_room(
    scope: &mut Scope,
    kind: ObjectKind,
    name: &FullName,
    if_exists: IfExists,
) -> Result<bool> {
    let Some(existing) = scope.snapshot.lookup(kind, name)? else { return Ok(true) };
    let found = noun(existing.kind());
    match if_exists {
        IfExists::Keep => Ok(false),
        IfExists::Fail => bail!(Catalog, "{found} \"{name}\" already exists"),
        IfExists::Replace if existing.kind() != kind => {
            bail!(Catalog, "cannot replace {found} \"{name}\" with a {}", noun(kind))
        }
        IfExists::Replace => redefine::drop_entry(scope, &existing, false).map(|()| true),
    }
}

/// Makes a table with the rows that `fill` adds. In memory, it replaces any of that name.
pub fn put_table(
    scope: &mut Scope,
    name: FullName,
    definition: TableDefinition,
    fill: impl FnOnce(&Scope, &mut Target) -> Result<()>,
) -> Result<()> {
    let mut target = if name.is_attached() {
        let (definition, sessions) = (Arc::new(definition), &scope.snapshot.attached);
        let table = Object::AttachedTable(definition.clone());
        sessions.writable(&name.database)?.create(scope, &name, table)?;
        Target::attached(scope, &name, definition)?
    } else {
        Target::Memory(Editor::new(TableData::empty(&name.name, definition), scope.workspace)?)
    };
    fill(scope, &mut target)?;
    if let Some(table) = target.finish()? {
        scope.snapshot.put_table(name, table);
    }
    Ok(())
}

pub fn copy_rows(scope: &Scope, rows: Option<Query>, target: &mut Target) -> Result<()> {
    let Some(query) = rows else { return Ok(()) };
    let row = 0..query.output.len();
    target.announce(&Intent {
        query: &query,
        row,
        only_adds: true,
        omitted: &[],
        needs_defaults: false,
    })?;
    scope.for_each_batch(query, |batch| target.add(batch))
}

/// Those who change a database cannot see the rows of another, and so would not keep its keys.
pub fn check_references(name: &FullName, definition: &TableDefinition) -> Result<()> {
    let referenced = definition.foreign_keys.iter().filter_map(|key| key.table.as_deref());
    for parent in referenced.filter_map(FullName::from_parts) {
        if !parent.database.eq_ignore_ascii_case(&name.database) {
            let is_temporary = parent.is_temporary() || name.is_temporary();
            let reason =
                if is_temporary { "only one is temporary" } else { "it is in another database" };
            bail!(Binder, "\"{name}\" cannot reference \"{parent}\", as {reason}");
        }
        if parent.is(name) {
            bail!(Catalog, "\"{name}\" cannot reference the table that it replaces");
        }
    }
    Ok(())
}

fn kind_of(definition: &Definition) -> ObjectKind {
    match definition {
        Definition::Schema => ObjectKind::Schema,
        Definition::Table(..) => ObjectKind::Table,
        Definition::View(_) => ObjectKind::View,
        Definition::Macro(_) => ObjectKind::Macro,
        Definition::Type(_) => ObjectKind::Type,
        Definition::Index { .. } => ObjectKind::Index,
    }
}

//! CREATE, of every kind of object.

use std::sync::Arc;

use thalweg_plan::{IndexDefinition, Query, Result, TableDefinition, View, bail};
use thalweg_sql::{Create, IfExists, Object as Definition, ObjectKind};

use super::{index, redefine};
use crate::catalog::{FullName, Object, noun};
use crate::scope::Scope;
use crate::storage::{Editor, TableData};

pub fn run(scope: &mut Scope, create: Create) -> Result<()> {
    let Create { name, temporary, if_exists, object } = create;
    let kind = kind_of(&object);
    let name = match (&object, name.last()) {
        (Definition::Index { table, .. }, Some(index)) => {
            scope.snapshot.require_table(table)?.0.sibling(index)
        }
        _ => scope.snapshot.place_for(kind, &name, temporary)?,
    };
    if !make_room(scope, kind, &name, if_exists)? {
        return Ok(());
    }

    let object = match object {
        Definition::Table(mut definition, rows) => {
            index::declare(scope, &name, &mut definition)?;
            check_references(&name, &definition)?;
            let table = filled_table(scope, &name, definition, rows)?;
            scope.snapshot.put_table(name, table);
            return Ok(());
        }
        Definition::Schema => Object::Schema,
        Definition::View(view) => {
            let schema = vec![name.database().into(), name.schema.to_string()];
            Object::View(Arc::new(View { schema, ..view }))
        }
        Definition::Macro(definition) => Object::Macro(Arc::new(definition)),
        Definition::Type(ty) => Object::Type(ty),
        Definition::Index { table, columns, stored, unique } => {
            let table = scope.snapshot.require_table(&table)?.0.clone();
            let definition = IndexDefinition { name: name.name.to_string(), columns, stored };
            return index::create(scope, table, definition, unique);
        }
    };
    scope.snapshot.put(name, object);
    Ok(())
}

/// Deals with an object that has the name already. Returns whether to go on.
pub fn make_room(
    scope: &mut Scope,
    kind: ObjectKind,
    name: &FullName,
    if_exists: IfExists,
) -> Result<bool> {
    let Some(existing) = scope.snapshot.get(kind, name).cloned() else { return Ok(true) };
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

pub fn filled_table(
    scope: &Scope,
    name: &FullName,
    definition: TableDefinition,
    rows: Option<Query>,
) -> Result<TableData> {
    let mut editor = Editor::new(TableData::empty(&name.name, definition), scope.workspace)?;
    if let Some(query) = rows {
        scope.for_each_batch(query, |batch| editor.add(batch))?;
    }
    editor.finish()
}

/// Other connections could not see a temporary table's rows, and so would not keep its keys.
pub fn check_references(name: &FullName, definition: &TableDefinition) -> Result<()> {
    let referenced = definition.foreign_keys.iter().filter_map(|key| key.table.as_deref());
    for parent in referenced.filter_map(FullName::from_parts) {
        if parent.temporary != name.temporary {
            bail!(Binder, "\"{name}\" cannot reference \"{parent}\", as only one is temporary");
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

//! ALTER and DROP.

use thalweg_plan::{Query, Result, TableDefinition, bail, error};
use thalweg_sql::{IfExists, ObjectKind};

use super::create::{check_references, filled_table, make_room};
use super::index;
use crate::catalog::{Entry, FullName, Index, MAIN_SCHEMA, Object, noun};
use crate::scope::Scope;

pub fn alter_table(
    scope: &mut Scope,
    name: &[String],
    definition: TableDefinition,
    rows: Option<Query>,
) -> Result<()> {
    let (name, table) = scope.snapshot.require_table(name)?;
    let (name, old) = (name.clone(), table.data.clone());
    check_references(&name, &definition)?;
    check_dependents_survive(scope, &name, old.definition(), &definition)?;
    let table = match rows {
        None => old.redefined(&name.name, definition, scope.workspace)?,
        rows => filled_table(scope, &name, definition, rows)?,
    };
    scope.snapshot.put_table(name, table);
    Ok(())
}

/// Indexes and other tables' foreign keys name columns by position, which must keep its meaning.
fn check_dependents_survive(
    scope: &Scope,
    name: &FullName,
    old: &TableDefinition,
    new: &TableDefinition,
) -> Result<()> {
    let has_lost_columns = new.columns.len() < old.columns.len();
    let stays = |&at: &usize| {
        let (old, new) = (&old.columns[at], new.columns.get(at));
        new.is_some_and(|new| new.ty == old.ty && (new.name == old.name || !has_lost_columns))
    };
    for index in &old.indexes {
        if !index.columns.iter().chain(&index.stored).all(stays) {
            bail!(Catalog, "cannot alter \"{name}\": index \"{}\" depends on it", index.name);
        }
    }
    for (child, table) in scope.snapshot.referencing(name) {
        let keys = table.data.definition().foreign_keys.iter();
        let mut keys = keys.filter(|key| key.table.as_ref() == Some(&name.parts()));
        if !keys.all(|key| key.referenced.iter().all(stays)) {
            bail!(Catalog, "cannot alter \"{name}\": table \"{child}\" references it");
        }
    }
    Ok(())
}

pub fn rename(scope: &mut Scope, kind: ObjectKind, name: &[String], new_name: &str) -> Result<()> {
    // ALTER TABLE renames views too.
    let entry = match scope.snapshot.find(kind, name) {
        Some(entry) if kind == ObjectKind::Table => entry.clone(),
        _ => scope.snapshot.require(kind, name)?.clone(),
    };
    if kind == ObjectKind::Schema {
        bail!(NotImplemented, "renaming a schema is not supported");
    }
    check_unreferenced(scope, &entry, "rename")?;
    let new_name = entry.name.sibling(new_name);
    scope.snapshot.remove(&entry);
    make_room(scope, kind, &new_name, IfExists::Fail)?;

    if let Object::Index(index) = &entry.object {
        index::rename(scope, &entry.name, index, &new_name.name)?;
    }
    let Some(table) = entry.table() else {
        scope.snapshot.put(new_name, entry.object.clone());
        return Ok(());
    };
    for (entry, index) in scope.snapshot.indexes_on(&entry.name) {
        let index = Index { table: new_name.clone(), ..index };
        scope.snapshot.put(entry.name.clone(), Object::Index(index));
    }
    let definition = TableDefinition::clone(table.data.definition());
    let data = table.data.redefined(&new_name.name, definition, scope.workspace)?;
    scope.snapshot.put_table(new_name, data);
    Ok(())
}

pub fn drop(scope: &mut Scope, kind: ObjectKind, name: &[String], cascade: bool) -> Result<()> {
    let entry = scope.snapshot.require(kind, name)?.clone();
    drop_entry(scope, &entry, cascade)
}

pub fn drop_entry(scope: &mut Scope, entry: &Entry, cascade: bool) -> Result<()> {
    match &entry.object {
        Object::Schema => return drop_schema(scope, entry, cascade),
        Object::Table(_) => {
            check_unreferenced(scope, entry, "drop")?;
            for (index, _) in scope.snapshot.indexes_on(&entry.name) {
                scope.snapshot.remove(&index);
            }
        }
        Object::Index(index) => index::detach(scope, &entry.name, index)?,
        _ => {}
    }
    scope.snapshot.remove(entry);
    Ok(())
}

fn drop_schema(scope: &mut Scope, schema: &Entry, cascade: bool) -> Result<()> {
    let name = &schema.name;
    if &*name.schema == MAIN_SCHEMA {
        bail!(Catalog, "cannot drop schema \"{MAIN_SCHEMA}\"");
    }
    let inside: Vec<_> =
        scope.snapshot.entries().filter(|entry| entry.name.is_beside(name)).cloned().collect();
    if !cascade && let Some(entry) = inside.iter().find(|it| it.kind() != ObjectKind::Schema) {
        let (kind, member) = (noun(entry.kind()), &entry.name.name);
        let error = error!(Catalog, "cannot drop schema \"{name}\": it holds {kind} \"{member}\"");
        return Err(error.with_hint("use DROP SCHEMA ... CASCADE to drop all that it holds"));
    }
    inside.iter().for_each(|entry| scope.snapshot.remove(entry));
    inside.iter().try_for_each(|entry| check_unreferenced(scope, entry, "drop"))?;
    if scope.snapshot.current_schema == name.schema {
        scope.snapshot.current_schema = MAIN_SCHEMA.into();
    }
    Ok(())
}

fn check_unreferenced(scope: &Scope, entry: &Entry, action: &str) -> Result<()> {
    match entry.table().and_then(|_| scope.snapshot.referencing(&entry.name).next()) {
        Some((child, _)) => {
            bail!(Catalog, "cannot {action} \"{}\": table \"{child}\" references it", entry.name)
        }
        None => Ok(()),
    }
}

//! ALTER and DROP.

use thalweg_plan::{Result, TableDefinition, bail, error};
use thalweg_sql::{AlterTable, Alteration, IfExists, ObjectKind, Place};

use super::create::{check_references, copy_rows, make_room, put_table};
use super::index;
use crate::attached::not_placeable;
use crate::catalog::{Entry, FullName, Index, Object, noun};
use crate::scope::Scope;

pub fn alter_table(scope: &mut Scope, alter: AlterTable) -> Result<()> {
    let name = scope.snapshot.require(ObjectKind::Table, &alter.table)?.name.clone();
    if name.is_attached() {
        return scope.snapshot.attached.writable(&name.database)?.alter(scope, &name, alter);
    }
    let AlterTable { alteration, definition, rows, .. } = alter;
    if matches!(alteration, Alteration::PartitionBy(_) | Alteration::SortBy(_)) {
        bail!(
            Binder,
            "\"{name}\" is in memory, and only a lake's tables are partitioned or sorted"
        );
    }
    let old = scope.snapshot.table_in_memory(&name, "this change")?.data.clone();
    check_references(&name, &definition)?;
    check_dependents_survive(scope, &name, old.definition(), &definition)?;
    if rows.is_some() {
        return put_table(scope, name, definition, |scope, target| copy_rows(scope, rows, target));
    }
    let table = old.redefined(&name.name, definition, scope.workspace)?;
    scope.snapshot.put_table(name, table);
    Ok(())
}

pub fn place(scope: &Scope, place: Place) -> Result<()> {
    if place.if_exists && scope.snapshot.find(place.kind, &place.name)?.is_none() {
        return Ok(());
    }
    let entry = scope.snapshot.require(place.kind, &place.name)?;
    if !entry.name.is_attached() {
        return Err(not_placeable(&entry.name));
    }
    scope.snapshot.attached.writable(&entry.name.database)?.place(&entry, place)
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
    let entry = match scope.snapshot.find(kind, name)? {
        Some(entry) if kind == ObjectKind::Table => entry,
        _ => scope.snapshot.require(kind, name)?,
    };
    if kind == ObjectKind::Schema {
        bail!(NotImplemented, "renaming a schema is not supported");
    }
    check_unreferenced(scope, &entry, "rename")?;
    let new_name = entry.name.sibling(new_name);
    if new_name.is_attached() {
        if !new_name.is(&entry.name) {
            make_room(scope, kind, &new_name, IfExists::Fail)?;
        }
        let session = scope.snapshot.attached.writable(&new_name.database)?;
        return session.rename(scope, &entry, &new_name.name);
    }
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
    let entry = scope.snapshot.require(kind, name)?;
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
        Object::AttachedTable(_) => check_unreferenced(scope, entry, "drop")?,
        Object::Index(index) if !entry.name.is_attached() => {
            index::detach(scope, &entry.name, index)?
        }
        _ => {}
    }
    remove(scope, entry)
}

fn remove(scope: &mut Scope, entry: &Entry) -> Result<()> {
    if entry.name.is_attached() {
        return scope.snapshot.attached.writable(&entry.name.database)?.remove(scope, entry);
    }
    scope.snapshot.remove(entry);
    Ok(())
}

fn drop_schema(scope: &mut Scope, schema: &Entry, cascade: bool) -> Result<()> {
    let name = &schema.name;
    let default = scope.snapshot.default_schema(&name.database).filter(|it| !it.is(name));
    let default =
        default.ok_or_else(|| error!(Catalog, "cannot drop schema \"{}\"", name.schema))?;
    let mut inside = match scope.snapshot.attached.get(&name.database)? {
        Some(session) => session.entries()?,
        None => scope.snapshot.entries().cloned().collect(),
    };
    inside.retain(|entry| entry.name.is_beside(name) && entry.kind() != ObjectKind::Schema);
    if !cascade && let Some(entry) = inside.first() {
        let (kind, member) = (noun(entry.kind()), &entry.name.name);
        let error = error!(Catalog, "cannot drop schema \"{name}\": it holds {kind} \"{member}\"");
        return Err(error.with_hint("use DROP SCHEMA ... CASCADE to drop all that it holds"));
    }
    inside.iter().try_for_each(|entry| remove(scope, entry))?;
    remove(scope, schema)?;
    inside.iter().try_for_each(|entry| check_unreferenced(scope, entry, "drop"))?;
    if scope.snapshot.current_schema.is(name) {
        scope.snapshot.current_schema = default;
    }
    Ok(())
}

fn check_unreferenced(scope: &Scope, entry: &Entry, action: &str) -> Result<()> {
    let child = match (entry.kind(), scope.snapshot.attached.get(&entry.name.database)?) {
        (ObjectKind::Table, Some(session)) => session.referencing(&entry.name).pop(),
        (ObjectKind::Table, None) => {
            scope.snapshot.referencing(&entry.name).next().map(|it| it.0.clone())
        }
        _ => None,
    };
    match child {
        Some(child) => {
            bail!(Catalog, "cannot {action} \"{}\": table \"{child}\" references it", entry.name)
        }
        None => Ok(()),
    }
}

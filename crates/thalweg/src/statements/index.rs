//! An index is a name in its table's schema, and a part of that table's definition.

use thalweg_plan::{IndexDefinition, Key, Placement, Result, TableDefinition, bail};
use thalweg_sql::{IfExists, ObjectKind};

use super::create::make_room;
use crate::attached::not_placeable;
use crate::catalog::{FullName, Index, Object};
use crate::scope::Scope;

pub fn create(
    scope: &mut Scope,
    table: FullName,
    index: IndexDefinition,
    unique: bool,
) -> Result<()> {
    if table.is_attached() {
        let session = scope.snapshot.attached.writable(&table.database)?;
        return session.create_index(scope, &table, index, unique);
    }
    let name = table.sibling(&index.name);
    check_unplaced(&name, &index)?;
    redefine(scope, &table, |definition| {
        if unique {
            definition.keys.push(Key { columns: index.columns.clone(), primary: false });
        }
        definition.indexes.push(index);
    })?;
    scope.snapshot.put(name, Object::Index(Index { table, unique }));
    Ok(())
}

/// Names the indexes that CREATE TABLE declares, where it does not. Those in memory are entered in
/// the schema.
pub fn declare(
    scope: &mut Scope,
    table: &FullName,
    definition: &mut TableDefinition,
) -> Result<()> {
    let mut declared: Vec<FullName> = Vec::new();
    for index in &mut definition.indexes {
        if index.name.is_empty() {
            let columns = index.columns.iter().map(|&at| definition.columns[at].name.as_str());
            let stem = format!("{}_{}_idx", table.name, columns.collect::<Vec<_>>().join("_"));
            let is_free = |name: &String| {
                let name = table.sibling(name);
                !declared.iter().any(|other| other.is(&name))
                    && !matches!(scope.snapshot.lookup(ObjectKind::Index, &name), Ok(Some(_)))
            };
            let numbered = (1_u64..).map(|number| format!("{stem}{number}"));
            index.name =
                [stem.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        }
        let name = table.sibling(&index.name);
        make_room(scope, ObjectKind::Index, &name, IfExists::Fail)?;
        if declared.iter().any(|other| other.is(&name)) {
            bail!(Catalog, "index \"{name}\" already exists");
        }
        if !table.is_attached() {
            check_unplaced(&name, index)?;
            let entry = Index { table: table.clone(), unique: false };
            scope.snapshot.put(name.clone(), Object::Index(entry));
        }
        declared.push(name);
    }
    Ok(())
}

fn check_unplaced(name: &FullName, index: &IndexDefinition) -> Result<()> {
    if index.placement == Placement::default() { Ok(()) } else { Err(not_placeable(name)) }
}

/// Takes an index out of its table's definition.
pub fn detach(scope: &mut Scope, name: &FullName, index: &Index) -> Result<()> {
    if index.unique
        && let Some((child, _)) = scope.snapshot.referencing(&index.table).next()
    {
        bail!(Catalog, "cannot drop \"{name}\": \"{child}\" references its table");
    }
    redefine(scope, &index.table, |TableDefinition { indexes, keys, .. }| {
        for dropped in indexes.extract_if(.., |it| *it.name == *name.name) {
            let own = keys.iter().rposition(|key| !key.primary && key.columns == dropped.columns);
            if let Some(own) = own.filter(|_| index.unique) {
                keys.remove(own);
            }
        }
    })
}

pub fn rename(scope: &mut Scope, name: &FullName, index: &Index, new_name: &str) -> Result<()> {
    redefine(scope, &index.table, |definition| {
        let own = definition.indexes.iter_mut().filter(|it| *it.name == *name.name);
        own.for_each(|index| index.name = new_name.into());
    })
}

fn redefine(
    scope: &mut Scope,
    table: &FullName,
    change: impl FnOnce(&mut TableDefinition),
) -> Result<()> {
    let data = &scope.snapshot.table_in_memory(table, "an index")?.data;
    let mut definition = TableDefinition::clone(data.definition());
    change(&mut definition);
    let data = data.redefined(&table.name, definition, scope.workspace)?;
    scope.snapshot.put_table(table.clone(), data);
    Ok(())
}

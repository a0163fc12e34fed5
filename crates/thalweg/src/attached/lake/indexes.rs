//! The statements on a lake's indexes, and those that say where files are.

use std::sync::Arc;

use thalweg_lake::indexes::Index;
use thalweg_lake::objects::{Key, Objects, Table};
use thalweg_plan::{IndexDefinition, Result, bail, error};
use thalweg_sql::{ObjectKind, Place};

use super::session::LakeSession;
use crate::catalog::{Entry, FullName};
use crate::scope::Scope;
use crate::table_functions::converted;

pub fn definitions(objects: &Objects, table: &Table) -> Vec<IndexDefinition> {
    let definition = |(stored, index): (&Arc<Table>, &Index)| IndexDefinition {
        name: index.name.clone(),
        columns: table.positions(&index.columns).unwrap_or_default(),
        stored: index.stored.iter().filter_map(|&column| table.position(column)).collect(),
        placement: stored.places.table.clone(),
    };
    objects.indexes_on(table.id).map(definition).collect()
}

impl LakeSession {
    pub fn add_index(
        &self,
        scope: &Scope,
        table: &FullName,
        definition: IndexDefinition,
        unique: bool,
    ) -> Result<()> {
        let IndexDefinition { name, columns, stored, placement } = definition;
        let mut table = Table::clone(&*self.find_table(table)?);
        let [columns, stored] = [columns, stored]
            .map(|positions| positions.iter().map(|&at| table.columns[at].id).collect::<Vec<_>>());
        let index = Index { name, table: table.id, columns, stored, unique };
        self.define(|transaction| {
            if unique {
                table.constraints.keys.push(Key { columns: index.columns.clone(), primary: false });
                let table = transaction.put_table(table)?;
                transaction.check_rows(&table, &[], scope)?;
            }
            transaction.create_index(index, placement)
        })
    }

    /// Drops the key that an index came with, if it did and is still there.
    pub fn drop_key_of_index(&self, name: &FullName) -> Result<()> {
        let objects = self.objects();
        let index = objects.find_index(&name.schema, &name.name).and_then(|it| it.index.as_ref());
        let Some(index) = index.filter(|index| index.unique) else { return Ok(()) };
        if let Some(child) = objects.referencing(index.table).find(|it| it.id != index.table) {
            bail!(Catalog, "cannot drop \"{name}\": \"{}\" references its table", child.name);
        }
        let mut table = Table::clone(&objects.tables[&index.table]);
        let keys = &mut table.constraints.keys;
        if let Some(own) = keys.iter().rposition(|key| !key.primary && key.columns == index.columns)
        {
            keys.remove(own);
        }
        self.define(|transaction| transaction.put_table(table).map(drop))
    }

    /// The table that holds the rows of an index.
    pub fn find_index(&self, name: &FullName) -> Result<Arc<Table>> {
        let stored = self.objects().find_index(&name.schema, &name.name).cloned();
        stored.ok_or_else(|| error!(Catalog, "index \"{name}\" does not exist"))
    }

    pub fn set_placement(&self, entry: &Entry, place: Place) -> Result<()> {
        let table = match entry.kind() {
            ObjectKind::Index => self.find_index(&entry.name)?,
            _ => self.find_table(&entry.name)?,
        };
        let partition = place.partition.map(|(at, value)| {
            table.partition_value(at, &converted(&value, &table.columns[at].ty)?)
        });
        let partition = partition.transpose()?;
        let placement = place.change.applied_to(&table.placement(partition.as_ref()));
        self.define(|transaction| transaction.place(&table, partition, placement))
    }
}

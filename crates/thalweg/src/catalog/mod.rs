//! The named objects of a database, and the transactions that change them.
//!
//! A [`Snapshot`] is a cheap immutable copy of all objects with their rows. A statement changes a
//! copy of its transaction's, which takes its place only if the statement succeeds.

mod lookup;
mod names;
mod transaction;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use thalweg_plan::{DataType, Macro, Result, StoredTable, Table, TableDefinition, View, error};
use thalweg_sql::ObjectKind;

pub use self::names::*;
pub use self::transaction::Transaction;
use crate::attached::Sessions;
use crate::engine::Workspace;
use crate::storage::TableData;

#[derive(Clone, Debug)]
pub struct Snapshot {
    shared: Objects,
    /// Those of one connection.
    temporary: Objects,
    /// Shared by all copies, and so changed in place.
    pub attached: Arc<Sessions>,
    pub current_schema: FullName,
    /// When its transaction began, in microseconds since 1970.
    pub taken_at: i64,
}

pub type Objects = Arc<BTreeMap<ObjectKey, Arc<Entry>>>;

#[derive(Debug)]
pub struct Entry {
    pub name: FullName,
    pub object: Object,
}

#[derive(Clone, Debug)]
pub enum Object {
    Schema,
    Table(TableVersion),
    /// A table whose rows its database's session has.
    AttachedTable(Arc<TableDefinition>),
    View(Arc<View>),
    Macro(Arc<Macro>),
    Type(DataType),
    Index(Index),
}

#[derive(Clone, Debug)]
pub struct TableVersion {
    pub data: Arc<TableData>,
    /// What plans read, which keeps the samples that they take.
    planned: OnceLock<Arc<dyn Table>>,
}

/// The index itself is in the table, under the same name.
#[derive(Clone, Debug)]
pub struct Index {
    pub table: FullName,
    pub unique: bool,
}

impl Snapshot {
    /// The objects of a new database.
    pub fn initial_objects() -> Objects {
        let main = Entry {
            name: FullName::of_schema(MEMORY_DATABASE, MAIN_SCHEMA),
            object: Object::Schema,
        };
        Arc::new([(main.key(), Arc::new(main))].into())
    }

    /// The objects in memory: the temporary ones first, as they hide their namesakes.
    pub fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.temporary.values().chain(self.shared.values())
    }

    pub fn tables(&self) -> impl Iterator<Item = (&FullName, &TableVersion)> {
        self.entries().filter_map(|entry| Some((&entry.name, entry.table()?)))
    }

    /// Whatever has this name in memory, among the objects that `kind` shares names with.
    pub fn get(&self, kind: ObjectKind, name: &FullName) -> Option<&Arc<Entry>> {
        let objects = if name.is_temporary() { &self.temporary } else { &self.shared };
        objects.get(&name.key(kind)).filter(|_| !name.is_attached())
    }

    /// A table that must be in memory, as it is for `purpose`.
    pub fn table_in_memory(&self, name: &FullName, purpose: &str) -> Result<&TableVersion> {
        self.get(ObjectKind::Table, name).and_then(|entry| entry.table()).ok_or_else(|| {
            error!(NotImplemented, "{purpose} needs a table in memory, and \"{name}\" is not one")
        })
    }

    pub fn put(&mut self, name: FullName, object: Object) {
        let entry = Entry { name, object };
        self.objects_mut(&entry.name).insert(entry.key(), Arc::new(entry));
    }

    pub fn put_table(&mut self, name: FullName, data: TableData) {
        self.put(name, Object::Table(TableVersion::new(data)));
    }

    pub fn remove(&mut self, entry: &Entry) {
        self.objects_mut(&entry.name).remove(&entry.key());
    }

    /// The other tables that have a foreign key to `table`.
    pub fn referencing(
        &self,
        table: &FullName,
    ) -> impl Iterator<Item = (&FullName, &TableVersion)> {
        self.tables().filter(move |(_, other)| other.referenced().any(|name| name.is(table)))
    }

    pub fn indexes_on(&self, table: &FullName) -> Vec<(Arc<Entry>, Index)> {
        let index = |entry: &Arc<Entry>| match &entry.object {
            Object::Index(index) if index.table.is(table) => Some((entry.clone(), index.clone())),
            _ => None,
        };
        self.entries().filter_map(index).collect()
    }

    fn objects_mut(&mut self, name: &FullName) -> &mut BTreeMap<ObjectKey, Arc<Entry>> {
        Arc::make_mut(if name.is_temporary() { &mut self.temporary } else { &mut self.shared })
    }
}

impl Entry {
    pub fn kind(&self) -> ObjectKind {
        match self.object {
            Object::Schema => ObjectKind::Schema,
            Object::Table(_) | Object::AttachedTable(_) => ObjectKind::Table,
            Object::View(_) => ObjectKind::View,
            Object::Macro(_) => ObjectKind::Macro,
            Object::Type(_) => ObjectKind::Type,
            Object::Index(_) => ObjectKind::Index,
        }
    }

    pub fn table(&self) -> Option<&TableVersion> {
        if let Object::Table(table) = &self.object { Some(table) } else { None }
    }

    /// Of a table in any database.
    pub fn definition(&self) -> Option<&Arc<TableDefinition>> {
        match &self.object {
            Object::Table(table) => Some(table.data.definition()),
            Object::AttachedTable(definition) => Some(definition),
            _ => None,
        }
    }

    pub fn is_relation(&self) -> bool {
        matches!(self.kind(), ObjectKind::Table | ObjectKind::View)
    }

    fn key(&self) -> ObjectKey {
        self.name.key(self.kind())
    }
}

impl TableVersion {
    fn new(data: TableData) -> TableVersion {
        TableVersion { data: Arc::new(data), planned: OnceLock::new() }
    }

    pub fn stored(&self, name: &FullName, workspace: &Workspace) -> StoredTable {
        let rows = self.planned.get_or_init(|| workspace.table(self.data.clone())).clone();
        let definition = self.data.definition().clone();
        StoredTable { name: name.parts(), definition, rows, replaces_whole_rows: false }
    }

    /// The other tables that this one has a foreign key to.
    pub fn referenced(&self) -> impl Iterator<Item = FullName> + '_ {
        let foreign_keys = self.data.definition().foreign_keys.iter();
        foreign_keys.filter_map(|key| FullName::from_parts(key.table.as_ref()?))
    }
}

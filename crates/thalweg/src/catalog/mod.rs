//! The named objects of a database, and the transactions that change them.
//!
//! A [`Snapshot`] is a cheap immutable copy of all objects with their rows. A statement changes a
//! copy of its transaction's, which takes its place only if the statement succeeds.

mod names;
mod transaction;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use thalweg_plan::{DataType, Macro, StoredTable, Table, View};
use thalweg_sql::ObjectKind;

pub use self::names::*;
pub use self::transaction::Transaction;
use crate::engine::Workspace;
use crate::storage::TableData;

#[derive(Clone, Debug)]
pub struct Snapshot {
    shared: Objects,
    /// Those of one connection.
    temporary: Objects,
    pub current_schema: Arc<str>,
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
        let main = Entry { name: FullName::of_schema(MAIN_SCHEMA), object: Object::Schema };
        Arc::new([(main.key(), Arc::new(main))].into())
    }

    /// The temporary objects first, as they hide their namesakes.
    pub fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.temporary.values().chain(self.shared.values())
    }

    pub fn tables(&self) -> impl Iterator<Item = (&FullName, &TableVersion)> {
        self.entries().filter_map(|entry| Some((&entry.name, entry.table()?)))
    }

    /// Whatever has this name among the objects that `kind` shares names with.
    pub fn get(&self, kind: ObjectKind, name: &FullName) -> Option<&Arc<Entry>> {
        if name.temporary { &self.temporary } else { &self.shared }.get(&name.key(kind))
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
        Arc::make_mut(if name.temporary { &mut self.temporary } else { &mut self.shared })
    }
}

impl Entry {
    pub fn kind(&self) -> ObjectKind {
        match self.object {
            Object::Schema => ObjectKind::Schema,
            Object::Table(_) => ObjectKind::Table,
            Object::View(_) => ObjectKind::View,
            Object::Macro(_) => ObjectKind::Macro,
            Object::Type(_) => ObjectKind::Type,
            Object::Index(_) => ObjectKind::Index,
        }
    }

    pub fn table(&self) -> Option<&TableVersion> {
        if let Object::Table(table) = &self.object { Some(table) } else { None }
    }

    pub fn is_relation(&self) -> bool {
        matches!(self.object, Object::Table(_) | Object::View(_))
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
        StoredTable { name: name.parts(), definition: self.data.definition().clone(), rows }
    }

    /// The other tables that this one has a foreign key to.
    pub fn referenced(&self) -> impl Iterator<Item = FullName> + '_ {
        let foreign_keys = self.data.definition().foreign_keys.iter();
        foreign_keys.filter_map(|key| FullName::from_parts(key.table.as_ref()?))
    }
}

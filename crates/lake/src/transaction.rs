//! One transaction: a snapshot, and the changes that it will commit together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use thalweg_files::Files;
use thalweg_plan::{Result, bail, error};
use uuid::Uuid;

use crate::catalog::StoredPath;
use crate::catalog::options::Options;
use crate::catalog::snapshots::{CommitMessage, Snapshot};
use crate::indexes::{self, upkeep, upkeep::Upkeep};
use crate::model::{
    ColumnId, NewFile, ObjectId, PartitionKey, PartitionSpec, SnapshotId, SortKey, SortSpec,
};
use crate::objects::{Macro, Objects, Overload, Schema, Table, Tags, View, same_name};
use crate::rows::keys::{self, NewKeys};
use crate::rows::reading::{Within, for_each_batch};
use crate::rows::{Editor, Edits, TableVersion};
use crate::{Host, Lake, commit};

/// It holds no lock. Dropping it rolls it back, and removes the files that it wrote.
pub struct Transaction {
    pub(crate) lake: Arc<Lake>,
    pub(crate) snapshot: Snapshot,
    /// The definitions at the snapshot.
    pub(crate) base: Arc<Objects>,
    pub(crate) objects: Arc<Objects>,
    /// The tables that have been created, altered or edited.
    pub(crate) changed: BTreeMap<ObjectId, Arc<TableVersion>>,
    /// The tables that have been read. Ordinals mean the same only within one version.
    read: HashMap<ObjectId, Arc<TableVersion>>,
    /// For some tables, the columns in which no concurrent commit may add what this one adds.
    pub(crate) identities: HashMap<ObjectId, Vec<ColumnId>>,
    /// The indexes that the commit leaves current.
    pub(crate) upkeep: Vec<Upkeep>,
    pub(crate) written: Written,
    pub(crate) message: CommitMessage,
    options: Option<Options>,
    last_id: ObjectId,
}

/// Files that no snapshot names yet, and that go unless one comes to.
pub(crate) struct Written {
    store: Files,
    paths: Vec<String>,
}

impl Written {
    pub fn push(&mut self, path: String) {
        self.paths.push(path);
    }

    /// Spares the files for which `is_named` holds.
    pub fn keep(&mut self, is_named: impl Fn(&str) -> bool) {
        self.paths.retain(|path| !is_named(path));
    }
}

impl Drop for Written {
    fn drop(&mut self) {
        // A file that cannot be removed now is an orphan, which a clean-up finds.
        if !self.paths.is_empty() {
            self.store.remove(&self.paths).ok();
        }
    }
}

impl Transaction {
    pub(crate) fn new(lake: Arc<Lake>, snapshot: Snapshot, objects: Arc<Objects>) -> Transaction {
        Transaction {
            written: Written { store: lake.store.clone(), paths: Vec::new() },
            lake,
            snapshot,
            base: objects.clone(),
            objects,
            changed: BTreeMap::new(),
            read: HashMap::default(),
            identities: HashMap::default(),
            upkeep: Vec::new(),
            message: CommitMessage::default(),
            options: None,
            last_id: 0,
        }
    }

    pub fn snapshot_id(&self) -> SnapshotId {
        self.snapshot.id
    }

    pub fn objects(&self) -> &Arc<Objects> {
        &self.objects
    }

    pub fn table(&self, schema: &str, name: &str) -> Result<Arc<Table>> {
        self.objects.table(schema, name).cloned().ok_or_else(|| {
            let known = self.objects.own_tables().map(|table| &table.name);
            error!(Catalog, "table \"{schema}.{name}\" does not exist").suggest(name, known)
        })
    }

    pub(crate) fn schema(&self, name: &str) -> Result<Arc<Schema>> {
        let schema = self.objects.schema(name).cloned();
        schema.ok_or_else(|| error!(Catalog, "schema \"{name}\" does not exist"))
    }

    /// The table's rows as this transaction sees them now.
    pub fn version(&mut self, table: &Arc<Table>) -> Result<Arc<TableVersion>> {
        if let Some(version) = self.changed.get(&table.id).or_else(|| self.read.get(&table.id)) {
            return Ok(version.clone());
        }
        let version = self.lake.version_at(table, self.snapshot.id)?;
        self.read.insert(table.id, version.clone());
        Ok(version)
    }

    pub fn editor<'a>(&mut self, table: &Arc<Table>, host: &'a dyn Host) -> Result<Editor<'a>> {
        Editor::new(self.lake.clone(), self.version(table)?, self.options()?, host)
    }

    /// Makes it a conflict if another transaction adds a row that equals one of our new ones in
    /// `columns`, NULLs included. The search is narrowed by the first of them.
    pub fn identify_rows_by(&mut self, table: &Table, columns: &[usize]) {
        self.identities.insert(table.id, columns.iter().map(|&at| table.columns[at].id).collect());
    }

    pub fn create_schema(&mut self, name: &str) -> Result<()> {
        if same_name(name, indexes::SCHEMA) {
            bail!(Catalog, "the name \"{name}\" is reserved for the schema of a lake's indexes");
        }
        self.put_schema(name);
        Ok(())
    }

    pub(crate) fn put_schema(&mut self, name: &str) -> Arc<Schema> {
        let (id, uuid) = (self.new_id(), Uuid::now_v7().to_string());
        let schema =
            Schema { id, name: name.into(), tags: Tags::new(), path: folder(name, &uuid), uuid };
        Arc::make_mut(&mut self.objects).schemas.entry(id).or_insert(Arc::new(schema)).clone()
    }

    /// A table without columns, to fill in and give to [`put_table`](Self::put_table).
    pub fn new_table(&mut self, schema: &str, name: &str) -> Result<Table> {
        Ok(self.new_table_in(&*self.schema(schema)?, name))
    }

    pub(crate) fn new_table_in(&mut self, schema: &Schema, name: &str) -> Table {
        let uuid = Uuid::now_v7().to_string();
        let path = folder(name, &uuid);
        Table {
            id: self.new_id(),
            schema: schema.id,
            name: name.into(),
            folder: path.resolve(&schema.path.resolve(&self.lake.data_path)),
            path,
            uuid,
            next_column_id: 1,
            ..Table::default()
        }
    }

    /// Creates a table, or replaces its definition. Its rows are not checked against that.
    pub fn put_table(&mut self, table: Table) -> Result<Arc<Table>> {
        let table = Arc::new(table);
        let version = match self.objects.tables.get(&table.id).cloned() {
            None => TableVersion::uncommitted(&self.lake, table.clone(), Edits::default()),
            Some(old) => {
                self.check_indexes_survive(&old, &table)?;
                let version = self.version(&old)?;
                let mut edits = version.edits().clone();
                edits.follow(&old, &table)?;
                let has_new_keys =
                    table.constraints.keys.iter().any(|it| !old.constraints.keys.contains(it));
                version.with(table.clone(), edits, version.keys_hold() && !has_new_keys)
            }
        };
        self.put_version(version);
        Arc::make_mut(&mut self.objects).tables.insert(table.id, table.clone());
        Ok(table)
    }

    /// Fails if a row breaks a key, or has a NULL in one of these columns that allows none.
    pub fn check_rows(
        &mut self,
        table: &Arc<Table>,
        columns: &[usize],
        host: &dyn Host,
    ) -> Result<()> {
        let version = self.version(table)?;
        check_not_null(&version, columns, host)?;
        if !version.keys_hold() {
            keys::find_violation(host, table, version.source()?)?.map_or(Ok(()), Err)?;
            self.put_version(version.with(table.clone(), version.edits().clone(), true));
        }
        Ok(())
    }

    pub fn partition_spec(&mut self, keys: Vec<PartitionKey>) -> Option<Arc<PartitionSpec>> {
        (!keys.is_empty()).then(|| Arc::new(PartitionSpec { id: self.new_id(), keys }))
    }

    pub fn sort_spec(&mut self, keys: Vec<SortKey>) -> Option<SortSpec> {
        (!keys.is_empty()).then(|| SortSpec { id: self.new_id(), keys })
    }

    pub fn create_view(
        &mut self,
        schema: &str,
        name: &str,
        sql: String,
        aliases: Vec<String>,
    ) -> Result<()> {
        let (id, schema, uuid) =
            (self.new_id(), self.schema(schema)?.id, Uuid::now_v7().to_string());
        self.put_view(View {
            id,
            schema,
            name: name.into(),
            sql,
            aliases,
            tags: Tags::new(),
            uuid,
        });
        Ok(())
    }

    pub fn rename_view(&mut self, view: &View, name: &str) {
        self.put_view(View { name: name.into(), ..view.clone() });
    }

    fn put_view(&mut self, view: View) {
        Arc::make_mut(&mut self.objects).views.insert(view.id, Arc::new(view));
    }

    pub fn create_macro(
        &mut self,
        schema: &str,
        name: &str,
        overloads: Vec<Overload>,
    ) -> Result<()> {
        let (id, schema) = (self.new_id(), self.schema(schema)?.id);
        let created = Arc::new(Macro { id, schema, name: name.into(), overloads });
        Arc::make_mut(&mut self.objects).macros.insert(id, created);
        Ok(())
    }

    /// Drops an object of any kind. A schema must be empty, and a table takes its indexes along.
    pub fn drop_object(&mut self, id: ObjectId) {
        self.objects.clone().indexes_on(id).for_each(|(stored, _)| self.drop_object(stored.id));
        let Objects { schemas, tables, views, macros } = Arc::make_mut(&mut self.objects);
        schemas.remove(&id);
        tables.remove(&id);
        views.remove(&id);
        macros.remove(&id);
        self.changed.remove(&id);
    }

    /// Adds files that another program wrote. They must keep the table's constraints like any rows.
    pub(crate) fn add_files(
        &mut self,
        table: &Arc<Table>,
        files: Vec<NewFile>,
        host: &dyn Host,
    ) -> Result<()> {
        table.check_writable()?;
        if !table.constraints.checks.is_empty() || !table.constraints.foreign_keys.is_empty() {
            let error =
                error!(Constraint, "cannot add files to a table with a CHECK or a foreign key");
            return Err(
                error.with_hint("use INSERT ... FROM read_parquet(...), which checks each row")
            );
        }
        let old = self.version(table)?;
        let (mut edits, mut alone) = (old.edits().clone(), Edits::default());
        for file in files {
            alone.add_file(file.clone(), false);
            edits.add_file(file, false);
        }
        let added = TableVersion::uncommitted(&self.lake, table.clone(), alone);
        check_not_null(&added, &Vec::from_iter(0..table.columns.len()), host)?;
        let version = old.with(table.clone(), edits, old.keys_hold());
        for mut key in NewKeys::of(table, host) {
            key.add_all(host, added.source()?)?;
            key.check(host, table, &[version.source()?])?;
        }
        self.put_version(version);
        Ok(())
    }

    /// Does nothing if nothing was changed. Afterwards the transaction is spent.
    pub fn commit(&mut self, host: &dyn Host) -> Result<()> {
        if self.changed.is_empty() && Arc::ptr_eq(&self.base, &self.objects) {
            return Ok(());
        }
        let changed: BTreeSet<ObjectId> = self.changed.keys().copied().collect();
        upkeep::run(self, &|table| changed.contains(&table), host)?;
        let mut writes = commit::plan(self, host)?;
        commit::run(self, &mut writes, host)
    }

    /// Gives a commit that no user describes a message, if the lake demands one.
    pub(crate) fn describe_maintenance(&mut self, subject: &str) -> Result<()> {
        if self.options()?.global("require_commit_message") == Some("true") {
            self.message.message = Some(format!("Maintain {subject}"));
        }
        Ok(())
    }

    pub(crate) fn put_version(&mut self, version: Arc<TableVersion>) {
        self.changed.insert(version.table().id, version);
    }

    pub(crate) fn options(&mut self) -> Result<Options> {
        match &self.options {
            Some(options) => Ok(options.clone()),
            None => Ok(self.options.insert(self.lake.options()?).clone()),
        }
    }

    pub(crate) fn forget_options(&mut self) {
        self.options = None;
    }

    fn new_id(&mut self) -> ObjectId {
        self.last_id -= 1;
        self.last_id
    }
}

fn check_not_null(version: &TableVersion, columns: &[usize], host: &dyn Host) -> Result<()> {
    let table = version.table();
    for &at in columns.iter().filter(|&&at| !table.columns[at].nullable) {
        for_each_batch(host, version.source()?, &[at], Within::default(), |rows| {
            if !rows.columns[0].valid_rows().all() {
                bail!(
                    Constraint,
                    "NOT NULL constraint failed: {}.{}",
                    table.name,
                    table.columns[at].name
                );
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// An object's folder has its name only if that is safe in any path.
fn folder(name: &str, uuid: &str) -> StoredPath {
    const MOST_BYTES: usize = 200;
    let is_safe = (1..=MOST_BYTES).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    StoredPath { path: format!("{}/", if is_safe { name } else { uuid }), is_relative: true }
}

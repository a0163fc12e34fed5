//! Databases that are kept outside this process: lakes, SQLite files and servers.
//!
//! The catalog resolves names, and the statements check that objects exist or do not. What is left
//! for each kind of database is an [`Attached`], and a [`Session`] for each transaction that uses it.

pub mod lake;
mod registry;
pub mod remote;
mod sessions;

use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::{
    IndexDefinition, Moment, Query, Relation, Result, StoredTable, Table, TableCall, bail, error,
};
use thalweg_sql::{AlterTable, Attach, ObjectKind, Place};
use thalweg_vector::Batch;

pub use self::registry::{Attachment, Attachments};
pub use self::sessions::Sessions;
use crate::catalog::{Entry, FullName, Object};
use crate::engine::Workspace;
use crate::scope::Scope;

/// Opens what ATTACH names, as the database `name`.
pub fn open(scope: &Scope, name: &str, attach: &Attach) -> Result<Arc<dyn Attached>> {
    if lake::is_lake(attach) {
        return lake::open(scope.engine, name, attach);
    }
    remote::open(scope, name, attach)?.ok_or_else(|| {
        error!(NotImplemented, "cannot attach \"{name}\": its type is not supported")
            .with_hint("TYPE is one of ducklake, sqlite, mysql and postgres")
    })
}

pub fn not_placeable(name: &FullName) -> thalweg_plan::Error {
    error!(Binder, "\"{name}\" is not in a lake, and so has no locality or location")
}

/// A database, which all connections share.
pub trait Attached: Send + Sync {
    /// What ATTACH calls its type.
    fn kind(&self) -> &'static str;

    /// Where it is, without any password.
    fn location(&self) -> String;

    fn is_read_only(&self) -> bool;

    /// Where a name without a schema is looked for.
    fn default_schema(&self) -> Arc<str>;

    /// Called when a transaction first looks up a name here, be it only that of a function.
    fn begin(self: Arc<Self>, workspace: &Workspace) -> Result<Arc<dyn Session>>;

    /// Other databases that come and go with this one, and are in no listing.
    fn companions(self: Arc<Self>) -> Vec<(String, Arc<dyn Attached>)> {
        Vec::new()
    }
}

/// One transaction's view of a database, with its own changes. Dropping it rolls them back, but the
/// tables that it gave out stay readable.
///
/// Names ignore case. A failed statement aborts its transaction, so no method need undo its work.
pub trait Session: Send + Sync {
    /// The object of this name, among those that `kind` shares names with. Tables and views do.
    fn get(&self, kind: ObjectKind, name: &FullName) -> Result<Option<Arc<Entry>>>;

    /// Every object, schemas included.
    fn entries(&self) -> Result<Vec<Arc<Entry>>>;

    /// The present rows of a table that [`get`](Self::get) found.
    fn table(&self, name: &FullName) -> Result<StoredTable>;

    /// The other tables that have a foreign key to this one, if keeping that is up to us.
    fn referencing(&self, _table: &FullName) -> Vec<FullName> {
        Vec::new()
    }

    fn relation_at(&self, name: &FullName, _moment: Moment) -> Result<Option<Relation>> {
        bail!(Binder, "\"{}\" is not a lake, and so keeps no history", name.database)
    }

    /// Calls a table function or a procedure of this database's own, if it has one of that name.
    fn call(&self, _scope: &Scope, _call: &TableCall) -> Result<Option<Arc<dyn Table>>> {
        Ok(None)
    }

    /// Whether `query` reads this database as it is when the query runs, and not a version that
    /// binding pinned. It would then miss the rows of a table that is dropped in between.
    fn is_read_live_by(&self, _query: &Query) -> bool {
        false
    }

    /// The name is free, and its schema exists. A table starts empty.
    fn create(&self, scope: &Scope, name: &FullName, object: Object) -> Result<()>;

    /// The index's name is free.
    fn create_index(
        &self,
        _: &Scope,
        table: &FullName,
        _: IndexDefinition,
        _unique: bool,
    ) -> Result<()> {
        bail!(
            NotImplemented,
            "an index needs a table in memory or in a lake, and \"{table}\" is not one"
        )
    }

    fn place(&self, entry: &Entry, _: Place) -> Result<()> {
        Err(not_placeable(&entry.name))
    }

    /// A schema is empty by now.
    fn remove(&self, scope: &Scope, entry: &Entry) -> Result<()>;

    /// The new name is free.
    fn rename(&self, scope: &Scope, entry: &Entry, new_name: &str) -> Result<()>;

    fn alter(&self, scope: &Scope, table: &FullName, alter: AlterTable) -> Result<()>;

    fn editor<'s>(
        self: Arc<Self>,
        scope: &'s Scope,
        table: &FullName,
    ) -> Result<Box<dyn RowEditor + 's>>;

    /// Asks that the commit fail if another transaction has meanwhile added a row that equals one of
    /// ours in `columns`, NULLs included. The search is narrowed by the first of them.
    fn identify_rows_by(&self, _table: &FullName, _columns: &[usize]) -> Result<()> {
        Ok(())
    }

    fn checkpoint(&self, _scope: &Scope) -> Result<()> {
        Ok(())
    }

    /// Called once, also if nothing was changed.
    fn commit(&self, scope: &Scope) -> Result<()>;
}

/// Takes one statement's changes to a table. The rows have passed NOT NULL and CHECK, but not the
/// keys. Ordinals are those that a scan of the table gave, in any order, and none comes twice.
pub trait RowEditor {
    /// Called before the first row.
    fn announce(&mut self, _intent: &Intent) -> Result<()> {
        Ok(())
    }

    /// Whether NOT NULL is left to the database, which first fills in its own defaults.
    fn checks_nulls(&self) -> bool {
        false
    }

    fn add(&mut self, rows: Batch) -> Result<()>;

    fn replace(&mut self, ordinals: &[i64], rows: Batch) -> Result<()>;

    fn delete(&mut self, ordinals: &[i64]) -> Result<()>;

    /// Makes the changes a part of the transaction.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// What a statement is about to do to a table.
pub struct Intent<'a> {
    pub query: &'a Query,
    /// Which of the query's columns are the new row.
    pub row: Range<usize>,
    pub only_adds: bool,
    /// The positions of the columns that the statement leaves to their defaults.
    pub omitted: &'a [usize],
    /// Whether the statement itself must know a default, to store it in some rows or to return it.
    pub needs_defaults: bool,
}

//! A DuckLake as an attached database. The lake itself is the `lake` crate's; this translates.

mod advice;
mod alter;
mod attach;
mod definitions;
mod host;
mod indexes;
mod metadata;
mod session;

use std::sync::Arc;

use parking_lot::Mutex;
use thalweg_lake::Lake;
use thalweg_lake::functions::{Function, Listing};
use thalweg_plan::{Moment, Result, Table, TableCall, bail, error};

pub use self::advice::ScanHistory;
pub use self::attach::{is_lake, open, open_file};
use self::metadata::Metadata;
use self::session::LakeSession;
use super::{Attached, Session};
use crate::catalog::MAIN_SCHEMA;
use crate::engine::Workspace;
use crate::scope::Scope;
use crate::storage::{Editor, TableData};

const KIND: &str = "ducklake";

struct AttachedLake {
    name: Arc<str>,
    lake: Arc<Lake>,
    /// Set if every transaction reads this one snapshot.
    pinned: Option<Moment>,
}

impl Attached for AttachedLake {
    fn kind(&self) -> &'static str {
        KIND
    }

    fn location(&self) -> String {
        self.lake.location().to_string()
    }

    fn is_read_only(&self) -> bool {
        self.lake.is_read_only()
    }

    fn default_schema(&self) -> Arc<str> {
        MAIN_SCHEMA.into()
    }

    fn begin(self: Arc<Self>, workspace: &Workspace) -> Result<Arc<dyn Session>> {
        let transaction = match self.pinned {
            Some(moment) => self.lake.begin_at(moment)?,
            None => self.lake.begin()?,
        };
        let objects = Mutex::new(transaction.objects().clone());
        let (transaction, workspace) = (Mutex::new(transaction), workspace.clone());
        Ok(Arc::new(LakeSession { database: self, transaction, objects, workspace }))
    }

    fn companions(self: Arc<Self>) -> Vec<(String, Arc<dyn Attached>)> {
        vec![(format!("__ducklake_metadata_{}", self.name), Arc::new(Metadata(self.lake.clone())))]
    }
}

/// Calls a function such as `ducklake_snapshots('shop')`, if `call` is one.
pub fn call(scope: &Scope, call: &TableCall) -> Result<Option<Arc<dyn Table>>> {
    if call.name == advice::ADVISE_LAYOUT {
        return advice::route(scope, call);
    }
    let Some(function) = call.name.strip_prefix(Function::PREFIX).and_then(Function::find) else {
        return Ok(None);
    };
    let name = call.arguments.first().and_then(|first| first.value.as_str());
    let name =
        name.ok_or_else(|| error!(Binder, "{} takes the name of a lake first", call.name))?;
    let session = scope.snapshot.attached.require(name)?;
    if scope.engine.attachments.get(name).is_none_or(|it| it.database.kind() != KIND) {
        bail!(Binder, "database \"{name}\" is not a lake");
    }
    let arguments = call.arguments[1..].to_vec();
    session.call(scope, &TableCall { name: function.name.into(), arguments, ..call.clone() })
}

fn table_of(name: &str, listing: Listing, workspace: &Workspace) -> Result<Arc<dyn Table>> {
    let mut editor = Editor::new(TableData::of_fields(name, listing.fields), workspace)?;
    listing.batches.into_iter().try_for_each(|rows| editor.add(rows))?;
    Ok(workspace.table(Arc::new(editor.finish()?)))
}

//! One transaction's sessions, each begun when its database is first named.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use thalweg_plan::{Result, bail, error};

use super::{Attached, Attachment, Attachments, Session};
use crate::engine::Workspace;
use crate::scope::Scope;

type Writer = (Arc<dyn Session>, Arc<str>);

pub struct Sessions {
    pub attachments: Arc<Attachments>,
    workspace: Workspace,
    begun: Mutex<Vec<(Attachment, Arc<dyn Session>)>>,
    /// A key may hold a password.
    unnamed: Mutex<HashMap<String, Arc<dyn Session>>>,
    /// The same for those that are written to, each with its default schema.
    unnamed_writers: Mutex<HashMap<String, Writer>>,
    /// The one database that the transaction changes, since two could not commit as one.
    written: Mutex<Option<Arc<str>>>,
}

impl Sessions {
    pub fn new(attachments: Arc<Attachments>, workspace: Workspace) -> Sessions {
        let (begun, unnamed, unnamed_writers, written) = Default::default();
        Sessions { attachments, workspace, begun, unnamed, unnamed_writers, written }
    }

    /// `None` unless a database of this name is attached.
    pub fn get(&self, database: &str) -> Result<Option<Arc<dyn Session>>> {
        let mut begun = self.begun.lock();
        if let Some((_, session)) =
            begun.iter().find(|(it, _)| it.name.eq_ignore_ascii_case(database))
        {
            return Ok(Some(session.clone()));
        }
        let Some(attachment) = self.attachments.get(database) else { return Ok(None) };
        let session = attachment.database.clone().begin(&self.workspace)?;
        begun.push((attachment, session.clone()));
        Ok(Some(session))
    }

    pub fn require(&self, database: &str) -> Result<Arc<dyn Session>> {
        self.get(database)?.ok_or_else(|| {
            let known = self.attachments.listed().into_iter().map(|it| it.name);
            error!(Catalog, "database \"{database}\" is not attached").suggest(database, known)
        })
    }

    /// The session of a database that is not attached, but that a table function reads. It is opened
    /// once for each `key`, and closed with the transaction.
    pub fn unnamed(
        &self,
        key: &str,
        open: impl FnOnce() -> Result<Arc<dyn Attached>>,
    ) -> Result<Arc<dyn Session>> {
        let mut unnamed = self.unnamed.lock();
        if !unnamed.contains_key(key) {
            unnamed.insert(key.into(), open()?.begin(&self.workspace)?);
        }
        Ok(unnamed[key].clone())
    }

    /// As [`unnamed`](Self::unnamed), but committed with the transaction.
    pub fn unnamed_writer(
        &self,
        key: &str,
        open: impl FnOnce() -> Result<Arc<dyn Attached>>,
    ) -> Result<Writer> {
        let mut writers = self.unnamed_writers.lock();
        if !writers.contains_key(key) {
            let database = open()?;
            let schema = database.default_schema();
            writers.insert(key.into(), (database.begin(&self.workspace)?, schema));
        }
        Ok(writers[key].clone())
    }

    /// Like [`require`](Self::require), for a statement that changes the database.
    pub fn writable(&self, database: &str) -> Result<Arc<dyn Session>> {
        let session = self.require(database)?;
        if self.attachments.get(database).is_none_or(|it| it.database.is_read_only()) {
            let error =
                error!(Catalog, "cannot change \"{database}\", which is attached read-only");
            return Err(error.with_hint("attach it with the option READ_WRITE"));
        }
        self.note_written(database).map(|()| session)
    }

    pub fn note_written(&self, database: &str) -> Result<()> {
        let mut written = self.written.lock();
        let first = written.get_or_insert_with(|| database.into());
        if !first.eq_ignore_ascii_case(database) {
            bail!(Transaction, "a transaction cannot change both \"{first}\" and \"{database}\"");
        }
        Ok(())
    }

    /// Whether the transaction has looked at this database.
    pub fn has_begun(&self, database: &str) -> bool {
        self.begun.lock().iter().any(|(it, _)| it.name.eq_ignore_ascii_case(database))
    }

    /// The readers end first, since the lock of one could hold up the writer of the same file.
    pub fn commit(&self, scope: &Scope) -> Result<()> {
        self.unnamed.lock().clear();
        let (mut begun, written) = (self.begun.lock().clone(), self.written.lock().clone());
        begun.sort_by_key(|(it, _)| {
            written.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&it.name))
        });
        begun.iter().try_for_each(|(_, session)| session.commit(scope))?;
        self.unnamed_writers.lock().drain().try_for_each(|(_, (session, _))| session.commit(scope))
    }
}

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.begun.lock().iter().map(|(it, _)| &it.name)).finish()
    }
}

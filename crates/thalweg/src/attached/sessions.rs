//! One transaction's sessions, each begun when its database is first named.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use thalweg_plan::{Result, bail, error};

use super::{Attachment, Attachments, Session};
use crate::engine::Workspace;
use crate::scope::Scope;

pub struct Sessions {
    pub attachments: Arc<Attachments>,
    workspace: Workspace,
    begun: Mutex<Vec<(Attachment, Arc<dyn Session>)>>,
    /// The one database that the transaction changes, since two could not commit as one.
    written: Mutex<Option<Arc<str>>>,
}

impl Sessions {
    pub fn new(attachments: Arc<Attachments>, workspace: Workspace) -> Sessions {
        Sessions { attachments, workspace, begun: Mutex::default(), written: Mutex::default() }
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

    pub fn commit(&self, scope: &Scope) -> Result<()> {
        let begun = self.begun.lock().clone();
        begun.iter().try_for_each(|(_, session)| session.commit(scope))
    }
}

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.begun.lock().iter().map(|(it, _)| &it.name)).finish()
    }
}

//! ATTACH, DETACH and CHECKPOINT. As in DuckDB, a rollback undoes none of them.

use thalweg_plan::{Result, bail, error};
use thalweg_sql::{Attach, IfExists};

use crate::attached;
use crate::catalog::MEMORY_DATABASE;
use crate::scope::Scope;

pub fn attach(scope: &Scope, attach: &Attach) -> Result<()> {
    let name = attach.name.as_deref().or_else(|| file_stem(&attach.target)).ok_or_else(|| {
        error!(Binder, "the database needs a name").with_hint("write ATTACH '...' AS name")
    })?;
    let attachments = &scope.engine.attachments;
    match (attachments.get(name), attach.if_exists) {
        (Some(_), IfExists::Keep) => return Ok(()),
        (Some(_), IfExists::Fail) => bail!(Catalog, "database \"{name}\" already exists"),
        _ => check_unused(scope, name)?,
    }
    let database = attached::open(scope, name, attach)?;
    attachments.remove(name);
    attachments.add(name, database)
}

pub fn detach(scope: &Scope, name: &str, if_exists: bool) -> Result<()> {
    if scope.snapshot.current_schema.database.eq_ignore_ascii_case(name) {
        let error = error!(Catalog, "cannot detach \"{name}\", which is the current database");
        return Err(error.with_hint(format!("leave it first, as with USE {MEMORY_DATABASE}")));
    }
    if scope.engine.attachments.get(name).is_none() && !if_exists {
        bail!(Catalog, "database \"{name}\" is not attached");
    }
    check_unused(scope, name)?;
    scope.engine.attachments.remove(name);
    Ok(())
}

/// The database in memory has nothing to save.
pub fn checkpoint(scope: &Scope, database: Option<&str>) -> Result<()> {
    match database.unwrap_or(&scope.snapshot.current_schema.database) {
        name if name.eq_ignore_ascii_case(MEMORY_DATABASE) => Ok(()),
        name => scope.snapshot.attached.writable(name)?.checkpoint(scope),
    }
}

fn check_unused(scope: &Scope, name: &str) -> Result<()> {
    if scope.snapshot.attached.has_begun(name) {
        bail!(Transaction, "database \"{name}\" is in use by this transaction");
    }
    Ok(())
}

/// A file's name without its folder and extensions. A connection string has none.
fn file_stem(target: &str) -> Option<&str> {
    let stem = target.rsplit(['/', ':']).next()?.split('.').next()?;
    (!stem.is_empty() && !target.contains(['=', '@'])).then_some(stem)
}

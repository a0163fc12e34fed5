//! `sqlite_scan`, `postgres_query` and their like.
//!
//! The first argument names an attached database, or else is a path or a connection string. All
//! calls of one transaction that give the same one share a snapshot.

use std::sync::Arc;

use thalweg_plan::{Constant, Result, Table, TableCall, bail};
use thalweg_remote::{Kind, Options};

use super::session::RemoteSession;
use super::{connect, is_true, kind_named, name_of};
use crate::scope::Scope;

pub const FUNCTIONS: &[&str] = &[
    "sqlite_scan",
    "sqlite_query",
    "mysql_scan",
    "mysql_query",
    "postgres_scan",
    "postgres_query",
];

/// `None` unless the call is of one of the [`FUNCTIONS`].
pub fn call(scope: &Scope, call: &TableCall) -> Result<Option<Arc<dyn Table>>> {
    let Some((kind, _)) = kind_and_verb(call) else { return Ok(None) };
    let mut options = Options::default();
    for (name, value) in &call.options {
        match &**name {
            "all_varchar" if call.name == "sqlite_scan" => options.all_varchar = is_true(value)?,
            _ => bail!(Binder, "{} has no option \"{name}\"", call.name),
        }
    }
    let (location, sessions) = (texts(call)?[0], &scope.snapshot.attached);
    let session = match sessions.attachments.get(location) {
        Some(it) if it.database.kind() != name_of(kind) => {
            bail!(Binder, "\"{location}\" is not a {} database", name_of(kind))
        }
        Some(_) => sessions.require(location)?,
        // Such a name was more likely meant for an attached database than for a connection string.
        None if kind != Kind::Sqlite
            && !location.is_empty()
            && !location.contains(['=', ':', '@']) =>
        {
            sessions.require(location)?
        }
        None => {
            let key = format!("{kind:?} {} {location}", options.all_varchar);
            sessions.unnamed(&key, || Ok(Arc::new(connect(scope, kind, location, options)?)))?
        }
    };
    session.call(scope, call)
}

pub(super) fn call_in(session: &RemoteSession, call: &TableCall) -> Result<Option<Arc<dyn Table>>> {
    let Some((_, verb)) = kind_and_verb(call) else { return Ok(None) };
    let name = match (verb, &texts(call)?[1..]) {
        ("query", [query]) => return session.inner.query(query).map(Some),
        ("scan", [table]) => session.table_name(None, table),
        ("scan", [schema, table]) => session.table_name(Some(schema), table),
        ("query", _) => bail!(Binder, "{} takes a database and a query", call.name),
        _ => bail!(Binder, "{} takes a database, perhaps a schema, and a table", call.name),
    };
    session.inner.table(&name, false)?.ok_or_else(|| session.missing(&name)).map(Some)
}

fn kind_and_verb(call: &TableCall) -> Option<(Kind, &str)> {
    let (kind, verb) = call.name.split_once('_').filter(|_| FUNCTIONS.contains(&&*call.name))?;
    Some((kind_named(kind)?, verb))
}

/// The arguments, of which there is at least one.
fn texts(call: &TableCall) -> Result<Vec<&str>> {
    let texts = call.arguments.iter().map(|Constant { value, .. }| value.as_str());
    match texts.collect::<Option<Vec<_>>>() {
        Some(texts) if !texts.is_empty() => Ok(texts),
        _ => bail!(Binder, "{} takes text: a database first", call.name),
    }
}

//! SQLite, MySQL and Postgres as attached databases.

mod editor;
mod functions;
mod session;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use thalweg_files::Access;
use thalweg_plan::{Constant, DataType, Result, bail, error};
use thalweg_remote::{Database, Kind, Options, Resource, Settings};
use thalweg_sql::Attach;

pub use self::functions::{FUNCTIONS, call};
use self::session::RemoteSession;
pub use self::settings::{BATCH_SIZE, POOL_SIZE, SPLITS};
use super::{Attached, Session};
use crate::engine::Workspace;
use crate::scope::Scope;
use crate::table_functions::converted;

/// Each kind under the name that ATTACH shows, and then its other names.
const KINDS: &[(&str, Kind)] = &[
    ("sqlite", Kind::Sqlite),
    ("mysql", Kind::MySql),
    ("postgres", Kind::Postgres),
    ("sqlite3", Kind::Sqlite),
    ("sqlite_scanner", Kind::Sqlite),
    ("mariadb", Kind::MySql),
    ("mysql_scanner", Kind::MySql),
    ("postgresql", Kind::Postgres),
    ("postgres_scanner", Kind::Postgres),
];

const OPTIONS: &[&str] =
    &["type", "read_only", "read_write", "lock_timeout", "all_varchar", "schema"];

struct Remote {
    /// Empty unless it is attached.
    name: Arc<str>,
    kind: Kind,
    database: Arc<Database>,
    default_schema: Arc<str>,
    settings: Arc<RwLock<Settings>>,
}

/// `None` unless TYPE, a prefix such as `sqlite:` or the file's extension names one of these kinds.
pub fn open(scope: &Scope, name: &str, attach: &Attach) -> Result<Option<Arc<dyn Attached>>> {
    let Some((kind, location)) = kind_and_location(attach) else { return Ok(None) };
    let (mut options, mut schema) = (Options::default(), None);
    for (name, value) in &attach.options {
        match &**name {
            "type" => {}
            "read_only" => options.writable = !is_true(value)?,
            "read_write" => options.writable = is_true(value)?,
            "lock_timeout" => options.lock_timeout = seconds(value)?,
            "all_varchar" if kind == Kind::Sqlite => options.all_varchar = is_true(value)?,
            "schema" if kind != Kind::Sqlite => schema = Some(text(value)),
            _ => {
                let error = error!(Binder, "a {} database has no option \"{name}\"", name_of(kind));
                return Err(error.suggest(name, OPTIONS.iter().filter(|known| *known != name)));
            }
        }
    }
    let remote = connect(scope, kind, location, options)?;
    let default_schema = schema.map_or(remote.default_schema, Arc::from);
    Ok(Some(Arc::new(Remote { name: name.into(), default_schema, ..remote })))
}

/// Connects at once, so that a wrong password fails the statement that gives it.
fn connect(scope: &Scope, kind: Kind, location: &str, options: Options) -> Result<Remote> {
    let access = if options.writable { Access::Write } else { Access::Read };
    let database = Database::new(kind, location, options)?;
    for resource in database.resources() {
        let files = &scope.engine.files;
        match resource {
            Resource::Host(host) => files.check_host(&host),
            Resource::DatabaseFile(path) => files.check(&path.to_string_lossy(), access),
            Resource::Certificate(path) => files.check(&path.to_string_lossy(), Access::Read),
        }?;
    }
    let settings = scope.engine.remote.clone();
    let remote = Remote { name: "".into(), kind, database, default_schema: "".into(), settings };
    let default_schema = remote.session(scope.workspace).default_schema()?.into();
    Ok(Remote { default_schema, ..remote })
}

impl Remote {
    fn session(&self, workspace: &Workspace) -> thalweg_remote::Session {
        let interrupt = workspace.query_context(false).interrupt.clone();
        thalweg_remote::Session::new(
            self.database.clone(),
            *self.settings.read(),
            workspace.threads(),
            interrupt,
        )
    }
}

impl Attached for Remote {
    fn kind(&self) -> &'static str {
        name_of(self.kind)
    }

    fn location(&self) -> String {
        self.database.to_string()
    }

    fn is_read_only(&self) -> bool {
        !self.database.is_writable()
    }

    fn default_schema(&self) -> Arc<str> {
        self.default_schema.clone()
    }

    fn begin(self: Arc<Self>, workspace: &Workspace) -> Result<Arc<dyn Session>> {
        let inner = Arc::new(self.session(workspace));
        Ok(Arc::new(RemoteSession { remote: self, inner }))
    }
}

fn kind_and_location(attach: &Attach) -> Option<(Kind, &str)> {
    let target = attach.target.as_str();
    let prefixed = target.split_once(':').and_then(|(prefix, rest)| {
        Some((kind_named(prefix)?, if rest.starts_with("//") { target } else { rest }))
    });
    let by_extension = || {
        let is_sqlite = ["sqlite", "sqlite3", "db"].contains(&target.rsplit_once('.')?.1);
        (is_sqlite && !target.starts_with("ducklake:")).then_some((Kind::Sqlite, target))
    };
    match attach.options.iter().find(|(name, _)| name == "type") {
        Some((_, kind)) => {
            let kind = kind_named(&text(kind))?;
            prefixed.filter(|(own, _)| *own == kind).or(Some((kind, target)))
        }
        None => prefixed.or_else(by_extension),
    }
}

fn kind_named(name: &str) -> Option<Kind> {
    KINDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, kind)| *kind)
}

fn name_of(kind: Kind) -> &'static str {
    KINDS.iter().find(|(_, known)| *known == kind).map_or("", |(name, _)| name)
}

fn text(constant: &Constant) -> String {
    constant.value.display(&constant.ty).to_string()
}

fn is_true(constant: &Constant) -> Result<bool> {
    Ok(converted(constant, &DataType::Boolean)? == true.into())
}

fn seconds(constant: &Constant) -> Result<Duration> {
    match text(constant).parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(seconds)) => Ok(seconds),
        _ => bail!(InvalidInput, "LOCK_TIMEOUT must be a number of seconds"),
    }
}

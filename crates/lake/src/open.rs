//! Finds or creates a lake's catalog, and decides where its data is.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use thalweg_net::postgres::Server;
use thalweg_plan::{Result, bail, error};

use crate::catalog::options::{self, Options};
use crate::catalog::sql::{Location, Pool, Purpose, Sql};
use crate::catalog::{notes, setup};
use crate::maintenance::cleanup::folders_in_locations;

#[derive(Clone, Debug)]
pub struct OpenOptions {
    pub catalog: Location,
    /// A folder or a URL. A new lake with a SQLite catalog `x` has `x.files/` without it.
    pub data_path: Option<String>,
    /// Whether `data_path` may differ from the one that the catalog records.
    pub override_data_path: bool,
    pub create: Create,
    pub read_only: bool,
    /// Applies where the catalog sets no `data_inlining_row_limit`.
    pub inlining_limit: Option<usize>,
}

/// When a catalog that is missing is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Create {
    Never,
    /// Not in a SQLite file that holds other tables, which was probably named by mistake.
    InEmptyFile,
    Anywhere,
}

impl OpenOptions {
    pub fn new(catalog: Location) -> OpenOptions {
        OpenOptions {
            catalog,
            data_path: None,
            override_data_path: false,
            create: Create::Anywhere,
            read_only: false,
            inlining_limit: None,
        }
    }
}

impl Location {
    /// Reads what follows `ducklake:` in ATTACH. A bare path is taken for a SQLite file.
    pub fn parse(text: &str, schema: Option<String>) -> Result<Location> {
        let (kind, rest) = text.split_once(':').unwrap_or(("", text));
        match kind.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" => {
                let server = Server::parse(if rest.starts_with("//") { text } else { rest })?;
                Ok(Location::Postgres { server: Box::new(server), schema })
            }
            "mysql" | "md" | "duckdb" => Err(unsupported_catalog(kind)),
            _ if schema.is_some_and(|schema| schema != "main") => {
                bail!(Binder, "METADATA_SCHEMA applies only to a catalog in Postgres")
            }
            "sqlite" => Location::file(Path::new(rest)),
            _ => Location::file(Path::new(text)),
        }
    }

    pub fn file(path: &Path) -> Result<Location> {
        let path = absolute(path)?;
        if path.is_dir() {
            bail!(
                Io,
                "{}: this is a folder, and a lake is opened by its catalog file",
                path.display()
            );
        }
        Ok(Location::Sqlite(path))
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Location::Sqlite(path) => path.display().fmt(f),
            Location::Postgres { server, .. } => server.fmt(f),
        }
    }
}

fn unsupported_catalog(kind: &str) -> thalweg_plan::Error {
    error!(NotImplemented, "a lake's catalog must be in SQLite or Postgres, not in {kind}").with_hint(
        "in DuckDB, ATTACH 'ducklake:sqlite:new.lake' AS new and run COPY FROM DATABASE old TO new",
    )
}

/// Returns the data path, which ends in a slash.
pub fn prepare(pool: &Pool, options: &OpenOptions) -> Result<String> {
    let may_create = options.create != Create::Never && !options.read_only;
    let missing = || error!(Io, "{}: there is no lake here", pool.location);
    let file = if let Location::Sqlite(path) = &pool.location { Some(&**path) } else { None };
    if !may_create && file.is_some_and(|path| !path.exists()) {
        return Err(missing());
    }
    // Only once SQLite has refused the file: closing it would release this process's locks on it.
    let exists = pool.connect().and_then(|mut sql| setup::exists(&mut *sql));
    let exists = exists.map_err(|error| match file.is_some_and(is_duckdb_file) {
        true => unsupported_catalog("a DuckDB file").within(&pool.location),
        false => error,
    })?;
    let given = options.data_path.as_deref().map(folder).transpose()?;
    let beside = file.map(|path| format!("{}.files/", path.display()));
    if !exists {
        if !may_create {
            return Err(missing());
        }
        create(pool, options.create, given.as_deref(), beside.as_deref())?;
    }

    let mut sql = pool.connect()?;
    let stored = Options::load(&mut *sql)?;
    setup::check_format(&stored)?;
    let recorded = stored.global("data_path").map(folder).transpose()?;
    match (given, recorded) {
        (Some(given), Some(recorded))
            if !options.override_data_path && !is_same(&given, &recorded) =>
        {
            let error =
                error!(InvalidInput, "DATA_PATH is {given}, but the lake's data is in {recorded}");
            Err(error.with_hint("leave it out or, if the data has moved, add OVERRIDE_DATA_PATH"))
        }
        (Some(given), _) => Ok(given),
        (None, Some(recorded)) => match beside.filter(|beside| !is_same(beside, &recorded)) {
            Some(beside) if has_moved(&mut *sql, &stored, &recorded, &beside)? => {
                if !options.read_only {
                    check_locations_not_shared(&mut *sql, &recorded, &beside)?;
                    sql.begin(Purpose::Write)?;
                    options::set(&mut *sql, "data_path", &beside, None)?;
                    sql.commit()?;
                }
                Ok(beside)
            }
            Some(beside) if !options.read_only && was_beside(&mut *sql, &stored, &beside)? => {
                check_not_shared(&recorded, &beside).map(|()| recorded)
            }
            _ => Ok(recorded),
        },
        (None, None) => bail!(InvalidInput, "the lake records no data path, so it needs DATA_PATH"),
    }
}

fn create(pool: &Pool, when: Create, given: Option<&str>, beside: Option<&str>) -> Result<()> {
    let data_path = given.or(beside).ok_or_else(|| {
        error!(InvalidInput, "a new lake whose catalog is in Postgres needs a DATA_PATH")
    })?;
    if when == Create::InEmptyFile {
        let names = pool.connect()?.rows::<String>("SELECT name FROM sqlite_master", &[])?;
        if !names.is_empty() && !names.iter().any(|name| name == "ducklake_metadata") {
            let error = error!(Io, "{}: this SQLite database is not a lake", pool.location);
            return Err(error.with_hint("to query it, use ATTACH '...' AS name (TYPE sqlite)"));
        }
    }
    let mut sql = pool.begin(Purpose::Create)?;
    // Another process may have been quicker.
    if !setup::exists(&mut *sql)? {
        let is_taken = || Path::new(data_path).read_dir().is_ok_and(|mut it| it.next().is_some());
        if given.is_none() && is_taken() {
            let error = error!(Io, "{data_path} is not empty, and may hold another lake's data");
            return Err(
                error.with_hint("move it with the catalog that it belongs to, or remove it")
            );
        }
        setup::create(&mut *sql, data_path)?;
        if given.is_none() {
            notes::write(&mut *sql, notes::NO_TABLE, notes::DATA_BESIDE_CATALOG, 0, "")?;
        }
    }
    sql.commit()
}

/// Whether data that was beside the catalog has been moved or copied with it. A copy that kept
/// using the recorded path would write among the original's files, and remove them as orphans.
fn has_moved(sql: &mut Sql, stored: &Options, recorded: &str, beside: &str) -> Result<bool> {
    Ok(was_beside(sql, stored, beside)?
        && (Path::new(beside).exists() || !Path::new(recorded).exists()))
}

fn was_beside(sql: &mut Sql, stored: &Options, beside: &str) -> Result<bool> {
    let written = Path::new(stored.global("data_path").unwrap_or_default());
    let is_default_of_duckdb =
        written.is_relative() && written.file_name() == Path::new(beside).file_name();
    Ok(is_default_of_duckdb
        || notes::read(sql, notes::NO_TABLE, notes::DATA_BESIDE_CATALOG)?.is_some())
}

/// Refuses a catalog that was copied without its data: each would remove the other's files.
fn check_not_shared(recorded: &str, beside: &str) -> Result<()> {
    let Some(owner) = original_of(recorded, beside) else { return Ok(()) };
    let own = catalog_of(beside);
    let error = error!(Io, "{own}: its data is in {recorded}, which belongs to {owner}");
    Err(error.with_hint(format!("copy that folder to {beside}, or open it read-only")))
}

/// Likewise for a copy that has its own data path, but the same folders in other locations.
fn check_locations_not_shared(sql: &mut Sql, recorded: &str, beside: &str) -> Result<()> {
    let Some(owner) = original_of(recorded, beside) else { return Ok(()) };
    let Some(shared) = folders_in_locations(sql)?.into_iter().min() else { return Ok(()) };
    let error = error!(Io, "{}: it is a copy of {owner}, and shares {shared}", catalog_of(beside));
    Err(error.with_hint("open it read-only, or remove the original"))
}

/// The catalog that the `recorded` data path lies beside, if that still exists and is another.
fn original_of<'a>(recorded: &'a str, beside: &str) -> Option<&'a str> {
    let owner = catalog_of(recorded);
    (Path::new(owner).is_file() && !is_same(owner, catalog_of(beside))).then_some(owner)
}

fn catalog_of(data_path: &str) -> &str {
    data_path.strip_suffix(".files/").unwrap_or(data_path)
}

fn is_duckdb_file(path: &Path) -> bool {
    let mut header = [0; 12];
    File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header.ends_with(b"DUCK")
}

pub fn is_url(path: &str) -> bool {
    path.contains("://")
}

/// A path that means the same from any working folder, with a slash at its end.
pub fn folder(path: &str) -> Result<String> {
    if path.trim_end_matches('/').ends_with(':') && is_url(path) {
        bail!(InvalidInput, "'{path}' names no bucket");
    }
    let path =
        if is_url(path) { path.into() } else { absolute(Path::new(path))?.display().to_string() };
    Ok(format!("{}/", path.trim_end_matches('/')))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| error!(Io, "'{}': {cause}", path.display()))
}

/// The one spelling of a local path that exists, without links or `..`. Any other stays as it is.
pub fn real_path(path: &str) -> String {
    let real = (!is_url(path)).then(|| std::fs::canonicalize(path).ok()).flatten();
    real.map_or_else(|| path.into(), |real| real.display().to_string())
}

fn is_same(a: &str, b: &str) -> bool {
    real_path(a) == real_path(b)
}

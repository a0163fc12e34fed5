//! The options of `ATTACH 'ducklake:...'`.

use std::path::Path;
use std::sync::Arc;

use thalweg_files::Access;
use thalweg_lake::{Create, Lake, Location, OpenOptions};
use thalweg_plan::{Constant, DataType, Moment, Result, Value, bail, error};
use thalweg_sql::Attach;

use super::{AttachedLake, KIND};
use crate::attached::Attached;
use crate::catalog::{MEMORY_DATABASE, TEMP_DATABASE};
use crate::engine::Engine;
use crate::table_functions::converted;

const PREFIX: &str = "ducklake:";

const OPTIONS: [&str; 11] = [
    "type",
    "data_path",
    "override_data_path",
    "read_only",
    "read_write",
    "create_if_not_exists",
    "data_inlining_row_limit",
    "metadata_schema",
    "snapshot_version",
    "snapshot_time",
    "encrypted",
];

pub fn is_lake(attach: &Attach) -> bool {
    let names_it = |(name, kind): &(String, Constant)| {
        name == "type" && kind.value.as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(KIND))
    };
    without_prefix(&attach.target).is_some() || attach.options.iter().any(names_it)
}

fn without_prefix(target: &str) -> Option<&str> {
    let (prefix, rest) = target.split_at_checked(PREFIX.len())?;
    prefix.eq_ignore_ascii_case(PREFIX).then_some(rest)
}

pub fn open(engine: &Engine, name: &str, attach: &Attach) -> Result<Arc<dyn Attached>> {
    if let Some((unknown, _)) =
        attach.options.iter().find(|(it, _)| !OPTIONS.contains(&it.as_str()))
    {
        return Err(error!(Binder, "a lake has no option \"{unknown}\"").suggest(unknown, OPTIONS));
    }
    let get = |name: &str, ty: DataType| {
        let given = attach.options.iter().rfind(|(own, _)| own == name);
        given.map(|(_, value)| converted(value, &ty).map_err(|it| it.within(name))).transpose()
    };
    let text =
        |name| Ok(get(name, DataType::Varchar)?.and_then(|it| it.as_str().map(String::from)));
    let int = |name, ty| Ok(get(name, ty)?.and_then(|it| it.as_int()).map(|it| it as i64));
    let is =
        |name, truth: bool| get(name, DataType::Boolean).map(|it| it == Some(Value::from(truth)));

    if is("encrypted", true)? {
        bail!(NotImplemented, "encrypted lakes are not supported");
    }
    let pinned = match (
        int("snapshot_version", DataType::BigInt)?,
        int("snapshot_time", DataType::TimestampTz)?,
    ) {
        (Some(_), Some(_)) => bail!(Binder, "give SNAPSHOT_VERSION or SNAPSHOT_TIME, not both"),
        (version, time) => version.map(Moment::Version).or(time.map(Moment::Time)),
    };
    let target = without_prefix(&attach.target).unwrap_or(&attach.target);
    let options = OpenOptions {
        catalog: Location::parse(target, text("metadata_schema")?)?,
        data_path: text("data_path")?,
        override_data_path: is("override_data_path", true)?,
        create: if is("create_if_not_exists", false)? { Create::Never } else { Create::Anywhere },
        read_only: is("read_only", true)? || is("read_write", false)? || pinned.is_some(),
        inlining_limit: int("data_inlining_row_limit", DataType::UInteger)?.map(|it| it as usize),
    };
    let lake = open_lake(engine, &options)?;
    // A time is settled now, so that later commits cannot change what it means.
    let pinned = pinned.map(|moment| lake.begin_at(moment)).transpose()?;
    let pinned = pinned.map(|transaction| Moment::Version(transaction.snapshot_id()));
    Ok(Arc::new(AttachedLake { name: name.into(), lake, pinned }))
}

/// Opens or creates the lake of a SQLite catalog, and names it after that file.
pub fn open_file(engine: &Engine, path: &Path) -> Result<(String, Arc<dyn Attached>)> {
    let options =
        OpenOptions { create: Create::InEmptyFile, ..OpenOptions::new(Location::file(path)?) };
    let is_free = |stem: &&str| {
        ![MEMORY_DATABASE, TEMP_DATABASE].iter().any(|it| it.eq_ignore_ascii_case(stem))
    };
    let name = path.file_prefix().and_then(|stem| stem.to_str()).filter(is_free).unwrap_or("lake");
    let lake = open_lake(engine, &options)?;
    Ok((name.into(), Arc::new(AttachedLake { name: name.into(), lake, pinned: None })))
}

fn open_lake(engine: &Engine, options: &OpenOptions) -> Result<Arc<Lake>> {
    let files = &engine.files;
    match &options.catalog {
        Location::Sqlite(path) => files.check(
            &path.to_string_lossy(),
            if options.read_only { Access::Read } else { Access::Write },
        )?,
        Location::Postgres { server, .. } => {
            server.hosts().try_for_each(|it| files.check_host(it))?
        }
    }
    Lake::open(options, engine.files.clone())
}

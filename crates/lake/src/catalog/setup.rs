//! Creates a catalog, and checks that one can be used.

use thalweg_plan::{Result, bail, error};
use uuid::Uuid;

use super::changes::Change;
use super::options::Options;
use super::snapshots::{self, CommitMessage, Snapshot};
use super::sql::{Cell, Dialect, Sql, cells};

const FORMAT_VERSION: &str = "1.0";
const TABLES: &str = include_str!("tables.sql");

pub fn exists(sql: &mut Sql) -> Result<bool> {
    sql.has_table("ducklake_metadata")
}

pub fn create(sql: &mut Sql, data_path: &str) -> Result<()> {
    let tables = match sql.dialect() {
        Dialect::Postgres => TABLES.into(),
        // The types that DuckDB gives these columns, and expects.
        Dialect::Sqlite => TABLES
            .replace("BOOLEAN", "BIGINT")
            .replace("UUID", "VARCHAR")
            .replace("TIMESTAMPTZ", "VARCHAR"),
    };
    sql.execute(&tables, &[])?;
    let settings = [
        ("version", FORMAT_VERSION),
        ("created_by", concat!("Thalweg ", env!("CARGO_PKG_VERSION"))),
        ("data_path", data_path),
        ("encrypted", "false"),
    ];
    let rows = settings.map(|(key, value)| cells![key, value, Cell::Null, Cell::Null]);
    sql.insert("ducklake_metadata", rows.into())?;

    let uuid = Uuid::now_v7().to_string();
    sql.insert_row(
        "ducklake_schema",
        cells![0_i64, uuid, 0_i64, Cell::Null, "main", "main/", true],
    )?;
    let first = Snapshot { time: snapshots::now(), next_catalog_id: 1, ..Snapshot::default() };
    let created = Change::CreatedSchema("main".into());
    snapshots::insert(sql, &first, &[created], &CommitMessage::default())
}

pub fn check_format(options: &Options) -> Result<()> {
    match options.global("version") {
        Some(FORMAT_VERSION) => {}
        Some(old) if old.starts_with("0.") => {
            let hint = "attach it once in DuckDB with AUTOMATIC_MIGRATION, which upgrades it";
            return Err(error!(NotImplemented, "the lake has the old format {old}").with_hint(hint));
        }
        Some(other) => {
            let hint = "upgrade Thalweg, or copy the tables to a lake of that format";
            let error = error!(
                NotImplemented,
                "the lake has format {other}, and Thalweg knows only DuckLake {FORMAT_VERSION}"
            );
            return Err(error.with_hint(hint));
        }
        None => bail!(Io, "the lake's catalog is damaged: it names no format version"),
    }
    if options.global("encrypted") == Some("true") {
        let hint = "in DuckDB, attach a new lake without ENCRYPTED and run COPY FROM DATABASE";
        return Err(error!(NotImplemented, "encrypted lakes are not supported").with_hint(hint));
    }
    Ok(())
}

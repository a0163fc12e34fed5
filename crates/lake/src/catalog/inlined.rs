//! Rows and deletes that are kept in the catalog, because they are too few to be worth a file.
//!
//! A table has one inlined table for each state of its columns. Values are stored as DuckDB stores
//! them, which is mostly as text.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_functions::{cast, parse};
use thalweg_plan::calendar::MICROS_PER_DAY;
use thalweg_plan::{DataType, Result, Storage, Value, error};
use thalweg_vector::{Batch, Vector};

use super::columns::ColumnHistory;
use super::sql::{Cell, Dialect, Sql, cells, quoted};
use super::{struct_text, visible_at};
use crate::model::{Column, FileId, ObjectId, SnapshotId};
use crate::objects::types::value_of_text;

/// DuckDB inlines nothing for a table that has a column of one of these names.
const RESERVED_NAMES: [&str; 5] = [
    "row_id",
    "begin_snapshot",
    "end_snapshot",
    "_ducklake_internal_snapshot_id",
    "_ducklake_internal_row_id",
];
/// Postgres has the lower limits of the two.
const MOST_NAME_BYTES: usize = 63;
const MOST_COLUMNS: usize = 1597;
/// A row of Postgres must fit in a page, at up to 18 bytes a column.
const MOST_FILLED_COLUMNS: usize = 400;
const MOST_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct InlinedTable {
    pub name: Arc<str>,
    /// A snapshot at which the table had the columns that this one has.
    pub snapshot: SnapshotId,
}

/// The rows of one inlined table.
#[derive(Clone, Debug)]
pub struct InlinedRows {
    pub columns: Arc<[Column]>,
    /// `columns`, then the row id, then the snapshot that inserted the row.
    pub rows: Batch,
    /// The snapshot that deleted each row.
    pub ends: Vec<Option<SnapshotId>>,
}

/// A table's inlined tables, oldest first.
pub fn list(sql: &mut Sql, table: ObjectId) -> Result<Vec<InlinedTable>> {
    let query = "SELECT table_name, coalesce(
            (SELECT max(begin_snapshot) FROM ducklake_schema_versions v
                WHERE v.table_id = i.table_id AND v.schema_version <= i.schema_version),
            (SELECT min(begin_snapshot) FROM ducklake_table t WHERE t.table_id = i.table_id))
        FROM ducklake_inlined_data_tables i WHERE table_id = ? ORDER BY schema_version";
    let rows = sql.rows::<(String, i64)>(query, &cells![table])?.into_iter();
    Ok(rows.map(|(name, snapshot)| InlinedTable { name: name.into(), snapshot }).collect())
}

/// The rows that a snapshot sees or, with none, all that any does.
pub fn load(
    sql: &mut Sql,
    table: ObjectId,
    snapshot: Option<SnapshotId>,
) -> Result<Vec<InlinedRows>> {
    let condition = snapshot.map_or("row_id IS NOT NULL".into(), visible_at);
    let (mut loaded, mut history) = (Vec::new(), None);
    for inlined in list(sql, table)? {
        let name = quoted(&inlined.name);
        let query =
            format!("SELECT * FROM {name} WHERE {condition} ORDER BY row_id, begin_snapshot");
        let rows = sql.query(&query, &[])?;
        if rows.is_empty() {
            continue;
        }
        let history = match &mut history {
            Some(history) => history,
            none => none.insert(ColumnHistory::load(sql, table)?),
        };
        let columns = history.at(inlined.snapshot)?;
        let decoded = decode(columns, &rows, sql.dialect());
        loaded.push(decoded.map_err(|error| error.within(name))?);
    }
    Ok(loaded)
}

fn decode(columns: Arc<[Column]>, rows: &[Vec<Cell>], dialect: Dialect) -> Result<InlinedRows> {
    if rows[0].len() != columns.len() + 3 {
        return Err(error!(Io, "the lake's catalog is damaged: the columns are not the table's"));
    }
    let vector =
        |at: usize, ty: &DataType| decode_column(rows.iter().map(|row| &row[at]), ty, dialect);
    let column = |(at, column): (usize, &Column)| match column.stored_type.as_str() {
        "timetz" => Ok(utc_times(&vector(at + 3, &DataType::Varchar)?)),
        _ => vector(at + 3, &column.ty),
    };
    let mut vectors: Vec<_> = columns.iter().enumerate().map(column).try_collect()?;
    vectors.extend([vector(0, &DataType::BigInt)?, vector(1, &DataType::BigInt)?]);
    let ends = vector(2, &DataType::BigInt)?;
    let ends = ends.values().map(|end| end.as_int().map(|end| end as i64)).collect();
    Ok(InlinedRows { columns, rows: Batch::new(vectors, rows.len()), ends })
}

/// Reads what the catalog holds as values of a type.
pub fn decode_column<'a>(
    cells: impl Iterator<Item = &'a Cell> + Clone,
    ty: &DataType,
    dialect: Dialect,
) -> Result<Vector> {
    let are_ints = cells.clone().all(|cell| matches!(cell, Cell::Int(_) | Cell::Null));
    let is_bytes = matches!(ty, DataType::Varchar | DataType::Blob);
    let stored = match ty {
        _ if are_ints && (ty.is_integer() || *ty == DataType::Boolean) => &DataType::BigInt,
        _ if matches!(ty.storage(), Storage::Bytes | Storage::Struct) => ty,
        _ => &DataType::Varchar,
    };
    let damaged = || error!(Io, "the lake's catalog is damaged: a value is not a {ty}");
    let bytes = |bytes: &[u8]| match *ty == DataType::Blob || str::from_utf8(bytes).is_ok() {
        true => Ok(Value::Bytes(bytes.into())),
        false => Err(damaged()),
    };
    let value = |cell: &Cell| match cell {
        Cell::Null => Ok(Value::Null),
        Cell::Int(int) if *stored == DataType::BigInt => Ok(Value::Int((*int).into())),
        Cell::Int(int) => Ok(Value::text(&int.to_string())),
        Cell::Bool(truth) => Ok(Value::text(&truth.to_string())),
        Cell::Text(text) if is_bytes && dialect == Dialect::Postgres => bytes(
            &text.strip_prefix("\\x").and_then(|it| hex::decode(it).ok()).ok_or_else(damaged)?,
        ),
        Cell::Text(text) if ty.storage() == Storage::Struct => struct_text::parse(text, ty),
        Cell::Text(text) => Ok(Value::text(text)),
        Cell::Blob(blob) => bytes(blob),
    };
    let values: Vec<Value> = cells.map(value).try_collect()?;
    cast(&Vector::from_values(stored, &values), stored, ty)
}

/// Times with offsets, as the times in UTC that Parquet files hold for them.
fn utc_times(texts: &Vector) -> Vector {
    let time = |text: Value| {
        let instant = format!("1970-01-01 {}", text.as_str()?);
        let micros = parse::timestamp(instant.as_bytes(), &DataType::TimestampTz)?;
        Some(Value::Int(micros.rem_euclid(MICROS_PER_DAY).into()))
    };
    let times: Vec<_> = texts.values().map(|text| time(text).unwrap_or(Value::Null)).collect();
    Vector::from_values(&DataType::Time, &times)
}

/// Whether an inlined table can have these columns.
pub fn can_create(columns: &[Column], dialect: Dialect) -> bool {
    let is_fit = |column: &Column| {
        !RESERVED_NAMES.iter().any(|name| name.eq_ignore_ascii_case(&column.name))
            && (dialect == Dialect::Sqlite || column.name.len() <= MOST_NAME_BYTES)
    };
    columns.len() <= MOST_COLUMNS && columns.iter().all(is_fit)
}

/// Whether the catalog would give these rows back exactly, to us and to DuckDB.
pub fn can_hold(columns: &[Column], rows: &Batch, dialect: Dialect) -> bool {
    let survives = |column: &Column, value: Value| match &value {
        Value::List(_) | Value::Struct(_) => {
            let text = value.display(&column.ty).to_string();
            let readings = [value_of_text, struct_text::parse].map(|read| read(&text, &column.ty));
            !text.contains('\0') && readings.iter().all(|read| read.as_ref() == Ok(&value))
        }
        Value::Bytes(bytes) => column.ty == DataType::Blob || !bytes.contains(&0),
        _ => true,
    };
    let all_survive =
        |(column, values): (&Column, &Vector)| values.values().all(|value| survives(column, value));
    columns.len() <= MOST_FILLED_COLUMNS
        && can_create(columns, dialect)
        && rows.used_bytes() <= MOST_BYTES
        && columns.iter().zip(&rows.columns).all(all_survive)
}

/// Makes the inlined table for a new schema version, and returns its name.
pub fn create(
    sql: &mut Sql,
    table: ObjectId,
    version: i64,
    columns: &[Column],
) -> Result<Arc<str>> {
    let (name, dialect) = (format!("ducklake_inlined_data_{table}_{version}"), sql.dialect());
    let column = |it: &Column| format!("{} {}", quoted(&it.name), declared_type(&it.ty, dialect));
    let columns = columns.iter().map(column).join(", ");
    let own = "row_id BIGINT, begin_snapshot BIGINT, end_snapshot BIGINT";
    sql.execute(&format!("CREATE TABLE {name} ({own}, {columns})"), &[])?;
    sql.insert_row("ducklake_inlined_data_tables", cells![table, &name, version])?;
    Ok(name.into())
}

fn declared_type(ty: &DataType, dialect: Dialect) -> String {
    use DataType::*;
    let name = match (dialect, ty) {
        (Dialect::Sqlite, Blob) => "BLOB",
        (Dialect::Sqlite, _) if fits_integer(ty) || *ty == Boolean => "BIGINT",
        (Dialect::Sqlite, _) => "VARCHAR",
        (_, TinyInt | SmallInt) => "SMALLINT",
        (_, Integer | UTinyInt | USmallInt) => "INTEGER",
        (_, BigInt | UInteger) => "BIGINT",
        (_, Float) => "REAL",
        (_, Double) => "DOUBLE PRECISION",
        (_, Varchar | Blob) => "BYTEA",
        (_, Boolean | Decimal { .. } | Time | Interval | Uuid | Json) => return ty.to_string(),
        _ => "VARCHAR",
    };
    name.into()
}

fn fits_integer(ty: &DataType) -> bool {
    ty.is_integer() && !matches!(ty, DataType::UBigInt | DataType::HugeInt)
}

/// Stores rows that have `columns`, then the row id, then the snapshot.
pub fn insert(sql: &mut Sql, name: &str, columns: &[Column], rows: &Batch) -> Result<()> {
    let dialect = sql.dialect();
    let encode = |value: Value, ty: &DataType| match (value, ty) {
        (Value::Null, _) => Cell::Null,
        (Value::Int(int), DataType::Boolean) => Cell::Bool(int != 0),
        (Value::Int(int), _) if fits_integer(ty) => Cell::Int(int as i64),
        (Value::Bytes(bytes), DataType::Blob) => Cell::Blob(bytes.to_vec()),
        (Value::Bytes(bytes), DataType::Varchar) if dialect == Dialect::Postgres => {
            Cell::Blob(bytes.to_vec())
        }
        // With a sign on each part, which Postgres would otherwise carry over from the first.
        (Value::Interval(it), _) if dialect == Dialect::Postgres => Cell::Text(format!(
            "{:+} months {:+} days {:+} microseconds",
            it.months, it.days, it.micros
        )),
        (value, _) => Cell::Text(value.display(ty).to_string()),
    };
    let row = |at: usize| {
        let (values, own) = rows.columns.split_at(columns.len());
        let own = own.iter().map(|vector| encode(vector.value(at), &DataType::BigInt));
        let values =
            values.iter().zip(columns).map(|(vector, it)| encode(vector.value(at), &it.ty));
        own.chain([Cell::Null]).chain(values).collect()
    };
    sql.insert(name, (0..rows.rows).map(row).collect())
}

/// The table of a table's inlined deletes from files. Nothing lists it, and it may not exist.
pub fn deletes_table(table: ObjectId) -> String {
    format!("ducklake_inlined_delete_{table}")
}

/// For each data file, the deleted positions in order, and the snapshots that deleted them.
pub fn file_deletes(
    sql: &mut Sql,
    table: ObjectId,
) -> Result<HashMap<FileId, Vec<(u64, SnapshotId)>>> {
    let (name, mut deletes) = (deletes_table(table), HashMap::<_, Vec<_>>::default());
    if sql.has_table(&name)? {
        let query = format!("SELECT file_id, row_id, begin_snapshot FROM {name} ORDER BY row_id");
        for (file, position, snapshot) in sql.rows(&query, &[])? {
            deletes.entry(file).or_default().push((position, snapshot));
        }
    }
    Ok(deletes)
}

pub fn insert_file_deletes(
    sql: &mut Sql,
    table: ObjectId,
    snapshot: SnapshotId,
    deletes: &[(FileId, u64)],
) -> Result<()> {
    let name = deletes_table(table);
    let columns = "file_id BIGINT, row_id BIGINT, begin_snapshot BIGINT";
    sql.execute(&format!("CREATE TABLE IF NOT EXISTS {name} ({columns})"), &[])?;
    sql.insert(
        &name,
        deletes.iter().map(|&(file, position)| cells![file, position, snapshot]).collect(),
    )
}

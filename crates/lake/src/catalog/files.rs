//! The catalog's record of data files and delete files.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::Result;

use super::objects::partition_specs;
use super::snapshots::time_text;
use super::sql::{Cell, Sql, cells, record};
use super::{StoredPath, inlined, visible_at};
use crate::model::{
    ColumnId, ColumnStats, DataFile, DeleteFile, FileId, MappedField, NameMapping, NewFile,
    ObjectId, Partition, SnapshotId,
};
use crate::objects::Table;
use crate::objects::types::MAX_NESTING;

/// A data file, with all that has happened to it.
#[derive(Clone, Debug)]
pub struct FileHistory {
    pub data: Arc<DataFile>,
    pub end_snapshot: Option<SnapshotId>,
    pub delete_files: Vec<Arc<DeleteFile>>,
    /// Positions, in order, and the snapshots that deleted them.
    pub inlined_deletes: Vec<(u64, SnapshotId)>,
}

record! {
    struct DataRow {
        data_file_id: i64,
        begin_snapshot: i64,
        end_snapshot: Option<i64>,
        path: String,
        path_is_relative: bool,
        record_count: u64,
        file_size_bytes: u64,
        footer_size: Option<u64>,
        row_id_start: Option<i64>,
        partition_id: Option<i64>,
        mapping_id: Option<i64>,
        partial_max: Option<i64>,
    }
}

record! {
    struct DeleteRow {
        delete_file_id: i64,
        data_file_id: i64,
        begin_snapshot: i64,
        path: String,
        path_is_relative: bool,
        format: Option<String>,
        delete_count: u64,
        file_size_bytes: u64,
        footer_size: Option<u64>,
        partial_max: Option<i64>,
    }
}

/// The files that a snapshot sees, oldest first, each with the delete files that it sees.
pub fn visible(sql: &mut Sql, table: &Table, snapshot: SnapshotId) -> Result<Vec<FileHistory>> {
    load(sql, table, &visible_at(snapshot))
}

/// Every file that any snapshot sees, oldest first.
pub fn history(sql: &mut Sql, table: &Table) -> Result<Vec<FileHistory>> {
    load(sql, table, "begin_snapshot IS NOT NULL")
}

fn load(sql: &mut Sql, table: &Table, condition: &str) -> Result<Vec<FileHistory>> {
    let select = |columns, from| {
        format!("SELECT {columns} FROM {from} WHERE table_id = {} AND {condition}", table.id)
    };
    let mut rows = sql.rows::<DataRow>(&select(DataRow::COLUMNS, "ducklake_data_file"), &[])?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    rows.sort_unstable_by_key(|row| (row.begin_snapshot, row.data_file_id));
    let deletes =
        sql.rows::<DeleteRow>(&select(DeleteRow::COLUMNS, "ducklake_delete_file"), &[])?;
    let deletes = deletes.into_iter().sorted_by_key(|row| row.begin_snapshot);
    let mut deletes =
        deletes.map(|row| (row.data_file_id, delete_file(table, row))).into_group_map();
    let mut inlined_deletes = inlined::file_deletes(sql, table.id)?;

    let (mut specs, mut values, mut mappings) = Default::default();
    if rows.iter().any(|row| row.partition_id.is_some()) {
        (specs, values) = (partition_specs(sql, table.id)?, partition_values(sql, table.id)?);
    }
    if rows.iter().any(|row| row.mapping_id.is_some()) {
        mappings = name_mappings(sql, table.id)?;
    }
    let file = |row: DataRow| {
        let id = row.data_file_id;
        let spec = row.partition_id.and_then(|spec| specs.get(&spec).cloned());
        let partition =
            spec.zip(values.remove(&id)).map(|(spec, values)| Partition { spec, values });
        let path = StoredPath { path: row.path, is_relative: row.path_is_relative };
        let data = DataFile {
            id,
            path: path.resolve(&table.folder),
            rows: row.record_count,
            bytes: row.file_size_bytes,
            footer_bytes: row.footer_size,
            row_id_start: row.row_id_start,
            begin_snapshot: row.begin_snapshot,
            partial_max: row.partial_max,
            partition: partition.filter(|it| it.values.len() == it.spec.keys.len()),
            mapping: row.mapping_id.and_then(|mapping| mappings.get(&mapping).cloned()),
        };
        FileHistory {
            data: Arc::new(data),
            end_snapshot: row.end_snapshot,
            delete_files: deletes.remove(&id).unwrap_or_default(),
            inlined_deletes: inlined_deletes.remove(&id).unwrap_or_default(),
        }
    };
    Ok(rows.into_iter().map(file).collect())
}

fn delete_file(table: &Table, row: DeleteRow) -> Arc<DeleteFile> {
    let path = StoredPath { path: row.path, is_relative: row.path_is_relative };
    Arc::new(DeleteFile {
        id: row.delete_file_id,
        path: path.resolve(&table.folder),
        is_bitmap: row.format.as_deref() == Some("puffin"),
        rows: row.delete_count,
        bytes: row.file_size_bytes,
        footer_bytes: row.footer_size,
        begin_snapshot: row.begin_snapshot,
        partial_max: row.partial_max,
    })
}

fn partition_values(
    sql: &mut Sql,
    table: ObjectId,
) -> Result<HashMap<FileId, Vec<Option<String>>>> {
    let query = "SELECT data_file_id, partition_key_index, partition_value
        FROM ducklake_file_partition_value WHERE table_id = ?";
    let mut rows = sql.rows::<(i64, i64, Option<String>)>(query, &cells![table])?;
    rows.sort_by_key(|&(file, key, _)| (file, key));
    let mut values = HashMap::<_, Vec<_>>::default();
    for (file, _, value) in rows {
        values.entry(file).or_default().push(value);
    }
    Ok(values)
}

pub fn name_mappings(sql: &mut Sql, table: ObjectId) -> Result<HashMap<FileId, Arc<NameMapping>>> {
    type Row = (i64, i64, String, i64, Option<i64>, Option<bool>);
    fn fields(rows: &[Row], parent: Option<i64>, depth: usize) -> Vec<MappedField> {
        let field = |(_, id, name, column, _, is_partition): &Row| MappedField {
            name: name.clone(),
            column: *column,
            is_partition: is_partition.unwrap_or(false),
            children: fields(rows, Some(*id), depth + 1),
        };
        rows.iter().filter(|row| row.4 == parent && depth <= MAX_NESTING).map(field).collect()
    }
    let query = "SELECT mapping_id, column_id, source_name, target_field_id, parent_column,
        is_partition FROM ducklake_column_mapping JOIN ducklake_name_mapping USING (mapping_id)
        WHERE table_id = ? ORDER BY column_id";
    let rows = sql.rows::<Row>(query, &cells![table])?.into_iter().into_group_map_by(|row| row.0);
    let mapping = |(id, rows): (_, Vec<_>)| {
        (id, Arc::new(NameMapping { id, fields: fields(&rows, None, 0) }))
    };
    Ok(rows.into_iter().map(mapping).collect())
}

pub fn column_stats(
    sql: &mut Sql,
    table: ObjectId,
    column: ColumnId,
) -> Result<HashMap<FileId, ColumnStats>> {
    let query = "SELECT data_file_id, column_size_bytes, value_count, null_count, min_value,
        max_value, contains_nan FROM ducklake_file_column_stats WHERE table_id = ? AND column_id = ?";
    let stats =
        |(file, bytes, values, nulls, min, max, contains_nan): (FileId, _, _, _, _, _, _)| {
            (file, ColumnStats { bytes, values, nulls, min, max, contains_nan })
        };
    Ok(sql.rows(query, &cells![table, column])?.into_iter().map(stats).collect())
}

/// Records files whose ids, and those of their specs and mappings, are final.
pub fn insert_data(sql: &mut Sql, table: ObjectId, folder: &str, files: &[NewFile]) -> Result<()> {
    let (mut rows, mut stats_rows, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for NewFile { file, stats } in files {
        let StoredPath { path, is_relative } = StoredPath::within(folder, &file.path);
        let spec = file.partition.as_ref().map(|partition| partition.spec.id);
        let mapping = file.mapping.as_ref().map(|mapping| mapping.id);
        let place =
            cells![file.id, table, file.begin_snapshot, Cell::Null, Cell::Null, path, is_relative];
        let size = cells!["parquet", file.rows, file.bytes, file.footer_bytes, file.row_id_start];
        rows.push([place, size, cells![spec, Cell::Null, mapping, file.partial_max]].concat());
        for (column, stats) in stats {
            let counts = cells![file.id, table, *column, stats.bytes, stats.values, stats.nulls];
            let bounds =
                cells![bound(&stats.min), bound(&stats.max), stats.contains_nan, Cell::Null];
            stats_rows.push([counts, bounds].concat());
        }
        let partition = file.partition.iter().flat_map(|partition| &partition.values).enumerate();
        values.extend(partition.map(|(at, value)| cells![file.id, table, at, value.as_ref()]));
    }
    sql.insert("ducklake_data_file", rows)?;
    sql.insert("ducklake_file_column_stats", stats_rows)?;
    sql.insert("ducklake_file_partition_value", values)
}

/// Not every catalog can hold a NUL in text.
pub fn bound(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.contains('\0'))
}

pub fn insert_mapping(sql: &mut Sql, table: ObjectId, mapping: &NameMapping) -> Result<()> {
    fn push(rows: &mut Vec<Vec<Cell>>, id: FileId, fields: &[MappedField], parent: Option<usize>) {
        for field in fields {
            let own = rows.len();
            rows.push(cells![id, own, &field.name, field.column, parent, field.is_partition]);
            push(rows, id, &field.children, Some(own));
        }
    }
    let mut rows = Vec::new();
    push(&mut rows, mapping.id, &mapping.fields, None);
    sql.insert_row("ducklake_column_mapping", cells![mapping.id, table, "map_by_name"])?;
    sql.insert("ducklake_name_mapping", rows)
}

pub fn insert_deletes(
    sql: &mut Sql,
    table: ObjectId,
    folder: &str,
    files: &[(FileId, DeleteFile)],
) -> Result<()> {
    let row = |(data_file, file): &(FileId, DeleteFile)| {
        let StoredPath { path, is_relative } = StoredPath::within(folder, &file.path);
        let place =
            cells![file.id, table, file.begin_snapshot, Cell::Null, *data_file, path, is_relative];
        let size = cells!["parquet", file.rows, file.bytes, file.footer_bytes];
        [place, size, cells![Cell::Null, file.partial_max]].concat()
    };
    sql.insert("ducklake_delete_file", files.iter().map(row).collect())
}

/// Removes all record of data files, and of their delete files.
pub fn forget(sql: &mut Sql, files: &[FileId]) -> Result<()> {
    let tables = [
        "data_file",
        "delete_file",
        "file_column_stats",
        "file_variant_stats",
        "file_partition_value",
    ];
    tables.iter().try_for_each(|table| {
        let statement = format!("DELETE FROM ducklake_{table} WHERE data_file_id IN");
        sql.execute_in(&statement, files.iter().copied())
    })
}

/// Leaves files for a later clean-up, since a running query may still read them.
pub fn schedule_deletion<'a>(
    sql: &mut Sql,
    data_path: &str,
    time: i64,
    files: impl IntoIterator<Item = (FileId, &'a str)>,
) -> Result<()> {
    let row = |(id, path): (FileId, &str)| {
        let StoredPath { path, is_relative } = StoredPath::within(data_path, path);
        cells![id, path, is_relative, time_text(time)]
    };
    sql.insert("ducklake_files_scheduled_for_deletion", files.into_iter().map(row).collect())
}

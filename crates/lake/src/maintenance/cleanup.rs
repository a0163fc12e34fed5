//! Removes files. It holds the catalog's write lock meanwhile, so that no commit can name one.

use foldhash::{HashMap, HashSet};
use thalweg_files::StoredEntry;
use thalweg_plan::Result;
use thalweg_plan::calendar::MICROS_PER_DAY;

use super::cutoff;
use crate::Lake;
use crate::catalog::options::Options;
use crate::catalog::sql::{Lease, Purpose, Sql, cells};
use crate::catalog::{StoredPath, snapshots};
use crate::model::{FileId, ObjectId};
use crate::objects::places;
use crate::open::real_path;

/// A query that began before a file fell out of use may still be reading it.
const OLD_FILES_STAY: i64 = 2 * MICROS_PER_DAY;
/// Another process may be about to commit a file that no snapshot names yet.
const ORPHANS_STAY: i64 = MICROS_PER_DAY;

#[derive(Clone, Copy)]
pub enum FileKind {
    Data,
    Delete,
}

pub struct RecordedFile {
    pub id: FileId,
    pub table: ObjectId,
    pub path: String,
}

/// Removes the files that were scheduled for deletion before a time. Returns their paths.
pub fn old_files(lake: &Lake, before: Option<i64>, is_dry_run: bool) -> Result<Vec<String>> {
    let mut sql = begin(lake, is_dry_run)?;
    let usual = cutoff(&Options::load(&mut *sql)?, "delete_older_than")?;
    let before = before.or(usual).unwrap_or(snapshots::now() - OLD_FILES_STAY);
    let mut due = scheduled(&mut *sql)?;
    due.retain(|file| file.since < before);
    if due.is_empty() {
        return Ok(Vec::new());
    }
    // A file that was added to the lake twice can be both scheduled and in use.
    let in_use: HashSet<String> =
        paths_in_use(&mut *sql, &lake.data_path)?.map(|path| real_path(&path)).collect();
    let paths = due.iter().map(|file| file.path.resolve(&lake.data_path));
    let paths: Vec<String> = paths.filter(|path| !in_use.contains(&real_path(path))).collect();
    if !is_dry_run {
        lake.store.remove(&paths)?;
        sql.execute_in(
            "DELETE FROM ducklake_files_scheduled_for_deletion WHERE data_file_id IN",
            due.iter().map(|it| it.id),
        )?;
        sql.commit()?;
    }
    Ok(paths)
}

/// Removes the data files in the tables' folders, last changed before a time, that the catalog does
/// not know. Returns their paths.
pub fn orphans(lake: &Lake, before: Option<i64>, is_dry_run: bool) -> Result<Vec<String>> {
    orphans_named(lake, "", before, is_dry_run)
}

/// Spares files that no lake wrote, such as a user's inputs that happen to be in a table's folder.
pub fn own_orphans(lake: &Lake) -> Result<Vec<String>> {
    orphans_named(lake, "ducklake-", None, false)
}

fn orphans_named(
    lake: &Lake,
    prefix: &str,
    before: Option<i64>,
    is_dry_run: bool,
) -> Result<Vec<String>> {
    let usual = cutoff(&lake.options()?, "delete_older_than")?.unwrap_or(i64::MAX);
    let before = before.unwrap_or(usual.min(snapshots::now() - ORPHANS_STAY));
    let elsewhere = folders_in_locations(&mut *lake.pool.connect()?)?;
    let mut found = Vec::new();
    for folder in [&lake.data_path].into_iter().chain(&elsewhere) {
        found.extend(lake.store.list_stored(folder)?);
    }
    found.retain(|StoredEntry { path, modified_micros }| {
        *modified_micros < before && (path.ends_with(".parquet") || path.ends_with(".puffin"))
    });
    if found.is_empty() {
        return Ok(Vec::new());
    }

    let mut sql = begin(lake, is_dry_run)?;
    // One file can be reached by several paths, so any that has a known file's name is kept.
    let file_name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_string();
    let waiting = scheduled(&mut *sql)?.into_iter().map(|file| file.path.path);
    let known = paths_in_use(&mut *sql, &lake.data_path)?.chain(waiting);
    let known: HashSet<String> =
        known.flat_map(|path| [file_name(&path), file_name(&real_path(&path))]).collect();
    let usual = table_folders(&mut *sql, &lake.data_path)?.into_iter().map(|(_, folder)| folder);
    let folders: HashSet<String> = usual.chain(elsewhere).collect();
    let mut paths: Vec<String> = found.into_iter().map(|entry| entry.path).collect();
    paths.retain(|path| is_where_tables_write(path, &folders));
    paths.retain(|path| file_name(path).starts_with(prefix) && !known.contains(&file_name(path)));
    paths.sort();
    paths.dedup();
    if !is_dry_run {
        lake.store.remove(&paths)?;
    }
    Ok(paths)
}

/// Whether a file lies in one of the folders, or in partitions of it. A lake anywhere under this
/// one's data path keeps its files out of such places: they are a schema and a table further down.
fn is_where_tables_write(path: &str, folders: &HashSet<String>) -> bool {
    let mut rest = path;
    while let Some((parent, _)) = rest.rsplit_once('/') {
        if folders.contains(&path[..=parent.len()]) {
            return true;
        }
        let is_partition = parent.rsplit('/').next().is_some_and(|name| name.contains('='));
        if !is_partition {
            break;
        }
        rest = parent;
    }
    false
}

fn begin(lake: &Lake, is_dry_run: bool) -> Result<Lease<'_>> {
    lake.pool.begin(if is_dry_run { Purpose::Read } else { Purpose::Write })
}

struct Scheduled {
    id: FileId,
    path: StoredPath,
    since: i64,
}

fn scheduled(sql: &mut Sql) -> Result<Vec<Scheduled>> {
    let query = "SELECT data_file_id, path, path_is_relative, schedule_start FROM ducklake_files_scheduled_for_deletion";
    let file = |(id, path, is_relative, since): (_, _, _, String)| {
        Ok(Scheduled {
            id,
            path: StoredPath { path, is_relative },
            since: snapshots::parse_time(&since)?,
        })
    };
    sql.rows(query, &[])?.into_iter().map(file).collect()
}

fn paths_in_use(sql: &mut Sql, data_path: &str) -> Result<impl Iterator<Item = String> + use<>> {
    let data = recorded_files(sql, data_path, FileKind::Data, "1 = 1")?;
    let deletes = recorded_files(sql, data_path, FileKind::Delete, "1 = 1")?;
    Ok(data.into_iter().chain(deletes).map(|file| file.path))
}

/// The folder of each table that any snapshot has.
fn table_folders(sql: &mut Sql, data_path: &str) -> Result<Vec<(ObjectId, String)>> {
    let query = "SELECT table_id, s.path, s.path_is_relative, t.path, t.path_is_relative
        FROM ducklake_table t LEFT JOIN ducklake_schema s USING (schema_id)";
    let folder = |(table, schema, is_schema_relative, own, is_relative): (ObjectId, _, _, _, _)| {
        let schema = StoredPath::new(schema, is_schema_relative).resolve(data_path);
        (table, StoredPath::new(own, is_relative).resolve(&schema))
    };
    Ok(sql.rows(query, &[])?.into_iter().map(folder).collect())
}

/// The folders that tables have in the locations of any snapshot.
pub fn folders_in_locations(sql: &mut Sql) -> Result<HashSet<String>> {
    let query =
        "SELECT table_uuid, value FROM ducklake_table JOIN ducklake_tag ON object_id = table_id
        WHERE key = ? AND value IS NOT NULL";
    let mut folders = HashSet::default();
    for (uuid, tag) in sql.rows::<(String, String)>(query, &cells![places::TAG])? {
        let known = places::parse(&tag).unwrap_or_default();
        folders.extend(known.locations().map(|location| places::folder_in(location, &uuid)));
    }
    Ok(folders)
}

/// The files of any table and snapshot that meet a condition.
pub fn recorded_files(
    sql: &mut Sql,
    data_path: &str,
    kind: FileKind,
    condition: &str,
) -> Result<Vec<RecordedFile>> {
    let folders: HashMap<_, _> = table_folders(sql, data_path)?.into_iter().collect();
    let kind = match kind {
        FileKind::Data => "data_file",
        FileKind::Delete => "delete_file",
    };
    let query = format!(
        "SELECT {kind}_id, table_id, path, path_is_relative FROM ducklake_{kind} WHERE {condition}"
    );
    let file = |(id, table, path, is_relative)| {
        let folder = folders.get(&table).map_or(data_path, String::as_str);
        RecordedFile { id, table, path: StoredPath { path, is_relative }.resolve(folder) }
    };
    Ok(sql.rows(&query, &[])?.into_iter().map(file).collect())
}

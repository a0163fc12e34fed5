//! Forgets snapshots, and all that only they needed.

use std::sync::Arc;

use itertools::Itertools;
use thalweg_plan::Result;

use super::cleanup::{FileKind, recorded_files};
use crate::Lake;
use crate::catalog::snapshots::{self, Commit, Snapshot};
use crate::catalog::sql::{Purpose, Sql, cells, quoted};
use crate::catalog::{files, inlined, notes};
use crate::indexes::stamp;
use crate::model::{ObjectId, SnapshotId};
use crate::rows::keys;

/// The catalog's tables whose rows go with the last snapshot that has their table.
const PARTS_OF_A_TABLE: [&str; 12] = [
    "table",
    "table_stats",
    "table_column_stats",
    "column",
    "column_tag",
    "column_mapping",
    "partition_info",
    "partition_column",
    "sort_info",
    "sort_expression",
    "schema_versions",
    "inlined_data_tables",
];

/// The condition that no snapshot sees a versioned row.
const UNSEEN: &str = "end_snapshot IS NOT NULL AND NOT EXISTS (SELECT 1 FROM ducklake_snapshot s
    WHERE s.snapshot_id >= begin_snapshot AND s.snapshot_id < end_snapshot)";

/// Expires the chosen snapshots, but never the latest. Files are only scheduled for deletion.
pub fn run(
    lake: &Arc<Lake>,
    is_chosen: &dyn Fn(&Snapshot) -> bool,
    is_dry_run: bool,
) -> Result<Vec<Commit>> {
    let objects = lake.begin()?.objects.clone();
    let mut sql = lake.pool.begin(if is_dry_run { Purpose::Read } else { Purpose::Write })?;
    let mut commits = snapshots::between(&mut *sql, 0, SnapshotId::MAX)?;
    let latest = commits.pop().map_or(0, |commit| commit.snapshot.id);
    commits.retain(|commit| is_chosen(&commit.snapshot));
    if is_dry_run || commits.is_empty() {
        return Ok(commits);
    }
    carry_checked_keys(&mut *sql, latest)?;
    stamp::carry_all(&mut *sql, objects.indexes().map(|(stored, _, base)| [stored.id, base.id]))?;
    for table in ["ducklake_snapshot", "ducklake_snapshot_changes"] {
        let ids = commits.iter().map(|commit| commit.snapshot.id);
        sql.execute_in(&format!("DELETE FROM {table} WHERE snapshot_id IN"), ids)?;
    }
    release_files(&mut *sql, &lake.data_path)?;
    forget_tables(&mut *sql)?;
    forget_definitions(&mut *sql)?;
    sql.commit().map(|()| commits)
}

/// Keys stay trusted only while the history since their check is whole.
fn carry_checked_keys(sql: &mut Sql, latest: SnapshotId) -> Result<()> {
    if sql.has_table(notes::TABLE)? {
        let query = format!("SELECT table_id FROM {} WHERE subject = ?", notes::TABLE);
        for table in sql.rows::<ObjectId>(&query, &cells![notes::CHECKED_KEYS])? {
            if keys::are_checked(sql, table, latest)? {
                keys::mark_checked(sql, table, latest)?;
            }
        }
    }
    Ok(())
}

fn dead_tables() -> String {
    format!(
        "SELECT table_id FROM ducklake_table EXCEPT SELECT table_id FROM ducklake_table WHERE NOT ({UNSEEN})"
    )
}

fn release_files(sql: &mut Sql, data_path: &str) -> Result<()> {
    let is_unused = format!("({UNSEEN}) OR table_id IN ({})", dead_tables());
    let data = recorded_files(sql, data_path, FileKind::Data, &is_unused)?;
    let of_unused =
        format!("data_file_id IN (SELECT data_file_id FROM ducklake_data_file WHERE {is_unused})");
    let deletes =
        recorded_files(sql, data_path, FileKind::Delete, &format!("{is_unused} OR {of_unused}"))?;

    files::forget(sql, &data.iter().map(|file| file.id).collect_vec())?;
    sql.execute_in(
        "DELETE FROM ducklake_delete_file WHERE delete_file_id IN",
        deletes.iter().map(|it| it.id),
    )?;
    for (table, own) in data.iter().into_group_map_by(|file| file.table) {
        let name = inlined::deletes_table(table);
        if sql.has_table(&name)? {
            sql.execute_in(
                &format!("DELETE FROM {name} WHERE file_id IN"),
                own.iter().map(|it| it.id),
            )?;
        }
    }
    let released = data.iter().chain(&deletes).map(|file| (file.id, file.path.as_str()));
    files::schedule_deletion(sql, data_path, snapshots::now(), released)
}

/// Also removes the inlined rows, in the tables that stay, which no snapshot sees.
fn forget_tables(sql: &mut Sql) -> Result<()> {
    let dead = sql.rows::<ObjectId>(&dead_tables(), &[])?;
    let query = "SELECT table_id, table_name FROM ducklake_inlined_data_tables";
    for (table, name) in sql.rows::<(ObjectId, String)>(query, &[])? {
        match dead.contains(&table) {
            true => sql.execute(&format!("DROP TABLE IF EXISTS {}", quoted(&name)), &[])?,
            false => sql.execute(&format!("DELETE FROM {} WHERE {UNSEEN}", quoted(&name)), &[])?,
        }
    }
    for &table in &dead {
        sql.execute(&format!("DROP TABLE IF EXISTS {}", inlined::deletes_table(table)), &[])?;
    }
    let mut tables = Vec::from(PARTS_OF_A_TABLE.map(|part| format!("ducklake_{part}")));
    tables.extend(sql.has_table(notes::TABLE)?.then(|| notes::TABLE.into()));
    for table in tables {
        sql.execute_in(&format!("DELETE FROM {table} WHERE table_id IN"), dead.iter().copied())?;
    }
    sql.execute_in("DELETE FROM ducklake_metadata WHERE scope = 'table' AND scope_id IN", dead)
}

fn forget_definitions(sql: &mut Sql) -> Result<()> {
    for table in ["schema", "view", "tag", "macro"] {
        sql.execute(&format!("DELETE FROM ducklake_{table} WHERE {UNSEEN}"), &[])?;
    }
    let owned = [
        ("macro_impl", "macro_id", "macro"),
        ("macro_parameters", "macro_id", "macro"),
        ("name_mapping", "mapping_id", "column_mapping"),
    ];
    owned.iter().try_for_each(|(table, id, owner)| {
        let statement = format!(
            "DELETE FROM ducklake_{table} WHERE {id} NOT IN (SELECT {id} FROM ducklake_{owner})"
        );
        sql.execute(&statement, &[])
    })
}

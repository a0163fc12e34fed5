//! The lake's history.

use std::time::{SystemTime, UNIX_EPOCH};

use itertools::Itertools;
use thalweg_functions::parse;
use thalweg_plan::{DataType, Moment, Result, Value, error};

use super::changes::Change;
use super::sql::{Sql, cells, record};
use crate::model::{FileId, ObjectId, SnapshotId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub id: SnapshotId,
    /// In microseconds since 1970.
    pub time: i64,
    /// Rises with every change to a definition.
    pub schema_version: i64,
    pub next_catalog_id: ObjectId,
    pub next_file_id: FileId,
}

#[derive(Clone, Debug, Default)]
pub struct CommitMessage {
    pub author: Option<String>,
    pub message: Option<String>,
    pub extra_info: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub snapshot: Snapshot,
    pub changes: Vec<Change>,
    pub message: CommitMessage,
}

record! {
    struct CommitRow {
        snapshot_id: i64,
        snapshot_time: String,
        schema_version: i64,
        next_catalog_id: i64,
        next_file_id: i64,
        changes_made: Option<String>,
        author: Option<String>,
        commit_message: Option<String>,
        commit_extra_info: Option<String>,
    }
}

/// The commits whose ids are within these bounds, in order. Those that have expired are missing.
pub fn between(sql: &mut Sql, first: SnapshotId, last: SnapshotId) -> Result<Vec<Commit>> {
    let query = format!(
        "SELECT {} FROM ducklake_snapshot LEFT JOIN ducklake_snapshot_changes USING (snapshot_id)
        WHERE snapshot_id BETWEEN ? AND ? ORDER BY snapshot_id",
        CommitRow::COLUMNS
    );
    let commit = |row: CommitRow| {
        let CommitRow { schema_version, next_catalog_id, next_file_id, author, .. } = row;
        let (id, time) = (row.snapshot_id, parse_time(&row.snapshot_time)?);
        let (message, extra_info) = (row.commit_message, row.commit_extra_info);
        Ok(Commit {
            snapshot: Snapshot { id, time, schema_version, next_catalog_id, next_file_id },
            changes: Change::parse_list(&row.changes_made.unwrap_or_default()),
            message: CommitMessage { author, message, extra_info },
        })
    };
    sql.rows(&query, &cells![first, last])?.into_iter().map(commit).collect()
}

pub fn latest(sql: &mut Sql) -> Result<Snapshot> {
    let id = sql.row::<Option<i64>>("SELECT max(snapshot_id) FROM ducklake_snapshot", &[])?;
    let from_there = between(sql, id.flatten().unwrap_or(0), SnapshotId::MAX)?;
    let latest = from_there.last().map(|commit| commit.snapshot);
    latest.ok_or_else(|| error!(Io, "the lake's catalog is damaged: it has no snapshot"))
}

pub fn find(sql: &mut Sql, moment: Moment) -> Result<Snapshot> {
    let found = match moment {
        Moment::Version(id) => between(sql, id, id)?.pop(),
        Moment::Time(time) => {
            between(sql, 0, SnapshotId::MAX)?.into_iter().rfind(|it| it.snapshot.time <= time)
        }
    };
    found.map(|commit| commit.snapshot).ok_or_else(|| {
        let error = match moment {
            Moment::Version(id) => error!(InvalidInput, "no snapshot found at version {id}"),
            Moment::Time(time) => {
                error!(InvalidInput, "no snapshot found at timestamp {}", time_text(time))
            }
        };
        error.with_hint("it may have expired: snapshots() lists those that are kept")
    })
}

/// All that was committed after some snapshot.
#[derive(Debug)]
pub struct Since {
    /// `None` if nothing was.
    pub latest: Option<Snapshot>,
    /// Has an unknown change in place of any snapshots that have expired.
    pub changes: Vec<Change>,
}

pub fn since(sql: &mut Sql, start: SnapshotId, through: SnapshotId) -> Result<Since> {
    let commits = between(sql, start + 1, through)?;
    let latest = commits.last().map(|commit| commit.snapshot);
    let end = if through == SnapshotId::MAX { latest.map_or(start, |it| it.id) } else { through };
    let has_gaps = end - start != commits.len() as i64;
    let mut changes: Vec<_> = commits.into_iter().flat_map(|commit| commit.changes).collect();
    changes.extend(has_gaps.then(|| Change::Unknown("snapshots that have expired".into())));
    Ok(Since { latest, changes })
}

pub fn insert(
    sql: &mut Sql,
    snapshot: &Snapshot,
    changes: &[Change],
    message: &CommitMessage,
) -> Result<()> {
    let &Snapshot { id, time, schema_version, next_catalog_id, next_file_id } = snapshot;
    let row = cells![id, time_text(time), schema_version, next_catalog_id, next_file_id];
    sql.insert_row("ducklake_snapshot", row)?;
    let CommitMessage { author, message, extra_info } = message.clone();
    let row = cells![id, changes.iter().join(","), author, message, extra_info];
    sql.insert_row("ducklake_snapshot_changes", row)
}

/// In microseconds since 1970.
pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64)
}

pub fn time_text(time: i64) -> String {
    Value::Int(time.into()).display(&DataType::TimestampTz).to_string()
}

pub fn parse_time(text: &str) -> Result<i64> {
    parse::timestamp(text.as_bytes(), &DataType::TimestampTz)
        .ok_or_else(|| error!(Io, "the lake's catalog is damaged: '{text}' is not a time"))
}

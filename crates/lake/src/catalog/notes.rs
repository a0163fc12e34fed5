//! What Thalweg remembers about a lake, in a table of its own that other writers ignore.
//!
//! A note says which snapshot it describes. Any may be lost or stale without harm to a result.

use thalweg_plan::Result;

use super::sql::{Sql, cells};
use crate::model::{ObjectId, SnapshotId};

pub const TABLE: &str = "thalweg_notes";

/// Stands for the lake as a whole.
pub const NO_TABLE: ObjectId = -1;

/// Each subject ends in the version of its note's format.
pub const CHECKED_KEYS: &str = "checked_keys.1";
pub const INDEX_STAMP: &str = "index_stamp.1";
pub const STATISTICS: &str = "statistics.1";
pub const DATA_BESIDE_CATALOG: &str = "data_beside_catalog.1";

pub fn read(sql: &mut Sql, table: ObjectId, subject: &str) -> Result<Option<(SnapshotId, String)>> {
    if !sql.has_table(TABLE)? {
        return Ok(None);
    }
    let query = "SELECT snapshot_id, note FROM thalweg_notes WHERE table_id = ? AND subject = ?";
    sql.row(query, &cells![table, subject])
}

pub fn write(
    sql: &mut Sql,
    table: ObjectId,
    subject: &str,
    snapshot: SnapshotId,
    note: &str,
) -> Result<()> {
    let create = "CREATE TABLE IF NOT EXISTS thalweg_notes (table_id BIGINT, subject VARCHAR,
        snapshot_id BIGINT, note VARCHAR, PRIMARY KEY (table_id, subject))";
    sql.execute(create, &[])?;
    let upsert = "INSERT INTO thalweg_notes VALUES (?, ?, ?, ?) ON CONFLICT (table_id, subject)
        DO UPDATE SET snapshot_id = excluded.snapshot_id, note = excluded.note";
    sql.execute(upsert, &cells![table, subject, snapshot, note])
}

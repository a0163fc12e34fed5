//! Knows in which snapshots an index is current: has exactly the rows of its table.
//!
//! Each of our commits that touches either of the two stamps the index. Past the stamp, the lake's
//! history tells whether another program has changed one of them, and where that has expired, the
//! rows themselves do.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use thalweg_plan::{DataType, Result};

use super::fits;
use crate::Lake;
use crate::catalog::changes::{Action, Change};
use crate::catalog::sql::{Purpose, Sql};
use crate::catalog::{files, notes, snapshots};
use crate::model::{Column, Contents, FileId, Hidden, ObjectId, SnapshotId};
use crate::objects::Table;

/// What may change the values that a table has.
pub const BREAKING: &[Action] = &[
    Action::Inserted,
    Action::InsertedInline,
    Action::Deleted,
    Action::DeletedInline,
    Action::AlteredTable,
];

#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    /// The index is current in this snapshot, in `through`, and in all between.
    pub from: SnapshotId,
    pub through: SnapshotId,
    /// The number of rows at `through`.
    pub rows: u64,
    /// Files from this id on came after `through`.
    pub next_file_id: FileId,
}

impl Stamp {
    pub fn read(sql: &mut Sql, index: ObjectId) -> Result<Option<Stamp>> {
        let parse = |(through, note): (SnapshotId, String)| {
            let json: Json = serde_json::from_str(&note).ok()?;
            let (from, next_file_id) = (json["from"].as_i64()?, json["next_file_id"].as_i64()?);
            Some(Stamp { from, through, rows: json["rows"].as_u64()?, next_file_id })
        };
        Ok(notes::read(sql, index, notes::INDEX_STAMP)?.and_then(parse))
    }

    pub fn write(&self, sql: &mut Sql, index: ObjectId) -> Result<()> {
        let note = json!({"from": self.from, "rows": self.rows, "next_file_id": self.next_file_id});
        notes::write(sql, index, notes::INDEX_STAMP, self.through, &note.to_string())
    }
}

/// Whether no commit after `start`, up to `end`, has done anything to these tables.
pub fn are_untouched(
    sql: &mut Sql,
    tables: [ObjectId; 2],
    start: SnapshotId,
    end: SnapshotId,
) -> Result<bool> {
    let touches = |change: &Change| match change {
        Change::Did(_, object) => tables.contains(object),
        other => matches!(other, Change::Unknown(_)),
    };
    Ok(start >= end || !snapshots::since(sql, start, end)?.changes.iter().any(touches))
}

/// If an index is current at `snapshot`, a snapshot since which it has always been. The two tables
/// are as that snapshot defines them.
pub fn current_since(
    lake: &Lake,
    stored: &Arc<Table>,
    base: &Arc<Table>,
    snapshot: SnapshotId,
) -> Result<Option<SnapshotId>> {
    if stored.fault.is_some() || fits(stored, base).is_none() {
        return Ok(None);
    }
    let mut sql = lake.pool.connect()?;
    let Some(stamp) = Stamp::read(&mut *sql, stored.id)? else { return Ok(None) };
    if snapshot <= stamp.through {
        return Ok((snapshot >= stamp.from).then_some(stamp.from));
    }
    let changes = snapshots::since(&mut *sql, stamp.through, snapshot)?.changes;
    drop(sql);

    let has_gaps = changes.iter().any(|change| matches!(change, Change::Unknown(_)));
    for table in [base, stored] {
        let known = changes.iter().filter(|it| matches!(it, Change::Did(_, id) if *id == table.id));
        let may_be_compacted = has_gaps || known.clone().next().is_some();
        // DuckDB lists a flush of deletes as a delete. A real one leaves fewer rows.
        let is_delete = |change: &&Change| change.is(&[Action::Deleted], table.id);
        let rows = || lake.version_at(table, snapshot)?.count_rows();
        if known.clone().any(|change| change.is(BREAKING, table.id) && !is_delete(&change))
            || (known.clone().any(|change| is_delete(&change)) && rows()? != stamp.rows)
            || (may_be_compacted && may_be_garbled(lake, table, &stored.columns, &stamp)?)
            || (has_gaps && !has_same_rows(lake, table, snapshot, &stamp)?)
        {
            return Ok(None);
        }
    }
    Ok(Some(if has_gaps { snapshot } else { stamp.from }))
}

/// Whether DuckDB has compacted a table in one of the ways that can change its rows: it flushes the
/// deletes of a sorted table to the wrong positions, and rounds some types as it writes a file.
fn may_be_garbled(lake: &Lake, table: &Table, copied: &[Column], stamp: &Stamp) -> Result<bool> {
    let mut parts = copied.iter().flat_map(Column::flattened);
    let is_rounded = parts.any(|it| matches!(it.ty, DataType::HugeInt | DataType::Interval));
    if !is_rounded && table.sort.is_none() {
        return Ok(false);
    }
    let history = files::history(&mut *lake.pool.begin(Purpose::Read)?, table)?;
    let mut new = history.iter().filter(|file| file.data.id >= stamp.next_file_id);
    Ok(new.any(|file| is_rounded || !file.delete_files.is_empty()))
}

/// If no row is newer than the stamp and none is missing, they are the rows of that time.
fn has_same_rows(
    lake: &Lake,
    table: &Arc<Table>,
    snapshot: SnapshotId,
    stamp: &Stamp,
) -> Result<bool> {
    let version = lake.version_at(table, snapshot)?;
    let Contents { files, inlined, .. } = version.contents()?;
    let of_files = files.iter().map(|it| it.data.partial_max.unwrap_or(it.data.begin_snapshot));
    let of_inlined = inlined.iter().flat_map(|rows| {
        rows.columns[table.hidden(Hidden::Snapshot)].ints().as_width::<i64>().into_owned()
    });
    let mut written = of_files.chain(of_inlined).chain([table.columns_since]);
    Ok(written.all(|snapshot| snapshot <= stamp.through) && version.count_rows()? == stamp.rows)
}

/// Moves stamps up to the latest snapshot, while the history that shows them to hold is whole.
pub fn carry_all(sql: &mut Sql, indexes: impl Iterator<Item = [ObjectId; 2]>) -> Result<()> {
    let latest = snapshots::latest(sql)?;
    for tables @ [stored, _] in indexes {
        if let Some(stamp) = Stamp::read(sql, stored)?
            && are_untouched(sql, tables, stamp.through, latest.id)?
        {
            let (through, next_file_id) = (latest.id, latest.next_file_id);
            Stamp { through, next_file_id, ..stamp }.write(sql, stored)?;
        }
    }
    Ok(())
}

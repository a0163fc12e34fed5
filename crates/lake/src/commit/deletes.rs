//! The delete files of a commit.
//!
//! A data file has one delete file. A later delete replaces it by one that gives the snapshot of
//! each position, as DuckDB's does: its flush would make a chain of them overlap, and it would then
//! read the data file twice.

use std::sync::Arc;

use itertools::Itertools;
use thalweg_exec::{QueryContext, parallel_map};
use thalweg_files::Files;
use thalweg_plan::Result;

use super::TableWrite;
use crate::data::{read_deletes, write_deletes};
use crate::model::{DataFile, DeleteFile, LiveFile, SnapshotId, UNCOMMITTED};
use crate::{Host, Transaction};

/// All that a data file's delete file is to hold.
pub struct DeleteList {
    pub data: Arc<DataFile>,
    /// Positions in order, each with the snapshot that deleted it, which may be [`UNCOMMITTED`].
    entries: Vec<(u64, SnapshotId)>,
    pub replaced: Vec<Arc<DeleteFile>>,
    pub written: Option<DeleteFile>,
}

/// What becomes of a file that has lost rows.
pub enum Fate {
    Emptied,
    Inlined,
    Listed(DeleteList),
}

impl Fate {
    pub fn of(
        store: &Files,
        file: &LiveFile,
        positions: &[u64],
        may_inline: bool,
        query: &Arc<QueryContext>,
    ) -> Result<Fate> {
        let listed = file.delete_file.as_ref().map_or(0, |it| it.rows);
        if may_inline && listed + ((file.deleted.len() + positions.len()) as u64) < file.data.rows {
            return Ok(Fate::Inlined);
        }
        let old = file.delete_file.as_ref().map(|it| read_deletes(store, it, query)).transpose()?;
        let new = positions.iter().map(|&position| (position, UNCOMMITTED));
        // Inlined deletes stay out of the file, since DuckDB adds up the counts of the two.
        let entries = old.into_iter().flatten().sorted_unstable().merge(new);
        let entries = entries.dedup_by(|a, b| a.0 == b.0).collect_vec();
        let all = entries.iter().map(|(position, _)| position).merge(file.deleted.iter()).dedup();
        if all.count() as u64 == file.data.rows {
            return Ok(Fate::Emptied);
        }
        Ok(Fate::Listed(DeleteList::new(
            file.data.clone(),
            entries,
            Vec::from_iter(file.delete_file.clone()),
        )))
    }
}

impl DeleteList {
    pub fn new(
        data: Arc<DataFile>,
        entries: Vec<(u64, SnapshotId)>,
        replaced: Vec<Arc<DeleteFile>>,
    ) -> DeleteList {
        DeleteList { data, entries, replaced, written: None }
    }

    fn needs_writing(&self, snapshot: SnapshotId) -> bool {
        let Some(written) = &self.written else { return true };
        written.partial_max.is_some_and(|last| last != snapshot)
            && self.entries.iter().any(|it| it.1 == UNCOMMITTED)
    }

    fn write(&self, store: &Files, folder: &str, snapshot: SnapshotId) -> Result<DeleteFile> {
        let entries = self.entries.iter().map(|&(position, own)| (position, own.min(snapshot)));
        let (positions, snapshots): (Vec<_>, Vec<_>) = entries.unzip();
        let has_history = self.entries.iter().any(|it| it.1 != UNCOMMITTED);
        write_deletes(store, folder, &self.data, &positions, has_history.then_some(&snapshots))
    }
}

/// Writes the files for a commit that is to be this snapshot. Called again for another, it rewrites
/// only those that hold the snapshot's number.
pub fn write_files(
    transaction: &mut Transaction,
    writes: &mut [TableWrite],
    snapshot: SnapshotId,
    host: &dyn Host,
) -> Result<()> {
    for TableWrite { table, delete_lists, .. } in writes {
        let due = delete_lists.iter_mut().filter(|list| list.needs_writing(snapshot)).collect_vec();
        if due.is_empty() {
            continue;
        }
        let store = &transaction.lake.store;
        let write = |list: &mut DeleteList| {
            let folder = table.folder_for(list.data.partition.as_ref());
            Ok(list.written.insert(list.write(store, &folder, snapshot)?).path.clone())
        };
        let paths: Vec<Result<String>> = host.executor().install(|| parallel_map(due, write));
        paths.iter().flatten().for_each(|path| transaction.written.push(path.clone()));
        paths.into_iter().try_for_each(|path| path.map(drop))?;
    }
    Ok(())
}

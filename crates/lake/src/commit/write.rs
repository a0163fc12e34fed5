//! What a commit does to one table's rows, with all files written.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use thalweg_exec::{QueryContext, parallel_map};
use thalweg_files::Files;
use thalweg_plan::Result;
use thalweg_vector::Batch;

use crate::catalog::changes::Action;
use crate::data::{read_deletes, write_deletes};
use crate::model::{DataFile, DeleteFile, FileId, LiveFile, NewFile, SnapshotId, UNCOMMITTED};
use crate::objects::Table;
use crate::rows::TableVersion;
use crate::{Host, Transaction};

/// A new file whose `begin_snapshot` is [`UNCOMMITTED`] begins with the commit.
#[derive(Default)]
pub struct TableWrite {
    pub table: Arc<Table>,
    /// With negative ids, by which `delete_files` may name them.
    pub files: Vec<NewFile>,
    /// Rows to inline.
    pub rows: Option<Batch>,
    /// Each takes the place of any that its data file has.
    pub delete_files: Vec<(FileId, DeleteFile)>,
    pub inlined_deletes: Vec<(FileId, u64)>,
    pub ended_files: Vec<FileId>,
    /// The ids of inlined rows.
    pub ended_rows: Arc<BTreeSet<i64>>,
    /// The committed files that lose rows, as the transaction saw them.
    pub touched: Vec<LiveFile>,
    /// Set if rows only move.
    pub compaction: Option<Compaction>,
}

pub enum Compaction {
    /// All that was inlined up to a snapshot is now in files, which replace these delete files.
    Flush { through: SnapshotId, replaced: Vec<Arc<DeleteFile>> },
    /// The new files stand for these in every snapshot.
    Merge(Vec<Arc<DataFile>>),
    /// The new files stand for the ended ones from now on.
    Rewrite,
}

impl TableWrite {
    /// The files that the commit names for the first time.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let deletes = self.delete_files.iter().map(|(_, file)| file.path.as_str());
        self.files.iter().map(|new| new.file.path.as_str()).chain(deletes)
    }

    pub fn actions(&self) -> Vec<Action> {
        let deletes_by_file =
            !self.ended_files.is_empty() || self.delete_files.iter().any(|it| it.0 >= 0);
        let deletes_inline = !self.inlined_deletes.is_empty() || !self.ended_rows.is_empty();
        match self.compaction {
            Some(Compaction::Flush { .. }) => vec![Action::Flushed],
            Some(Compaction::Merge(_)) => vec![Action::Merged],
            Some(Compaction::Rewrite) => vec![Action::Rewrote],
            None => [
                (!self.files.is_empty()).then_some(Action::Inserted),
                deletes_by_file.then_some(Action::Deleted),
                self.rows.is_some().then_some(Action::InsertedInline),
                deletes_inline.then_some(Action::DeletedInline),
            ]
            .into_iter()
            .flatten()
            .collect(),
        }
    }
}

/// Decides how each delete is stored, and writes the delete files.
pub fn plan(transaction: &mut Transaction, host: &dyn Host) -> Result<Vec<TableWrite>> {
    let (options, mut writes) = (transaction.options()?, Vec::new());
    for version in transaction.changed.clone().into_values() {
        let limit = transaction.lake.inlining_limit(&options, version.table())?;
        let write = plan_table(transaction, &version, limit, host)?;
        writes.extend((!write.actions().is_empty()).then_some(write));
    }
    Ok(writes)
}

/// What becomes of a file that has lost rows.
enum Fate {
    Emptied,
    Inlined,
    Listed(DeleteFile),
}

fn plan_table(
    transaction: &mut Transaction,
    version: &TableVersion,
    inlining_limit: usize,
    host: &dyn Host,
) -> Result<TableWrite> {
    let (table, edits) = (version.table(), version.edits());
    let mut write = TableWrite {
        table: table.clone(),
        rows: (!edits.rows.is_empty()).then(|| Batch::concat(&edits.rows)),
        ended_rows: edits.deleted_rows.clone(),
        ..TableWrite::default()
    };
    let loses_rows = |id: FileId| edits.emptied.contains(&id) || edits.deleted.contains_key(&id);
    if !edits.emptied.is_empty() || !edits.deleted.is_empty() {
        write.touched =
            version.base()?.files.iter().filter(|it| loses_rows(it.data.id)).cloned().collect();
    }
    let own = edits.files.iter().filter(|new| loses_rows(new.file.id));
    let own = own.map(|new| LiveFile::from(Arc::new(new.file.clone())));
    let losers = write.touched.iter().cloned().chain(own).collect_vec();

    let are_few =
        edits.deleted.values().map(|positions| positions.len()).sum::<usize>() <= inlining_limit;
    let (store, query) = (&transaction.lake.store, host.query());
    let settle = |file: &LiveFile| match edits.deleted.get(&file.data.id) {
        Some(positions) if !edits.emptied.contains(&file.data.id) => {
            fate(store, table, file, positions, are_few && file.data.id >= 0, &query)
        }
        _ => Ok(Fate::Emptied),
    };
    let fates = match losers.len() {
        0 | 1 => losers.iter().map(settle).collect(),
        _ => host.executor().install(|| parallel_map(&losers, settle)),
    };
    for fate in &fates {
        if let Ok(Fate::Listed(file)) = fate {
            transaction.written.push(file.path.clone());
        }
    }

    let mut emptied = BTreeSet::new();
    for (file, fate) in losers.iter().zip(fates) {
        let id = file.data.id;
        match fate? {
            Fate::Emptied => drop(emptied.insert(id)),
            Fate::Inlined => {
                write.inlined_deletes.extend(edits.deleted[&id].iter().map(|&it| (id, it)))
            }
            Fate::Listed(listed) => write.delete_files.push((id, listed)),
        }
    }
    write.ended_files = emptied.range(0..).copied().collect();
    let kept = edits.files.iter().filter(|new| !emptied.contains(&new.file.id));
    write.files = kept.map(|new| NewFile::clone(new)).collect();
    Ok(write)
}

fn fate(
    store: &Files,
    table: &Table,
    file: &LiveFile,
    positions: &[u64],
    may_inline: bool,
    query: &Arc<QueryContext>,
) -> Result<Fate> {
    let listed = file.delete_file.as_ref().map_or(0, |it| it.rows);
    let at_most = listed + (file.deleted.len() + positions.len()) as u64;
    if may_inline && at_most < file.data.rows {
        return Ok(Fate::Inlined);
    }
    let old = file.delete_file.as_ref().map(|it| read_deletes(store, it, query)).transpose()?;
    let old = old.into_iter().flatten().map(|(position, _)| position).sorted_unstable();
    // Inlined deletes stay out of the file, since DuckDB adds up the counts of the two.
    let listed = old.merge(positions.iter().copied()).dedup().collect_vec();
    if listed.iter().merge(file.deleted.iter()).dedup().count() as u64 == file.data.rows {
        return Ok(Fate::Emptied);
    }
    let written = write_deletes(store, &table.folder, &file.data, &listed, None)?;
    Ok(Fate::Listed(DeleteFile { begin_snapshot: UNCOMMITTED, ..written }))
}

//! What a commit does to one table's rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use thalweg_exec::parallel_map;
use thalweg_plan::Result;
use thalweg_vector::Batch;

use super::deletes::{DeleteList, Fate};
use crate::catalog::changes::Action;
use crate::model::{DataFile, FileId, LiveFile, NewFile, SnapshotId};
use crate::objects::Table;
use crate::rows::TableVersion;
use crate::{Host, Transaction};

/// A new file whose `begin_snapshot` is `UNCOMMITTED` begins with the commit.
#[derive(Default)]
pub struct TableWrite {
    pub table: Arc<Table>,
    /// With negative ids, by which `delete_lists` may name them.
    pub files: Vec<NewFile>,
    /// Rows to inline.
    pub rows: Option<Batch>,
    pub delete_lists: Vec<DeleteList>,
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
    /// All that was inlined up to a snapshot is now in files.
    Flush(SnapshotId),
    /// The new files stand for these in every snapshot.
    Merge(Vec<Arc<DataFile>>),
    /// The new files stand for the ended ones from now on.
    Rewrite,
}

impl TableWrite {
    /// The files that the commit names for the first time.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let deletes =
            self.delete_lists.iter().flat_map(|list| &list.written).map(|file| file.path.as_str());
        self.files.iter().map(|new| new.file.path.as_str()).chain(deletes)
    }

    /// The files that the table no longer has afterwards.
    pub fn retired_paths(&self) -> impl Iterator<Item = &str> {
        let merged = match &self.compaction {
            Some(Compaction::Merge(merged)) => &merged[..],
            _ => &[],
        };
        let ended: HashSet<FileId> = self.ended_files.iter().copied().collect();
        let ended = self.touched.iter().map(|it| &it.data).filter(move |it| ended.contains(&it.id));
        let deletes = self.delete_lists.iter().flat_map(|list| &list.replaced);
        merged.iter().chain(ended).map(|it| &*it.path).chain(deletes.map(|it| &*it.path))
    }

    pub fn actions(&self) -> Vec<Action> {
        let deletes_by_file =
            !self.ended_files.is_empty() || self.delete_lists.iter().any(|it| it.data.id >= 0);
        let deletes_inline = !self.inlined_deletes.is_empty() || !self.ended_rows.is_empty();
        match self.compaction {
            Some(Compaction::Flush(_)) => vec![Action::Flushed],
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

/// Decides how each delete is stored.
pub fn plan(transaction: &mut Transaction, host: &dyn Host) -> Result<Vec<TableWrite>> {
    let (options, mut writes) = (transaction.options()?, Vec::new());
    for version in transaction.changed.clone().into_values() {
        let limit = transaction.lake.inlining_limit(&options, version.table())?;
        let write = plan_table(transaction, &version, limit, host)?;
        writes.extend((!write.actions().is_empty()).then_some(write));
    }
    Ok(writes)
}

fn plan_table(
    transaction: &Transaction,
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
            Fate::of(store, file, positions, are_few && file.data.id >= 0, &query)
        }
        _ => Ok(Fate::Emptied),
    };
    let fates = match losers.len() {
        0 | 1 => losers.iter().map(settle).collect(),
        _ => host.executor().install(|| parallel_map(&losers, settle)),
    };

    let mut emptied = BTreeSet::new();
    for (file, fate) in losers.iter().zip(fates) {
        let id = file.data.id;
        match fate? {
            Fate::Emptied => drop(emptied.insert(id)),
            Fate::Inlined => {
                write.inlined_deletes.extend(edits.deleted[&id].iter().map(|&it| (id, it)))
            }
            Fate::Listed(list) => write.delete_lists.push(list),
        }
    }
    write.ended_files = emptied.range(0..).copied().collect();
    let kept = edits.files.iter().filter(|new| !emptied.contains(&new.file.id));
    write.files = kept.map(|new| NewFile::clone(new)).collect();
    Ok(write)
}

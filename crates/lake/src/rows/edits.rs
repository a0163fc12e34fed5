//! What a transaction has done to one table's rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use thalweg_plan::Result;
use thalweg_vector::{Batch, Mask, Selection};

use super::stored::{Loaded, StatsByFile};
use crate::model::{Column, ColumnId, Contents, FileId, FileStats, LiveFile, NewFile};
use crate::objects::Table;
use crate::objects::evolve::evolve;

/// New rows are numbered from here until their commit gives them ids, as in DuckDB.
const FIRST_PROVISIONAL_ID: i64 = 1_000_000_000_000_000_000;

pub fn is_provisional(row_id: i64) -> bool {
    row_id >= FIRST_PROVISIONAL_ID
}

#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// With negative ids.
    pub files: Vec<Arc<NewFile>>,
    /// Rows to inline: the table's columns, then the row id, then a NULL for the snapshot.
    pub rows: Vec<Batch>,
    /// Positions, in order, in old files and in new ones.
    pub deleted: BTreeMap<FileId, Arc<[u64]>>,
    /// Files that have lost all their rows.
    pub emptied: BTreeSet<FileId>,
    /// The ids of committed inlined rows that are gone.
    pub deleted_rows: Arc<BTreeSet<i64>>,
    provisional_ids: i64,
}

impl Edits {
    pub fn adds_rows(&self) -> bool {
        !self.files.is_empty() || !self.rows.is_empty()
    }

    /// Reserves provisional ids, and returns the first.
    pub fn take_ids(&mut self, count: u64) -> i64 {
        let first = FIRST_PROVISIONAL_ID + self.provisional_ids;
        self.provisional_ids += count as i64;
        first
    }

    pub fn add_file(&mut self, mut new: NewFile, has_row_ids: bool) {
        new.file.id = -1 - self.files.len() as i64;
        new.file.begin_snapshot = crate::model::UNCOMMITTED;
        new.file.row_id_start = (!has_row_ids).then(|| self.take_ids(new.file.rows));
        self.files.push(Arc::new(new));
    }

    pub fn delete_positions(&mut self, file: FileId, positions: impl Iterator<Item = u64>) {
        let deleted = self.deleted.entry(file).or_default();
        *deleted = deleted.iter().copied().merge(positions).dedup().collect();
    }

    pub fn delete_inlined(&mut self, ids: &BTreeSet<i64>) {
        // A row that was updated before has its id among the deleted ones already, or is in a file.
        let own: BTreeSet<i64> = self.rows.iter().flat_map(row_ids).collect();
        Arc::make_mut(&mut self.deleted_rows).extend(ids.difference(&own));
        self.rows = without_rows(&self.rows, ids);
    }

    /// Follows a change to the table's definition.
    pub fn follow(&mut self, old: &Table, new: &Table) -> Result<()> {
        self.rows =
            self.rows.iter().map(|rows| evolve(rows, &old.columns, &new.columns)).try_collect()?;
        // The catalog may never hear of the type that these files were written under.
        let retyped = retyped_columns(&old.columns, &new.columns);
        for file in self.files.iter_mut().filter(|_| !retyped.is_empty()).map(Arc::make_mut) {
            file.stats.retain(|(column, _)| !retyped.contains(column));
            file.file
                .partition
                .take_if(|it| it.spec.keys.iter().any(|key| retyped.contains(&key.column)));
        }
        Ok(())
    }

    /// The rows that result from these edits to `base`, whose inlined rows have `base_columns`.
    pub fn apply(&self, base: Loaded, base_columns: &[Column], table: &Table) -> Result<Contents> {
        let Loaded { snapshot, mut files, mut stats, mut inlined } = base;
        if !(self.files.is_empty() && self.deleted.is_empty() && self.emptied.is_empty()) {
            let added = self.files.iter().map(|new| LiveFile::from(Arc::new(new.file.clone())));
            let kept =
                files.iter().cloned().chain(added).filter(|it| !self.emptied.contains(&it.data.id));
            let edited = |mut file: LiveFile| {
                if let Some(more) = self.deleted.get(&file.data.id) {
                    file.deleted =
                        file.deleted.iter().merge(more.iter()).copied().dedup().collect();
                }
                file
            };
            files = Arc::new(kept.map(edited).collect());
            stats = Arc::new(WithNewFiles { stats, files: self.files.clone() });
        }
        inlined = without_rows(&inlined, &self.deleted_rows);
        if !std::ptr::eq(base_columns, &*table.columns) {
            inlined = inlined
                .iter()
                .map(|rows| evolve(rows, base_columns, &table.columns))
                .try_collect()?;
        }
        inlined.extend(self.rows.iter().cloned());
        let (name, columns) = (table.name.clone(), table.columns.clone());
        let (keys, places) = (Vec::new(), table.places.clone());
        Ok(Contents { name, columns, keys, snapshot, files, stats, places, inlined })
    }
}

/// The columns, nested ones too, that hold values and have changed their type.
pub fn retyped_columns(old: &[Column], new: &[Column]) -> Vec<ColumnId> {
    let types = |columns: &[Column]| -> BTreeMap<_, _> {
        columns
            .iter()
            .flat_map(Column::flattened)
            .map(|it| (it.id, it.stored_type.clone()))
            .collect()
    };
    let old = types(old);
    let changed =
        types(new).into_iter().filter(|(id, ty)| old.get(id).is_some_and(|old| old != ty));
    changed.map(|(id, _)| id).collect()
}

/// Of inlined rows.
pub fn row_ids(rows: &Batch) -> Vec<i64> {
    rows.columns[rows.columns.len() - 2].ints().as_width::<i64>().into_owned()
}

pub fn without_rows(batches: &[Batch], ids: &BTreeSet<i64>) -> Vec<Batch> {
    if ids.is_empty() {
        return batches.to_vec();
    }
    let rest = |rows: &Batch| {
        let own = row_ids(rows);
        rows.filter(&Selection::new(Mask::from_fn(rows.rows, |row| !ids.contains(&own[row]))))
    };
    batches.iter().map(rest).filter(|rest| rest.rows > 0).collect()
}

/// Appends a batch, and joins those of like size, so that many small inserts leave few batches.
pub fn append(batches: &mut Vec<Batch>, mut rows: Batch) {
    while let Some(last) = batches.pop_if(|last| last.rows <= rows.rows * 2) {
        rows = Batch::concat(&[last, rows]);
    }
    batches.push(rows);
}

#[derive(Debug)]
struct WithNewFiles {
    stats: Arc<dyn FileStats>,
    files: Vec<Arc<NewFile>>,
}

impl FileStats for WithNewFiles {
    fn column(&self, column: ColumnId) -> Result<StatsByFile> {
        let mut all = self.stats.column(column)?;
        for new in &self.files {
            if let Some((_, stats)) = new.stats.iter().find(|(id, _)| *id == column) {
                Arc::make_mut(&mut all).insert(new.file.id, stats.clone());
            }
        }
        Ok(all)
    }
}

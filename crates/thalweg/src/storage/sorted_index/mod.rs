//! What CREATE INDEX makes: a sorted copy of some columns.
//!
//! Like a key's index, it is a few immutable sorted runs, each over twice as long as the next. A
//! change only adds a run. The entry of a row that is deleted or replaced stays until its run is
//! merged, and readers pass over it.

mod scan;

use std::sync::Arc;

use thalweg_exec::{Reservation, SORT_BYTES_PER_ROW, sorted_rows};
use thalweg_plan::{IndexDefinition, Result, SortOrder, TableDefinition};
use thalweg_vector::{Batch, Ints, Mask, Selection, Vector};

pub use self::scan::offered;
use super::TableData;
use super::index::Index;
use super::segment::{SEGMENT_ROWS, SegmentRows};
use crate::engine::Workspace;

/// The indexes that a table declares, and then the one that gives its primary key ranges and order.
pub fn definitions(table: &TableDefinition) -> impl Iterator<Item = IndexDefinition> {
    let of_primary_key = table.keys.iter().filter(|key| key.primary).map(|key| IndexDefinition {
        name: "pkey".into(),
        columns: key.columns.clone(),
        stored: Vec::new(),
        placement: Default::default(),
    });
    table.indexes.iter().cloned().chain(of_primary_key)
}

#[derive(Clone, Debug)]
pub struct SortedIndex {
    /// The table's columns that entries hold. The row's ordinal follows them.
    covered: Arc<[usize]>,
    /// How many of the first columns the entries are sorted by.
    key_len: usize,
    runs: Vec<Arc<Run>>,
}

#[derive(Debug)]
struct Run {
    entries: Batch,
    /// The table's count of rewrites when all these entries were last known to be current.
    as_of: u64,
    _memory: Reservation,
}

impl SortedIndex {
    pub fn new(index: &IndexDefinition, table: &TableDefinition) -> SortedIndex {
        let primary_key = table.keys.iter().filter(|key| key.primary).flat_map(|key| &key.columns);
        let mut covered = index.columns.clone();
        for column in index.stored.iter().chain(primary_key) {
            if !covered.contains(column) {
                covered.push(*column);
            }
        }
        SortedIndex { covered: covered.into(), key_len: index.columns.len(), runs: Vec::new() }
    }

    pub fn covers(&self, column: usize) -> bool {
        self.covered.contains(&column)
    }

    fn entries_for(&self, table: &TableData, (at, rows): SegmentRows) -> Batch {
        let segment = &table.segments[at];
        let mut entries = segment.batch().project(&self.covered);
        entries.columns.push(Ints::sequence(segment.ordinals().start, segment.len()).into());
        entries.filter(&Selection::new(rows))
    }

    /// The positions of entries in the index's order.
    fn order(&self, columns: &[Vector], rows: usize) -> Vec<u32> {
        let ascending = |key: &Vector| (key.clone(), SortOrder::default());
        sorted_rows(&Vec::from_iter(columns[..self.key_len].iter().map(ascending)), rows)
    }
}

impl Index for SortedIndex {
    fn is_like(&self, other: &SortedIndex) -> bool {
        self.covered == other.covered && self.key_len == other.key_len
    }

    fn entry_count(&self) -> usize {
        self.runs.iter().map(|run| run.entries.rows).sum()
    }

    fn emptied(&self) -> SortedIndex {
        SortedIndex { runs: Vec::new(), ..self.clone() }
    }

    fn with_rows(
        mut self,
        table: &TableData,
        rows: Vec<SegmentRows>,
        workspace: &Workspace,
    ) -> Result<SortedIndex> {
        let mut parts = workspace.map(rows, |rows| Ok(self.entries_for(table, rows)))?;
        let mut count: usize = parts.iter().map(|part| part.rows).sum();
        if count == 0 {
            return Ok(self);
        }
        while let Some(older) = self.runs.pop_if(|run| run.entries.rows <= 2 * count) {
            count += older.entries.rows;
            parts.insert(0, older.current(older.entries.clone(), table));
        }

        let bytes: usize = parts.iter().map(Batch::byte_size).sum();
        let _scratch = workspace.reserve(2 * bytes + count * SORT_BYTES_PER_ROW)?;
        let Batch { columns, rows } = Batch::concat(&std::mem::take(&mut parts));
        let order = match rows {
            ..SEGMENT_ROWS => self.order(&columns, rows),
            _ => workspace.executor().install(|| self.order(&columns, rows)),
        };
        let arrange = |column: Vector| Ok(column.take(&order).compacted());
        let columns = match rows {
            ..SEGMENT_ROWS => columns.into_iter().map(arrange).collect(),
            _ => workspace.map(columns, arrange),
        };
        let entries = Batch::new(columns?, rows);
        let _memory = workspace.reserve(entries.byte_size())?;
        self.runs.push(Arc::new(Run { entries, as_of: table.rewrites, _memory }));
        Ok(self)
    }
}

impl Run {
    /// Those of some of the run's entries whose rows have neither gone nor changed.
    fn current(&self, entries: Batch, table: &TableData) -> Batch {
        if self.as_of == table.rewrites {
            return entries;
        }
        let ordinals = ordinals_of(&entries);
        let is_current = |entry: usize| {
            let row = table.locate(ordinals[entry]);
            row.is_some_and(|(at, row)| table.segments[at].stamp(row) <= self.as_of)
        };
        entries.filter(&Selection::new(Mask::from_fn(entries.rows, is_current)))
    }
}

fn ordinals_of(entries: &Batch) -> Vec<i64> {
    entries.columns[entries.columns.len() - 1].ints().as_width::<i64>().into_owned()
}

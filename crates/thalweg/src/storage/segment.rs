//! A run of rows with consecutive ordinals.

use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::{Bounds, Comparison, DataType, Result};
use thalweg_vector::{Batch, Mask, Selection, Vector, ops};

use super::column::Column;
use crate::engine::Workspace;

/// TUNING: updating one value copies its column of a segment, and a scan pays for each segment.
pub const SEGMENT_ROWS: usize = 32 * 1024;

/// The position of a segment in its table, and some of its rows.
pub type SegmentRows = (usize, Mask);

#[derive(Clone, Debug)]
pub struct Segment {
    first_ordinal: i64,
    columns: Arc<[Arc<Column>]>,
    /// A bit for each row, clear once it is deleted.
    live: Arc<Mask>,
    live_rows: usize,
    /// For each row, the rewrite of the table that last outdated its entries in sorted indexes.
    /// `None` means zero for all.
    stamps: Option<Arc<[u64]>>,
}

impl Segment {
    pub fn new(first_ordinal: i64, rows: &Batch, workspace: &Workspace) -> Result<Segment> {
        let columns = rows.columns.iter().map(|vector| Column::new(vector, workspace));
        let (columns, live) = (columns.collect::<Result<_>>()?, Mask::filled(rows.rows, true));
        Ok(Segment {
            first_ordinal,
            columns,
            live: Arc::new(live),
            live_rows: rows.rows,
            stamps: None,
        })
    }

    pub fn len(&self) -> usize {
        self.live.len()
    }

    pub fn ordinals(&self) -> Range<i64> {
        self.first_ordinal..self.first_ordinal + self.len() as i64
    }

    pub fn live(&self) -> &Mask {
        &self.live
    }

    pub fn live_rows(&self) -> usize {
        self.live_rows
    }

    pub fn live_row(&self, ordinal: i64) -> Option<usize> {
        let row = usize::try_from(ordinal - self.first_ordinal).ok()?;
        (row < self.len() && self.live.get(row)).then_some(row)
    }

    pub fn vector(&self, column: usize) -> &Vector {
        &self.columns[column].vector
    }

    pub fn bounds(&self, column: usize) -> &Bounds {
        &self.columns[column].bounds
    }

    /// All rows, the deleted ones too.
    pub fn batch(&self) -> Batch {
        Batch::new(self.columns.iter().map(|column| column.vector.clone()).collect(), self.len())
    }

    pub fn has_null(&self, column: usize) -> bool {
        self.vector(column).validity().is_some_and(|valid| {
            let mut nulls = self.live().clone();
            nulls.subtract(valid);
            nulls.any()
        })
    }

    /// Deletes live rows.
    pub fn delete(&mut self, ordinals: &[i64]) {
        let live = Arc::make_mut(&mut self.live);
        ordinals.iter().for_each(|ordinal| live.clear((ordinal - self.first_ordinal) as usize));
        self.live_rows -= ordinals.len();
    }

    /// Puts `values` in a column at `rows`, which are in order. If that changes nothing, the column
    /// stays shared.
    pub fn replace(
        &mut self,
        column: usize,
        ty: &DataType,
        rows: &[u32],
        values: &Vector,
        workspace: &Workspace,
    ) -> Result<()> {
        let (old, is_whole) = (self.vector(column), rows.len() == self.len());
        let before = || if is_whole { old.clone() } else { old.take(rows) };
        if ty.equal_means_identical()
            && !ops::compare(Comparison::Distinct, &before(), values).any()
        {
            return Ok(());
        }
        let new = if is_whole {
            values.clone()
        } else {
            let replaced = Mask::from_rows(self.len(), rows.iter().copied());
            let kept = Selection::new(!replaced.clone());
            let others = old.filter(&kept);
            ops::interleave(&[(kept.into_mask(), others), (replaced, values.clone())], self.len())
        };
        Arc::make_mut(&mut self.columns)[column] = Column::new(&new, workspace)?;
        Ok(())
    }

    pub fn stamp(&self, row: usize) -> u64 {
        self.stamps.as_ref().map_or(0, |stamps| stamps[row])
    }

    pub fn set_stamps(&mut self, rows: &[u32], stamp: u64) {
        let len = self.len();
        let stamps = Arc::make_mut(self.stamps.get_or_insert_with(|| vec![0; len].into()));
        rows.iter().for_each(|&row| stamps[row as usize] = stamp);
    }

    pub fn shares_column(&self, other: &Segment, column: usize) -> bool {
        Arc::ptr_eq(&self.columns[column], &other.columns[column])
    }

    /// Joining only segments of like size copies each row a logarithmic number of times.
    pub fn should_absorb(&self, next: &Segment) -> bool {
        self.ordinals().end == next.first_ordinal
            && self.len() < 2 * next.len()
            && self.len() + next.len() <= SEGMENT_ROWS
    }

    pub fn followed_by(&self, next: &Segment, workspace: &Workspace) -> Result<Segment> {
        let rows = Batch::concat(&[self.batch(), next.batch()]);
        let (mut live, live_rows) = (self.live().clone(), self.live_rows + next.live_rows);
        live.append(next.live());
        let joined = Segment::new(self.first_ordinal, &rows, workspace)?;
        let stamps = (self.stamps.is_some() || next.stamps.is_some()).then(|| {
            [self, next].iter().flat_map(|it| (0..it.len()).map(|row| it.stamp(row))).collect()
        });
        Ok(Segment { live: Arc::new(live), live_rows, stamps, ..joined })
    }
}

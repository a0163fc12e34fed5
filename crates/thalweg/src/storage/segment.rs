//! A run of rows with consecutive ordinals.

use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::{Bounds, Comparison, Field, Result};
use thalweg_vector::{Batch, Mask, Selection, Vector, ops};

use super::column::Column;
use crate::engine::Workspace;

/// TUNING: updating one value copies its column of a segment, and a scan pays for each segment.
pub const SEGMENT_ROWS: usize = 32 * 1024;

#[derive(Clone, Debug)]
pub struct Segment {
    first_ordinal: i64,
    columns: Arc<[Arc<Column>]>,
    /// A bit for each row, clear once it is deleted.
    live: Arc<Mask>,
    live_rows: usize,
}

impl Segment {
    pub fn new(first_ordinal: i64, rows: &Batch, workspace: &Workspace) -> Result<Segment> {
        let columns = rows.columns.iter().map(|vector| Column::new(vector, workspace));
        let (columns, live) = (columns.collect::<Result<_>>()?, Mask::filled(rows.rows, true));
        Ok(Segment { first_ordinal, columns, live: Arc::new(live), live_rows: rows.rows })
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

    /// Deletes a live row.
    pub fn delete(&mut self, row: usize) {
        Arc::make_mut(&mut self.live).clear(row);
        self.live_rows -= 1;
    }

    /// The segment with `values` in place of `rows`, which are in order.
    pub fn with_replaced(
        &self,
        rows: &[u32],
        values: &Batch,
        fields: &[Field],
        workspace: &Workspace,
    ) -> Result<Segment> {
        let replaced = Mask::from_rows(self.len(), rows.iter().copied());
        let kept = Selection::new(!replaced.clone());
        let column = |((old, new), field): ((&Arc<Column>, &Vector), &Field)| {
            let differs = || ops::compare(Comparison::Distinct, &old.vector.take(rows), new).any();
            if field.ty.equal_means_identical() && !differs() {
                return Ok(old.clone());
            }
            let parts =
                [(kept.mask().clone(), old.vector.filter(&kept)), (replaced.clone(), new.clone())];
            Column::new(&ops::interleave(&parts, self.len()), workspace)
        };
        let columns = self.columns.iter().zip(&values.columns).zip(fields).map(column);
        Ok(Segment { columns: columns.collect::<Result<_>>()?, ..self.clone() })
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
        Ok(Segment { live: Arc::new(live), live_rows, ..joined })
    }
}

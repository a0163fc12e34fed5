//! Vectors of equal length.

use std::ops::Range;

use thalweg_plan::{DataType, Value};

use crate::{Selection, Vector, ops};

/// The number of rows that operators aim to pass at a time. Narrow values make kernels so quick
/// that shorter batches would spend much of their time between kernels.
pub const BATCH_ROWS: usize = 4096;

/// Some rows of a relation. There may be no columns, so the count stands apart.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Vector>,
    pub rows: usize,
}

impl Batch {
    pub fn new(columns: Vec<Vector>, rows: usize) -> Batch {
        debug_assert!(columns.iter().all(|column| column.len() == rows));
        Batch { columns, rows }
    }

    pub fn empty(types: &[DataType]) -> Batch {
        Batch::new(types.iter().map(Vector::empty).collect(), 0)
    }

    pub fn from_rows(types: &[DataType], rows: &[Vec<Value>]) -> Batch {
        let column =
            |(at, ty)| Vector::from_values(ty, rows.iter().map(|row| -> &Value { &row[at] }));
        Batch::new((0..types.len()).zip(types).map(column).collect(), rows.len())
    }

    /// Joins one batch or more.
    pub fn concat(parts: &[Batch]) -> Batch {
        let column = |at: usize| ops::concat(parts.iter().map(|part| &part.columns[at]));
        let rows = parts.iter().map(|part| part.rows).sum();
        Batch::new((0..parts[0].columns.len()).map(column).collect(), rows)
    }

    /// Gathers consecutive batches into groups of about `rows` rows, cutting up longer ones.
    pub fn regroup(batches: Vec<Batch>, rows: usize) -> Vec<Vec<Batch>> {
        let mut groups: Vec<Vec<Batch>> = Vec::new();
        let mut room = 0;
        for piece in batches.iter().flat_map(|batch| batch.slices(rows)) {
            match groups.last_mut() {
                Some(group) if piece.rows <= room => {
                    room -= piece.rows;
                    group.push(piece);
                }
                _ => {
                    room = rows - piece.rows;
                    groups.push(vec![piece]);
                }
            }
        }
        groups
    }

    pub fn row(&self, row: usize) -> Vec<Value> {
        self.columns.iter().map(|column| column.value(row)).collect()
    }

    /// The columns at `positions`.
    pub fn project(&self, positions: &[usize]) -> Batch {
        Batch::new(positions.iter().map(|&at| self.columns[at].clone()).collect(), self.rows)
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        self.map(rows.len(), |column| column.slice(rows.clone()))
    }

    /// Consecutive slices of at most `rows` rows.
    pub fn slices(&self, rows: usize) -> impl Iterator<Item = Batch> + '_ {
        (0..self.rows)
            .step_by(rows)
            .map(move |start| self.slice(start..self.rows.min(start + rows)))
    }

    pub fn take(&self, rows: &[u32]) -> Batch {
        self.map(rows.len(), |column| column.take(rows))
    }

    pub fn filter(&self, selection: &Selection) -> Batch {
        self.map(selection.count(), |column| column.filter(selection))
    }

    /// See [`Vector::detached`].
    pub fn detached(&self) -> Batch {
        self.map(self.rows, Vector::detached)
    }

    pub fn byte_size(&self) -> usize {
        self.columns.iter().map(Vector::byte_size).sum()
    }

    /// See [`Vector::used_bytes`].
    pub fn used_bytes(&self) -> usize {
        self.columns.iter().map(Vector::used_bytes).sum()
    }

    fn map(&self, rows: usize, f: impl Fn(&Vector) -> Vector) -> Batch {
        Batch::new(self.columns.iter().map(f).collect(), rows)
    }
}

//! A row for each element of a list.

use std::sync::Arc;

use thalweg_plan::physical::NodeId;
use thalweg_plan::{ColumnId, DataType, Result};
use thalweg_vector::{BATCH_ROWS, Batch, Mask, Vector};

use super::Stages;
use crate::layout::Layout;
use crate::pipeline::{Pipeline, Step};

impl Stages {
    pub(super) fn unnest(
        &mut self,
        id: NodeId,
        lists: &[(ColumnId, ColumnId)],
    ) -> Result<Pipeline> {
        let input = self.layout(self.input(id));
        let (elements, lists): (Vec<_>, Vec<_>) = lists.iter().copied().unzip();
        let both = Layout::new(input.columns().iter().chain(&elements).copied());
        let shape = Arc::new(Shape {
            lists: input.positions(lists)?,
            element_types: self.types(&elements),
            output: self.output_positions(id, &both)?,
        });
        let step =
            move || Unnest { shape: shape.clone(), input: Batch::default(), row: 0, done: 0 };
        Ok(self.pipeline(self.input(id))?.then(self.meter(id), step))
    }
}

struct Shape {
    lists: Vec<usize>,
    element_types: Vec<DataType>,
    /// Positions among the input's columns and then the elements.
    output: Vec<usize>,
}

struct Unnest {
    shape: Arc<Shape>,
    input: Batch,
    row: usize,
    /// How many elements of `row` have been returned.
    done: u32,
}

impl Step for Unnest {
    fn push(&mut self, mut input: Batch) -> Result<Batch> {
        for &list in &self.shape.lists {
            input.columns[list] = input.columns[list].flat().into_owned();
        }
        (self.input, self.row, self.done) = (input, 0, 0);
        Ok(self.resume()?.unwrap_or_default())
    }

    fn resume(&mut self) -> Result<Option<Batch>> {
        if self.row == self.input.rows {
            return Ok(None);
        }
        let (shape, columns) = (&self.shape, &self.input.columns);
        let (mut rows, mut offsets) = (Vec::new(), Vec::new());
        while self.row < self.input.rows && rows.len() < BATCH_ROWS {
            let longest = shape.lists.iter().map(|&at| length(&columns[at], self.row)).max();
            let longest = longest.unwrap_or(0);
            let end = longest.min(self.done.saturating_add((BATCH_ROWS - rows.len()) as u32));
            offsets.extend(self.done..end);
            rows.resize(offsets.len(), self.row as u32);
            (self.row, self.done) =
                if end == longest { (self.row + 1, 0) } else { (self.row, end) };
        }
        let column = |&at: &usize| match at.checked_sub(columns.len()) {
            None => columns[at].take(&rows),
            Some(nth) => {
                elements(&columns[shape.lists[nth]], &shape.element_types[nth], &rows, &offsets)
            }
        };
        Ok(Some(Batch::new(shape.output.iter().map(column).collect(), rows.len())))
    }
}

fn length(list: &Vector, row: usize) -> u32 {
    if list.is_valid(row) { list.lists().lengths[row] } else { 0 }
}

/// The element at each of `offsets` in the list of the row beside it, or NULL past its end.
fn elements(list: &Vector, ty: &DataType, rows: &[u32], offsets: &[u32]) -> Vector {
    let lists = list.lists();
    let present = Mask::from_fn(rows.len(), |at| offsets[at] < length(list, rows[at] as usize));
    let position = |at: usize| lists.starts[rows[at] as usize].wrapping_add(offsets[at]);
    let positions: Vec<u32> = (0..rows.len()).map(position).collect();
    lists.elements.take_or_null(ty, &positions, &present)
}

//! ORDER BY. Only keys and row numbers move while sorting; the other columns are fetched last.

mod external;

use thalweg_plan::physical::NodeId;
use thalweg_plan::{DataType, Result, SortKey, SortOrder};
use thalweg_vector::Batch;

use super::Stages;
use crate::keys::{SORT_BYTES_PER_ROW, sorted_rows};
use crate::layout::Layout;
use crate::pipeline::{Kept, Pipeline};

const OWNER: &str = "a sort";

/// An ordering over the columns of a batch.
#[derive(Clone)]
pub struct Ordering(pub Vec<(usize, SortOrder)>);

impl Ordering {
    pub fn new(layout: &Layout, keys: &[SortKey]) -> Result<Ordering> {
        let resolve = |key: &SortKey| Ok((layout.position(key.column)?, key.order));
        keys.iter().map(resolve).collect::<Result<_>>().map(Ordering)
    }

    /// The positions of the rows in this order. Those that tie stay as they are.
    pub fn sort(&self, batch: &Batch) -> Vec<u32> {
        let keys: Vec<_> =
            self.0.iter().map(|&(at, order)| (batch.columns[at].clone(), order)).collect();
        sorted_rows(&keys, batch.rows)
    }
}

impl Stages {
    pub(super) fn sort(
        &mut self,
        id: NodeId,
        keys: &[SortKey],
        limit: Option<u64>,
    ) -> Result<Pipeline> {
        let layout = self.layout(self.input(id));
        let (ordering, types) = (Ordering::new(&layout, keys)?, self.types(layout.columns()));
        let output = self.output_positions(id, &layout)?;
        let input = self.pipeline(self.input(id))?;
        self.sorted(id, input, types, ordering, output, limit)
    }

    /// Sorts any rows on behalf of node `id`, and keeps the columns at `output`.
    pub(super) fn sorted(
        &self,
        id: NodeId,
        input: Pipeline,
        types: Vec<DataType>,
        ordering: Ordering,
        output: Vec<usize>,
        limit: Option<u64>,
    ) -> Result<Pipeline> {
        let collected = match self.keep(id, input, OWNER, SORT_BYTES_PER_ROW)? {
            Kept::Memory(rows) => rows,
            Kept::Disk(rows) => return self.sort_on_disk(id, rows, ordering, output, limit),
        };
        let (batch, order, reservation) = self.finish(id, collected.rows(), move || {
            let (batch, mut reservation) = collected.into_batch(&types)?;
            reservation.grow(batch.rows * SORT_BYTES_PER_ROW)?;
            let (order, batch) = (ordering.sort(&batch), batch.project(&output));
            reservation.resize(batch.byte_size() + size_of_val(&*order))?;
            Ok((batch, order, reservation))
        })?;
        let rows = limit.unwrap_or(u64::MAX).min(batch.rows as u64) as usize;
        Ok(self.stretches(id, rows, Some(reservation), move |rows| batch.take(&order[rows])))
    }
}

//! Relations that are computed once and scanned by name, recursive ones included.

use std::sync::Arc;
use std::task::Poll;

use thalweg_plan::physical::NodeId;
use thalweg_plan::{ColumnId, CteId, Result};
use thalweg_vector::Batch;

use super::Stages;
use crate::Reservation;
use crate::keys::GroupTable;
use crate::layout::Layout;
use crate::memory::spill::SpilledTable;
use crate::pipeline::{Collected, Kept, Pipeline, serial_feed};
use crate::tables::SharedRows;

impl Stages {
    pub(super) fn with(
        &mut self,
        id: NodeId,
        cte: CteId,
        columns: &[ColumnId],
    ) -> Result<Pipeline> {
        let (definition, body) = (self.plan[id].inputs[0], self.plan[id].inputs[1]);
        let rows = self.pipeline_of(definition, columns)?;
        match self.keep(id, rows, "a shared subquery", 0)? {
            Kept::Memory(rows) => self.define(id, cte, rows)?,
            Kept::Disk(rows) => _ = self.ctes.insert(cte, Arc::new(SpilledTable::new(rows))),
        }
        let output = self.output_positions(id, &self.layout(body))?;
        Ok(self.pipeline(body)?.project(self.meter(id), output))
    }

    /// Runs a round only when the rows of the last one have been taken, so a limit can end it.
    pub(super) fn recursive(
        &mut self,
        id: NodeId,
        cte: CteId,
        all: bool,
        columns: &[ColumnId],
        sources: &[Vec<ColumnId>; 2],
    ) -> Result<Pipeline> {
        let output = self.output_positions(id, &Layout::new(columns.iter().copied()))?;
        let mut recursion = Recursion {
            stages: self.clone(),
            id,
            cte,
            sources: sources.clone(),
            seen: (!all).then(|| GroupTable::new(&self.types(columns))),
            reservation: self.query.memory.reservation(Recursion::OWNER),
            next_input: 0,
            unread: Vec::new().into_iter(),
        };
        let feed = serial_feed(move |_| Poll::Ready(recursion.next_batch()));
        Ok(Pipeline::new(Default::default(), || Ok(feed)).project(self.meter(id), output))
    }

    fn define(&mut self, id: NodeId, cte: CteId, rows: Collected) -> Result<()> {
        let rows = self.finish(id, rows.rows(), || Ok(SharedRows::new(rows)))?;
        self.ctes.insert(cte, Arc::new(rows));
        Ok(())
    }
}

struct Recursion {
    stages: Stages,
    id: NodeId,
    cte: CteId,
    sources: [Vec<ColumnId>; 2],
    /// Every row so far, if duplicates are to be dropped.
    seen: Option<GroupTable>,
    reservation: Reservation,
    /// The initial input at first, and the step ever after.
    next_input: usize,
    unread: std::vec::IntoIter<Batch>,
}

impl Recursion {
    const OWNER: &str = "a recursive query";

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.unread.len() == 0 {
            self.run_round()?;
        }
        Ok(self.unread.next())
    }

    fn run_round(&mut self) -> Result<()> {
        let input = std::mem::replace(&mut self.next_input, 1);
        let node = self.stages.plan[self.id].inputs[input];
        let rows = self.stages.pipeline_of(node, &self.sources[input])?;
        let mut added = self.stages.collect(self.id, rows, Recursion::OWNER)?;
        if let Some(seen) = &mut self.seen {
            for batch in &mut added.batches {
                *batch = batch.filter(&seen.assign(&batch.columns, batch.rows).1);
                self.reservation.resize(seen.byte_size())?;
            }
            added.batches.retain(|batch| batch.rows > 0);
        }
        self.unread = added.batches.clone().into_iter();
        self.stages.define(self.id, self.cte, added)
    }
}

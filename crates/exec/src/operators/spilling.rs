//! The stages that keep their input, in memory or on disk.

use std::sync::Arc;

use thalweg_plan::Result;
use thalweg_plan::physical::NodeId;

use super::Stages;
use crate::memory::spill::{SpillFile, Spilled};
use crate::pipeline::{Collect, Collected, Kept, Pipeline, Scatter};

impl Stages {
    /// Keeps all rows in memory, or fails.
    pub(super) fn collect(
        &self,
        id: NodeId,
        input: Pipeline,
        owner: &'static str,
    ) -> Result<Collected> {
        let sink = Arc::new(Collect::in_memory(self.query.memory.clone(), owner));
        Ok(sink.finish_in_memory(self.run(id, input, sink.clone())?))
    }

    /// Keeps all rows: on disk, unless they fit with `working` more bytes for each.
    pub(super) fn keep(
        &self,
        id: NodeId,
        input: Pipeline,
        owner: &'static str,
        working: usize,
    ) -> Result<Kept> {
        let sink = Collect::in_memory(self.query.memory.clone(), owner);
        let sink = Arc::new(sink.or_spill(self.spill_file(id, owner), working));
        let locals = self.run(id, input, sink.clone())?;
        self.meter(id).time(|| sink.finish(locals))
    }

    /// A sink for [`scatter`](Self::scatter) that neither keeps nor notes the order of the rows.
    pub(super) fn scatterer(&self, id: NodeId, owner: &'static str, keys: Vec<usize>) -> Scatter {
        let memory = self.query.memory.clone();
        let (file, buffer_bytes) =
            (self.spill_file(id, owner), memory.part_bytes(self.executor.threads()));
        Scatter { memory, owner, file, keys, buffer_bytes, keeps_order: false, numbers_rows: false }
    }

    pub(super) fn scatter(
        &self,
        id: NodeId,
        input: Pipeline,
        sink: Scatter,
    ) -> Result<Vec<Spilled>> {
        let sink = Arc::new(sink);
        let locals = self.run(id, input, sink.clone())?;
        self.meter(id).time(|| sink.finish(locals))
    }

    /// Spilled rows as interim work of node `id`, in morsels that fill a [`Scatter`]'s buffer.
    pub(super) fn reread(&self, id: NodeId, rows: &Spilled, numbered: bool) -> Pipeline {
        let weight = self.query.memory.part_bytes(self.executor.threads()).div_ceil(3);
        let feed = rows.feed(rows.parts(weight, 1), numbered);
        Pipeline::new(self.meter(id).interim(), || Ok(feed))
    }

    pub(super) fn spill_file(&self, id: NodeId, owner: &'static str) -> Arc<SpillFile> {
        SpillFile::metered(&self.query.memory, owner, self.meter(id))
    }
}

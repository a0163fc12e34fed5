//! The rows of a finished stage, for later ones to scan.

use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_plan::{Bounds, Result, TableSchema};
use thalweg_vector::{BATCH_ROWS, Batch, Mask, Vector};

use crate::executor::parallel_map;
use crate::pipeline::Collected;
use crate::{Chunk, MorselReader, Reservation, ScanRequest, Source, SourceScan};

#[derive(Debug)]
pub struct SharedRows {
    schema: TableSchema,
    chunks: Vec<Batch>,
    _reservation: Reservation,
}

impl SharedRows {
    const CHUNK_ROWS: usize = 8 * BATCH_ROWS;

    pub fn new(rows: Collected) -> SharedRows {
        let groups = Batch::regroup(rows.batches, SharedRows::CHUNK_ROWS);
        let chunks = parallel_map(groups, |group| Batch::concat(&group));
        SharedRows { schema: TableSchema::default(), chunks, _reservation: rows.reservation }
    }

    /// Rows to plan with. They are not copied.
    pub fn named(schema: TableSchema, rows: &[Batch], reservation: Reservation) -> SharedRows {
        let chunks = rows.iter().flat_map(|batch| batch.slices(SharedRows::CHUNK_ROWS)).collect();
        SharedRows { schema, chunks, _reservation: reservation }
    }
}

impl Source for SharedRows {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.chunks.iter().map(|chunk| chunk.rows as u64).sum())
    }

    fn is_in_memory(&self) -> bool {
        true
    }

    fn bounds(&self, _: usize) -> Bounds {
        Bounds::default()
    }

    fn scan(self: Arc<Self>, _: ScanRequest) -> Result<Box<dyn SourceScan>> {
        Ok(Box::new(self))
    }
}

impl SourceScan for Arc<SharedRows> {
    fn morsel_count(&self) -> usize {
        self.chunks.len()
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        let batch = self.chunks[morsel].clone();
        let first_ordinal = (morsel * SharedRows::CHUNK_ROWS) as i64;
        let chunk = Some(Chunk { rows: Mask::filled(batch.rows, true), first_ordinal });
        Ok(Box::new(Reader { batch, chunk }))
    }
}

struct Reader {
    batch: Batch,
    chunk: Option<Chunk>,
}

impl MorselReader for Reader {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        Poll::Ready(Ok(self.chunk.take()))
    }

    fn read(&mut self, column: usize, _: &Mask) -> Result<Vector> {
        Ok(self.batch.columns[column].clone())
    }
}

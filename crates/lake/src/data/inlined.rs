//! Rows that the catalog holds, as a source.

use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_exec::{Chunk, MorselReader, ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, Result, TableSchema};
use thalweg_vector::{Batch, Mask, Vector};

use super::statistics::measure;

#[derive(Clone, Debug)]
pub(super) struct InlinedRows {
    pub schema: Arc<TableSchema>,
    pub rows: Batch,
}

impl Source for InlinedRows {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.rows.rows as u64)
    }

    fn bounds(&self, column: usize) -> Bounds {
        measure(self.rows.columns[column].values())
    }

    fn scan(self: Arc<Self>, _: ScanRequest) -> Result<Box<dyn SourceScan>> {
        Ok(Box::new(InlinedRows::clone(&self)))
    }
}

impl SourceScan for InlinedRows {
    fn morsel_count(&self) -> usize {
        1
    }

    fn open(&self, _: usize) -> Result<Box<dyn MorselReader>> {
        let chunk = Chunk { rows: Mask::filled(self.rows.rows, true), first_ordinal: 0 };
        Ok(Box::new(Reader { rows: self.rows.clone(), chunk: Some(chunk) }))
    }
}

struct Reader {
    rows: Batch,
    chunk: Option<Chunk>,
}

impl MorselReader for Reader {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        Poll::Ready(Ok(self.chunk.take()))
    }

    fn read(&mut self, column: usize, _: &Mask) -> Result<Vector> {
        Ok(self.rows.columns[column].clone())
    }
}

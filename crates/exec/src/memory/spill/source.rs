//! Spilled rows as a table, so that a shared subquery can be scanned from disk.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_plan::{Bounds, Result, TableSchema};
use thalweg_vector::{Mask, Vector};

use super::{Block, Spilled};
use crate::{Chunk, MorselReader, ScanRequest, Source, SourceScan};

pub struct SpilledTable {
    schema: TableSchema,
    rows: Spilled,
}

impl SpilledTable {
    pub fn new(rows: Spilled) -> SpilledTable {
        SpilledTable { schema: TableSchema::default(), rows }
    }
}

impl fmt::Debug for SpilledTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpilledTable({} rows)", self.rows.rows())
    }
}

impl Source for SpilledTable {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.rows.rows() as u64)
    }

    fn bounds(&self, _: usize) -> Bounds {
        Bounds::default()
    }

    fn scan(self: Arc<Self>, _: ScanRequest) -> Result<Box<dyn SourceScan>> {
        Ok(Box::new(self.rows.clone()))
    }
}

impl SourceScan for Spilled {
    fn morsel_count(&self) -> usize {
        self.blocks().len()
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        let block = self.blocks()[morsel].clone();
        let first_ordinal = self.start_of(morsel) as i64;
        let chunk = Some(Chunk { rows: Mask::filled(block.rows, true), first_ordinal });
        Ok(Box::new(Reader { block, chunk }))
    }
}

struct Reader {
    block: Block,
    chunk: Option<Chunk>,
}

impl MorselReader for Reader {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        Poll::Ready(Ok(self.chunk.take()))
    }

    fn read(&mut self, column: usize, _: &Mask) -> Result<Vector> {
        self.block.read_column(column)
    }
}

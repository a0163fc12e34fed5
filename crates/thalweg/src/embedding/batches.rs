//! Arrow batches in memory as a table.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use thalweg_exec::CHUNK_ROWS;
use thalweg_plan::{Result, error};

use super::{BatchStream, TableSource};

/// A [`TableSource`] that shares the buffers of batches in memory.
pub struct Batches {
    schema: SchemaRef,
    /// Each has about as many rows as a thread should take at a time.
    parts: Vec<Vec<RecordBatch>>,
    rows: usize,
}

impl Batches {
    pub fn new(schema: SchemaRef, batches: impl IntoIterator<Item = RecordBatch>) -> Batches {
        let (mut parts, mut rows) = (Vec::<Vec<_>>::new(), 0);
        for batch in batches {
            let mut start = 0;
            while start < batch.num_rows() {
                let taken = (CHUNK_ROWS - rows % CHUNK_ROWS).min(batch.num_rows() - start);
                parts.resize_with(rows / CHUNK_ROWS + 1, Vec::new);
                parts[rows / CHUNK_ROWS].push(batch.slice(start, taken));
                (start, rows) = (start + taken, rows + taken);
            }
        }
        Batches { schema, parts, rows }
    }
}

impl From<RecordBatch> for Batches {
    fn from(batch: RecordBatch) -> Batches {
        Batches::new(batch.schema(), [batch])
    }
}

impl TableSource for Batches {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate_rows(&self) -> u64 {
        self.rows as u64
    }

    fn part_count(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<BatchStream> {
        let project = |batch: &RecordBatch| {
            batch.project(columns).map_err(|cause| error!(InvalidInput, "{cause}"))
        };
        Ok(Box::new(self.parts[part].iter().map(project).collect::<Vec<_>>().into_iter()))
    }
}

//! Tables whose rows a program supplies as Arrow batches.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use thalweg_exec::{CHUNK_ROWS, Chunk, MorselReader, ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, Field, Result, TableSchema, bail, error};
use thalweg_vector::arrow::{field_type, from_arrow_as};
use thalweg_vector::{Mask, Vector};

/// How many bits of a row's ordinal count the rows of its part.
const ROW_BITS: u32 = 40;

pub type BatchStream = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A table of the program's own. The engine filters its rows, and may read it more than once in a
/// query, to draw a sample or for a self-join.
pub trait TableSource: Send + Sync + 'static {
    fn schema(&self) -> SchemaRef;

    /// A guess at the number of rows, for the optimizer.
    fn estimate_rows(&self) -> u64 {
        1000
    }

    /// Threads read parts side by side. The rows of one part come before those of the next.
    fn part_count(&self) -> usize {
        1
    }

    /// The rows of one part, with just the schema's `columns`, in that order.
    fn read(&self, part: usize, columns: &[usize]) -> Result<BatchStream>;
}

/// A [`TableSource`] as the executor sees it.
pub(super) struct Supplied {
    source: Arc<dyn TableSource>,
    arrow_schema: SchemaRef,
    schema: TableSchema,
}

impl Supplied {
    pub fn new(name: &str, source: Arc<dyn TableSource>) -> Result<Supplied> {
        let arrow_schema = source.schema();
        let columns = arrow_schema.fields().iter().map(|field| {
            let context = || format!("column \"{}\" of \"{name}\"", field.name());
            Ok(Field::new(field.name(), field_type(field).map_err(|it| it.within(context()))?))
        });
        let columns: Vec<_> = columns.collect::<Result<_>>()?;
        if columns.is_empty() {
            bail!(InvalidInput, "\"{name}\" has no columns");
        }
        let schema = TableSchema { name: name.into(), columns, keys: Vec::new() };
        Ok(Supplied { source, arrow_schema, schema })
    }

    fn check(&self, batch: &RecordBatch, columns: &[usize]) -> Result<()> {
        let expected = columns.iter().map(|&column| self.arrow_schema.field(column).data_type());
        if !batch.columns().iter().map(|array| array.data_type()).eq(expected) {
            let name = &self.schema.name;
            bail!(InvalidInput, "a batch of \"{name}\" has other columns than were asked for");
        }
        Ok(())
    }
}

impl fmt::Debug for Supplied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.fmt(f)
    }
}

impl Source for Supplied {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        None
    }

    fn estimate_rows(&self) -> f64 {
        self.source.estimate_rows() as f64
    }

    /// Its rows may change with no new version to show it, so nothing may be proved of them.
    fn is_remote(&self) -> bool {
        true
    }

    fn bounds(&self, _column: usize) -> Bounds {
        Bounds::default()
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        let mut columns = request.columns;
        columns.sort_unstable();
        columns.dedup();
        Ok(Box::new(Scan { table: self, columns: columns.into() }))
    }
}

#[derive(Clone)]
struct Scan {
    table: Arc<Supplied>,
    /// In order.
    columns: Arc<[usize]>,
}

impl SourceScan for Scan {
    fn morsel_count(&self) -> usize {
        self.table.source.part_count()
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        let batches = self.table.source.read(morsel, &self.columns)?;
        let next_ordinal = (morsel as i64) << ROW_BITS;
        Ok(Box::new(Reader { scan: self.clone(), batches, rest: None, chunk: None, next_ordinal }))
    }
}

struct Reader {
    scan: Scan,
    batches: BatchStream,
    /// What follows the chunk in its batch.
    rest: Option<RecordBatch>,
    chunk: Option<RecordBatch>,
    next_ordinal: i64,
}

impl Reader {
    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let batch = loop {
            match self.rest.take() {
                Some(batch) if batch.num_rows() > 0 => break batch,
                _ => {
                    let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
                    self.scan.table.check(&batch, &self.scan.columns)?;
                    self.rest = Some(batch);
                }
            }
        };
        let (rows, first_ordinal) = (batch.num_rows().min(CHUNK_ROWS), self.next_ordinal);
        self.chunk = Some(batch.slice(0, rows));
        self.rest = Some(batch.slice(rows, batch.num_rows() - rows));
        self.next_ordinal += rows as i64;
        Ok(Some(Chunk { rows: Mask::filled(rows, true), first_ordinal }))
    }
}

impl MorselReader for Reader {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        Poll::Ready(self.next_chunk())
    }

    fn read(&mut self, column: usize, _wanted: &Mask) -> Result<Vector> {
        let found = self.chunk.as_ref().zip(self.scan.columns.binary_search(&column).ok());
        let (chunk, at) = found.ok_or_else(|| error!(Internal, "column {column} was not read"))?;
        let Field { name, ty } = &self.scan.table.schema.columns[column];
        from_arrow_as(chunk.column(at), ty).map_err(|it| it.within(format!("column \"{name}\"")))
    }
}

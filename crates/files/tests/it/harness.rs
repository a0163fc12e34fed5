//! A folder of files, and a small stand-in for the executor's scan.

use std::path::PathBuf;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use ::parquet::arrow::ArrowWriter;
use ::parquet::file::properties::WriterProperties;
use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use tempfile::TempDir;
use thalweg_exec::{Interrupt, MemoryBudget, Pruner, QueryContext, ScanRequest, Source};
use thalweg_files::Files;
use thalweg_plan::{Bounds, Constant, DataType, Result, TableCall, Value};
use thalweg_vector::{Mask, Vector};

pub struct Harness {
    pub files: Files,
    pub memory: Arc<MemoryBudget>,
    pub folder: TempDir,
}

/// Lets through what may hold `value` in the first column, or everything.
pub struct Equals(pub Option<Value>);

impl Pruner for Equals {
    fn columns(&self) -> &[usize] {
        if self.0.is_some() { &[0] } else { &[] }
    }

    fn values(&self, _: usize) -> Option<Vec<Value>> {
        None
    }

    fn may_match(&self, bounds: &dyn Fn(usize) -> Bounds) -> bool {
        let (Some(value), Bounds { min, max, .. }) = (&self.0, bounds(0)) else { return true };
        min.is_none_or(|min| min.compare(value).is_le())
            && max.is_none_or(|max| max.compare(value).is_ge())
    }
}

/// What a scan was asked for and gave, for one column of one chunk.
pub struct Piece {
    pub column: usize,
    pub first_row: usize,
    pub wanted: Mask,
    pub values: Vector,
}

pub struct Scanned {
    pub pieces: Vec<Piece>,
    counters: Vec<(&'static str, u64)>,
}

impl Scanned {
    pub fn counter(&self, name: &str) -> u64 {
        self.counters.iter().find(|(known, _)| *known == name).unwrap().1
    }

    /// The wanted values of a column.
    pub fn values(&self, column: usize) -> Vec<Value> {
        let pieces = self.pieces.iter().filter(|piece| piece.column == column);
        let wanted = |piece: &Piece| piece.values.take(&piece.wanted.rows()).values().collect();
        pieces.flat_map::<Vec<_>, _>(wanted).collect()
    }
}

impl Harness {
    pub fn new() -> Harness {
        let memory = MemoryBudget::new(1 << 30);
        Harness { files: Files::new(memory.clone()), memory, folder: TempDir::new().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write_parquet(&self, name: &str, batch: &RecordBatch, properties: WriterProperties) {
        let file = std::fs::File::create(self.path(name)).unwrap();
        let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
        writer.write(batch).unwrap();
        writer.close().unwrap();
    }

    /// A file of one column, in row groups of 1000 rows and pages of 100.
    pub fn write_column(&self, name: &str, column: ArrayRef) {
        let properties = WriterProperties::builder()
            .set_max_row_group_row_count(Some(1000))
            .set_write_batch_size(100)
            .set_data_page_row_count_limit(100);
        let batch = RecordBatch::try_from_iter([("a", column)]).unwrap();
        self.write_parquet(name, &batch, properties.build());
    }

    pub fn write_numbers(&self, name: &str, numbers: impl IntoIterator<Item = i64>) {
        self.write_column(name, Arc::new(Int64Array::from_iter_values(numbers)));
    }

    pub fn open(&self, name: &str) -> Result<Arc<dyn Source>> {
        let table =
            self.files.table_named(self.path(name).to_str().unwrap(), &Interrupt::default())?;
        Ok(table.unwrap().source().clone())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn call(&self, function: &str, name: &str, options: Options) -> Result<Arc<dyn Source>> {
        let arguments = vec![text(self.path(name).to_str().unwrap())];
        let call = TableCall { options: owned(options), ..TableCall::new(function, arguments) };
        Ok(self.files.call(&call, &Interrupt::default())?.unwrap().source().clone())
    }

    /// A line of names and types, and then one for each row, with `|` between the columns.
    pub fn show(&self, source: &Arc<dyn Source>) -> Result<String> {
        let scanned = scan(source, &self.query(), Equals(None), Mask::clone)?;
        let fields = &source.schema().columns;
        let columns: Vec<_> = (0..fields.len()).map(|column| scanned.values(column)).collect();
        let header: Vec<_> = fields.iter().map(|it| format!("{} {}", it.name, it.ty)).collect();
        let row = |row: usize| {
            let cells = columns.iter().zip(fields);
            let cells = cells.map(|(column, field)| column[row].display(&field.ty).to_string());
            format!("\n{}", cells.collect::<Vec<_>>().join("|"))
        };
        Ok(header.join("|") + &(0..columns[0].len()).map(row).collect::<String>())
    }

    pub fn query(&self) -> Arc<QueryContext> {
        Arc::new(QueryContext::new(self.memory.clone()))
    }

    /// Reads everything, in a query of its own.
    pub fn read(&self, name: &str) -> Result<Scanned> {
        scan(&self.open(name)?, &self.query(), Equals(None), Mask::clone)
    }
}

/// Reads every column at the rows that `want` picks from those of each chunk.
pub fn scan(
    source: &Arc<dyn Source>,
    query: &Arc<QueryContext>,
    pruner: Equals,
    mut want: impl FnMut(&Mask) -> Mask,
) -> Result<Scanned> {
    let columns: Vec<usize> = (0..source.schema().columns.len()).collect();
    let scan = source.clone().scan(ScanRequest {
        columns: columns.clone(),
        pruner: Arc::new(pruner),
        is_sample: false,
        query: query.clone(),
    })?;
    let (mut pieces, mut context) = (Vec::new(), Context::from_waker(Waker::noop()));
    for morsel in 0..scan.morsel_count() {
        let mut reader = scan.open(morsel)?;
        while let Poll::Ready(Some(chunk)) = reader.poll_chunk(&mut context)? {
            for &column in &columns {
                let wanted = want(&chunk.rows);
                let values = reader.read(column, &wanted)?;
                assert_eq!(values.len(), wanted.len());
                pieces.push(Piece {
                    column,
                    first_row: chunk.first_ordinal as usize,
                    wanted,
                    values,
                });
            }
        }
    }
    Ok(Scanned { pieces, counters: scan.counters() })
}

pub type Options<'a> = &'a [(&'a str, Constant)];

pub fn owned(options: Options) -> Vec<(String, Constant)> {
    options.iter().map(|(name, value)| (name.to_string(), value.clone())).collect()
}

pub fn text(text: &str) -> Constant {
    Constant { value: Value::text(text), ty: DataType::Varchar }
}

pub fn number(number: i128) -> Constant {
    Constant { value: Value::Int(number), ty: DataType::Integer }
}

/// Shows what `function` makes of a file of this content.
pub fn show(function: &str, content: impl AsRef<[u8]>, options: Options) -> Result<String> {
    let harness = Harness::new();
    harness.write("data", content);
    harness.show(&harness.call(function, "data", options)?)
}

pub fn ints(numbers: impl IntoIterator<Item = i64>) -> Vec<Value> {
    numbers.into_iter().map(|number| Value::Int(number.into())).collect()
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.err().expect("an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

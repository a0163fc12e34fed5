//! Writing rows to a file, or to a folder of partitions.
//!
//! Everything is written under a hidden name, and takes its place only once it is complete.

mod csv;
mod json;
mod parquet;
mod partitions;
mod staging;
mod text;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use thalweg_exec::{QueryContext, Reservation};
use thalweg_plan::{Constant, Field, Result, bail};
use thalweg_vector::Batch;

use self::partitions::{Partitioning, Partitions};
use self::staging::StagedFile;
use crate::access::{Access, AccessPolicy, blame, expand_home};
use crate::format::Format;
use crate::options::Options;
use crate::set::distinct_names;

const MEMORY_OWNER: &str = "writing a file";

/// A format with its options, for certain columns.
trait Encoding: Send + Sync {
    /// Such as `csv.gz`.
    fn extension(&self) -> String;

    /// How many rows are best encoded together.
    fn group_rows(&self) -> usize;

    fn start(self: Arc<Self>, file: File) -> Result<Box<dyn Encoder>>;
}

/// One file that is being written.
trait Encoder: Send {
    /// Works in parallel, on the current rayon pool.
    fn write(&mut self, batches: &[Batch]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// What `COPY ... TO` writes to. Dropping it unfinished leaves nothing behind.
pub struct FileWriter {
    path: PathBuf,
    target: Target,
    query: Arc<QueryContext>,
    rows: u64,
}

enum Target {
    File { encoder: Box<dyn Encoder>, staged: StagedFile, pending: Pending, group_rows: usize },
    Folder(Box<Partitions>),
}

impl FileWriter {
    pub(crate) fn create(
        policy: AccessPolicy,
        path: &str,
        columns: &[Field],
        options: &[(String, Constant)],
        query: Arc<QueryContext>,
    ) -> Result<FileWriter> {
        if let Some((scheme, _)) = path.split_once("://") {
            bail!(NotImplemented, "{path}: writing over {scheme} is not supported");
        }
        let names = distinct_names(columns.iter().map(|column| column.name.clone()));
        let columns = names
            .into_iter()
            .zip(columns)
            .map(|(name, column)| Field::new(name, column.ty.clone()));
        let columns: Vec<Field> = columns.collect();
        let mut options = Options::new(options);
        let partitioning = Partitioning::parse(&mut options, &columns)?;
        let stored =
            partitioning.as_ref().map_or(columns.clone(), |by| by.stored_columns(&columns));
        let encoding = encoding(path, stored, &mut options)?;
        options.finish("COPY TO")?;
        let path = PathBuf::from(expand_home(path));
        policy.check(&path, Access::Write)?;
        let target = match partitioning {
            None => Target::file(&path, encoding, &query),
            Some(by) => Partitions::new(&path, by, encoding, policy, query.clone())
                .map(|it| Target::Folder(it.into())),
        };
        Ok(FileWriter {
            target: target.map_err(|error| error.within(path.display()))?,
            path,
            query,
            rows: 0,
        })
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.query.interrupt.check()?;
        self.rows += batch.rows as u64;
        let written = match &mut self.target {
            Target::File { encoder, pending, group_rows, .. } => {
                pending.add(batch).and_then(|()| pending.write_groups(&mut **encoder, *group_rows))
            }
            Target::Folder(partitions) => partitions.write(batch),
        };
        written.map_err(|error| blame(self.path.display(), error))
    }

    /// Puts what was written in its place, and returns the number of rows.
    pub fn finish(self) -> Result<u64> {
        let finished = match self.target {
            Target::File { mut encoder, staged, mut pending, .. } => pending
                .write_all(&mut *encoder)
                .and_then(|()| encoder.finish())
                .and_then(|()| staged.commit()),
            Target::Folder(partitions) => partitions.finish(),
        };
        finished.map(|()| self.rows).map_err(|error| blame(self.path.display(), error))
    }
}

impl Target {
    fn file(path: &Path, encoding: Arc<dyn Encoding>, query: &QueryContext) -> Result<Target> {
        let (staged, file) = StagedFile::create(path)?;
        let group_rows = encoding.group_rows();
        Ok(Target::File {
            encoder: encoding.start(file)?,
            staged,
            pending: Pending::new(query),
            group_rows,
        })
    }
}

fn encoding(path: &str, columns: Vec<Field>, options: &mut Options) -> Result<Arc<dyn Encoding>> {
    let formats = [("parquet", Format::Parquet), ("csv", Format::Csv), ("json", Format::Json)];
    Ok(
        match options
            .choice(&["format"], &formats)?
            .or(Format::of_path(path))
            .unwrap_or(Format::Csv)
        {
            Format::Parquet => Arc::new(parquet::ParquetEncoding::new(columns, options)?),
            Format::Csv => {
                text::encoding(csv::CsvLines::new(columns, options, path)?, path, options)?
            }
            Format::Json => text::encoding(json::JsonLines::new(columns, options)?, path, options)?,
        },
    )
}

/// Rows that wait to be encoded together.
struct Pending {
    batches: Vec<Batch>,
    rows: usize,
    memory: Reservation,
    /// Past this many bytes, rows are written however few they are.
    most_bytes: usize,
}

impl Pending {
    fn new(query: &QueryContext) -> Pending {
        let most_bytes = (query.memory.limit() / 8).min(256 << 20);
        Pending {
            batches: Vec::new(),
            rows: 0,
            memory: query.memory.reservation(MEMORY_OWNER),
            most_bytes,
        }
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        if batch.rows > 0 {
            let batch = batch.detached();
            self.memory.grow(batch.byte_size())?;
            self.rows += batch.rows;
            self.batches.push(batch);
        }
        Ok(())
    }

    /// Writes whole groups of `group_rows`, and keeps the rest.
    fn write_groups(&mut self, encoder: &mut dyn Encoder, group_rows: usize) -> Result<()> {
        while self.rows >= group_rows
            && let Some(last) = self.batches.pop()
        {
            // Only the batch that was added last can reach past the group.
            let cut = last.rows - (self.rows - group_rows);
            self.batches.push(last.slice(0..cut));
            self.write_all(encoder)?;
            self.add(&last.slice(cut..last.rows))?;
        }
        if self.memory.bytes() > self.most_bytes { self.write_all(encoder) } else { Ok(()) }
    }

    fn write_all(&mut self, encoder: &mut dyn Encoder) -> Result<()> {
        if self.rows > 0 {
            // Encoding takes about twice the room of the rows themselves.
            self.memory.grow(2 * self.memory.bytes())?;
            encoder.write(&std::mem::take(&mut self.batches))?;
        }
        self.rows = 0;
        self.memory.resize(0)
    }
}

//! A scan of a set: the scans of those files that may match, end to end.

use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_exec::{Chunk, MorselReader, Pruner, ScanRequest, SourceScan};
use thalweg_functions::cast;
use thalweg_plan::{Bounds, Result, Value};
use thalweg_vector::{Ints, Mask, Vector};

use super::columns::is_held_alike;
use super::{FileSet, Member, Origin};

/// The room that a file's row ordinals get if its rows have not been counted.
const UNCOUNTED_ORDINALS: i64 = 1 << 42;

pub(super) struct SetScan {
    set: Arc<FileSet>,
    files: Vec<FileScan>,
    morsels: usize,
}

struct FileScan {
    member: usize,
    scan: Box<dyn SourceScan>,
    first_morsel: usize,
    first_ordinal: i64,
}

impl SetScan {
    pub fn new(set: Arc<FileSet>, request: &ScanRequest) -> Result<SetScan> {
        let (mut files, mut morsels, mut ordinal) = (Vec::new(), 0, 0_i64);
        for (number, member) in set.members.iter().enumerate() {
            request.query.interrupt.check()?;
            let bounds = |column: usize| member.file_bounds(column, &set.schema.columns[column].ty);
            if request.pruner.columns().is_empty() || request.pruner.may_match(&bounds) {
                let pruner = Arc::new(FilePruner {
                    columns: member.stored(request.pruner.columns()),
                    outer: request.pruner.clone(),
                    set: set.clone(),
                    member: number,
                });
                let columns = member.stored(&request.columns);
                let scan = member.source.clone().scan(ScanRequest {
                    columns,
                    pruner,
                    ..request.clone()
                })?;
                let first_morsel = morsels;
                morsels += scan.morsel_count();
                files.push(FileScan { member: number, scan, first_morsel, first_ordinal: ordinal });
            }
            let rows = member.source.row_count().map_or(UNCOUNTED_ORDINALS, |rows| rows as i64);
            ordinal = ordinal.saturating_add(rows);
        }
        Ok(SetScan { set, files, morsels })
    }
}

impl Member {
    /// The file's own positions for those of `columns` that it stores.
    fn stored(&self, columns: &[usize]) -> Vec<usize> {
        let position = |&column: &usize| match self.origins[column] {
            Origin::Stored(at) => Some(at),
            Origin::Constant(_) | Origin::RowNumber => None,
        };
        columns.iter().filter_map(position).collect()
    }
}

impl SourceScan for SetScan {
    fn morsel_count(&self) -> usize {
        self.morsels
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        let file = &self.files[self.files.partition_point(|file| file.first_morsel <= morsel) - 1];
        Ok(Box::new(Reader {
            inner: file.scan.open(morsel - file.first_morsel)?,
            set: self.set.clone(),
            member: file.member,
            first_ordinal: file.first_ordinal,
            chunk_start: 0,
        }))
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        let read = self.files.iter().filter(|file| file.scan.morsel_count() > 0).count();
        let mut totals =
            vec![("files_read", read as u64), ("files_total", self.set.members.len() as u64)];
        for (name, count) in self.files.iter().flat_map(|file| file.scan.counters()) {
            match totals.iter_mut().find(|(known, _)| *known == name) {
                Some((_, total)) => *total += count,
                None => totals.push((name, count)),
            }
        }
        totals
    }
}

/// The set's pruner, for a file that names its columns by its own positions.
struct FilePruner {
    outer: Arc<dyn Pruner>,
    set: Arc<FileSet>,
    member: usize,
    columns: Vec<usize>,
}

impl Pruner for FilePruner {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn may_match(&self, stored: &dyn Fn(usize) -> Bounds) -> bool {
        let (member, columns) = (&self.set.members[self.member], &self.set.schema.columns);
        self.outer.may_match(&|column| member.bounds(column, &columns[column].ty, stored))
    }

    /// No file format here has an index to look values up in.
    fn values(&self, _: usize) -> Option<Vec<Value>> {
        None
    }
}

struct Reader {
    inner: Box<dyn MorselReader>,
    set: Arc<FileSet>,
    member: usize,
    first_ordinal: i64,
    /// Within the file.
    chunk_start: i64,
}

impl MorselReader for Reader {
    fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        let placed = |chunk: Chunk| {
            self.chunk_start = chunk.first_ordinal;
            Chunk { first_ordinal: self.first_ordinal + chunk.first_ordinal, ..chunk }
        };
        self.inner.poll_chunk(context).map_ok(|chunk| chunk.map(placed))
    }

    fn read(&mut self, column: usize, wanted: &Mask) -> Result<Vector> {
        let (member, ty) = (&self.set.members[self.member], &self.set.schema.columns[column].ty);
        match &member.origins[column] {
            Origin::Constant(value) => Ok(Vector::constant(ty, value, wanted.len())),
            Origin::RowNumber => Ok(Ints::sequence(self.chunk_start, wanted.len()).into()),
            &Origin::Stored(at) if is_held_alike(member.stored_type(at), ty) => {
                self.inner.read(at, wanted)
            }
            &Origin::Stored(at) => {
                let stored = self.inner.read(at, wanted)?.with_validity(Some(wanted));
                cast(&stored, member.stored_type(at), ty)
                    .map_err(|error| error.within(&member.source.schema().name))
            }
        }
    }
}

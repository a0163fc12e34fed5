//! One version of one Parquet file, as a source.

use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use thalweg_exec::{Interrupt, MemoryBudget, Reservation, ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, Result, TableSchema, Value};

use super::footer::Footer;
use super::page_index::{self, PageBounds};
use super::scan::ParquetScan;
use super::schema::{ParquetOptions, StoredField};
use super::statistics::LeafStatistics;
use crate::access::{OpenFile, PinnedFile};
use crate::cache::{CachedFile, ColumnCache};

/// The files that some table still uses, so that tables over the same file share its footer and
/// its cached columns.
#[derive(Debug)]
pub(crate) struct ParquetFiles {
    memory: Arc<MemoryBudget>,
    columns: Arc<ColumnCache>,
    open: Mutex<HashMap<(PinnedFile, ParquetOptions), Weak<ParquetFile>>>,
}

impl ParquetFiles {
    pub fn new(memory: Arc<MemoryBudget>, columns: Arc<ColumnCache>) -> ParquetFiles {
        ParquetFiles { memory, columns, open: Mutex::default() }
    }

    pub fn open(
        &self,
        file: &PinnedFile,
        options: ParquetOptions,
        interrupt: &Interrupt,
    ) -> Result<Arc<ParquetFile>> {
        let key = (file.clone(), options);
        if let Some(known) = self.open.lock().get(&key).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let reservation = || self.memory.reservation("a Parquet footer");
        let footer = Footer::read(&file.open(interrupt)?, options, reservation())?;
        let opened = Arc::new(ParquetFile {
            schema: TableSchema {
                name: file.path().display().to_string(),
                columns: footer.columns.iter().map(|column| column.field.field()).collect(),
                keys: Vec::new(),
            },
            bounds: footer.columns.iter().map(|_| OnceLock::new()).collect(),
            page_bounds: Mutex::new((HashMap::default(), reservation())),
            pinned: file.clone(),
            cached: self.columns.add_file(),
            footer,
        });
        let mut open = self.open.lock();
        if open.len() == open.capacity() {
            open.retain(|_, file| file.strong_count() > 0);
        }
        open.insert(key, Arc::downgrade(&opened));
        Ok(opened)
    }
}

/// By row group and column.
type PageBoundsMap = HashMap<(usize, usize), Arc<[PageBounds]>>;

#[derive(Debug)]
pub struct ParquetFile {
    pub(super) pinned: PinnedFile,
    pub(super) footer: Footer,
    pub(super) cached: CachedFile,
    schema: TableSchema,
    bounds: Vec<OnceLock<Bounds>>,
    page_bounds: Mutex<(PageBoundsMap, Reservation)>,
}

impl ParquetFile {
    pub fn byte_len(&self) -> u64 {
        self.pinned.len()
    }

    /// The length of the footer, less the eight bytes that end the file.
    pub fn footer_len(&self) -> u64 {
        self.footer.len
    }

    /// One for each column.
    pub fn fields(&self) -> Vec<&StoredField> {
        self.footer.columns.iter().map(|column| &column.field).collect()
    }

    /// For one of this file's fields that has no children.
    pub fn statistics(&self, leaf: &StoredField) -> LeafStatistics {
        self.footer.leaf_statistics(leaf)
    }

    /// The bounds of a column's pages in a row group. Calls `open` only if they must be read.
    pub(super) fn page_bounds(
        &self,
        group: usize,
        column: usize,
        open: impl FnOnce() -> Result<Arc<OpenFile>>,
    ) -> Result<Arc<[PageBounds]>> {
        if let Some(known) = self.page_bounds.lock().0.get(&(group, column)) {
            return Ok(known.clone());
        }
        let pages: Arc<[_]> =
            page_index::page_bounds(&*open()?, &self.footer, group, column)?.into();
        let (known, memory) = &mut *self.page_bounds.lock();
        if memory.try_grow(size_of_val(&*pages)) {
            known.insert((group, column), pages.clone());
        }
        Ok(pages)
    }
}

impl Source for ParquetFile {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.footer.rows)
    }

    fn bounds(&self, column: usize) -> Bounds {
        let of_file = || {
            let firsts = self.footer.chunks.iter().filter(|chunk| chunk.rows.start == 0);
            let groups = firsts.map(|chunk| self.footer.group_bounds(chunk.group, column));
            groups.reduce(|all, group| all.union(&group)).unwrap_or_default()
        };
        self.bounds[column].get_or_init(of_file).clone()
    }

    fn extremes(&self, column: usize) -> Option<(Value, Value)> {
        let Bounds { min, max, .. } = self.bounds(column);
        min.zip(max).filter(|_| self.footer.has_exact_bounds(column))
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        Ok(Box::new(ParquetScan::new(self, request)))
    }
}

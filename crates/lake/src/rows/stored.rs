//! A table's committed rows, which are fetched from the catalog when first needed.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use thalweg_exec::{MemoryBudget, QueryContext};
use thalweg_files::Files;
use thalweg_plan::{Moment, Result};
use thalweg_vector::Batch;

use crate::catalog::files::{self, FileHistory};
use crate::catalog::inlined;
use crate::catalog::snapshots::{self, Snapshot};
use crate::catalog::sql::{Pool, Purpose};
use crate::data::read_deletes;
use crate::model::{ColumnId, ColumnStats, FileId, FileStats, LiveFile, ObjectId, SnapshotId};
use crate::objects::Table;
use crate::objects::evolve::evolve;

pub type StatsByFile = Arc<HashMap<FileId, ColumnStats>>;

/// An insert needs none of this, and so costs the same however many files the table has.
pub struct Stored {
    pub table: Arc<Table>,
    pool: Arc<Pool>,
    /// The newest snapshot that is known to have these rows. An older one may have expired.
    through: AtomicI64,
    loaded: Mutex<Option<Loaded>>,
}

#[derive(Clone)]
pub struct Loaded {
    pub snapshot: SnapshotId,
    pub files: Arc<Vec<LiveFile>>,
    pub stats: Arc<dyn FileStats>,
    /// The table's columns, then the row id, then the snapshot.
    pub inlined: Vec<Batch>,
}

impl Stored {
    pub fn new(
        pool: Arc<Pool>,
        table: Arc<Table>,
        snapshot: SnapshotId,
        loaded: Option<Loaded>,
    ) -> Stored {
        Stored { table, pool, through: snapshot.into(), loaded: Mutex::new(loaded) }
    }

    pub fn holds_through(&self, snapshot: SnapshotId) {
        self.through.fetch_max(snapshot, Relaxed);
    }

    pub fn if_loaded(&self) -> Option<Loaded> {
        self.loaded.lock().clone()
    }

    pub fn load(&self, store: &Files) -> Result<Loaded> {
        let mut loaded = self.loaded.lock();
        match &*loaded {
            Some(loaded) => Ok(loaded.clone()),
            None => Ok(loaded.insert(self.fetch(store)?).clone()),
        }
    }

    /// Maintenance may have moved the snapshot's rows since it was taken, but in any one state of
    /// the catalog each of them is in exactly one place.
    fn fetch(&self, store: &Files) -> Result<Loaded> {
        let (table, snapshot) = (&self.table, self.through.load(Relaxed));
        let mut sql = self.pool.begin(Purpose::Read)?;
        let found = snapshots::find(&mut *sql, Moment::Version(snapshot))?;
        let files = files::visible(&mut *sql, table, snapshot)?.into_iter();
        let files = Arc::new(files.map(|file| live(store, file, &found)).collect::<Result<_>>()?);
        let inlined = inlined::load(&mut *sql, table.id, Some(snapshot))?;
        let inlined = inlined.iter().map(|it| evolve(&it.rows, &it.columns, &table.columns));
        let stats =
            CatalogStats { pool: self.pool.clone(), table: table.id, known: Mutex::default() };
        Ok(Loaded {
            snapshot,
            files,
            stats: Arc::new(stats),
            inlined: inlined.collect::<Result<_>>()?,
        })
    }
}

/// DuckDB's flush has two quirks: it may give a data file a second delete file, and it does not mark
/// one that holds the deletes of several snapshots.
fn live(store: &Files, file: FileHistory, snapshot: &Snapshot) -> Result<LiveFile> {
    let FileHistory { data, mut delete_files, inlined_deletes: mut deletes, .. } = file;
    let mut delete_file = delete_files.pop();
    if let Some(later) = delete_file.as_mut().filter(|it| it.id >= snapshot.next_file_id) {
        Arc::make_mut(later).partial_max.get_or_insert(SnapshotId::MAX);
    }
    for other in delete_files {
        let query = Arc::new(QueryContext::new(MemoryBudget::new(usize::MAX)));
        deletes.extend(read_deletes(store, &other, &query)?);
    }
    let deleted = deletes.into_iter().filter(|&(_, deleted_at)| deleted_at <= snapshot.id);
    let deleted = deleted.map(|(position, _)| position).sorted_unstable().dedup().collect();
    Ok(LiveFile { data, delete_file, deleted })
}

impl Loaded {
    pub fn empty() -> Loaded {
        Loaded { snapshot: 0, files: Arc::default(), stats: Arc::new(NoStats), inlined: Vec::new() }
    }
}

struct CatalogStats {
    pool: Arc<Pool>,
    table: ObjectId,
    known: Mutex<HashMap<ColumnId, StatsByFile>>,
}

impl FileStats for CatalogStats {
    fn column(&self, column: ColumnId) -> Result<StatsByFile> {
        if let Some(stats) = self.known.lock().get(&column) {
            return Ok(stats.clone());
        }
        let stats = Arc::new(files::column_stats(&mut *self.pool.connect()?, self.table, column)?);
        self.known.lock().insert(column, stats.clone());
        Ok(stats)
    }
}

impl fmt::Debug for CatalogStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CatalogStats({})", self.table)
    }
}

/// For files that are read whole.
#[derive(Debug)]
pub struct NoStats;

impl FileStats for NoStats {
    fn column(&self, _: ColumnId) -> Result<StatsByFile> {
        Ok(Arc::default())
    }
}

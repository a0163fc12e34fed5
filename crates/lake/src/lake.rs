//! An open lake, and what all its transactions share.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use thalweg_files::Files;
use thalweg_plan::{Result, bail};

use crate::catalog::changes::{Action, Change};
use crate::catalog::objects;
use crate::catalog::options::Options;
use crate::catalog::snapshots::{self, Snapshot};
use crate::catalog::sql::{Location, Pool, Purpose};
use crate::model::{ObjectId, SnapshotId};
use crate::objects::{Objects, Table};
use crate::open::{self, OpenOptions};
use crate::rows::{Estimates, TableVersion};
use crate::transaction::Transaction;

const DEFAULT_INLINING_LIMIT: usize = 10;

pub struct Lake {
    pub(crate) pool: Arc<Pool>,
    pub(crate) store: Files,
    /// Ends in a slash.
    pub(crate) data_path: String,
    inlining_limit: usize,
    cache: Mutex<Cache>,
}

/// What is known of the newest snapshot that has been seen. A transaction starts by asking for any
/// newer ones, whose lists of changes say what to forget.
#[derive(Default)]
struct Cache {
    head: Option<Snapshot>,
    /// With their schema version.
    objects: Option<(i64, Arc<Objects>)>,
    /// Each holds from the snapshot beside it through the head.
    tables: HashMap<ObjectId, (SnapshotId, Arc<TableVersion>)>,
    estimates: HashMap<ObjectId, Arc<Estimates>>,
    last_committed: Option<SnapshotId>,
}

impl Lake {
    pub fn open(options: &OpenOptions, store: Files) -> Result<Arc<Lake>> {
        let pool = Arc::new(Pool::new(options.catalog.clone(), options.read_only));
        Ok(Arc::new(Lake {
            data_path: open::prepare(&pool, options)?,
            pool,
            store,
            inlining_limit: options.inlining_limit.unwrap_or(DEFAULT_INLINING_LIMIT),
            cache: Mutex::default(),
        }))
    }

    pub fn location(&self) -> &Location {
        &self.pool.location
    }

    pub fn is_read_only(&self) -> bool {
        self.pool.read_only
    }

    /// Starts a transaction that sees all that has been committed.
    pub fn begin(self: &Arc<Self>) -> Result<Transaction> {
        let snapshot = self.refresh()?;
        Ok(Transaction::new(self.clone(), snapshot, self.objects_at(&snapshot)?))
    }

    /// Starts a transaction that sees the lake as it was.
    pub fn begin_at(self: &Arc<Self>, moment: thalweg_plan::Moment) -> Result<Transaction> {
        let snapshot = snapshots::find(&mut *self.pool.connect()?, moment)?;
        Ok(Transaction::new(self.clone(), snapshot, self.objects_at(&snapshot)?))
    }

    fn refresh(&self) -> Result<Snapshot> {
        let mut sql = self.pool.connect()?;
        let Some(head) = self.cache.lock().head else {
            let latest = snapshots::latest(&mut *sql)?;
            self.cache.lock().head.get_or_insert(latest);
            return Ok(latest);
        };
        let since = snapshots::since(&mut *sql, head.id, SnapshotId::MAX)?;
        if let Some(latest) = since.latest {
            self.cache.lock().advance(latest, &since.changes);
        }
        Ok(since.latest.unwrap_or(head))
    }

    pub(crate) fn objects_at(&self, snapshot: &Snapshot) -> Result<Arc<Objects>> {
        let version = snapshot.schema_version;
        if let Some((_, objects)) = self.cache.lock().objects.as_ref().filter(|it| it.0 == version)
        {
            return Ok(objects.clone());
        }
        let mut sql = self.pool.begin(Purpose::Read)?;
        let loaded = Arc::new(objects::load(&mut *sql, snapshot.id, &self.data_path)?);
        let mut cache = self.cache.lock();
        if cache.objects.as_ref().is_none_or(|(cached, _)| *cached < version) {
            cache.objects = Some((version, loaded.clone()));
        }
        Ok(loaded)
    }

    /// A table's committed rows. While nothing changes them, every transaction gets the same
    /// version, and so shares its list of files and its estimates.
    pub(crate) fn version_at(
        &self,
        table: &Arc<Table>,
        snapshot: SnapshotId,
    ) -> Result<Arc<TableVersion>> {
        if let Some(version) = self.cache.lock().version(table, snapshot) {
            version.holds_through(snapshot);
            return Ok(version);
        }
        let estimates = self.cache.lock().estimates(&self.pool, table.id, snapshot);
        let version = TableVersion::committed(self, table.clone(), snapshot, estimates)?;
        self.cache.lock().keep(snapshot, version.clone());
        Ok(version)
    }

    /// Notes a commit, with all `changes` since `base` and any new versions that are at hand.
    pub(crate) fn committed(
        &self,
        base: SnapshotId,
        snapshot: Snapshot,
        changes: &[Change],
        versions: Vec<Arc<TableVersion>>,
    ) {
        let mut cache = self.cache.lock();
        cache.last_committed = cache.last_committed.max(Some(snapshot.id));
        if cache.head.is_some_and(|head| head.id >= base) {
            cache.advance(snapshot, changes);
        }
        versions.into_iter().for_each(|version| cache.keep(snapshot.id, version));
    }

    pub(crate) fn forget_version(&self, table: ObjectId) {
        self.cache.lock().tables.remove(&table);
    }

    /// The last snapshot that this process has committed.
    pub(crate) fn last_committed(&self) -> Option<SnapshotId> {
        self.cache.lock().last_committed
    }

    pub(crate) fn options(&self) -> Result<Options> {
        Options::load(&mut *self.pool.connect()?)
    }

    pub(crate) fn inlining_limit(&self, options: &Options, table: &Table) -> Result<usize> {
        Ok(options.get("data_inlining_row_limit", table)?.unwrap_or(self.inlining_limit))
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        if self.pool.read_only {
            bail!(Catalog, "the lake is attached read-only");
        }
        Ok(())
    }
}

/// Kept plans may hold the pool for much longer.
impl Drop for Lake {
    fn drop(&mut self) {
        self.pool.close_idle();
    }
}

impl Cache {
    /// `changes` has at least all those from the head up to `latest`.
    fn advance(&mut self, latest: Snapshot, changes: &[Change]) {
        if self.head.is_some_and(|head| head.id >= latest.id) {
            return;
        }
        self.head = Some(latest);
        for change in changes {
            match change {
                Change::Did(Action::Dropped(_), object) => {
                    self.tables.remove(object);
                    self.estimates.remove(object);
                }
                Change::Did(_, object) => drop(self.tables.remove(object)),
                Change::Unknown(_) => self.tables.clear(),
                Change::Created(..) | Change::CreatedSchema(_) => {}
            }
        }
    }

    fn version(&self, table: &Arc<Table>, snapshot: SnapshotId) -> Option<Arc<TableVersion>> {
        let (since, version) = self.tables.get(&table.id)?;
        let is_same = Arc::ptr_eq(version.table(), table) || version.table() == table;
        (is_same && (*since..=self.head?.id).contains(&snapshot)).then(|| version.clone())
    }

    /// Those of the past must not replace those of the present.
    fn estimates(
        &mut self,
        pool: &Arc<Pool>,
        table: ObjectId,
        snapshot: SnapshotId,
    ) -> Arc<Estimates> {
        if self.head.is_none_or(|head| head.id != snapshot) {
            return Arc::default();
        }
        self.estimates
            .entry(table)
            .or_insert_with(|| Arc::new(Estimates::of(pool.clone(), table)))
            .clone()
    }

    fn keep(&mut self, snapshot: SnapshotId, version: Arc<TableVersion>) {
        if self.head.is_some_and(|head| head.id == snapshot) {
            self.tables.insert(version.table().id, (snapshot, version));
        }
    }
}

//! One state of a table, as a source that plans can read.

use std::fmt;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use thalweg_exec::{
    Lineage, MemoryBudget, Portable, Pruner, QueryContext, ScanRequest, Source, SourceScan,
    Statistics,
};
use thalweg_files::Files;
use thalweg_plan::{Bounds, Portion, Result, TableIndex, TableSchema, Value, bail};
use thalweg_vector::Batch;

use super::edits::{Edits, append, without_rows};
use super::stored::{Loaded, Stored};
use super::{Estimates, keys};
use crate::Lake;
use crate::data::TableSource;
use crate::model::{Column, Contents, Hidden, SnapshotId};
use crate::objects::Table;
use crate::open::is_url;

type Planned = Arc<dyn thalweg_plan::Table>;

pub struct TableVersion {
    rows: Arc<Rows>,
    planned: OnceLock<Planned>,
    /// What plans read in its place while its indexes have these versions.
    indexed: Mutex<Option<(Vec<Arc<TableVersion>>, Planned)>>,
}

struct Rows {
    table: Arc<Table>,
    schema: TableSchema,
    base: Base,
    edits: Edits,
    /// Whether the declared keys are known to hold. Other writers do not keep them.
    keys_hold: bool,
    lineage: Lineage,
    indexes: Vec<TableIndex>,
    opened: OnceLock<Opened>,
}

/// What the versions that one transaction makes of a table have in common.
#[derive(Clone)]
struct Base {
    store: Files,
    /// `None` for a table that the transaction has created.
    stored: Option<Arc<Stored>>,
    estimates: Arc<Estimates>,
}

struct Opened {
    contents: Contents,
    source: Arc<TableSource>,
}

impl TableVersion {
    fn new(table: Arc<Table>, base: Base, edits: Edits, keys_hold: bool) -> Arc<TableVersion> {
        TableVersion::of(Rows::new(table, base, edits, keys_hold))
    }

    fn of(rows: Rows) -> Arc<TableVersion> {
        let (planned, indexed) = Default::default();
        Arc::new(TableVersion { rows: Arc::new(rows), planned, indexed })
    }

    pub(crate) fn committed(
        lake: &Lake,
        table: Arc<Table>,
        snapshot: SnapshotId,
        estimates: Arc<Estimates>,
    ) -> Result<Arc<TableVersion>> {
        table.check_readable()?;
        let keys_hold = table.constraints.keys.is_empty()
            || keys::are_checked(&mut *lake.pool.connect()?, table.id, snapshot)?;
        let stored = Some(Arc::new(Stored::new(lake.pool.clone(), table.clone(), snapshot, None)));
        let base = Base { store: lake.store.clone(), stored, estimates };
        Ok(TableVersion::new(table, base, Edits::default(), keys_hold))
    }

    /// A table that has only the rows of `edits`.
    pub(crate) fn uncommitted(lake: &Lake, table: Arc<Table>, edits: Edits) -> Arc<TableVersion> {
        let base = Base { store: lake.store.clone(), stored: None, estimates: Arc::default() };
        TableVersion::new(table, base, edits, true)
    }

    /// The same committed rows, under other edits or another definition.
    pub(crate) fn with(
        &self,
        table: Arc<Table>,
        edits: Edits,
        keys_hold: bool,
    ) -> Arc<TableVersion> {
        TableVersion::new(table, self.rows.base.clone(), edits, keys_hold)
    }

    /// What this version has become by a commit that changed only inlined rows, and `added` these.
    /// It saves a reader of many small commits from loading all inlined rows after each.
    pub(crate) fn once_committed(
        &self,
        lake: &Lake,
        snapshot: SnapshotId,
        added: Option<Batch>,
    ) -> Option<Arc<TableVersion>> {
        let Rows { table, base, edits, keys_hold, .. } = &*self.rows;
        let loaded =
            base.stored.as_ref().filter(|it| Arc::ptr_eq(&it.table, table))?.if_loaded()?;
        if !(edits.files.is_empty() && edits.deleted.is_empty() && edits.emptied.is_empty()) {
            return None;
        }
        let mut inlined = without_rows(&loaded.inlined, &edits.deleted_rows);
        added.into_iter().for_each(|rows| append(&mut inlined, rows));
        let loaded = Some(Loaded { snapshot, inlined, ..loaded });
        let stored =
            Some(Arc::new(Stored::new(lake.pool.clone(), table.clone(), snapshot, loaded)));
        Some(TableVersion::new(
            table.clone(),
            Base { stored, ..base.clone() },
            Edits::default(),
            *keys_hold,
        ))
    }

    pub(crate) fn estimates(&self) -> &Estimates {
        &self.rows.base.estimates
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.rows.table
    }

    /// What plans read. `wrap` is called once, so that the samples which they take are kept.
    pub fn planned(&self, wrap: impl FnOnce(Arc<dyn Source>) -> Planned) -> Planned {
        self.planned.get_or_init(|| wrap(self.rows.clone())).clone()
    }

    /// The same, but `make` is called anew whenever the versions of the table's indexes differ.
    pub(crate) fn planned_with(
        &self,
        indexes: &[Arc<TableVersion>],
        make: impl FnOnce() -> Result<Planned>,
    ) -> Result<Planned> {
        let mut indexed = self.indexed.lock();
        match &*indexed {
            Some((known, planned))
                if known.iter().map(Arc::as_ptr).eq(indexes.iter().map(Arc::as_ptr)) =>
            {
                Ok(planned.clone())
            }
            _ => Ok(indexed.insert((indexes.to_vec(), make()?)).1.clone()),
        }
    }

    /// The same rows, with other ways to read them.
    pub(crate) fn offering(&self, indexes: Vec<TableIndex>) -> Arc<TableVersion> {
        let Rows { table, base, edits, keys_hold, .. } = &*self.rows;
        let rows = Rows::new(table.clone(), base.clone(), edits.clone(), *keys_hold);
        TableVersion::of(Rows { indexes, ..rows })
    }

    /// The committed rows of an index, under the columns, keys and statistics of its table.
    pub(crate) fn as_copy_of(&self, original: &TableVersion, index: &str) -> Arc<TableVersion> {
        let Table { name, columns, constraints, .. } = Table::clone(original.table());
        let name = format!("{name}@{index}");
        let table = Arc::new(Table { name, columns, constraints, ..Table::clone(self.table()) });
        let base =
            Base { estimates: original.rows.base.estimates.clone(), ..self.rows.base.clone() };
        TableVersion::new(table, base, Edits::default(), original.keys_hold())
    }

    pub(crate) fn count_rows(&self) -> Result<u64> {
        let query = Arc::new(QueryContext::new(MemoryBudget::new(usize::MAX)));
        self.rows.open()?.source.count_rows(&query)
    }

    pub fn contents(&self) -> Result<&Contents> {
        Ok(&self.rows.open()?.contents)
    }

    pub fn source(&self) -> Result<Arc<dyn Source>> {
        Ok(self.rows.open()?.source.clone())
    }

    pub(crate) fn edits(&self) -> &Edits {
        &self.rows.edits
    }

    pub(crate) fn keys_hold(&self) -> bool {
        self.rows.keys_hold
    }

    /// The rows before this transaction's edits.
    pub(crate) fn base(&self) -> Result<Loaded> {
        self.rows.load()
    }

    pub(crate) fn holds_through(&self, snapshot: SnapshotId) {
        self.rows.base.stored.iter().for_each(|stored| stored.holds_through(snapshot));
    }
}

impl Rows {
    fn new(table: Arc<Table>, base: Base, edits: Edits, keys_hold: bool) -> Rows {
        let columns = table.columns.iter().map(Column::field).chain(Hidden::ALL.map(Hidden::field));
        let keys = if keys_hold { table.keys() } else { Vec::new() };
        let schema = TableSchema { name: table.name.clone(), columns: columns.collect(), keys };
        let (lineage, opened) = (base.estimates.lineage(), OnceLock::new());
        Rows { table, schema, base, edits, keys_hold, lineage, indexes: Vec::new(), opened }
    }

    /// Under its table's columns, an index would give NULLs for those that it lacks.
    fn check_stored(&self, columns: &[usize]) -> Result<()> {
        let Some(Stored { table: stored, .. }) = self.base.stored.as_deref() else { return Ok(()) };
        let is_stored = |&at: &usize| {
            self.table.columns.get(at).is_none_or(|it| stored.position(it.id).is_some())
        };
        if stored.index.is_some() && !columns.iter().all(is_stored) {
            bail!(Internal, "{} was asked for a column that it does not store", self.table.name);
        }
        Ok(())
    }

    fn load(&self) -> Result<Loaded> {
        self.base
            .stored
            .as_ref()
            .map_or(Ok(Loaded::empty()), |stored| stored.load(&self.base.store))
    }

    fn open(&self) -> Result<&Opened> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let base_table = self.base.stored.as_ref().map_or(&self.table, |stored| &stored.table);
        let mut contents = self.edits.apply(self.load()?, &base_table.columns, &self.table)?;
        contents.keys.clone_from(&self.schema.keys);
        let source = TableSource::new(&self.base.store, contents.clone());
        Ok(self.opened.get_or_init(|| Opened { contents, source }))
    }

    /// If the catalog cannot be read, nothing is promised, and a scan will report why.
    fn source(&self) -> Option<&Arc<TableSource>> {
        Some(&self.open().ok()?.source)
    }
}

impl Source for Rows {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        self.source()?.row_count()
    }

    fn estimate_rows(&self) -> f64 {
        self.source().map_or(1.0, |source| source.estimate_rows())
    }

    fn is_in_memory(&self) -> bool {
        self.source().is_some_and(|source| source.is_in_memory())
    }

    fn bounds(&self, column: usize) -> Bounds {
        self.source().map(|source| source.bounds(column)).unwrap_or_default()
    }

    fn extremes(&self, column: usize) -> Option<(Value, Value)> {
        self.source()?.extremes(column)
    }

    fn is_on_network(&self) -> bool {
        self.table.places.locations().chain([&*self.table.folder]).any(is_url)
    }

    fn indexes(self: Arc<Self>) -> Vec<TableIndex> {
        self.indexes.clone()
    }

    fn portions(&self, pruner: &dyn Pruner) -> Vec<Portion> {
        let is_one_of_several = self.table.index.is_some() || !self.indexes.is_empty();
        let source = (is_one_of_several || !self.table.places.is_empty()).then(|| self.source());
        source.flatten().map_or_else(Vec::new, |source| source.portions(pruner))
    }

    fn portable(&self) -> Option<&dyn Portable> {
        self.source()?.portable()
    }

    fn hidden_columns(&self) -> usize {
        Hidden::ALL.len()
    }

    fn statistics(&self) -> Option<Arc<Statistics>> {
        self.base.estimates.stored(&self.schema)
    }

    fn store_statistics(&self, statistics: &Statistics) -> Result<()> {
        self.base.estimates.store(statistics, &self.schema)
    }

    fn lineage(&self) -> Option<Lineage> {
        Some(self.lineage.clone())
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        self.check_stored(&request.columns)?;
        self.open()?.source.clone().scan(request)
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LakeTable({})", self.table.name)
    }
}

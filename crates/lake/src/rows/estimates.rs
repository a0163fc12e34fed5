//! The statistics that the optimizer estimates from, which pass from one version of a table to the
//! next. Those that a user asks for are kept in the catalog.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use thalweg_exec::{History, Lineage, Statistics};
use thalweg_plan::{Result, TableSchema};

use crate::catalog::sql::{Pool, Purpose};
use crate::catalog::{notes, snapshots};
use crate::model::ObjectId;

/// The default has no place in the catalog, as befits a table that is uncommitted or in the past.
#[derive(Default)]
pub struct Estimates {
    place: Option<(Arc<Pool>, ObjectId)>,
    history: Arc<History>,
    /// Counts only this process's changes. Another's show in the number of rows.
    changed_rows: AtomicU64,
    stored: OnceLock<Option<String>>,
}

impl Estimates {
    pub fn of(pool: Arc<Pool>, table: ObjectId) -> Estimates {
        Estimates { place: Some((pool, table)), ..Estimates::default() }
    }

    pub fn lineage(&self) -> Lineage {
        Lineage { history: self.history.clone(), changed_rows: self.changed_rows.load(Relaxed) }
    }

    pub fn count_changes(&self, rows: usize) {
        self.changed_rows.fetch_add(rows as u64, Relaxed);
    }

    /// `None` also if they no longer fit the table's columns.
    pub fn stored(&self, schema: &TableSchema) -> Option<Arc<Statistics>> {
        let (pool, table) = self.place.as_ref()?;
        let read =
            || Some(notes::read(&mut *pool.connect().ok()?, *table, notes::STATISTICS).ok()??.1);
        Statistics::from_json(self.stored.get_or_init(read).as_ref()?, schema).ok().map(Arc::new)
    }

    pub fn store(&self, statistics: &Statistics, schema: &TableSchema) -> Result<()> {
        let Some((pool, table)) = self.place.as_ref().filter(|(pool, _)| !pool.read_only) else {
            return Ok(());
        };
        let mut sql = pool.begin(Purpose::Write)?;
        let snapshot = snapshots::latest(&mut *sql)?.id;
        notes::write(&mut *sql, *table, notes::STATISTICS, snapshot, &statistics.to_json(schema))?;
        sql.commit()
    }
}

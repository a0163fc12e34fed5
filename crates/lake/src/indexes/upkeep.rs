//! Makes a transaction's changes to its tables in their indexes too, just before it commits.
//!
//! New rows become one more sorted file, or are inlined. Deleted ones are looked up by their values.
//! A row that an update leaves the same in an index stays where it is.

use std::sync::Arc;

use thalweg_plan::{Result, error};
use thalweg_vector::Selection;

use super::removed::{Ordinals, Removed};
use super::{fits, stamp};
use crate::model::{ObjectId, SnapshotId};
use crate::objects::Table;
use crate::rows::reading::{Within, for_each_batch};
use crate::{Host, TableVersion, Transaction};

/// An index that is current once the transaction's changes are made.
#[derive(Clone, Copy)]
pub struct Upkeep {
    pub index: ObjectId,
    pub table: ObjectId,
    pub work: Work,
}

#[derive(Clone, Copy)]
pub enum Work {
    /// It was filled with all rows of its table.
    Built { rows: u64 },
    /// It has been current since a snapshot, and gains this many rows.
    Followed { since: SnapshotId, growth: i64 },
}

/// Sees to each index for which, or for whose table, `is_touched` holds. One that has fallen behind
/// is left so: building it anew could cost far more than the change.
pub fn run(
    transaction: &mut Transaction,
    is_touched: &dyn Fn(ObjectId) -> bool,
    host: &dyn Host,
) -> Result<()> {
    let objects = transaction.objects.clone();
    for (stored, index, base) in objects.indexes() {
        if is_touched(stored.id) || is_touched(base.id) {
            let work = update(transaction, stored, base, host);
            let work = work.map_err(|error| error.within(format_args!("index {}", index.name)))?;
            transaction.upkeep.extend(work.map(|work| Upkeep {
                index: stored.id,
                table: base.id,
                work,
            }));
        }
    }
    Ok(())
}

fn update(
    transaction: &mut Transaction,
    stored: &Arc<Table>,
    base: &Arc<Table>,
    host: &dyn Host,
) -> Result<Option<Work>> {
    let Transaction { lake, base: committed, snapshot, .. } = &*transaction;
    let since = match [stored.id, base.id].map(|id| committed.tables.get(&id)) {
        [Some(stored), Some(base)] => {
            match stamp::current_since(lake, stored, base, snapshot.id)? {
                None => return Ok(None),
                since => since,
            }
        }
        _ => None,
    };
    let columns =
        fits(stored, base).ok_or_else(|| error!(Internal, "it does not fit its table"))?;
    let mut copy = Copy { version: transaction.version(base)?, stored, columns, transaction, host };
    if let Some(since) = since
        && let Some(growth) = copy.follow()?
    {
        return Ok(Some(Work::Followed { since, growth }));
    }
    Ok(Some(Work::Built { rows: copy.build()? }))
}

struct Copy<'a> {
    transaction: &'a mut Transaction,
    host: &'a dyn Host,
    stored: &'a Arc<Table>,
    /// Of the table that is copied.
    version: Arc<TableVersion>,
    /// The position there of each column of `stored`.
    columns: Vec<usize>,
}

impl Copy<'_> {
    /// Returns the number of rows.
    fn build(&mut self) -> Result<u64> {
        let (mut editor, mut count) = (self.transaction.editor(self.stored, self.host)?, 0);
        editor.truncate();
        for_each_batch(
            self.host,
            self.version.source()?,
            &self.columns,
            Within::default(),
            |rows| {
                count += rows.rows as u64;
                editor.add(rows)
            },
        )?;
        editor.finish(self.transaction).map(|()| count)
    }

    /// Returns how many rows the index gains, or `None` if it is better built anew.
    fn follow(&mut self) -> Result<Option<i64>> {
        /// TUNING: finding and deleting a row costs about this many times what copying one does.
        const DELETE_COST: u64 = 8;
        /// TUNING: so few are not worth a rebuild, which conflicts with every other change.
        const FEW_ROWS: u64 = 10_000;
        let (host, version) = (self.host, &self.version);
        let deleted = Arc::new(Ordinals::deleted_by(version)?);
        if deleted.count() == 0 && !version.edits().adds_rows() {
            return Ok(Some(0));
        }
        if deleted.count() > FEW_ROWS
            && (deleted.count() * DELETE_COST) as f64 > version.source()?.estimate_rows()
        {
            return Ok(None);
        }
        let Some(mut removed) = Removed::read(host, version, &deleted, &self.columns)? else {
            return Ok(None);
        };

        let (table, edits) = (version.table().clone(), version.edits().clone());
        let added = TableVersion::uncommitted(&self.transaction.lake, table, edits).source()?;
        let (mut editor, mut growth) = (self.transaction.editor(self.stored, host)?, 0);
        for_each_batch(host, added, &self.columns, Within::default(), |rows| {
            let new = Selection::new(!removed.take(&rows));
            growth += new.count() as i64;
            editor.add(rows.filter(&new))
        })?;

        let first_key =
            self.stored.index.as_ref().and_then(|it| self.stored.position(it.columns[0]));
        let index = self.transaction.version(self.stored)?;
        let Some(ordinals) = removed.find_in(host, &index, first_key.unwrap_or(0))? else {
            return Ok(None);
        };
        editor.delete(&ordinals)?;
        editor.finish(self.transaction).map(|()| Some(growth - ordinals.len() as i64))
    }
}

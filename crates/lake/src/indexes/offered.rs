//! Gives plans a table together with its current indexes.

use std::sync::Arc;

use thalweg_exec::Source;
use thalweg_plan::{Result, TableIndex};

use super::{fits, stamp};
use crate::objects::Table;
use crate::{TableVersion, Transaction};

type Planned = Arc<dyn thalweg_plan::Table>;

impl Transaction {
    /// What plans read of a table. It is the same object for as long as neither the table nor one of
    /// its indexes changes, so that samples and cached plans last that long and no longer.
    pub fn planned(
        &mut self,
        table: &Arc<Table>,
        wrap: &dyn Fn(Arc<dyn Source>) -> Planned,
    ) -> Result<Planned> {
        let (version, objects) = (self.version(table)?, self.objects.clone());
        // Indexes learn of this transaction's changes only at its commit.
        let is_usable = |stored: &&Arc<Table>| {
            stored.id >= 0 && stored.fault.is_none() && !self.changed.contains_key(&table.id)
        };
        let usable: Vec<_> =
            objects.indexes_on(table.id).map(|it| it.0).filter(is_usable).collect();
        if usable.is_empty() {
            return Ok(version.planned(wrap));
        }
        let copies =
            usable.into_iter().map(|stored| self.version(stored)).collect::<Result<Vec<_>>>()?;
        version.planned_with(&copies, || {
            let offers = copies.iter().map(|copy| self.offer(copy, &version, wrap).transpose());
            Ok(version.offering(offers.flatten().collect::<Result<_>>()?).planned(wrap))
        })
    }

    fn offer(
        &self,
        copy: &TableVersion,
        base: &TableVersion,
        wrap: &dyn Fn(Arc<dyn Source>) -> Planned,
    ) -> Result<Option<TableIndex>> {
        let (stored, table) = (copy.table(), base.table());
        let Some(committed) = self.base.tables.get(&stored.id) else { return Ok(None) };
        let is_current =
            stamp::current_since(&self.lake, committed, table, self.snapshot.id)?.is_some();
        let offer = || {
            let index = stored.index.as_ref()?;
            Some(TableIndex {
                name: index.name.clone(),
                columns: table.positions(&index.columns)?,
                covered: fits(stored, table)?,
                is_copy: true,
                rows: copy.as_copy_of(base, &index.name).planned(wrap),
            })
        };
        Ok(is_current.then(offer).flatten())
    }
}

//! Writes what a commit does to the rows of a table.

use std::sync::Arc;

use foldhash::HashMap;
use thalweg_plan::{DataType, Result, Value, error};
use thalweg_vector::{Batch, Ints, Vector};

use super::{Commit, Compaction, DeleteList, TableWrite};
use crate::catalog::changes::{Action, Change};
use crate::catalog::sql::quoted;
use crate::catalog::table_stats::{self, Growth};
use crate::catalog::{files, inlined};
use crate::data::stats_of;
use crate::model::{FileId, NameMapping, NewFile, ObjectId, PartitionSpec, UNCOMMITTED};
use crate::objects::Table;
use crate::rows::{is_provisional, row_ids};

impl Commit<'_> {
    pub(super) fn write_rows(&mut self, write: &TableWrite) -> Result<()> {
        let id = self.id(write.table.id);
        write.actions().into_iter().for_each(|action| self.note(Change::Did(action, id)));
        self.end_rows(id, write)?;
        let mut next_row_id = match &write.compaction {
            Some(compaction) => self.retire(id, compaction).map(|()| 0)?,
            None => self.grow(id, write)?,
        };
        let file_ids = self.add_files(id, write, &mut next_row_id)?;

        self.add_delete_files(id, write, &file_ids)?;
        if !write.inlined_deletes.is_empty() {
            inlined::insert_file_deletes(self.sql, id, self.snapshot.id, &write.inlined_deletes)?;
        }
        write.rows.iter().try_for_each(|rows| self.inline(id, &write.table, rows, next_row_id))
    }

    fn end_rows(&mut self, id: ObjectId, write: &TableWrite) -> Result<()> {
        let ending = self.ending("ducklake_data_file", "data_file_id IN");
        self.sql.execute_in(&ending, write.ended_files.iter().copied())?;
        if !write.ended_rows.is_empty() {
            for table in inlined::list(self.sql, id)? {
                let statement = self.ending(&quoted(&table.name), "row_id IN");
                self.sql.execute_in(&statement, write.ended_rows.iter().copied())?;
            }
        }
        Ok(())
    }

    /// Removes what a compaction has replaced in all snapshots.
    fn retire(&mut self, id: ObjectId, compaction: &Compaction) -> Result<()> {
        // DuckDB checks its inlined deletes against a flush but not against a compaction, and would
        // commit one for a file that is gone.
        self.note(Change::Did(Action::Flushed, id));
        let (data_path, time) = (&self.transaction.lake.data_path, self.snapshot.time);
        match compaction {
            Compaction::Rewrite => Ok(()),
            Compaction::Merge(merged) => {
                files::forget(self.sql, &Vec::from_iter(merged.iter().map(|file| file.id)))?;
                files::schedule_deletion(
                    self.sql,
                    data_path,
                    time,
                    merged.iter().map(|it| (it.id, &*it.path)),
                )
            }
            Compaction::Flush(through) => {
                let mut tables =
                    Vec::from_iter(inlined::list(self.sql, id)?.iter().map(|it| quoted(&it.name)));
                let deletes = inlined::deletes_table(id);
                tables.extend(self.sql.has_table(&deletes)?.then_some(deletes));
                for table in tables {
                    self.sql.execute(
                        &format!("DELETE FROM {table} WHERE begin_snapshot <= {through}"),
                        &[],
                    )?;
                }
                Ok(())
            }
        }
    }

    /// Updates the table's statistics, and returns the first id for its new rows.
    fn grow(&mut self, id: ObjectId, write: &TableWrite) -> Result<i64> {
        let mut growth = Growth::default();
        for NewFile { file, stats } in &write.files {
            growth.rows += file.rows;
            growth.bytes += file.bytes;
            growth.new_row_ids += file.row_id_start.map_or(0, |_| file.rows);
            growth.parts.push(stats);
        }
        let columns = &write.table.columns;
        let inlined_stats = write.rows.as_ref().map(|rows| {
            growth.rows += rows.rows as u64;
            growth.new_row_ids +=
                row_ids(rows).into_iter().filter(|&id| is_provisional(id)).count() as u64;
            stats_of(columns, &Batch::new(rows.columns[..columns.len()].to_vec(), rows.rows))
        });
        growth.parts.extend(inlined_stats.as_deref());
        if growth.parts.is_empty() {
            Ok(0)
        } else {
            table_stats::grow(self.sql, id, columns, &growth)
        }
    }

    /// Returns the final id of each file.
    fn add_files(
        &mut self,
        id: ObjectId,
        write: &TableWrite,
        next_row_id: &mut i64,
    ) -> Result<HashMap<FileId, FileId>> {
        let (mut added, mut ids, mut mappings) =
            (write.files.clone(), HashMap::default(), Vec::new());
        if added.iter().any(|new| new.file.mapping.is_some()) {
            mappings.extend(files::name_mappings(self.sql, id)?.into_values());
        }
        for NewFile { file, .. } in &mut added {
            let provisional = std::mem::replace(&mut file.id, self.new_file_id());
            ids.insert(provisional, file.id);
            if file.begin_snapshot == UNCOMMITTED {
                file.begin_snapshot = self.snapshot.id;
            }
            if let Some(start) = &mut file.row_id_start {
                *start = *next_row_id;
                *next_row_id += file.rows as i64;
            }
            // A spec that was set and replaced within the transaction is never recorded.
            file.partition.take_if(|it| it.spec.id < 0 && !self.ids.contains_key(&it.spec.id));
            if let Some(partition) = file.partition.as_mut().filter(|it| it.spec.id < 0) {
                let keys = partition.spec.keys.clone();
                partition.spec = Arc::new(PartitionSpec { id: self.id(partition.spec.id), keys });
            }
            if let Some(mapping) = &mut file.mapping {
                *mapping = self.recorded_mapping(id, mapping, &mut mappings)?;
            }
        }
        files::insert_data(self.sql, id, &write.table.folder, &added)?;
        Ok(ids)
    }

    fn add_delete_files(
        &mut self,
        id: ObjectId,
        write: &TableWrite,
        final_ids: &HashMap<FileId, FileId>,
    ) -> Result<()> {
        let replaced = || write.delete_lists.iter().flat_map(|list| &list.replaced);
        let statement = "DELETE FROM ducklake_delete_file WHERE delete_file_id IN";
        self.sql.execute_in(statement, replaced().map(|file| file.id))?;
        let (data_path, time) = (&self.transaction.lake.data_path, self.snapshot.time);
        files::schedule_deletion(
            self.sql,
            data_path,
            time,
            replaced().map(|it| (it.id, &*it.path)),
        )?;

        let mut added = Vec::new();
        for DeleteList { data, written, .. } in &write.delete_lists {
            let Some(mut file) = written.clone() else { continue };
            (file.id, file.begin_snapshot) =
                (self.new_file_id(), file.begin_snapshot.min(self.snapshot.id));
            added.push((final_ids.get(&data.id).copied().unwrap_or(data.id), file));
        }
        files::insert_deletes(self.sql, id, &write.table.folder, &added)
    }

    fn recorded_mapping(
        &mut self,
        table: ObjectId,
        mapping: &NameMapping,
        known: &mut Vec<Arc<NameMapping>>,
    ) -> Result<Arc<NameMapping>> {
        if let Some(same) = known.iter().find(|it| it.fields == mapping.fields) {
            return Ok(same.clone());
        }
        let new = Arc::new(NameMapping { id: self.new_file_id(), fields: mapping.fields.clone() });
        files::insert_mapping(self.sql, table, &new)?;
        known.push(new.clone());
        Ok(new)
    }

    fn inline(
        &mut self,
        id: ObjectId,
        table: &Table,
        rows: &Batch,
        first_row_id: i64,
    ) -> Result<()> {
        let old = self.transaction.base.tables.get(&table.id);
        let columns_since = old
            .filter(|old| old.columns == table.columns)
            .map_or(self.snapshot.id, |it| it.columns_since);
        let name = match inlined::list(self.sql, id)?.pop().filter(|it| it.snapshot >= columns_since) {
            Some(current) => current.name,
            None => self.start_table_version(id, table, true)?.ok_or_else(|| {
                error!(NotImplemented, "rows were inserted into {} before a column got a name that the catalog reserves", table.name)
                    .with_hint("commit the insert first")
            })?,
        };
        let mut fresh = first_row_id..;
        let settle = |id| if is_provisional(id) { fresh.next().unwrap_or(id) } else { id };
        let ids = Ints::narrowed(Vec::from_iter(row_ids(rows).into_iter().map(settle)));
        let snapshots =
            Vector::constant(&DataType::BigInt, &Value::Int(self.snapshot.id.into()), rows.rows);
        let columns = [&rows.columns[..table.columns.len()], &[ids.into(), snapshots]].concat();
        let rows = Batch::new(columns, rows.rows);
        inlined::insert(self.sql, &name, &table.columns, &rows)?;
        self.inlined.insert(table.id, rows);
        // DuckDB keeps a table's statistics for as long as this counter stands still.
        self.new_file_id();
        Ok(())
    }
}

//! Moves inlined rows and deletes out of the catalog, with their history.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::Result;
use thalweg_vector::{Mask, Selection};

use super::{Job, deletions};
use crate::catalog::files;
use crate::catalog::inlined::{self, InlinedRows};
use crate::catalog::sql::Purpose;
use crate::commit::{Compaction, DeleteList};
use crate::model::{Column, Hidden, PartitionSpec, SnapshotId};
use crate::rows::reading::{Within, for_each_batch, source_of};
use crate::rows::writing::Shape;

/// Returns the number of rows, deleted ones too.
pub fn run(mut job: Job, is_dry_run: bool) -> Result<u64> {
    let (lake, through) = (job.lake().clone(), job.transaction.snapshot.id);
    let mut sql = lake.pool.begin(Purpose::Read)?;
    let mut tables = inlined::load(&mut *sql, job.table.id, None)?;
    let mut files = match inlined::file_deletes(&mut *sql, job.table.id)?.is_empty() {
        true => Vec::new(),
        false => files::history(&mut *sql, &job.table)?,
    };
    drop(sql);
    files.retain(|file| !file.inlined_deletes.is_empty());
    tables.iter_mut().for_each(|table| keep_through(table, through));
    tables.retain(|table| table.rows.rows > 0);
    let count = tables.iter().map(|table| table.rows.rows as u64).sum();
    if is_dry_run || (tables.is_empty() && files.is_empty()) {
        return Ok(count);
    }

    let query = job.host.query();
    query.interrupt.progress().expect(count);
    for table in &tables {
        flush_rows(&mut job, table)?;
        query.interrupt.progress().pass(table.rows.rows as u64);
    }
    for file in files {
        let entries = deletions(&lake.store, &file, job.host)?.into_iter().collect();
        job.write.delete_lists.push(DeleteList::new(file.data, entries, file.delete_files));
    }
    job.write.compaction = Some(Compaction::Flush(through));
    job.commit().map(|()| count)
}

/// Rows that were inserted after the job began stay where they are.
fn keep_through(table: &mut InlinedRows, snapshot: SnapshotId) {
    let begins = table.rows.columns[table.columns.len() + 1].ints().into_owned();
    let kept =
        Selection::new(Mask::from_fn(table.rows.rows, |row| begins.get(row) <= snapshot.into()));
    table.rows = table.rows.filter(&kept);
    table.ends = kept.rows().iter().map(|&row| table.ends[row as usize]).collect();
}

fn flush_rows(job: &mut Job, InlinedRows { columns, rows, ends, .. }: &InlinedRows) -> Result<()> {
    let (lake, table) = (job.lake().clone(), job.table.clone());
    let partition =
        table.partition.clone().filter(|spec| can_partition(spec, columns, &table.columns));
    let shape = Shape {
        columns: columns.clone(),
        partition,
        row_ids: true,
        snapshots: true,
        ..Shape::of(&table)
    };
    let mut writer = shape.writer(&lake, &job.options, job.host)?;
    writer.push(rows)?;
    let written =
        job.adopt(writer.finish()?).iter().map(|new| Arc::new(new.file.clone())).collect_vec();

    // A row's id and the snapshot that inserted it tell it from its other versions.
    let [ids, begins] = [0, 1].map(|at| rows.columns[columns.len() + at].ints());
    let ends = ends.iter().enumerate();
    let ends: HashMap<_, _> =
        ends.filter_map(|(row, end)| Some(((ids.get(row), begins.get(row)), (*end)?))).collect();
    for file in written.into_iter().filter(|_| !ends.is_empty()) {
        let source = source_of(&lake.store, &table.name, Arc::default(), vec![file.clone().into()]);
        let wanted = [Hidden::RowId, Hidden::Snapshot, Hidden::Position].map(|it| it as usize);
        let mut deleted = Vec::new();
        for_each_batch(job.host, source, &wanted, Within::default(), |rows| {
            let [ids, begins, positions] = [0, 1, 2].map(|at| rows.columns[at].ints());
            let end = |row| {
                Some((positions.get(row) as u64, *ends.get(&(ids.get(row), begins.get(row)))?))
            };
            deleted.extend((0..rows.rows).filter_map(end));
            Ok(())
        })?;
        job.write
            .delete_lists
            .extend((!deleted.is_empty()).then(|| DeleteList::new(file, deleted, Vec::new())));
    }
    Ok(())
}

/// Old rows may lack a column that the table is partitioned by now, or have it in another type.
fn can_partition(spec: &PartitionSpec, old: &[Column], present: &[Column]) -> bool {
    spec.keys.iter().all(|key| {
        let [old, present] =
            [old, present].map(|all| all.iter().find(|it| it.id == key.column).map(|it| &it.ty));
        old.is_some() && old == present
    })
}

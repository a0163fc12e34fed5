//! Replaces data files by better ones: fewer, without deleted rows, or in another layout.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::{Result, Transform};

use super::Job;
use crate::catalog::columns::ColumnHistory;
use crate::catalog::files;
use crate::catalog::sql::Purpose;
use crate::commit::Compaction;
use crate::model::{DataFile, LiveFile, PartitionKey, UNCOMMITTED};
use crate::rows::reading::{Within, for_each_batch, source_of};
use crate::rows::writing::{Clustering, Shape};

const DEFAULT_DELETE_THRESHOLD: f64 = 0.95;
/// TUNING: a lookup reads every file of an index, and no merge takes one that has lost rows. So a
/// rewrite joins its small files once they are more than this.
const MOST_RUNS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// In place of the table's own order.
    pub clustering: Option<Clustering>,
    pub is_dry_run: bool,
    /// A merge takes only files of at least this size, and of less than that.
    pub min_file_size: Option<u64>,
    pub max_file_size: Option<u64>,
    /// A merge makes at most this many groups.
    pub max_compacted_files: Option<usize>,
    /// A rewrite takes the files that have lost this share of their rows.
    pub delete_threshold: Option<f64>,
    /// A rewrite takes every file.
    pub is_total: bool,
}

/// How many files one group had, and how many it became. A dry run does not know the latter.
pub type Outcome = (usize, Option<usize>);

/// Joins small files of one partition. The rows keep their snapshots, so that the new file serves
/// the past too, and the small ones need not wait for their snapshots to expire.
pub fn merge(mut job: Job, request: &Request) -> Result<Vec<Outcome>> {
    let (lake, table) = (job.lake().clone(), job.table.clone());
    let mut sql = lake.pool.begin(Purpose::Read)?;
    let (files, history) =
        (files::history(&mut *sql, &table)?, ColumnHistory::load(&mut *sql, table.id)?);
    drop(sql);

    let target = job.options.for_writing(&table)?.target_file_bytes;
    let sizes = request.min_file_size.unwrap_or(0)..request.max_file_size.unwrap_or(target);
    let untouched = files.into_iter().filter(|file| {
        file.end_snapshot.is_none()
            && file.delete_files.is_empty()
            && file.inlined_deletes.is_empty()
    });
    let small = untouched.map(|file| file.data).filter(|file| {
        let is_writable = |key: &PartitionKey| !matches!(key.transform, Transform::Unknown(_));
        sizes.contains(&file.bytes)
            && file.partial_max.unwrap_or(file.begin_snapshot) <= job.transaction.snapshot.id
            && file.partition.iter().flat_map(|it| &it.spec.keys).all(is_writable)
    });
    let mut groups = bins(small, &history, target);
    groups.truncate(request.max_compacted_files.unwrap_or(usize::MAX));
    if request.is_dry_run || groups.is_empty() {
        return Ok(groups.iter().map(|group| (group.len(), None)).collect());
    }

    job.host
        .query()
        .interrupt
        .progress()
        .expect(groups.iter().flatten().map(|file| file.rows).sum());
    let mut outcomes = Vec::new();
    for group in &groups {
        let shape = Shape {
            columns: history.at(group[0].begin_snapshot)?,
            partition: group[0].partition.as_ref().map(|partition| partition.spec.clone()),
            snapshots: true,
            ..Shape::of(&table)
        };
        let files = group.iter().cloned().map(LiveFile::from).collect();
        outcomes.push(copy(&mut job, shape, files, request)?);
    }
    job.write.compaction = Some(Compaction::Merge(groups.concat()));
    job.commit().map(|()| outcomes)
}

/// Groups of several files that share their partition and their columns, each about `target` bytes.
fn bins(
    files: impl Iterator<Item = Arc<DataFile>>,
    history: &ColumnHistory,
    target: u64,
) -> Vec<Vec<Arc<DataFile>>> {
    let mut bins: Vec<(u64, Vec<Arc<DataFile>>)> = Vec::new();
    let mut open = HashMap::default();
    for file in files {
        let partition = file.partition.as_ref().map(|it| (it.spec.id, it.values.clone()));
        let at =
            open.entry((history.last_change(file.begin_snapshot), partition)).or_insert(bins.len());
        if bins.get(*at).is_none_or(|(bytes, _)| *bytes >= target) {
            *at = bins.len();
            bins.push((0, Vec::new()));
        }
        bins[*at].0 += file.bytes;
        bins[*at].1.push(file);
    }
    bins.into_iter().map(|(_, files)| files).filter(|files| files.len() > 1).collect()
}

/// Writes the live rows of some files anew, in the table's present layout. Older snapshots keep
/// reading the old files.
pub fn rewrite(mut job: Job, request: &Request) -> Result<Vec<Outcome>> {
    let table = job.table.clone();
    let threshold =
        request.delete_threshold.or(job.options.get("rewrite_delete_threshold", &table)?);
    let deleted = |file: &LiveFile| {
        file.delete_file.as_ref().map_or(0, |it| it.rows) + file.deleted.len() as u64
    };
    let is_worn = |file: &LiveFile| {
        deleted(file) > 0
            && deleted(file) as f64 / file.data.rows as f64
                >= threshold.unwrap_or(DEFAULT_DELETE_THRESHOLD)
    };
    let files = job.transaction.version(&table)?.base()?.files;
    let target = job.options.for_writing(&table)?.target_file_bytes;
    let is_small = |file: &LiveFile| file.data.bytes < target;
    let small = files.iter().filter(|file| is_small(file)).collect_vec();
    let is_scattered = table.index.is_some()
        && small.len() > MOST_RUNS
        && small.iter().any(|file| deleted(file) > 0);
    let is_due =
        |file: &&LiveFile| request.is_total || is_worn(file) || (is_scattered && is_small(file));
    let files = files.iter().filter(is_due).cloned().collect_vec();
    if request.is_dry_run || files.is_empty() {
        return Ok(Vec::from_iter((!files.is_empty()).then_some((files.len(), None))));
    }

    job.write.ended_files = files.iter().map(|file| file.data.id).collect();
    let total = files.iter().map(|file| file.data.rows.saturating_sub(deleted(file))).sum();
    job.host.query().interrupt.progress().expect(total);
    let outcome = copy(&mut job, Shape::of(&table), files, request)?;
    job.write.files.iter_mut().for_each(|new| new.file.begin_snapshot = UNCOMMITTED);
    job.write.compaction = Some(Compaction::Rewrite);
    job.commit().map(|()| vec![outcome])
}

/// Rows keep their ids.
fn copy(
    job: &mut Job,
    mut shape: Shape,
    files: Vec<LiveFile>,
    request: &Request,
) -> Result<Outcome> {
    shape.row_ids = true;
    if let Some(clustering) = request.clustering.as_ref().filter(|_| job.table.index.is_none()) {
        shape.clustering = clustering.clone();
    }
    let (lake, count, query) = (job.lake(), files.len(), job.host.query());
    let source = source_of(&lake.store, &job.table.name, shape.columns.clone(), files);
    // The row id and the snapshot are the first hidden columns.
    let columns = Vec::from_iter(0..shape.columns.len() + 1 + usize::from(shape.snapshots));
    let mut writer = shape.writer(lake, &job.options, job.host)?;
    for_each_batch(job.host, source, &columns, Within::default(), |rows| {
        query.interrupt.progress().pass(rows.rows as u64);
        writer.push(&rows)
    })?;
    Ok((count, Some(job.adopt(writer.finish()?).len())))
}

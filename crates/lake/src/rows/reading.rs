//! Reads a table's rows for the lake's own ends: checks, compaction and the change feed.

use std::sync::Arc;

use thalweg_exec::{
    Chunk, Pruner, QueryContext, ScanRequest, Source, SourceScan, parallel_map, wait,
};
use thalweg_files::Files;
use thalweg_plan::{Bounds, Result, ScanColumn, Value};
use thalweg_vector::{Batch, Ints, Selection};

use super::NoStats;
use crate::Host;
use crate::data::TableSource;
use crate::model::{Column, Contents, LiveFile, Places, UNCOMMITTED};

/// A source for some files, with the rows of all their snapshots.
pub fn source_of(
    store: &Files,
    name: &str,
    columns: Arc<[Column]>,
    files: Vec<LiveFile>,
) -> Arc<dyn Source> {
    let contents = Contents {
        name: name.into(),
        columns,
        keys: Vec::new(),
        snapshot: UNCOMMITTED,
        files: Arc::new(files),
        stats: Arc::new(NoStats),
        places: Places::default(),
        inlined: Vec::new(),
    };
    TableSource::new(store, contents)
}

/// Limits on the values of some columns. Rows outside them may be skipped, or may not.
#[derive(Clone, Default)]
pub struct Within {
    pub columns: Vec<usize>,
    /// The least and the greatest value, for each of `columns`.
    pub ranges: Vec<(Value, Value)>,
}

impl Pruner for Within {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn may_match(&self, bounds: &dyn Fn(usize) -> Bounds) -> bool {
        self.columns.iter().zip(&self.ranges).all(|(&column, (least, greatest))| {
            let Bounds { min, max, always_null, .. } = bounds(column);
            !always_null
                && min.is_none_or(|min| min.compare(greatest).is_le())
                && max.is_none_or(|max| max.compare(least).is_ge())
        })
    }

    fn values(&self, column: usize) -> Option<Vec<Value>> {
        let (least, greatest) = &self.ranges[self.columns.iter().position(|&it| it == column)?];
        (least == greatest).then(|| vec![least.clone()])
    }
}

pub fn open_scan(
    source: Arc<dyn Source>,
    columns: &[usize],
    pruner: Arc<dyn Pruner>,
    query: Arc<QueryContext>,
) -> Result<Box<dyn SourceScan>> {
    // Keys are probed by one write after another, and so are worth caching. A full pass is not.
    let is_sample = pruner.columns().is_empty();
    let columns = columns.iter().copied().filter(|&it| it != ScanColumn::ROW_ORDINAL).collect();
    source.scan(ScanRequest { columns, pruner, is_sample, query })
}

/// Visits the live rows in order, while reading as many morsels at a time as there are threads.
pub fn for_each_batch(
    host: &dyn Host,
    source: Arc<dyn Source>,
    columns: &[usize],
    within: Within,
    visit: impl FnMut(Batch) -> Result<()>,
) -> Result<()> {
    for_each_narrowed(host, source, columns, Arc::new(within), &|_| {}, visit)
}

/// The same for the rows that `narrow` leaves of each chunk. The row ordinal may be a column.
pub fn for_each_narrowed(
    host: &dyn Host,
    source: Arc<dyn Source>,
    columns: &[usize],
    pruner: Arc<dyn Pruner>,
    narrow: &(dyn Fn(&mut Chunk) + Sync),
    mut visit: impl FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let query = host.query();
    let scan = open_scan(source, columns, pruner, query.clone())?;
    let read = |morsel: usize| -> Result<Vec<Batch>> {
        let (mut reader, mut batches) = (scan.open(morsel)?, Vec::new());
        while let Some(mut chunk) = wait(&query.interrupt, |context| reader.poll_chunk(context))? {
            query.interrupt.check()?;
            narrow(&mut chunk);
            let (rows, first) = (Selection::new(chunk.rows), chunk.first_ordinal);
            if rows.count() > 0 {
                let vector = |&column: &usize| {
                    let all = match column {
                        ScanColumn::ROW_ORDINAL => Ints::sequence(first, rows.mask().len()).into(),
                        _ => reader.read(column, rows.mask())?,
                    };
                    Ok(all.filter(&rows))
                };
                batches.push(Batch::new(
                    columns.iter().map(vector).collect::<Result<_>>()?,
                    rows.count(),
                ));
            }
        }
        Ok(batches)
    };
    let morsels: Vec<usize> = (0..scan.morsel_count()).collect();
    for round in morsels.chunks(host.executor().threads()) {
        let parts = match round {
            [only] => vec![read(*only)],
            _ => host.executor().install(|| parallel_map(round.iter().copied(), read)),
        };
        for batches in parts {
            batches?.into_iter().try_for_each(&mut visit)?;
        }
    }
    Ok(())
}

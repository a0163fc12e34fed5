//! Reading a source without a plan.

use std::future::poll_fn;
use std::sync::Arc;

use futures_lite::future::block_on;
use thalweg_exec::{Chunk, MorselReader, Pruner, QueryContext, ScanRequest, Source};
use thalweg_plan::{Bounds, Result, Value};
use thalweg_vector::Batch;

/// Visits every chunk in order, on this thread. A batch has a slot for each row of its chunk, but
/// only those among [`Chunk::rows`] count.
pub fn for_each_chunk(
    source: Arc<dyn Source>,
    columns: &[usize],
    query: &Arc<QueryContext>,
    mut visit: impl FnMut(Batch, &Chunk) -> Result<()>,
) -> Result<()> {
    for_each_reader(source, columns, Arc::new(Everything), query, |reader, chunk| {
        let vectors = columns.iter().map(|&column| reader.read(column, &chunk.rows));
        visit(Batch::new(vectors.collect::<Result<_>>()?, chunk.rows.len()), chunk)
    })
}

/// How many rows a scan would have to test, once `pruner` has ruled out what it can.
pub fn rows_left_by(
    source: Arc<dyn Source>,
    pruner: Arc<dyn Pruner>,
    query: &Arc<QueryContext>,
) -> Result<u64> {
    let mut rows = 0;
    for_each_reader(source, &[], pruner, query, |_, chunk| {
        rows += chunk.rows.count() as u64;
        Ok(())
    })?;
    Ok(rows)
}

fn for_each_reader(
    source: Arc<dyn Source>,
    columns: &[usize],
    pruner: Arc<dyn Pruner>,
    query: &Arc<QueryContext>,
    mut visit: impl FnMut(&mut dyn MorselReader, &Chunk) -> Result<()>,
) -> Result<()> {
    // Passing for a sample keeps the columns out of the cache.
    let (columns, is_sample) = (columns.to_vec(), true);
    let scan = source.scan(ScanRequest { columns, pruner, is_sample, query: query.clone() })?;
    for morsel in 0..scan.morsel_count() {
        let mut reader = scan.open(morsel)?;
        while let Some(chunk) = block_on(poll_fn(|context| reader.poll_chunk(context)))? {
            query.interrupt.check()?;
            if chunk.rows.any() {
                visit(&mut *reader, &chunk)?;
            }
        }
    }
    Ok(())
}

struct Everything;

impl Pruner for Everything {
    fn columns(&self) -> &[usize] {
        &[]
    }

    fn may_match(&self, _: &dyn Fn(usize) -> Bounds) -> bool {
        true
    }

    fn values(&self, _: usize) -> Option<Vec<Value>> {
        None
    }
}

//! Reading a source without a plan.

use std::future::poll_fn;
use std::sync::Arc;

use futures_lite::future::block_on;
use thalweg_exec::{Chunk, Pruner, QueryContext, ScanRequest, Source};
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
    let scan = source.scan(ScanRequest {
        columns: columns.to_vec(),
        pruner: Arc::new(Everything),
        // This keeps the columns out of the cache.
        is_sample: true,
        query: query.clone(),
    })?;
    for morsel in 0..scan.morsel_count() {
        let mut reader = scan.open(morsel)?;
        while let Some(chunk) = block_on(poll_fn(|context| reader.poll_chunk(context)))? {
            query.interrupt.check()?;
            if chunk.rows.any() {
                let vectors = columns.iter().map(|&column| reader.read(column, &chunk.rows));
                visit(Batch::new(vectors.collect::<Result<_>>()?, chunk.rows.len()), &chunk)?;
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

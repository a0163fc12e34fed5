//! Proving that no two rows of a source agree on a column.

use std::future::poll_fn;
use std::sync::Arc;

use foldhash::HashSet;
use futures_lite::future::block_on;
use thalweg_plan::Result;
use thalweg_vector::{Data, Vector, ops};

use crate::executor::parallel_map;
use crate::{MemoryBudget, Pruner, QueryContext, ScanRequest, Source, SourceScan};

/// Reads the whole column. Values whose hashes collide count as equal, which only loses the proof.
pub fn is_unique(source: &Arc<dyn Source>, column: usize, all: Arc<dyn Pruner>) -> Result<bool> {
    // The proof belongs to no one query, and the caller bounds its size.
    let query = Arc::new(QueryContext::new(MemoryBudget::new(usize::MAX)));
    let request = ScanRequest { columns: vec![column], pruner: all, is_sample: false, query };
    let scan = source.clone().scan(request)?;
    let parts = parallel_map(0..scan.morsel_count(), |morsel| read(&*scan, morsel, column));
    let parts = parts.into_iter().collect::<Result<Vec<_>>>()?.concat();
    if is_rising(&parts) {
        return Ok(true);
    }
    let mut seen = HashSet::default();
    seen.reserve(parts.iter().map(Vector::len).sum());
    Ok(parts.chunks(1).flat_map(ops::hash_rows).all(|hash| seen.insert(hash)))
}

fn read(scan: &dyn SourceScan, morsel: usize, column: usize) -> Result<Vec<Vector>> {
    let mut reader = scan.open(morsel)?;
    let mut parts = Vec::new();
    while let Some(chunk) = block_on(poll_fn(|context| reader.poll_chunk(context)))? {
        let rows = thalweg_vector::Selection::new(chunk.rows);
        parts.push(reader.read(column, rows.mask())?.filter(&rows).flat().into_owned());
    }
    Ok(parts)
}

/// Most keys are integers in order, which need no hash table.
fn is_rising(parts: &[Vector]) -> bool {
    let mut last = None;
    parts.iter().all(|part| match part.data() {
        Data::Ints(ints) if part.validity().is_none() => (0..ints.len())
            .map(|row| Some(ints.get(row)))
            .all(|value| std::mem::replace(&mut last, value) < value),
        _ => false,
    })
}

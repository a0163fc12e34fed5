//! Drawing the same few rows of a source for each column that planning asks about.

use std::future::poll_fn;
use std::sync::Arc;

use futures_lite::future::block_on;
use thalweg_plan::Result;
use thalweg_vector::{Batch, Mask, Selection};

use crate::executor::parallel_map;
use crate::{CHUNK_ROWS, MemoryBudget, Pruner, QueryContext, ScanRequest, Source, SourceScan};

/// About how many rows a sample has.
const SAMPLE_ROWS: usize = 8192;

/// A sample is made of stretches of this many neighbouring rows, which show how values cluster.
pub const STRETCH_ROWS: usize = 32;

/// A scan that planning can draw a sample from.
pub fn open(
    source: &Arc<dyn Source>,
    columns: &[usize],
    pruner: Arc<dyn Pruner>,
) -> Result<Box<dyn SourceScan>> {
    // A sample is small and belongs to no one query.
    let query = Arc::new(QueryContext::new(MemoryBudget::new(usize::MAX)));
    source.clone().scan(ScanRequest { columns: columns.to_vec(), pruner, is_sample: true, query })
}

/// A sample of a scan of `source`, unless it finds no row.
pub fn draw(
    source: &dyn Source,
    scan: &dyn SourceScan,
    columns: &[usize],
) -> Result<Option<Batch>> {
    let morsels = scan.morsel_count();
    // TUNING: decoding a morsel's dictionary and a page is a fair part of scanning it, so a sample
    // of a large file reads about one morsel in a hundred.
    let drawn = if source.is_in_memory() { 64 } else { (morsels / 100).clamp(3, 16) }.min(morsels);
    let window = if source.is_in_memory() || morsels == 1 { CHUNK_ROWS } else { CHUNK_ROWS / 16 };
    let rows_in_view = (source.estimate_rows() / morsels as f64).min(window as f64);
    let parts = parallel_map(0..drawn, |nth| {
        let morsel = (2 * nth + 1) * morsels / (2 * drawn);
        draw_from(scan, morsel, columns, (SAMPLE_ROWS / drawn) as f64 / rows_in_view, window)
    });
    let parts = parts.into_iter().collect::<Result<Vec<_>>>()?.concat();
    Ok((!parts.is_empty()).then(|| Batch::concat(&parts)))
}

/// About `share` of the first `window` rows of a morsel, which may lie in many small chunks.
fn draw_from(
    scan: &dyn SourceScan,
    morsel: usize,
    columns: &[usize],
    share: f64,
    mut window: usize,
) -> Result<Vec<Batch>> {
    let mut reader = scan.open(morsel)?;
    let mut parts = Vec::new();
    while window > 0
        && let Some(chunk) = block_on(poll_fn(|context| reader.poll_chunk(context)))?
    {
        let live = chunk.rows.rows();
        let live = &live[..live.len().min(window)];
        window -= live.len();
        let stretches = live.len().div_ceil(STRETCH_ROWS);
        let wanted = ((stretches as f64 * share).ceil() as usize).min(stretches);
        let chosen =
            (0..wanted).filter_map(|nth| live.chunks(STRETCH_ROWS).nth(nth * stretches / wanted));
        let chosen = Selection::new(Mask::from_rows(chunk.rows.len(), chosen.flatten().copied()));
        if chosen.count() > 0 {
            let read = |&at: &usize| Ok(reader.read(at, chosen.mask())?.filter(&chosen).detached());
            parts
                .push(Batch::new(columns.iter().map(read).collect::<Result<_>>()?, chosen.count()));
        }
    }
    Ok(parts)
}

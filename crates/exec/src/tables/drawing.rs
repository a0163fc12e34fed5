//! Reading a source outside any plan: the same few rows of each column, or all of them.

use std::future::poll_fn;
use std::sync::Arc;

use futures_lite::future::block_on;
use thalweg_plan::{Result, Scalars};
use thalweg_vector::{Batch, Mask, Selection, ops};

use crate::executor::parallel_map;
use crate::scan::BoundsPruner;
use crate::{CHUNK_ROWS, Chunk, MorselReader, QueryContext, ScanRequest, Source, SourceScan};

/// A sample is made of stretches of this many neighbouring rows, which show how values cluster.
pub const STRETCH_ROWS: usize = 8;

/// About how many rows answer a common question.
pub const FEW_ROWS: usize = 8192;

/// How much of a table a sample stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    /// The starts of a few morsels. It says little of a column whose values drift.
    #[default]
    Patches,
    /// Stretches from all over the table.
    Spread,
    Whole,
}

impl Coverage {
    /// `Whole`, if `sample` is about all of `rows`, which may be only a guess.
    pub fn of(sample: &Batch, rows: f64) -> Option<Coverage> {
        (sample.rows as f64 >= 0.95 * rows).then_some(Coverage::Whole)
    }
}

/// TUNING: a column of this many rows decodes in a millisecond or two.
pub const CHEAP_ROWS: f64 = 512.0 * 1024.0;
const CHEAP_MORSELS: usize = 32;

/// Whether planning can afford a sample from all over a table.
pub fn is_cheap(source: &dyn Source, morsels: usize, rows: f64) -> bool {
    let is_small = rows <= CHEAP_ROWS && morsels <= CHEAP_MORSELS;
    source.is_in_memory() || (is_small && source.row_count().is_some() && !source.is_on_network())
}

/// How many of `rows` to keep where all are read anyway: all of a small table, so that it can tell
/// exactly which keys it has.
pub fn generous_rows(rows: f64) -> f64 {
    if rows <= CHUNK_ROWS as f64 { rows.max(1.0) } else { 64.0 * 1024.0 }
}

/// Which rows of a scan to draw.
struct Design {
    coverage: Coverage,
    morsels: usize,
    /// How many of the first rows of a morsel to choose from.
    window: usize,
    share: f64,
}

impl Design {
    fn new(source: &dyn Source, morsels: usize, rows: f64) -> Design {
        if is_cheap(source, morsels, rows) {
            let drawn = morsels.min(4 * CHEAP_MORSELS);
            let share = generous_rows(rows) / (rows * drawn as f64 / morsels as f64);
            return Design {
                coverage: Coverage::Spread,
                morsels: drawn,
                window: usize::MAX,
                share,
            };
        }
        // TUNING: decoding a morsel's dictionary and a page is a fair part of scanning it, so a
        // sample of a large file reads about one morsel in a hundred.
        let drawn = (morsels / 100).clamp(3, 16).min(morsels);
        let window = if morsels == 1 { CHUNK_ROWS } else { CHUNK_ROWS / 16 };
        let in_view = (rows / morsels as f64).min(window as f64) * drawn as f64;
        // A remote database has drawn the sample itself.
        let wanted =
            if rows <= CHUNK_ROWS as f64 || source.is_remote() { in_view } else { FEW_ROWS as f64 };
        Design { coverage: Coverage::Patches, morsels: drawn, window, share: wanted / in_view }
    }
}

/// A scan of the morsels that `pruner` leaves, or without one of all.
pub fn open(
    source: &Arc<dyn Source>,
    columns: &[usize],
    pruner: Option<BoundsPruner>,
    is_sample: bool,
    query: Arc<QueryContext>,
) -> Result<Box<dyn SourceScan>> {
    let pruner = pruner.unwrap_or_else(|| BoundsPruner::new(&Scalars::default(), &[], &[], &[]));
    let (columns, pruner) = (columns.to_vec(), Arc::new(pruner));
    source.clone().scan(ScanRequest { columns, pruner, is_sample, query })
}

pub fn next_chunk(reader: &mut dyn MorselReader) -> Result<Option<Chunk>> {
    block_on(poll_fn(|context| reader.poll_chunk(context)))
}

/// A sample of a scan of `source` that has about `rows` rows, unless it finds none.
pub fn draw(
    source: &dyn Source,
    scan: &dyn SourceScan,
    rows: f64,
    columns: &[usize],
) -> Result<Option<(Batch, Coverage)>> {
    let morsels = scan.morsel_count();
    let design = Design::new(source, morsels, rows);
    let parts = parallel_map(0..design.morsels, |nth| {
        draw_from(scan, (2 * nth + 1) * morsels / (2 * design.morsels), columns, &design)
    });
    let parts = parts.into_iter().collect::<Result<Vec<_>>>()?.concat();
    if parts.is_empty() {
        return Ok(None);
    }
    let sample = Batch::concat(&parts);
    let coverage = Coverage::of(&sample, rows).unwrap_or(design.coverage);
    Ok(Some((sample, coverage)))
}

fn draw_from(
    scan: &dyn SourceScan,
    morsel: usize,
    columns: &[usize],
    design: &Design,
) -> Result<Vec<Batch>> {
    let (mut reader, mut window) = (scan.open(morsel)?, design.window);
    let mut parts = Vec::new();
    while window > 0
        && let Some(chunk) = next_chunk(&mut *reader)?
    {
        let in_view = chunk.rows.len().min(window);
        let mut chosen = stretches(in_view, design.share, chunk.first_ordinal as u64);
        chosen.append(&Mask::filled(chunk.rows.len() - in_view, false));
        chosen &= &chunk.rows;
        window = window.saturating_sub(chunk.rows.count());
        let chosen = Selection::new(chosen);
        if chosen.count() > 0 {
            let read = |&at: &usize| Ok(reader.read(at, chosen.mask())?.filter(&chosen).detached());
            let columns = columns.iter().map(read).collect::<Result<_>>()?;
            parts.push(Batch::new(columns, chosen.count()));
        }
    }
    Ok(parts)
}

/// About `share` of `rows` rows, in stretches. One is taken from each of so many equal parts, at a
/// place that `seed` decides, so that they keep step with no period in the data.
pub fn stretches(rows: usize, share: f64, seed: u64) -> Mask {
    const PER_WORD: usize = 64 / STRETCH_ROWS;
    if share >= 1.0 {
        return Mask::filled(rows, true);
    }
    let all = rows.div_ceil(STRETCH_ROWS);
    let rounding = ops::hash_word(!seed) as f64 / u64::MAX as f64;
    let wanted = ((all as f64 * share + rounding) as usize).min(all);
    let mut words = vec![0_u64; rows.div_ceil(64)];
    for nth in 0..wanted {
        let (start, end) = (nth * all / wanted, (nth + 1) * all / wanted);
        let at = start + ops::hash_word(seed.wrapping_add(nth as u64 + 1)) as usize % (end - start);
        words[at / PER_WORD] |= ((1 << STRETCH_ROWS) - 1) << (at % PER_WORD * STRETCH_ROWS);
    }
    Mask::from_words(words, rows)
}

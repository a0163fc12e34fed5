//! Scanning a source: filter columns first, and the others only for the rows that survive.

mod column;
mod date_part;
mod filters;
mod pruning;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

pub use column::ChunkColumn;
pub use filters::{RowFilter, RuntimeFilter};
pub use pruning::BoundsPruner;
use thalweg_plan::{Result, ScanColumn};
use thalweg_vector::{BATCH_ROWS, Batch, Ints, Mask, Selection, Vector};

use self::filters::FilterChain;
use crate::exchange::Stripes;
use crate::pipeline::{Feed, FeedReader};
use crate::profile::Meter;
use crate::{MorselReader, QueryContext, Reservation, SourceScan};

pub struct ScanFeed {
    pub source: Box<dyn SourceScan>,
    /// The source's position of each column that is read. Filters and `output` index into this.
    pub columns: Vec<usize>,
    pub filters: Vec<RowFilter>,
    pub output: Vec<usize>,
    /// What each morsel counts for in the statement's progress.
    pub morsel_rows: u64,
    /// How many rows have passed the filters, in this round of the scan and in earlier ones.
    pub passed: Arc<AtomicU64>,
    /// On a worker, where its own chunks start.
    pub stripes: Option<Arc<Stripes>>,
    pub query: Arc<QueryContext>,
    pub meter: Meter,
}

impl Feed for ScanFeed {
    fn morsel_count(&self) -> usize {
        self.source.morsel_count()
    }

    fn reader(self: Arc<Self>) -> Box<dyn FeedReader> {
        Box::new(ScanReader {
            filters: FilterChain::new(&self),
            reservation: self.query.memory.reservation("a scan"),
            morsel: None,
            number: 0,
            survivors: Survivors::default(),
            feed: self,
        })
    }
}

impl Drop for ScanFeed {
    fn drop(&mut self) {
        self.source.counters().into_iter().for_each(|(name, count)| self.meter.count(name, count));
        self.source.phases().into_iter().for_each(|(name, time)| self.meter.add_phase(name, time));
        self.meter.add_splits(self.source.splits());
    }
}

struct ScanReader {
    feed: Arc<ScanFeed>,
    filters: FilterChain,
    morsel: Option<Box<dyn MorselReader>>,
    /// That of `morsel`.
    number: usize,
    survivors: Survivors,
    reservation: Reservation,
}

impl FeedReader for ScanReader {
    fn open(&mut self, morsel: usize) -> Result<()> {
        self.morsel = Some(self.feed.source.open(morsel)?);
        self.number = morsel;
        Ok(())
    }

    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Batch>>> {
        if let Some(batch) = self.survivors.next_batch() {
            return Poll::Ready(Ok(Some(batch)));
        }
        self.survivors = Survivors::default();
        let Some(morsel) = &mut self.morsel else { return Poll::Ready(Ok(None)) };
        let Some(chunk) = ready!(morsel.poll_chunk(context))? else {
            self.morsel = None;
            self.feed.query.interrupt.progress().pass(self.feed.morsel_rows);
            return Poll::Ready(Ok(None));
        };
        if self.feed.stripes.as_ref().is_some_and(|own| !own.contain(chunk.first_ordinal)) {
            return Poll::Ready(Ok(Some(Batch::default())));
        }
        if self.feed.source.is_reordered() {
            let cutoffs = self.feed.filters.iter().filter_map(RowFilter::as_cutoff);
            cutoffs.for_each(|cutoff| cutoff.note_chunk(self.number, chunk.first_ordinal));
        }
        let mut columns = ChunkColumns {
            morsel: &mut **morsel,
            positions: &self.feed.columns,
            first_ordinal: chunk.first_ordinal,
            read: vec![None; self.feed.columns.len()],
            query: &self.feed.query,
        };
        let mut rows = chunk.rows;
        self.filters.narrow(&self.feed, &mut columns, &mut rows)?;
        if rows.any() {
            self.feed.passed.fetch_add(rows.count() as u64, Relaxed);
            let output = columns.compact(&self.feed.output, &rows)?;
            self.reservation.resize(output.iter().map(ChunkColumn::byte_size).sum())?;
            self.survivors = Survivors::new(output, rows);
        }
        // Also if it is empty: a run of chunks without survivors must not hold up an interrupt.
        Poll::Ready(Ok(Some(self.survivors.next_batch().unwrap_or_default())))
    }
}

/// The columns of one chunk, each read when it is first needed.
struct ChunkColumns<'a> {
    morsel: &'a mut dyn MorselReader,
    positions: &'a [usize],
    first_ordinal: i64,
    read: Vec<Option<ChunkColumn>>,
    query: &'a QueryContext,
}

impl ChunkColumns<'_> {
    /// `wanted` only ever shrinks, so a column that was read before holds all that is needed.
    fn compact(&mut self, columns: &[usize], wanted: &Mask) -> Result<Vec<ChunkColumn>> {
        let column = |&column: &usize| {
            if let Some(read) = &self.read[column] {
                return Ok(read.clone());
            }
            self.query.interrupt.check()?;
            let read = match self.positions[column] {
                ScanColumn::ROW_ORDINAL => {
                    Vector::from(Ints::sequence(self.first_ordinal, wanted.len())).into()
                }
                position => self.morsel.read_compact(position, wanted)?,
            };
            Ok(self.read[column].insert(read).clone())
        };
        columns.iter().map(column).collect()
    }

    /// Columns that were read before, with all their `rows`. They are unpacked only once.
    fn whole(&mut self, columns: &[usize], rows: usize) -> Batch {
        let column = |&column: &usize| {
            let whole = self.read[column].take().expect("the column was read").into_whole();
            self.read[column] = Some(whole.clone().into());
            whole
        };
        Batch::new(columns.iter().map(column).collect(), rows)
    }
}

/// The rows of `window` that are among `rows`.
fn select(columns: &[ChunkColumn], window: Range<usize>, rows: &Mask) -> Batch {
    let selection = Selection::new(rows.slice(window.clone()));
    let selected = columns.iter().map(|column| column.select(window.clone(), &selection));
    Batch::new(selected.collect(), selection.count())
}

/// The rows of a chunk that passed, handed out in full batches however few they are.
#[derive(Default)]
struct Survivors {
    chunk: Vec<ChunkColumn>,
    rows: Mask,
    next_row: usize,
}

impl Survivors {
    fn new(chunk: Vec<ChunkColumn>, rows: Mask) -> Survivors {
        Survivors { chunk, rows, next_row: 0 }
    }

    fn next_batch(&mut self) -> Option<Batch> {
        let words = self.rows.words().get(self.next_row.div_ceil(64)..)?;
        let mut count = 0;
        let fits = |word: &&u64| {
            count += word.count_ones() as usize;
            count <= BATCH_ROWS
        };
        let end = self.next_row + 64 * words.iter().take_while(fits).count();
        let window = self.next_row..end.min(self.rows.len());
        self.next_row = window.end;
        (!window.is_empty()).then(|| select(&self.chunk, window, &self.rows))
    }
}

//! A scan of a table of many files: the scans of those that may match, end to end.

use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use thalweg_exec::{
    CHUNK_ROWS, Chunk, ChunkColumn, MorselReader, Pruner, QueryContext, ScanRequest, Source,
    SourceScan, best_first,
};
use thalweg_plan::{Bounds, Locality, Result, SortOrder, Value};
use thalweg_vector::{Mask, Vector};

use super::Member;

/// TUNING: so few files are opened at once, which shows how many morsels each really has.
const MOST_OPENED_AT_ONCE: usize = 8;

/// A table whose rows lie in numbered parts. Only [`open`](Self::open) may touch a file.
pub trait Parts: Source {
    /// Whether all parts are open already, so that nothing is gained by putting that off.
    fn are_open(&self) -> bool;

    /// The parts up to this number are files.
    fn file_count(&self) -> usize;

    /// The ordinals of a part's rows. Unless the parts are open, there is one for each row.
    fn ordinals(&self, part: usize) -> Range<i64>;

    fn part_bounds(&self, part: usize, column: usize) -> Bounds;

    /// `None` for rows that are in no file, and if the table does not say where its files are.
    fn locality(&self, _part: usize) -> Option<&Locality> {
        None
    }

    fn open(&self, part: usize, query: &Arc<QueryContext>) -> Result<Arc<Member>>;
}

/// Scans those of the `candidates` that their bounds do not rule out.
pub fn scan_parts(
    parts: Arc<dyn Parts>,
    candidates: impl IntoIterator<Item = usize>,
    request: ScanRequest,
) -> Result<Box<dyn SourceScan>> {
    let set = Arc::new(Set { parts, request, totals: Mutex::default() });
    let mut chosen: Vec<usize> = candidates.into_iter().filter(|&it| set.may_match(it)).collect();
    let wanted_first = set.request.pruner.wanted_first();
    if let Some((column, order)) = wanted_first {
        chosen = best_first(chosen, order, |&part| set.parts.part_bounds(part, column));
    }
    let is_eager =
        set.parts.are_open() || (chosen.len() <= MOST_OPENED_AT_ONCE && wanted_first.is_none());
    let (mut shares, mut morsels) = (Vec::with_capacity(chosen.len()), 0);
    for part in chosen {
        let scan = is_eager.then(|| set.start(part)).transpose()?;
        let count = scan.as_ref().map_or_else(
            || guessed_morsels(set.parts.ordinals(part)),
            |scan| scan.inner.morsel_count(),
        );
        let progress = Mutex::new(Progress { scan, opened: 0, is_read: false });
        shares.push(Share { part, morsels: morsels..morsels + count, progress });
        morsels += count;
    }
    Ok(Box::new(SetScan { set, shares }))
}

/// One for each row group of the usual size, which is a little under a chunk.
fn guessed_morsels(ordinals: Range<i64>) -> usize {
    ((ordinals.end - ordinals.start) as usize).div_ceil(CHUNK_ROWS / 16 * 15)
}

type Counters = Vec<(&'static str, u64)>;

fn add_up(totals: &mut Counters, more: Counters) {
    for (name, count) in more {
        match totals.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += count,
            None => totals.push((name, count)),
        }
    }
}

struct Set {
    parts: Arc<dyn Parts>,
    request: ScanRequest,
    /// Of the parts whose scans are over.
    totals: Mutex<Counters>,
}

impl Set {
    fn may_match(&self, part: usize) -> bool {
        let pruner = &self.request.pruner;
        (pruner.columns().is_empty() || pruner.may_match(&|at| self.parts.part_bounds(part, at)))
            && pruner.may_match_ordinals(self.parts.ordinals(part))
            && pruner.wants_locality(self.parts.locality(part))
    }

    fn start(self: &Arc<Self>, part: usize) -> Result<Arc<PartScan>> {
        let ScanRequest { columns, pruner, query, .. } = &self.request;
        query.interrupt.check()?;
        let member = self.parts.open(part, query)?;
        let first_ordinal = self.parts.ordinals(part).start;
        let pruner = Arc::new(PartPruner {
            columns: member.stored(pruner.columns()),
            set: self.clone(),
            member: member.clone(),
            first_ordinal,
        });
        let request =
            ScanRequest { columns: member.stored(columns), pruner, ..self.request.clone() };
        let inner = member.source.clone().scan(request)?;
        Ok(Arc::new(PartScan { set: self.clone(), member, inner, first_ordinal }))
    }
}

struct SetScan {
    set: Arc<Set>,
    shares: Vec<Share>,
}

/// The morsels that stand for one part. The part's own are dealt out among them.
struct Share {
    part: usize,
    morsels: Range<usize>,
    progress: Mutex<Progress>,
}

struct Progress {
    /// Held only from the first morsel to the last, so that few files are open at a time.
    scan: Option<Arc<PartScan>>,
    opened: usize,
    is_read: bool,
}

struct PartScan {
    set: Arc<Set>,
    member: Arc<Member>,
    inner: Box<dyn SourceScan>,
    first_ordinal: i64,
}

impl Drop for PartScan {
    fn drop(&mut self) {
        add_up(&mut self.set.totals.lock(), self.inner.counters());
    }
}

impl SetScan {
    fn share(&self, morsel: usize) -> &Share {
        &self.shares[self.shares.partition_point(|share| share.morsels.end <= morsel)]
    }
}

impl SourceScan for SetScan {
    fn morsel_count(&self) -> usize {
        self.shares.last().map_or(0, |last| last.morsels.end)
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        let Share { part, morsels, progress } = self.share(morsel);
        if self.set.request.pruner.wanted_first().is_some() && !self.set.may_match(*part) {
            return Ok(Box::new(Skipped));
        }
        let mut progress = progress.lock();
        let scan = progress.scan.take().map_or_else(|| self.set.start(*part), Ok)?;
        progress.opened += 1;
        progress.is_read = true;
        progress.scan = (progress.opened < morsels.len()).then(|| scan.clone());
        let cut = |at: usize| (at - morsels.start) * scan.inner.morsel_count() / morsels.len();
        Ok(Box::new(Reader {
            ahead: cut(morsel)..cut(morsel + 1),
            inner: None,
            first_row: 0,
            scan,
        }))
    }

    fn locality(&self, morsel: usize) -> Option<Locality> {
        self.set.parts.locality(self.share(morsel).part).cloned()
    }

    fn is_reordered(&self) -> bool {
        self.set.request.pruner.wanted_first().is_some()
    }

    fn counters(&self) -> Counters {
        let files = self.set.parts.file_count();
        let read = self.shares.iter().filter(|it| it.part < files && it.progress.lock().is_read);
        // The counters of a scan's rounds are added up, so only the first may count all files.
        let total = if self.set.request.pruner.wants_locality(None) { files as u64 } else { 0 };
        let mut totals = vec![("files_read", read.count() as u64), ("files_total", total)];
        add_up(&mut totals, self.set.totals.lock().clone());
        for scan in self.shares.iter().filter_map(|share| share.progress.lock().scan.clone()) {
            add_up(&mut totals, scan.inner.counters());
        }
        totals
    }
}

/// The table's pruner, for a file that has its own positions for columns and rows.
struct PartPruner {
    set: Arc<Set>,
    member: Arc<Member>,
    columns: Vec<usize>,
    first_ordinal: i64,
}

impl Pruner for PartPruner {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn may_match(&self, stored: &dyn Fn(usize) -> Bounds) -> bool {
        let columns = &self.set.parts.schema().columns;
        let bounds = |column: usize| self.member.bounds(column, &columns[column].ty, stored);
        self.set.request.pruner.may_match(&bounds)
    }

    /// No file format here has an index to look values up in.
    fn values(&self, _: usize) -> Option<Vec<Value>> {
        None
    }

    fn may_match_ordinals(&self, rows: Range<i64>) -> bool {
        let ordinals = self.first_ordinal + rows.start..self.first_ordinal + rows.end;
        self.set.request.pruner.may_match_ordinals(ordinals)
    }

    fn wanted_first(&self) -> Option<(usize, SortOrder)> {
        let (column, order) = self.set.request.pruner.wanted_first()?;
        Some((*self.member.stored(&[column]).first()?, order))
    }
}

struct Reader {
    /// The part's own morsels that are still to be opened.
    ahead: Range<usize>,
    inner: Option<Box<dyn MorselReader>>,
    /// Of the current chunk, within the file.
    first_row: i64,
    scan: Arc<PartScan>,
}

impl MorselReader for Reader {
    fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        loop {
            if let Some(inner) = &mut self.inner
                && let Some(Chunk { mut rows, first_ordinal }) = ready!(inner.poll_chunk(context))?
            {
                self.first_row = first_ordinal;
                if let Some(live) = &self.scan.member.live {
                    let first = first_ordinal as usize;
                    rows &= &live.slice(first..first + rows.len());
                }
                let first_ordinal = self.scan.first_ordinal + first_ordinal;
                return Poll::Ready(Ok(Some(Chunk { rows, first_ordinal })));
            }
            let Some(morsel) = self.ahead.next() else { return Poll::Ready(Ok(None)) };
            self.inner = Some(self.scan.inner.open(morsel)?);
        }
    }

    fn read(&mut self, column: usize, wanted: &Mask) -> Result<Vector> {
        self.read_compact(column, wanted).map(ChunkColumn::into_whole)
    }

    fn read_compact(&mut self, column: usize, wanted: &Mask) -> Result<ChunkColumn> {
        let inner = self.inner.as_deref_mut().expect("a column is read only of a chunk");
        let ty = &self.scan.set.parts.schema().columns[column].ty;
        self.scan.member.read(inner, (column, ty), self.first_row, wanted)
    }
}

/// A morsel of a part that was ruled out after the scan had begun.
struct Skipped;

impl MorselReader for Skipped {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        Poll::Ready(Ok(None))
    }

    fn read(&mut self, _: usize, _: &Mask) -> Result<Vector> {
        unreachable!("a column is read only of a chunk")
    }
}

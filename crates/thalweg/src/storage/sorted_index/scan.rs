//! An index as a source. Filters narrow each run to a few stretches, the longest run's stretches are
//! cut into morsels, and each morsel merges in the other runs' entries that fall within it.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_exec::{Chunk, MorselReader, Pruner, ScanRequest, Source, SourceScan, SourceTable};
use thalweg_plan::{Bounds, Result, TableIndex, TableSchema, Value};
use thalweg_vector::{Batch, Mask, Vector};

use super::{Run, SortedIndex, definitions, ordinals_of};
use crate::storage::{SEGMENT_ROWS, TableData};

/// The table's indexes, as the planner sees them.
pub fn offered(table: &Arc<TableData>) -> Vec<TableIndex> {
    let indexes = definitions(&table.definition).zip(&table.sorted_indexes);
    indexes
        .map(|(definition, index)| {
            let name = format!("{}@{}", table.schema.name, definition.name);
            let schema = TableSchema { name, ..TableSchema::clone(&table.schema) };
            let source = IndexSource { table: table.clone(), index: index.clone(), schema };
            TableIndex {
                name: definition.name,
                columns: definition.columns,
                covered: index.covered.to_vec(),
                is_copy: false,
                rows: SourceTable::new(Arc::new(source)),
            }
        })
        .collect()
}

#[derive(Debug)]
struct IndexSource {
    table: Arc<TableData>,
    index: SortedIndex,
    schema: TableSchema,
}

impl Source for IndexSource {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        self.table.row_count()
    }

    fn is_in_memory(&self) -> bool {
        true
    }

    fn bounds(&self, column: usize) -> Bounds {
        self.table.bounds(column)
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        let key = &self.index.covered[..self.index.key_len];
        let admitted = |run: &Arc<Run>| Keys { run, key }.admitted(&*request.pruner);
        let stretches: Vec<_> = self.index.runs.iter().map(admitted).collect();

        let mut cuts = Vec::new();
        let mut room = SEGMENT_ROWS;
        for mut rest in stretches.first().into_iter().flatten().cloned() {
            while rest.len() > room {
                rest.start += std::mem::replace(&mut room, SEGMENT_ROWS);
                cuts.push(rest.start);
            }
            room -= rest.len();
        }
        Ok(Box::new(IndexScan { source: self, stretches, cuts }))
    }
}

/// The sorted keys of one run.
#[derive(Clone, Copy)]
struct Keys<'a> {
    run: &'a Run,
    /// The table's position of each of the key's columns.
    key: &'a [usize],
}

impl Keys<'_> {
    /// The stretches that may hold a wanted row, in order and apart.
    fn admitted(self, pruner: &dyn Pruner) -> Vec<Range<usize>> {
        let mut stretches = Vec::new();
        match pruner.values(self.key[0]) {
            None => self.bisect(0..self.run.entries.rows, pruner, &mut stretches),
            Some(mut values) => {
                values.sort_by(Value::compare);
                values.dedup_by(|a, b| a.compare(b).is_eq());
                for value in values.chunks(1) {
                    let ends = [Ordering::is_lt, Ordering::is_le];
                    let [start, end] = ends.map(|precedes| self.count(value, precedes));
                    self.bisect(start..end, pruner, &mut stretches);
                }
            }
        }
        stretches
    }

    /// Halves `rows` for as long as a half may hold a wanted row and is worth the asking.
    fn bisect(self, rows: Range<usize>, pruner: &dyn Pruner, stretches: &mut Vec<Range<usize>>) {
        // TUNING: asking costs about as much as filtering this many rows.
        const SHORTEST: usize = 512;
        if rows.is_empty() || !pruner.may_match(&|column| self.bounds(&rows, column)) {
            return;
        }
        if rows.len() > SHORTEST && pruner.columns().iter().any(|it| self.key.contains(it)) {
            let middle = rows.start.midpoint(rows.end);
            self.bisect(rows.start..middle, pruner, stretches);
            return self.bisect(middle..rows.end, pruner, stretches);
        }
        match stretches.last_mut() {
            Some(last) if last.end == rows.start => last.end = rows.end,
            _ => stretches.push(rows),
        }
    }

    /// A column of the key is sorted only among rows that agree on those before it.
    fn bounds(self, rows: &Range<usize>, column: usize) -> Bounds {
        for (&position, values) in self.key.iter().zip(&self.run.entries.columns) {
            let (first, last) = (values.value(rows.start), values.value(rows.end - 1));
            if position == column {
                let (always_null, never_null) = (first.is_null(), !last.is_null());
                let [min, max] = [first, last].map(|end| Some(end).filter(|end| !end.is_null()));
                return Bounds { min, max, never_null, always_null };
            }
            if first.compare(&last).is_ne() {
                break;
            }
        }
        Bounds::default()
    }

    /// How many entries have first columns that stand to `prefix` as `precedes` asks.
    fn count(self, prefix: &[Value], precedes: fn(Ordering) -> bool) -> usize {
        let (mut low, mut high) = (0, self.run.entries.rows);
        while low < high {
            let middle = low.midpoint(high);
            let pairs = self.run.entries.columns.iter().zip(prefix);
            let mut orders = pairs.map(|(values, value)| values.value(middle).compare(value));
            match precedes(orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)) {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        low
    }
}

struct IndexScan {
    source: Arc<IndexSource>,
    /// By run.
    stretches: Vec<Vec<Range<usize>>>,
    /// The entries of the first run with which each morsel but the first starts.
    cuts: Vec<usize>,
}

impl IndexScan {
    /// The entry of a run with which a morsel starts.
    fn start(&self, morsel: usize, run: usize) -> usize {
        let SortedIndex { covered, key_len, runs } = &self.source.index;
        match morsel.checked_sub(1).map(|cut| self.cuts.get(cut)) {
            None => 0,
            Some(None) => runs[run].entries.rows,
            Some(Some(&cut)) if run == 0 => cut,
            Some(Some(&cut)) => {
                let keys = Keys { run: &runs[run], key: &covered[..*key_len] };
                keys.count(&runs[0].entries.row(cut)[..*key_len], Ordering::is_lt)
            }
        }
    }

    fn entries(&self, morsel: usize, run: usize) -> Option<Batch> {
        let (start, end) = (self.start(morsel, run), self.start(morsel + 1, run));
        let (stretches, run) = (&self.stretches[run], &self.source.index.runs[run]);
        let stretches = &stretches[stretches.partition_point(|rows| rows.end <= start)..];
        let stretches = &stretches[..stretches.partition_point(|rows| rows.start < end)];
        let clipped = |rows: &Range<usize>| rows.start.max(start)..rows.end.min(end);
        let entries = match stretches {
            [] => return None,
            [only] => run.entries.slice(clipped(only)),
            _ => {
                let rows = stretches.iter().flat_map(clipped).map(|row| row as u32);
                run.entries.take(&rows.collect::<Vec<_>>())
            }
        };
        Some(run.current(entries, &self.source.table)).filter(|entries| entries.rows > 0)
    }
}

impl SourceScan for IndexScan {
    fn morsel_count(&self) -> usize {
        self.cuts.len() + 1
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        let runs = 0..self.stretches.len();
        let mut parts: Vec<_> = runs.filter_map(|run| self.entries(morsel, run)).collect();
        let entries = if parts.len() > 1 {
            let all = Batch::concat(&parts);
            all.take(&self.source.index.order(&all.columns, all.rows))
        } else {
            parts.pop().unwrap_or_default()
        };
        let rows = Mask::filled(entries.rows, true);
        let chunk = rows.any().then_some(Chunk { rows, first_ordinal: (morsel as i64) << 32 });
        Ok(Box::new(IndexReader { source: self.source.clone(), entries, chunk }))
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        vec![("entries_read", self.stretches.iter().flatten().map(|it| it.len() as u64).sum())]
    }
}

struct IndexReader {
    source: Arc<IndexSource>,
    entries: Batch,
    /// The only one, until it is taken.
    chunk: Option<Chunk>,
}

impl MorselReader for IndexReader {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        Poll::Ready(Ok(self.chunk.take()))
    }

    fn read(&mut self, column: usize, wanted: &Mask) -> Result<Vector> {
        let IndexSource { table, index, schema } = &*self.source;
        if let Some(at) = index.covered.iter().position(|&covered| covered == column) {
            return Ok(self.entries.columns[at].clone());
        }
        let fetch = |(entry, ordinal)| match wanted.get(entry).then(|| table.locate(ordinal)) {
            Some(Some((at, row))) => table.segments[at].vector(column).value(row),
            _ => Value::Null,
        };
        let values: Vec<_> =
            ordinals_of(&self.entries).into_iter().enumerate().map(fetch).collect();
        Ok(Vector::from_values(&schema.columns[column].ty, &values))
    }
}

//! A table as a source. A scan for a few values of a key reads the rows that its index names, and
//! any other the segments whose bounds admit a wanted row.

use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_exec::{Chunk, Lineage, MorselReader, Pruner, ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, Result, TableIndex, TableSchema};
use thalweg_vector::{Mask, Vector};

use super::{TableData, sorted_index};

impl Source for TableData {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.live_rows() as u64)
    }

    fn is_in_memory(&self) -> bool {
        true
    }

    fn bounds(&self, column: usize) -> Bounds {
        let bounds = self.segments.iter().map(|segment| segment.bounds(column).clone());
        let mut bounds = bounds.reduce(|all, next| all.union(&next)).unwrap_or_default();
        bounds.never_null |= self.definition.columns[column].not_null;
        bounds
    }

    fn indexes(self: Arc<Self>) -> Vec<TableIndex> {
        sorted_index::offered(&self)
    }

    fn lineage(&self) -> Option<Lineage> {
        Some(self.lineage.clone())
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        let pruner = &*request.pruner;
        // A sample stands for whole morsels, which the few rows of a lookup are not.
        let looked_up = (!request.is_sample).then(|| self.look_up(pruner)).flatten();
        let (morsels, counters) = match looked_up {
            Some(rows) => {
                let counters = vec![("rows_looked_up", rows.len() as u64)];
                (vec![rows], counters)
            }
            None => {
                let morsels: Vec<_> = self.prune(pruner).map(|segment| vec![segment]).collect();
                let (read, total) = (morsels.len() as u64, self.segments.len() as u64);
                (morsels, vec![("segments_read", read), ("segments_total", total)])
            }
        };
        Ok(Box::new(TableScan { table: self, morsels, counters }))
    }
}

/// Some rows of the segment at a position.
type Stretch = (usize, Range<usize>);

impl TableData {
    fn look_up(&self, pruner: &dyn Pruner) -> Option<Vec<Stretch>> {
        let ordinals = self.key_indexes.iter().find_map(|index| index.leads(self, pruner))?;
        let rows = ordinals.into_iter().filter_map(|ordinal| self.locate(ordinal));
        Some(rows.map(|(at, row)| (at, row..row + 1)).collect())
    }

    fn prune(&self, pruner: &dyn Pruner) -> impl Iterator<Item = Stretch> {
        let segments = self.segments.iter().enumerate();
        segments
            .filter(|(_, segment)| pruner.may_match(&|column| segment.bounds(column).clone()))
            .map(|(at, segment)| (at, 0..segment.len()))
    }
}

struct TableScan {
    table: Arc<TableData>,
    morsels: Vec<Vec<Stretch>>,
    counters: Vec<(&'static str, u64)>,
}

impl SourceScan for TableScan {
    fn morsel_count(&self) -> usize {
        self.morsels.len()
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        let unread = self.morsels[morsel].clone().into_iter();
        Ok(Box::new(TableReader { table: self.table.clone(), unread, current: Stretch::default() }))
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        self.counters.clone()
    }
}

struct TableReader {
    table: Arc<TableData>,
    unread: std::vec::IntoIter<Stretch>,
    current: Stretch,
}

impl MorselReader for TableReader {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        Poll::Ready(Ok(self.unread.next().map(|(at, rows)| {
            let segment = &self.table.segments[at];
            let first_ordinal = segment.ordinals().start + rows.start as i64;
            self.current = (at, rows.clone());
            Chunk { rows: segment.live().slice(rows), first_ordinal }
        })))
    }

    fn read(&mut self, column: usize, _wanted: &Mask) -> Result<Vector> {
        let (at, rows) = self.current.clone();
        Ok(self.table.segments[at].vector(column).slice(rows))
    }
}

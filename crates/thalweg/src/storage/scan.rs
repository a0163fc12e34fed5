//! A table as a source, with a morsel for each segment that may hold a wanted row.

use std::sync::Arc;
use std::task::{Context, Poll};

use thalweg_exec::{Chunk, MorselReader, Pruner, ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, Result, TableSchema};
use thalweg_vector::{Mask, Vector};

use super::TableData;
use super::segment::Segment;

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

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        let may_match = |segment: &&Segment| may_match(&*request.pruner, segment);
        let segments = self.segments.iter().filter(may_match).cloned().collect();
        Ok(Box::new(TableScan { segments, segments_total: self.segments.len() }))
    }
}

fn may_match(pruner: &dyn Pruner, segment: &Segment) -> bool {
    pruner.may_match(&|column| segment.bounds(column).clone())
}

struct TableScan {
    segments: Vec<Segment>,
    segments_total: usize,
}

impl SourceScan for TableScan {
    fn morsel_count(&self) -> usize {
        self.segments.len()
    }

    fn open(&self, morsel: usize) -> Result<Box<dyn MorselReader>> {
        Ok(Box::new(SegmentReader { segment: self.segments[morsel].clone(), is_read: false }))
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        let (read, total) = (self.segments.len() as u64, self.segments_total as u64);
        vec![("segments_read", read), ("segments_total", total)]
    }
}

struct SegmentReader {
    segment: Segment,
    is_read: bool,
}

impl MorselReader for SegmentReader {
    fn poll_chunk(&mut self, _: &mut Context<'_>) -> Poll<Result<Option<Chunk>>> {
        let is_first = !std::mem::replace(&mut self.is_read, true);
        let first_ordinal = self.segment.ordinals().start;
        Poll::Ready(
            Ok(is_first.then(|| Chunk { rows: self.segment.live().clone(), first_ordinal })),
        )
    }

    fn read(&mut self, column: usize, _wanted: &Mask) -> Result<Vector> {
        Ok(self.segment.vector(column).clone())
    }
}

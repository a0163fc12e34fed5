//! Some parts of a table, as a worker reads them.
//!
//! The coordinator says where in the table each part lies, and what it knows of its bounds. The
//! worker opens only the files that it comes to scan.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thalweg_exec::{Part, Pruner, QueryContext, ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, Result, TableSchema};

use super::{Member, Parts, scan_parts};

/// What an excerpt has in common, whatever its table's format.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outline {
    schema: TableSchema,
    /// The columns whose bounds the parts have.
    bounded: Vec<usize>,
    parts: Vec<(Range<i64>, Vec<Bounds>)>,
}

type Open = dyn Fn(usize, &Arc<QueryContext>) -> Result<Arc<Member>> + Send + Sync;

struct Excerpt {
    outline: Outline,
    open: Box<Open>,
}

impl Outline {
    pub fn of(table: &dyn Parts, parts: &[usize], bounded: &[usize]) -> Outline {
        let part = |&part: &usize| {
            (table.ordinals(part), bounded.iter().map(|&it| table.part_bounds(part, it)).collect())
        };
        let (schema, parts) = (table.schema().clone(), parts.iter().map(part).collect());
        Outline { schema, bounded: bounded.to_vec(), parts }
    }

    pub fn name(&self) -> &str {
        &self.schema.name
    }

    /// `open` takes a position among the parts that were outlined.
    pub fn into_source(
        self,
        open: impl Fn(usize, &Arc<QueryContext>) -> Result<Arc<Member>> + Send + Sync + 'static,
    ) -> Arc<dyn Source> {
        Arc::new(Excerpt { outline: self, open: Box::new(open) })
    }
}

/// For [`Portable::parts`](thalweg_exec::Portable::parts): those `candidates` that have rows and
/// that their bounds do not rule out. `place` gives the path and the bucket of each.
pub fn portable_parts(
    table: &dyn Parts,
    candidates: impl IntoIterator<Item = usize>,
    pruner: &dyn Pruner,
    place: impl Fn(usize) -> (String, u32),
) -> Vec<Part> {
    let may_match = |&part: &usize| {
        !table.ordinals(part).is_empty() && pruner.may_match(&|at| table.part_bounds(part, at))
    };
    let part = |number: usize| {
        let ((path, bucket), locality) = (place(number), table.locality(number).cloned());
        let (ordinals, locality) = (table.ordinals(number), locality.unwrap_or_default());
        Part { number, path, ordinals, locality, bucket }
    };
    candidates.into_iter().filter(may_match).map(part).collect()
}

impl Parts for Excerpt {
    fn are_open(&self) -> bool {
        false
    }

    fn file_count(&self) -> usize {
        self.outline.parts.len()
    }

    fn ordinals(&self, part: usize) -> Range<i64> {
        self.outline.parts[part].0.clone()
    }

    fn part_bounds(&self, part: usize, column: usize) -> Bounds {
        let at = self.outline.bounded.iter().position(|&bounded| bounded == column);
        at.map(|at| self.outline.parts[part].1[at].clone()).unwrap_or_default()
    }

    fn open(&self, part: usize, query: &Arc<QueryContext>) -> Result<Arc<Member>> {
        (self.open)(part, query)
    }
}

impl Source for Excerpt {
    fn schema(&self) -> &TableSchema {
        &self.outline.schema
    }

    fn row_count(&self) -> Option<u64> {
        None
    }

    fn estimate_rows(&self) -> f64 {
        self.outline.parts.iter().map(|(ordinals, _)| (ordinals.end - ordinals.start) as f64).sum()
    }

    fn bounds(&self, _: usize) -> Bounds {
        Bounds::default()
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        scan_parts(self.clone(), 0..self.file_count(), request)
    }
}

impl fmt::Debug for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Excerpt({})", self.outline.schema.name)
    }
}

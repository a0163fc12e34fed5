//! How far a statement has come.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use thalweg_plan::ScanSource;
use thalweg_plan::physical::{Operator, Plan};

/// The rows that a statement's scans have passed, out of all that they are to read.
#[derive(Debug, Default)]
pub struct Progress {
    expected: AtomicU64,
    passed: AtomicU64,
}

impl Progress {
    /// From 0 to 1. It is 0 before any scan starts, and 1 while the last sort or aggregation runs.
    pub fn fraction(&self) -> f64 {
        (self.passed.load(Relaxed) as f64 / self.expected.load(Relaxed).max(1) as f64).min(1.0)
    }

    pub(crate) fn reset(&self) {
        self.expected.store(0, Relaxed);
        self.passed.store(0, Relaxed);
    }

    /// Adds to the work that is to be done.
    pub fn expect(&self, rows: u64) {
        self.expected.fetch_add(rows, Relaxed);
    }

    pub(crate) fn expect_scans(&self, plan: &Plan) {
        let rows = plan.nodes.iter().map(|node| match &node.operator {
            Operator::Scan(scan) => Progress::rows_of(plan, scan.source),
            _ => 0,
        });
        self.expect(rows.fold(0, u64::saturating_add));
    }

    pub(crate) fn rows_of(plan: &Plan, source: ScanSource) -> u64 {
        match source {
            ScanSource::Table(table) => plan.tables[table.index()].estimate_rows() as u64,
            ScanSource::Cte(_) => 0,
        }
    }

    pub fn pass(&self, rows: u64) {
        self.passed.fetch_add(rows, Relaxed);
    }
}

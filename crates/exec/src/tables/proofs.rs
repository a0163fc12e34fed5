//! What reading a whole column proves of it.

use std::sync::Arc;

use thalweg_plan::{Comparison, Result};
use thalweg_vector::{Selection, Vector, ops};

use super::Pace;
use super::drawing::{self, next_chunk};
use crate::executor::parallel_map;
use crate::{QueryContext, Reservation, Source, SourceScan};

/// What holds for the values of a column so far, which come in the table's order.
#[derive(Clone)]
pub struct Run {
    pub never_null: bool,
    /// No value is NULL, or less than the one before it.
    pub sorted: bool,
    /// Nor equal to it.
    pub rising: bool,
    /// The first value and the last, while they are sorted.
    ends: Option<[Vector; 2]>,
}

impl Run {
    pub fn new() -> Run {
        Run { never_null: true, sorted: true, rising: true, ends: None }
    }

    pub fn extend(&mut self, values: &Vector) {
        let Some(last) = values.len().checked_sub(1) else { return };
        let never_null = values.validity().is_none_or(|valid| valid.all());
        let mut next = Run { never_null, sorted: never_null && self.sorted, ..Run::new() };
        next.compare(&values.slice(0..last), &values.slice(1..last + 1));
        next.ends = next.sorted.then(|| [0, last].map(|at| values.slice(at..at + 1).detached()));
        self.append(next);
    }

    pub fn append(&mut self, next: Run) {
        self.never_null &= next.never_null;
        self.sorted &= next.sorted;
        self.rising &= next.rising;
        self.ends = match (self.ends.take(), next.ends) {
            (Some([first, before]), Some([after, last])) => {
                self.compare(&before, &after);
                Some([first, last])
            }
            (own, next) => own.or(next),
        };
    }

    fn compare(&mut self, before: &Vector, after: &Vector) {
        let holds = |comparison| after.is_empty() || ops::compare(comparison, before, after).all();
        self.rising = self.rising && self.sorted && holds(Comparison::Lt);
        self.sorted = self.rising || (self.sorted && holds(Comparison::LtEq));
    }
}

/// Reads the whole column, and says also whether no two rows agree on it. Values whose hashes
/// collide count as equal, which only loses the proof.
pub fn examine(
    source: &Arc<dyn Source>,
    column: usize,
    query: Arc<QueryContext>,
    pace: Pace,
) -> Result<(Run, bool)> {
    let mut memory = query.memory.reservation("the proof of a key");
    let scan = drawing::open(source, &[column], None, false, query.clone())?;
    let read = |morsel| read(&*scan, morsel, column, &query, pace);
    let mut parts = Vec::new();
    for morsel in parallel_map(0..scan.morsel_count(), read) {
        let (values, reservation) = morsel?;
        parts.extend(values);
        memory.absorb(reservation);
    }
    let mut run = Run::new();
    parts.iter().for_each(|part| run.extend(part));
    if run.sorted {
        return Ok((run.clone(), run.rising));
    }
    let rows: usize = parts.iter().map(Vector::len).sum();
    memory.grow(2 * rows * size_of::<u64>())?;
    let mut seen = foldhash::HashSet::default();
    seen.reserve(rows);
    for part in &parts {
        pace()?;
        if !ops::hash(part).into_iter().all(|hash| seen.insert(hash)) {
            return Ok((run, false));
        }
    }
    Ok((run, true))
}

fn read(
    scan: &dyn SourceScan,
    morsel: usize,
    column: usize,
    query: &QueryContext,
    pace: Pace,
) -> Result<(Vec<Vector>, Reservation)> {
    let (mut reader, mut parts) = (scan.open(morsel)?, Vec::new());
    let mut memory = query.memory.reservation("the proof of a key");
    while let Some(chunk) = next_chunk(&mut *reader)? {
        pace()?;
        let rows = Selection::new(chunk.rows);
        if rows.count() > 0 {
            let values = reader.read(column, rows.mask())?.filter(&rows);
            memory.grow(values.used_bytes())?;
            parts.push(values);
        }
    }
    Ok((parts, memory))
}

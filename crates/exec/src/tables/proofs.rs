//! What reading a whole column proves of it.

use std::sync::Arc;

use thalweg_plan::{Comparison, Result};
use thalweg_vector::{Data, Ints, Selection, Vector, ops};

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
        let is_nested =
            matches!(values.slice(0..1).flat().data(), Data::Lists(_) | Data::Struct(_));
        let mut next =
            Run { never_null, sorted: never_null && self.sorted && !is_nested, ..Run::new() };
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
    let scan = drawing::open(source, &[column], None, false, query.clone())?;
    let mut whole = Reading::new(&query);
    let read = |morsel| Reading::new(&query).read(&*scan, morsel, column, pace);
    for part in parallel_map(0..scan.morsel_count(), read) {
        let Reading { run, parts, memory } = part?;
        whole.run.append(run);
        whole.parts.extend(parts);
        whole.memory.absorb(memory);
    }
    let Reading { run, parts, mut memory } = whole;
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

struct Reading {
    run: Run,
    /// Integers as they are, and any other values as their hashes.
    parts: Vec<Vector>,
    memory: Reservation,
}

impl Reading {
    fn new(query: &QueryContext) -> Reading {
        let memory = query.memory.reservation("the proof of a key");
        Reading { run: Run::new(), parts: Vec::new(), memory }
    }

    fn read(
        mut self,
        scan: &dyn SourceScan,
        morsel: usize,
        column: usize,
        pace: Pace,
    ) -> Result<Reading> {
        let mut reader = scan.open(morsel)?;
        while let Some(chunk) = next_chunk(&mut *reader)? {
            pace()?;
            let rows = Selection::new(chunk.rows);
            if rows.count() == 0 {
                continue;
            }
            let mut values = reader.read(column, rows.mask())?.filter(&rows).flat().into_owned();
            self.run.extend(&values);
            if !matches!(values.data(), Data::Ints(_)) {
                let hashes: Vec<_> = ops::hash(&values).into_iter().map(u64::cast_signed).collect();
                values = Ints::measured(hashes).into();
            }
            self.memory.grow(values.used_bytes())?;
            self.parts.push(values);
        }
        Ok(self)
    }
}

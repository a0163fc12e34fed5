//! Where `(a, b) IN (...)` is NULL, found without trying every pair of rows.
//!
//! A pair is unknown if a NULL hides some of its keys, and the others are equal. So the rows of both
//! sides are split by where they have NULLs, and two parts meet on the keys that both have.

use thalweg_plan::Result;
use thalweg_vector::{Batch, Mask, Selection, Vector};

use super::build::{BuildSide, Table, TableName};

/// The rows that have NULLs in the same marked keys.
pub struct Pattern {
    /// A bit for each key, set if it has a value.
    present: u64,
    pub rows: Vec<u32>,
}

impl Pattern {
    /// Those with the fewest values come first, as they match the most.
    pub fn split<'a>(rows: &Mask, keys: impl Iterator<Item = &'a Vector>) -> Vec<Pattern> {
        let mut patterns = vec![Pattern { present: 0, rows: rows.rows() }];
        for (at, key) in keys.enumerate() {
            let mut without_value = Vec::new();
            for Pattern { present, rows } in &mut patterns {
                if let Some(valid) = key.validity().map(|valid| valid.take(rows)) {
                    let nulls = Selection::new(!valid.clone()).apply(rows);
                    without_value.push(Pattern { present: *present, rows: nulls });
                    *rows = Selection::new(valid).apply(rows);
                }
                *present |= 1 << at;
            }
            patterns.extend(without_value);
            patterns.retain(|pattern| !pattern.rows.is_empty());
        }
        patterns.sort_by_key(|pattern| pattern.present.count_ones());
        patterns
    }
}

/// Those of the `unmatched` probe rows whose mark is NULL and not false. `exists` tells which rows
/// of a batch have a match in a table.
pub fn null_marks(
    build: &BuildSide,
    probe: &Batch,
    unmatched: &Mask,
    mut exists: impl FnMut(&Table, &Batch) -> Result<Mask>,
) -> Result<Mask> {
    let (conditions, mut nulls) = (&build.conditions, Mask::filled(probe.rows, false));
    let marked = &conditions.marked_keys;
    let is_whole = |present: u64| present.count_ones() as usize == marked.len();
    let values = || marked.iter().map(|key| &probe.columns[key.probe]);
    if values().all(|it| it.validity().is_none())
        && build.patterns.iter().all(|it| is_whole(it.present))
    {
        return Ok(nulls);
    }
    for Pattern { present: own, mut rows } in Pattern::split(unmatched, values()) {
        for Pattern { present, rows: theirs } in &build.patterns {
            let shared = own & present;
            if rows.is_empty() || is_whole(shared) {
                break;
            }
            let compared = marked.iter().enumerate().filter(|(at, _)| shared >> at & 1 == 1);
            let keys: Vec<_> =
                conditions.keys.iter().chain(compared.map(|it| it.1)).copied().collect();
            let name = TableName::Marked { present: *present, shared };
            let included = || Mask::from_rows(build.batch.rows, theirs.iter().copied());
            let table = build.extra_table(name, &keys, included)?;
            let found = exists(&table, &probe.take(&rows))?;
            found.for_each(|at| nulls.set(rows[at] as usize));
            rows = Selection::new(!found).apply(&rows);
        }
    }
    Ok(nulls)
}

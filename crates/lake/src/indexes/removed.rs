//! The rows that a transaction takes from a table, and their likes in an index.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use thalweg_exec::{Chunk, Pruner, Reservation, any_within};
use thalweg_plan::{Bounds, Result, ScanColumn, Value};
use thalweg_vector::{Batch, Mask, ops};

use crate::rows::reading::for_each_narrowed;
use crate::rows::{Edits, row_ids};
use crate::{Host, TableVersion};

/// Some rows of a table's committed version.
pub struct Ordinals {
    /// In order, and apart.
    ranges: Vec<Range<i64>>,
}

impl Ordinals {
    /// Those that the edits of `version` delete. Some may have been deleted before.
    pub fn deleted_by(version: &TableVersion) -> Result<Ordinals> {
        let Edits { deleted, emptied, deleted_rows, .. } = version.edits();
        let (mut ranges, mut start) = (Vec::new(), 0);
        if deleted.is_empty() && emptied.is_empty() && deleted_rows.is_empty() {
            return Ok(Ordinals { ranges });
        }
        let (committed, single) = (version.base()?, |ordinal: i64| ordinal..ordinal + 1);
        for file in committed.files.iter().map(|file| &file.data) {
            if emptied.contains(&file.id) {
                ranges.push(start..start + file.rows as i64);
            } else if let Some(positions) = deleted.get(&file.id) {
                ranges.extend(positions.iter().map(|&position| single(start + position as i64)));
            }
            start += file.rows as i64;
        }
        let inlined = committed.inlined.iter().flat_map(row_ids).zip(start..);
        ranges.extend(inlined.filter(|(id, _)| deleted_rows.contains(id)).map(|it| single(it.1)));
        Ok(Ordinals { ranges })
    }

    pub fn count(&self) -> u64 {
        self.ranges.iter().map(|range| (range.end - range.start) as u64).sum()
    }

    fn overlapping(&self, ordinals: Range<i64>) -> impl Iterator<Item = &Range<i64>> {
        let first = self.ranges.partition_point(|range| range.end <= ordinals.start);
        self.ranges[first..].iter().take_while(move |range| range.start < ordinals.end)
    }

    fn narrow(&self, Chunk { rows, first_ordinal }: &mut Chunk) {
        let (start, end) = (*first_ordinal, *first_ordinal + rows.len() as i64);
        let own = self.overlapping(start..end).flat_map(|it| it.start.max(start)..it.end.min(end));
        *rows &= &Mask::from_rows(rows.len(), own.map(|ordinal| (ordinal - start) as u32));
    }
}

impl Pruner for Ordinals {
    fn columns(&self) -> &[usize] {
        &[]
    }

    fn may_match(&self, _: &dyn Fn(usize) -> Bounds) -> bool {
        true
    }

    fn values(&self, _: usize) -> Option<Vec<Value>> {
        None
    }

    fn may_match_ordinals(&self, ordinals: Range<i64>) -> bool {
        self.overlapping(ordinals).next().is_some()
    }
}

/// Rows of an index's columns, each with the number of times that it is still to go.
pub struct Removed {
    counts: HashMap<Vec<Value>, u64>,
    /// A quick first test.
    hashes: HashSet<u64>,
    _memory: Reservation,
}

impl Removed {
    /// Reads these `columns` of the rows that `version` deletes. `None` if they do not fit in memory.
    pub fn read(
        host: &dyn Host,
        version: &TableVersion,
        deleted: &Arc<Ordinals>,
        columns: &[usize],
    ) -> Result<Option<Removed>> {
        let (mut counts, mut hashes) = (HashMap::default(), HashSet::default());
        let (mut memory, mut fits) = (host.query().memory.reservation("an index's changes"), true);
        if deleted.count() > 0 {
            let committed =
                version.with(version.table().clone(), Edits::default(), false).source()?;
            let narrow = |chunk: &mut Chunk| deleted.narrow(chunk);
            for_each_narrowed(host, committed, columns, deleted.clone(), &narrow, |rows| {
                let bytes_each = (columns.len() + 3) * size_of::<Value>();
                fits = fits && memory.try_grow(rows.used_bytes() + rows.rows * bytes_each);
                if fits {
                    hashes.extend(ops::hash_rows(&rows.columns));
                    (0..rows.rows).for_each(|row| *counts.entry(rows.row(row)).or_default() += 1);
                }
                Ok(())
            })?;
        }
        Ok(fits.then_some(Removed { counts, hashes, _memory: memory }))
    }

    /// Marks as many of `rows` as are to go, which then no longer are.
    pub fn take(&mut self, rows: &Batch) -> Mask {
        if self.counts.is_empty() {
            return Mask::filled(rows.rows, false);
        }
        let hashes = ops::hash_rows(&rows.columns);
        let mut take_one = |row: Vec<Value>| {
            let Some(count) = self.counts.get_mut(&row) else { return false };
            *count -= 1;
            if *count == 0 {
                self.counts.remove(&row);
            }
            true
        };
        Mask::from_fn(rows.rows, |row| {
            self.hashes.contains(&hashes[row]) && take_one(rows.row(row))
        })
    }

    /// The ordinals of the rows that are left in an index, which is sorted by the column at `key`.
    /// `None` if it lacks one, as when a file and the catalog keep different bits of a NaN.
    pub fn find_in(
        mut self,
        host: &dyn Host,
        index: &TableVersion,
        key: usize,
    ) -> Result<Option<Vec<i64>>> {
        let mut found = Vec::new();
        if !self.counts.is_empty() {
            let keys = self.counts.keys().map(|row| row[key].clone());
            let keys =
                Keys { column: [key], sorted: keys.sorted_unstable_by(Value::compare).collect() };
            let columns =
                (0..index.table().columns.len()).chain([ScanColumn::ROW_ORDINAL]).collect_vec();
            for_each_narrowed(
                host,
                index.source()?,
                &columns,
                Arc::new(keys),
                &|_| {},
                |mut rows| {
                    let ordinals = rows.columns.remove(columns.len() - 1);
                    let ordinals = ordinals.ints();
                    self.take(&rows).for_each(|row| found.push(ordinals.get(row) as i64));
                    Ok(())
                },
            )?;
        }
        Ok(self.counts.is_empty().then_some(found))
    }
}

/// The values to look for in one column, with any NULL last.
struct Keys {
    column: [usize; 1],
    sorted: Vec<Value>,
}

impl Pruner for Keys {
    fn columns(&self) -> &[usize] {
        &self.column
    }

    fn may_match(&self, bounds: &dyn Fn(usize) -> Bounds) -> bool {
        let bounds = bounds(self.column[0]);
        any_within(&self.sorted, &bounds)
            || (!bounds.never_null && self.sorted.last().is_some_and(Value::is_null))
    }

    fn values(&self, _: usize) -> Option<Vec<Value>> {
        None
    }
}

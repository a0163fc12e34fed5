//! The finished build side of a join, which all probing threads share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use thalweg_plan::physical::{Join, JoinKey, JoinMethod, JoinMode, JoinRange, MarkTest};
use thalweg_plan::{Comparison, Result, Scalars};
use thalweg_vector::{Batch, Data, Dictionary, Ints, Mask, Vector};

use super::pairs::{PairColumns, PairTest, Sides};
use super::ranges::RangeIndex;
use crate::Reservation;
use crate::executor::parallel_map;
use crate::keys::{KeyFilter, KeyIndex, SORT_BYTES_PER_ROW};

/// A join's conditions, with columns as positions in their sides.
pub struct Conditions {
    pub mode: JoinMode,
    method: JoinMethod,
    keys: Vec<Key>,
    ranges: Vec<(usize, Comparison, usize)>,
    pub nearest: bool,
    pub residual: Option<PairTest>,
    /// The equality that [`MarkTest::Equal`] tests.
    pub marked_key: Option<Key>,
    /// What [`MarkTest::Any`] tests.
    pub marked_test: Option<PairTest>,
}

#[derive(Clone, Copy)]
pub struct Key {
    pub probe: usize,
    build: usize,
    nulls_match: bool,
}

impl Conditions {
    pub fn new(scalars: &Scalars, sides: &Sides, join: &Join) -> Result<Conditions> {
        let key = |&JoinKey { probe, build, nulls_match }: &JoinKey| {
            Ok(Key {
                probe: sides[0].position(probe)?,
                build: sides[1].position(build)?,
                nulls_match,
            })
        };
        let range = |&JoinRange { probe, comparison, build }: &JoinRange| {
            Ok((sides[0].position(probe)?, comparison, sides[1].position(build)?))
        };
        let residual =
            (!join.residual.is_empty()).then(|| PairTest::new(scalars, sides, &join.residual));
        let (marked_key, marked_test) = match join.mode {
            JoinMode::Mark(_, MarkTest::Equal { probe, build }) => {
                (Some(key(&JoinKey { probe, build, nulls_match: false })?), None)
            }
            JoinMode::Mark(_, MarkTest::Any(test)) => {
                (None, Some(PairTest::new(scalars, sides, &[test])?))
            }
            _ => (None, None),
        };
        Ok(Conditions {
            mode: join.mode,
            method: join.method,
            keys: join.keys.iter().map(key).collect::<Result<_>>()?,
            ranges: join.ranges.iter().map(range).collect::<Result<_>>()?,
            nearest: join.nearest,
            residual: residual.transpose()?,
            marked_key,
            marked_test,
        })
    }

    /// Whether equal keys alone make a match.
    pub fn is_keys_only(&self) -> bool {
        self.residual.is_none() && self.ranges.is_empty() && self.marked_test.is_none()
    }

    /// Whether it matters which build rows match, and not only whether any does.
    fn needs_build_rows(&self) -> bool {
        let tests_existence =
            matches!(self.mode, JoinMode::ProbeSemi | JoinMode::ProbeAnti | JoinMode::Mark(..));
        !(tests_existence && self.is_keys_only())
    }
}

/// Some of the build rows, indexed by some keys and by the ranges.
pub struct Table {
    /// Where the keys are on the probe side.
    pub probe_keys: Vec<usize>,
    pub index: KeyIndex,
    pub ranges: Option<RangeIndex>,
}

impl Table {
    fn new(batch: &Batch, conditions: &Conditions, keys: &[Key], mut included: Mask) -> Table {
        for (_, _, column) in &conditions.ranges {
            included &= &batch.columns[*column].valid_rows();
        }
        let vectors: Vec<_> =
            keys.iter().map(|key| (batch.columns[key.build].clone(), key.nulls_match)).collect();
        let is_merged = conditions.method == JoinMethod::Merge;
        let sorted = is_merged.then(|| KeyIndex::sorted(&vectors, included.clone())).flatten();
        let mut index = sorted
            .unwrap_or_else(|| KeyIndex::new(&vectors, included, conditions.needs_build_rows()));
        let ranges = (!conditions.ranges.is_empty())
            .then(|| RangeIndex::new(batch, &conditions.ranges, index.rows_mut()));
        Table { probe_keys: keys.iter().map(|key| key.probe).collect(), index, ranges }
    }

    fn byte_size(&self) -> usize {
        self.index.byte_size() + self.ranges.as_ref().map_or(0, RangeIndex::byte_size)
    }
}

/// For an equality mark join, where to look to tell NULL from false.
pub struct NullTables {
    /// All rows, without the marked key: any of them makes a NULL probe value's mark NULL.
    pub all: Table,
    /// The rows whose marked key is NULL: any of them makes an unmatched value's mark NULL.
    pub nulls: Table,
}

pub struct BuildSide {
    pub batch: Batch,
    pub conditions: Conditions,
    pub output: PairColumns,
    pub table: Table,
    pub null_tables: Option<NullTables>,
    /// A flag for each row, if the join returns build rows by whether they matched.
    matched: Vec<AtomicBool>,
    reservation: Reservation,
}

impl BuildSide {
    pub fn new(
        mut batch: Batch,
        conditions: Conditions,
        output: PairColumns,
        mut reservation: Reservation,
    ) -> Result<BuildSide> {
        use JoinMode::*;
        let all_rows = Mask::filled(batch.rows, true);
        let table_of = |keys: &[Key], rows| Table::new(&batch, &conditions, keys, rows);
        let keys = [&conditions.keys[..], conditions.marked_key.as_slice()].concat();
        let key_columns: Vec<_> = keys.iter().map(|key| &batch.columns[key.build]).collect();
        let range_bytes = conditions.ranges.len() * batch.rows * SORT_BYTES_PER_ROW;
        reservation.grow(KeyIndex::working_bytes(&key_columns, batch.rows) + range_bytes)?;
        let table = table_of(&keys, all_rows.clone());
        let null_tables = conditions.marked_key.map(|marked| NullTables {
            all: table_of(&conditions.keys, all_rows),
            nulls: table_of(&conditions.keys, !batch.columns[marked.build].valid_rows()),
        });
        let is_tracked = matches!(conditions.mode, BuildOuter | FullOuter | BuildSemi | BuildAnti);
        let matched: Vec<_> =
            (0..batch.rows * usize::from(is_tracked)).map(|_| false.into()).collect();
        for column in output.build_columns() {
            batch.columns[column] = as_codes(&batch.columns[column]);
        }
        let tables =
            null_tables.iter().flat_map(|tables| [&tables.all, &tables.nulls]).chain([&table]);
        let table_bytes: usize = tables.map(Table::byte_size).sum();
        reservation.resize(batch.byte_size() + table_bytes + matched.len())?;
        Ok(BuildSide { batch, conditions, output, table, null_tables, matched, reservation })
    }

    /// A filter for each of `keys`, unless a NULL could match there.
    pub fn runtime_filters(&mut self, keys: &[usize]) -> Result<Vec<Option<KeyFilter>>> {
        let filters = parallel_map(keys, |&at| {
            let key = self.conditions.keys[at];
            let column = &self.batch.columns[key.build];
            let is_sound = !(key.nulls_match && column.validity().is_some());
            let is_listed = self.conditions.method == JoinMethod::Lookup;
            is_sound.then(|| KeyFilter::new(column, self.table.index.dense_set(), is_listed))
        });
        self.reservation.grow(filters.iter().flatten().map(KeyFilter::byte_size).sum())?;
        Ok(filters)
    }

    pub fn is_matched(&self, row: usize) -> bool {
        self.matched[row].load(Relaxed)
    }

    pub fn set_matched(&self, rows: impl Iterator<Item = u32>) {
        if self.matched.is_empty() {
            return;
        }
        // Reading first keeps threads from taking a hot cache line from each other.
        let unset = rows.map(|row| &self.matched[row as usize]).filter(|it| !it.load(Relaxed));
        unset.for_each(|flag| flag.store(true, Relaxed));
    }
}

/// Strings as a dictionary of themselves, so that the join hands on a narrow code for each.
fn as_codes(column: &Vector) -> Vector {
    // TUNING: beyond this, what follows gains nothing from codes, and pays to look through them.
    const MOST_ENTRIES: usize = 128 * 1024;
    match column.data() {
        Data::Strings(strings) if (2..=MOST_ENTRIES).contains(&strings.len()) => {
            let (codes, entries) = (Ints::sequence(0, strings.len()), Arc::new(strings.clone()));
            Vector::from(Dictionary { codes, entries }).with_validity(column.validity())
        }
        _ => column.clone(),
    }
}

//! What the versions of one table pass on to each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use thalweg_plan::{Field, TableSchema};

use super::{GroupStatistics, Origin, Statistics, now};

/// Statistics are stale once this share of the rows has changed.
const MOST_CHANGED: f64 = 0.2;
/// Or once any has, and they are this many microseconds old.
const OLDEST: i64 = 60 * 60 * 1_000_000;

/// Where a version stands among those of its table.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    pub history: Arc<History>,
    /// How many rows have been added, replaced or deleted up to this version, if that is counted.
    pub changed_rows: u64,
}

/// A table's latest statistics, and the groups of columns that it is to have statistics on.
#[derive(Debug, Default)]
pub struct History {
    latest: Mutex<Option<Collected>>,
    groups: Mutex<Vec<GroupStatistics>>,
    generation: AtomicU64,
}

#[derive(Debug)]
struct Collected {
    statistics: Arc<Statistics>,
    columns: Vec<Field>,
    changed_rows: u64,
}

/// Why a table's statistics should be collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staleness {
    Missing,
    Changed,
    Old,
}

impl History {
    /// Rises whenever the statistics change.
    pub fn generation(&self) -> u64 {
        self.generation.load(Relaxed)
    }

    /// The groups whose columns are all in `schema`, each with their positions.
    pub fn groups(&self, schema: &TableSchema) -> Vec<(GroupStatistics, Vec<usize>)> {
        let position = |name: &String| position_of(schema, name);
        let located = |group: &GroupStatistics| {
            Some((group.clone(), group.columns.iter().map(position).collect::<Option<_>>()?))
        };
        self.groups.lock().iter().filter_map(located).collect()
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.groups.lock().iter().any(|group| group.name.eq_ignore_ascii_case(name))
    }

    /// Takes the place of any other of its name.
    pub fn add_group(&self, group: GroupStatistics) {
        let mut groups = self.groups.lock();
        groups.retain(|other| !other.name.eq_ignore_ascii_case(&group.name));
        groups.push(group);
    }

    /// Says whether there was a group of this name.
    pub fn remove_group(&self, name: &str) -> bool {
        let is_named = |group: &mut GroupStatistics| group.name.eq_ignore_ascii_case(name);
        if self.groups.lock().extract_if(.., is_named).count() == 0 {
            return false;
        }
        if let Some(latest) = &mut *self.latest.lock() {
            Arc::make_mut(&mut latest.statistics).groups.retain_mut(|group| !is_named(group));
        }
        self.generation.fetch_add(1, Relaxed);
        true
    }
}

impl Lineage {
    pub(in crate::tables) fn publish(&self, statistics: Arc<Statistics>, schema: &TableSchema) {
        let (columns, changed_rows) = (schema.columns.clone(), self.changed_rows);
        *self.history.latest.lock() = Some(Collected { statistics, columns, changed_rows });
        self.history.generation.fetch_add(1, Relaxed);
    }

    /// The latest statistics for these columns, and how many rows are known to have changed since.
    pub(in crate::tables) fn latest(&self, schema: &TableSchema) -> Option<(Arc<Statistics>, u64)> {
        let latest = self.history.latest.lock();
        let latest = latest.as_ref().filter(|latest| latest.columns == schema.columns)?;
        Some((latest.statistics.clone(), self.changed_rows.abs_diff(latest.changed_rows)))
    }
}

impl Statistics {
    /// For a table in which so many rows have `changed` since, and which now has `rows`.
    pub(in crate::tables) fn staleness(
        &self,
        changed: u64,
        rows: Option<u64>,
    ) -> Option<Staleness> {
        let is_real = self.origin != Origin::Injected;
        let grown = rows.filter(|_| is_real).map_or(0.0, |rows| (rows as f64 - self.rows).abs());
        let changed = grown.max(changed as f64);
        if changed > MOST_CHANGED * self.rows {
            return Some(Staleness::Changed);
        }

        (is_real && changed > 0.0 && now().saturating_sub(self.collected_at) > OLDEST)
            .then_some(Staleness::Old)
    }
}

pub(super) fn position_of(schema: &TableSchema, name: &str) -> Option<usize> {
    schema.columns.iter().position(|field| field.name.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_go_stale_by_change_and_by_age() {
        let fresh = Statistics {
            rows: 1000.0,
            collected_at: now(),
            origin: Origin::Automatic,
            ..Statistics::default()
        };
        assert_eq!(fresh.staleness(200, Some(1000)), None);
        assert_eq!(fresh.staleness(201, Some(1000)), Some(Staleness::Changed));
        assert_eq!(fresh.staleness(0, Some(700)), Some(Staleness::Changed));

        let old = Statistics { collected_at: now() - 2 * OLDEST, ..fresh };
        assert_eq!(old.staleness(0, Some(1000)), None);
        assert_eq!(old.staleness(1, Some(1000)), Some(Staleness::Old));
        let injected = Statistics { origin: Origin::Injected, ..old };
        assert_eq!(injected.staleness(1, Some(0)), None);
    }
}

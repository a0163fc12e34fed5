//! Enforces keys, and remembers for which snapshots they are known to hold.
//!
//! There is no index. A check reads the key's columns, but only where their bounds admit a new key,
//! so that rising keys cost next to nothing.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use thalweg_exec::{Reservation, Source};
use thalweg_plan::{Error, Result, Value, error};
use thalweg_vector::{Batch, Selection, Vector, ops};

use super::reading::{Within, for_each_batch};
use crate::Host;
use crate::catalog::changes::Action;
use crate::catalog::sql::Sql;
use crate::catalog::{notes, snapshots};
use crate::model::{ObjectId, SnapshotId};
use crate::objects::Table;

/// What another writer must not have done to a table since its keys were checked.
pub const BREAKING: &[Action] = &[Action::Inserted, Action::InsertedInline, Action::AlteredTable];

pub fn are_checked(sql: &mut Sql, table: ObjectId, snapshot: SnapshotId) -> Result<bool> {
    Ok(match notes::read(sql, table, notes::CHECKED_KEYS)? {
        Some((checked, _)) if checked == snapshot => true,
        Some((checked, _)) if checked < snapshot => !snapshots::since(sql, checked, snapshot)?
            .changes
            .iter()
            .any(|it| it.is(BREAKING, table)),
        _ => false,
    })
}

pub fn mark_checked(sql: &mut Sql, table: ObjectId, snapshot: SnapshotId) -> Result<()> {
    notes::write(sql, table, notes::CHECKED_KEYS, snapshot, "")
}

/// The values that some new rows have in one key.
pub struct NewKeys {
    columns: Vec<usize>,
    hashes: HashSet<u64>,
    ranges: Vec<(Value, Value)>,
    memory: Reservation,
}

impl NewKeys {
    pub fn of(table: &Table, host: &dyn Host) -> Vec<NewKeys> {
        let empty = |columns| NewKeys {
            columns,
            hashes: HashSet::default(),
            ranges: Vec::new(),
            memory: host.query().memory.reservation("a check of keys"),
        };
        table.keys().into_iter().map(empty).collect()
    }

    /// Takes whole rows of the table.
    pub fn add(&mut self, rows: &Batch) -> Result<()> {
        self.add_keys(rows.project(&self.columns))
    }

    pub fn add_all(&mut self, host: &dyn Host, source: Arc<dyn Source>) -> Result<()> {
        for_each_batch(host, source, &self.columns.clone(), Within::default(), |keys| {
            self.add_keys(keys)
        })
    }

    fn add_keys(&mut self, keys: Batch) -> Result<()> {
        let keys = without_nulls(keys);
        if keys.rows == 0 {
            return Ok(());
        }
        self.memory.grow(keys.rows * 2 * size_of::<u64>())?;
        self.hashes.extend(ops::hash_rows(&keys.columns));
        let known = std::mem::take(&mut self.ranges);
        let widened = |(at, vector): (usize, &Vector)| {
            let known = known.get(at).into_iter().flat_map(|(min, max)| [min.clone(), max.clone()]);
            vector.values().chain(known).minmax_by(Value::compare).into_option()
        };
        self.ranges = keys.columns.iter().enumerate().filter_map(widened).collect();
        Ok(())
    }

    /// Fails if `sources`, which hold the new rows too, have one of these keys twice.
    pub fn check(&self, host: &dyn Host, table: &Table, sources: &[Arc<dyn Source>]) -> Result<()> {
        if self.hashes.is_empty() {
            return Ok(());
        }
        let within = Within { columns: self.columns.clone(), ranges: self.ranges.clone() };
        let search = Search { host, sources, columns: &self.columns, within };
        let duplicate = search.duplicate(&|hash| self.hashes.contains(&hash))?;
        duplicate.map_or(Ok(()), |key| Err(violation(table, &self.columns, &key)))
    }
}

/// Reads the whole table, and returns the error for a key that it has twice.
pub fn find_violation(
    host: &dyn Host,
    table: &Table,
    source: Arc<dyn Source>,
) -> Result<Option<Error>> {
    for columns in table.keys() {
        let sources = std::slice::from_ref(&source);
        let search = Search { host, sources, columns: &columns, within: Within::default() };
        if let Some(key) = search.duplicate(&|_| true)? {
            return Ok(Some(violation(table, &columns, &key)));
        }
    }
    Ok(None)
}

/// Whether a row of `new` and one of `old` hash alike in `columns`, NULLs included. Only the range
/// that `new` has in the first column, which must have no NULL, is read of `old`.
pub fn may_share(
    host: &dyn Host,
    columns: &[usize],
    new: Arc<dyn Source>,
    old: Arc<dyn Source>,
) -> Result<bool> {
    let mut memory = host.query().memory.reservation("a check of keys");
    let (mut hashes, mut range) = (HashSet::<u64>::default(), None::<(Value, Value)>);
    for_each_batch(host, new, columns, Within::default(), |keys| {
        hashes.extend(ops::hash_rows(&keys.columns));
        let known = range.take().into_iter().flat_map(|(min, max)| [min, max]);
        range = keys.columns[0].values().chain(known).minmax_by(Value::compare).into_option();
        memory.grow(keys.rows * 2 * size_of::<u64>())
    })?;
    let Some(range) = range else { return Ok(false) };
    let within = Within { columns: vec![columns[0]], ranges: vec![range] };
    let mut is_shared = false;
    for_each_batch(host, old, columns, within, |keys| {
        is_shared |= ops::hash_rows(&keys.columns).iter().any(|hash| hashes.contains(hash));
        Ok(())
    })?;
    Ok(is_shared)
}

struct Search<'a> {
    host: &'a dyn Host,
    sources: &'a [Arc<dyn Source>],
    columns: &'a [usize],
    within: Within,
}

impl Search<'_> {
    /// Only hashes are kept, and only the keys whose hashes repeat are read again and compared.
    fn duplicate(&self, matters: &dyn Fn(u64) -> bool) -> Result<Option<Vec<Value>>> {
        /// With this many suspects at a time, one is all but sure to be a true duplicate.
        const SUSPECTS: usize = 16;
        let mut memory = self.host.query().memory.reservation("a check of keys");
        let mut hashes = Vec::new();
        self.for_each(|_, own| {
            hashes.extend(own.into_iter().filter(|&hash| matters(hash)));
            memory.resize(hashes.capacity() * size_of::<u64>())
        })?;
        hashes.sort_unstable();
        let repeated = hashes.chunk_by(u64::eq).filter(|run| run.len() > 1).map(|run| run[0]);

        for suspects in repeated.collect_vec().chunks(SUSPECTS) {
            let (mut seen, mut found) = (Vec::<Value>::new(), None);
            self.for_each(|keys, own| {
                for row in own.iter().positions(|hash| suspects.contains(hash)) {
                    let key = Value::Struct(keys.row(row).into());
                    match seen.iter().any(|other| other.compare(&key).is_eq()) {
                        true => drop(found.get_or_insert_with(|| keys.row(row))),
                        false => seen.push(key),
                    }
                }
                Ok(())
            })?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn for_each(&self, mut visit: impl FnMut(&Batch, Vec<u64>) -> Result<()>) -> Result<()> {
        self.sources.iter().try_for_each(|source| {
            for_each_batch(self.host, source.clone(), self.columns, self.within.clone(), |keys| {
                let keys = without_nulls(keys);
                visit(&keys, ops::hash_rows(&keys.columns))
            })
        })
    }
}

/// A key with a NULL in it equals no other.
fn without_nulls(keys: Batch) -> Batch {
    match ops::joint_validity(&keys.columns) {
        Some(valid) => keys.filter(&Selection::new(valid)),
        None => keys,
    }
}

fn violation(table: &Table, columns: &[usize], key: &[Value]) -> Error {
    let part = |(&at, value): (&usize, &Value)| {
        format!("{}: {}", table.columns[at].name, value.display(&table.columns[at].ty))
    };
    let is_this = |ids: &[i64]| table.positions(ids).is_some_and(|own| own == columns);
    let is_primary = table.constraints.keys.iter().any(|it| it.primary && is_this(&it.columns));
    let kind = if is_primary { "primary key" } else { "unique" };
    let key = columns.iter().zip(key).map(part).join(", ");
    error!(Constraint, "duplicate key \"{key}\" violates {kind} constraint of \"{}\"", table.name)
}

//! The rows that a range of snapshots inserted into a table or deleted from it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use thalweg_exec::Reservation;
use thalweg_plan::{DataType, Field, Moment, Result, Value, bail};
use thalweg_vector::{Batch, Ints, Strings, Vector};

use super::arguments::{moment_of, text_of};
use super::{Call, Listing};
use crate::catalog::changes::{Action, Change};
use crate::catalog::files::{self, FileHistory};
use crate::catalog::sql::Purpose;
use crate::catalog::{inlined, snapshots};
use crate::model::{Column, Hidden, SnapshotId};
use crate::objects::Table;
use crate::objects::evolve::evolve;
use crate::rows::reading::{Within, for_each_batch, source_of};
use crate::{Host, Lake, maintenance};

/// An update is a delete and an insert of one row id in one snapshot.
pub fn changes(call: Call) -> Result<Listing> {
    let feed = Feed::read(call)?;
    let identities = |rows: &Batch| {
        let [ids, snapshots] = [Hidden::RowId, Hidden::Snapshot]
            .map(|it| rows.columns[feed.table.hidden(it)].ints().into_owned());
        (0..rows.rows).map(move |row| (snapshots.get(row), ids.get(row)))
    };
    let sides = [
        (&feed.deleted, &feed.inserted, ["delete", "update_preimage"]),
        (&feed.inserted, &feed.deleted, ["insert", "update_postimage"]),
    ];
    let mut batches = Vec::new();
    for (own, other, kinds) in sides {
        let paired: HashSet<_> = other.iter().flat_map(identities).collect();
        for rows in own {
            let kinds: Strings =
                identities(rows).map(|it| kinds[usize::from(paired.contains(&it))]).collect();
            let (values, hidden) = rows.columns.split_at(feed.table.columns.len());
            let first = [hidden[1].clone(), hidden[0].clone(), kinds.into()];
            batches.push(Batch::new([&first, values].concat(), rows.rows));
        }
    }
    let first = [
        Hidden::Snapshot.field(),
        Hidden::RowId.field(),
        Field::new("change_type", DataType::Varchar),
    ];
    let fields = first.into_iter().chain(feed.table.columns.iter().map(Column::field)).collect();
    Ok(Listing { fields, batches })
}

pub fn insertions(call: Call) -> Result<Listing> {
    Feed::read(call).map(|feed| feed.listing(&feed.inserted))
}

pub fn deletions(call: Call) -> Result<Listing> {
    Feed::read(call).map(|feed| feed.listing(&feed.deleted))
}

/// Each batch has the columns of the range's last snapshot, then the row id, then the snapshot.
struct Feed {
    table: Arc<Table>,
    range: RangeInclusive<SnapshotId>,
    /// Snapshots that only moved rows to other files.
    rewrites: HashSet<SnapshotId>,
    inserted: Vec<Batch>,
    deleted: Vec<Batch>,
    memory: Reservation,
}

impl Feed {
    fn read(Call { transaction, arguments, host }: Call) -> Result<Feed> {
        arguments.expect(3..=4, "a schema if need be, a table, and a first and a last snapshot")?;
        let (schema, [name, first, last]) = match arguments.positional {
            [schema, name, first, last] => (text_of(schema), [name, first, last]),
            given => (arguments.schema("schema")?, [0, 1, 2].map(|at| &given[at])),
        };
        let lake = &transaction.lake;
        let at_end = lake.begin_at(moment_of(last)?)?;
        let (table, last) = (at_end.table(&schema, &text_of(name))?, at_end.snapshot.id);
        table.check_readable()?;

        let mut sql = lake.pool.begin(Purpose::Read)?;
        let commits = snapshots::between(&mut *sql, 0, last)?;
        let first = match moment_of(first)? {
            version @ Moment::Version(_) => snapshots::find(&mut *sql, version)?.id,
            Moment::Time(time) => commits
                .iter()
                .find(|it| it.snapshot.time >= time)
                .map_or(last + 1, |it| it.snapshot.id),
        };
        if first > last + 1 {
            bail!(InvalidInput, "the first snapshot, {first}, comes after the last, {last}");
        }
        let rewrite = Change::Did(Action::Rewrote, table.id);
        let rewrites = commits
            .iter()
            .filter(|it| it.changes.contains(&rewrite))
            .map(|it| it.snapshot.id)
            .collect();
        let (files, inlined) =
            (files::history(&mut *sql, &table)?, inlined::load(&mut *sql, table.id, None)?);
        drop(sql);

        let memory = host.query().memory.reservation("a table's changes");
        let mut feed = Feed {
            table,
            range: first..=last,
            rewrites,
            inserted: Vec::new(),
            deleted: Vec::new(),
            memory,
        };
        files.iter().try_for_each(|file| feed.add_file(lake, host, file))?;
        for own in inlined {
            // Rows of later snapshots may have columns that cannot be narrowed to these.
            if own.rows.columns[own.columns.len() + 1]
                .values()
                .any(|it| it.as_int() <= Some(last.into()))
            {
                feed.add(&evolve(&own.rows, &own.columns, &feed.table.columns)?, &own.ends)?;
            }
        }
        Ok(feed)
    }

    fn listing(&self, batches: &[Batch]) -> Listing {
        let own = Vec::from_iter(0..self.table.columns.len());
        let fields = self.table.columns.iter().map(Column::field).collect();
        Listing { fields, batches: batches.iter().map(|rows| rows.project(&own)).collect() }
    }

    fn counts(&self, snapshot: SnapshotId) -> bool {
        self.range.contains(&snapshot) && !self.rewrites.contains(&snapshot)
    }

    fn add_file(&mut self, lake: &Lake, host: &dyn Host, file: &FileHistory) -> Result<()> {
        let (first, last, data) = (*self.range.start(), *self.range.end(), &file.data);
        if data.begin_snapshot > last || file.end_snapshot.is_some_and(|end| end < first) {
            return Ok(());
        }
        let deletions = maintenance::deletions(&lake.store, file, host)?;
        let has_inserts = data.partial_max.unwrap_or(data.begin_snapshot) >= first;
        if !has_inserts && !deletions.values().chain(&file.end_snapshot).any(|&it| self.counts(it))
        {
            return Ok(());
        }
        let table = self.table.clone();
        let source = source_of(
            &lake.store,
            &table.name,
            table.columns.clone(),
            vec![file.data.clone().into()],
        );
        let columns = (0..=table.hidden(Hidden::Snapshot))
            .chain([table.hidden(Hidden::Position)])
            .collect_vec();
        for_each_batch(host, source, &columns, Within::default(), |mut rows| {
            let positions = rows.columns.remove(columns.len() - 1);
            let end = |position: Value| {
                deletions.get(&(position.as_int()? as u64)).copied().or(file.end_snapshot)
            };
            self.add(&rows, &positions.values().map(end).collect_vec())
        })
    }

    /// `ends` has the snapshot that deleted each row.
    fn add(&mut self, rows: &Batch, ends: &[Option<SnapshotId>]) -> Result<()> {
        let at = self.table.hidden(Hidden::Snapshot);
        let begins = rows.columns[at].ints().as_width::<i64>().into_owned();
        let select = |snapshot_of: &dyn Fn(usize) -> Option<SnapshotId>| {
            // No snapshot ever saw a row that its own transaction deleted.
            let seen = (0..rows.rows).filter(|&row| ends[row] != Some(begins[row]));
            let chosen = seen.filter_map(|row| {
                Some((row as u32, snapshot_of(row).filter(|&it| self.counts(it))?))
            });
            let (chosen, snapshots): (Vec<u32>, Vec<i64>) = chosen.unzip();
            let mut chosen = rows.take(&chosen).detached();
            chosen.columns[at] = Vector::from(Ints::narrowed(snapshots));
            Some(chosen).filter(|it| it.rows > 0)
        };
        let (inserted, deleted) = (select(&|row| Some(begins[row])), select(&|row| ends[row]));
        self.memory.grow(inserted.iter().chain(&deleted).map(Batch::byte_size).sum())?;
        self.inserted.extend(inserted);
        self.deleted.extend(deleted);
        Ok(())
    }
}

//! Decides whether a transaction can follow the commits that came after its snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use thalweg_plan::{Error, Result, error};

use super::TableWrite;
use crate::catalog::changes::{Action, Change, Kind};
use crate::catalog::snapshots::Snapshot;
use crate::indexes::stamp;
use crate::indexes::upkeep::Work;
use crate::model::{LiveFile, ObjectId};
use crate::objects::{Objects, Table, same_name};
use crate::rows::TableVersion;
use crate::rows::keys::{self, NewKeys};
use crate::{Host, Transaction};

/// What another commit must not have done to a table on which ours does `action`.
///
/// These are DuckLake's rules, but for one gap: it lets an inlined delete pass a compaction of the
/// file that it names, and the deleted row then comes back.
fn excluded_by(action: Action) -> &'static [Action] {
    use Action::*;
    match action {
        Inserted | InsertedInline => &[AlteredTable, Deleted, DeletedInline],
        Deleted => &[AlteredTable, Inserted, InsertedInline, Merged, Rewrote],
        DeletedInline => {
            &[AlteredTable, Inserted, InsertedInline, DeletedInline, Flushed, Merged, Rewrote]
        }
        Flushed => &[Deleted, DeletedInline, Flushed, Merged, Rewrote],
        Merged | Rewrote => &[Deleted, DeletedInline, Flushed, Merged, Rewrote],
        DroppedSchema | Dropped(_) | AlteredTable | AlteredView => &[],
    }
}

pub fn check(
    transaction: &Transaction,
    writes: &[TableWrite],
    latest: &Snapshot,
    theirs: &[Change],
    host: &dyn Host,
) -> Result<()> {
    let objects = transaction.lake.objects_at(latest)?;
    let race = Race { transaction, theirs, latest, objects: &objects };
    race.check_definitions()?;
    race.check_indexes()?;
    for write in writes {
        race.check_foreign_keys(write)?;
        if write.table.id >= 0 {
            race.check_rows(write)?;
            race.check_keys(&write.table, host)?;
            race.check_identity(&write.table, host)?;
        }
    }
    Ok(())
}

struct Race<'a> {
    transaction: &'a Transaction,
    theirs: &'a [Change],
    latest: &'a Snapshot,
    /// The definitions at `latest`.
    objects: &'a Objects,
}

impl Race<'_> {
    fn their(&self, actions: &[Action], table: ObjectId) -> Option<&Change> {
        self.theirs.iter().find(|change| change.is(actions, table))
    }

    fn forbid(&self, actions: &[Action], table: &Table) -> Result<()> {
        let Some(change) = self.their(actions, table.id) else { return Ok(()) };
        let deed = match change {
            Change::Did(Action::Dropped(_), _) => "dropped",
            Change::Did(Action::AlteredTable, _) => "altered",
            Change::Did(action, _) if Action::INSERTS.contains(action) => "inserted into",
            Change::Did(action, _) if Action::DELETES.contains(action) => "deleted from",
            Change::Did(..) => "compacted",
            _ => "expired snapshots that may have changed",
        };
        Err(conflict(format_args!("{deed} {}", title(table))))
    }

    fn latest_version(&self, table: &Table) -> Result<Arc<TableVersion>> {
        let gone = || conflict(format_args!("dropped {}", title(table)));
        let table = self.objects.tables.get(&table.id).ok_or_else(gone)?;
        self.transaction.lake.version_at(table, self.latest.id)
    }

    fn check_rows(&self, write: &TableWrite) -> Result<()> {
        let table = &write.table;
        self.forbid(&[Action::Dropped(Kind::Table)], table)?;
        write
            .actions()
            .into_iter()
            .try_for_each(|action| self.forbid(excluded_by(action), table))?;
        let rearranging = [Action::Deleted, Action::DeletedInline, Action::Flushed];
        if write.touched.is_empty() || self.their(&rearranging, table.id).is_none() {
            return Ok(());
        }
        // Deletes from different files do not conflict. Our own list of files cannot tell, as it
        // may have been fetched after their delete file had replaced the one of our snapshot.
        let now = self.latest_version(table)?.base()?.files;
        let now: HashMap<_, _> = now.iter().map(|file| (file.data.id, file)).collect();
        let is_untouched = |ours: &LiveFile| {
            now.get(&ours.data.id).is_some_and(|now| {
                let listed = |file: &LiveFile| file.delete_file.as_ref().map(|it| it.id);
                listed(now) == listed(ours)
                    && listed(now) < Some(self.transaction.snapshot.next_file_id)
                    && now.deleted == ours.deleted
            })
        };
        match write.touched.iter().all(is_untouched) {
            true => Ok(()),
            false => Err(conflict(format_args!("deleted from the same file of {}", title(table)))),
        }
    }

    /// Checks our new rows against those that the others have inserted.
    fn check_keys(&self, table: &Arc<Table>, host: &dyn Host) -> Result<()> {
        let Some(version) = self.transaction.changed.get(&table.id) else { return Ok(()) };
        if !version.edits().adds_rows() || self.their(Action::INSERTS, table.id).is_none() {
            return Ok(());
        }
        for mut key in NewKeys::of(table, host) {
            let ours = TableVersion::uncommitted(
                &self.transaction.lake,
                table.clone(),
                version.edits().clone(),
            );
            key.add_all(host, ours.source()?)?;
            key.check(host, table, &[self.latest_version(table)?.source()?, ours.source()?])?;
        }
        Ok(())
    }

    /// See [`Transaction::identify_rows_by`].
    fn check_identity(&self, table: &Arc<Table>, host: &dyn Host) -> Result<()> {
        let Transaction { identities, changed, lake, .. } = self.transaction;
        let (Some(identity), Some(version), Some(_)) = (
            identities.get(&table.id),
            changed.get(&table.id),
            self.their(Action::INSERTS, table.id),
        ) else {
            return Ok(());
        };
        let their_columns =
            self.objects.tables.get(&table.id).and_then(|it| it.positions(identity));
        let Some(columns) =
            table.positions(identity).filter(|it| Some(it) == their_columns.as_ref())
        else {
            // We have changed the columns, so the rows cannot be compared.
            return self.forbid(Action::INSERTS, table);
        };
        let ours = TableVersion::uncommitted(lake, table.clone(), version.edits().clone());
        match keys::may_share(
            host,
            &columns,
            ours.source()?,
            self.latest_version(table)?.source()?,
        )? {
            true => Err(conflict(format_args!("added the same row to table \"{}\"", table.name))),
            false => Ok(()),
        }
    }

    /// A row that we reference must not have gone, nor a row that we delete have been referenced.
    fn check_foreign_keys(&self, write: &TableWrite) -> Result<()> {
        let actions = write.actions();
        if actions.iter().any(|action| Action::INSERTS.contains(action)) {
            let parents = write.table.constraints.foreign_keys.iter();
            let mut parents =
                parents.filter_map(|key| self.transaction.base.tables.get(&key.table));
            parents.try_for_each(|parent| self.forbid(Action::DELETES, parent))?;
        }
        if actions.iter().any(|action| Action::DELETES.contains(action)) {
            let mut children = self.objects.referencing(write.table.id);
            children.try_for_each(|child| self.forbid(Action::INSERTS, child))?;
        }
        Ok(())
    }

    /// An index that either side has filled must not miss the other's changes.
    fn check_indexes(&self) -> Result<()> {
        let Transaction { base, objects: ours, changed, upkeep, lake, .. } = self.transaction;
        for built in upkeep.iter().filter(|it| matches!(it.work, Work::Built { .. })) {
            let Some(table) = base.tables.get(&built.table) else { continue };
            self.forbid(&[stamp::BREAKING, &[Action::Dropped(Kind::Table)]].concat(), table)?;
        }
        for (stored, index, table) in self.objects.indexes() {
            let is_dropped =
                base.tables.contains_key(&stored.id) && !ours.tables.contains_key(&stored.id);
            if changed.contains_key(&table.id)
                && !is_dropped
                && upkeep.iter().all(|it| it.index != stored.id)
                && stamp::current_since(lake, stored, table, self.latest.id)?.is_some()
            {
                return Err(conflict(format_args!("built index \"{}\"", index.name)));
            }
        }
        Ok(())
    }

    fn check_definitions(&self) -> Result<()> {
        let (base, ours, theirs) =
            (&*self.transaction.base, &*self.transaction.objects, self.objects);
        if std::ptr::eq(base, ours) {
            return Ok(());
        }
        let merged = Objects {
            schemas: merge(
                "schema",
                |it| &it.name,
                [&base.schemas, &ours.schemas, &theirs.schemas],
            )?,
            tables: merge("table", |it| &it.name, [&base.tables, &ours.tables, &theirs.tables])?,
            views: merge("view", |it| &it.name, [&base.views, &ours.views, &theirs.views])?,
            macros: merge("macro", |it| &it.name, [&base.macros, &ours.macros, &theirs.macros])?,
        };
        check_names(&merged)?;
        for (id, table) in &ours.tables {
            let Some(old) = base.tables.get(id).filter(|old| *old != table) else { continue };
            // Their rows were not held to our new constraints, and their keys may be elsewhere.
            let had_nulls = |id| old.position(id).is_none_or(|at| old.columns[at].nullable);
            if table.columns.iter().any(|column| !column.nullable && had_nulls(column.id))
                || !table.constraints.follow_from(&old.constraints)
                || table.keys() != old.keys()
            {
                self.forbid(Action::INSERTS, table)?;
            }
        }
        Ok(())
    }
}

type ById<T> = BTreeMap<ObjectId, Arc<T>>;

/// Their objects with our changes, unless both have changed the same one.
fn merge<T: PartialEq>(
    noun: &str,
    name: fn(&T) -> &String,
    [base, ours, theirs]: [&ById<T>; 3],
) -> Result<ById<T>> {
    let mut merged = theirs.clone();
    for (id, old) in base.iter().filter(|&(id, old)| ours.get(id) != Some(old)) {
        match merged.remove(id) {
            Some(now) if now == *old => {}
            Some(_) => return Err(conflict(format_args!("altered {noun} \"{}\"", name(old)))),
            None => return Err(conflict(format_args!("dropped {noun} \"{}\"", name(old)))),
        }
    }
    let changed = ours.iter().filter(|&(id, new)| base.get(id) != Some(new));
    merged.extend(changed.map(|(id, new)| (*id, new.clone())));
    Ok(merged)
}

/// Every name must be taken once, in a schema that exists.
fn check_names(objects: &Objects) -> Result<()> {
    let schemas = objects.schemas.values().map(|it| (None, "schema", &it.name));
    let tables = objects.tables.values().map(|it| (Some(it.schema), "table or view", &it.name));
    let views = objects.views.values().map(|it| (Some(it.schema), "table or view", &it.name));
    let macros = objects.macros.values().map(|it| (Some(it.schema), "macro", &it.name));
    let mut names: Vec<_> = schemas.chain(tables).chain(views).chain(macros).collect();
    names.sort_by_cached_key(|&(schema, noun, name)| (schema, noun, name.to_ascii_lowercase()));
    for (at, &(schema, noun, name)) in names.iter().enumerate() {
        if schema.is_some_and(|schema| !objects.schemas.contains_key(&schema)) {
            return Err(conflict(format_args!("changed the schema of {noun} \"{name}\"")));
        }
        if names
            .get(at + 1)
            .is_some_and(|next| (next.0, next.1) == (schema, noun) && same_name(next.2, name))
        {
            return Err(conflict(format_args!("created {noun} \"{name}\"")));
        }
    }
    Ok(())
}

fn title(table: &Table) -> String {
    match &table.index {
        Some(index) => format!("index \"{}\"", index.name),
        None => format!("table \"{}\"", table.name),
    }
}

fn conflict(deed: std::fmt::Arguments) -> Error {
    error!(Transaction, "transaction conflict: another transaction has {deed}")
        .with_hint("nothing was committed, so the transaction can be run again")
}

//! Turns a transaction into the next snapshot.
//!
//! Files are written and synced first, with no lock held. The commit then takes the catalog's write
//! lock and reads what others have committed since the transaction began. Unless that conflicts, it
//! numbers its objects after theirs and writes its rows. So a writer that has lost a race neither
//! rewrites a data file nor races again.

mod conflicts;
mod definitions;
mod deletes;
mod rows;
mod stamps;
mod write;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use thalweg_plan::{ErrorKind, Result, bail, error};
use thalweg_vector::Batch;

pub use self::deletes::DeleteList;
pub use self::write::{Compaction, TableWrite, plan};
use crate::catalog::changes::Change;
use crate::catalog::options::Options;
use crate::catalog::snapshots::{self, Since, Snapshot};
use crate::catalog::sql::Sql;
use crate::model::{FileId, ObjectId, SnapshotId};
use crate::open::is_url;
use crate::rows::keys;
use crate::{Host, Transaction};

/// How often to start over when the catalog's database gives up, as it does on a deadlock.
const TRIES: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(20);

/// One attempt at a commit, under the lock.
struct Commit<'a> {
    sql: &'a mut Sql,
    transaction: &'a Transaction,
    options: &'a Options,
    /// The snapshot that this one follows.
    previous: Snapshot,
    snapshot: Snapshot,
    changes: Vec<Change>,
    /// The final ids of new objects.
    ids: HashMap<ObjectId, ObjectId>,
    /// The rows that were inlined, with their final ids.
    inlined: HashMap<ObjectId, Batch>,
}

pub fn run(
    transaction: &mut Transaction,
    writes: &mut [TableWrite],
    host: &dyn Host,
) -> Result<()> {
    transaction.lake.check_writable()?;
    let options = transaction.options()?;
    deletes::write_files(transaction, writes, transaction.snapshot.id + 1, host)?;
    let mut tries = 0;
    loop {
        tries += 1;
        let mut is_final = tries == TRIES;
        match attempt(transaction, writes, &options, host, &mut is_final) {
            Err(error) if error.kind() == ErrorKind::Transaction && !is_final => {
                std::thread::sleep(FIRST_PAUSE.mul_f64(f64::from(tries) * (0.5 + fastrand::f64())));
            }
            outcome => return outcome,
        }
    }
}

/// Sets `is_final` if another try would be of no use, or unsafe.
fn attempt(
    transaction: &mut Transaction,
    writes: &mut [TableWrite],
    options: &Options,
    host: &dyn Host,
    is_final: &mut bool,
) -> Result<()> {
    let (lake, base) = (transaction.lake.clone(), transaction.snapshot);
    let interrupt = &host.query().interrupt;
    let mut sql = lake.pool.lock(interrupt)?;
    let Since { latest, changes: theirs } = snapshots::since(&mut *sql, base.id, SnapshotId::MAX)?;
    // Postgres has only now been asked for the lock.
    interrupt.check()?;
    if let Some(latest) = &latest {
        conflicts::check(transaction, writes, latest, &theirs, host)
            .inspect_err(|_| *is_final = true)?;
        deletes::write_files(transaction, writes, latest.id + 1, host)?;
    }
    let named: HashSet<&str> = writes.iter().flat_map(TableWrite::paths).collect();
    // A clean-up holds the same lock, so a file that is here now is safe.
    if let Some(path) = named.iter().find(|path| !is_url(path) && !Path::new(path).exists()) {
        bail!(Io, "{path}: the file was removed before it could be committed");
    }

    let mut commit = Commit::new(&mut *sql, transaction, options, latest.unwrap_or(base));
    commit.write(writes, &theirs)?;
    let Commit { snapshot, changes: ours, mut inlined, .. } = commit;
    if ours.is_empty() {
        return Ok(());
    }
    if options.global("require_commit_message") == Some("true")
        && transaction.message.message.is_none()
    {
        let error = error!(InvalidInput, "this lake requires a message with each commit");
        return Err(
            error.with_hint("in the transaction, CALL set_commit_message('author', 'text')")
        );
    }
    snapshots::insert(&mut *sql, &snapshot, &ours, &transaction.message)?;
    let outcome = sql.commit();
    if outcome.is_err() && !sql.is_in_doubt() {
        return outcome;
    }
    transaction.written.keep(|path| named.contains(path));
    *is_final = true;
    outcome
        .map_err(|error| error.with_hint("the commit may have taken effect: see snapshots()"))?;

    close_retired_files(transaction, writes);
    let versions = transaction.changed.iter().filter(|_| latest.is_none());
    let versions =
        versions.filter_map(|(id, it)| it.once_committed(&lake, snapshot.id, inlined.remove(id)));
    lake.committed(base.id, snapshot, &[theirs, ours].concat(), versions.collect());
    Ok(())
}

/// Frees the footers and cached columns that only a reader of the past could still use.
fn close_retired_files(transaction: &Transaction, writes: &[TableWrite]) {
    let Transaction { lake, base, objects, .. } = transaction;
    writes
        .iter()
        .flat_map(TableWrite::retired_paths)
        .for_each(|path| lake.store.close_stored(path));
    if !Arc::ptr_eq(base, objects) {
        let dropped = base.tables.values().filter(|table| !objects.tables.contains_key(&table.id));
        dropped.for_each(|table| lake.store.close_stored_under(&table.folder));
    }
}

impl<'a> Commit<'a> {
    fn new(
        sql: &'a mut Sql,
        transaction: &'a Transaction,
        options: &'a Options,
        previous: Snapshot,
    ) -> Commit<'a> {
        // Times must rise with ids for AT (TIMESTAMP => ...), whatever the writers' clocks say.
        let time = snapshots::now().max(previous.time + 1);
        let snapshot = Snapshot { id: previous.id + 1, time, ..previous };
        let (changes, ids, inlined) = Default::default();
        Commit { sql, transaction, options, previous, snapshot, changes, ids, inlined }
    }

    fn write(&mut self, writes: &[TableWrite], theirs: &[Change]) -> Result<()> {
        self.write_definitions()?;
        writes.iter().try_for_each(|write| self.write_rows(write))?;
        for (&id, version) in &self.transaction.changed {
            if version.table().constraints.keys.is_empty() || !version.keys_hold() {
                continue;
            }
            // Our rows have been checked against theirs, but theirs not against the older ones.
            let is_disturbed = theirs.iter().any(|change| change.is(keys::BREAKING, id));
            if id < 0 || !is_disturbed || keys::are_checked(self.sql, id, self.previous.id)? {
                let id = self.id(id);
                keys::mark_checked(self.sql, id, self.snapshot.id)?;
            }
        }
        self.stamp_indexes()
    }

    /// The id that an object is committed under.
    fn id(&mut self, id: ObjectId) -> ObjectId {
        if id >= 0 {
            return id;
        }
        *self.ids.entry(id).or_insert_with(|| {
            self.snapshot.next_catalog_id += 1;
            self.snapshot.next_catalog_id - 1
        })
    }

    fn new_file_id(&mut self) -> FileId {
        self.snapshot.next_file_id += 1;
        self.snapshot.next_file_id - 1
    }

    fn note(&mut self, change: Change) {
        if !self.changes.contains(&change) {
            self.changes.push(change);
        }
    }

    /// Ends the current rows of a catalog table that meet a condition.
    fn end(&mut self, table: &str, condition: &str) -> Result<()> {
        self.sql.execute(&self.ending(table, condition), &[])
    }

    fn ending(&self, table: &str, condition: &str) -> String {
        let snapshot = self.snapshot.id;
        format!(
            "UPDATE {table} SET end_snapshot = {snapshot} WHERE end_snapshot IS NULL AND {condition}"
        )
    }
}

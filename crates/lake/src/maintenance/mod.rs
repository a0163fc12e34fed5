//! Keeps a lake quick and small. No step changes what any remaining snapshot reads.
//!
//! Each step commits by itself, table by table, apart from the transaction that asked for it.

pub mod cleanup;
pub mod compact;
pub mod expire;
pub mod flush;
pub mod refresh;

use std::collections::BTreeMap;
use std::sync::Arc;

use thalweg_files::Files;
use thalweg_functions::parse;
use thalweg_plan::{ErrorKind, Result, error};

use crate::catalog::files::FileHistory;
use crate::catalog::options::Options;
use crate::catalog::snapshots;
use crate::catalog::sql::Purpose;
use crate::commit::{self, TableWrite};
use crate::data::read_deletes;
use crate::indexes::upkeep;
use crate::model::{NewFile, ObjectId, SnapshotId};
use crate::objects::Table;
use crate::rows::keys;
use crate::{Host, Lake, Transaction};

/// One step on one table.
pub struct Job<'a> {
    transaction: Transaction,
    table: Arc<Table>,
    options: Options,
    host: &'a dyn Host,
    write: TableWrite,
}

impl<'a> Job<'a> {
    /// `None` if the table has been dropped.
    pub fn start(lake: &Arc<Lake>, table: ObjectId, host: &'a dyn Host) -> Result<Option<Job<'a>>> {
        let mut transaction = lake.begin()?;
        let Some(table) = transaction.objects.tables.get(&table).cloned() else { return Ok(None) };
        table.check_writable()?;
        let write = TableWrite { table: table.clone(), ..TableWrite::default() };
        Ok(Some(Job { options: transaction.options()?, transaction, table, host, write }))
    }

    fn lake(&self) -> &Arc<Lake> {
        &self.transaction.lake
    }

    /// Numbers new files, and has them removed unless the job commits.
    fn adopt(&mut self, files: Vec<NewFile>) -> &mut [NewFile] {
        let first = self.write.files.len();
        for mut new in files {
            self.transaction.written.push(new.file.path.clone());
            (new.file.id, new.file.row_id_start) = (-1 - self.write.files.len() as i64, None);
            self.write.files.push(new);
        }
        &mut self.write.files[first..]
    }

    fn commit(mut self) -> Result<()> {
        self.transaction.describe_maintenance(&self.table.name)?;
        upkeep::run(&mut self.transaction, &|table| table == self.table.id, self.host)?;
        commit::run(&mut self.transaction, &mut [self.write], self.host)
    }
}

/// The tables that maintenance of a whole schema, or of the whole lake, takes in.
pub fn tables_to_maintain(
    transaction: &mut Transaction,
    schema: Option<&str>,
) -> Result<Vec<Arc<Table>>> {
    let schema = schema.map(|name| transaction.schema(name)).transpose()?;
    let (options, mut tables) = (transaction.options()?, Vec::new());
    for table in transaction.base.own_tables() {
        if schema.as_ref().is_none_or(|schema| schema.id == table.schema)
            && table.check_writable().is_ok()
            && options.get("auto_compact", table)? != Some(false)
        {
            tables.extend(with_indexes(transaction, table));
        }
    }
    Ok(tables)
}

/// Maintenance takes a table's indexes along.
pub fn with_indexes(transaction: &Transaction, table: &Arc<Table>) -> Vec<Arc<Table>> {
    let indexes = transaction.base.indexes_on(table.id).map(|(stored, _)| stored);
    [table].into_iter().chain(indexes.filter(|it| it.check_writable().is_ok())).cloned().collect()
}

/// Runs every step, as the lake's options have it.
pub fn checkpoint(lake: &Arc<Lake>, host: &dyn Host) -> Result<()> {
    refresh::run(lake, None, false, host)?;
    let mut transaction = lake.begin()?;
    let (tables, options) = (tables_to_maintain(&mut transaction, None)?, transaction.options()?);
    let each = |step: &dyn Fn(Job) -> Result<()>| {
        tables.iter().try_for_each(|table| Job::start(lake, table.id, host)?.map_or(Ok(()), step))
    };
    each(&|job| match flush::run(job, false) {
        // A value that Parquet cannot hold, such as a negative interval, is safe where it is.
        Err(error) if error.kind() == ErrorKind::OutOfRange => Ok(()),
        outcome => outcome.map(drop),
    })?;
    if let Some(time) = cutoff(&options, "expire_older_than")? {
        expire::run(lake, &|snapshot| snapshot.time < time, false)?;
    }
    each(&|job| compact::merge(job, &compact::Request::default()).map(drop))?;
    each(&|job| compact::rewrite(job, &compact::Request::default()).map(drop))?;
    each(&recheck_keys)?;
    cleanup::old_files(lake, None, false)?;
    cleanup::own_orphans(lake).map(drop)
}

/// Lets the optimizer trust keys again that still hold after another program's inserts.
fn recheck_keys(mut job: Job) -> Result<()> {
    let version = job.transaction.version(&job.table)?;
    if version.keys_hold()
        || keys::find_violation(job.host, &job.table, version.source()?)?.is_some()
    {
        return Ok(());
    }
    let mut sql = job.lake().pool.begin(Purpose::Write)?;
    keys::mark_checked(&mut *sql, job.table.id, job.transaction.snapshot.id)?;
    sql.commit()?;
    job.lake().forget_version(job.table.id);
    Ok(())
}

/// The time that lies an option's interval back.
pub fn cutoff(options: &Options, key: &str) -> Result<Option<i64>> {
    let Some(text) = options.global(key).filter(|text| !text.is_empty()) else { return Ok(None) };
    let age = parse::interval(text.as_bytes())
        .ok_or_else(|| error!(Io, "the lake's option {key} has the bad value '{text}'"))?;
    Ok(Some(snapshots::now().saturating_sub(age.rank().try_into().unwrap_or(i64::MAX))))
}

/// Each deleted position of a file, and the snapshot that deleted it.
pub fn deletions(
    store: &Files,
    file: &FileHistory,
    host: &dyn Host,
) -> Result<BTreeMap<u64, SnapshotId>> {
    let mut deletions = BTreeMap::new();
    let mut note = |(position, snapshot): (u64, SnapshotId)| {
        let earliest = deletions.entry(position).or_insert(snapshot);
        *earliest = snapshot.min(*earliest);
    };
    for delete_file in &file.delete_files {
        read_deletes(store, delete_file, &host.query())?.into_iter().for_each(&mut note);
    }
    file.inlined_deletes.iter().copied().for_each(note);
    Ok(deletions)
}

//! Takes one statement's changes to a table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use thalweg_exec::{Reservation, SourceScan, wait};
use thalweg_plan::{DataType, Result, error};
use thalweg_vector::{Batch, Ints, Mask, Selection, Vector};

use super::TableVersion;
use super::edits::{Edits, append, is_provisional, row_ids};
use super::keys::{self, NewKeys};
use super::reading::{Within, open_scan, source_of};
use super::writing::{Clustering, Shape};
use crate::catalog::inlined;
use crate::catalog::options::Options;
use crate::data::TableWriter;
use crate::model::{Contents, Hidden};
use crate::{Host, Lake, Transaction};

/// Rows are named by the ordinals that a scan of the table gave them. An update is a delete and an
/// insert that keeps the row's id.
pub struct Editor<'a> {
    host: &'a dyn Host,
    lake: Arc<Lake>,
    version: Arc<TableVersion>,
    options: Options,
    inlining_limit: usize,
    /// New rows, and updated ones, which bring their ids.
    sinks: [Sink; 2],
    keys: Vec<NewKeys>,
    deleted: Vec<i64>,
    is_truncated: bool,
    ids: RowIds,
    memory: Reservation,
}

/// Holds rows back for as long as they are few enough to inline.
#[derive(Default)]
struct Sink {
    waiting: Vec<Batch>,
    writer: Option<TableWriter>,
}

impl<'a> Editor<'a> {
    pub(crate) fn new(
        lake: Arc<Lake>,
        version: Arc<TableVersion>,
        options: Options,
        host: &'a dyn Host,
    ) -> Result<Editor<'a>> {
        let table = version.table();
        table.check_writable()?;
        Ok(Editor {
            host,
            inlining_limit: lake.inlining_limit(&options, table)?,
            sinks: Default::default(),
            keys: NewKeys::of(table, host),
            deleted: Vec::new(),
            is_truncated: false,
            ids: RowIds::default(),
            memory: host.query().memory.reservation("a change to a lake"),
            lake,
            options,
            version,
        })
    }

    pub fn add(&mut self, rows: Batch) -> Result<()> {
        self.version.estimates().count_changes(rows.rows);
        self.push(rows, None)
    }

    pub fn replace(&mut self, ordinals: &[i64], rows: Batch) -> Result<()> {
        let ids: Vec<i64> =
            ordinals.iter().map(|&ordinal| self.row_id(ordinal)).collect::<Result<_>>()?;
        self.delete(ordinals)?;
        // A row that has no id yet is simply inserted anew.
        let is_new = Mask::from_fn(ids.len(), |row| is_provisional(ids[row]));
        let [old, new] = [!is_new.clone(), is_new].map(Selection::new);
        self.push(rows.filter(&old), Some(Vector::from(Ints::narrowed(old.apply(&ids)))))?;
        self.push(rows.filter(&new), None)
    }

    pub fn delete(&mut self, ordinals: &[i64]) -> Result<()> {
        self.memory.grow(size_of_val(ordinals))?;
        self.deleted.extend(ordinals);
        self.version.estimates().count_changes(ordinals.len());
        Ok(())
    }

    /// Deletes all the rows that the table had before.
    pub fn truncate(&mut self) {
        self.is_truncated = true;
    }

    /// Checks the keys, and makes the changes a part of the transaction.
    pub fn finish(mut self, transaction: &mut Transaction) -> Result<()> {
        let mut edits = self.version.edits().clone();
        self.record_deletes(&mut edits)?;
        for has_ids in [false, true] {
            self.record_rows(has_ids, &mut edits, transaction)?;
        }
        let table = self.version.table();
        let mut version = self.version.with(table.clone(), edits.clone(), false);
        for key in &self.keys {
            key.check(self.host, table, &[version.source()?])?;
        }
        if self.version.keys_hold()
            || keys::find_violation(self.host, table, version.source()?)?.is_none()
        {
            version = self.version.with(table.clone(), edits, true);
        }
        transaction.put_version(version);
        Ok(())
    }

    fn push(&mut self, rows: Batch, ids: Option<Vector>) -> Result<()> {
        if rows.rows == 0 {
            return Ok(());
        }
        let mut rows = self.version.table().rounded(rows);
        self.keys.iter_mut().try_for_each(|key| key.add(&rows))?;
        let has_ids = ids.is_some();
        rows.columns.extend(ids);
        let sink = &mut self.sinks[usize::from(has_ids)];
        if let Some(writer) = &mut sink.writer {
            return writer.push(&rows);
        }
        self.memory.grow(rows.used_bytes())?;
        append(&mut sink.waiting, rows);
        if sink.waiting.iter().map(|rows| rows.rows).sum::<usize>() > self.inlining_limit {
            self.start_writing(has_ids)?;
        }
        Ok(())
    }

    fn start_writing(&mut self, has_ids: bool) -> Result<()> {
        let table = self.version.table();
        let mut shape = Shape { row_ids: has_ids, ..Shape::of(table) };
        if table.index.is_none() && self.options.get("sort_on_insert", table)? == Some(false) {
            shape.clustering = Clustering::default();
        }
        let sink = &mut self.sinks[usize::from(has_ids)];
        let writer = sink.writer.insert(shape.writer(&self.lake, &self.options, self.host)?);
        sink.waiting.drain(..).try_for_each(|rows| writer.push(&rows))
    }

    fn record_rows(
        &mut self,
        has_ids: bool,
        edits: &mut Edits,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let waiting = &self.sinks[usize::from(has_ids)].waiting;
        if !waiting.is_empty() {
            let mut rows = Batch::concat(waiting).detached();
            if inlined::can_hold(&self.version.table().columns, &rows, self.lake.pool.dialect()) {
                if !has_ids {
                    let first = edits.take_ids(rows.rows as u64);
                    rows.columns.push(
                        Ints::narrowed(Vec::from_iter(first..first + rows.rows as i64)).into(),
                    );
                }
                rows.columns.push(Vector::nulls(&DataType::BigInt, rows.rows));
                append(&mut edits.rows, rows);
                return Ok(());
            }
            self.start_writing(has_ids)?;
        }
        if let Some(writer) = self.sinks[usize::from(has_ids)].writer.take() {
            for new in writer.finish()? {
                transaction.written.push(new.file.path.clone());
                edits.add_file(new, has_ids);
            }
        }
        Ok(())
    }

    fn record_deletes(&mut self, edits: &mut Edits) -> Result<()> {
        if self.deleted.is_empty() && !self.is_truncated {
            return Ok(());
        }
        let contents = self.version.contents()?;
        let inlined_ids: Vec<i64> = contents.inlined.iter().flat_map(row_ids).collect();
        if self.is_truncated {
            edits.emptied.extend(contents.files.iter().map(|file| file.data.id));
            edits.delete_inlined(&inlined_ids.into_iter().collect());
            return Ok(());
        }
        self.deleted.sort_unstable();
        let (mut rest, mut start) = (&self.deleted[..], 0);
        for file in contents.files.iter() {
            let end = start + file.data.rows as i64;
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|&ordinal| ordinal < end));
            match own.len() as u64 {
                0 => {}
                all if all == file.data.rows => drop(edits.emptied.insert(file.data.id)),
                _ => edits.delete_positions(file.data.id, own.iter().map(|it| (it - start) as u64)),
            }
            start = end;
        }
        let ids = rest.iter().map(|ordinal| inlined_ids.get((ordinal - start) as usize).copied());
        edits.delete_inlined(&ids.collect::<Option<BTreeSet<_>>>().ok_or_else(no_such_row)?);
        Ok(())
    }

    fn row_id(&mut self, ordinal: i64) -> Result<i64> {
        if let Some(id) = self.ids.get(ordinal) {
            return Ok(id);
        }
        let bytes = self.ids.fetch(&self.lake, self.host, self.version.contents()?, ordinal)?;
        self.memory.grow(bytes)?;
        self.ids.get(ordinal).ok_or_else(no_such_row)
    }
}

/// The ids of the chunks of rows that a statement has updated.
#[derive(Default)]
struct RowIds {
    /// The ordinal of the first row of each file, and then that of the first inlined row.
    starts: Vec<i64>,
    /// By their first ordinals.
    chunks: BTreeMap<i64, Ints>,
}

impl RowIds {
    fn get(&self, ordinal: i64) -> Option<i64> {
        let (first, ids) = self.chunks.range(..=ordinal).next_back()?;
        let row = (ordinal - first) as usize;
        (row < ids.len()).then(|| ids.get(row) as i64)
    }

    /// Reads the chunk that has this ordinal, and returns its size.
    fn fetch(
        &mut self,
        lake: &Lake,
        host: &dyn Host,
        contents: &Contents,
        ordinal: i64,
    ) -> Result<usize> {
        if self.starts.is_empty() {
            self.starts.push(0);
            for (at, file) in contents.files.iter().enumerate() {
                self.starts.push(self.starts[at] + file.data.rows as i64);
            }
        }
        let at = self.starts.partition_point(|&start| start <= ordinal).saturating_sub(1);
        let (first, ids) = match contents.files.get(at) {
            None => (
                0,
                Ints::narrowed(Vec::from_iter(contents.inlined.iter().flat_map(row_ids))).into(),
            ),
            Some(file) => {
                let source = source_of(
                    &lake.store,
                    &contents.name,
                    Arc::default(),
                    vec![file.data.clone().into()],
                );
                let all = Arc::new(Within::default());
                let scan = open_scan(source, &[Hidden::RowId as usize], all, host.query())?;
                chunk_of_ids(&*scan, host, ordinal - self.starts[at])?
            }
        };
        self.chunks.insert(self.starts[at] + first, ids.ints().into_owned());
        Ok(ids.byte_size())
    }
}

/// The first position and the row ids of the chunk of a file that has `position`.
fn chunk_of_ids(scan: &dyn SourceScan, host: &dyn Host, position: i64) -> Result<(i64, Vector)> {
    let query = host.query();
    for morsel in 0..scan.morsel_count() {
        let mut reader = scan.open(morsel)?;
        while let Some(chunk) = wait(&query.interrupt, |context| reader.poll_chunk(context))? {
            if position < chunk.first_ordinal + chunk.rows.len() as i64 {
                return Ok((
                    chunk.first_ordinal,
                    reader.read(Hidden::RowId as usize, &chunk.rows)?,
                ));
            }
        }
    }
    Err(no_such_row())
}

fn no_such_row() -> thalweg_plan::Error {
    error!(Internal, "a changed row does not exist")
}

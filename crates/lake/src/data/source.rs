//! One version of a table, as a source.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use thalweg_exec::{Portable, Pruner, QueryContext, Reservation, ScanRequest, Source, SourceScan};
use thalweg_files::{
    Files, Member, Origin, ParquetFile, Parts, bounds_of_constant, for_each_chunk, scan_parts,
};
use thalweg_plan::{
    Bounds, DataType, Locality, Portion, Result, Storage, TableSchema, Value, bail,
};
use thalweg_vector::Mask;

use super::columns::{origins, position_of};
use super::inlined::InlinedRows;
use super::partition::PartitionFilter;
use super::read_deletes;
use super::statistics::promised;
use crate::model::{
    Column, Contents, DataFile, Hidden, LiveFile, ROW_ID_FIELD, SNAPSHOT_ID_FIELD, SnapshotId,
    UNCOMMITTED,
};

/// Its parts are the files, and then the batches of inlined rows. No file is opened, and no
/// column's statistics are fetched, before they are needed.
#[derive(Debug)]
pub struct TableSource {
    files: Files,
    contents: Contents,
    schema: Arc<TableSchema>,
    /// For each part, and then one for the end.
    first_ordinals: Vec<i64>,
    row_count: Option<u64>,
    /// For each file, unless the table does not say where they are.
    localities: Vec<Locality>,
    /// By column, and then by part.
    bounds: Vec<OnceLock<Vec<Bounds>>>,
    /// For each file that lacks some rows, those that it has.
    live: Vec<OnceLock<(Arc<Mask>, Reservation)>>,
}

impl TableSource {
    pub fn new(files: &Files, contents: Contents) -> Arc<TableSource> {
        let columns =
            contents.columns.iter().map(Column::field).chain(Hidden::ALL.map(Hidden::field));
        let (name, keys) = (contents.name.clone(), contents.keys.clone());
        let schema = TableSchema { name, columns: columns.collect(), keys };
        let inlined = contents.inlined.iter().map(|batch| batch.rows as u64);
        let mut first_ordinals = vec![0];
        for rows in contents.files.iter().map(|file| file.data.rows).chain(inlined.clone()) {
            first_ordinals.push(first_ordinals[first_ordinals.len() - 1] + rows as i64);
        }
        let counts = contents.files.iter().map(|file| live_rows(file, contents.snapshot));
        let placed = contents.files.iter().take_while(|_| !contents.places.is_empty());
        Arc::new(TableSource {
            localities: placed.map(|file| contents.places.locality_of(&file.data)).collect(),
            files: files.clone(),
            first_ordinals,
            row_count: counts.chain(inlined.map(Some)).sum(),
            bounds: schema.columns.iter().map(|_| OnceLock::new()).collect(),
            live: contents.files.iter().map(|_| OnceLock::new()).collect(),
            schema: Arc::new(schema),
            contents,
        })
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// The number of rows, for which it reads the lists of deletes that the catalog cannot add up.
    pub fn count_rows(&self, query: &Arc<QueryContext>) -> Result<u64> {
        let of_part = |part: usize| match self.contents.files.get(part) {
            Some(file) if let Some(rows) = live_rows(file, self.contents.snapshot) => Ok(rows),
            Some(_) => Ok(self.open_file(part, query)?.live.map_or(0, |live| live.count() as u64)),
            None => Ok(self.ordinals(part).count() as u64),
        };
        self.parts().map(of_part).sum()
    }

    /// The parts whose partitions do not rule them out.
    pub(super) fn candidates(&self, pruner: &dyn Pruner) -> Vec<usize> {
        let mut filter = PartitionFilter::new(&self.contents.columns, pruner);
        let may_match = |&part: &usize| {
            // An imported file's keys were taken from its path, and nobody has checked them.
            let file = self.contents.files.get(part).filter(|file| file.data.mapping.is_none());
            let partition = file.and_then(|file| file.data.partition.as_ref());
            !self.ordinals(part).is_empty() && partition.is_none_or(|it| filter.may_match(it))
        };
        self.parts().filter(may_match).collect()
    }

    fn parts(&self) -> Range<usize> {
        0..self.first_ordinals.len() - 1
    }

    fn hidden(&self, column: usize) -> Option<Hidden> {
        column.checked_sub(self.contents.columns.len()).map(|at| Hidden::ALL[at])
    }

    fn bounds_of_parts(&self, column: usize) -> &[Bounds] {
        self.bounds[column].get_or_init(|| {
            let mut bounds = self.bounds_of_files(column);
            bounds.extend(self.contents.inlined.iter().map(
                |rows| match rows.columns.get(column) {
                    Some(_) if self.schema.columns[column].ty.element().is_some() => {
                        Bounds::default()
                    }
                    Some(values) => super::statistics::measure(values.values()),
                    None => bounds_of_constant(&Value::Null),
                },
            ));
            bounds
        })
    }

    fn bounds_of_files(&self, column: usize) -> Vec<Bounds> {
        let files = self.contents.files.iter().map(|file| &*file.data);
        if let Some(hidden) = self.hidden(column) {
            return files.map(|file| hidden_bounds(hidden, file)).collect();
        }
        let column = &self.contents.columns[column];
        // Without statistics a scan only reads more.
        let stats = column.children.is_empty().then(|| self.contents.stats.column(column.id).ok());
        let stats = stats.flatten().unwrap_or_default();
        let bounds =
            |file: &DataFile| stats.get(&file.id).map(|it| promised(column, it, file.rows));
        files.map(|file| bounds(file).unwrap_or_default()).collect()
    }

    fn open_file(&self, part: usize, query: &Arc<QueryContext>) -> Result<Member> {
        let file = &self.contents.files[part];
        let DataFile { path, rows, bytes, .. } = &*file.data;
        let opened = self.files.open_stored(path, *bytes, &query.interrupt)?;
        if opened.row_count() != Some(*rows) {
            bail!(
                InvalidInput,
                "{path}: the file does not have the {rows} rows that the catalog counts"
            );
        }
        let fields = opened.fields();
        let mut origins =
            origins(&self.contents.columns, &file.data, &fields).map_err(|it| it.within(path))?;
        let own = |id| position_of(&fields, id).filter(|&at| fields[at].ty == DataType::BigInt);
        let (row_ids, snapshots) = (own(ROW_ID_FIELD), own(SNAPSHOT_ID_FIELD));
        origins.extend(Hidden::ALL.map(|hidden| {
            match hidden {
                Hidden::RowId => (row_ids.map(Origin::Stored))
                    .or(file.data.row_id_start.map(Origin::RowNumber))
                    .unwrap_or(Origin::Constant(Value::Null)),
                Hidden::Snapshot => {
                    snapshots.map_or(Origin::Constant(snapshot_value(&file.data)), Origin::Stored)
                }
                Hidden::FileName => Origin::Constant(Value::text(path)),
                Hidden::Position => Origin::RowNumber(0),
            }
        }));
        let live = match self.live[part].get() {
            _ if is_whole(file, self.contents.snapshot) => None,
            Some((live, _)) => Some(live.clone()),
            None => {
                let mut memory = query.memory.reservation("the deleted rows of a lake");
                memory.grow(*rows as usize / 8)?;
                let live = Arc::new(self.live_mask(file, &opened, snapshots, query)?);
                Some(self.live[part].get_or_init(|| (live, memory)).0.clone())
            }
        };
        Ok(Member { source: opened, origins, live })
    }

    /// `snapshots` is the file's column of the snapshots that inserted its rows.
    fn live_mask(
        &self,
        file: &LiveFile,
        opened: &Arc<ParquetFile>,
        snapshots: Option<usize>,
        query: &Arc<QueryContext>,
    ) -> Result<Mask> {
        let (now, DataFile { path, rows, .. }) = (self.contents.snapshot, &*file.data);
        let mut live = Mask::filled(*rows as usize, true);
        if let Some(column) = snapshots.filter(|_| is_partial(file.data.partial_max, now)) {
            for_each_chunk(opened.clone(), &[column], query, |batch, chunk| {
                let inserted = batch.columns[0].ints();
                let later = (0..batch.rows).filter(|&row| inserted.get(row) > now.into());
                later.for_each(|row| live.clear(chunk.first_ordinal as usize + row));
                Ok(())
            })?;
        }
        let listed = file.delete_file.as_ref().map(|it| read_deletes(&self.files, it, query));
        let listed = listed.transpose()?.unwrap_or_default().into_iter();
        let has_later = file.delete_file.as_ref().is_some_and(|it| is_partial(it.partial_max, now));
        let so_far = listed.filter(|&(_, snapshot)| !has_later || snapshot <= now).map(|it| it.0);
        for position in so_far.chain(file.deleted.iter().copied()) {
            if position >= *rows {
                bail!(
                    InvalidInput,
                    "{path}: row {position} is deleted, but the file has only {rows}"
                );
            }
            live.clear(position as usize);
        }
        Ok(live)
    }

    fn open_inlined(&self, batch: usize) -> Member {
        let rows = self.contents.inlined[batch].clone();
        let origin = |at| match at < rows.columns.len() {
            true => Origin::Stored(at),
            false => Origin::Constant(Value::Null),
        };
        let origins = (0..self.schema.columns.len()).map(origin).collect();
        Member {
            source: Arc::new(InlinedRows { schema: self.schema.clone(), rows }),
            origins,
            live: None,
        }
    }
}

/// Whether a file has entries of snapshots after `now`.
fn is_partial(partial_max: Option<SnapshotId>, now: SnapshotId) -> bool {
    partial_max.is_some_and(|last| last > now)
}

fn is_whole(file: &LiveFile, now: SnapshotId) -> bool {
    file.delete_file.is_none() && file.deleted.is_empty() && !is_partial(file.data.partial_max, now)
}

/// The number of rows, if the catalog alone tells it. Two lists of deletes may overlap.
fn live_rows(file: &LiveFile, now: SnapshotId) -> Option<u64> {
    let deleted = match &file.delete_file {
        _ if is_partial(file.data.partial_max, now) => return None,
        None => file.deleted.len() as u64,
        Some(listed) if file.deleted.is_empty() && !is_partial(listed.partial_max, now) => {
            listed.rows
        }
        Some(_) => return None,
    };
    file.data.rows.checked_sub(deleted)
}

fn snapshot_value(file: &DataFile) -> Value {
    match file.begin_snapshot {
        UNCOMMITTED => Value::Null,
        snapshot => Value::Int(snapshot.into()),
    }
}

/// A file may hold row ids and snapshots of its own, which only opening it shows.
fn hidden_bounds(hidden: Hidden, file: &DataFile) -> Bounds {
    match hidden {
        Hidden::RowId | Hidden::Snapshot => Bounds::default(),
        Hidden::FileName => bounds_of_constant(&Value::text(&file.path)),
        Hidden::Position => {
            Bounds { max: Some(Value::Int(file.rows.into())), ..bounds_of_constant(&Value::Int(0)) }
        }
    }
}

impl Parts for TableSource {
    fn are_open(&self) -> bool {
        false
    }

    fn file_count(&self) -> usize {
        self.contents.files.len()
    }

    fn ordinals(&self, part: usize) -> Range<i64> {
        self.first_ordinals[part]..self.first_ordinals[part + 1]
    }

    fn part_bounds(&self, part: usize, column: usize) -> Bounds {
        self.bounds_of_parts(column)[part].clone()
    }

    fn locality(&self, part: usize) -> Option<&Locality> {
        self.localities.get(part)
    }

    fn open(&self, part: usize, query: &Arc<QueryContext>) -> Result<Arc<Member>> {
        match part.checked_sub(self.file_count()) {
            None => self.open_file(part, query).map(Arc::new),
            Some(batch) => Ok(Arc::new(self.open_inlined(batch))),
        }
    }
}

impl Source for TableSource {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        self.row_count
    }

    fn estimate_rows(&self) -> f64 {
        let deleted = |file: &LiveFile| {
            file.delete_file.as_ref().map_or(0, |it| it.rows) + file.deleted.len() as u64
        };
        let stored = self.first_ordinals[self.parts().end] as u64;
        let guess = || stored.saturating_sub(self.contents.files.iter().map(deleted).sum());
        self.row_count.unwrap_or_else(guess) as f64
    }

    fn bounds(&self, column: usize) -> Bounds {
        let filled = self.parts().filter(|&part| !self.ordinals(part).is_empty());
        let each = filled.map(|part| self.part_bounds(part, column));
        each.reduce(|all, part| all.union(&part)).unwrap_or_default()
    }

    /// Each end must come from a part that still has all its rows. Bounds on text may be cut, on
    /// floats the wrong zero, and those of an imported file are only its writer's word.
    fn extremes(&self, column: usize) -> Option<(Value, Value)> {
        let is_exact = |&part: &usize| {
            let file = self.contents.files.get(part);
            !self.ordinals(part).is_empty()
                && file.is_none_or(|it| {
                    is_whole(it, self.contents.snapshot) && it.data.mapping.is_none()
                })
        };
        if self.contents.columns.get(column)?.ty.storage() != Storage::Int {
            return None;
        }
        let Bounds { min, max, .. } = self.bounds(column);
        let exact =
            || self.parts().filter(is_exact).map(|part| &self.bounds_of_parts(column)[part]);
        let occur = exact().any(|it| it.min == min) && exact().any(|it| it.max == max);
        min.zip(max).filter(|_| occur)
    }

    fn portable(&self) -> Option<&dyn Portable> {
        Some(self)
    }

    /// The first is the table's own locality, and has the inlined rows.
    fn portions(&self, pruner: &dyn Pruner) -> Vec<Portion> {
        let localities = [&self.contents.places.table.locality].into_iter().chain(&self.localities);
        let empty =
            |locality: &Locality| Portion { locality: locality.clone(), ..Portion::default() };
        let mut portions = localities.unique().map(empty).collect_vec();
        for part in self.candidates(pruner) {
            if pruner.may_match(&|column| self.part_bounds(part, column)) {
                let own = portions.iter().position(|it| Some(&it.locality) == self.locality(part));
                let portion = &mut portions[own.unwrap_or(0)];
                portion.files += usize::from(part < self.file_count());
                portion.rows += self.ordinals(part).count() as f64;
            }
        }
        portions
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        scan_parts(self.clone(), self.candidates(&*request.pruner), request)
    }
}

//! Writing rows as new data files.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use thalweg_exec::{Executor, Interrupt, QueryContext, Source};
use thalweg_files::{
    Destination, Draft, Files, Output, ParquetEncoding, ParquetFile, Partitions, StoredField,
};
use thalweg_plan::{Constant, DataType, Result, Transform, Value, error};
use thalweg_vector::{Batch, Vector};

use super::columns::bookkeeping;
use super::partition::{folder, folder_keys, key_text, partition_keys};
use super::statistics::{column_stats, contains_nan, for_each_leaf};
use super::{Order, new_path};
use crate::model::{
    Column, ColumnId, DataFile, NewFile, Partition, PartitionSpec, ROW_ID_FIELD, SNAPSHOT_ID_FIELD,
    UNCOMMITTED, WriteOptions,
};

const ROW_ID_NAME: &str = "_ducklake_internal_row_id";
pub(super) const SNAPSHOT_ID_NAME: &str = "_ducklake_internal_snapshot_id";

/// Gives the table's folder for a partition, with its last slash.
pub type FolderOf = dyn Fn(Option<&Partition>) -> String + Send + Sync;

#[derive(Clone)]
pub struct WriteSpec {
    pub folder: Arc<FolderOf>,
    pub columns: Arc<[Column]>,
    pub partition: Option<Arc<PartitionSpec>>,
    pub order: Option<Order>,
    pub options: WriteOptions,
    /// Whether rows come with their ids, after the table's columns.
    pub row_ids: bool,
    /// Whether rows come with the snapshots that inserted them, last.
    pub snapshots: bool,
}

/// If it is dropped unfinished, or fails to finish, its files are removed.
pub struct TableWriter {
    partitions: Partitions<TableFolder>,
    executor: Executor,
}

impl TableWriter {
    pub fn new(
        files: &Files,
        spec: WriteSpec,
        executor: Executor,
        query: Arc<QueryContext>,
    ) -> Result<TableWriter> {
        let position = |id: ColumnId| {
            let found = spec.columns.iter().position(|column| column.id == id);
            found.ok_or_else(|| error!(NotImplemented, "only whole columns can be partition keys"))
        };
        let keys = spec.partition.iter().flat_map(|partition| &partition.keys);
        let keys = keys.map(|key| Ok((key.transform.clone(), position(key.column)?)));
        let keys: Vec<(Transform, usize)> = keys.collect::<Result<_>>()?;
        let named: Vec<_> =
            keys.iter().map(|(transform, at)| (transform, &spec.columns[*at])).collect();
        let encoding = encoding(&spec)?;
        let folder = TableFolder {
            files: files.clone(),
            folder_keys: if spec.options.hive_folders { folder_keys(&named) } else { Vec::new() },
            keys,
            interrupt: query.interrupt.clone(),
            started: Mutex::default(),
            written: Mutex::default(),
            spec,
        };
        Ok(TableWriter { partitions: Partitions::parquet(folder, encoding, query), executor })
    }

    pub fn push(&mut self, rows: &Batch) -> Result<()> {
        let TableWriter { partitions, executor } = self;
        if partitions.add(rows)? { executor.install(|| partitions.deal()) } else { Ok(()) }
    }

    /// The files, synced, in the order of their keys and then of their rows.
    pub fn finish(self) -> Result<Vec<NewFile>> {
        let mut folder = self.executor.install(|| self.partitions.finish())?;
        folder.files.sync(folder.started.get_mut())?;
        folder.started.get_mut().clear();
        let mut written = std::mem::take(folder.written.get_mut());
        written.sort_by(|(a, _), (b, _)| a.compare(b));
        Ok(written.into_iter().map(|(_, file)| file).collect())
    }
}

fn encoding(spec: &WriteSpec) -> Result<ParquetEncoding> {
    let WriteOptions { compression, compression_level, row_group_rows, row_group_bytes, .. } =
        &spec.options;
    let mut columns = spec.columns.to_vec();
    columns.extend(spec.row_ids.then(|| bookkeeping(ROW_ID_FIELD, ROW_ID_NAME, DataType::BigInt)));
    columns.extend(
        spec.snapshots.then(|| bookkeeping(SNAPSHOT_ID_FIELD, SNAPSHOT_ID_NAME, DataType::BigInt)),
    );
    let ids: Vec<_> = columns.iter().flat_map(Column::flattened).map(|column| column.id).collect();
    let number = |number: i128| Constant { value: Value::Int(number), ty: DataType::BigInt };
    let mut options = vec![
        ("compression".to_owned(), Constant::text(compression)),
        ("row_group_size".to_owned(), number(*row_group_rows as i128)),
    ];
    let level = compression_level.filter(|_| compression == "zstd");
    options.extend(level.map(|level| ("compression_level".to_owned(), number(level.into()))));
    let encoding =
        ParquetEncoding::new(columns.iter().map(Column::field).collect(), &ids, &options)?;
    Ok(encoding.with_group_bytes(row_group_bytes.map_or(usize::MAX, |bytes| bytes as usize)))
}

struct TableFolder {
    files: Files,
    spec: WriteSpec,
    /// Each with the position of its column.
    keys: Vec<(Transform, usize)>,
    /// Empty if all files lie in the table's own folder.
    folder_keys: Vec<String>,
    interrupt: Interrupt,
    /// The paths to remove unless the writer finishes.
    started: Mutex<Vec<String>>,
    /// Each after the value that it sorts by.
    written: Mutex<Vec<(Value, NewFile)>>,
}

struct OpenFile {
    draft: Draft,
    rank: Value,
    file: DataFile,
    /// The leaves with a NaN, which Parquet's own statistics do not show.
    with_nan: HashSet<ColumnId>,
}

impl Destination for TableFolder {
    type File = OpenFile;

    fn split(&self, rows: Batch) -> Result<(Vec<Vector>, Batch)> {
        let key = |(transform, at): &(Transform, usize)| {
            partition_keys(transform, &self.spec.columns[*at], &rows.columns[*at])
        };
        Ok((self.keys.iter().map(key).collect::<Result<_>>()?, rows))
    }

    fn create(&self, keys: &[Value]) -> Result<(OpenFile, Output)> {
        let text = |((transform, at), key): (&(Transform, usize), &Value)| {
            key_text(transform, &self.spec.columns[*at], key)
        };
        let values: Vec<_> = self.keys.iter().zip(keys).map(text).collect();
        let partition =
            self.spec.partition.clone().map(|spec| Partition { spec, values: values.clone() });
        let mut place = (self.spec.folder)(partition.as_ref());
        place.extend(
            self.folder_keys.iter().zip(&values).map(|(key, value)| folder(key, value.as_deref())),
        );
        let path = new_path(&place, "");
        let (draft, output) = self.files.draft(&path)?;
        let mut started = self.started.lock();
        started.push(path.clone());
        let rank = keys.iter().cloned().chain([Value::Int(started.len() as i128)]);
        let file = DataFile { path, partition, begin_snapshot: UNCOMMITTED, ..DataFile::default() };
        let rank = Value::Struct(rank.collect());
        Ok((OpenFile { draft, rank, file, with_nan: HashSet::default() }, output))
    }

    fn sorts(&self) -> bool {
        self.spec.order.is_some()
    }

    fn order(&self, rows: &Batch) -> Result<Vec<u32>> {
        let own = Batch::new(rows.columns[..self.spec.columns.len()].to_vec(), rows.rows);
        self.spec.order.as_ref().map_or(Ok(Vec::new()), |order| order.sort(&own))
    }

    fn file_bytes(&self) -> u64 {
        self.spec.options.target_file_bytes
    }

    fn observe(&self, file: &mut OpenFile, rows: &[Batch]) {
        let has_floats = |column: &Column| column.flattened().iter().any(|it| it.ty.is_float());
        for (at, column) in self.spec.columns.iter().enumerate().filter(|(_, it)| has_floats(it)) {
            for batch in rows {
                for_each_leaf(column, &batch.columns[at], &mut |leaf, values| {
                    file.with_nan.extend(contains_nan(leaf, values).then_some(leaf.id));
                });
            }
        }
    }

    fn complete(&self, OpenFile { draft, rank, mut file, with_nan }: OpenFile) -> Result<()> {
        let stored = self.files.publish(draft, &self.interrupt)?;
        note_size(&mut file, &stored);
        let fields = stored.fields();
        if let Some(snapshots) = fields.last().filter(|_| self.spec.snapshots) {
            let bounds = stored.statistics(snapshots).bounds;
            let [min, max] = [bounds.min, bounds.max].map(|end| Some(end?.as_int()? as i64));
            (file.begin_snapshot, file.partial_max) = (min.unwrap_or(UNCOMMITTED), max);
        }
        let mut stats = Vec::new();
        let mut pairs: Vec<(&Column, &StoredField)> =
            self.spec.columns.iter().zip(fields).rev().collect();
        while let Some((column, field)) = pairs.pop() {
            pairs.extend(column.children.iter().zip(&field.children).rev());
            if column.children.is_empty() {
                let has_nan = Some(with_nan.contains(&column.id));
                stats.push((column.id, column_stats(column, &stored.statistics(field), has_nan)));
            }
        }
        self.written.lock().push((rank, NewFile { file, stats }));
        Ok(())
    }
}

pub(super) fn note_size(file: &mut DataFile, stored: &ParquetFile) {
    file.rows = stored.row_count().unwrap_or_default();
    file.bytes = stored.byte_len();
    file.footer_bytes = Some(stored.footer_len());
}

impl Drop for TableFolder {
    fn drop(&mut self) {
        // What cannot be removed now is an orphan, which maintenance finds.
        _ = self.files.remove(self.started.get_mut());
    }
}

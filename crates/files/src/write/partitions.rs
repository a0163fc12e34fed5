//! Writing a folder for each combination of some columns' values.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use thalweg_exec::QueryContext;
use thalweg_functions::cast;
use thalweg_plan::{DataType, Field, Result, Value, bail, error};
use thalweg_vector::ops::{Interner, canonical_bytes};
use thalweg_vector::{Batch, Data, Vector};

use super::staging::{IfNotEmpty, StagedFolder};
use super::{Encoder, Encoding, Pending};
use crate::access::AccessPolicy;
use crate::options::{Options, texts};
use crate::set::folder_name;

/// Past this many, the file that was opened first is finished, and its partition gets another.
const MOST_OPEN_FILES: usize = 100;

/// TUNING: rows are sorted into partitions this many at a time, so that the pieces are not tiny.
const SORTED_ROWS: usize = 64 << 10;

pub(super) struct Partitioning {
    keys: Vec<(usize, Field)>,
    /// The positions of the columns that the files hold.
    stored: Vec<usize>,
    mode: IfNotEmpty,
}

impl Partitioning {
    pub fn parse(options: &mut Options, columns: &[Field]) -> Result<Option<Partitioning>> {
        let modes = [
            ("overwrite", IfNotEmpty::Overwrite),
            ("overwrite_or_ignore", IfNotEmpty::Merge),
            ("append", IfNotEmpty::Append),
        ];
        let mut mode = IfNotEmpty::Fail;
        for (name, chosen) in modes {
            if options.is_on(name)? && std::mem::replace(&mut mode, chosen) != IfNotEmpty::Fail {
                bail!(Binder, "OVERWRITE, OVERWRITE_OR_IGNORE and APPEND exclude each other");
            }
        }
        let Some(names) = options.parsed(&["partition_by"], "names of columns", texts)? else {
            if mode == IfNotEmpty::Append {
                bail!(Binder, "APPEND adds files to a folder, and so needs PARTITION_BY");
            }
            return Ok(None);
        };
        let key = |name: &String| {
            let found = columns.iter().position(|column| column.name.eq_ignore_ascii_case(name));
            found.map(|at| (at, columns[at].clone())).ok_or_else(|| {
                error!(Binder, "there is no column \"{name}\" to partition by")
                    .suggest(name, columns.iter().map(|column| &column.name))
            })
        };
        let keys = names.iter().map(key).collect::<Result<Vec<_>>>()?;
        let keeps_keys = options.is_on("write_partition_columns")?;
        let is_stored = |at: &usize| keeps_keys || keys.iter().all(|(key, _)| key != at);
        let stored: Vec<usize> = (0..columns.len()).filter(is_stored).collect();
        if stored.is_empty() {
            return Err(error!(Binder, "no column is left for the files")
                .with_hint("add WRITE_PARTITION_COLUMNS"));
        }
        Ok(Some(Partitioning { keys, stored, mode }))
    }

    pub fn stored_columns(&self, columns: &[Field]) -> Vec<Field> {
        self.stored.iter().map(|&at| columns[at].clone()).collect()
    }
}

pub(super) struct Partitions {
    by: Partitioning,
    encoding: Arc<dyn Encoding>,
    query: Arc<QueryContext>,
    unsorted: Pending,
    /// Numbers the combinations of keys, and so the partitions.
    numbers: Interner,
    partitions: Vec<Partition>,
    /// The partitions that have an encoder, the earliest first.
    open: VecDeque<usize>,
    folder: StagedFolder,
}

struct Partition {
    folder: PathBuf,
    pending: Pending,
    encoder: Option<Box<dyn Encoder>>,
    next_file: usize,
}

impl Partitions {
    pub fn new(
        path: &Path,
        by: Partitioning,
        encoding: Arc<dyn Encoding>,
        policy: AccessPolicy,
        query: Arc<QueryContext>,
    ) -> Result<Partitions> {
        let (folder, unsorted) =
            (StagedFolder::create(path, by.mode, policy)?, Pending::new(&query));
        let (numbers, partitions, open) = Default::default();
        Ok(Partitions { by, encoding, query, unsorted, numbers, partitions, open, folder })
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.unsorted.add(batch)?;
        let Pending { rows, memory, most_bytes, .. } = &self.unsorted;
        if *rows >= SORTED_ROWS || memory.bytes() > most_bytes / 2 {
            self.distribute()
        } else {
            Ok(())
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.distribute()?;
        for number in self.open.clone().into_iter().chain(0..self.partitions.len()) {
            self.flush(number)?;
            self.close(number)?;
        }
        self.folder.commit()
    }

    fn distribute(&mut self) -> Result<()> {
        let unsorted = std::mem::replace(&mut self.unsorted, Pending::new(&self.query));
        if unsorted.rows == 0 {
            return Ok(());
        }
        let batch = Batch::concat(&unsorted.batches);
        let as_text =
            |(at, key): &(usize, Field)| cast(&batch.columns[*at], &key.ty, &DataType::Varchar);
        let keys: Arc<[Vector]> = self.by.keys.iter().map(as_text).collect::<Result<_>>()?;
        let combinations = canonical_bytes(&Vector::new(Data::Struct(keys.clone()), batch.rows));
        let mut members: HashMap<usize, Vec<u32>> = HashMap::default();
        for (row, number) in self.numbers.intern_all(&combinations).into_iter().enumerate() {
            if number as usize == self.partitions.len() {
                self.add_partition(keys.iter().map(|key| key.value(row)));
            }
            members.entry(number as usize).or_default().push(row as u32);
        }
        let stored = batch.project(&self.by.stored);
        for (number, rows) in members {
            self.partitions[number].pending.add(&stored.take(&rows))?;
            let Pending { rows, memory, most_bytes, .. } = &self.partitions[number].pending;
            if *rows >= self.encoding.group_rows() || memory.bytes() > most_bytes / 2 {
                self.flush(number)?;
            }
        }
        self.relieve(self.query.memory.limit() / 3)
    }

    fn add_partition(&mut self, values: impl Iterator<Item = Value>) {
        let names = self
            .by
            .keys
            .iter()
            .zip(values)
            .map(|((_, key), value)| folder_name(&key.name, value.as_str()));
        let pending = Pending::new(&self.query);
        self.partitions.push(Partition {
            folder: names.collect(),
            pending,
            encoder: None,
            next_file: 0,
        });
    }

    /// If more than `most_bytes` wait, writes the largest partitions until half as much does.
    fn relieve(&mut self, most_bytes: usize) -> Result<()> {
        let mut sizes: Vec<_> =
            self.partitions.iter().map(|it| it.pending.memory.bytes()).zip(0..).collect();
        let mut total: usize = sizes.iter().map(|(bytes, _)| bytes).sum();
        if total <= most_bytes {
            return Ok(());
        }
        sizes.sort_unstable_by_key(|&(bytes, _)| Reverse(bytes));
        for (bytes, number) in sizes {
            if total > most_bytes / 2 {
                self.flush(number)?;
                total -= bytes;
            }
        }
        Ok(())
    }

    fn flush(&mut self, number: usize) -> Result<()> {
        self.query.interrupt.check()?;
        if self.partitions[number].pending.rows == 0 {
            return Ok(());
        }
        if self.partitions[number].encoder.is_none() && self.open.len() == MOST_OPEN_FILES {
            self.close(self.open[0])?;
        }
        let Partition { folder, pending, encoder, next_file } = &mut self.partitions[number];
        let encoder = match encoder {
            Some(encoder) => encoder,
            None => {
                let name = |file: usize| format!("data_{file}.{}", self.encoding.extension());
                let file = self.folder.create_file(folder, next_file, name)?;
                self.open.push_back(number);
                encoder.insert(self.encoding.clone().start(file)?)
            }
        };
        pending.write_all(&mut **encoder)
    }

    fn close(&mut self, number: usize) -> Result<()> {
        self.open.retain(|&open| open != number);
        self.partitions[number].encoder.take().map_or(Ok(()), Encoder::finish)
    }
}

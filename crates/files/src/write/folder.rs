//! `PARTITION_BY`: a folder for each combination of some columns' values.

use std::path::PathBuf;

use foldhash::HashMap;
use parking_lot::Mutex;
use thalweg_functions::cast;
use thalweg_plan::{DataType, Field, Result, Value, bail, error};
use thalweg_vector::{Batch, Vector};

use super::staging::{IfNotEmpty, StagedFolder};
use super::{Destination, Output};
use crate::options::{Options, texts};
use crate::set::folder_name;

pub(super) struct Partitioning {
    keys: Vec<(usize, Field)>,
    /// The positions of the columns that the files hold.
    stored: Vec<usize>,
    pub mode: IfNotEmpty,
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

pub(super) struct HiveFolder {
    by: Partitioning,
    extension: String,
    /// Beside it, the number of each subfolder's next file.
    staged: Mutex<(StagedFolder, HashMap<PathBuf, usize>)>,
}

impl HiveFolder {
    pub fn new(by: Partitioning, extension: String, staged: StagedFolder) -> HiveFolder {
        HiveFolder { by, extension, staged: Mutex::new((staged, HashMap::default())) }
    }

    pub fn commit(self) -> Result<()> {
        self.staged.into_inner().0.commit()
    }
}

impl Destination for HiveFolder {
    type File = ();

    fn split(&self, rows: Batch) -> Result<(Vec<Vector>, Batch)> {
        let as_text =
            |(at, key): &(usize, Field)| cast(&rows.columns[*at], &key.ty, &DataType::Varchar);
        let keys = self.by.keys.iter().map(as_text).collect::<Result<_>>()?;
        Ok((keys, rows.project(&self.by.stored)))
    }

    fn create(&self, keys: &[Value]) -> Result<((), Output)> {
        let names = self.by.keys.iter().zip(keys);
        let folder: PathBuf =
            names.map(|((_, key), value)| folder_name(&key.name, value.as_str())).collect();
        let (staged, next_files) = &mut *self.staged.lock();
        let name = |file: usize| format!("data_{file}.{}", self.extension);
        Ok(((), staged.create_file(&folder, next_files.entry(folder.clone()).or_default(), name)?))
    }
}

//! A database's way to files.

use std::sync::Arc;

use parking_lot::RwLock;
use thalweg_exec::{Executor, Interrupt, MemoryBudget, QueryContext, Source, SourceTable};
use thalweg_plan::{Constant, DataType, Field, Result, TableCall, Value, bail};

use crate::access::{self, Access, AccessPolicy, PinnedFile};
use crate::cache::{ColumnCache, KeptFiles, TableCache};
use crate::csv::{self, CsvOptions};
use crate::format::Format;
use crate::json::{self, JsonOptions};
use crate::options::{Options, texts};
use crate::parquet::{ParquetFiles, ParquetOptions};
use crate::s3::{Object, Secrets, is_url};
use crate::set::{FileSet, SetOptions};
use crate::text::Opening;
use crate::write::{FileWriter, Syncer};

/// The access policy, the secrets and the caches of one database. A clone shares them.
#[derive(Clone, Debug)]
pub struct Files {
    policy: Arc<RwLock<Arc<AccessPolicy>>>,
    secrets: Arc<Secrets>,
    memory: Arc<MemoryBudget>,
    columns: Arc<ColumnCache>,
    tables: Arc<TableCache>,
    parquet: Arc<ParquetFiles>,
    kept: Arc<KeptFiles>,
    syncer: Arc<Syncer>,
}

impl Files {
    /// The table functions that [`call`](Self::call) answers.
    pub fn functions() -> impl Iterator<Item = &'static str> {
        Format::FUNCTIONS.into_iter().map(|(name, _)| name)
    }

    pub fn new(memory: Arc<MemoryBudget>) -> Files {
        // The budget takes memory back from caches in the order in which they were made.
        let columns = ColumnCache::new(memory.clone());
        let tables = TableCache::new(memory.clone());
        let kept = KeptFiles::new(memory.clone());
        let parquet = Arc::new(ParquetFiles::new(memory.clone(), columns.clone()));
        let (policy, secrets, syncer) = Default::default();
        Files { policy, secrets, memory, columns, tables, parquet, kept, syncer }
    }

    pub fn set_policy(&self, policy: AccessPolicy) {
        *self.policy.write() = Arc::new(policy);
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The most bytes that cached columns may take. By default it is half the memory limit.
    pub fn column_cache_size(&self) -> usize {
        self.columns.capacity()
    }

    /// Zero turns the cache off, and `None` restores the default.
    pub fn set_column_cache_size(&self, bytes: impl Into<Option<usize>>) {
        self.columns.set_capacity(bytes.into());
    }

    /// The table for `FROM 'name'`, or `None` if the name is not that of a data file.
    pub fn table_named(
        &self,
        name: &str,
        interrupt: &Interrupt,
    ) -> Result<Option<Arc<SourceTable>>> {
        let Some(format) = Format::of_path(name) else { return Ok(None) };
        let arguments = vec![Constant { value: Value::text(name), ty: DataType::Varchar }];
        self.call(&TableCall::new(format.function(), arguments), interrupt)
    }

    /// Calls one of the [`functions`](Self::functions), or answers `None` for any other. The same
    /// call gives the same table for as long as its files are unchanged.
    ///
    /// Files are opened in parallel, on the current rayon pool.
    pub fn call(
        &self,
        call: &TableCall,
        interrupt: &Interrupt,
    ) -> Result<Option<Arc<SourceTable>>> {
        let Some(format) = Format::of_function(&call.name) else { return Ok(None) };
        let patterns = match &call.arguments[..] {
            [only] => texts(only).unwrap_or_default(),
            _ => Vec::new(),
        };
        if patterns.is_empty() {
            bail!(Binder, "{} takes a path or a list of paths, and then named options", call.name);
        }
        let mut files = Vec::new();
        for pattern in &patterns {
            files.extend(self.list(pattern, format, interrupt)?);
        }
        let open = || self.open(call, format, &patterns, &files, interrupt).map(SourceTable::new);
        self.tables.get_or_open(call, &files, open).map(Some)
    }

    /// A writer for `COPY ... TO 'path'`. Call its methods on the rayon pool that it is to use.
    pub fn writer(
        &self,
        path: &str,
        columns: &[Field],
        options: &[(String, Constant)],
        executor: Executor,
        query: Arc<QueryContext>,
    ) -> Result<FileWriter> {
        FileWriter::create(self, path, columns, options, executor, query)
    }

    pub(crate) fn policy(&self) -> Arc<AccessPolicy> {
        self.policy.read().clone()
    }

    pub(crate) fn parquet(&self) -> &ParquetFiles {
        &self.parquet
    }

    pub(crate) fn kept(&self) -> &KeptFiles {
        &self.kept
    }

    pub(crate) fn syncer(&self) -> &Syncer {
        &self.syncer
    }

    pub(crate) fn object(&self, url: &str, access: Access) -> Result<Object> {
        Object::at(url, &self.secrets, &self.policy(), access)
    }

    pub(crate) fn list(
        &self,
        pattern: &str,
        format: Format,
        interrupt: &Interrupt,
    ) -> Result<Vec<PinnedFile>> {
        let is_data = |path: &str| Format::of_path(path) == Some(format);
        if is_url(pattern) {
            return access::list_objects(
                |url| self.object(url, Access::Read),
                pattern,
                is_data,
                interrupt,
            );
        }
        access::list(&self.policy(), pattern, is_data, interrupt)
    }

    fn open(
        &self,
        call: &TableCall,
        format: Format,
        patterns: &[String],
        files: &[PinnedFile],
        interrupt: &Interrupt,
    ) -> Result<Arc<dyn Source>> {
        let mut options = Options::new(&call.options);
        let mut set = SetOptions::parse(&mut options)?;
        let opening = Opening { memory: &self.memory, cache: &self.columns, interrupt };
        let sources = match format {
            Format::Parquet => {
                set.has_row_numbers = options.is_on("file_row_number")?;
                let parquet = *set.parquet.insert(ParquetOptions::parse(&mut options)?);
                options.finish(&call.name)?;
                access::for_each_file(files, interrupt, |file| {
                    Ok(self.parquet.open(file, parquet, interrupt)? as _)
                })?
            }
            Format::Csv => {
                let csv = CsvOptions::parse(&mut options, files.len())?;
                options.finish(&call.name)?;
                csv::open(files, &csv, &opening)?
            }
            Format::Json => {
                let json = JsonOptions::parse(&mut options, files.len())?;
                options.finish(&call.name)?;
                json::open(files, &json, &opening)?
            }
        };
        Ok(Arc::new(FileSet::new(patterns.join(", "), files, sources, &set)?))
    }
}

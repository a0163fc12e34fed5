//! The files of a list or a pattern as one table, whatever their format.

mod columns;
mod excerpt;
mod hive;
mod member;
mod portable;
mod scan;

pub(crate) use columns::{common_type, distinct_names};
pub use excerpt::{Outline, portable_parts};
pub use hive::{folder_name, folder_values};
pub use member::*;
pub use scan::{Parts, scan_parts};

use std::iter::{once, repeat};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use thalweg_exec::{Portable, QueryContext, ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, DataType, Field, Result, TableSchema, Value, bail};

use self::hive::HiveOptions;
use self::portable::ParquetPins;
use crate::access::PinnedFile;
use crate::options::Options;
use crate::parquet::ParquetOptions;

/// The room that a file's row ordinals get if its rows have not been counted.
const UNCOUNTED_ORDINALS: i64 = 1 << 42;

/// The options that every reader takes.
#[derive(Debug)]
pub(crate) struct SetOptions {
    union_by_name: bool,
    /// Whether to add each row's position in its file. The format must know it.
    pub has_row_numbers: bool,
    /// Set if the files are Parquet.
    pub parquet: Option<ParquetOptions>,
    hive: HiveOptions,
    /// The name of the column for each row's file.
    filename: Option<String>,
}

impl SetOptions {
    pub fn parse(options: &mut Options) -> Result<SetOptions> {
        let filename =
            options.parsed(&["filename"], "true, false or a name", |given| match &given.value {
                Value::Int(is_on) => Some((*is_on != 0).then(|| "filename".to_owned())),
                name => Some(Some(name.as_str()?.to_owned())),
            })?;
        Ok(SetOptions {
            has_row_numbers: false,
            parquet: None,
            hive: HiveOptions::parse(options)?,
            union_by_name: options.is_on("union_by_name")?,
            filename: filename.flatten(),
        })
    }
}

#[derive(Debug)]
pub(crate) struct FileSet {
    schema: TableSchema,
    members: Vec<Arc<Member>>,
    /// For each member, and then one for the end.
    first_ordinals: Vec<i64>,
    bounds: Vec<OnceLock<Bounds>>,
    is_on_network: bool,
    pins: Option<ParquetPins>,
}

impl FileSet {
    pub fn new(
        name: String,
        files: &[PinnedFile],
        sources: Vec<Arc<dyn Source>>,
        options: &SetOptions,
    ) -> Result<FileSet> {
        let (columns, origins) = columns::unite(&sources, options.union_by_name)?;
        let room =
            |it: &Arc<dyn Source>| it.row_count().map_or(UNCOUNTED_ORDINALS, |rows| rows as i64);
        let ends = sources.iter().scan(0_i64, |end, source| {
            *end = end.saturating_add(room(source));
            Some(*end)
        });
        let first_ordinals = once(0).chain(ends).collect();
        let members = sources.into_iter().zip(origins);
        let mut set = FileSet {
            schema: TableSchema { name, columns, keys: Vec::new() },
            members: members
                .map(|(source, origins)| Arc::new(Member { source, origins, live: None }))
                .collect(),
            first_ordinals,
            bounds: Vec::new(),
            is_on_network: files.iter().any(PinnedFile::is_remote),
            pins: options.parquet.and_then(|options| {
                let files = files.iter().map(PinnedFile::portable).collect::<Option<_>>()?;
                Some(ParquetPins { options, files })
            }),
        };
        if options.has_row_numbers {
            set.add_column(
                Field::new("file_row_number", DataType::BigInt),
                repeat(Origin::RowNumber(0)),
            )?;
        }
        for (field, values) in options.hive.columns(files)? {
            // Files that store the column too know its type better.
            if !set.has_column(&field.name) {
                set.add_column(field, values.values().map(Origin::Constant))?;
            }
        }
        if let Some(name) = &options.filename {
            let paths = files.iter().map(|file| Value::text(&file.path().to_string_lossy()));
            set.add_column(Field::new(name, DataType::Varchar), paths.map(Origin::Constant))?;
        }
        if set.schema.columns.is_empty() {
            let nothing = repeat(Origin::Constant(Value::Null));
            set.add_column(Field::new("column0", DataType::Varchar), nothing)?;
        }
        set.bounds.resize_with(set.schema.columns.len(), OnceLock::new);
        Ok(set)
    }

    /// The members that may have rows.
    fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.members.len()).filter(|&part| self.members[part].source.row_count() != Some(0))
    }

    fn has_column(&self, name: &str) -> bool {
        self.schema.columns.iter().any(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// Adds a column that no file stores, with an origin for each.
    fn add_column(&mut self, field: Field, origins: impl Iterator<Item = Origin>) -> Result<()> {
        if self.has_column(&field.name) {
            bail!(
                Binder,
                "cannot add the column \"{}\": the files have one of that name",
                field.name
            );
        }
        self.schema.columns.push(field);
        self.members
            .iter_mut()
            .zip(origins)
            .for_each(|(member, origin)| Arc::make_mut(member).origins.push(origin));
        Ok(())
    }
}

impl Parts for FileSet {
    fn are_open(&self) -> bool {
        true
    }

    fn file_count(&self) -> usize {
        self.members.len()
    }

    fn ordinals(&self, part: usize) -> Range<i64> {
        self.first_ordinals[part]..self.first_ordinals[part + 1]
    }

    fn part_bounds(&self, part: usize, column: usize) -> Bounds {
        let member = &self.members[part];
        member.bounds(column, &self.schema.columns[column].ty, &|at| member.source.bounds(at))
    }

    fn open(&self, part: usize, _: &Arc<QueryContext>) -> Result<Arc<Member>> {
        Ok(self.members[part].clone())
    }
}

impl Source for FileSet {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn row_count(&self) -> Option<u64> {
        self.members.iter().map(|member| member.source.row_count()).sum()
    }

    fn estimate_rows(&self) -> f64 {
        self.members.iter().map(|member| member.source.estimate_rows()).sum()
    }

    fn bounds(&self, column: usize) -> Bounds {
        let of_all = || {
            let each = self.filled().map(|part| self.part_bounds(part, column));
            each.reduce(|all, file| all.union(&file)).unwrap_or_default()
        };
        self.bounds[column].get_or_init(of_all).clone()
    }

    fn extremes(&self, column: usize) -> Option<(Value, Value)> {
        let ty = &self.schema.columns[column].ty;
        let mut valued = self.filled().filter(|&part| !self.part_bounds(part, column).always_null);
        let are_exact = valued.all(|part| self.members[part].extremes(column, ty).is_some());
        let Bounds { min, max, .. } = self.bounds(column);
        min.zip(max).filter(|_| are_exact)
    }

    fn is_on_network(&self) -> bool {
        self.is_on_network
    }

    fn portable(&self) -> Option<&dyn Portable> {
        self.pins.is_some().then_some(self)
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        scan_parts(self.clone(), 0..self.members.len(), request)
    }
}

//! The files of a list or a pattern as one table, whatever their format.

mod columns;
mod hive;
mod scan;

pub(crate) use columns::{common_type, distinct_names};
pub(crate) use hive::folder_name;

use std::iter::repeat;
use std::sync::{Arc, OnceLock};

use thalweg_exec::{ScanRequest, Source, SourceScan};
use thalweg_plan::{Bounds, DataType, Field, Result, TableSchema, Value, bail};

use self::hive::HiveOptions;
use crate::access::PinnedFile;
use crate::options::Options;

/// The options that every reader takes.
#[derive(Debug)]
pub(crate) struct SetOptions {
    union_by_name: bool,
    /// Whether to add each row's position in its file. The format must know it.
    pub has_row_numbers: bool,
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
            hive: HiveOptions::parse(options)?,
            union_by_name: options.is_on("union_by_name")?,
            filename: filename.flatten(),
        })
    }
}

#[derive(Debug)]
pub(crate) struct FileSet {
    schema: TableSchema,
    members: Vec<Member>,
    bounds: Vec<OnceLock<Bounds>>,
}

#[derive(Debug)]
struct Member {
    source: Arc<dyn Source>,
    /// For each column of the set.
    origins: Vec<Origin>,
}

/// Where one file gets the values of a column.
#[derive(Clone, Debug)]
enum Origin {
    /// Its own column at this position, which may be of a narrower type.
    Stored(usize),
    Constant(Value),
    RowNumber,
}

impl FileSet {
    pub fn new(
        name: String,
        files: &[PinnedFile],
        sources: Vec<Arc<dyn Source>>,
        options: &SetOptions,
    ) -> Result<FileSet> {
        let (columns, origins) = columns::unite(&sources, options.union_by_name)?;
        let members = sources.into_iter().zip(origins);
        let mut set = FileSet {
            schema: TableSchema { name, columns, keys: Vec::new() },
            members: members.map(|(source, origins)| Member { source, origins }).collect(),
            bounds: Vec::new(),
        };
        if options.has_row_numbers {
            set.add_column(
                Field::new("file_row_number", DataType::BigInt),
                repeat(Origin::RowNumber),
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
            .for_each(|(member, origin)| member.origins.push(origin));
        Ok(())
    }
}

impl Member {
    /// The bounds of a column of type `ty`, given those of the file's own columns.
    fn bounds(&self, column: usize, ty: &DataType, stored: &dyn Fn(usize) -> Bounds) -> Bounds {
        match &self.origins[column] {
            Origin::Constant(Value::Null) => Bounds { always_null: true, ..Bounds::default() },
            Origin::Constant(value) => Bounds {
                min: Some(value.clone()),
                max: Some(value.clone()),
                never_null: true,
                always_null: false,
            },
            Origin::RowNumber => Bounds { never_null: true, ..Bounds::default() },
            &Origin::Stored(at) if columns::is_held_alike(self.stored_type(at), ty) => stored(at),
            &Origin::Stored(at) => Bounds { min: None, max: None, ..stored(at) },
        }
    }

    fn file_bounds(&self, column: usize, ty: &DataType) -> Bounds {
        self.bounds(column, ty, &|at| self.source.bounds(at))
    }

    fn stored_type(&self, at: usize) -> &DataType {
        &self.source.schema().columns[at].ty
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
            let filled = self.members.iter().filter(|member| member.source.row_count() != Some(0));
            let each =
                filled.map(|member| member.file_bounds(column, &self.schema.columns[column].ty));
            each.reduce(|all, file| all.union(&file)).unwrap_or_default()
        };
        self.bounds[column].get_or_init(of_all).clone()
    }

    fn scan(self: Arc<Self>, request: ScanRequest) -> Result<Box<dyn SourceScan>> {
        Ok(Box::new(scan::SetScan::new(self, &request)?))
    }
}

//! A lake's table functions, under DuckLake's names and arguments.

mod arguments;
mod change_feed;
mod copies;
mod listings;
mod procedures;

use itertools::Itertools;
use thalweg_plan::{DataType, Field, Result, TableCall, Value};
use thalweg_vector::Batch;

use self::arguments::Arguments;
pub use self::listings::metadata_table;
pub use crate::maintenance::checkpoint;
use crate::{Host, Transaction};

/// The rows of a function.
pub struct Listing {
    pub fields: Vec<Field>,
    pub batches: Vec<Batch>,
}

pub struct Function {
    /// Without the prefix `ducklake_`.
    pub name: &'static str,
    /// Whether it changes the lake.
    pub is_procedure: bool,
    /// The names of its options.
    options: &'static [&'static str],
    run: fn(Call) -> Result<Listing>,
}

struct Call<'a> {
    transaction: &'a mut Transaction,
    arguments: Arguments<'a>,
    host: &'a dyn Host,
}

const fn query(
    name: &'static str,
    options: &'static [&'static str],
    run: fn(Call) -> Result<Listing>,
) -> Function {
    Function { name, is_procedure: false, options, run }
}

const fn procedure(
    name: &'static str,
    options: &'static [&'static str],
    run: fn(Call) -> Result<Listing>,
) -> Function {
    Function { name, is_procedure: true, options, run }
}

const CLEANUP_OPTIONS: &[&str] = &["older_than", "cleanup_all", "dry_run"];

pub const FUNCTIONS: &[Function] = &[
    query("snapshots", &[], listings::snapshots),
    query("current_snapshot", &[], listings::current_snapshot),
    query("last_committed_snapshot", &[], listings::last_committed_snapshot),
    query("table_info", &[], listings::table_info),
    query("list_files", &["schema", "snapshot_version", "snapshot_time"], listings::list_files),
    query("indexes", &[], copies::indexes),
    query("places", &[], copies::places),
    query("options", &[], listings::options),
    query("settings", &[], listings::settings),
    query("table_changes", &[], change_feed::changes),
    query("table_insertions", &[], change_feed::insertions),
    query("table_deletions", &[], change_feed::deletions),
    procedure("set_option", &["schema", "table_name"], procedures::set_option),
    procedure("set_commit_message", &["extra_info"], procedures::set_commit_message),
    procedure(
        "add_data_files",
        &["schema", "allow_missing", "ignore_extra_columns", "hive_partitioning"],
        procedures::add_data_files,
    ),
    procedure("flush_inlined_data", &["schema_name", "table_name", "dry_run"], procedures::flush),
    procedure(
        "merge_adjacent_files",
        &["schema", "min_file_size", "max_file_size", "max_compacted_files", "order_by", "dry_run"],
        procedures::merge,
    ),
    procedure(
        "rewrite_data_files",
        &["schema", "delete_threshold", "rewrite_all", "order_by", "dry_run"],
        procedures::rewrite,
    ),
    procedure("refresh_indexes", &["schema", "dry_run"], copies::refresh_indexes),
    procedure("expire_snapshots", &["older_than", "versions", "dry_run"], procedures::expire),
    procedure("cleanup_old_files", CLEANUP_OPTIONS, procedures::cleanup_old_files),
    procedure("delete_orphaned_files", CLEANUP_OPTIONS, procedures::delete_orphaned_files),
];

impl Function {
    /// With its prefix, a function takes the name of its lake first.
    pub const PREFIX: &str = "ducklake_";

    pub fn find(name: &str) -> Option<&'static Function> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// Whether its change is committed with the transaction's. The others take effect at once.
    pub fn is_transactional(&self) -> bool {
        self.name == "add_data_files"
    }

    /// `schema` is where to look for a table that is named without one.
    pub fn call(
        &self,
        transaction: &mut Transaction,
        call: &TableCall,
        schema: &str,
        host: &dyn Host,
    ) -> Result<Listing> {
        let mut run = move || {
            let arguments = Arguments::new(call, self.options, schema)?;
            if self.is_procedure && !arguments.flag("dry_run")? {
                transaction.lake.check_writable()?;
            }
            (self.run)(Call { transaction, arguments, host })
        };
        run().map_err(|error| error.within(self.name))
    }
}

impl Listing {
    fn new(fields: &[(&str, DataType)], rows: &[Vec<Value>]) -> Listing {
        let types = fields.iter().map(|(_, ty)| ty.clone()).collect_vec();
        let fields = fields.iter().map(|(name, ty)| Field::new(*name, ty.clone())).collect();
        Listing { fields, batches: vec![Batch::from_rows(&types, rows)] }
    }
}

fn int(int: impl TryInto<i128>) -> Value {
    int.try_into().map_or(Value::Null, Value::Int)
}

fn optional<T>(value: Option<T>, convert: impl FnOnce(T) -> Value) -> Value {
    value.map_or(Value::Null, convert)
}

//! What a script may ask of the database that it runs in.

use std::io::Read;
use std::sync::Arc;

use regex::Regex;
use thalweg_plan::{Evaluator, Field, Functions, Query, Result, Table, TableCall, Value};

use crate::{Buckets, Source};

pub trait Host: Buckets {
    /// When the script began, in nanoseconds since the epoch.
    fn now(&self) -> i64;

    fn call_table_function(&self, call: &TableCall) -> Result<Arc<dyn Table>>;

    fn compile_regex(&self, pattern: &str) -> Result<Regex>;

    fn functions(&self) -> &dyn Functions;

    fn evaluator(&self) -> &dyn Evaluator;

    /// Fails once the user has interrupted the script.
    fn check_interrupt(&self) -> Result<()>;

    /// Runs a query, and hands over its rows in order.
    fn for_each_row(
        &self,
        query: Query,
        consume: &mut dyn FnMut(Vec<Value>) -> Result<()>,
    ) -> Result<()>;

    /// Fails unless the memory limit has room for so many more bytes.
    fn check_room(&self, bytes: usize) -> Result<()>;

    /// A table in memory with these values, which are given column by column.
    fn table(&self, name: &str, columns: Vec<(Field, Vec<Value>)>) -> Result<Arc<dyn Table>>;

    /// The `.flux` files in a folder, or none if that cannot be listed.
    fn flux_files(&self, folder: &str) -> Result<Vec<Source>>;

    fn open_file(&self, path: &str) -> Result<Box<dyn Read>>;

    /// Whether any line that starts after `offset` in a file starts with `mark`.
    fn has_line_starting(&self, path: &str, offset: u64, mark: u8) -> Result<bool>;

    /// Appends a query's rows to a table of another database, which is made if need be.
    fn append_remotely(&self, database: &Remote, table: &str, rows: Query) -> Result<()>;

    /// The lines of a query's plan.
    fn explain(&self, query: Query, request: ExplainRequest) -> Result<Vec<String>>;
}

/// Where another database is.
pub struct Remote {
    /// The TYPE of ATTACH: `sqlite`, `mysql` or `postgres`.
    pub kind: &'static str,
    /// A path or a connection string, as ATTACH takes it.
    pub address: String,
}

#[derive(Clone, Copy, Debug)]
pub struct ExplainRequest {
    pub stage: Stage,
    pub format: PlanFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// As it was lowered.
    Logical,
    /// After the optimizer's rewrites, and before it chooses methods.
    Optimized,
    Physical,
    /// The physical plan and its pipelines, with the rows and the time of each in a real run.
    Profile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanFormat {
    Text,
    Json,
    Mermaid,
}

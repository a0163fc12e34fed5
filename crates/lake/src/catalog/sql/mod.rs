//! Talks SQL to the database that holds a catalog, whichever it is.

mod cell;
mod pool;
mod postgres;
mod sqlite;

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use thalweg_exec::Interrupt;
use thalweg_net::postgres::Server;
use thalweg_plan::Result;

pub use self::cell::{Cell, FromRow};
pub(crate) use self::cell::{cells, record};
pub use self::pool::{Lease, Pool};

/// How long to wait for another writer to release the catalog.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres { server: Box<Server>, schema: Option<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Sees one state of the catalog throughout.
    Read,
    /// Keeps all other writers out.
    Write,
    /// As `Write`, before the catalog's tables exist.
    Create,
}

/// One connection. Parameters are written `?`.
pub trait Driver: Send {
    fn dialect(&self) -> Dialect;

    fn query(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<Vec<Cell>>>;

    /// The statement may wait for the next query or the commit, which then reports its error.
    fn execute(&mut self, sql: &str, parameters: &[Cell]) -> Result<()>;

    /// Adds rows that have a value for each of the table's columns.
    fn insert(&mut self, table: &str, rows: Vec<Vec<Cell>>) -> Result<()>;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    /// The names and declared types of a table's columns.
    fn columns(&mut self, table: &str) -> Result<Vec<(String, String)>>;

    fn begin(&mut self, purpose: Purpose) -> Result<()>;

    /// Begins to write. If the driver can, it gives up waiting for other writers on an interrupt.
    fn lock(&mut self, _: &Interrupt) -> Result<()> {
        self.begin(Purpose::Write)
    }

    fn commit(&mut self) -> Result<()>;

    /// Whether the commit that has just failed may have taken effect all the same.
    fn is_in_doubt(&self) -> bool;

    /// Rolls back any open transaction, and tells whether the connection can be used again.
    fn reset(&mut self) -> bool;
}

pub type Sql = dyn Driver;

impl Sql {
    pub fn rows<R: FromRow>(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<R>> {
        self.query(sql, parameters)?.into_iter().map(R::from_row).collect()
    }

    pub fn row<R: FromRow>(&mut self, sql: &str, parameters: &[Cell]) -> Result<Option<R>> {
        Ok(self.rows(sql, parameters)?.pop())
    }

    pub fn insert_row(&mut self, table: &str, row: Vec<Cell>) -> Result<()> {
        self.insert(table, vec![row])
    }

    /// Runs `statement`, which ends in `IN`, on a list of ids.
    pub fn execute_in(
        &mut self,
        statement: &str,
        ids: impl IntoIterator<Item = i64>,
    ) -> Result<()> {
        match ids.into_iter().join(",") {
            list if list.is_empty() => Ok(()),
            list => self.execute(&format!("{statement} ({list})"), &[]),
        }
    }
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

//! Talks SQL to the database that holds a catalog, whichever it is.

mod cell;
mod postgres;
mod sqlite;

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use parking_lot::Mutex;
use thalweg_net::postgres::Server;
use thalweg_plan::Result;

pub use self::cell::{Cell, FromRow};
pub(crate) use self::cell::{cells, record};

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

/// The connections to one catalog. None is held between statements, so that an open transaction of
/// the lake blocks nobody.
pub struct Pool {
    pub location: Location,
    pub read_only: bool,
    idle: Mutex<Vec<Box<Sql>>>,
}

impl Pool {
    pub fn new(location: Location, read_only: bool) -> Pool {
        Pool { location, read_only, idle: Mutex::default() }
    }

    pub fn dialect(&self) -> Dialect {
        match self.location {
            Location::Sqlite(_) => Dialect::Sqlite,
            Location::Postgres { .. } => Dialect::Postgres,
        }
    }

    pub fn connect(&self) -> Result<Lease<'_>> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop());
        let idle = idle.filter_map(|mut sql| sql.reset().then_some(sql)).next();
        let sql: Box<Sql> = match (idle, &self.location) {
            (Some(sql), _) => sql,
            (None, Location::Sqlite(path)) => Box::new(sqlite::Sqlite::open(path, self.read_only)?),
            (None, Location::Postgres { server, schema }) => {
                Box::new(postgres::Postgres::open(server, schema.as_deref())?)
            }
        };
        Ok(Lease { pool: self, sql: Some(sql) })
    }

    /// The last connection to a SQLite file folds its log into it, so that the file can be copied.
    pub fn close_idle(&self) {
        self.idle.lock().clear();
    }

    pub fn begin(&self, purpose: Purpose) -> Result<Lease<'_>> {
        let mut sql = self.connect()?;
        sql.begin(purpose)?;
        Ok(sql)
    }
}

/// A connection that returns to its pool, rolled back unless it was committed.
pub struct Lease<'a> {
    pool: &'a Pool,
    sql: Option<Box<Sql>>,
}

impl Deref for Lease<'_> {
    type Target = Sql;

    fn deref(&self) -> &Self::Target {
        self.sql.as_deref().expect("a lease has its connection until it is dropped")
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.sql.as_deref_mut().expect("a lease has its connection until it is dropped")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if let Some(mut sql) = self.sql.take()
            && sql.reset()
        {
            self.pool.idle.lock().push(sql);
        }
    }
}

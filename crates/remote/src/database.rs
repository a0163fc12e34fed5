//! An attached database: what outlives its transactions.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use thalweg_exec::Interrupt;
use thalweg_plan::Result;
use thalweg_vector::Vector;

use crate::definition::{Definition, TableName};
use crate::driver::{Connection, Driver};
use crate::{mysql, postgres, sqlite};

/// How long a table's size, statistics and sample are trusted. Its definition is checked at each use.
const ESTIMATES_LAST: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Sqlite,
    MySql,
    Postgres,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub writable: bool,
    /// How long to wait for a lock that someone else holds.
    pub lock_timeout: Duration,
    /// Reads every column of a SQLite table as text, whatever it holds.
    pub all_varchar: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { writable: false, lock_timeout: Duration::from_secs(10), all_varchar: false }
    }
}

/// How scans run. A transaction keeps the settings with which it began.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// How many splits a scan has, if the source can be split. With 0, the table's size decides.
    pub splits: usize,
    pub batch_rows: usize,
    /// The most connections that one transaction uses, and that stay open between transactions.
    pub pool_size: usize,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { splits: 0, batch_rows: 8192, pool_size: 8 }
    }
}

/// Something outside that a database uses, for the access policy to judge before it connects.
#[derive(Clone, Debug)]
pub enum Resource {
    Host(String),
    DatabaseFile(PathBuf),
    Certificate(PathBuf),
}

pub struct Database {
    pub(crate) driver: Box<dyn Driver>,
    pub(crate) options: Options,
    pub(crate) default_schema: OnceLock<String>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
    tables: Mutex<HashMap<TableName, Arc<KnownTable>>>,
}

/// A table's metadata, as it was last read.
#[derive(Debug)]
pub(crate) struct KnownTable {
    pub name: TableName,
    pub definition: Definition,
    /// Some of its rows, by column.
    pub sample: Mutex<HashMap<usize, Vector>>,
    fingerprint: String,
    read_at: Instant,
}

impl Database {
    /// Reads a path or a connection string. Nothing is opened until a session begins.
    pub fn new(kind: Kind, location: &str, options: Options) -> Result<Arc<Database>> {
        let driver: Box<dyn Driver> = match kind {
            Kind::Sqlite => Box::new(sqlite::Sqlite::new(location, &options)?),
            Kind::MySql => Box::new(mysql::MySql::new(location, &options)?),
            Kind::Postgres => Box::new(postgres::Postgres::new(location, &options)?),
        };
        let (default_schema, idle, tables) = Default::default();
        Ok(Arc::new(Database { driver, options, default_schema, idle, tables }))
    }

    pub fn resources(&self) -> Vec<Resource> {
        self.driver.resources()
    }

    pub(crate) fn is_same_as(&self, other: &Database) -> bool {
        let file = |database: &Database| match database.resources().pop()? {
            Resource::DatabaseFile(path) => path.canonicalize().ok(),
            _ => None,
        };
        self.to_string() == other.to_string()
            || file(self).is_some_and(|own| Some(own) == file(other))
    }

    pub fn is_writable(&self) -> bool {
        self.options.writable
    }

    /// A connection on which `start` has succeeded. One from the pool may have been closed by the
    /// server in the meantime, so only a new one's failure counts.
    pub(crate) fn connect<T>(
        &self,
        interrupt: &Interrupt,
        start: impl Fn(&mut dyn Connection) -> Result<T>,
    ) -> Result<(Box<dyn Connection>, T)> {
        let pooled = self.idle.lock().pop();
        if let Some(mut connection) = pooled
            && let Ok(started) = start(&mut *connection)
        {
            return Ok((connection, started));
        }
        let mut connection = self.driver.connect(interrupt)?;
        let started = start(&mut *connection).map_err(|error| error.within(self))?;
        Ok((connection, started))
    }

    /// Ends the connection's transaction, and keeps it if the pool has room.
    pub(crate) fn release(&self, mut connection: Box<dyn Connection>, pool_size: usize) {
        if connection.end() {
            let mut idle = self.idle.lock();
            if idle.len() < pool_size {
                idle.push(connection);
            }
        }
    }

    /// What is known of a table that has this fingerprint, or else what `define` says of it.
    pub(crate) fn known_table(
        &self,
        name: &TableName,
        fingerprint: String,
        define: impl FnOnce() -> Result<Definition>,
    ) -> Result<Arc<KnownTable>> {
        let known = self.tables.lock().get(name).cloned();
        let is_current = |known: &Arc<KnownTable>| {
            !fingerprint.is_empty()
                && known.fingerprint == fingerprint
                && known.read_at.elapsed() < ESTIMATES_LAST
        };
        if let Some(known) = known.filter(is_current) {
            return Ok(known);
        }
        let known = Arc::new(KnownTable {
            name: name.clone(),
            definition: define()?,
            sample: Mutex::default(),
            fingerprint,
            read_at: Instant::now(),
        });
        self.tables.lock().insert(name.clone(), known.clone());
        Ok(known)
    }

    /// For when a write has changed the tables' sizes.
    pub(crate) fn forget_tables(&self) {
        self.tables.lock().clear();
    }
}

/// Shows where the database is, without any password.
impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.driver.describe())
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

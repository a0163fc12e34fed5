//! Lends out the connections to one catalog.
//!
//! A connection to SQLite has a cache of its own, and parses the whole schema again after each change
//! to it. So sessions take turns on a few: one for the writer, and one for each core's reader.

use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use thalweg_exec::Interrupt;
use thalweg_plan::{Result, bail};

use super::postgres::Postgres;
use super::sqlite::Sqlite;
use super::{Dialect, LOCK_TIMEOUT, Location, Purpose, Sql};

/// After this a reader opens a spare connection, as it may itself hold one of those that it awaits.
const READER_PATIENCE: Duration = Duration::from_millis(200);
/// How often a writer in the queue looks for an interrupt.
const WRITER_GLANCE: Duration = Duration::from_millis(10);

/// No connection is held between statements, so that an open transaction of the lake blocks nobody.
pub struct Pool {
    pub location: Location,
    pub read_only: bool,
    idle: Mutex<Vec<Box<Sql>>>,
    most_readers: usize,
    readers: Mutex<usize>,
    reader_left: Condvar,
    writer: Mutex<()>,
}

impl Pool {
    pub fn new(location: Location, read_only: bool) -> Pool {
        let most_readers = match location {
            Location::Sqlite(_) => std::thread::available_parallelism().map_or(1, usize::from),
            Location::Postgres { .. } => usize::MAX,
        };
        let (idle, readers, reader_left, writer) = Default::default();
        Pool { location, read_only, idle, most_readers, readers, reader_left, writer }
    }

    pub fn dialect(&self) -> Dialect {
        match self.location {
            Location::Sqlite(_) => Dialect::Sqlite,
            Location::Postgres { .. } => Dialect::Postgres,
        }
    }

    pub fn connect(&self) -> Result<Lease<'_>> {
        let mut readers = self.readers.lock();
        let is_full = |readers: &mut usize| *readers >= self.most_readers;
        self.reader_left.wait_while_for(&mut readers, is_full, READER_PATIENCE);
        *readers += 1;
        drop(readers);
        self.lease(None)
    }

    pub fn begin(&self, purpose: Purpose) -> Result<Lease<'_>> {
        let mut sql = match purpose {
            Purpose::Read => self.connect()?,
            Purpose::Write | Purpose::Create => self.connect_writer(&Interrupt::default())?,
        };
        sql.begin(purpose)?;
        Ok(sql)
    }

    /// Begins to write, for a statement that may be interrupted while it waits for its turn.
    pub fn lock(&self, interrupt: &Interrupt) -> Result<Lease<'_>> {
        let mut sql = self.connect_writer(interrupt)?;
        sql.lock(interrupt)?;
        Ok(sql)
    }

    fn connect_writer(&self, interrupt: &Interrupt) -> Result<Lease<'_>> {
        if self.dialect() == Dialect::Postgres {
            return self.connect();
        }
        let start = Instant::now();
        while start.elapsed() < LOCK_TIMEOUT {
            if let Some(turn) = self.writer.try_lock_for(WRITER_GLANCE) {
                return self.lease(Some(turn));
            }
            interrupt.check()?;
        }
        bail!(Io, "other writers have kept the catalog locked for {LOCK_TIMEOUT:?}")
    }

    /// The last connection to a SQLite file folds its log into it, so that the file can be copied.
    pub fn close_idle(&self) {
        self.idle.lock().clear();
    }

    fn lease<'a>(&'a self, writer: Option<MutexGuard<'a, ()>>) -> Result<Lease<'a>> {
        // It comes first, so that the turn ends if no connection can be opened.
        let mut lease = Lease { pool: self, sql: None, writer };
        let mut idle = std::iter::from_fn(|| self.idle.lock().pop());
        let idle = idle.find_map(|mut sql| sql.reset().then_some(sql));
        lease.sql = Some(match (idle, &self.location) {
            (Some(sql), _) => sql,
            (None, Location::Sqlite(path)) => Box::new(Sqlite::open(path, self.read_only)?),
            (None, Location::Postgres { server, schema }) => {
                Box::new(Postgres::open(server, schema.as_deref())?)
            }
        });
        Ok(lease)
    }
}

/// A connection that returns to its pool, rolled back unless it was committed.
pub struct Lease<'a> {
    pool: &'a Pool,
    sql: Option<Box<Sql>>,
    /// Without it, this counts among the readers.
    writer: Option<MutexGuard<'a, ()>>,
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
        let pool = self.pool;
        if let Some(mut sql) = self.sql.take()
            && sql.reset()
            && let mut idle = pool.idle.lock()
            && idle.len() <= pool.most_readers
        {
            idle.push(sql);
        }
        if self.writer.is_none() {
            *pool.readers.lock() -= 1;
            pool.reader_left.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spare_connections_are_opened_rather_than_awaited_for_ever_and_are_not_kept() {
        let pool =
            Pool { most_readers: 1, ..Pool::new(Location::Sqlite(":memory:".into()), false) };
        let writer = pool.begin(Purpose::Write).unwrap();
        let readers = [pool.connect().unwrap(), pool.connect().unwrap()];
        drop((writer, readers));
        assert_eq!((pool.idle.lock().len(), *pool.readers.lock()), (2, 0));
    }
}

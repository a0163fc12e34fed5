//! A catalog in a SQLite file.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};
use thalweg_exec::Interrupt;
use thalweg_plan::{Error, Result, error};

use super::{Cell, Dialect, Driver, LOCK_TIMEOUT, Purpose, Sql, cells, quoted};

/// Commits take about this long, and SQLite's own growing pauses would starve a waiting writer.
const PAUSE: Duration = Duration::from_millis(1);
const CACHED_STATEMENTS: usize = 128;

pub struct Sqlite {
    connection: Connection,
    path: PathBuf,
    is_in_doubt: bool,
}

impl Sqlite {
    pub fn open(path: &Path, read_only: bool) -> Result<Sqlite> {
        let access = match read_only {
            true => OpenFlags::SQLITE_OPEN_READ_ONLY,
            false => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
        };
        let open = || {
            let mut connection =
                Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            connection.busy_handler(Some(wait_for_lock))?;
            connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
            connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
            Ok(connection)
        };
        let connection = open().map_err(|cause| describe(path, cause))?;
        Ok(Sqlite { connection, path: path.into(), is_in_doubt: false })
    }

    fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|cause| describe(&self.path, cause))
    }

    fn on_busy(&mut self, tries_again: fn(i32) -> bool) -> Result<()> {
        self.connection.busy_handler(Some(tries_again)).map_err(|cause| describe(&self.path, cause))
    }

    /// Repeats a step that does not wait for locks by itself, until it gets them.
    fn insist(
        &self,
        interrupt: &Interrupt,
        attempt: impl Fn(&Connection) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let start = Instant::now();
        loop {
            match attempt(&self.connection) {
                Err(cause) if is_busy(&cause) && start.elapsed() < LOCK_TIMEOUT => pause(),
                outcome => return outcome.map_err(|cause| describe(&self.path, cause)),
            }
            interrupt.check()?;
        }
    }
}

impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn query(&mut self, sql: &str, parameters: &[Cell]) -> Result<Vec<Vec<Cell>>> {
        self.run(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let width = statement.column_count();
            let read =
                |row: &rusqlite::Row| (0..width).map(|at| row.get_ref(at).map(cell)).collect();
            statement.query_map(params_from_iter(parameters), read)?.collect()
        })
    }

    fn execute(&mut self, sql: &str, parameters: &[Cell]) -> Result<()> {
        self.run(|connection| match parameters {
            [] => connection.execute_batch(sql),
            _ => connection.prepare_cached(sql)?.execute(params_from_iter(parameters)).map(drop),
        })
    }

    fn insert(&mut self, table: &str, rows: Vec<Vec<Cell>>) -> Result<()> {
        let Some(first) = rows.first() else { return Ok(()) };
        let marks = vec!["?"; first.len()].join(",");
        let sql = format!("INSERT INTO {} VALUES ({marks})", quoted(table));
        self.run(|connection| {
            let mut statement = connection.prepare_cached(&sql)?;
            rows.iter().try_for_each(|row| statement.execute(params_from_iter(row)).map(drop))
        })
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM sqlite_master WHERE name = ?";
        Ok(!self.query(sql, &cells![name])?.is_empty())
    }

    fn columns(&mut self, table: &str) -> Result<Vec<(String, String)>> {
        (self as &mut Sql).rows("SELECT name, type FROM pragma_table_info(?)", &cells![table])
    }

    fn begin(&mut self, purpose: Purpose) -> Result<()> {
        if purpose == Purpose::Create {
            // With a log, a commit syncs once and readers do not block it.
            self.insist(&Interrupt::default(), |it| it.pragma_update(None, "journal_mode", "WAL"))?;
        }
        self.execute(if purpose == Purpose::Read { "BEGIN" } else { "BEGIN IMMEDIATE" }, &[])
    }

    fn lock(&mut self, interrupt: &Interrupt) -> Result<()> {
        self.on_busy(|_| false)?;
        let outcome = self.insist(interrupt, |it| it.execute_batch("BEGIN IMMEDIATE"));
        self.on_busy(wait_for_lock).and(outcome)
    }

    fn commit(&mut self) -> Result<()> {
        self.connection.execute_batch("COMMIT").map_err(|cause| {
            let is_full = cause.sqlite_error_code() == Some(ErrorCode::DiskFull);
            self.is_in_doubt = !is_full && !is_busy(&cause);
            describe(&self.path, cause)
        })
    }

    fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    fn reset(&mut self) -> bool {
        !self.is_in_doubt
            && (self.connection.is_autocommit() || self.execute("ROLLBACK", &[]).is_ok())
    }
}

impl ToSql for Cell {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Cell::Null => ValueRef::Null,
            Cell::Int(int) => ValueRef::Integer(*int),
            Cell::Bool(truth) => ValueRef::Integer((*truth).into()),
            Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            Cell::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(parameter)
    }
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(int) => Cell::Int(int),
        ValueRef::Real(real) => Cell::Text(real.to_string()),
        ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Cell::Blob(bytes.into()),
    }
}

fn pause() {
    std::thread::sleep(PAUSE.mul_f64(0.5 + fastrand::f64()));
}

fn wait_for_lock(tries: i32) -> bool {
    pause();
    PAUSE * tries.unsigned_abs() < LOCK_TIMEOUT
}

fn is_busy(cause: &rusqlite::Error) -> bool {
    cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn describe(path: &Path, cause: rusqlite::Error) -> Error {
    let error = match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => {
            error!(Io, "another process has kept the catalog locked for {LOCK_TIMEOUT:?}")
        }
        Some(ErrorCode::NotADatabase) => {
            error!(Io, "this is not a lake: its catalog is a SQLite file")
        }
        _ => error!(Io, "{cause}"),
    };
    error.within(path.display())
}

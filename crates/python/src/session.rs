//! A connection, and the statements that it runs.

use std::path::PathBuf;

use parking_lot::Mutex;
use pyo3::prelude::*;
use thalweg::plan::error;
use thalweg::{
    Connection, Constant, Database, Interrupter, ResultKind, TokenKind, TransactionState,
};

use crate::answer::{Answer, described};
use crate::errors::{exception, raised};
use crate::import::Table;
use crate::signals::interruptibly;
use crate::{flux, parameters};

/// Tables that one statement may read, by name.
type Tables = Vec<(String, Py<Table>)>;

#[pyclass(frozen, module = "thalweg._native")]
pub struct Statement(thalweg::Statement);

/// The statements of a script.
#[pyfunction]
pub fn parse(py: Python, script: &str) -> PyResult<Vec<Statement>> {
    let statements = thalweg::split(script).map(|span| {
        let text = &script[span.start..span.end];
        thalweg::parse(text).map(Statement).map_err(|error| exception(py, &error, text))
    });
    statements.collect()
}

#[pymethods]
impl Statement {
    #[getter]
    fn text(&self) -> &str {
        self.0.text()
    }

    #[getter]
    fn parameters(&self) -> Vec<String> {
        self.0.parameters().to_vec()
    }

    #[getter]
    fn is_query(&self) -> bool {
        self.0.is_query()
    }

    /// Every word, of which some may name tables.
    fn words(&self) -> Vec<&str> {
        let text = self.0.text();
        let words = thalweg::tokens(text)
            .filter(|(kind, _)| matches!(kind, TokenKind::Word | TokenKind::QuotedName));
        words.map(|(_, span)| text[span.start..span.end].trim_matches('"')).collect()
    }
}

#[pyclass(frozen, module = "thalweg._native")]
pub struct Session {
    /// `None` once it is closed.
    open: Mutex<Option<(Database, Connection)>>,
    interrupter: Interrupter,
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python, lake: Option<PathBuf>) -> PyResult<Session> {
        let database = py.detach(|| thalweg_cli::open_database(lake.as_deref()));
        database.map(Session::of).map_err(|error| raised(py, error))
    }

    fn duplicate(&self, py: Python) -> PyResult<Session> {
        self.with(py, "", |database, _| Ok(Session::of(database.clone())))
    }

    fn close(&self, py: Python) {
        py.detach(|| drop(self.open.lock().take()));
    }

    fn interrupt(&self) {
        self.interrupter.interrupt();
    }

    fn set(&self, py: Python, name: &str, value: &str) -> PyResult<()> {
        self.with(py, "", |_, connection| connection.set(name, value))
    }

    fn register(&self, py: Python, name: &str, table: &Table) -> PyResult<()> {
        self.with(py, "", |_, connection| connection.register(name, table.source()))
    }

    fn unregister(&self, py: Python, name: &str) -> PyResult<bool> {
        self.with(py, "", |_, connection| Ok(connection.unregister(name)))
    }

    /// Runs COMMIT or ROLLBACK if a transaction is open.
    fn end_transaction(&self, py: Python, command: &str) -> PyResult<()> {
        self.with(py, "", |_, connection| match (connection.transaction_state(), command) {
            (TransactionState::None, _) => Ok(()),
            (TransactionState::Aborted, "COMMIT") => {
                connection.execute("ROLLBACK")?;
                Err(error!(Transaction, "the transaction had failed, and is now rolled back"))
            }
            _ => connection.execute(command),
        })
    }

    /// The name and type of each column of the statement's result.
    fn describe(
        &self,
        py: Python,
        statement: &Statement,
        values: Vec<Bound<PyAny>>,
        tables: Tables,
    ) -> PyResult<Vec<(String, String)>> {
        let values = parameters::constants(&values)?;
        self.with(py, statement.0.text(), |_, connection| {
            let describe = |it: &mut Connection| it.describe_with(&statement.0, &values);
            Ok(described(&with_tables(connection, &tables, describe)?.columns))
        })
    }

    fn run(
        &self,
        py: Python,
        statement: &Statement,
        values: Vec<Bound<PyAny>>,
        tables: Tables,
    ) -> PyResult<Answer> {
        let values = parameters::constants(&values)?;
        self.detached(py, statement.0.text(), || {
            let (threads, rows) = self.locked(|database, connection| {
                let run = |it: &mut Connection| it.query_with(&statement.0, &values);
                Ok((database.threads(), with_tables(connection, &tables, run)?))
            })?;
            Answer::started(rows, self.interrupter.clone(), threads)
        })
    }

    /// Runs a statement once for each row of values, all in one transaction. Returns how many rows
    /// it changed.
    fn run_many(
        &self,
        py: Python,
        statement: &Statement,
        rows: Vec<Vec<Bound<PyAny>>>,
    ) -> PyResult<u64> {
        let rows: Vec<_> =
            rows.iter().map(|row| parameters::constants(row)).collect::<PyResult<_>>()?;
        self.with(py, statement.0.text(), |_, connection| {
            if connection.transaction_state() != TransactionState::None {
                return run_each(connection, &statement.0, &rows, &self.interrupter);
            }
            connection.execute("BEGIN")?;
            let changed = run_each(connection, &statement.0, &rows, &self.interrupter);
            connection.execute(if changed.is_ok() { "COMMIT" } else { "ROLLBACK" }).and(changed)
        })
    }

    fn flux(&self, py: Python, script: &str) -> PyResult<Answer> {
        self.detached(py, script, || {
            let (threads, results) = self.locked(|database, connection| {
                Ok((database.threads(), connection.flux(script)?))
            })?;
            let (kind, columns, batches) = flux::stacked(results)?;
            Ok(Answer::stored(kind, columns, batches, self.interrupter.clone(), threads))
        })
    }
}

impl Session {
    fn of(database: Database) -> Session {
        let connection = database.connect();
        Session { interrupter: connection.interrupter(), open: Some((database, connection)).into() }
    }

    fn with<T: Send>(
        &self,
        py: Python,
        text: &str,
        work: impl FnOnce(&Database, &mut Connection) -> thalweg::Result<T> + Send,
    ) -> PyResult<T> {
        self.detached(py, text, || self.locked(work))
    }

    fn detached<T: Send>(
        &self,
        py: Python,
        text: &str,
        work: impl FnOnce() -> thalweg::Result<T> + Send,
    ) -> PyResult<T> {
        interruptibly(py, &self.interrupter, work)?.map_err(|error| exception(py, &error, text))
    }

    fn locked<T>(
        &self,
        work: impl FnOnce(&Database, &mut Connection) -> thalweg::Result<T>,
    ) -> thalweg::Result<T> {
        match &mut *self.open.lock() {
            Some((database, connection)) => work(database, connection),
            None => Err(error!(InvalidInput, "the connection is closed")),
        }
    }
}

fn with_tables<T>(
    connection: &mut Connection,
    tables: &Tables,
    work: impl FnOnce(&mut Connection) -> thalweg::Result<T>,
) -> thalweg::Result<T> {
    let mut each = tables.iter();
    let registered = each.try_for_each(|(name, it)| connection.register(name, it.get().source()));
    let outcome = registered.and_then(|()| work(connection));
    tables.iter().for_each(|(name, _)| _ = connection.unregister(name));
    outcome
}

fn run_each(
    connection: &mut Connection,
    statement: &thalweg::Statement,
    rows: &[Vec<Constant>],
    interrupter: &Interrupter,
) -> thalweg::Result<u64> {
    let mut changed = 0;
    for values in rows {
        let result = connection.query_with(statement, values)?;
        if let ResultKind::Changed(count) = result.kind() {
            changed += count;
        }
        result.discard()?;
        // The next statement would forget an interrupt that came too late for this one.
        interrupter.check().inspect_err(|_| connection.abort_transaction())?;
    }
    Ok(changed)
}

//! Databases, and the connections that run statements in them.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use thalweg_exec::{Interrupt, without_panic};
use thalweg_opt::CustomPass;
use thalweg_plan::{Constant, Result, bail, error};
use thalweg_sql::{Bound, Statement};

use crate::attached::{Sessions, lake};
use crate::catalog::{FullName, Objects, Transaction, dotted};
use crate::embedding::{Extensions, check_confined};
use crate::engine::{Engine, Workspace};
use crate::planning::Reviser;
use crate::prepared::PreparedStatements;
use crate::rows::Rows;
use crate::scope::Scope;
use crate::settings::Settings;
use crate::statements;

/// Tables in memory, with the threads, memory budget and caches that all its connections share.
/// A clone is the same database.
#[derive(Clone)]
pub struct Database(Arc<Engine>);

/// Runs one statement at a time. It has its own transaction, temporary tables, prepared statements
/// and optimizer settings.
pub struct Connection {
    engine: Arc<Engine>,
    interrupt: Interrupt,
    settings: Settings,
    temporary: Objects,
    current_schema: FullName,
    prepared: PreparedStatements,
    extensions: Arc<Extensions>,
    /// What BEGIN started. Without it, each statement is a transaction.
    open: Option<OpenTransaction>,
}

struct OpenTransaction {
    transaction: Transaction,
    /// Shared with results, as a query may fail while its rows are read.
    is_aborted: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransactionState {
    /// Each statement is a transaction.
    None,
    Open,
    /// A statement has failed, and only ROLLBACK can follow.
    Aborted,
}

/// Stops a connection's current statement from another thread.
#[derive(Clone, Debug)]
pub struct Interrupter(Interrupt);

impl Database {
    pub fn new() -> Database {
        Database(Arc::new(Engine::new()))
    }

    /// Opens the lake whose catalog is this SQLite file, or creates it, with its data in a folder
    /// beside that. It is attached under the file's name without extensions, and is where
    /// connections start.
    pub fn open(path: impl AsRef<Path>) -> Result<Database> {
        let Database(engine) = Database::new();
        let (name, lake) = lake::open_file(&engine, path.as_ref())?;
        engine.attachments.add(&name, lake)?;
        engine.attachments.set_home(&name);
        Ok(Database(engine))
    }

    /// Detaches every database, for all connections. Dropping the last of them does that too.
    pub fn detach_all(&self) {
        self.0.attachments.clear();
    }

    pub fn connect(&self) -> Connection {
        Connection {
            engine: self.0.clone(),
            interrupt: Interrupt::default(),
            settings: Settings::default(),
            temporary: Objects::default(),
            current_schema: self.0.attachments.home_schema(),
            prepared: PreparedStatements::default(),
            extensions: Arc::default(),
            open: None,
        }
    }

    /// How many threads a query may use.
    pub fn threads(&self) -> usize {
        self.0.threads()
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0
    }
}

impl Default for Database {
    fn default() -> Database {
        Database::new()
    }
}

impl Interrupter {
    pub fn interrupt(&self) {
        self.0.raise();
    }

    /// Fails if the current statement has been interrupted. It is for a long loop over its rows.
    pub fn check(&self) -> Result<()> {
        self.0.check()
    }

    /// The share of its tables that the current statement has read, from 0 to 1.
    pub fn progress(&self) -> f64 {
        self.0.progress().fraction()
    }
}

impl Connection {
    /// Runs one statement. A change is complete when this returns; a query runs as it is read.
    pub fn query(&mut self, sql: &str) -> Result<Rows> {
        self.guarded(|connection, start| connection.run(&thalweg_sql::parse(sql)?, &[], start))
    }

    /// Runs a statement from [`parse`](crate::parse), with a value for each of its parameters.
    pub fn query_with(&mut self, statement: &Statement, parameters: &[Constant]) -> Result<Rows> {
        self.guarded(|connection, start| connection.run(statement, parameters, start))
    }

    /// Runs the statements of a script up to the first that fails, and discards their rows.
    pub fn execute(&mut self, script: &str) -> Result<()> {
        thalweg_sql::split(script)
            .try_for_each(|span| self.query(&script[span.start..span.end])?.discard())
    }

    /// Does what `SET name = 'value'` does.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.settings.set(&self.engine, name, Some(value))
    }

    /// Makes the optimizer run a pass of the program's own on each of this connection's queries.
    pub fn add_pass(&mut self, pass: Arc<dyn CustomPass>) {
        self.settings.optimizer.custom_passes.push(pass);
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.interrupt.clone())
    }

    pub fn transaction_state(&self) -> TransactionState {
        match &self.open {
            None => TransactionState::None,
            Some(open) if open.is_aborted.load(Relaxed) => TransactionState::Aborted,
            Some(_) => TransactionState::Open,
        }
    }

    /// Does to the open transaction, if there is one, what a failed statement does.
    pub fn abort_transaction(&mut self) {
        self.open.iter().for_each(|open| open.is_aborted.store(true, Relaxed));
    }

    /// Rolls back, and forgets all that statements have set up for this connection alone. What
    /// the program has registered stays.
    pub fn reset(&mut self) {
        let (interrupt, extensions) = (self.interrupt.clone(), self.extensions.clone());
        *self = Connection { interrupt, extensions, ..Database(self.engine.clone()).connect() };
    }

    pub(crate) fn extensions(&mut self) -> &mut Extensions {
        Arc::make_mut(&mut self.extensions)
    }

    /// Lets `look` bind statements against what the next one would see, and keeps no change.
    pub(crate) fn inspect<T>(
        &mut self,
        values: Vec<Constant>,
        look: impl FnOnce(&mut Scope, &PreparedStatements) -> Result<T>,
    ) -> Result<T> {
        self.interrupt.clear();
        self.interrupt.start_clock(self.settings.statement_timeout);
        let workspace = self.workspace();
        let snapshot = match &self.open {
            Some(open) => open.transaction.snapshot.clone(),
            None => self.begin(&workspace).snapshot,
        };
        let mut scope =
            Scope::new(&self.engine, &workspace, &self.settings, snapshot, values, Instant::now());
        scope.extensions = self.extensions.clone();
        without_panic(|| look(&mut scope, &self.prepared))
    }

    /// Any failure aborts the open transaction, so that a script cannot commit half of its work.
    fn guarded(&mut self, run: impl FnOnce(&mut Self, Instant) -> Result<Rows>) -> Result<Rows> {
        self.interrupt.clear();
        self.interrupt.start_clock(self.settings.statement_timeout);
        let outcome = without_panic(|| run(self, Instant::now()));
        match &self.open {
            None => outcome,
            Some(OpenTransaction { is_aborted, .. }) => outcome
                .map(|rows| rows.flagging_failure(is_aborted.clone()))
                .inspect_err(|_| is_aborted.store(true, Relaxed)),
        }
    }

    fn run(&mut self, statement: &Statement, values: &[Constant], start: Instant) -> Result<Rows> {
        let (wanted, given) = (statement.parameters().len(), values.len());
        let workspace = self.workspace();
        let implicit = self.open.is_none().then(|| self.begin(&workspace));
        let transaction = implicit.as_ref().or(self.open.as_ref().map(|open| &open.transaction));
        let snapshot = transaction.expect("one of the two exists").snapshot.clone();
        let (engine, settings) = (self.engine.clone(), self.settings.clone());
        let mut scope =
            Scope::new(&engine, &workspace, &settings, snapshot, values.to_vec(), start);
        scope.extensions = self.extensions.clone();

        let is_aborted = self.open.as_ref().is_some_and(|open| open.is_aborted.load(Relaxed));
        scope.may_act = !is_aborted && statement.runs_its_queries();
        let bound = scope.bind(statement);
        if is_aborted && !matches!(bound, Ok(Bound::Commit | Bound::Rollback)) {
            let error = error!(Transaction, "the current transaction is aborted");
            return Err(error.with_hint("end it with ROLLBACK"));
        }
        if given > wanted {
            bail!(InvalidInput, "{given} values were given for {wanted} parameters");
        }

        let bound = self.prepared.expand(&mut scope, bound?)?;
        if self.extensions.is_confined {
            check_confined(&bound)?;
        }
        match bound {
            Bound::Begin if self.open.is_some() => {
                bail!(Transaction, "cannot start a transaction within a transaction")
            }
            Bound::Begin => {
                let is_aborted = Arc::default();
                self.open =
                    Some(OpenTransaction { transaction: self.begin(&workspace), is_aborted });
            }
            Bound::Commit if !is_aborted => {
                let transaction = self.end("commit")?;
                self.commit(transaction, &scope)?;
            }
            Bound::Commit | Bound::Rollback => drop(self.end("roll back")?),
            Bound::Set { name, value } => {
                let text = value.value.display(&value.ty).to_string();
                if matches!(&*name, "schema" | "search_path") {
                    return self.run_in(scope, Bound::Use(dotted(&text)), implicit);
                }
                self.settings.set(&engine, &name, Some(&text))?;
            }
            Bound::Reset { name } => self.settings.set(&engine, &name, None)?,
            Bound::SetVariable { name, value } => _ = self.settings.variables.insert(name, value),
            Bound::Prepare { name, statement } => self.prepared.insert(&name, statement),
            Bound::Deallocate { name } => self.prepared.remove(&name),
            bound => return self.run_in(scope, bound, implicit),
        }
        Ok(Rows::nothing())
    }

    fn workspace(&self) -> Workspace {
        let reviser = Reviser(self.settings.optimizer.clone());
        self.engine.workspace(self.interrupt.clone()).replanning(reviser)
    }

    fn begin(&self, workspace: &Workspace) -> Transaction {
        let shared = self.engine.committed.lock().clone();
        let attached = Sessions::new(self.engine.attachments.clone(), workspace.clone());
        Transaction::begin(shared, self.temporary.clone(), attached, self.current_schema.clone())
    }

    fn end(&mut self, action: &str) -> Result<Transaction> {
        let open = self.open.take().map(|open| open.transaction);
        open.ok_or_else(|| error!(Transaction, "cannot {action}: no transaction is active"))
    }

    fn commit(&mut self, transaction: Transaction, scope: &Scope) -> Result<()> {
        let schema = transaction.snapshot.current_schema.clone();
        self.temporary = transaction.commit(scope)?;
        self.current_schema = schema;
        Ok(())
    }

    /// Runs a statement in the open transaction, or in `implicit`, which it then commits.
    fn run_in(
        &mut self,
        mut scope: Scope,
        bound: Bound,
        mut implicit: Option<Transaction>,
    ) -> Result<Rows> {
        let rows = statements::run(&mut scope, bound)?;
        let open = self.open.as_mut().map(|open| &mut open.transaction);
        let transaction = implicit.as_mut().or(open).expect("one of the two exists");
        transaction.absorb(&mut scope)?;
        implicit.map_or(Ok(()), |transaction| self.commit(transaction, &scope))?;
        Ok(rows)
    }

    /// Runs `work` as one statement, in the open transaction or in one that it then commits.
    pub(crate) fn as_statement<T>(
        &mut self,
        work: impl FnOnce(&mut Scope) -> Result<T>,
    ) -> Result<T> {
        let mut outcome = None;
        self.guarded(|connection, start| {
            if connection.open.as_ref().is_some_and(|open| open.is_aborted.load(Relaxed)) {
                let error = error!(Transaction, "the current transaction is aborted");
                return Err(error.with_hint("end it with ROLLBACK"));
            }
            let (engine, settings) = (connection.engine.clone(), connection.settings.clone());
            let workspace = connection.workspace();
            let mut implicit = connection.open.is_none().then(|| connection.begin(&workspace));
            let open = connection.open.as_mut().map(|open| &mut open.transaction);
            let transaction = implicit.as_mut().or(open).expect("one of the two exists");
            let snapshot = transaction.snapshot.clone();
            let mut scope = Scope::new(&engine, &workspace, &settings, snapshot, Vec::new(), start);
            (scope.may_act, scope.extensions) = (true, connection.extensions.clone());
            outcome = Some(work(&mut scope)?);
            transaction.absorb(&mut scope)?;
            implicit.map_or(Ok(()), |transaction| connection.commit(transaction, &scope))?;
            Ok(Rows::nothing())
        })?;
        Ok(outcome.expect("the work has succeeded"))
    }
}

//! The database as one statement sees it, and the way from its text to its rows.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use thalweg_opt::{Interruptible, Options};
use thalweg_plan::{
    Catalog, Constant, DataType, Error, Macro, Moment, Query, Relation, Result, StoredTable, Table,
    TableCall, Value, bail,
};
use thalweg_sql::{Bound, ObjectKind, Statement};
use thalweg_vector::Batch;

use crate::catalog::{Entry, FullName, Object, Snapshot};
use crate::embedding::Extensions;
use crate::engine::{Engine, Workspace};
use crate::explain::Observer;
use crate::settings::Settings;
use crate::storage::Touched;
use crate::{session_macros, table_functions};

pub struct Scope<'a> {
    pub engine: &'a Engine,
    pub workspace: &'a Workspace,
    pub settings: &'a Settings,
    /// The statement's own copy, with its changes so far.
    pub snapshot: Snapshot,
    /// The ordinals of the rows that the statement has replaced or deleted.
    pub touched: Vec<(FullName, Touched)>,
    /// Set by EXPLAIN ANALYZE, to watch the next query that runs.
    pub observer: RefCell<Option<Observer>>,
    /// When the statement's text arrived.
    pub start: Instant,
    pub parsing: Duration,
    pub parameters: Vec<Constant>,
    /// Whether a table function may change anything. It may not when a query is only explained.
    pub may_act: bool,
    pub extensions: Arc<Extensions>,
    /// How many workers to plan for.
    pub workers: usize,
    /// Set while a view is bound only to list its columns.
    pub is_listing_view: Cell<bool>,
    /// How many queries that were given as text are being bound, one within another.
    text_depth: Cell<usize>,
}

impl<'a> Scope<'a> {
    pub fn new(
        engine: &'a Engine,
        workspace: &'a Workspace,
        settings: &'a Settings,
        snapshot: Snapshot,
        parameters: Vec<Constant>,
        start: Instant,
    ) -> Scope<'a> {
        let (touched, observer) = Default::default();
        Scope {
            engine,
            workspace,
            settings,
            snapshot,
            touched,
            observer,
            start,
            parsing: start.elapsed(),
            parameters,
            may_act: false,
            extensions: Arc::default(),
            workers: workspace.workers(),
            is_listing_view: Cell::new(false),
            text_depth: Cell::new(0),
        }
    }

    pub fn binding(&self) -> thalweg_sql::Context<'_> {
        let (functions, evaluator) = (&*self.extensions, self.workspace);
        let (parameters, parameter_types) = (&self.parameters, &[]);
        thalweg_sql::Context { catalog: self, functions, evaluator, parameters, parameter_types }
    }

    pub fn bind(&self, statement: &Statement) -> Result<Bound> {
        thalweg_sql::bind(statement, &self.binding())
    }

    /// Binds text other than the statement's own, which must be a query.
    pub fn bind_query(&self, sql: &str) -> Result<Query> {
        const DEEPEST: usize = 8;
        let depth = self.text_depth.get();
        if depth == DEEPEST {
            bail!(Binder, "queries given as text nest deeper than the limit of {DEEPEST} levels");
        }
        self.text_depth.set(depth + 1);
        let bound = thalweg_sql::parse(sql).and_then(|statement| self.bind(&statement));
        self.text_depth.set(depth);
        match bound {
            Ok(Bound::Query(query)) => Ok(query),
            Ok(_) => Err(thalweg_plan::error!(Binder, "expected a query, but found: {sql}")),
            Err(error) => Err(without_span(error)),
        }
    }

    /// The present version of a table.
    pub fn stored(&self, entry: &Entry) -> Result<StoredTable> {
        match entry.table() {
            Some(table) => Ok(table.stored(&entry.name, self.workspace)),
            None => self.snapshot.attached.require(&entry.name.database)?.table(&entry.name),
        }
    }

    pub fn planning<'s>(&'s self, options: &'s Options) -> thalweg_opt::Context<'s> {
        let (functions, evaluator) = (&self.engine.functions, self.workspace);
        thalweg_opt::Context { functions, evaluator, options, interrupt: self.workspace }
    }

    /// Runs a query to its end, and hands over its batches in order.
    pub fn for_each_batch(
        &self,
        query: Query,
        mut consume: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        if let Some(observer) = &mut *self.observer.borrow_mut()
            && observer.is_waiting()
        {
            return observer.run(self, query, &mut consume);
        }
        let plan = Arc::new(self.optimize(query, false)?.plan);
        let context = self.workspace.query_context(false);
        self.workspace.executor().run(plan, context).try_for_each(|batch| consume(batch?))
    }
}

impl Catalog for Scope<'_> {
    fn relation(&self, name: &[String]) -> Result<Option<Relation>> {
        if let Some(registered) = self.extensions.relation(name) {
            return Ok(Some(registered));
        }
        match self.snapshot.find(ObjectKind::Table, name)? {
            Some(entry) => Ok(Some(match &entry.object {
                Object::View(view) => Relation::View(view.clone()),
                _ => Relation::Stored(self.stored(&entry)?),
            })),
            None => Ok(table_functions::table_named(self, name)?.map(Relation::Table)),
        }
    }

    fn relation_at(&self, name: &[String], moment: Moment) -> Result<Option<Relation>> {
        for place in self.snapshot.places(ObjectKind::Table, name) {
            if self.snapshot.get(ObjectKind::Table, &place).is_some() {
                bail!(Binder, "\"{place}\" is in memory, and only a lake keeps its history");
            }
            if let Some(session) = self.snapshot.attached.get(&place.database)?
                && let Some(relation) = session.relation_at(&place, moment)?
            {
                return Ok(Some(relation));
            }
        }
        Ok(None)
    }

    fn relation_names(&self) -> Vec<String> {
        let relations = self.snapshot.entries_at_hand().into_iter().filter(|it| it.is_relation());
        relations.map(|entry| entry.name.to_string()).collect()
    }

    fn stored_table(&self, name: &[String]) -> Result<StoredTable> {
        self.stored(&*self.snapshot.require(ObjectKind::Table, name)?)
    }

    fn referencing_tables(&self, name: &[String]) -> Vec<StoredTable> {
        let Some(name) = FullName::from_parts(name) else { return Vec::new() };
        if let Ok(Some(session)) = self.snapshot.attached.get(&name.database) {
            return session.referencing(&name).iter().flat_map(|it| session.table(it)).collect();
        }
        let tables = self.snapshot.referencing(&name);
        tables.map(|(name, table)| table.stored(name, self.workspace)).collect()
    }

    fn find_macro(&self, name: &[String]) -> Option<Arc<Macro>> {
        if let Some(registered) = self.extensions.find_macro(name) {
            return Some(registered);
        }
        let entry = self.snapshot.find(ObjectKind::Macro, name).ok().flatten();
        match entry.as_ref().map(|entry| &entry.object) {
            Some(Object::Macro(definition)) => Some(definition.clone()),
            _ => session_macros::find(self, name).map(Arc::new),
        }
    }

    fn variable(&self, name: &str) -> Option<Constant> {
        self.settings.variables.get(name).cloned()
    }

    fn now(&self) -> i64 {
        self.snapshot.taken_at
    }

    fn find_type(&self, name: &[String]) -> Option<DataType> {
        match &self.snapshot.find(ObjectKind::Type, name).ok()??.object {
            Object::Type(ty) => Some(ty.clone()),
            _ => None,
        }
    }

    fn call_table_function(&self, call: &TableCall) -> Result<Arc<dyn Table>> {
        table_functions::call(self, call)
    }

    fn run(&self, query: Query) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.for_each_batch(query, |batch| {
            rows.extend((0..batch.rows).map(|row| batch.row(row)));
            Ok(())
        })?;
        Ok(rows)
    }

    fn check_interrupt(&self) -> Result<()> {
        self.workspace.check()
    }
}

/// For an error in text that the caller does not have.
pub fn without_span(error: Error) -> Error {
    error.hint().into_iter().fold(Error::new(error.kind(), error.message()), Error::with_hint)
}

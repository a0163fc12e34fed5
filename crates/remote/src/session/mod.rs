//! One transaction's view of a database.

mod connections;
mod staging;
mod writing;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use thalweg_exec::Interrupt;
use thalweg_plan::{DataType, Field, Query, Result, Table, TableDefinition, bail, error};

pub use self::connections::{Connections, LOOK_PERIOD, Lease};
use self::staging::Staging;
pub use self::writing::Inserter;
use crate::database::KnownTable;
use crate::definition::{Index, TableName, Term, UNKNOWN_ROWS};
use crate::driver::Link;
use crate::scan::{Phase, Phases, Reader};
use crate::select::{Origin, Select};
use crate::sql::{Sql, sql};
use crate::table::RemoteTable;
use crate::{Database, Settings};

/// It connects when it is first used. Dropping it rolls back what was not committed, but the tables
/// that it gave out stay readable.
pub struct Session {
    database: Arc<Database>,
    settings: Settings,
    threads: usize,
    interrupt: Interrupt,
    connections: Mutex<Option<Arc<Connections>>>,
    /// By the name that was asked for.
    found: Mutex<HashMap<TableName, Option<Arc<KnownTable>>>>,
    staging: Mutex<Staging>,
    /// The time spent since the last table was given out, which counts towards the next.
    lookup: Mutex<Phases>,
}

impl Session {
    pub fn new(
        database: Arc<Database>,
        settings: Settings,
        threads: usize,
        interrupt: Interrupt,
    ) -> Session {
        let (connections, found, staging, lookup) = Default::default();
        Session { database, settings, threads, interrupt, connections, found, staging, lookup }
    }

    /// Where a name without a schema is looked for.
    pub fn default_schema(&self) -> Result<String> {
        if let Some(schema) = self.database.default_schema.get() {
            return Ok(schema.clone());
        }
        let schema = self.with_link(|link| self.database.driver.default_schema(link))?;
        Ok(self.database.default_schema.get_or_init(|| schema).clone())
    }

    pub fn schemas(&self) -> Result<Vec<String>> {
        self.with_link(|link| self.database.driver.schemas(link))
    }

    /// Every table and view, with its columns.
    pub fn listing(&self) -> Result<Vec<(TableName, TableDefinition)>> {
        let listed = self.with_link(|link| self.database.driver.listing(link))?.into_iter();
        let staging = self.staging.lock();
        let shown =
            listed.filter_map(|(name, it)| Some((staging.shown_name(name)?, it.declared())));
        Ok(shown.collect())
    }

    /// The table or view of this name, in the database's own letter case.
    pub fn definition(&self, name: &TableName) -> Result<Option<(TableName, TableDefinition)>> {
        let Some(known) = self.find(name)? else { return Ok(None) };
        let name = self.staging.lock().shown_name(known.name.clone());
        Ok(name.map(|name| (name, known.definition.declared())))
    }

    /// The rows of a table. If `with_row_id` and the source has one, `rowid` follows its columns.
    pub fn table(&self, name: &TableName, with_row_id: bool) -> Result<Option<Arc<dyn Table>>> {
        let Some(known) = self.find(name)? else { return Ok(None) };
        let mut terms = known.definition.columns.clone();
        if terms.is_empty() {
            bail!(Catalog, "{}: table \"{name}\" has no columns to read", self.database);
        }
        self.with_link(|link| {
            terms.iter_mut().try_for_each(|it| rule_out_strays(link, &known.name, it))
        })?;
        let row_id = known.definition.row_id.clone().filter(|_| with_row_id);
        terms.extend(row_id.map(|sql| Term {
            index: Some(Index::on(sql.clone())),
            never_null: true,
            ..Term::exact(Field::new("rowid", DataType::BigInt), sql)
        }));
        let (dialect, rows) = (self.database.driver.dialect(), known.definition.rows);
        self.source(&name.name, Select::new(dialect, Origin::Table(known), terms, rows)).map(Some)
    }

    /// The rows of a query in the source's own dialect.
    pub fn query(&self, text: &str) -> Result<Arc<dyn Table>> {
        let text = text.trim().trim_end_matches(';');
        let (fields, query) =
            self.with_link(|link| link.connection.describe(text, link.interrupt))?;
        let terms = fields.into_iter().map(|field| Term::opaque(field, Sql::default())).collect();
        let (dialect, rows) = (self.database.driver.dialect(), UNKNOWN_ROWS);
        self.source("the query", Select::new(dialect, Origin::Query(query), terms, rows))
    }

    /// Whether `query` reads this database, through whichever session.
    pub fn is_read_by(&self, query: &Query) -> bool {
        let mut remote = query.ir.tables.iter().filter_map(|table| RemoteTable::of(&**table));
        remote.any(|table| table.reader.connections.database.is_same_as(&self.database))
    }

    fn source(&self, name: &str, select: Select) -> Result<Arc<dyn Table>> {
        let reader = Reader {
            connections: self.connections()?,
            settings: self.settings,
            threads: self.threads,
            interrupt: self.interrupt.clone(),
            lookup: std::mem::take(&mut self.lookup.lock()),
        };
        Ok(RemoteTable::whole(name, select, reader))
    }

    fn find(&self, name: &TableName) -> Result<Option<Arc<KnownTable>>> {
        if let Some(found) = self.found.lock().get(name) {
            return Ok(found.clone());
        }
        let Some(stored) = self.staging.lock().stored_name(name) else { return Ok(None) };
        let found = self.with_link(|link| {
            if let Some(exact) = self.known_table(link, &stored)? {
                return Ok(Some(exact));
            }
            match &self.names_like(link, &stored)?[..] {
                [] => Ok(None),
                [like] => self.known_table(link, like),
                [one, other, ..] => {
                    Err(error!(Catalog, "\"{name}\" could be \"{one}\" or \"{other}\"")
                        .with_hint("write the name in its own letter case"))
                }
            }
        })?;
        self.found.lock().insert(name.clone(), found.clone());
        Ok(found)
    }

    fn names_like(&self, link: &mut Link<'_>, name: &TableName) -> Result<Vec<TableName>> {
        Ok(self.database.driver.names(link)?.into_iter().filter(|it| it.is_like(name)).collect())
    }

    /// The table of exactly this name. Its metadata is read again only if it has changed.
    fn known_table(
        &self,
        link: &mut Link<'_>,
        name: &TableName,
    ) -> Result<Option<Arc<KnownTable>>> {
        let (driver, mut phases) = (&self.database.driver, self.lookup.lock());
        let Some(fingerprint) = phases.time(Phase::Metadata, || driver.fingerprint(link, name))?
        else {
            return Ok(None);
        };
        let define = || phases.time(Phase::Schema, || driver.define(link, name));
        self.database.known_table(name, fingerprint, define).map(Some)
    }

    fn connections(&self) -> Result<Arc<Connections>> {
        let mut connections = self.connections.lock();
        if let Some(begun) = &*connections {
            return Ok(begun.clone());
        }
        let begin =
            || Connections::begin(self.database.clone(), self.settings.pool_size, &self.interrupt);
        let begun = self.lookup.lock().time(Phase::Connect, begin)?;
        Ok(connections.insert(Arc::new(begun)).clone())
    }

    fn with_link<T>(&self, ask: impl FnOnce(&mut Link<'_>) -> Result<T>) -> Result<T> {
        let mut lease = self.connections()?.for_reading(&self.interrupt)?;
        ask(&mut lease.link(&self.interrupt)).map_err(|error| error.within(&self.database))
    }
}

/// An index shows in one step whether a column holds values of another type. If it has none in
/// this snapshot, the source can compare, sort and group it.
fn rule_out_strays(link: &mut Link<'_>, table: &TableName, term: &mut Term) -> Result<()> {
    if let Some(stray) = term.stray.as_ref().filter(|_| term.index.is_some())
        && link.ask_one(&sql!("SELECT 1 FROM {} WHERE {} LIMIT 1", table.sql(), stray))?.is_none()
    {
        term.stray = None;
    }
    Ok(())
}

//! Creates, drops and fills tables, and commits.

use std::sync::Arc;

use thalweg_exec::{Interrupt, MemoryBudget, Reservation};
use thalweg_plan::{DataType, Key, Result, TableDefinition, bail, error};
use thalweg_vector::Batch;

use super::Session;
use crate::database::KnownTable;
use crate::definition::TableName;
use crate::driver::Link;
use crate::sql::{Sql, sql};

/// TUNING: rows are sent once they take this much memory, to save round trips.
const SENT_BYTES: usize = 1 << 20;

impl Session {
    pub fn create_table(&self, name: &TableName, definition: &TableDefinition) -> Result<()> {
        let columns = self.column_list(definition)?;
        let create = |name: &TableName| sql!("CREATE TABLE {} ({})", name.sql(), columns);
        self.found.lock().clear();
        if !self.database.driver.commits_at_definitions() {
            return self.write(|link| link.execute(&create(name)));
        }
        let mut staging = self.staging.lock();
        if staging.has_pending_rows {
            let error = error!(
                Transaction,
                "creating \"{name}\" would commit the rows that this transaction has added"
            );
            return Err(error.with_hint("in MySQL, create tables before inserting into older ones"));
        }
        self.write(|link| {
            link.execute(&create(&staging.create(name)))?;
            link.connection.begin(link.interrupt).map(drop)
        })
    }

    pub fn drop_table(&self, name: &TableName) -> Result<()> {
        let known = self.require(name)?;
        let stored = known.name.clone();
        self.found.lock().clear();
        if self.database.driver.commits_at_definitions() {
            // The RENAME at the commit would take a view too.
            if !known.definition.is_stored {
                bail!(Catalog, "{}: \"{name}\" is not a table", self.database);
            }
            // Staging ignores letter case, as some servers do, and so would hide both.
            if let [one, other, ..] = &self.with_link(|link| self.names_like(link, &stored))?[..] {
                bail!(
                    NotImplemented,
                    "cannot drop one of \"{one}\" and \"{other}\", which differ only in letter case"
                );
            }
            self.staging.lock().drop_table(stored);
            return self.write(|_| Ok(()));
        }
        self.write(|link| link.execute(&sql!("DROP TABLE {}", stored.sql())))
    }

    /// Takes rows with the given columns, which need not be all, nor of the table's own types.
    pub fn inserter(
        self: &Arc<Self>,
        name: &TableName,
        columns: Vec<(String, DataType)>,
        memory: &Arc<MemoryBudget>,
    ) -> Result<Inserter> {
        let known = self.require(name)?;
        let stored = &known.name;
        let rolls_back = self.with_link(|link| self.database.driver.rolls_back(link, stored))?;
        let mut staging = self.staging.lock();
        if !rolls_back && !staging.is_staged(stored) {
            let error = error!(
                NotImplemented,
                "cannot add rows to \"{name}\", whose storage engine has no transactions"
            );
            return Err(error.with_hint(match known.definition.is_stored {
                true => "a failure would leave some of them: convert it to InnoDB",
                false => "a view takes rows only if this user can see that its tables are InnoDB's",
            }));
        }
        staging.has_pending_rows |= !staging.is_staged(stored);
        let names = Sql::join(columns.iter().map(|(name, _)| Sql::name(name)), ", ");
        let target =
            if columns.is_empty() { stored.sql() } else { sql!("{} ({})", stored.sql(), names) };
        Ok(Inserter {
            session: self.clone(),
            target,
            types: columns.into_iter().map(|(_, ty)| ty).collect(),
            waiting: Vec::new(),
            reservation: memory.reservation("rows to insert"),
            holds_back: false,
        })
    }

    /// Ends the transaction. Tables that were given out keep its connections until they are dropped.
    pub fn commit(&self) -> Result<()> {
        let connections = self.connections.lock().clone();
        if connections.is_some_and(|it| it.has_written()) {
            let mut staging = self.staging.lock();
            let (rename, left_over) = staging.publication();
            // An interrupt now would leave unknown whether the commit happened.
            let uninterrupted = Interrupt::default();
            let mut lease = self.connections()?.for_writing(&self.interrupt)?;
            let link = &mut lease.link(&uninterrupted);
            let committed = link.execute(&sql!("COMMIT"));
            let committed = committed.and_then(|()| rename.map_or(Ok(()), |it| link.execute(&it)));
            committed.map_err(|error| error.within(&self.database))?;
            *staging = Default::default();
            self.database.forget_tables();
            drop_all(link, left_over).map_err(|error| error.within(&self.database))?;
        }
        self.connections.lock().take();
        Ok(())
    }

    fn column_list(&self, definition: &TableDefinition) -> Result<Sql> {
        if definition.placement != Default::default() {
            bail!(NotImplemented, "a table in {} has no locality or location", self.database);
        }
        let has_default = definition.columns.iter().any(|column| column.default.is_some());
        if has_default
            || !definition.checks.is_empty()
            || !definition.foreign_keys.is_empty()
            || !definition.indexes.is_empty()
        {
            bail!(
                NotImplemented,
                "a table in {} cannot be created with defaults, checks, indexes or foreign keys",
                self.database
            );
        }
        let mut parts = Vec::new();
        for (position, column) in definition.columns.iter().enumerate() {
            let is_key = definition.keys.iter().any(|key| key.columns.contains(&position));
            let Some(ty) = self.database.driver.dialect().column_type(&column.ty, is_key) else {
                let error = error!(
                    NotImplemented,
                    "{} has no type for column \"{}\", which is {}",
                    self.database,
                    column.name,
                    column.ty
                );
                return Err(error.with_hint("cast it to VARCHAR"));
            };
            let template = if column.not_null { "{} {} NOT NULL" } else { "{} {}" };
            parts.push(sql!(template, Sql::name(&column.name), Sql::verbatim(ty)));
        }
        for Key { columns, primary } in &definition.keys {
            let names = columns.iter().map(|&at| Sql::name(&definition.columns[at].name));
            parts.push(sql!(
                if *primary { "PRIMARY KEY ({})" } else { "UNIQUE ({})" },
                Sql::join(names, ", ")
            ));
        }
        Ok(Sql::join(parts, ", "))
    }

    fn require(&self, name: &TableName) -> Result<Arc<KnownTable>> {
        let missing = || error!(Catalog, "{}: table \"{name}\" does not exist", self.database);
        self.find(name)?.ok_or_else(missing)
    }

    fn write(&self, change: impl FnOnce(&mut Link<'_>) -> Result<()>) -> Result<()> {
        let mut lease = self.connections()?.for_writing(&self.interrupt)?;
        change(&mut lease.link(&self.interrupt)).map_err(|error| error.within(&self.database))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let left_over = std::mem::take(self.staging.get_mut()).into_temporary_tables();
        let uninterrupted = Interrupt::default();
        if let Some(connections) =
            self.connections.get_mut().as_ref().filter(|_| !left_over.is_empty())
            && let Ok(mut lease) = connections.leader(&uninterrupted)
        {
            // If this fails, the server is out of reach, and only a hidden table is left on it.
            let link = &mut lease.link(&uninterrupted);
            let _ = link.execute(&sql!("ROLLBACK")).and_then(|()| drop_all(link, left_over));
        }
    }
}

fn drop_all(link: &mut Link<'_>, tables: Vec<TableName>) -> Result<()> {
    tables.iter().try_for_each(|table| link.execute(&sql!("DROP TABLE IF EXISTS {}", table.sql())))
}

/// Adds one statement's rows to a table.
pub struct Inserter {
    session: Arc<Session>,
    target: Sql,
    types: Vec<DataType>,
    waiting: Vec<Batch>,
    reservation: Reservation,
    holds_back: bool,
}

impl Inserter {
    /// Sends nothing until the end, for a statement that would otherwise read its own rows.
    pub fn hold_back(&mut self) {
        self.holds_back = true;
    }

    pub fn add(&mut self, rows: &Batch) -> Result<()> {
        let rows = rows.detached();
        self.reservation.grow(rows.byte_size())?;
        self.waiting.push(rows);
        if self.holds_back || self.reservation.bytes() < SENT_BYTES { Ok(()) } else { self.send() }
    }

    pub fn finish(mut self) -> Result<()> {
        self.send()
    }

    fn send(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        self.session.write(|link| {
            if self.types.is_empty() {
                let row = sql!("INSERT INTO {} {}", self.target, sql!(link.dialect.default_row()));
                return waiting
                    .iter()
                    .flat_map(|it| 0..it.rows)
                    .try_for_each(|_| link.execute(&row));
            }
            let target = self.target.render(link.dialect).text;
            waiting.iter().try_for_each(|rows| {
                link.connection.insert(&target, &self.types, rows, link.interrupt)
            })
        })?;
        self.reservation.resize(0)
    }
}

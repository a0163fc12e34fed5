//! SQLite files, through the bundled library.

mod catalog;
mod connection;
mod dialect;
mod values;

use std::path::PathBuf;

use thalweg_exec::Interrupt;
use thalweg_net::without_passwords;
use thalweg_plan::{Result, bail, error};

use self::connection::SqliteConnection;
use crate::definition::{Definition, TableName};
use crate::dialect::Dialect;
use crate::driver::{Connection, Driver, Link};
use crate::sql::{Sql, sql};
use crate::{Options, Resource};

const SCHEMA: &str = "main";

#[derive(Clone, Debug)]
pub struct Sqlite {
    /// Absolute, so that it is never taken for a URI, and outlasts a change of folder.
    path: PathBuf,
    shown: String,
    options: Options,
}

impl Sqlite {
    pub fn new(location: &str, options: &Options) -> Result<Sqlite> {
        // Errors show the path, so a server's connection string must not pass for one.
        let has_password = without_passwords(location) != location;
        if location == ":memory:" || location.contains("://") || has_password {
            bail!(InvalidInput, "a SQLite database must be a local file");
        }
        let path =
            std::path::absolute(location).map_err(|cause| error!(Io, "'{location}': {cause}"))?;
        Ok(Sqlite { path, shown: location.into(), options: options.clone() })
    }
}

impl Driver for Sqlite {
    fn dialect(&self) -> &'static dyn Dialect {
        &dialect::SqliteDialect
    }

    fn describe(&self) -> String {
        self.shown.clone()
    }

    fn resources(&self) -> Vec<Resource> {
        vec![Resource::DatabaseFile(self.path.clone())]
    }

    fn connect(&self, _interrupt: &Interrupt) -> Result<Box<dyn Connection>> {
        Ok(Box::new(SqliteConnection::open(self).map_err(|error| error.within(&self.shown))?))
    }

    fn default_schema(&self, _link: &mut Link<'_>) -> Result<String> {
        Ok(SCHEMA.into())
    }

    fn schemas(&self, _link: &mut Link<'_>) -> Result<Vec<String>> {
        Ok(vec![SCHEMA.into()])
    }

    fn names(&self, link: &mut Link<'_>) -> Result<Vec<TableName>> {
        link.ask_names(&sql!(
            "SELECT 'main', name FROM sqlite_schema WHERE type IN ('table', 'view')"
        ))
    }

    /// Leaves out what cannot be read, such as a view of a table that is gone.
    fn listing(&self, link: &mut Link<'_>) -> Result<Vec<(TableName, Definition)>> {
        let names =
            self.names(link)?.into_iter().filter(|table| !table.name.starts_with("sqlite_"));
        let listed =
            names.filter_map(|name| Some((name.clone(), self.define(link, &name).ok()?))).collect();
        link.interrupt.check().map(|()| listed)
    }

    fn fingerprint(&self, link: &mut Link<'_>, table: &TableName) -> Result<Option<String>> {
        let query = "SELECT iif(max(type = 'view'), '', group_concat(sql)) FROM sqlite_schema \
            WHERE tbl_name = {} COLLATE NOCASE HAVING max(name = {} AND type IN ('table', 'view'))";
        match table.schema == SCHEMA {
            true => link.ask_one(&sql!(query, Sql::text(&table.name))),
            false => Ok(None),
        }
    }

    fn define(&self, link: &mut Link<'_>, table: &TableName) -> Result<Definition> {
        catalog::define(link, table, self.options.all_varchar)
    }
}

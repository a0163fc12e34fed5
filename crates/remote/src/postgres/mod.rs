//! Postgres servers, over the binary protocol.

mod catalog;
mod connection;
mod dialect;
mod statistics;
mod values;
mod wire;

use thalweg_exec::Interrupt;
use thalweg_net::postgres::Server;
use thalweg_plan::Result;

use self::catalog::{USERS_SCHEMA, about};
use self::connection::PostgresConnection;
use crate::definition::{Definition, TableName};
use crate::dialect::Dialect;
use crate::driver::{Connection, Driver, Link};
use crate::sql::sql;
use crate::{Options, Resource};

#[derive(Clone, Debug)]
pub struct Postgres {
    server: Server,
    options: Options,
}

impl Postgres {
    pub fn new(location: &str, options: &Options) -> Result<Postgres> {
        Ok(Postgres { server: Server::parse(location)?, options: options.clone() })
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> &'static dyn Dialect {
        &dialect::PostgresDialect
    }

    fn describe(&self) -> String {
        self.server.to_string()
    }

    fn resources(&self) -> Vec<Resource> {
        let hosts = self.server.hosts().map(|host| Resource::Host(host.into()));
        hosts.chain(self.server.tls().files().cloned().map(Resource::Certificate)).collect()
    }

    fn connect(&self, interrupt: &Interrupt) -> Result<Box<dyn Connection>> {
        Ok(Box::new(PostgresConnection::open(self, interrupt)?))
    }

    fn default_schema(&self, link: &mut Link<'_>) -> Result<String> {
        Ok(link
            .ask_one(&sql!("SELECT coalesce(current_schema()::text, 'public')"))?
            .unwrap_or_default())
    }

    fn schemas(&self, link: &mut Link<'_>) -> Result<Vec<String>> {
        link.ask_column(&sql!(
            "SELECT nspname::text FROM pg_catalog.pg_namespace AS n WHERE {}",
            sql!(USERS_SCHEMA)
        ))
    }

    fn names(&self, link: &mut Link<'_>) -> Result<Vec<TableName>> {
        link.ask_names(&about(
            "SELECT n.nspname::text, c.relname::text FROM {} WHERE {} ORDER BY 1, 2",
            None,
        ))
    }

    fn listing(&self, link: &mut Link<'_>) -> Result<Vec<(TableName, Definition)>> {
        catalog::columns(link, None).map(Definition::of_each)
    }

    /// Each change of a catalog's row gives it a new `xmin`.
    fn fingerprint(&self, link: &mut Link<'_>, table: &TableName) -> Result<Option<String>> {
        let query = "SELECT concat(c.oid, ' ', c.xmin, \
            ARRAY(SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = c.oid), \
            ARRAY(SELECT xmin FROM pg_catalog.pg_index WHERE indrelid = c.oid)) FROM {} WHERE {}";
        link.ask_one(&about(query, Some(table)))
    }

    fn define(&self, link: &mut Link<'_>, table: &TableName) -> Result<Definition> {
        catalog::define(link, table)
    }
}

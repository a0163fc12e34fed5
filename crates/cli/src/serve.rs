//! `thalweg serve`.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::Args;
use thalweg::Result;
use thalweg::plan::error;
use thalweg_server::{Options, Server};

use crate::diagnostic::print_line;
use crate::hosting::{Hosting, address};
use crate::open_database;

const POSTGRES_PORT: u16 = 5432;
const HTTP_PORT: u16 = 8086;

/// Clients need a secret, as Postgres password and as HTTP token: THALWEG_TOKEN, or else one that
/// is made and printed. With neither --pg nor --http, both listen on their usual ports.
#[derive(Debug, Args)]
pub struct Serve {
    /// A DuckLake to open or create; without one, tables live in memory
    lake: Option<PathBuf>,
    /// Speak the Postgres protocol at HOST:PORT, or at a PORT of the loopback address
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pg: Option<SocketAddr>,
    /// Likewise for InfluxDB's HTTP API
    #[arg(long, value_name = "ADDR", value_parser = address)]
    http: Option<SocketAddr>,
    /// How many clients each protocol serves at once
    #[arg(long, value_name = "N", default_value = "100")]
    max_connections: NonZeroU16,
    /// The largest message or body, also once it is decompressed
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    max_request_size: usize,
    #[command(flatten)]
    hosting: Hosting,
}

impl Serve {
    /// Returns once the server has stopped. It is false if one of the operator's statements has
    /// failed, and been reported.
    pub fn run(&self) -> Result<bool> {
        let (guards, token) = self.hosting.guards()?;
        let scheme = if guards.tls.is_some() { "https" } else { "http" };
        let usual =
            |port| (self.pg.or(self.http).is_none()).then_some((Ipv4Addr::LOCALHOST, port).into());
        let options = Options {
            postgres: self.pg.or(usual(POSTGRES_PORT)),
            http: self.http.or(usual(HTTP_PORT)),
            guards,
            most_connections: self.max_connections.get().into(),
            most_request_bytes: self.max_request_size,
        };
        options.check()?;

        let database = open_database(self.lake.as_deref())?;
        if !self.hosting.set_up(&database)? {
            return Ok(false);
        }
        let server = Server::bind(database, options)?;
        server.postgres_address().inspect(|at| print_line(&format!("Postgres: postgresql://{at}")));
        server.http_address().inspect(|at| print_line(&format!("InfluxDB: {scheme}://{at}")));
        print_line(&format!("Token:    {token}\nReady. Ctrl-C or SIGTERM stops the server."));
        server.run();
        Ok(true)
    }
}

fn size(text: &str) -> Result<usize> {
    let bytes = thalweg::parse_bytes(text).filter(|bytes| (1..=1 << 30).contains(bytes));
    bytes.ok_or_else(|| error!(InvalidInput, "expected a size such as 16MB, of 1GiB at most"))
}

//! `thalweg serve`.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::Args;
use thalweg::plan::error;
use thalweg::{Database, Result};
use thalweg_server::{Options, Secret, Server, TlsFiles};

use crate::diagnostic::{Script, io_error, print_error, print_line};

const TOKEN_VARIABLE: &str = "THALWEG_TOKEN";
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
    /// Let clients read and write files in this folder, or below this s3:// URL
    #[arg(long, value_name = "DIR")]
    allow: Vec<PathBuf>,
    /// Let clients' statements connect to this host
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// First run the SQL in this file, which may attach databases and change settings
    #[arg(short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Then run this SQL
    #[arg(short = 'c', value_name = "TEXT")]
    texts: Vec<String>,
    /// The server's certificates in PEM; every client must then use TLS
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The key of its certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Listen on an address other than loopback without TLS
    #[arg(long)]
    insecure: bool,
    /// How many clients each protocol serves at once
    #[arg(long, value_name = "N", default_value = "100")]
    max_connections: NonZeroU16,
    /// The largest message or body, also once it is decompressed
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    max_request_size: usize,
    /// How many threads a query may use [default: one for each processor]
    #[arg(long, value_name = "N")]
    threads: Option<String>,
    /// How much memory queries and caches may use [default: 80% of all]
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<String>,
}

impl Serve {
    /// Returns once the server has stopped, and says whether all went well.
    pub fn run(&self) -> bool {
        match self.start() {
            Ok(Some(server)) => {
                server.run();
                true
            }
            Ok(None) => false,
            Err(error) => {
                print_error(&error, None);
                false
            }
        }
    }

    /// `None` if one of the operator's statements has failed, and been reported.
    fn start(&self) -> Result<Option<Server>> {
        let given =
            std::env::var_os(TOKEN_VARIABLE).map(|it| Secret::new(it.to_string_lossy().into()));
        let given = given.transpose().map_err(|error| error.within(TOKEN_VARIABLE))?;
        let is_given = given.is_some();
        let options = self.options(given.unwrap_or_else(Secret::random));
        options.check()?;
        let token = match is_given {
            true => format!("from {TOKEN_VARIABLE}"),
            false => options.secret.reveal().into(),
        };

        let database = self.lake.as_ref().map_or_else(|| Ok(Database::new()), Database::open)?;
        if !self.set_up(&database)? {
            return Ok(None);
        }
        let server = Server::bind(database, options)?;
        let scheme = if self.tls_cert.is_some() { "https" } else { "http" };
        server.postgres_address().inspect(|at| print_line(&format!("Postgres: postgresql://{at}")));
        server.http_address().inspect(|at| print_line(&format!("InfluxDB: {scheme}://{at}")));
        print_line(&format!("Token:    {token}\nReady. Ctrl-C or SIGTERM stops the server."));
        Ok(Some(server))
    }

    fn options(&self, secret: Secret) -> Options {
        let usual =
            |port| (self.pg.or(self.http).is_none()).then_some((Ipv4Addr::LOCALHOST, port).into());
        let tls = self.tls_cert.clone().zip(self.tls_key.clone());
        Options {
            postgres: self.pg.or(usual(POSTGRES_PORT)),
            http: self.http.or(usual(HTTP_PORT)),
            secret,
            tls: tls.map(|(certificates, key)| TlsFiles { certificates, key }),
            allows_plaintext: self.insecure,
            allowed_folders: self.allow.clone(),
            allowed_hosts: self.allow_host.clone(),
            most_connections: self.max_connections.get().into(),
            most_request_bytes: self.max_request_size,
        }
    }

    /// Runs the operator's statements, before anything is restricted. Says whether all ran well.
    fn set_up(&self, database: &Database) -> Result<bool> {
        let mut connection = database.connect();
        for (name, value) in [("threads", &self.threads), ("memory_limit", &self.memory_limit)] {
            value.iter().try_for_each(|value| connection.set(name, value))?;
        }
        let read = |file: &PathBuf| {
            let text = std::fs::read_to_string(file);
            text.map_err(|cause| io_error(format!("cannot read '{}'", file.display()), cause))
        };
        let files: Vec<_> = self.files.iter().map(read).collect::<Result<_>>()?;
        for text in files.iter().chain(&self.texts) {
            for span in thalweg::split(text) {
                if let Err(error) = connection.execute(&text[span.start..span.end]) {
                    print_error(&error, Some((Script::new(text), span.start)));
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

fn address(text: &str) -> std::io::Result<SocketAddr> {
    match text.trim_start_matches(':').parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => {
            let found = text.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
            found.ok_or_else(|| std::io::Error::other("the host has no address"))
        }
    }
}

fn size(text: &str) -> Result<usize> {
    let bytes = thalweg::parse_bytes(text).filter(|bytes| (1..=1 << 30).contains(bytes));
    bytes.ok_or_else(|| error!(InvalidInput, "expected a size such as 16MB, of 1GiB at most"))
}

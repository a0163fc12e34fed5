//! The options that `thalweg serve` and `thalweg worker` have in common.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use clap::Args;
use thalweg::{Database, Result};
use thalweg_net::Secret;
use thalweg_net::listening::{Guards, TlsFiles};

use crate::diagnostic::{Script, io_error, print_error};

#[derive(Debug, Args)]
pub struct Hosting {
    /// Let clients use the files in this folder, or below this s3:// URL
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
    /// Its certificates in PEM; every client must then use TLS
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The key of its certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Listen on an address other than loopback without TLS
    #[arg(long)]
    insecure: bool,
    /// How many threads a query may use [default: one for each processor]
    #[arg(long, value_name = "N")]
    threads: Option<String>,
    /// How much memory queries and caches may use [default: 80% of all]
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<String>,
}

impl Hosting {
    /// With what to tell the operator of the secret.
    pub fn guards(&self) -> Result<(Guards, String)> {
        let given = Secret::from_environment()?;
        let told = given.is_some().then(|| format!("from {}", Secret::VARIABLE));
        let secret = given.unwrap_or_else(Secret::random);
        let told = told.unwrap_or_else(|| secret.reveal().into());
        let tls = self.tls_cert.clone().zip(self.tls_key.clone());
        let guards = Guards {
            secret,
            tls: tls.map(|(certificates, key)| TlsFiles { certificates, key }),
            allows_plaintext: self.insecure,
            allowed_folders: self.allow.clone(),
            allowed_hosts: self.allow_host.clone(),
        };
        Ok((guards, told))
    }

    /// Runs the operator's statements, before anything is restricted. Says whether all ran well.
    pub fn set_up(&self, database: &Database) -> Result<bool> {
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

pub fn address(text: &str) -> std::io::Result<SocketAddr> {
    match text.trim_start_matches(':').parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => {
            let found = text.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
            found.ok_or_else(|| std::io::Error::other("the host has no address"))
        }
    }
}

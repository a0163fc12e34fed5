//! `thalweg worker`.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;
use thalweg::Result;
use thalweg::plan::Locality;

use crate::hosting::{Hosting, address};

/// The coordinator and all workers need the same secret: THALWEG_TOKEN, or else one that is made
/// and printed. A worker reads only what --allow names, with S3 secrets of its own.
#[derive(Debug, Args)]
pub struct Worker {
    /// Listen at HOST:PORT, or at a PORT of the loopback address
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = "7432")]
    listen: SocketAddr,
    /// Where it is, such as region=eu,zone=a; it gets the files that are there
    #[arg(long, value_name = "TIERS")]
    locality: Option<Locality>,
    /// Check other workers' certificates against this PEM file, not the system's
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    #[command(flatten)]
    hosting: Hosting,
}

impl Worker {
    /// As [`Serve::run`](crate::serve::Serve::run).
    #[cfg(feature = "cluster")]
    pub fn run(&self) -> Result<bool> {
        let (guards, token) = self.hosting.guards()?;
        guards.check([self.listen])?;
        let database = thalweg::Database::new();
        if !self.hosting.set_up(&database)? {
            return Ok(false);
        }
        let options = thalweg_cluster::WorkerOptions {
            address: self.listen,
            locality: self.locality.clone().unwrap_or_default(),
            authorities: self.tls_ca.clone(),
            guards,
        };
        let worker = thalweg_cluster::Worker::bind(database, options)?;
        let address = worker.address();
        crate::diagnostic::print_line(&format!(
            "Worker:   {address}\nToken:    {token}\nReady. Ctrl-C or SIGTERM stops the worker."
        ));
        worker.run().map(|()| true)
    }

    #[cfg(not(feature = "cluster"))]
    pub fn run(&self) -> Result<bool> {
        Err(thalweg::workers::missing_feature())
    }
}

//! Serves a database over the Postgres protocol and InfluxDB's HTTP API.
//!
//! Start at [`Server`]. Each client of `postgres` gets a thread and a connection of its own. The
//! requests of `influx` are read on an asynchronous runtime, and run on its blocking threads.
//!
//! # Invariants
//!
//! - No statement runs, and no body is read, for a client that has not shown the secret.
//! - Every connection that a client gets is confined, and the database is restricted before the
//!   first is accepted.
//! - What a client sends is bounded before it is held, and results stream at the client's pace.
//! - A write is acknowledged only once it is committed.

mod influx;
mod options;
mod postgres;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use options::Options;
use thalweg::plan::error;
use thalweg::{Connection, Database, Error, Result};
use thalweg_net::Secret;
use thalweg_net::listening::{ServerTls, StopSignals, accept, listen};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

/// How long a client may take to say who it is.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// How long a shutdown waits for clients to be told.
const GRACE: Duration = Duration::from_secs(5);

/// That of a main thread, for which the limits on nesting were chosen.
const STACK_BYTES: usize = 8 << 20;

/// Sockets that are bound, but not yet served.
pub struct Server {
    postgres: Option<TcpListener>,
    http: Option<TcpListener>,
    signals: StopSignals,
    shared: Arc<Shared>,
    runtime: Runtime,
}

/// What both protocols work with.
struct Shared {
    database: Database,
    secret: Secret,
    tls: Option<ServerTls>,
    most_connections: usize,
    most_request_bytes: usize,
    is_stopping: watch::Sender<bool>,
}

impl Server {
    /// Restricts `database` to what the options allow, and takes the addresses.
    pub fn bind(database: Database, options: Options) -> Result<Server> {
        options.check()?;
        let guards = options.guards;
        let tls = guards.tls.as_ref().map(ServerTls::load).transpose()?;
        database.restrict(&guards.allowed_folders, &guards.allowed_hosts)?;

        let runtime =
            Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build();
        let runtime = runtime.map_err(|cause| failed("cannot start threads", cause))?;
        let listen = |address| runtime.block_on(listen(address));
        Ok(Server {
            postgres: options.postgres.map(listen).transpose()?,
            http: options.http.map(listen).transpose()?,
            signals: runtime.block_on(StopSignals::catch())?,
            shared: Arc::new(Shared {
                database,
                secret: guards.secret,
                tls,
                most_connections: options.most_connections,
                most_request_bytes: options.most_request_bytes,
                is_stopping: watch::Sender::new(false),
            }),
            runtime,
        })
    }

    pub fn postgres_address(&self) -> Option<SocketAddr> {
        self.postgres.as_ref()?.local_addr().ok()
    }

    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http.as_ref()?.local_addr().ok()
    }

    /// Serves until SIGTERM or SIGINT. Queries are then cancelled and open transactions rolled
    /// back, but a commit that has begun is finished.
    pub fn run(self) {
        let Server { postgres, http, signals, shared, runtime } = self;
        let postgres = postgres.map(|it| runtime.spawn(postgres::serve(it, shared.clone())));
        let http = http.map(|it| runtime.spawn(influx::serve(it, shared.clone())));
        runtime.block_on(async {
            signals.wait().await;
            shared.is_stopping.send_replace(true);
            let both = futures_util::future::join_all(postgres.into_iter().chain(http));
            let _ = tokio::time::timeout(GRACE, both).await;
        });
        runtime.shutdown_background();
    }
}

impl Shared {
    fn connect(&self) -> Connection {
        let mut connection = self.database.connect();
        connection.confine();
        connection
    }

    fn is_stopping(&self) -> bool {
        *self.is_stopping.borrow()
    }

    async fn stopped(&self) {
        let _ = self.is_stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }

    /// The next client, or `None` once the server is stopping.
    async fn accept(&self, listener: &TcpListener) -> Option<TcpStream> {
        tokio::select! {
            stream = accept(listener) => Some(stream),
            () = self.stopped() => None,
        }
    }
}

fn failed(action: impl std::fmt::Display, cause: impl std::fmt::Display) -> Error {
    error!(Io, "{action}: {cause}")
}

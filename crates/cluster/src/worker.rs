//! The process that runs tasks.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use datafusion::execution::SessionStateBuilder;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion_distributed::{DistributedExt, WorkerQueryContext};
use futures_util::StreamExt;
use thalweg::plan::{Locality, bail, error};
use thalweg::workers::{ClusterOptions, Reservation, TransportRoom, build_signature};
use thalweg::{Database, Result};
use thalweg_net::listening::{Guards, ServerTls, StopSignals, listen};
use thalweg_net::{Secret, runtime};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tower::{ServiceExt, service_fn};
use url::Url;

use crate::channels::{CONNECTION_WINDOW, Channels, STREAM_WINDOW, host_of, is_loopback};
use crate::clients::{authenticate, clients};
use crate::lease::Lease;
use crate::nodes::Codec;
use crate::{Greeting, transport_error};

/// Of one task, with its plan, its list of files and the rows that come with it.
const MOST_REQUEST_BYTES: usize = 1 << 30;
/// After this long without an answer to a ping, a client's tasks are dropped.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct WorkerOptions {
    pub address: SocketAddr,
    pub locality: Locality,
    /// A PEM file to check other workers' certificates against, in place of the system's.
    pub authorities: Option<PathBuf>,
    pub guards: Guards,
}

/// A socket that is bound, but not yet served.
pub struct Worker {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<ServerTls>,
    signals: StopSignals,
    tasks: datafusion_distributed::Worker,
    secret: Secret,
    _transport_memory: Reservation,
}

impl Worker {
    /// Restricts `database` to what the options allow, and takes the address.
    pub fn bind(database: Database, options: WorkerOptions) -> Result<Worker> {
        let WorkerOptions { address, locality, authorities, guards } = options;
        guards.check([address])?;
        let tls = guards.tls.as_ref().map(ServerTls::load).transpose()?;
        database.restrict(&guards.allowed_folders, &guards.allowed_hosts)?;

        let permit = permit_peers(database.clone(), address, guards.allows_plaintext);
        let peers =
            Channels::new(&guards.secret, authorities, ClusterOptions::USUAL_TIMEOUT, permit);
        let (room, database) = (database.room_for_transport()?, Arc::new(database));
        let session = move |mut query: WorkerQueryContext| {
            let config = query.builder.config().take().unwrap_or_default();
            let config = (config.with_extension(database.clone()))
                .with_extension(Arc::new(Lease::current()))
                .with_distributed_user_codec(Codec)
                .with_distributed_channel_resolver(peers.clone());
            // The builder that is given would also register all of DataFusion's functions.
            let mut builder = SessionStateBuilder::new().with_config(config);
            *builder.runtime_env() = query.builder.runtime_env().take();
            std::future::ready(Ok(builder.build()))
        };
        let greeting = serde_json::json!(Greeting { build: build_signature(), locality });
        let tasks = datafusion_distributed::Worker::from_session_builder(session)
            .with_runtime_env(environment(&room)?)
            .with_version(greeting.to_string());

        let listener = runtime()?.block_on(listen(address))?;
        Ok(Worker {
            address: listener.local_addr().unwrap_or(address),
            listener,
            tls,
            signals: runtime()?.block_on(StopSignals::catch())?,
            tasks,
            secret: guards.secret,
            _transport_memory: room.memory,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until SIGTERM or SIGINT. Coordinators then run their queries again without it.
    pub fn run(self) -> Result<()> {
        let Worker { listener, tls, signals, tasks, secret, .. } = self;
        let (tasks, secret) = (tasks.into_worker_server(), Arc::new(secret));
        let service = InterceptedService::new(
            tasks.max_decoding_message_size(MOST_REQUEST_BYTES),
            move |request| authenticate(&secret, request),
        );
        let service =
            service_fn(move |request| Lease::grant(request, |it| service.clone().oneshot(it)));
        let clients = clients(&listener, tls.map(|tls| TlsAcceptor::from(tls.config)));
        let server = Server::builder()
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            // A stream that waited for its turn might be the one that all others wait for.
            .max_concurrent_streams(u32::MAX)
            .http2_keepalive_interval(Some(CLIENT_TIMEOUT))
            .http2_keepalive_timeout(Some(CLIENT_TIMEOUT));
        runtime()?.block_on(async {
            tokio::select! {
                outcome = server.serve_with_incoming(service, clients.map(io::Result::Ok)) => {
                    outcome.map_err(|cause| error!(Io, "cannot serve: {cause}"))
                }
                () = signals.wait() => Ok(()),
            }
        })
    }
}

/// A task names the workers that feed it. Those on this machine need no mention if this one is
/// open only to this machine.
fn permit_peers(
    database: Database,
    own: SocketAddr,
    allows_plaintext: bool,
) -> impl Fn(&Url) -> Result<()> {
    move |peer| {
        if !is_loopback(peer) && peer.scheme() != "https" && !allows_plaintext {
            bail!(Permission, "{own} sends its token to {peer} without TLS only with --insecure");
        }
        if is_loopback(peer) && own.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        let host = host_of(peer);
        let refusal =
            |_| error!(Permission, "{own} may reach workers on {host} only with --allow-host");
        database.check_host(&host).map_err(refusal)
    }
}

/// A shuffle holds the frames of a worker that is behind, and spills them past the limit.
fn environment(room: &TransportRoom) -> Result<Arc<RuntimeEnv>> {
    let mode = match &room.directory {
        Some(directory) => DiskManagerMode::Directories(vec![directory.clone()]),
        None => DiskManagerMode::Disabled,
    };
    let disk = DiskManagerBuilder::default().with_mode(mode);
    RuntimeEnvBuilder::new()
        .with_memory_limit(room.memory.bytes(), 1.0)
        .with_disk_manager_builder(disk.with_max_temp_directory_size(room.disk_bytes as u64))
        .build_arc()
        .map_err(|error| transport_error(&error))
}

//! What servers and workers alike demand of those who connect, and what they let them use.

use std::fmt::Display;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use thalweg_plan::{Error, Result, bail, error};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::Secret;
use crate::tls::cryptography;

pub struct Guards {
    pub secret: Secret,
    /// With these, every client must use TLS.
    pub tls: Option<TlsFiles>,
    /// Whether an address other than loopback may do without TLS.
    pub allows_plaintext: bool,
    /// What clients may read and write, besides the databases that are attached already.
    pub allowed_folders: Vec<PathBuf>,
    pub allowed_hosts: Vec<String>,
}

/// Both are in PEM.
pub struct TlsFiles {
    pub certificates: PathBuf,
    pub key: PathBuf,
}

pub struct ServerTls {
    pub config: Arc<ServerConfig>,
    pub certificates: Vec<u8>,
}

/// SIGTERM and SIGINT, caught from the moment that this is made.
pub struct StopSignals([Signal; 2]);

impl Guards {
    /// Refuses a setup that is unsafe or mistaken.
    pub fn check(&self, addresses: impl IntoIterator<Item = SocketAddr>) -> Result<()> {
        let is_open = |address: &SocketAddr| !address.ip().to_canonical().is_loopback();
        if let Some(address) = addresses.into_iter().find(is_open)
            && self.tls.is_none()
            && !self.allows_plaintext
        {
            let error =
                error!(InvalidInput, "{address} is open to other machines, so it needs TLS");
            return Err(error.with_hint("give --tls-cert and --tls-key, or else --insecure"));
        }
        let is_missing = |it: &&PathBuf| !it.to_string_lossy().contains("://") && !it.is_dir();
        if let Some(missing) = self.allowed_folders.iter().find(is_missing) {
            bail!(Io, "cannot allow {}: there is no such folder", missing.display());
        }
        Ok(())
    }
}

impl ServerTls {
    pub fn load(files: &TlsFiles) -> Result<ServerTls> {
        fn unreadable<E: Display>(path: &Path) -> impl Fn(E) -> Error {
            move |cause| error!(Io, "cannot read {}: {cause}", path.display())
        }
        let path = &files.certificates;
        let certificates = std::fs::read(path).map_err(unreadable(path))?;
        let chain = CertificateDer::pem_slice_iter(&certificates).collect::<Result<_, _>>();
        let chain = chain.map_err(unreadable(path))?;
        let key = PrivateKeyDer::from_pem_file(&files.key).map_err(unreadable(&files.key))?;
        let config = ServerConfig::builder_with_provider(Arc::new(cryptography()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| error!(Io, "cannot use the certificate and its key: {cause}"))?;
        Ok(ServerTls { config: Arc::new(config), certificates })
    }
}

impl StopSignals {
    pub async fn catch() -> Result<StopSignals> {
        let catch =
            |kind| signal(kind).map_err(|cause| error!(Io, "cannot handle signals: {cause}"));
        Ok(StopSignals([catch(SignalKind::terminate())?, catch(SignalKind::interrupt())?]))
    }

    pub async fn wait(self) {
        let [mut terminate, mut interrupt] = self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

pub async fn listen(address: SocketAddr) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.map_err(|cause| error!(Io, "cannot listen on {address}: {cause}"))
}

/// The next client.
pub async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        let accepted = listener.accept().await;
        match accepted.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => return stream,
            // As when the process has no more file descriptors, which passes.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

//! How a server is set up, and which setups it refuses.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use thalweg::Result;
use thalweg::plan::{bail, error};

use crate::secret::cryptography;
use crate::{Secret, failed};

pub struct Options {
    pub postgres: Option<SocketAddr>,
    pub http: Option<SocketAddr>,
    pub secret: Secret,
    /// With these, every client must use TLS.
    pub tls: Option<TlsFiles>,
    /// Whether an address other than loopback may do without TLS.
    pub allows_plaintext: bool,
    /// What statements may read and write, besides the databases that are attached already.
    pub allowed_folders: Vec<PathBuf>,
    pub allowed_hosts: Vec<String>,
    /// For each protocol.
    pub most_connections: usize,
    /// Of one message or one body, also once it is decompressed.
    pub most_request_bytes: usize,
}

/// Both are in PEM.
pub struct TlsFiles {
    pub certificates: PathBuf,
    pub key: PathBuf,
}

pub(crate) struct Tls {
    pub config: Arc<ServerConfig>,
    pub certificates: Vec<u8>,
}

impl Options {
    /// Refuses a setup that is unsafe or mistaken. [`Server::bind`](crate::Server::bind) does too.
    pub fn check(&self) -> Result<()> {
        let is_open = |address: &&SocketAddr| !address.ip().to_canonical().is_loopback();
        if let Some(address) = self.postgres.iter().chain(&self.http).find(is_open)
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

impl Tls {
    pub fn load(files: &TlsFiles) -> Result<Tls> {
        fn unreadable<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> thalweg::Error {
            move |cause| failed(format!("cannot read {}", path.display()), cause)
        }
        let path = &files.certificates;
        let certificates = std::fs::read(path).map_err(unreadable(path))?;
        let chain = CertificateDer::pem_slice_iter(&certificates).collect::<Result<_, _>>();
        let chain = chain.map_err(unreadable(path))?;
        let key = PrivateKeyDer::from_pem_file(&files.key).map_err(unreadable(&files.key))?;
        let config = ServerConfig::builder_with_provider(Arc::new(cryptography()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| failed("cannot use the certificate and its key", cause))?;
        Ok(Tls { config: Arc::new(config), certificates })
    }
}

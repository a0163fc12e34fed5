//! Whether a connection is encrypted, and how far the server's certificate is checked.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use thalweg_plan::{Result, bail, error};

/// From the weakest to the strongest, with the meanings of libpq's `sslmode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsMode {
    Disable,
    /// Encrypts if the server can.
    #[default]
    Prefer,
    /// Encrypts, and checks the certificate only if a root is given.
    Require,
    VerifyCa,
    /// Also checks that the certificate names the host.
    VerifyFull,
}

#[expect(deprecated, reason = "the other provider needs a C build with cmake")]
pub(crate) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

impl TlsMode {
    /// Reads the names of both Postgres and MySQL.
    pub fn parse(name: &str) -> Result<TlsMode> {
        Ok(match name.to_lowercase().replace('_', "-").as_str() {
            "disable" | "disabled" => TlsMode::Disable,
            "allow" | "prefer" | "preferred" => TlsMode::Prefer,
            "require" | "required" => TlsMode::Require,
            "verify-ca" => TlsMode::VerifyCa,
            "verify-full" | "verify-identity" => TlsMode::VerifyFull,
            _ => bail!(
                InvalidInput,
                "the SSL mode must be disable, prefer, require, verify-ca or verify-full"
            ),
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct TlsOptions {
    pub mode: TlsMode,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub roots: Option<PathBuf>,
    /// PEM files of the client's own certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl TlsOptions {
    /// The files that connecting reads, for the access policy to judge.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.roots.iter().chain(self.identity.iter().flat_map(|(chain, key)| [chain, key]))
    }

    pub fn checks_issuer(&self) -> bool {
        self.mode >= TlsMode::VerifyCa || self.mode == TlsMode::Require && self.roots.is_some()
    }

    pub fn client_config(&self) -> Result<ClientConfig> {
        let provider = Arc::new(cryptography());
        let verifier = Verifier {
            roots: self.checks_issuer().then(|| self.root_store()).transpose()?,
            checks_name: self.mode == TlsMode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|cause| error!(Internal, "cannot set up TLS: {cause}"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((chain, key_path)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_file(key_path)
            .map_err(|cause| error!(Io, "{}: {cause}", key_path.display()))?;
        builder
            .with_client_auth_cert(certificates(chain)?, key)
            .map_err(|cause| error!(InvalidInput, "{}: {cause}", key_path.display()))
    }

    fn root_store(&self) -> Result<RootCertStore> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(match &self.roots {
            Some(path) => certificates(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        Ok(store)
    }
}

fn certificates(path: &PathBuf) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|cause| error!(Io, "{}: {cause}", path.display()))
}

/// Makes the checks that the mode asks for. Rustls's own verifier makes all or none.
#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                algorithms,
            )?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

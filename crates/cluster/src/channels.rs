//! Connections to workers, for the coordinator and for other workers.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use datafusion_distributed::grpc::{BoxCloneSyncChannel, create_worker_client};
use datafusion_distributed::{ChannelResolver, WorkerChannel};
use http::header::{AUTHORIZATION, HeaderValue};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use thalweg::Result;
use thalweg::plan::error;
use thalweg_net::Secret;
use thalweg_net::tls::{TlsMode, TlsOptions};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tonic::transport::{Channel, Endpoint};
use tower::{ServiceExt, service_fn};
use url::{Host, Url};

use crate::external;

/// A stream that nobody reads yet holds this much of its connection's window.
pub const STREAM_WINDOW: u32 = 2 << 20;
/// The most that HTTP/2 allows, so that such streams cannot hold up the one that they wait for.
pub const CONNECTION_WINDOW: u32 = i32::MAX as u32;

type Permit = dyn Fn(&Url) -> Result<()> + Send + Sync;

/// A clone shares the connections.
#[derive(Clone)]
pub struct Channels {
    authorization: HeaderValue,
    tls: TlsOptions,
    /// How long a worker may leave a ping unanswered.
    pub timeout: Duration,
    permit: Arc<Permit>,
    open: Arc<Mutex<HashMap<Url, Channel>>>,
}

impl Channels {
    /// `permit` judges each address before any connection is made to it.
    pub fn new(
        secret: &Secret,
        authorities: Option<PathBuf>,
        timeout: Duration,
        permit: impl Fn(&Url) -> Result<()> + Send + Sync + 'static,
    ) -> Channels {
        let mut authorization = HeaderValue::from_str(secret.reveal()).expect("it is printable");
        authorization.set_sensitive(true);
        let tls = TlsOptions { mode: TlsMode::VerifyFull, roots: authorities, identity: None };
        Channels { authorization, tls, timeout, permit: Arc::new(permit), open: Arc::default() }
    }

    /// It connects when it is first used, and again after any failure.
    pub fn client(&self, url: &Url) -> Result<Box<dyn WorkerChannel>> {
        let known = self.open.lock().get(url).cloned();
        let channel = known.map_or_else(|| self.channel(url), Ok)?;
        let authorization = self.authorization.clone();
        let authorized = channel.map_request(move |mut request: http::Request<_>| {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
            request
        });
        Ok(create_worker_client(BoxCloneSyncChannel::new(authorized)))
    }

    fn channel(&self, url: &Url) -> Result<Channel> {
        (self.permit)(url)?;
        let (host, port) = (host_of(url), url.port_or_known_default().unwrap_or_default());
        let invalid = |cause: &dyn std::error::Error| error!(InvalidInput, "{url}: {cause}");
        // TLS is added below the endpoint, which therefore takes itself for plain.
        let endpoint = Endpoint::from_shared(format!("http://{}", address_of(url)))
            .map_err(|cause| invalid(&cause))?
            .connect_timeout(self.timeout)
            .http2_keep_alive_interval(self.timeout / 4)
            .keep_alive_timeout(self.timeout)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW);
        let channel = if url.scheme() == "https" {
            let tls = TlsConnector::from(Arc::new(self.tls.client_config()?));
            let name = ServerName::try_from(host.clone()).map_err(|cause| invalid(&cause))?;
            endpoint.connect_with_connector_lazy(service_fn(move |_| {
                let (tls, name, host) = (tls.clone(), name.clone(), host.clone());
                async move {
                    let stream = TcpStream::connect((host, port)).await?;
                    stream.set_nodelay(true)?;
                    tls.connect(name, stream).await.map(TokioIo::new)
                }
            }))
        } else {
            endpoint.connect_lazy()
        };
        Ok(self.open.lock().entry(url.clone()).or_insert(channel).clone())
    }
}

#[async_trait]
impl ChannelResolver for Channels {
    async fn get_worker_client_for_url(
        &self,
        url: &Url,
    ) -> datafusion::error::Result<Box<dyn WorkerChannel>> {
        self.client(url).map_err(external)
    }
}

/// Reads `host:port`, which means TLS unless the host is this machine. A scheme before it decides.
pub fn parse_address(text: &str) -> Result<Url> {
    let parse = |text: &str| Url::parse(text).ok().filter(Url::has_host);
    let url = match text.split_once("://") {
        Some(("http" | "https", _)) => parse(text),
        Some(_) => None,
        None => parse(&format!("http://{text}"))
            .filter(is_loopback)
            .or(parse(&format!("https://{text}"))),
    };
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let is_bare = |url: &Url| url.path() == "/" && !text.contains(['@', '?', '#']);
    url.filter(|url| has_port && is_bare(url))
        .ok_or_else(|| error!(InvalidInput, "expected workers as host:port, separated by commas"))
}

pub fn address_of(url: &Url) -> String {
    let (host, port) = (url.host_str(), url.port_or_known_default());
    format!("{}:{}", host.unwrap_or_default(), port.unwrap_or_default())
}

/// Without the brackets of IPv6.
pub fn host_of(url: &Url) -> String {
    url.host_str().unwrap_or_default().trim_matches(['[', ']']).into()
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::parse_address;

    #[test]
    fn only_loopback_is_plain_without_being_asked() {
        for (text, url) in [
            ("127.0.0.1:7432", "http://127.0.0.1:7432/"),
            ("[::1]:7432", "http://[::1]:7432/"),
            ("LocalHost:7432", "http://localhost:7432/"),
            ("worker.example:7432", "https://worker.example:7432/"),
            ("localhost.example:443", "https://localhost.example/"),
            ("https://localhost:7432", "https://localhost:7432/"),
            ("http://worker.example:7432", "http://worker.example:7432/"),
        ] {
            assert_eq!(parse_address(text).unwrap().as_str(), url);
        }
        for bad in ["", "worker", "7432", ":7432", "a:99999", "ftp://a:1", "a:1/b:2", "u:p@a:1"] {
            assert!(parse_address(bad).is_err(), "{bad}");
        }
    }
}

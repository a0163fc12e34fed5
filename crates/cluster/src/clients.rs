//! A worker's connections: how many there may be, and how soon each must show the token.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use thalweg_net::listening::accept;
use thalweg_net::{CONNECT_SECONDS, Secret};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep, sleep_until, timeout_at};
use tokio_rustls::TlsAcceptor;
use tonic::transport::server::Connected;
use tonic::{Request, Status};

/// Each coordinator and each other worker needs one. Further clients wait.
const MOST_CONNECTIONS: usize = 512;

pub const WRONG_TOKEN: &str = "the token is wrong";

trait Socket: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Socket for T {}

pub struct Client {
    socket: Pin<Box<dyn Socket>>,
    login: Login,
    deadline: Pin<Box<Sleep>>,
    _place: OwnedSemaphorePermit,
}

/// Whether any request of a connection has had the token.
#[derive(Clone, Default)]
pub struct Login(Arc<AtomicBool>);

/// Those that have made their handshake, if there is `tls`.
pub fn clients(listener: &TcpListener, tls: Option<TlsAcceptor>) -> impl Stream<Item = Client> {
    let places = stream::repeat(Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    let accepted =
        places.then(async |places| (places.acquire_owned().await, accept(listener).await));
    let greeted = accepted.map(move |(place, socket)| {
        let (tls, deadline) =
            (tls.clone(), Instant::now() + Duration::from_secs(CONNECT_SECONDS.into()));
        async move {
            let socket: Pin<Box<dyn Socket>> = match tls {
                Some(tls) => Box::pin(timeout_at(deadline, tls.accept(socket)).await.ok()?.ok()?),
                None => Box::pin(socket),
            };
            let (login, deadline) = (Login::default(), Box::pin(sleep_until(deadline)));
            Some(Client { socket, login, deadline, _place: place.ok()? })
        }
    });
    greeted.buffer_unordered(MOST_CONNECTIONS).filter_map(std::future::ready)
}

/// Judges a request by its headers, before any of its body is read.
pub fn authenticate(secret: &Secret, request: Request<()>) -> Result<Request<()>, Status> {
    if !request.metadata().get("authorization").is_some_and(|token| secret.is(token.as_bytes())) {
        return Err(Status::unauthenticated(WRONG_TOKEN));
    }
    request.extensions().get().inspect(|Login(has_token)| has_token.store(true, Relaxed));
    Ok(request)
}

impl Connected for Client {
    type ConnectInfo = Login;

    fn connect_info(&self) -> Login {
        self.login.clone()
    }
}

impl AsyncRead for Client {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.login.0.load(Relaxed) && self.deadline.as_mut().poll(context).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        self.socket.as_mut().poll_read(context, out)
    }
}

impl AsyncWrite for Client {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.socket.as_mut().poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_shutdown(context)
    }
}

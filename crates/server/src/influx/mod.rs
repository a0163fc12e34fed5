//! The part of InfluxDB 2's HTTP API that dashboards, agents and client libraries call.

mod body;
mod prelude;
mod query;
mod refusal;
mod write;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use self::refusal::Refusal;
use self::write::Writer;
use crate::{HANDSHAKE_TIME, Shared};

/// The release of InfluxDB whose API this follows. Clients choose their requests by it.
const VERSION: &str = "v2.7.0";
/// How long a connection waits for the headers of a request. An agent that writes every 10 or 30
/// seconds would race with the closing at just that time.
const IDLE_TIME: Duration = Duration::from_secs(45);
const MOST_HEADER_BYTES: usize = 64 << 10;

struct Service {
    shared: Arc<Shared>,
    writer: Writer,
}

pub async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let router =
        router(Arc::new(Service { writer: Writer::start(&shared), shared: shared.clone() }));
    let most = u32::try_from(shared.most_connections).unwrap_or(u32::MAX);
    let places = Arc::new(Semaphore::new(most as usize));
    while let Some(stream) = shared.accept(&listener).await {
        // At the limit, further clients wait in the system's queue.
        let Ok(place) = places.clone().acquire_owned().await else { break };
        let (router, shared) = (router.clone(), shared.clone());
        tokio::spawn(async move {
            if let Some(tls) = &shared.tls {
                let handshake = TlsAcceptor::from(tls.config.clone()).accept(stream);
                if let Ok(Ok(stream)) = tokio::time::timeout(HANDSHAKE_TIME, handshake).await {
                    converse(stream, router, &shared).await;
                }
            } else {
                converse(stream, router, &shared).await;
            }
            drop(place);
        });
    }
    drop(listener);
    let _ = places.acquire_many(most).await;
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    router: Router,
    shared: &Shared,
) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIME)
        .max_buf_size(MOST_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = std::pin::pin!(connection);
    tokio::select! {
        _ = connection.as_mut() => return,
        () = shared.stopped() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

fn router(service: Arc<Service>) -> Router {
    let version = [("x-influxdb-version", VERSION), ("x-influxdb-build", "Thalweg")];
    let health = json!({
        "name": "thalweg",
        "message": "ready for queries and writes",
        "status": "pass",
        "checks": [],
        "version": VERSION,
    });
    Router::new()
        .route("/api/v2/query", post(query::answer))
        .route("/api/v2/write", post(write::answer))
        .route_layer(middleware::from_fn_with_state(service.clone(), authorize))
        .route("/ping", get(async move || (StatusCode::NO_CONTENT, version)))
        .route("/health", get(move || std::future::ready(Json(health.clone()))))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such endpoint"))
        .with_state(service)
}

async fn authorize(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let is_right = given.and_then(|given| given.split_once(' ')).is_some_and(|(scheme, token)| {
        ["Token", "Bearer"].iter().any(|known| known.eq_ignore_ascii_case(scheme))
            && service.shared.secret.is(token.trim().as_bytes())
    });
    if is_right {
        return next.run(request).await;
    }
    let refusal =
        Refusal::new(StatusCode::UNAUTHORIZED, "send the header 'Authorization: Token ...'");
    ([(header::CONNECTION, "close")], refusal).into_response()
}

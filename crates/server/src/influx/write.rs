//! `/api/v2/write`: line protocol in, and an answer once it is committed.
//!
//! One thread stores all points. The requests that arrive while it commits go together into its
//! next commit, so a lone write waits for nothing, and many small ones make few files.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use thalweg::{Connection, ErrorKind, Lines, Precision};
use tokio::sync::{mpsc, oneshot};

use super::refusal::Refusal;
use super::{Service, body};
use crate::Shared;

const MOST_REQUESTS_IN_COMMIT: usize = 1024;
/// How often a commit is tried that conflicts with those of SQL's clients.
const ATTEMPTS: usize = 3;

#[derive(Deserialize)]
pub struct Destination {
    bucket: String,
    precision: Option<String>,
}

struct Write {
    bucket: String,
    text: Vec<u8>,
    precision: Precision,
    outcome: oneshot::Sender<thalweg::Result<()>>,
}

pub struct Writer(mpsc::Sender<Write>);

pub async fn answer(
    State(service): State<Arc<Service>>,
    destination: Result<Query<Destination>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, Refusal> {
    let Query(Destination { bucket, precision }) =
        destination.map_err(|it| Refusal::invalid(it.body_text()))?;
    let precision =
        precision.filter(|it| !it.is_empty()).map_or(Ok(Precision::default()), |it| it.parse())?;
    let text = body::read(&headers, body, service.shared.most_request_bytes).await?;
    let (outcome, committed) = oneshot::channel();
    let queued = service.writer.0.send(Write { bucket, text, precision, outcome }).await;
    queued.map_err(|_| Refusal::abandoned())?;
    committed.await.map_err(|_| Refusal::abandoned())??;
    Ok(StatusCode::NO_CONTENT)
}

impl Writer {
    pub fn start(shared: &Shared) -> Writer {
        // A client that gives up leaves its write behind, so the connections alone are no bound.
        let (sender, mut queue) =
            mpsc::channel::<Write>(shared.most_connections.min(MOST_REQUESTS_IN_COMMIT));
        let mut connection = shared.connect();
        tokio::task::spawn_blocking(move || {
            let (mut waiting, mut last_time) = (Vec::new(), 0);
            while queue.blocking_recv_many(&mut waiting, MOST_REQUESTS_IN_COMMIT) > 0 {
                let mut buckets = BTreeMap::<_, Vec<_>>::new();
                for write in waiting.drain(..) {
                    // Each has its own time, or points without one would replace each other.
                    let now = UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as i64);
                    last_time = now.max(last_time + 1);
                    buckets.entry(write.bucket.clone()).or_default().push((write, last_time));
                }
                buckets
                    .into_iter()
                    .for_each(|(bucket, writes)| commit(&mut connection, &bucket, writes));
            }
        });
        Writer(sender)
    }
}

/// If the writes fail together, each half is tried alone, so that a bad one costs no other.
fn commit(connection: &mut Connection, bucket: &str, mut writes: Vec<(Write, i64)>) {
    let lines =
        writes.iter().map(|(it, now)| Lines { text: &it.text, precision: it.precision, now: *now });
    let lines: Vec<_> = lines.collect();
    let mut outcome = connection.write_lines(bucket, &lines);
    for _ in 1..ATTEMPTS {
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Transaction) {
            outcome = connection.write_lines(bucket, &lines);
        }
    }
    if outcome.is_err() && writes.len() > 1 {
        let later = writes.split_off(writes.len() / 2);
        return [writes, later].into_iter().for_each(|half| commit(connection, bucket, half));
    }
    writes.into_iter().for_each(|(write, _)| _ = write.outcome.send(outcome.clone()));
}

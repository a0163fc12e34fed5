//! Carries the stages of Thalweg's plans to workers, and rows between them, by datafusion-distributed.
//!
//! Start at [`connect`] for the coordinator, and at [`Worker`]. Each stage becomes one of the
//! `nodes` of a DataFusion plan, between that library's network boundaries.
//!
//! # Invariants
//!
//! - This crate makes no choice about a plan, and looks into no task and no frame. Of DataFusion's
//!   operators it uses only the two that the boundaries need.
//! - No request is read without the token, and the token crosses a network only under TLS unless
//!   the operator has said otherwise. No other secret is ever sent.
//! - A worker reads only the files, and connects only to the hosts, that its operator allows.

mod channels;
mod clients;
mod coordinator;
mod lanes;
mod launch;
mod lease;
mod nodes;
mod worker;

pub use coordinator::connect;
use datafusion::error::DataFusionError;
use serde::{Deserialize, Serialize};
use thalweg::plan::Locality;
pub use worker::{Worker, WorkerOptions};

/// What a worker says of itself, as the text of its version.
#[derive(Serialize, Deserialize)]
struct Greeting {
    build: String,
    locality: Locality,
}

/// A transport's error, without the layers that it has passed through.
fn transport_error(error: &DataFusionError) -> thalweg::Error {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    let root = causes.last().map(|it| match it.downcast_ref::<tonic::Status>() {
        Some(status) => status.message().to_owned(),
        None => it.to_string(),
    });
    thalweg::plan::error!(Io, "{}", root.unwrap_or_default())
}

fn external(error: impl std::error::Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

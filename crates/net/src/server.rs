//! What all database servers have in common.

use std::time::Duration;

use thalweg_plan::{ErrorKind, Result, error};

/// The default limit on connecting and logging in.
pub const CONNECT_SECONDS: u32 = 10;

/// How long a connection is silent before the system asks whether the server is still there.
pub const KEEPALIVE_IDLE: Duration = Duration::from_secs(30);

/// Limits the whole of a login. A server can accept the socket and then stall.
pub async fn log_in_within<T>(
    limit: Duration,
    server: &str,
    login: impl Future<Output = Result<T>>,
) -> Result<T> {
    let outcome = tokio::time::timeout(limit, login).await;
    let outcome =
        outcome.unwrap_or_else(|_| Err(error!(Io, "no answer in {} seconds", limit.as_secs())));
    outcome.map_err(|error| error.within(format_args!("cannot connect to {server}")))
}

/// The kind of error that a server means by a SQLSTATE.
pub fn kind_of_state(state: &str) -> ErrorKind {
    match state.get(..2) {
        Some("22") => ErrorKind::Conversion,
        Some("23") => ErrorKind::Constraint,
        Some("25" | "40") => ErrorKind::Transaction,
        Some("42") => ErrorKind::Catalog,
        _ => ErrorKind::Io,
    }
}

//! How a server is set up.

use std::net::SocketAddr;

use thalweg::Result;
use thalweg_net::listening::Guards;

pub struct Options {
    pub postgres: Option<SocketAddr>,
    pub http: Option<SocketAddr>,
    /// Their secret is both Postgres's password and HTTP's token.
    pub guards: Guards,
    /// For each protocol.
    pub most_connections: usize,
    /// Of one message or one body, also once it is decompressed.
    pub most_request_bytes: usize,
}

impl Options {
    /// Refuses a setup that is unsafe or mistaken. [`Server::bind`](crate::Server::bind) does too.
    pub fn check(&self) -> Result<()> {
        self.guards.check(self.postgres.into_iter().chain(self.http))
    }
}

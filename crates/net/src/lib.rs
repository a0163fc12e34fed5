//! What the sources that use a network share: one runtime, TLS, and connections to Postgres.
//!
//! Start at [`wait`], by which the engine's synchronous threads use the network.
//!
//! # Invariants
//!
//! - The runtime starts on first use, so a query of local data pays nothing for it.
//! - A password is never part of an error, a description or `Debug` output.

mod options;
pub mod postgres;
mod runtime;
mod server;
pub mod tls;

pub use options::{ConnectionOptions, with_starred_passwords, without_passwords};
pub use runtime::{runtime, wait};
pub use server::*;

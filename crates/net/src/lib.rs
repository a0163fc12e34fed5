//! What all that uses a network shares: one runtime, TLS, connections to Postgres, and the rules
//! for listening.
//!
//! Start at [`wait`], by which the engine's synchronous threads use the network.
//!
//! # Invariants
//!
//! - The runtime starts on first use, so a query of local data pays nothing for it.
//! - A password is never part of an error, a description or `Debug` output.

pub mod listening;
mod options;
pub mod postgres;
mod runtime;
mod secret;
mod server;
pub mod tls;

pub use options::{ConnectionOptions, with_starred_passwords, without_passwords};
pub use runtime::{runtime, wait};
pub use secret::{Secret, random_bytes};
pub use server::*;

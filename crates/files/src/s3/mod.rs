//! Objects in S3, and in the stores that speak its protocol.
//!
//! [`Secrets`] says how to reach a URL. An [`Object`] is a URL with its client, and does the
//! requests. A `reader` keeps the last few stretches of an object that were fetched.
//!
//! # Invariants
//!
//! - No key is ever part of an error, a listing or `Debug` output.
//! - No host is asked for credentials unless a secret names the `instance` chain.

mod account;
mod object;
mod reader;
mod secrets;

pub(crate) use object::*;
pub(crate) use reader::*;
pub use secrets::*;

/// What the URL of an object starts with.
const SCHEMES: [&str; 3] = ["s3://", "s3a://", "s3n://"];

pub(crate) fn is_url(path: &str) -> bool {
    let is_scheme = |scheme: &str| scheme.chars().all(|letter| letter.is_ascii_alphanumeric());
    path.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
}

//! The language server for Flux.
//!
//! Start at [`serve`]. A `Workspace` holds each file's text, tree and types, and each file in
//! `features` answers a few kinds of request from them.
//!
//! # Invariants
//!
//! - This crate runs no query and opens no database.
//! - A file is parsed and checked anew after a change, whole, but only once an answer needs it.
//! - Places are bytes everywhere but in `document`, which converts them to and from UTF-16.

mod document;
mod features;
mod server;
mod workspace;

pub use server::serve;

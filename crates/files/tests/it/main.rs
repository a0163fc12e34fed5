//! Reads files through the `Source` trait, as the executor does.

mod access;
mod cache;
mod harness;
mod parquet;

//! Reads files through the `Source` trait, as the executor does.

mod access;
mod cache;
mod csv;
mod harness;
mod json;
mod parquet;
mod text;
mod writing;

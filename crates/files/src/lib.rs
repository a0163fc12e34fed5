//! Reads and writes data files.
//!
//! Start at [`Files`], of which a database has one. Each format is a source over a single file, and
//! `set` joins the files of a list or a pattern into one table. CSV and JSON share `text`.
//! A table format such as DuckLake keeps its own list of files: it reads them through [`Parts`],
//! and writes them through [`Partitions`].
//!
//! # Invariants
//!
//! - This crate knows no front end, and filters no rows: it delivers the columns that the executor
//!   asks for, and leaves out only what bounds rule out.
//! - Every path passes the [`AccessPolicy`].
//! - Binding pins the version of each file. All that is cached belongs to one version, and reading
//!   any other is an error.
//! - Nothing in a file is trusted. Sizes are counted against the memory budget before they are
//!   allocated, integer ranges are measured, and damage is an error that names the file.

mod access;
mod bytes;
mod cache;
mod chunks;
mod csv;
mod files;
mod format;
mod json;
mod options;
mod parquet;
mod plain;
mod s3;
mod scratch;
mod set;
mod stored;
mod text;
mod write;

pub use self::parquet::{LeafStatistics, ParquetFile, StoredField};
pub use access::{Access, AccessPolicy};
pub use chunks::{for_each_chunk, rows_left_by};
pub use files::Files;
pub use s3::{SecretSummary, Secrets};
pub use set::{
    Conversion, Member, Origin, Outline, Parts, bounds_of_constant, folder_name, folder_values,
    portable_parts, scan_parts,
};
pub use stored::{Draft, StoredEntry};
pub use write::{
    Cells, Destination, FileWriter, Output, PAGE_ROWS, ParquetEncoding, Partitions, shortened_bound,
};

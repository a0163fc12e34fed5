//! A table's data files: reading them as one source, and writing new ones.
//!
//! [`TableSource`] prunes files by what the catalog says of them (`statistics`, `partition`), and
//! opens the rest, finding the table's columns in each (`columns`) and leaving out its `deletes`.
//! [`TableWriter`] is the other direction, and [`inspect`] describes files that others wrote.
//!
//! # Invariants
//!
//! - Nothing here touches the catalog, and every byte of a file passes through `thalweg_files`.
//! - A file is judged by the partition spec and the types that it was written under.
//! - No order is assumed of any file.

mod columns;
mod deletes;
mod import;
mod inlined;
mod order;
mod partition;
mod portable;
mod source;
mod statistics;
mod writer;

pub use deletes::{read_deletes, write_deletes};
pub use import::{ImportOptions, inspect};
pub use order::Order;
pub use partition::partition_keys;
pub(crate) use partition::{PartitionFilter, key_text};
pub use portable::{RECIPE_FORMAT, open_recipe};
pub use source::TableSource;
pub use statistics::{bound_text, parse_bound, stats_of};
pub use writer::{TableWriter, WriteSpec};

/// A path in `folder` that no other file has or will have. Later ones sort later.
fn new_path(folder: &str, suffix: &str) -> String {
    format!("{folder}ducklake-{}{suffix}.parquet", uuid::Uuid::now_v7())
}

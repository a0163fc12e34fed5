//! Plain data that the catalog and the data files share.

mod column;
mod contents;
mod file;
mod layout;
mod places;

pub use column::*;
pub use contents::*;
pub use file::*;
pub use layout::*;
pub use places::*;

pub type SnapshotId = i64;
/// Numbers schemas, tables, views, macros, partition specs and sort specs.
pub type ObjectId = i64;
/// Numbers the columns of one table, nested ones too. It is the field id in Parquet.
pub type ColumnId = i64;
/// Numbers data files, delete files and name mappings.
pub type FileId = i64;

/// Stands for the snapshot that a transaction has yet to commit.
pub const UNCOMMITTED: SnapshotId = i64::MAX;

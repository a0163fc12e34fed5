//! What the catalog records of a file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ColumnId, FileId, PartitionSpec, SnapshotId};

/// Field ids of the columns that a file may hold beside the table's.
pub const ROW_ID_FIELD: ColumnId = 2_147_483_540;
pub const SNAPSHOT_ID_FIELD: ColumnId = 2_147_483_539;

/// A Parquet file of rows. It never changes, and its path is never used again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DataFile {
    /// Negative until the file is committed.
    pub id: FileId,
    /// The whole path or URL.
    pub path: String,
    /// Deleted rows count too.
    pub rows: u64,
    pub bytes: u64,
    /// The length of the Thrift footer alone.
    pub footer_bytes: Option<u64>,
    /// The id of the first row, unless the file holds [`ROW_ID_FIELD`].
    pub row_id_start: Option<i64>,
    pub begin_snapshot: SnapshotId,
    /// Set if the rows come from several snapshots, up to this one: see [`SNAPSHOT_ID_FIELD`].
    pub partial_max: Option<SnapshotId>,
    pub partition: Option<Partition>,
    /// Set if the file has no field ids of ours, so that its columns are found by name.
    pub mapping: Option<Arc<NameMapping>>,
}

/// The partition that holds all rows of a file, under the spec of the time that it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Partition {
    pub spec: Arc<PartitionSpec>,
    /// The text of each key's value, or `None` for NULL.
    pub values: Vec<Option<String>>,
}

/// A data file that the catalog does not know yet.
#[derive(Clone, Debug, Default)]
pub struct NewFile {
    pub file: DataFile,
    /// One for each leaf column.
    pub stats: Vec<(ColumnId, ColumnStats)>,
}

/// One leaf column of one file, with bounds in the catalog's text. `None` promises nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnStats {
    pub bytes: Option<u64>,
    /// The number of values other than NULL.
    pub values: Option<u64>,
    pub nulls: Option<u64>,
    pub min: Option<String>,
    pub max: Option<String>,
    pub contains_nan: Option<bool>,
}

/// The positions of all rows of one data file that were deleted through files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DeleteFile {
    pub id: FileId,
    /// The whole path or URL.
    pub path: String,
    /// Whether it is a roaring bitmap rather than Parquet.
    pub is_bitmap: bool,
    pub rows: u64,
    pub bytes: u64,
    pub footer_bytes: Option<u64>,
    pub begin_snapshot: SnapshotId,
    /// Set if the positions come from several snapshots, up to this one.
    pub partial_max: Option<SnapshotId>,
}

/// Which column of the table each name in an imported file stands for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NameMapping {
    pub id: FileId,
    pub fields: Vec<MappedField>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MappedField {
    pub name: String,
    pub column: ColumnId,
    /// Whether the value is in a `name=value` folder of the path, and not in the file.
    pub is_partition: bool,
    pub children: Vec<MappedField>,
}

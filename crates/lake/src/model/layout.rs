//! How a table's rows are divided among files, and ordered within them.

use serde::{Deserialize, Serialize};
use thalweg_plan::Transform;

use super::{ColumnId, ObjectId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionSpec {
    pub id: ObjectId,
    pub keys: Vec<PartitionKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionKey {
    pub column: ColumnId,
    pub transform: Transform,
}

/// The order that writers aim for. It proves nothing of any file.
#[derive(Clone, Debug, PartialEq)]
pub struct SortSpec {
    pub id: ObjectId,
    pub keys: Vec<SortKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    /// SQL, which names columns.
    pub expression: String,
    pub descending: bool,
    pub nulls_first: bool,
}

/// The options that shape a table's files.
#[derive(Clone, Debug, PartialEq)]
pub struct WriteOptions {
    pub target_file_bytes: u64,
    pub hive_folders: bool,
    /// As `COPY` names it, in lower case.
    pub compression: String,
    pub compression_level: Option<i64>,
    pub row_group_rows: usize,
    pub row_group_bytes: Option<u64>,
}

impl Default for WriteOptions {
    fn default() -> WriteOptions {
        WriteOptions {
            target_file_bytes: 512 << 20,
            hive_folders: true,
            compression: "snappy".into(),
            compression_level: None,
            row_group_rows: 122_880,
            row_group_bytes: None,
        }
    }
}

//! The rows of one table, as one reader sees them.

use std::fmt::Debug;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use thalweg_plan::{DataType, Field, Result};
use thalweg_vector::Batch;

use super::{Column, ColumnId, ColumnStats, DataFile, DeleteFile, FileId, Places, SnapshotId};

/// All that a scan needs. A row's ordinal is its position in its file plus the rows of the files
/// before it, deleted or not. Inlined rows follow those of the last file.
#[derive(Clone, Debug)]
pub struct Contents {
    pub name: String,
    pub columns: Arc<[Column]>,
    /// Keys that are proved to hold, as positions in `columns`.
    pub keys: Vec<Vec<usize>>,
    /// In a partial data file or delete file, entries of later snapshots do not count.
    pub snapshot: SnapshotId,
    pub files: Arc<Vec<LiveFile>>,
    pub stats: Arc<dyn FileStats>,
    pub places: Places,
    /// The live rows that the catalog holds: `columns`, then the row id, then the snapshot.
    pub inlined: Vec<Batch>,
}

/// A data file, less some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveFile {
    pub data: Arc<DataFile>,
    pub delete_file: Option<Arc<DeleteFile>>,
    /// More deleted positions, in order. The delete file may have some of them too.
    pub deleted: Arc<[u64]>,
}

impl From<Arc<DataFile>> for LiveFile {
    fn from(data: Arc<DataFile>) -> LiveFile {
        LiveFile { data, delete_file: None, deleted: Arc::default() }
    }
}

/// The statistics of a table's files. They are fetched by column, when first asked for.
pub trait FileStats: Debug + Send + Sync {
    /// A file that has no entry promises nothing.
    fn column(&self, column: ColumnId) -> Result<Arc<HashMap<FileId, ColumnStats>>>;
}

/// The columns that a scan offers after the table's own, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    RowId,
    /// The snapshot that inserted the row. NULL until it is committed.
    Snapshot,
    /// NULL for an inlined row, as is its position.
    FileName,
    Position,
}

impl Hidden {
    pub const ALL: [Hidden; 4] =
        [Hidden::RowId, Hidden::Snapshot, Hidden::FileName, Hidden::Position];

    pub fn field(self) -> Field {
        match self {
            Hidden::RowId => Field::new("rowid", DataType::BigInt),
            Hidden::Snapshot => Field::new("snapshot_id", DataType::BigInt),
            Hidden::FileName => Field::new("filename", DataType::Varchar),
            Hidden::Position => Field::new("file_row_number", DataType::BigInt),
        }
    }
}

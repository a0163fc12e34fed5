//! Reads and writes the catalog's tables, in SQL that both SQLite and Postgres take.

pub mod changes;
pub mod columns;
pub mod files;
pub mod inlined;
pub mod notes;
pub mod objects;
pub mod options;
pub mod setup;
pub mod snapshots;
pub mod sql;
mod struct_text;
pub mod table_stats;

use crate::model::SnapshotId;

/// The condition that a versioned row belongs to a snapshot.
fn visible_at(snapshot: SnapshotId) -> String {
    format!("begin_snapshot <= {snapshot} AND (end_snapshot IS NULL OR end_snapshot > {snapshot})")
}

/// A path as the catalog holds it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredPath {
    pub path: String,
    pub is_relative: bool,
}

impl StoredPath {
    /// An object that has no path shares its parent's folder.
    pub fn new(path: Option<String>, is_relative: Option<bool>) -> StoredPath {
        let is_relative = path.is_none() || is_relative.unwrap_or(false);
        StoredPath { path: path.unwrap_or_default(), is_relative }
    }

    /// `path`, made relative if it lies in `folder`.
    pub fn within(folder: &str, path: &str) -> StoredPath {
        let relative = path.strip_prefix(folder);
        StoredPath { path: relative.unwrap_or(path).into(), is_relative: relative.is_some() }
    }

    pub fn resolve(&self, folder: &str) -> String {
        if self.is_relative { [folder, &self.path].concat() } else { self.path.clone() }
    }
}

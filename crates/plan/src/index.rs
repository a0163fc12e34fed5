//! Sorted indexes: what declares one, and what planning may do with one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Placement, Table};

/// Columns are named by position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexDefinition {
    /// Empty until the catalog names an index that the user did not.
    pub name: String,
    /// What its rows are sorted by.
    pub columns: Vec<usize>,
    /// Further columns that it holds a copy of.
    pub stored: Vec<usize>,
    #[serde(skip)]
    pub placement: Placement,
}

/// Another way to read a table.
#[derive(Clone, Debug)]
pub struct TableIndex {
    pub name: String,
    /// What `rows` is sorted by, ascending with NULLs last, unless it is a copy.
    pub columns: Vec<usize>,
    /// The columns that the index holds. Any other is fetched from the table, value by value.
    pub covered: Vec<usize>,
    /// Whether it is kept in files of its own. It then has no column but the `covered` ones, and
    /// promises no order: each file is sorted by itself, so that a scan skips most of it.
    pub is_copy: bool,
    /// The table's rows, with the same columns at the same positions, but ordinals of its own. A
    /// scan reads little more than the rows that its filters on `columns` admit.
    pub rows: Arc<dyn Table>,
}

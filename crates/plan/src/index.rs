//! Sorted indexes: what declares one, and what planning may do with one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Table;

/// Columns are named by position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexDefinition {
    /// Empty until the catalog names an index that the user did not.
    pub name: String,
    /// What its rows are sorted by.
    pub columns: Vec<usize>,
    /// Further columns that it holds a copy of.
    pub stored: Vec<usize>,
}

/// Another way to read a table.
#[derive(Clone, Debug)]
pub struct TableIndex {
    pub name: String,
    /// What `rows` is sorted by, ascending with NULLs last.
    pub columns: Vec<usize>,
    /// The columns that the index holds. Any other is fetched from the table, value by value.
    pub covered: Vec<usize>,
    /// The table's rows, with the same columns at the same positions, but ordinals of its own. A
    /// scan reads little more than the rows that its filters on `columns` admit.
    pub rows: Arc<dyn Table>,
}

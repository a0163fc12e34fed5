//! What ALTER and COMMENT ON ask for.

use thalweg_plan::{Constant, Locality, Placement, Query, TableDefinition, Transform};

use crate::{Name, ObjectKind};

/// A database may apply `alteration` to what it has, or replace the table by the rest.
#[derive(Debug)]
pub struct AlterTable {
    /// The full name.
    pub table: Name,
    pub alteration: Alteration,
    /// The definition as it is to be.
    pub definition: TableDefinition,
    /// The rows as they are to be, if they change or need checking.
    pub rows: Option<Query>,
}

/// Columns are named by their position before the change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Alteration {
    RenameColumn(usize),
    /// A field within the column, which has kept its place.
    RenameField(usize),
    /// The new column is the definition's last. It may come with a key.
    AddColumn,
    DropColumn(usize),
    SetType {
        column: usize,
        /// Whether USING gives the new values, rather than a cast of the old ones.
        is_computed: bool,
    },
    SetDefault(usize),
    SetNotNull(usize, bool),
    /// The new key is the definition's last.
    AddKey,
    /// On a column, or on the table.
    Comment(Option<usize>),
    /// Empty for RESET.
    PartitionBy(Vec<PartitionKey>),
    /// Empty for RESET.
    SortBy(Vec<SortTerm>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionKey {
    pub column: usize,
    pub transform: Transform,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortTerm {
    /// An expression of the table's columns, as it was written.
    pub sql: String,
    pub descending: bool,
    pub nulls_first: bool,
}

/// Says where the files of a table, of a partition of it, or of an index are.
#[derive(Debug)]
pub struct Place {
    pub kind: ObjectKind,
    pub name: Name,
    pub if_exists: bool,
    /// The position of a column, and the value that it has in the partition.
    pub partition: Option<(usize, Constant)>,
    pub change: PlacementChange,
}

/// What is `None` stays as it is.
#[derive(Clone, Debug, Default)]
pub struct PlacementChange {
    pub locality: Option<Locality>,
    pub location: Option<Option<String>>,
}

impl PlacementChange {
    pub fn applied_to(self, old: &Placement) -> Placement {
        Placement {
            locality: self.locality.unwrap_or_else(|| old.locality.clone()),
            location: self.location.unwrap_or_else(|| old.location.clone()),
        }
    }
}

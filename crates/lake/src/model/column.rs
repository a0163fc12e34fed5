//! Columns, which keep their ids through every change of name or type.

use serde::{Deserialize, Serialize};
use thalweg_plan::{DataType, Field, Value};

use super::ColumnId;

/// A column, or a part of a nested one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub id: ColumnId,
    pub name: String,
    pub ty: DataType,
    /// The catalog's name for the type, which may say more than `ty`: `timestamp_s`, `timetz`.
    pub stored_type: String,
    /// A struct's fields, a list's `element`, or a map's `key` and `value`.
    pub children: Vec<Column>,
    /// The types that it had before it was widened. A file, its statistics and its buckets may
    /// have been written under any of them.
    pub earlier_types: Vec<DataType>,
    pub nullable: bool,
    /// What it holds in a file that lacks it.
    pub initial_default: Value,
    pub default: ColumnDefault,
}

/// What an insert stores when it gives no value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ColumnDefault {
    #[default]
    Null,
    /// Text to cast to the column's type.
    Literal(String),
    /// SQL.
    Expression(String),
}

impl Column {
    pub fn field(&self) -> Field {
        Field::new(&self.name, self.ty.clone())
    }

    /// This column and all within it, parents first.
    pub fn flattened(&self) -> Vec<&Column> {
        std::iter::once(self).chain(self.children.iter().flat_map(Column::flattened)).collect()
    }
}

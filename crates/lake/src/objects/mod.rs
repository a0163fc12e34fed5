//! The definitions in a lake: schemas, tables, views and macros.
//!
//! A transaction changes its own copy of [`Objects`], and its commit writes the difference. An
//! object that is not committed yet has a negative id.

mod alter;
pub(crate) mod constraints;
pub(crate) mod evolve;
pub(crate) mod places;
pub(crate) mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

use thalweg_plan::{DataType, Error, Result, bail};

pub use self::constraints::{Constraints, ForeignKey, Key};
pub use self::types::name as type_name;
use crate::catalog::StoredPath;
use crate::indexes::{self, Index};
use crate::model::{
    Column, ColumnId, Hidden, ObjectId, PartitionSpec, Places, SnapshotId, SortSpec,
};

/// The tag that COMMENT ON sets.
pub const COMMENT: &str = "comment";

pub type Tags = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub struct Objects {
    pub schemas: BTreeMap<ObjectId, Arc<Schema>>,
    pub tables: BTreeMap<ObjectId, Arc<Table>>,
    pub views: BTreeMap<ObjectId, Arc<View>>,
    pub macros: BTreeMap<ObjectId, Arc<Macro>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub id: ObjectId,
    pub name: String,
    pub tags: Tags,
    pub(crate) uuid: String,
    pub(crate) path: StoredPath,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub id: ObjectId,
    pub schema: ObjectId,
    pub name: String,
    pub columns: Arc<[Column]>,
    pub constraints: Constraints,
    pub partition: Option<Arc<PartitionSpec>>,
    pub sort: Option<SortSpec>,
    pub places: Places,
    /// Set if it holds the rows of an index.
    pub index: Option<Index>,
    pub tags: Tags,
    /// DuckDB refuses a lake in which a column has any other tag.
    pub column_comments: BTreeMap<ColumnId, String>,
    pub(crate) uuid: String,
    pub(crate) path: StoredPath,
    /// Where its files go.
    pub(crate) folder: String,
    pub(crate) next_column_id: ColumnId,
    /// The last snapshot that changed a column.
    pub(crate) columns_since: SnapshotId,
    /// Why it cannot be used. That must not keep the lake's other tables from opening.
    pub(crate) fault: Option<Error>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub id: ObjectId,
    pub schema: ObjectId,
    pub name: String,
    /// [`View::CATALOG`] stands for the name that the lake is attached under.
    pub sql: String,
    pub aliases: Vec<String>,
    pub tags: Tags,
    pub(crate) uuid: String,
}

impl View {
    pub const CATALOG: &str = "{DUCKLAKE_CATALOG}";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Macro {
    pub id: ObjectId,
    pub schema: ObjectId,
    pub name: String,
    pub overloads: Vec<Overload>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Overload {
    pub parameters: Vec<Parameter>,
    pub returns_table: bool,
    pub sql: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub ty: Option<DataType>,
    /// A constant's text, or `None` for NULL, and its type.
    pub default: Option<(Option<String>, DataType)>,
}

impl Schema {
    pub fn is_reserved(&self) -> bool {
        same_name(&self.name, indexes::SCHEMA)
    }
}

impl Objects {
    pub fn schema(&self, name: &str) -> Option<&Arc<Schema>> {
        self.schemas.values().find(|it| same_name(&it.name, name) && !it.is_reserved())
    }

    /// The tables but those of indexes.
    pub fn own_tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        let is_own = |schema| self.schemas.get(&schema).is_some_and(|it| !it.is_reserved());
        self.tables.values().filter(move |table| is_own(table.schema))
    }

    pub fn table(&self, schema: &str, name: &str) -> Option<&Arc<Table>> {
        let schema = self.schema(schema)?.id;
        self.tables.values().find(|it| it.schema == schema && same_name(&it.name, name))
    }

    pub fn view(&self, schema: &str, name: &str) -> Option<&Arc<View>> {
        let schema = self.schema(schema)?.id;
        self.views.values().find(|it| it.schema == schema && same_name(&it.name, name))
    }

    pub fn find_macro(&self, schema: &str, name: &str) -> Option<&Arc<Macro>> {
        let schema = self.schema(schema)?.id;
        self.macros.values().find(|it| it.schema == schema && same_name(&it.name, name))
    }

    pub fn schema_name(&self, id: ObjectId) -> &str {
        self.schemas.get(&id).map_or("", |schema| &schema.name)
    }

    /// The ids and names of a schema's tables and views, which share one set of names.
    pub fn relations(&self, schema: ObjectId) -> impl Iterator<Item = (ObjectId, &str)> {
        let tables = self.tables.values().map(|it| (it.schema, it.id, it.name.as_str()));
        let views = self.views.values().map(|it| (it.schema, it.id, it.name.as_str()));
        tables.chain(views).filter(move |it| it.0 == schema).map(|(_, id, name)| (id, name))
    }

    /// The ids of all that a schema holds.
    pub fn members(&self, schema: ObjectId) -> impl Iterator<Item = ObjectId> {
        let macros = self.macros.values().filter(move |it| it.schema == schema);
        self.relations(schema).map(|(id, _)| id).chain(macros.map(|it| it.id))
    }

    /// The tables that have a foreign key to this one.
    pub fn referencing(&self, table: ObjectId) -> impl Iterator<Item = &Arc<Table>> {
        let tables = self.tables.values();
        tables.filter(move |it| it.constraints.foreign_keys.iter().any(|key| key.table == table))
    }
}

impl Table {
    pub fn position(&self, column: ColumnId) -> Option<usize> {
        self.columns.iter().position(|it| it.id == column)
    }

    pub fn positions(&self, columns: &[ColumnId]) -> Option<Vec<usize>> {
        columns.iter().map(|&column| self.position(column)).collect()
    }

    /// Each key's columns, by position.
    pub(crate) fn keys(&self) -> Vec<Vec<usize>> {
        self.constraints.keys.iter().filter_map(|key| self.positions(&key.columns)).collect()
    }

    /// Where a scan has a hidden column.
    pub(crate) fn hidden(&self, column: Hidden) -> usize {
        self.columns.len() + column as usize
    }

    pub fn check_readable(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), |it| Err(it.within(format_args!("table {}", self.name))))
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        self.check_readable()?;
        let name = &self.name;
        let mut columns = self.columns.iter().flat_map(Column::flattened);
        if let Some(column) = columns.find(|it| types::READ_ONLY.contains(&&*it.stored_type)) {
            let Column { name: column, stored_type, .. } = column;
            bail!(NotImplemented, "table {name} can only be read: {column} is a {stored_type}");
        }
        for (tag, what) in [(constraints::TAG, "constraints"), (places::TAG, "places")] {
            if self.tags.contains_key(tag) {
                bail!(NotImplemented, "table {name} has {what} from a later release of Thalweg");
            }
        }
        Ok(())
    }
}

pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

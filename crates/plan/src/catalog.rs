//! What binding may ask of the database.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{DataType, Field, IndexDefinition, Placement, Query, Result, Table, Value};

/// The database as one statement sees it.
pub trait Catalog {
    /// Looks up a name of one to three parts, ignoring case. A name that is a file's path or a glob
    /// gives a table that reads it.
    fn relation(&self, name: &[String]) -> Result<Option<Relation>>;

    /// A table or a view as it was in the past, if its database keeps that.
    fn relation_at(&self, name: &[String], moment: Moment) -> Result<Option<Relation>>;

    /// Every table's and view's name, to suggest from.
    fn relation_names(&self) -> Vec<String>;

    /// The table that a statement wants to change, or an error if it cannot be changed.
    fn stored_table(&self, name: &[String]) -> Result<StoredTable>;

    /// The tables that have a foreign key to the table of this full name.
    fn referencing_tables(&self, name: &[String]) -> Vec<StoredTable>;

    fn find_macro(&self, name: &[String]) -> Option<Arc<Macro>>;

    /// A type that CREATE TYPE has named.
    fn find_type(&self, name: &[String]) -> Option<DataType>;

    /// The value that SET VARIABLE gave a name, which is in lower case.
    fn variable(&self, name: &str) -> Option<Constant>;

    /// What `now()` gives, in microseconds since 1970. It becomes a constant of the plan.
    fn now(&self) -> i64;

    /// Calls a table function, such as `read_parquet`.
    fn call_table_function(&self, call: &TableCall) -> Result<Arc<dyn Table>>;

    /// Runs a query whose rows decide how the statement binds, as those of PIVOT do.
    fn run(&self, query: Query) -> Result<Vec<Vec<Value>>>;

    /// Fails once the statement that is being bound is to stop.
    fn check_interrupt(&self) -> Result<()> {
        Ok(())
    }
}

/// A point in a database's history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    Version(i64),
    /// In microseconds since 1970.
    Time(i64),
}

#[derive(Clone, Debug)]
pub enum Relation {
    /// Rows that can only be read, such as a file's.
    Table(Arc<dyn Table>),
    Stored(StoredTable),
    View(Arc<View>),
}

/// A stored query, bound afresh at each use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    pub sql: String,
    /// Names for the first columns.
    pub aliases: Vec<String>,
    /// The full name of its schema, where its query looks first for an unqualified table.
    pub schema: Vec<String>,
}

/// A table that statements may change, with the version of its rows that this statement sees.
#[derive(Clone, Debug)]
pub struct StoredTable {
    /// The full name, which finds this table whatever the current schema.
    pub name: Vec<String>,
    pub definition: Arc<TableDefinition>,
    /// Its columns are the definition's, and then any that a query can name but `*` leaves out.
    pub rows: Arc<dyn Table>,
    /// Whether an update must supply every column, as it stores the row anew.
    pub replaces_whole_rows: bool,
}

/// What CREATE TABLE says. Columns are named by position, and expressions are kept as SQL.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TableDefinition {
    pub columns: Vec<ColumnDefinition>,
    pub keys: Vec<Key>,
    pub checks: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
    pub indexes: Vec<IndexDefinition>,
    #[serde(skip)]
    pub placement: Placement,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnDefinition {
    pub name: String,
    pub ty: DataType,
    /// Also set for the columns of the primary key.
    pub not_null: bool,
    pub default: Option<String>,
    pub comment: Option<String>,
}

impl ColumnDefinition {
    /// A column that takes any value, and has no default.
    pub fn new(name: impl Into<String>, ty: DataType) -> ColumnDefinition {
        ColumnDefinition { name: name.into(), ty, not_null: false, default: None, comment: None }
    }
}

/// A PRIMARY KEY or UNIQUE constraint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    pub columns: Vec<usize>,
    pub primary: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<usize>,
    /// The full name of the referenced table, or `None` if the table references itself.
    pub table: Option<Vec<String>>,
    /// A key of the referenced table, in the order of `columns`.
    pub referenced: Vec<usize>,
    /// Whether deleting a referenced row deletes the rows that reference it, rather than failing.
    pub cascades: bool,
}

/// A function defined in SQL. Its definitions are bound afresh at each call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Macro {
    /// What follows the name in CREATE MACRO, such as `(a, b := 1) AS a + b`.
    pub sql: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableCall {
    /// In lower case, as are the names of `options`.
    pub name: String,
    pub arguments: Vec<Constant>,
    pub options: Vec<(String, Constant)>,
    /// The database that the name was qualified with, as in `shop.snapshots()`.
    pub database: Option<String>,
}

impl TableCall {
    pub fn new(name: impl Into<String>, arguments: Vec<Constant>) -> TableCall {
        TableCall { name: name.into(), arguments, options: Vec::new(), database: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constant {
    pub value: Value,
    pub ty: DataType,
}

impl Constant {
    pub fn text(text: &str) -> Constant {
        Constant { value: Value::text(text), ty: DataType::Varchar }
    }

    /// An option that gives columns their types, such as `columns` or `types`, is a struct of NULLs
    /// whose type says it all. Fields have empty names if the types were listed by position.
    pub fn of_types(fields: Vec<Field>) -> Constant {
        let value = Value::Struct(vec![Value::Null; fields.len()].into());
        Constant { value, ty: DataType::Struct(fields.into()) }
    }
}

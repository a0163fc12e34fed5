//! What binding may ask of the database.

use std::sync::Arc;

use crate::{DataType, Query, Result, Table, Value};

/// The database as one statement sees it.
pub trait Catalog {
    /// Looks up a name of one to three parts, ignoring case. A name that is a file's path or a glob
    /// gives a table that reads it.
    fn relation(&self, name: &[String]) -> Result<Option<Relation>>;

    /// Every table's and view's name, to suggest from.
    fn relation_names(&self) -> Vec<String>;

    /// Calls a table function, such as `read_parquet`.
    fn call_table_function(&self, call: &TableCall) -> Result<Arc<dyn Table>>;

    /// Runs a query whose rows decide how the statement binds, as those of PIVOT do.
    fn run(&self, query: Query) -> Result<Vec<Vec<Value>>>;
}

#[derive(Clone, Debug)]
pub enum Relation {
    Table(Arc<dyn Table>),
    View(Arc<View>),
}

/// A stored query, bound afresh at each use.
#[derive(Clone, Debug)]
pub struct View {
    pub sql: String,
    /// Names for the first columns.
    pub aliases: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct TableCall {
    /// In lower case, as are the names of `options`.
    pub name: String,
    pub arguments: Vec<Constant>,
    pub options: Vec<(String, Constant)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub value: Value,
    pub ty: DataType,
}

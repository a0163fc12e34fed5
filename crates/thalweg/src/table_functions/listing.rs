//! Small tables, written column by column.

use std::sync::Arc;

use thalweg_plan::{DataType, Field, Result, Table, Value};
use thalweg_vector::{Batch, Vector};

use crate::engine::Workspace;
use crate::storage::{Editor, TableData};

pub struct Listing {
    fields: Vec<Field>,
    rows: Batch,
}

pub struct Builder<T> {
    items: Vec<T>,
    listing: Listing,
}

/// A Rust type that has a SQL type.
pub trait Cell {
    fn ty() -> DataType;

    fn value(self) -> Value;
}

impl Listing {
    /// No columns yet, and a row for each of `items`.
    pub fn of<T>(items: impl IntoIterator<Item = T>) -> Builder<T> {
        let items: Vec<T> = items.into_iter().collect();
        let rows = Batch::new(Vec::new(), items.len());
        Builder { items, listing: Listing { fields: Vec::new(), rows } }
    }

    pub fn into_table(self, name: &str, workspace: &Workspace) -> Result<Arc<dyn Table>> {
        let mut editor = Editor::new(TableData::of_fields(name, self.fields), workspace)?;
        editor.add(self.rows)?;
        Ok(workspace.table(Arc::new(editor.finish()?)))
    }
}

impl<T> Builder<T> {
    pub fn column<C: Cell>(mut self, name: &str, cell: impl Fn(&T) -> C) -> Builder<T> {
        let values: Vec<_> = self.items.iter().map(|item| cell(item).value()).collect();
        self.listing.rows.columns.push(Vector::from_values(&C::ty(), &values));
        self.listing.fields.push(Field::new(name, C::ty()));
        self
    }

    /// Columns that are always NULL, with spaces between their names.
    pub fn nulls<C: Cell>(self, names: &str) -> Builder<T> {
        names.split(' ').fold(self, |builder, name| builder.column(name, |_| None::<C>))
    }

    pub fn finish(self) -> Listing {
        self.listing
    }
}

macro_rules! cells {
    ($($rust:ty: $sql:ident, |$cell:ident| $value:expr;)*) => {$(
        impl Cell for $rust {
            fn ty() -> DataType {
                DataType::$sql
            }

            fn value(self) -> Value {
                let $cell = self;
                $value
            }
        }
    )*};
}

cells! {
    &str: Varchar, |text| Value::text(text);
    String: Varchar, |text| Value::text(&text);
    Arc<str>: Varchar, |text| Value::text(&text);
    bool: Boolean, |truth| truth.into();
    i32: Integer, |int| Value::Int(int.into());
    f64: Double, |float| Value::Float(float);
    usize: BigInt, |int| Value::Int(int as i128);
}

impl<C: Cell> Cell for Option<C> {
    fn ty() -> DataType {
        C::ty()
    }

    fn value(self) -> Value {
        self.map_or(Value::Null, C::value)
    }
}

impl<C: Cell> Cell for Vec<C> {
    fn ty() -> DataType {
        DataType::list(C::ty())
    }

    fn value(self) -> Value {
        Value::List(self.into_iter().map(C::value).collect())
    }
}

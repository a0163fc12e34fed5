//! Values on their way to and from the catalog.

use thalweg_plan::{Result, error};

/// Postgres answers in text alone, and SQLite has no booleans, so readers convert what they get.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Null,
    Int(i64),
    Bool(bool),
    Text(String),
    Blob(Vec<u8>),
}

/// Makes a row, or a list of parameters, from values of several types.
macro_rules! cells {
    ($($value:expr),* $(,)?) => {
        Vec::from([$($crate::catalog::sql::Cell::from($value)),*])
    };
}
pub(crate) use cells;

macro_rules! cell_from {
    ($($ty:ty => $make:expr),* $(,)?) => {$(
        impl From<$ty> for Cell {
            fn from(value: $ty) -> Cell {
                $make(value)
            }
        }
    )*};
}
cell_from! {
    i64 => Cell::Int,
    u64 => |count| Cell::Int(count as i64),
    usize => |count| Cell::Int(count as i64),
    bool => Cell::Bool,
    String => Cell::Text,
    &String => |text: &String| Cell::Text(text.clone()),
    &str => |text: &str| Cell::Text(text.into()),
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Cell {
        value.map_or(Cell::Null, Into::into)
    }
}

pub trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Option<Self>;
}

impl FromCell for i64 {
    fn from_cell(cell: Cell) -> Option<i64> {
        match cell {
            Cell::Int(int) => Some(int),
            Cell::Text(text) => text.parse().ok(),
            _ => None,
        }
    }
}

impl FromCell for u64 {
    fn from_cell(cell: Cell) -> Option<u64> {
        i64::from_cell(cell)?.try_into().ok()
    }
}

impl FromCell for bool {
    fn from_cell(cell: Cell) -> Option<bool> {
        match cell {
            Cell::Int(int) => Some(int != 0),
            Cell::Text(text) => thalweg_functions::parse::boolean(text.as_bytes()),
            _ => None,
        }
    }
}

impl FromCell for String {
    fn from_cell(cell: Cell) -> Option<String> {
        match cell {
            Cell::Text(text) => Some(text),
            Cell::Int(int) => Some(int.to_string()),
            _ => None,
        }
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Option<Option<T>> {
        if cell == Cell::Null { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}

pub trait FromRow: Sized {
    fn from_row(row: Vec<Cell>) -> Result<Self>;
}

fn next<T: FromCell>(cells: &mut impl Iterator<Item = Cell>) -> Result<T> {
    let damaged = || error!(Io, "the lake's catalog is damaged: a value is missing or mistyped");
    cells.next().and_then(T::from_cell).ok_or_else(damaged)
}

impl<T: FromCell> FromRow for T {
    fn from_row(row: Vec<Cell>) -> Result<T> {
        next(&mut row.into_iter())
    }
}

macro_rules! tuples_from_rows {
    ($last:ident) => {};
    ($first:ident $($rest:ident)+) => {
        impl<$first: FromCell, $($rest: FromCell),+> FromRow for ($first, $($rest),+) {
            fn from_row(row: Vec<Cell>) -> Result<Self> {
                let mut cells = row.into_iter();
                Ok((next::<$first>(&mut cells)?, $(next::<$rest>(&mut cells)?),+))
            }
        }
        tuples_from_rows!($($rest)+);
    };
}
tuples_from_rows!(A B C D E F G H I J K L);

/// Declares a struct that is read from a row, whose columns are its fields in order.
macro_rules! record {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($field:ident: $ty:ty),* $(,)? }) => {
        $(#[$meta])*
        $vis struct $name { $(pub $field: $ty),* }

        impl $name {
            /// What to select.
            pub const COLUMNS: &str = stringify!($($field),*);
        }

        impl $crate::catalog::sql::FromRow for $name {
            fn from_row(row: Vec<$crate::catalog::sql::Cell>) -> thalweg_plan::Result<$name> {
                let ($($field),*) = $crate::catalog::sql::FromRow::from_row(row)?;
                Ok($name { $($field),* })
            }
        }
    };
}
pub(crate) use record;

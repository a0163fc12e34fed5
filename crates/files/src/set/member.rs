//! One file as a part of a table, whose columns need not be the file's own.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thalweg_exec::{ChunkColumn, MorselReader, Source};
use thalweg_functions::cast;
use thalweg_plan::{Bounds, DataType, Result, Value};
use thalweg_vector::{Ints, Mask, Vector};

use super::columns::is_held_alike;

#[derive(Clone, Debug)]
pub struct Member {
    pub source: Arc<dyn Source>,
    /// For each column of the table.
    pub origins: Vec<Origin>,
    /// A bit for each row of the source, clear if the table lacks it. `None` means all.
    pub live: Option<Arc<Mask>>,
}

/// Where one file gets the values of a column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    /// Its own column at this position, which is cast if it has another type.
    Stored(usize),
    /// Its own column at this position, converted in a way that no cast would.
    #[serde(skip)]
    Converted(usize, Arc<dyn Conversion>),
    Constant(Value),
    /// The row's position in the file, plus this number.
    RowNumber(i64),
}

pub trait Conversion: fmt::Debug + Send + Sync {
    fn convert(&self, stored: &Vector) -> Result<Vector>;
}

impl Member {
    /// The file's own positions for those of `columns` that it stores.
    pub(super) fn stored(&self, columns: &[usize]) -> Vec<usize> {
        let position = |&column: &usize| match self.origins[column] {
            Origin::Stored(at) | Origin::Converted(at, _) => Some(at),
            Origin::Constant(_) | Origin::RowNumber(_) => None,
        };
        columns.iter().filter_map(position).collect()
    }

    /// The bounds of a column of type `ty`, given those of the file's own columns.
    pub(super) fn bounds(
        &self,
        column: usize,
        ty: &DataType,
        stored: &dyn Fn(usize) -> Bounds,
    ) -> Bounds {
        match &self.origins[column] {
            Origin::Constant(value) => bounds_of_constant(value),
            Origin::RowNumber(_) => Bounds { never_null: true, ..Bounds::default() },
            Origin::Converted(..) => Bounds::default(),
            &Origin::Stored(at) if is_held_alike(self.stored_type(at), ty) => stored(at),
            &Origin::Stored(at) => Bounds { min: None, max: None, ..stored(at) },
        }
    }

    /// As [`Source::extremes`], for a column of type `ty`.
    pub(super) fn extremes(&self, column: usize, ty: &DataType) -> Option<(Value, Value)> {
        match &self.origins[column] {
            &Origin::Stored(at) if is_held_alike(self.stored_type(at), ty) => {
                self.source.extremes(at)
            }
            Origin::Constant(value) if !value.is_null() && self.source.row_count()? > 0 => {
                Some((value.clone(), value.clone()))
            }
            _ => None,
        }
    }

    /// A column of the reader's chunk, which starts at `first_row` of the file.
    pub(super) fn read(
        &self,
        reader: &mut dyn MorselReader,
        (column, ty): (usize, &DataType),
        first_row: i64,
        wanted: &Mask,
    ) -> Result<ChunkColumn> {
        let mut only_wanted = |at| reader.read(at, wanted).map(|it| it.with_validity(Some(wanted)));
        let converted = match &self.origins[column] {
            Origin::Constant(value) => Ok(Vector::constant(ty, value, wanted.len())),
            Origin::RowNumber(first) => Ok(Ints::sequence(first + first_row, wanted.len()).into()),
            &Origin::Stored(at) if is_held_alike(self.stored_type(at), ty) => {
                return reader.read_compact(at, wanted);
            }
            &Origin::Stored(at) => cast(&only_wanted(at)?, self.stored_type(at), ty),
            Origin::Converted(at, conversion) => conversion.convert(&only_wanted(*at)?),
        };
        converted.map(ChunkColumn::Whole).map_err(|error| error.within(&self.source.schema().name))
    }

    fn stored_type(&self, at: usize) -> &DataType {
        &self.source.schema().columns[at].ty
    }
}

/// What holds for a column that has one value in all rows.
pub fn bounds_of_constant(value: &Value) -> Bounds {
    let end = (!value.is_null()).then(|| value.clone());
    Bounds { never_null: end.is_some(), always_null: end.is_none(), min: end.clone(), max: end }
}

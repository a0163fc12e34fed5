//! The types of a file's columns, and how each is to be decoded.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, FieldRef, Schema, TimeUnit};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};
use serde::{Deserialize, Serialize};
use thalweg_plan::{DataType, Field, Result};
use thalweg_vector::arrow::data_type;

use super::page::plain::{Fixed, Layout};
use super::{corrupt, guarded};
use crate::options::Options;

/// Which types to give the columns that have no exact match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ParquetOptions {
    binary_as_string: bool,
    keep_nanoseconds: bool,
}

impl ParquetOptions {
    pub fn parse(options: &mut Options) -> Result<ParquetOptions> {
        Ok(ParquetOptions {
            binary_as_string: options.is_on("binary_as_string")?,
            keep_nanoseconds: options.is_on("keep_nanoseconds")?,
        })
    }
}

/// A column of a file, or a part of a nested one.
#[derive(Debug)]
pub struct StoredField {
    pub name: String,
    pub id: Option<i64>,
    pub ty: DataType,
    /// A struct's fields, a list's element, or a map's key and value.
    pub children: Vec<StoredField>,
    /// The first of the primitive columns that hold it.
    pub(super) leaf: usize,
    pub(super) layout: Option<Layout>,
}

impl StoredField {
    pub(super) fn field(&self) -> Field {
        Field::new(&self.name, self.ty.clone())
    }
}

/// A column at the top of the schema.
#[derive(Debug)]
pub(super) struct StoredColumn {
    pub field: StoredField,
    /// The primitive columns that hold it.
    pub leaves: Range<usize>,
    /// Whether it is one primitive column with one value for each row.
    pub is_flat: bool,
    /// `None` if only the Arrow reader can decode it.
    pub layout: Option<Layout>,
    /// The Arrow reader drops their months.
    pub has_intervals: bool,
}

/// The columns, and the schema that the Arrow reader is to give them.
pub(super) fn columns(
    schema: &SchemaDescriptor,
    options: ParquetOptions,
) -> Result<(Vec<StoredColumn>, Schema)> {
    // A schema that an Arrow writer embedded is left aside, as it is by other engines.
    let natural = guarded(|| parquet::arrow::parquet_to_arrow_schema(schema, None))?;
    if natural.fields().len() != schema.root_schema().get_fields().len() {
        return Err(corrupt("a column has no fields"));
    }
    let mut walk = Walk { schema, options, next_leaf: 0 };
    let (mut columns, mut targets) = (Vec::new(), Vec::new());
    for field in natural.fields() {
        let first = walk.next_leaf;
        let (stored, target) = walk.field(field)?;
        let leaves = &schema.columns()[first..walk.next_leaf];
        let is_flat = !field.data_type().is_nested();
        columns.push(StoredColumn {
            layout: stored.layout,
            has_intervals: leaves
                .iter()
                .any(|leaf| leaf.converted_type() == ConvertedType::INTERVAL),
            field: stored,
            leaves: first..walk.next_leaf,
            is_flat,
        });
        targets.push(target);
    }
    Ok((columns, Schema::new(targets)))
}

/// Visits Arrow's fields and Parquet's leaves in step, for the annotations that Arrow leaves out.
struct Walk<'a> {
    schema: &'a SchemaDescriptor,
    options: ParquetOptions,
    next_leaf: usize,
}

impl Walk<'_> {
    fn field(&mut self, field: &FieldRef) -> Result<(StoredField, FieldRef)> {
        let leaf = self.next_leaf;
        let (ty, children, target) = match field.data_type() {
            Arrow::List(element) => {
                let (element, target) = self.field(element)?;
                (DataType::list(element.ty.clone()), vec![element], Arrow::List(target))
            }
            Arrow::Map(entries, sorted) => {
                let (StoredField { children: pair, .. }, target) = self.field(entries)?;
                let [key, value] = &pair[..] else {
                    return Err(corrupt("a map's entries are not pairs"));
                };
                let ty = DataType::Map(key.ty.clone().into(), value.ty.clone().into());
                (ty, pair, Arrow::Map(target, *sorted))
            }
            Arrow::Struct(fields) => {
                let (members, targets): (Vec<_>, Vec<_>) =
                    fields.iter().map(|field| self.field(field)).collect::<Result<_>>()?;
                let ty = DataType::Struct(members.iter().map(StoredField::field).collect());
                (ty, members, Arrow::Struct(targets.into()))
            }
            primitive => self.leaf(primitive).map(|(ty, target)| (ty, Vec::new(), target))?,
        };
        let is_primitive = !field.data_type().is_nested();
        let layout =
            is_primitive.then(|| layout(&self.schema.columns()[leaf], field.data_type(), &ty));
        let stored = StoredField {
            name: field.name().clone(),
            id: field.metadata().get(PARQUET_FIELD_ID_META_KEY).and_then(|id| id.parse().ok()),
            layout: layout.flatten(),
            ty,
            children,
            leaf,
        };
        Ok((stored, Arc::new(field.as_ref().clone().with_data_type(target))))
    }

    fn leaf(&mut self, natural: &Arrow) -> Result<(DataType, Arrow)> {
        let leaf = self.schema.columns().get(self.next_leaf);
        let leaf = leaf.ok_or_else(|| corrupt("a column has no type"))?;
        self.next_leaf += 1;
        let logical = leaf.logical_type_ref();
        Ok(match (natural, leaf.converted_type()) {
            (Arrow::Utf8, ConvertedType::JSON) => (DataType::Json, Arrow::Utf8View),
            (Arrow::Utf8, _) | (Arrow::Binary, ConvertedType::ENUM) => {
                (DataType::Varchar, Arrow::Utf8View)
            }
            (Arrow::Binary, _) if self.options.binary_as_string => {
                (DataType::Varchar, Arrow::Utf8View)
            }
            (Arrow::FixedSizeBinary(16), _) if logical == Some(&LogicalType::Uuid) => {
                (DataType::Uuid, natural.clone())
            }
            (Arrow::Timestamp(..), _) if leaf.physical_type() == Physical::INT96 => {
                (DataType::Timestamp, Arrow::Timestamp(TimeUnit::Microsecond, None))
            }
            (Arrow::Timestamp(TimeUnit::Nanosecond, _), _) if self.options.keep_nanoseconds => {
                (DataType::TimestampNs, natural.clone())
            }
            (Arrow::Time64(TimeUnit::Nanosecond), _) if self.options.keep_nanoseconds => {
                (DataType::BigInt, natural.clone())
            }
            // Widening these would only have to be undone.
            (&Arrow::Decimal128(precision, scale), _)
                if leaf.physical_type() == Physical::INT64 && precision <= 18 =>
            {
                (data_type(natural)?, Arrow::Decimal64(precision, scale))
            }
            // The old annotations say nothing of a time zone.
            (Arrow::Timestamp(..), _) if logical.is_none() => {
                (DataType::Timestamp, natural.clone())
            }
            _ => (data_type(natural)?, natural.clone()),
        })
    }
}

fn layout(leaf: &ColumnDescriptor, natural: &Arrow, ty: &DataType) -> Option<Layout> {
    let fixed = match (leaf.physical_type(), natural) {
        (_, Arrow::Null | Arrow::Time32(_) | Arrow::Decimal256(..)) => return None,
        (Physical::BOOLEAN, _) => return Some(Layout::Boolean),
        (Physical::BYTE_ARRAY, Arrow::Utf8 | Arrow::Binary) => {
            return Some(Layout::Bytes { is_text: *ty != DataType::Blob });
        }
        (Physical::FLOAT, _) => Fixed::F32,
        (Physical::DOUBLE, _) => Fixed::F64,
        _ if ty.is_float() => return None,
        (Physical::INT32, Arrow::UInt8 | Arrow::UInt16 | Arrow::UInt32) => Fixed::U32,
        (Physical::INT32, _) => Fixed::I32,
        (Physical::INT64, Arrow::UInt64) => Fixed::U64,
        (Physical::INT64, Arrow::Timestamp(TimeUnit::Millisecond, _)) => Fixed::Millis,
        (Physical::INT64, _) if matches!(ty, DataType::TimestampNs | DataType::BigInt) => {
            Fixed::I64
        }
        (Physical::INT64, Arrow::Timestamp(TimeUnit::Nanosecond, Some(_))) => Fixed::Nanos,
        (Physical::INT64, Arrow::Time64(TimeUnit::Nanosecond)) => Fixed::Nanos,
        (Physical::INT64, _) => Fixed::I64,
        (Physical::INT96, _) => Fixed::Int96,
        (Physical::FIXED_LEN_BYTE_ARRAY, _) => match (ty, leaf.type_length()) {
            (DataType::Decimal { .. }, len @ 1..=16) => Fixed::BigEndian(len as usize),
            (DataType::Uuid, 16) => Fixed::Uuid,
            (DataType::Interval, 12) => Fixed::Interval,
            _ => return None,
        },
        (Physical::BYTE_ARRAY, _) => return None,
    };
    Some(Layout::Fixed(fixed))
}

//! The types of a file's columns, and how each is to be decoded.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, FieldRef, Schema, TimeUnit};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};
use thalweg_plan::{DataType, Field, Result};
use thalweg_vector::arrow::data_type;

use super::page::plain::{Fixed, Layout};
use super::{corrupt, guarded};
use crate::options::Options;

/// Which types to give the columns that have no exact match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// A column at the top of the schema.
#[derive(Debug)]
pub(super) struct StoredColumn {
    pub field: Field,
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
        let (ty, target) = walk.field(field)?;
        let leaves = &schema.columns()[first..walk.next_leaf];
        let is_flat = !field.data_type().is_nested();
        columns.push(StoredColumn {
            layout: is_flat.then(|| layout(&leaves[0], field.data_type(), &ty)).flatten(),
            has_intervals: leaves
                .iter()
                .any(|leaf| leaf.converted_type() == ConvertedType::INTERVAL),
            field: Field::new(field.name(), ty),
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
    fn field(&mut self, field: &FieldRef) -> Result<(DataType, FieldRef)> {
        let (ty, target) = match field.data_type() {
            Arrow::List(element) => {
                let (ty, element) = self.field(element)?;
                (DataType::list(ty), Arrow::List(element))
            }
            Arrow::Map(entries, sorted) => match self.field(entries)? {
                (DataType::Struct(pair), entries) if pair.len() == 2 => {
                    let [key, value] = [0, 1].map(|at| Arc::new(pair[at].ty.clone()));
                    (DataType::Map(key, value), Arrow::Map(entries, *sorted))
                }
                _ => return Err(corrupt("a map's entries are not pairs")),
            },
            Arrow::Struct(fields) => {
                let member = |field: &FieldRef| {
                    self.field(field).map(|(ty, target)| (Field::new(field.name(), ty), target))
                };
                let (members, targets): (Vec<_>, Vec<_>) =
                    fields.iter().map(member).collect::<Result<_>>()?;
                (DataType::Struct(members.into()), Arrow::Struct(targets.into()))
            }
            primitive => self.leaf(primitive)?,
        };
        Ok((ty, Arc::new(field.as_ref().clone().with_data_type(target))))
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

//! Which Arrow type stands for which of ours.

use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Fields, IntervalUnit, TimeUnit};
use thalweg_plan::{DataType, Field, MAX_DECIMAL_PRECISION, Result, bail};

const EXTENSION_KEY: &str = "ARROW:extension:name";
const UUID_EXTENSION: &str = "arrow.uuid";
const JSON_EXTENSION: &str = "arrow.json";

/// The type of the arrays that [`to_arrow`](super::to_arrow) makes.
pub fn arrow_type(ty: &DataType) -> Arrow {
    match ty {
        DataType::Null => Arrow::Null,
        DataType::Boolean => Arrow::Boolean,
        DataType::TinyInt => Arrow::Int8,
        DataType::SmallInt => Arrow::Int16,
        DataType::Integer => Arrow::Int32,
        DataType::BigInt => Arrow::Int64,
        DataType::HugeInt => Arrow::Decimal128(MAX_DECIMAL_PRECISION, 0),
        DataType::UTinyInt => Arrow::UInt8,
        DataType::USmallInt => Arrow::UInt16,
        DataType::UInteger => Arrow::UInt32,
        DataType::UBigInt => Arrow::UInt64,
        DataType::Float => Arrow::Float32,
        DataType::Double => Arrow::Float64,
        DataType::Decimal { precision, scale } => Arrow::Decimal128(*precision, *scale as i8),
        DataType::Varchar | DataType::Json => Arrow::Utf8View,
        DataType::Blob => Arrow::BinaryView,
        DataType::Uuid => Arrow::FixedSizeBinary(16),
        DataType::Date => Arrow::Date32,
        DataType::Time => Arrow::Time64(TimeUnit::Microsecond),
        DataType::Timestamp => Arrow::Timestamp(TimeUnit::Microsecond, None),
        DataType::TimestampNs => Arrow::Timestamp(TimeUnit::Nanosecond, None),
        DataType::TimestampTz => Arrow::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
        DataType::Interval => Arrow::Interval(IntervalUnit::MonthDayNano),
        DataType::Enum(_) => Arrow::Dictionary(Arrow::Int32.into(), Arrow::Utf8.into()),
        DataType::List(element) => Arrow::List(arrow_field("element", element).into()),
        DataType::Struct(fields) => Arrow::Struct(arrow_fields(fields)),
        DataType::Map(key, value) => {
            let pair = [arrow_field("key", key).with_nullable(false), arrow_field("value", value)];
            let entries = ArrowField::new_struct("key_value", pair.to_vec(), false);
            Arrow::Map(entries.into(), false)
        }
    }
}

/// A nullable field, marked with Arrow's extension type if there is one for `ty`.
pub fn arrow_field(name: &str, ty: &DataType) -> ArrowField {
    let field = ArrowField::new(name, arrow_type(ty), true);
    let extension = match ty {
        DataType::Uuid => UUID_EXTENSION,
        DataType::Json => JSON_EXTENSION,
        _ => return field,
    };
    let entries = [(EXTENSION_KEY, extension), ("ARROW:extension:metadata", "")];
    field.with_metadata(entries.map(|(key, value)| (key.to_owned(), value.to_owned())).into())
}

pub fn arrow_fields(fields: &[Field]) -> Fields {
    fields.iter().map(|field| arrow_field(&field.name, &field.ty)).collect()
}

/// The type of a field's values, taking its extension type into account.
pub fn field_type(field: &ArrowField) -> Result<DataType> {
    Ok(match (field.extension_type_name(), data_type(field.data_type())?) {
        (Some(UUID_EXTENSION), _) if *field.data_type() == Arrow::FixedSizeBinary(16) => {
            DataType::Uuid
        }
        (Some(JSON_EXTENSION), DataType::Varchar) => DataType::Json,
        (_, plain) => plain,
    })
}

/// The type of the vectors that [`from_arrow`](super::from_arrow) makes.
pub fn data_type(ty: &Arrow) -> Result<DataType> {
    Ok(match ty {
        Arrow::Null => DataType::Null,
        Arrow::Boolean => DataType::Boolean,
        Arrow::Int8 => DataType::TinyInt,
        Arrow::Int16 => DataType::SmallInt,
        Arrow::Int32 => DataType::Integer,
        Arrow::Int64 => DataType::BigInt,
        Arrow::UInt8 => DataType::UTinyInt,
        Arrow::UInt16 => DataType::USmallInt,
        Arrow::UInt32 => DataType::UInteger,
        Arrow::UInt64 => DataType::UBigInt,
        Arrow::Float16 | Arrow::Float32 => DataType::Float,
        Arrow::Float64 => DataType::Double,
        Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)
        | Arrow::Decimal256(precision, scale) => match u8::try_from(*scale) {
            Ok(scale) if *precision <= MAX_DECIMAL_PRECISION && scale <= *precision => {
                DataType::Decimal { precision: *precision, scale }
            }
            _ => DataType::Double,
        },
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::Varchar,
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => {
            DataType::Blob
        }
        Arrow::Date32 | Arrow::Date64 => DataType::Date,
        Arrow::Time32(_) | Arrow::Time64(_) => DataType::Time,
        Arrow::Timestamp(_, Some(_)) => DataType::TimestampTz,
        Arrow::Timestamp(TimeUnit::Nanosecond, None) => DataType::TimestampNs,
        Arrow::Timestamp(_, None) => DataType::Timestamp,
        Arrow::Interval(_) | Arrow::Duration(_) => DataType::Interval,
        Arrow::Dictionary(_, values) => data_type(values)?,
        Arrow::List(element)
        | Arrow::LargeList(element)
        | Arrow::ListView(element)
        | Arrow::LargeListView(element)
        | Arrow::FixedSizeList(element, _) => DataType::list(field_type(element)?),
        Arrow::Struct(fields) => {
            let member = |field: &Arc<ArrowField>| Ok(Field::new(field.name(), field_type(field)?));
            DataType::Struct(fields.iter().map(member).collect::<Result<_>>()?)
        }
        Arrow::Map(entries, _) => match entries.data_type() {
            Arrow::Struct(pair) if pair.len() == 2 => {
                DataType::Map(field_type(&pair[0])?.into(), field_type(&pair[1])?.into())
            }
            other => bail!(InvalidInput, "a map's entries cannot be of type {other}"),
        },
        Arrow::Union(..) | Arrow::RunEndEncoded(..) => {
            bail!(NotImplemented, "the Arrow type {ty} is not supported")
        }
    })
}

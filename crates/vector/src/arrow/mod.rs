//! Conversion to and from Arrow, the format at the engine's edges.
//!
//! Buffers are shared where the layouts agree: numbers at their full width, and strings as views.

mod export;
mod import;
mod types;

pub use export::*;
pub use import::*;
pub use types::*;

use arrow::error::ArrowError;
use thalweg_plan::{Error, error};

fn conversion_error(cause: ArrowError) -> Error {
    error!(Conversion, "{cause}")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use thalweg_plan::{DataType, Field, Interval, Value};

    use super::*;
    use crate::Vector;

    #[test]
    fn values_survive_a_round_trip() {
        let pair = Value::Struct(Arc::new([Value::text("key"), Value::Int(7)]));
        let members = [Field::new("a", DataType::Varchar), Field::new("b", DataType::Integer)];
        let cases = [
            (DataType::Boolean, Value::TRUE),
            (DataType::TinyInt, Value::Int(-128)),
            (DataType::UTinyInt, Value::Int(255)),
            (DataType::UInteger, Value::Int(u32::MAX.into())),
            (DataType::UBigInt, Value::Int(u64::MAX.into())),
            (DataType::Decimal { precision: 15, scale: 2 }, Value::Int(-12345)),
            (DataType::Float, Value::Float(1.5)),
            (DataType::Double, Value::Float(f64::NAN)),
            (DataType::Varchar, Value::text("longer than a view can hold")),
            (DataType::Json, Value::text("{}")),
            (DataType::Blob, Value::Bytes([0, 255].into())),
            (DataType::Uuid, Value::Int(i128::MIN + 5)),
            (DataType::Date, Value::Int(-3)),
            (DataType::Time, Value::Int(1)),
            (DataType::TimestampNs, Value::Int(1)),
            (DataType::TimestampTz, Value::Int(1)),
            (DataType::Interval, Value::Interval(Interval { months: 1, days: -2, micros: 3 })),
            (DataType::Struct(members.into()), pair.clone()),
            (DataType::list(DataType::BigInt), Value::List([Value::Null, Value::Int(1)].into())),
            (
                DataType::Map(DataType::Varchar.into(), DataType::Integer.into()),
                Value::List([pair].into()),
            ),
        ];
        for (ty, value) in cases {
            let values = [value.clone(), Value::Null, value];
            let array = to_arrow(&Vector::from_values(&ty, &values), &ty).unwrap();
            assert_eq!(array.data_type(), &arrow_type(&ty));
            assert_eq!(field_type(&arrow_field("x", &ty)).unwrap(), ty);
            let back = from_arrow_as(&array.slice(1, 2), &ty).unwrap();
            assert_eq!(back.values().collect::<Vec<_>>(), values[1..], "{ty}");
        }
    }
}

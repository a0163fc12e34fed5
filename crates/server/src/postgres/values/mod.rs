//! Which of Postgres's types stands for which of ours, and how their values are written.

mod binary;
mod column;
mod decode;
mod text;

pub use column::Column;
pub use decode::{decode, depends_on_type};
use pgwire::api::Type;
use thalweg::DataType;

use super::failure::{Outcome, code, fail};
use super::wire::Body;

/// Postgres counts from 2000-01-01.
const EPOCH_DAYS: i64 = 10_957;

/// Any `numeric`, where a type is needed before there is a value.
const NUMERIC: DataType = DataType::Decimal { precision: 38, scale: 9 };

/// Each with the type of its arrays, the name that `format_type` gives, and its category.
pub const TYPES: [(Type, Type, &str, char); 22] = [
    (Type::BOOL, Type::BOOL_ARRAY, "boolean", 'B'),
    (Type::INT2, Type::INT2_ARRAY, "smallint", 'N'),
    (Type::INT4, Type::INT4_ARRAY, "integer", 'N'),
    (Type::INT8, Type::INT8_ARRAY, "bigint", 'N'),
    (Type::OID, Type::OID_ARRAY, "oid", 'N'),
    (Type::FLOAT4, Type::FLOAT4_ARRAY, "real", 'N'),
    (Type::FLOAT8, Type::FLOAT8_ARRAY, "double precision", 'N'),
    (Type::NUMERIC, Type::NUMERIC_ARRAY, "numeric", 'N'),
    (Type::VARCHAR, Type::VARCHAR_ARRAY, "character varying", 'S'),
    (Type::TEXT, Type::TEXT_ARRAY, "text", 'S'),
    (Type::NAME, Type::NAME_ARRAY, "name", 'S'),
    (Type::BPCHAR, Type::BPCHAR_ARRAY, "character", 'S'),
    (Type::CHAR, Type::CHAR_ARRAY, "\"char\"", 'Z'),
    (Type::JSON, Type::JSON_ARRAY, "json", 'U'),
    (Type::JSONB, Type::JSONB_ARRAY, "jsonb", 'U'),
    (Type::BYTEA, Type::BYTEA_ARRAY, "bytea", 'U'),
    (Type::UUID, Type::UUID_ARRAY, "uuid", 'U'),
    (Type::DATE, Type::DATE_ARRAY, "date", 'D'),
    (Type::TIME, Type::TIME_ARRAY, "time without time zone", 'D'),
    (Type::TIMESTAMP, Type::TIMESTAMP_ARRAY, "timestamp without time zone", 'D'),
    (Type::TIMESTAMPTZ, Type::TIMESTAMPTZ_ARRAY, "timestamp with time zone", 'D'),
    (Type::INTERVAL, Type::INTERVAL_ARRAY, "interval", 'T'),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text = 0,
    Binary = 1,
}

impl Format {
    pub fn read(body: &mut Body) -> Outcome<Format> {
        match body.i16()? {
            0 => Ok(Format::Text),
            1 => Ok(Format::Binary),
            other => Err(fail(code::PROTOCOL_VIOLATION, format!("there is no format {other}"))),
        }
    }

    /// A client gives none for all in text, one for all, or one for each value.
    pub fn for_each(given: &[Format], values: usize) -> Outcome<Vec<Format>> {
        match given {
            [] => Ok(vec![Format::Text; values]),
            [only] => Ok(vec![*only; values]),
            _ if given.len() == values => Ok(given.to_vec()),
            _ => {
                let message = format!("{} formats were given for {values} values", given.len());
                Err(fail(code::PROTOCOL_VIOLATION, message))
            }
        }
    }
}

/// Postgres's arrays must be rectangular, so a list of lists is JSON, as structs and maps are.
pub fn postgres_type(ty: &DataType) -> Type {
    use DataType::*;
    match ty {
        Boolean => Type::BOOL,
        TinyInt | UTinyInt | SmallInt => Type::INT2,
        USmallInt | Integer => Type::INT4,
        UInteger | BigInt => Type::INT8,
        UBigInt | HugeInt | Decimal { .. } => Type::NUMERIC,
        Float => Type::FLOAT4,
        Double => Type::FLOAT8,
        Null | Varchar | Enum(_) => Type::TEXT,
        Blob => Type::BYTEA,
        Uuid => Type::UUID,
        Date => Type::DATE,
        Time => Type::TIME,
        Timestamp | TimestampNs => Type::TIMESTAMP,
        TimestampTz => Type::TIMESTAMPTZ,
        Interval => Type::INTERVAL,
        List(element) if !matches!(**element, List(_) | Struct(_) | Map(..)) => {
            let element = postgres_type(element);
            TYPES.into_iter().find(|it| it.0 == element).map_or(Type::JSON, |it| it.1)
        }
        Json | List(_) | Struct(_) | Map(..) => Type::JSON,
    }
}

/// The type that values of Postgres's type become.
pub fn engine_type(ty: &Type) -> Option<DataType> {
    Some(match *ty {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::SmallInt,
        Type::INT4 => DataType::Integer,
        Type::INT8 | Type::OID => DataType::BigInt,
        Type::FLOAT4 => DataType::Float,
        Type::FLOAT8 => DataType::Double,
        Type::NUMERIC => NUMERIC,
        Type::VARCHAR | Type::TEXT | Type::NAME | Type::BPCHAR | Type::CHAR => DataType::Varchar,
        Type::JSON | Type::JSONB => DataType::Json,
        Type::BYTEA => DataType::Blob,
        Type::UUID => DataType::Uuid,
        Type::DATE => DataType::Date,
        Type::TIME => DataType::Time,
        Type::TIMESTAMP => DataType::Timestamp,
        Type::TIMESTAMPTZ => DataType::TimestampTz,
        Type::INTERVAL => DataType::Interval,
        _ => DataType::list(engine_type(&element_type(ty)?)?),
    })
}

pub fn element_type(array: &Type) -> Option<Type> {
    TYPES.into_iter().find(|it| it.1 == *array).map(|it| it.0)
}

/// The bytes of a binary value, or -1 if they vary.
pub fn type_size(ty: &Type) -> i16 {
    match *ty {
        Type::BOOL | Type::CHAR => 1,
        Type::INT2 => 2,
        Type::INT4 | Type::OID | Type::FLOAT4 | Type::DATE => 4,
        Type::INT8 | Type::FLOAT8 | Type::TIME | Type::TIMESTAMP | Type::TIMESTAMPTZ => 8,
        Type::UUID | Type::INTERVAL => 16,
        Type::NAME => 64,
        _ => -1,
    }
}

/// A decimal's precision and scale as Postgres packs them, and -1 for other types.
pub fn type_modifier(ty: &DataType) -> i32 {
    match ty {
        DataType::Decimal { precision, scale } => {
            (i32::from(*precision) << 16 | i32::from(*scale)) + 4
        }
        _ => -1,
    }
}

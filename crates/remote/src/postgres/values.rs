//! Reads Postgres's binary values, and writes its text ones.

use std::error::Error;
use std::fmt::Write;

use bytes::{Buf, BytesMut};
use thalweg_plan::calendar::{INFINITE_DATE, INFINITE_TIMESTAMP, MICROS_PER_DAY};
use thalweg_plan::{Constant, DataType, Interval, MAX_DECIMAL_PRECISION, Value};
use tokio_postgres::types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::rows::{Cell, is_text};

/// Postgres counts from 2000.
const EPOCH_DAYS: i64 = 10_957;

/// The engine's type for one that is read as it is sent. Any other must be cast first.
pub fn native_type(ty: &Type, modifier: i32) -> Option<DataType> {
    Some(match *ty {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::SmallInt,
        Type::INT4 => DataType::Integer,
        Type::INT8 => DataType::BigInt,
        Type::FLOAT4 => DataType::Float,
        Type::FLOAT8 => DataType::Double,
        Type::NUMERIC => {
            let digits = modifier.checked_sub(4)?;
            let (precision, scale) =
                (u8::try_from(digits >> 16).ok()?, u8::try_from(digits & 0xffff).ok()?);
            (precision <= MAX_DECIMAL_PRECISION && scale <= precision)
                .then_some(DataType::Decimal { precision, scale })?
        }
        Type::TEXT | Type::VARCHAR => DataType::Varchar,
        Type::BYTEA => DataType::Blob,
        Type::UUID => DataType::Uuid,
        Type::DATE => DataType::Date,
        Type::TIME => DataType::Time,
        Type::TIMESTAMP => DataType::Timestamp,
        Type::TIMESTAMPTZ => DataType::TimestampTz,
        Type::INTERVAL => DataType::Interval,
        _ => return None,
    })
}

/// A value's bytes, of whatever type.
pub struct Raw<'a>(pub &'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_ty: &Type, raw: &'a [u8]) -> Result<Raw<'a>, Box<dyn Error + Sync + Send>> {
        Ok(Raw(raw))
    }

    fn accepts(_ty: &Type) -> bool {
        true
    }
}

/// `None` if the value is no `ty`, which a table that changed under the query can also cause.
#[inline(always)]
pub fn decode<'a>(mut bytes: &'a [u8], sent: &Type, ty: &DataType) -> Option<Cell<'a>> {
    match *sent {
        Type::INT8 => Cell::of_integer(bytes.try_get_i64().ok()?, ty),
        Type::INT4 => Cell::of_integer(bytes.try_get_i32().ok()?.into(), ty),
        Type::FLOAT8 => bytes.try_get_f64().ok().map(Cell::Float),
        Type::TEXT | Type::VARCHAR => Some(Cell::Bytes(bytes)),
        _ => decode_rare(bytes, sent, ty),
    }
}

fn decode_rare<'a>(mut bytes: &'a [u8], sent: &Type, ty: &DataType) -> Option<Cell<'a>> {
    Some(match (sent, ty) {
        (&Type::INT2, _) => Cell::of_integer(bytes.try_get_i16().ok()?.into(), ty)?,
        (&Type::BOOL, _) => Cell::of_integer(bytes.try_get_u8().ok()?.into(), ty)?,
        (&Type::FLOAT4, _) => Cell::Float(bytes.try_get_f32().ok()?.into()),
        (&Type::NUMERIC, _) if ty.is_numeric() => Cell::Wide(numeric(bytes, ty.scale())?),
        (&Type::BYTEA, DataType::Blob) => Cell::Bytes(bytes),
        (&Type::UUID, DataType::Uuid) => Cell::Wide(bytes.try_get_i128().ok()? ^ i128::MIN),
        (&Type::TIME, DataType::Time) => Cell::Int(bytes.try_get_i64().ok()?),
        (&Type::DATE, DataType::Date) => Cell::Int(match bytes.try_get_i32().ok()? {
            i32::MAX => INFINITE_DATE,
            i32::MIN => -INFINITE_DATE,
            days => i64::from(days) + EPOCH_DAYS,
        }),
        (&Type::TIMESTAMP | &Type::TIMESTAMPTZ, DataType::Timestamp | DataType::TimestampTz) => {
            Cell::Int(match bytes.try_get_i64().ok()? {
                i64::MAX => INFINITE_TIMESTAMP,
                i64::MIN => -INFINITE_TIMESTAMP,
                micros => micros.checked_add(EPOCH_DAYS * MICROS_PER_DAY)?,
            })
        }
        (&Type::INTERVAL, DataType::Interval) => {
            let micros = bytes.try_get_i64().ok()?;
            let (days, months) = (bytes.try_get_i32().ok()?, bytes.try_get_i32().ok()?);
            Cell::Other(Value::Interval(Interval { months, days, micros }))
        }
        (_, DataType::List(_)) => {
            let Kind::Array(element) = sent.kind() else { return None };
            Cell::Other(array(bytes, element, ty)?)
        }
        _ => return None,
    })
}

/// The number times ten to the `scale`. It is sent as digits of base 10,000. `None` for NaN.
fn numeric(mut bytes: &[u8], scale: u8) -> Option<i128> {
    const NEGATIVE: u16 = 0x4000;
    let [count, weight, sign, _] = [(); 4].map(|()| bytes.try_get_u16().ok());
    let mut exponent = 4 * i32::from(weight? as i16) + i32::from(scale);
    let mut size = 0_i128;
    for _ in 0..count? {
        let digit = i128::from(bytes.try_get_u16().ok()?);
        let power = 10_i128.checked_pow(exponent.unsigned_abs())?;
        size = size.checked_add(if exponent < 0 {
            digit / power
        } else {
            digit.checked_mul(power)?
        })?;
        exponent -= 4;
    }
    match sign? {
        0 => Some(size),
        NEGATIVE => Some(-size),
        _ => None,
    }
}

fn array(mut bytes: &[u8], element: &Type, ty: &DataType) -> Option<Value> {
    let [dimensions, _has_nulls, _element] = [(); 3].map(|()| bytes.try_get_u32().ok());
    let length =
        |_| bytes.try_get_u64().ok().map(|length_and_start| (length_and_start >> 32) as usize);
    let lengths = (0..dimensions?).map(length).collect::<Option<Vec<_>>>()?;
    if lengths.is_empty() {
        Some(Value::List([].into()))
    } else {
        elements(&mut bytes, &lengths, element, ty)
    }
}

fn elements(bytes: &mut &[u8], lengths: &[usize], element: &Type, ty: &DataType) -> Option<Value> {
    match (lengths, ty) {
        ([length, inner @ ..], DataType::List(ty)) => {
            let items = (0..*length).map(|_| elements(bytes, inner, element, ty));
            Some(Value::List(items.collect::<Option<Vec<_>>>()?.into()))
        }
        ([_, ..], _) | (_, DataType::List(_)) => None,
        _ => {
            let Ok(length) = usize::try_from(bytes.try_get_i32().ok()?) else {
                return Some(Value::Null);
            };
            let own =
                bytes.split_off(..length).filter(|own| *ty != DataType::Varchar || is_text(own))?;
            Some(decode(own, element, ty)?.into_value())
        }
    }
}

/// A value that is bound as text, for the server to read as its type.
#[derive(Debug)]
pub struct Parameter<'a>(pub &'a Constant);

impl Parameter<'_> {
    /// Integers keep a type that an index of any integer can be compared with.
    pub fn sent_type(&self) -> Type {
        match &self.0.ty {
            DataType::Boolean => Type::BOOL,
            DataType::Float | DataType::Double => Type::FLOAT8,
            DataType::Blob => Type::BYTEA,
            DataType::Uuid => Type::UUID,
            DataType::Date => Type::DATE,
            DataType::Time => Type::TIME,
            DataType::Timestamp => Type::TIMESTAMP,
            DataType::TimestampTz => Type::TIMESTAMPTZ,
            ty if ty.is_integer() && i64::try_from(self.0.value.as_int().unwrap_or(0)).is_ok() => {
                Type::INT8
            }
            ty if ty.is_numeric() => Type::NUMERIC,
            _ => Type::TEXT,
        }
    }
}

impl ToSql for Parameter<'_> {
    fn to_sql(
        &self,
        _ty: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let Constant { value, ty } = self.0;
        if value.is_null() {
            return Ok(IsNull::Yes);
        }
        let mut text = String::new();
        write_text(&mut text, value, if ty.is_float() { &DataType::Double } else { ty })?;
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_ty: &Type) -> bool {
        true
    }

    fn encode_format(&self, _ty: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

/// Writes a value as Postgres reads it.
pub fn write_text(out: &mut String, value: &Value, ty: &DataType) -> std::fmt::Result {
    match (value, ty) {
        (Value::Bytes(bytes), DataType::Blob) => write!(out, "\\x{}", hex::encode(bytes)),
        (Value::Interval(it), _) => {
            write!(out, "{} mons {} days {} us", it.months, it.days, it.micros)
        }
        (Value::List(items), DataType::List(element)) => {
            out.push('{');
            for (nth, item) in items.iter().enumerate() {
                out.push_str(if nth > 0 { "," } else { "" });
                let mut text = String::new();
                write_text(&mut text, item, element)?;
                match item {
                    Value::Null | Value::List(_) => out.push_str(&text),
                    _ => write!(out, "\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))?,
                }
            }
            out.write_char('}')
        }
        _ => write!(out, "{}", value.display(ty)),
    }
}

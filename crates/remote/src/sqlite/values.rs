//! Reads SQLite's values, any of which can stand in any column, and writes the engine's.

use rusqlite::types::{Value as Stored, ValueRef};
use thalweg_functions::parse;
use thalweg_plan::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use thalweg_plan::{DataType, Error, Result, Value, bail};

use crate::dialect::is_common_era;
use crate::rows::{Cell, Column, excerpt};

/// How many days a timestamp in UTC can lie from the date that its text starts with.
pub const MOST_OFFSET_DAYS: i64 = 2;

#[inline(always)]
pub fn decode(value: ValueRef<'_>, column: &mut Column) -> Result<()> {
    let pushed = match (value, &column.ty) {
        (ValueRef::Integer(integer), DataType::BigInt) => column.push(Cell::Int(integer)),
        (ValueRef::Real(real), DataType::Double) => column.push(Cell::Float(real)),
        (ValueRef::Text(text), DataType::Varchar) => column.push(Cell::Bytes(text)),
        _ => convert(value, &column.ty).and_then(|cell| column.push(cell)),
    };
    pushed.ok_or_else(|| mistyped(value, column))
}

#[inline(never)]
fn convert<'a>(value: ValueRef<'a>, ty: &DataType) -> Option<Cell<'a>> {
    use DataType::*;
    Some(match (value, ty) {
        (ValueRef::Null, _) => Cell::Null,
        (ValueRef::Text(bytes) | ValueRef::Blob(bytes), Blob) => Cell::Bytes(bytes),
        (ValueRef::Text([]), _) => Cell::Null,
        (ValueRef::Integer(seconds), Timestamp | TimestampTz) => {
            Cell::Int(seconds.checked_mul(MICROS_PER_SECOND)?)
        }
        (ValueRef::Integer(seconds), TimestampNs) => {
            Cell::Int(seconds.checked_mul(1000 * MICROS_PER_SECOND)?)
        }
        (ValueRef::Integer(integer), _) => Cell::of_integer(integer, ty)?,
        (ValueRef::Real(real), Boolean) => Cell::Int((real != 0.0).into()),
        (ValueRef::Real(real), Varchar) => {
            Cell::Other(Value::text(&Value::Float(real).display(&Double).to_string()))
        }
        // By way of its shortest digits, which are those that someone wrote.
        (ValueRef::Real(real), Decimal { scale, .. }) => {
            Cell::Wide(parse::decimal(ryu::Buffer::new().format(real).as_bytes(), *scale)?)
        }
        (ValueRef::Real(real), BigInt) if real.fract() == 0.0 => Cell::Wide(real as i128),
        (ValueRef::Text(text), Time) => Cell::Int(parse::time(text)?),
        (ValueRef::Text(text), Date) => Cell::Int(parse::date(with_full_date(text)?)?),
        (ValueRef::Text(text), Timestamp | TimestampTz) => Cell::Int(utc_micros(text)?),
        (ValueRef::Text(text), TimestampNs) => {
            let below_micros = parse::timestamp(text, ty)?.rem_euclid(1000);
            Cell::Int(utc_micros(text)?.checked_mul(1000)?.checked_add(below_micros)?)
        }
        _ => return None,
    })
}

/// Only text that starts as SQLite's own date functions demand sorts by its date.
fn with_full_date(text: &[u8]) -> Option<&[u8]> {
    let fits = |(byte, shape): (&u8, &u8)| byte == shape || *shape == b'0' && byte.is_ascii_digit();
    text.get(..10)?.iter().zip(b"0000-00-00").all(fits).then_some(text)
}

fn utc_micros(text: &[u8]) -> Option<i64> {
    let micros = parse::timestamp(with_full_date(text)?, &DataType::TimestampTz)?;
    let days_away = micros.div_euclid(MICROS_PER_DAY) - parse::date(&text[..10])?;
    (days_away.abs() <= MOST_OFFSET_DAYS).then_some(micros)
}

#[cold]
fn mistyped(value: ValueRef<'_>, column: &Column) -> Error {
    let found = match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => real.to_string(),
        ValueRef::Text(text) => format!("the text {}", excerpt(text)),
        ValueRef::Blob(_) => "a blob".into(),
    };
    column.mistyped(found).with_hint("the option ALL_VARCHAR reads every column as text")
}

/// An error for a value that would not read back as it is.
pub fn encode(value: &Value, ty: &DataType) -> Result<Stored> {
    /// SQLite stores a number with a fraction as a double.
    const EXACT_DIGITS: usize = 15;
    let text = |ty| Some(Stored::Text(value.display(ty).to_string()));
    let stored = match (value, ty) {
        (Value::Null, _) => Some(Stored::Null),
        (Value::Bytes(bytes), DataType::Blob) => Some(Stored::Blob(bytes.to_vec())),
        (Value::Bytes(_), _) => value.as_str().map(|text| Stored::Text(text.into())),
        (Value::Float(float), _) => (!float.is_nan()).then_some(Stored::Real(*float)),
        (Value::Int(int), DataType::Decimal { scale, .. }) => {
            let unit = 10_i128.pow((*scale).into());
            let whole = i64::try_from(int / unit).ok().filter(|_| int % unit == 0);
            let digits = int.unsigned_abs().to_string().trim_end_matches('0').len();
            whole.map(Stored::Integer).or_else(|| text(ty).filter(|_| digits <= EXACT_DIGITS))
        }
        (Value::Int(int), _) if ty.is_integer() || *ty == DataType::Boolean => {
            i64::try_from(*int).ok().map(Stored::Integer)
        }
        (Value::Int(int), DataType::Date) => text(ty).filter(|_| is_common_era(*int, ty)),
        (Value::Int(int), DataType::Timestamp | DataType::TimestampTz) => {
            text(&DataType::Timestamp).filter(|_| is_common_era(*int, ty))
        }
        (_, DataType::TimestampNs) => {
            let text = value.display(ty).to_string();
            with_full_date(text.as_bytes()).is_some().then_some(Stored::Text(text))
        }
        _ => text(ty),
    };
    match stored {
        Some(stored) => Ok(stored),
        None => bail!(Conversion, "SQLite cannot hold the {ty} {}", value.display(ty)),
    }
}

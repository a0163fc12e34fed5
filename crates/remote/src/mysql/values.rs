//! Converts between MySQL's binary values and the engine's.

use mysql_async::consts::{ColumnFlags, ColumnType};
use mysql_async::{Column as Described, Value as Sent};
use thalweg_functions::parse;
use thalweg_plan::calendar::{CivilDate, MICROS_PER_DAY, MICROS_PER_SECOND};
use thalweg_plan::{DataType, MAX_DECIMAL_PRECISION, Result, Value, bail};

use crate::rows::{Cell, Column, excerpt};

const BINARY_CHARACTER_SET: u16 = 63;

pub fn integer_type(bytes: u8, is_unsigned: bool) -> DataType {
    use DataType::*;
    let types = match bytes {
        1 => [TinyInt, UTinyInt],
        2 => [SmallInt, USmallInt],
        4 => [Integer, UInteger],
        _ => [BigInt, UBigInt],
    };
    types[usize::from(is_unsigned)].clone()
}

/// `None` if the engine has no decimal so large.
pub fn decimal_type(precision: u8, scale: u8) -> Option<DataType> {
    let precision = precision.max(scale).max(1);
    (precision <= MAX_DECIMAL_PRECISION).then_some(DataType::Decimal { precision, scale })
}

/// The type of a column of a user's query.
pub fn result_type(column: &Described) -> DataType {
    use ColumnType::*;
    let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    match column.column_type() {
        MYSQL_TYPE_TINY => integer_type(1, is_unsigned),
        MYSQL_TYPE_SHORT => integer_type(2, is_unsigned),
        MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG => integer_type(4, is_unsigned),
        MYSQL_TYPE_LONGLONG => integer_type(8, is_unsigned),
        MYSQL_TYPE_YEAR | MYSQL_TYPE_NULL => DataType::Integer,
        MYSQL_TYPE_FLOAT => DataType::Float,
        MYSQL_TYPE_DOUBLE => DataType::Double,
        // A sum claims 22 more digits than its argument, and seldom needs them.
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            let marks = u32::from(column.decimals() > 0) + u32::from(!is_unsigned);
            let digits =
                column.column_length().saturating_sub(marks).min(MAX_DECIMAL_PRECISION.into());
            decimal_type(digits as u8, column.decimals()).unwrap_or(DataType::Double)
        }
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => DataType::Date,
        MYSQL_TYPE_TIME => DataType::Time,
        MYSQL_TYPE_DATETIME => DataType::Timestamp,
        MYSQL_TYPE_TIMESTAMP => DataType::TimestampTz,
        MYSQL_TYPE_JSON => DataType::Varchar,
        _ if column.character_set() == BINARY_CHARACTER_SET => DataType::Blob,
        _ => DataType::Varchar,
    }
}

#[inline(always)]
pub fn decode(sent: &Sent, column: &mut Column) -> Result<()> {
    let pushed = match (sent, &column.ty) {
        (Sent::Int(integer), ty) => {
            Cell::of_integer(*integer, ty).and_then(|cell| column.push(cell))
        }
        (Sent::Double(double), _) => column.push(Cell::Float(*double)),
        (Sent::Bytes(text), DataType::Varchar) => column.push(Cell::Bytes(text)),
        _ => convert(sent, &column.ty).and_then(|cell| column.push(cell)),
    };
    pushed.ok_or_else(|| match sent {
        Sent::Bytes(bytes) => column.mistyped(excerpt(bytes)),
        _ => column.mistyped(sent.as_sql(true)),
    })
}

fn convert<'a>(sent: &'a Sent, ty: &DataType) -> Option<Cell<'a>> {
    use DataType::*;
    let clock = |hours: i64, minutes: u8, seconds: u8, micros: u32| {
        ((hours * 60 + i64::from(minutes)) * 60 + i64::from(seconds)) * MICROS_PER_SECOND
            + i64::from(micros)
    };
    Some(match (sent, ty) {
        (Sent::NULL, _) | (Sent::Date(0, 0, 0, 0, 0, 0, 0), _) => Cell::Null,
        (Sent::UInt(large), _) if ty.is_integer() => Cell::Wide((*large).into()),
        (Sent::UInt(large), _) => Cell::of_integer((*large).try_into().ok()?, ty)?,
        (Sent::Float(float), _) => Cell::Float((*float).into()),
        (Sent::Bytes(bytes), Blob) => Cell::Bytes(bytes),
        (Sent::Bytes(digits), Float | Double) => Cell::Float(parse::float(digits)?),
        (Sent::Bytes(digits), _) if ty.is_numeric() || *ty == Boolean => {
            Cell::Wide(parse::decimal(digits, ty.scale())?)
        }
        // The server makes text of a date in some expressions.
        (Sent::Bytes(text), Date) => Cell::Int(parse::date(text)?),
        (Sent::Bytes(text), Timestamp | TimestampTz) => Cell::Int(parse::timestamp(text, ty)?),
        (
            &Sent::Date(year, month, day, hours, minutes, seconds, micros),
            Date | Timestamp | TimestampTz,
        ) => {
            let days = CivilDate { year: year.into(), month: month.into(), day: day.into() }
                .checked_days()?;
            Cell::Int(if *ty == Date {
                days
            } else {
                days * MICROS_PER_DAY + clock(hours.into(), minutes, seconds, micros)
            })
        }
        (&Sent::Time(false, days, hours, minutes, seconds, micros), Time) => {
            let micros = clock(i64::from(days) * 24 + i64::from(hours), minutes, seconds, micros);
            Cell::Int(Some(micros).filter(|&micros| micros <= MICROS_PER_DAY)?)
        }
        _ => return None,
    })
}

pub fn encode(value: &Value, ty: &DataType) -> Result<Sent> {
    let is_integer = ty.is_integer() || *ty == DataType::Boolean;
    Ok(match value {
        Value::Null => Sent::NULL,
        Value::Bytes(bytes) => Sent::Bytes(bytes.to_vec()),
        Value::Float(float) if float.is_finite() => Sent::Double(*float),
        Value::Float(_) => bail!(Conversion, "MySQL cannot hold the {ty} {}", value.display(ty)),
        Value::Int(int) if is_integer && i64::try_from(*int).is_ok() => Sent::Int(*int as i64),
        // The connection's time zone is UTC.
        _ if *ty == DataType::TimestampTz => value.display(&DataType::Timestamp).to_string().into(),
        _ => value.display(ty).to_string().into(),
    })
}

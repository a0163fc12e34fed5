//! Conversions among dates, times and timestamps. The session's time zone is UTC.

use thalweg_plan::DataType::{self, *};
use thalweg_plan::calendar::*;
use thalweg_vector::{IntRange, Vector};

use super::Conversion;
use crate::exact::{Operand, Operator, divide_rounding};
use crate::rows::each_of;

const NANOS_PER_DAY: i64 = 1000 * MICROS_PER_DAY;

pub fn conversion(from: &DataType, to: &DataType) -> Option<Conversion> {
    Some(match (from, to) {
        (Timestamp | TimestampTz, Timestamp | TimestampTz) => Box::new(|it| Ok(it.clone())),
        (Date, Timestamp | TimestampTz) => from_dates(MICROS_PER_DAY),
        (Date, TimestampNs) => from_dates(NANOS_PER_DAY),
        (Timestamp | TimestampTz, Date) => {
            from_timestamps(Some(INFINITE_DATE), |micros| Some(micros.div_euclid(MICROS_PER_DAY)))
        }
        (TimestampNs, Date) => from_timestamps(Some(INFINITE_DATE), |nanos| {
            Some(to_micros(nanos).div_euclid(MICROS_PER_DAY))
        }),
        (Timestamp | TimestampTz, Time) => {
            from_timestamps(None, |micros| Some(micros.rem_euclid(MICROS_PER_DAY)))
        }
        (TimestampNs, Time) => {
            from_timestamps(None, |nanos| Some(to_micros(nanos).rem_euclid(MICROS_PER_DAY)))
        }
        (Timestamp | TimestampTz, TimestampNs) => {
            from_timestamps(Some(INFINITE_TIMESTAMP), |micros| micros.checked_mul(1000))
        }
        (TimestampNs, Timestamp | TimestampTz) => {
            from_timestamps(Some(INFINITE_TIMESTAMP), |it| Some(to_micros(it)))
        }
        _ => return None,
    })
}

fn to_micros(nanos: i64) -> i64 {
    divide_rounding(nanos.into(), 1000) as i64
}

/// The midnight that starts a date, in a timestamp with so many ticks to a day.
#[inline]
pub fn date_to_ticks(days: i64, per_day: i64) -> Option<i64> {
    if is_finite_date(days) {
        days.checked_mul(per_day)
    } else {
        Some(days.signum() * INFINITE_TIMESTAMP)
    }
}

fn from_dates(per_day: i64) -> Conversion {
    Box::new(move |vector| {
        // An infinite date overflows, and so is left to the second way.
        let limits = IntRange::new(i64::MIN.into(), i64::MAX.into());
        let factor = Operand::Constant(per_day.into());
        if let Some(ticks) =
            Operator::Multiply.apply(Operand::of(vector), factor, vector.len(), limits)
        {
            return Ok(Vector::from(ticks).with_validity(vector.validity()));
        }
        let days = vector.ints();
        each_of(vector.valid_rows(), |row| Ok(date_to_ticks(days.get(row) as i64, per_day)))
    })
}

fn from_timestamps(
    infinity: Option<i64>,
    convert: impl Fn(i64) -> Option<i64> + Send + Sync + 'static,
) -> Conversion {
    Box::new(move |vector| {
        let ints = vector.ints();
        let ticks = ints.as_width::<i64>();
        each_of(vector.valid_rows(), |row| match ticks[row] {
            finite if is_finite_timestamp(finite) => Ok(convert(finite)),
            infinite => Ok(infinity.map(|infinity| infinite.signum() * infinity)),
        })
    })
}

//! Moving dates and times, and the distances between them.

use thalweg_plan::calendar::*;
use thalweg_plan::{DataType, Interval, Result, Value, bail, error};
use thalweg_vector::{Batch, IntRange};

use crate::cast::date_to_ticks;
use crate::exact::{Operand, Operator, limits};
use crate::registry::{Call, Kernel, functions};
use crate::rows::{each_row, kernel, rows, strictly};
use crate::scalar::number::arithmetic::checked;

functions! { Scalar:
    /// The time an interval later. A day past the end of its month becomes the month's last.
    "+ add date_add": "INSTANT, INTERVAL -> INSTANT; INTERVAL, INSTANT -> INSTANT; \
        TIMESTAMP_NS, INTERVAL -> TIMESTAMP_NS; TIME, INTERVAL -> TIME; INTERVAL, TIME -> TIME",
        can_fail => |call| shift(call, 1);
    /// The time an interval earlier.
    "- subtract": "INSTANT, INTERVAL -> INSTANT; TIMESTAMP_NS, INTERVAL -> TIMESTAMP_NS; \
        TIME, INTERVAL -> TIME", can_fail => |call| shift(call, -1);
    /// The date so many days later.
    "+ add date_add": "DATE, INTEGER -> DATE; INTEGER, DATE -> DATE", can_fail
        => |call| add_days(call, Operator::Add);
    /// The date so many days earlier.
    "- subtract": "DATE, INTEGER -> DATE", can_fail => |call| add_days(call, Operator::Subtract);
    /// That time on that date.
    "+ add": "DATE, TIME -> TIMESTAMP; TIME, DATE -> TIMESTAMP", can_fail => |call| {
        in_order(call.ty(0) == DataType::Date, rows!(|days: i64, time: i64| {
            let midnight = date_to_ticks(days, MICROS_PER_DAY);
            let time = if is_finite_date(days) { time } else { 0 };
            midnight.and_then(|it| it.checked_add(time)).ok_or_else(out_of_range)?
        })?)
    };
    /// The number of days from the second date to the first.
    "- subtract": "DATE, DATE -> BIGINT" => |_| {
        let types = [DataType::Date, DataType::Date, DataType::BigInt];
        kernel(move |batch| checked(batch, Operator::Subtract, limits(&types[2]), &types))
    };
    /// The days and the time from the second timestamp to the first.
    "- subtract": "INSTANT, INSTANT -> INTERVAL", can_fail => |_| {
        rows!(|a: i64, b: i64| {
            if !is_finite_timestamp(a) || !is_finite_timestamp(b) {
                bail!(InvalidInput, "cannot subtract infinite timestamps");
            }
            let micros = a.checked_sub(b).ok_or_else(out_of_range)?;
            Interval {
                months: 0,
                days: (micros / MICROS_PER_DAY) as i32,
                micros: micros % MICROS_PER_DAY,
            }
        })
    };
}

pub fn out_of_range() -> thalweg_plan::Error {
    error!(OutOfRange, "the date or timestamp is out of range")
}

/// The kernel, with its two arguments swapped unless they `are_in_order`.
pub fn in_order(are_in_order: bool, inner: Kernel) -> Result<Kernel> {
    if are_in_order { Ok(inner) } else { kernel(move |batch| inner.call(&batch.project(&[1, 0]))) }
}

fn add_days(call: &Call, operator: Operator) -> Result<Kernel> {
    let finite = IntRange::new((1 - INFINITE_DATE).into(), (INFINITE_DATE - 1).into());
    let add = kernel(move |batch: &Batch| {
        let [dates, counts] = [0, 1].map(|at| Operand::of(&batch.columns[at]));
        if finite.covers(dates.range())
            && let Some(ints) = operator.apply(dates, counts, batch.rows, finite)
        {
            return Ok(strictly(ints, batch));
        }
        let [dates, counts] = [0, 1].map(|at| batch.columns[at].ints());
        each_row(batch, |row| match dates.get(row) {
            date if !is_finite_date(date as i64) => Ok(date),
            date => (operator.checked(date, counts.get(row)))
                .filter(|date| is_finite_date(*date as i64))
                .ok_or_else(out_of_range),
        })
    });
    in_order(call.ty(0) == DataType::Date, add?)
}

fn shift(call: &Call, sign: i64) -> Result<Kernel> {
    let interval_at = usize::from(call.ty(0) != DataType::Interval);
    let by_row = match call.result {
        DataType::Time => rows!(|time: i64, by: Interval| {
            (time + sign * (by.micros % MICROS_PER_DAY)).rem_euclid(MICROS_PER_DAY)
        }),
        DataType::TimestampNs => rows!(|nanos: i64, by: Interval| match nanos {
            _ if !is_finite_timestamp(nanos) => nanos,
            _ => add_interval(nanos.div_euclid(1000), by, sign)
                .and_then(|micros| micros.checked_mul(1000)?.checked_add(nanos.rem_euclid(1000)))
                .ok_or_else(out_of_range)?,
        }),
        _ => {
            rows!(|micros: i64, by: Interval| add_interval(micros, by, sign)
                .ok_or_else(out_of_range)?)
        }
    }?;
    let shifted = match (call.constant(interval_at), call.result) {
        (Some(Value::Interval(by)), DataType::Timestamp | DataType::TimestampTz)
            if by.months == 0 =>
        {
            add_micros(i128::from(sign) * by.rank(), by_row)?
        }
        _ => by_row,
    };
    in_order(interval_at == 1, shifted)
}

/// Adds a fixed length of time, and leaves infinities and overflows to `by_row`.
fn add_micros(micros: i128, by_row: Kernel) -> Result<Kernel> {
    let finite = IntRange::new((1 - INFINITE_TIMESTAMP).into(), (INFINITE_TIMESTAMP - 1).into());
    kernel(move |batch| {
        let times = Operand::of(&batch.columns[0]);
        match Operator::Add.apply(times, Operand::Constant(micros), batch.rows, finite) {
            Some(ints) if finite.covers(times.range()) => Ok(strictly(ints, batch)),
            _ => by_row.call(batch),
        }
    })
}

/// Adds `times` the interval to a timestamp: months first, then days, then the time.
#[inline(always)]
pub fn add_interval(micros: i64, interval: Interval, times: i64) -> Option<i64> {
    if !is_finite_timestamp(micros) || interval == Interval::default() {
        return Some(micros);
    }
    let mut days = micros.div_euclid(MICROS_PER_DAY);
    if interval.months != 0 {
        let date = CivilDate::from_days(days);
        let months = i64::from(interval.months).checked_mul(times)?;
        let months = months.checked_add(date.year * 12 + date.month - 1)?;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) + 1);
        let day = date.day.min(days_in_month(year, month));
        days = CivilDate { year, month, day }.checked_days()?;
    }
    let days = days.checked_add(i64::from(interval.days).checked_mul(times)?)?;
    let time =
        interval.micros.checked_mul(times)?.checked_add(micros.rem_euclid(MICROS_PER_DAY))?;
    days.checked_mul(MICROS_PER_DAY)?.checked_add(time).filter(|it| is_finite_timestamp(*it))
}

//! Making dates and times from numbers, and numbers from them.

use thalweg_plan::calendar::*;
use thalweg_plan::{Argument, DataType, Field, Interval, Result, bail, error};
use thalweg_vector::Batch;

use super::arithmetic::out_of_range;
use crate::exact::divide_rounding;
use crate::lists::struct_members;
use crate::registry::coercion::find_field;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{identity, kernel, rows};

functions! { Scalar:
    /// The date of a year, month and day.
    "make_date": "BIGINT, BIGINT, BIGINT -> DATE", can_fail => |_| date_of_parts();
    /// The date of a struct with the fields `year`, `month` and `day`.
    "make_date": "STRUCT -> DATE", can_fail, makes_null, typed_by(date_fields) => |_| {
        let of_fields = date_of_parts()?;
        kernel(move |batch| {
            of_fields.call(&Batch::new(struct_members(&batch.columns[0]), batch.rows))
        })
    };
    /// The date so many days after 1970-01-01.
    "make_date": "INTEGER -> DATE" => |_| identity();
    /// The time of an hour, minute and second.
    "make_time": "BIGINT, BIGINT, DOUBLE -> TIME", can_fail
        => |_| rows!(|hour: i64, minute: i64, second: f64| make_time(hour, minute, second)?);
    /// The timestamp of a year, month, day, hour, minute and second.
    "make_timestamp": "BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, DOUBLE -> TIMESTAMP", can_fail
        => |_| make_timestamp();
    /// The same in UTC.
    "make_timestamptz": "BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, DOUBLE -> TIMESTAMPTZ", can_fail
        => |_| make_timestamp();
    /// The timestamp so many microseconds after 1970.
    "make_timestamp": "BIGINT -> TIMESTAMP", can_fail => |_| from_ticks(1);
    /// The timestamp so many milliseconds after 1970.
    "make_timestamp_ms epoch_ms": "BIGINT -> TIMESTAMP", can_fail => |_| from_ticks(1000);
    /// The timestamp so many nanoseconds after 1970.
    "make_timestamp_ns": "BIGINT -> TIMESTAMP_NS", can_fail => |_| from_ticks(1);
    /// The instant so many seconds after 1970.
    "to_timestamp": "DOUBLE -> TIMESTAMPTZ", can_fail => |_| rows!(|seconds: f64| {
        let micros = (seconds * 1e6).round_ties_even();
        Some(micros as i64).filter(|_| micros.abs() < i64::MAX as f64).ok_or_else(out_of_range)?
    });
    /// The milliseconds, microseconds or nanoseconds since 1970, since midnight or in an interval.
    "epoch_ms epoch_us epoch_ns":
        "INSTANT -> BIGINT; TIMESTAMP_NS -> BIGINT; TIME -> BIGINT; INTERVAL -> BIGINT",
        by_name, can_fail, makes_null => to_ticks;
    /// The nanoseconds since the start of the minute.
    "nanosecond": "TIMESTAMP_NS -> BIGINT", makes_null => |_| rows!(|nanos: i64| {
        is_finite_timestamp(nanos).then(|| nanos.rem_euclid(1000 * MICROS_PER_MINUTE))
    });
    /// The last day of the date's month.
    "last_day": "DATE -> DATE; INSTANT -> DATE", makes_null => |call| of_dates(call, |days, date| {
        days + days_in_month(date.year, date.month) - date.day
    });
    /// The number of days in the date's month.
    "days_in_month": "DATETIME -> BIGINT", makes_null
        => |call| of_dates(call, |_, date| days_in_month(date.year, date.month));
    /// Whether the date or timestamp is not an infinity.
    "isfinite": "DATETIME -> BOOLEAN" => |call| finiteness(call, true);
    /// Whether the date or timestamp is an infinity.
    "isinf": "DATETIME -> BOOLEAN" => |call| finiteness(call, false);
}

fn date_fields(_: &[Argument], typed: &mut Typed) -> Result<()> {
    const NAMES: [&str; 3] = ["year", "month", "day"];
    let fits = matches!(&typed.arguments[0], DataType::Struct(fields) if fields.len() == 3
        && (fields[0].name.is_empty() || NAMES.iter().all(|it| find_field(fields, it).is_some())));
    if !fits {
        bail!(Binder, "make_date needs a struct of year, month and day");
    }
    typed.arguments[0] = DataType::Struct(NAMES.map(|it| Field::new(it, DataType::BigInt)).into());
    Ok(())
}

fn date_of_parts() -> Result<Kernel> {
    rows!(|year: i64, month: i64, day: i64| make_date(year, month, day)?)
}

fn make_date(year: i64, month: i64, day: i64) -> Result<i64> {
    let days = CivilDate { year, month, day }.checked_days();
    days.ok_or_else(|| error!(Conversion, "there is no date {year}-{month}-{day}"))
}

fn make_time(hour: i64, minute: i64, second: f64) -> Result<i64> {
    if (0..=24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60.0).contains(&second) {
        let micros = (hour * 60 + minute) * MICROS_PER_MINUTE + (second * 1e6).round() as i64;
        if micros <= MICROS_PER_DAY {
            return Ok(micros);
        }
    }
    bail!(Conversion, "there is no time {hour}:{minute}:{second}")
}

fn make_timestamp() -> Result<Kernel> {
    rows!(|year: i64, month: i64, day: i64, hour: i64, minute: i64, second: f64| {
        let (days, time) = (make_date(year, month, day)?, make_time(hour, minute, second)?);
        days.checked_mul(MICROS_PER_DAY)
            .and_then(|it| it.checked_add(time))
            .ok_or_else(out_of_range)?
    })
}

fn from_ticks(factor: i64) -> Result<Kernel> {
    rows!(|it: i64| it
        .checked_mul(factor)
        .filter(|it| is_finite_timestamp(*it))
        .ok_or_else(out_of_range)?)
}

fn to_ticks(call: &Call) -> Result<Kernel> {
    let nanos_per_tick = match call.name {
        "epoch_ms" => 1_000_000,
        "epoch_us" => 1000,
        _ => 1,
    };
    let is_cut = matches!(call.ty(0), DataType::Time | DataType::TimestampNs);
    let divide = if is_cut { i128::div_euclid } else { divide_rounding };
    let of_nanos =
        move |nanos| i64::try_from(divide(nanos, nanos_per_tick)).map_err(|_| out_of_range());
    let nanos_per_unit = if call.ty(0) == DataType::TimestampNs { 1 } else { 1000 };
    match call.ty(0) {
        DataType::Interval => rows!(|interval: Interval| of_nanos(interval.rank() * 1000)?),
        _ => rows!(|it: i64| is_finite_timestamp(it)
            .then(|| of_nanos(i128::from(it) * nanos_per_unit))
            .transpose()?),
    }
}

/// The days since 1970 and the microseconds since midnight, unless the value is an infinity.
#[inline]
pub fn days_and_time(value: i64, is_date: bool) -> Option<(i64, i64)> {
    if is_date {
        return is_finite_date(value).then_some((value, 0));
    }
    is_finite_timestamp(value)
        .then(|| (value.div_euclid(MICROS_PER_DAY), value.rem_euclid(MICROS_PER_DAY)))
}

fn of_dates(call: &Call, f: fn(i64, CivilDate) -> i64) -> Result<Kernel> {
    let is_date = call.ty(0) == DataType::Date;
    rows!(|it: i64| days_and_time(it, is_date).map(|(days, _)| f(days, CivilDate::from_days(days))))
}

fn finiteness(call: &Call, wanted: bool) -> Result<Kernel> {
    let is_date = call.ty(0) == DataType::Date;
    rows!(|value: i64| days_and_time(value, is_date).is_some() == wanted)
}

//! Making intervals, and arithmetic on them.

use thalweg_plan::calendar::*;
use thalweg_plan::{DataType, Interval, Result, bail, error};

use super::DatePart::{self, *};
use super::arithmetic::in_order;
use crate::registry::{Kernel, functions};
use crate::rows::rows;

functions! { Scalar:
    /// The sum of two intervals, field by field.
    "+ add date_add": "INTERVAL, INTERVAL -> INTERVAL", can_fail
        => |_| rows!(|a: Interval, b: Interval| combine(a, b, 1)?);
    /// The difference of two intervals, field by field.
    "- subtract": "INTERVAL, INTERVAL -> INTERVAL", can_fail
        => |_| rows!(|a: Interval, b: Interval| combine(a, b, -1)?);
    /// The interval in the other direction.
    "- subtract": "INTERVAL -> INTERVAL", can_fail
        => |_| rows!(|interval: Interval| combine(Interval::default(), interval, -1)?);
    /// A multiple of an interval.
    "* multiply": "INTERVAL, BIGINT -> INTERVAL; BIGINT, INTERVAL -> INTERVAL", can_fail => |call| {
        let multiple = rows!(|it: Interval, times: i128| combine(Interval::default(), it, times)?);
        in_order(call.ty(0) == DataType::Interval, multiple?)
    };
    /// A multiple of an interval. A fraction of a month becomes days, and one of a day a time.
    "* multiply": "INTERVAL, DOUBLE -> INTERVAL; DOUBLE, INTERVAL -> INTERVAL", can_fail => |call| {
        let multiple = rows!(|interval: Interval, by: f64| scale(interval, |field| field * by)?);
        in_order(call.ty(0) == DataType::Interval, multiple?)
    };
    /// A fraction of an interval.
    "/": "INTERVAL, DOUBLE -> INTERVAL", can_fail => |_| {
        rows!(|interval: Interval, by: f64| match by {
            0.0 => bail!(InvalidInput, "division of an interval by zero"),
            _ => scale(interval, |field| field / by)?,
        })
    };
    /// An interval of so many millennia.
    "to_millennia": "BIGINT -> INTERVAL", can_fail => |_| units(Millennium);
    /// An interval of so many centuries.
    "to_centuries": "BIGINT -> INTERVAL", can_fail => |_| units(Century);
    /// An interval of so many decades.
    "to_decades": "BIGINT -> INTERVAL", can_fail => |_| units(Decade);
    /// An interval of so many years.
    "to_years": "BIGINT -> INTERVAL", can_fail => |_| units(Year);
    /// An interval of so many quarters.
    "to_quarters": "BIGINT -> INTERVAL", can_fail => |_| units(Quarter);
    /// An interval of so many months.
    "to_months": "BIGINT -> INTERVAL", can_fail => |_| units(Month);
    /// An interval of so many weeks.
    "to_weeks": "BIGINT -> INTERVAL", can_fail => |_| units(Week);
    /// An interval of so many days.
    "to_days": "BIGINT -> INTERVAL", can_fail => |_| units(Day);
    /// An interval of so many hours.
    "to_hours": "BIGINT -> INTERVAL", can_fail => |_| units(Hour);
    /// An interval of so many minutes.
    "to_minutes": "BIGINT -> INTERVAL", can_fail => |_| units(Minute);
    /// An interval of so many seconds.
    "to_seconds": "DOUBLE -> INTERVAL", can_fail => |_| rows!(|count: f64| of_micros(count * 1e6)?);
    /// An interval of so many milliseconds.
    "to_milliseconds": "DOUBLE -> INTERVAL", can_fail => |_| rows!(|it: f64| of_micros(it * 1e3)?);
    /// An interval of so many microseconds.
    "to_microseconds": "BIGINT -> INTERVAL", can_fail => |_| units(Microsecond);
}

fn out_of_range() -> thalweg_plan::Error {
    error!(OutOfRange, "the interval is out of range")
}

/// `a + b * times`.
fn combine(a: Interval, b: Interval, times: i128) -> Result<Interval> {
    let field = |a: i64, b: i64| i128::from(a) + i128::from(b) * times;
    let (months, days) =
        (field(a.months.into(), b.months.into()), field(a.days.into(), b.days.into()));
    Interval::checked(months, days, field(a.micros, b.micros)).ok_or_else(out_of_range)
}

fn units(unit: DatePart) -> Result<Kernel> {
    let one = unit.length().unwrap_or_default();
    rows!(|count: i128| combine(Interval::default(), one, count)?)
}

fn of_micros(micros: f64) -> Result<Interval> {
    let interval = Interval::checked(0, 0, micros.round_ties_even() as i128);
    interval.filter(|_| !micros.is_nan()).ok_or_else(out_of_range)
}

fn scale(interval: Interval, f: impl Fn(f64) -> f64) -> Result<Interval> {
    const SECONDS_PER_DAY: f64 = (MICROS_PER_DAY / MICROS_PER_SECOND) as f64;
    let to_millionths = |float: f64| (float * 1e6).round_ties_even() / 1e6;
    let (months, days) = (f(interval.months.into()), f(interval.days.into()));
    let spare_days = to_millionths(months.fract() * 30.0);
    let seconds = to_millionths((days.fract() + spare_days.fract()) * SECONDS_PER_DAY);
    let days = days.trunc() + spare_days.trunc() + (seconds / SECONDS_PER_DAY).trunc();
    let time = of_micros(f(interval.micros as f64) + seconds % SECONDS_PER_DAY * 1e6)?;
    Interval::checked(months as i128, days as i128, time.micros.into()).ok_or_else(out_of_range)
}

//! Cutting time into units, and counting them.

use thalweg_plan::calendar::*;
use thalweg_plan::{Argument, DataType, Interval, Result, Value, bail, error};
use thalweg_vector::{Ints, simd};

use super::DatePart::{self, *};
use super::arithmetic::{add_interval, out_of_range};
use super::convert::days_and_time;
use super::date_part::days_since_monday;
use super::{days_of, map_days};
use crate::cast::date_to_ticks;
use crate::exact::{Operand, Operator, limits};
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{as_text, kernel, rows, strictly};

functions! { Scalar:
    /// The start of the named unit, such as 'month', in which the time lies.
    "date_trunc datetrunc":
        "VARCHAR, DATE -> TIMESTAMP; VARCHAR, INSTANT -> INSTANT; VARCHAR, INTERVAL -> INTERVAL",
        can_fail, typed_by(check_unit)
        => date_trunc;
    /// How many starts of the named unit lie between the first time and the second.
    "date_diff datediff": "VARCHAR, DATETIME, DATETIME -> BIGINT; VARCHAR, TIME, TIME -> BIGINT",
        can_fail, makes_null, typed_by(check_unit) => date_diff;
    /// How many whole units lie between the first time and the second.
    "date_sub datesub": "VARCHAR, DATETIME, DATETIME -> BIGINT; VARCHAR, TIME, TIME -> BIGINT",
        can_fail, makes_null, typed_by(check_unit) => |call| difference(call, units_between);
    /// The months, days and time from the second timestamp to the first.
    "age": "INSTANT, INSTANT -> INTERVAL", makes_null => |_| rows!(|a: i64, b: i64| age(a, b));
    /// The start of the time's bucket of a given width. Buckets start at 2000-01-01, or at Monday
    /// 2000-01-03 unless they are months wide. A third argument is another start, or an offset.
    "time_bucket":
        "INTERVAL, DATETIME, DATETIME? -> DATETIME; INTERVAL, DATETIME, INTERVAL -> DATETIME",
        can_fail, makes_null
        => time_bucket;
}

/// A day since 1970 and the microseconds since its midnight.
type Moment = (i64, i64);

/// The unit at whose starts a part changes, and its length.
fn unit(name: &[u8]) -> Result<(DatePart, Interval)> {
    let unit = match DatePart::parse(as_text(name))? {
        DayOfWeek | IsoDayOfWeek | DayOfYear | Julian => Day,
        YearWeek => Week,
        Epoch => Second,
        part => part,
    };
    let length = if unit == IsoYear { Year.length() } else { unit.length() };
    Ok((
        unit,
        length
            .ok_or_else(|| error!(NotImplemented, "\"{}\" is not a unit of time", unit.name()))?,
    ))
}

/// Finds each row's unit, which is looked up once if it is constant.
fn units(call: &Call) -> impl Fn(&[u8]) -> Result<(DatePart, Interval)> + use<> {
    let constant = call.constant_text(0).and_then(|name| unit(name.as_bytes()).ok());
    move |name| constant.map_or_else(|| unit(name), Ok)
}

fn check_unit(arguments: &[Argument], _: &mut Typed) -> Result<()> {
    let name = arguments[0].constant.as_ref().and_then(Value::as_str);
    name.map_or(Ok(()), |name| unit(name.as_bytes()).map(drop))
}

fn date_trunc(call: &Call) -> Result<Kernel> {
    let (unit, is_date) = (units(call), call.ty(1) == DataType::Date);
    if *call.result == DataType::Interval {
        return rows!(|name: &[u8], interval: Interval| truncate_interval(interval, unit(name)?.1));
    }
    let by_row = rows!(|name: &[u8], value: i64| match days_and_time(value, is_date) {
        None => value.signum() * INFINITE_TIMESTAMP,
        Some(moment) => to_micros(truncate(moment, unit(name)?)).ok_or_else(out_of_range)?,
    })?;
    let Some(unit) = call.constant_text(0).and_then(|it| self::unit(it.as_bytes()).ok()) else {
        return Ok(by_row);
    };
    kernel(move |batch| {
        // Within a few thousand years of 1970, nothing is infinite and nothing overflows.
        let (ints, per_day) = (batch.columns[1].ints(), if is_date { 1 } else { MICROS_PER_DAY });
        if ints.range().magnitude() > 3_000_000 * per_day as u128 {
            return by_row.call(batch);
        }
        let start = |moment| to_micros(truncate(moment, unit)).unwrap_or(0);
        let starts = match unit.1.micros {
            _ if is_date => map_days(&ints, |days| start((days, 0))),
            0 if unit.0 == Day => {
                simd::map(&ints.as_width(), |it: i64| it - it.rem_euclid(MICROS_PER_DAY))
            }
            0 => map_days(&days_of(&ints), |days| start((days, 0))),
            MICROS_PER_HOUR => {
                simd::map(&ints.as_width(), |it: i64| it - it.rem_euclid(MICROS_PER_HOUR))
            }
            MICROS_PER_MINUTE => {
                simd::map(&ints.as_width(), |it: i64| it - it.rem_euclid(MICROS_PER_MINUTE))
            }
            length => simd::map(&ints.as_width(), move |it: i64| it - it.rem_euclid(length)),
        };
        Ok(strictly(Ints::measured(starts), batch))
    })
}

#[inline]
fn to_micros((days, time): Moment) -> Option<i64> {
    days.checked_mul(MICROS_PER_DAY)?.checked_add(time)
}

#[inline]
fn truncate((days, time): Moment, (unit, length): (DatePart, Interval)) -> Moment {
    let days = match unit {
        Hour | Minute | Second | Millisecond | Microsecond => {
            return (days, time - time % length.micros);
        }
        Day => days,
        Week => days - days_since_monday(days),
        IsoYear => days - days_since_monday(days) - 7 * (Week.of_date(days) - 1),
        Month => days - CivilDate::from_days(days).day + 1,
        _ => {
            let (CivilDate { year, month, .. }, months) =
                (CivilDate::from_days(days), i64::from(length.months));
            let (year, month) = match unit {
                Quarter => (year, month - (month - 1) % 3),
                Year => (year, 1),
                _ => (year - year % (months / 12), 1),
            };
            CivilDate { year, month, day: 1 }.to_days()
        }
    };
    (days, 0)
}

fn truncate_interval(it: Interval, unit: Interval) -> Interval {
    match unit {
        Interval { months: 1.., .. } => {
            Interval { months: it.months - it.months % unit.months, days: 0, micros: 0 }
        }
        Interval { days: 1.., .. } => {
            Interval { days: it.days - it.days % unit.days, micros: 0, ..it }
        }
        _ => Interval { micros: it.micros - it.micros % unit.micros, ..it },
    }
}

fn date_diff(call: &Call) -> Result<Kernel> {
    let (by_row, ty) = (difference(call, starts_between)?, call.ty(1));
    let unit = call.constant_text(0).and_then(|name| unit(name.as_bytes()).ok());
    let Some((unit @ (Day | Month | Year), _)) = unit.filter(|_| ty != DataType::Time) else {
        return Ok(by_row);
    };
    kernel(move |batch| {
        let number = |at: usize| {
            let ints = batch.columns[at].ints();
            let days = if ty == DataType::Date { ints.into_owned() } else { days_of(&ints) };
            let date = CivilDate::from_near_days;
            // An infinity is never near.
            (days.range().magnitude() < NEAR_DAYS.into()).then(|| match unit {
                Day => days,
                Year => Ints::measured(simd::map(&days.as_width(), |it| date(it).year as i32)),
                _ => Ints::measured(simd::map(&days.as_width(), |it| {
                    (date(it).year * 12 + date(it).month) as i32
                })),
            })
        };
        let counts = number(2).zip(number(1)).and_then(|(to, from)| {
            Operator::Subtract.apply(
                Operand::Column(&to),
                Operand::Column(&from),
                batch.rows,
                limits(&DataType::BigInt),
            )
        });
        counts.map_or_else(|| by_row.call(batch), |counts| Ok(strictly(counts, batch)))
    })
}

fn difference(
    call: &Call,
    count: impl Fn((DatePart, Interval), Moment, Moment) -> Option<i64> + Send + Sync + 'static,
) -> Result<Kernel> {
    let (unit, is_date, is_time) =
        (units(call), call.ty(1) == DataType::Date, call.ty(1) == DataType::Time);
    rows!(|name: &[u8], from: i64, to: i64| {
        let unit = unit(name)?;
        if is_time && !unit.0.is_of_clock() {
            bail!(NotImplemented, "TIME has no part \"{}\"", unit.0.name());
        }
        let ends = days_and_time(from, is_date).zip(days_and_time(to, is_date));
        ends.map(|(from, to)| count(unit, from, to).ok_or_else(out_of_range)).transpose()?
    })
}

#[inline]
fn starts_between((unit, length): (DatePart, Interval), from: Moment, to: Moment) -> Option<i64> {
    let by_date = |number: &dyn Fn(i64) -> i64| Some(number(to.0) - number(from.0));
    let months = i64::from(length.months);
    match unit {
        Day => Some(to.0 - from.0),
        Week => Some((to.0 - from.0) / 7),
        IsoYear => by_date(&|days| IsoYear.of_date(days)),
        Month | Quarter => by_date(&|days| month_number(days) / months),
        Year | Decade | Century | Millennium => by_date(&|days| Year.of_date(days) / (months / 12)),
        _ => {
            let whole_days = (to.0 - from.0).checked_mul(MICROS_PER_DAY / length.micros)?;
            whole_days.checked_add(to.1 / length.micros - from.1 / length.micros)
        }
    }
}

/// The months since the start of the year 0.
fn month_number(days: i64) -> i64 {
    let date = CivilDate::from_days(days);
    date.year * 12 + date.month - 1
}

fn units_between(unit: (DatePart, Interval), from: Moment, to: Moment) -> Option<i64> {
    if unit.1.months == 0 {
        return Some(to_micros((to.0 - from.0, to.1 - from.1))? / unit.1.rank() as i64);
    }
    if from > to {
        return units_between(unit, to, from).map(|count| -count);
    }
    // A month that has no such day is complete on its last.
    let (start, end) = (CivilDate::from_days(from.0), CivilDate::from_days(to.0));
    let is_short = (end.day, to.1) < (start.day.min(days_in_month(end.year, end.month)), from.1);
    Some(
        (month_number(to.0) - month_number(from.0) - i64::from(is_short))
            / i64::from(unit.1.months),
    )
}

fn age(later: i64, earlier: i64) -> Option<Interval> {
    let sign = if later < earlier { -1 } else { 1 };
    let (from, to) =
        (days_and_time(later.min(earlier), false)?, days_and_time(later.max(earlier), false)?);
    let (start, end) = (CivilDate::from_days(from.0), CivilDate::from_days(to.0));
    let days = end.day - start.day - i64::from(to.1 < from.1);
    let months = month_number(to.0) - month_number(from.0) - i64::from(days < 0);
    let days = if days < 0 { days + days_in_month(start.year, start.month) } else { days };
    let [months, days, micros] =
        [months, days, (to.1 - from.1).rem_euclid(MICROS_PER_DAY)].map(|it| i128::from(sign * it));
    Interval::checked(months, days, micros)
}

fn time_bucket(call: &Call) -> Result<Kernel> {
    let is_date = call.ty(1) == DataType::Date;
    let start = move |width: Interval, value: i64, origin: Option<i64>, offset: Interval| {
        let micros = |it| {
            if is_date { date_to_ticks(it, MICROS_PER_DAY) } else { Some(it) }
                .ok_or_else(out_of_range)
        };
        let (time, origin) = (micros(value)?, origin.map(micros).transpose()?);
        if origin.is_some_and(|origin| !is_finite_timestamp(origin)) {
            return Ok(None);
        }
        if width.rank() <= 0 || (width.months != 0 && (width.days, width.micros) != (0, 0)) {
            bail!(InvalidInput, "a bucket's width must be positive, and be months or have none");
        }
        if !is_finite_timestamp(time) {
            return Ok(Some(value));
        }
        let start =
            add_interval(time, offset, -1).and_then(|time| bucket_start(width, time, origin));
        let start =
            start.and_then(|start| add_interval(start, offset, 1)).ok_or_else(out_of_range)?;
        Ok(Some(if is_date { start.div_euclid(MICROS_PER_DAY) } else { start }))
    };
    match call.arguments.get(2).is_some_and(|third| third.ty == DataType::Interval) {
        true => rows!(|width: Interval, it: i64, offset: Interval| start(width, it, None, offset)?),
        false => rows!(|width: Interval, it: i64, origin: Option<i64>| start(
            width,
            it,
            origin,
            Interval::default()
        )?),
    }
}

#[inline]
fn bucket_start(width: Interval, time: i64, origin: Option<i64>) -> Option<i64> {
    const FIRST_MONDAY_OF_2000: i64 = 10_959 * MICROS_PER_DAY;
    let origin = origin.unwrap_or(FIRST_MONDAY_OF_2000);
    if width.months == 0 {
        return time
            .checked_sub(time.checked_sub(origin)?.rem_euclid(width.rank().try_into().ok()?));
    }
    let [month, first] = [time, origin].map(|it| month_number(it.div_euclid(MICROS_PER_DAY)));
    let month = month - (month - first).rem_euclid(width.months.into());
    let date = CivilDate { year: month.div_euclid(12), month: month.rem_euclid(12) + 1, day: 1 };
    to_micros((date.checked_days()?, 0))
}

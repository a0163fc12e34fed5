//! Reading one part of a date, time or interval.

use thalweg_plan::calendar::*;
use thalweg_plan::{Argument, DataType, Field, Interval, Result, Value, bail, error};
use thalweg_vector::{Batch, Ints, Vector, simd};

use super::DatePart::{self, *};
use super::{days_of, map_days};
use crate::lists::struct_of;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{as_text, each_of, each_row, kernel, strictly};

functions! { Scalar:
    /// `EXTRACT`: the named part, such as 'year'. It is a DOUBLE for 'epoch' and 'julian'. Any part
    /// of an infinity is NULL.
    "date_part datepart":
        "VARCHAR, DATETIME -> BIGINT; VARCHAR, TIME -> BIGINT; VARCHAR, INTERVAL -> BIGINT",
        makes_null, typed_by(part_type)
        => date_part;
    /// A struct of the named parts.
    "date_part datepart":
        "VARCHAR[], DATETIME -> STRUCT; VARCHAR[], TIME -> STRUCT; VARCHAR[], INTERVAL -> STRUCT",
        typed_by(parts_type)
        => date_parts;
    /// The millennium, which is 3 from 2001.
    "millennium": "DATETIME -> BIGINT; INTERVAL -> BIGINT", makes_null => |it| part(it, Millennium);
    /// The century, which is 21 from 2001.
    "century": "DATETIME -> BIGINT; INTERVAL -> BIGINT", makes_null => |call| part(call, Century);
    /// The year over ten.
    "decade": "DATETIME -> BIGINT; INTERVAL -> BIGINT", makes_null => |call| part(call, Decade);
    /// The year.
    "year": "DATETIME -> BIGINT; INTERVAL -> BIGINT", makes_null => |call| part(call, Year);
    /// The quarter, from 1.
    "quarter": "DATETIME -> BIGINT; INTERVAL -> BIGINT", makes_null => |call| part(call, Quarter);
    /// The month, from 1.
    "month": "DATETIME -> BIGINT; INTERVAL -> BIGINT", makes_null => |call| part(call, Month);
    /// The day of the month.
    "day dayofmonth": "DATETIME -> BIGINT; INTERVAL -> BIGINT", makes_null => |it| part(it, Day);
    /// The hour.
    "hour": "DATETIME -> BIGINT; TIME -> BIGINT; INTERVAL -> BIGINT", makes_null
        => |call| part(call, Hour);
    /// The minute.
    "minute": "DATETIME -> BIGINT; TIME -> BIGINT; INTERVAL -> BIGINT", makes_null
        => |call| part(call, Minute);
    /// The second.
    "second": "DATETIME -> BIGINT; TIME -> BIGINT; INTERVAL -> BIGINT", makes_null
        => |call| part(call, Second);
    /// The milliseconds since the start of the minute.
    "millisecond": "DATETIME -> BIGINT; TIME -> BIGINT; INTERVAL -> BIGINT", makes_null
        => |call| part(call, Millisecond);
    /// The microseconds since the start of the minute.
    "microsecond": "DATETIME -> BIGINT; TIME -> BIGINT; INTERVAL -> BIGINT", makes_null
        => |call| part(call, Microsecond);
    /// The ISO week.
    "week weekofyear": "DATETIME -> BIGINT", makes_null => |call| part(call, Week);
    /// The day of the week, where Sunday is 0.
    "dayofweek weekday": "DATETIME -> BIGINT", makes_null => |call| part(call, DayOfWeek);
    /// The day of the week, where Monday is 1 and Sunday 7.
    "isodow": "DATETIME -> BIGINT", makes_null => |call| part(call, IsoDayOfWeek);
    /// The day of the year, from 1.
    "dayofyear": "DATETIME -> BIGINT", makes_null => |call| part(call, DayOfYear);
    /// The year to which the ISO week belongs.
    "isoyear": "DATETIME -> BIGINT", makes_null => |call| part(call, IsoYear);
    /// The ISO year times 100, plus the ISO week.
    "yearweek": "DATETIME -> BIGINT", makes_null => |call| part(call, YearWeek);
    /// 1 from the year 1, and 0 before it.
    "era": "DATETIME -> BIGINT", makes_null => |call| part(call, Era);
    /// The hours or minutes of the offset from UTC, which are 0.
    "timezone_hour timezone_minute": "INSTANT -> BIGINT; TIME -> BIGINT", by_name, makes_null
        => |call| part(call, Zone);
    /// The seconds since 1970, since midnight or in an interval.
    "epoch": "DATETIME -> DOUBLE; TIME -> DOUBLE; INTERVAL -> DOUBLE", makes_null
        => |call| part(call, Epoch);
    /// The Julian day, which here starts at midnight.
    "julian": "DATETIME -> DOUBLE", makes_null => |call| part(call, Julian);
}

fn part_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let name = arguments[0].constant.as_ref().and_then(Value::as_str);
    let part = name.map(DatePart::parse).transpose()?;
    part.map(|part| check_has_part(&typed.arguments[1], part)).transpose()?;
    typed.can_fail = part.is_none();
    if part.is_none_or(DatePart::is_fractional) {
        typed.result = DataType::Double;
    }
    Ok(())
}

fn parts_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let Some(Value::List(names)) = &arguments[0].constant else {
        bail!(Binder, "the parts of date_part must be a constant list")
    };
    let field = |name: &Value| {
        let name = name.as_str().unwrap_or("NULL");
        let part = DatePart::parse(name)?;
        check_has_part(&typed.arguments[1], part)?;
        Ok(Field::new(name, if part.is_fractional() { DataType::Double } else { DataType::BigInt }))
    };
    typed.result = DataType::Struct(names.iter().map(field).collect::<Result<_>>()?);
    Ok(())
}

fn date_parts(call: &Call) -> Result<Kernel> {
    let (DataType::Struct(fields), ty) = (call.result.clone(), call.ty(1)) else {
        bail!(Internal, "not a struct")
    };
    kernel(move |batch| {
        let parts = fields
            .iter()
            .map(|field| extract(&batch.columns[1], &ty, DatePart::parse(&field.name)?));
        Ok(strictly(struct_of(parts.collect::<Result<_>>()?, batch.rows), batch))
    })
}

fn check_has_part(ty: &DataType, part: DatePart) -> Result<()> {
    let has_part = match ty {
        DataType::Time => part.is_of_clock(),
        DataType::Interval => part.of_interval(Interval::default()).is_some(),
        _ => true,
    };
    if !has_part && part != Epoch {
        bail!(NotImplemented, "{ty} has no part \"{}\"", part.name());
    }
    Ok(())
}

fn part(call: &Call, part: DatePart) -> Result<Kernel> {
    let ty = call.ty(call.arguments.len() - 1);
    kernel(move |batch| extract(&batch.columns[batch.columns.len() - 1], &ty, part))
}

fn date_part(call: &Call) -> Result<Kernel> {
    let is_double = *call.result == DataType::Double;
    let constant = call.constant_text(0).and_then(DatePart::named);
    if let Some(constant) = constant.filter(|part| part.is_fractional() == is_double) {
        check_has_part(&call.ty(1), constant)?;
        return part(call, constant);
    }
    let ty = call.ty(1);
    kernel(move |batch: &Batch| {
        let names = batch.columns[0].strings();
        each_row(batch, |row| {
            let part = DatePart::parse(as_text(names.get(row)))?;
            check_has_part(&ty, part)?;
            Ok(match extract(&batch.columns[1].slice(row..row + 1), &ty, part)?.value(0) {
                Value::Int(int) => Some(int as f64),
                Value::Float(float) => Some(float),
                _ => None,
            })
        })
    })
}

fn extract(vector: &Vector, ty: &DataType, part: DatePart) -> Result<Vector> {
    const JULIAN_1970: f64 = 2_440_588.0;
    let mut rows = vector.valid_rows();
    if *ty == DataType::Interval {
        let bits = vector.intervals();
        let interval = |row: usize| Interval::from_bits(bits[row]);
        return match part {
            Epoch => each_of(rows, |row| Ok(seconds_in(interval(row)))),
            _ => each_of(rows, |row| {
                part.of_interval(interval(row)).ok_or_else(|| error!(Internal, "no such part"))
            }),
        };
    }
    let (ints, is_date) = (vector.ints(), *ty == DataType::Date);
    let infinity = if is_date { INFINITE_DATE } else { INFINITE_TIMESTAMP };
    if ints.range().magnitude() >= infinity as u128 {
        rows.retain(|row| ints.get(row).abs() < infinity.into());
    }
    let ticks = || ints.as_width::<i64>();
    let per_day = if is_date { 1.0 } else { MICROS_PER_DAY as f64 };
    let parts: Vector = match part {
        Epoch if is_date => simd::map(&ticks(), |days| days as f64 * 86_400.0).into(),
        Epoch => simd::map(&ticks(), |micros| micros as f64 / 1e6).into(),
        Julian => simd::map(&ticks(), |ticks| ticks as f64 / per_day + JULIAN_1970).into(),
        _ if part.is_of_clock() => {
            // A TIME may be 24:00, and a date's time is midnight.
            let of_day = |ticks: i64| match ty {
                DataType::Date => 0,
                DataType::Time => ticks,
                _ => ticks.rem_euclid(MICROS_PER_DAY),
            };
            Ints::narrowed(simd::map(&ticks(), |ticks| part.of_time(of_day(ticks)))).into()
        }
        _ if is_date => of_dates(&ints, part).into(),
        _ => of_dates(&days_of(&ints), part).into(),
    };
    Ok(parts.with_validity(Some(&rows)))
}

/// A year counts as 365.25 days, and any other month as 30.
fn seconds_in(interval: Interval) -> f64 {
    let (years, months) = (f64::from(interval.months / 12), f64::from(interval.months % 12));
    (years * 365.25 + months * 30.0 + f64::from(interval.days)) * 86_400.0
        + interval.micros as f64 / 1e6
}

fn of_dates(dates: &Ints, part: DatePart) -> Ints {
    let (days, date) = (dates.as_width::<i32>(), CivilDate::from_near_days);
    let is_near = dates.range().magnitude() < NEAR_DAYS.into();
    match part {
        Year if is_near => Ints::measured(simd::map(&days, |days| date(days).year as i16)),
        Month if is_near => Ints::measured(simd::map(&days, |days| date(days).month as i8)),
        Day if is_near => Ints::measured(simd::map(&days, |days| date(days).day as i8)),
        Quarter if is_near => {
            Ints::measured(simd::map(&days, |days| (date(days).month as i8 + 2) / 3))
        }
        _ => Ints::narrowed(map_days(dates, |days| part.of_date(days))),
    }
}

//! The `date` and `timezone` packages, and the bounds of days, weeks and months.

use thalweg_plan::{Result, bail, error};

use super::typed;
use crate::arguments::{Arguments, FromValue};
use crate::interpreter::Interpreter;
use crate::library::Member::{self, Constant, Function};
use crate::value::{Duration, Name, Value};

pub const DATE: &[(&str, Member)] = &[
    ("time", Function(|cx, args| read(cx, args, "flux_local_time"))),
    ("year", Function(|cx, args| read(cx, args, "flux_year"))),
    ("quarter", Function(|cx, args| read(cx, args, "flux_quarter"))),
    ("month", Function(|cx, args| read(cx, args, "flux_month"))),
    ("week", Function(|cx, args| read(cx, args, "flux_week"))),
    ("yearDay", Function(|cx, args| read(cx, args, "flux_year_day"))),
    ("monthDay", Function(|cx, args| read(cx, args, "flux_month_day"))),
    ("weekDay", Function(|cx, args| read(cx, args, "flux_week_day"))),
    ("hour", Function(|cx, args| read(cx, args, "flux_hour"))),
    ("minute", Function(|cx, args| read(cx, args, "flux_minute"))),
    ("second", Function(|cx, args| read(cx, &in_utc(args), "flux_second"))),
    ("millisecond", Function(|cx, args| read(cx, &in_utc(args), "flux_millisecond"))),
    ("microsecond", Function(|cx, args| read(cx, &in_utc(args), "flux_microsecond"))),
    ("nanosecond", Function(|cx, args| read(cx, &in_utc(args), "flux_nanosecond"))),
    ("add", Function(add)),
    ("sub", Function(subtract)),
    ("truncate", Function(truncate)),
    ("scale", Function(scale)),
    ("Sunday", Constant(|| Value::Int(0))),
    ("Monday", Constant(|| Value::Int(1))),
    ("Tuesday", Constant(|| Value::Int(2))),
    ("Wednesday", Constant(|| Value::Int(3))),
    ("Thursday", Constant(|| Value::Int(4))),
    ("Friday", Constant(|| Value::Int(5))),
    ("Saturday", Constant(|| Value::Int(6))),
    ("January", Constant(|| Value::Int(1))),
    ("February", Constant(|| Value::Int(2))),
    ("March", Constant(|| Value::Int(3))),
    ("April", Constant(|| Value::Int(4))),
    ("May", Constant(|| Value::Int(5))),
    ("June", Constant(|| Value::Int(6))),
    ("July", Constant(|| Value::Int(7))),
    ("August", Constant(|| Value::Int(8))),
    ("September", Constant(|| Value::Int(9))),
    ("October", Constant(|| Value::Int(10))),
    ("November", Constant(|| Value::Int(11))),
    ("December", Constant(|| Value::Int(12))),
];

pub const EXPERIMENTAL: &[(&str, Member)] =
    &[("addDuration", Function(add)), ("subDuration", Function(subtract))];

pub const TIMEZONE: &[(&str, Member)] = &[
    ("utc", Constant(utc)),
    ("fixed", Function(|_, args| Ok(location("UTC".into(), args.get("offset")?)))),
    ("location", Function(named_location)),
];

pub const BOUNDARIES: &[(&str, Member)] = &[
    ("yesterday", Function(|cx, args| bounds(cx, args, DAY, days(-1), DAY))),
    ("sunday", Function(|cx, args| last_day(cx, args, 0))),
    ("monday", Function(|cx, args| last_day(cx, args, 1))),
    ("tuesday", Function(|cx, args| last_day(cx, args, 2))),
    ("wednesday", Function(|cx, args| last_day(cx, args, 3))),
    ("thursday", Function(|cx, args| last_day(cx, args, 4))),
    ("friday", Function(|cx, args| last_day(cx, args, 5))),
    ("saturday", Function(|cx, args| last_day(cx, args, 6))),
    ("week", Function(week)),
    ("month", Function(month)),
];

const DAY: Duration = days(1);

const fn days(count: i64) -> Duration {
    Duration { months: 0, nanos: count.saturating_mul(86_400_000_000_000) }
}

fn location(zone: Name, offset: Duration) -> Value {
    Value::record([("zone", Value::String(zone)), ("offset", Value::Duration(offset))])
}

fn utc() -> Value {
    location("UTC".into(), Duration::default())
}

fn in_utc(args: &Arguments) -> Arguments {
    args.with("location", utc())
}

fn named_location(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let location = location(args.string("name")?, Duration::default());
    // The kernel refuses a zone that it does not know.
    located(cx, &args.with("location", location.clone()), "flux_local_time", &[Value::Time(0)])?;
    Ok(location)
}

/// Calls a kernel on `values` and the call's location.
fn located(cx: &Interpreter, args: &Arguments, kernel: &str, values: &[Value]) -> Result<Value> {
    let location = cx.location(args)?;
    if location.offset.months != 0 {
        bail!(InvalidInput, "the offset of a location cannot hold months");
    }
    let place = [Value::String(location.zone), Value::Int(location.offset.nanos)];
    cx.kernel(kernel, &[values, &place].concat())
}

/// An argument that is a time, or a duration from now.
fn timeable(cx: &Interpreter, args: &Arguments, name: &str) -> Result<Value> {
    match args.required(name)? {
        since if since.type_name() == "duration" => cx.shifted(Value::Time(cx.now()?), &since),
        _ => typed(args, name, "time"),
    }
}

fn read(cx: &Interpreter, args: &Arguments, kernel: &str) -> Result<Value> {
    located(cx, args, kernel, &[timeable(cx, args, "t")?])
}

fn add(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let [months, nanos] = cx.duration_parts(&args.required("d")?)?;
    located(cx, args, "flux_add_duration", &[timeable(cx, args, "to")?, months, nanos])
}

fn subtract(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let parts = cx.duration_parts(&args.required("d")?)?;
    let [months, nanos] = parts.map(|part| cx.kernel("flux_negate", &[part]));
    located(cx, args, "flux_add_duration", &[timeable(cx, args, "from")?, months?, nanos?])
}

fn truncate(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    window_start(cx, args, timeable(cx, args, "t")?, args.get("unit")?)
}

fn window_start(cx: &Interpreter, args: &Arguments, time: Value, unit: Duration) -> Result<Value> {
    let shape = [unit.months, unit.nanos, unit.months, unit.nanos, 0, 0].map(Value::Int);
    located(cx, args, "flux_truncate", &[&[time][..], &shape].concat())
}

fn scale(_: &Interpreter, args: &Arguments) -> Result<Value> {
    let (duration, factor) = (args.get::<Duration>("d")?, args.get::<i64>("n")?);
    let (months, nanos) = (duration.months.checked_mul(factor))
        .zip(duration.nanos.checked_mul(factor))
        .ok_or_else(|| error!(OutOfRange, "{factor} times {duration} is out of range"))?;
    Ok(Value::Duration(Duration { months, nanos }))
}

/// The stretch of this `length` that starts `shift` after the start of the present `unit`.
fn bounds(
    cx: &Interpreter,
    args: &Arguments,
    unit: Duration,
    shift: Duration,
    length: Duration,
) -> Result<Value> {
    let after = |time, by: Duration| {
        located(cx, args, "flux_add_duration", &[time, Value::Int(by.months), Value::Int(by.nanos)])
    };
    let start = after(window_start(cx, args, Value::Time(cx.now()?), unit)?, shift)?;
    Ok(Value::record([("start", start.clone()), ("stop", after(start, length)?)]))
}

/// How many days ago that day of the week last was, or zero if it is today.
fn days_since(cx: &Interpreter, args: &Arguments, day: i64) -> Result<i64> {
    let today = located(cx, args, "flux_week_day", &[Value::Time(cx.now()?)])?;
    Ok((i64::from_value(&today)? - day).rem_euclid(7))
}

fn last_day(cx: &Interpreter, args: &Arguments, day: i64) -> Result<Value> {
    let ago = days_since(cx, args, day)?;
    bounds(cx, args, DAY, days(if ago == 0 { -7 } else { -ago }), DAY)
}

fn week(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let ago = days_since(cx, args, i64::from(!args.flag("start_sunday")?))?;
    let shift = args.or("week_offset", 0_i64)?.saturating_mul(7).saturating_sub(ago);
    bounds(cx, args, DAY, days(shift), days(7))
}

fn month(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let months = |months| Duration { months, nanos: 0 };
    bounds(cx, args, months(1), months(args.or("month_offset", 0)?), months(1))
}

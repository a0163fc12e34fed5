//! Functions that relate each row to those before it.

use thalweg_plan::{Comparison, DataType, Result, ScalarId};

use super::aggregates::wrapped;
use super::{SECOND, VALUE};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::EachTable;
use crate::library::Package;
use crate::lower::{Builder, Part, Span, Windowing, ascending};
use crate::value::{Name, Value};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            ("derivative", EachTable(derivative)),
            ("difference", EachTable(difference)),
            ("increase", EachTable(increase)),
            ("cumulativeSum", EachTable(cumulative_sum)),
            ("elapsed", EachTable(elapsed)),
            ("movingAverage", EachTable(moving_average)),
            ("stateTracking", EachTable(state_tracking)),
            ("stateCount", EachTable(state_count)),
            ("stateDuration", EachTable(state_duration)),
        ],
    },
    Package { path: "experimental", members: &[("alignTime", EachTable(align_time))] },
];

/// Those of the argument `columns` that the part has. They must be numbers.
fn numbers(cx: &Interpreter, args: &Arguments, part: &Part) -> Result<Vec<(Name, ScalarId)>> {
    let present = args.columns()?.into_iter().filter(|name| part.find(name).is_some());
    present.map(|name| Ok((name.clone(), part.number(cx, &name)?))).collect()
}

fn nanos_between(ir: &Builder, earlier: ScalarId, later: ScalarId) -> Result<ScalarId> {
    ir.call("flux_subtract", &[ir.call("flux_int", &[later])?, ir.call("flux_int", &[earlier])?])
}

fn zero(ir: &Builder, ty: &DataType) -> ScalarId {
    ir.cast(ir.int(0), ty)
}

/// Fails on a time that is null or less than the one before, and drops a row that repeats it.
fn make_time_rise(cx: &Interpreter, part: &mut Part, time: ScalarId) -> Result<()> {
    let ir = &cx.ir;
    if ir.basis(time).is_some_and(|column| part.order == [ascending(column)]) {
        return Ok(());
    }
    let mut windowing = Windowing::new(cx, part);
    let before = windowing.call(Span::UpToHere, "lag", &[time])?;
    windowing.finish();
    part.fail_where(cx, ir.is_null(time), "derivative found null time in time column")?;
    let message = "derivative found out-of-order times in time column: sort by time first";
    part.fail_where(cx, ir.compare(Comparison::Lt, time, before), message)?;
    part.thin(cx, ir.compare(Comparison::Distinct, time, before));
    Ok(())
}

fn derivative(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (ir, time) = (&cx.ir, part.time(cx, &args.time_column()?)?);
    let unit = ir.float(args.unit("unit", Some(SECOND))? as f64);
    let fall = if args.flag("initialZero")? { ir.float(0.0) } else { ir.null(&DataType::Double) };
    let (columns, mut results) = (numbers(cx, args, &part)?, Vec::new());
    let checks: Vec<_> = columns.iter().map(|(_, value)| part.null_check(cx, *value)).collect();
    make_time_rise(cx, &mut part, time)?;
    let mut windowing = Windowing::new(cx, &mut part);
    let previous = windowing.call(Span::UpToHere, "lag", &[time])?;
    for ((name, value), check) in columns.into_iter().zip(checks) {
        let (before, then) = match check {
            None => (windowing.call(Span::UpToHere, "lag", &[value])?, previous),
            Some(has_value) => (
                windowing.skipping_nulls("lag", value)?,
                windowing.skipping_nulls("lag", ir.only_if(has_value, time))?,
            ),
        };
        // Two 64-bit integers may be further apart than one can hold.
        let wide = if ir.ty(value).is_float() { DataType::Double } else { DataType::HugeInt };
        let change = ir.call("-", &[ir.cast(value, &wide), ir.cast(before, &wide)])?;
        let units =
            ir.call("/", &[ir.cast(nanos_between(ir, then, time)?, &DataType::Double), unit])?;
        let rate = ir.call("/", &[ir.cast(change, &DataType::Double), units])?;
        let falls = ir.compare_as_flux(Comparison::Lt, value, before);
        results.push((
            name,
            if args.flag("nonNegative")? { ir.case(vec![(falls, fall)], rate) } else { rate },
        ));
    }
    windowing.finish();
    results.into_iter().for_each(|(name, rate)| part.set(cx, &name, rate));
    part.retain_rows(cx, ir.has_value(previous));
    Ok(part)
}

fn difference(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let ir = &cx.ir;
    let (keeps_first, starts_at_zero) = (args.flag("keepFirst")?, args.flag("initialZero")?);
    let (columns, mut results) = (numbers(cx, args, &part)?, Vec::new());
    let mut windowing = Windowing::new(cx, &mut part);
    let has_previous = ir.compare(Comparison::Gt, windowing.row_number()?, ir.int(1));
    for (name, value) in columns {
        let value = if ir.ty(value).is_float() { value } else { ir.call("flux_int", &[value])? };
        let (before, ty) = (windowing.skipping_nulls("lag", value)?, ir.ty(value));
        let is_at_least_zero = |it| ir.compare_as_flux(Comparison::GtEq, it, zero(ir, &ty));
        let mut change = ir.call("flux_subtract", &[value, before])?;
        if args.flag("nonNegative")? {
            // A counter that falls has started again from zero.
            let restart = ir.and(vec![ir.has_value(before), is_at_least_zero(value)]);
            let arms = [(is_at_least_zero(change), change)].into_iter();
            change = ir.case(
                arms.chain(starts_at_zero.then_some((restart, value))).collect(),
                ir.null(&ty),
            );
        }
        if keeps_first && starts_at_zero {
            let is_first = ir.and(vec![ir.is_null(before), ir.has_value(value)]);
            change = ir.case(vec![(is_first, zero(ir, &ty))], change);
        }
        results.push((name, change));
    }
    windowing.finish();
    results.into_iter().for_each(|(name, change)| part.set(cx, &name, change));
    if !keeps_first {
        part.retain_rows(cx, has_previous);
    }
    Ok(part)
}

fn increase(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let flags = ["nonNegative", "keepFirst", "initialZero"];
    let args = flags.iter().fold(args.clone(), |args, flag| args.with(flag, Value::Bool(true)));
    cumulative_sum(cx, &args, difference(cx, &args, part)?)
}

fn cumulative_sum(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (ir, columns) = (&cx.ir, numbers(cx, args, &part)?);
    let mut windowing = Windowing::new(cx, &mut part);
    let sums = columns.into_iter().map(|(name, value)| {
        let (sum, ty) = (windowing.call(Span::UpToHere, "sum", &[value])?, ir.ty(value));
        Ok((name, ir.coalesce(wrapped(ir, sum, &ty)?, zero(ir, &ty))))
    });
    let sums = sums.collect::<Result<Vec<_>>>()?;
    windowing.finish();
    sums.into_iter().for_each(|(name, sum)| part.set(cx, &name, sum));
    Ok(part)
}

fn elapsed(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (ir, time) = (&cx.ir, part.time(cx, &args.time_column()?)?);
    let mut windowing = Windowing::new(cx, &mut part);
    let (number, before) =
        (windowing.row_number()?, windowing.call(Span::UpToHere, "lag", &[time])?);
    windowing.finish();
    let unit = ir.int(args.unit("unit", Some(SECOND))?);
    let units = ir.call("flux_divide", &[nanos_between(ir, before, time)?, unit])?;
    part.set(cx, &args.string_or("columnName", "elapsed")?, units);
    part.retain_rows(cx, ir.compare(Comparison::Gt, number, ir.int(1)));
    Ok(part)
}

/// A table of fewer than `n` rows gives one, with the mean of them all.
fn moving_average(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (ir, length, value) = (&cx.ir, args.at_least("n", 1, None)?, part.number(cx, VALUE)?);
    let mut windowing = Windowing::new(cx, &mut part);
    let mean = windowing.call(Span::Trailing(length - 1), "avg", &[value])?;
    let (number, count) = (windowing.row_number()?, windowing.call(Span::Whole, "count", &[])?);
    windowing.finish();
    let first = ir.call("least", &[count, ir.int(length)])?;
    part.rel = ir.filter(part.rel, ir.compare(Comparison::GtEq, number, first));
    part.set(cx, VALUE, mean);
    Ok(part)
}

fn state_count(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let column = Value::String(args.string_or("column", "stateCount")?);
    state_tracking(cx, &args.with("countColumn", column), part)
}

fn state_duration(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let column = Value::String(args.string_or("column", "stateDuration")?);
    let unit = Value::Duration(args.or("unit", SECOND)?);
    state_tracking(cx, &args.with("durationColumn", column).with("durationUnit", unit), part)
}

/// Measures each run of rows that pass the test. Other rows get -1.
fn state_tracking(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let ir = &cx.ir;
    let passes = ir.coalesce(part.test(cx, "stateTracking", args)?, ir.truth(false));
    let named =
        |argument| args.maybe::<Name>(argument).map(|it| it.filter(|name| !name.is_empty()));
    let (count_column, duration_column) = (named("countColumn")?, named("durationColumn")?);
    let time = duration_column.as_ref().map(|_| part.time(cx, &args.time_column()?)).transpose()?;

    let mut windowing = Windowing::new(cx, &mut part);
    let (number, passed) =
        (windowing.row_number()?, windowing.call(Span::UpToHere, "lag", &[passes])?);
    let before = time.map(|time| windowing.call(Span::UpToHere, "lag", &[time])).transpose()?;
    windowing.finish();
    if let Some((time, before)) = time.zip(before) {
        let is_early = ir.compare(Comparison::Lt, time, before);
        part.fail_where(cx, is_early, "stateTracking got an out-of-order timestamp")?;
    }

    let starts = ir.and(vec![passes, ir.not(ir.coalesce(passed, ir.truth(false)))]);
    let mut windowing = Windowing::new(cx, &mut part);
    let mut at_start = |value| windowing.skipping_nulls("last_value", ir.only_if(starts, value));
    let mut results = Vec::new();
    if let Some(name) = count_column {
        results
            .push((name, ir.call("+", &[ir.call("-", &[number, at_start(number)?])?, ir.int(1)])?));
    }
    if let Some((name, time)) = duration_column.zip(time) {
        let unit = ir.int(args.unit("durationUnit", Some(SECOND))?);
        results.push((
            name,
            ir.call("flux_divide", &[nanos_between(ir, at_start(time)?, time)?, unit])?,
        ));
    }
    if !results.is_empty() {
        windowing.finish();
    }
    for (name, measure) in results {
        part.set(cx, &name, ir.case(vec![(passes, measure)], ir.int(-1)));
    }
    Ok(part)
}

/// Shifts each table so that its first row is at `alignTo`.
fn align_time(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (ir, time) = (&cx.ir, part.time(cx, "_time")?);
    let origin = ir.int(cx.instant(&args.or("alignTo", Value::Time(0))?)?);
    part.drop_empty_tables(cx);
    let mut windowing = Windowing::new(cx, &mut part);
    let first = windowing.call(Span::UpToHere, "first_value", &[time])?;
    windowing.finish();
    let nanos = ir.call("flux_add", &[origin, nanos_between(ir, first, time)?])?;
    part.set(cx, "_time", ir.call("flux_time", &[nanos])?);
    Ok(part)
}

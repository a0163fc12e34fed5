//! Functions that take a series for a curve, straight from each point to the next.

use itertools::Itertools;
use thalweg_flux_syntax::ast::BinaryOp;
use thalweg_plan::{DataType, Result, bail};

use super::columns::{field, map_column};
use super::{SECOND, VALUE};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::EachTable;
use crate::library::Package;
use crate::lower::{Column, Part, Table};
use crate::value::{Duration, Value};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            ("integral", EachTable(integral)),
            ("timeWeightedAvg", EachTable(time_weighted_average)),
        ],
    },
    Package { path: "experimental", members: &[("integral", EachTable(integral))] },
    Package { path: "interpolate", members: &[("linear", EachTable(linear))] },
];

type Point = (i64, f64);

fn value_between(a: Point, b: Point, time: i64) -> f64 {
    a.1 + (b.1 - a.1) / b.0.wrapping_sub(a.0) as f64 * time.wrapping_sub(a.0) as f64
}

fn integral(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (name, unit) = (args.column()?, args.unit("unit", Some(SECOND))? as f64);
    let extends = args.choice("interpolate", &["", "linear"])? == "linear";
    let (time, value) = (part.time(cx, &args.time_column()?)?, part.number(cx, &name)?);
    part.columns.retain(|column| column.in_key);
    let [Ok(start), Ok(stop)] = ["_start", "_stop"].map(|name| part.position(name)) else {
        bail!(InvalidInput, "_start and _stop must be in the group key: call range first");
    };
    part.columns.extend([Column::new("time", time), Column::new("value", value)]);
    cx.summarize("integral", &part, &[(&name, DataType::Double)], |table| {
        let (mut points, mut latest) = (Vec::<Point>::new(), None);
        for row in &table.rows {
            match &row[row.len() - 2..] {
                [Value::Time(time), _] if Some(*time) < latest => {
                    bail!(InvalidInput, "the times are out of order")
                }
                [Value::Time(time), _] if Some(*time) == latest => {}
                [Value::Time(time), value] => {
                    points.extend(value.as_float().map(|value| (*time, value)));
                    latest = Some(*time);
                }
                _ => bail!(InvalidInput, "a time is null"),
            }
        }
        if extends {
            extend_to(
                &mut points,
                cx.instant(&table.blank[start])?,
                cx.instant(&table.blank[stop])?,
            );
        }
        let areas = points
            .iter()
            .tuple_windows()
            .map(|(a, b)| 0.5 * (a.1 + b.1) * b.0.wrapping_sub(a.0) as f64 / unit);
        Ok(vec![vec![Value::Float(areas.fold(0.0, |sum, area| sum + area))]])
    })
}

/// Continues the first and the last segment to the bounds.
fn extend_to(points: &mut Vec<Point>, start: i64, stop: i64) {
    match points[..] {
        [] => {}
        [(_, value)] => *points = vec![(start, value), (stop, value)],
        [first, second, ..] => {
            let [before, last] = [points[points.len() - 2], points[points.len() - 1]];
            points.push((stop, value_between(last, before, stop)));
            if start < first.0 {
                points.insert(0, (start, value_between(first, second, start)));
            }
        }
    }
}

fn time_weighted_average(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let unit = Value::Float(args.unit("unit", None)? as f64);
    let areas = integral(cx, &args.with("interpolate", Value::string("linear")), part)?;
    map_column(cx, areas, VALUE, |row| {
        let [start, stop] =
            ["_start", "_stop"].map(|name| cx.kernel("flux_int", &[field(row, name)]));
        let length = cx.kernel("flux_float", &[cx.binary(BinaryOp::Subtract, stop?, start?)?])?;
        cx.binary(
            BinaryOp::Divide,
            cx.binary(BinaryOp::Multiply, field(row, VALUE), unit.clone())?,
            length,
        )
    })
}

/// Adds a point at each multiple of `every` between two that are there.
fn linear(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let (every, step): (Duration, _) = (args.get("every")?, args.unit("every", None)?);
    if let Some(other) =
        part.columns.iter().find(|it| !it.in_key && !matches!(&*it.name, "_time" | VALUE))
    {
        bail!(InvalidInput, "column \"{}\" must be in the group key", other.name);
    }
    if !cx.ir.ty(part.time(cx, "_time").and(part.value(VALUE))?).is_float() {
        bail!(InvalidInput, "_value must be of type float");
    }
    let (time, value) = (part.position("_time")?, part.position(VALUE)?);
    let next_after = |at: i64| match every.months {
        0 => Ok(at.saturating_sub(at.rem_euclid(step)).saturating_add(step)),
        _ => {
            let arguments =
                Arguments::of([("t", Value::Time(at)), ("unit", Value::Duration(every))]);
            let start = cx.call_member("date", "truncate", arguments)?;
            cx.instant(&cx.shifted(start, &Value::Duration(every))?)
        }
    };
    let mut added = 0;
    cx.materialize("linear", &part, &part.headings(cx), |Table { blank, rows: given }| {
        let (mut rows, mut previous) = (Vec::new(), None::<Point>);
        for row in given {
            let (&Value::Time(at), &Value::Float(height)) = (&row[time], &row[value]) else {
                bail!(InvalidInput, "cannot interpolate where _time or _value is null");
            };
            let from = previous.replace((at, height)).unwrap_or((at, height));
            let mut between = next_after(from.0)?;
            while between < at {
                let mut new = blank.clone();
                new[time] = Value::Time(between);
                new[value] = Value::Float(value_between(from, (at, height), between));
                rows.push(new);
                (added, between) = (added + 1, next_after(between)?.max(between + 1));
                cx.check_growth(added, blank.len())?;
            }
            rows.push(row);
        }
        Ok(Some(Table { blank, rows }))
    })
}

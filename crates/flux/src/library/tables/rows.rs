//! Functions that choose and order a table's rows.

use std::hash::{BuildHasher, RandomState};

use thalweg_plan::{Comparison, Rel, Result, SortKey, SortOrder, bail};

use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{EachTable, Tables};
use crate::library::Package;
use crate::lower::{Column, Origin, Part, Windowing, reversed};
use crate::value::{Name, Value, time_text};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            ("range", Tables(range)),
            ("filter", Tables(filter)),
            ("hourSelection", EachTable(hour_selection)),
            (
                "sort",
                EachTable(|cx, args, part| sort(cx, part, &args.columns()?, args.flag("desc")?)),
            ),
            ("limit", EachTable(limit)),
            ("tail", EachTable(tail)),
            (
                "top",
                EachTable(|cx, args, part| {
                    limit(cx, args, sort(cx, part, &args.columns()?, true)?)
                }),
            ),
            (
                "bottom",
                EachTable(|cx, args, part| {
                    limit(cx, args, sort(cx, part, &args.columns()?, false)?)
                }),
            ),
            ("sample", EachTable(sample)),
            ("unique", EachTable(unique)),
        ],
    },
    Package {
        path: "experimental",
        members: &[("unique", EachTable(unique)), ("preview", Tables(preview))],
    },
];

fn range(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let start = cx.instant(&args.required("start")?)?;
    let stop = args.optional("stop").map_or_else(|| cx.now(), |stop| cx.instant(&stop))?;
    if start >= stop {
        let (start, stop) = (time_text(start), time_text(stop));
        bail!(InvalidInput, "cannot query an empty range: {start} is not before {stop}");
    }
    cx.each_part(cx.tables(args)?, |mut part| {
        let time = part.time(cx, "_time")?;
        let bound = |comparison, at| cx.ir.compare_as_flux(comparison, time, cx.ir.time(at));
        let test = cx.ir.and(vec![bound(Comparison::GtEq, start), bound(Comparison::Lt, stop)]);
        match part.origin {
            Origin::Derived => part.retain_rows(cx, test),
            _ => part.rel = cx.ir.filter(part.rel, test),
        }
        narrow_bounds(cx, &mut part, start, stop)?;
        Ok(part)
    })
}

/// Puts the range in the key. Where it overlaps a table's own, the table gets what they share.
fn narrow_bounds(cx: &Interpreter, part: &mut Part, start: i64, stop: i64) -> Result<()> {
    let ir = &cx.ir;
    let mut bounds = [ir.time(start), ir.time(stop)];
    let names = ["_start", "_stop"];
    if names.iter().all(|name| part.find(name).is_some_and(|column| column.in_key)) {
        let own = [part.time(cx, "_start")?, part.time(cx, "_stop")?];
        bounds = match own.map(|it| ir.value(it)) {
            [Value::Time(from), Value::Time(to)] if from < stop && to > start => {
                [ir.time(from.max(start)), ir.time(to.min(stop))]
            }
            [from, to] if from.is_known() && to.is_known() => bounds,
            _ => {
                let overlaps = ir.and(vec![
                    ir.compare(Comparison::Lt, own[0], bounds[1]),
                    ir.compare(Comparison::Gt, own[1], bounds[0]),
                ]);
                let shared = |inner, at: usize| -> Result<_> {
                    Ok(ir.case(
                        vec![(overlaps, ir.call(inner, &[own[at], bounds[at]])?)],
                        bounds[at],
                    ))
                };
                [shared("greatest", 0)?, shared("least", 1)?]
            }
        };
    }
    let mut columns = part.columns.clone();
    for (name, bound) in names.into_iter().zip(bounds).rev() {
        match columns.iter_mut().find(|column| *column.name == *name) {
            Some(column) => *column = Column::key(name, bound),
            None => columns.insert(0, Column::key(name, bound)),
        }
    }
    part.set_columns_of_all_tables(cx, columns);
    let (from, to) = part.bounds.unwrap_or((start, stop));
    part.bounds = Some((from.max(start), to.min(stop)));
    Ok(())
}

fn filter(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let keeps_empty = args.choice("onEmpty", &["drop", "keep"])? == "keep";
    let mut parts = Vec::new();
    for mut part in cx.tables(args)? {
        if !keeps_empty {
            part.drop_empty_tables(cx);
        }
        // A bucket's fields have all types, and a test of `_value` is meant for some of them.
        let before = cx.filters_storage.replace(matches!(part.origin, Origin::Series { .. }));
        let test = part.test(cx, "filter", args);
        cx.filters_storage.set(before);
        let test = test?;
        match cx.ir.value(test) {
            Value::Bool(true) => {}
            _ if keeps_empty => {
                part.origin = Origin::Derived;
                part.retain_rows(cx, test);
            }
            Value::Bool(false) => continue,
            _ => {
                part.drop_empty_tables(cx);
                part.rel = cx.ir.filter(part.rel, test);
            }
        }
        parts.push(part);
    }
    Ok(parts)
}

fn hour_selection(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (start, stop): (i64, i64) = (args.get("start")?, args.get("stop")?);
    if ![start, stop].iter().all(|hour| (0..24).contains(hour)) {
        bail!(InvalidInput, "start and stop must be between 0 and 23");
    }
    let (ir, location) = (&cx.ir, cx.location(args)?);
    let time = part.time(cx, &args.time_column()?)?;
    let hour =
        ir.call("flux_hour", &[time, ir.text(&location.zone), ir.int(location.offset.nanos)])?;
    let tests = vec![
        ir.compare(Comparison::GtEq, hour, ir.int(start)),
        ir.compare(Comparison::LtEq, hour, ir.int(stop)),
    ];
    part.retain_rows(cx, if start <= stop { ir.and(tests) } else { ir.or(tests) });
    Ok(part)
}

/// A column that a table lacks does not affect its order.
fn sort(cx: &Interpreter, mut part: Part, columns: &[Name], descending: bool) -> Result<Part> {
    let order = SortOrder { descending, nulls_first: true };
    let mut keys = Vec::new();
    for name in columns {
        let value = part.find(name).filter(|column| !column.in_key).map(|column| column.value);
        let column = value.and_then(|value| part.sortable(cx, name, value));
        keys.extend(column.map(|column| SortKey { column, order }));
    }
    part.sort_first_by(keys);
    part.origin = Origin::Derived;
    Ok(part)
}

fn limit(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (count, offset) = (args.at_least("n", 0, None)?, args.at_least("offset", 0, Some(0))?);
    let may_empty = count == 0 || offset > 0;
    if part.has_constant_key(cx) && part.is_live.is_none() && (part.always_exists || !may_empty) {
        let (limit, offset) = (Some(count as u64), offset as u64);
        part.rel = cx.ir.add(Rel::Limit { input: part.sorted(cx), limit, offset });
        (part.presorted, part.origin) = (part.order.len(), Origin::Derived);
        return Ok(part);
    }
    if part.order.is_empty() && !may_empty {
        return Ok(part);
    }
    let number = part.row_number(cx)?;
    // Placeholders are numbered apart, so one of them stays too.
    let last = offset.saturating_add(count).max(1);
    part.rel = cx.ir.filter(part.rel, cx.ir.compare(Comparison::LtEq, number, cx.ir.int(last)));
    if may_empty {
        let skipped = if count == 0 { last } else { offset };
        part.retain_rows(cx, cx.ir.compare(Comparison::Gt, number, cx.ir.int(skipped)));
    }
    Ok(part)
}

fn tail(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let backwards = |part: Part| Part { order: reversed(&part.order), presorted: 0, ..part };
    limit(cx, args, backwards(part)).map(backwards)
}

fn sample(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let step = args.at_least("n", 1, None)?;
    let position = match args.or("pos", -1)? {
        ..0 => (RandomState::new().hash_one(step) % step as u64) as i64,
        position if position < step => position,
        position => bail!(InvalidInput, "pos must be less than n, but {position} >= {step}"),
    };
    let remainder = cx.ir.call("%", &[part.row_number(cx)?, cx.ir.int(step)])?;
    part.retain_rows(
        cx,
        cx.ir.compare(Comparison::Eq, remainder, cx.ir.int((position + 1) % step)),
    );
    Ok(part)
}

fn unique(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let name = args.column()?;
    let column = part.sortable(cx, &name, part.value(&name)?);
    let mut windowing = Windowing::new(cx, &mut part);
    windowing.more_keys.extend(column);
    let number = windowing.row_number()?;
    windowing.finish();
    part.rel = cx.ir.filter(part.rel, cx.ir.compare(Comparison::Eq, number, cx.ir.int(1)));
    Ok(part)
}

fn preview(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let rows = Arguments::of([("n", Value::Int(args.at_least("nrows", 0, Some(5))?))]);
    let (mut room, mut parts) = (args.at_least("ntables", 0, Some(5))? as usize, Vec::new());
    for part in cx.tables(args)? {
        if room == 0 {
            break;
        }
        let mut keys = cx.keys(&part)?;
        keys.truncate(room);
        room -= keys.len();
        let part = if part.has_constant_key(cx) { part } else { cx.with_keys(part, &keys)? };
        parts.push(limit(cx, &rows, part)?);
    }
    Ok(parts)
}

//! Cumulative histograms, and quantiles estimated from them.

use itertools::Itertools;
use thalweg_plan::{Comparison, DataType, Result, bail, error};

use super::VALUE;
use super::aggregates::refuse_key;
use super::columns::grouped;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{EachTable, Function, Tables};
use crate::library::Package;
use crate::lower::{Aggregation, Column, Part};
use crate::value::{Stream, Value};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            ("histogram", EachTable(histogram)),
            ("histogramQuantile", Function(histogram_quantile)),
            ("linearBins", Function(|_, args| bins(args, "width", |bound, by| bound + by))),
            ("logarithmicBins", Function(|_, args| bins(args, "factor", |bound, by| bound * by))),
        ],
    },
    Package {
        path: "experimental",
        members: &[
            ("histogram", EachTable(histogram)),
            ("histogramQuantile", Tables(quantile_across_tables)),
        ],
    },
];

fn bins(args: &Arguments, step: &str, next: fn(f64, f64) -> f64) -> Result<Value> {
    const MOST: i64 = 1_000_000;
    let (start, step, count): (f64, f64, _) =
        (args.get("start")?, args.get(step)?, args.at_least("count", 0, None)?);
    if count > MOST {
        bail!(InvalidInput, "count must be at most {MOST}");
    }
    let bounds = std::iter::successors(Some(start), |&bound| Some(next(bound, step)));
    let last = args.or("infinity", true)?.then_some(f64::INFINITY);
    Ok(Value::array(bounds.take(count as usize).chain(last).map(Value::Float)))
}

fn histogram(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (ir, value) = (&cx.ir, cx.ir.cast(part.number(cx, &args.column()?)?, &DataType::Double));
    let names = [args.string_or("upperBoundColumn", "le")?, args.string_or("countColumn", VALUE)?];
    names.iter().try_for_each(|name| refuse_key(&part, name))?;
    let bounds = args.get::<Vec<f64>>("bins")?.into_iter().sorted_by(f64::total_cmp);
    let bounds = bounds.map(|bound| ir.float(bound)).collect_vec();
    let Some(&last) = bounds.last() else { bail!(InvalidInput, "bins must not be empty") };
    let is_beyond = ir.compare(Comparison::Gt, value, last);
    part.fail_where(cx, is_beyond, "histogram found a value greater than any bin")?;

    let mut rows = Aggregation::new(cx, part);
    let counts = bounds.iter().map(|&bound| {
        let count =
            rows.call_where(Some(ir.compare(Comparison::LtEq, value, bound)), "count", &[])?;
        Ok(ir.cast(count, &DataType::Double))
    });
    let counts = counts.collect::<Result<Vec<_>>>()?;
    let (total, mut part) = (counts[counts.len() - 1], rows.finish());
    let mut values = part.repeat(cx, &[bounds, counts])?;
    if args.flag("normalize")? {
        values[1] = ir.call("/", &[values[1], total])?;
    }
    part.columns
        .extend(names.into_iter().zip(values).map(|(name, value)| Column::new(name, value)));
    Ok(part)
}

/// Its arguments are checked at the call, and not only once its result is read.
fn histogram_quantile(_: &Interpreter, args: &Arguments) -> Result<Value> {
    let policy = args.choice("onNonmonotonic", &["error", "force", "drop"]).map_err(|error| {
        error.within("value provided to histogramQuantile parameter onNonmonotonic is invalid")
    })?;
    let (args, span) = (args.clone(), args.span);
    Ok(Value::Stream(Stream::deferred("histogramQuantile", span, move |cx| {
        cx.each_part(cx.tables(&args)?, |part| quantile_of(cx, &args, policy, part))
    })))
}

/// The bins may be in a table each.
fn quantile_across_tables(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let regroup = |part| grouped(cx, part, |column| column.in_key && &*column.name != "le");
    let parts = cx.merge(cx.tables(args)?.into_iter().map(regroup).collect())?;
    cx.each_part(parts, |part| quantile_of(cx, args, "error", part))
}

fn quantile_of(cx: &Interpreter, args: &Arguments, policy: &str, part: Part) -> Result<Part> {
    let (fraction, least): (f64, f64) = (args.get("quantile")?, args.or("minValue", 0.0)?);
    let names = [args.string_or("upperBoundColumn", "le")?, args.string_or("countColumn", VALUE)?];
    let [bound, count] =
        [&names[0], &names[1]].map(|name| part.number(cx, name).and(part.position(name)));
    let (bound, count) = (bound?, count?);
    let target = args.string_or("valueColumn", VALUE)?;
    cx.summarize("histogramQuantile", &part, &[(&target, DataType::Double)], |table| {
        let bin = |row: &Vec<Value>| row[bound].as_float().zip(row[count].as_float());
        let bins = table.rows.iter().map(bin).collect::<Option<Vec<_>>>();
        let mut bins =
            bins.ok_or_else(|| error!(InvalidInput, "a bin has a null count or bound"))?;
        bins.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut highest = 0.0;
        for (_, count) in &mut bins {
            match policy {
                _ if *count >= highest || count.is_nan() => highest = *count,
                "force" => *count = highest,
                "drop" => return Ok(Vec::new()),
                _ => bail!(InvalidInput, "histogram records counts are not monotonic"),
            }
        }
        if bins.is_empty() {
            bail!(InvalidInput, "histogram is empty");
        }
        let estimate = (highest != 0.0).then(|| interpolate(&bins, fraction * highest, least));
        Ok(vec![vec![Value::float_or_null(estimate)]])
    })
}

/// The value of a rank, if values are spread evenly within each bin of bound and count.
fn interpolate(bins: &[(f64, f64)], rank: f64, least: f64) -> f64 {
    let passed = bins.partition_point(|(_, count)| *count <= rank);
    let (low, below) = passed.checked_sub(1).map_or((least, 0.0), |at| bins[at]);
    match bins.get(passed) {
        Some(&(high, _)) if rank != below && low == f64::NEG_INFINITY => high,
        Some(&(high, upto)) if rank != below && high != f64::INFINITY => {
            low + (high - low) * ((rank - below) / (upto - below))
        }
        _ => low,
    }
}

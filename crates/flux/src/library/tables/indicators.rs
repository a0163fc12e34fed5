//! Technical indicators: each value depends on the result before it, so they are computed in turn.
//!
//! Each is a function from a column to a shorter one, which lines up with the table's last rows.

use itertools::Itertools;
use thalweg_plan::{DataType, Result};

use super::VALUE;
use super::aggregates::refuse_key;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{self, EachTable};
use crate::library::Package;
use crate::lower::{Part, Table};
use crate::value::{Name, Value};

const ADAPTIVE: Member =
    EachTable(|cx, args, part| apply(cx, args, part, "kaufmansAMA", adaptive_average));

/// Declares a function of the universe that applies an indicator.
macro_rules! indicator {
    ($name:literal, $indicator:expr) => {
        ($name, EachTable(|cx, args, part| apply(cx, args, part, $name, $indicator)))
    };
}

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            indicator!("exponentialMovingAverage", exponential_average),
            indicator!("doubleEMA", |values, n| repeated_average(values, n, &[2.0, -1.0])),
            indicator!("tripleEMA", |values, n| repeated_average(values, n, &[3.0, -3.0, 1.0])),
            indicator!("tripleExponentialDerivative", triple_derivative),
            indicator!("relativeStrengthIndex", relative_strength),
            indicator!("chandeMomentumOscillator", |values, n| momentum(values, n)
                .map(Some)
                .collect()),
            indicator!("kaufmansER", |values, n| efficiency(values, n).map(Some).collect()),
            ("kaufmansAMA", ADAPTIVE),
        ],
    },
    Package { path: "experimental", members: &[("kaufmansAMA", ADAPTIVE)] },
];

type Series = Vec<Option<f64>>;

fn apply(
    cx: &Interpreter,
    args: &Arguments,
    part: Part,
    function: &str,
    indicator: fn(&[Option<f64>], usize) -> Series,
) -> Result<Part> {
    let length = args.at_least("n", 1, None)? as usize;
    let names: Vec<Name> = args.or("columns", vec![args.string_or("column", VALUE)?])?;
    let (mut headings, mut positions) = (part.headings(cx), Vec::new());
    for name in names.iter().unique() {
        part.number(cx, name).and(refuse_key(&part, name))?;
        positions.push(part.position(name)?);
        headings[part.position(name)?].ty = DataType::Double;
    }
    cx.materialize(function, &part, &headings, |Table { blank, mut rows }| {
        let mut kept = rows.len();
        for &at in &positions {
            let results =
                indicator(&rows.iter().map(|row| row[at].as_float()).collect_vec(), length);
            kept = kept.min(results.len());
            let pairs = rows.iter_mut().rev().zip(results.into_iter().rev());
            pairs.for_each(|(row, result)| row[at] = Value::float_or_null(result));
        }
        Ok(Some(Table { blank, rows: rows.split_off(rows.len() - kept) }))
    })
}

/// Starts from the mean of the first `n` values, or of all if there are fewer.
fn exponential_average(values: &[Option<f64>], n: usize) -> Series {
    if values.is_empty() {
        return Vec::new();
    }
    let (head, rest) = values.split_at(n.min(values.len()));
    let count = head.iter().flatten().count();
    let mut average = (count > 0).then(|| head.iter().flatten().sum::<f64>() / count as f64);
    let weight = 2.0 / (n as f64 + 1.0);
    let first = average;
    let later = rest.iter().map(|value| {
        let blend = |value: f64| average.map_or(value, |it| value * weight + it * (1.0 - weight));
        average = value.map(blend).or(average);
        average
    });
    [first].into_iter().chain(later).collect()
}

/// The weighted sum of the average, the average of that, and so on.
fn repeated_average(values: &[Option<f64>], n: usize, weights: &[f64]) -> Series {
    let (mut level, mut sums) = (values.to_vec(), vec![Some(0.0); values.len()]);
    for weight in weights {
        level = exponential_average(&level, n);
        let pairs = sums[sums.len() - level.len()..].iter().zip(&level);
        sums = pairs.map(|(sum, value)| Some((*sum)? + weight * (*value)?)).collect();
    }
    sums
}

/// The change in percent of the thrice smoothed values.
fn triple_derivative(values: &[Option<f64>], n: usize) -> Series {
    if !values.is_empty() && values.len() <= (n - 1).saturating_mul(3) {
        return vec![None];
    }
    let smooth = (0..3).fold(values.to_vec(), |level, _| exponential_average(&level, n));
    smooth.into_iter().tuple_windows().map(|(a, b)| Some((b? / a? - 1.0) * 100.0)).collect()
}

/// Compares Wilder's averages of the rises and of the falls. The first value is a rise from zero.
fn relative_strength(values: &[Option<f64>], n: usize) -> Series {
    let (mut last, mut seen, mut averages) = (None, 0.0, [0.0; 2]);
    let indexes = values.iter().enumerate().map(|(at, value)| {
        if let Some(value) = *value {
            let change = value - last.replace(value).unwrap_or(0.0);
            seen += 1.0;
            let weight = if at < n || seen == 1.0 { 1.0 / seen } else { 1.0 / n as f64 };
            for (average, step) in averages.iter_mut().zip([change, -change]) {
                *average = step.max(0.0) * weight + *average * (1.0 - weight);
            }
        }
        last.map(|_| 100.0 - 100.0 / (1.0 + averages[0] / averages[1]))
    });
    indexes.skip(n.min(values.len().saturating_sub(1))).collect()
}

/// The net change over the last `n` steps, in percent of the whole way gone. Null counts as zero.
fn momentum(values: &[Option<f64>], n: usize) -> impl Iterator<Item = f64> {
    let steps =
        values.iter().map(|it| it.unwrap_or(0.0)).tuple_windows().map(|(a, b)| b - a).collect_vec();
    let (mut up, mut down) = (0.0, 0.0);
    (0..steps.len()).filter_map(move |at| {
        (up, down) = (up + steps[at].max(0.0), down + (-steps[at]).max(0.0));
        let oldest = steps[(at + 1).checked_sub(n)?];
        let momentum = 100.0 * (up - down) / (up + down);
        (up, down) = (up - oldest.max(0.0), down - (-oldest).max(0.0));
        Some(momentum)
    })
}

fn efficiency(values: &[Option<f64>], n: usize) -> impl Iterator<Item = f64> {
    momentum(values, n).map(|momentum| momentum.abs() / 100.0)
}

/// An exponential average whose weight goes from that of 30 values to that of 2 as they trend.
fn adaptive_average(values: &[Option<f64>], n: usize) -> Series {
    const FAST: f64 = 2.0 / 3.0;
    const SLOW: f64 = 2.0 / 31.0;
    let mut rest = values.iter().skip(n - 1).map(|value| value.unwrap_or(0.0));
    let mut average = rest.next().unwrap_or(0.0);
    let averages = efficiency(values, n).zip(rest).map(|(efficiency, value)| {
        average += (efficiency * (FAST - SLOW) + SLOW).powi(2) * (value - average);
        Some(average)
    });
    averages.collect()
}

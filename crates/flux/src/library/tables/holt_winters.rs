//! Forecasts by the damped Holt-Winters method, fitted with the simplex search of Nelder and Mead.

use itertools::{Itertools, iproduct};
use thalweg_plan::{DataType, Result, bail};

use super::VALUE;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::EachTable;
use crate::library::Package;
use crate::lower::Part;
use crate::value::{TIME, Value};

pub const PACKAGES: &[Package] =
    &[Package { path: "universe", members: &[("holtWinters", EachTable(holt_winters))] }];

/// The most values that are fitted, and the most that are forecast.
const MOST_VALUES: i64 = 1_000_000;

/// A model's parameters are the weights of the level, the trend and the season, the damping, the
/// first level and trend, and then from here the factor of each step of the season.
const FIRST_FACTOR: usize = 6;

fn holt_winters(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let (ahead, season) =
        (args.at_least("n", 0, None)?, args.at_least("seasonality", 0, Some(0))? as usize);
    let (interval, with_fit) = (args.unit("interval", None)?, args.flag("withFit")?);
    let (time, value) = (args.time_column()?, args.column()?);
    part.time(cx, &time).and(part.number(cx, &value))?;
    let (time, value) = (part.position(&time)?, part.position(&value)?);
    let all = [("_time", TIME), (VALUE, DataType::Double), ("minSSE", DataType::Double)];
    let added = &all[..2 + usize::from(args.flag("withMinSSE")?)];
    cx.summarize("holtWinters", &part, added, |table| {
        let points = table.rows.iter().filter_map(|row| match row[time] {
            Value::Time(time) => Some((time, row[value].as_float())),
            _ => None,
        });
        let (values, [first, last]) = regular(points, interval)?;
        if ahead > MOST_VALUES {
            bail!(InvalidInput, "n must be at most {MOST_VALUES}");
        }
        if values.len() < season.max(2) || ahead == 0 {
            return Ok(Vec::new());
        }
        let (model, error) = fit(cx, &values, season)?;
        let (skipped, start) =
            if with_fit { (0, first) } else { (values.len(), last.saturating_add(interval)) };
        let forecast =
            predict(&model, values[0].unwrap_or(0.0)).take(values.len() + ahead as usize);
        let rows = forecast.skip(skipped).zip(0..).map(|(value, step): (f64, i64)| {
            let time = start.saturating_add(step.saturating_mul(interval));
            [Value::Time(time), Value::Float(value), Value::Float(error)][..added.len()].to_vec()
        });
        Ok(rows.collect())
    })
}

/// The first value that is nearest to each multiple of `interval`, and the first and last times.
fn regular(
    points: impl Iterator<Item = (i64, Option<f64>)>,
    interval: i64,
) -> Result<(Vec<Option<f64>>, [i64; 2])> {
    let slot = |time: i64| time.saturating_add(interval / 2).div_euclid(interval);
    let (mut values, mut span) = (Vec::new(), None);
    for (time, value) in points.skip_while(|(_, value)| value.is_none()) {
        let [first, last] = span.get_or_insert([time; 2]);
        let at = slot(time).saturating_sub(slot(*first));
        if at >= MOST_VALUES {
            bail!(InvalidInput, "the data spans more than {MOST_VALUES} intervals");
        }
        if value.is_some_and(|value| !value.is_finite()) {
            bail!(InvalidInput, "NaN/Inf in input");
        }
        if at >= values.len() as i64 {
            values.resize(at as usize, None);
            values.push(value);
            *last = time;
        }
    }
    Ok((values, span.unwrap_or_default()))
}

/// The model's values from `first` on. Each prediction stands in for the next observation.
fn predict(model: &[f64], first: f64) -> impl Iterator<Item = f64> {
    let [alpha, beta, gamma, phi] = [0, 1, 2, 3].map(|at| model[at].clamp(0.0, 1.0));
    let (mut value, mut level, mut trend, mut damping) = (first, model[4], model[5], phi);
    let mut factors = model[FIRST_FACTOR..].to_vec();
    let later = (1_usize..).map(move |step| {
        // As in Flux, the place in the season moves by two with each step.
        let place = |ahead: usize| (2 * step - 2 + ahead).checked_rem(factors.len());
        let [factor, next_factor] =
            [0, step].map(|ahead| place(ahead).map_or(1.0, |at| factors[at]));
        let (expected, old_level) = (level + phi * trend, level);
        level = alpha * (value / factor) + (1.0 - alpha) * expected;
        trend = beta * (level - old_level) + (1.0 - beta) * phi * trend;
        if let Some(at) = place(0) {
            factors[at] = gamma * (value / expected) + (1.0 - gamma) * factor;
        }
        value = (level + damping * trend) * next_factor;
        damping += phi.powf(step as f64);
        value
    });
    [first].into_iter().chain(later)
}

/// The best model that searches from several guesses find, and its sum of squared errors.
fn fit(cx: &Interpreter, values: &[Option<f64>], season: usize) -> Result<(Vec<f64>, f64)> {
    let first = values[0].unwrap_or(0.0);
    let mut start = vec![first / 2.0, values[1].map_or(0.0, |second| 0.5 * (second - first))];
    if season >= 2 {
        let (head, steps) = (&values[..season], season as f64);
        let level = head.iter().flatten().fold(0.0, |sum, value| sum + 1.0 / steps * value);
        let rises = head.iter().zip(&values[season..]).filter_map(|(a, b)| Some((*b)? - (*a)?));
        start = vec![level, rises.fold(0.0, |sum, rise| sum + 1.0 / (steps * steps) * rise)];
        start.extend(head.iter().map(|value| value.map_or(1.0, |value| value / level)));
    }
    let error = |model: &[f64]| {
        let pairs = predict(model, first).zip(values);
        let sum: f64 = pairs.filter_map(|(it, value)| Some((it - (*value)?).powi(2))).sum();
        if sum.is_nan() { f64::INFINITY } else { sum }
    };
    const GUESSES: [f64; 2] = [0.3, 0.7];
    let mut best: Option<(Vec<f64>, f64)> = None;
    for (alpha, beta, gamma, phi) in iproduct!(GUESSES, GUESSES, GUESSES, GUESSES) {
        let found = minimize(cx, [&[alpha, beta, gamma, phi], &start[..]].concat(), error)?;
        best = best.filter(|best| best.1 <= found.1).or(Some(found));
    }
    Ok(best.unwrap_or_default())
}

/// A point where `cost` is locally least, and its cost. The coefficients are those that Gao and Han
/// adapt to the number of dimensions.
fn minimize(
    cx: &Interpreter,
    start: Vec<f64>,
    cost: impl Fn(&[f64]) -> f64,
) -> Result<(Vec<f64>, f64)> {
    const FIRST_STEP: f64 = 0.05;
    /// The search ends after so many steps that have not gained `LEAST_GAIN`.
    const PATIENCE: usize = 100;
    const LEAST_GAIN: f64 = 1e-4;
    let (count, dimensions) = (start.len(), start.len() as f64);
    let (expansion, contraction) = (1.0 + 2.0 / dimensions, 0.75 - 1.0 / (2.0 * dimensions));
    let shrinkage = 1.0 - 1.0 / dimensions;
    let vertex = |point: Vec<f64>| (cost(&point), point);
    let towards = |from: &[f64], to: &[f64], share: f64| {
        vertex(from.iter().zip(to).map(|(from, to)| from + share * (to - from)).collect())
    };
    let stepped = |axis| {
        start
            .iter()
            .enumerate()
            .map(|(at, x)| if at == axis { x + FIRST_STEP } else { *x })
            .collect()
    };
    let mut simplex = (0..=count).map(stepped).map(vertex).collect_vec();
    let (mut record, mut idle) = (f64::INFINITY, 0);
    loop {
        cx.host.check_interrupt()?;
        simplex.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (least, worst) = (simplex[0].0, simplex[count].0);
        (record, idle) = if record - least > LEAST_GAIN { (least, 0) } else { (record, idle + 1) };
        if idle == PATIENCE {
            return Ok((simplex.swap_remove(0).1, least));
        }
        let mean =
            |axis| simplex[..count].iter().map(|(_, point)| point[axis]).sum::<f64>() / dimensions;
        let centre = (0..count).map(|axis: usize| mean(axis)).collect_vec();
        let beyond = |share: f64| towards(&centre, &simplex[count].1, -share);
        let reflected = beyond(1.0);
        let better = match reflected.0 {
            cost if cost < least => {
                Some(beyond(expansion)).filter(|it| it.0 < cost).or(Some(reflected))
            }
            cost if cost < simplex[count - 1].0 => Some(reflected),
            cost if cost < worst => Some(beyond(contraction)).filter(|it| it.0 <= cost),
            _ => Some(beyond(-contraction)).filter(|it| it.0 < worst),
        };
        match better {
            Some(vertex) => simplex[count] = vertex,
            None => (1..=count)
                .for_each(|at| simplex[at] = towards(&simplex[0].1, &simplex[at].1, shrinkage)),
        }
    }
}

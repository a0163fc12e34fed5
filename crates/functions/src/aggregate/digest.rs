//! Estimating quantiles in little memory, with Dunning's t-digest.
//!
//! A group's values are points with weights. Neighbouring points merge into their mean, the more
//! readily the nearer they are to the median, so that the tails stay sharp.

use std::f64::consts::PI;

use thalweg_plan::{Argument, DataType, Result, Storage, bail, float_rank};
use thalweg_vector::{Lists, Vector};

use super::gather::{Gather, filled, weighted, weighted_fields};
use super::mergeable;
use super::quantile::{check_fractions, fractions_of, per_fraction};
use crate::AggregateKernel;
use crate::exact::{limits, to_doubles};
use crate::lists::build_lists;
use crate::registry::{AggregateCall, Typed, functions};
use crate::rows::each_of;

functions! { Aggregate:
    /// An estimate of a quantile of numbers or times, or of each of a list of quantiles.
    "approx_quantile": "T, const DOUBLE -> T; T, const DOUBLE[] -> T[]", typed_by(check_type)
        => approx_quantile;
}

/// About so many points remain. Each in the middle stands for 0.5% of the values.
const POINTS: usize = 300;

/// A mean, and the number of values behind it.
type Point = (f64, i64);

fn check_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    use DataType::*;
    let ty = &typed.arguments[0];
    if !ty.is_numeric() && !matches!(ty, Null | Date | Time | Timestamp | TimestampNs | TimestampTz)
    {
        bail!(Binder, "there is nothing between two values of {ty}; use quantile_disc");
    }
    check_fractions(arguments, typed)
}

fn approx_quantile(call: &AggregateCall) -> Result<AggregateKernel> {
    let (parameter, ty) = (call.parameters[0].clone(), call.arguments[0].clone());
    let (fractions, is_float) = (fractions_of(Some(&parameter))?, ty.storage() == Storage::Float);
    let finish = move |lists: &Lists| {
        let (sorted, mut estimates) = (sorter(lists), Vec::new());
        for points in (0..lists.lengths.len()).map(sorted) {
            estimates.extend(fractions.iter().map(|&fraction| estimate(&points, fraction)));
        }
        let rows = estimates.iter().map(Option::is_some).collect();
        let values = match &ty {
            DataType::Double => each_of(rows, |at| Ok(estimates[at])),
            DataType::Float => each_of(rows, |at| Ok(estimates[at].map(|it| f64::from(it as f32)))),
            exact => {
                let limits = limits(exact);
                let round = |it: f64| (it.round_ties_even() as i128).clamp(limits.min, limits.max);
                each_of(rows, |at| Ok(estimates[at].map(round)))
            }
        };
        Ok(per_fraction(values?, Some(&parameter), &lists.lengths))
    };
    let to_points = move |values: &Vector| match is_float {
        true => values.clone(),
        false => to_doubles(&values.ints()).into(),
    };
    mergeable(Gather::weighted(DataType::Double, to_points, compress, finish).maker())
}

/// Gives the function that sorts a group's points.
fn sorter(lists: &Lists) -> impl Fn(usize) -> Vec<Point> {
    let (means, weights) = weighted_fields(lists);
    let means = means.floats().into_owned();
    move |group| {
        let mut points: Vec<Point> =
            lists.range(group).map(|at| (means[at], weights[at])).collect();
        points.sort_unstable_by_key(|point| float_rank(point.0));
        points
    }
}

fn compress(lists: &Lists) -> Result<Vector> {
    let sorted = sorter(lists);
    let fill = |group, kept: &mut Vec<Point>| {
        let points = sorted(group);
        let total = points.iter().map(|point| point.1).sum::<i64>() as f64;
        let (mut before, mut limit) = (0, 0.0);
        for (mean, weight) in points.iter().copied() {
            match kept.last_mut() {
                Some(last) if (before + weight) as f64 <= limit && (mean - last.0).is_finite() => {
                    last.1 += weight;
                    last.0 += (mean - last.0) * (weight as f64 / last.1 as f64);
                }
                Some(last)
                    if before > 0
                        && float_rank(last.0) == float_rank(mean)
                        && !mean.is_finite() =>
                {
                    last.1 += weight
                }
                _ => {
                    kept.push((mean, weight));
                    if points.len() > POINTS {
                        let angle = (1.0 - 2.0 * before as f64 / total).acos() + PI / POINTS as f64;
                        limit = total * (1.0 - angle.min(PI).cos()) / 2.0;
                    }
                }
            }
            before += weight;
        }
        Ok(())
    };
    build_lists(&filled(lists), fill, |points| {
        let (means, weights): (Vec<f64>, _) = points.into_iter().unzip();
        weighted(means.into(), weights)
    })
}

/// Each point stands in the middle of its share, and the estimate lies on the line between two.
fn estimate(points: &[Point], fraction: f64) -> Option<f64> {
    let total = points.iter().map(|point| point.1).sum::<i64>() as f64;
    let rank = total * if fraction < 0.0 { 1.0 + fraction } else { fraction };
    let mut middle = points.first()?.1 as f64 / 2.0;
    for pair in points.windows(2) {
        let ((low, left), (high, right)) = (pair[0], pair[1]);
        let gap = (left + right) as f64 / 2.0;
        match (rank - middle) / gap {
            ..=0.0 => return Some(low),
            share @ ..1.0 => {
                return Some(if low == high { low } else { low * (1.0 - share) + high * share });
            }
            _ => middle += gap,
        }
    }
    points.last().map(|point| point.0)
}

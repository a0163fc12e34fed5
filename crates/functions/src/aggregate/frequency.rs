//! How often each value occurs.

use itertools::Itertools;
use thalweg_plan::calendar::MICROS_PER_DAY;
use thalweg_plan::{Argument, DataType, Result, Value, bail};
use thalweg_vector::{Lists, Mask, Vector};

use super::collect::check_count;
use super::gather::{Gather, filled, weighted, weighted_fields};
use super::mergeable;
use crate::AggregateKernel;
use crate::lists::{NO_ELEMENT, build_lists, equality_keys, order_keys, positions, take_or_null};
use crate::registry::{AggregateCall, Typed, functions};
use crate::rows::each_of;

functions! { Aggregate:
    /// The most frequent value, and of several the one that came first.
    "mode": "T -> T", depends_on_order => mode;
    /// A map from each value to the number of times that it occurs.
    "histogram": "K -> MAP(K,UBIGINT)" => |call| frequencies(call, histogram);
    /// A map from each of the bounds to the number of values above the one before and up to it.
    /// Values above them all are counted under the type's greatest.
    "histogram": "K, const K[] -> MAP(K,UBIGINT)", typed_by(check_bounds) => binned_histogram;
    /// The list of so many most frequent values. It need not be exact, though here it is.
    "approx_top_k": "T, const BIGINT -> T[]", typed_by(check_count) => top_k;
    /// The entropy of the values' frequencies, in bits.
    "entropy": "ANY -> DOUBLE", zero_when_empty => |call| frequencies(call, entropy);
}

/// `finish` gets each group's distinct values with their counts, in the order of their first rows.
fn frequencies(
    call: &AggregateCall,
    finish: impl Fn(&Lists) -> Result<Vector> + Send + Sync + 'static,
) -> Result<AggregateKernel> {
    let finish = move |lists: &Lists| finish(&tally(lists)?.lists());
    mergeable(Gather::weighted(call.arguments[0].clone(), Vector::clone, tally, finish).maker())
}

fn tally(lists: &Lists) -> Result<Vector> {
    let (values, weights) = weighted_fields(lists);
    let (keys, mut places) = (equality_keys(&values), foldhash::HashMap::default());
    let fill = |group, tallies: &mut Vec<(u32, i64)>| {
        places.clear();
        places.shrink_to(lists.range(group).len().max(64));
        for at in lists.range(group) {
            let place = *places.entry(keys[at]).or_insert_with(|| {
                tallies.push((at as u32, 0));
                tallies.len() - 1
            });
            tallies[place].1 += weights[at];
        }
        Ok(())
    };
    build_lists(&filled(lists), fill, |tallies| {
        let (firsts, counts): (Vec<u32>, _) = tallies.into_iter().unzip();
        weighted(values.take(&firsts), counts)
    })
}

/// At most so many of each group's `elements`, by rising `keys` and else in their order.
fn sorted(lists: &Lists, elements: &Vector, keys: &[i64], most: usize) -> Result<Vector> {
    let fill = |group, chosen: &mut Vec<u32>| {
        chosen.extend(
            positions(lists.range(group)).sorted_by_key(|&at| keys[at as usize]).take(most),
        );
        Ok(())
    };
    build_lists(&filled(lists), fill, |chosen| elements.take(&chosen))
}

fn mode(call: &AggregateCall) -> Result<AggregateKernel> {
    let ty = call.result.clone();
    frequencies(call, move |lists| {
        let (values, counts) = weighted_fields(lists);
        let mode = |group| positions(lists.range(group)).min_by_key(|&at| -counts[at as usize]);
        let modes = (0..lists.lengths.len()).map(|group| mode(group).unwrap_or(NO_ELEMENT));
        Ok(take_or_null(&values, &ty, &modes.collect_vec()))
    })
}

fn histogram(lists: &Lists) -> Result<Vector> {
    sorted(lists, &lists.elements, &order_keys(&lists.elements.fields()[0]), usize::MAX)
}

fn check_bounds(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    match &arguments[1].constant {
        _ if above_all(&typed.arguments[0]).is_none() => {
            bail!(NotImplemented, "a histogram of {} cannot have bounds", typed.arguments[0])
        }
        Some(Value::List(bounds)) if !bounds.iter().any(Value::is_null) => Ok(()),
        _ => bail!(Binder, "the bounds of a histogram cannot be NULL"),
    }
}

fn above_all(ty: &DataType) -> Option<Value> {
    match ty {
        DataType::Float | DataType::Double => Some(Value::Float(f64::INFINITY)),
        DataType::Varchar => Some(Value::text("")),
        DataType::Time => Some(Value::Int(MICROS_PER_DAY.into())),
        _ => ty.int_range().map(|range| Value::Int(*range.end())),
    }
}

fn binned_histogram(call: &AggregateCall) -> Result<AggregateKernel> {
    let [Value::List(bounds)] = call.parameters else { bail!(Internal, "no bounds") };
    let (ty, mut bounds) = (call.arguments[0].clone(), bounds.to_vec());
    bounds.sort_by(Value::compare);
    bounds.dedup();
    let keys = Vector::from_values(&ty, bounds.iter().chain(&above_all(&ty)));
    frequencies(call, move |lists| {
        let (values, weights) = weighted_fields(lists);
        let fill = |group, entries: &mut Vec<(u32, i64)>| {
            let mut counts = vec![0; bounds.len() + 1];
            for (value, weight) in lists.range(group).map(|at| (values.value(at), weights[at])) {
                counts[bounds.partition_point(|bound| bound.compare(&value).is_lt())] += weight;
            }
            counts.pop_if(|above| *above == 0);
            entries.extend((0..).zip(counts));
            Ok(())
        };
        build_lists(&filled(lists), fill, |entries| {
            let (bins, counts): (Vec<u32>, _) = entries.into_iter().unzip();
            weighted(keys.take(&bins), counts)
        })
    })
}

fn top_k(call: &AggregateCall) -> Result<AggregateKernel> {
    let most = call.parameters[0].as_int().unwrap_or(1) as usize;
    frequencies(call, move |lists| {
        let (values, counts) = weighted_fields(lists);
        sorted(lists, &values, &counts.iter().map(|count| -count).collect_vec(), most)
    })
}

fn entropy(lists: &Lists) -> Result<Vector> {
    let (_, counts) = weighted_fields(lists);
    each_of(Mask::filled(lists.lengths.len(), true), |group| {
        let counts = &counts[lists.range(group)];
        let total = counts.iter().sum::<i64>() as f64;
        Ok(counts
            .iter()
            .map(|&count| count as f64 / total)
            .fold(0.0, |sum, share| sum - share * share.log2()))
    })
}

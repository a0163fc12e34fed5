//! How often each value occurs.

use std::cmp::Reverse;

use thalweg_plan::calendar::MICROS_PER_DAY;
use thalweg_plan::{Argument, DataType, Result, Value, bail};
use thalweg_vector::{Ints, Lists, Mask, Vector};

use super::collect::check_count;
use super::gather::{Gather, filled};
use super::mergeable;
use crate::AggregateKernel;
use crate::lists::{NO_ELEMENT, build_lists, order_keys, struct_of, take_or_null};
use crate::registry::{AggregateCall, Typed, functions};
use crate::rows::each_of;

functions! { Aggregate:
    /// The most frequent value, and of several the one that came first.
    "mode": "T -> T", depends_on_order => mode;
    /// A map from each value to the number of times that it occurs.
    "histogram": "K -> MAP(K,UBIGINT)" => |call| mergeable(Gather::new(call, histogram).maker());
    /// A map from each of the bounds to the number of values above the one before and up to it.
    /// Values above them all are counted under the type's greatest.
    "histogram": "K, const K[] -> MAP(K,UBIGINT)", typed_by(check_bounds) => binned_histogram;
    /// The list of so many most frequent values. It need not be exact, though here it is.
    "approx_top_k": "T, const BIGINT -> T[]", typed_by(check_count) => top_k;
    /// The entropy of the values' frequencies, in bits.
    "entropy": "ANY -> DOUBLE", zero_when_empty => |call| mergeable(Gather::new(call, entropy).maker());
}

/// One value of a group.
#[derive(Clone, Copy)]
struct Tally {
    /// Where it first occurs among the elements.
    first: u32,
    count: u32,
}

/// Gives the function that tallies a group's values, in their order.
fn tallier(lists: &Lists) -> impl FnMut(usize) -> Vec<Tally> {
    let keys = order_keys(&lists.elements);
    move |group| {
        let mut tallies = foldhash::HashMap::<i64, Tally>::default();
        for at in lists.range(group) {
            tallies.entry(keys[at]).or_insert(Tally { first: at as u32, count: 0 }).count += 1;
        }
        let mut tallies: Vec<Tally> = tallies.into_values().collect();
        tallies.sort_unstable_by_key(|tally| keys[tally.first as usize]);
        tallies
    }
}

fn by_frequency(tally: &Tally) -> (Reverse<u32>, u32) {
    (Reverse(tally.count), tally.first)
}

fn mode(call: &AggregateCall) -> Result<AggregateKernel> {
    let ty = call.result.clone();
    let finish = move |lists: &Lists| {
        let modes = (0..lists.lengths.len())
            .map(tallier(lists))
            .map(|it| it.into_iter().min_by_key(by_frequency));
        let modes: Vec<u32> =
            modes.map(|mode| mode.map_or(NO_ELEMENT, |mode| mode.first)).collect();
        Ok(take_or_null(&lists.elements, &ty, &modes))
    };
    mergeable(Gather::new(call, finish).maker())
}

fn values(lists: &Lists, tallies: &[Tally]) -> Vector {
    lists.elements.take(&Vec::from_iter(tallies.iter().map(|tally| tally.first)))
}

fn histogram(lists: &Lists) -> Result<Vector> {
    let mut tally = tallier(lists);
    let fill = |group, entries: &mut Vec<Tally>| {
        entries.extend(tally(group));
        Ok(())
    };
    build_lists(&filled(lists), fill, |entries| {
        let counts = Ints::narrowed(Vec::from_iter(entries.iter().map(|it| i64::from(it.count))));
        struct_of(vec![values(lists, &entries), counts.into()], entries.len())
    })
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
    let finish = move |lists: &Lists| {
        let fill = |group, entries: &mut Vec<(u32, i64)>| {
            let mut counts = vec![0; bounds.len() + 1];
            for value in lists.range(group).map(|at| lists.elements.value(at)) {
                counts[bounds.partition_point(|bound| bound.compare(&value).is_lt())] += 1;
            }
            counts.pop_if(|above| *above == 0);
            entries.extend((0..).zip(counts));
            Ok(())
        };
        build_lists(&filled(lists), fill, |entries| {
            let (bins, counts): (Vec<u32>, Vec<i64>) = entries.into_iter().unzip();
            struct_of(vec![keys.take(&bins), Ints::narrowed(counts).into()], bins.len())
        })
    };
    mergeable(Gather::new(call, finish).maker())
}

fn top_k(call: &AggregateCall) -> Result<AggregateKernel> {
    let count = call.parameters[0].as_int().unwrap_or(1) as usize;
    let finish = move |lists: &Lists| {
        let mut tally = tallier(lists);
        let fill = |group, chosen: &mut Vec<Tally>| {
            let mut tallies = tally(group);
            tallies.sort_unstable_by_key(by_frequency);
            chosen.extend(tallies.iter().take(count));
            Ok(())
        };
        build_lists(&filled(lists), fill, |chosen| values(lists, &chosen))
    };
    mergeable(Gather::new(call, finish).maker())
}

fn entropy(lists: &Lists) -> Result<Vector> {
    let mut tally = tallier(lists);
    each_of(Mask::filled(lists.lengths.len(), true), |group| {
        let shares = tally(group)
            .into_iter()
            .map(|it| f64::from(it.count) / f64::from(lists.lengths[group]));
        Ok(shares.fold(0.0, |sum, share| sum - share * share.log2()))
    })
}

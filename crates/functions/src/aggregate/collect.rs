//! Aggregates whose result holds many of their values.

use thalweg_plan::{Argument, DataType, Result, Value, bail};
use thalweg_vector::{Lists, Vector};

use super::gather::{Gather, filled};
use super::{mergeable, sequential};
use crate::AggregateKernel;
use crate::cast::cast;
use crate::lists::{build_lists, order_keys, positions};
use crate::registry::{AggregateCall, Typed, functions};
use crate::scalar::join;

functions! { Aggregate:
    /// The list of the values, NULLs too.
    "list array_agg": "T -> T[]", depends_on_order, sees_nulls => |call| {
        sequential(
            Gather::new(call, |lists| Ok(unless_empty(lists))).keeping_nulls().maker(),
        )
    };
    /// The values as text, joined by commas or by a separator.
    "string_agg group_concat listagg": "ANY, const VARCHAR? -> VARCHAR",
        depends_on_order, typed_by(first_as_text)
        => string_agg;
    /// A JSON array of the values, NULLs too.
    "json_group_array": "T -> JSON", depends_on_order, sees_nulls
        => |call| as_json(call, DataType::list(call.arguments[0].clone()));
    /// A JSON object of keys and values, NULL values too.
    "json_group_object": "ANY, T -> JSON", depends_on_order, sees_nulls, typed_by(first_as_text)
        => |call| {
            as_json(
                call,
                DataType::Map(DataType::Varchar.into(), call.arguments[1].clone().into()),
            )
        };
    /// The list of so many least values.
    "min_n min": "T, const BIGINT -> T[]", typed_by(check_count) => |call| top(call, false);
    /// The list of so many greatest values.
    "max_n max": "T, const BIGINT -> T[]", typed_by(check_count) => |call| top(call, true);
    /// The list of the first argument in so many rows where the second is least.
    "arg_min_n arg_min argmin min_by": "V, K, const BIGINT -> V[]", typed_by(check_count)
        => |call| top(call, false);
    /// The list of the first argument in so many rows where the second is greatest.
    "arg_max_n arg_max argmax max_by": "V, K, const BIGINT -> V[]", typed_by(check_count)
        => |call| top(call, true);
}

fn unless_empty(lists: &Lists) -> Vector {
    Vector::from(lists.clone()).with_validity(Some(&filled(lists)))
}

fn first_as_text(_: &[Argument], typed: &mut Typed) -> Result<()> {
    typed.arguments[0] = DataType::Varchar;
    Ok(())
}

fn string_agg(call: &AggregateCall) -> Result<AggregateKernel> {
    let separator = call.parameters.first().cloned().unwrap_or(Value::text(","));
    let finish = move |lists: &Lists| {
        let separators = Vector::constant(&DataType::Varchar, &separator, lists.lengths.len());
        Ok(join(Some(&separators), &[lists.clone().into()])?.with_validity(Some(&filled(lists))))
    };
    sequential(Gather::new(call, finish).maker())
}

fn as_json(call: &AggregateCall, ty: DataType) -> Result<AggregateKernel> {
    let finish = move |lists: &Lists| {
        if matches!(ty, DataType::Map(..)) && !lists.elements.fields()[0].valid_rows().all() {
            bail!(InvalidInput, "a JSON key cannot be NULL");
        }
        cast(&unless_empty(lists), &ty, &DataType::Json)
    };
    sequential(Gather::new(call, finish).keeping_nulls().maker())
}

pub fn check_count(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    match arguments.last().and_then(|count| count.constant.as_ref()) {
        Some(Value::Int(1..1_000_000)) => Ok(()),
        _ => bail!(InvalidInput, "the count of {} must be from 1 to 999999", typed.name),
    }
}

fn top(call: &AggregateCall, is_max: bool) -> Result<AggregateKernel> {
    let (count, has_key) =
        (call.parameters[0].as_int().unwrap_or(1) as usize, call.arguments.len() == 2);
    let field = move |elements: &Vector, at: usize| {
        if has_key { elements.fields()[at].clone() } else { elements.clone() }
    };
    let best = move |lists: &Lists| {
        let keys = order_keys(&field(&lists.elements, 1));
        let rank = |&at: &u32| (keys[at as usize] ^ -i64::from(is_max), at);
        let fill = |group: usize, chosen: &mut Vec<u32>| {
            let start = chosen.len();
            chosen.extend(positions(lists.range(group)));
            if chosen.len() > start + count {
                chosen[start..].select_nth_unstable_by_key(count, rank);
                chosen.truncate(start + count);
            }
            chosen[start..].sort_unstable_by_key(rank);
            Ok(())
        };
        build_lists(&filled(lists), fill, |chosen| lists.elements.take(&chosen))
    };
    let finish = move |lists: &Lists| {
        let best = best(lists)?.lists().into_owned();
        Ok(unless_empty(&Lists { elements: field(&best.elements, 0).into(), ..best }))
    };
    mergeable(Gather::new(call, finish).pruned_by(best).maker())
}

//! Reducing each list to one value.

use thalweg_plan::{
    AggregateFunction, Argument, DataType, Functions, Result, Signature, Value, bail,
};

use crate::lists::{owners, packed_lists};
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{each_row, kernel};
use crate::{Groups, Registry, aggregate_kernel};

functions! { Scalar:
    /// The named aggregate of the elements. Further arguments go to the aggregate.
    "list_aggregate list_aggr array_aggregate array_aggr aggregate":
        "ANY[], const VARCHAR, ANY... -> ANY", can_fail, makes_null, typed_by(aggregate_type)
        => aggregate;
    /// The aggregate of the elements whose name follows `list_`.
    "list_sum list_avg list_min list_max list_count list_first list_last list_any_value \
        list_median list_mode list_mad list_product list_string_agg list_histogram list_entropy \
        list_bool_and list_bool_or list_bit_and list_bit_or list_bit_xor list_var_pop \
        list_var_samp list_stddev_pop list_stddev_samp list_sem list_skewness list_kurtosis \
        list_kurtosis_pop list_approx_count_distinct": "ANY[] -> ANY",
        by_name, can_fail, makes_null, typed_by(aggregate_type)
        => aggregate;
    /// The sum of the products of two lists' elements.
    "list_dot_product list_inner_product": "FLOATING[], FLOATING[] -> FLOATING",
        can_fail => |call| of_vectors(call, dot);
    /// The negation of that.
    "list_negative_dot_product list_negative_inner_product": "FLOATING[], FLOATING[] -> FLOATING",
        can_fail => |call| of_vectors(call, |a, b| -dot(a, b));
    /// The Euclidean distance.
    "list_distance <->": "FLOATING[], FLOATING[] -> FLOATING", can_fail => |call| {
        of_vectors(call, |a, b| {
            a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b)).sqrt()
        })
    };
    /// The cosine of the angle between two lists.
    "list_cosine_similarity": "FLOATING[], FLOATING[] -> FLOATING", can_fail
        => |call| of_vectors(call, cosine);
    /// One minus that.
    "list_cosine_distance <=>": "FLOATING[], FLOATING[] -> FLOATING", can_fail
        => |call| of_vectors(call, |a, b| 1.0 - cosine(a, b));
}

/// The aggregate that a call of `function` asks for.
fn resolve(function: &str, arguments: &[Argument]) -> Result<Signature<AggregateFunction>> {
    let name = match arguments.get(1).and_then(|name| name.constant.as_ref()) {
        Some(name) => name.as_str().unwrap_or("NULL").to_lowercase(),
        None => function.trim_start_matches("list_").to_owned(),
    };
    let element = Argument::of_type(arguments[0].ty.element().unwrap_or(DataType::Null));
    let arguments: Vec<_> =
        [element].into_iter().chain(arguments.iter().skip(2).cloned()).collect();
    let signature = Registry.resolve_aggregate(&name, &arguments)?;
    let is_window = Registry.kind(&name) == Some(thalweg_plan::FunctionKind::Window);
    if is_window || signature.function.parameter_count + 1 != arguments.len() {
        bail!(Binder, "{name} cannot aggregate a list with these arguments");
    }
    Ok(signature)
}

fn aggregate_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let Signature { arguments: mut types, result, .. } = resolve(typed.name, arguments)?;
    typed.arguments[0] = DataType::list(types.remove(0));
    typed.arguments.iter_mut().skip(2).zip(types).for_each(|(ty, wanted)| *ty = wanted);
    typed.result = result;
    Ok(())
}

fn aggregate(call: &Call) -> Result<Kernel> {
    let Signature { function, arguments: types, .. } = resolve(call.name, call.arguments)?;
    let parameters: Vec<Value> =
        call.arguments.iter().skip(2).filter_map(|it| it.constant.clone()).collect();
    let aggregate = aggregate_kernel(&function.name, &types[..1], &parameters, call.result)?;
    kernel(move |batch| {
        let lists = packed_lists(&batch.columns[0])?;
        let mut accumulator = (aggregate.new_accumulator)();
        let groups = Groups { count: batch.rows, ids: &owners(&lists), masks: None };
        accumulator.update(groups, std::slice::from_ref(&lists.elements))?;
        Ok(accumulator.finish(batch.rows)?.with_validity(batch.columns[0].validity()))
    })
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

fn cosine(a: &[f64], b: &[f64]) -> f64 {
    (dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).clamp(-1.0, 1.0)
}

fn of_vectors(call: &Call, f: fn(&[f64], &[f64]) -> f64) -> Result<Kernel> {
    let (name, is_single) = (call.name.to_owned(), *call.result == DataType::Float);
    kernel(move |batch| {
        let lists = [0, 1].map(|at| batch.columns[at].lists());
        let floats = [0, 1].map(|at| lists[at].elements.floats());
        each_row(batch, |row| {
            let [a, b] = [0, 1].map(|at| &floats[at][lists[at].range(row)]);
            let has_null = lists.iter().any(|it| it.range(row).any(|at| !it.elements.is_valid(at)));
            if a.len() != b.len() || has_null {
                bail!(InvalidInput, "{name} needs lists of one length that hold no NULL");
            }
            Ok(if is_single { f64::from(f(a, b) as f32) } else { f(a, b) })
        })
    })
}

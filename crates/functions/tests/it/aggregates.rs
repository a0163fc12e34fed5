use thalweg_functions::{Accumulator, AggregateKernel, Groups, Registry, aggregate_kernel};
use thalweg_plan::{Argument, DataType, Functions, Value};
use thalweg_vector::{Batch, Ints, Mask, Vector};

/// The last group gets no row.
const GROUPS: usize = 4;

fn kernel(name: &str, types: &[DataType], parameters: &[Value]) -> AggregateKernel {
    let constant = |value: &Value| Argument {
        constant: Some(value.clone()),
        ..Argument::of_type(if value.as_int().is_some() {
            DataType::BigInt
        } else {
            DataType::Double
        })
    };
    let arguments =
        types.iter().cloned().map(Argument::of_type).chain(parameters.iter().map(constant));
    let signature = Registry.resolve_aggregate(name, &arguments.collect::<Vec<_>>()).unwrap();
    aggregate_kernel(&signature.function.name, types, parameters, &signature.result).unwrap()
}

/// The first column of `batch` holds the groups.
fn update(accumulator: &mut dyn Accumulator, batch: &Batch, with_masks: bool) {
    let ids = batch.columns[0].ints().to_rows();
    let rows_of = |group| ids.iter().map(|&id| id as usize == group).collect();
    let masks: Vec<Mask> = (0..GROUPS).map(rows_of).collect();
    let groups = Groups { count: GROUPS, ids: &ids, masks: with_masks.then_some(&masks) };
    accumulator.update(groups, &batch.columns[1..]).unwrap();
}

/// The results row by row, under masks, and from the merged states of the batches.
fn three_ways(kernel: &AggregateKernel, batches: &[Batch]) -> [Vec<Value>; 3] {
    let [mut by_row, mut by_mask, mut merged] = [(); 3].map(|()| (kernel.new_accumulator)());
    for batch in batches {
        update(&mut *by_row, batch, false);
        update(&mut *by_mask, batch, true);
        let mut partial = (kernel.new_accumulator)();
        update(&mut *partial, batch, true);
        let groups = Groups { count: GROUPS, ids: &[0, 1, 2, 3], masks: None };
        merged.merge(groups, &partial.into_state(GROUPS).unwrap()).unwrap();
    }
    [by_row, by_mask, merged].map(|it| it.finish(GROUPS).unwrap().values().collect())
}

fn batch(random: &mut fastrand::Rng, types: &[DataType], bits: u32, rows: usize) -> Batch {
    let ids = Ints::narrowed((0..rows).map(|_| random.i32(0..3)).collect::<Vec<_>>());
    let column = |ty: &DataType| {
        let value = |_| match (random.u8(..8), random.i128(..) >> (128 - bits), ty) {
            (0, ..) => Value::Null,
            (_, int, DataType::Double) => Value::Float(int as f64),
            (_, int, DataType::Varchar) => Value::text(&format!("a text that is not short: {int}")),
            (_, int, _) => Value::Int(int),
        };
        Vector::from_values(ty, &(0..rows).map(value).collect::<Vec<_>>())
    };
    Batch::new([ids.into()].into_iter().chain(types.iter().map(column)).collect(), rows)
}

#[test]
fn sums_and_extremes_stay_exact_as_their_values_outgrow_each_width() {
    type Combine = fn(i128, i128) -> i128;
    let mut random = fastrand::Rng::with_seed(3);
    let types = [DataType::HugeInt];
    for largest in [7, 24, 30, 32, 52, 54, 64, 100] {
        let sizes = [5, largest, largest, largest, largest, 9];
        let batches = sizes.map(|bits| batch(&mut random, &types, bits, 333));
        let all = Batch::concat(&batches);
        let combines: [(_, Combine); 3] =
            [("sum", |a, b| a + b), ("min", Ord::min), ("max", Ord::max)];
        for (name, combine) in combines {
            let expected = (0..GROUPS as i128).map(|group| {
                let rows =
                    (0..all.rows).map(|row| all.row(row)).filter(|it| it[0] == Value::Int(group));
                rows.filter_map(|row| row[1].as_int())
                    .reduce(combine)
                    .map_or(Value::Null, Value::Int)
            });
            let expected: Vec<Value> = expected.collect();
            for actual in three_ways(&kernel(name, &types, &[]), &batches) {
                assert_eq!(actual, expected, "{name} of {largest} bits");
            }
        }
    }
}

#[test]
fn merging_partial_states_changes_no_result() {
    use DataType::{BigInt, Double, Varchar};
    let cases: &[(&str, &[DataType], &[Value])] = &[
        (
            "count avg bit_xor any_value mode histogram entropy approx_count_distinct",
            &[BigInt],
            &[],
        ),
        ("sum avg min max median mad var_samp skewness kurtosis fsum", &[Double], &[]),
        ("min max median any_value approx_count_distinct", &[Varchar], &[]),
        ("corr regr_slope regr_count weighted_avg", &[Double, Double], &[]),
        ("arg_min arg_max_null", &[Varchar, BigInt], &[]),
        ("arg_max", &[Varchar, BigInt], &[Value::Int(3)]),
        ("min approx_top_k", &[BigInt], &[Value::Int(3)]),
        ("quantile_cont quantile_disc", &[Double], &[Value::Float(0.3)]),
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for (names, types, parameters) in cases {
        let batches = [500, 0, 3, 700].map(|rows| batch(&mut random, types, 10, rows));
        for name in names.split(' ') {
            let [expected, others @ ..] = three_ways(&kernel(name, types, parameters), &batches);
            assert!(!expected.iter().all(Value::is_null), "{name}");
            for pair in others.iter().flat_map(|actual| actual.iter().zip(&expected)) {
                match pair {
                    (Value::Float(a), Value::Float(b)) => {
                        assert!((a - b).abs() <= 1e-9 * b.abs(), "{name}")
                    }
                    (actual, expected) => assert_eq!(actual, expected, "{name}"),
                }
            }
        }
    }
}

#[test]
fn states_that_drop_what_was_outdone_stay_small_and_right() {
    let rising = |start: i64| {
        let ids = Ints::narrowed((0..4000).map(|row| row % 3).collect::<Vec<i32>>());
        Batch::new(vec![ids.into(), Ints::sequence(start, 4000).into()], 4000)
    };
    let mut top = (kernel("max", &[DataType::BigInt], &[Value::Int(2)]).new_accumulator)();
    (0..40).for_each(|step| update(&mut *top, &rising(step * 4000), false));
    assert!(top.byte_size() < 500_000);
    let expected = Value::List([Value::Int(159_999), Value::Int(159_996)].into());
    assert_eq!(top.finish(GROUPS).unwrap().value(0), expected);

    let mut last = (kernel("last", &[DataType::BigInt], &[]).new_accumulator)();
    let rows = rising(0);
    rows.slices(2).chain(rows.slices(1)).take(5000).for_each(|it| update(&mut *last, &it, false));
    let expected = [Value::Int(2997), Value::Int(2998), Value::Int(2999), Value::Null];
    assert_eq!(last.finish(GROUPS).unwrap().values().collect::<Vec<_>>(), expected);
}

#[test]
fn quantiles_and_frequencies_of_many_rows_take_little_memory() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut values: Vec<i32> = (0..200_000).collect();
    random.shuffle(&mut values);
    let run = |name, parameters: &[Value], f: fn(i32) -> i32| {
        let values = Ints::narrowed(values.iter().copied().map(f).collect::<Vec<_>>());
        let rows = Batch::new(vec![Ints::repeat(0, values.len()).into(), values.into()], 200_000);
        let mut accumulator = (kernel(name, &[DataType::BigInt], parameters).new_accumulator)();
        rows.slices(4000).for_each(|batch| update(&mut *accumulator, &batch, false));
        assert!(accumulator.byte_size() < 600_000, "{name}");
        accumulator.finish(GROUPS).unwrap().value(0).as_int().unwrap()
    };
    assert!(run("approx_quantile", &[Value::Float(0.3)], |it| it).abs_diff(60_000) < 400);
    assert!(run("approx_quantile", &[Value::Float(0.999)], |it| it).abs_diff(199_800) < 40);
    assert_eq!(run("mode", &[], |it| if it == 0 { 7 } else { it % 10 }), 7);
}

#[test]
fn the_estimate_of_distinct_values_is_close() {
    for count in [1000, 10_000, 100_000] {
        let columns = vec![Ints::repeat(0, count).into(), Ints::sequence(0, count).into()];
        let mut sketch =
            (kernel("approx_count_distinct", &[DataType::BigInt], &[]).new_accumulator)();
        update(&mut *sketch, &Batch::new(columns, count), true);
        let estimate = sketch.finish(GROUPS).unwrap().value(0).as_int().unwrap();
        assert!(estimate.abs_diff(count as i128) * 20 < count as u128, "{estimate} for {count}");
    }
}

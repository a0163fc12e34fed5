use thalweg_functions::scalar_kernel;
use thalweg_plan::{Argument, DataType, Value};
use thalweg_vector::{Batch, Ints, Vector};

/// Integers of one random size, so that every pair of widths meets.
fn operand(random: &mut fastrand::Rng, ty: &DataType) -> Vector {
    let (shift, limits) = (random.u32(..128), ty.int_range().unwrap());
    let mut int = || (random.i128(..) >> shift).clamp(*limits.start(), *limits.end());
    let ints = Vector::from(Ints::narrowed((0..3).map(|_| int()).collect::<Vec<_>>()));
    let ints = if random.bool() { ints } else { ints.repeat(0, 3) };
    ints.with_validity(Some(&(0..3).map(|_| random.u8(..4) > 0).collect()))
}

#[test]
fn integer_arithmetic_is_exact_or_an_error_at_every_width() {
    type Exact = fn(i128, i128) -> Option<i128>;
    let operators: [(&str, Exact); 5] = [
        ("+", i128::checked_add),
        ("-", i128::checked_sub),
        ("*", i128::checked_mul),
        ("//", i128::checked_div),
        ("%", |a, b| (b != 0).then(|| a.wrapping_rem(b))),
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for ty in [DataType::TinyInt, DataType::BigInt, DataType::UBigInt, DataType::HugeInt] {
        for (symbol, exact) in operators {
            let arguments = vec![Argument::of_type(ty.clone()); 2];
            let kernel = scalar_kernel(symbol, &arguments, &ty).unwrap();
            let fits = |int: &i128| ty.int_range().unwrap().contains(int);
            for _ in 0..1500 {
                let batch =
                    Batch::new(vec![operand(&mut random, &ty), operand(&mut random, &ty)], 3);
                let expected = (0..3).map(|row| match batch.row(row)[..] {
                    [Value::Int(a), Value::Int(b)] => exact(a, b).filter(fits).map(Value::Int),
                    _ => Some(Value::Null),
                });
                let actual = kernel.call(&batch).ok().map(|it| it.values().collect::<Vec<_>>());
                assert_eq!(actual, expected.collect(), "{symbol} of {batch:?}");
            }
        }
    }
}

//! Operators on numbers. Integers wrap around.

use thalweg_plan::{Argument, DataType, Result, Value, bail};

use crate::exact::{Operand, Operator, limits};
use crate::registry::{Call, Kernel, Typed, functions, scalar_kernel};
use crate::rows::{each_row, kernel, rows, strictly};

functions! { Scalar:
    /// The sum, difference or product. Integers wrap around.
    "flux_add flux_subtract flux_multiply": "BIGINT, BIGINT -> BIGINT; \
        UBIGINT, UBIGINT -> UBIGINT; DOUBLE, DOUBLE -> DOUBLE", by_name => wrapping;
    /// The quotient or remainder. For integers, a divisor of zero is an error.
    "flux_divide flux_modulo": "BIGINT, BIGINT -> BIGINT; UBIGINT, UBIGINT -> UBIGINT; \
        DOUBLE, DOUBLE -> DOUBLE", by_name, typed_by(division_type) => division;
    /// The negation. Integers wrap around.
    "flux_negate": "BIGINT -> BIGINT; UBIGINT -> UBIGINT; DOUBLE -> DOUBLE" => |call| {
        let wrap = wrapper(call.result);
        if call.result.is_float() { as_in_sql("-", call) } else { rows!(|int: i128| wrap(-int)) }
    };
    /// The first number to the power of the second.
    "flux_power": "DOUBLE, DOUBLE -> DOUBLE" => |call| as_in_sql("pow", call);
    /// The bits shifted. By 64 or more, all are shifted out.
    "flux_shift_left flux_shift_right": "BIGINT, BIGINT -> BIGINT; UBIGINT, UBIGINT -> UBIGINT",
        by_name, can_fail => shift;
}

pub fn as_in_sql(name: &str, call: &Call) -> Result<Kernel> {
    scalar_kernel(name, call.arguments, call.result)
}

/// Cuts an integer to the 64 bits of `ty`.
pub fn wrapper(ty: &DataType) -> impl Fn(i128) -> i128 + Copy + use<> {
    let is_signed = *ty != DataType::UBigInt;
    move |int| if is_signed { (int as i64).into() } else { (int as u64).into() }
}

fn wrapping(call: &Call) -> Result<Kernel> {
    let (symbol, operator, slowly): (_, _, fn(i128, i128) -> i128) = match call.name {
        "flux_add" => ("+", Operator::Add, i128::wrapping_add),
        "flux_subtract" => ("-", Operator::Subtract, i128::wrapping_sub),
        _ => ("*", Operator::Multiply, i128::wrapping_mul),
    };
    if call.result.is_float() {
        return as_in_sql(symbol, call);
    }
    let (limits, wrap) = (limits(call.result), wrapper(call.result));
    kernel(move |batch| {
        let [a, b] = [&batch.columns[0], &batch.columns[1]];
        if let Some(ints) = operator.apply(Operand::of(a), Operand::of(b), batch.rows, limits) {
            return Ok(strictly(ints, batch));
        }
        let (a, b) = (a.ints(), b.ints());
        each_row(batch, |row| Ok(wrap(slowly(a.get(row), b.get(row)))))
    })
}

fn is_positive(argument: &Argument) -> bool {
    matches!(argument.constant, Some(Value::Int(1..)))
}

fn division_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    typed.can_fail = typed.result.is_integer() && !is_positive(&arguments[1]);
    Ok(())
}

fn division(call: &Call) -> Result<Kernel> {
    let wrap = wrapper(call.result);
    match (call.name, call.result.is_float(), is_positive(&call.arguments[1])) {
        ("flux_divide", true, _) => as_in_sql("/", call),
        ("flux_divide", _, true) => as_in_sql("//", call),
        ("flux_divide", ..) => rows!(|a: i128, b: i128| match b {
            0 => bail!(InvalidInput, "cannot divide by zero"),
            _ => wrap(a / b),
        }),
        (_, false, false) => rows!(|a: i128, b: i128| match b {
            0 => bail!(InvalidInput, "cannot mod zero"),
            _ => a % b,
        }),
        _ => as_in_sql("%", call),
    }
}

fn shift(call: &Call) -> Result<Kernel> {
    let (is_left, wrap) = (call.name == "flux_shift_left", wrapper(call.result));
    rows!(|int: i128, bits: i128| match bits {
        ..0 => bail!(InvalidInput, "cannot shift by the negative amount {bits}"),
        _ if is_left => wrap(int << bits.min(64)),
        _ => int >> bits.min(64),
    })
}

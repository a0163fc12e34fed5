//! The arithmetic operators.

use thalweg_plan::{Argument, DataType, MAX_DECIMAL_PRECISION, Result, Value, bail, error};
use thalweg_vector::{Batch, Data, IntRange, Vector, simd};

use crate::exact::{Operand, Operator, divide_in_doubles, is_within, limits, tightened};
use crate::registry::coercion::whole_digits;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{each_row, identity, kernel, rows, strictly};

functions! { Scalar:
    /// The sum.
    "+ add": "INTEGRAL, INTEGRAL -> INTEGRAL; DECIMAL, DECIMAL -> DECIMAL; \
        FLOATING, FLOATING -> FLOATING", can_fail, typed_by(sum_type)
        => |call| binary(call, Operator::Add, |a, b| a + b);
    /// The number itself.
    "+ add": "INTEGRAL -> INTEGRAL; DECIMAL -> DECIMAL; FLOATING -> FLOATING",
        typed_by(same_type) => |_| identity();
    /// The difference.
    "- subtract": "INTEGRAL, INTEGRAL -> INTEGRAL; DECIMAL, DECIMAL -> DECIMAL; \
        FLOATING, FLOATING -> FLOATING", can_fail, typed_by(sum_type)
        => |call| binary(call, Operator::Subtract, |a, b| a - b);
    /// The negation.
    "- subtract": "INTEGRAL -> INTEGRAL; DECIMAL -> DECIMAL; FLOATING -> FLOATING",
        can_fail, typed_by(same_type) => negate;
    /// The product.
    "* multiply": "INTEGRAL, INTEGRAL -> INTEGRAL; DECIMAL, DECIMAL -> DECIMAL; \
        FLOATING, FLOATING -> FLOATING", can_fail, typed_by(product_type)
        => |call| binary(call, Operator::Multiply, |a, b| a * b);
    /// The quotient as a float. Dividing by zero gives an infinity or NaN.
    "/": "FLOATING, FLOATING -> FLOATING" => |call| on_floats(call, |a, b| a / b);
    /// The quotient, which for integers is rounded towards zero. Dividing by zero is an error.
    "// divide": "INTEGRAL, INTEGRAL -> INTEGRAL; FLOATING, FLOATING -> FLOATING",
        can_fail, typed_by(division_type) => quotient;
    /// The remainder, with the sign of the dividend.
    "% mod": "INTEGRAL, INTEGRAL -> INTEGRAL; DECIMAL, DECIMAL -> DECIMAL; \
        FLOATING, FLOATING -> FLOATING", can_fail, typed_by(division_type)
        => remainder;
}

/// For a function whose result has its argument's type. Only an integer's range is lopsided.
pub fn same_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    typed.result = typed.arguments[0].clone();
    typed.can_fail &= typed.result.is_integer();
    Ok(())
}

fn sum_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    match typed.arguments[0] {
        DataType::Decimal { .. } => typed.can_fail = !align_decimals(typed, 1),
        _ => typed.can_fail = typed.result.is_integer(),
    }
    Ok(())
}

/// Brings two decimals to one scale. Says whether the result has room for `carry` more digits.
fn align_decimals(typed: &mut Typed, carry: u8) -> bool {
    let [a, b] = [&typed.arguments[0], &typed.arguments[1]];
    let scale = a.scale().max(b.scale());
    let needed = whole_digits(a).max(whole_digits(b)) + scale + carry;
    let decimal =
        |digits: u8| DataType::Decimal { precision: digits.min(MAX_DECIMAL_PRECISION), scale };
    typed.result = decimal(needed);
    typed.arguments.iter_mut().for_each(|ty| *ty = decimal(whole_digits(ty) + scale));
    needed <= MAX_DECIMAL_PRECISION
}

fn product_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    /// Factors of up to this many digits have a product of no more.
    const SHORT: u8 = 18;
    let [
        DataType::Decimal { precision: p, scale: s },
        DataType::Decimal { precision: q, scale: t },
    ] = typed.arguments[..]
    else {
        typed.can_fail = typed.result.is_integer();
        return Ok(());
    };
    let scale = s + t;
    if scale > MAX_DECIMAL_PRECISION {
        let error = error!(OutOfRange, "the product needs {scale} digits after the point");
        return Err(error.with_hint("a DECIMAL has at most 38; cast a factor to DOUBLE"));
    }
    let most = if p.max(q) <= SHORT && scale < SHORT { SHORT } else { MAX_DECIMAL_PRECISION };
    typed.result = DataType::Decimal { precision: (p + q).min(most), scale };
    typed.can_fail = p + q > most;
    Ok(())
}

fn division_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    if matches!(typed.arguments[0], DataType::Decimal { .. }) && !align_decimals(typed, 0) {
        (typed.arguments, typed.result) = (vec![DataType::Double; 2], DataType::Double);
    }
    typed.can_fail = !matches!(arguments[1].constant, Some(Value::Int(1..)));
    Ok(())
}

fn binary(
    call: &Call,
    operator: Operator,
    on_float: impl Fn(f64, f64) -> f64 + Copy + Send + Sync + 'static,
) -> Result<Kernel> {
    if call.result.is_float() {
        return on_floats(call, on_float);
    }
    let types = [call.ty(0), call.ty(1), call.result.clone()];
    let limits = limits(call.result);
    kernel(move |batch| checked(batch, operator, limits, &types))
}

/// Applies `operator` to two integer vectors. `types` are theirs and the result's.
pub fn checked(
    batch: &Batch,
    operator: Operator,
    limits: IntRange,
    types: &[DataType; 3],
) -> Result<Vector> {
    let [a, b] = [&batch.columns[0], &batch.columns[1]];
    if let Some(ints) = operator.apply(Operand::of(a), Operand::of(b), batch.rows, limits) {
        return Ok(strictly(ints, batch));
    }
    let (a, b) = (a.ints(), b.ints());
    each_row(batch, |row| {
        let (a, b) = (a.get(row), b.get(row));
        operator.checked(a, b).filter(|&int| is_within(int, limits)).ok_or_else(|| {
            let (a, b, symbol) = (Value::Int(a), Value::Int(b), ["+", "-", "*"][operator as usize]);
            let (a, b) = (a.display(&types[0]), b.display(&types[1]));
            error!(OutOfRange, "overflow: {a} {symbol} {b} is out of range for {}", types[2])
        })
    })
}

fn on_floats(
    call: &Call,
    f: impl Fn(f64, f64) -> f64 + Copy + Send + Sync + 'static,
) -> Result<Kernel> {
    let is_single = *call.result == DataType::Float;
    kernel(move |batch| {
        let [a, b] = [&batch.columns[0], &batch.columns[1]];
        let floats = match (a.data(), b.data()) {
            (_, Data::Constant(row)) => {
                let b = row.floats()[0];
                simd::map(&a.floats(), move |a| f(a, b))
            }
            (Data::Constant(row), _) => {
                let a = row.floats()[0];
                simd::map(&b.floats(), move |b| f(a, b))
            }
            _ => simd::zip(&a.floats(), &b.floats(), f),
        };
        Ok(strictly(rounded_if(is_single, floats), batch))
    })
}

/// Rounds the results of a function of FLOATs to single precision.
pub fn rounded_if(is_single: bool, floats: Vec<f64>) -> Vec<f64> {
    if is_single { simd::map(&floats, |float| f64::from(float as f32)) } else { floats }
}

fn negate(call: &Call) -> Result<Kernel> {
    if call.result.is_float() {
        return kernel(|it| Ok(strictly(simd::map(&it.columns[0].floats(), |x| -x), it)));
    }
    let types = [call.ty(0), call.ty(0), call.ty(0)];
    let limits = limits(call.result);
    kernel(move |batch| {
        let zero = Vector::constant(&types[0], &Value::Int(0), batch.rows);
        let operands = Batch::new(vec![zero, batch.columns[0].clone()], batch.rows);
        checked(&operands, Operator::Subtract, limits, &types)
    })
}

fn quotient(call: &Call) -> Result<Kernel> {
    let is_single = *call.result == DataType::Float;
    if !call.result.is_float() {
        return divide_exactly(call, false);
    }
    rows!(|a: f64, b: f64| match b {
        0.0 => bail!(InvalidInput, "division by zero: {a:?} // 0"),
        _ if is_single => f64::from((a / b) as f32),
        _ => a / b,
    })
}

fn remainder(call: &Call) -> Result<Kernel> {
    if call.result.is_float() { on_floats(call, |a, b| a % b) } else { divide_exactly(call, true) }
}

fn divide_exactly(call: &Call, wants_remainder: bool) -> Result<Kernel> {
    let (ty, limits) = (call.result.clone(), limits(call.result));
    let symbol = if wants_remainder { "%" } else { "//" };
    kernel(move |batch| {
        let a = batch.columns[0].ints();
        let divisor = Operand::of(&batch.columns[1]);
        if let Some(quotients) = divide_in_doubles(&a, divisor, f64::trunc) {
            let [quotients_of, dividend] = [&quotients, &*a].map(Operand::Column);
            let remainders = || {
                let multiples =
                    Operator::Multiply.apply(quotients_of, divisor, batch.rows, limits)?;
                Operator::Subtract.apply(dividend, Operand::Column(&multiples), batch.rows, limits)
            };
            if let Some(ints) = if wants_remainder {
                remainders().map(|it| tightened(&it))
            } else {
                Some(quotients)
            } {
                return Ok(strictly(ints, batch));
            }
        }
        let b = batch.columns[1].ints();
        each_row(batch, |row| {
            let (a, b) = (a.get(row), b.get(row));
            if b == 0 {
                let dividend = Value::Int(a).display(&ty).to_string();
                let error = error!(InvalidInput, "division by zero: {dividend} {symbol} 0");
                return Err(error.with_hint("divide by nullif(divisor, 0) to get NULL instead"));
            }
            if wants_remainder && b == -1 {
                return Ok(0);
            }
            let quotient = match (i64::try_from(a), i64::try_from(b)) {
                (Ok(a), Ok(b @ 1..)) => Some((a / b).into()),
                _ => a.checked_div(b).filter(|&int| is_within(int, limits)),
            };
            let Some(quotient) = quotient else {
                bail!(OutOfRange, "overflow: {a} {symbol} {b} is out of range for {ty}");
            };
            Ok(if wants_remainder { a - quotient * b } else { quotient })
        })
    })
}

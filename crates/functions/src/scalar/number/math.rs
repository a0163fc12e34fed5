//! Powers, logarithms, angles and the like. Outside its domain a function gives NaN.

use num_integer::Integer;
use thalweg_plan::{DataType, Result, Value, bail, error};
use thalweg_vector::simd;

use crate::registry::{Kernel, functions};
use crate::rows::{kernel, rows, strictly};
use crate::scalar::general::constant;

functions! { Scalar:
    /// The first number to the power of the second.
    "** ^ pow power": "DOUBLE, DOUBLE -> DOUBLE" => |call| match call.constant(1) {
        Some(Value::Float(2.0)) => {
            kernel(|it| Ok(strictly(simd::map(&it.columns[0].floats(), |x| x * x), it)))
        }
        _ => binary(f64::powf),
    };
    /// The square root.
    "sqrt": "DOUBLE -> DOUBLE"
        => |_| kernel(|it| Ok(strictly(simd::map(&it.columns[0].floats(), f64::sqrt), it)));
    /// The cube root.
    "cbrt": "DOUBLE -> DOUBLE" => |_| unary(f64::cbrt);
    /// The power of e.
    "exp": "DOUBLE -> DOUBLE" => |_| unary(f64::exp);
    /// The natural logarithm.
    "ln": "DOUBLE -> DOUBLE" => |_| unary(f64::ln);
    /// The logarithm to base 10.
    "log10 log": "DOUBLE -> DOUBLE" => |_| unary(f64::log10);
    /// The logarithm of the second number, to the first as base.
    "log": "DOUBLE, DOUBLE -> DOUBLE" => |_| binary(|base, x| x.log10() / base.log10());
    /// The logarithm to base 2.
    "log2": "DOUBLE -> DOUBLE" => |_| unary(f64::log2);
    /// The trigonometric and hyperbolic functions and their inverses, in radians.
    "sin cos tan cot asin acos atan sinh cosh tanh asinh acosh atanh": "DOUBLE -> DOUBLE", by_name
        => |call| unary(trigonometric(call.name));
    /// The angle of the point at y and x.
    "atan2": "DOUBLE, DOUBLE -> DOUBLE" => |_| binary(f64::atan2);
    /// Radians as degrees.
    "degrees": "DOUBLE -> DOUBLE" => |_| unary(f64::to_degrees);
    /// Degrees as radians.
    "radians": "DOUBLE -> DOUBLE" => |_| unary(f64::to_radians);
    /// The ratio of a circle's circumference to its diameter.
    "pi": "-> DOUBLE" => |_| constant(DataType::Double, Value::Float(std::f64::consts::PI));
    /// The gamma function.
    "gamma": "DOUBLE -> DOUBLE" => |_| unary(libm::tgamma);
    /// The logarithm of the gamma function.
    "lgamma": "DOUBLE -> DOUBLE" => |_| unary(libm::lgamma);
    /// The next double after the first, towards the second.
    "nextafter": "DOUBLE, DOUBLE -> DOUBLE" => |_| binary(libm::nextafter);
    /// The quotient, rounded down.
    "fdiv": "DOUBLE, DOUBLE -> DOUBLE" => |_| binary(|a, b| (a / b).floor());
    /// The remainder, with the sign of the divisor.
    "fmod": "DOUBLE, DOUBLE -> DOUBLE" => |_| binary(|a, b| match a % b {
        rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    });
    /// Whether the number is NaN.
    "isnan": "DOUBLE -> BOOLEAN" => |_| rows!(|float: f64| float.is_nan());
    /// Whether the number is infinite.
    "isinf": "DOUBLE -> BOOLEAN" => |_| rows!(|float: f64| float.is_infinite());
    /// Whether the number is neither infinite nor NaN.
    "isfinite": "DOUBLE -> BOOLEAN" => |_| rows!(|float: f64| float.is_finite());
    /// Whether the sign bit is set.
    "signbit": "DOUBLE -> BOOLEAN" => |_| rows!(|float: f64| float.is_sign_negative());
    /// The product of the integers from 1 to this.
    "factorial !__postfix": "INTEGER -> HUGEINT", can_fail
        => |_| rows!(|int: i128| factorial(int)?);
    /// The greatest common divisor.
    "gcd greatest_common_divisor": "BIGINT, BIGINT -> BIGINT", can_fail
        => |_| rows!(|a: i128, b: i128| as_big_int(a.gcd(&b), "gcd")?);
    /// The least common multiple.
    "lcm least_common_multiple": "BIGINT, BIGINT -> BIGINT", can_fail
        => |_| rows!(|a: i128, b: i128| as_big_int(a.lcm(&b), "lcm")?);
    /// A random number from 0 up to 1.
    "random": "-> DOUBLE", volatile
        => |_| kernel(|batch| Ok(Vec::from_iter((0..batch.rows).map(|_| fastrand::f64())).into()));
}

fn unary(f: fn(f64) -> f64) -> Result<Kernel> {
    kernel(move |batch| Ok(strictly(simd::map(&batch.columns[0].floats(), f), batch)))
}

fn binary(f: fn(f64, f64) -> f64) -> Result<Kernel> {
    kernel(move |it| {
        Ok(strictly(simd::zip(&it.columns[0].floats(), &it.columns[1].floats(), f), it))
    })
}

fn trigonometric(name: &str) -> fn(f64) -> f64 {
    match name {
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "cot" => |angle| 1.0 / angle.tan(),
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "asinh" => libm::asinh,
        "acosh" => |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        _ => libm::atanh,
    }
}

fn as_big_int(int: i128, function: &str) -> Result<i64> {
    int.try_into().map_err(|_| error!(OutOfRange, "the {function} is out of range for BIGINT"))
}

fn factorial(int: i128) -> Result<i128> {
    if int < 0 {
        bail!(OutOfRange, "the factorial of the negative number {int} is undefined");
    }
    let product = (2..=int).try_fold(1, i128::checked_mul);
    product.ok_or_else(|| error!(OutOfRange, "the factorial of {int} is out of range for HUGEINT"))
}

//! The part of Flux's `math` package that SQL lacks.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use crate::registry::functions;
use crate::rows::rows;

functions! { Scalar:
    /// The function of that name in Flux's `math` package.
    "flux_erf flux_erfc flux_erfinv flux_erfcinv flux_exp2 flux_expm1 flux_j0 flux_j1 flux_y0 \
        flux_y1 flux_log1p flux_logb flux_roundtoeven": "DOUBLE -> DOUBLE", by_name => |call| {
        let f = unary(call.name);
        rows!(|x: f64| f(x))
    };
    /// The same, of two numbers.
    "flux_copysign flux_dim flux_hypot flux_mmax flux_mmin flux_remainder":
        "DOUBLE, DOUBLE -> DOUBLE", by_name => |call| {
        let f = binary(call.name);
        rows!(|x: f64, y: f64| f(x, y))
    };
    /// The Bessel function of the first or second kind, of this order.
    "flux_jn flux_yn": "BIGINT, DOUBLE -> DOUBLE", by_name, can_fail => |call| {
        let f = if call.name == "flux_jn" { libm::jn } else { libm::yn };
        rows!(|order: i64, x: f64| f(bessel_order(order)?, x))
    };
    /// The number times two to this power.
    "flux_ldexp": "DOUBLE, BIGINT -> DOUBLE"
        => |_| rows!(|x: f64, power: i64| libm::ldexp(x, power.clamp(-4096, 4096) as i32));
    /// Ten to this power.
    "flux_pow10": "BIGINT -> DOUBLE"
        => |_| rows!(|power: i64| format!("1e{power}").parse::<f64>().unwrap_or(f64::NAN));
    /// The number's binary fraction, from a half up to one, or what follows its point.
    "flux_frexp_fraction flux_modf_fraction": "DOUBLE -> DOUBLE", by_name => |call| {
        let f = unary(call.name);
        rows!(|x: f64| f(x))
    };
    /// The binary exponent for a fraction below one or below two, or the sign of its gamma.
    "flux_frexp_exponent flux_ilogb flux_gamma_sign": "DOUBLE -> BIGINT", by_name => |call| {
        let f: fn(f64) -> i32 = match call.name {
            "flux_frexp_exponent" => |x| libm::frexp(x).1,
            "flux_ilogb" => |x| if x.is_nan() { i32::MAX } else { libm::ilogb(x) },
            _ => |x| libm::lgamma_r(x).1,
        };
        rows!(|x: f64| i64::from(f(x)))
    };
    /// The infinity with this sign, which is positive for zero.
    "flux_infinity": "BIGINT -> DOUBLE"
        => |_| rows!(|sign: i64| if sign < 0 { f64::NEG_INFINITY } else { f64::INFINITY });
    /// Whether the number is the infinity with this sign or, for zero, either.
    "flux_is_infinity": "DOUBLE, BIGINT -> BOOLEAN"
        => |_| rows!(|x: f64, sign: i64| x.is_infinite() && (sign == 0 || (sign > 0) == (x > 0.0)));
    /// The bits of a float.
    "flux_float_bits": "DOUBLE -> UBIGINT" => |_| rows!(|x: f64| i128::from(x.to_bits()));
    /// The float with these bits.
    "flux_float_from_bits": "UBIGINT -> DOUBLE" => |_| rows!(|bits: i128| f64::from_bits(bits as u64));
}

fn unary(name: &str) -> fn(f64) -> f64 {
    match name {
        "flux_erf" => libm::erf,
        "flux_erfc" => libm::erfc,
        "flux_erfinv" => inverse_erf,
        "flux_erfcinv" => |x| inverse_erf(1.0 - x),
        "flux_exp2" => f64::exp2,
        "flux_expm1" => f64::exp_m1,
        "flux_j0" => libm::j0,
        "flux_j1" => libm::j1,
        "flux_y0" => libm::y0,
        "flux_y1" => libm::y1,
        "flux_log1p" => f64::ln_1p,
        "flux_logb" => |x| match x {
            0.0 => f64::NEG_INFINITY,
            _ if x.is_finite() => libm::ilogb(x).into(),
            _ => x.abs(),
        },
        "flux_frexp_fraction" => |x| libm::frexp(x).0,
        "flux_modf_fraction" => |x| (x - x.trunc()).copysign(x),
        _ => f64::round_ties_even,
    }
}

fn binary(name: &str) -> fn(f64, f64) -> f64 {
    match name {
        "flux_copysign" => f64::copysign,
        "flux_dim" => |x, y| if x - y <= 0.0 { 0.0 } else { x - y },
        "flux_hypot" => f64::hypot,
        "flux_mmax" => greater,
        "flux_mmin" => |x, y| -greater(-x, -y),
        _ => libm::remainder,
    }
}

/// NaN wins over all but infinity.
fn greater(x: f64, y: f64) -> f64 {
    match x.max(y) {
        f64::INFINITY => f64::INFINITY,
        _ if x.is_nan() || y.is_nan() => f64::NAN,
        _ => std::cmp::max_by(x, y, f64::total_cmp),
    }
}

/// The work grows with the order.
fn bessel_order(order: i64) -> thalweg_plan::Result<i32> {
    const HIGHEST: u64 = 100_000;
    if order.unsigned_abs() > HIGHEST {
        thalweg_plan::bail!(OutOfRange, "the order of a Bessel function can be at most {HIGHEST}");
    }
    Ok(order as i32)
}

/// Winitzki's approximation, refined by Newton's method.
fn inverse_erf(x: f64) -> f64 {
    const SHAPE: f64 = 0.147;
    let target = x.abs();
    if target >= 1.0 {
        return if target == 1.0 { f64::INFINITY.copysign(x) } else { f64::NAN };
    }
    let log = (-target * target).ln_1p();
    let middle = 2.0 / (PI * SHAPE) + log / 2.0;
    let mut root = ((middle * middle - log / SHAPE).sqrt() - middle).max(0.0).sqrt();
    for _ in 0..6 {
        // Near one, only the complement has digits to spare.
        let excess =
            if target > 0.5 { (1.0 - target) - libm::erfc(root) } else { libm::erf(root) - target };
        root -= excess / (FRAC_2_SQRT_PI * (-root * root).exp());
    }
    root.copysign(x)
}

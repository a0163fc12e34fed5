//! The `math` package.

use std::f64::consts;

use thalweg_plan::Result;

use super::{call, kernel};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{self, Constant, Function};
use crate::value::Value;

pub const MEMBERS: &[(&str, Member)] = &[
    ("pi", Constant(|| Value::Float(consts::PI))),
    ("e", Constant(|| Value::Float(consts::E))),
    ("phi", Constant(|| Value::Float(consts::GOLDEN_RATIO))),
    ("sqrt2", Constant(|| Value::Float(consts::SQRT_2))),
    ("sqrte", Constant(|| Value::Float(1.648_721_270_700_128_2))),
    ("sqrtpi", Constant(|| Value::Float(1.772_453_850_905_516))),
    ("sqrtphi", Constant(|| Value::Float(1.272_019_649_514_069))),
    ("ln2", Constant(|| Value::Float(consts::LN_2))),
    ("log2e", Constant(|| Value::Float(consts::LOG2_E))),
    ("ln10", Constant(|| Value::Float(consts::LN_10))),
    ("log10e", Constant(|| Value::Float(consts::LOG10_E))),
    ("maxfloat", Constant(|| Value::Float(f64::MAX))),
    ("smallestNonzeroFloat", Constant(|| Value::Float(f64::from_bits(1)))),
    ("maxint", Constant(|| Value::Int(i64::MAX))),
    ("minint", Constant(|| Value::Int(i64::MIN))),
    ("maxuint", Constant(|| Value::UInt(u64::MAX))),
    ("abs", kernel!("abs", x: float)),
    ("acos", kernel!("acos", x: float)),
    ("acosh", kernel!("acosh", x: float)),
    ("asin", kernel!("asin", x: float)),
    ("asinh", kernel!("asinh", x: float)),
    ("atan", kernel!("atan", x: float)),
    ("atan2", kernel!("atan2", y: float, x: float)),
    ("atanh", kernel!("atanh", x: float)),
    ("cbrt", kernel!("cbrt", x: float)),
    ("ceil", kernel!("ceil", x: float)),
    ("copysign", kernel!("flux_copysign", x: float, y: float)),
    ("cos", kernel!("cos", x: float)),
    ("cosh", kernel!("cosh", x: float)),
    ("dim", kernel!("flux_dim", x: float, y: float)),
    ("erf", kernel!("flux_erf", x: float)),
    ("erfc", kernel!("flux_erfc", x: float)),
    ("erfcinv", kernel!("flux_erfcinv", x: float)),
    ("erfinv", kernel!("flux_erfinv", x: float)),
    ("exp", kernel!("exp", x: float)),
    ("exp2", kernel!("flux_exp2", x: float)),
    ("expm1", kernel!("flux_expm1", x: float)),
    ("float64bits", kernel!("flux_float_bits", f: float)),
    ("float64frombits", kernel!("flux_float_from_bits", b: uint)),
    ("floor", kernel!("floor", x: float)),
    ("gamma", kernel!("gamma", x: float)),
    ("hypot", kernel!("flux_hypot", p: float, q: float)),
    ("ilogb", kernel!("flux_ilogb", x: float)),
    ("isInf", kernel!("flux_is_infinity", f: float, sign: int)),
    ("isNaN", kernel!("isnan", f: float)),
    ("j0", kernel!("flux_j0", x: float)),
    ("j1", kernel!("flux_j1", x: float)),
    ("jn", kernel!("flux_jn", n: int, x: float)),
    ("ldexp", kernel!("flux_ldexp", frac: float, exp: int)),
    ("log", kernel!("ln", x: float)),
    ("log10", kernel!("log10", x: float)),
    ("log1p", kernel!("flux_log1p", x: float)),
    ("log2", kernel!("log2", x: float)),
    ("logb", kernel!("flux_logb", x: float)),
    ("mInf", kernel!("flux_infinity", sign: int)),
    ("mMax", kernel!("flux_mmax", x: float, y: float)),
    ("mMin", kernel!("flux_mmin", x: float, y: float)),
    ("mod", kernel!("flux_modulo", x: float, y: float)),
    ("nextafter", kernel!("nextafter", x: float, y: float)),
    ("pow", kernel!("pow", x: float, y: float)),
    ("pow10", kernel!("flux_pow10", n: int)),
    ("remainder", kernel!("flux_remainder", x: float, y: float)),
    ("round", kernel!("round", x: float)),
    ("roundtoeven", kernel!("flux_roundtoeven", x: float)),
    ("signbit", kernel!("signbit", x: float)),
    ("sin", kernel!("sin", x: float)),
    ("sinh", kernel!("sinh", x: float)),
    ("sqrt", kernel!("sqrt", x: float)),
    ("tan", kernel!("tan", x: float)),
    ("tanh", kernel!("tanh", x: float)),
    ("trunc", kernel!("trunc", x: float)),
    ("y0", kernel!("flux_y0", x: float)),
    ("y1", kernel!("flux_y1", x: float)),
    ("yn", kernel!("flux_yn", n: int, x: float)),
    ("NaN", Function(|_, _| Ok(Value::Float(f64::NAN)))),
    (
        "frexp",
        Function(|cx, args| {
            pair(cx, args, "f", [("frac", "flux_frexp_fraction"), ("exp", "flux_frexp_exponent")])
        }),
    ),
    (
        "lgamma",
        Function(|cx, args| {
            pair(cx, args, "x", [("lgamma", "lgamma"), ("sign", "flux_gamma_sign")])
        }),
    ),
    (
        "modf",
        Function(|cx, args| {
            pair(cx, args, "f", [("int", "trunc"), ("frac", "flux_modf_fraction")])
        }),
    ),
    ("sincos", Function(|cx, args| pair(cx, args, "x", [("sin", "sin"), ("cos", "cos")]))),
];

/// A record of two fields, each from its kernel.
fn pair(
    cx: &Interpreter,
    args: &Arguments,
    name: &str,
    fields: [(&str, &str); 2],
) -> Result<Value> {
    let [first, second] = fields.map(|(_, kernel)| call(cx, kernel, args, &[(name, "float")]));
    Ok(Value::record([(fields[0].0, first?), (fields[1].0, second?)]))
}

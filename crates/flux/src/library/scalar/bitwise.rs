//! The `bitwise` package.

use thalweg_plan::Result;

use super::{call, kernel, typed};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{self, Function};
use crate::value::Value;

pub const MEMBERS: &[(&str, Member)] = &[
    ("sand", kernel!("&", a: int, b: int)),
    ("sor", kernel!("|", a: int, b: int)),
    ("sxor", kernel!("xor", a: int, b: int)),
    ("snot", kernel!("~", a: int)),
    ("sclear", Function(|cx, args| clear(cx, args, "int"))),
    ("slshift", kernel!("flux_shift_left", a: int, b: int)),
    ("srshift", kernel!("flux_shift_right", a: int, b: int)),
    ("uand", kernel!("&", a: uint, b: uint)),
    ("uor", kernel!("|", a: uint, b: uint)),
    ("uxor", kernel!("xor", a: uint, b: uint)),
    ("unot", kernel!("~", a: uint)),
    ("uclear", Function(|cx, args| clear(cx, args, "uint"))),
    ("ulshift", kernel!("flux_shift_left", a: uint, b: uint)),
    ("urshift", kernel!("flux_shift_right", a: uint, b: uint)),
];

fn clear(cx: &Interpreter, args: &Arguments, ty: &str) -> Result<Value> {
    cx.kernel("&", &[typed(args, "a", ty)?, call(cx, "~", args, &[("b", ty)])?])
}

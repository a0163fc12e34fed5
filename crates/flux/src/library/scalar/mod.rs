//! The packages of functions on single values. Nearly all are calls of the engine's kernels, and
//! so serve compiled row functions as well as the interpreter.

mod bitwise;
mod convert;
mod date;
mod dict;
mod json;
mod math;
mod strings;

use thalweg_plan::{Result, error};

use super::Package;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::value::Value;

pub const PACKAGES: &[Package] = &[
    Package { path: "universe", members: convert::CONVERSIONS },
    Package { path: "types", members: convert::TYPES },
    Package { path: "math", members: math::MEMBERS },
    Package { path: "strings", members: strings::STRINGS },
    Package { path: "regexp", members: strings::REGEXP },
    Package { path: "date", members: date::DATE },
    Package { path: "timezone", members: date::TIMEZONE },
    Package { path: "experimental", members: date::EXPERIMENTAL },
    Package { path: "experimental/date/boundaries", members: date::BOUNDARIES },
    Package { path: "bitwise", members: bitwise::MEMBERS },
    Package { path: "experimental/bitwise", members: bitwise::MEMBERS },
    Package { path: "dict", members: dict::MEMBERS },
    Package { path: "json", members: json::JSON },
    Package { path: "experimental/json", members: json::EXPERIMENTAL },
];

/// The member that passes these arguments, which must have these types, to a kernel.
macro_rules! kernel {
    ($kernel:literal $(, $name:ident: $ty:ident)*) => {
        $crate::library::Member::Function(|cx, args| {
            super::call(cx, $kernel, args, &[$((stringify!($name), stringify!($ty))),*])
        })
    };
}
use kernel;

fn call(
    cx: &Interpreter,
    kernel: &str,
    args: &Arguments,
    parameters: &[(&str, &str)],
) -> Result<Value> {
    let values = parameters.iter().map(|(name, ty)| typed(args, name, ty));
    cx.kernel(kernel, &values.collect::<Result<Vec<_>>>()?)
}

/// An argument of the type with this name, or null. A kernel would convert another type, as SQL
/// does and Flux does not.
fn typed(args: &Arguments, name: &str, ty: &str) -> Result<Value> {
    let value = args.required(name)?;
    match value.type_name() {
        found if found == ty || found == "null" => Ok(value),
        found => Err(error!(InvalidInput, "argument {name}: expected {ty} but found {found}")),
    }
}

//! Conversions between the basic types, and the `types` package.

use thalweg_plan::{DataType, Error, Result, error};

use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{self, Function};
use crate::value::{
    Duration, TIME, Value, duration_type, is_column_type, not_compilable, type_name,
};

pub const CONVERSIONS: &[(&str, Member)] = &[
    ("bool", Function(|cx, args| convert(cx, args.required("v")?, DataType::Boolean))),
    ("int", Function(|cx, args| convert(cx, args.required("v")?, DataType::BigInt))),
    ("uint", Function(|cx, args| convert(cx, args.required("v")?, DataType::UBigInt))),
    ("float", Function(|cx, args| convert(cx, args.required("v")?, DataType::Double))),
    ("string", Function(|cx, args| convert(cx, args.required("v")?, DataType::Varchar))),
    ("time", Function(|cx, args| convert(cx, args.required("v")?, TIME))),
    ("duration", Function(to_duration)),
    ("bytes", Function(to_bytes)),
];

pub const TYPES: &[(&str, Member)] = &[
    ("isType", Function(|cx, args| is_any(cx, args, &[&args.string("type")?]))),
    ("isNumeric", Function(|cx, args| is_any(cx, args, &["int", "uint", "float"]))),
    ("isBool", Function(|cx, args| is_any(cx, args, &["bool"]))),
    ("isDuration", Function(|cx, args| is_any(cx, args, &["duration"]))),
    ("isFloat", Function(|cx, args| is_any(cx, args, &["float"]))),
    ("isInt", Function(|cx, args| is_any(cx, args, &["int"]))),
    ("isRegexp", Function(|cx, args| is_any(cx, args, &["regexp"]))),
    ("isString", Function(|cx, args| is_any(cx, args, &["string"]))),
    ("isTime", Function(|cx, args| is_any(cx, args, &["time"]))),
    ("isUInt", Function(|cx, args| is_any(cx, args, &["uint"]))),
];

/// A twelfth of a year of 365.25 days, in nanoseconds.
const MONTH: i64 = 2_629_800_000_000_000;

fn impossible(value: &Value, target: &str) -> Error {
    match value {
        Value::Varying(..) => not_compilable(),
        _ => error!(Conversion, "cannot convert {} to {target}", value.type_name()),
    }
}

fn convert(cx: &Interpreter, value: Value, target: DataType) -> Result<Value> {
    let (from, to) = (value.type_name(), type_name(&target));
    let value = match (&value, from, to) {
        (Value::Null(_), ..) => return Ok(Value::Null(target)),
        _ if from == to => return Ok(value),
        (Value::Duration(duration), _, "string") => Value::string(duration.to_string()),
        (Value::Duration(Duration { months, nanos }), _, "int" | "uint") => {
            Value::Int(months.wrapping_mul(MONTH).wrapping_add(*nanos))
        }
        (_, "bytes", "string") => value,
        (_, "time", "float" | "bool") | (_, "float" | "bool", "time") | (_, "regexp", _) => {
            return Err(impossible(&value, to));
        }
        _ if is_column_type(&value.ty()) => value,
        _ => return Err(impossible(&value, to)),
    };
    cx.kernel(&format!("flux_{to}"), &[value])
}

fn to_duration(_: &Interpreter, args: &Arguments) -> Result<Value> {
    let value = args.required("v")?;
    Ok(Value::Duration(match &value {
        Value::Null(_) => return Ok(Value::Null(duration_type())),
        Value::Duration(duration) => *duration,
        Value::Int(nanos) => Duration { months: 0, nanos: *nanos },
        Value::UInt(nanos) => Duration { months: 0, nanos: nanos.cast_signed() },
        Value::String(text) => text.parse().map_err(|_| {
            error!(Conversion, "cannot convert string {text:?} to duration due to invalid syntax")
        })?,
        _ => return Err(impossible(&value, "duration")),
    }))
}

fn to_bytes(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let value = args.required("v")?;
    match value.type_name() {
        "string" => cx.kernel("encode", &[value]),
        "bytes" => Ok(value),
        _ => Err(impossible(&value, "bytes")),
    }
}

/// The answer comes from the column's type alone, so that it can guard what only that type allows.
fn is_any(_: &Interpreter, args: &Arguments, names: &[&str]) -> Result<Value> {
    let name = args.required("v")?.type_name();
    Ok(Value::Bool(name != "null" && names.contains(&name)))
}

//! The universe's plain values and functions, and the packages that ask about the run.

use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use thalweg_flux_syntax::ast::BinaryOp;
use thalweg_plan::{DataType, Result, bail};

use super::Member::{Constant, Function, Tables};
use super::Package;
use super::tables::{FOREVER, SECOND, strings};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::lower::Part;
use crate::script::DEFAULT_RESULT;
use crate::value::{self, Duration, Record, Stream, Value, is_column_type, is_script_error};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            ("true", Constant(|| Value::Bool(true))),
            ("false", Constant(|| Value::Bool(false))),
            ("inf", Constant(|| Value::Duration(FOREVER))),
            ("now", Function(|cx, _| Ok(Value::Time(cx.host.now())))),
            ("location", Constant(utc)),
            ("today", Function(today)),
            ("yield", Function(yield_result)),
            (
                "contains",
                Function(|cx, args| {
                    contains(cx, &args.get::<Rc<_>>("set")?, args.required("value")?)
                }),
            ),
            ("len", Function(len)),
            ("length", Function(length)),
            ("display", Function(|_, args| Ok(Value::string(args.known("v")?.to_string())))),
            ("die", Function(|_, args| bail!(InvalidInput, "{}", args.string("msg")?))),
        ],
    },
    Package { path: "system", members: &[("time", Function(system_time))] },
    Package {
        path: "runtime",
        members: &[("version", Function(|_, _| Ok(Value::string(env!("CARGO_PKG_VERSION")))))],
    },
    Package {
        path: "experimental",
        members: &[
            (
                "objectKeys",
                Function(|_, args| Ok(strings(args.get::<Rc<Record>>("o")?.keys().cloned()))),
            ),
            ("catch", Function(catch)),
            ("chain", Tables(chain)),
        ],
    },
    Package {
        path: "experimental/record",
        members: &[
            ("any", Constant(|| Value::Record(Rc::default()))),
            ("get", Function(get_field)),
        ],
    },
];

fn utc() -> Value {
    Value::record([
        ("zone", Value::string("UTC")),
        ("offset", Value::Duration(Duration::default())),
    ])
}

fn today(cx: &Interpreter, _: &Arguments) -> Result<Value> {
    let day = Value::Duration(Duration { months: 0, nanos: 86_400 * SECOND.nanos });
    cx.call_member(
        "date",
        "truncate",
        Arguments::of([("t", Value::Time(cx.now()?)), ("unit", day)]),
    )
}

fn system_time(cx: &Interpreter, _: &Arguments) -> Result<Value> {
    cx.refuse_while_compiling()?;
    Ok(Value::Time(
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i64
    ))
}

pub fn yield_result(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    cx.refuse_while_compiling()?;
    let stream: Stream = args.input("tables")?;
    cx.yields.borrow_mut().push((
        args.string_or("name", DEFAULT_RESULT)?,
        stream.clone(),
        args.span,
    ));
    Ok(Value::Stream(stream))
}

/// Null is in no set.
pub fn contains(cx: &Interpreter, set: &Rc<[Value]>, value: Value) -> Result<Value> {
    let (ir, ty) = (&cx.ir, value.ty());
    let is_plain = |it: &Value| it.is_known() && it.ty() == ty && !it.is_null();
    if let Value::Varying(input, _) = value
        && is_column_type(&ty)
        && set.iter().all(|it| is_plain(it) && !it.as_float().is_some_and(f64::is_nan))
        && !set.is_empty()
    {
        let list = set.iter().map(|it| ir.scalar(it)).collect::<Result<_>>()?;
        return Ok(ir.value(ir.and(vec![ir.has_value(input), ir.is_in(input, list)])));
    }
    let mut tests = Vec::new();
    for member in set.iter() {
        match cx.binary(BinaryOp::Equal, value.clone(), member.clone())? {
            Value::Bool(true) => return Ok(Value::Bool(true)),
            Value::Varying(test, _) => tests.push(ir.coalesce(test, ir.truth(false))),
            _ => {}
        }
    }
    Ok(if tests.is_empty() { Value::Bool(false) } else { ir.value(ir.or(tests)) })
}

pub fn length(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    match args.input("arr")? {
        Value::Array(items) => Ok(Value::Int(items.len() as i64)),
        Value::Dict(entries) => Ok(Value::Int(entries.len() as i64)),
        list @ Value::Varying(..) if list.ty().element().is_some() => cx.kernel("len", &[list]),
        other => Err(other.mismatch("an array")),
    }
}

fn len(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    match args.input::<Value>("v")? {
        Value::Record(fields) => Ok(Value::Int(fields.len() as i64)),
        text if text.ty() == DataType::Varchar => cx.kernel("length", &[text]),
        other => length(cx, &Arguments::of([("arr", other)])),
    }
}

fn catch(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    /// Flux's code for an invalid argument or input.
    const INVALID: u64 = 3;
    cx.refuse_while_compiling()?;
    let [value, code, message] = match cx.call_back(&args.get::<value::Function>("fn")?, []) {
        Ok(value) => [value, Value::Null(Value::UInt(0).ty()), Value::Null(Value::string("").ty())],
        Err(error) if is_script_error(&error) => {
            [Value::NULL, Value::UInt(INVALID), Value::string(error.message())]
        }
        Err(error) => return Err(error),
    };
    Ok(Value::record([("value", value), ("code", code), ("msg", message)]))
}

/// Runs `first` to its end, and only then opens the sources of `second`.
fn chain(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    for part in args.get::<Stream>("first")?.parts(cx)? {
        cx.for_each_table(&part, |_| Ok(()))?;
    }
    args.get::<Stream>("second")?.parts(cx)
}

fn get_field(_: &Interpreter, args: &Arguments) -> Result<Value> {
    let found = args.get::<Rc<Record>>("r")?.get(&args.string("key")?).cloned();
    found.map_or_else(|| args.required("default"), Ok)
}

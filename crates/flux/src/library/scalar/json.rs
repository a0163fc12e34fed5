//! The `json` and `experimental/json` packages.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;
use serde_json::Value as Json;
use thalweg_plan::{Error, Result, bail, error, with_stack};

use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{self, Function};
use crate::value::{Value, time_text};

pub const JSON: &[(&str, Member)] = &[(
    "encode",
    Function(|_, args| Ok(Value::Bytes(encode(&args.known("v")?)?.as_bytes().into()))),
)];

pub const EXPERIMENTAL: &[(&str, Member)] = &[("parse", Function(parse))];

fn encode(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Null(_) => "null".into(),
        Value::Float(float) if !float.is_finite() => {
            bail!(InvalidInput, "json: unsupported value: {value}")
        }
        Value::Float(float) if float.abs() >= 1e21 => format!("{float:e}").replace('e', "e+"),
        Value::Float(float) if float.abs() < 1e-6 && *float != 0.0 => format!("{float:e}"),
        Value::Bool(_) | Value::Int(_) | Value::UInt(_) | Value::Float(_) => value.to_string(),
        Value::String(text) | Value::Regexp(text) => quoted(text),
        Value::Bytes(bytes) => quoted(&STANDARD.encode(bytes)),
        Value::Time(nanos) => quoted(&time_text(*nanos)),
        Value::Duration(duration) => quoted(&duration.to_string()),
        Value::Array(items) => {
            let items: Vec<_> = with_stack(|| items.iter().map(encode).try_collect())?;
            format!("[{}]", items.join(","))
        }
        Value::Record(fields) => object(fields.iter().map(|(name, it)| (name.to_string(), it)))?,
        Value::Dict(entries) => object(entries.iter().map(|(key, it)| (key.to_string(), it)))?,
        Value::Stream(_) => {
            let error = error!(InvalidInput, "got table stream instead of array");
            return Err(error.with_hint("take values out with findRecord() or findColumn()"));
        }
        _ => bail!(InvalidInput, "cannot encode a {} value", value.type_name()),
    })
}

fn object<'a>(members: impl Iterator<Item = (String, &'a Value)>) -> Result<String> {
    let sorted = members.sorted_by(|a, b| a.0.cmp(&b.0));
    let texts = sorted.map(|(name, value)| Ok(format!("{}:{}", quoted(&name), encode(value)?)));
    Ok(format!("{{{}}}", with_stack(|| texts.collect::<Result<Vec<_>>>())?.join(",")))
}

/// Official Flux also escapes what means something in HTML.
fn quoted(text: &str) -> String {
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(Json::from(text).to_string(), escape)
}

fn parse(_: &Interpreter, args: &Arguments) -> Result<Value> {
    match args.required("data")? {
        Value::Bytes(bytes) => {
            serde_json::from_slice(&bytes).map(decode).map_err(Error::invalid_json)
        }
        other => Err(other.mismatch("bytes")),
    }
}

/// Every number is a float.
fn decode(json: Json) -> Value {
    match json {
        Json::Null => Value::NULL,
        Json::Bool(truth) => Value::Bool(truth),
        Json::Number(number) => Value::float_or_null(number.as_f64()),
        Json::String(text) => Value::string(text),
        Json::Array(items) => Value::array(items.into_iter().map(decode)),
        Json::Object(members) => {
            Value::record(members.into_iter().map(|(name, it)| (name, decode(it))))
        }
    }
}

//! Values as `display` shows them.

use std::fmt::{self, Display, Formatter};

use chrono::{DateTime, SecondsFormat};
use itertools::Itertools;
use thalweg_plan::with_stack;

use super::Value;

/// A time in RFC 3339, with no more digits than it needs.
pub fn time_text(nanos: i64) -> String {
    let text = full_time_text(nanos);
    format!("{}Z", text.trim_end_matches('Z').trim_end_matches('0').trim_end_matches('.'))
}

fn full_time_text(nanos: i64) -> String {
    DateTime::from_timestamp_nanos(nanos).to_rfc3339_opts(SecondsFormat::Nanos, true)
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        with_stack(|| self.show(f))
    }
}

impl Value {
    fn show(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null(_) => f.write_str("<null>"),
            Value::Bool(truth) => truth.fmt(f),
            Value::Int(int) => int.fmt(f),
            Value::UInt(int) => int.fmt(f),
            Value::Float(float) if float.is_infinite() => {
                f.write_str(if *float > 0.0 { "+Inf" } else { "-Inf" })
            }
            Value::Float(float) => float.fmt(f),
            Value::String(text) | Value::Regexp(text) => f.write_str(text),
            Value::Bytes(bytes) => {
                write!(f, "0x{:02x}", bytes.iter().format(""))
            }
            Value::Time(nanos) => f.write_str(&full_time_text(*nanos)),
            Value::Duration(duration) => duration.fmt(f),
            Value::Array(items) => list(f, "[]", items.iter().map(Value::to_string).collect()),
            Value::Record(fields) => {
                let sorted = fields.iter().sorted_by_key(|(name, _)| *name);
                list(f, "{}", sorted.map(|(name, value)| format!("{name}: {value}")).collect())
            }
            Value::Dict(entries) if entries.is_empty() => f.write_str("[:]"),
            Value::Dict(entries) => list(
                f,
                "[]",
                entries.iter().map(|(key, value)| format!("{key}: {value}")).collect(),
            ),
            other => write!(f, "<{}>", other.type_name()),
        }
    }
}

/// More than three items take a line each.
fn list(f: &mut Formatter<'_>, brackets: &str, items: Vec<String>) -> fmt::Result {
    let (open, close) = brackets.split_at(1);
    if items.len() <= 3 {
        return write!(f, "{open}{}{close}", items.join(", "));
    }
    let lines = items.join(",\n").replace('\n', "\n    ");
    write!(f, "{open}\n    {lines}\n{close}")
}

//! Writes values of any type as JSON.

use std::fmt::Write;

use thalweg_plan::{DataType, Value};

use super::Json;
use crate::registry::coercion::is_unnamed;
use crate::rows::as_text;

pub fn write_json(out: &mut String, value: &Value, ty: &DataType) {
    match (value, ty) {
        (Value::Null, _) => out.push_str("null"),
        (Value::Bytes(text), DataType::Json) => out.push_str(as_text(&Json::new(text).compact())),
        (Value::Bytes(text), DataType::Varchar) => write_string(out, as_text(text)),
        (Value::Float(float), _) => write_number(out, *float),
        (Value::Int(int), DataType::Decimal { precision: ..=15, scale }) => {
            write_number(out, *int as f64 / 10_f64.powi((*scale).into()));
        }
        (Value::Int(_), _) if ty.is_numeric() || *ty == DataType::Boolean => {
            _ = write!(out, "{}", value.display(ty));
        }
        (Value::List(items), DataType::List(element)) => {
            write_members(out, false, items.iter().map(|item| (None, item, &**element)));
        }
        (Value::List(entries), DataType::Map(key, value)) => {
            let members = entries.iter().filter_map(|entry| match entry {
                Value::Struct(pair) => {
                    Some((Some(pair[0].display(key).to_string()), &pair[1], &**value))
                }
                _ => None,
            });
            write_members(out, true, members);
        }
        (Value::Struct(values), DataType::Struct(fields)) => {
            let is_object = !is_unnamed(fields) || fields.is_empty();
            let members = fields
                .iter()
                .zip(&**values)
                .map(|(field, value)| (is_object.then(|| field.name.clone()), value, &field.ty));
            write_members(out, is_object, members);
        }
        _ => write_string(out, &value.display(ty).to_string()),
    }
}

fn write_members<'a>(
    out: &mut String,
    is_object: bool,
    members: impl Iterator<Item = (Option<String>, &'a Value, &'a DataType)>,
) {
    out.push(if is_object { '{' } else { '[' });
    for (position, (key, value, ty)) in members.enumerate() {
        out.push_str(if position > 0 { "," } else { "" });
        if let Some(key) = key {
            write_string(out, &key);
            out.push(':');
        }
        write_json(out, value, ty);
    }
    out.push(if is_object { '}' } else { ']' });
}

pub fn write_string(out: &mut String, text: &str) {
    if text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        out.extend(["\"", text, "\""]);
    } else {
        _ = write!(out, "{}", serde_json::Value::from(text));
    }
}

pub fn write_number(out: &mut String, float: f64) {
    _ = match float.abs() {
        size if size.is_nan() => write!(out, "NaN"),
        f64::INFINITY => write!(out, "{}Infinity", if float < 0.0 { "-" } else { "" }),
        0.0 | 1e-6..1e21 if float.fract() == 0.0 => write!(out, "{float}.0"),
        1e-6..1e21 => write!(out, "{float}"),
        _ => write!(out, "{float:e}"),
    };
}

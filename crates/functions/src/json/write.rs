//! Writes values of any type as JSON.

use std::fmt::Write;

use thalweg_plan::{DataType, write_int};
use thalweg_vector::{Data, Vector};

use super::Json;
use crate::registry::coercion::is_unnamed;
use crate::rows::as_text;

/// Writes one row of a vector.
pub fn write_json(out: &mut String, vector: &Vector, row: usize, ty: &DataType) {
    match (vector.data(), ty) {
        _ if !vector.is_valid(row) => out.push_str("null"),
        (Data::Constant(only), _) => write_json(out, only, 0, ty),
        (Data::Strings(strings), DataType::Varchar | DataType::Json) => {
            write_text(out, strings.get(row), ty)
        }
        (Data::Dictionary(it), DataType::Varchar | DataType::Json) => {
            write_text(out, it.entries.get(it.codes.get(row) as usize), ty);
        }
        (Data::Floats(floats), _) => write_number(out, floats[row]),
        (Data::Ints(ints), DataType::Decimal { precision: ..=15, scale }) => {
            write_number(out, ints.get(row) as i64 as f64 / 10_f64.powi((*scale).into()));
        }
        (Data::Ints(ints), _) if ty.is_numeric() || *ty == DataType::Boolean => {
            _ = write_int(out, ints.get(row), ty);
        }
        (Data::Lists(lists), DataType::List(element)) => {
            write_joined(out, "[]", lists.range(row), |out, at| {
                write_json(out, &lists.elements, at, element)
            });
        }
        (Data::Lists(lists), DataType::Map(key, value)) => {
            let entries = lists.elements.slice(lists.range(row)).fields().into_owned();
            write_joined(out, "{}", 0..entries[0].len(), |out, at| {
                write_key(out, &entries[0].value(at).display(key).to_string());
                write_json(out, &entries[1], at, value);
            });
        }
        (Data::Struct(members), DataType::Struct(fields)) => {
            let is_object = !is_unnamed(fields) || fields.is_empty();
            write_joined(out, if is_object { "{}" } else { "[]" }, 0..fields.len(), |out, at| {
                if is_object {
                    write_key(out, &fields[at].name);
                }
                write_json(out, &members[at], row, &fields[at].ty);
            });
        }
        _ => write_string(out, &vector.value(row).display(ty).to_string()),
    }
}

fn write_text(out: &mut String, text: &[u8], ty: &DataType) {
    match ty {
        DataType::Json => out.push_str(as_text(&Json::new(text).compact())),
        _ => write_string(out, as_text(text)),
    }
}

fn write_joined(
    out: &mut String,
    brackets: &str,
    items: std::ops::Range<usize>,
    write: impl Fn(&mut String, usize),
) {
    out.push_str(&brackets[..1]);
    for item in items.clone() {
        if item > items.start {
            out.push(',');
        }
        write(out, item);
    }
    out.push_str(&brackets[1..]);
}

fn write_key(out: &mut String, key: &str) {
    write_string(out, key);
    out.push(':');
}

pub fn write_string(out: &mut String, text: &str) {
    let is_special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    if text.bytes().fold(false, |any, byte| any | is_special(byte)) {
        _ = write!(out, "{}", serde_json::Value::from(text));
    } else {
        out.push('"');
        out.push_str(text);
        out.push('"');
    }
}

pub fn write_number(out: &mut String, float: f64) {
    _ = match float.abs() {
        size if size.is_nan() => write!(out, "NaN"),
        f64::INFINITY => write!(out, "{}Infinity", if float < 0.0 { "-" } else { "" }),
        0.0 | 1e-4..1e16 => thalweg_plan::write_float(out, float, &DataType::Double),
        1e-6..1e21 if float.fract() == 0.0 => write!(out, "{float}.0"),
        1e-6..1e21 => write!(out, "{float}"),
        _ => write!(out, "{float:e}"),
    };
}

//! Splits the text of a list, struct or map into the texts of its members.

use std::sync::Arc;

use thalweg_plan::{DataType, Field, Value};
use thalweg_vector::Vector;

use super::Conversion;
use crate::registry::coercion::find_field;
use crate::rows::as_text;

/// The conversion from text to a type of the same shape whose members are text, and that type.
pub fn splitter(to: &DataType) -> (Conversion, DataType) {
    let text = || Arc::new(DataType::Varchar);
    let shape = match to {
        DataType::Struct(fields) => DataType::Struct(
            fields.iter().map(|it| Field::new(&it.name, DataType::Varchar)).collect(),
        ),
        DataType::Map(..) => DataType::Map(text(), text()),
        _ => DataType::List(text()),
    };
    let ty = shape.clone();
    let convert = move |vector: &Vector| {
        let strings = vector.strings();
        let split = strings.iter().map(|text| split(as_text(text).trim_ascii(), &ty));
        let values: Vec<Value> = split.map(|value| value.unwrap_or(Value::Null)).collect();
        Ok(Vector::from_values(&ty, &values).with_validity(vector.validity()))
    };
    (Box::new(convert), shape)
}

fn split(text: &str, ty: &DataType) -> Option<Value> {
    let items = |open: char, close: char| {
        let inner = text.strip_prefix(open)?.strip_suffix(close)?;
        if inner.trim_ascii().is_empty() {
            Some(Vec::new())
        } else {
            split_at(inner, b',', usize::MAX)
        }
    };
    let pair = |item, separator| match split_at(item, separator, 2)?[..] {
        [key, value] => Some([member(key), member(value)]),
        _ => None,
    };
    match ty {
        DataType::Struct(fields) if text.starts_with('(') => {
            let items = items('(', ')').filter(|items| items.len() == fields.len())?;
            Some(Value::Struct(items.into_iter().map(member).collect()))
        }
        DataType::Struct(fields) => {
            let mut members = vec![Value::Null; fields.len()];
            for item in items('{', '}')? {
                let [name, value] = pair(item, b':')?;
                members[find_field(fields, name.as_str()?)?] = value;
            }
            Some(Value::Struct(members.into()))
        }
        DataType::Map(..) => {
            let entry = |item| Some(Value::Struct(pair(item, b'=')?.into()));
            items('{', '}')?.into_iter().map(entry).collect::<Option<_>>().map(Value::List)
        }
        _ => Some(Value::List(items('[', ']')?.into_iter().map(member).collect())),
    }
}

/// At most `limit` parts, between separators that are outside quotes and brackets.
fn split_at(text: &str, separator: u8, limit: usize) -> Option<Vec<&str>> {
    let (mut parts, mut start, mut depth, mut quote) = (Vec::new(), 0, 0_usize, None);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, quote) {
            (b'\\', Some(_)) => _ = bytes.next(),
            (_, Some(open)) => quote = quote.filter(|_| byte != open),
            (b'\'' | b'"', None) => quote = Some(byte),
            (b'[' | b'{' | b'(', None) => depth += 1,
            (b']' | b'}' | b')', None) => depth = depth.checked_sub(1)?,
            _ if byte == separator && depth == 0 && parts.len() + 1 < limit => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    (depth == 0 && quote.is_none()).then_some(parts)
}

/// A member without its quotes. One that is itself nested keeps those of its own members.
fn member(text: &str) -> Value {
    let text = text.trim_ascii();
    if text.eq_ignore_ascii_case("null") {
        return Value::Null;
    }
    if text.starts_with(['[', '{', '(']) {
        return Value::text(text);
    }
    let (mut plain, mut quote, mut chars) = (String::new(), None, text.chars());
    while let Some(next) = chars.next() {
        match (next, quote) {
            ('\\', Some(_)) => plain.extend(chars.next()),
            ('\'' | '"', None) => quote = Some(next),
            _ if quote == Some(next) => quote = None,
            _ => plain.push(next),
        }
    }
    Value::text(&plain)
}

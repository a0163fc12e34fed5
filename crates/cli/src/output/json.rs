//! JSON, with an object for each row.

use std::io::{self, Write};

use thalweg::{DataType, Field};

use super::{Batches, PrintError, Printed, any_byte};

pub fn write_array(out: &mut impl Write, columns: &[Field], batches: Batches) -> Printed {
    out.write_all(b"[")?;
    write_objects(out, columns, batches, ["", ",\n"])?;
    Ok(out.write_all(b"]\n")?)
}

pub fn write_lines(out: &mut impl Write, columns: &[Field], batches: Batches) -> Printed {
    let has_rows = write_objects(out, columns, batches, ["", "\n"])?;
    Ok(out.write_all(if has_rows { b"\n" } else { b"" })?)
}

/// `opening` goes before the first row. Returns whether there was any.
pub fn write_objects(
    out: &mut impl Write,
    columns: &[Field],
    batches: Batches,
    [opening, between]: [&str; 2],
) -> Result<bool, PrintError> {
    let keys = distinct_keys(columns);
    let (mut text, mut has_rows) = (Vec::new(), false);
    for batch in batches {
        let batch = batch?;
        text.clear();
        for row in 0..batch.len() {
            let before = if std::mem::replace(&mut has_rows, true) { between } else { opening };
            text.extend_from_slice(before.as_bytes());
            text.push(b'{');
            for ((key, column), cell) in keys.iter().zip(columns).zip(batch.row_bytes(row)) {
                text.extend_from_slice(key.as_bytes());
                push_value(&mut text, cell, &column.ty)?;
                text.push(b',');
            }
            text.pop();
            text.push(b'}');
        }
        out.write_all(&text)?;
    }
    Ok(has_rows)
}

/// Each column's `"name":`. A repeated name is numbered, as most readers would drop one value.
fn distinct_keys(columns: &[Field]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for column in columns {
        let mut name = column.name.clone();
        for number in 1.. {
            let is_anothers = number > 1 && columns.iter().any(|other| other.name == name);
            if !names.contains(&name) && !is_anothers {
                break;
            }
            name = format!("{}_{number}", column.name);
        }
        names.push(name);
    }
    names.into_iter().map(|name| format!("{}:", serde_json::Value::String(name))).collect()
}

fn push_value(text: &mut Vec<u8>, cell: Option<&[u8]>, ty: &DataType) -> io::Result<()> {
    let Some(cell) = cell else { return text.write_all(b"null") };
    match ty {
        DataType::Json | DataType::List(_) | DataType::Struct(_) | DataType::Map(..) => {
            push_nested(text, cell);
            Ok(())
        }
        DataType::Boolean => text.write_all(cell),
        // JSON has no number for inf or nan.
        _ if ty.is_numeric() && cell.last().is_some_and(u8::is_ascii_digit) => match cell {
            // A decimal that has no room for a whole digit prints none.
            [b'.', ..] => text.write_all(&[b"0", cell].concat()),
            [b'-', b'.', ..] => text.write_all(&[b"-0", &cell[1..]].concat()),
            _ => text.write_all(cell),
        },
        _ if any_byte(cell, |byte| matches!(byte, ..b' ' | b'"' | b'\\')) => {
            Ok(serde_json::to_writer(text, &String::from_utf8_lossy(cell))?)
        }
        _ => [b"\"", cell, b"\""].iter().try_for_each(|part| text.write_all(part)),
    }
}

/// Copies the text of a JSON value onto one line, with strings for the numbers that the JSON type
/// allows and the standard does not.
fn push_nested(text: &mut Vec<u8>, mut json: &[u8]) {
    const UNLAWFUL: [(&[u8], &[u8]); 3] =
        [(b"NaN", b"\"nan\""), (b"Infinity", b"\"inf\""), (b"-Infinity", b"\"-inf\"")];
    let (mut in_string, mut is_escaped) = (false, false);
    while let [byte, rest @ ..] = json {
        if !in_string
            && let Some((word, string)) = UNLAWFUL.iter().find(|it| json.starts_with(it.0))
        {
            text.extend_from_slice(string);
            json = &json[word.len()..];
            continue;
        }
        in_string ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        if !matches!(byte, b'\n' | b'\r') {
            text.push(*byte);
        }
        json = rest;
    }
}

//! Values as Postgres writes them. Where that is how the engine does, the engine writes them.

use std::fmt::{self, Write};
use std::ops::Range;

use thalweg::DataType;
use thalweg::plan::{Interval, write_float, write_int};

use super::Column;

struct Out<'a>(&'a mut Vec<u8>);

impl Write for Out<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

#[inline]
pub fn int(out: &mut Vec<u8>, int: i128, ty: &DataType) {
    let start = out.len();
    let _ = match ty {
        DataType::Integer | DataType::BigInt => {
            Out(out).write_str(itoa::Buffer::new().format(int as i64))
        }
        DataType::Boolean => Out(out).write_str(if int == 0 { "f" } else { "t" }),
        // With room for one more digit, a fraction gets its leading zero.
        &DataType::Decimal { precision, scale } => {
            write_int(&mut Out(out), int, &DataType::Decimal { precision: precision + 1, scale })
        }
        _ => write_int(&mut Out(out), int, ty),
    };
    if int < 0 && matches!(ty, DataType::Date | DataType::Timestamp | DataType::TimestampTz) {
        move_era_to_end(out, start);
    }
}

fn move_era_to_end(out: &mut Vec<u8>, start: usize) {
    const ERA: &[u8] = b" (BC)";
    if let Some(at) = memchr::memmem::find(&out[start..], ERA) {
        out.drain(start + at..start + at + ERA.len());
        out.extend_from_slice(b" BC");
    }
}

#[inline]
pub fn float(out: &mut Vec<u8>, float: f64, ty: &DataType) {
    let _ = match float {
        _ if float.is_nan() => Out(out).write_str("NaN"),
        f64::INFINITY => Out(out).write_str("Infinity"),
        f64::NEG_INFINITY => Out(out).write_str("-Infinity"),
        _ => write_float(&mut Out(out), float, ty),
    };
    if out.ends_with(b".0") {
        out.truncate(out.len() - 2);
    }
}

pub fn blob(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(b"\\x");
    out.extend_from_slice(hex::encode(bytes).as_bytes());
}

/// As in `1 year -2 days +03:00:00`: a plus is written only after a minus.
pub fn interval(out: &mut Vec<u8>, Interval { months, days, micros }: Interval) {
    let (mut out, mut space, mut plus) = (Out(out), "", "");
    for (count, unit) in [(months / 12, "year"), (months % 12, "mon"), (days, "day")] {
        if count != 0 {
            let (sign, plural) =
                (if count > 0 { plus } else { "" }, if count == 1 { "" } else { "s" });
            let _ = write!(out, "{space}{sign}{count} {unit}{plural}");
            (space, plus) = (" ", if count < 0 { "+" } else { "" });
        }
    }
    if micros != 0 || space.is_empty() {
        let _ = write!(out, "{space}{}", if micros < 0 { "-" } else { plus });
        let _ = write_int(&mut out, micros.into(), &DataType::Time);
    }
}

pub fn array(out: &mut Vec<u8>, elements: &Column, rows: Range<usize>) {
    let is_special = |byte: &u8| b"{},\"\\\x0b".contains(byte) || byte.is_ascii_whitespace();
    out.push(b'{');
    for row in rows.clone() {
        out.extend((row > rows.start).then_some(b','));
        let start = out.len();
        if elements.is_null(row) {
            out.extend_from_slice(b"NULL");
            continue;
        }
        elements.put_text(out, row);
        let text = &out[start..];
        if text.is_empty() || text.eq_ignore_ascii_case(b"NULL") || text.iter().any(is_special) {
            let text = out.split_off(start);
            out.push(b'"');
            for byte in text {
                out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
                out.push(byte);
            }
            out.push(b'"');
        }
    }
    out.push(b'}');
}

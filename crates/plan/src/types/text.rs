//! How values read as text. Casts, results and plans all print through here.

use std::fmt::{self, Write};

use super::ascii::Ascii;
use super::calendar::*;
use super::{DataType, Interval, Value};

impl Value {
    /// The value as a cast to VARCHAR gives it.
    pub fn display<'a>(&'a self, ty: &'a DataType) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| write_value(f, self, ty))
    }
}

pub fn write_value(out: &mut dyn Write, value: &Value, ty: &DataType) -> fmt::Result {
    match (value, ty) {
        (Value::Null, _) => out.write_str("NULL"),
        (Value::Int(int), _) => write_int(out, *int, ty),
        (Value::Float(float), _) => write_float(out, *float, ty),
        (Value::Bytes(bytes), DataType::Blob) => write_blob(out, bytes),
        (Value::Bytes(bytes), _) => out.write_str(&String::from_utf8_lossy(bytes)),
        (Value::Interval(interval), _) => write_interval(out, *interval),
        (Value::List(items), DataType::List(element)) => {
            let write = if **element == DataType::Json { write_value } else { write_member };
            write_joined(out, "[", items.iter(), "]", |out, item| write(out, item, element))
        }
        (Value::List(entries), DataType::Map(key, value)) => {
            write_joined(out, "{", entries.iter(), "}", |out, entry| {
                let Value::Struct(pair) = entry else { return out.write_str("NULL") };
                write_member(out, &pair[0], key)?;
                out.write_char('=')?;
                write_member(out, &pair[1], value)
            })
        }
        (Value::Struct(values), DataType::Struct(fields)) => {
            let unnamed = !fields.is_empty() && fields.iter().all(|field| field.name.is_empty());
            let (open, close) = if unnamed {
                ("(", if fields.len() == 1 { ",)" } else { ")" })
            } else {
                ("{", "}")
            };
            write_joined(out, open, fields.iter().zip(&**values), close, |out, (field, value)| {
                if !unnamed {
                    write_quoted(out, &field.name)?;
                    out.write_str(": ")?;
                }
                write_member(out, value, &field.ty)
            })
        }
        (mistyped, _) => write!(out, "{mistyped:?}"),
    }
}

/// Writes a value of any type that is stored as an integer.
pub fn write_int(out: &mut dyn Write, int: i128, ty: &DataType) -> fmt::Result {
    match ty {
        DataType::Boolean => write!(out, "{}", int != 0),
        DataType::Decimal { precision, scale } if *scale > 0 => {
            write_decimal(out, int, *precision, *scale)
        }
        DataType::Date if int.abs() == i128::from(INFINITE_DATE) => write_infinity(out, int),
        DataType::Date => out.write_str(Ascii::new().date(int as i64).as_str()),
        DataType::Time => out.write_str(Ascii::new().time::<6>(int.unsigned_abs() as u64).as_str()),
        DataType::Timestamp => write_timestamp::<6>(out, int, ""),
        DataType::TimestampNs => write_timestamp::<9>(out, int, ""),
        DataType::TimestampTz => write_timestamp::<6>(out, int, "+00"),
        DataType::Uuid => {
            let hex = format!("{:032x}", int ^ i128::MIN);
            let groups = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]];
            out.write_str(&groups.join("-"))
        }
        DataType::Enum(labels) => out.write_str(&labels[int as usize]),
        _ => match i64::try_from(int) {
            Ok(short) => out.write_str(itoa::Buffer::new().format(short)),
            Err(_) => write!(out, "{int}"),
        },
    }
}

fn write_decimal(out: &mut dyn Write, int: i128, precision: u8, scale: u8) -> fmt::Result {
    let (sign, width) = (if int < 0 { "-" } else { "" }, usize::from(scale));
    if let Ok(size) = u64::try_from(int.unsigned_abs())
        && scale < precision.min(20)
    {
        let (mut text, unit) = (Ascii::new(), 10_u64.pow(scale.into()));
        if int < 0 {
            text.push("-");
        }
        return out
            .write_str(text.number(size / unit, 1).push(".").number(size % unit, width).as_str());
    }
    let digits = format!("{:01$}", int.unsigned_abs(), width + usize::from(precision > scale));
    let (whole, fraction) = digits.split_at(digits.len() - width);
    write!(out, "{sign}{whole}.{fraction}")
}

/// Writes the shortest digits that read back as the same float.
pub fn write_float(out: &mut dyn Write, float: f64, ty: &DataType) -> fmt::Result {
    if float.is_nan() {
        return out.write_str("nan");
    }
    // Within this range, the quicker library too writes no exponent.
    if (1e-4..1e16).contains(&float.abs()) && *ty == DataType::Double {
        return out.write_str(ryu::Buffer::new().format_finite(float));
    }
    let shortest =
        if *ty == DataType::Float { format!("{:?}", float as f32) } else { format!("{float:?}") };
    match shortest.split_once('e') {
        None => out.write_str(&shortest),
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => write!(out, "{digits}e-{exponent:0>2}"),
            None => write!(out, "{digits}e+{exponent:0>2}"),
        },
    }
}

fn write_infinity(out: &mut dyn Write, sign: i128) -> fmt::Result {
    out.write_str(if sign < 0 { "-infinity" } else { "infinity" })
}

/// Writes a timestamp that is counted in units of ten to the minus `DIGITS` seconds.
fn write_timestamp<const DIGITS: u32>(out: &mut dyn Write, ticks: i128, zone: &str) -> fmt::Result {
    if ticks.abs() == i128::from(INFINITE_TIMESTAMP) {
        return write_infinity(out, ticks);
    }
    let (ticks, per_day, mut text) = (ticks as i64, 86_400 * 10_i64.pow(DIGITS), Ascii::new());
    text.date(ticks.div_euclid(per_day)).push(" ").time::<DIGITS>(ticks.rem_euclid(per_day) as u64);
    out.write_str(text.push(zone).as_str())
}

impl Ascii {
    #[inline]
    fn date(&mut self, days: i64) -> &mut Ascii {
        let CivilDate { year, month, day } = CivilDate::from_days(days);
        self.number(if year > 0 { year } else { 1 - year } as u64, 4);
        self.push("-").number(month as u64, 2).push("-").number(day as u64, 2);
        if year > 0 { self } else { self.push(" (BC)") }
    }

    #[inline]
    fn time<const DIGITS: u32>(&mut self, ticks: u64) -> &mut Ascii {
        let (seconds, mut fraction) = (ticks / 10_u64.pow(DIGITS), ticks % 10_u64.pow(DIGITS));
        self.number(seconds / 3600, 2)
            .push(":")
            .number(seconds / 60 % 60, 2)
            .push(":")
            .number(seconds % 60, 2);
        if fraction == 0 {
            return self;
        }
        let mut digits = DIGITS as usize;
        while fraction % 10 == 0 {
            (fraction, digits) = (fraction / 10, digits - 1);
        }
        self.push(".").number(fraction, digits)
    }
}

fn write_interval(out: &mut dyn Write, interval: Interval) -> fmt::Result {
    let Interval { months, days, micros } = interval;
    let mut gap = "";
    for (count, unit) in [(months / 12, "year"), (months % 12, "month"), (days, "day")] {
        if count != 0 {
            let plural = if count.unsigned_abs() == 1 { "" } else { "s" };
            write!(out, "{gap}{count} {unit}{plural}")?;
            gap = " ";
        }
    }
    if micros != 0 || gap.is_empty() {
        write!(out, "{gap}{}", if micros < 0 { "-" } else { "" })?;
        out.write_str(Ascii::new().time::<6>(micros.unsigned_abs()).as_str())?;
    }
    Ok(())
}

fn write_blob(out: &mut dyn Write, bytes: &[u8]) -> fmt::Result {
    bytes.iter().try_for_each(|&byte| match byte {
        b' '..=b'~' if !b"\\'\"".contains(&byte) => out.write_char(byte.into()),
        _ => write!(out, "\\x{byte:02X}"),
    })
}

fn write_joined<T>(
    out: &mut dyn Write,
    open: &str,
    items: impl Iterator<Item = T>,
    close: &str,
    write_item: impl Fn(&mut dyn Write, T) -> fmt::Result,
) -> fmt::Result {
    out.write_str(open)?;
    for (position, item) in items.enumerate() {
        out.write_str(if position > 0 { ", " } else { "" })?;
        write_item(out, item)?;
    }
    out.write_str(close)
}

/// Writes a member of a nested value, in quotes if it would otherwise read back differently.
fn write_member(out: &mut dyn Write, value: &Value, ty: &DataType) -> fmt::Result {
    if matches!(value, Value::Null | Value::List(_) | Value::Struct(_)) {
        return write_value(out, value, ty);
    }
    let text = value.display(ty).to_string();
    let is_plain = !text.is_empty()
        && text.trim_ascii().len() == text.len()
        && !text.eq_ignore_ascii_case("null")
        && !text.contains(['"', '\'', '(', ')', ',', ':', '=', '[', ']', '{', '}']);
    if is_plain { out.write_str(&text) } else { write_quoted(out, &text) }
}

fn write_quoted(out: &mut dyn Write, text: &str) -> fmt::Result {
    write!(out, "'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

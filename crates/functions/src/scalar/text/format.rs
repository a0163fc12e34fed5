//! Filling values into templates, and other text for people to read.

use std::fmt::Write;

use thalweg_plan::{Argument, DataType, Result, Value, bail, error, write_value};

use crate::parse::Cursor;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{as_text, complete_rows, kernel, rows, write_each};

functions! { Scalar:
    /// The template with an argument for each `{}`, `{0}` or `{:>8,.2f}`.
    "format": "VARCHAR, ANY... -> VARCHAR", can_fail, typed_by(plain_types)
        => |call| fill(call, braces);
    /// The template with an argument for each `%s`, `%05d` or `%.2f`.
    "printf": "VARCHAR, ANY... -> VARCHAR", can_fail, typed_by(plain_types)
        => |call| fill(call, percents);
    /// A number of bytes in KiB, MiB and so on.
    "format_bytes formatreadablesize": "BIGINT -> VARCHAR"
        => |_| rows!(|bytes: i64| readable_size(bytes, 1024, ["KiB", "MiB", "GiB", "TiB", "PiB"]));
    /// A number of bytes in kB, MB and so on.
    "formatreadabledecimalsize": "BIGINT -> VARCHAR"
        => |_| rows!(|bytes: i64| readable_size(bytes, 1000, ["kB", "MB", "GB", "TB", "PB"]));
    /// A bar that shows where a number lies between two others, in 80 columns or so many.
    "bar": "DOUBLE, DOUBLE, DOUBLE, DOUBLE? -> VARCHAR", can_fail => |_| {
        rows!(|x: f64, min: f64, max: f64, width: Option<f64>| bar(
            x,
            min,
            max,
            width.unwrap_or(80.0)
        )?)
    };
}

fn plain_types(_: &[Argument], typed: &mut Typed) -> Result<()> {
    for ty in &mut typed.arguments {
        if !ty.is_integer() && *ty != DataType::Boolean {
            *ty = if ty.is_numeric() { DataType::Double } else { DataType::Varchar };
        }
    }
    Ok(())
}

/// Literal text, and then perhaps a place for an argument.
type Piece = (String, Option<Place>);

#[derive(Default)]
struct Place {
    argument: usize,
    fill: Option<char>,
    align: Option<u8>,
    /// What stands before a number that is not negative.
    sign: Option<u8>,
    has_radix_prefix: bool,
    pads_with_zeros: bool,
    width: usize,
    thousands: Option<u8>,
    precision: Option<usize>,
    kind: Option<u8>,
    /// Whether a negative number in another base shows its two's complement.
    shows_complement: bool,
}

fn fill(call: &Call, parse: fn(&str) -> Option<Vec<Piece>>) -> Result<Kernel> {
    let types: Vec<DataType> = call.arguments.iter().map(|argument| argument.ty.clone()).collect();
    kernel(move |batch| {
        let texts = batch.columns.iter().zip(&types);
        let texts =
            Vec::from_iter(texts.map(|(it, ty)| (*ty == DataType::Varchar).then(|| it.strings())));
        let (templates, mut parsed) = (batch.columns[0].strings(), (None, Vec::new()));
        write_each(&complete_rows(batch), |row, out| {
            let (view, template) = (Some(templates.views()[row]), || as_text(templates.get(row)));
            if parsed.0 != view {
                let malformed =
                    || error!(InvalidInput, "the template '{}' is malformed", template());
                parsed = (view, parse(template()).ok_or_else(malformed)?);
            }
            for (literal, place) in &parsed.1 {
                out.push_str(literal);
                let Some(place) = place else { continue };
                let Some(column) = batch.columns.get(place.argument + 1) else {
                    bail!(InvalidInput, "the template '{}' needs more arguments", template());
                };
                let ty = &types[place.argument + 1];
                match &texts[place.argument + 1] {
                    Some(texts) if place.is_plain() => out.push_str(as_text(texts.get(row))),
                    None if place.is_plain() && place.kind != Some(b's') => {
                        _ = write_value(out, &column.value(row), ty)
                    }
                    _ => place.write(out, &column.value(row), ty)?,
                }
            }
            Ok(())
        })
    })
}

/// Cuts a template at each of the `special` bytes, any of which stands for itself if doubled.
fn pieces(
    template: &str,
    special: &[u8],
    place: fn(&mut Cursor, usize) -> Option<Place>,
) -> Option<Vec<Piece>> {
    let (mut cursor, mut pieces, mut count) = (Cursor(template.as_bytes()), Vec::new(), 0);
    while !cursor.is_done() {
        let mut literal = as_text(cursor.take_while(|byte| !special.contains(byte))).to_owned();
        let place = match cursor.0 {
            [] => None,
            [first, second, ..] if first == second => {
                literal.push(cursor.take(2)[0].into());
                None
            }
            _ => Some(cursor.expect(special[0]).and_then(|()| place(&mut cursor, count))?),
        };
        count += usize::from(place.is_some());
        pieces.push((literal, place));
    }
    Some(pieces)
}

fn one_of(cursor: &mut Cursor, bytes: &[u8]) -> Option<u8> {
    cursor.peek().filter(|byte| bytes.contains(byte)).map(|_| cursor.take(1)[0])
}

/// Reads the width, the separator of thousands and the precision.
fn sizes(cursor: &mut Cursor, place: &mut Place) {
    place.width = cursor.number(4).unwrap_or(0) as usize;
    place.thousands = one_of(cursor, b",_'").or(place.thousands);
    place.precision = cursor.eat(b'.').then(|| cursor.number(4).unwrap_or(0) as usize);
}

fn braces(template: &str) -> Option<Vec<Piece>> {
    pieces(template, b"{}", |cursor, count| {
        let argument = cursor.number(4).map_or(count, |argument| argument as usize);
        let mut place = Place { argument, ..Place::default() };
        if cursor.eat(b':') {
            let mut ahead = as_text(cursor.0).chars();
            place.fill =
                ahead.next().filter(|&it| it != '}' && ahead.as_str().starts_with(['<', '>', '^']));
            cursor.take(place.fill.map_or(0, char::len_utf8));
            place.align = one_of(cursor, b"<>^");
            place.sign = one_of(cursor, b"+ -").filter(|&sign| sign != b'-');
            place.has_radix_prefix = cursor.eat(b'#');
            place.pads_with_zeros = cursor.eat(b'0');
            sizes(cursor, &mut place);
            place.kind = one_of(cursor, b"sdxXobfFeEgG");
        }
        cursor.expect(b'}').map(|()| place)
    })
}

fn percents(template: &str) -> Option<Vec<Piece>> {
    pieces(template, b"%", |cursor, count| {
        let mut place = Place {
            argument: count,
            align: Some(b'>'),
            shows_complement: true,
            ..Place::default()
        };
        let mut ahead = *cursor;
        if let Some(position @ 1..) = ahead.number(4).filter(|_| ahead.eat(b'$')) {
            (place.argument, *cursor) = (position as usize - 1, ahead);
        }
        while let Some(flag) = one_of(cursor, b"-+ #0,_'") {
            match flag {
                b'-' => place.align = Some(b'<'),
                b'+' | b' ' => place.sign = Some(flag),
                b'#' => place.has_radix_prefix = true,
                b'0' => place.pads_with_zeros = true,
                _ => place.thousands = Some(flag),
            }
        }
        sizes(cursor, &mut place);
        cursor.take_while(|byte| b"hl".contains(byte));
        place.kind = Some(one_of(cursor, b"scdiuxXobfFeEgG")?);
        Some(place)
    })
}

impl Place {
    fn is_plain(&self) -> bool {
        let has_options =
            self.sign.is_some() || self.thousands.is_some() || self.precision.is_some();
        !has_options && self.width == 0 && matches!(self.kind, None | Some(b's'))
    }

    fn write(&self, out: &mut String, value: &Value, ty: &DataType) -> Result<()> {
        let value = match (value, self.kind) {
            (Value::Int(int @ ..0), Some(b'x' | b'X' | b'o' | b'u')) if self.shows_complement => {
                &Value::Int((*int as u64).into())
            }
            _ => value,
        };
        let is_negative = match value {
            Value::Float(float) => float.is_sign_negative() && !float.is_nan(),
            _ => value.as_int().is_some_and(|int| int < 0),
        };
        let is_text = matches!(
            (ty, self.kind),
            (DataType::Varchar, _) | (DataType::Boolean, None | Some(b's'))
        );
        let mut prefix =
            if is_negative { "-".into() } else { String::from_iter(self.sign.map(char::from)) };
        let mut body = match (value, self.kind) {
            (_, None | Some(b's')) if is_text => value
                .display(ty)
                .to_string()
                .chars()
                .take(self.precision.unwrap_or(usize::MAX))
                .collect(),
            (Value::Int(int), None | Some(b'd' | b'i' | b'u')) => int.unsigned_abs().to_string(),
            (Value::Int(int), Some(b'c')) => char::from_u32(*int as u32).into_iter().collect(),
            (Value::Int(int), Some(radix @ (b'x' | b'X' | b'o' | b'b'))) => {
                if self.has_radix_prefix {
                    prefix.extend(['0', radix.into()].iter().filter(|&&it| it != 'o'));
                }
                match radix {
                    b'o' => format!("{:o}", int.unsigned_abs()),
                    b'b' => format!("{:b}", int.unsigned_abs()),
                    _ => format!("{:x}", int.unsigned_abs()),
                }
            }
            (Value::Float(float), None | Some(b'f' | b'F' | b'e' | b'E' | b'g' | b'G')) => {
                self.float(float.abs())
            }
            (_, kind) => {
                bail!(InvalidInput, "'{}' does not format a {ty}", char::from(kind.unwrap_or(b' ')))
            }
        };
        if self.kind.is_some_and(|kind| kind.is_ascii_uppercase()) {
            body.make_ascii_uppercase();
        }
        if let Some(separator) = self.thousands.filter(|_| !is_text) {
            let digits = body.bytes().take_while(u8::is_ascii_digit).count();
            (1..digits).rev().skip(2).step_by(3).for_each(|at| body.insert(at, separator.into()));
        }
        let missing = self.width.saturating_sub(prefix.len() + body.chars().count());
        let (before, zeros, after) = match self.align.unwrap_or(if is_text { b'<' } else { b'>' }) {
            b'<' => (0, 0, missing),
            b'^' => (missing / 2, 0, missing - missing / 2),
            _ if self.pads_with_zeros && !is_text => (0, missing, 0),
            _ => (missing, 0, 0),
        };
        let [before, after] =
            [before, after].map(|n| self.fill.unwrap_or(' ').to_string().repeat(n));
        _ = write!(out, "{before}{prefix}{}{body}{after}", "0".repeat(zeros));
        Ok(())
    }

    fn float(&self, float: f64) -> String {
        let precision = self.precision.unwrap_or(6);
        let scientific = |digits: usize| {
            let text = format!("{float:.digits$e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            (mantissa.to_owned(), exponent.parse::<i64>().unwrap_or(0))
        };
        let trimmed = |text: String| match text.contains('.') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text,
        };
        match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            kind if !float.is_finite() || (kind.is_none() && self.precision.is_none()) => {
                Value::Float(float).display(&DataType::Double).to_string()
            }
            Some(b'f') => format!("{float:.precision$}"),
            Some(b'e') => {
                let (mantissa, exponent) = scientific(precision);
                format!("{mantissa}e{exponent:+03}")
            }
            _ => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i64).contains(&exponent) => trimmed(
                    format!("{float:.*}", (precision.max(1) as i64 - 1 - exponent) as usize),
                ),
                (mantissa, exponent) => format!("{}e{exponent:+03}", trimmed(mantissa)),
            },
        }
    }
}

fn readable_size(bytes: i64, step: u64, units: [&str; 5]) -> String {
    let (sign, size) = (if bytes < 0 { "-" } else { "" }, bytes.unsigned_abs());
    match size.checked_ilog(step).unwrap_or(0).min(5) {
        0 => format!("{bytes} byte{}", if size == 1 { "" } else { "s" }),
        power => {
            let tenths = size / step.pow(power - 1) * 10 / step;
            format!("{sign}{}.{} {}", tenths / 10, tenths % 10, units[power as usize - 1])
        }
    }
}

fn bar(x: f64, min: f64, max: f64, width: f64) -> Result<String> {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    if !(1.0..=1000.0).contains(&width) {
        bail!(OutOfRange, "the width of a bar must be from 1 to 1000");
    }
    let length = match x {
        _ if x <= min || min.is_nan() || max.is_nan() => 0.0,
        _ if x >= max => width,
        _ => width * (x - min) / (max - min),
    };
    let eighths = (length * 8.0) as usize;
    Ok(format!("{:1$}", "█".repeat(eighths / 8) + EIGHTHS[eighths % 8], width as usize))
}

//! Strings, numbers, intervals and parameters.

use thalweg_plan::{Result, Span, error};

use super::{Parser, unsupported};
use crate::ast::{Expr, ExprKind, IntervalUnit, Literal, TypeName};
use crate::lexer::Kind;
use crate::limits::MAX_PARAMETERS;

impl Parser<'_> {
    pub(super) fn at_string(&self) -> bool {
        matches!(self.token().kind, Kind::String | Kind::EscapedString | Kind::DollarString)
    }

    /// Strings on following lines continue the first.
    pub(super) fn string(&mut self) -> Result<String> {
        if !self.at_string() {
            return Err(self.unexpected("a string"));
        }
        let token = self.advance();
        let source = self.source(token.span);
        let mut text = match token.kind {
            Kind::EscapedString => unescape(&source[2..source.len() - 1]).ok_or_else(|| {
                error!(Parser, "the string's escapes are not UTF-8").at(token.span)
            })?,
            Kind::DollarString => {
                let tag_length = source[1..].find('$').map_or(0, |end| end + 2);
                source[tag_length..source.len() - tag_length].into()
            }
            _ => unquote(source),
        };
        while self.token().kind == Kind::String && self.gap().contains('\n') {
            let continuation = self.advance().span;
            text += &unquote(self.source(continuation));
        }
        Ok(text)
    }

    /// The text between the last token and the next.
    pub(super) fn gap(&self) -> &str {
        &self.text[self.tokens[self.next - 1].span.end..self.span().start]
    }

    pub(super) fn unsigned(&mut self) -> Result<u64> {
        let digits = self.source(self.span()).replace('_', "");
        let number = digits.parse().map_err(|_| self.unexpected("a whole number"))?;
        self.advance();
        Ok(number)
    }

    /// `X'4F'`, `N'text'` or `B'01'`, if the next two tokens touch to make one.
    pub(super) fn prefixed_string(&mut self) -> Result<Option<Literal>> {
        let (prefix, string) = (self.token(), self.token_at(self.next + 1));
        let touch = string.kind == Kind::String && prefix.span.end == string.span.start;
        if !touch || !matches!(prefix.key, "X" | "N" | "B") {
            return Ok(None);
        }
        self.advance();
        let text = self.string()?;
        let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
        match prefix.key {
            "X" => match (0..text.len()).step_by(2).map(byte).collect() {
                Some(bytes) => Ok(Some(Literal::Blob(bytes))),
                None => Err(error!(Parser, "expected pairs of hexadecimal digits").at(string.span)),
            },
            "N" => Ok(Some(Literal::String(text))),
            _ => Err(unsupported("a bit string", string.span)),
        }
    }

    /// What follows INTERVAL.
    pub(super) fn interval(&mut self, start: Span) -> Result<ExprKind> {
        let amount = self.primary()?;
        let Some(unit) = interval_unit(self.peek()) else {
            return match amount.kind {
                ExprKind::Literal(Literal::Number(_)) => {
                    Err(self.unexpected("a unit, such as DAY"))
                }
                _ => Ok(ExprKind::cast(amount, TypeName::named("INTERVAL", start))),
            };
        };
        self.advance();
        self.refuse("TO", "an interval with a range of units")?;
        Ok(ExprKind::Interval(Box::new(amount), unit))
    }

    pub(super) fn parameter(&mut self) -> Result<ExprKind> {
        let span = self.advance().span;
        let name = &self.source(span)[1..];
        let seen = &mut self.parameters;
        let name = if name.starts_with(|first: char| !first.is_ascii_digit()) {
            seen.names.insert(name.to_ascii_lowercase());
            name.to_ascii_lowercase()
        } else {
            let number = if name.is_empty() { Ok(seen.highest_number + 1) } else { name.parse() };
            let Some(number) = number.ok().filter(|n| (1..=MAX_PARAMETERS).contains(n)) else {
                let error = error!(Parser, "parameters are numbered from 1 to {MAX_PARAMETERS}");
                return Err(error.at(span));
            };
            seen.highest_number = seen.highest_number.max(number);
            number.to_string()
        };
        if seen.highest_number > 0 && !seen.names.is_empty() {
            return Err(unsupported("mixing named and numbered parameters", span));
        }
        Ok(ExprKind::Parameter(name))
    }

    /// A number, or a parameter that stands for one.
    pub(super) fn number(&mut self) -> Result<Expr> {
        match self.token().kind {
            Kind::Number | Kind::Parameter => self.primary(),
            _ => Err(self.unexpected("a number")),
        }
    }
}

/// The unit that a word in upper case names.
pub fn interval_unit(word: &str) -> Option<IntervalUnit> {
    let (function, amount_type) = match word.strip_suffix('S').unwrap_or(word) {
        "MILLENNIUM" | "MILLENNIA" => ("to_millennia", "INTEGER"),
        "CENTURY" | "CENTURIE" => ("to_centuries", "INTEGER"),
        "DECADE" => ("to_decades", "INTEGER"),
        "YEAR" => ("to_years", "INTEGER"),
        "QUARTER" => ("to_quarters", "INTEGER"),
        "MONTH" => ("to_months", "INTEGER"),
        "WEEK" => ("to_weeks", "INTEGER"),
        "DAY" => ("to_days", "INTEGER"),
        "HOUR" => ("to_hours", "BIGINT"),
        "MINUTE" => ("to_minutes", "BIGINT"),
        "SECOND" => ("to_seconds", "DOUBLE"),
        "MILLISECOND" => ("to_milliseconds", "DOUBLE"),
        "MICROSECOND" => ("to_microseconds", "BIGINT"),
        _ => return None,
    };
    Some(IntervalUnit { function, amount_type })
}

/// The text between the quotes at both ends, in which a doubled quote stands for one.
pub fn unquote(quoted: &str) -> String {
    let (quote, inside) = (&quoted[..1], &quoted[1..quoted.len() - 1]);
    if inside.contains(quote) { inside.replace(&quote.repeat(2), quote) } else { inside.into() }
}

/// Resolves the backslash escapes of `E'...'`.
fn unescape(escaped: &str) -> Option<String> {
    let mut bytes = Vec::new();
    let mut rest = escaped.as_bytes();
    // The value and length of the digits that `text` starts with.
    let digits = |text: &[u8], radix: u32, most: usize| {
        let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        digits.fold((0, 0), |(value, length), digit| (value * radix + digit, length + 1))
    };
    while !rest.is_empty() {
        let (byte, length) = match rest {
            [b'\\', b'x', tail @ ..] if digits(tail, 16, 2).1 > 0 => {
                let (value, length) = digits(tail, 16, 2);
                (value as u8, length + 2)
            }
            [b'\\', b'0'..=b'7', ..] => {
                let (value, length) = digits(&rest[1..], 8, 3);
                (value as u8, length + 1)
            }
            [b'\\', b'b', ..] => (0x08, 2),
            [b'\\', b'f', ..] => (0x0C, 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\' | b'\'', byte, ..] => (*byte, 2),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8(bytes).ok()
}

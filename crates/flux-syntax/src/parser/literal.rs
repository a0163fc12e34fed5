//! Numbers, times, strings and regular expressions.

use chrono::{DateTime, NaiveDate, NaiveTime};
use thalweg_plan::{Error, ErrorKind, Result, bail, error};

use super::Parser;
use crate::ast::*;
use crate::lexer::Kind;

fn int(text: &str) -> Result<i64> {
    if text.len() > 1 && text.starts_with('0') {
        bail!(Parser, "invalid integer literal \"{text}\": it has a leading zero");
    }
    text.parse()
        .map_err(|_| error!(Parser, "invalid integer literal \"{text}\": value out of range"))
}

fn time(text: &str) -> Result<i64> {
    let time = match text.split_once('T') {
        None => text.parse::<NaiveDate>().map(|date| date.and_time(NaiveTime::MIN).and_utc()),
        Some((_, clock)) if !clock.contains(['Z', '+', '-']) => {
            let error = error!(Parser, "invalid date time literal, missing time offset");
            return Err(error.with_hint(format!("for UTC, write {text}Z")));
        }
        Some(_) => DateTime::parse_from_rfc3339(text).map(|time| time.to_utc()),
    };
    time.map_err(|_| error!(Parser, "there is no such date or time as {text}"))?
        .timestamp_nanos_opt()
        .ok_or_else(|| error!(Parser, "{text} is out of range: times run from 1677 to 2262"))
}

/// The byte that the `\x41` at the start of `text` stands for.
fn hex_byte(text: &[u8]) -> Option<u8> {
    let [b'\\', b'x', high, low, ..] = *text else { return None };
    u8::try_from(char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?).ok()
}

impl Parser<'_> {
    pub(super) fn number(&mut self) -> ExprKind {
        let token = self.advance();
        let text = token.text;
        let value = match token.kind {
            _ if self.token.kind == Kind::Name && self.token.span.start == token.span.end => {
                let error =
                    error!(Parser, "invalid number or duration \"{text}{}\"", self.advance().text);
                Err(error.with_hint("the units of time are y, mo, w, d, h, m, s, ms, us and ns"))
            }
            Kind::Int => int(text).map(ExprKind::Int),
            Kind::Duration => text.parse().map(ExprKind::Duration),
            Kind::Time => time(text).map(ExprKind::Time),
            _ => text
                .parse()
                .map(ExprKind::Float)
                .map_err(|_| error!(Parser, "invalid float {text}")),
        };
        self.or_invalid(value, token.span.start)
    }

    fn or_invalid(&mut self, value: Result<ExprKind>, start: usize) -> ExprKind {
        value.unwrap_or_else(|fault| {
            let error = Error::new(ErrorKind::Parser, fault.message()).at(self.span_from(start));
            self.report(fault.hint().into_iter().fold(error, Error::with_hint));
            ExprKind::Invalid
        })
    }

    pub(super) fn string(&mut self) -> ExprKind {
        let opening = self.token.span;
        let mut parts = Vec::new();
        let mut at = opening.end;
        loop {
            let text = self.string_text(&mut at);
            let rest = &self.text[at..];
            if !rest.starts_with("${") {
                if rest.is_empty() {
                    self.report(error!(Parser, "this string is never closed").at(opening));
                }
                self.resume_at(self.text.len().min(at + 1));
                if parts.is_empty() {
                    return ExprKind::String(text);
                }
                parts.extend((!text.is_empty()).then_some(StringPart::Text(text)));
                return ExprKind::Interpolation(parts);
            }
            parts.extend((!text.is_empty()).then_some(StringPart::Text(text)));
            self.resume_at(at + 2);
            parts.push(StringPart::Expr(self.expr()));
            at = self.token.span.start;
            if self.at("}") {
                at += 1;
            } else {
                self.expected("\"}\"");
            }
        }
    }

    /// Reads up to a quote or an interpolation, resolving escapes.
    fn string_text(&mut self, at: &mut usize) -> Name {
        let (source, start) = (self.text.as_bytes(), *at);
        let mut bytes = Vec::new();
        loop {
            let rest = &source[*at..];
            let plain = rest.iter().position(|byte| b"\"\\$".contains(byte)).unwrap_or(rest.len());
            bytes.extend_from_slice(&rest[..plain]);
            *at += plain;
            let (byte, length) = match &rest[plain..] {
                [] | [b'"', ..] | [b'$', b'{', ..] => break,
                [b'$', ..] => (b'$', 1),
                [_, b'n', ..] => (b'\n', 2),
                [_, b'r', ..] => (b'\r', 2),
                [_, b't', ..] => (b'\t', 2),
                [_, byte @ (b'\\' | b'"' | b'$'), ..] => (*byte, 2),
                escape if let Some(byte) = hex_byte(escape) => (byte, 4),
                _ => {
                    let error = error!(Parser, "invalid escape sequence");
                    let span = Span { start: *at, end: *at + 1 };
                    self.report(error.with_hint(r"for a backslash, write \\").at(span));
                    (b'\\', 1)
                }
            };
            bytes.push(byte);
            *at += length;
        }
        self.utf8(&bytes, Span { start, end: *at })
    }

    fn utf8(&mut self, bytes: &[u8], span: Span) -> Name {
        str::from_utf8(bytes).map(Name::from).unwrap_or_else(|_| {
            self.report(error!(Parser, "these escapes do not make valid UTF-8").at(span));
            Name::default()
        })
    }

    /// A string without interpolation.
    pub(super) fn plain_string(&mut self) -> Ident {
        if !self.at("\"") {
            self.expected("a string");
            return Ident { name: Name::default(), span: self.gap() };
        }
        let start = self.token.span.start;
        let string = self.nested(Self::string);
        let span = self.span_from(start);
        let ExprKind::String(name) = string else {
            self.report(error!(Parser, "this string cannot be interpolated").at(span));
            return Ident { name: Name::default(), span };
        };
        Ident { name, span }
    }

    pub(super) fn regex(&mut self) -> ExprKind {
        let opening = self.token.span;
        let mut bytes = Vec::new();
        let mut at = opening.end;
        loop {
            let rest = &self.text.as_bytes()[at..];
            let (taken, length) = match rest {
                [] => {
                    self.report(
                        error!(Parser, "this regular expression is never closed").at(opening),
                    );
                    self.advance();
                    return ExprKind::Invalid;
                }
                [b'/', ..] => break,
                [b'\\', b'/', ..] => (&rest[1..2], 2),
                _ if let Some(byte) = hex_byte(rest) => (&[byte][..], 4),
                [b'\\', _, ..] => (&rest[..2], 2),
                _ => (&rest[..1], 1),
            };
            bytes.extend_from_slice(taken);
            at += length;
        }
        self.resume_at(at + 1);
        ExprKind::Regex(self.utf8(&bytes, self.span_from(opening.start)))
    }
}

//! Cutting what the client sends into rows and fields.

use std::ops::Range;

use super::SIGNATURE;
use super::dialect::{Dialect, Layout};
use crate::postgres::failure::{Outcome, code, fail};
use crate::postgres::wire::Body;

/// One row, with its escapes undone.
#[derive(Default)]
pub struct Record {
    bytes: Vec<u8>,
    fields: Vec<Option<Range<usize>>>,
}

/// What some input starts with.
pub enum Found {
    /// A row of so many bytes.
    Row(usize),
    /// The mark after the last row.
    End,
    /// Less than a row.
    Part,
}

impl Record {
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Option<&[u8]>> {
        self.fields.iter().map(|field| field.clone().map(|range| &self.bytes[range]))
    }

    pub fn read(&mut self, input: &[u8], dialect: &Dialect) -> Found {
        self.bytes.clear();
        self.fields.clear();
        match dialect.layout {
            Layout::Binary => self.read_binary(input).unwrap_or(Found::Part),
            _ if input.starts_with(b"\\.\n") || input.starts_with(b"\\.\r\n") => Found::End,
            Layout::Text | Layout::Csv => {
                self.read_line(input, dialect).map_or(Found::Part, Found::Row)
            }
        }
    }

    fn read_binary(&mut self, input: &[u8]) -> Outcome<Found> {
        let mut body = Body(input);
        let Ok(count) = usize::try_from(body.i16()?) else { return Ok(Found::End) };
        for _ in 0..count {
            let (start, value) = (self.bytes.len(), body.value()?);
            self.bytes.extend_from_slice(value.unwrap_or_default());
            self.fields.push(value.map(|_| start..self.bytes.len()));
        }
        Ok(Found::Row(input.len() - body.0.len()))
    }

    fn read_line(&mut self, input: &[u8], dialect: &Dialect) -> Option<usize> {
        let marker = if dialect.layout == Layout::Csv { dialect.quote } else { b'\\' };
        let mut rest = input;
        loop {
            let (field, start) = (rest, self.bytes.len());
            let (end, raw) = loop {
                let at = rest
                    .iter()
                    .position(|&it| it == dialect.delimiter || it == marker || it == b'\n')?;
                let (plain, byte) = (&rest[..at], rest[at]);
                let cut = usize::from(byte == b'\n' && plain.ends_with(b"\r"));
                self.bytes.extend_from_slice(&plain[..at - cut]);
                rest = &rest[at + 1..];
                match dialect.layout {
                    _ if byte != marker => {
                        break (byte, &field[..field.len() - rest.len() - 1 - cut]);
                    }
                    Layout::Csv => self.read_quoted(&mut rest, dialect)?,
                    _ => self.bytes.push(read_escape(&mut rest)?),
                }
            };
            self.fields.push((raw != dialect.null.as_bytes()).then_some(start..self.bytes.len()));
            if end == b'\n' {
                return Some(input.len() - rest.len());
            }
        }
    }

    fn read_quoted(
        &mut self,
        rest: &mut &[u8],
        &Dialect { quote, escape, .. }: &Dialect,
    ) -> Option<()> {
        loop {
            let at = memchr::memchr2(quote, escape, rest)?;
            let (byte, next) = (rest[at], *rest.get(at + 1)?);
            let escapes = byte == escape && (next == quote || next == escape);
            self.bytes.extend_from_slice(&rest[..at]);
            *rest = &rest[at + 1 + usize::from(escapes)..];
            match byte {
                _ if escapes => self.bytes.push(next),
                _ if byte == quote => return Some(()),
                _ => self.bytes.push(byte),
            }
        }
    }
}

/// The length of a binary copy's header, if all of it has come.
pub fn binary_header(input: &[u8]) -> Outcome<Option<usize>> {
    let Some((signature, rest)) = input.split_at_checked(SIGNATURE.len()) else { return Ok(None) };
    if signature != SIGNATURE {
        return Err(fail(code::BAD_COPY_DATA, "the data is not in COPY's binary format"));
    }
    let mut body = Body(rest);
    Ok(body.i32().and_then(|_flags| body.value()).ok().map(|_| input.len() - body.0.len()))
}

/// The bytes that text with backslashes stands for.
pub fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        bytes.push(if byte == b'\\' { read_escape(&mut text).unwrap_or(byte) } else { byte });
    }
    bytes
}

/// Reads what follows a backslash.
fn read_escape(rest: &mut &[u8]) -> Option<u8> {
    let number = |rest: &mut &[u8], radix: u32, most: usize| {
        let digits = rest.iter().take(most).map_while(|digit| char::from(*digit).to_digit(radix));
        let (value, count) =
            digits.fold((0, 0), |(value, count), it| (value * radix + it, count + 1));
        *rest = &rest[count..];
        (count > 0).then_some(value as u8)
    };
    if let Some(byte) = number(rest, 8, 3) {
        return Some(byte);
    }
    Some(match *rest.split_off_first()? {
        b'x' => number(rest, 16, 2).unwrap_or(b'x'),
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        other => other,
    })
}

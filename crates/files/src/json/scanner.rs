//! Checking JSON text, and finding where its values start and end.
//!
//! Beyond the standard it takes what common writers produce: `NaN`, `Infinity`, and a comma before
//! a closing bracket.

use std::borrow::Cow;
use std::ops::Range;

use thalweg_plan::error;

use crate::bytes::padded;
use crate::text::Fault;

const MOST_DEPTH: usize = 100;

/// The text of one value, which the scanner has checked, and its place in its block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Raw<'a> {
    pub block: &'a [u8],
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl<'a> Raw<'a> {
    pub fn text(self) -> &'a [u8] {
        &self.block[self.start..self.end]
    }

    pub fn kind(self) -> Kind {
        match self.text() {
            b"null" => Kind::Null,
            [b't' | b'f', ..] => Kind::Boolean,
            [b'"', ..] => Kind::String,
            [b'[', ..] => Kind::Array,
            [b'{', ..] => Kind::Object,
            _ => Kind::Number,
        }
    }

    /// Where the value's content is in its block, unless it has escapes.
    #[inline(always)]
    pub fn plain_content(self) -> Option<Range<usize>> {
        if self.block[self.start] != b'"' {
            return Some(self.start..self.end);
        }
        let inside = self.start + 1..self.end - 1;
        (next_special(self.block, inside.start) == Some(inside.end)).then_some(inside)
    }

    /// What a string says, or the text of any other value.
    pub fn content(self) -> Result<Cow<'a, [u8]>, Fault> {
        if let Some(content) = self.plain_content() {
            return Ok(self.block[content].into());
        }
        match serde_json::from_slice::<String>(self.text()) {
            Ok(unescaped) => Ok(unescaped.into_bytes().into()),
            Err(_) => {
                Err(malformed(self.start, "a string has a bad escape or a control character"))
            }
        }
    }

    pub fn scanner(self) -> Scanner<'a> {
        Scanner { text: self.block, at: self.start }
    }
}

pub(super) struct Scanner<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

#[cold]
pub(super) fn malformed(at: usize, complaint: &str) -> Fault {
    Fault { at, error: error!(InvalidInput, "malformed JSON: {complaint}") }
}

impl<'a> Scanner<'a> {
    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        while self.text.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.text[self.at])
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    pub fn value(&mut self) -> Result<Raw<'a>, Fault> {
        self.nested_value(0)
    }

    /// Visits the keys and values of the object that comes next.
    #[inline]
    pub fn members(
        &mut self,
        visit: impl FnMut(Raw<'a>, Raw<'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.object(1, visit)
    }

    /// Visits the elements of the array that comes next.
    pub fn elements(&mut self, mut visit: impl FnMut(Raw<'a>)) -> Result<(), Fault> {
        self.sequence(b']', |scanner| scanner.nested_value(1).map(&mut visit))
    }

    #[inline(always)]
    fn nested_value(&mut self, depth: usize) -> Result<Raw<'a>, Fault> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'"') => self.string()?,
            Some(b'{' | b'[') => self.container(depth + 1)?,
            _ => self.word()?,
        }
        Ok(Raw { block: self.text, start, end: self.at })
    }

    #[inline(never)]
    fn container(&mut self, depth: usize) -> Result<(), Fault> {
        if depth > MOST_DEPTH {
            let error =
                error!(InvalidInput, "the JSON nests deeper than the limit of {MOST_DEPTH} levels");
            return Err(Fault { at: self.at, error });
        }
        match self.text[self.at] {
            b'{' => self.object(depth, |_, _| Ok(())),
            _ => self.sequence(b']', |scanner| scanner.nested_value(depth).map(drop)),
        }
    }

    #[inline]
    fn object(
        &mut self,
        depth: usize,
        mut visit: impl FnMut(Raw<'a>, Raw<'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.sequence(b'}', |scanner| {
            if scanner.peek() != Some(b'"') {
                return Err(scanner.expected("a key in double quotes"));
            }
            let key = scanner.nested_value(depth)?;
            if !scanner.eat(b':') {
                return Err(scanner.expected("a colon"));
            }
            visit(key, scanner.nested_value(depth)?)
        })
    }

    /// Reads from an opening bracket to `close`.
    #[inline]
    fn sequence(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.at += 1;
        while !self.eat(close) {
            item(self)?;
            if !self.eat(b',') && self.peek() != Some(close) {
                return Err(self.expected("a comma or a closing bracket"));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), Fault> {
        self.at = string_end(self.text, self.at)
            .ok_or_else(|| malformed(self.at, "a string is never closed"))?;
        Ok(())
    }

    #[inline(always)]
    fn word(&mut self) -> Result<(), Fault> {
        let rest = &self.text[self.at..];
        let len = number_len(rest).or_else(|| {
            let words: [&[u8]; 6] = [b"null", b"true", b"false", b"NaN", b"Infinity", b"-Infinity"];
            words.into_iter().find(|word| rest.starts_with(word)).map(<[u8]>::len)
        });
        let is_whole =
            |len: &usize| rest.get(*len).is_none_or(|next| !next.is_ascii_alphanumeric());
        self.at += len.filter(is_whole).ok_or_else(|| self.expected("a value"))?;
        Ok(())
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        let found = if self.at < self.text.len() { "" } else { ", but the text ends" };
        malformed(self.at, &format!("expected {what}{found}"))
    }
}

/// Just past the quote that closes the string which opens at `open`.
#[inline(always)]
pub(super) fn string_end(text: &[u8], open: usize) -> Option<usize> {
    let mut at = next_special(text, open + 1)?;
    while text[at] == b'\\' {
        at = next_special(text, at + 2)?;
    }
    Some(at + 1)
}

/// The first quote or backslash from `at` on. Most strings are too short for `memchr` to pay.
#[inline(always)]
fn next_special(text: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    while at < text.len() {
        let word = u128::from_le_bytes(padded(text, at));
        let first_of = |byte: u8| {
            let others = word ^ (ONES * u128::from(byte));
            others.wrapping_sub(ONES) & !others & (ONES << 7)
        };
        match first_of(b'"') | first_of(b'\\') {
            0 => at += size_of_val(&word),
            found => return Some(at + found.trailing_zeros() as usize / 8),
        }
    }
    None
}

#[inline(always)]
fn number_len(text: &[u8]) -> Option<usize> {
    let digits = |from: usize| {
        let count = text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let sign = usize::from(text.first() == Some(&b'-'));
    let mut end = if text.get(sign) == Some(&b'0') { sign + 1 } else { digits(sign)? };
    if text.get(end) == Some(&b'.') {
        end = digits(end + 1)?;
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        end = digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

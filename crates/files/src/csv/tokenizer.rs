//! Splitting text into records and fields.
//!
//! A quote opens a field only at its start, spaces aside. Anywhere else it is a character.

use std::ops::Range;

use memchr::{memchr, memchr2, memrchr2};
use thalweg_plan::error;
use thalweg_vector::simd;

use crate::text::Fault;

/// Stands for a character that a dialect lacks. It never occurs in UTF-8.
const ABSENT: u8 = 0xff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    /// `None` if each line is one field.
    pub delimiter: Option<u8>,
    pub quote: Option<u8>,
    /// What stands before a quote within quotes: another quote, or a backslash.
    pub escape: Option<u8>,
    /// Outside quotes, it hides the rest of its line.
    pub comment: Option<u8>,
    /// Whether a space after a delimiter is a part of it.
    pub is_spaced: bool,
}

/// Where a field's text lies, once quotes and escapes are removed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    start: u32,
    /// With the top bit set if the field was quoted.
    end: u32,
}

impl Span {
    const QUOTED: u32 = 1 << 31;

    #[inline]
    pub fn new(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.end & !Span::QUOTED) as usize
    }

    #[inline]
    pub fn is_quoted(self) -> bool {
        self.end & Span::QUOTED != 0
    }

    /// Whether nothing but spaces was written.
    #[inline]
    pub fn is_blank(self, text: &[u8]) -> bool {
        !self.is_quoted() && text[self.range()].iter().all(|byte| matches!(byte, b' ' | b'\t'))
    }
}

/// A record that was just read. Its fields are the last of all so far, and may be changed.
pub(super) struct Record<'a> {
    pub text: &'a [u8],
    pub fields: &'a mut Vec<Span>,
    /// The position of its first field among `fields`.
    pub first: usize,
    /// With its line break.
    pub extent: Range<usize>,
    /// What is wrong with its quotes.
    pub fault: Option<Fault>,
}

impl Dialect {
    /// Finds the fields of `text`, removing escapes in place, and shows each record to `visit`.
    pub fn tokenize(
        &self,
        text: &mut Vec<u8>,
        mut visit: impl FnMut(Record) -> Result<(), Fault>,
    ) -> Result<Vec<Span>, Fault> {
        if text.last().is_some_and(|last| !matches!(last, b'\n' | b'\r')) {
            text.push(b'\n');
        }
        let (delimiter, quote) = (self.delimiter.unwrap_or(ABSENT), self.quote.unwrap_or(ABSENT));
        let comment = self.comment.unwrap_or(ABSENT);
        let is_mark =
            move |byte| (byte == delimiter) | (byte == quote) | (byte == comment) | is_break(byte);
        let marks = simd::test(text, is_mark).rows();
        let mut fields = Vec::with_capacity(marks.len());
        let mut marks = marks.iter().map(|&at| at as usize);
        let (mut start, mut record_start, mut first, mut fault) = (0, 0, 0, None);
        while let Some(mut at) = marks.next() {
            let mut field = Span::new(start..at);
            if text[at] == quote {
                let is_quoted = text[start..at].iter().all(|&byte| byte == b' ');
                let (open, mut close) = (at, at);
                if is_quoted {
                    close = self.closing_quote(text, open).ok_or_else(|| never_closed(open))?;
                }
                at = marks
                    .find(|&mark| mark > close && text[mark] != quote)
                    .unwrap_or(text.len() - 1);
                field = if is_quoted {
                    self.unescape(text, open + 1..close)
                } else {
                    Span::new(start..at)
                };
                if is_quoted && text[close + 1..at].iter().any(|&byte| byte != b' ') {
                    fault = Some(text_after_quote(close));
                }
            }
            fields.push(field);
            start = at + 1;
            if text[at] == delimiter {
                start += usize::from(self.is_spaced && text[start] == b' ');
                continue;
            }
            let mut is_comment_alone = false;
            if text[at] == comment {
                is_comment_alone = fields.len() == first + 1 && field.is_blank(text);
                at = marks.find(|&mark| is_break(text[mark])).unwrap_or(text.len() - 1);
                start = at + 1;
            }
            if text[at..].starts_with(b"\r\n") {
                start = marks.next().unwrap_or(start) + 1;
            }
            if is_comment_alone {
                fields.pop();
                record_start = start;
                continue;
            }
            let extent = record_start..start;
            visit(Record { text, fields: &mut fields, first, extent, fault: fault.take() })?;
            (record_start, first) = (start, fields.len());
        }
        Ok(fields)
    }

    /// The end of the last line break that is outside quotes.
    pub fn last_boundary(&self, text: &[u8]) -> Option<usize> {
        let quote = self.quote.unwrap_or(ABSENT);
        let comment = self.comment.unwrap_or(ABSENT);
        let (mut quoted, mut from) = (Vec::new(), 0);
        while let Some(found) = text.get(from..).and_then(|rest| memchr2(quote, comment, rest)) {
            let open = from + found;
            if text[open] == comment {
                from = memchr2(b'\n', b'\r', &text[open..]).map_or(text.len(), |len| open + len);
                continue;
            }
            let before =
                text[..open].iter().rfind(|&&byte| byte != b' ' || self.delimiter == Some(b' '));
            from = open + 1;
            if before
                .is_none_or(|&byte| Some(byte) == self.delimiter || matches!(byte, b'\n' | b'\r'))
            {
                from = self.closing_quote(text, open).map_or(text.len(), |close| close + 1);
                quoted.push(open..from);
            }
        }
        // A final carriage return may be half of a line break.
        let mut end = text.len() - usize::from(text.ends_with(b"\r"));
        loop {
            let stretch = quoted.pop();
            let start = stretch.as_ref().map_or(0, |stretch| stretch.end.min(end));
            if let Some(at) = memrchr2(b'\n', b'\r', &text[start..end]) {
                return Some(start + at + 1);
            }
            end = stretch?.start;
        }
    }

    #[inline]
    fn closing_quote(&self, text: &[u8], open: usize) -> Option<usize> {
        let (quote, escape) = (text[open], self.escape.unwrap_or(ABSENT));
        let mut at = open + 1;
        loop {
            at += memchr2(quote, escape, text.get(at..)?)?;
            match text.get(at + 1) {
                Some(&next) if text[at] == escape && (next == quote || next == escape) => at += 2,
                _ if text[at] == quote => return Some(at),
                _ => at += 1,
            }
        }
    }

    #[inline]
    fn unescape(&self, text: &mut [u8], inside: Range<usize>) -> Span {
        let (quote, escape) = (text[inside.end], self.escape.unwrap_or(ABSENT));
        let mut end =
            memchr(escape, &text[inside.clone()]).map_or(inside.end, |at| inside.start + at);
        let mut from = end;
        while from < inside.end {
            from += usize::from(text[from] == escape && [quote, escape].contains(&text[from + 1]));
            text[end] = text[from];
            (from, end) = (from + 1, end + 1);
        }
        Span { start: inside.start as u32, end: end as u32 | Span::QUOTED }
    }
}

#[inline]
fn is_break(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

const QUOTING_HINT: &str =
    "double a quote within quotes, or pass quote = '' if quotes are plain text";

#[cold]
fn never_closed(at: usize) -> Fault {
    Fault { at, error: error!(InvalidInput, "a quote is never closed").with_hint(QUOTING_HINT) }
}

#[cold]
fn text_after_quote(at: usize) -> Fault {
    Fault {
        at,
        error: error!(InvalidInput, "text follows a closing quote").with_hint(QUOTING_HINT),
    }
}

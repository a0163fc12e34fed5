//! LIKE, and the tests for a constant prefix, suffix or part that are special cases of it.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use memchr::memmem::Finder;
use thalweg_plan::{Argument, Result, Value, bail};
use thalweg_vector::{Batch, Mask, Strings, Vector};

use super::case::{lower_char, recased};
use super::{search, starts_char};
use crate::ScalarKernel;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{as_text, each_row, kernel, rows, strictly};

functions! { Scalar:
    /// `LIKE`: in the pattern, `%` stands for any text and `_` for one character.
    "~~": "VARCHAR, VARCHAR -> BOOLEAN" => |call| like(call, false);
    /// `ILIKE`: the same in either case.
    "~~*": "VARCHAR, VARCHAR -> BOOLEAN" => |call| like(call, true);
    /// `LIKE` with an escape character.
    "like_escape": "VARCHAR, VARCHAR, VARCHAR -> BOOLEAN", typed_by(check_pattern)
        => |call| like(call, false);
    /// `ILIKE` with an escape character.
    "ilike_escape": "VARCHAR, VARCHAR, VARCHAR -> BOOLEAN", typed_by(check_pattern)
        => |call| like(call, true);
    /// Whether the text starts with the second.
    "starts_with prefix ^@": "VARCHAR, VARCHAR -> BOOLEAN" => |call| match call.constant_text(1) {
        Some(prefix) => Pattern::of_literals(&[prefix, ""]),
        None => rows!(|text: &[u8], prefix: &[u8]| text.starts_with(prefix)),
    };
    /// Whether the text ends with the second.
    "ends_with suffix": "VARCHAR, VARCHAR -> BOOLEAN" => |call| match call.constant_text(1) {
        Some(suffix) => Pattern::of_literals(&["", suffix]),
        None => rows!(|text: &[u8], suffix: &[u8]| text.ends_with(suffix)),
    };
    /// Whether the second text occurs in the first.
    "contains": "VARCHAR, VARCHAR -> BOOLEAN" => |call| match call.constant_text(1) {
        Some(part) => Pattern::of_literals(&["", part, ""]),
        None => rows!(|text: &[u8], part: &[u8]| memchr::memmem::find(text, part).is_some()),
    };
}

/// These stand for `_` and `%` in a pattern's bytes. They occur nowhere in UTF-8.
const ANY_CHAR: u8 = 0xFF;
const ANY_TEXT: u8 = 0xFE;

#[derive(Default)]
struct Pattern {
    bytes: Vec<u8>,
    /// For each piece between two `%`, the finder of its literal start. Only a constant has them.
    finders: Vec<Finder<'static>>,
    ignores_case: bool,
}

fn check_pattern(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let text = |at: usize| arguments[at].constant.as_ref().and_then(Value::as_str);
    let constants = text(1).zip(text(2));
    typed.can_fail =
        constants.is_none_or(|(it, escape)| Pattern::default().read(it, escape).is_err());
    Ok(())
}

fn like(call: &Call, ignores_case: bool) -> Result<Kernel> {
    let escape = if call.arguments.len() > 2 { call.constant_text(2) } else { Some("") };
    let mut pattern = Pattern { ignores_case, ..Pattern::default() };
    if call
        .constant_text(1)
        .zip(escape)
        .is_some_and(|(it, escape)| pattern.read(it, escape).is_ok())
    {
        return pattern.into_kernel();
    }
    kernel(move |batch| {
        let mut columns: Vec<_> = batch.columns.iter().map(Vector::strings).collect();
        if ignores_case {
            columns[0] = Cow::Owned(recased(&columns[0], false));
        }
        let mut pattern = Pattern { ignores_case, ..Pattern::default() };
        each_row(batch, |row| {
            let text = |at: usize| columns.get(at).map_or("", |column| as_text(column.get(row)));
            pattern.read(text(1), text(2))?;
            Ok(pattern.matches(columns[0].get(row)))
        })
    })
}

impl Pattern {
    fn read(&mut self, pattern: &str, escape: &str) -> Result<()> {
        let Ok(escape) = escape.chars().at_most_one() else {
            bail!(InvalidInput, "the escape of LIKE must be one character, not '{escape}'");
        };
        self.bytes.clear();
        let mut chars = pattern.chars();
        while let Some(next) = chars.next() {
            match next {
                _ if escape == Some(next) => match chars.next() {
                    Some(escaped) => self.push_literal(escaped),
                    None => bail!(InvalidInput, "the pattern '{pattern}' ends with its escape"),
                },
                '%' => self.bytes.push(ANY_TEXT),
                '_' => self.bytes.push(ANY_CHAR),
                _ => self.push_literal(next),
            }
        }
        Ok(())
    }

    fn push_literal(&mut self, letter: char) {
        match if self.ignores_case { lower_char(letter) } else { letter } {
            ascii if ascii.is_ascii() => self.bytes.push(ascii as u8),
            letter => self.bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }

    fn of_literals(pieces: &[&str]) -> Result<Kernel> {
        let bytes = Vec::from_iter(pieces.iter().map(|piece| piece.as_bytes())).join(&ANY_TEXT);
        Pattern { bytes, ..Pattern::default() }.into_kernel()
    }

    fn into_kernel(self) -> Result<Kernel> {
        let finders =
            self.pieces().skip(1).map(|piece| Finder::new(literal_start(piece)).into_owned());
        Ok(Arc::new(Pattern { finders: finders.collect(), ..self }))
    }

    /// What lies between one `%` and the next. The first and last are tied to the text's ends.
    fn pieces(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.bytes.split(|&byte| byte == ANY_TEXT)
    }

    /// Taking each piece as early as it occurs leaves the most room for the rest.
    fn matches(&self, text: &[u8]) -> bool {
        let mut pieces = self.pieces();
        let Some(rest) = pieces.next().and_then(|first| strip_start(text, first)) else {
            return false;
        };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        let skip = |rest, (at, piece)| skip_past(rest, piece, self.finders.get(at));
        strip_end(rest, last).and_then(|rest| pieces.enumerate().try_fold(rest, skip)).is_some()
    }

    /// Finds candidates by the cheapest test that the pattern implies, and then tests only those.
    fn matching_rows(&self, strings: &Strings) -> Mask {
        let is_wildcard = |byte: &u8| *byte >= ANY_TEXT;
        let literals = || self.bytes.split(is_wildcard);
        let [prefix, suffix] =
            [literals().next(), literals().next_back()].map(Option::unwrap_or_default);
        let mut rows = match literals().max_by_key(|literal| literal.len()).unwrap_or_default() {
            whole if whole.len() == self.bytes.len() => return search::equal_rows(strings, whole),
            _ if !prefix.is_empty() => search::rows_starting_with(strings, prefix),
            _ if !suffix.is_empty() => search::rows_ending_with(strings, suffix),
            longest => search::rows_containing(strings, &Finder::new(longest)),
        };
        if self.bytes.contains(&ANY_CHAR) || literals().filter(|it| !it.is_empty()).count() > 1 {
            rows.retain(|row| self.matches(strings.get(row)));
        }
        rows
    }
}

impl ScalarKernel for Pattern {
    fn call(&self, arguments: &Batch) -> Result<Vector> {
        Ok(strictly(&self.select(arguments)?, arguments))
    }

    fn select(&self, arguments: &Batch) -> Result<Mask> {
        let text = &arguments.columns[0];
        let mut rows = match self.ignores_case {
            true => self.matching_rows(&recased(&text.strings(), false)),
            false => self.matching_rows(&text.strings()),
        };
        text.validity().inspect(|&validity| rows &= validity);
        Ok(rows)
    }
}

fn literal_start(piece: &[u8]) -> &[u8] {
    piece.split(|&byte| byte == ANY_CHAR).next().unwrap_or_default()
}

fn strip_start<'a>(text: &'a [u8], piece: &[u8]) -> Option<&'a [u8]> {
    piece.iter().try_fold(text, |text, &wanted| match text.split_first()? {
        (_, rest) if wanted == ANY_CHAR => {
            Some(&rest[rest.iter().take_while(|&&byte| !starts_char(byte)).count()..])
        }
        (&byte, rest) => (byte == wanted).then_some(rest),
    })
}

fn strip_end<'a>(text: &'a [u8], piece: &[u8]) -> Option<&'a [u8]> {
    piece.iter().try_rfold(text, |text, &wanted| match wanted {
        ANY_CHAR => Some(&text[..text.iter().rposition(|&byte| starts_char(byte))?]),
        _ => text.strip_suffix(&[wanted]),
    })
}

/// What follows the piece's first occurrence.
fn skip_past<'a>(mut text: &'a [u8], piece: &[u8], finder: Option<&Finder>) -> Option<&'a [u8]> {
    loop {
        let start = match (piece.first(), finder) {
            (None, _) => return Some(text),
            (Some(&ANY_CHAR), _) => text.iter().position(|&byte| starts_char(byte)),
            (_, Some(finder)) => finder.find(text),
            (Some(&first), None) => memchr::memchr(first, text),
        }?;
        if let Some(rest) = strip_start(&text[start..], piece) {
            return Some(rest);
        }
        text = &text[start + 1..];
    }
}

//! LIKE, and the tests for a constant prefix, suffix or part that are special cases of it.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem::Finder;
use thalweg_plan::{Argument, Result, Value, bail};
use thalweg_vector::{Batch, Mask, Strings, Vector};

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

/// Stands for `_` in a [`Piece`]. It occurs nowhere in UTF-8.
const ANY_CHAR: u8 = 0xFF;

struct Pattern {
    /// What lies between one `%` and the next. The first and last are tied to the text's ends.
    pieces: Vec<Piece>,
    ignores_case: bool,
}

struct Piece {
    bytes: Vec<u8>,
    is_literal: bool,
    /// Finds the piece's longest stretch with no `_`.
    finder: Finder<'static>,
}

fn check_pattern(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let text = |at: usize| arguments[at].constant.as_ref().and_then(Value::as_str);
    let constants = text(1).zip(text(2));
    typed.can_fail = constants.is_none_or(|(it, escape)| Pattern::new(it, escape, false).is_err());
    Ok(())
}

fn like(call: &Call, ignores_case: bool) -> Result<Kernel> {
    let escape = if call.arguments.len() > 2 { call.constant_text(2) } else { Some("") };
    let constants = call.constant_text(1).zip(escape);
    if let Some(Ok(pattern)) = constants.map(|(it, escape)| Pattern::new(it, escape, ignores_case))
    {
        return Ok(Arc::new(pattern));
    }
    kernel(move |batch| {
        let columns: Vec<_> = batch.columns.iter().map(Vector::strings).collect();
        each_row(batch, |row| {
            let text = |at: usize| columns.get(at).map_or("", |column| as_text(column.get(row)));
            let pattern = Pattern::new(text(1), text(2), ignores_case)?;
            Ok(pattern.matches(folded(text(0), ignores_case).as_bytes()))
        })
    })
}

fn folded(text: &str, ignores_case: bool) -> Cow<'_, str> {
    if ignores_case { text.chars().map(super::lower_char).collect() } else { text.into() }
}

impl Pattern {
    fn new(pattern: &str, escape: &str, ignores_case: bool) -> Result<Pattern> {
        if escape.chars().count() > 1 {
            bail!(InvalidInput, "the escape of LIKE must be one character, not '{escape}'");
        }
        let (mut pieces, mut bytes) = (Vec::new(), Vec::new());
        let mut chars = pattern.chars();
        while let Some(next) = chars.next() {
            let literal = match next {
                _ if escape.starts_with(next) => match chars.next() {
                    Some(escaped) => escaped,
                    None => bail!(InvalidInput, "the pattern '{pattern}' ends with its escape"),
                },
                '%' => {
                    pieces.push(Piece::new(std::mem::take(&mut bytes)));
                    continue;
                }
                '_' => {
                    bytes.push(ANY_CHAR);
                    continue;
                }
                _ => next,
            };
            let literal = if ignores_case { super::lower_char(literal) } else { literal };
            bytes.extend(literal.encode_utf8(&mut [0; 4]).bytes());
        }
        pieces.push(Piece::new(bytes));
        Ok(Pattern { pieces, ignores_case })
    }

    fn of_literals(pieces: &[&str]) -> Result<Kernel> {
        let pieces = pieces.iter().map(|piece| Piece::new(piece.as_bytes().to_vec())).collect();
        Ok(Arc::new(Pattern { pieces, ignores_case: false }))
    }

    /// Taking each piece as early as it occurs leaves the most room for the rest.
    fn matches(&self, text: &[u8]) -> bool {
        let Some(rest) = self.pieces[0].strip_from_start(text) else { return false };
        let [_, middle @ .., last] = &self.pieces[..] else { return rest.is_empty() };
        let rest = last.strip_from_end(rest);
        rest.and_then(|rest| middle.iter().try_fold(rest, |rest, piece| piece.skip_past(rest)))
            .is_some()
    }

    /// Finds candidates by the cheapest test that the pattern implies, and then tests only those.
    fn matching_rows(&self, strings: &Strings) -> Mask {
        let first = &self.pieces[0];
        let last = &self.pieces[self.pieces.len() - 1];
        let prefix = first.bytes.split(|&byte| byte == ANY_CHAR).next().unwrap_or_default();
        let longest = self.pieces.iter().max_by_key(|piece| piece.finder.needle().len());
        let mut rows = match longest {
            _ if self.pieces.len() == 1 && first.is_literal => {
                return search::equal_rows(strings, prefix);
            }
            _ if !prefix.is_empty() => search::rows_starting_with(strings, prefix),
            _ if last.is_literal && !last.bytes.is_empty() => {
                search::rows_ending_with(strings, &last.bytes)
            }
            _ => search::rows_containing(strings, &longest.unwrap_or(first).finder),
        };
        let mut filled = self.pieces.iter().filter(|piece| !piece.bytes.is_empty());
        if !(filled.next().is_some_and(|piece| piece.is_literal) && filled.next().is_none()) {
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
            true => self.matching_rows(&super::recased(&text.strings(), false)),
            false => self.matching_rows(&text.strings()),
        };
        text.validity().inspect(|&validity| rows &= validity);
        Ok(rows)
    }
}

impl Piece {
    fn new(bytes: Vec<u8>) -> Piece {
        let longest = bytes.split(|&byte| byte == ANY_CHAR).max_by_key(|stretch| stretch.len());
        let finder = Finder::new(longest.unwrap_or_default()).into_owned();
        Piece { is_literal: !bytes.contains(&ANY_CHAR), finder, bytes }
    }

    fn strip_from_start<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        self.bytes.iter().try_fold(text, |text, &wanted| match text.split_first()? {
            (_, rest) if wanted == ANY_CHAR => {
                Some(&rest[rest.iter().take_while(|&&byte| !starts_char(byte)).count()..])
            }
            (&byte, rest) => (byte == wanted).then_some(rest),
        })
    }

    fn strip_from_end<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        self.bytes.iter().try_rfold(text, |text, &wanted| match wanted {
            ANY_CHAR => Some(&text[..text.iter().rposition(|&byte| starts_char(byte))?]),
            _ => text.strip_suffix(&[wanted]),
        })
    }

    /// What follows the piece's first occurrence.
    fn skip_past<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        if self.is_literal {
            return Some(&text[self.finder.find(text)? + self.bytes.len()..]);
        }
        let mut starts = (0..text.len()).filter(|&at| starts_char(text[at]));
        starts.find_map(|at| self.strip_from_start(&text[at..]))
    }
}

//! Functions that give a part of a string, which they do without copying it.

use std::ops::Range;

use memchr::memmem;
use thalweg_plan::Result;
use thalweg_vector::{Batch, Vector, make_view};

use super::search::{buffer_number, offset};
use super::{char_count, starts_char};
use crate::registry::{Kernel, functions};
use crate::rows::{Input, as_text, kernel, strictly};
use crate::scalar::nested::slice_range;

functions! { Scalar:
    /// So many characters, or all, from a position. The first is 1 and the last is -1.
    "substring substr": "VARCHAR, BIGINT, BIGINT? -> VARCHAR" => |_| kernel(|batch| {
        let starts = i64::open(batch.columns.get(1));
        let lengths = Option::<i64>::open(batch.columns.get(2));
        Ok(parts(batch, |row, text| substring(text, starts[row], Input::get(&lengths, row))))
    });
    /// `text[position]`: one character, or '' if there is none.
    "array_extract list_extract list_element": "VARCHAR, BIGINT -> VARCHAR" => |_| kernel(|batch| {
        let positions = i64::open(batch.columns.get(1));
        Ok(parts(batch, |row, text| substring(text, positions[row], Some(1))))
    });
    /// `text[from:to]`: the characters between two positions, both included.
    "array_slice list_slice": "VARCHAR, BIGINT, BIGINT -> VARCHAR" => |_| kernel(|batch| {
        let [from, to] = [1, 2].map(|at| i64::open(batch.columns.get(at)));
        Ok(parts(batch, |row, text| {
            let Range { start, end } = slice_range(char_count(text), from[row], to[row]);
            boundary(text, start as i64, false)..boundary(text, end as i64, false)
        }))
    });
    /// So many characters from the start. A negative count gives all but so many.
    "left": "VARCHAR, BIGINT -> VARCHAR" => |_| kernel(|batch| {
        let counts = i64::open(batch.columns.get(1));
        Ok(parts(batch, |row, text| 0..boundary(text, counts[row], counts[row] < 0)))
    });
    /// So many characters from the end. A negative count gives all but so many.
    "right": "VARCHAR, BIGINT -> VARCHAR" => |_| kernel(|batch| {
        let counts = i64::open(batch.columns.get(1));
        Ok(parts(batch, |row, text| boundary(text, counts[row], counts[row] >= 0)..text.len()))
    });
    /// The text without spaces, or the given characters, at either end.
    "trim": "VARCHAR, VARCHAR? -> VARCHAR" => |_| trim(true, true);
    /// The text without spaces, or the given characters, at its start.
    "ltrim": "VARCHAR, VARCHAR? -> VARCHAR" => |_| trim(true, false);
    /// The text without spaces, or the given characters, at its end.
    "rtrim": "VARCHAR, VARCHAR? -> VARCHAR" => |_| trim(false, true);
    /// One of the parts between separators, or '' if there are too few. The first is 1.
    "split_part": "VARCHAR, VARCHAR, BIGINT -> VARCHAR" => |_| kernel(|batch| {
        let (separators, positions) = (batch.columns[1].strings(), i64::open(batch.columns.get(2)));
        Ok(parts(batch, |row, text| split_part(text, separators.get(row), positions[row])))
    });
}

/// The bytes that `part` chooses from each string of the first argument.
#[inline]
pub fn parts(batch: &Batch, mut part: impl FnMut(usize, &[u8]) -> Range<usize>) -> Vector {
    let strings = batch.columns[0].strings();
    let texts = strings.iter().zip(strings.views()).enumerate();
    let views = texts.map(|(row, (text, &view))| part_view(text, view, part(row, text)));
    strictly(strings.with_views(views.collect::<Vec<_>>()), batch)
}

/// The view of a part of `text`, whose own is `view`.
#[inline(always)]
pub fn part_view(text: &[u8], view: u128, part: Range<usize>) -> u128 {
    let start = (offset(view) + part.start) as u32;
    make_view(&text[part], buffer_number(view) as u32, start)
}

/// The offset that lies `count` characters, of either sign, from the start or from the end.
#[inline]
pub fn boundary(text: &[u8], count: i64, from_end: bool) -> usize {
    let mut count = count.unsigned_abs().min(text.len() as u64) as usize;
    if from_end {
        count = char_count(text).saturating_sub(count);
    }
    if text[..count].is_ascii() {
        return count;
    }
    (0..text.len()).filter(|&at| starts_char(text[at])).nth(count).unwrap_or(text.len())
}

#[inline]
fn substring(text: &[u8], start: i64, length: Option<i64>) -> Range<usize> {
    let from = if start < 0 { char_count(text) as i64 + start } else { start - 1 };
    let to = length.map_or(i64::MAX, |length| from.saturating_add(length));
    let at = |position: i64| boundary(text, position.max(0), false);
    at(from.min(to))..at(from.max(to))
}

fn trim(at_start: bool, at_end: bool) -> Result<Kernel> {
    kernel(move |batch| {
        let sets = Option::<&str>::open(batch.columns.get(1));
        Ok(parts(batch, |row, text| {
            let set: Option<&str> = Input::get(&sets, row);
            let is_kept = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
            if set.is_none() && is_kept(text.first()) && is_kept(text.last()) {
                return 0..text.len();
            }
            let is_trimmed = |letter: char| set.map_or(is_space(letter), |it| it.contains(letter));
            let whole = as_text(text);
            let rest = if at_start { whole.trim_start_matches(is_trimmed) } else { whole };
            let kept = if at_end { rest.trim_end_matches(is_trimmed) } else { rest };
            let start = whole.len() - rest.len();
            start.min(text.len())..(start + kept.len()).min(text.len())
        }))
    })
}

/// Whether a character is a space of some width. Tabs and line breaks are not.
fn is_space(letter: char) -> bool {
    letter.is_whitespace() && !letter.is_control() && !matches!(letter, '\u{2028}' | '\u{2029}')
}

/// The stretches between separators. An empty separator parts every character from the next.
pub fn split<'a>(text: &'a [u8], separator: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut next = (!text.is_empty() || !separator.is_empty()).then_some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let length = match separator {
            [] => text[start..].iter().skip(1).position(|&byte| starts_char(byte)).map(|at| at + 1),
            [byte] => memchr::memchr(*byte, &text[start..]),
            _ => memmem::find(&text[start..], separator),
        };
        next = length.map(|length| start + length + separator.len());
        Some(start..length.map_or(text.len(), |length| start + length))
    })
}

fn split_part(text: &[u8], separator: &[u8], position: i64) -> Range<usize> {
    let index =
        if position < 0 { split(text, separator).count() as i64 + position } else { position - 1 };
    usize::try_from(index).ok().and_then(|index| split(text, separator).nth(index)).unwrap_or(0..0)
}

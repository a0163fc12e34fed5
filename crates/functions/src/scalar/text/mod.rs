//! Functions of text and blobs.

mod basic;
mod encoding;
mod format;
mod like;
mod paths;
mod regexp;
mod search;
mod similarity;
mod slice;

pub use basic::join;
use itertools::Itertools;
use thalweg_vector::{Strings, StringsBuilder};

use crate::registry::Definition;
use crate::rows::as_text;

pub const TABLES: &[&[Definition]] = &[
    basic::FUNCTIONS,
    slice::FUNCTIONS,
    like::FUNCTIONS,
    regexp::FUNCTIONS,
    format::FUNCTIONS,
    encoding::FUNCTIONS,
    paths::FUNCTIONS,
    similarity::FUNCTIONS,
];

/// The number of characters in UTF-8 text.
#[inline]
fn char_count(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| starts_char(byte)).count()
}

#[inline(always)]
fn starts_char(byte: u8) -> bool {
    byte as i8 >= -0x40
}

/// Case is mapped a character at a time, so that `ß` stays one letter.
fn lower_char(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn upper_char(letter: char) -> char {
    match letter {
        'ß' => 'ẞ',
        _ => letter.to_uppercase().exactly_one().unwrap_or(letter),
    }
}

/// The strings in upper or in lower case.
fn recased(strings: &Strings, is_upper: bool) -> Strings {
    let mut recased = StringsBuilder::with_capacity(strings.len(), 0);
    let mut buffer = Vec::new();
    for text in strings.iter() {
        if text.is_ascii() {
            buffer.clear();
            match is_upper {
                true => buffer.extend(text.iter().map(u8::to_ascii_uppercase)),
                false => buffer.extend(text.iter().map(u8::to_ascii_lowercase)),
            }
            recased.push(&buffer);
        } else {
            let letters = as_text(text).chars().map(if is_upper { upper_char } else { lower_char });
            recased.push(letters.collect::<String>().as_bytes());
        }
    }
    recased.finish()
}

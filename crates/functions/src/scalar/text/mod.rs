//! Functions of text and blobs.

mod basic;
mod case;
mod encoding;
mod format;
mod like;
mod paths;
pub mod regexp;
pub mod regexp_syntax;
mod search;
mod similarity;
mod slice;

pub use basic::join;

use crate::registry::Definition;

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
    if text.is_ascii() {
        return text.len();
    }
    text.iter().filter(|&&byte| starts_char(byte)).count()
}

#[inline(always)]
fn starts_char(byte: u8) -> bool {
    byte as i8 >= -0x40
}

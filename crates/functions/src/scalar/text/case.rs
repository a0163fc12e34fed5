//! Letter case, and the test for ASCII that lets a whole batch be treated as bytes.

use std::borrow::Cow;

use itertools::Itertools;
use thalweg_vector::{Buffer, INLINE_LEN, Strings, simd, vectorized, view_len};

use super::search::{buffer_number, offset};
use crate::rows::as_text;

/// Case is mapped a character at a time, so that `ß` stays one letter.
pub fn lower_char(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn upper_char(letter: char) -> char {
    match letter {
        'ß' => 'ẞ',
        _ => letter.to_uppercase().exactly_one().unwrap_or(letter),
    }
}

/// The strings in upper or in lower case.
pub fn recased(strings: &Strings, is_upper: bool) -> Strings {
    let first = if is_upper { b'a' } else { b'A' };
    let recase = move |byte: u8| if byte.wrapping_sub(first) < 26 { byte ^ 0x20 } else { byte };
    // Other letters are mapped as their strings are copied, and then ASCII in all at once.
    let copy = match are_ascii(strings) {
        true => strings.detached(),
        false => Strings::from_iter(strings.iter().map(|text| match text.is_ascii() {
            true => Cow::Borrowed(text),
            false => {
                let letters =
                    as_text(text).chars().map(if is_upper { upper_char } else { lower_char });
                Cow::Owned(letters.collect::<String>().into_bytes())
            }
        })),
    };
    let views = simd::map(copy.views(), move |view| {
        let letters =
            if view_len(view) <= INLINE_LEN { u128::MAX << 32 } else { u128::from(u32::MAX) << 32 };
        u128::from_le_bytes(view.to_le_bytes().map(recase)) & letters | view & !letters
    });
    let buffers = copy.buffers().iter().map(|bytes| Buffer::from_vec(simd::map(bytes, recase)));
    Strings::new(views, buffers.collect())
}

vectorized! {
    /// A loop to each string's end would mispredict once a string. This one reads a window of fixed
    /// size, and disregards what lies past the end.
    pub fn are_ascii(strings: &Strings) -> bool {
        const WINDOW: usize = 64;
        const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]) << 32;
        let (mut lanes, mut are_others_ascii) = ([0; WINDOW], true);
        for &view in strings.views() {
            let len = view_len(view);
            if len <= INLINE_LEN {
                are_others_ascii &= view & HIGH_BITS == 0;
                continue;
            }
            let rest = &strings.buffers()[buffer_number(view)][offset(view)..];
            match rest.first_chunk::<WINDOW>() {
                Some(window) if len <= WINDOW => {
                    for lane in 0..WINDOW {
                        let is_inside = u8::from((lane as u8) < len as u8);
                        lanes[lane] |= window[lane] & is_inside.wrapping_neg();
                    }
                }
                _ => are_others_ascii &= rest[..len].is_ascii(),
            }
        }
        are_others_ascii && lanes.iter().fold(0, |bits, lane| bits | lane) < 0x80
    }
}

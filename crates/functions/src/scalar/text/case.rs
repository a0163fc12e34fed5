//! Letter case, and the test for ASCII that lets a whole batch be treated as bytes.

use std::ops::Range;

use itertools::Itertools;
use thalweg_vector::{Buffer, INLINE_LEN, Strings, StringsBuilder, simd, view_len};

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
    if let Some((stretch, place)) = ascii_stretch(strings) {
        let views = simd::map(strings.views(), move |view| {
            let letters = u128::from_le_bytes(view.to_le_bytes().map(recase));
            match view_len(view) {
                ..=INLINE_LEN => letters >> 32 << 32 | view_len(view) as u128,
                len => {
                    u128::from((letters >> 32) as u32) << 32
                        | len as u128
                        | ((offset(view) - place.start) as u128) << 96
                }
            }
        });
        return Strings::new(views, [Buffer::from_vec(simd::map(stretch, recase))].into());
    }
    let (mut recased, mut buffer) = (StringsBuilder::with_capacity(strings.len(), 0), Vec::new());
    for text in strings.iter() {
        if text.is_ascii() {
            buffer.clear();
            buffer.extend(text.iter().copied().map(recase));
            recased.push(&buffer);
        } else {
            let letters = as_text(text).chars().map(if is_upper { upper_char } else { lower_char });
            recased.push(letters.collect::<String>().as_bytes());
        }
    }
    recased.finish()
}

/// Whether all strings are ASCII, if that is quick to see.
pub fn are_plainly_ascii(strings: &Strings) -> bool {
    ascii_stretch(strings).is_some()
}

/// If all strings are ASCII and the long ones lie close together in one buffer, that part of it.
fn ascii_stretch(strings: &Strings) -> Option<(&[u8], Range<usize>)> {
    const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]) << 32;
    let place = |view: u128| (buffer_number(view) as u64) << 32 | offset(view) as u64;
    let (start, end, used, inline) =
        simd::fold(strings.views(), (u64::MAX, 0, 0, 0), |(start, end, used, inline), view| {
            let (len, is_long) = (view_len(view) as u64, view_len(view) > INLINE_LEN);
            let long = u64::from(is_long).wrapping_neg();
            let high_bits = (view & HIGH_BITS) as u64 | ((view & HIGH_BITS) >> 64) as u64;
            (
                start.min(place(view) | !long),
                end.max(place(view).wrapping_add(len) & long),
                used + (len & long),
                inline | high_bits & !long,
            )
        });
    if used == 0 {
        return (inline == 0).then_some((&[], 0..0));
    }
    if inline != 0 || start >> 32 != end >> 32 || end - start > 2 * used {
        return None;
    }
    let place = start as u32 as usize..end as u32 as usize;
    let stretch = &strings.buffers()[(start >> 32) as usize][place.clone()];
    (simd::fold(stretch, 0, |bits, byte| bits | byte) < 0x80).then_some((stretch, place))
}

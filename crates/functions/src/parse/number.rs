//! Numbers.

use std::borrow::Cow;

use super::Cursor;

/// Reads an integer, also in hexadecimal or binary. A fraction is rounded.
#[inline]
pub fn integer(text: &[u8]) -> Option<i128> {
    plain(text, 0).or_else(|| match text.trim_ascii() {
        [b'0', b'x' | b'X', digits @ ..] => in_radix(digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => in_radix(digits, 2),
        _ => general(text, 0),
    })
}

/// Reads a number times ten to the `scale`, rounded half away from zero.
#[inline]
pub fn decimal(text: &[u8], scale: u8) -> Option<i128> {
    plain(text, scale.into()).or_else(|| general(text, scale))
}

#[inline]
pub fn float(text: &[u8]) -> Option<f64> {
    const EXACT_DIGITS: usize = 15;
    // Both the digits and the power of ten are exact, so one division rounds correctly.
    if text.len() <= EXACT_DIGITS {
        let scale = text.iter().rev().position(|&byte| byte == b'.').unwrap_or(0);
        if let Some(digits) = plain(text, scale).filter(|&digits| digits != 0) {
            return Some(digits as i64 as f64 / 10_i64.pow(scale as u32) as f64);
        }
    }
    str::from_utf8(&without_separators(text.trim_ascii())?).ok()?.parse().ok()
}

/// The usual case: a few digits, of which at most `scale` follow a point.
#[inline]
fn plain(text: &[u8], scale: usize) -> Option<i128> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    if text.len() > 18 || !text.first()?.is_ascii_digit() {
        return None;
    }
    let (mut value, mut fraction_digits) = (0, None);
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => value = value * 10 + i64::from(byte - b'0'),
            b'.' if fraction_digits.is_none() => fraction_digits = Some(text.len() - at - 1),
            _ => return None,
        }
    }
    let missing = scale.checked_sub(fraction_digits.unwrap_or(0))?;
    Some(i128::from(sign * value) * i128::from(10_i64.checked_pow(missing as u32)?))
}

#[cold]
fn general(text: &[u8], scale: u8) -> Option<i128> {
    let text = without_separators(text.trim_ascii())?;
    let mut cursor = Cursor(&text);
    let sign = i128::from(cursor.sign());
    let whole = cursor.take_while(u8::is_ascii_digit);
    let fraction = if cursor.eat(b'.') { cursor.take_while(u8::is_ascii_digit) } else { &[] };
    let exponent = if cursor.eat_word("e") { cursor.sign() * cursor.number(4)? } else { 0 };
    if !cursor.is_done() || whole.len() + fraction.len() == 0 {
        return None;
    }
    let Ok(kept) = usize::try_from(whole.len() as i64 + exponent + i64::from(scale)) else {
        return Some(0);
    };
    let digits = whole.iter().chain(fraction).map(|digit| i128::from(digit - b'0'));
    let mut digits = digits.chain(std::iter::repeat(0));
    let append = |value: i128, digit| value.checked_mul(10)?.checked_add(sign * digit);
    let value = digits.by_ref().take(kept).try_fold(0, append)?;
    value.checked_add(sign * i128::from(digits.next()? >= 5))
}

fn in_radix(digits: &[u8], radix: u32) -> Option<i128> {
    let digits = without_separators(digits).filter(|digits| !digits.is_empty())?;
    digits.iter().try_fold(0, |value: i128, &digit| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

/// Drops underscores, each of which must stand between two digits.
fn without_separators(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    if !text.contains(&b'_') {
        return Some(text.into());
    }
    let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_hexdigit);
    let groups: Vec<&[u8]> = text.split(|&byte| byte == b'_').collect();
    let is_sound = groups.windows(2).all(|two| is_digit(two[0].last()) && is_digit(two[1].first()));
    is_sound.then(|| groups.concat().into())
}

//! Numbers as people write them.
//!
//! These are stricter than a cast, which would round `2.5` to an integer and read the code `007`
//! as seven.

/// The decimal mark, and whether thousands may be set apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    /// `1234.5`
    Plain,
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Notation {
    /// The number in plain notation, which is `text` itself or is built in `buffer`.
    #[inline]
    pub fn to_plain<'a>(self, text: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let text = text.trim_ascii();
        let plain = match self {
            Notation::Plain => text,
            Notation::Point => without_groups(text, b'.', b",", buffer)?,
            Notation::Comma => without_groups(text, b',', b".", buffer)?,
        };
        let is_code =
            matches!(plain, [b'+', ..] | [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..]);
        (!is_code).then_some(plain)
    }
}

fn without_groups<'a>(
    text: &[u8],
    mark: u8,
    separator: &[u8],
    buffer: &'a mut Vec<u8>,
) -> Option<&'a [u8]> {
    let separators = [separator, "\u{a0}".as_bytes(), "\u{202f}".as_bytes(), b"'"];
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let unsigned = text.strip_prefix(b"-").or_else(|| text.strip_prefix("\u{2212}".as_bytes()));
    buffer.clear();
    buffer.extend(unsigned.map(|_| b'-'));
    let text = unsigned.unwrap_or(text);
    let (first, mut rest) = text.split_at(digits(text));
    buffer.extend(first);
    while let Some(group) = separators.iter().find_map(|separator| rest.strip_prefix(*separator)) {
        if digits(group) != 3 || !(1..=3).contains(&first.len()) {
            return None;
        }
        buffer.extend(&group[..3]);
        rest = &group[3..];
    }
    if rest.contains(&separator[0]) {
        return None;
    }
    buffer.extend(rest.iter().map(|&byte| if byte == mark { b'.' } else { byte }));
    Some(buffer)
}

/// Digits, with a minus sign or none.
#[inline]
pub(super) fn whole(text: &[u8]) -> Option<i128> {
    /// So many digits cannot overflow 64 bits.
    const SAFE_DIGITS: usize = 18;
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    if !(1..=SAFE_DIGITS).contains(&digits.len()) {
        return str::from_utf8(text).ok()?.parse().ok();
    }
    let append = |value: i64, digit: &u8| {
        digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0'))
    };
    digits.iter().try_fold(0, append).map(|value| (sign * value).into())
}

/// What a cast reads, but for digits that are joined by `_`, and whole numbers too long for any
/// integer type: both are codes.
#[inline]
pub(super) fn float(text: &[u8]) -> Option<f64> {
    const MOST_DIGITS: usize = 38;
    let is_long_code = text.len() > MOST_DIGITS && text.iter().all(u8::is_ascii_digit);
    let is_code = is_long_code || text.iter().fold(false, |found, &byte| found | (byte == b'_'));
    if is_code { None } else { thalweg_functions::parse::float(text) }
}

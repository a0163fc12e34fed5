//! Reads values from text, as a cast does. Each parser allows spaces around the value, gives the
//! form in which a vector stores it, and gives `None` for text that is not such a value.

mod cursor;
mod interval;
mod number;
mod temporal;

pub(crate) use cursor::Cursor;
pub use interval::interval;
pub use number::{decimal, float, integer};
pub use temporal::{date, time, timestamp, utc_nanos};

pub fn boolean(text: &[u8]) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|w| text.eq_ignore_ascii_case(w.as_bytes()));
    if is_among(["true", "t", "1", "yes", "y"]) {
        return Some(true);
    }
    is_among(["false", "f", "0", "no", "n"]).then_some(false)
}

pub fn uuid(text: &[u8]) -> Option<i128> {
    let text = text.strip_prefix(b"{").and_then(|rest| rest.strip_suffix(b"}")).unwrap_or(text);
    let (mut bits, mut digits) = (0, 0);
    for &byte in text.iter().filter(|&&byte| byte != b'-') {
        bits = bits << 4 | i128::from(char::from(byte).to_digit(16)?);
        digits += 1;
    }
    (digits == 32).then_some(bits ^ i128::MIN)
}

/// Reads ASCII in which any byte may be written as `\xFF`.
pub fn blob(mut text: &[u8]) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let byte;
        (byte, text) = match text {
            [] => return Some(bytes),
            [b'\\', b'x', high, low, rest @ ..] => ((digit(high)? * 16 + digit(low)?) as u8, rest),
            [b'\\' | 0x80.., ..] => return None,
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
    }
}

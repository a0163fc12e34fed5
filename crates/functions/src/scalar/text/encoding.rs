//! Digests, and the ways in which bytes and integers are spelled as text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::Digest;
use thalweg_plan::{DataType, Result, bail, error};

use crate::parse::Cursor;
use crate::registry::{Call, Kernel, functions};
use crate::rows::{as_text, identity, rows};

functions! { Scalar:
    /// The MD5 digest, in hexadecimal.
    "md5": "VARCHAR -> VARCHAR; BLOB -> VARCHAR" => |_| digest::<md5::Md5>();
    /// The SHA-1 digest, in hexadecimal.
    "sha1": "VARCHAR -> VARCHAR; BLOB -> VARCHAR" => |_| digest::<sha1::Sha1>();
    /// The SHA-256 digest, in hexadecimal.
    "sha256": "VARCHAR -> VARCHAR; BLOB -> VARCHAR" => |_| digest::<sha2::Sha256>();
    /// The bytes of a text.
    "encode": "VARCHAR -> BLOB" => |_| identity();
    /// The text of bytes in UTF-8.
    "decode": "BLOB -> VARCHAR", can_fail => |_| rows!(|bytes: &[u8]| checked_text(bytes)?);
    /// The bytes in Base64.
    "to_base64 base64": "BLOB -> VARCHAR" => |_| rows!(|bytes: &[u8]| STANDARD.encode(bytes));
    /// The bytes of a text in Base64.
    "from_base64": "VARCHAR -> BLOB", can_fail => |_| rows!(|text: &[u8]| {
        let invalid = |_| error!(Conversion, "'{}' is not in Base64", as_text(text));
        STANDARD.decode(text).map_err(invalid)?
    });
    /// The bytes or the integer in hexadecimal.
    "hex to_hex": "VARCHAR -> VARCHAR; BLOB -> VARCHAR; BIGINT -> VARCHAR; HUGEINT -> VARCHAR"
        => |call| spell(call, 4);
    /// The bytes or the integer in binary.
    "bin to_binary": "VARCHAR -> VARCHAR; BIGINT -> VARCHAR; HUGEINT -> VARCHAR"
        => |call| spell(call, 1);
    /// The bytes of hexadecimal digits.
    "unhex from_hex": "VARCHAR -> BLOB", can_fail
        => |_| rows!(|digits: &[u8]| bytes_of(digits, 4)?);
    /// The bytes of binary digits.
    "unbin from_binary": "VARCHAR -> BLOB", can_fail
        => |_| rows!(|digits: &[u8]| bytes_of(digits, 1)?);
    /// The integer in a base from 2 to 36, with zeros up to a least length.
    "to_base": "BIGINT, INTEGER, INTEGER? -> VARCHAR", can_fail => |_| {
        rows!(|int: i64, base: i64, length: Option<i64>| match (
            int,
            base,
            length.unwrap_or(0)
        ) {
            (0.., 2..=36, length @ 0..=64) =>
                format!("{:0>1$}", in_base(int as u128, base as u128), length as usize),
            _ => bail!(
                InvalidInput,
                "to_base needs a number from 0, a base from 2 to 36 and a length to 64"
            ),
        })
    };
    /// The text with every byte that is special in a URL written as `%FF`.
    "url_encode": "VARCHAR -> VARCHAR" => |_| rows!(|text: &[u8]| url_encode(text));
    /// The text with every `%FF` read as a byte.
    "url_decode": "VARCHAR -> VARCHAR", can_fail => |_| rows!(|text: &[u8]| {
        checked_text(&url_decode(text))?.to_owned()
    });
}

const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

fn digest<D: Digest>() -> Result<Kernel> {
    rows!(|bytes: &[u8]| digits_of(&D::digest(bytes), 4).to_ascii_lowercase())
}

fn checked_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| error!(Conversion, "the bytes are not text: {cause}"))
}

fn spell(call: &Call, bits_per_digit: usize) -> Result<Kernel> {
    match call.ty(0) {
        DataType::BigInt => rows!(|int: i64| in_base((int as u64).into(), 1 << bits_per_digit)),
        DataType::HugeInt => rows!(|int: i128| in_base(int as u128, 1 << bits_per_digit)),
        _ => rows!(|bytes: &[u8]| digits_of(bytes, bits_per_digit)),
    }
}

fn in_base(int: u128, base: u128) -> String {
    let quotients = std::iter::successors(Some(int), |rest| Some(rest / base).filter(|&it| it > 0));
    let digits: Vec<u8> = quotients.map(|rest| DIGITS[(rest % base) as usize]).collect();
    digits.into_iter().rev().map(char::from).collect()
}

fn digits_of(bytes: &[u8], bits_per_digit: usize) -> Vec<u8> {
    let mut digits = Vec::with_capacity(bytes.len() * 8 / bits_per_digit);
    for &byte in bytes {
        let shifts = (0..8).step_by(bits_per_digit).rev();
        digits
            .extend(shifts.map(|shift| DIGITS[usize::from(byte >> shift) % (1 << bits_per_digit)]));
    }
    digits
}

fn bytes_of(digits: &[u8], bits_per_digit: usize) -> Result<Vec<u8>> {
    let base = 1 << bits_per_digit;
    let byte = |digits: &[u8]| {
        digits.iter().try_fold(0, |byte, &it| Some(byte * base + char::from(it).to_digit(base)?))
    };
    let bytes =
        digits.rchunks(8 / bits_per_digit).rev().map(|digits| byte(digits).map(|it| it as u8));
    let bytes: Option<Vec<u8>> = bytes.collect();
    bytes.ok_or_else(|| error!(InvalidInput, "'{}' is not in base {base}", as_text(digits)))
}

fn url_encode(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for &byte in text {
        match byte.is_ascii_alphanumeric() || b"_-~.".contains(&byte) {
            true => out.push(byte),
            false => {
                out.extend([b'%', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]])
            }
        }
    }
    out
}

fn url_decode(text: &[u8]) -> Vec<u8> {
    let (mut cursor, mut out) = (Cursor(text), Vec::with_capacity(text.len()));
    while !cursor.is_done() {
        match cursor.0 {
            [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                out.extend(bytes_of(&cursor.take(3)[1..], 4).unwrap_or_default());
            }
            _ => out.extend(cursor.take(1)),
        }
    }
    out
}

//! Reading and writing JSON text. A JSON value was validated when it got its type, so finding a
//! part of it only has to count brackets, and builds no tree.

pub mod edit;
mod path;
mod write;

use std::borrow::Cow;
use std::cmp::Ordering;

pub use path::Path;
use serde::de::IgnoredAny;
use thalweg_plan::{Error, Result};
pub use write::write_json;
use write::write_string;

use crate::rows::as_text;

pub fn validate(text: &[u8]) -> Result<(), serde_json::Error> {
    serde_json::from_slice::<IgnoredAny>(text).map(drop)
}

/// The tree of a value, for the few functions that need one.
pub fn tree(text: &[u8]) -> Result<serde_json::Value> {
    serde_json::from_slice(text).map_err(Error::invalid_json)
}

/// Valid JSON text that starts with a value. It may run on past that value's end.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a [u8]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl<'a> Json<'a> {
    pub fn new(text: &'a [u8]) -> Json<'a> {
        Json(text.trim_ascii_start())
    }

    pub fn kind(self) -> Kind {
        match self.0.first() {
            None | Some(b'n') => Kind::Null,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'"') => Kind::String,
            Some(b'[') => Kind::Array,
            Some(b'{') => Kind::Object,
            Some(_) => Kind::Number,
        }
    }

    /// The value as it is written.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        let (mut at, mut depth) = (0, 0);
        while let Some(byte) = self.0.get(at) {
            match byte {
                b'[' | b'{' => (at, depth) = (at + 1, depth + 1),
                b']' | b'}' => (at, depth) = (at + 1, depth - 1),
                b'"' => at += token_len(&self.0[at..]),
                _ if depth > 0 => at += 1,
                _ => at += token_len(&self.0[at..]),
            }
            if depth <= 0 {
                break;
            }
        }
        &self.0[..at]
    }

    /// How many values and keys start from here up to `later`, which lies in the same text.
    pub fn count_until(self, later: Json) -> usize {
        let (mut rest, mut count) = (&self.0[..self.0.len() - later.0.len()], 0);
        while let Some(byte) = rest.first() {
            count += usize::from(!b"]},:".contains(byte));
            rest = rest[token_len(rest)..].trim_ascii_start();
        }
        count
    }

    /// An array's elements, or an object's keys and values in turn.
    fn children(self) -> impl Iterator<Item = Json<'a>> {
        let mut previous: Option<Json<'a>> = None;
        std::iter::from_fn(move || {
            let rest = match previous {
                None => self.0,
                Some(child) => child.0[child.raw().len()..].trim_ascii_start(),
            };
            let [b'[' | b'{' | b',' | b':', rest @ ..] = rest else { return None };
            let child =
                Some(Json::new(rest)).filter(|it| !matches!(it.0, [] | [b']' | b'}', ..]))?;
            previous = Some(child);
            previous
        })
    }

    pub fn elements(self) -> impl Iterator<Item = Json<'a>> {
        self.children().take_while(move |_| self.kind() == Kind::Array)
    }

    /// The value of an object's first member with this key.
    pub fn member(self, key: &[u8]) -> Option<Json<'a>> {
        let mut rest = self.0.strip_prefix(b"{")?.trim_ascii_start();
        while rest.first() == Some(&b'"') {
            let (name, after) = rest.split_at(token_len(rest));
            let value = Json::new(after.trim_ascii_start().strip_prefix(b":")?);
            // An escape only lengthens a key's spelling.
            let is_key = match name.len().cmp(&(key.len() + 2)) {
                Ordering::Less => false,
                Ordering::Equal => name[1..=key.len()].iter().eq(key) && !key.contains(&b'\\'),
                Ordering::Greater => {
                    plain_len(&rest[1..]) + 2 < name.len() && *Json(name).text()? == *key
                }
            };
            if is_key {
                return Some(value);
            }
            rest = value.0[value.raw().len()..]
                .trim_ascii_start()
                .strip_prefix(b",")?
                .trim_ascii_start();
        }
        None
    }

    pub fn members(self) -> impl Iterator<Item = (Cow<'a, [u8]>, Json<'a>)> {
        let mut children = self.children().take_while(move |_| self.kind() == Kind::Object);
        std::iter::from_fn(move || Some((children.next()?.text()?, children.next()?)))
    }

    /// A string's content, and any other value but null as compact JSON.
    pub fn text(self) -> Option<Cow<'a, [u8]>> {
        if let [b'"', rest @ ..] = self.0
            && let (plain, [b'"', ..]) = rest.split_at(plain_len(rest))
        {
            return Some(plain.into());
        }
        match (self.kind(), self.raw()) {
            (Kind::Null, _) => None,

            (Kind::String, raw) => Some(
                serde_json::from_slice::<String>(raw)
                    .map_or(raw.into(), |it| it.into_bytes().into()),
            ),
            _ => Some(self.compact()),
        }
    }

    /// The value without spaces, and with its numbers and strings in their usual spelling.
    pub fn compact(self) -> Cow<'a, [u8]> {
        let mut rest = self.raw();
        if !matches!(self.kind(), Kind::Array | Kind::Object) {
            return respelled(rest);
        }
        let mut out = Vec::with_capacity(rest.len());
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(token_len(rest));
            out.extend_from_slice(&respelled(token));
            rest = rest.trim_ascii_start();
        }
        out.into()
    }
}

fn respelled(token: &[u8]) -> Cow<'_, [u8]> {
    let mut out = String::new();
    match token {
        [b'"', ..] if token.contains(&b'\\') => match serde_json::from_slice::<String>(token) {
            Ok(text) => write_string(&mut out, &text),
            Err(_) => return token.into(),
        },
        [b'-' | b'0'..=b'9', ..] if token.iter().any(|byte| b".eE".contains(byte)) => {
            match as_text(token).parse::<f64>() {
                Ok(float) if float.is_finite() => write::write_number(&mut out, float),
                _ => return token.into(),
            }
        }
        _ => return token.into(),
    }
    out.into_bytes().into()
}

/// The length of the string, word or punctuation mark that starts `text`.
#[inline(always)]
fn token_len(text: &[u8]) -> usize {
    if text[0] != b'"' {
        let is_word =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        return text.iter().take_while(is_word).count().max(1);
    }
    let mut at = 1;
    loop {
        at += plain_len(&text[at..]);
        match text[at..] {
            [b'\\', _, ..] => at += 2,
            _ => return text.len().min(at + 1),
        }
    }
}

/// The number of bytes before a quote or a backslash. Most strings are too short to repay a call to
/// `memchr`, so this looks at eight bytes at a time in place.
#[inline(always)]
fn plain_len(text: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let zero_bytes = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    let (words, rest) = text.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let equal_to = |byte: u8| zero_bytes(u64::from_le_bytes(word) ^ (ONES * u64::from(byte)));
        let hits = equal_to(b'"') | equal_to(b'\\');
        if hits != 0 {
            return 8 * index + hits.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|&&byte| byte != b'"' && byte != b'\\').count()
}

//! Colours for text as it is typed.

use thalweg::TokenKind;

use super::completion::is_keyword;

const KEYWORD: &str = "\x1b[1;34m";
const STRING: &str = "\x1b[32m";
const NUMBER: &str = "\x1b[35m";
const COMMENT: &str = "\x1b[2m";
const PLAIN: &str = "\x1b[0m";

pub fn sql(text: &str) -> String {
    let (mut out, mut end) = (String::new(), 0);
    let between =
        |out: &mut String, gap: &str| paint(out, gap, (!gap.trim().is_empty()).then_some(COMMENT));
    for (kind, span) in thalweg::tokens(text) {
        between(&mut out, &text[end..span.start]);
        let token = &text[span.start..span.end];
        let colour = match kind {
            TokenKind::Word if is_keyword(token) => Some(KEYWORD),
            TokenKind::String => Some(STRING),
            TokenKind::Number => Some(NUMBER),
            _ => None,
        };
        paint(&mut out, token, colour);
        end = span.end;
    }
    between(&mut out, &text[end..]);
    out
}

/// Flux has no tokens without a parser, and half a line does not parse. This is near enough.
pub fn flux(mut text: &str) -> String {
    let mut out = String::new();
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    while let Some(first) = text.chars().next() {
        let word = &text[..text.find(|letter| !is_in_word(letter)).unwrap_or(text.len())];
        let (length, colour) = match first {
            '/' if text.starts_with("//") => (text.find('\n').unwrap_or(text.len()), Some(COMMENT)),
            '|' if text.starts_with("|>") => (2, Some(KEYWORD)),
            '"' => {
                let mut is_escaped = true;
                let closes = |byte: u8| {
                    let was_escaped = is_escaped;
                    is_escaped = !was_escaped && byte == b'\\';
                    !was_escaped && byte == b'"'
                };
                (text.bytes().position(closes).map_or(text.len(), |at| at + 1), Some(STRING))
            }
            '0'..='9' => (word.len(), Some(NUMBER)),
            _ if thalweg_flux_syntax::KEYWORDS.contains(&word) => (word.len(), Some(KEYWORD)),
            _ => (word.len().max(first.len_utf8()), None),
        };
        paint(&mut out, &text[..length], colour);
        text = &text[length..];
    }
    out
}

fn paint(out: &mut String, text: &str, colour: Option<&str>) {
    match colour {
        Some(colour) => out.extend([colour, text, PLAIN]),
        None => out.push_str(text),
    }
}

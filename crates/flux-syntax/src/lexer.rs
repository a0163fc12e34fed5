//! Turns text into tokens, one at a time.
//!
//! Strings and regular expressions are not tokens: the parser reads them from the opening quote
//! or slash, since only it knows whether a slash divides, and what ends an interpolation.

use logos::Logos;
use thalweg_plan::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n\f\x0B\u{FEFF}]+")]
pub enum Kind {
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    Comment,
    #[regex(r"[A-Za-z_]", name)]
    #[regex(r"[^\x00-\x7F\u{FEFF}]", name)]
    Name,
    #[regex("[0-9]+")]
    Int,
    #[regex(r"[0-9]+\.[0-9]*|\.[0-9]+")]
    Float,
    #[regex("([0-9]+(y|mo|w|d|h|m|s|ms|us|µs|ns))+")]
    Duration,
    #[regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]*)?(Z|[-+][0-9]{2}:[0-9]{2})?)?")]
    Time,
    /// Brackets, operators and other punctuation.
    #[regex(r#"[-+*/%^<>=()\[\]{}:,.?@"]|==|!=|<=|>=|=~|!~|=>|<-|\|>"#)]
    Symbol,
    Keyword,
    Unknown,
    End,
}

pub const KEYWORDS: [&str; 13] = [
    "and", "builtin", "else", "exists", "if", "import", "not", "option", "or", "package", "return",
    "testcase", "then",
];

fn continues_name(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

fn starts_name(c: char) -> bool {
    c == '_' || c.is_alphabetic()
}

fn name(lexer: &mut logos::Lexer<Kind>) -> bool {
    let is_name = lexer.slice().starts_with(starts_name);
    if is_name {
        let rest = lexer.remainder();
        lexer.bump(rest.find(|c| !continues_name(c)).unwrap_or(rest.len()));
    }
    is_name
}

/// Whether `text` can be written without quotes.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(continues_name) && !KEYWORDS.contains(&text)
}

/// The string literal for `text`.
pub fn quoted(text: &str) -> String {
    let escapes = [("\\", r"\\"), ("\"", "\\\""), ("${", r"\${"), ("\n", r"\n"), ("\r", r"\r")];
    format!(
        "\"{}\"",
        escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
    )
}

/// A record's label as it must be written.
pub fn quoted_if_needed(label: &str) -> String {
    if is_identifier(label) { label.to_owned() } else { quoted(label) }
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

/// The first token at or after `offset`.
pub fn token_at(text: &str, offset: usize) -> Token<'_> {
    let mut lexer = Kind::lexer(&text[offset..]);
    let Some(kind) = lexer.next() else {
        return Token {
            kind: Kind::End,
            text: "",
            span: Span { start: text.len(), end: text.len() },
        };
    };
    let kind = match kind {
        Ok(Kind::Name) if KEYWORDS.contains(&lexer.slice()) => Kind::Keyword,
        other => other.unwrap_or(Kind::Unknown),
    };
    let span = Span { start: offset + lexer.span().start, end: offset + lexer.span().end };
    Token { kind, text: lexer.slice(), span }
}

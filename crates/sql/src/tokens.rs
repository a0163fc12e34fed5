//! Tokens for programs that colour, complete or adapt SQL without parsing it.

use logos::Logos;
use thalweg_plan::Span;

use crate::lexer::{Fault, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword, or a name without quotes.
    Word,
    QuotedName,
    /// Also one that is still open at the end of the text.
    String,
    Number,
    Parameter,
    Symbol,
    /// A hint, or text that is no token.
    Other,
}

/// The tokens of any text. Only space and comments lie between them.
pub fn tokens(text: &str) -> impl Iterator<Item = (TokenKind, Span)> + '_ {
    Kind::lexer(text).spanned().map(|(kind, place)| {
        let kind = match kind {
            Ok(Kind::Word) => TokenKind::Word,
            Ok(Kind::QuotedName) | Err(Fault::Unterminated("quoted name")) => TokenKind::QuotedName,
            Ok(Kind::String | Kind::EscapedString | Kind::DollarString) => TokenKind::String,
            Err(Fault::Unterminated("string")) => TokenKind::String,
            Ok(Kind::Number) => TokenKind::Number,
            Ok(Kind::Parameter) => TokenKind::Parameter,
            Ok(Kind::Symbol | Kind::Semicolon) => TokenKind::Symbol,
            Ok(Kind::Hint | Kind::End) | Err(_) => TokenKind::Other,
        };
        (kind, Span { start: place.start, end: place.end })
    })
}

//! Turns text into tokens. Keywords are plain words here: only the parser knows them.

use logos::{FilterResult, Lexer, Logos};

/// Why the text at some place is no token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fault {
    #[default]
    UnknownCharacter,
    /// The named construct runs to the end of the text.
    Unterminated(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(error = Fault)]
#[logos(subpattern digits = "[0-9]+(_[0-9]+)*")]
#[logos(skip r"[ \t\r\n\f\x0B\u{A0}\u{FEFF}]+")]
#[logos(skip(r"--[^\n\r]*", allow_greedy = true))]
pub enum Kind {
    #[regex(r"[A-Za-z_[^\x00-\u{A0}\u{FEFF}]][A-Za-z0-9_$[^\x00-\u{A0}\u{FEFF}]]*")]
    Word,
    #[token("\"", |lexer| close_quote(lexer, b'"', false, "quoted name"))]
    QuotedName,
    #[token("'", |lexer| close_quote(lexer, b'\'', false, "string"))]
    String,
    #[regex("[eE]'", |lexer| close_quote(lexer, b'\'', true, "string"))]
    EscapedString,
    #[regex(r"\$([A-Za-z_][A-Za-z0-9_]*)?\$", close_dollar_quote)]
    DollarString,
    #[regex(r"((?&digits)(\.((?&digits))?)?|\.(?&digits))([eE][+-]?(?&digits))?")]
    Number,
    #[regex(r"\?[0-9]*|\$[0-9]+|\$[A-Za-z_][A-Za-z0-9_]*")]
    Parameter,
    #[regex(r"[-+*/%^&|~!@#<>=()\[\]{},.:]")]
    #[regex(r"//|\*\*|\|\||&&|<<|>>|==|!=|<>|<=|>=|::|:=|=>|->>?|\^@|@>|<@|<->|<=>")]
    #[regex(r"!~|!?~\*|!?~~\*?|~~~")]
    Symbol,
    #[token(";")]
    Semicolon,
    /// A comment that starts `/*+`.
    #[token("/*", close_comment)]
    Hint,
    End,
}

fn close_quote(
    lexer: &mut Lexer<Kind>,
    quote: u8,
    has_escapes: bool,
    construct: &'static str,
) -> Result<(), Fault> {
    let rest = lexer.remainder().as_bytes();
    let mut at = 0;
    while let Some(&byte) = rest.get(at) {
        let is_doubled = byte == quote && rest.get(at + 1) == Some(&quote);
        if byte == quote && !is_doubled {
            lexer.bump(at + 1);
            return Ok(());
        }
        at += if is_doubled || (has_escapes && byte == b'\\') { 2 } else { 1 };
    }
    Err(unterminated(lexer, construct))
}

fn close_dollar_quote(lexer: &mut Lexer<Kind>) -> Result<(), Fault> {
    let tag = lexer.slice();
    let length = lexer.remainder().find(tag).ok_or_else(|| unterminated(lexer, "string"))?;
    lexer.bump(length + tag.len());
    Ok(())
}

/// Comments nest.
fn close_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), Fault> {
    let rest = lexer.remainder().as_bytes();
    let (mut at, mut depth) = (0, 1);
    while depth > 0 {
        match rest.get(at..at + 2) {
            Some(b"/*") => (at, depth) = (at + 2, depth + 1),
            Some(b"*/") => (at, depth) = (at + 2, depth - 1),
            Some(_) => at += 1,
            None => return FilterResult::Error(unterminated(lexer, "comment")),
        }
    }
    lexer.bump(at);
    if rest.starts_with(b"+") { FilterResult::Emit(()) } else { FilterResult::Skip }
}

fn unterminated(lexer: &mut Lexer<Kind>, construct: &'static str) -> Fault {
    lexer.bump(lexer.remainder().len());
    Fault::Unterminated(construct)
}

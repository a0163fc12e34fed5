//! Reading the few statements that belong to the protocol rather than to the engine.

use thalweg::{Span, TokenKind};

use super::failure::{Failure, Outcome, code, fail};

#[derive(Clone)]
pub struct Words<'a> {
    text: &'a str,
    tokens: Vec<(TokenKind, Span)>,
    next: usize,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Words<'a> {
        Words { text, tokens: thalweg::tokens(text).collect(), next: 0 }
    }

    /// The next token's text, which is empty at the end.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |(_, span)| &self.text[span.start..span.end])
    }

    pub fn is_at_end(&self) -> bool {
        self.next >= self.tokens.len()
    }

    pub fn is_at_string(&self) -> bool {
        matches!(self.tokens.get(self.next), Some((TokenKind::String, _)))
    }

    pub fn advance(&mut self) -> &'a str {
        let token = self.peek();
        self.next += 1;
        token
    }

    /// Takes all the words of `phrase`, or none.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let start = self.next;
        let is_there = phrase.split(' ').all(|word| self.advance().eq_ignore_ascii_case(word));
        if !is_there {
            self.next = start;
        }
        is_there
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub fn expect(&mut self, phrase: &str) -> Outcome {
        if self.eat(phrase) { Ok(()) } else { Err(self.unexpected(phrase)) }
    }

    pub fn finish<T>(&self, made: T) -> Outcome<T> {
        if self.is_at_end() { Ok(made) } else { Err(self.unexpected("the end of the statement")) }
    }

    /// A name, folded as Postgres does, or the value of a string or a number.
    pub fn value(&mut self) -> Outcome<String> {
        let Some(&(kind, _)) = self.tokens.get(self.next) else {
            return Err(self.unexpected("a name or a value"));
        };
        let token = self.advance();
        let inside = |skip: usize| token.get(skip..token.len() - 1).unwrap_or_default();
        Ok(match kind {
            TokenKind::QuotedName => inside(1).replace("\"\"", "\""),
            TokenKind::String if token.starts_with('\'') => inside(1).replace("''", "'"),
            TokenKind::String if token.starts_with(['e', 'E']) => {
                let plain = super::copy::unescaped(inside(2).replace("''", "'").as_bytes());
                String::from_utf8_lossy(&plain).into()
            }
            TokenKind::Symbol if token == "-" => format!("-{}", self.advance()),
            _ => token.to_ascii_lowercase(),
        })
    }

    /// The text of a name with all its parts, as it is written.
    pub fn path(&mut self) -> &'a str {
        let start = self.offset();
        while !self.advance().is_empty() && self.eat(".") {}
        self.text[start..self.offset()].trim_end()
    }

    /// The text within the parentheses that come next, if any do.
    pub fn parenthesized(&mut self) -> Outcome<Option<&'a str>> {
        if !self.eat("(") {
            return Ok(None);
        }
        let (start, mut depth) = (self.offset(), 1);
        while depth > 1 || self.peek() != ")" {
            match self.advance() {
                "(" => depth += 1,
                ")" => depth -= 1,
                "" => return Err(self.unexpected(")")),
                _ => {}
            }
        }
        let inside = &self.text[start..self.offset()];
        self.advance();
        Ok(Some(inside))
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.offset()..]
    }

    pub fn unexpected(&self, wanted: &str) -> Failure {
        let found = if self.is_at_end() { "nothing" } else { self.peek() };
        fail(code::SYNTAX, format!("expected {wanted}, but found {found}"))
    }

    fn offset(&self) -> usize {
        self.tokens.get(self.next).map_or(self.text.len(), |(_, span)| span.start)
    }
}

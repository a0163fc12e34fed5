//! A recursive-descent parser, with precedence climbing for operators. It never backtracks.
//!
//! Each method parses the construct that it is named after, starting at the next token. Those that
//! return an `Option` consume nothing when the construct is absent.

mod call;
mod change;
mod copy;
mod database;
mod definition;
mod from;
mod keywords;
mod layout;
mod literal;
mod operator;
mod pivot;
mod placement;
mod portable;
mod primary;
mod query;
mod redaction;
mod statement;
mod statistics;
mod types;

use std::collections::BTreeSet;

pub use keywords::{is_keyword, is_reserved_word};
use logos::Logos;
use thalweg_plan::{Error, Result, Span, error, with_stack};

pub use self::portable::*;
pub use self::redaction::Redactor;
use crate::ast::{self, Ident, Path, Stored};
use crate::lexer::{Fault, Kind};
use crate::limits::{MAX_DEPTH, too_deep};

pub fn statement(text: &str) -> Result<crate::Statement> {
    parse(text, |parser| parser.whole_statement())
}

pub fn query(text: &str) -> Result<ast::Query> {
    parse(text, |parser| parser.query())
}

pub fn expr(text: &str) -> Result<ast::Expr> {
    parse(text, |parser| parser.expr())
}

pub fn path(text: &str) -> Result<Path> {
    parse(text, |parser| parser.path())
}

pub fn type_name(text: &str) -> Result<ast::TypeName> {
    parse(text, |parser| parser.type_name())
}

pub fn macro_definitions(text: &str) -> Result<Vec<ast::MacroDefinition>> {
    parse(text, |parser| parser.macro_definitions())
}

fn parse<T>(text: &str, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
    let upper = text.to_ascii_uppercase();
    let tokens = tokenize(text, &upper)?;
    let (parameters, qualified_tables) = Default::default();
    let mut parser =
        Parser { text, tokens, next: 0, depth: 0, height: 0, parameters, qualified_tables };
    let syntax = rule(&mut parser)?;
    while parser.eat(";") {}
    match parser.token().kind {
        Kind::End => Ok(syntax),
        _ => Err(parser.unexpected("the end of the statement")),
    }
}

#[derive(Clone, Copy)]
struct Token<'a> {
    kind: Kind,
    /// A symbol, or a word in upper case. Empty for any other token.
    key: &'a str,
    span: Span,
    /// For `(`, the index of its `)`, or zero if there is none.
    partner: usize,
}

fn tokenize<'a>(text: &str, upper: &'a str) -> Result<Vec<Token<'a>>> {
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 6);
    let mut open = Vec::new();
    for (kind, range) in Kind::lexer(text).spanned() {
        let span = Span { start: range.start, end: range.end };
        let key = match kind {
            Ok(Kind::Word | Kind::Symbol | Kind::Semicolon) => &upper[range],
            _ => "",
        };
        let kind = kind.map_err(|fault| match fault {
            Fault::UnknownCharacter => {
                error!(Parser, "syntax error: unexpected character").at(span)
            }
            Fault::Unterminated(construct) => error!(Parser, "unterminated {construct}").at(span),
        })?;
        if key == "(" {
            open.push(tokens.len());
            if open.len() > MAX_DEPTH {
                return Err(too_deep().at(span));
            }
        } else if key == ")"
            && let Some(opening) = open.pop()
        {
            tokens[opening].partner = tokens.len();
        }
        tokens.push(Token { kind, key, span, partner: 0 });
    }
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: Kind::End, key: "", span: Span { start: end, end }, partner: 0 });
    Ok(tokens)
}

fn unsupported(what: &str, span: Span) -> Error {
    error!(NotImplemented, "{what} is not supported").at(span)
}

/// The parameters seen so far.
#[derive(Default)]
struct Parameters {
    highest_number: usize,
    names: BTreeSet<String>,
}

struct Parser<'a> {
    text: &'a str,
    /// The last is always [`Kind::End`].
    tokens: Vec<Token<'a>>,
    next: usize,
    /// How many constructs enclose the one being parsed.
    depth: usize,
    /// The depth of the deepest node in the construct being parsed.
    height: usize,
    parameters: Parameters,
    /// The names in FROM clauses that have several parts.
    qualified_tables: Vec<Path>,
}

impl<'a> Parser<'a> {
    fn token_at(&self, index: usize) -> Token<'a> {
        self.tokens[index.min(self.tokens.len() - 1)]
    }

    fn token(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn peek(&self) -> &'a str {
        self.tokens[self.next].key
    }

    fn peek_at(&self, ahead: usize) -> &'a str {
        self.token_at(self.next + ahead).key
    }

    fn span(&self) -> Span {
        self.token().span
    }

    /// From `start` to the end of the last token consumed.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].span)
    }

    fn source(&self, span: Span) -> &'a str {
        &self.text[span.start..span.end]
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.token();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    fn at_end(&self) -> bool {
        matches!(self.token().kind, Kind::End | Kind::Semicolon)
    }

    fn eat(&mut self, key: &str) -> bool {
        let is_next = self.peek() == key;
        self.next += usize::from(is_next);
        is_next
    }

    /// Consumes all of `keys`, or nothing.
    fn eat_all(&mut self, keys: &[&str]) -> bool {
        let are_next = keys.iter().enumerate().all(|(ahead, key)| self.peek_at(ahead) == *key);
        self.next += if are_next { keys.len() } else { 0 };
        are_next
    }

    /// Consumes one of the keys, and returns what it stands for.
    fn eat_one<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(key, _)| self.eat(key)).map(|(_, meaning)| *meaning)
    }

    fn expect(&mut self, key: &str) -> Result<()> {
        match self.eat(key) {
            true => Ok(()),
            false if key.starts_with(char::is_alphabetic) => Err(self.unexpected(key)),
            false => Err(self.unexpected(&format!("\"{key}\""))),
        }
    }

    /// Parses `rule` if the next token is `key`.
    fn after<T>(
        &mut self,
        key: &str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(key).then(|| rule(self)).transpose()
    }

    fn unexpected(&self, expected: &str) -> Error {
        const LONGEST_QUOTE: usize = 40;
        let place = match self.token().kind {
            Kind::End => "at the end of the input".into(),
            _ => format!("at or near \"{:.LONGEST_QUOTE$}\"", self.source(self.span())),
        };
        let error = error!(Parser, "syntax error {place}: expected {expected}").at(self.span());
        match self.token().kind {
            Kind::Hint => error.with_hint("a hint must come right after SELECT"),
            _ => error,
        }
    }

    /// Fails if the next token is `key`, which starts a construct that is not supported.
    fn refuse(&self, key: &str, construct: &str) -> Result<()> {
        if self.peek() == key { Err(unsupported(construct, self.span())) } else { Ok(()) }
    }

    /// Parses a construct that may contain itself.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer_height = std::mem::replace(&mut self.height, self.depth);
        self.deepen()?;
        self.depth += 1;
        let syntax = with_stack(|| rule(self));
        self.depth -= 1;
        self.height = self.height.max(outer_height);
        syntax
    }

    /// Notes that what the innermost [`nested`](Self::nested) has parsed so far is becoming an
    /// operand, as `a + b` does in `a + b + c`.
    fn deepen(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > MAX_DEPTH { Err(too_deep().at(self.span())) } else { Ok(()) }
    }

    /// One item or more between commas, perhaps with a comma after the last.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") && !self.at_end_of_list() {
            items.push(item(self)?);
        }
        Ok(items)
    }

    #[rustfmt::skip]
    fn at_end_of_list(&self) -> bool {
        self.at_end() || matches!(self.peek(),
            ")" | "]" | "}" | "FROM" | "WHERE" | "GROUP" | "HAVING" | "WINDOW" | "QUALIFY" | "ORDER"
            | "LIMIT" | "OFFSET" | "UNION" | "INTERSECT" | "EXCEPT" | "SELECT" | "RETURNING" | "AS"
        )
    }

    /// Any number of items, and then `close`.
    fn list_until<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.peek() == close { Vec::new() } else { self.list(item)? };
        self.expect(close)?;
        Ok(items)
    }

    fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let syntax = rule(self)?;
        self.expect(")")?;
        Ok(syntax)
    }

    fn parenthesized_list<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.parenthesized(|parser| parser.list(item))
    }

    /// A list in parentheses, or a single item without them.
    fn one_or_list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.peek() == "(" { self.parenthesized_list(item) } else { Ok(vec![item(self)?]) }
    }

    fn stored<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Stored<T>> {
        let (start, first) = (self.span(), self.next);
        let syntax = rule(self)?;
        let tokens = &self.tokens[first..self.next];
        match tokens.iter().find(|token| token.kind == Kind::Parameter) {
            Some(parameter) => Err(unsupported("a parameter in a definition", parameter.span)),
            None => Ok(Stored { syntax, sql: self.source(self.since(start)).into() }),
        }
    }

    fn at_ident(&self) -> bool {
        let Token { kind, key, .. } = self.token();
        kind == Kind::QuotedName
            || (kind == Kind::Word
                && !keywords::is_reserved(key)
                && !keywords::is_function_only(key))
    }

    fn ident(&mut self) -> Result<Ident> {
        if self.token().kind == Kind::Word && !self.at_ident() {
            let word = self.source(self.span());
            let hint =
                format!("{} is a keyword: to use it as a name, write \"{word}\"", self.peek());
            return Err(self.unexpected("a name").with_hint(hint));
        }
        self.label()
    }

    /// A name in a place where a keyword or a string can mean nothing else.
    fn label(&mut self) -> Result<Ident> {
        let Token { kind, span, .. } = self.token();
        let text = match kind {
            Kind::Word => self.source(span).into(),
            Kind::QuotedName if span.end - span.start == 2 => {
                return Err(error!(Parser, "a quoted name cannot be empty").at(span));
            }
            Kind::QuotedName | Kind::String => literal::unquote(self.source(span)),
            _ => return Err(self.unexpected("a name")),
        };
        self.advance();
        Ok(Ident { text, span })
    }

    fn path(&mut self) -> Result<Path> {
        let mut parts = vec![self.ident()?];
        while self.eat(".") {
            parts.push(self.label()?);
        }
        Ok(Path(parts))
    }

    /// Names in parentheses, if there are any.
    fn column_names(&mut self) -> Result<Vec<Ident>> {
        if self.peek() == "(" { self.parenthesized_list(Self::ident) } else { Ok(Vec::new()) }
    }
}

//! A recursive-descent parser that reports an error and goes on, so that an editor has a tree
//! for text that is half written.

mod expr;
mod literal;
mod statement;
mod types;

use thalweg_plan::{Error, error, with_stack};

use crate::ast::*;
use crate::lexer::{Kind, Token, token_at};

/// How deep a syntax tree may be. A chain of pipes, `and`s, `or`s or `else if`s is one level.
pub const MAX_DEPTH: usize = 200;

/// After this many errors the rest go unreported.
const MAX_ERRORS: usize = 100;

pub(crate) struct Parser<'a> {
    text: &'a str,
    token: Token<'a>,
    /// Where the token before ended.
    end: usize,
    /// The depth of the node being parsed, and of the deepest one below it so far.
    depth: usize,
    deepest: usize,
    /// Set when the text is too deep, and the rest of it skipped.
    has_given_up: bool,
    file: File,
    errors: Vec<Error>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(text: &'a str) -> Parser<'a> {
        let mut parser = Parser {
            text,
            token: token_at("", 0),
            end: 0,
            depth: 0,
            deepest: 0,
            has_given_up: false,
            file: File::default(),
            errors: Vec::new(),
        };
        parser.resume_at(0);
        parser
    }

    /// Takes the text before `offset` as read.
    fn resume_at(&mut self, offset: usize) {
        self.end = offset;
        self.token = token_at(self.text, offset);
        while self.token.kind == Kind::Comment {
            self.file.comments.push(self.token.span);
            self.token = token_at(self.text, self.token.span.end);
        }
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.token;
        self.resume_at(token.span.end);
        token
    }

    fn after(&self, token: Token) -> Token<'a> {
        let mut next = token_at(self.text, token.span.end);
        while next.kind == Kind::Comment {
            next = token_at(self.text, next.span.end);
        }
        next
    }

    fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.at(text);
        if is_there {
            self.advance();
        }
        is_there
    }

    fn expect(&mut self, text: &str) {
        if !self.eat(text) {
            self.expected(&format!("\"{text}\""));
        }
    }

    fn expected(&mut self, what: &str) {
        if self.depth > 0 && self.at_new_statement() {
            let error = error!(Parser, "expected {what}, but the statement ends");
            return self.report(error.at(self.gap()));
        }
        let error = match (self.token.kind, self.token.text) {
            (Kind::End, _) => error!(Parser, "expected {what}, but the text ends"),
            (_, "\"") => error!(Parser, "expected {what}, but found a string"),
            (_, found) => error!(Parser, "expected {what}, but found \"{found}\""),
        };
        let error = match self.token.text {
            "'" | "“" | "”" | "`" => error.with_hint("strings are written in double quotes"),
            "&" => error.with_hint("write \"and\""),
            "|" => error.with_hint("write \"or\", or \"|>\" for a pipe"),
            "!" => error.with_hint("write \"not\""),
            ";" => error.with_hint("statements need no semicolons"),
            "#" => error.with_hint("comments start with //"),
            "=" => error.with_hint("compare with ==, and name an argument with a colon"),
            "<-" => error.with_hint("to compare with a negative number, write \"< -\""),
            _ => error,
        };
        self.report(error.at(self.token.span));
    }

    /// Keeps the first error at each place, since a later one follows from it.
    fn report(&mut self, error: Error) {
        let start = |error: &Error| error.span().map(|span| span.start);
        let is_repeat = self.errors.last().is_some_and(|last| start(last) == start(&error));
        if !is_repeat && !self.has_given_up && self.errors.len() < MAX_ERRORS {
            self.errors.push(error);
        }
    }

    fn span_from(&self, start: usize) -> Span {
        Span { start, end: self.end.max(start) }
    }

    /// An empty span after the token before, for something that is missing.
    fn gap(&self) -> Span {
        Span { start: self.end, end: self.end }
    }

    fn ident(&mut self) -> Ident {
        if self.token.kind != Kind::Name || self.at_new_statement() && self.depth > 1 {
            self.expected("a name");
            return Ident { name: Name::default(), span: self.gap() };
        }
        self.take_name()
    }

    fn take_name(&mut self) -> Ident {
        let token = self.advance();
        Ident { name: token.text.into(), span: token.span }
    }

    /// A name, or a plain string.
    fn label(&mut self) -> Ident {
        if self.at("\"") { self.plain_string() } else { self.ident() }
    }

    /// Whether the token surely starts a statement, which is where an unfinished one must stop.
    fn at_new_statement(&self) -> bool {
        match self.token.kind {
            Kind::Keyword => {
                matches!(self.token.text, "import" | "option" | "builtin" | "testcase" | "return")
            }
            Kind::Name => {
                self.text[..self.token.span.start].ends_with('\n')
                    && self.after(self.token).text == "="
            }
            _ => false,
        }
    }

    fn at_closer(&self) -> bool {
        self.token.kind == Kind::End || matches!(self.token.text, ")" | "]" | "}")
    }

    /// Items between commas, then `closer`. A comma may follow the last.
    fn list<T>(&mut self, closer: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while !self.at_closer() {
            let start = self.token.span.start;
            items.push(item(self));
            if self.eat(",") {
                continue;
            }
            if self.at_closer() || self.at_new_statement() || self.at("|>") {
                break;
            }
            self.expected(&format!("\",\" or \"{closer}\""));
            if self.token.span.start == start {
                self.skip();
            }
        }
        self.expect(closer);
        items
    }

    /// Steps over a token, or a whole string.
    fn skip(&mut self) {
        if self.at("\"") {
            self.nested(Self::string);
        } else {
            self.advance();
        }
    }

    /// Parses a node one level down.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let outer = std::mem::replace(&mut self.deepest, self.depth - 1);
        self.deepen();
        let node = with_stack(|| parse(self));
        self.deepest = self.deepest.max(outer);
        self.depth -= 1;
        node
    }

    /// Notes that what has been parsed at this level has got a new parent.
    fn deepen(&mut self) {
        self.deepest += 1;
        if self.deepest > MAX_DEPTH {
            let error =
                error!(Parser, "the script nests deeper than the limit of {MAX_DEPTH} levels");
            self.report(error.at(self.token.span));
            self.has_given_up = true;
            self.resume_at(self.text.len());
        }
    }
}

//! Files, blocks and statements.

use thalweg_plan::{Error, error};

use super::Parser;
use crate::ast::*;
use crate::lexer::Kind;

/// Where a statement stands, which decides what it may be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    File,
    TestCase,
    Function,
}

impl Parser<'_> {
    pub(crate) fn file(mut self) -> (File, Vec<Error>) {
        while self.token.kind != Kind::End {
            let start = self.token.span.start;
            let attributes = self.attributes();
            let is_header = self.file.body.is_empty();
            if self.at("package") {
                if !is_header || !self.file.imports.is_empty() || self.file.package.is_some() {
                    self.refuse("the package clause must come first");
                }
                self.advance();
                let name = self.ident();
                self.file.package = Some(Package { attributes, name, span: self.span_from(start) });
            } else if self.at("import") {
                if !is_header {
                    self.refuse("imports must come before other statements");
                }
                self.advance();
                let has_alias =
                    self.token.kind == Kind::Name && self.after(self.token).text == "\"";
                let alias = has_alias.then(|| self.take_name());
                let path = self.plain_string();
                let span = self.span_from(start);
                self.file.imports.push(Import { attributes, alias, path, span });
            } else {
                let statement = self.statement(start, attributes, Place::File);
                self.file.body.extend(statement);
            }
        }
        self.errors.sort_by_key(|error| error.span().map(|span| span.start));
        (self.file, self.errors)
    }

    fn refuse(&mut self, reason: &str) {
        self.report(error!(Parser, "{reason}").at(self.token.span));
    }

    fn attributes(&mut self) -> Vec<Attribute> {
        let mut attributes = Vec::new();
        while self.at("@") {
            let start = self.advance().span.start;
            let name = self.ident();
            let arguments = if self.eat("(") { self.list(")", Self::expr) } else { Vec::new() };
            attributes.push(Attribute { name, arguments, span: self.span_from(start) });
        }
        attributes
    }

    /// Always moves on by a token at least.
    fn statement(
        &mut self,
        start: usize,
        attributes: Vec<Attribute>,
        place: Place,
    ) -> Option<Statement> {
        let is_allowed = match self.token.text {
            "option" | "builtin" => place != Place::Function,
            "testcase" => place == Place::File,
            "return" => place == Place::Function,
            _ => true,
        };
        if !is_allowed {
            let place =
                if self.at("return") { "in a function's block" } else { "at the top level" };
            self.refuse(&format!("\"{}\" is allowed only {place}", self.token.text));
        }
        let kind = if self.eat("option") {
            let first = self.ident();
            let (package, name) =
                if self.eat(".") { (Some(first), self.ident()) } else { (None, first) };
            self.expect("=");
            StatementKind::Option { package, name, value: self.expr() }
        } else if self.eat("builtin") {
            let name = self.ident();
            self.expect(":");
            StatementKind::Builtin { name, scheme: self.type_scheme() }
        } else if self.eat("testcase") {
            let name = self.ident();
            let extends = self.eat("extends").then(|| self.plain_string());
            let body = self.nested(|parser| parser.block(Place::TestCase));
            StatementKind::TestCase { name, extends, body }
        } else if self.eat("return") {
            StatementKind::Return(self.expr())
        } else if self.token.kind == Kind::Name && self.after(self.token).text == "=" {
            let name = self.take_name();
            self.advance();
            StatementKind::Assign { name, value: self.expr() }
        } else {
            let before = self.token.span.start;
            let expr = self.expr();
            if self.token.span.start == before {
                self.advance();
                return None;
            }
            StatementKind::Expr(expr)
        };
        Some(Statement { attributes, kind, span: self.span_from(start) })
    }

    fn block(&mut self, place: Place) -> Block {
        let start = self.token.span.start;
        self.expect("{");
        let mut statements = Vec::new();
        while !self.at("}") && self.token.kind != Kind::End && !self.at("testcase") {
            let start = self.token.span.start;
            let attributes = self.attributes();
            statements.extend(self.statement(start, attributes, place));
        }
        self.expect("}");
        Block { statements, span: self.span_from(start) }
    }

    pub(super) fn function_block(&mut self) -> Block {
        let errors = self.errors.len();
        let block = self.block(Place::Function);
        let is_return = |statement: &Statement| matches!(statement.kind, StatementKind::Return(_));
        let fault = match block.statements.iter().position(is_return) {
            _ if self.errors.len() > errors => None,
            None => Some(error!(Parser, "missing return statement in block").at(block.span)),
            Some(at) => block.statements.get(at + 1).map(|statement| {
                error!(Parser, "nothing may follow a return statement").at(statement.span)
            }),
        };
        if let Some(fault) = fault {
            self.report(fault);
        }
        block
    }
}

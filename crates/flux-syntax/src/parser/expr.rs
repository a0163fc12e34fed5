//! Expressions, from the loosest operator to the tightest.

use std::sync::Arc;

use itertools::Itertools;
use thalweg_plan::error;

use super::Parser;
use crate::ast::*;
use crate::lexer::Kind;

fn binary_op(text: &str) -> Option<BinaryOp> {
    Some(match text {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Subtract,
        "*" => BinaryOp::Multiply,
        "/" => BinaryOp::Divide,
        "%" => BinaryOp::Modulo,
        "^" => BinaryOp::Power,
        "==" => BinaryOp::Equal,
        "!=" => BinaryOp::NotEqual,
        "<" => BinaryOp::Less,
        "<=" => BinaryOp::LessOrEqual,
        ">" => BinaryOp::Greater,
        ">=" => BinaryOp::GreaterOrEqual,
        "=~" => BinaryOp::Matches,
        "!~" => BinaryOp::NotMatches,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn node(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span_from(start) }
    }

    pub(super) fn expr(&mut self) -> Expr {
        self.nested(|parser| match parser.at("if") {
            true => parser.conditional(),
            false => parser.logical(LogicalOp::Or),
        })
    }

    fn conditional(&mut self) -> Expr {
        let start = self.token.span.start;
        let mut branches = Vec::new();
        while self.eat("if") {
            let test = self.expr();
            self.expect("then");
            branches.push((test, self.expr()));
            if !self.eat("else") {
                self.expected("\"else\"");
                let otherwise = Box::new(Expr { kind: ExprKind::Invalid, span: self.gap() });
                return self.node(start, ExprKind::Conditional { branches, otherwise });
            }
        }
        let otherwise = Box::new(self.expr());
        self.node(start, ExprKind::Conditional { branches, otherwise })
    }

    fn logical(&mut self, op: LogicalOp) -> Expr {
        let (word, operand): (_, fn(&mut Self) -> Expr) = match op {
            LogicalOp::Or => ("or", |parser| parser.logical(LogicalOp::And)),
            LogicalOp::And => ("and", Self::negation),
        };
        let start = self.token.span.start;
        let first = operand(self);
        if !self.at(word) {
            return first;
        }
        self.deepen();
        let mut operands = vec![first];
        while self.eat(word) {
            operands.push(self.nested(operand));
        }
        self.node(start, ExprKind::Logical { op, operands })
    }

    fn negation(&mut self) -> Expr {
        match self.token.text {
            "not" => self.prefixed(UnaryOp::Not, Self::negation),
            "exists" => self.prefixed(UnaryOp::Exists, Self::negation),
            _ => self.binary(0),
        }
    }

    fn prefixed(&mut self, op: UnaryOp, operand: fn(&mut Self) -> Expr) -> Expr {
        let start = self.advance().span.start;
        let operand = Box::new(self.nested(operand));
        self.node(start, ExprKind::Unary { op, operand })
    }

    /// Takes the operators that bind tighter than `above`. All of them group to the left.
    fn binary(&mut self, above: u8) -> Expr {
        let start = self.token.span.start;
        let mut left = self.pipe();
        while let Some(op) = binary_op(self.token.text).filter(|op| op.precedence() > above) {
            self.advance();
            self.deepen();
            let right = Box::new(self.nested(|parser| parser.binary(op.precedence())));
            left = self.node(start, ExprKind::Binary { op, left: Box::new(left), right });
        }
        left
    }

    fn pipe(&mut self) -> Expr {
        let start = self.token.span.start;
        let input = self.signed();
        if !self.at("|>") {
            return input;
        }
        self.deepen();
        let mut calls = Vec::new();
        while self.eat("|>") {
            let target = self.nested(Self::postfix);
            calls.push(match target.kind {
                ExprKind::Call(call) => *call,
                _ => {
                    let span = target.span;
                    if target.kind != ExprKind::Invalid {
                        let error = error!(Parser, "pipe destination must be a function call");
                        self.report(error.with_hint("add \"()\"").at(span));
                    }
                    Call { callee: target, arguments: Vec::new(), span }
                }
            });
        }
        self.node(start, ExprKind::Pipe { input: Box::new(input), calls })
    }

    fn signed(&mut self) -> Expr {
        match self.token.text {
            "+" => self.prefixed(UnaryOp::Plus, Self::signed),
            "-" => self.prefixed(UnaryOp::Minus, Self::signed),
            _ => self.postfix(),
        }
    }

    fn postfix(&mut self) -> Expr {
        let start = self.token.span.start;
        let mut expr = self.primary();
        while matches!(self.token.text, "." | "[" | "(") {
            let opener = self.advance();
            self.deepen();
            let kind = match opener.text {
                "." => ExprKind::Member { object: Box::new(expr), property: self.ident() },
                "[" => {
                    let (object, index) = (Box::new(expr), self.expr());
                    self.expect("]");
                    match index.kind {
                        ExprKind::String(name) => {
                            ExprKind::Member { object, property: Ident { name, span: index.span } }
                        }
                        _ => ExprKind::Index { array: object, index: Box::new(index) },
                    }
                }
                _ => {
                    let arguments = self.arguments();
                    let span = self.span_from(start);
                    ExprKind::Call(Box::new(Call { callee: expr, arguments, span }))
                }
            };
            expr = self.node(start, kind);
        }
        expr
    }

    fn arguments(&mut self) -> Vec<Property> {
        let arguments = self.list(")", |parser| {
            let next = parser.after(parser.token).text;
            let is_named =
                parser.token.kind == Kind::Name && matches!(next, ":" | "," | ")" | "=" | "");
            if is_named || parser.at("\"") {
                return parser.property();
            }
            let error = error!(Parser, "arguments must be named, as in f(name: value)");
            parser.report(error.at(parser.token.span));
            let key = Ident { name: Name::default(), span: parser.gap() };
            Property { key, value: parser.expr() }
        });
        self.check_shorthand(&arguments);
        arguments
    }

    fn property(&mut self) -> Property {
        let is_quoted = self.at("\"");
        let key = self.label();
        let value = if self.eat(":") {
            self.expr()
        } else if is_quoted && key.span.start < key.span.end {
            let error = error!(Parser, "this string needs a name before it, or a value after it");
            self.report(error.with_hint("write name: value").at(key.span));
            Expr { kind: ExprKind::Invalid, span: self.gap() }
        } else {
            Expr { kind: ExprKind::Name(key.name.clone()), span: key.span }
        };
        Property { key, value }
    }

    fn check_shorthand(&mut self, properties: &[Property]) {
        if let Some(short) = properties.iter().find(|property| property.is_shorthand())
            && !properties.iter().all(Property::is_shorthand)
        {
            let error = error!(Parser, "cannot mix implicit and explicit properties");
            self.report(
                error.with_hint(format!("write {0}: {0}", short.key.name)).at(short.key.span),
            );
        }
    }

    fn primary(&mut self) -> Expr {
        let start = self.token.span.start;
        let kind = match (self.token.kind, self.token.text) {
            (Kind::Name, _) if !self.at_new_statement() => ExprKind::Name(self.take_name().name),
            (Kind::Int | Kind::Float | Kind::Duration | Kind::Time, _) => self.number(),
            (_, "\"") => self.string(),
            (_, "/") => self.regex(),
            (_, "[") => self.array_or_dict(),
            (_, "{") => self.record(),
            (_, "(") if self.at_function() => self.function(),
            (_, "(") => {
                self.advance();
                let inner = self.expr();
                self.expect(")");
                self.file.parenthesized.push(inner.span);
                return inner;
            }
            (_, ".") => {
                self.advance();
                ExprKind::Label(self.label().name)
            }
            (_, "if" | "not" | "exists") => {
                let error = error!(Parser, "\"{}\" needs parentheses here", self.token.text);
                self.report(error.at(self.token.span));
                return self.expr();
            }
            _ => {
                self.expected("an expression");
                return Expr { kind: ExprKind::Invalid, span: self.gap() };
            }
        };
        self.node(start, kind)
    }

    fn array_or_dict(&mut self) -> ExprKind {
        self.advance();
        if self.eat(":") {
            self.expect("]");
            return ExprKind::Dict(Vec::new());
        }
        let (mut elements, mut entries) = (Vec::new(), Vec::new());
        self.list("]", |parser| {
            let first = parser.expr();
            if !entries.is_empty() || (elements.is_empty() && parser.at(":")) {
                parser.expect(":");
                return entries.push((first, parser.expr()));
            }
            elements.push(first);
            // Official Flux asks only for an array's first comma, and scripts have come to omit others.
            while elements.len() > 1 && matches!(parser.token.text, "{" | "\"") {
                elements.push(parser.expr());
            }
        });
        if entries.is_empty() { ExprKind::Array(elements) } else { ExprKind::Dict(entries) }
    }

    fn record(&mut self) -> ExprKind {
        self.advance();
        let base = self.record_base();
        let properties = self.list("}", Self::property);
        self.check_shorthand(&properties);
        ExprKind::Record { base, properties }
    }

    pub(super) fn record_base(&mut self) -> Option<Ident> {
        (self.token.kind == Kind::Name && self.after(self.token).text == "with").then(|| {
            let base = self.take_name();
            self.advance();
            base
        })
    }

    /// Whether the parenthesis here opens a list of parameters.
    fn at_function(&self) -> bool {
        let first = self.after(self.token);
        if first.kind != Kind::Name {
            return first.text == ")";
        }
        let second = self.after(first);
        matches!(second.text, "," | "=") || (second.text == ")" && self.after(second).text == "=>")
    }

    fn function(&mut self) -> ExprKind {
        self.advance();
        let parameters = self.list(")", |parser| {
            let name =
                if parser.token.kind == Kind::Name { parser.take_name() } else { parser.ident() };
            let has_value = parser.eat("=");
            let is_pipe = has_value && parser.eat("<-");
            Parameter { name, is_pipe, default: (has_value && !is_pipe).then(|| parser.expr()) }
        });
        let names = parameters.iter().map(|it| &it.name).filter(|it| !it.name.is_empty());
        if let Some(twin) = names.duplicates_by(|it| &it.name).next() {
            self.report(
                error!(Parser, "there are two parameters named {}", twin.name).at(twin.span),
            );
        }
        if let Some(second) = parameters.iter().filter(|parameter| parameter.is_pipe).nth(1) {
            self.report(error!(Parser, "only one parameter may be piped").at(second.name.span));
        }
        self.expect("=>");
        let body = if !self.at("{") {
            Body::Expr(self.expr())
        } else if self.at_record() {
            let error = error!(Parser, "a record needs parentheses to be a function's body");
            self.report(error.with_hint("write ({ ... })").at(self.token.span));
            Body::Expr(self.expr())
        } else {
            Body::Block(self.nested(Self::function_block))
        };
        ExprKind::Function(Arc::new(Function { parameters, body }))
    }

    fn at_record(&self) -> bool {
        let first = self.after(self.token);
        first.kind == Kind::Name && matches!(self.after(first).text, ":" | "with" | ",")
    }
}

//! The layout of expressions.

use thalweg_plan::with_stack;

use super::Formatter;
use super::layout::Doc::{self, *};
use super::layout::group;
use crate::ast::*;

/// A pipeline of at least so many stages takes a line for each, even if it would fit on one.
const STAGES_TO_BREAK: usize = 2;

impl<'a> Formatter<'a> {
    /// What follows `=`, `=>` or `return`. Brackets open on the same line, and all else that
    /// does not fit there starts on the next.
    pub(super) fn value(&mut self, value: &'a Expr) -> Doc<'a> {
        use ExprKind::{Binary, Conditional, Logical, Pipe};
        let moves_down = !self.parenthesized.contains(&value.span)
            && matches!(
                value.kind,
                Pipe { .. } | Conditional { .. } | Logical { .. } | Binary { .. }
            );
        let comments = self.comments_before(value.span.start);
        let is_commented = matches!(&comments, List(docs) if !docs.is_empty());
        match moves_down || is_commented {
            true => group(vec![Indent(vec![comments, Line(" "), self.expr(value)])]),
            false => List(vec![Text(" "), self.expr(value)]),
        }
    }

    pub(super) fn expr(&mut self, expr: &'a Expr) -> Doc<'a> {
        let comments = self.comments_before(expr.span.start);
        let doc = with_stack(|| self.bare(expr));
        match self.parenthesized.contains(&expr.span) {
            true => List(vec![comments, Text("("), doc, Text(")")]),
            false => List(vec![comments, doc]),
        }
    }

    fn bare(&mut self, expr: &'a Expr) -> Doc<'a> {
        let end = expr.span.end;
        match &expr.kind {
            ExprKind::Array(elements) => {
                self.list(["[", "]"], end, elements, |it| it.span.start, Self::expr)
            }
            ExprKind::Dict(entries) if entries.is_empty() => Text("[:]"),
            ExprKind::Dict(entries) => self.list(
                ["[", "]"],
                end,
                entries,
                |it| it.0.span.start,
                |this, (key, value)| List(vec![this.expr(key), Text(": "), this.expr(value)]),
            ),
            ExprKind::Record { base: None, properties } => {
                self.properties(["{", "}"], end, properties)
            }
            ExprKind::Record { base: Some(base), properties } => {
                let base = self.verbatim(base.span);
                List(vec![Text("{"), base, self.properties([" with ", "}"], end, properties)])
            }
            ExprKind::Function(function) => self.function(function),
            ExprKind::Member { object, property } => {
                let is_quoted = self.text[property.span.start..].starts_with('"');
                let (open, close) = if is_quoted { ("[", "]") } else { (".", "") };
                // Without the space, `1.` would be a float.
                let gap =
                    if matches!(object.kind, ExprKind::Int(_)) && !is_quoted { " " } else { "" };
                List(vec![
                    self.expr(object),
                    Text(gap),
                    Text(open),
                    self.verbatim(property.span),
                    Text(close),
                ])
            }
            ExprKind::Index { array, index } => {
                List(vec![self.expr(array), Text("["), self.expr(index), Text("]")])
            }
            ExprKind::Call(call) => self.call(call),
            ExprKind::Pipe { input, calls } => {
                let input = self.expr(input);
                let stages = calls.iter().flat_map(|call| {
                    let line = if calls.len() >= STAGES_TO_BREAK { Break } else { Line(" ") };
                    [self.comments_before(call.span.start), line, Text("|> "), self.call(call)]
                });
                group(vec![input, Indent(stages.collect())])
            }
            ExprKind::Unary { op, operand } => {
                let gap = if matches!(op, UnaryOp::Not | UnaryOp::Exists) { " " } else { "" };
                List(vec![Text(op.symbol()), Text(gap), self.expr(operand)])
            }
            ExprKind::Binary { .. } => {
                let mut rest = Vec::new();
                let first = self.chain(expr, &mut rest);
                group(vec![first, Indent(rest)])
            }
            ExprKind::Logical { op, operands } => {
                let first = self.expr(&operands[0]);
                let rest = operands[1..].iter().map(|operand| self.continued(op.symbol(), operand));
                group(vec![first, Indent(rest.collect())])
            }
            ExprKind::Conditional { branches, otherwise } => self.conditional(branches, otherwise),
            _ => self.verbatim(expr.span),
        }
    }

    /// An operator and its right operand, which start a line if the expression takes several.
    fn continued(&mut self, symbol: &'static str, operand: &'a Expr) -> Doc<'a> {
        let comments = self.comments_before(operand.span.start);
        List(vec![comments, Line(" "), Text(symbol), Text(" "), self.expr(operand)])
    }

    /// Gives the first operand of a run of operators of one precedence, and appends the others.
    fn chain(&mut self, expr: &'a Expr, rest: &mut Vec<Doc<'a>>) -> Doc<'a> {
        let ExprKind::Binary { op, left, right } = &expr.kind else { return self.expr(expr) };
        let goes_on = !self.parenthesized.contains(&left.span)
            && matches!(left.kind, ExprKind::Binary { op: inner, .. } if inner.precedence() == op.precedence());
        let first = if goes_on { self.chain(left, rest) } else { self.expr(left) };
        rest.push(self.continued(op.symbol(), right));
        first
    }

    fn conditional(&mut self, branches: &'a [(Expr, Expr)], otherwise: &'a Expr) -> Doc<'a> {
        let mut docs = Vec::new();
        for (at, (test, value)) in branches.iter().enumerate() {
            if at > 0 {
                docs.extend([self.comments_before(test.span.start), Line(" "), Text("else ")]);
            }
            docs.extend([Text("if "), self.expr(test), Text(" then"), self.branch(value)]);
        }
        docs.extend([
            self.remark(branches[branches.len() - 1].1.span.end),
            Line(" "),
            Text("else"),
        ]);
        docs.push(self.branch(otherwise));
        group(docs)
    }

    fn branch(&mut self, value: &'a Expr) -> Doc<'a> {
        Indent(vec![self.comments_before(value.span.start), Line(" "), self.expr(value)])
    }

    fn function(&mut self, function: &'a Function) -> Doc<'a> {
        let start = |it: &Parameter| it.name.span.start;
        let head = self.list(["(", ")"], 0, &function.parameters, start, |this, parameter| {
            let name = this.verbatim(parameter.name.span);
            match &parameter.default {
                Some(default) => List(vec![name, Text("="), this.expr(default)]),
                None => List(vec![name, Text(if parameter.is_pipe { "=<-" } else { "" })]),
            }
        });
        match &function.body {
            Body::Expr(value) => List(vec![head, Text(" =>"), self.value(value)]),
            Body::Block(block) => List(vec![head, Text(" => "), self.block(block)]),
        }
    }

    fn call(&mut self, call: &'a Call) -> Doc<'a> {
        List(vec![
            self.expr(&call.callee),
            self.properties(["(", ")"], call.span.end, &call.arguments),
        ])
    }

    fn properties(&mut self, brackets: [&'a str; 2], end: usize, all: &'a [Property]) -> Doc<'a> {
        self.list(
            brackets,
            end,
            all,
            |it| it.key.span.start,
            |this, property| {
                let key = this.verbatim(property.key.span);
                match property.is_shorthand() {
                    true => key,
                    false => List(vec![key, Text(": "), this.expr(&property.value)]),
                }
            },
        )
    }

    /// Items on one line, or each on its own with a comma after it.
    fn list<T>(
        &mut self,
        [open, close]: [&'a str; 2],
        end: usize,
        items: &'a [T],
        start: impl Fn(&T) -> usize,
        mut item: impl FnMut(&mut Self, &'a T) -> Doc<'a>,
    ) -> Doc<'a> {
        let mut docs = Vec::new();
        for (at, own) in items.iter().enumerate() {
            docs.extend([self.comments_before(start(own)), Line(if at == 0 { "" } else { " " })]);
            docs.extend([
                item(self, own),
                if at + 1 < items.len() { Text(",") } else { IfBroken(",") },
            ]);
        }
        docs.push(self.comments_before(end));
        let last_line = if items.is_empty() { Text("") } else { Line("") };
        group(vec![Text(open), Indent(docs), last_line, Text(close)])
    }
}

//! Walks a syntax tree.

use thalweg_plan::with_stack;

use crate::ast::*;

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Statement(&'a Statement),
    Block(&'a Block),
    Expr(&'a Expr),
    /// A stage of a pipe. Another call is an [`Expr`](Node::Expr).
    Stage(&'a Call),
    Property(&'a Property),
}

/// Calls `visit` on each node in the order of the text, and enters those for which it says so.
pub fn walk<'a>(file: &'a File, visit: &mut impl FnMut(Node<'a>) -> bool) {
    file.body.iter().for_each(|statement| Node::Statement(statement).walk(visit));
}

impl<'a> Node<'a> {
    pub fn span(self) -> Span {
        match self {
            Node::Statement(statement) => statement.span,
            Node::Block(block) => block.span,
            Node::Expr(expr) => expr.span,
            Node::Stage(call) => call.span,
            Node::Property(property) => property.key.span.to(property.value.span),
        }
    }

    /// The call that it is, if it is one.
    pub fn call(self) -> Option<&'a Call> {
        match self {
            Node::Stage(call) => Some(call),
            Node::Expr(Expr { kind: ExprKind::Call(call), .. }) => Some(call),
            _ => None,
        }
    }

    /// As [`walk`], from this node.
    pub fn walk(self, visit: &mut impl FnMut(Node<'a>) -> bool) {
        if visit(self) {
            with_stack(|| self.children(&mut |child| child.walk(visit)));
        }
    }

    fn children(self, each: &mut dyn FnMut(Node<'a>)) {
        if let Some(call) = self.call() {
            each(Node::Expr(&call.callee));
            return call.arguments.iter().map(Node::Property).for_each(each);
        }
        match self {
            Node::Statement(statement) => match &statement.kind {
                StatementKind::Expr(value)
                | StatementKind::Return(value)
                | StatementKind::Assign { value, .. }
                | StatementKind::Option { value, .. } => each(Node::Expr(value)),
                StatementKind::TestCase { body, .. } => each(Node::Block(body)),
                StatementKind::Builtin { .. } => {}
            },
            Node::Block(block) => block.statements.iter().map(Node::Statement).for_each(each),
            Node::Property(property) => each(Node::Expr(&property.value)),
            Node::Expr(expr) => operands(&expr.kind, each),
            Node::Stage(_) => {}
        }
    }
}

fn operands<'a>(kind: &'a ExprKind, each: &mut dyn FnMut(Node<'a>)) {
    let both = |(a, b): &'a (Expr, Expr)| [a, b];
    match kind {
        ExprKind::Interpolation(parts) => {
            for part in parts {
                if let StringPart::Expr(part) = part {
                    each(Node::Expr(part));
                }
            }
        }
        ExprKind::Array(operands) | ExprKind::Logical { operands, .. } => {
            operands.iter().map(Node::Expr).for_each(each);
        }
        ExprKind::Dict(entries) => entries.iter().flat_map(both).map(Node::Expr).for_each(each),
        ExprKind::Record { properties, .. } => properties.iter().map(Node::Property).for_each(each),
        ExprKind::Function(function) => {
            let defaults = function.parameters.iter().flat_map(|parameter| &parameter.default);
            defaults.map(Node::Expr).for_each(&mut *each);
            each(match &function.body {
                Body::Expr(value) => Node::Expr(value),
                Body::Block(block) => Node::Block(block),
            });
        }
        ExprKind::Member { object: operand, .. } | ExprKind::Unary { operand, .. } => {
            each(Node::Expr(operand));
        }
        ExprKind::Index { array: left, index: right } | ExprKind::Binary { left, right, .. } => {
            each(Node::Expr(left));
            each(Node::Expr(right));
        }
        ExprKind::Pipe { input, calls } => {
            each(Node::Expr(input));
            calls.iter().map(Node::Stage).for_each(each);
        }
        ExprKind::Conditional { branches, otherwise } => {
            branches.iter().flat_map(both).chain([&**otherwise]).map(Node::Expr).for_each(each);
        }
        _ => {}
    }
}

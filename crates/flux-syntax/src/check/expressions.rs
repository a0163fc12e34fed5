//! The types of expressions.

use std::rc::Rc;

use foldhash::HashMap;
use thalweg_plan::{error, with_stack};

use super::types::{Kinds, Node, Parameter, Type};
use super::unify::counterpart;
use super::{CallSite, Checker, Role, Target};
use crate::ast::*;

impl Checker<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Type {
        with_stack(|| match &expr.kind {
            ExprKind::Name(name) => self.name(name, expr.span),
            ExprKind::Int(_) => Type::INT,
            ExprKind::Float(_) => Type::FLOAT,
            ExprKind::String(_) | ExprKind::Label(_) => Type::STRING,
            ExprKind::Duration(_) => Type::DURATION,
            ExprKind::Time(_) => Type::TIME,
            ExprKind::Regex(_) => Type::REGEXP,
            ExprKind::Invalid => Type::ANY,
            ExprKind::Interpolation(parts) => {
                for part in parts {
                    if let StringPart::Expr(part) = part {
                        self.of_kind(part, "Stringable");
                    }
                }
                Type::STRING
            }
            ExprKind::Array(elements) => {
                let element = self.common(elements);
                self.found.types.add(Node::Array(element))
            }
            ExprKind::Dict(entries) => {
                let key = self.common(entries.iter().map(|entry| &entry.0));
                self.constrain(key, "Comparable", expr.span);
                let value = self.common(entries.iter().map(|entry| &entry.1));
                self.found.types.add(Node::Dict(key, value))
            }
            ExprKind::Record { base, properties } => self.record(base.as_ref(), properties),
            ExprKind::Function(function) => self.function(function, expr.span, &[]),
            ExprKind::Member { object, property } => self.member(object, property),
            ExprKind::Index { array, index } => {
                let element = self.found.types.fresh();
                let expected = self.found.types.add(Node::Array(element));
                self.of_type(array, expected);
                self.of_type(index, Type::INT);
                element
            }
            ExprKind::Call(call) => self.call(call, None),
            ExprKind::Pipe { input, calls } => {
                let input = self.expr(input);
                calls.iter().fold(input, |input, call| self.call(call, Some(input)))
            }
            ExprKind::Unary { op: UnaryOp::Not, operand } => self.of_type(operand, Type::BOOL),
            ExprKind::Unary { op: UnaryOp::Exists, operand } => {
                self.expr(operand);
                Type::BOOL
            }
            ExprKind::Unary { operand, .. } => self.of_kind(operand, "Negatable"),
            ExprKind::Binary { op, left, right } => self.binary(*op, left, right),
            ExprKind::Logical { operands, .. } => {
                operands.iter().fold(Type::BOOL, |ty, operand| self.of_type(operand, ty))
            }
            ExprKind::Conditional { branches, otherwise } => {
                for (test, _) in branches {
                    self.of_type(test, Type::BOOL);
                }
                self.common(branches.iter().map(|branch| &branch.1).chain([&**otherwise]))
            }
        })
    }

    fn of_type(&mut self, expr: &Expr, expected: Type) -> Type {
        let found = self.expr(expr);
        self.expect(expected, found, expr.span);
        expected
    }

    fn of_kind(&mut self, expr: &Expr, kind: &str) -> Type {
        let ty = self.expr(expr);
        self.constrain(ty, kind, expr.span)
    }

    fn constrain(&mut self, ty: Type, kind: &str, span: Span) -> Type {
        match self.found.types.constrain(ty, Kinds::named(kind)) {
            Ok(()) => ty,
            Err(error) => self.report(error, span),
        }
    }

    /// The one type that all of these must have.
    fn common<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Type {
        let mut exprs = exprs.into_iter();
        let Some(first) = exprs.next().map(|first| self.expr(first)) else {
            return self.found.types.fresh();
        };
        for expr in exprs {
            self.of_type(expr, first);
        }
        first
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Type {
        use BinaryOp::*;
        let kind = match op {
            Add => "Addable",
            Subtract => "Subtractable",
            Multiply | Divide | Modulo | Power => "Divisible",
            Equal | NotEqual => "Equatable",
            Less | LessOrEqual | Greater | GreaterOrEqual => "Comparable",
            Matches | NotMatches => {
                self.of_type(left, Type::STRING);
                self.of_type(right, Type::REGEXP);
                return Type::BOOL;
            }
        };
        let ty = self.of_kind(left, kind);
        // The sides of a comparison may differ in type, as in `r._value > 1` on floats.
        if matches!(kind, "Equatable" | "Comparable") {
            self.of_kind(right, kind);
            return Type::BOOL;
        }
        self.of_type(right, ty)
    }

    fn record(&mut self, base: Option<&Ident>, properties: &[Property]) -> Type {
        let rest = base.map(|base| {
            let ty = self.name(&base.name, base.span);
            self.constrain(ty, "Record", base.span)
        });
        let fields = properties.iter().map(|it| (it.key.name.clone(), self.expr(&it.value)));
        let fields: Rc<[_]> = fields.collect();
        self.found.types.record(fields, rest)
    }

    pub(super) fn member(&mut self, object: &Expr, property: &Ident) -> Type {
        let record = self.expr(object);
        if let ExprKind::Name(name) = &object.kind
            && let Some(at) = self.look_up(name)
            && let Role::Import(path) = self.found.definitions[at].role.clone()
        {
            return self.package_member(&path, property);
        }
        let types = &mut self.found.types;
        let (fields, rest) = types.fields(record);
        let ty = match fields.iter().find(|field| field.0 == property.name) {
            _ if !types.spend(fields.len()) || property.name.is_empty() => Type::ANY,
            Some(field) => field.1,
            None if rest == Some(Type::ANY) => Type::ANY,
            None => {
                let (ty, others) = (types.fresh(), types.fresh());
                let expected = types.record([(property.name.clone(), ty)], Some(others));
                self.expect(expected, record, property.span);
                ty
            }
        };
        self.refer(property.span, Target::Field(record), ty)
    }

    /// What the function is `expected` to take is known before its body is read, so that an error
    /// shows in the body rather than on the whole function.
    fn function(&mut self, function: &Function, span: Span, expected: &[Parameter]) -> Type {
        let defaults: Vec<_> = function
            .parameters
            .iter()
            .map(|it| it.default.as_ref().map(|it| self.expr(it)))
            .collect();
        let ty =
            self.deeper(|checker| checker.scoped(|it| it.function_body(function, span, expected)));
        // A default must suit its parameter, but does not narrow what else may be passed.
        if defaults.iter().any(Option::is_some) && expected.is_empty() {
            let copy = self.found.types.instantiate(ty, self.found.types.level);
            let slots = self.found.types.parts(copy);
            for ((parameter, found), slot) in function.parameters.iter().zip(defaults).zip(slots) {
                if let (Some(default), Some(found)) = (&parameter.default, found) {
                    self.expect(slot, found, default.span);
                }
            }
        }
        ty
    }

    fn function_body(&mut self, function: &Function, span: Span, expected: &[Parameter]) -> Type {
        let parameters = function.parameters.iter().map(|declared| {
            let mode = match (declared.is_pipe, &declared.default) {
                (true, _) => ParameterMode::Pipe,
                (_, Some(_)) => ParameterMode::Optional,
                _ => ParameterMode::Required,
            };
            let (Ident { name, span: place }, ty) = (&declared.name, self.found.types.fresh());
            let definition = Some(self.define(name, *place, Role::Parameter, ty, span));
            let parameter = Parameter { name: name.clone(), mode, ty, definition };
            if let Some(wanted) = counterpart(&parameter, expected) {
                self.expect(wanted.ty, ty, *place);
            }
            parameter
        });
        let parameters = parameters.collect();
        let result = match &function.body {
            Body::Expr(value) => self.expr(value),
            Body::Block(block) => self.statements(&block.statements, block.span.end),
        };
        self.found.types.add(Node::Function { parameters, result })
    }

    fn call(&mut self, call: &Call, piped: Option<Type>) -> Type {
        let callee = self.expr(&call.callee);
        let arguments =
            call.arguments.iter().map(|it| (it.key.name.clone(), it.key.span.to(it.value.span)));
        self.found.calls.push(CallSite {
            span: call.span,
            callee: call.callee.span,
            ty: callee,
            is_piped: piped.is_some(),
            arguments: arguments.collect(),
        });
        let Node::Function { parameters, result } = self.found.types.node(callee).clone() else {
            return self.call_unknown(call, callee, piped);
        };
        if !self.found.types.spend(parameters.len() * call.arguments.len()) {
            return self.call_unknown(call, Type::ANY, piped);
        }
        let errors = self.found.errors.len();
        match (piped, parameters.iter().find(|it| it.mode == ParameterMode::Pipe)) {
            (Some(input), Some(parameter)) => {
                if let Err(error) = self.found.types.unify(parameter.ty, input) {
                    self.report(error.within("piped value"), call.callee.span);
                }
            }
            (Some(_), None) => {
                self.report(
                    error!(Binder, "this function has no pipe parameter"),
                    call.callee.span,
                );
            }
            (None, _) => {}
        }
        let last: HashMap<_, _> =
            call.arguments.iter().map(|it| (&it.key.name, it.key.span)).collect();
        for argument @ Property { key, value } in &call.arguments {
            if last[&key.name] == key.span || key.name.is_empty() {
                self.argument(argument, &parameters);
            } else {
                let warning = error!(Binder, "the argument {} is given again later", key.name);
                self.found.warnings.push(warning.at(key.span));
                self.expr(value);
            }
        }
        let is_given = |parameter: &&Parameter| {
            parameter.mode == ParameterMode::Optional
                || parameter.mode == ParameterMode::Pipe && piped.is_some()
                || call
                    .arguments
                    .iter()
                    .any(|it| it.key.name == parameter.name || it.key.name.is_empty())
        };
        if let Some(missing) = parameters.iter().find(|parameter| !is_given(parameter))
            && self.found.errors.len() == errors
        {
            let error = match missing.mode {
                ParameterMode::Pipe => {
                    error!(Binder, "missing pipe argument").with_hint("add \"|>\" before this call")
                }
                _ => error!(Binder, "missing required argument {}", missing.name),
            };
            self.report(error, call.span);
        }
        result
    }

    fn argument(&mut self, Property { key, value }: &Property, parameters: &[Parameter]) {
        let name = &key.name;
        let Some(parameter) = parameters.iter().find(|it| it.name == *name && !name.is_empty())
        else {
            if !name.is_empty() {
                let error = error!(Binder, "found unexpected argument {name}");
                self.report(error.suggest(name, parameters.iter().map(|it| &it.name)), key.span);
            }
            self.expr(value);
            return;
        };
        let found = match (&value.kind, self.found.types.node(parameter.ty).clone()) {
            (ExprKind::Function(function), Node::Function { parameters, .. })
                if self.found.types.spend(parameters.len() * function.parameters.len()) =>
            {
                self.function(function, value.span, &parameters)
            }
            _ => self.expr(value),
        };
        self.refer(key.span, Target::Argument(parameter.definition), parameter.ty);
        if let Err(error) = self.found.types.unify(parameter.ty, found) {
            self.report(error.within(format_args!("argument {name}")), value.span);
        }
    }

    /// The call says what the callee must be.
    fn call_unknown(&mut self, call: &Call, callee: Type, piped: Option<Type>) -> Type {
        let parameter = |name, mode, ty| Parameter { name, mode, ty, definition: None };
        let piped = piped.map(|ty| parameter(Name::default(), ParameterMode::Pipe, ty));
        let named = (call.arguments.iter()).map(|it| {
            parameter(it.key.name.clone(), ParameterMode::Required, self.expr(&it.value))
        });
        let parameters = piped.into_iter().chain(named).collect();
        let types = &mut self.found.types;
        match types.node(callee) {
            Node::Any => Type::ANY,
            Node::Variable { .. } | Node::Function { .. } => {
                let result = types.fresh();
                let expected = types.add(Node::Function { parameters, result });
                self.expect(expected, callee, call.callee.span);
                result
            }
            _ => {
                let error =
                    error!(Binder, "expected a function but found {}", types.describe(callee));
                self.report(error, call.callee.span)
            }
        }
    }
}

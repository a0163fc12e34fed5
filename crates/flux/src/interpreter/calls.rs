//! Calls of closures and of the library.

use thalweg_flux_syntax::ast::{self, Body, StatementKind};
use thalweg_plan::{Error, Result, Span, bail, error};

use super::Interpreter;
use crate::arguments::{Arguments, FromValue};
use crate::library::{self, Member};
use crate::value::{Function, Scope, Stream, Value, is_script_error};

/// Names the library function in an error that has no place yet, and places it at the call.
pub fn blame(error: Error, function: &str, call: Span) -> Error {
    match error.span() {
        None if call != Span::default() && is_script_error(&error) => {
            error.within(function).at(call)
        }
        _ => error,
    }
}

impl Interpreter<'_> {
    pub(super) fn evaluate_call(
        &self,
        scope: &Scope,
        call: &ast::Call,
        piped: Option<Value>,
    ) -> Result<Value> {
        let callee = self.evaluate(scope, &call.callee)?;
        let function = Function::from_value(&callee).map_err(|it| it.at(call.callee.span))?;
        let named = call.arguments.iter().map(|argument| {
            Ok((argument.key.name.clone(), self.evaluate(scope, &argument.value)?))
        });
        let arguments = Arguments { named: named.collect::<Result<_>>()?, piped, span: call.span };
        self.call(&function, arguments).map_err(|error| error.at(call.span))
    }

    pub fn call(&self, function: &Function, args: Arguments) -> Result<Value> {
        let (name, member, span) = match function {
            Function::Closure(code, scope) => {
                return self.nested(|| self.call_closure(code, scope, &args));
            }
            Function::Library(name, member) => (*name, *member, args.span),
        };
        Ok(Value::Stream(match *member {
            Member::Constant(value) => return Err(value().mismatch("a function")),
            Member::Function(run) => return run(self, &args).map_err(|it| blame(it, name, span)),
            Member::Tables(lower) => Stream::deferred(name, span, move |cx| lower(cx, &args)),
            Member::EachTable(lower) => Stream::deferred(name, span, move |cx| {
                cx.each_part(cx.tables(&args)?, |part| lower(cx, &args, part))
            }),
            Member::Sink(lower) => {
                self.refuse_while_compiling()?;
                let stream = Stream::deferred(name, span, move |cx| lower(cx, &args));
                self.sinks.borrow_mut().push(stream.clone());
                stream
            }
        }))
    }

    pub fn call_member(&self, path: &str, name: &str, args: Arguments) -> Result<Value> {
        let found = library::member(path, name);
        let (name, member) = found.ok_or_else(|| error!(Internal, "{path} has no {name}"))?;
        self.call(&Function::Library(name, member), args)
    }

    /// Calls a function that the library was given. It need not declare every argument.
    pub fn call_back<const N: usize>(
        &self,
        function: &Function,
        named: [(&str, Value); N],
    ) -> Result<Value> {
        self.call(function, Arguments::of(named))
    }

    fn call_closure(&self, code: &ast::Function, outer: &Scope, args: &Arguments) -> Result<Value> {
        if args.piped.is_some() && !code.parameters.iter().any(|parameter| parameter.is_pipe) {
            bail!(Binder, "the function has no pipe parameter");
        }
        let mut scope = outer.clone();
        for parameter in &code.parameters {
            let name = &parameter.name.name;
            let piped = args.piped.clone().filter(|_| parameter.is_pipe);
            let value = match (piped.or_else(|| args.optional(name)), &parameter.default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.evaluate(outer, default)?,
                (None, None) => bail!(Binder, "missing required argument {name}"),
            };
            scope = scope.with(name.clone(), value);
        }
        let block = match &code.body {
            Body::Expr(value) => return self.evaluate(&scope, value),
            Body::Block(block) => block,
        };
        for statement in &block.statements {
            let value = self.execute(&mut scope, statement)?;
            if let (StatementKind::Return(_), Some(value)) = (&statement.kind, value) {
                return Ok(value);
            }
        }
        Err(error!(Binder, "the function does not return").at(block.span))
    }
}

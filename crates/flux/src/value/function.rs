//! Values that hold work for later: functions, and streams of tables.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use thalweg_flux_syntax::ast;
use thalweg_plan::{Result, Span, with_stack};

use super::{Name, Value};
use crate::interpreter::Interpreter;
use crate::library::Member;
use crate::lower::Part;

#[derive(Clone)]
pub enum Function {
    Closure(Arc<ast::Function>, Scope),
    /// With its name.
    Library(&'static str, &'static Member),
}

/// The names in reach, the innermost first.
#[derive(Clone, Default)]
pub struct Scope(Option<Rc<(Name, Value, Scope)>>);

impl Scope {
    pub fn with(self, name: Name, value: Value) -> Scope {
        Scope(Some(Rc::new((name, value, self))))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        let bindings = std::iter::successors(self.0.as_deref(), |(.., outer)| outer.0.as_deref());
        bindings.into_iter().find(|(bound, ..)| **bound == *name).map(|(_, value, _)| value)
    }
}

impl Drop for Scope {
    // The derived drop would recurse once for each name.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some((.., mut outer)) = next.and_then(Rc::into_inner) {
            next = outer.0.take();
        }
    }
}

type Lowering = dyn Fn(&Interpreter) -> Result<Vec<Part>>;

/// Tables that are lowered to a plan when they are first needed.
#[derive(Clone)]
pub struct Stream(Rc<Deferred>);

struct Deferred {
    /// The call that made it.
    origin: Option<(&'static str, Span)>,
    lower: Option<Box<Lowering>>,
    parts: OnceCell<Vec<Part>>,
}

impl Stream {
    pub fn deferred(
        function: &'static str,
        span: Span,
        lower: impl Fn(&Interpreter) -> Result<Vec<Part>> + 'static,
    ) -> Stream {
        let (origin, lower) = (Some((function, span)), Some(Box::new(lower) as _));
        Stream(Rc::new(Deferred { origin, lower, parts: OnceCell::new() }))
    }

    pub fn of(parts: Vec<Part>) -> Stream {
        Stream(Rc::new(Deferred { origin: None, lower: None, parts: parts.into() }))
    }

    pub fn is(&self, other: &Stream) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// Its parts, in which empty windows may still be pending.
    pub fn lowered(&self, cx: &Interpreter) -> Result<Vec<Part>> {
        let Deferred { origin: Some((function, span)), lower: Some(lower), parts } = &*self.0
        else {
            return Ok(self.0.parts.get().cloned().unwrap_or_default());
        };
        if let Some(parts) = parts.get() {
            return Ok(parts.clone());
        }
        cx.refuse_while_compiling()?;
        let lowered = with_stack(|| cx.merge(lower(cx)?));
        let lowered = lowered.map_err(|error| crate::interpreter::blame(error, function, *span))?;
        Ok(parts.get_or_init(|| lowered).clone())
    }

    pub fn parts(&self, cx: &Interpreter) -> Result<Vec<Part>> {
        self.lowered(cx)?.into_iter().map(|part| part.with_empty_windows(cx)).collect()
    }
}

impl Drop for Deferred {
    // Each stream holds its input, and a pipeline may be long.
    fn drop(&mut self) {
        with_stack(|| drop(self.lower.take()));
    }
}

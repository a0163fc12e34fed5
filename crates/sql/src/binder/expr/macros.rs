//! Expands calls of macros.

use std::sync::Arc;

use thalweg_plan::{Macro, Result, ScalarId, Span, bail};

use super::name::{Local, LocalValue};
use crate::ast::{Argument, Call, Expr, ExprKind, MacroBody, MacroDefinition, Path};
use crate::binder::{Binder, Output, moved};
use crate::parser;

impl Binder<'_> {
    pub(super) fn scalar_macro(
        &mut self,
        stored: &Macro,
        call: &Call,
        span: Span,
    ) -> Result<ScalarId> {
        let name = &call.name;
        if call.has_modifiers() {
            bail!(Binder, "{name} is a macro, so it takes no DISTINCT, ORDER BY, FILTER or OVER");
        }
        self.expand(stored, name, &call.arguments, span, |binder, body| match body {
            MacroBody::Scalar(expr) => binder.expr(expr),
            MacroBody::Table(_) => bail!(Binder, "{name} is a table macro: call it in FROM"),
        })
    }

    pub(in crate::binder) fn table_macro(
        &mut self,
        stored: &Macro,
        name: &Path,
        arguments: &[Argument],
    ) -> Result<Output> {
        self.expand(stored, name, arguments, name.span(), |binder, body| match body {
            MacroBody::Table(query) => binder.query(query),
            MacroBody::Scalar(_) => bail!(Binder, "{name} is not a table macro"),
        })
    }

    fn expand<T>(
        &mut self,
        stored: &Macro,
        name: &Path,
        arguments: &[Argument],
        span: Span,
        bind: impl FnOnce(&mut Self, &MacroBody) -> Result<T>,
    ) -> Result<T> {
        self.budget = self.budget.saturating_sub(stored.sql.len() / 8);
        let overloads =
            parser::macro_definitions(&stored.sql).map_err(|error| moved(&error, span))?;
        let mut fitting = overloads.iter().filter_map(|one| Some((one, assign(one, arguments)?)));
        let Some((definition, values)) = fitting.next() else {
            bail!(Binder, "the arguments do not fit the macro {name}{}", stored.sql);
        };
        let (levels, locals) = (self.names.levels.len(), self.names.locals.len());
        for (parameter, expr) in definition.parameters.iter().zip(values) {
            let expr = match &parameter.ty {
                Some(ty) => Arc::new(ExprKind::cast(expr, ty.clone()).at(span)),
                None => Arc::new(expr),
            };
            let value = LocalValue::Argument { expr, levels, locals };
            self.names.locals.push(Local { name: parameter.name.text.clone(), value });
        }
        let references = self.level().references.len();
        let bound = bind(self, &definition.body);
        self.names.locals.truncate(locals);
        self.level().references[references..].iter_mut().for_each(|(_, place)| *place = span);
        bound.map_err(|error| moved(&error, span))
    }
}

/// A value for each parameter, if the arguments fit them.
fn assign(definition: &MacroDefinition, arguments: &[Argument]) -> Option<Vec<Expr>> {
    let parameters = &definition.parameters;
    let mut values: Vec<Option<&Expr>> = vec![None; parameters.len()];
    for (position, argument) in arguments.iter().enumerate() {
        let position = match &argument.name {
            Some(name) => parameters.iter().position(|parameter| name.is(&parameter.name.text))?,
            None => position,
        };
        if values.get_mut(position)?.replace(&argument.value).is_some() {
            return None;
        }
    }
    let defaults = parameters.iter().map(|parameter| parameter.default.as_deref());
    values.into_iter().zip(defaults).map(|(value, default)| value.or(default).cloned()).collect()
}

//! Expands calls of macros.

use std::sync::Arc;

use itertools::Itertools;
use thalweg_plan::{Macro, Result, ScalarId, Span, bail, error};

use super::name::{Local, LocalValue, needs_no_parentheses};
use crate::ast::{Argument, Call, Expr, ExprKind, Ident, MacroBody, MacroDefinition, Path};
use crate::binder::types::check_unique;
use crate::binder::{Binder, Output, moved};
use crate::parser;

/// Functions that are short for other syntax.
const BUILT_IN: &[(&str, &str)] = &[
    ("date", "(value) AS value::DATE"),
    (
        "generate_subscripts",
        "(list, dimension := 1) AS unnest(generate_series(1, CASE dimension WHEN 1 THEN len(list) \
         ELSE error('only the first dimension has subscripts') END))",
    ),
    ("pg_typeof", "(value) AS lower(typeof(value))"),
    ("regexp_split_to_table", "(text, pattern) AS unnest(string_split_regex(text, pattern))"),
];

impl Binder<'_> {
    pub(super) fn find_macro(&self, name: &Path) -> Option<Arc<Macro>> {
        self.context.catalog.find_macro(&name.to_name()).or_else(|| {
            let name = name.as_single()?;
            let (_, sql) = BUILT_IN.iter().find(|(known, _)| name.is(known))?;
            Some(Arc::new(Macro { sql: sql.to_string() }))
        })
    }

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

    /// Finds the errors of a macro that do not depend on its arguments.
    pub(in crate::binder) fn check_overloads(&self, overloads: &[MacroDefinition]) -> Result<()> {
        for MacroDefinition { parameters, body } in overloads {
            let names = parameters.iter().map(|parameter| &parameter.name);
            check_unique(names.clone(), "parameter")?;
            let mut types = parameters.iter().filter_map(|parameter| parameter.ty.as_ref());
            types.try_for_each(|ty| self.data_type(ty).map(drop))?;
            if let MacroBody::Scalar(body) = body {
                check_closed(body, names.collect())?;
            }
        }
        if !overloads.iter().map(|overload| overload.parameters.len()).all_unique() {
            bail!(Binder, "the overloads of a macro must differ in their number of parameters");
        }
        Ok(())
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
            parser::macro_definitions(&stored.sql).map_err(|error| moved(error, span))?;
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
        bound.map_err(|error| moved(error, span))
    }
}

/// Fails at a name that would mean a column of whichever query calls the macro.
fn check_closed<'a>(body: &'a Expr, mut known: Vec<&'a Ident>) -> Result<()> {
    for part in body.parts() {
        match &part.kind {
            ExprKind::Lambda(names, _) => known.extend(names),
            ExprKind::Name(path) if !needs_no_parentheses(path) => {
                let name = &path.0[0].text;
                if !known.iter().any(|parameter| parameter.is(name)) {
                    let error =
                        error!(Binder, "the macro has no parameter \"{name}\"").at(part.span);
                    return Err(error.suggest(name, known.iter().map(|parameter| &parameter.text)));
                }
            }
            _ => {}
        }
    }
    Ok(())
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

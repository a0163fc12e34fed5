//! Expands calls of macros, by putting their arguments in the place of their parameters.

use std::borrow::Cow;
use std::sync::Arc;

use thalweg_plan::{ColumnId, Error, Macro, Result, ScalarId, Span, bail, error, with_stack};

use crate::ast::{
    Argument, Call, Expr, ExprKind, Ident, MacroBody, MacroDefinition, MacroParameter, Path,
};
use crate::binder::{Binder, Output, moved};
use crate::limits::{MAX_DEPTH, too_deep};
use crate::parser;

/// Functions that are short for other syntax.
const BUILT_IN: &[(&str, &str)] = &[
    ("age", "(time) AS system.age(today()::TIMESTAMP, time), (a, b) AS system.age(a, b)"),
    ("ago", "(length) AS now() - length::INTERVAL"),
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
        let (MacroBody::Scalar(mut body), mut arguments) =
            self.overload(stored, name, &call.arguments)?
        else {
            bail!(Binder, "{name} is a table macro: call it in FROM");
        };
        let has_names =
            |part: &Expr| part.holds_query() || matches!(part.kind, ExprKind::Lambda(..));
        if body.parts().any(has_names) {
            arguments.iter_mut().for_each(|(_, argument)| self.pin_names(argument));
        }
        self.substitute_arguments(&mut body, &arguments);
        let references = self.level().references.len();
        let value = self.expr(&body);
        self.level().references[references..].iter_mut().for_each(|(_, place)| *place = span);
        value.map_err(|error| moved(error, span))
    }

    /// Resolves the names that the caller knows, so that the macro's own cannot capture them.
    fn pin_names(&self, expr: &mut Expr) {
        match &expr.kind {
            ExprKind::Name(Path(parts)) => {
                let Some((column, used)) = self.known_column(parts) else { return };
                let pinned = ExprKind::Resolved(parts[used - 1].text.clone(), column);
                *expr = with_fields(pinned.at(expr.span), &parts[used..]);
            }
            ExprKind::Lambda(..) => {}
            _ => with_stack(|| expr.for_each_operand_mut(|operand| self.pin_names(operand))),
        }
    }

    fn known_column(&self, parts: &[Ident]) -> Option<(ColumnId, usize)> {
        if let Some(parameter) = self.lambda_parameter(&parts[0]) {
            return Some((parameter, 1));
        }
        let mut depths = (0..self.names.levels.len()).rev();
        depths.find_map(|depth| self.find_column(depth, parts).transpose())?.ok()
    }

    pub(in crate::binder) fn table_macro(
        &mut self,
        stored: &Macro,
        name: &Path,
        arguments: &[Argument],
    ) -> Result<Output> {
        let (MacroBody::Table(mut query), arguments) = self.overload(stored, name, arguments)?
        else {
            bail!(Binder, "{name} is not a table macro");
        };
        query.for_each_expr_mut(&mut |expr| self.substitute_arguments(expr, &arguments));
        self.query(&query).map_err(|error| moved(error, name.span()))
    }

    /// The body of the overload that fits, and an argument for each of its parameters.
    fn overload(
        &mut self,
        stored: &Macro,
        name: &Path,
        arguments: &[Argument],
    ) -> Result<(MacroBody, Vec<(Ident, Expr)>)> {
        // Parsing counts as work too.
        const BYTES_PER_EXPRESSION: usize = 8;
        self.budget = self.budget.saturating_sub(stored.sql.len() / BYTES_PER_EXPRESSION);
        if arguments.iter().any(|argument| argument.value.height() > MAX_DEPTH) {
            return Err(too_deep());
        }
        let overloads = parser::macro_definitions(&stored.sql).map_err(Error::without_span)?;
        let fit =
            |MacroDefinition { parameters, body }| Some((body, assign(parameters, arguments)?));
        let fitting = overloads.into_iter().find_map(fit);
        fitting.ok_or_else(|| {
            error!(Binder, "the arguments do not fit the macro {name}{}", stored.sql)
        })
    }

    /// Once the budget is spent it stops, and binding the result will fail.
    fn substitute_arguments(&mut self, expr: &mut Expr, arguments: &[(Ident, Expr)]) {
        let found =
            expr.names().split_first().filter(|_| self.budget > 0).and_then(|(first, fields)| {
                let (_, argument) = arguments.iter().find(|(name, _)| name.is(&first.text))?;
                Some(with_fields(argument.clone(), fields))
            });
        let mut visible = Cow::from(arguments);
        if let ExprKind::Lambda(names, _) = &expr.kind {
            visible
                .to_mut()
                .retain(|(parameter, _)| !names.iter().any(|name| name.is(&parameter.text)));
        }
        with_stack(|| {
            expr.for_each_inner_mut(&mut |inner| self.substitute_arguments(inner, &visible))
        });
        let Some(argument) = found else { return };
        self.budget = self.budget.saturating_sub(argument.parts().count());
        match &mut expr.kind {
            // In `parameter.f()`, it is the first argument.
            ExprKind::Call(call) => {
                call.name = call.name.last().clone().into();
                call.arguments.insert(0, argument.into());
            }
            _ => *expr = argument,
        }
    }
}

fn with_fields(whole: Expr, fields: &[Ident]) -> Expr {
    fields
        .iter()
        .fold(whole, |whole, field| ExprKind::Field(Box::new(whole), field.clone()).at(field.span))
}

/// A value for each parameter, if the arguments fit them.
fn assign(parameters: Vec<MacroParameter>, arguments: &[Argument]) -> Option<Vec<(Ident, Expr)>> {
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
    let pair = |(MacroParameter { name, ty, default }, value): (_, Option<&Expr>)| {
        let value = value.cloned().or(default)?;
        let span = value.span;
        Some((name, ty.into_iter().fold(value, |value, ty| ExprKind::cast(value, ty).at(span))))
    };
    parameters.into_iter().zip(values).map(pair).collect()
}

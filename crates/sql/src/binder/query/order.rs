//! ORDER BY and DISTINCT ON, whose terms may name a column of the result.

use thalweg_plan::{Result, ScalarId, SortOrder, error, with_stack};

use super::select::Item;
use crate::ast::{Body, Expr, ExprKind, Literal, OrderBy, Query, Select, SelectItem};
use crate::binder::{Binder, Output};

impl Binder<'_> {
    pub(super) fn order_by(
        &mut self,
        clause: &OrderBy,
        items: &[Item],
    ) -> Result<Vec<(ScalarId, SortOrder)>> {
        let mut keys = Vec::new();
        match clause {
            OrderBy::None => {}
            OrderBy::All(direction) => {
                keys.extend(items.iter().map(|item| (item.value, (*direction).into())))
            }
            OrderBy::Terms(terms) => {
                for term in terms {
                    let values = self.distinct_keys(std::slice::from_ref(&term.expr), items)?;
                    keys.extend(values.into_iter().map(|value| (value, term.direction.into())));
                }
            }
        }
        Ok(keys)
    }

    pub(super) fn distinct_keys(
        &mut self,
        exprs: &[Expr],
        items: &[Item],
    ) -> Result<Vec<ScalarId>> {
        let mut keys = Vec::new();
        for expr in exprs {
            match self.expand_columns(expr)? {
                None => keys.push(self.order_key(expr, items)?),
                Some(expanded) => {
                    for column in expanded {
                        keys.push(self.order_key(&column.expr, items)?);
                    }
                }
            }
        }
        Ok(keys)
    }

    fn order_key(&mut self, expr: &Expr, items: &[Item]) -> Result<ScalarId> {
        if let Some(name) = expr.as_ident() {
            let named = || items.iter().filter(|item| name.is(&item.name));
            let mut values = named().map(|item| item.value);
            let only = values.next().filter(|&first| values.all(|other| other == first));
            if let Some(value) =
                named().rfind(|item| item.is_aliased).map(|item| item.value).or(only)
            {
                return Ok(value);
            }
        }
        let position = match expr.kind {
            ExprKind::Position(number) => {
                Some(checked_position(number.into(), expr, items.len(), "ORDER BY")?)
            }
            _ => item_position(expr, items.len(), "ORDER BY")?,
        };
        match (position, &expr.kind) {
            (Some(position), _) => Ok(items[position].value),
            (None, ExprKind::Literal(Literal::String(_) | Literal::Number(_))) => {
                let error = error!(Binder, "ORDER BY a constant has no effect").at(expr.span);
                Err(error.with_hint("a column's name goes in double quotes"))
            }
            _ => self.expr(expr),
        }
    }

    /// Applies ORDER BY, LIMIT and OFFSET to the rows of a query that is no plain SELECT.
    pub(super) fn modified(&mut self, rows: Output, query: &Query) -> Result<Output> {
        let names: Vec<_> = rows.columns.iter().map(|(name, _)| name.clone()).collect();
        let mut modifiers = query.modifiers.clone();
        if let OrderBy::Terms(terms) = &mut modifiers.order_by {
            for expr in terms.iter_mut().map(|term| &mut term.expr) {
                let is_output =
                    expr.as_ident().is_some_and(|own| names.iter().any(|name| own.is(name)));
                if !is_output
                    && !matches!(expr.kind, ExprKind::Literal(_))
                    && let Some(position) =
                        position_in_inputs(&query.body, &SelectItem::new(expr.clone(), None).name())
                {
                    expr.kind = ExprKind::Position(position as u64 + 1);
                }
            }
        }
        let select = Select { items: vec![SelectItem::star(query.span)], ..Select::default() };
        let mut rows = self.select(rows.into_input("unnamed_subquery"), &select, &modifiers)?;
        rows.rename(names);
        Ok(rows)
    }
}

/// The select item that a whole number refers to.
pub(super) fn item_position(expr: &Expr, count: usize, clause: &str) -> Result<Option<usize>> {
    let ExprKind::Literal(Literal::Number(digits)) = &expr.kind else { return Ok(None) };
    digits.parse().ok().map(|number| checked_position(number, expr, count, clause)).transpose()
}

fn checked_position(number: i128, expr: &Expr, count: usize, clause: &str) -> Result<usize> {
    match (1..=count as i128).contains(&number) {
        true => Ok(number as usize - 1),
        false => {
            Err(error!(Binder, "a position in {clause} must be from 1 to {count}").at(expr.span))
        }
    }
}

/// Where any input of a set operation has an item that is written, or named, as `text`.
fn position_in_inputs(body: &Body, text: &str) -> Option<usize> {
    let inner = |query: &Query| with_stack(|| position_in_inputs(&query.body, text));
    match body {
        Body::Select(select) => {
            let plain = select.items.iter().take_while(|item| !super::star::has_star(&item.expr));
            let mut names = plain.map(|item| [item.name(), item.expr.to_string()]);
            names.position(|names| names.iter().any(|name| name.eq_ignore_ascii_case(text)))
        }
        Body::SetOp(operator, inputs) if operator.by_name => inner(&inputs[0]),
        Body::SetOp(_, inputs) => inputs.iter().find_map(inner),
        Body::Nested(query) => inner(query),
        _ => None,
    }
}

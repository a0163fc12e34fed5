//! Binds queries to relations.

mod asof;
mod cte;
mod describe;
mod from;
mod grouping;
mod hints;
mod join;
mod json_rows;
mod limit;
mod order;
mod pivot;
mod references;
mod select;
mod set_operation;
mod star;
mod table_function;

pub(super) use cte::Cte;
pub(super) use from::Opened;
pub(super) use grouping::Groups;
pub(super) use hints::Mark;
pub(super) use join::Matching;
use thalweg_plan::{Meeting, Result, ScalarId, error};

use super::level::{Clause, Level};
use super::{Binder, Output};
use crate::ast::{Body, Expr, Query};

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &Query) -> Result<Output> {
        self.nested(query.span, |binder| binder.with(&query.with, |binder| binder.body(query)))
    }

    fn body(&mut self, query: &Query) -> Result<Output> {
        let rows = match &query.body {
            Body::Select(select) => {
                let input = self.from(&select.from)?;
                self.hint_order(&input.scope, &select.leading)?;
                return self.select(input, select, &query.modifiers);
            }
            Body::Values(rows) => self.values_list(rows)?,
            Body::SetOp(operator, inputs) => {
                let bound = inputs.iter().map(|input| Ok((self.query(input)?, input.span)));
                let bound = bound.collect::<Result<_>>()?;
                self.set_operation(*operator, bound)?
            }
            Body::Nested(inner) => self.query(inner)?,
            Body::Describe(inner) => self.describe(inner)?,
            Body::Summarize(inner) => self.summarize(inner)?,
        };
        if query.has_modifiers() { self.modified(rows, query) } else { Ok(rows) }
    }

    fn values_list(&mut self, rows: &[Vec<Expr>]) -> Result<Output> {
        let width = rows[0].len();
        check_widths(rows, width)?;
        let mut bound: Vec<Vec<ScalarId>> =
            rows.iter().map(|_| Vec::with_capacity(width)).collect();
        self.within(Level::new(Clause::Other("VALUES")), |binder| {
            for position in 0..width {
                let column = binder.operands(rows.iter().map(|row| &row[position]))?;
                let column = binder.unify(&column, Meeting::Expression);
                let column = column.map_err(|error| error.at(rows[0][position].span))?;
                bound.iter_mut().zip(column).for_each(|(row, value)| row.push(value));
            }
            Ok(())
        })?;
        Ok(self.values((0..width).map(|position| format!("col{position}")).collect(), bound))
    }
}

pub(super) fn check_widths(rows: &[Vec<Expr>], width: usize) -> Result<()> {
    let Some(row) = rows.iter().find(|row| row.len() != width) else { return Ok(()) };
    let span = row[0].span.to(row[row.len() - 1].span);
    Err(error!(Binder, "this row has {} values instead of {width}", row.len()).at(span))
}

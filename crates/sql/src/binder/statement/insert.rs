//! The rows that INSERT adds.

use thalweg_plan::{ColumnDefinition, Result, ScalarId, Span, TableDefinition, error};

use super::change::{Deletes, Edit, Target};
use super::table::column_positions;
use crate::ast::{Body, Expr, ExprKind, Ident, Insert};
use crate::binder::level::{Clause, Level};
use crate::binder::query::check_widths;
use crate::binder::{Binder, Output};

impl Binder<'_> {
    pub(super) fn insert(&mut self, target: &Target, insert: &Insert) -> Result<Edit> {
        let (given, positions) = self.given_values(&target.table.definition, insert)?;
        let rows = self.complete_rows(&target.table.definition, given, &positions, target.span)?;
        match &insert.on_conflict {
            Some(clause) => self.upsert(target, rows, &positions, clause),
            None => Ok(self.addition(rows)),
        }
    }

    pub(super) fn addition(&mut self, rows: Output) -> Edit {
        let row = self.read_all(&rows.ids());
        Edit { rel: rows.rel, existing: None, row, adds: true, deletes: Deletes::None, error: None }
    }

    /// What the statement supplies, and the position in the table of each of its columns.
    fn given_values(
        &mut self,
        table: &TableDefinition,
        insert: &Insert,
    ) -> Result<(Output, Vec<usize>)> {
        let Some(query) = &insert.source else {
            return Ok((Output { rel: self.unit(), columns: Vec::new() }, Vec::new()));
        };
        let positions = listed_or_all(table, &insert.columns)?;
        if let (Body::Values(rows), true) = (&query.body, query.is_bare() && !insert.by_name) {
            let columns: Vec<_> =
                positions.iter().map(|&position| &table.columns[position]).collect();
            return Ok((self.typed_values(rows, &columns)?, positions));
        }
        let given = self.query(query)?;
        if insert.by_name {
            let names: Vec<_> =
                given.columns.iter().map(|(name, _)| Ident::new(name, query.span)).collect();
            return Ok((given, column_positions(table, &names)?));
        }
        let (expected, found) = (positions.len(), given.columns.len());
        if expected != found {
            let error = error!(Binder, "the query has {found} columns instead of {expected}");
            return Err(error.at(query.span));
        }
        Ok((given, positions))
    }

    /// Each value converts straight to its column's type, whatever the others in its column are.
    fn typed_values(
        &mut self,
        rows: &[Vec<Expr>],
        columns: &[&ColumnDefinition],
    ) -> Result<Output> {
        check_widths(rows, columns.len())?;
        let rows = self.within(Level::new(Clause::Other("VALUES")), |binder| {
            let mut row = |row: &Vec<Expr>| {
                row.iter()
                    .zip(columns)
                    .map(|(expr, column)| binder.stored_value(column, expr))
                    .collect()
            };
            rows.iter().map(&mut row).collect()
        })?;
        Ok(self.values(columns.iter().map(|column| column.name.clone()).collect(), rows))
    }

    /// Converts a constant now, while its place and its column are known for an error to name.
    fn stored_value(&mut self, column: &ColumnDefinition, expr: &Expr) -> Result<ScalarId> {
        let value = self.value_for(column, expr)?;
        let scalars = &mut self.ir.scalars;
        if !scalars.is_constant(value) || scalars.as_literal(value).is_some() {
            return Ok(value);
        }
        match self.context.evaluator.evaluate(scalars, value) {
            Ok(constant) => Ok(scalars.literal(constant, column.ty.clone())),
            Err(error) => Err(error.within(format!("column \"{}\"", column.name)).at(expr.span)),
        }
    }

    /// A value to store, which may be DEFAULT.
    pub(super) fn value_for(&mut self, column: &ColumnDefinition, expr: &Expr) -> Result<ScalarId> {
        match expr.kind {
            ExprKind::Default => {
                self.defaults.are_named = true;
                self.default_value(column, expr.span)
            }
            _ => self.expr_as(expr, &column.ty),
        }
    }

    /// Casts the given columns, puts each at its position, and fills the rest with defaults.
    pub(super) fn complete_rows(
        &mut self,
        table: &TableDefinition,
        given: Output,
        positions: &[usize],
        span: Span,
    ) -> Result<Output> {
        let mut values = vec![None; table.columns.len()];
        positions
            .iter()
            .zip(given.ids())
            .for_each(|(&position, id)| values[position] = Some(self.read(id)));
        self.defaults.omitted = (0..values.len()).filter(|&at| values[at].is_none()).collect();
        let mut row = Vec::new();
        for (column, value) in table.columns.iter().zip(values) {
            let value = value.map_or_else(|| self.default_value(column, span), Ok)?;
            row.push((column.name.clone(), self.cast(value, &column.ty)));
        }
        Ok(self.project(given.rel, row))
    }
}

pub(super) fn listed_or_all(table: &TableDefinition, names: &[Ident]) -> Result<Vec<usize>> {
    if names.is_empty() {
        Ok((0..table.columns.len()).collect())
    } else {
        column_positions(table, names)
    }
}

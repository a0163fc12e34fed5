//! The keys that a table is partitioned and sorted by.

use thalweg_plan::{
    Constant, DataType, Field, Result, ScalarId, TableDefinition, Transform, error,
};

use super::table::column_position;
use crate::ast::{Direction, Expr, Ident, PartitionTerm, Path, Stored};
use crate::binder::Binder;
use crate::binder::level::{Clause, Level};
use crate::binder::scope::Scope;
use crate::{PartitionKey, RowExpressions, SortTerm, parser};

impl Binder<'_> {
    pub(super) fn sort_term(
        &mut self,
        table: &TableDefinition,
        (key, direction): &(Stored<Expr>, Direction),
    ) -> Result<SortTerm> {
        let fields = table.columns.iter().map(|it| Field::new(&it.name, it.ty.clone()));
        let scope = self.row_scope(&fields.collect::<Vec<_>>());
        let value = self.row_expression(scope, &key.syntax)?;
        let scalars = &self.ir.scalars;
        if scalars.is_volatile(value)
            || scalars.has_subquery(value)
            || scalars.columns(value).is_empty()
        {
            let error = error!(Binder, "a sort key must follow from the row's columns");
            return Err(error.at(key.syntax.span));
        }
        Ok(SortTerm {
            sql: key.sql.clone(),
            descending: direction.descending.unwrap_or(false),
            nulls_first: direction.nulls_first.unwrap_or(false),
        })
    }

    /// `PARTITION (column = value)`.
    pub(super) fn partition(
        &mut self,
        table: &Path,
        (column, value): &(Ident, Expr),
    ) -> Result<(usize, Constant)> {
        let position = column_position(&self.stored_table(table)?.definition, column)?;
        Ok((position, self.constant(value, "a partition's value")?))
    }

    pub fn row_expressions(mut self, fields: &[Field], texts: &[&str]) -> Result<RowExpressions> {
        let scope = self.row_scope(fields);
        let value = |sql: &&str| self.row_expression(scope.clone(), &parser::expr(sql)?);
        let values = texts.iter().map(value).collect::<Result<_>>()?;
        let columns = scope.columns.iter().map(|column| column.id).collect();
        Ok(RowExpressions { scalars: self.ir.scalars, columns, values })
    }

    fn row_scope(&mut self, fields: &[Field]) -> Scope {
        let column =
            |it: &Field| (it.name.clone(), self.ir.scalars.new_column(&it.name, it.ty.clone()));
        Scope::new(&[], fields.iter().map(column).collect())
    }

    fn row_expression(&mut self, scope: Scope, expr: &Expr) -> Result<ScalarId> {
        self.within(Level::over(scope, Clause::Other("a sort key")), |binder| binder.expr(expr))
    }
}

pub(super) fn partition_key(table: &TableDefinition, term: &PartitionTerm) -> Result<PartitionKey> {
    use DataType::*;
    let PartitionTerm { column: name, transform } = term;
    let column = column_position(table, name)?;
    let ty = &table.columns[column].ty;
    let is_dated = matches!(ty, Date | Timestamp | TimestampNs | TimestampTz);
    if !is_dated && !matches!(transform, Transform::Identity | Transform::Bucket(_)) {
        let error = error!(Binder, "column \"{}\" is {ty}, not a date or a timestamp", name.text);
        return Err(error.at(name.span));
    }
    Ok(PartitionKey { column, transform: transform.clone() })
}

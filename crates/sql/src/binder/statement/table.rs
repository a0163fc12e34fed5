//! The definition of a table: its columns, defaults and constraints.

use thalweg_plan::{
    ColumnDefinition, ForeignKey, IndexDefinition, Key, Result, ScalarId, Span, StoredTable,
    TableDefinition, bail, error,
};

use crate::ast::{self, Constraint, Expr, Ident, Path, Stored};
use crate::binder::level::{Clause, Level};
use crate::binder::scope::Scope;
use crate::binder::types::check_unique;
use crate::binder::{Binder, unsupported};
use crate::parser;

impl Binder<'_> {
    pub(super) fn stored_table(&self, name: &Path) -> Result<StoredTable> {
        self.context.catalog.stored_table(&name.to_name()).map_err(|error| error.at(name.span()))
    }

    pub(super) fn table_definition(
        &mut self,
        name: &Path,
        columns: &[ast::ColumnDefinition],
        constraints: &[Constraint],
    ) -> Result<TableDefinition> {
        check_unique(columns.iter().map(|column| &column.name), "column")?;
        if columns.is_empty() {
            return Err(error!(Binder, "a table needs a column").at(name.span()));
        }
        let columns = columns.iter().map(|column| self.column_definition(column));
        let mut table = TableDefinition {
            columns: columns.collect::<Result<_>>()?,
            ..TableDefinition::default()
        };
        // A foreign key may reference a key of this table that is written after it.
        let is_foreign =
            |constraint: &&Constraint| matches!(constraint, Constraint::ForeignKey { .. });
        let (foreign, own): (Vec<_>, Vec<_>) = constraints.iter().partition(is_foreign);
        for constraint in own.into_iter().chain(foreign) {
            self.add_constraint(name, &mut table, constraint)?;
        }
        Ok(table)
    }

    pub(super) fn column_definition(
        &mut self,
        column: &ast::ColumnDefinition,
    ) -> Result<ColumnDefinition> {
        let ty = self.data_type(&column.ty).map_err(|error| error.at(column.name.span))?;
        let default =
            column.default.as_ref().map(|default| self.checked_default(default)).transpose()?;
        Ok(ColumnDefinition {
            name: column.name.text.clone(),
            ty,
            not_null: column.not_null,
            default,
            comment: None,
        })
    }

    pub(super) fn checked_default(&mut self, default: &Stored<Expr>) -> Result<String> {
        let value = self.standalone(&default.syntax, "DEFAULT")?;
        self.refuse_subquery(value, &default.syntax)?;
        Ok(default.sql.clone())
    }

    fn refuse_subquery(&self, value: ScalarId, expr: &Expr) -> Result<()> {
        match self.ir.scalars.has_subquery(value) {
            true => Err(unsupported("a subquery in a table's definition").at(expr.span)),
            false => Ok(()),
        }
    }

    /// `span` is where errors go.
    pub(super) fn default_value(
        &mut self,
        column: &ColumnDefinition,
        span: Span,
    ) -> Result<ScalarId> {
        let Some(sql) = &column.default else { return Ok(self.null(&column.ty)) };
        let value =
            self.stored(span, |binder| binder.standalone(&parser::expr(sql)?, "DEFAULT"))?;
        Ok(self.cast(value, &column.ty))
    }

    /// Binds a CHECK only to find its errors.
    fn try_check(&mut self, name: &Path, table: &TableDefinition, check: &Expr) -> Result<()> {
        let column = |column: &ColumnDefinition| {
            (column.name.clone(), self.ir.scalars.new_column(&column.name, column.ty.clone()))
        };
        let scope = Scope::new(&name.to_name(), table.columns.iter().map(column).collect());
        let level = Level::over(scope, Clause::Other("CHECK"));
        let condition = self.within(level, |binder| binder.condition(check))?;
        self.refuse_subquery(condition, check)
    }

    pub(super) fn add_constraint(
        &mut self,
        name: &Path,
        table: &mut TableDefinition,
        constraint: &Constraint,
    ) -> Result<()> {
        match constraint {
            Constraint::Key { columns: names, primary } => {
                let columns = column_positions(table, names)?;
                if *primary && table.keys.iter().any(|key| key.primary) {
                    return Err(
                        error!(Binder, "a table can have only one primary key").at(names[0].span)
                    );
                }
                columns.iter().for_each(|&column| table.columns[column].not_null |= primary);
                table.keys.push(Key { columns, primary: *primary });
            }
            Constraint::Index(name, columns) => table.indexes.push(IndexDefinition {
                name: name.as_ref().map_or(String::new(), |name| name.text.clone()),
                columns: column_positions(table, &columns.sorted)?,
                stored: column_positions(table, &columns.stored)?,
                placement: columns.placement.clone(),
            }),
            Constraint::Check(check) => {
                self.try_check(name, table, &check.syntax)?;
                table.checks.push(check.sql.clone());
            }
            Constraint::ForeignKey { columns, table: parent, referenced, cascades } => {
                let is_own = parent.last().is(&name.last().text)
                    && parent.0.iter().rev().zip(name.0.iter().rev()).all(|(a, b)| a.is(&b.text))
                    && parent.0.len() <= name.0.len();
                let stored = (!is_own).then(|| self.stored_table(parent)).transpose()?;
                let target = stored.as_ref().map_or(&*table, |stored| &stored.definition);
                let columns = column_positions(table, columns)?;
                let referenced = referenced_key(table, &columns, target, referenced);
                let referenced = referenced.map_err(|error| error.at(parent.span()))?;
                let parent = stored.map(|stored| stored.name);
                table.foreign_keys.push(ForeignKey {
                    columns,
                    table: parent,
                    referenced,
                    cascades: *cascades,
                });
            }
        }
        Ok(())
    }
}

/// The columns of `parent` that `names` list, or its primary key if they are none.
fn referenced_key(
    child: &TableDefinition,
    columns: &[usize],
    parent: &TableDefinition,
    names: &[Ident],
) -> Result<Vec<usize>> {
    let listed = column_positions(parent, names)?;
    let Some(key) = parent
        .keys
        .iter()
        .find(|key| if names.is_empty() { key.primary } else { is_key(key, &listed) })
    else {
        bail!(Binder, "a foreign key must reference a primary key or a UNIQUE constraint");
    };
    let referenced = if names.is_empty() { key.columns.clone() } else { listed };
    if referenced.len() != columns.len() {
        bail!(
            Binder,
            "the foreign key has {} columns, but references {}",
            columns.len(),
            referenced.len()
        );
    }
    for (&own, &other) in columns.iter().zip(&referenced) {
        let (ColumnDefinition { name, ty, .. }, other) =
            (&child.columns[own], &parent.columns[other]);
        if *ty != other.ty && !(ty.is_integer() && other.ty.is_integer()) {
            bail!(
                Binder,
                "\"{name}\" is {ty}, but references \"{}\", which is {}",
                other.name,
                other.ty
            );
        }
    }
    Ok(referenced)
}

/// Whether `columns` are those of the key, in any order.
pub(super) fn is_key(key: &Key, columns: &[usize]) -> bool {
    key.columns.len() == columns.len() && key.columns.iter().all(|column| columns.contains(column))
}

pub(super) fn column_position(table: &TableDefinition, name: &Ident) -> Result<usize> {
    table.columns.iter().position(|column| name.is(&column.name)).ok_or_else(|| {
        let error = error!(Binder, "the table has no column \"{}\"", name.text).at(name.span);
        error.suggest(&name.text, table.columns.iter().map(|column| &column.name))
    })
}

pub(super) fn column_positions(table: &TableDefinition, names: &[Ident]) -> Result<Vec<usize>> {
    check_unique(names, "column")?;
    names.iter().map(|name| column_position(table, name)).collect()
}

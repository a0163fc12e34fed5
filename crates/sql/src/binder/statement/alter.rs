//! ALTER TABLE, as a new definition and, where rows change or need checking, a query for them.

use itertools::Itertools;
use thalweg_plan::{ColumnDefinition, Result, ScalarId, Span, TableDefinition, bail, error};

use super::change::Target;
use super::table::column_position;
use crate::ast::{Alteration, Constraint, Ident, Path, quoted};
use crate::binder::level::{Clause, Level};
use crate::binder::scope::Scope;
use crate::binder::{Binder, unsupported};
use crate::{Bound, parser};

/// A table in the course of being altered.
struct Draft {
    definition: TableDefinition,
    /// The old columns.
    scope: Scope,
    /// The new row, in terms of those.
    row: Vec<ScalarId>,
}

impl Binder<'_> {
    pub(super) fn alter_table(
        &mut self,
        name: &Path,
        if_exists: bool,
        action: &Alteration,
    ) -> Result<Bound> {
        if if_exists && self.context.catalog.relation(&name.to_name())?.is_none() {
            return Ok(Bound::Nothing);
        }
        let target = Target::new(self.stored_table(name)?, None, name.span());
        let (stored, existing) = self.scan_target(&target);
        let definition = TableDefinition::clone(&target.table.definition);
        let has = |column: &Ident| column_position(&definition, column).is_ok();
        match action {
            Alteration::AddColumn { column, if_missing: true, .. } if has(&column.name) => {
                return Ok(Bound::Nothing);
            }
            Alteration::DropColumn { column, if_exists: true } if !has(column) => {
                return Ok(Bound::Nothing);
            }
            _ => {}
        }
        let mut draft =
            Draft { definition, scope: stored.scope, row: self.read_all(&existing.columns) };
        self.alter(name, &target, &mut draft, action).map_err(|error| error.at(name.span()))?;
        let keeps_rows = matches!(
            action,
            Alteration::RenameColumn(..)
                | Alteration::SetDefault(..)
                | Alteration::SetNotNull(_, false)
        );
        let names = draft.definition.columns.iter().map(|column| column.name.clone());
        let rows = self.project(stored.rel, names.zip(draft.row));
        let rows = (!keeps_rows).then(|| self.finish(rows));
        Ok(Bound::AlterTable { table: target.table.name, definition: draft.definition, rows })
    }

    fn alter(
        &mut self,
        name: &Path,
        target: &Target,
        draft: &mut Draft,
        action: &Alteration,
    ) -> Result<()> {
        let table = &mut draft.definition;
        match action {
            Alteration::RenameColumn(old, new) => rename_column(table, old, new)?,
            Alteration::AddColumn { column, constraints, .. } => {
                check_free(table, &column.name)?;
                let added = self.column_definition(column)?;
                draft.row.push(self.default_value(&added, column.name.span)?);
                table.columns.push(added);
                constraints
                    .iter()
                    .try_for_each(|constraint| self.add_later(name, table, constraint))?;
            }
            Alteration::AddConstraint(constraint) => self.add_later(name, table, constraint)?,
            Alteration::DropColumn { column, .. } => {
                let children = self.context.catalog.referencing_tables(&target.table.name);
                if let Some(child) = children.iter().find(|child| child.name != target.table.name) {
                    bail!(
                        Catalog,
                        "cannot drop a column while table {} references this one",
                        child.rows.schema().name
                    );
                }
                draft.row.remove(drop_column(table, column)?);
            }
            Alteration::SetType { column, ty, using } => {
                let position = unconstrained(table, column)?;
                if table.checks.iter().any(|check| !mentions(check, column).is_empty()) {
                    bail!(Binder, "cannot change the type of a column that has a CHECK constraint");
                }
                let ty = self.data_type(ty)?;
                let level = Level::over(draft.scope.clone(), Clause::Other("USING"));
                let value = using.clone().unwrap_or_else(|| column.clone().into());
                draft.row[position] = self.within(level, |binder| binder.expr_as(&value, &ty))?;
                table.columns[position].ty = ty;
            }
            Alteration::SetDefault(column, default) => {
                let position = column_position(table, column)?;
                table.columns[position].default =
                    default.as_ref().map(|new| self.checked_default(new)).transpose()?;
            }
            Alteration::SetNotNull(column, not_null) => {
                let position = column_position(table, column)?;
                if !not_null
                    && table.keys.iter().any(|key| key.primary && key.columns.contains(&position))
                {
                    bail!(Binder, "a column of the primary key cannot allow NULL");
                }
                table.columns[position].not_null = *not_null;
            }
        }
        Ok(())
    }

    /// Adds a constraint to a table that may have rows.
    fn add_later(
        &mut self,
        name: &Path,
        table: &mut TableDefinition,
        constraint: &Constraint,
    ) -> Result<()> {
        match constraint {
            Constraint::Key { .. } => self.add_constraint(name, table, constraint),
            _ => Err(unsupported("adding a CHECK or a foreign key to an existing table")),
        }
    }
}

fn check_free(table: &TableDefinition, name: &Ident) -> Result<()> {
    match table.columns.iter().any(|ColumnDefinition { name: taken, .. }| name.is(taken)) {
        true => {
            Err(error!(Catalog, "the table already has a column \"{}\"", name.text).at(name.span))
        }
        false => Ok(()),
    }
}

/// The position of a column that is in no key and no foreign key.
fn unconstrained(table: &TableDefinition, column: &Ident) -> Result<usize> {
    let position = column_position(table, column)?;
    let mut keys = table
        .keys
        .iter()
        .map(|key| &key.columns)
        .chain(table.foreign_keys.iter().map(|key| &key.columns));
    match keys.any(|columns| columns.contains(&position)) {
        true => Err(error!(Catalog, "a key depends on column \"{}\"", column.text).at(column.span)),
        false => Ok(position),
    }
}

fn rename_column(table: &mut TableDefinition, old: &Ident, new: &Ident) -> Result<()> {
    let position = column_position(table, old)?;
    if !old.is(&new.text) {
        check_free(table, new)?;
    }
    table.columns[position].name = new.text.clone();
    for check in &mut table.checks {
        for span in mentions(check, old).into_iter().rev() {
            check.replace_range(span.start..span.end, &quoted(&new.text).to_string());
        }
    }
    Ok(())
}

/// Also drops the checks on that column alone. Returns its position.
fn drop_column(table: &mut TableDefinition, column: &Ident) -> Result<usize> {
    let dropped = unconstrained(table, column)?;
    if table.columns.len() == 1 {
        bail!(Catalog, "cannot drop a table's only column");
    }
    table.columns.remove(dropped);
    for check in table.checks.extract_if(.., |check| !mentions(check, column).is_empty()) {
        let mut others = table.columns.iter().map(|other| Ident::new(&other.name, column.span));
        if others.any(|other| !mentions(&check, &other).is_empty()) {
            bail!(Catalog, "CHECK ({check}) depends on column \"{}\" and on others", column.text);
        }
    }
    let foreign = table.foreign_keys.iter_mut().flat_map(|key| {
        let is_own = key.table.is_none();
        key.columns.iter_mut().chain(key.referenced.iter_mut().filter(move |_| is_own))
    });
    let positions = table.keys.iter_mut().flat_map(|key| &mut key.columns).chain(foreign);
    positions.filter(|position| **position > dropped).for_each(|position| *position -= 1);
    Ok(dropped)
}

/// Where a stored CHECK names a column, in the order of its text.
fn mentions(check: &str, column: &Ident) -> Vec<Span> {
    let Ok(check) = parser::expr(check) else { return Vec::new() };
    let names =
        check.parts().filter_map(|part| part.names().iter().find(|name| name.is(&column.text)));
    names.map(|name| name.span).sorted_by_key(|span| span.start).collect()
}

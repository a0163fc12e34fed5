//! ALTER TABLE, as a new definition and, where rows change or need checking, a query for them.

mod fields;

use thalweg_plan::{ColumnDefinition, Result, ScalarId, TableDefinition, bail, error};

use super::change::Target;
use super::layout::partition_key;
use super::table::column_position;
use crate::ast::{Alteration, Constraint, Ident, Path};
use crate::binder::level::{Clause, Level};
use crate::binder::scope::Scope;
use crate::binder::{Binder, unsupported};
use crate::{AlterTable, Alteration as Altered, Bound, reads_column, with_column_renamed};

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
        let alteration = self.alter(name, &target, &mut draft, action);
        let Some(alteration) = alteration.map_err(|error| error.at(name.span()))? else {
            return Ok(Bound::Nothing);
        };
        let changes_rows = matches!(
            alteration,
            Altered::AddColumn
                | Altered::RenameField(_)
                | Altered::DropColumn(_)
                | Altered::SetType { .. }
                | Altered::SetNotNull(_, true)
                | Altered::AddKey
        );
        let names = draft.definition.columns.iter().map(|column| column.name.clone());
        let rows = self.project(stored.rel, names.zip(draft.row));
        let rows = changes_rows.then(|| self.finish(rows));
        let (table, definition) = (target.table.name, draft.definition);
        Ok(Bound::AlterTable(AlterTable { table, alteration, definition, rows }))
    }

    fn alter(
        &mut self,
        name: &Path,
        target: &Target,
        draft: &mut Draft,
        action: &Alteration,
    ) -> Result<Option<Altered>> {
        let table = &mut draft.definition;
        Ok(Some(match action {
            Alteration::Field(path, change) => return self.alter_field(draft, path, change),
            Alteration::RenameColumn(old, new) => {
                Altered::RenameColumn(rename_column(table, old, new)?)
            }
            Alteration::AddColumn { column, constraints, .. } => {
                check_free(table, &column.name)?;
                let added = self.column_definition(column)?;
                draft.row.push(self.default_value(&added, column.name.span)?);
                table.columns.push(added);
                constraints
                    .iter()
                    .try_for_each(|constraint| self.add_later(name, table, constraint))?;
                Altered::AddColumn
            }
            Alteration::AddConstraint(constraint) => {
                self.add_later(name, table, constraint).map(|()| Altered::AddKey)?
            }
            Alteration::DropColumn { column, .. } => {
                let children = self.context.catalog.referencing_tables(&target.table.name);
                if let Some(child) = children.iter().find(|child| child.name != target.table.name) {
                    bail!(
                        Catalog,
                        "cannot drop a column while table {} references this one",
                        child.rows.schema().name
                    );
                }
                let position = drop_column(table, column)?;
                draft.row.remove(position);
                Altered::DropColumn(position)
            }
            Alteration::SetType { column, ty, using } => {
                let position = unconstrained(table, column)?;
                if table.checks.iter().any(|check| reads_column(check, &column.text)) {
                    bail!(Binder, "cannot change the type of a column that has a CHECK constraint");
                }
                let ty = self.data_type(ty)?;
                let level = Level::over(draft.scope.clone(), Clause::Other("USING"));
                let value = using.clone().unwrap_or_else(|| column.clone().into());
                draft.row[position] = self.within(level, |binder| binder.expr_as(&value, &ty))?;
                table.columns[position].ty = ty;
                Altered::SetType { column: position, is_computed: using.is_some() }
            }
            Alteration::SetDefault(column, default) => {
                let position = column_position(table, column)?;
                table.columns[position].default =
                    default.as_ref().map(|new| self.checked_default(new)).transpose()?;
                Altered::SetDefault(position)
            }
            Alteration::SetNotNull(column, not_null) => {
                let position = column_position(table, column)?;
                if !not_null
                    && table.keys.iter().any(|key| key.primary && key.columns.contains(&position))
                {
                    bail!(Binder, "a column of the primary key cannot allow NULL");
                }
                table.columns[position].not_null = *not_null;
                Altered::SetNotNull(position, *not_null)
            }
            Alteration::Comment(column, text) => {
                let position = column.as_ref().map(|it| column_position(table, it)).transpose()?;
                let comment =
                    position.map_or(&mut table.comment, |at| &mut table.columns[at].comment);
                comment.clone_from(text);
                Altered::Comment(position)
            }
            Alteration::PartitionBy(terms) => Altered::PartitionBy(
                terms.iter().map(|term| partition_key(table, term)).collect::<Result<_>>()?,
            ),
            Alteration::SortBy(terms) => Altered::SortBy(
                terms.iter().map(|term| self.sort_term(table, term)).collect::<Result<_>>()?,
            ),
        }))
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

fn rename_column(table: &mut TableDefinition, old: &Ident, new: &Ident) -> Result<usize> {
    let position = column_position(table, old)?;
    if !old.is(&new.text) {
        check_free(table, new)?;
    }
    table.columns[position].name = new.text.clone();
    for check in &mut table.checks {
        *check = with_column_renamed(check, &old.text, &new.text);
    }
    Ok(position)
}

/// Also drops the checks on that column alone. Returns its position.
fn drop_column(table: &mut TableDefinition, column: &Ident) -> Result<usize> {
    let dropped = unconstrained(table, column)?;
    if table.columns.len() == 1 {
        bail!(Catalog, "cannot drop a table's only column");
    }
    table.columns.remove(dropped);
    for check in table.checks.extract_if(.., |check| reads_column(check, &column.text)) {
        if table.columns.iter().any(|other| reads_column(&check, &other.name)) {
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

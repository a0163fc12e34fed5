//! Resolves a name in an expression.
//!
//! The first match wins, in this order: a parameter of a lambda; then, for each query
//! from the innermost outwards, a column, a select alias, or a table as a struct of its row; and
//! last a function that needs no parentheses, such as `current_date`.

use thalweg_plan::{ColumnId, DataType, Error, Result, ScalarId, Span, bail, error};

use super::Operand;
use crate::ast::{Call, Ident, Path};
use crate::binder::scope::Column;
use crate::binder::{Binder, unsupported};

/// Whether the name alone calls a function.
#[rustfmt::skip]
pub(in crate::binder) fn needs_no_parentheses(path: &Path) -> bool {
    const FUNCTIONS: &[&str] = &[
        "current_catalog", "current_date", "current_role", "current_schema", "current_time",
        "current_timestamp", "current_user", "localtime", "localtimestamp", "session_user", "user",
    ];
    path.as_single().is_some_and(|name| FUNCTIONS.iter().any(|function| name.is(function)))
}

impl Binder<'_> {
    pub(super) fn name(&mut self, path: &Path) -> Result<Operand> {
        if let Some(found) = self.try_name(&path.0)? {
            return Ok(found);
        }
        if !needs_no_parentheses(path) {
            return Err(self.unknown_name(path));
        }
        self.call_expr(&Call::new(path.clone(), Vec::new()), path.span()).map(Operand::from)
    }

    pub(in crate::binder) fn try_name(&mut self, parts: &[Ident]) -> Result<Option<Operand>> {
        let mut found =
            self.lambda_parameter(&parts[0]).map(|column| (self.read(column).into(), 1));
        for depth in (0..self.names.levels.len()).rev() {
            if found.is_none() {
                found = self.name_at(depth, parts)?;
            }
        }
        // `alias.name` is the alias, even where a column has that name.
        if let (None, [prefix, name, ..]) = (found, parts)
            && prefix.is("alias")
            && let Some(alias) = self.level().find_alias(name)
        {
            found = Some((self.alias(alias)?, 2));
        }
        let Some((value, used)) = found else { return Ok(None) };
        let field = |value: Operand, field| self.field(value.id, field).map(Operand::from);
        parts[used..].iter().try_fold(value, field).map(Some)
    }

    pub(super) fn lambda_parameter(&self, name: &Ident) -> Option<ColumnId> {
        let mut parameters = self.names.lambda_parameters.iter();
        parameters.rfind(|(known, _)| name.is(known)).map(|(_, column)| *column)
    }

    /// What the first of `parts` name in one level, and how many of them that takes.
    fn name_at(&mut self, depth: usize, parts: &[Ident]) -> Result<Option<(Operand, usize)>> {
        let column = self.find_column(depth, parts)?;
        let level = &self.names.levels[depth];
        let yields = |(column, used): (ColumnId, usize)| {
            level.prefers_aliases
                && level.sees_groups()
                && used == 1
                && !level.groups.has_key(column)
        };
        let alias = column.is_none_or(yields).then(|| level.find_alias(&parts[0])).flatten();
        let (value, used) = match (alias, column) {
            (Some(alias), _) => (self.at_level(depth + 1, |binder| binder.alias(alias))?, 1),
            (None, Some((column, used))) => {
                (self.reference(depth, column, parts[used - 1].span).into(), used)
            }
            (None, None) => match self.whole_row(depth, parts)? {
                Some(row) => (row.into(), parts.len()),
                None => return Ok(None),
            },
        };
        Ok(Some((Operand { id: self.seen_from_inside(depth, value.id), ..value }, used)))
    }

    /// A value of the level at `depth`, as the innermost level must read it. A subquery's plan
    /// cannot be rewritten later, so it reads a group's keys from the start.
    fn seen_from_inside(&mut self, depth: usize, value: ScalarId) -> ScalarId {
        if depth + 1 < self.names.levels.len() && self.names.levels[depth].sees_groups() {
            return self.at_level(depth + 1, |binder| binder.in_terms_of_keys(value));
        }
        value
    }

    pub(in crate::binder) fn find_column(
        &self,
        depth: usize,
        parts: &[Ident],
    ) -> Result<Option<(ColumnId, usize)>> {
        let mut scopes = self.names.levels[depth].scopes.iter().rev();
        scopes.find_map(|scope| scope.resolve(parts).transpose()).transpose()
    }

    fn reference(&mut self, depth: usize, column: ColumnId, span: Span) -> ScalarId {
        let level = &mut self.names.levels[depth];
        if level.sees_groups() {
            level.references.push((column, span));
        }
        self.read(column)
    }

    pub(super) fn resolved(&mut self, column: ColumnId, span: Span) -> ScalarId {
        let Some(depth) = self.names.levels.iter().rposition(|level| level.input.contains(column))
        else {
            return self.read(column);
        };
        let value = self.reference(depth, column, span);
        self.seen_from_inside(depth, value)
    }

    pub(super) fn column_at(&mut self, position: u64, span: Span) -> Result<ScalarId> {
        let mut columns = self.level().scopes.iter().flat_map(|scope| scope.listed());
        let column = position.checked_sub(1).and_then(|index| columns.nth(index as usize));
        let id = column.ok_or_else(|| error!(Binder, "FROM has no column #{position}"))?.id;
        drop(columns);
        Ok(self.resolved(id, span))
    }

    fn alias(&mut self, index: usize) -> Result<Operand> {
        let level = self.level();
        let alias = &level.aliases[index];
        if let Some(value) = alias.value {
            return Ok(value);
        }
        let (expr, name) = (alias.expr.clone(), alias.name.clone());
        let visible = std::mem::replace(&mut level.visible_items, alias.item);
        let preferred = std::mem::take(&mut level.prefers_aliases);
        let parameters = std::mem::take(&mut self.names.lambda_parameters);
        let value = self.operand(&expr);
        self.names.lambda_parameters = parameters;
        (self.level().visible_items, self.level().prefers_aliases) = (visible, preferred);
        let value = value?;
        if self.ir.scalars.is_volatile(value.id) {
            let error = unsupported(&format!("reusing \"{name}\", which is volatile,"));
            return Err(error.with_hint("compute it in a subquery"));
        }
        // Each use of a subquery needs a plan of its own.
        if !self.ir.scalars.has_subquery(value.id) {
            self.level().aliases[index].value = Some(value);
        }
        Ok(value)
    }

    fn whole_row(&mut self, depth: usize, table: &[Ident]) -> Result<Option<ScalarId>> {
        let scopes = &self.names.levels[depth].scopes;
        let columns = scopes.iter().flat_map(|scope| scope.of_table(table));
        let (names, ids): (Vec<_>, Vec<_>) =
            columns.map(|column| (Some(column.name.clone()), column.id)).unzip();
        if ids.is_empty() {
            return Ok(None);
        }
        let fields = ids.into_iter().map(|id| self.reference(depth, id, table[0].span).into());
        let fields = fields.collect();
        self.call_with_names("struct_pack", fields, names).map(Some)
    }

    pub(in crate::binder) fn field(&mut self, input: ScalarId, field: &Ident) -> Result<ScalarId> {
        let function = match self.ty(input) {
            DataType::Struct(_) => "struct_extract",
            DataType::Map(..) | DataType::Json => "array_extract",
            other => bail!(Binder, "cannot take the field \"{}\" of a {other}", field.text),
        };
        let name = Operand { id: self.text(&field.text), is_literal: true };
        self.call(function, [input.into(), name]).map_err(|error| error.at(field.span))
    }

    pub(in crate::binder) fn visible_columns(&self) -> impl Iterator<Item = &Column> + Clone {
        let scopes = self.names.levels.iter().rev().flat_map(|level| &level.scopes);
        scopes.flat_map(|scope| &scope.columns)
    }

    pub(in crate::binder) fn unknown_table(&self, table: &Ident) -> Error {
        let error = error!(Binder, "table \"{}\" not found in FROM", table.text).at(table.span);
        error.suggest(&table.text, self.visible_columns().filter_map(|column| column.table.last()))
    }

    fn unknown_name(&self, path: &Path) -> Error {
        let (qualifier, name) = (path.qualifier(), &path.last().text);
        let columns = self.visible_columns().filter(|column| column.belongs_to(qualifier));
        let mut near = columns.map(|column| &column.name).peekable();
        let aliases = self.names.levels.iter().flat_map(|level| &level.aliases);
        let aliases = aliases.map(|alias| &alias.name);
        match qualifier.last() {
            Some(table) if near.peek().is_none() => self.unknown_table(table),
            Some(table) => {
                let error = error!(Binder, "table \"{}\" has no column \"{name}\"", table.text);
                error.at(path.last().span).suggest(name, near)
            }
            None if aliases.clone().any(|alias| path.last().is(alias)) => {
                error!(
                    Binder,
                    "column \"{name}\" not found: an alias cannot be used before it is defined"
                )
            }
            None => {
                error!(Binder, "column \"{name}\" not found").suggest(name, near.chain(aliases))
            }
        }
    }
}

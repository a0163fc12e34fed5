//! What all statements that change rows share: CHECK, RETURNING and the layout of the result.

use std::ops::Range;

use thalweg_plan::{ColumnId, DataType, RelId, Result, ScalarId, Span, StoredTable};

use crate::ast::{self, ChangeKind, Ident, SelectItem};
use crate::binder::level::{Clause, Level};
use crate::binder::projection::Projection;
use crate::binder::scope::{Column, Input, Reach, Scope};
use crate::binder::{Binder, Output};
use crate::{Change, FollowUp, parser};

/// The table that a statement changes.
pub(super) struct Target {
    pub table: StoredTable,
    /// What qualifies its columns: the alias, or else its full name.
    pub qualifier: Vec<String>,
    pub span: Span,
}

/// The target's rows as they are before the change.
#[derive(Clone)]
pub(super) struct Existing {
    pub columns: Vec<ColumnId>,
    pub ordinal: ColumnId,
}

/// The rows that a statement changes, and what becomes of each.
pub(super) struct Edit {
    pub rel: RelId,
    /// `None` if rows are only added. Its columns are NULL for a row that is added.
    pub existing: Option<Existing>,
    /// The new row, or the old one where that is deleted.
    pub row: Vec<ScalarId>,
    /// Whether any row may be added.
    pub adds: bool,
    pub deletes: Deletes,
    /// The message of an error that the statement itself asks for.
    pub error: Option<ScalarId>,
}

#[derive(Clone, Copy)]
pub(super) enum Deletes {
    None,
    All,
    Where(ScalarId),
}

/// A [`Change`] without its table and query.
#[derive(Default)]
pub(super) struct Layout {
    pub row: Range<usize>,
    pub columns: Vec<usize>,
    pub ordinal: Option<usize>,
    pub deleted: Option<usize>,
    pub violation: Option<usize>,
    pub returning: Range<usize>,
    pub follow_ups: Vec<FollowUp>,
}

/// The columns of a change's query, so far.
#[derive(Default)]
pub(super) struct Columns(Vec<(String, ScalarId)>);

impl Columns {
    pub fn push(&mut self, name: &str, value: ScalarId) -> usize {
        self.0.push((name.into(), value));
        self.0.len() - 1
    }

    fn extend(&mut self, values: impl IntoIterator<Item = (String, ScalarId)>) -> Range<usize> {
        let start = self.0.len();
        self.0.extend(values);
        start..self.0.len()
    }
}

impl Target {
    pub fn new(table: StoredTable, alias: Option<&Ident>, span: Span) -> Target {
        let qualifier = alias.map_or_else(|| table.name.clone(), |alias| vec![alias.text.clone()]);
        Target { table, qualifier, span }
    }

    fn named<T>(&self, values: impl IntoIterator<Item = T>) -> impl Iterator<Item = (String, T)> {
        self.table.definition.columns.iter().map(|column| column.name.clone()).zip(values)
    }
}

impl Binder<'_> {
    pub(super) fn change(&mut self, change: &ast::Change) -> Result<Change> {
        let table = self.stored_table(&change.table)?;
        let target = Target::new(table, change.alias.as_ref(), change.table.span());
        let mut layout = Layout::default();
        let rows = self.with(&change.with, |binder| {
            let edit = binder.within(Level::new(Clause::Other("FROM")), |binder| {
                binder.edit(&target, &change.kind)
            })?;
            let is_merge = matches!(change.kind, ChangeKind::Merge(_));
            binder.lay_out(&target, edit, &change.returning, is_merge, &mut layout)
        })?;
        Ok(self.finish_change(target.table.name, rows, layout))
    }

    pub(super) fn finish_change(
        &mut self,
        table: Vec<String>,
        rows: Output,
        layout: Layout,
    ) -> Change {
        let Layout { row, columns, ordinal, deleted, violation, returning, follow_ups } = layout;
        Change {
            table,
            query: self.finish(rows),
            row,
            columns,
            ordinal,
            deleted,
            violation,
            returning,
            follow_ups,
            defaults: std::mem::take(&mut self.defaults),
        }
    }

    fn edit(&mut self, target: &Target, kind: &ChangeKind) -> Result<Edit> {
        match kind {
            ChangeKind::Insert(insert) => self.insert(target, insert),
            ChangeKind::CopyFrom { columns, path, options } => {
                self.copy_from(target, columns, path, options)
            }
            ChangeKind::Update { assignments, from, filter } => {
                self.update(target, assignments, from, filter.as_ref())
            }
            ChangeKind::Delete { using, filter } => self.delete(target, using, filter.as_ref()),
            ChangeKind::Merge(merge) => self.merge(target, merge),
        }
    }

    pub(super) fn scan_target(&mut self, target: &Target) -> (Input, Existing) {
        let (input, ordinal) = self.scan_stored(&target.table, &target.qualifier);
        let columns = input.scope.listed().map(|column| column.id).collect();
        (input, Existing { columns, ordinal })
    }

    pub(super) fn read_all(&mut self, columns: &[ColumnId]) -> Vec<ScalarId> {
        columns.iter().map(|&column| self.read(column)).collect()
    }

    /// Builds the query of a change, and fills in where its columns are.
    pub(super) fn lay_out(
        &mut self,
        target: &Target,
        mut edit: Edit,
        returning: &[SelectItem],
        is_merge: bool,
        layout: &mut Layout,
    ) -> Result<Output> {
        // The row is computed once, since a default may be volatile.
        let mut projection = Projection::over(edit.rel);
        let row = projection.columns(&mut self.ir, target.named(edit.row.clone()));
        edit.row = row.iter().map(|(_, column)| self.read(*column)).collect();
        let mut columns = Columns::default();
        if !matches!(edit.deletes, Deletes::All) {
            layout.columns = self.stored_columns(target, &edit);
            let stored = layout.columns.iter().map(|&at| (row[at].0.clone(), edit.row[at]));
            layout.row = columns.extend(stored);
            let violation = self.violation(target, &edit, &row)?;
            layout.violation = violation.map(|message| columns.push("violation", message));
        }
        layout.ordinal =
            edit.existing.as_ref().map(|old| columns.push("ordinal", self.read(old.ordinal)));
        if let Deletes::Where(is_deleted) = edit.deletes {
            layout.deleted = Some(columns.push("deleted", is_deleted));
        }
        layout.follow_ups = self.follow_ups(target, &edit, layout, &mut columns);

        let mut scope = Scope::new(&target.qualifier, row);
        if is_merge {
            let (name, action) = ("merge_action", self.merge_action(&edit));
            let id = projection.column(&mut self.ir, name, action);
            scope.columns.push(Column {
                name: name.into(),
                id,
                table: [].into(),
                reach: Reach::Unlisted,
            });
        }
        let shown = self.within(Level::over(scope, Clause::Other("RETURNING")), |binder| {
            let items = binder.expand_items(returning)?;
            items
                .iter()
                .map(|item| Ok((item.name(), binder.expr(&item.expr)?)))
                .collect::<Result<Vec<_>>>()
        })?;
        layout.returning = columns.extend(shown);
        let rel = projection.beside_input(&mut self.ir);
        Ok(self.project(rel, columns.0))
    }

    /// The columns that may get new values, and at least one.
    fn stored_columns(&mut self, target: &Target, edit: &Edit) -> Vec<usize> {
        let is_whole = edit.adds || target.table.replaces_whole_rows;
        let old =
            edit.existing.as_ref().filter(|_| !is_whole).map(|old| self.read_all(&old.columns));
        let changes = |&at: &usize| old.as_ref().is_none_or(|old| edit.row[at] != old[at]);
        let changed: Vec<_> = (0..edit.row.len()).filter(changes).collect();
        if changed.is_empty() { vec![0] } else { changed }
    }

    /// The message of the first CHECK that the new row fails.
    fn violation(
        &mut self,
        target: &Target,
        edit: &Edit,
        row: &[(String, ColumnId)],
    ) -> Result<Option<ScalarId>> {
        let StoredTable { name, definition, .. } = &target.table;
        if definition.checks.is_empty() {
            return Ok(edit.error);
        }
        let mut arms = Vec::new();
        for sql in &definition.checks {
            let level = Level::over(Scope::new(name, row.to_vec()), Clause::Other("CHECK"));
            let holds = self.stored(target.span, |binder| {
                binder.within(level, |binder| binder.condition(&parser::expr(sql)?))
            })?;
            let table = &target.table.rows.schema().name;
            let message =
                format!("CHECK constraint failed on table {table} with expression CHECK({sql})");
            arms.push((self.not(holds), self.text(&message)));
        }
        let none = self.null(&DataType::Varchar);
        let failure = self.case(arms, none);
        let messages: Vec<_> = edit.error.into_iter().chain([failure]).map(Into::into).collect();
        self.coalesce(&messages).map(Some)
    }

    fn merge_action(&mut self, edit: &Edit) -> ScalarId {
        let mut arms = Vec::new();
        if let Some(existing) = &edit.existing {
            let ordinal = self.read(existing.ordinal);
            arms.push((self.is_null(ordinal), self.text("INSERT")));
        }
        if let Deletes::Where(is_deleted) = edit.deletes {
            arms.push((is_deleted, self.text("DELETE")));
        }
        let otherwise = self.text("UPDATE");
        self.case(arms, otherwise)
    }
}

//! UPDATE and DELETE.

use thalweg_plan::{Result, ScalarId};

use super::change::{Deletes, Edit, Existing, Target};
use super::table::column_position;
use crate::ast::{Assignment, Expr, TableRef};
use crate::binder::Binder;
use crate::binder::level::{Clause, Level};
use crate::binder::scope::Input;
use crate::binder::types::check_unique;

impl Binder<'_> {
    pub(super) fn update(
        &mut self,
        target: &Target,
        assignments: &[Assignment],
        from: &[TableRef],
        filter: Option<&Expr>,
    ) -> Result<Edit> {
        let (Input { mut rel, scope }, existing) = self.chosen_rows(target, from, filter)?;
        if !from.is_empty() {
            rel = self.first_of_each(rel, [existing.ordinal].into_iter().collect(), Vec::new())?;
        }
        let old = self.read_all(&existing.columns);
        let level = Level::over(scope, Clause::Other("UPDATE"));
        let row = self.within(level, |binder| binder.assigned(target, old, assignments))?;
        Ok(Edit {
            rel,
            existing: Some(existing),
            row,
            adds: false,
            deletes: Deletes::None,
            error: None,
        })
    }

    pub(super) fn delete(
        &mut self,
        target: &Target,
        using: &[TableRef],
        filter: Option<&Expr>,
    ) -> Result<Edit> {
        let (Input { mut rel, .. }, existing) = self.chosen_rows(target, using, filter)?;
        if !using.is_empty() {
            rel = self.distinct(
                rel,
                existing.columns.iter().copied().chain([existing.ordinal]).collect(),
            );
        }
        Ok(self.deletion(rel, existing))
    }

    pub(super) fn deletion(&mut self, rel: thalweg_plan::RelId, existing: Existing) -> Edit {
        let row = self.read_all(&existing.columns);
        Edit { rel, existing: Some(existing), row, adds: false, deletes: Deletes::All, error: None }
    }

    /// A row of the target occurs once for each row of `others` with which it passes the filter.
    fn chosen_rows(
        &mut self,
        target: &Target,
        others: &[TableRef],
        filter: Option<&Expr>,
    ) -> Result<(Input, Existing)> {
        let (rows, existing) = self.scan_target(target);
        let mut rows = self.cross_join(rows, others)?;
        if let Some(filter) = filter {
            let level = Level::over(rows.scope.clone(), Clause::Other("WHERE"));
            let predicate = self.within(level, |binder| binder.condition(filter))?;
            rows.rel = self.filter(rows.rel, predicate);
        }
        Ok((rows, existing))
    }

    /// `row` with new values for the assigned columns.
    pub(super) fn assigned(
        &mut self,
        target: &Target,
        mut row: Vec<ScalarId>,
        assignments: &[Assignment],
    ) -> Result<Vec<ScalarId>> {
        check_unique(assignments.iter().map(|assignment| &assignment.column), "assignment to")?;
        let table = &target.table.definition;
        for Assignment { column, value } in assignments {
            let position = column_position(table, column)?;
            row[position] = self.value_for(&table.columns[position], value)?;
        }
        Ok(row)
    }
}

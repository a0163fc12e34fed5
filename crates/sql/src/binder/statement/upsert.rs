//! INSERT with ON CONFLICT, OR REPLACE or OR IGNORE.
//!
//! Of new rows that share a key, the first counts.

use thalweg_plan::{
    ColumnId, Comparison, JoinKind, Key, Result, ScalarId, TableDefinition, bail, error,
};

use super::change::{Edit, Target};
use super::merge::{Arm, Effect};
use super::table::{column_positions, is_key};
use crate::ast::{ConflictAction, Ident, OnConflict};
use crate::binder::level::{Clause, Level};
use crate::binder::scope::{Reach, Scope};
use crate::binder::{Binder, Output};

impl Binder<'_> {
    /// `given` lists the columns for which the statement has values.
    pub(super) fn upsert(
        &mut self,
        target: &Target,
        rows: Output,
        given: &[usize],
        clause: &OnConflict,
    ) -> Result<Edit> {
        let keys = conflict_keys(&target.table.definition, &clause.key)
            .map_err(|error| error.at(target.span))?;
        let (numbered, number) = self.with_ordinality(rows.rel);
        let (rows, new) = (Output { rel: numbered, ..rows.clone() }, rows.ids());
        let key = match (&clause.action, &keys[..]) {
            (ConflictAction::Nothing, _) => {
                return self.without_conflicts(target, rows, number, &keys);
            }
            (_, [key]) => key,
            _ => {
                let error =
                    error!(Binder, "the table has several keys, so a conflict must name one");
                return Err(error
                    .at(target.span)
                    .with_hint("write ON CONFLICT (columns) DO UPDATE"));
            }
        };
        let new_key = picked(&new, &key.columns);
        let distinct = self.first_per_key(rows.rel, &new_key, number)?;
        let (stored, existing) = self.scan_target(target);
        let on = self.equalities(&new_key, &picked(&existing.columns, &key.columns))?;
        let pairs = self.join(JoinKind::Left, distinct, stored.rel, on);

        let (new, mut updated) = (self.read_all(&new), self.read_all(&existing.columns));
        let mut condition = self.ir.scalars.boolean(true);
        if let ConflictAction::Update(assignments, filter) = &clause.action {
            let mut scope = Scope::new(&["excluded".into()], rows.columns);
            scope.columns.iter_mut().for_each(|column| column.reach = Reach::Qualified);
            scope.columns.extend(stored.scope.columns);
            updated = self.within(Level::over(scope, Clause::Other("ON CONFLICT")), |binder| {
                condition =
                    filter.as_ref().map_or(Ok(condition), |filter| binder.condition(filter))?;
                binder.assigned(target, updated, assignments)
            })?;
        } else {
            given.iter().for_each(|&position| updated[position] = new[position]);
        }
        let ordinal = self.read(existing.ordinal);
        let insert = Arm { condition: self.is_null(ordinal), effect: Effect::Store(new) };
        self.apply_arms(
            pairs,
            number,
            existing,
            vec![insert, Arm { condition, effect: Effect::Store(updated) }],
        )
    }

    fn without_conflicts(
        &mut self,
        target: &Target,
        mut rows: Output,
        number: ColumnId,
        keys: &[&Key],
    ) -> Result<Edit> {
        let new = rows.ids();
        for key in keys {
            let (stored, existing) = self.scan_target(target);
            let on = self.equalities(
                &picked(&new, &key.columns),
                &picked(&existing.columns, &key.columns),
            )?;
            rows.rel = self.join(JoinKind::Anti, rows.rel, stored.rel, on);
        }
        for key in keys {
            rows.rel = self.first_per_key(rows.rel, &picked(&new, &key.columns), number)?;
        }
        rows.rel = self.sort_by(rows.rel, number);
        Ok(self.addition(rows))
    }

    pub(super) fn equalities(
        &mut self,
        left: &[ColumnId],
        right: &[ColumnId],
    ) -> Result<Vec<ScalarId>> {
        let pairs = self.read_all(left).into_iter().zip(self.read_all(right));
        pairs.map(|(left, right)| self.compare(Comparison::Eq, left, right)).collect()
    }
}

pub(super) fn picked(columns: &[ColumnId], positions: &[usize]) -> Vec<ColumnId> {
    positions.iter().map(|&position| columns[position]).collect()
}

fn conflict_keys<'a>(table: &'a TableDefinition, names: &[Ident]) -> Result<Vec<&'a Key>> {
    let listed = column_positions(table, names)?;
    match table.keys.iter().find(|key| is_key(key, &listed)) {
        Some(key) => Ok(vec![key]),
        None if table.keys.is_empty() => {
            bail!(Binder, "the table has no key on which rows could conflict")
        }
        None if names.is_empty() => Ok(table.keys.iter().collect()),
        None => bail!(Binder, "the columns of ON CONFLICT are no primary key or UNIQUE constraint"),
    }
}

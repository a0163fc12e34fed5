//! Stores the rows of INSERT, UPDATE, DELETE, MERGE and COPY FROM.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::{Result, Table, bail};
use thalweg_sql::{Change, FollowUp, ObjectKind};
use thalweg_vector::{Batch, Mask, Selection};

use super::target::Target;
use super::{rows_of, scan_of};
use crate::attached::Intent;
use crate::catalog::Object;
use crate::rows::{ResultKind, Rows, output_fields};
use crate::scope::Scope;
use crate::storage::{Editor, TableData, Touched};

/// What one change did.
struct Applied {
    count: u64,
    /// The rows of its query, if anything will read them.
    rows: Option<Arc<dyn Table>>,
}

pub fn run(scope: &mut Scope, change: Change) -> Result<Rows> {
    let returning = change.returning.clone();
    let mut pending = VecDeque::new();
    let applied = apply(scope, change, &mut pending)?;
    // Breadth first, so that all cascades of one level are done before the checks of the next.
    while let Some((follow_up, changed)) = pending.pop_front() {
        let change = follow_up.bind(changed, &scope.binding())?;
        apply(scope, change, &mut pending)?;
    }

    match applied.rows.filter(|_| !returning.is_empty()) {
        None => Ok(Rows::changed(applied.count)),
        Some(rows) => {
            let mut query = scan_of(rows);
            query.output = query.output.drain(returning).collect();
            rows_of(scope, ResultKind::Rows, query)
        }
    }
}

fn apply(
    scope: &mut Scope,
    change: Change,
    pending: &mut VecDeque<(FollowUp, Arc<dyn Table>)>,
) -> Result<Applied> {
    let Change {
        table,
        query,
        row,
        columns,
        ordinal,
        deleted,
        violation,
        returning,
        follow_ups,
        defaults,
    } = change;
    let workspace = scope.workspace;
    let entry = scope.snapshot.require(ObjectKind::Table, &table)?;
    let mut editor = match &entry.object {
        Object::AttachedTable(definition) => {
            Target::attached(scope, &entry.name, definition.clone())?
        }
        _ => {
            let table = &scope.snapshot.table_in_memory(&entry.name, "this change")?.data;
            Target::Memory(Editor::new(TableData::clone(table), workspace)?.assigning(columns))
        }
    };
    editor.announce(&Intent {
        query: &query,
        row: row.clone(),
        only_adds: ordinal.is_none(),
        omitted: &defaults.omitted,
        needs_defaults: defaults.are_named || !returning.is_empty() && !defaults.omitted.is_empty(),
    })?;
    let mut router = Router { editor, row, ordinal, deleted, touched: Touched::default() };

    let is_read_again = !returning.is_empty() || !follow_ups.is_empty();
    let empty_copy =
        || TableData::of_fields("changed", output_fields(&query.ir.scalars, &query.output));
    let mut copy = is_read_again.then(|| Editor::new(empty_copy(), workspace)).transpose()?;
    let mut count = 0;
    scope.for_each_batch(query, |batch| {
        if let Some(messages) = violation.map(|at| &batch.columns[at])
            && let Some(&row) = messages.valid_rows().rows().first()
        {
            bail!(Constraint, "{}", messages.value(row as usize).as_str().unwrap_or_default());
        }
        count += batch.rows as u64;
        router.route(&batch)?;
        copy.as_mut().map_or(Ok(()), |copy| copy.add(batch))
    })?;

    let rows = copy.map(Editor::finish).transpose()?.map(|rows| workspace.table(Arc::new(rows)));
    if count == 0 {
        return Ok(Applied { count, rows });
    }
    if let Some((table, touched)) = router.finish()? {
        scope.snapshot.put_table(entry.name.clone(), table);
        scope.touched.push((entry.name.clone(), touched));
    }
    pending.extend(follow_ups.into_iter().filter_map(|step| Some((step, rows.clone()?))));
    Ok(Applied { count, rows })
}

/// Sends each row to be added, replaced or deleted. The positions are those of [`Change`].
struct Router<'a> {
    editor: Target<'a>,
    row: Range<usize>,
    ordinal: Option<usize>,
    deleted: Option<usize>,
    touched: Touched,
}

impl Router<'_> {
    /// For a table in memory, its next version and the rows that were touched.
    fn finish(self) -> Result<Option<(TableData, Touched)>> {
        Ok(self.editor.finish()?.map(|table| (table, self.touched)))
    }

    fn route(&mut self, batch: &Batch) -> Result<()> {
        let values = Batch::new(batch.columns[self.row.clone()].to_vec(), batch.rows);
        let Some(ordinals) = self.ordinal.map(|at| &batch.columns[at]) else {
            return if self.row.is_empty() { Ok(()) } else { self.editor.add(values) };
        };
        let existing = ordinals.valid_rows();
        let mut deleted = match self.deleted {
            Some(at) => batch.columns[at].true_rows(),
            None => Mask::filled(batch.rows, self.row.is_empty()),
        };
        deleted &= &existing;
        let mut replaced = existing.clone();
        replaced.subtract(&deleted);

        let [added, deleted, replaced] = [!existing, deleted, replaced].map(Selection::new);
        let ordinals_of = |rows| ordinals.filter(rows).ints().as_width::<i64>().into_owned();
        let (deleted_ordinals, replaced_ordinals) = (ordinals_of(&deleted), ordinals_of(&replaced));
        if let Target::Memory(_) = self.editor {
            self.touched.note(&deleted_ordinals);
            self.touched.note(&replaced_ordinals);
        }
        if deleted.count() > 0 {
            self.editor.delete(&deleted_ordinals)?;
        }
        if !self.row.is_empty() && replaced.count() > 0 {
            self.editor.replace(&replaced_ordinals, values.filter(&replaced))?;
        }
        if added.count() > 0 {
            self.editor.add(values.filter(&added))?;
        }
        Ok(())
    }
}

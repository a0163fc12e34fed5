//! The checks and cascades of foreign keys. They run after a change, on the rows that it touched.

use std::sync::Arc;

use thalweg_plan::{
    ColumnId, DataType, ForeignKey, JoinKind, RelId, Result, Span, StoredTable, Table,
};

use super::change::{Columns, Deletes, Edit, Layout, Target};
use super::upsert::picked;
use crate::binder::{Binder, Output};
use crate::{Change, Context, Name};

/// A foreign key's check or cascade, which runs after a change that touched any row. A check is a
/// change whose every row is a violation.
#[derive(Clone, Debug)]
pub struct FollowUp {
    step: Step,
    /// The table that has the foreign key.
    child: Name,
    key: ForeignKey,
    /// Where the change's query has the values of the key.
    values: Vec<usize>,
    /// Where it tells the deleted rows from the others, if it has both.
    deleted: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// Deletes the children of deleted rows.
    Cascade,
    /// Finds children whose parent is gone.
    CheckChildren,
    /// Finds new rows that have no parent.
    CheckParents,
}

impl FollowUp {
    /// Binds the step against the tables as the change left them. `changed` holds all the columns
    /// and rows that the change's query returned.
    pub fn bind(&self, changed: Arc<dyn Table>, context: &Context) -> Result<Change> {
        Binder::new(context, None).follow_up(self, changed)
    }
}

impl Binder<'_> {
    /// Adds to `columns` the values that the steps need.
    pub(super) fn follow_ups(
        &mut self,
        target: &Target,
        edit: &Edit,
        layout: &Layout,
        columns: &mut Columns,
    ) -> Vec<FollowUp> {
        let table = &target.table;
        let old = edit.existing.as_ref().map(|existing| self.read_all(&existing.columns));
        let alters = |positions: &[usize]| {
            old.as_ref().is_none_or(|old| positions.iter().any(|&at| edit.row[at] != old[at]))
        };
        let follow_up = |step, child: &StoredTable, key: &ForeignKey, values| FollowUp {
            step,
            child: child.name.clone(),
            key: key.clone(),
            values,
            deleted: layout.deleted,
        };
        let mut steps = Vec::new();
        for key in table.definition.foreign_keys.iter().filter(|key| alters(&key.columns)) {
            let values = key.columns.iter().map(|&at| columns.push("new", edit.row[at])).collect();
            steps.push(follow_up(Step::CheckParents, table, key, values));
        }
        let Some(old) = &old else { return steps };
        let mut children = self.context.catalog.referencing_tables(&table.name);
        children.retain(|child| child.name != table.name);
        for child in children.iter().chain([table]) {
            let keys = child.definition.foreign_keys.iter();
            for key in keys.filter(|key| *key.table.as_ref().unwrap_or(&child.name) == table.name) {
                let deletes = !matches!(edit.deletes, Deletes::None);
                let cascade = (deletes && key.cascades).then_some(Step::Cascade);
                let orphans = (deletes && !key.cascades) || alters(&key.referenced);
                for step in cascade.into_iter().chain(orphans.then_some(Step::CheckChildren)) {
                    let values =
                        key.referenced.iter().map(|&at| columns.push("old", old[at])).collect();
                    steps.push(follow_up(step, child, key, values));
                }
            }
        }
        steps.sort_by_key(|follow_up| follow_up.step);
        steps
    }

    fn follow_up(&mut self, follow_up: &FollowUp, changed: Arc<dyn Table>) -> Result<Change> {
        let FollowUp { step, key, .. } = follow_up;
        let target = |name| {
            let table = self.context.catalog.stored_table(name);
            table.map(|table| Target::new(table, None, Span::default()))
        };
        let child = target(&follow_up.child)?;
        let parent = target(key.table.as_ref().unwrap_or(&follow_up.child))?;
        let changed = self.scan(changed, None);
        let mut values = picked(&changed.ids(), &follow_up.values);
        let mut conditions: Vec<_> =
            self.read_all(&values).into_iter().map(|value| self.has_value(value)).collect();
        if let Some(deleted) =
            follow_up.deleted.map(|position| self.read(changed.columns[position].1))
        {
            match step {
                Step::Cascade => conditions.push(deleted),
                Step::CheckParents => conditions.push(self.not(deleted)),
                Step::CheckChildren => {}
            }
        }
        let is_relevant = self.and(conditions);
        let mut rel = self.filter(changed.rel, is_relevant);
        let mut layout = Layout::default();
        if *step != Step::CheckParents {
            let (children, existing) = self.scan_target(&child);
            let references = picked(&existing.columns, &key.columns);
            let on = self.equalities(&references, &values)?;
            (rel, values) = (self.join(JoinKind::Semi, children.rel, rel, on), references);
            if *step == Step::Cascade {
                let edit = self.deletion(rel, existing);
                let rows = self.lay_out(&child, edit, &[], false, &mut layout)?;
                return Ok(self.finish_change(child.table.name, rows, layout));
            }
        }
        let (parents, existing) = self.scan_target(&parent);
        let on = self.equalities(&values, &picked(&existing.columns, &key.referenced))?;
        let orphans = self.join(JoinKind::Anti, rel, parents.rel, on);
        let complaint = match step {
            Step::CheckParents => {
                format!("does not exist in table {}", parent.table.rows.schema().name)
            }
            _ => format!("is still referenced by table {}", child.table.rows.schema().name),
        };
        let names =
            key.referenced.iter().map(|&position| &parent.table.definition.columns[position].name);
        let messages = self.describe_orphans(orphans, names.zip(values), &complaint)?;
        Ok(self.finish_change(child.table.name, messages, Layout { violation: Some(0), ..layout }))
    }

    fn describe_orphans<'n>(
        &mut self,
        orphans: RelId,
        key: impl Iterator<Item = (&'n String, ColumnId)>,
        complaint: &str,
    ) -> Result<Output> {
        let (mut parts, mut lead) = (Vec::new(), "Violates foreign key constraint because key \"");
        for (name, column) in key {
            let value = self.read(column);
            parts.extend([
                self.text(&format!("{lead}{name}: ")),
                self.cast(value, &DataType::Varchar),
            ]);
            lead = ", ";
        }
        parts.push(self.text(&format!("\" {complaint}")));
        let message = self.call("concat", parts)?;
        Ok(self.project(orphans, [("violation".into(), message)]))
    }
}

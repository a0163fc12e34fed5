//! Joins the changes of two transactions that started from one version of a table.

use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::{Result, bail};
use thalweg_vector::{Batch, Selection};

use super::{Editor, TableData};
use crate::engine::Workspace;

/// The ordinals of rows that were replaced or deleted. They mostly come in long runs.
#[derive(Debug, Default)]
pub struct Touched(Vec<Range<i64>>);

impl Touched {
    pub fn note(&mut self, ordinals: &[i64]) {
        for run in ordinals.chunk_by(|a, b| a + 1 == *b) {
            self.0.push(run[0]..run[0] + run.len() as i64);
        }
    }

    pub fn absorb(&mut self, other: Touched) {
        self.0.extend(other.0);
    }
}

impl TableData {
    /// Makes to `committed` the changes that turned `base` into `self`, unless they clash with its
    /// own.
    pub fn rebased(
        &self,
        base: &TableData,
        committed: &TableData,
        touched: &Touched,
        workspace: &Workspace,
    ) -> Result<TableData> {
        let name = &self.schema.name;
        if ![self, committed].iter().all(|table| Arc::ptr_eq(&table.definition, &base.definition)) {
            bail!(
                Transaction,
                "conflict: \"{name}\" was altered while another transaction wrote it"
            );
        }
        let mut touched: Vec<_> =
            touched.0.iter().cloned().flatten().filter(|&row| row < base.next_ordinal).collect();
        touched.sort_unstable();
        touched.dedup();

        let types: Vec<_> = self.schema.columns.iter().map(|field| field.ty.clone()).collect();
        let row = |table: &TableData, ordinal| table.values(ordinal, 0..types.len());
        let mut editor = Editor::new(committed.clone(), workspace)?;
        let (mut replaced, mut replacements) = (Vec::new(), Vec::new());
        for ordinal in touched {
            if row(committed, ordinal) != row(base, ordinal) {
                bail!(
                    Transaction,
                    "conflict: another transaction changed the same row of \"{name}\""
                );
            }
            match row(self, ordinal) {
                None => editor.delete(&[ordinal])?,
                Some(values) => {
                    replaced.push(ordinal);
                    replacements.push(values);
                }
            }
        }
        editor.replace(&replaced, Batch::from_rows(&types, &replacements))?;

        for segment in self.segments.iter().filter(|it| it.ordinals().end > base.next_ordinal) {
            let mut added = segment.live().clone();
            added.retain(|row| segment.ordinals().start + row as i64 >= base.next_ordinal);
            editor.add(segment.batch().filter(&Selection::new(added)))?;
        }
        editor.finish()
    }
}

//! Joins the changes of two transactions that started from one version of a table.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use thalweg_plan::{Result, bail};
use thalweg_vector::{Batch, Selection, ops};

use super::{Editor, TableData};
use crate::engine::Workspace;

/// What a transaction has done to a table that another must not do too.
#[derive(Debug, Default)]
pub struct Touched {
    /// The ordinals of rows that were replaced or deleted. They mostly come in long runs.
    runs: Vec<Range<i64>>,
    /// The columns in which the new rows of the two must differ. NULL equals NULL here.
    identity: Option<Vec<usize>>,
}

impl Touched {
    pub fn identified_by(columns: Vec<usize>) -> Touched {
        Touched { runs: Vec::new(), identity: Some(columns) }
    }

    pub fn note(&mut self, ordinals: &[i64]) {
        for run in ordinals.chunk_by(|a, b| a + 1 == *b) {
            self.runs.push(run[0]..run[0] + run.len() as i64);
        }
    }

    pub fn absorb(&mut self, other: Touched) {
        self.runs.extend(other.runs);
        self.identity = other.identity.or(self.identity.take());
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
        if let Some(columns) = &touched.identity {
            let hashes = |rows: Batch| ops::hash_rows(&rows.project(columns).columns);
            let theirs: HashSet<_> = committed.added_since(base).flat_map(hashes).collect();
            if self.added_since(base).flat_map(hashes).any(|hash| theirs.contains(&hash)) {
                bail!(
                    Transaction,
                    "conflict: another transaction added the same row to \"{name}\""
                );
            }
        }
        let mut touched: Vec<_> =
            touched.runs.iter().cloned().flatten().filter(|&row| row < base.next_ordinal).collect();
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

        self.added_since(base).try_for_each(|rows| editor.add(rows))?;
        editor.finish()
    }

    fn added_since(&self, base: &TableData) -> impl Iterator<Item = Batch> {
        let first = base.next_ordinal;
        self.segments.iter().filter(move |it| it.ordinals().end > first).map(move |segment| {
            let mut added = segment.live().clone();
            added.retain(|row| segment.ordinals().start + row as i64 >= first);
            segment.batch().filter(&Selection::new(added))
        })
    }
}

//! What all statements that change rows share.

use thalweg_plan::Result;

use crate::Change;
use crate::ast::{self, ChangeKind};
use crate::binder::{Binder, unsupported};

impl Binder<'_> {
    pub(super) fn change(&mut self, change: &ast::Change) -> Result<Change> {
        let table = self.stored_table(&change.table)?;
        let ChangeKind::Insert(insert) = &change.kind else {
            return Err(unsupported("this statement"));
        };
        let rows = self.with(&change.with, |binder| {
            binder.inserted_rows(&table.definition, insert, change.table.span())
        })?;
        let row = 0..rows.columns.len();
        Ok(Change {
            table: table.name,
            query: self.finish(rows),
            row,
            ordinal: None,
            deleted: None,
            violation: None,
            returning: 0..0,
            follow_ups: Vec::new(),
        })
    }
}

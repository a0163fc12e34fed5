//! Where a statement stores rows: a table in memory, or one in an attached database.

use std::sync::Arc;

use thalweg_plan::{Result, TableDefinition};
use thalweg_vector::Batch;

use crate::attached::{Intent, RowEditor};
use crate::catalog::FullName;
use crate::scope::Scope;
use crate::storage::{Editor, TableData, check_not_null};

#[allow(clippy::large_enum_variant, reason = "a statement makes just one")]
pub enum Target<'s> {
    Memory(Editor<'s>),
    Attached { name: FullName, definition: Arc<TableDefinition>, editor: Box<dyn RowEditor + 's> },
}

impl<'s> Target<'s> {
    pub fn attached(
        scope: &'s Scope,
        name: &FullName,
        definition: Arc<TableDefinition>,
    ) -> Result<Target<'s>> {
        let editor = scope.snapshot.attached.writable(&name.database)?.editor(scope, name)?;
        Ok(Target::Attached { name: name.clone(), definition, editor })
    }

    pub fn announce(&mut self, intent: &Intent) -> Result<()> {
        match self {
            Target::Memory(_) => Ok(()),
            Target::Attached { editor, .. } => editor.announce(intent),
        }
    }

    pub fn add(&mut self, rows: Batch) -> Result<()> {
        match self {
            Target::Memory(editor) => editor.add(rows),
            Target::Attached { editor, .. } if editor.checks_nulls() => editor.add(rows),
            Target::Attached { name, definition, editor } => {
                check_not_null(&name.name, definition, &rows, 0..)?;
                editor.add(rows)
            }
        }
    }

    pub fn replace(&mut self, ordinals: &[i64], rows: Batch) -> Result<()> {
        match self {
            Target::Memory(editor) => editor.replace(ordinals, rows),
            Target::Attached { name, definition, editor } => {
                check_not_null(&name.name, definition, &rows, 0..)?;
                editor.replace(ordinals, rows)
            }
        }
    }

    pub fn delete(&mut self, ordinals: &[i64]) -> Result<()> {
        match self {
            Target::Memory(editor) => editor.delete(ordinals),
            Target::Attached { editor, .. } => editor.delete(ordinals),
        }
    }

    /// Returns the next version of a table in memory. An attached database keeps its own.
    pub fn finish(self) -> Result<Option<TableData>> {
        match self {
            Target::Memory(editor) => editor.finish().map(Some),
            Target::Attached { editor, .. } => editor.finish().map(|()| None),
        }
    }
}

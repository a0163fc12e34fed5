//! Expressions for use outside a plan, such as the keys that a writer sorts by.

use std::sync::Arc;

use thalweg_plan::{ColumnId, Result, ScalarId, Scalars};
use thalweg_vector::Batch;

use super::Program;
use crate::QueryContext;
use crate::layout::Layout;

pub struct RowProgram {
    program: Arc<Program>,
    query: Arc<QueryContext>,
}

impl RowProgram {
    /// `columns` are those of the rows, in order.
    pub fn compile(
        scalars: &Scalars,
        columns: Vec<ColumnId>,
        values: &[ScalarId],
        query: Arc<QueryContext>,
    ) -> Result<RowProgram> {
        Ok(RowProgram { program: Program::compile(scalars, &Layout::new(columns), values)?, query })
    }

    pub fn values(&self, rows: &Batch) -> Result<Batch> {
        self.program.start(&self.query).values(rows)
    }
}

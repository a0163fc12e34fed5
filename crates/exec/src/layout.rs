//! Where each column of a plan lies in a batch.

use foldhash::HashMap;
use thalweg_plan::{ColumnId, Result, error};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    columns: Vec<ColumnId>,
    positions: HashMap<ColumnId, usize>,
}

impl Layout {
    /// The columns in the order given, each once.
    pub fn new(columns: impl IntoIterator<Item = ColumnId>) -> Layout {
        let mut layout = Layout::default();
        for column in columns {
            layout.positions.entry(column).or_insert_with(|| {
                layout.columns.push(column);
                layout.columns.len() - 1
            });
        }
        layout
    }

    pub fn columns(&self) -> &[ColumnId] {
        &self.columns
    }

    pub fn find(&self, column: ColumnId) -> Option<usize> {
        self.positions.get(&column).copied()
    }

    pub fn position(&self, column: ColumnId) -> Result<usize> {
        let missing = || error!(Internal, "an operator reads {column:?}, which its input lacks");
        self.find(column).ok_or_else(missing)
    }

    pub fn positions(&self, columns: impl IntoIterator<Item = ColumnId>) -> Result<Vec<usize>> {
        columns.into_iter().map(|column| self.position(column)).collect()
    }
}

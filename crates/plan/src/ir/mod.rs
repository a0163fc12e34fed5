//! The intermediate representation that front ends produce and the optimizer rewrites.

mod column;
mod display;
mod hints;
mod references;
mod relation;
mod rewrite;
mod scalar;
mod scalars;
mod shape;
mod window;

use std::ops::Index;
use std::sync::Arc;

pub use column::*;
pub use hints::*;
pub use references::*;
pub use relation::*;
pub use scalar::*;
pub use scalars::*;
pub use window::*;

use crate::{DataType, Table};

/// Declares an index into one of a query's arenas.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use id;

id! {
    /// A table, as pinned when the query was bound.
    TableId
}
id! {
    /// A relation that is computed once and may be scanned many times.
    CteId
}

/// All the nodes of one query.
#[derive(Clone, Debug, Default)]
pub struct Ir {
    pub scalars: Scalars,
    pub tables: Vec<Arc<dyn Table>>,
    pub hints: Hints,
    pub references: Vec<Reference>,
    relations: Vec<(Rel, RelColumns)>,
    cte_count: u32,
}

#[derive(Clone, Debug)]
struct RelColumns {
    output: ColumnSet,
    outer: ColumnSet,
}

/// A bound query.
#[derive(Clone, Debug)]
pub struct Query {
    pub ir: Ir,
    pub root: RelId,
    /// The result's columns, with their names. Neither need be unique.
    pub output: Vec<(String, ColumnId)>,
}

impl Ir {
    pub fn add_table(&mut self, table: Arc<dyn Table>) -> TableId {
        self.tables.push(table);
        TableId(self.tables.len() as u32 - 1)
    }

    pub fn new_cte(&mut self) -> CteId {
        self.cte_count += 1;
        CteId(self.cte_count - 1)
    }

    pub fn cte_count(&self) -> usize {
        self.cte_count as usize
    }

    /// Adds an operator as it is. Operators are not interned here: that is the memo's job.
    pub fn add(&mut self, rel: Rel) -> RelId {
        let mut outer = rel.columns_read(&self.scalars);
        let inputs = rel.inputs();
        inputs.iter().for_each(|&input| outer.union_with(self.outer_columns(input)));
        inputs.iter().for_each(|&input| outer.subtract(self.output_columns(input)));
        let output = rel.output_columns(|input| self.output_columns(input));
        self.relations.push((rel, RelColumns { output, outer }));
        RelId(self.relations.len() as u32 - 1)
    }

    pub fn add_subquery(&mut self, input: RelId, kind: SubqueryKind) -> ScalarId {
        let mut outer = self.outer_columns(input).clone();
        let ty = match kind {
            SubqueryKind::Scalar(column) => self.scalars[column].ty.clone(),
            SubqueryKind::Exists => DataType::Boolean,
            SubqueryKind::Any(test) => {
                outer.union_with(&self.scalars.columns(test).minus(self.output_columns(input)));
                DataType::Boolean
            }
        };
        self.scalars.add(Scalar::Subquery { input, kind, outer }, ty)
    }

    pub fn relation_count(&self) -> usize {
        self.relations.len()
    }

    pub fn output_columns(&self, rel: RelId) -> &ColumnSet {
        &self.relations[rel.index()].1.output
    }

    /// The columns that `rel` reads from an enclosing query, or from the left of a lateral join.
    pub fn outer_columns(&self, rel: RelId) -> &ColumnSet {
        &self.relations[rel.index()].1.outer
    }
}

impl Index<RelId> for Ir {
    type Output = Rel;

    fn index(&self, id: RelId) -> &Rel {
        &self.relations[id.index()].0
    }
}

impl Index<TableId> for Ir {
    type Output = Arc<dyn Table>;

    fn index(&self, id: TableId) -> &Arc<dyn Table> {
        &self.tables[id.index()]
    }
}

//! What a statement does for a lake.

use std::sync::Arc;

use thalweg_exec::{Executor, QueryContext, RowProgram};
use thalweg_lake::model::SortKey;
use thalweg_lake::{Clustering, Host, RowFunction};
use thalweg_plan::{Field, Result};
use thalweg_sql::{RowExpressions, SortTerm, bind_row_expressions};

use crate::scope::Scope;

impl Host for Scope<'_> {
    fn executor(&self) -> &Executor {
        self.workspace.executor()
    }

    fn query(&self) -> Arc<QueryContext> {
        self.workspace.query_context(false)
    }

    fn compile(&self, fields: &[Field], expressions: &[&str]) -> Result<RowFunction> {
        let RowExpressions { scalars, columns, values } =
            bind_row_expressions(fields, expressions, &self.binding())?;
        let program = RowProgram::compile(&scalars, columns, &values, self.query())?;
        Ok(Arc::new(move |rows| Ok(program.values(rows)?.columns)))
    }

    fn parse_order(&self, text: &str) -> Result<Clustering> {
        let (terms, is_zorder) = thalweg_sql::parse_clustering(text)?;
        Ok(Clustering { keys: terms.into_iter().map(sort_key).collect(), is_zorder })
    }
}

pub fn sort_key(SortTerm { sql, descending, nulls_first }: SortTerm) -> SortKey {
    SortKey { expression: sql, descending, nulls_first }
}

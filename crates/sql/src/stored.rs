//! Expressions of one table's columns that a catalog keeps as text, such as checks and sort keys.

use itertools::Itertools;
use thalweg_plan::{ColumnId, Field, Result, ScalarId, Scalars, Span};

use crate::ast::quoted;
use crate::binder::Binder;
use crate::{Context, parser};

#[derive(Debug)]
pub struct RowExpressions {
    pub scalars: Scalars,
    /// One for each field of the row.
    pub columns: Vec<ColumnId>,
    pub values: Vec<ScalarId>,
}

/// Binds each of `texts` against a row of `fields`. An error has no span.
pub fn bind_row_expressions(
    fields: &[Field],
    texts: &[&str],
    context: &Context,
) -> Result<RowExpressions> {
    let bound = Binder::new(context, None).row_expressions(fields, texts);
    bound.map_err(thalweg_plan::Error::without_span)
}

pub fn reads_column(sql: &str, column: &str) -> bool {
    !mentions(sql, column).is_empty()
}

pub fn with_column_renamed(sql: &str, old: &str, new: &str) -> String {
    let mut renamed = sql.to_owned();
    for span in mentions(sql, old).into_iter().rev() {
        renamed.replace_range(span.start..span.end, &quoted(new).to_string());
    }
    renamed
}

/// Where an expression names a column, in the order of its text.
fn mentions(sql: &str, column: &str) -> Vec<Span> {
    let Ok(expr) = parser::expr(sql) else { return Vec::new() };
    let names = expr.parts().filter_map(|part| part.names().iter().find(|name| name.is(column)));
    names.map(|name| name.span).sorted_by_key(|span| span.start).collect()
}

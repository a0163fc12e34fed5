//! Takes apart the SQL of definitions, for catalogs that other programs read too.

use thalweg_plan::{Error, Result};

use super::{Parser, parse};
use crate::SortTerm;
use crate::ast::{ExprKind, MacroBody, MacroDefinition, MacroParameter};

/// One of a macro's definitions.
#[derive(Debug)]
pub struct MacroParts {
    /// Each one's name, and the SQL of its type and of its default.
    pub parameters: Vec<(String, Option<String>, Option<String>)>,
    pub returns_table: bool,
    pub body: String,
}

/// `sql` is a [`Macro`](thalweg_plan::Macro)'s.
pub fn macro_parts(sql: &str) -> Result<Vec<MacroParts>> {
    let parameter = |MacroParameter { name, ty, default }| {
        (name.text, ty.map(|ty| ty.to_string()), default.map(|default| default.to_string()))
    };
    let parts = |MacroDefinition { parameters, body }| MacroParts {
        parameters: parameters.into_iter().map(parameter).collect(),
        returns_table: matches!(body, MacroBody::Table(_)),
        body: match body {
            MacroBody::Scalar(expr) => expr.to_string(),
            MacroBody::Table(query) => query.to_string(),
        },
    };
    Ok(super::macro_definitions(sql).map_err(Error::without_span)?.into_iter().map(parts).collect())
}

/// Reads an ORDER BY list, or the keys of `zorder(...)`, and tells whether it was the latter.
pub fn parse_clustering(text: &str) -> Result<(Vec<SortTerm>, bool)> {
    let term = |parser: &mut Parser| {
        let (sql, direction) = (parser.stored(Parser::expr)?.sql, parser.direction()?);
        let [descending, nulls_first] =
            [direction.descending, direction.nulls_first].map(|it| it == Some(true));
        Ok(SortTerm { sql, descending, nulls_first })
    };
    let terms = parse(text, |parser| match parser.eat_all(&["ZORDER", "("]) {
        true => Ok((parser.list_until(")", term)?, true)),
        false => Ok((parser.list(term)?, false)),
    });
    terms.map_err(Error::without_span)
}

/// Puts `replacement` wherever a query names `database` as that of a table. If a schema has the
/// same name, a table's name of two parts means the schema.
pub fn with_database_replaced(
    query: &str,
    database: &str,
    is_also_schema: bool,
    replacement: &str,
) -> Result<String> {
    let names =
        parse(query, |parser| parser.query().map(|_| std::mem::take(&mut parser.qualified_tables)));
    let mut names = names.map_err(Error::without_span)?;
    names.retain(|name| name.0[0].is(database) && (name.0.len() == 3 || !is_also_schema));
    let mut spans: Vec<_> = names.iter().map(|name| name.0[0].span).collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup();
    let mut replaced = query.to_owned();
    spans.iter().rev().for_each(|span| replaced.replace_range(span.start..span.end, replacement));
    Ok(replaced)
}

/// Whether an expression is a number, a string, a truth value or NULL.
pub fn is_literal(sql: &str) -> bool {
    super::expr(sql).is_ok_and(|expr| matches!(expr.kind, ExprKind::Literal(_)))
}

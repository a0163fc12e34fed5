//! DESCRIBE and SUMMARIZE, which have a row for each column of a query.

use itertools::Itertools;
use thalweg_plan::{ColumnId, DataType, Result, Span, TableDefinition, bail};

use crate::ast::{Body, Literal, Query};
use crate::binder::{Binder, Output};
use crate::parser;

impl Binder<'_> {
    pub(super) fn describe(&mut self, query: &Query) -> Result<Output> {
        let mut rows = Vec::new();
        for (name, column) in self.query(query)?.columns {
            let (mut nullable, mut key, mut default) = ("YES", None, None);
            if let Some((table, position)) = self.origin(column) {
                let keys = table.keys.iter().filter(|key| key.columns.contains(&position));
                key = keys.map(|key| if key.primary { "PRI" } else { "UNI" }).min();
                nullable = if table.columns[position].not_null { "NO" } else { "YES" };
                default = table.columns[position].default.clone();
            }
            let ty = self.column_type(column).to_string();
            let row = [Some(&*name), Some(&ty), Some(nullable), key, default.as_deref(), None];
            let null = self.null(&DataType::Varchar);
            rows.push(row.map(|text| text.map_or(null, |text| self.text(text))).into());
        }
        let names = ["column_name", "column_type", "null", "key", "default", "extra"];
        Ok(self.values(names.map(String::from).into(), rows))
    }

    /// The same facts as SQLite's `PRAGMA table_info` gives them.
    pub(super) fn table_info(&mut self, query: &Query) -> Result<Output> {
        let described = self.describe(query)?;
        let sql = "SELECT (row_number() OVER () - 1)::INTEGER AS cid, column_name AS name, \
            column_type AS type, #3 = 'NO' AS notnull, #5 AS dflt_value, \
            key IS NOT DISTINCT FROM 'PRI' AS pk";
        self.select_over(described, sql, query.span)
    }

    /// The stored table, and the position in it, that a column is read from.
    fn origin(&self, column: ColumnId) -> Option<(&TableDefinition, usize)> {
        self.stored_scans.iter().find_map(|(first, table)| {
            let position = column.index().checked_sub(first.index())?;
            (position < table.columns.len()).then_some((&**table, position))
        })
    }

    /// Aggregates all columns in one pass, and unnests the results side by side.
    pub(super) fn summarize(&mut self, query: &Query) -> Result<Output> {
        let rows = self.query(query)?;
        let columns = rows.columns.iter().zip(1..);
        let figures: Vec<_> = columns
            .map(|((name, id), number)| figures(name, self.column_type(*id), number))
            .collect();
        let mut items = FIGURES.iter().enumerate().map(|(position, (name, ty))| {
            let values = figures.iter().map(|column| format!("({})::{ty}", column[position]));
            format!("unnest([{}]) AS {name}", values.format(", "))
        });
        let sql = format!("SELECT {}", items.join(", "));
        self.select_over(rows, &sql, query.span)
    }

    /// `sql` is a SELECT without FROM.
    fn select_over(&mut self, rows: Output, sql: &str, span: Span) -> Result<Output> {
        self.stored(span, |binder| match &parser::query(sql)? {
            Query { body: Body::Select(select), modifiers, .. } => {
                binder.select(rows.into_input(""), select, modifiers)
            }
            _ => bail!(Internal, "expected a plain SELECT"),
        })
    }
}

const FIGURES: [(&str, &str); 12] = [
    ("column_name", "VARCHAR"),
    ("column_type", "VARCHAR"),
    ("min", "VARCHAR"),
    ("max", "VARCHAR"),
    ("approx_unique", "BIGINT"),
    ("avg", "VARCHAR"),
    ("std", "VARCHAR"),
    ("q25", "VARCHAR"),
    ("q50", "VARCHAR"),
    ("q75", "VARCHAR"),
    ("count", "BIGINT"),
    ("null_percentage", "DECIMAL(9,2)"),
];

/// The SQL for each of [`FIGURES`], of the column with this number.
fn figures(name: &str, ty: &DataType, number: usize) -> [String; FIGURES.len()] {
    use DataType::*;
    let has_middle =
        ty.is_numeric() || matches!(ty, Date | Time | Timestamp | TimestampNs | TimestampTz);
    let only_if = |applies: bool, sql: String| if applies { sql } else { "NULL".into() };
    let quantile =
        |fraction| only_if(has_middle, format!("approx_quantile(#{number}, {fraction})"));
    [
        Literal::String(name.into()).to_string(),
        Literal::String(ty.to_string()).to_string(),
        format!("min(#{number})"),
        format!("max(#{number})"),
        format!("approx_count_distinct(#{number})"),
        only_if(has_middle, format!("avg(#{number})")),
        only_if(ty.is_numeric(), format!("stddev(#{number})")),
        quantile(0.25),
        quantile(0.5),
        quantile(0.75),
        "count(*)".into(),
        format!("100 * (1 - count(#{number}) / nullif(count(*), 0))"),
    ]
}

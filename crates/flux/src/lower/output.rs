//! The queries that read a part's tables.

use itertools::Itertools;
use thalweg_plan::{
    self as plan, DataType, Grouping, Query, Rel, RelId, Result, ScalarId, SortKey,
};

use super::{Part, Presence, ascending};
use crate::interpreter::Interpreter;

/// The tables of one schema. The rows of each are together, in order.
#[derive(Clone, Debug)]
pub struct TablesQuery {
    /// It returns `columns`, and then what `has_placeholders` adds.
    pub query: Query,
    pub columns: Vec<Heading>,
    /// Whether a boolean follows that is not true in rows that only say that their table exists.
    pub has_placeholders: bool,
    /// Whether there is one table even if there are no rows. Its key is all constants.
    pub always_exists: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Heading {
    pub name: String,
    pub ty: DataType,
    pub in_key: bool,
    pub presence: Presence,
    /// Its value, if that is the same in all tables and rows.
    pub constant: Option<plan::Value>,
}

impl Heading {
    pub fn new(name: &str, ty: DataType) -> Heading {
        Heading { name: name.into(), ty, in_key: false, presence: Presence::Always, constant: None }
    }
}

impl Part {
    pub fn headings(&self, cx: &Interpreter) -> Vec<Heading> {
        let headings = self.columns.iter().map(|column| Heading {
            in_key: column.in_key,
            presence: column.presence,
            constant: cx.ir.as_literal(column.value),
            ..Heading::new(&column.name, cx.ir.ty(column.value))
        });
        headings.collect()
    }

    /// The relation with its tables in turn, each in order.
    pub fn sorted(&self, cx: &Interpreter) -> RelId {
        let tables = self.table_columns(cx).into_iter().map(ascending);
        let rows = self.order[..self.order.len() - self.presorted].iter().copied();
        cx.sorted_by(self.rel, tables.chain(rows).unique_by(|key| key.column).collect())
    }

    pub fn query(&self, cx: &Interpreter) -> TablesQuery {
        let values = self.columns.iter().map(|column| (&*column.name, column.value));
        let values = values.chain(self.is_live.map(|is_live| ("is_live", is_live))).collect_vec();
        TablesQuery {
            query: cx.query(self.sorted(cx), &values),
            columns: self.headings(cx),
            has_placeholders: self.is_live.is_some(),
            always_exists: self.always_exists,
        }
    }
}

impl Interpreter<'_> {
    fn sorted_by(&self, input: RelId, ordering: Vec<SortKey>) -> RelId {
        if ordering.is_empty() { input } else { self.ir.add(Rel::Sort { input, ordering }) }
    }

    pub fn query(&self, rel: RelId, values: &[(&str, ScalarId)]) -> Query {
        let (root, columns) = self.ir.project(rel, values);
        let output = values.iter().map(|(name, _)| name.to_string()).zip(columns).collect();
        self.ir.extract(root, output)
    }

    /// Runs a query whose rows are few.
    pub fn rows(&self, rel: RelId, values: &[ScalarId]) -> Result<Vec<Vec<plan::Value>>> {
        self.refuse_while_compiling()?;
        // A query needs a column.
        let values = values.iter().map(|&value| ("value", value));
        let values = values.chain([("present", self.ir.truth(true))]).collect_vec();
        let mut rows = Vec::new();
        self.host.for_each_row(self.query(rel, &values), &mut |mut row| {
            row.pop();
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    pub fn has_tables(&self, part: &Part) -> Result<bool> {
        if part.always_exists || part.empty_windows.as_ref().is_some_and(|it| it.is_one_series) {
            return Ok(true);
        }
        let first = self.ir.add(Rel::Limit { input: part.rel, limit: Some(1), offset: 0 });
        Ok(!self.rows(first, &[])?.is_empty())
    }

    /// The key of each table, in order, with its values in the order of [`Part::key`].
    pub fn keys(&self, part: &Part) -> Result<Vec<Vec<plan::Value>>> {
        let (columns, values) =
            (part.table_columns(self), part.key().into_iter().map(|it| it.value));
        if columns.is_empty() {
            let key = values.filter_map(|value| self.ir.as_literal(value)).collect();
            return Ok(self.has_tables(part)?.then_some(key).into_iter().collect());
        }
        let grouping = Grouping::By(columns.iter().copied().collect());
        let tables =
            self.ir.add(Rel::Aggregate { input: part.rel, grouping, aggregates: Vec::new() });
        let sorted = self.sorted_by(tables, columns.into_iter().map(ascending).collect());
        self.rows(sorted, &values.collect_vec())
    }
}

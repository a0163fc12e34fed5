//! Writes out the statements of a query.

use thalweg_plan::Field;

use super::{Finish, Origin, Select};
use crate::sql::{Sql, sql};

/// How the source is expected to find the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It passes over the table, which can be split.
    Scan,
    /// It uses an index, which each split would search again.
    Seek,
}

impl Select {
    /// The terms that are sent when `wanted` ones are needed.
    pub fn sent(&self, wanted: &[usize]) -> Vec<usize> {
        match (&self.from, &self.finish) {
            (Origin::Query(_), _) | (_, Finish::Groups { .. }) => (0..self.terms.len()).collect(),
            _ => wanted.to_vec(),
        }
    }

    pub fn fields(&self, terms: &[usize]) -> Vec<Field> {
        terms.iter().map(|&term| self.terms[term].field.clone()).collect()
    }

    /// Whether an index could serve the query, however many rows its filters pass.
    pub fn must_seek(&self) -> bool {
        match &self.finish {
            Finish::FirstRows { ordering, .. } => {
                ordering.first().is_some_and(|(first, _)| self.terms[*first].is_sorted_by_index())
            }
            Finish::Groups { keys: 0, .. } => self.work <= self.dialect.costs().seek,
            _ => false,
        }
    }

    /// The conditions of the splits of a [`Seek`](Access::Seek). An index keeps its NULLs at one
    /// end, so it serves a top-N only if those are asked for apart.
    pub fn seek_splits(&self) -> Vec<Option<Sql>> {
        if let Finish::FirstRows { ordering, .. } = &self.finish
            && self.must_seek()
            && let first = &self.terms[ordering[0].0]
            && let Some(index) = first.index.as_ref().filter(|_| !first.never_null)
        {
            return ["{} IS NOT NULL", "{} IS NULL"].map(|test| Some(sql!(test, index.key))).into();
        }
        vec![None]
    }

    /// The statement that returns the [`sent`](Self::sent) terms of the rows in one split.
    pub fn statement(&self, sent: &[usize], access: Access, split: Option<&Sql>) -> Sql {
        let row_id = self.table().and_then(|table| table.definition.row_id.as_ref());
        let is_grouped = matches!(self.finish, Finish::Groups { .. });
        let from = match &self.from {
            Origin::Query(query) => return query.clone(),
            Origin::Join { sql, .. } => sql.clone(),
            // Left to itself, SQLite would search an index once for each split, and in another order.
            Origin::Table(table) if row_id.is_some() && access == Access::Scan => {
                sql!("{} NOT INDEXED", table.name.sql())
            }
            Origin::Table(table) => table.name.sql(),
        };
        let terms = sent.iter().map(|&term| self.terms[term].read.clone());
        let terms = if sent.is_empty() { sql!("1") } else { Sql::join(terms, ", ") };
        let mut statement = sql!("SELECT {} FROM {}", terms, from);
        let filters = self.filters.iter().map(|filter| filter.sql.clone());
        statement.clause(" WHERE ", split.cloned().into_iter().chain(filters).collect(), " AND ");

        let mut order = self.sort_keys(access);
        if !is_grouped && (access == Access::Seek || !order.is_empty()) {
            // The sign keeps SQLite from giving up its index to avoid the sort.
            order.extend(row_id.map(|row_id| sql!("+{}", row_id)));
        }
        if let Finish::Groups { keys, .. } = self.finish {
            statement.clause(" GROUP BY ", (1..=keys).map(Sql::verbatim).collect(), ", ");
        }
        statement.clause(" ORDER BY ", order, ", ");
        match self.finish {
            Finish::FirstRows { limit, .. } => sql!("{} LIMIT {}", statement, Sql::verbatim(limit)),
            _ => statement,
        }
    }

    /// A query that counts the rows which the indexed filters pass, up to `most`.
    pub fn count_indexed(&self, most: u64) -> Option<Sql> {
        let indexed = self.filters.iter().filter(|filter| filter.is_indexed);
        let indexed: Vec<_> = indexed.map(|filter| filter.sql.clone()).collect();
        let table = self.table().filter(|_| !indexed.is_empty())?.name.sql();
        let template = "SELECT count(*) FROM (SELECT 1 FROM {} WHERE {} LIMIT {}) AS found";
        Some(sql!(template, table, Sql::join(indexed, " AND "), Sql::verbatim(most)))
    }

    fn sort_keys(&self, access: Access) -> Vec<Sql> {
        let Finish::FirstRows { ordering, .. } = &self.finish else { return Vec::new() };
        let are_nulls_apart = access == Access::Seek && self.must_seek();
        let keys = ordering.iter().enumerate().filter_map(|(nth, &(term, order))| {
            let term = &self.terms[term];
            let may_be_null = !(term.never_null || nth == 0 && are_nulls_apart);
            Some(self.dialect.sort_key(&term.trusted()?.order, order, may_be_null))
        });
        keys.collect()
    }
}

//! Random FROM clauses.

use super::queries::{Column, Generator, columns_of};
use super::schema::{COLUMNS, TABLES, Type};

const JOINS: &[&str] = &[
    "JOIN",
    "LEFT JOIN",
    "JOIN",
    "LEFT JOIN",
    "RIGHT JOIN",
    "FULL JOIN",
    "SEMI JOIN",
    "ANTI JOIN",
];

/// Keeps the rows whose text is a number, so it guards a cast that fails on the others.
const DIGITS: &str = "(VALUES ('1', 1), ('2', 0), ('03', 3)) digits(s, n)";

/// One item of a FROM clause.
struct Item {
    sql: String,
    columns: Vec<Column>,
    /// Its position in [`TABLES`] and its alias, if it has the rows of one.
    stored: Option<(usize, String)>,
}

impl Generator<'_> {
    /// What follows FROM, and its columns.
    pub fn source(&mut self, outer: &[Column], depth: usize) -> (String, Vec<Column>) {
        let Item { mut sql, mut columns, stored } = self.item(outer, depth);
        let mut stored = Vec::from_iter(stored);
        for _ in 0..self.choices.pick(&[0, 0, 1, 1, 2, 3]).min(depth + 1) {
            let kind = self.choices.pick(JOINS);
            let (right, condition) = if !stored.is_empty() && self.choices.one_in(3) {
                let (table, alias) = self.choices.pick(&stored);
                self.joined_by_key(table, &alias, &columns)
            } else {
                self.joined_anyhow(kind, &columns, outer, depth)
            };
            sql = format!("{sql} {kind} {} ON {condition}", right.sql);
            if !["SEMI JOIN", "ANTI JOIN"].contains(&kind) {
                columns.extend(right.columns);
                stored.extend(right.stored);
            }
        }
        (sql, columns)
    }

    fn joined_anyhow(
        &mut self,
        kind: &str,
        left: &[Column],
        outer: &[Column],
        depth: usize,
    ) -> (Item, String) {
        let right = if depth > 0 && ["JOIN", "LEFT JOIN"].contains(&kind) && self.choices.one_in(5)
        {
            let types = self.types();
            let (query, columns) = self.subquery(&types, &[left, outer].concat(), depth - 1);
            Item { sql: format!("LATERAL {query}"), columns, stored: None }
        } else {
            self.item(outer, depth)
        };
        let added = &right.columns;
        let both = self.scope(&[left, added].concat(), outer);
        let condition = match self.choices.below(8) {
            0..=3 => self.link(left, added),
            4 => format!("{} AND {}", self.link(left, added), self.link(left, added)),
            5 | 6 => format!("{} AND {}", self.link(left, added), self.predicate(&both, 0)),
            _ => self.predicate(&both, if kind == "FULL JOIN" { 0 } else { depth }),
        };
        (right, condition)
    }

    /// The same table as `old` again, or its parent or child, on what may be the key between them.
    fn joined_by_key(&mut self, table: usize, old: &str, left: &[Column]) -> (Item, String) {
        let (table, own, theirs) = match self.choices.below(4) {
            1 | 2 if table > 0 => (table - 1, "a", "k"),
            3 if table + 1 < TABLES.len() => (table + 1, "k", "a"),
            _ => (table, "k", "k"),
        };
        let (mut right, new) = self.stored(table);
        let equals = self.choices.pick(&["=", "=", "=", "=", "IS NOT DISTINCT FROM"]);
        let mut condition = format!("({old}.{own} {equals} {new}.{theirs})");
        if self.choices.one_in(4) {
            condition += &format!(" AND {old}.b = {new}.b");
        }
        if self.choices.one_in(5) {
            condition += &format!(" AND {}", self.predicate(&[left, &right.columns].concat(), 0));
        }
        // A parent can go only if no more than its key is used.
        if self.choices.one_in(2) {
            right.columns.truncate(1);
        }
        (right, condition)
    }

    fn item(&mut self, outer: &[Column], depth: usize) -> Item {
        let choice = self.choices.below(12);
        if choice >= 9 && depth > 0 {
            let types = self.types();
            let (sql, columns) = self.subquery(&types, outer, depth - 1);
            return Item { sql, columns, stored: None };
        }
        if choice >= 4 && !self.ctes.is_empty() {
            let ((name, types), alias) = (self.choices.pick(&self.ctes), self.alias());
            return Item {
                sql: format!("{name} {alias}"),
                columns: columns_of(&alias, &types),
                stored: None,
            };
        }
        let table = self.choices.below(TABLES.len());
        let (mut item, alias) = self.stored(table);
        if choice == 8 {
            item.sql = format!("({}) {alias}", self.with_numeric_text(TABLES[table]));
            item.columns
                .push(Column { sql: format!("({alias}.s::INTEGER > 1)"), ty: Type::Boolean });
            item.columns.push(Column { sql: format!("{alias}.s::INTEGER"), ty: Type::Integer });
        }
        item
    }

    /// Rows of `table` whose `s` can be cast. No rewrite may move a cast ahead of what ensures that.
    fn with_numeric_text(&mut self, table: &str) -> String {
        let (other, comparison) = (self.choices.pick(TABLES), self.choices.pick(&["=", "=", "<"]));
        let from = match self.choices.below(5) {
            0 | 1 => format!("{table} t JOIN {DIGITS} ON t.s = digits.s"),
            2 => format!("{table} t SEMI JOIN {DIGITS} ON t.s::INTEGER = n AND t.s = digits.s"),
            3 => format!(
                "{table} t, {DIGITS} WHERE t.s::INTEGER {comparison} n AND t.s || '' >= digits.s AND t.s || '' <= digits.s"
            ),
            _ => format!(
                "{table} t, {other} u, {DIGITS} WHERE t.s::INTEGER {comparison} u.a AND t.s = digits.s"
            ),
        };
        format!("SELECT t.* FROM {from}")
    }

    /// A table under a new alias, and that alias.
    fn stored(&mut self, table: usize) -> (Item, String) {
        let alias = self.alias();
        let column = |&(name, ty): &(&str, Type)| Column { sql: format!("{alias}.{name}"), ty };
        let mut columns: Vec<_> = COLUMNS.iter().map(column).collect();
        let bound = self.choices.pick(&["0", "2147483647", "9223372036854775806", "1.5"]);
        columns.push(Column { sql: format!("({alias}.big > {bound})"), ty: Type::Boolean });
        let sql = format!("{} {alias}", TABLES[table]);
        (Item { sql, columns, stored: Some((table, alias.clone())) }, alias)
    }
}

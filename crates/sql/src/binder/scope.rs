//! The columns that FROM brings into scope.

use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};
use thalweg_plan::{ColumnId, RelId, Result, Span, error};

use super::Output;
use crate::ast::{Expr, ExprKind, Ident, Path};

/// A bound FROM clause, or a part of one.
#[derive(Clone)]
pub(super) struct Input {
    pub rel: RelId,
    pub scope: Scope,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub columns: Vec<Column>,
}

#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub id: ColumnId,
    /// An alias or a qualified name. Empty for a column that USING merged.
    pub table: Rc<[String]>,
    pub reach: Reach,
}

/// How a column can be referred to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Listed,
    /// By name, but not by a star.
    Unlisted,
    /// Only through its table, because USING has merged it with another.
    Qualified,
}

impl Column {
    pub fn belongs_to(&self, qualifier: &[Ident]) -> bool {
        match (qualifier, &*self.table) {
            ([first, last], [database, _, table]) if first.is(database) => last.is(table),
            (_, table) => {
                qualifier.len() <= table.len()
                    && qualifier.iter().rev().zip(table.iter().rev()).all(|(a, b)| a.is(b))
            }
        }
    }

    pub fn is_named_by(&self, path: &Path) -> bool {
        path.last().is(&self.name) && self.belongs_to(path.qualifier())
    }

    pub fn to_expr(&self, span: Span) -> Expr {
        ExprKind::Resolved(self.name.clone(), self.id).at(span)
    }

    fn qualified_name(&self) -> String {
        self.table.last().map_or(self.name.clone(), |table| format!("{table}.{}", self.name))
    }
}

impl Scope {
    pub fn new(table: &[String], columns: Vec<(String, ColumnId)>) -> Scope {
        let table: Rc<[String]> = table.into();
        let column = |(name, id)| Column { name, id, table: table.clone(), reach: Reach::Listed };
        Scope { columns: columns.into_iter().map(column).collect() }
    }

    /// The position of the one column of this name, if any has it.
    pub fn position(&self, qualifier: &[Ident], name: &Ident) -> Result<Option<usize>> {
        let mut matches = self.columns.iter().enumerate().filter(|(_, column)| {
            name.is(&column.name)
                && (column.reach != Reach::Qualified || !qualifier.is_empty())
                && column.belongs_to(qualifier)
        });
        match (matches.next(), matches.next()) {
            (Some((_, first)), Some((_, second))) => {
                let (first, second) = (first.qualified_name(), second.qualified_name());
                let hint = match first == second {
                    true => "give each table an alias of its own".into(),
                    false => format!("write \"{first}\" or \"{second}\""),
                };
                let error = error!(Binder, "ambiguous reference to column \"{}\"", name.text);
                Err(error.at(name.span).with_hint(hint))
            }
            (only, _) => Ok(only.map(|(position, _)| position)),
        }
    }

    /// The column that the first of `parts` name, and how many of them that takes.
    pub fn resolve(&self, parts: &[Ident]) -> Result<Option<(ColumnId, usize)>> {
        // A qualifier is at most a database, a schema and a table.
        for length in (0..parts.len().min(4)).rev() {
            if let Some(position) = self.position(&parts[..length], &parts[length])? {
                return Ok(Some((self.columns[position].id, length + 1)));
            }
        }
        Ok(None)
    }

    /// The columns of `*`.
    pub fn listed(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.reach == Reach::Listed)
    }

    /// The columns of `table.*`.
    pub fn of_table<'a>(&'a self, table: &'a [Ident]) -> impl Iterator<Item = &'a Column> {
        self.columns
            .iter()
            .filter(|column| column.reach != Reach::Unlisted && column.belongs_to(table))
    }
}

impl Output {
    /// Gives other names to the first columns.
    pub fn rename(&mut self, names: impl IntoIterator<Item = impl Into<String>>) {
        self.columns.iter_mut().zip(names).for_each(|((old, _), new)| *old = new.into());
    }

    /// Tells repeated names apart: `a, a, a` become `a, a_1, a_2`.
    pub fn with_unique_names(mut self) -> Output {
        let mut uses = HashMap::<String, usize>::with_capacity(self.columns.len());
        for (name, _) in &mut self.columns {
            let mut key = name.to_ascii_lowercase();
            let stem = name.len();
            while uses.contains_key(&key) {
                let count = uses.entry(key[..stem].into()).or_default();
                *count += 1;
                name.replace_range(stem.., &format!("_{count}"));
                key = name.to_ascii_lowercase();
            }
            uses.insert(key, 0);
        }
        self
    }

    pub fn into_input(self, table: &str) -> Input {
        Input {
            rel: self.rel,
            scope: Scope::new(&[table.into()], self.with_unique_names().columns),
        }
    }
}

impl Input {
    pub fn into_output(self) -> Output {
        let columns = self.scope.listed().map(|column| (column.name.clone(), column.id)).collect();
        Output { rel: self.rel, columns }
    }
}

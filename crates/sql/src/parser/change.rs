//! INSERT, UPDATE, DELETE, TRUNCATE and MERGE.

use thalweg_plan::{Result, error};

use super::Parser;
use crate::ast::*;

impl Parser<'_> {
    pub(super) fn change(&mut self) -> Result<Option<Change>> {
        let verb = self.peek();
        if !matches!(verb, "INSERT" | "UPDATE" | "DELETE" | "TRUNCATE" | "MERGE") {
            return Ok(None);
        }
        self.advance();
        let mut on_conflict = None;
        if verb == "INSERT" && self.eat("OR") {
            let replaces = self.eat_one(&[("REPLACE", true), ("IGNORE", false)]);
            let action = match replaces.ok_or_else(|| self.unexpected("REPLACE or IGNORE"))? {
                true => ConflictAction::Replace,
                false => ConflictAction::Nothing,
            };
            on_conflict = Some(OnConflict { key: Vec::new(), action });
        }
        match verb {
            "INSERT" | "MERGE" => self.expect("INTO")?,
            "DELETE" => self.expect("FROM")?,
            _ => _ = verb == "TRUNCATE" && self.eat("TABLE"),
        }
        let table = self.path()?;
        let has_alias =
            self.eat("AS") || (self.at_ident() && !matches!(self.peek(), "SET" | "VALUES"));
        let alias = has_alias.then(|| self.ident()).transpose()?;
        let kind = match verb {
            "INSERT" => ChangeKind::Insert(self.insert(on_conflict)?),
            "UPDATE" => ChangeKind::Update {
                assignments: self.assignments()?,
                from: self.tables_after("FROM")?,
                filter: self.after("WHERE", Self::expr)?,
            },
            "MERGE" => ChangeKind::Merge(self.merge()?),
            _ => ChangeKind::Delete {
                using: self.tables_after("USING")?,
                filter: self.after("WHERE", Self::expr)?,
            },
        };
        let returning =
            self.after("RETURNING", |parser| parser.list(Self::select_item))?.unwrap_or_default();
        Ok(Some(Change { alias, returning, ..Change::new(table, kind) }))
    }

    fn insert(&mut self, mut on_conflict: Option<OnConflict>) -> Result<Insert> {
        let by_name = self.by_name();
        let columns = if by_name || self.at_query() { Vec::new() } else { self.column_names()? };
        let source = (!self.eat_all(&["DEFAULT", "VALUES"])).then(|| self.query()).transpose()?;
        if on_conflict.is_none() && self.eat_all(&["ON", "CONFLICT"]) {
            self.refuse("ON", "ON CONFLICT ON CONSTRAINT")?;
            let key = self.column_names()?;
            self.refuse("WHERE", "a condition on the key of ON CONFLICT")?;
            self.expect("DO")?;
            let action = match self.eat("NOTHING") {
                true => ConflictAction::Nothing,
                false => {
                    self.expect("UPDATE")?;
                    ConflictAction::Update(self.assignments()?, self.after("WHERE", Self::expr)?)
                }
            };
            on_conflict = Some(OnConflict { key, action });
        }
        Ok(Insert { columns, by_name, source, on_conflict })
    }

    fn by_name(&mut self) -> bool {
        !self.eat_all(&["BY", "POSITION"]) && self.eat_all(&["BY", "NAME"])
    }

    /// SET and its list.
    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.expect("SET")?;
        let groups = self.list(|parser| {
            let columns = parser.one_or_list(Self::ident)?;
            parser.refuse(".", "a qualified column after SET")?;
            parser.expect("=")?;
            let values = match columns.len() {
                1 => vec![parser.expr()?],
                _ if parser.at_subquery() => {
                    return Err(super::unsupported(
                        "setting many columns from one query",
                        parser.span(),
                    ));
                }
                _ => {
                    parser.eat("ROW");
                    parser.parenthesized_list(Self::expr)?
                }
            };
            assign(columns, values)
        })?;
        Ok(groups.into_iter().flatten().collect())
    }

    fn merge(&mut self) -> Result<Merge> {
        self.expect("USING")?;
        let (source, condition) = (self.joins()?, self.join_condition()?);
        let mut clauses = Vec::new();
        while clauses.is_empty() || self.peek() == "WHEN" {
            self.expect("WHEN")?;
            let is_matched = !self.eat("NOT");
            self.expect("MATCHED")?;
            let when = if is_matched {
                Match::Both
            } else if self.eat_all(&["BY", "SOURCE"]) {
                Match::TargetOnly
            } else {
                self.eat_all(&["BY", "TARGET"]);
                Match::SourceOnly
            };
            let condition = self.after("AND", Self::expr)?;
            self.expect("THEN")?;
            clauses.push(MergeClause { when, condition, action: self.merge_action(when)? });
        }
        Ok(Merge { source, condition, clauses })
    }

    fn merge_action(&mut self, when: Match) -> Result<MergeAction> {
        let has_target = when != Match::SourceOnly;
        if self.eat_all(&["DO", "NOTHING"]) {
            Ok(MergeAction::Nothing)
        } else if self.eat("ERROR") {
            let has_message = !self.at_end() && !matches!(self.peek(), "WHEN" | "RETURNING");
            Ok(MergeAction::Error(has_message.then(|| self.expr()).transpose()?))
        } else if has_target && self.eat("DELETE") {
            Ok(MergeAction::Delete)
        } else if has_target && self.eat("UPDATE") {
            let copies = self.eat_all(&["SET", "*"]) || self.peek() != "SET";
            Ok(MergeAction::Update(match copies {
                true => MergeValues::Source { by_name: self.by_name() },
                false => MergeValues::Assigned(self.assignments()?),
            }))
        } else if !has_target && self.eat("INSERT") {
            self.merge_insert().map(MergeAction::Insert)
        } else {
            let verbs = if has_target { "UPDATE, DELETE" } else { "INSERT" };
            Err(self.unexpected(&format!("{verbs}, DO NOTHING or ERROR")))
        }
    }

    fn merge_insert(&mut self) -> Result<MergeValues> {
        if self.eat_all(&["DEFAULT", "VALUES"]) {
            return Ok(MergeValues::Assigned(Vec::new()));
        }
        let columns = self.column_names()?;
        if columns.is_empty() && self.peek() != "VALUES" {
            let by_name = self.by_name();
            self.eat("*");
            return Ok(MergeValues::Source { by_name });
        }
        self.expect("VALUES")?;
        let values = self.parenthesized_list(Self::expr)?;
        match columns.is_empty() {
            true => Ok(MergeValues::Row(values)),
            false => assign(columns, values).map(MergeValues::Assigned),
        }
    }
}

fn assign(columns: Vec<Ident>, values: Vec<Expr>) -> Result<Vec<Assignment>> {
    if columns.len() != values.len() {
        let error = error!(Parser, "{} columns are given {} values", columns.len(), values.len());
        return Err(error.at(values[0].span));
    }
    Ok(columns
        .into_iter()
        .zip(values)
        .map(|(column, value)| Assignment { column, value })
        .collect())
}

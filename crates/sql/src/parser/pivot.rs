//! PIVOT and UNPIVOT, each as a statement of DuckDB's and as the standard's clause in FROM.

use thalweg_plan::Result;

use super::Parser;
use super::operator::Precedence;
use crate::ast::*;

impl Parser<'_> {
    /// What follows PIVOT at the start of a query.
    pub(super) fn pivot_statement(&mut self) -> Result<Source> {
        let source = self.joins()?;
        let on = self.after("ON", |parser| parser.list(Self::pivot_key))?.unwrap_or_default();
        let aggregates =
            self.after("USING", |parser| parser.list(Self::select_item))?.unwrap_or_default();
        let group_by = self.pivot_groups()?;
        Ok(Source::Pivot(Box::new(Pivot { source, on, aggregates, group_by })))
    }

    /// What follows UNPIVOT at the start of a query.
    pub(super) fn unpivot_statement(&mut self) -> Result<Source> {
        let source = self.joins()?;
        self.expect("ON")?;
        let on = self.list(Self::select_item)?;
        let mut name_column = Ident::new("name", source.span);
        let mut value_columns = vec![Ident::new("value", source.span)];
        if self.eat("INTO") {
            self.expect("NAME")?;
            name_column = self.ident()?;
            if !self.eat("VALUES") {
                self.expect("VALUE")?;
            }
            value_columns = match self.peek() {
                "(" => self.column_names()?,
                _ => self.list(Self::ident)?,
            };
        }
        let unpivot = Unpivot { source, on, name_column, value_columns, keeps_nulls: false };
        Ok(Source::Unpivot(Box::new(unpivot)))
    }

    /// PIVOT or UNPIVOT after a table.
    pub(super) fn pivot_clause(&mut self, source: TableRef) -> Result<Source> {
        if self.eat("PIVOT") {
            return self.parenthesized(|parser| {
                let aggregates = parser.list(Self::select_item)?;
                parser.expect("FOR")?;
                let mut on = vec![parser.pivot_key()?];
                while !matches!(parser.peek(), ")" | "GROUP") {
                    on.push(parser.pivot_key()?);
                }
                let group_by = parser.pivot_groups()?;
                Ok(Source::Pivot(Box::new(Pivot { source, on, aggregates, group_by })))
            });
        }
        self.expect("UNPIVOT")?;
        let keeps_nulls =
            !self.eat_all(&["EXCLUDE", "NULLS"]) && self.eat_all(&["INCLUDE", "NULLS"]);
        self.parenthesized(|parser| {
            let value_columns = parser.one_or_list(Self::ident)?;
            parser.expect("FOR")?;
            let name_column = parser.ident()?;
            parser.expect("IN")?;
            let on = parser.parenthesized_list(Self::select_item)?;
            let unpivot = Unpivot { source, on, name_column, value_columns, keeps_nulls };
            Ok(Source::Unpivot(Box::new(unpivot)))
        })
    }

    fn pivot_key(&mut self) -> Result<PivotKey> {
        let key = self.expr_above(Precedence::Test)?;
        let members = key.as_tuple().map(|members| members.cloned().collect());
        let values = if !self.eat("IN") {
            PivotValues::Found
        } else if self.at_subquery() {
            PivotValues::Query(self.subquery()?)
        } else {
            PivotValues::Listed(self.parenthesized_list(Self::select_item)?)
        };
        Ok(PivotKey { exprs: members.unwrap_or_else(|| vec![key]), values })
    }

    fn pivot_groups(&mut self) -> Result<Option<Vec<Expr>>> {
        self.eat_all(&["GROUP", "BY"]).then(|| self.list(Self::expr)).transpose()
    }
}

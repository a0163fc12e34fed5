//! The FROM clause: tables, joins and samples.

use std::sync::Arc;

use thalweg_plan::physical::JoinMethod;
use thalweg_plan::{Result, error};

use super::{Parser, unsupported};
use crate::ast::*;
use crate::lexer::Kind;

impl Parser<'_> {
    /// The tables after `key`, or none if it is absent.
    pub(super) fn tables_after(&mut self, key: &str) -> Result<Vec<TableRef>> {
        Ok(self.after(key, |parser| parser.list(Self::joins))?.unwrap_or_default())
    }

    pub(super) fn joins(&mut self) -> Result<TableRef> {
        self.nested(|parser| {
            let first = parser.table()?;
            parser.joins_after(first)
        })
    }

    fn joins_after(&mut self, mut left: TableRef) -> Result<TableRef> {
        let start = left.span;
        loop {
            let mut joins = Vec::new();
            while let Some(join) = self.join()? {
                joins.push(join);
            }
            if !joins.is_empty() {
                left = Source::Joins(Box::new(left), joins).at(self.since(start));
            }
            if !matches!(self.peek(), "PIVOT" | "UNPIVOT") {
                return Ok(left);
            }
            self.deepen()?;
            left = self.pivot_clause(left)?.at(self.since(start));
            left.alias = self.table_alias()?;
        }
    }

    fn join(&mut self) -> Result<Option<Join>> {
        let first = self.next;
        let is_natural = self.eat("NATURAL");
        let is_asof = self.eat("ASOF");
        let kind = self.eat_one(&[
            ("INNER", JoinKind::Inner),
            ("LEFT", JoinKind::Left),
            ("RIGHT", JoinKind::Right),
            ("FULL", JoinKind::Full),
            ("SEMI", JoinKind::Semi),
            ("ANTI", JoinKind::Anti),
            ("CROSS", JoinKind::Cross),
            ("POSITIONAL", JoinKind::Positional),
        ]);
        if self.next == first && self.peek() != "JOIN" {
            return Ok(None);
        }
        let kind = kind.unwrap_or(JoinKind::Inner);
        if matches!(kind, JoinKind::Left | JoinKind::Right | JoinKind::Full) {
            self.eat("OUTER");
        }
        let methods = [
            ("HASH", JoinMethod::Hash),
            ("MERGE", JoinMethod::Merge),
            ("LOOKUP", JoinMethod::Lookup),
        ];
        let method =
            self.eat_one(&methods).map(|method| (method, self.since(self.tokens[first].span)));
        if let Some((_, span)) =
            method.filter(|_| is_asof || matches!(kind, JoinKind::Cross | JoinKind::Positional))
        {
            return Err(unsupported("a hint on this kind of join", span));
        }
        self.expect("JOIN")?;
        let mut right = self.table()?;
        let condition = match kind {
            JoinKind::Cross | JoinKind::Positional if is_natural || is_asof => {
                return Err(
                    error!(Parser, "this join takes no condition").at(self.tokens[first].span)
                );
            }
            JoinKind::Cross | JoinKind::Positional => JoinCondition::None,
            _ if is_natural => JoinCondition::Natural,
            _ => {
                // In `a JOIN b JOIN c ON p ON q`, the joins nest to the right.
                if !matches!(self.peek(), "ON" | "USING") {
                    right = self.nested(|parser| parser.joins_after(right))?;
                }
                self.join_condition()?
            }
        };
        Ok(Some(Join { kind, is_asof, method, right, condition }))
    }

    pub(super) fn join_condition(&mut self) -> Result<JoinCondition> {
        if self.eat("ON") {
            self.expr().map(JoinCondition::On)
        } else if self.eat("USING") {
            self.parenthesized_list(Self::ident).map(JoinCondition::Using)
        } else {
            Err(self.unexpected("ON or USING"))
        }
    }

    fn table(&mut self) -> Result<TableRef> {
        let start = self.span();
        let prefix = self.prefix_alias()?.map(|name| Alias { name, columns: Vec::new() });
        // Any table may read those before it, so the keyword adds nothing.
        self.eat("LATERAL");
        let source = self.source_of_rows().and_then(|source| self.at_moment(source))?;
        let alias = if prefix.is_some() { prefix } else { self.table_alias()? };
        let source = self.at_moment(source)?;
        let sample = self.after("TABLESAMPLE", Self::sample)?;
        Ok(TableRef { source, alias, sample, span: self.since(start) })
    }

    /// Reads the AT clause, if one comes next.
    fn at_moment(&mut self, source: Source) -> Result<Source> {
        let start = self.span();
        if !(self.peek_at(1) == "(" && self.eat("AT")) {
            return Ok(source);
        }
        let Source::Named(name) = source else {
            return Err(error!(Parser, "AT can only follow the name of a table").at(start));
        };
        self.parenthesized(|parser| {
            let is_version = parser.eat_one(&[("VERSION", true), ("TIMESTAMP", false)]);
            let is_version = is_version.ok_or_else(|| parser.unexpected("VERSION or TIMESTAMP"))?;
            parser.expect("=>")?;
            Ok(Source::Past { name, is_version, moment: Box::new(parser.expr()?) })
        })
    }

    fn source_of_rows(&mut self) -> Result<Source> {
        let start = self.span();
        if self.at_subquery() {
            return self.subquery().map(Source::Subquery);
        }
        if self.peek() == "(" {
            let inner = self.parenthesized(Self::joins)?;
            let is_plain = inner.alias.is_none() && inner.sample.is_none();
            return Ok(if is_plain { inner.source } else { Source::Joins(inner.into(), vec![]) });
        }
        if self.peek_at(1) == "(" && self.eat("VALUES") {
            let values = Query::new(Body::Values(self.rows()?), self.since(start));
            return Ok(Source::Subquery(Arc::new(values)));
        }
        if self.at_string() {
            return Ok(Source::Named(Ident::new(self.string()?, start).into()));
        }
        let name = if self.peek() == "GLOB" { self.label()?.into() } else { self.path()? };
        if name.as_single().is_none() {
            self.qualified_tables.push(name.clone());
        }
        if self.eat("@") {
            return Ok(Source::Indexed(name, self.label()?));
        }
        if self.peek() != "(" {
            return Ok(Source::Named(name));
        }
        let arguments = self.arguments()?;
        let with_ordinality = self.eat_all(&["WITH", "ORDINALITY"]);
        Ok(Source::Function { name, arguments, with_ordinality })
    }

    fn table_alias(&mut self) -> Result<Option<Alias>> {
        if !self.eat("AS") && !self.at_ident() {
            return Ok(None);
        }
        Ok(Some(Alias { name: self.ident()?, columns: self.column_names()? }))
    }

    /// `size [(method [, seed])]` or `[method] (size)`, and then perhaps `REPEATABLE (seed)`.
    pub(super) fn sample(&mut self) -> Result<Sample> {
        let size = |parser: &mut Self| {
            let size = parser.number()?;
            Ok(if parser.eat_rows() { Limit::Rows(size) } else { parser.size(size) })
        };
        let mut is_exact = self.token().kind == Kind::Word && self.sample_method()?;
        let size = if self.peek() == "(" { self.parenthesized(size)? } else { size(self)? };
        let mut seed = None;
        if self.eat("(") {
            is_exact = self.sample_method()?;
            seed = self.after(",", Self::unsigned)?;
            self.expect(")")?;
        }
        let repeatable = self.after("REPEATABLE", |parser| parser.parenthesized(Self::unsigned))?;
        Ok(Sample { size, is_exact, seed: repeatable.or(seed) })
    }

    /// Whether the method is exact. SYSTEM may pick any rows, so it is answered as BERNOULLI.
    fn sample_method(&mut self) -> Result<bool> {
        self.eat_one(&[("RESERVOIR", true), ("BERNOULLI", false), ("SYSTEM", false)])
            .ok_or_else(|| self.unexpected("reservoir, bernoulli or system"))
    }
}

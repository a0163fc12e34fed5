//! Queries: WITH, SELECT, set operations and the clauses that order and limit them.

use std::sync::Arc;

use thalweg_plan::{Result, SetOp, Span, error};

use super::{Parser, keywords, unsupported};
use crate::ast::*;
use crate::lexer::Kind;

impl Parser<'_> {
    /// Whether a query starts at the token with this index. One that starts with a query in
    /// parentheses may be an expression or a join instead: what follows them tells.
    pub(super) fn starts_query(&self, mut index: usize) -> bool {
        while self.token_at(index).key == "(" {
            let following = self.token_at(self.tokens[index].partner + 1);
            let continues = matches!(following.key, "UNION" | "INTERSECT" | "EXCEPT")
                || matches!(following.key, "ORDER" | "LIMIT" | "OFFSET" | "FETCH");
            if !continues && following.key != ")" {
                return false;
            }
            index += 1;
        }
        match self.token_at(index).key {
            "SELECT" | "FROM" | "WITH" | "TABLE" | "DESCRIBE" | "SUMMARIZE" | "SHOW" => true,
            "PIVOT" | "UNPIVOT" | "PIVOT_WIDER" | "PIVOT_LONGER" => true,
            "VALUES" => self.token_at(index + 1).key == "(",
            _ => false,
        }
    }

    pub(super) fn at_subquery(&self) -> bool {
        self.peek() == "(" && self.starts_query(self.next + 1)
    }

    /// Whether a query comes next, in a place where no expression can.
    pub(super) fn at_query(&self) -> bool {
        self.starts_query(self.next) || self.at_subquery()
    }

    pub(super) fn subquery(&mut self) -> Result<Arc<Query>> {
        self.parenthesized(Self::query).map(Arc::new)
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let with = parser.with()?;
            parser.query_after(with)
        })
    }

    pub(super) fn query_after(&mut self, with: Vec<Cte>) -> Result<Query> {
        let start = self.span();
        let mut query = self.set_operations(false)?;
        let has_modifiers = matches!(self.peek(), "ORDER" | "LIMIT" | "OFFSET" | "FETCH" | "FOR");
        if with.is_empty() && !has_modifiers {
            return Ok(query);
        }
        if !query.is_bare() {
            query = Query::new(Body::Nested(Box::new(query)), start);
        }
        let modifiers = self.modifiers()?;
        Ok(Query { with, modifiers, span: self.since(start), ..query })
    }

    fn modifiers(&mut self) -> Result<Modifiers> {
        let order_by = self.after("ORDER", |parser| {
            parser.expect("BY")?;
            match parser.eat("ALL") {
                true => parser.direction().map(OrderBy::All),
                false => parser.list(Self::order_term).map(OrderBy::Terms),
            }
        })?;
        let (mut offset, limit) = (self.offset()?, self.limit()?);
        if offset.is_none() {
            offset = self.offset()?;
        }
        self.refuse("FOR", "a locking clause")?;
        Ok(Modifiers { order_by: order_by.unwrap_or_default(), limit, offset })
    }

    pub(super) fn with(&mut self) -> Result<Vec<Cte>> {
        if !self.eat("WITH") {
            return Ok(Vec::new());
        }
        let recursive = self.eat("RECURSIVE");
        self.list(|parser| {
            let (name, columns) = (parser.ident()?, parser.column_names()?);
            parser.refuse("USING", "USING KEY")?;
            parser.expect("AS")?;
            let is_refused = parser.eat_all(&["NOT", "MATERIALIZED"]);
            let materialized = (is_refused || parser.eat("MATERIALIZED")).then_some(!is_refused);
            if matches!(parser.peek_at(1), "INSERT" | "UPDATE" | "DELETE" | "MERGE") {
                return Err(unsupported("a CTE that changes a table", name.span));
            }
            let query = parser.parenthesized(Self::query)?;
            Ok(Cte { name, columns, recursive, materialized, query })
        })
    }

    /// A chain of INTERSECT, which binds tighter, or else of UNION and EXCEPT.
    fn set_operations(&mut self, intersects: bool) -> Result<Query> {
        let start = self.span();
        let operand = |parser: &mut Self| match intersects {
            true => parser.nested(Self::query_term),
            false => parser.set_operations(true),
        };
        let operators: &[_] = match intersects {
            true => &[("INTERSECT", SetOp::Intersect)],
            false => &[("UNION", SetOp::Union), ("EXCEPT", SetOp::Except)],
        };
        let mut left = operand(self)?;
        while let Some(op) = self.eat_one(operators) {
            let all = self.eat_one(&[("ALL", true), ("DISTINCT", false)]).unwrap_or(false);
            let operator = SetOperator { op, all, by_name: self.eat_all(&["BY", "NAME"]) };
            let right = operand(self)?;
            let can_extend = op == SetOp::Union && left.is_bare();
            match &mut left.body {
                Body::SetOp(same, inputs) if can_extend && *same == operator => inputs.push(right),
                _ => {
                    self.deepen()?;
                    left = Query::new(Body::SetOp(operator, vec![left, right]), start);
                }
            }
            left.span = self.since(start);
        }
        Ok(left)
    }

    fn query_term(&mut self) -> Result<Query> {
        let start = self.span();
        let body = match self.peek() {
            "(" => return self.parenthesized(Self::query),
            "SELECT" | "FROM" => Body::Select(Box::new(self.select()?)),
            _ if self.eat("VALUES") => Body::Values(self.rows()?),
            _ if self.eat("TABLE") => return Ok(Query::all_of(Source::Named(self.path()?), start)),
            _ if self.eat("SUMMARIZE") => Body::Summarize(self.described()?),
            _ if self.eat("DESCRIBE") || self.eat("DESC") || self.eat("SHOW") => {
                match self.listing()? {
                    Some(source) => return Ok(Query::all_of(source, start)),
                    None => Body::Describe(self.described()?),
                }
            }
            _ if self.eat("PIVOT") || self.eat("PIVOT_WIDER") => {
                return Ok(Query::all_of(self.pivot_statement()?, self.since(start)));
            }
            _ if self.eat("UNPIVOT") || self.eat("PIVOT_LONGER") => {
                return Ok(Query::all_of(self.unpivot_statement()?, self.since(start)));
            }
            _ => return Err(self.unexpected("a query")),
        };
        Ok(Query::new(body, self.since(start)))
    }

    /// What follows VALUES.
    pub(super) fn rows(&mut self) -> Result<Vec<Vec<Expr>>> {
        let mut rows = vec![self.parenthesized_list(Self::expr)?];
        // In FROM, a comma may also come before the next table.
        while self.peek_at(1) == "(" && self.eat(",") {
            rows.push(self.parenthesized_list(Self::expr)?);
        }
        if self.eat(",") && !self.at_end_of_list() {
            self.next -= 1;
        }
        Ok(rows)
    }

    /// The table function that answers SHOW TABLES or its like.
    fn listing(&mut self) -> Result<Option<Source>> {
        if let Some(source) = self.statistics_listing()? {
            return Ok(Some(source));
        }
        let start = self.span();
        let lists = [
            ("TABLES", "show_tables"),
            ("SCHEMAS", "show_schemas"),
            ("DATABASES", "show_databases"),
        ];
        let function = match self.at_end() || self.eat_all(&["ALL", "TABLES"]) || self.eat("ALL") {
            true => Some("show_all_tables"),
            false => self.eat_one(&lists),
        };
        let Some(function) = function else { return Ok(None) };
        let schema = self.after("FROM", Self::path)?;
        let argument =
            schema.map(|path| ExprKind::string(path.to_name().join(".")).at(path.span()));
        let arguments = argument.into_iter().map(Argument::from).collect();
        let name = Ident::new(function, start).into();
        Ok(Some(Source::Function { name, arguments, with_ordinality: false }))
    }

    fn described(&mut self) -> Result<Box<Query>> {
        if self.at_query() {
            return self.query().map(Box::new);
        }
        let name = self.path()?;
        let span = name.span();
        Ok(Box::new(Query::all_of(Source::Named(name), span)))
    }

    fn select(&mut self) -> Result<Select> {
        let start = self.span();
        let mut select = Select { from: self.tables_after("FROM")?, ..Select::default() };
        if self.eat("SELECT") {
            select.leading = self.leading_hint()?;
            select.distinct = self.distinct()?;
            select.items = self.list(Self::select_item)?;
            self.refuse("INTO", "SELECT INTO")?;
            if select.from.is_empty() {
                select.from = self.tables_after("FROM")?;
            }
        } else {
            select.items.push(SelectItem::star(start));
        }
        select.sample = self.using_sample()?;
        select.filter = self.after("WHERE", Self::expr)?;
        select.group_by = self.after("GROUP", Self::group_by)?.unwrap_or_default();
        select.having = self.after("HAVING", Self::expr)?;
        if self.eat("WINDOW") {
            let windows = self.list(|parser| {
                let name = parser.ident()?;
                parser.expect("AS")?;
                Ok((name, parser.window()?))
            })?;
            select.windows = windows.into();
        }
        select.qualify = self.after("QUALIFY", Self::expr)?;
        if select.sample.is_none() {
            select.sample = self.using_sample()?;
        }
        Ok(select)
    }

    /// The names in `/*+ LEADING(a b c) */`, with or without commas.
    fn leading_hint(&mut self) -> Result<Vec<Ident>> {
        if self.token().kind != Kind::Hint {
            return Ok(Vec::new());
        }
        let span = self.advance().span;
        let comment = self.source(span);
        let names = super::parse(&comment["/*+".len()..comment.len() - "*/".len()], |parser| {
            if !parser.eat_all(&["LEADING", "("]) {
                return Err(unsupported("a hint other than LEADING(tables)", span));
            }
            let mut names = Vec::new();
            while names.len() < 2 || !parser.eat(")") {
                names.push(Ident { span, ..parser.ident()? });
                parser.eat(",");
            }
            Ok(names)
        });
        names.map_err(|error| error.without_span().at(span))
    }

    fn using_sample(&mut self) -> Result<Option<Sample>> {
        self.eat_all(&["USING", "SAMPLE"]).then(|| self.sample()).transpose()
    }

    fn distinct(&mut self) -> Result<Distinct> {
        Ok(if self.eat("ALL") || !self.eat("DISTINCT") {
            Distinct::No
        } else if self.eat("ON") {
            Distinct::On(self.parenthesized_list(Self::expr)?)
        } else {
            Distinct::Rows
        })
    }

    pub(super) fn select_item(&mut self) -> Result<SelectItem> {
        if let Some(alias) = self.prefix_alias()? {
            return Ok(SelectItem::new(self.expr()?, Some(alias)));
        }
        let expr = self.expr()?;
        Ok(SelectItem::new(expr, self.item_alias()?))
    }

    /// The name in `name: value`.
    pub(super) fn prefix_alias(&mut self) -> Result<Option<Ident>> {
        if self.peek_at(1) != ":" || !self.at_ident() {
            return Ok(None);
        }
        let alias = self.ident()?;
        self.advance();
        Ok(Some(alias))
    }

    pub(super) fn item_alias(&mut self) -> Result<Option<Ident>> {
        if self.eat("AS") || (self.at_ident() && !keywords::needs_as(self.peek())) {
            return self.label().map(Some);
        }
        let ends_item = matches!(self.peek_at(1), "," | ")" | ";" | "FROM")
            || self.token_at(self.next + 1).kind == Kind::End;
        let starts_clause =
            matches!(self.peek(), "FROM" | "UNION" | "INTERSECT" | "EXCEPT" | "ALL");
        if self.token().kind == Kind::Word && ends_item && !starts_clause {
            let (word, span) = (self.source(self.span()), self.span());
            let error = error!(Parser, "syntax error at or near \"{word}\", which is a keyword");
            return Err(error
                .at(span)
                .with_hint(format!("to use it as an alias, add AS: AS {word}")));
        }
        Ok(None)
    }

    fn group_by(&mut self) -> Result<GroupBy> {
        self.expect("BY")?;
        match self.eat("ALL") || self.eat("*") {
            true => Ok(GroupBy::All),
            false => self.list(Self::group_term).map(GroupBy::Terms),
        }
    }

    fn group_term(&mut self) -> Result<GroupTerm> {
        if self.eat_all(&["ROLLUP", "("]) {
            self.list_until(")", Self::group_keys).map(GroupTerm::Rollup)
        } else if self.eat_all(&["CUBE", "("]) {
            self.list_until(")", Self::group_keys).map(GroupTerm::Cube)
        } else if self.eat_all(&["GROUPING", "SETS"]) {
            self.nested(|parser| parser.parenthesized_list(Self::group_term)).map(GroupTerm::Sets)
        } else {
            self.group_keys().map(GroupTerm::Keys)
        }
    }

    fn group_keys(&mut self) -> Result<Vec<Expr>> {
        if self.eat_all(&["(", ")"]) {
            return Ok(Vec::new());
        }
        let expr = self.expr()?;
        let members = expr.as_tuple().map(|members| members.cloned().collect());
        Ok(members.unwrap_or_else(|| vec![expr]))
    }

    pub(super) fn order_term(&mut self) -> Result<OrderTerm> {
        Ok(OrderTerm { expr: self.expr()?, direction: self.direction()? })
    }

    pub(super) fn direction(&mut self) -> Result<Direction> {
        let descending = self.eat_one(&[("ASC", false), ("DESC", true)]);
        let nulls_first = self.after("NULLS", |parser| {
            let side = parser.eat_one(&[("FIRST", true), ("LAST", false)]);
            side.ok_or_else(|| parser.unexpected("FIRST or LAST"))
        })?;
        Ok(Direction { descending, nulls_first })
    }

    fn offset(&mut self) -> Result<Option<Expr>> {
        self.after("OFFSET", |parser| {
            let count = parser.expr()?;
            parser.eat_rows();
            Ok(count)
        })
    }

    fn limit(&mut self) -> Result<Option<Limit>> {
        let start = self.span();
        if self.eat("FETCH") {
            return self.fetch(start).map(Some);
        }
        if !self.eat("LIMIT") || self.eat("ALL") {
            return Ok(None);
        }
        let size = self.expr()?;
        Ok(Some(self.size(size)))
    }

    /// A size with its unit, if one follows.
    pub(super) fn size(&mut self, size: Expr) -> Limit {
        if self.eat("%") || self.eat("PERCENT") { Limit::Percent(size) } else { Limit::Rows(size) }
    }

    fn fetch(&mut self, start: Span) -> Result<Limit> {
        if !self.eat("NEXT") {
            self.expect("FIRST")?;
        }
        let count = match self.eat_rows() {
            true => ExprKind::Literal(Literal::Number("1".into())).at(start),
            false => self.expr()?,
        };
        self.eat_rows();
        self.refuse("WITH", "FETCH WITH TIES")?;
        self.expect("ONLY")?;
        Ok(Limit::Rows(count))
    }

    pub(super) fn eat_rows(&mut self) -> bool {
        self.eat("ROWS") || self.eat("ROW")
    }
}

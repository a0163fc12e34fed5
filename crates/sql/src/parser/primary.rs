//! The operands of operators: names, literals, stars, CASE, lists, structs and what follows them.

use thalweg_plan::{Result, Span};

use super::{Parser, keywords};
use crate::ast::{Argument, Call, Case, Expr, ExprKind, Ident, Literal, Path, Star};
use crate::lexer::Kind;

impl Parser<'_> {
    /// A primary with any casts, subscripts, fields and method calls after it.
    pub(super) fn postfixed(&mut self) -> Result<Expr> {
        let start = self.span();
        let mut expr = self.primary()?;
        while matches!(self.peek(), "::" | "[" | "." | "!") {
            self.deepen()?;
            let kind = match self.advance().key {
                "::" => ExprKind::cast(expr, self.type_name()?),
                "[" => self.subscript(expr)?,
                "!" => ExprKind::call("factorial", [expr], start),
                _ if self.peek_at(1) == "(" => {
                    let name = self.label()?.into();
                    let mut call = self.call(name)?;
                    call.arguments.insert(0, expr.into());
                    ExprKind::Call(call)
                }
                _ => ExprKind::Field(Box::new(expr), self.label()?),
            };
            expr = kind.at(self.since(start));
        }
        Ok(expr)
    }

    fn subscript(&mut self, input: Expr) -> Result<ExprKind> {
        let bound = |parser: &mut Self| {
            // `list[:-:-1]` leaves the end open.
            let is_open = matches!(parser.peek(), ":" | "::" | "]")
                || (parser.peek_at(1) == ":" && parser.eat("-"));
            (!is_open).then(|| parser.expr()).transpose()
        };
        let kind = match bound(self)? {
            Some(index) if self.peek() == "]" => ExprKind::Index(Box::new([input, index])),
            start if self.eat("::") => {
                ExprKind::Slice(Box::new(input), Box::new([start, None, bound(self)?]))
            }
            start => {
                self.expect(":")?;
                let end = bound(self)?;
                let step = self.after(":", bound)?.flatten();
                ExprKind::Slice(Box::new(input), Box::new([start, end, step]))
            }
        };
        self.expect("]")?;
        Ok(kind)
    }

    pub(super) fn primary(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = match self.token().kind {
            Kind::Number => {
                self.advance();
                ExprKind::Literal(Literal::Number(self.source(start).into()))
            }
            Kind::Parameter => self.parameter()?,
            Kind::QuotedName => self.named()?,
            Kind::Word => self.worded(start)?,
            _ if self.at_string() => ExprKind::string(self.string()?),
            _ if self.at_subquery() => ExprKind::Subquery(self.subquery()?),
            _ => self.punctuated(start)?,
        };
        Ok(kind.at(self.since(start)))
    }

    fn punctuated(&mut self, start: Span) -> Result<ExprKind> {
        if self.eat("(") {
            let first = self.expr()?;
            if !self.eat(",") {
                self.expect(")")?;
                return Ok(first.kind);
            }
            let rest = self.list_until(")", Self::expr)?;
            Ok(ExprKind::call("row", [first].into_iter().chain(rest), start))
        } else if self.eat("[") {
            self.list_literal(start)
        } else if self.eat("{") {
            let fields = self.list_until("}", |parser| {
                let name = Some(parser.label()?);
                parser.expect(":")?;
                Ok(Argument { name, value: parser.expr()? })
            })?;
            Ok(ExprKind::Call(Box::new(Call::new(Ident::new("struct_pack", start).into(), fields))))
        } else if self.eat("#") {
            Ok(ExprKind::Position(self.unsigned()?))
        } else if self.peek_at(1) == "COLUMNS" && self.eat("*") {
            Ok(ExprKind::Unpack(Box::new(self.primary()?)))
        } else if self.eat("*") {
            self.star(None)
        } else {
            Err(self.unexpected("an expression"))
        }
    }

    /// An expression that starts with an unquoted word.
    fn worded(&mut self, start: Span) -> Result<ExprKind> {
        let following = self.token_at(self.next + 1);
        let constant = match self.peek() {
            "NULL" => Some(ExprKind::Literal(Literal::Null)),
            "TRUE" => Some(ExprKind::Literal(Literal::Boolean(true))),
            "FALSE" => Some(ExprKind::Literal(Literal::Boolean(false))),
            "DEFAULT" => Some(ExprKind::Default),
            _ => None,
        };
        if let Some(constant) = constant {
            self.advance();
            return Ok(constant);
        }
        if following.key == "("
            && let Some(call) = self.special_call(start)?
        {
            return Ok(call);
        }
        if let Some(literal) = self.prefixed_string()? {
            return Ok(ExprKind::Literal(literal));
        }
        let is_amount = following.key == "("
            || matches!(following.kind, Kind::String | Kind::Number | Kind::Parameter);
        if self.eat("CASE") {
            self.case()
        } else if self.eat("LAMBDA") {
            let names = self.list(Self::ident)?;
            self.expect(":")?;
            Ok(ExprKind::Lambda(names, Box::new(self.expr()?)))
        } else if is_amount && self.eat("INTERVAL") {
            self.interval(start)
        } else if self.eat_all(&["ARRAY", "["]) {
            self.list_literal(start)
        } else if self.eat_all(&["MAP", "{"]) {
            self.map_literal(start)
        } else if self.at_typed_literal() {
            let ty = self.type_name()?;
            Ok(ExprKind::cast(ExprKind::string(self.string()?).at(self.since(start)), ty))
        } else if self.at_ident() || (following.key == "(" && !keywords::is_reserved(self.peek())) {
            self.named()
        } else {
            Err(self.unexpected("an expression"))
        }
    }

    /// Whether a type's name and a string come next, as in `DATE '2025-01-31'`.
    fn at_typed_literal(&self) -> bool {
        let is_string = |ahead| self.token_at(self.next + ahead).kind == Kind::String;
        let has_zone = matches!(self.peek_at(1), "WITH" | "WITHOUT")
            && self.peek_at(2) == "TIME"
            && self.peek_at(3) == "ZONE"
            && is_string(4);
        let is_double = self.peek_at(1) == "PRECISION" && is_string(2);
        (is_string(1) || has_zone || is_double) && self.at_ident()
    }

    /// A column, a function call or a qualified star.
    fn named(&mut self) -> Result<ExprKind> {
        let mut parts = vec![self.label()?];
        while self.eat(".") {
            if self.eat("*") {
                return self.star(Some(Path(parts)));
            }
            parts.push(self.label()?);
        }
        match self.peek() {
            "(" => Ok(ExprKind::Call(self.call(Path(parts))?)),
            _ => Ok(ExprKind::Name(Path(parts))),
        }
    }

    /// What follows `*`.
    fn star(&mut self, qualifier: Option<Path>) -> Result<ExprKind> {
        let mut star = Star { qualifier, ..Star::default() };
        let excepts =
            self.peek() == "EXCEPT" && self.peek_at(1) == "(" && !self.starts_query(self.next + 2);
        if self.eat("EXCLUDE") || (excepts && self.eat("EXCEPT")) {
            star.exclude = self.one_or_list(Self::path)?;
        }
        if self.eat("REPLACE") {
            star.replace = self.one_or_list(|parser| Ok((parser.expr()?, parser.as_label()?)))?;
        }
        if self.eat("RENAME") {
            star.rename = self.one_or_list(|parser| Ok((parser.path()?, parser.as_label()?)))?;
        }
        Ok(ExprKind::Star(Box::new(star)))
    }

    fn as_label(&mut self) -> Result<Ident> {
        self.expect("AS")?;
        self.label()
    }

    fn case(&mut self) -> Result<ExprKind> {
        let operand = (self.peek() != "WHEN").then(|| self.expr()).transpose()?;
        let mut arms = Vec::new();
        while arms.is_empty() || self.peek() == "WHEN" {
            self.expect("WHEN")?;
            let when = self.expr()?;
            self.expect("THEN")?;
            arms.push((when, self.expr()?));
        }
        let otherwise = self.after("ELSE", Self::expr)?;
        self.expect("END")?;
        Ok(ExprKind::Case(Box::new(Case { operand, arms, otherwise })))
    }

    /// What follows `[`.
    fn list_literal(&mut self, start: Span) -> Result<ExprKind> {
        let mut elements = if self.peek() == "]" { Vec::new() } else { self.list(Self::expr)? };
        let kind = match elements.len() {
            1 if self.eat("FOR") => self.comprehension(elements.remove(0), start)?,
            _ => ExprKind::call("list_value", elements, start),
        };
        self.expect("]")?;
        Ok(kind)
    }

    /// What follows FOR in `[result FOR names IN list IF condition]`.
    fn comprehension(&mut self, result: Expr, start: Span) -> Result<ExprKind> {
        let names = self.list(Self::ident)?;
        self.expect("IN")?;
        let list = self.expr()?;
        let lambda = |body| ExprKind::Lambda(names.clone(), Box::new(body)).at(start);
        Ok(match self.after("IF", Self::expr)? {
            None => ExprKind::call("list_apply", [list, lambda(result)], start),
            Some(test) => {
                ExprKind::call("list_comprehension", [list, lambda(result), lambda(test)], start)
            }
        })
    }

    /// What follows `MAP {`.
    fn map_literal(&mut self, start: Span) -> Result<ExprKind> {
        let entries = self.list_until("}", |parser| {
            let key = parser.expr()?;
            parser.expect(":")?;
            Ok((key, parser.expr()?))
        })?;
        let (keys, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        let lists = [keys, values].map(|list| ExprKind::call("list_value", list, start).at(start));
        Ok(ExprKind::call("map", lists, start))
    }
}

//! Function calls, with the clauses of aggregates and windows.

use thalweg_plan::{FrameExclusion, FrameUnit, Result, Span, error};

use super::Parser;
use super::literal::interval_unit;
use super::operator::Precedence;
use crate::ast::{
    Argument, Call, Expr, ExprKind, Frame, FrameBound, Literal, OrderTerm, Path, Window,
};

impl Parser<'_> {
    /// What follows a function's name.
    pub(super) fn call(&mut self, name: Path) -> Result<Box<Call>> {
        let mut call = Box::new(Call::new(name, Vec::new()));
        self.expect("(")?;
        call.distinct = self.eat_one(&[("DISTINCT", true), ("ALL", false)]).unwrap_or(false);
        let counts_rows = call.is("count") && self.peek_at(1) == ")" && self.eat("*");
        if !counts_rows && !matches!(self.peek(), ")" | "ORDER") {
            call.arguments = self.list(Self::argument)?;
        }
        call.order_by = self.order_terms()?;
        call.ignore_nulls = self.null_treatment();
        self.expect(")")?;
        if call.order_by.is_empty() && self.eat_all(&["WITHIN", "GROUP"]) {
            call.order_by = self.parenthesized(Self::order_terms)?;
            call.within_group = true;
        }
        if self.eat_all(&["FILTER", "("]) {
            self.eat("WHERE");
            call.filter = Some(self.expr()?);
            self.expect(")")?;
        }
        // With no OVER to follow, it belongs to a call that has this one as its last argument.
        if call.ignore_nulls.is_none() && self.peek_at(2) == "OVER" {
            call.ignore_nulls = self.null_treatment();
        }
        if self.eat("OVER") {
            call.over = Some(Box::new(match self.peek() {
                "(" => self.window()?,
                _ => Window { base: Some(self.ident()?), ..Window::default() },
            }));
        }
        Ok(call)
    }

    pub(super) fn argument(&mut self) -> Result<Argument> {
        let name = matches!(self.peek_at(1), ":=" | "=>").then(|| self.label()).transpose()?;
        if name.is_some() {
            self.advance();
        }
        Ok(Argument { name, value: self.expr()? })
    }

    pub(super) fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.expect("(")?;
        self.list_until(")", Self::argument)
    }

    fn null_treatment(&mut self) -> Option<bool> {
        let ignores = self.eat_all(&["IGNORE", "NULLS"]);
        (ignores || self.eat_all(&["RESPECT", "NULLS"])).then_some(ignores)
    }

    /// ORDER BY and its terms, if present.
    fn order_terms(&mut self) -> Result<Vec<OrderTerm>> {
        if self.eat_all(&["ORDER", "BY"]) { self.list(Self::order_term) } else { Ok(Vec::new()) }
    }

    pub(super) fn window(&mut self) -> Result<Window> {
        self.expect("(")?;
        let mut window = Window::default();
        if self.at_ident() && !matches!(self.peek(), "PARTITION" | "ROWS" | "RANGE" | "GROUPS") {
            window.base = Some(self.ident()?);
        }
        if self.eat_all(&["PARTITION", "BY"]) {
            window.partition_by = self.list(Self::expr)?;
        }
        window.order_by = self.order_terms()?;
        let units =
            [("ROWS", FrameUnit::Rows), ("RANGE", FrameUnit::Range), ("GROUPS", FrameUnit::Groups)];
        window.frame = self.eat_one(&units).map(|unit| self.frame(unit)).transpose()?;
        self.expect(")")?;
        Ok(window)
    }

    fn frame(&mut self, unit: FrameUnit) -> Result<Frame> {
        let first = self.span();
        let has_end = self.eat("BETWEEN");
        let start = self.frame_bound("PRECEDING")?;
        let mut end = FrameBound::CurrentRow;
        if has_end {
            self.expect("AND")?;
            end = self.frame_bound("FOLLOWING")?;
        }
        let side = |bound: &FrameBound, unbounded| match bound {
            FrameBound::Unbounded => unbounded,
            FrameBound::Preceding(_) => -1,
            FrameBound::CurrentRow => 0,
            FrameBound::Following(_) => 1,
        };
        if side(&start, -1) > side(&end, 1) {
            return Err(error!(Parser, "a frame cannot end before it starts").at(self.since(first)));
        }
        let exclusion = if !self.eat("EXCLUDE") || self.eat_all(&["NO", "OTHERS"]) {
            FrameExclusion::NoOthers
        } else if self.eat_all(&["CURRENT", "ROW"]) {
            FrameExclusion::CurrentRow
        } else {
            self.eat_one(&[("GROUP", FrameExclusion::Group), ("TIES", FrameExclusion::Ties)])
                .ok_or_else(|| self.unexpected("CURRENT ROW, GROUP, TIES or NO OTHERS"))?
        };
        Ok(Frame { unit, start, end, exclusion })
    }

    /// `open_side` is the only word that may follow UNBOUNDED here.
    fn frame_bound(&mut self, open_side: &str) -> Result<FrameBound> {
        if self.eat("UNBOUNDED") {
            return self.expect(open_side).map(|()| FrameBound::Unbounded);
        }
        if self.eat_all(&["CURRENT", "ROW"]) {
            return Ok(FrameBound::CurrentRow);
        }
        let distance = self.expr()?;
        match self.eat_one(&[("PRECEDING", true), ("FOLLOWING", false)]) {
            Some(true) => Ok(FrameBound::Preceding(distance)),
            Some(false) => Ok(FrameBound::Following(distance)),
            None => Err(self.unexpected("PRECEDING or FOLLOWING")),
        }
    }

    /// A word and a parenthesis that start something other than a plain call.
    pub(super) fn special_call(&mut self, start: Span) -> Result<Option<ExprKind>> {
        let name = self.peek();
        let inside: fn(&mut Self, &str, Span) -> Result<ExprKind> = match name {
            "CAST" | "TRY_CAST" => Self::cast,
            "EXTRACT" => Self::extract,
            "SUBSTRING" | "OVERLAY" => Self::substring,
            "POSITION" => Self::position,
            "TRIM" => Self::trim,
            "COLUMNS" => |parser, _, _| Ok(ExprKind::Columns(Box::new(parser.expr()?))),
            "UNPACK" => |parser, _, _| Ok(ExprKind::Unpack(Box::new(parser.expr()?))),
            "EXISTS" | "ARRAY" => {
                self.advance();
                let kind = if name == "EXISTS" { ExprKind::Exists } else { ExprKind::ListOf };
                return Ok(Some(kind(self.subquery()?)));
            }
            _ => return Ok(None),
        };
        self.advance();
        self.parenthesized(|parser| inside(parser, name, start)).map(Some)
    }

    fn cast(&mut self, name: &str, _: Span) -> Result<ExprKind> {
        let input = Box::new(self.expr()?);
        self.expect("AS")?;
        Ok(ExprKind::Cast { input, ty: self.type_name()?, is_try: name == "TRY_CAST" })
    }

    fn extract(&mut self, _: &str, start: Span) -> Result<ExprKind> {
        let word = self.peek();
        let part = self.label()?;
        let text = if interval_unit(word).is_some() { word } else { &part.text };
        self.expect("FROM")?;
        Ok(ExprKind::call("date_part", [ExprKind::string(text).at(part.span), self.expr()?], start))
    }

    /// `text [PLACING new] [FROM start] [FOR length]`, or plain arguments.
    fn substring(&mut self, name: &str, start: Span) -> Result<ExprKind> {
        let mut arguments = self.list(Self::expr)?;
        arguments.extend(self.after("PLACING", Self::expr)?);
        let from = self.after("FROM", Self::expr)?;
        let length = self.after("FOR", Self::expr)?;
        let first = || ExprKind::Literal(Literal::Number("1".into())).at(start);
        arguments.extend(from.or_else(|| length.is_some().then(first)));
        arguments.extend(length);
        Ok(ExprKind::call(&name.to_ascii_lowercase(), arguments, start))
    }

    fn position(&mut self, name: &str, start: Span) -> Result<ExprKind> {
        let sought = self.expr_above(Precedence::Test)?;
        self.expect("IN")?;
        Ok(ExprKind::call(&name.to_ascii_lowercase(), [self.expr()?, sought], start))
    }

    /// `[side] [characters] FROM text`, or plain arguments.
    fn trim(&mut self, _: &str, start: Span) -> Result<ExprKind> {
        let sides = [("LEADING", "ltrim"), ("TRAILING", "rtrim"), ("BOTH", "trim")];
        let name = self.eat_one(&sides).unwrap_or("trim");
        let mut arguments: Vec<Expr> = Vec::new();
        if self.peek() != "FROM" {
            arguments = self.list(Self::expr)?;
        }
        if self.eat("FROM") {
            if arguments.len() > 1 {
                return Err(error!(Parser, "TRIM takes one string of characters").at(start));
            }
            arguments.insert(0, self.expr()?);
        }
        Ok(ExprKind::call(name, arguments, start))
    }
}

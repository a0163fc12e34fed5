//! Where the files of a table, a partition or an index are.

use thalweg_plan::{Placement, Result, error};

use super::Parser;
use crate::ast::{Path, Statement};
use crate::{ObjectKind, PlacementChange};

impl Parser<'_> {
    /// Reads `WITH (locality = '...', location = '...')`, if it comes next.
    pub(super) fn placement(&mut self) -> Result<Placement> {
        let change = self.after("WITH", |parser| parser.placement_change(true))?;
        Ok(change.unwrap_or_default().applied_to(&Placement::default()))
    }

    /// Whether what follows the name in ALTER is about that.
    pub(super) fn starts_placing(&self, kind: ObjectKind) -> bool {
        let sets_options = matches!(self.peek(), "SET" | "RESET") && self.peek_at(1) == "(";
        match kind {
            ObjectKind::Table => sets_options || self.peek() == "PARTITION",
            _ => sets_options && kind == ObjectKind::Index,
        }
    }

    pub(super) fn place(
        &mut self,
        kind: ObjectKind,
        name: Path,
        if_exists: bool,
    ) -> Result<Statement> {
        let equation = |parser: &mut Self| {
            let column = parser.ident()?;
            parser.expect("=")?;
            Ok(Box::new((column, parser.expr()?)))
        };
        let partition = self.after("PARTITION", |parser| parser.parenthesized(equation))?;
        let sets = self.eat_one(&[("SET", true), ("RESET", false)]);
        let sets = sets.ok_or_else(|| self.unexpected("SET or RESET"))?;
        Ok(Statement::Place {
            kind,
            name,
            if_exists,
            partition,
            change: self.placement_change(sets)?,
        })
    }

    /// Without values the options are reset.
    fn placement_change(&mut self, has_values: bool) -> Result<PlacementChange> {
        let mut change = PlacementChange::default();
        self.parenthesized_list(|parser| {
            let name = parser.label()?;
            if !name.is("locality") && !name.is("location") {
                let error = error!(Parser, "there is no option \"{}\"", name.text).at(name.span);
                return Err(error.with_hint("the options are locality and location"));
            }
            if has_values {
                parser.expect("=")?;
            }
            let span = parser.span();
            let text = if has_values { parser.string()? } else { String::new() };
            let is_repeated = match name.is("locality") {
                true => {
                    let locality = text.parse().map_err(|it: thalweg_plan::Error| it.at(span))?;
                    change.locality.replace(locality).is_some()
                }
                false => change.location.replace((!text.is_empty()).then_some(text)).is_some(),
            };
            match is_repeated {
                true => Err(error!(Parser, "duplicate option \"{}\"", name.text).at(name.span)),
                false => Ok(()),
            }
        })?;
        Ok(change)
    }
}

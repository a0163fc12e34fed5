//! Writes a predicate as a condition that is exact, or at least loses no row.

use thalweg_plan::{Comparison, Fit, Scalar, ScalarId, Value};

use super::expression::{LARGEST_EXPRESSION, LONGEST_LIST, Writer, bound, compare, is_order};
use crate::definition::{Index, Term};
use crate::dialect::Dialect;
use crate::sql::{Sql, sql};

#[derive(Clone, Debug)]
pub struct Condition {
    pub sql: Sql,
    pub fit: Fit,
    /// Whether an index can find its rows.
    pub is_indexed: bool,
}

impl Condition {
    /// The rows whose `term` is among `values`, and perhaps others. For run-time filters.
    pub fn among(dialect: &dyn Dialect, term: &Term, values: &[Value]) -> Option<Condition> {
        let (form, ty) = (term.form.as_ref()?, &term.field.ty);
        if values.is_empty() || values.len() > LONGEST_LIST {
            return None;
        }
        let listed = values.iter().map(|value| bound(dialect, value, ty));
        let listed = listed.collect::<Option<Vec<_>>>()?.into_iter();
        let index = searchable(dialect, term, values);
        let sql = match index {
            Some(index) => sql!("({} IN ({}))", index.key, Sql::join(listed, ", ")),
            None => {
                let operands = listed.map(|value| dialect.operand(value, ty));
                sql!("({} IN ({}))", form.equal, Sql::join(operands, ", "))
            }
        };
        let exact = Condition { sql, fit: Fit::Superset, is_indexed: index.is_some() };
        Some(exact.or_any(term.stray.iter().cloned().collect()))
    }

    /// The rows whose `term` lies from `least` to `greatest`, and perhaps others.
    pub fn between(dialect: &dyn Dialect, term: &Term, ends: [Value; 2]) -> Option<Condition> {
        let index = term.index.as_ref().filter(|index| index.is_ordered);
        let end = |comparison, value: &Value| match &term.form {
            Some(form) => {
                let key = index.map_or(&form.order, |index| &index.key);
                Some(compare(dialect, comparison, key, &bound(dialect, value, &term.field.ty)?))
            }
            None => dialect.approximate(term, comparison, value),
        };
        let sql =
            sql!("({} AND {})", end(Comparison::GtEq, &ends[0])?, end(Comparison::LtEq, &ends[1])?);
        let within = Condition { sql, fit: Fit::Superset, is_indexed: index.is_some() };
        Some(within.or_any(term.stray.iter().cloned().collect()))
    }

    /// Also lets through the rows on which the source's answer cannot be trusted, so that the engine
    /// judges them, and reports a value of the wrong type.
    fn or_any(self, strays: Vec<Sql>) -> Condition {
        if strays.is_empty() {
            return self;
        }
        let sql = sql!("({} OR {})", self.sql, Sql::join(strays, " OR "));
        Condition { sql, fit: Fit::Superset, ..self }
    }
}

/// The index of `term`, if it can be searched for all of `values`.
fn searchable<'a>(dialect: &dyn Dialect, term: &'a Term, values: &[Value]) -> Option<&'a Index> {
    let index = term.index.as_ref()?;
    values.iter().all(|value| dialect.can_search(&index.collation, value)).then_some(index)
}

impl Writer<'_> {
    pub fn condition(&self, predicate: ScalarId) -> Option<Condition> {
        let Some(exact) = self.write(predicate) else { return self.superset(predicate) };
        let search = self.search(predicate);
        let is_indexed = search.is_some();
        let sql = match search {
            // As `name = 'oak' AND binary(name) = 'oak'`: the first finds, and the second decides.
            Some(search) if search != exact => sql!("({} AND {})", search, exact),
            _ => exact,
        };
        Some(Condition { sql, fit: Fit::Exact, is_indexed }.or_any(self.strays(predicate)))
    }

    /// A condition that an index serves, and that holds wherever `predicate` does.
    fn search(&self, predicate: ScalarId) -> Option<Sql> {
        let dialect = self.dialect;
        match &self.scalars[predicate] {
            &Scalar::Compare(comparison, left, right) => {
                let term = self.as_term(left)?;
                let serves = |index: &&Index| {
                    comparison == Comparison::Eq || is_order(comparison) && index.is_ordered
                };
                let index = term.index.as_ref().filter(serves)?;
                let value = self.scalars.as_literal(right)?;
                searchable(dialect, term, std::slice::from_ref(value))?;
                Some(compare(
                    dialect,
                    comparison,
                    &index.key,
                    &bound(dialect, value, &term.field.ty)?,
                ))
            }
            Scalar::In(input, list) => {
                let (term, values) = (self.as_term(*input)?, self.literals(list)?);
                let index = searchable(dialect, term, &values)?;
                let listed = values.iter().map(|value| bound(dialect, value, &term.field.ty));
                let listed = Sql::join(listed.collect::<Option<Vec<_>>>()?, ", ");
                Some(sql!("({} IN ({}))", index.key, listed))
            }
            Scalar::Or(operands) => {
                let searches = operands.iter().map(|&operand| self.search(operand));
                Some(sql!("({})", Sql::join(searches.collect::<Option<Vec<_>>>()?, " OR ")))
            }
            _ => None,
        }
    }

    /// A conjunct may be left out, but a disjunct may not, and nothing inexact may be negated.
    fn superset(&self, predicate: ScalarId) -> Option<Condition> {
        let (parts, separator): (Vec<Condition>, _) = match &self.scalars[predicate] {
            _ if self.scalars.size(predicate) > LARGEST_EXPRESSION => return None,
            Scalar::And(all) => {
                (all.iter().filter_map(|&it| self.condition(it)).collect(), " AND ")
            }
            Scalar::Or(any) => {
                (any.iter().map(|&it| self.condition(it)).collect::<Option<_>>()?, " OR ")
            }
            &Scalar::Compare(comparison, left, right) => {
                let (term, value) = (self.as_term(left)?, self.scalars.as_literal(right)?);
                let sql = self.dialect.approximate(term, comparison, value)?;
                return Some(Condition {
                    sql,
                    fit: Fit::Superset,
                    is_indexed: term.index.is_some(),
                });
            }
            _ => return None,
        };
        let is_indexed = parts.iter().map(|part| part.is_indexed).min()?;
        let sql = sql!("({})", Sql::join(parts.into_iter().map(|part| part.sql), separator));
        Some(Condition { sql, fit: Fit::Superset, is_indexed })
    }
}

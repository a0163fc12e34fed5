//! Joins two queries of one source into one.

use thalweg_plan::{Comparison, Fit, JoinKind, Scalar, ScalarId, Scanned};

use super::expression::{Writer, compare};
use super::work::MOST_FILTERS;
use super::{Condition, Finish, Origin, Select};
use crate::definition::Term;
use crate::sql::{Sql, sql};

/// Past this, the sources search join orders at random.
const MOST_TABLES: usize = 11;

impl Select {
    /// `scan` names the terms of `self` and then those of `right`.
    pub fn join(
        &self,
        scan: Scanned<'_>,
        kind: JoinKind,
        right: &Select,
        on: &[ScalarId],
        rows: f64,
    ) -> Option<Select> {
        let ((left_tables, before), (right_tables, added)) = (self.tables()?, right.tables()?);
        let mut terms = self.terms.clone();
        terms.extend(right.terms.iter().map(|term| term.after_tables(before)));

        let writer = Writer::new(self.dialect, scan, &terms);
        let exact = |&it: &ScalarId| writer.condition(it).filter(|it| it.fit == Fit::Exact);
        let mut conditions: Vec<_> =
            on.iter().map(|it| Some(exact(it)?.sql)).collect::<Option<_>>()?;
        conditions.extend(right.filters.iter().map(|filter| filter.sql.after_tables(before)));
        let keys: Vec<_> = on.iter().filter_map(|&it| self.join_key(scan, &terms, it)).collect();
        let work = self.join_work(kind, right, &keys, rows)?;
        conditions.extend(keys.iter().filter_map(|&[left, right]| self.search(left, right)));
        if before + added > MOST_TABLES || conditions.len() > MOST_FILTERS {
            return None;
        }

        let (on, right_tables) =
            (Sql::join(conditions, " AND "), right_tables.after_tables(before));
        let nested = sql!(if right_tables.has_join() { "({})" } else { "{}" }, right_tables);
        let mut filters = self.filters.clone();
        let sql = match kind {
            JoinKind::Inner => sql!("{} JOIN {} ON {}", left_tables, nested, on),
            JoinKind::Left if !right.has_computed_terms => {
                terms[self.terms.len()..].iter_mut().for_each(|term| term.never_null = false);
                sql!("{} LEFT JOIN {} ON {}", left_tables, nested, on)
            }
            JoinKind::Semi | JoinKind::Anti => {
                let exists = sql!("EXISTS (SELECT 1 FROM {} WHERE {})", right_tables, on);
                let sql = if kind == JoinKind::Semi { exists } else { sql!("NOT {}", exists) };
                filters.push(Condition { sql, fit: Fit::Exact, is_indexed: false });
                left_tables
            }
            _ => return None,
        };
        let joined = Select {
            dialect: self.dialect,
            from: Origin::Join { sql, tables: before + added },
            terms,
            has_computed_terms: self.has_computed_terms || right.has_computed_terms,
            filters,
            finish: Finish::AllRows,
            rows,
            work,
        };
        joined.is_small_enough().then_some(joined)
    }

    /// What stands in FROM, and the number of aliases that are taken.
    fn tables(&self) -> Option<(Sql, usize)> {
        match &self.from {
            Origin::Table(table) if self.is_open() => Some((Sql::aliased(table.name.sql()), 1)),
            Origin::Join { sql, tables } if self.is_open() => Some((sql.clone(), *tables)),
            _ => None,
        }
    }

    /// The left and the right term that `predicate` says are equal.
    fn join_key<'a>(
        &self,
        scan: Scanned<'_>,
        terms: &'a [Term],
        predicate: ScalarId,
    ) -> Option<[&'a Term; 2]> {
        let Scalar::Compare(Comparison::Eq, a, b) = scan.scalars[predicate] else { return None };
        let position = |mut side: ScalarId| {
            // A cast between integers leaves no trace in the SQL.
            if let Scalar::Cast(input) = scan.scalars[side]
                && scan.scalars.ty(side).is_integer()
            {
                side = input;
            }
            let column = scan.scalars.as_column(side)?;
            scan.columns.iter().find(|it| it.id == column).map(|it| it.position)
        };
        let (a, b) = (position(a)?, position(b)?);
        let (left, right) = (a.min(b), a.max(b));
        (left < self.terms.len() && right >= self.terms.len())
            .then_some([terms.get(left)?, terms.get(right)?])
    }

    /// The time of the source's best method. `None` if it has only nested loops.
    fn join_work(
        &self,
        kind: JoinKind,
        right: &Select,
        keys: &[[&Term; 2]],
        rows: f64,
    ) -> Option<f64> {
        let costs = self.dialect.costs();
        let seeking = |outer: &Select| outer.work + (outer.rows + rows) * costs.seek;
        let hashing = |cost| self.work + right.work + (self.rows + right.rows + rows) * cost;
        let methods = keys.iter().flat_map(|&[left_key, right_key]| {
            let shares_index = self.search(left_key, right_key).is_some();
            let is_found = |key: &Term| {
                let both = key.index.as_ref().zip(key.form.as_ref());
                shares_index || both.is_some_and(|(index, form)| index.key == form.equal)
            };
            [
                costs.hash_join.map(hashing),
                is_found(right_key).then(|| seeking(self)),
                (is_found(left_key) && kind == JoinKind::Inner).then(|| seeking(right)),
            ]
        });
        methods.flatten().reduce(f64::min)
    }

    /// An equality of two indexes' keys, where the exact equality cannot use them.
    fn search(&self, left: &Term, right: &Term) -> Option<Sql> {
        let (a, b) = (left.index.as_ref()?, right.index.as_ref()?);
        let is_needed = left.form.as_ref()?.equal != a.key && a.collation == b.collation;
        is_needed.then(|| compare(self.dialect, Comparison::Eq, &a.key, &b.key))
    }
}

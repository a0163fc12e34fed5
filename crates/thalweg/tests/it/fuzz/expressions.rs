//! Random expressions. A `depth` above zero allows subqueries.

use super::queries::{Column, Generator};
use super::schema::Type;

const COMPARISONS: &[&str] =
    &["=", "<", "<>", ">=", ">", "<=", "IS NOT DISTINCT FROM", "IS DISTINCT FROM"];

impl Generator<'_> {
    pub fn value(&mut self, ty: Type, scope: &[Column], depth: usize) -> String {
        match self.choices.below(16) {
            10 => ty.literal(self.choices),
            11 => format!("coalesce({}, {})", self.column(ty, scope), self.value(ty, scope, 0)),
            12 => {
                let (condition, result) = (self.predicate(scope, depth), self.value(ty, scope, 0));
                let otherwise =
                    if self.choices.one_in(2) { "NULL".into() } else { self.column(ty, scope) };
                format!("(CASE WHEN {condition} THEN {result} ELSE {otherwise} END)")
            }
            13 => self.computation(ty, scope, depth),
            14 if depth > 0 => {
                let query = self.query(&[ty], scope, depth - 1);
                format!("(SELECT c0 FROM ({query}) first_row ORDER BY c0 LIMIT 1)")
            }
            15 if depth > 0 => {
                let (source, own) = self.source(scope, depth - 1);
                let (aggregate, link) = (self.aggregate(ty, &own), self.link(&own, scope));
                format!("(SELECT {} FROM {source} WHERE {link})", aggregate.sql)
            }
            _ => self.column(ty, scope),
        }
    }

    fn computation(&mut self, ty: Type, scope: &[Column], depth: usize) -> String {
        let [a, b] = [self.column(ty, scope), self.value(ty, scope, 0)];
        match ty {
            Type::Integer => format!("({a} {} {b})", self.choices.pick(&["+", "-"])),
            Type::Decimal | Type::Double => format!("({a} + {b})"),
            Type::Text => format!("({a} || {b})"),
            Type::Date => format!("nullif({a}, {b})"),
            Type::Boolean => self.predicate(scope, depth),
        }
    }

    /// A column of this type, or a literal if there is none.
    fn column(&mut self, ty: Type, scope: &[Column]) -> String {
        let fitting: Vec<_> = scope.iter().filter(|column| column.ty == ty).cloned().collect();
        if fitting.is_empty() {
            ty.literal(self.choices)
        } else {
            self.favouring_keys(&fitting).sql
        }
    }

    /// A comparison of a column from each side, most often an equality.
    pub fn link(&mut self, left: &[Column], right: &[Column]) -> String {
        let is_shared = |column: &&Column| right.iter().any(|other| other.ty == column.ty);
        let shared: Vec<_> = left.iter().filter(is_shared).collect();
        if shared.is_empty() {
            return "true".into();
        }
        let column = self.choices.pick(&shared);
        let comparison = if self.choices.one_in(4) { self.choices.pick(COMPARISONS) } else { "=" };
        format!("({} {comparison} {})", column.sql, self.column(column.ty, right))
    }

    pub fn predicate(&mut self, scope: &[Column], depth: usize) -> String {
        if scope.is_empty() {
            return "true".into();
        }
        let Column { sql: tested, ty } = self.choices.pick(scope);
        let (comparison, not) = (self.choices.pick(COMPARISONS), self.choices.pick(&["", "NOT "]));
        let predicate = match self.choices.below(if depth > 0 { 19 } else { 12 }) {
            0 | 1 => format!("{tested} {comparison} {}", ty.literal(self.choices)),
            2 | 3 => format!("{tested} {comparison} {}", self.value(ty, scope, 0)),
            4 => format!("{tested} IS {not}NULL"),
            5 => format!(
                "{tested} {not}IN ({}, {})",
                ty.literal(self.choices),
                self.value(ty, &[], 0)
            ),
            6 => format!("{} OR {}", self.predicate(scope, 0), self.predicate(scope, depth)),
            7 => format!("{not}({} AND {})", self.predicate(scope, 0), self.predicate(scope, 0)),
            8 => {
                let [shared, a, b] = [(); 3].map(|()| self.predicate(scope, 0));
                let other =
                    if self.choices.one_in(2) { self.predicate(scope, 0) } else { shared.clone() };
                format!("({shared} AND {a}) OR ({b} AND {other})")
            }
            9 => format!(
                "{} {comparison} {}",
                self.computation(ty, scope, 0),
                ty.literal(self.choices)
            ),
            10 | 11 => self.typed_predicate(&tested, ty, comparison),
            12 | 13 => format!("{not}EXISTS ({})", self.query(&[ty], scope, depth - 1)),
            14 | 15 => {
                let visible = if self.choices.one_in(2) { scope } else { &[] };
                format!("{tested} {not}IN ({})", self.query(&[ty], visible, depth - 1))
            }
            16 => {
                let (comparison, quantifier) =
                    (self.choices.pick(&COMPARISONS[..6]), self.choices.pick(&["ANY", "ALL"]));
                format!(
                    "{tested} {comparison} {quantifier} ({})",
                    self.query(&[ty], scope, depth - 1)
                )
            }
            17 => {
                let second = self.choices.pick(scope);
                let visible = if self.choices.one_in(3) { scope } else { &[] };
                let query = self.query(&[ty, second.ty], visible, depth - 1);
                format!("({tested}, {}) {not}IN ({query})", second.sql)
            }
            _ => format!("{tested} {comparison} {}", self.value(ty, scope, depth)),
        };
        format!("({predicate})")
    }

    /// Predicates that convert their column, or suit only one type.
    fn typed_predicate(&mut self, tested: &str, ty: Type, comparison: &str) -> String {
        let mut with =
            |values: &[&str]| format!("{tested} {comparison} {}", self.choices.pick(values));
        match ty {
            Type::Integer => with(&["1.5", "2.0", "3000000000", "-0.5", "1e0"]),
            Type::Decimal => with(&["1", "2.505", "-0.250", "100000"]),
            Type::Date => with(&[
                "TIMESTAMP '2031-05-06 00:00:00'",
                "TIMESTAMP '2031-05-06 12:00:00'",
                "TIMESTAMP '1969-12-31 12:00:00'",
            ]),
            Type::Double => with(&["0", "1"]),
            Type::Text => {
                let likes = ["x%", "x", "_", "%y", "x_", "x%y"];
                let regex = self.choices.pick(&["^x.*", "^xy?", "^x|1", "xy*", "^0[0-9]", "^xy$"]);
                match self.choices.below(4) {
                    0 | 1 => format!("{tested} LIKE '{}'", self.choices.pick(&likes)),
                    2 => format!("regexp_matches({tested}, '{regex}')"),
                    _ => format!("regexp_full_match({tested}, '{regex}')"),
                }
            }
            Type::Boolean => tested.into(),
        }
    }
}

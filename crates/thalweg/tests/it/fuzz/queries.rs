//! Random queries. Each has one right answer, up to the order of its rows, and none may fail.

use super::choices::Choices;
use super::schema::{TYPES, Type};

/// An expression that a query can use as it is.
#[derive(Clone)]
pub struct Column {
    pub sql: String,
    pub ty: Type,
}

pub struct Generator<'a> {
    pub choices: &'a mut Choices,
    aliases: usize,
    /// The CTEs in scope, with the types of their columns.
    pub ctes: Vec<(String, Vec<Type>)>,
}

/// The columns of a query that has these types and this alias.
pub fn columns_of(alias: &str, types: &[Type]) -> Vec<Column> {
    types.iter().zip(0..).map(|(&ty, at)| Column { sql: format!("{alias}.c{at}"), ty }).collect()
}

fn select_list(values: impl IntoIterator<Item = String>) -> String {
    values
        .into_iter()
        .zip(0..)
        .map(|(value, at)| format!("{value} AS c{at}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn list(columns: &[Column]) -> String {
    columns.iter().map(|column| &*column.sql).collect::<Vec<_>>().join(", ")
}

impl<'a> Generator<'a> {
    pub fn new(choices: &'a mut Choices) -> Generator<'a> {
        Generator { choices, aliases: 0, ctes: Vec::new() }
    }

    pub fn types(&mut self) -> Vec<Type> {
        (0..=self.choices.below(3)).map(|_| self.choices.pick(TYPES)).collect()
    }

    /// A query that returns `types`, as columns `c0`, `c1` and so on, and may read `outer`.
    pub fn query(&mut self, types: &[Type], outer: &[Column], depth: usize) -> String {
        let deeper = depth.saturating_sub(1);
        match self.choices.below(if depth == 0 { 8 } else { 14 }) {
            0..=3 => self.select("", types, outer, depth),
            4 => self.select("DISTINCT ", types, outer, depth),
            5..=7 => self.grouped(types, outer, depth),
            8 => {
                let operator = self.choices.pick(&[
                    "UNION ALL",
                    "UNION",
                    "UNION ALL",
                    "EXCEPT",
                    "INTERSECT",
                    "EXCEPT ALL",
                    "INTERSECT ALL",
                ]);
                let [left, right] = [(); 2].map(|()| self.query(types, outer, deeper));
                format!("({left}) {operator} ({right})")
            }
            9 | 10 => self.limited(types, outer, deeper),
            11 => self.windowed(types, outer, deeper),
            _ => self.with(types, outer, deeper),
        }
    }

    fn select(&mut self, distinct: &str, types: &[Type], outer: &[Column], depth: usize) -> String {
        let (source, own) = self.filtered_source(outer, depth);
        let scope = self.scope(&own, outer);
        let values = types.iter().map(|&ty| self.value(ty, &scope, depth)).collect::<Vec<_>>();
        format!("SELECT {distinct}{} FROM {source}", select_list(values))
    }

    pub fn grouped(&mut self, types: &[Type], outer: &[Column], depth: usize) -> String {
        let (source, own) = self.filtered_source(outer, depth);
        let keys: Vec<_> = (0..self.choices.below(4)).map(|_| self.favouring_keys(&own)).collect();
        let mut visible = keys.clone();
        visible.extend(types.iter().chain(&[Type::Integer]).map(|&ty| self.aggregate(ty, &own)));
        // Only an aggregate makes a query with no GROUP BY a grouped one.
        let first = keys.is_empty().then(|| visible[0].sql.clone());
        let others = types[first.iter().len()..].iter().map(|&ty| self.value(ty, &visible, 0));
        let values = select_list(first.into_iter().chain(others.collect::<Vec<_>>()));
        let grouping = match self.choices.below(8) {
            _ if keys.is_empty() => String::new(),
            6 => format!(" GROUP BY ROLLUP ({})", list(&keys)),
            7 => format!(" GROUP BY GROUPING SETS (({}), ({}))", list(&keys), list(&keys[1..])),
            _ => format!(" GROUP BY {}", list(&keys)),
        };
        let scope = self.scope(&visible, outer);
        let having = if self.choices.one_in(3) {
            format!(" HAVING {}", self.predicate(&scope, 0))
        } else {
            String::new()
        };
        format!("SELECT {values} FROM {source}{grouping}{having}")
    }

    pub fn aggregate(&mut self, ty: Type, own: &[Column]) -> Column {
        let of_type: Vec<_> = own.iter().filter(|column| column.ty == ty).cloned().collect();
        let functions: &[&str] = match ty {
            Type::Integer => {
                &["count(", "sum(", "min(", "max(", "count(DISTINCT ", "sum(DISTINCT "]
            }
            Type::Double | Type::Decimal => &["min(", "max(", "sum("],
            _ => &["min(", "max("],
        };
        let call = match ty {
            Type::Integer if of_type.is_empty() || self.choices.one_in(4) => "count(*)".into(),
            _ if of_type.is_empty() => {
                return Column {
                    sql: format!("(CASE WHEN count(*) > 1 THEN {} END)", ty.literal(self.choices)),
                    ty,
                };
            }
            _ => {
                let (function, mut value) =
                    (self.choices.pick(functions), self.choices.pick(&of_type).sql);
                if self.choices.one_in(8) {
                    value = format!("CASE WHEN {} THEN {value} END", self.predicate(own, 0));
                } else if ty == Type::Integer && self.choices.one_in(6) {
                    value = format!("{value} {}", self.choices.pick(&["+ 1", "- 2"]));
                }
                format!("{function}{value})")
            }
        };
        let filter = if self.choices.one_in(8) {
            format!(" FILTER (WHERE {})", self.predicate(own, 0))
        } else {
            String::new()
        };
        Column { sql: format!("{call}{filter}"), ty }
    }

    fn limited(&mut self, types: &[Type], outer: &[Column], depth: usize) -> String {
        let (source, own) = self.subquery(types, outer, depth);
        let (ordering, limit) = (self.ordering(&own), self.choices.pick(&[1, 2, 3, 5, 0]));
        format!(
            "SELECT * FROM {source} ORDER BY {ordering} LIMIT {limit} OFFSET {}",
            self.choices.pick(&[0, 0, 1, 2])
        )
    }

    fn windowed(&mut self, types: &[Type], outer: &[Column], depth: usize) -> String {
        let inner = [&[Type::Integer], types].concat();
        let (source, own) = self.subquery(&inner, outer, depth);
        let call = self.choices.pick(&["row_number()", "rank()", "count(*)", "sum(c0)", "max(c0)"]);
        let partition = if self.choices.one_in(4) {
            String::new()
        } else {
            format!("PARTITION BY {} ", self.choices.pick(&own).sql)
        };
        let is_ordered = call.starts_with('r') || self.choices.one_in(2);
        let ordering =
            if is_ordered { format!("ORDER BY {}", self.ordering(&own)) } else { String::new() };
        let alias = self.alias();
        let scope = columns_of(&alias, &[&inner[..], &[Type::Integer]].concat());
        let values =
            select_list(types.iter().map(|&ty| self.value(ty, &scope, 0)).collect::<Vec<_>>());
        let filter = match self.choices.below(3) {
            0 => "true".into(),
            1 => format!("{} <= {}", scope[inner.len()].sql, 1 + self.choices.below(2)),
            _ => self.predicate(&scope, 0),
        };
        let window = format!("{call} OVER ({partition}{ordering}) AS c{}", inner.len());
        format!("SELECT {values} FROM (SELECT *, {window} FROM {source}) {alias} WHERE {filter}")
    }

    /// An order by all columns, so that only equal rows tie.
    fn ordering(&mut self, columns: &[Column]) -> String {
        let key = |column: &Column| {
            format!("{}{}", column.sql, self.choices.pick(&["", " DESC", " NULLS FIRST"]))
        };
        columns.iter().map(key).collect::<Vec<_>>().join(", ")
    }

    fn with(&mut self, types: &[Type], outer: &[Column], depth: usize) -> String {
        let name = self.alias();
        let (own_types, head) = if self.choices.one_in(5) {
            let first = self.query(&[Type::Integer], outer, depth);
            let (union, last) =
                (self.choices.pick(&["UNION", "UNION ALL"]), self.value(Type::Integer, outer, 0));
            let step =
                format!("SELECT c0 + 1 FROM {name} WHERE c0 BETWEEN 0 AND 3 AND c0 <> {last}");
            (vec![Type::Integer], format!("RECURSIVE {name} AS (({first}) {union} {step})"))
        } else {
            let (own_types, hint) = (self.types(), self.choices.pick(&["", "", "MATERIALIZED "]));
            let definition = self.query(&own_types, outer, depth);
            (own_types, format!("{name} AS {hint}({definition})"))
        };
        self.ctes.push((name, own_types));
        let (body, _) = self.subquery(types, outer, depth + 1);
        self.ctes.pop();
        format!("WITH {head} SELECT * FROM {body}")
    }

    pub fn subquery(
        &mut self,
        types: &[Type],
        outer: &[Column],
        depth: usize,
    ) -> (String, Vec<Column>) {
        let (query, alias) = (self.query(types, outer, depth), self.alias());
        (format!("({query}) {alias}"), columns_of(&alias, types))
    }

    fn filtered_source(&mut self, outer: &[Column], depth: usize) -> (String, Vec<Column>) {
        let (source, own) = self.source(outer, depth);
        let scope = [&own[..], outer].concat();
        let mut predicates: Vec<_> = (0..self.choices.pick(&[0, 0, 1, 1, 2]))
            .map(|_| self.predicate(&scope, depth))
            .collect();
        if !outer.is_empty() && !self.choices.one_in(3) {
            predicates.push(self.link(&own, outer));
        }
        (
            if predicates.is_empty() {
                source
            } else {
                format!("{source} WHERE {}", predicates.join(" AND "))
            },
            own,
        )
    }

    /// Any of `columns`, but often one that may be a key, as most rewrites turn on those.
    pub fn favouring_keys(&mut self, columns: &[Column]) -> Column {
        let keys: Vec<_> = columns.iter().filter(|it| it.sql.ends_with(".k")).cloned().collect();
        let is_key = !keys.is_empty() && self.choices.one_in(3);
        self.choices.pick(if is_key { &keys } else { columns })
    }

    /// `own`, and now and then `outer` too.
    pub fn scope(&mut self, own: &[Column], outer: &[Column]) -> Vec<Column> {
        if self.choices.one_in(4) { [own, outer].concat() } else { own.to_vec() }
    }

    pub fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("x{}", self.aliases)
    }
}

//! Queries as text, for the names of columns that hold a subquery.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use thalweg_plan::with_stack;

use super::print_expr::clause;
use super::*;

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let recurs = self.with.iter().any(|cte| cte.recursive);
        clause(if recurs { "WITH RECURSIVE " } else { "WITH " }, &self.with, " ").fmt(f)?;
        with_stack(|| self.body.fmt(f))?;
        self.modifiers.fmt(f)
    }
}

impl Display for Modifiers {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.order_by {
            OrderBy::None => {}
            OrderBy::All(direction) => write!(f, " ORDER BY COLUMNS(*){direction}")?,
            OrderBy::Terms(terms) => clause(" ORDER BY ", terms, "").fmt(f)?,
        }
        clause(" LIMIT ", self.limit.as_slice(), "").fmt(f)?;
        clause(" OFFSET ", self.offset.as_slice(), "").fmt(f)
    }
}

impl Display for Cte {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Cte { name, columns, query, .. } = self;
        let hint = match self.materialized {
            Some(true) => "MATERIALIZED ",
            Some(false) => "NOT MATERIALIZED ",
            None => "",
        };
        write!(f, "{name}{} AS {hint}({query})", clause(" (", columns, ")"))
    }
}

impl Display for Limit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Limit::Rows(count) => count.fmt(f),
            Limit::Percent(share) => write!(f, "({share}) %"),
        }
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Body::Select(select) => select.fmt(f),
            Body::Values(rows) => {
                let rows = rows.iter().map(|row| clause("(", row, ")")).format(", ");
                write!(f, "SELECT * FROM (VALUES {rows}) AS valueslist")
            }
            Body::SetOp(SetOperator { op, all, by_name }, inputs) => {
                let op = format!("{op:?}").to_uppercase();
                let all = if *all { " ALL" } else { "" };
                let by_name = if *by_name { " BY NAME" } else { "" };
                write!(f, "({})", inputs.iter().format(&format!(") {op}{all}{by_name} (")))
            }
            Body::Nested(query) => write!(f, "({query})"),
            Body::Describe(query) => write!(f, "DESCRIBE ({query})"),
            Body::Summarize(query) => write!(f, "SUMMARIZE ({query})"),
        }
    }
}

impl Display for Select {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.distinct {
            Distinct::No => f.write_str("SELECT ")?,
            Distinct::Rows => f.write_str("SELECT DISTINCT ")?,
            Distinct::On(keys) => clause("SELECT DISTINCT ON (", keys, ") ").fmt(f)?,
        }
        clause("", &self.items, "").fmt(f)?;
        if !self.from.is_empty() {
            write!(f, " FROM {}", self.from.iter().format(" , "))?;
        }
        clause(" WHERE ", self.filter.as_slice(), "").fmt(f)?;
        match &self.group_by {
            GroupBy::None => {}
            GroupBy::All => f.write_str(" GROUP BY ALL")?,
            GroupBy::Terms(terms) => clause(" GROUP BY ", terms, "").fmt(f)?,
        }
        clause(" HAVING ", self.having.as_slice(), "").fmt(f)?;
        clause(" QUALIFY ", self.qualify.as_slice(), "").fmt(f)?;
        clause(" USING SAMPLE ", self.sample.as_slice(), "").fmt(f)
    }
}

impl Display for SelectItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.expr, clause(" AS ", self.alias.as_slice(), ""))
    }
}

impl Display for GroupTerm {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let lists =
            |lists: &[Vec<Expr>]| lists.iter().map(|keys| clause("(", keys, ")")).join(", ");
        match self {
            GroupTerm::Keys(keys) if keys.len() == 1 => keys[0].fmt(f),
            GroupTerm::Keys(keys) => write!(f, "({})", keys.iter().format(", ")),
            GroupTerm::Rollup(keys) => write!(f, "ROLLUP ({})", lists(keys)),
            GroupTerm::Cube(keys) => write!(f, "CUBE ({})", lists(keys)),
            GroupTerm::Sets(sets) => with_stack(|| clause("GROUPING SETS (", sets, ")").fmt(f)),
        }
    }
}

impl Display for Sample {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.size, clause(" REPEATABLE (", self.seed.as_slice(), ")"))
    }
}

impl Display for TableRef {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        with_stack(|| self.source.fmt(f))?;
        if let Some(Alias { name, columns }) = &self.alias {
            write!(f, " AS {name}{}", clause("(", columns, ")"))?;
        }
        clause(" TABLESAMPLE ", self.sample.as_slice(), "").fmt(f)
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Source::Named(name) => name.fmt(f),
            Source::Indexed(name, index) => write!(f, "{name}@{index}"),
            Source::Past { name, is_version, moment } => {
                let unit = if *is_version { "VERSION" } else { "TIMESTAMP" };
                write!(f, "{name} AT ({unit} => {moment})")
            }
            Source::Function { name, arguments, .. } => {
                write!(f, "{name}({})", arguments.iter().format(", "))
            }
            Source::Subquery(query) => write!(f, "({query})"),
            Source::Joins(first, joins) => write!(f, "({first} {})", joins.iter().format(" ")),
            Source::Pivot(pivot) => {
                let keys = pivot.on.iter().flat_map(|key| &key.exprs).format(", ");
                let using = clause(" USING ", &pivot.aggregates, "");
                write!(f, "(PIVOT {} ON {keys}{using})", pivot.source)
            }
            Source::Unpivot(unpivot) => {
                write!(f, "(UNPIVOT {}{})", unpivot.source, clause(" ON ", &unpivot.on, ""))
            }
        }
    }
}

impl Display for Join {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let asof = if self.is_asof { "ASOF " } else { "" };
        let join = format!("{asof}{:?} JOIN", self.kind).to_uppercase();
        let right = &self.right;
        match &self.condition {
            JoinCondition::None => write!(f, "{join} {right}"),
            JoinCondition::Natural => write!(f, "NATURAL {join} {right}"),
            JoinCondition::On(condition) => write!(f, "{join} {right} ON ({condition})"),
            JoinCondition::Using(names) => {
                write!(f, "{join} {right}{}", clause(" USING (", names, ")"))
            }
        }
    }
}

//! Queries. Lists of joins and of united queries are flat, so that a long one is not a deep tree.

use std::sync::Arc;

use thalweg_plan::physical::JoinMethod;
use thalweg_plan::{SetOp, Span};

use super::{Argument, Direction, Expr, ExprKind, Ident, OrderTerm, Path, Window};

#[derive(Clone, Debug)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: Body,
    pub modifiers: Modifiers,
    pub span: Span,
}

/// The clauses that may follow any query.
#[derive(Clone, Debug, Default)]
pub struct Modifiers {
    pub order_by: OrderBy,
    pub limit: Option<Limit>,
    pub offset: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Cte {
    pub name: Ident,
    pub columns: Vec<Ident>,
    /// Whether it may refer to itself.
    pub recursive: bool,
    pub materialized: Option<bool>,
    pub query: Query,
}

#[derive(Clone, Debug)]
pub enum Body {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    /// A union has two inputs or more, the others exactly two.
    SetOp(SetOperator, Vec<Query>),
    /// A query in parentheses that has clauses of its own.
    Nested(Box<Query>),
    Describe(Box<Query>),
    Summarize(Box<Query>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetOperator {
    pub op: SetOp,
    pub all: bool,
    pub by_name: bool,
}

#[derive(Clone, Debug, Default)]
pub enum OrderBy {
    #[default]
    None,
    All(Direction),
    Terms(Vec<OrderTerm>),
}

#[derive(Clone, Debug)]
pub enum Limit {
    Rows(Expr),
    Percent(Expr),
}

#[derive(Clone, Debug, Default)]
pub struct Select {
    /// The tables of `/*+ LEADING(...) */`.
    pub leading: Vec<Ident>,
    pub distinct: Distinct,
    pub items: Vec<SelectItem>,
    pub from: Vec<TableRef>,
    pub filter: Option<Expr>,
    pub group_by: GroupBy,
    pub having: Option<Expr>,
    pub windows: Arc<[(Ident, Window)]>,
    pub qualify: Option<Expr>,
    pub sample: Option<Sample>,
}

#[derive(Clone, Debug, Default)]
pub enum Distinct {
    #[default]
    No,
    Rows,
    On(Vec<Expr>),
}

#[derive(Clone, Debug)]
pub struct SelectItem {
    /// Shared, because the binder keeps it for other clauses to use by its alias.
    pub expr: Arc<Expr>,
    pub alias: Option<Ident>,
}

#[derive(Clone, Debug, Default)]
pub enum GroupBy {
    #[default]
    None,
    All,
    Terms(Vec<GroupTerm>),
}

#[derive(Clone, Debug)]
pub enum GroupTerm {
    /// One expression, or any number in parentheses.
    Keys(Vec<Expr>),
    Rollup(Vec<Vec<Expr>>),
    Cube(Vec<Vec<Expr>>),
    Sets(Vec<GroupTerm>),
}

#[derive(Clone, Debug)]
pub struct TableRef {
    pub source: Source,
    pub alias: Option<Alias>,
    pub sample: Option<Sample>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Alias {
    pub name: Ident,
    pub columns: Vec<Ident>,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// A table, a view, a CTE or a file.
    Named(Path),
    /// `table@index`.
    Indexed(Path, Ident),
    /// `table AT (VERSION => n)` or `table AT (TIMESTAMP => t)`.
    Past {
        name: Path,
        is_version: bool,
        moment: Box<Expr>,
    },
    Function {
        name: Path,
        arguments: Vec<Argument>,
        with_ordinality: bool,
    },
    Subquery(Arc<Query>),
    Joins(Box<TableRef>, Vec<Join>),
    Pivot(Box<Pivot>),
    Unpivot(Box<Unpivot>),
}

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub is_asof: bool,
    pub method: Option<(JoinMethod, Span)>,
    pub right: TableRef,
    pub condition: JoinCondition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
    Cross,
    Positional,
}

#[derive(Clone, Debug)]
pub enum JoinCondition {
    None,
    Natural,
    On(Expr),
    Using(Vec<Ident>),
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub size: Limit,
    /// Whether a percentage must be met exactly, and not just on average.
    pub is_exact: bool,
    pub seed: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Pivot {
    pub source: TableRef,
    pub on: Vec<PivotKey>,
    pub aggregates: Vec<SelectItem>,
    /// `None` groups by every column that the rest does not read.
    pub group_by: Option<Vec<Expr>>,
}

/// Expressions whose values become columns.
#[derive(Clone, Debug)]
pub struct PivotKey {
    pub exprs: Vec<Expr>,
    pub values: PivotValues,
}

#[derive(Clone, Debug)]
pub enum PivotValues {
    /// Those that occur in the source.
    Found,
    Listed(Vec<SelectItem>),
    Query(Arc<Query>),
}

#[derive(Clone, Debug)]
pub struct Unpivot {
    pub source: TableRef,
    /// Each becomes a row: an expression, or a tuple with one for each of `value_columns`.
    pub on: Vec<SelectItem>,
    pub name_column: Ident,
    pub value_columns: Vec<Ident>,
    pub keeps_nulls: bool,
}

impl Query {
    pub fn new(body: Body, span: Span) -> Query {
        Query { with: Vec::new(), body, modifiers: Modifiers::default(), span }
    }

    pub fn select(select: Select, span: Span) -> Query {
        Query::new(Body::Select(Box::new(select)), span)
    }

    /// `SELECT * FROM source`.
    pub fn all_of(source: Source, span: Span) -> Query {
        let (items, from) = (vec![SelectItem::star(span)], vec![source.at(span)]);
        Query::select(Select { items, from, ..Select::default() }, span)
    }

    /// Whether it has ORDER BY, LIMIT or OFFSET.
    pub fn has_modifiers(&self) -> bool {
        let Modifiers { order_by, limit, offset } = &self.modifiers;
        !matches!(order_by, OrderBy::None) || limit.is_some() || offset.is_some()
    }

    /// Whether it is its body and nothing more.
    pub fn is_bare(&self) -> bool {
        self.with.is_empty() && !self.has_modifiers()
    }
}

impl SelectItem {
    pub fn new(expr: Expr, alias: Option<Ident>) -> SelectItem {
        SelectItem { expr: Arc::new(expr), alias }
    }

    pub fn star(span: Span) -> SelectItem {
        SelectItem::new(ExprKind::Star(Box::default()).at(span), None)
    }

    /// The name of the column that it makes.
    pub fn name(&self) -> String {
        match (&self.alias, &self.expr.kind) {
            (Some(alias), _) => alias.text.clone(),
            (None, ExprKind::Name(path)) => path.last().text.clone(),
            (None, ExprKind::Resolved(name, _)) => name.clone(),
            _ => self.expr.to_string(),
        }
    }
}

impl Source {
    pub fn at(self, span: Span) -> TableRef {
        TableRef { source: self, alias: None, sample: None, span }
    }
}

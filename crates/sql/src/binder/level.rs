//! The state of one SELECT while its expressions are bound.
//!
//! Expressions are bound over the columns of FROM. A call of an aggregate, a window function or
//! UNNEST is set aside here, and a new column takes its place. The operators that compute those
//! columns are built once every clause is bound.

use std::sync::Arc;

use foldhash::HashMap;
use thalweg_plan::{ColumnId, ColumnSet, Result, ScalarId, Span};

use super::Binder;
use super::expr::{Operand, PendingAggregate, PendingUnnest, PendingWindow};
use super::query::Groups;
use super::scope::Scope;
use crate::ast::{Expr, Ident, SelectItem, Window};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clause {
    GroupBy,
    Select,
    Having,
    Qualify,
    OrderBy,
    /// Any other place, by name. Its expressions see single rows.
    Other(&'static str),
}

impl Clause {
    pub fn name(self) -> &'static str {
        match self {
            Clause::GroupBy => "GROUP BY",
            Clause::Select => "SELECT",
            Clause::Having => "HAVING",
            Clause::Qualify => "QUALIFY",
            Clause::OrderBy => "ORDER BY",
            Clause::Other(name) => name,
        }
    }

    pub fn sees_groups(self) -> bool {
        !matches!(self, Clause::GroupBy | Clause::Other(_))
    }
}

pub(super) struct Level {
    pub clause: Clause,
    /// Searched from the last. There are several only while FROM is bound.
    pub scopes: Vec<Scope>,
    /// The columns that FROM returns.
    pub input: ColumnSet,
    pub aliases: Vec<Alias>,
    /// Only items before this position lend their aliases, so that none can refer to itself.
    pub visible_items: usize,
    /// Whether an alias hides a column of its name that is no group key, as it does in HAVING.
    pub prefers_aliases: bool,
    pub named_windows: Arc<[(Ident, Window)]>,
    pub in_aggregate: bool,
    /// Where columns were named that must be group keys, should the query aggregate.
    pub references: Vec<(ColumnId, Span)>,
    pub groups: Groups,
    pub aggregates: Pending<PendingAggregate>,
    pub windows: Pending<PendingWindow>,
    pub unnests: Pending<PendingUnnest>,
}

/// The alias of a select item.
pub(super) struct Alias {
    pub name: String,
    pub item: usize,
    pub expr: Arc<Expr>,
    pub value: Option<Operand>,
}

/// Calls that are set aside, each with the column that stands for it. Equal calls share one.
pub(super) struct Pending<T> {
    pub columns: ColumnSet,
    by_call: HashMap<T, ColumnId>,
}

impl<T> Default for Pending<T> {
    fn default() -> Pending<T> {
        Pending { columns: ColumnSet::new(), by_call: HashMap::default() }
    }
}

impl<T: Eq + std::hash::Hash> Pending<T> {
    pub fn column(&mut self, call: T, new_column: impl FnOnce() -> ColumnId) -> ColumnId {
        let column = *self.by_call.entry(call).or_insert_with(new_column);
        self.columns.insert(column);
        column
    }

    /// The calls in the order that they were met.
    pub fn take(&mut self) -> Vec<(ColumnId, T)> {
        let mut calls: Vec<_> = self.by_call.drain().map(|(call, column)| (column, call)).collect();
        calls.sort_by_key(|(column, _)| *column);
        calls
    }
}

impl Level {
    pub fn new(clause: Clause) -> Level {
        Level {
            clause,
            scopes: Vec::new(),
            input: ColumnSet::new(),
            aliases: Vec::new(),
            visible_items: usize::MAX,
            prefers_aliases: false,
            named_windows: Arc::default(),
            in_aggregate: false,
            references: Vec::new(),
            groups: Groups::default(),
            aggregates: Pending::default(),
            windows: Pending::default(),
            unnests: Pending::default(),
        }
    }

    pub fn over(scope: Scope, clause: Clause) -> Level {
        let input = scope.columns.iter().map(|column| column.id).collect();
        Level { scopes: vec![scope], input, ..Level::new(clause) }
    }

    /// Whether the expression being bound has a value for each group, rather than for each row.
    pub fn sees_groups(&self) -> bool {
        self.clause.sees_groups() && !self.in_aggregate
    }

    pub fn aggregates(&self) -> bool {
        self.groups.is_requested || !self.aggregates.columns.is_empty()
    }

    pub fn declare_aliases(&mut self, items: &[SelectItem]) {
        for (item, SelectItem { expr, alias }) in items.iter().enumerate() {
            let name = alias.as_ref().map(|alias| alias.text.clone());
            self.aliases.extend(name.map(|name| Alias {
                name,
                item,
                expr: expr.clone(),
                value: None,
            }));
        }
    }

    /// The index of the last visible alias of this name.
    pub fn find_alias(&self, name: &Ident) -> Option<usize> {
        self.aliases
            .iter()
            .rposition(|alias| alias.item < self.visible_items && name.is(&alias.name))
    }
}

impl Binder<'_> {
    pub(super) fn level(&mut self) -> &mut Level {
        self.names.levels.last_mut().expect("expressions are bound within a level")
    }

    pub(super) fn innermost(&self) -> &Level {
        self.names.levels.last().expect("expressions are bound within a level")
    }

    pub(super) fn within<T>(
        &mut self,
        level: Level,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.names.levels.push(level);
        let bound = bind(self);
        self.names.levels.pop();
        bound
    }

    /// Binds with the columns of `scope` before all others.
    pub(super) fn seeing<T>(&mut self, scope: &mut Scope, bind: impl FnOnce(&mut Self) -> T) -> T {
        self.level().scopes.push(std::mem::take(scope));
        let bound = bind(self);
        *scope = self.level().scopes.pop().unwrap_or_default();
        bound
    }

    /// Binds as if the levels after the first `count` had not been entered.
    pub(super) fn at_level<T>(&mut self, count: usize, bind: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.names.levels.split_off(count);
        let bound = bind(self);
        self.names.levels.extend(inner);
        bound
    }

    pub(super) fn reads_any(&self, scalar: ScalarId, columns: &ColumnSet) -> bool {
        self.ir.scalars.columns(scalar).intersects(columns)
    }
}

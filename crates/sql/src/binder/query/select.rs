//! One SELECT, clause by clause.
//!
//! Its operators stand in this order: sample, WHERE, grouping, HAVING, windows, QUALIFY, UNNEST,
//! the select list, DISTINCT, ORDER BY and LIMIT.

use thalweg_plan::{ColumnSet, RelId, Result, ScalarId, SortKey, SortOrder, bail, error};

use crate::ast::{Distinct, Expr, ExprKind, GroupBy, Modifiers, Select, SelectItem};
use crate::binder::level::{Clause, Level};
use crate::binder::projection::Projection;
use crate::binder::scope::Input;
use crate::binder::types::check_unique;
use crate::binder::{Binder, Output};

/// A column of the result, before it is computed.
pub(super) struct Item {
    pub name: String,
    pub is_aliased: bool,
    pub value: ScalarId,
}

/// Which rows count as duplicates.
enum Duplicates {
    None,
    OfItems,
    OfKeys(Vec<ScalarId>),
}

impl Binder<'_> {
    pub(in crate::binder) fn select(
        &mut self,
        input: Input,
        select: &Select,
        modifiers: &Modifiers,
    ) -> Result<Output> {
        let Input { mut rel, scope } = input;
        if let Some(sample) = &select.sample {
            rel = self.sample(rel, sample)?;
        }
        check_unique(select.windows.iter().map(|(name, _)| name), "window")?;
        let named_windows = select.windows.clone();
        let level = Level { named_windows, ..Level::over(scope, Clause::Other("WHERE")) };
        let mut output = self.within(level, |binder| binder.clauses(rel, select, modifiers))?;
        output.rel = self.limit(output.rel, modifiers)?;
        let unchanged = Projection::over(output.rel);
        output.rel = unchanged.keeping(&mut self.ir, output.ids().into_iter().collect());
        Ok(output)
    }

    fn clauses(
        &mut self,
        mut rel: RelId,
        select: &Select,
        modifiers: &Modifiers,
    ) -> Result<Output> {
        let written = self.expand_items(&select.items)?;
        if written.is_empty() {
            bail!(Binder, "the select list has no columns");
        }
        self.level().declare_aliases(&written);
        if let Some(filter) = &select.filter {
            let predicate = self.expanded_condition(filter)?;
            rel = self.filter(rel, predicate);
        }

        self.level().clause = Clause::GroupBy;
        let known = self.group_by(&select.group_by, &written)?;
        rel = self.plan_key_unnests(rel)?;
        let has_keys = matches!(select.group_by, GroupBy::Terms(_));
        self.level().groups.is_requested = has_keys || select.having.is_some();
        self.level().clause = Clause::Select;
        let mut items = self.items(&written, known)?;
        if matches!(select.group_by, GroupBy::All) {
            self.group_by_all(&items);
        }
        let having = self.clause(Clause::Having, select.having.as_ref())?;
        let qualify = self.clause(Clause::Qualify, select.qualify.as_ref())?;
        self.level().clause = Clause::OrderBy;
        let mut ordering = self.order_by(&modifiers.order_by, &items)?;
        let mut duplicates = match &select.distinct {
            Distinct::No => Duplicates::None,
            Distinct::Rows => Duplicates::OfItems,
            Distinct::On(keys) => Duplicates::OfKeys(self.distinct_keys(keys, &items)?),
        };

        rel = self.plan_aggregates(rel);
        rel = self.filter_groups(rel, having)?;
        rel = self.plan_windows(rel)?;
        rel = self.filter_groups(rel, qualify)?;
        rel = self.plan_unnests(rel)?;
        let keys =
            if let Duplicates::OfKeys(keys) = &mut duplicates { &mut keys[..] } else { &mut [] };
        let values = items.iter_mut().map(|item| &mut item.value);
        for value in values.chain(ordering.iter_mut().map(|(key, _)| key)).chain(keys) {
            *value = self.per_group(*value)?;
        }
        self.result(rel, items, ordering, duplicates)
    }

    /// An UNNEST in GROUP BY runs first, and its result counts as a column of FROM.
    fn plan_key_unnests(&mut self, input: RelId) -> Result<RelId> {
        let rel = self.plan_unnests(input)?;
        let level = self.level();
        level.input.union_with(&std::mem::take(&mut level.unnests).columns);
        Ok(rel)
    }

    /// Binds the select list. `known` has the value of each item that GROUP BY has bound.
    fn items(&mut self, written: &[SelectItem], known: Vec<Option<ScalarId>>) -> Result<Vec<Item>> {
        let mut items = Vec::with_capacity(written.len());
        for (position, (item, known)) in written.iter().zip(known).enumerate() {
            self.level().visible_items = position;
            let is_aliased = item.alias.is_some();
            let unnest =
                item.expr.as_call().filter(|call| call.is("unnest") && !call.has_modifiers());
            if let (Some(call), None) = (unnest, known) {
                let parts = self.nested(item.expr.span, |binder| binder.unnest(call))?;
                let name = |field: Option<String>| field.unwrap_or_else(|| item.name());
                items.extend(parts.into_iter().map(|(field, value)| Item {
                    name: name(field),
                    is_aliased,
                    value,
                }));
                continue;
            }
            let value = known.map_or_else(|| self.expr(&item.expr), Ok)?;
            items.push(Item { name: self.item_name(item, value), is_aliased, value });
        }
        self.level().visible_items = usize::MAX;
        Ok(items)
    }

    fn item_name(&mut self, item: &SelectItem, value: ScalarId) -> String {
        if item.alias.is_some() || matches!(item.expr.kind, ExprKind::Resolved(..)) {
            return item.name();
        }
        if !self.level().named_windows.is_empty() && !matches!(item.expr.kind, ExprKind::Name(_)) {
            let mut expr = Expr::clone(&item.expr);
            self.spell_out_windows(&mut expr);
            return SelectItem::new(expr, None).name();
        }
        // A column keeps the letter case of its definition.
        let name = item.name();
        let Some(id) = self.ir.scalars.as_column(value) else { return name };
        let is_position = matches!(item.expr.kind, ExprKind::Position(_));
        let mut columns = self.level().scopes.iter().flat_map(|scope| &scope.columns);
        let defined = columns.find(|column| {
            column.id == id && (is_position || column.name.eq_ignore_ascii_case(&name))
        });
        defined.map_or(name, |column| column.name.clone())
    }

    /// Binds HAVING or QUALIFY.
    fn clause(&mut self, clause: Clause, condition: Option<&Expr>) -> Result<Option<ScalarId>> {
        let Some(condition) = condition else { return Ok(None) };
        self.level().clause = clause;
        self.level().prefers_aliases = clause == Clause::Having;
        let predicate = self.expanded_condition(condition);
        self.level().prefers_aliases = false;
        let predicate = predicate?;
        let Level { windows, unnests, .. } = self.innermost();
        let fault = match clause {
            _ if self.reads_any(predicate, &unnests.columns) => "cannot use the result of UNNEST",
            Clause::Having if self.reads_any(predicate, &windows.columns) => {
                "cannot contain window functions"
            }
            Clause::Qualify if windows.columns.is_empty() => {
                "needs a window function, here or in SELECT"
            }
            _ => return Ok(Some(predicate)),
        };
        Err(error!(Binder, "{} {fault}", clause.name()).at(condition.span))
    }

    fn filter_groups(&mut self, input: RelId, predicate: Option<ScalarId>) -> Result<RelId> {
        let Some(predicate) = predicate else { return Ok(input) };
        let predicate = self.per_group(predicate)?;
        Ok(self.filter(input, predicate))
    }

    /// Computes the items, removes duplicates and sorts. The sort's keys stay among the columns.
    fn result(
        &mut self,
        input: RelId,
        items: Vec<Item>,
        ordering: Vec<(ScalarId, SortOrder)>,
        duplicates: Duplicates,
    ) -> Result<Output> {
        let mut projection = Projection::over(input);
        let columns =
            projection.columns(&mut self.ir, items.into_iter().map(|item| (item.name, item.value)));
        let mut column = |value| projection.column(&mut self.ir, "key", value);
        let ordering: Vec<_> = ordering
            .into_iter()
            .map(|(key, order)| SortKey { column: column(key), order })
            .collect();
        let shown: ColumnSet = columns.iter().map(|(_, id)| *id).collect();
        let keys = match duplicates {
            Duplicates::None => None,
            Duplicates::OfItems => Some(shown.clone()),
            Duplicates::OfKeys(keys) => Some(keys.into_iter().map(column).collect()),
        };
        let mut needed = shown;
        needed.extend(
            ordering.iter().map(|key| key.column).chain(keys.iter().flat_map(ColumnSet::iter)),
        );
        let rel = projection.keeping(&mut self.ir, needed.clone());
        let rel = match keys {
            None => rel,
            Some(keys) if keys == needed => self.distinct(rel, keys),
            Some(keys) => self.first_of_each(rel, keys, ordering.clone())?,
        };
        Ok(Output { rel: self.sort(rel, ordering), columns })
    }
}

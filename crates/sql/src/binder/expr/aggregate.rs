//! Calls of aggregate functions.

use std::sync::Arc;

use thalweg_plan::{
    AggregateCall, ColumnId, DataType, Result, ScalarId, SortKey, SortOrder, Value, bail, error,
};

use super::Operand;
use crate::ast::{Call, Direction, ExprKind, OrderTerm};
use crate::binder::{Binder, unsupported};

/// An [`AggregateCall`] whose inputs are still expressions.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::binder) struct PendingAggregate {
    name: Arc<str>,
    arguments: Vec<ScalarId>,
    parameters: Vec<Value>,
    distinct: bool,
    filter: Option<ScalarId>,
    ordering: Vec<(ScalarId, SortOrder)>,
}

impl PendingAggregate {
    pub fn inputs(&mut self) -> impl Iterator<Item = &mut ScalarId> {
        let ordering = self.ordering.iter_mut().map(|(key, _)| key);
        self.arguments.iter_mut().chain(&mut self.filter).chain(ordering)
    }

    pub fn lower(self, mut column: impl FnMut(ScalarId) -> ColumnId) -> AggregateCall {
        let PendingAggregate { name, arguments, parameters, distinct, filter, ordering } = self;
        let arguments = arguments.into_iter().map(&mut column).collect();
        let filter = filter.map(&mut column);
        let key = |(key, order)| SortKey { column: column(key), order };
        let ordering = ordering.into_iter().map(key).collect();
        AggregateCall { name, arguments, parameters, distinct, filter, ordering }
    }
}

impl From<Direction> for SortOrder {
    fn from(Direction { descending, nulls_first }: Direction) -> SortOrder {
        SortOrder { descending: descending == Some(true), nulls_first: nulls_first == Some(true) }
    }
}

impl Binder<'_> {
    pub(super) fn aggregate_call(&mut self, name: &str, call: &Call) -> Result<ScalarId> {
        if call.ignore_nulls.is_some() {
            bail!(Binder, "only a window function takes IGNORE NULLS or RESPECT NULLS");
        }
        let was_inside = std::mem::replace(&mut self.level().in_aggregate, true);
        let pending = self.pending_aggregate(name, call);
        self.level().in_aggregate = was_inside;
        let (mut pending, ty) = pending?;
        let inputs: Vec<_> = pending.inputs().map(|input| *input).collect();
        if inputs.iter().any(|&input| self.reads_lambda_parameter(input)) {
            return Err(unsupported("an aggregate of a lambda's parameter"));
        }

        // An aggregate belongs to the innermost query whose columns it reads.
        let levels = &self.names.levels;
        let reads = |columns| inputs.iter().any(|&input| self.reads_any(input, columns));
        let depth =
            levels.iter().rposition(|level| reads(&level.input) || reads(&level.groups.outputs));
        let depth = depth.unwrap_or(levels.len() - 1);
        let level = &levels[depth];
        if !level.clause.sees_groups() {
            bail!(Binder, "{} cannot contain aggregates", level.clause.name());
        } else if level.in_aggregate || reads(&level.aggregates.columns) {
            bail!(Binder, "aggregate calls cannot be nested");
        } else if reads(&level.windows.columns) || reads(&level.unnests.columns) {
            bail!(Binder, "an aggregate cannot contain a window function or UNNEST");
        }
        if reads(&level.groups.outputs) {
            self.at_level(depth + 1, |binder| {
                pending.inputs().for_each(|input| *input = binder.in_terms_of_rows(*input));
            });
        }
        let new_column = || self.ir.scalars.new_column(name, ty);
        let column = self.names.levels[depth].aggregates.column(pending, new_column);
        Ok(self.read(column))
    }

    /// Resolves a call, and returns it with the type of its result.
    pub(super) fn pending_aggregate(
        &mut self,
        name: &str,
        call: &Call,
    ) -> Result<(PendingAggregate, DataType)> {
        if let Some(name) = call.arguments.iter().find_map(|argument| argument.name.as_ref()) {
            return Err(error!(Binder, "an aggregate takes no named arguments").at(name.span));
        }
        let arguments = call.arguments.iter().map(|argument| &argument.value);
        let mut operands = match &call.arguments[..] {
            [only] if name == "count" && matches!(only.value.kind, ExprKind::Star(_)) => Vec::new(),
            _ => self.operands(arguments)?,
        };
        let mut ordering = self.sort_keys(&call.order_by)?;
        let name = match call.within_group {
            true => self.ordered_set(name, &mut operands, &mut ordering)?,
            false => name,
        };
        let described = self.arguments(&mut operands);
        let signature = self.context.functions.resolve_aggregate(name, &described)?;
        let function = signature.function;
        let typed = operands.iter().zip(&signature.arguments);
        let mut arguments: Vec<_> = typed.map(|(operand, ty)| self.cast(operand.id, ty)).collect();
        let constants = arguments.split_off(arguments.len() - function.parameter_count);
        let place = format!("the last argument of {name}");
        let parameters = constants.into_iter().map(|constant| self.evaluate(constant, &place));
        let parameters = parameters.collect::<Result<_>>()?;

        if call.distinct && arguments.is_empty() {
            bail!(Binder, "DISTINCT needs an argument");
        }
        let follows_arguments = |key: ScalarId| {
            let columns = self.ir.scalars.columns(key);
            operands.iter().any(|operand| {
                let column = self.ir.scalars.as_column(operand.id);
                key == operand.id || column.is_some_and(|only| columns.iter().eq([only]))
            })
        };
        if call.distinct && !ordering.iter().all(|(key, _)| follows_arguments(*key)) {
            bail!(Binder, "in a DISTINCT aggregate, ORDER BY can use only the arguments");
        }
        let filter = call.filter.as_ref().map(|filter| self.condition(filter)).transpose()?;
        let (name, distinct) = (function.name, call.distinct);
        let pending = PendingAggregate { name, arguments, parameters, distinct, filter, ordering };
        Ok((pending, signature.result))
    }

    pub(super) fn sort_keys(&mut self, terms: &[OrderTerm]) -> Result<Vec<(ScalarId, SortOrder)>> {
        terms.iter().map(|term| Ok((self.expr(&term.expr)?, term.direction.into()))).collect()
    }

    /// Makes the key of WITHIN GROUP the first argument, and returns the function that takes it so.
    fn ordered_set(
        &mut self,
        name: &str,
        operands: &mut Vec<Operand>,
        ordering: &mut Vec<(ScalarId, SortOrder)>,
    ) -> Result<&'static str> {
        let function = match name {
            "percentile_cont" | "quantile_cont" => "quantile_cont",
            "percentile_disc" | "quantile_disc" => "quantile_disc",
            "mode" => "mode",
            _ => bail!(Binder, "only percentile_cont, percentile_disc and mode take WITHIN GROUP"),
        };
        let [(key, order)] = ordering[..] else {
            bail!(Binder, "WITHIN GROUP takes exactly one expression to order by");
        };
        // Only `mode` needs its rows in order, to choose among values that tie.
        ordering.retain(|_| function == "mode");
        // A negative fraction counts from the top.
        if let (true, Some(fraction)) = (order.descending, operands.first_mut()) {
            *fraction = self.negate_each(fraction.id)?.into();
        }
        operands.insert(0, key.into());
        Ok(function)
    }
}

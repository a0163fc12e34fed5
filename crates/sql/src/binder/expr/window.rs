//! Calls of window functions, and the operators that compute them.

use foldhash::HashMap;
use thalweg_plan::{
    self as plan, ColumnId, ColumnSet, DataType, FrameExclusion, FrameUnit, Meeting, Rel, RelId,
    Result, ScalarId, SortKey, SortOrder, WindowCall, bail, error,
};

use super::PendingAggregate;
use crate::ast::{Call, Expr, ExprKind, Frame, FrameBound, Window};
use crate::binder::level::Clause;
use crate::binder::projection::Projection;
use crate::binder::{Binder, unsupported};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::binder) struct PendingWindow {
    call: PendingAggregate,
    partition: Vec<ScalarId>,
    ordering: Vec<(ScalarId, SortOrder)>,
    unit: FrameUnit,
    bounds: [PendingBound; 2],
    exclusion: FrameExclusion,
    ignore_nulls: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PendingBound {
    Unbounded,
    CurrentRow,
    Offset { value: ScalarId, precedes: bool },
}

impl PendingWindow {
    fn inputs(&mut self) -> impl Iterator<Item = &mut ScalarId> {
        let ordering = self.ordering.iter_mut().map(|(key, _)| key);
        self.call
            .inputs()
            .chain(&mut self.partition)
            .chain(ordering)
            .chain(offsets(&mut self.bounds))
    }

    fn lower(self, mut column: impl FnMut(ScalarId) -> ColumnId) -> (Layout, WindowCall) {
        let [start, end] = self.bounds.map(|bound| match bound {
            PendingBound::Unbounded => plan::FrameBound::Unbounded,
            PendingBound::CurrentRow => plan::FrameBound::CurrentRow,
            PendingBound::Offset { value, precedes: true } => {
                plan::FrameBound::Preceding(column(value))
            }
            PendingBound::Offset { value, .. } => plan::FrameBound::Following(column(value)),
        });
        let frame = plan::Frame { unit: self.unit, start, end, exclusion: self.exclusion };
        let call = self.call.lower(&mut column);
        let partition = self.partition.into_iter().map(&mut column).collect();
        let key = |(key, order)| SortKey { column: column(key), order };
        let ordering = self.ordering.into_iter().map(key).collect();
        ((partition, ordering), WindowCall { call, frame, ignore_nulls: self.ignore_nulls })
    }
}

/// A partition and an ordering. Calls that have the same share an operator.
type Layout = (ColumnSet, Vec<SortKey>);

fn offsets(bounds: &mut [PendingBound]) -> impl Iterator<Item = &mut ScalarId> {
    bounds.iter_mut().filter_map(|bound| match bound {
        PendingBound::Offset { value, .. } => Some(value),
        _ => None,
    })
}

impl Binder<'_> {
    pub(super) fn window_call(
        &mut self,
        name: &str,
        call: &Call,
        over: &Window,
    ) -> Result<ScalarId> {
        let clause = self.level().clause;
        if !clause.sees_groups() || clause == Clause::Having {
            bail!(Binder, "{} cannot contain window functions", clause.name());
        }
        let window = self.complete_window(over)?;
        let ignore_nulls = call.ignore_nulls == Some(true);
        // Over a window, the aggregates `first` and `last` are the faster window functions,
        // but only the aggregates can order or filter their frame.
        let is_plain = call.filter.is_none() && !call.distinct && call.order_by.is_empty();
        let name = match (name, is_plain) {
            ("first", true) => "first_value",
            ("last", true) => "last_value",
            ("first_value", false) => "first",
            ("last_value", false) => "last",
            (other, _) => other,
        };
        let skips_nulls = name.ends_with("_value") || matches!(name, "lag" | "lead");
        if ignore_nulls && !skips_nulls {
            return Err(unsupported(&format!("IGNORE NULLS in this call of {name}")));
        }
        let is_aggregate = self.context.functions.kind(name) != Some(plan::FunctionKind::Window);
        if !is_aggregate && !is_plain {
            return Err(unsupported(&format!("DISTINCT, FILTER or ORDER BY inside {name}")));
        }
        let (call, ty) = self.pending_aggregate(name, call)?;
        let partition =
            window.partition_by.iter().map(|key| self.expr(key)).collect::<Result<_>>()?;
        let mut pending = PendingWindow {
            call,
            partition,
            ordering: self.sort_keys(&window.order_by)?,
            unit: FrameUnit::Range,
            bounds: [PendingBound::Unbounded, PendingBound::CurrentRow],
            exclusion: FrameExclusion::NoOthers,
            ignore_nulls,
        };
        if let Some(frame) = &window.frame {
            self.frame(frame, &mut pending)?;
        }
        for &mut input in pending.inputs() {
            let level = self.innermost();
            if self.reads_any(input, &level.windows.columns) {
                bail!(Binder, "window function calls cannot be nested");
            } else if self.reads_any(input, &level.unnests.columns)
                || self.reads_lambda_parameter(input)
            {
                return Err(unsupported("a window function of UNNEST or of a lambda's parameter"));
            }
        }
        let new_column = self.ir.scalars.new_column(name, ty);
        let column = self.level().windows.column(pending, || new_column);
        Ok(self.read(column))
    }

    /// Replaces the names of windows by what they stand for, as a column's name shows them.
    pub(in crate::binder) fn spell_out_windows(&mut self, expr: &mut Expr) {
        expr.for_each_operand_mut(|operand| plan::with_stack(|| self.spell_out_windows(operand)));
        if let ExprKind::Call(call) = &mut expr.kind
            && let Some(window) = &mut call.over
            && let Ok(complete) = self.complete_window(window)
        {
            **window = complete;
        }
    }

    /// Adds to a window what it inherits from the named ones.
    fn complete_window(&mut self, window: &Window) -> Result<Window> {
        let named = self.level().named_windows.clone();
        let (mut window, mut earlier) = (window.clone(), &named[..]);
        while let Some(name) = window.base.take() {
            let Some(position) = earlier.iter().position(|(known, _)| name.is(&known.text)) else {
                let error = error!(Binder, "window \"{}\" does not exist", name.text).at(name.span);
                return Err(error.suggest(&name.text, earlier.iter().map(|(known, _)| &known.text)));
            };
            let base = earlier[position].1.clone();
            if !(base.partition_by.is_empty() || window.partition_by.is_empty())
                || !(base.order_by.is_empty() || window.order_by.is_empty())
                || (base.frame.is_some() && window.frame.is_some())
            {
                let error = error!(Binder, "cannot override a clause of window \"{}\"", name.text);
                return Err(error.at(name.span));
            }
            window.partition_by.extend(base.partition_by);
            window.order_by.extend(base.order_by);
            (window.frame, window.base) = (window.frame.or(base.frame), base.base);
            earlier = &earlier[..position];
        }
        Ok(window)
    }

    fn frame(&mut self, frame: &Frame, window: &mut PendingWindow) -> Result<()> {
        (window.unit, window.exclusion) = (frame.unit, frame.exclusion);
        for (side, bound) in [&frame.start, &frame.end].into_iter().enumerate() {
            window.bounds[side] = match bound {
                FrameBound::Unbounded => PendingBound::Unbounded,
                FrameBound::CurrentRow => PendingBound::CurrentRow,
                FrameBound::Preceding(distance) | FrameBound::Following(distance) => {
                    let precedes = matches!(bound, FrameBound::Preceding(_));
                    let value = match frame.unit {
                        FrameUnit::Range => self.boundary(&window.ordering, distance, precedes),
                        _ => self.expr_as(distance, &DataType::BigInt),
                    };
                    PendingBound::Offset {
                        value: value.map_err(|e| e.at(distance.span))?,
                        precedes,
                    }
                }
            };
        }
        // Boundaries are compared with the key, and may have a wider type.
        if let (FrameUnit::Range, [(key, _)]) = (frame.unit, &mut window.ordering[..]) {
            let values: Vec<_> = [key].into_iter().chain(offsets(&mut window.bounds)).collect();
            let operands: Vec<_> = values.iter().map(|value| (**value).into()).collect();
            let unified = self.unify(&operands, Meeting::Inequality)?;
            values.into_iter().zip(unified).for_each(|(value, unified)| *value = unified);
        }
        Ok(())
    }

    /// The value of the ordering key at `distance` from the current row.
    fn boundary(
        &mut self,
        ordering: &[(ScalarId, SortOrder)],
        distance: &Expr,
        precedes: bool,
    ) -> Result<ScalarId> {
        let &[(key, order)] = ordering else {
            bail!(Binder, "a RANGE frame with an offset needs exactly one ORDER BY expression");
        };
        let distance = self.operand(distance)?;
        self.call(if precedes == order.descending { "+" } else { "-" }, [key.into(), distance])
    }

    /// Computes the window calls that were set aside.
    pub(in crate::binder) fn plan_windows(&mut self, input: RelId) -> Result<RelId> {
        let mut projection = Projection::over(input);
        let mut by_layout = HashMap::<Layout, Vec<_>>::default();
        for (column, mut pending) in self.level().windows.take() {
            for input in pending.inputs() {
                *input = self.per_group(*input)?;
            }
            let (layout, call) =
                pending.lower(|value| projection.column(&mut self.ir, "expr", value));
            by_layout.entry(layout).or_default().push((column, call));
        }
        // Calls with neither partition nor ordering go first, while rows are in their input order.
        let mut operators: Vec<_> = by_layout.into_iter().collect();
        operators.sort_by_key(|((partition, ordering), calls)| {
            (!partition.is_empty() || !ordering.is_empty(), calls[0].0)
        });
        let input = projection.beside_input(&mut self.ir);
        Ok(operators.into_iter().fold(input, |input, ((partition, ordering), calls)| {
            self.ir.add(Rel::Window { input, partition, ordering, calls })
        }))
    }
}

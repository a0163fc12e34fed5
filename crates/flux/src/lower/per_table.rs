//! Aggregates and window functions over each table.

use itertools::Itertools;
use thalweg_plan::{
    self as plan, AggregateCall, ColumnId, ColumnSet, Comparison, DataType, Frame, FrameBound,
    FrameExclusion, FrameUnit, Grouping, Rel, Result, ScalarId, SortKey, Storage, WindowCall,
};

use super::{Origin, Part, ascending};
use crate::interpreter::Interpreter;

/// Turns each table into one row, or each group of its rows if it is given more keys.
pub struct Aggregation<'a> {
    cx: &'a Interpreter<'a>,
    part: Part,
    more_keys: Vec<ColumnId>,
    calls: Vec<(ColumnId, AggregateCall)>,
}

/// Adds columns that depend on other rows of the same table.
pub struct Windowing<'a> {
    cx: &'a Interpreter<'a>,
    part: &'a mut Part,
    pub more_keys: Vec<ColumnId>,
    pub order: Vec<SortKey>,
    calls: Vec<(ColumnId, WindowCall)>,
}

/// The rows that a window function reads.
#[derive(Clone, Copy)]
pub enum Span {
    UpToHere,
    /// This row, and so many before it.
    Trailing(i64),
    Whole,
}

/// A call on columns of `part`. The last operands are its constant parameters, if it takes any.
fn resolve(
    cx: &Interpreter,
    part: &mut Part,
    name: &str,
    operands: &[ScalarId],
) -> Result<(ColumnId, AggregateCall)> {
    let signature = cx.ir.functions.resolve_aggregate(name, &cx.ir.describe(operands))?;
    let (values, constants) =
        operands.split_at(operands.len() - signature.function.parameter_count);
    let arguments = values.iter().zip(&signature.arguments);
    let arguments = arguments.map(|(&it, ty)| part.settle(cx, "argument", cx.ir.cast(it, ty)));
    let mut call = AggregateCall::new(&signature.function.name, arguments.collect());
    call.parameters = constants.iter().filter_map(|&it| cx.ir.as_literal(it)).collect();
    Ok((cx.ir.new_column(name.trim_start_matches("flux_"), signature.result), call))
}

impl<'a> Aggregation<'a> {
    pub fn new(cx: &'a Interpreter<'a>, part: Part) -> Aggregation<'a> {
        Aggregation { cx, part, more_keys: Vec::new(), calls: Vec::new() }
    }

    /// Groups by `value` too. It can be read after [`finish`](Self::finish) as what this returns.
    pub fn also_by(&mut self, name: &str, value: ScalarId) -> ScalarId {
        let column = self.part.sortable(self.cx, name, value);
        self.more_keys.extend(column);
        match column {
            Some(column) if self.cx.ir.basis(value).is_none() => self.cx.ir.read(column),
            _ => value,
        }
    }

    pub fn call(&mut self, name: &str, operands: &[ScalarId]) -> Result<ScalarId> {
        self.call_where(None, name, operands)
    }

    /// A call that sees only the rows that pass `test`.
    pub fn call_where(
        &mut self,
        test: Option<ScalarId>,
        name: &str,
        operands: &[ScalarId],
    ) -> Result<ScalarId> {
        let (cx, part) = (self.cx, &mut self.part);
        let (column, mut call) = resolve(cx, part, name, operands)?;
        let tests = part.is_live.into_iter().chain(test).collect_vec();
        call.filter = (!tests.is_empty()).then(|| part.settle(cx, "counts", cx.ir.and(tests)));
        self.calls.push((column, call));
        Ok(cx.ir.read(column))
    }

    /// `value` in the first row by `order` that passes `test`. See [`Part::make_order_numeric`].
    pub fn first_by(
        &mut self,
        order: &[SortKey],
        test: Option<ScalarId>,
        value: ScalarId,
    ) -> Result<ScalarId> {
        let ir = &self.cx.ir;
        let keys = order.iter().map(|key| ir.read(key.column));
        let directions = order.iter().rev().fold(0, |bits, SortKey { order, .. }| {
            bits << 2 | i64::from(order.descending) | i64::from(!order.nulls_first) << 1
        });
        let keys = keys.pad_using(1, |_| ir.int(0));
        let operands = [value].into_iter().chain(keys).chain([ir.int(directions)]).collect_vec();
        self.call_where(test, "flux_first_by", &operands)
    }

    /// An order for the groups: that of their first rows.
    pub fn order_of_appearance(&mut self) -> Result<Vec<SortKey>> {
        let (ir, order) = (&self.cx.ir, self.part.order.clone());
        let first = |key: &SortKey| {
            let value = self.first_by(&order, None, ir.read(key.column))?;
            Ok(SortKey {
                column: ir.as_column(value).expect("a call's result is a column"),
                ..*key
            })
        };
        order.iter().map(first).collect()
    }

    /// As [`finish`](Self::finish), but a group is live only if one of its rows is.
    pub fn finish_keeping_empty_tables(mut self) -> Result<Part> {
        let ir = &self.cx.ir;
        let count = self.part.is_live.map(|_| self.call("count", &[])).transpose()?;
        let is_live = count.map(|count| ir.compare(Comparison::Gt, count, ir.int(0)));
        // A global aggregate would make a row of no rows.
        let always_exists = std::mem::take(&mut self.part.always_exists);
        Ok(Part { is_live, always_exists, ..self.finish() })
    }

    /// The tables with only their keys as columns, and a live row for each group.
    pub fn finish(self) -> Part {
        let Aggregation { cx, mut part, more_keys, calls } = self;
        let keys: ColumnSet = part.table_columns(cx).into_iter().chain(more_keys).collect();
        let is_global = part.always_exists && keys.is_empty();
        let grouping = if is_global { Grouping::Global } else { Grouping::By(keys) };
        part.rel = cx.ir.add(Rel::Aggregate { input: part.rel, grouping, aggregates: calls });
        part.columns.retain(|column| column.in_key);
        Part { order: Vec::new(), presorted: 0, is_live: None, origin: Origin::Derived, ..part }
    }
}

impl<'a> Windowing<'a> {
    pub fn new(cx: &'a Interpreter<'a>, part: &'a mut Part) -> Windowing<'a> {
        let order = part.order.clone();
        Windowing { cx, part, more_keys: Vec::new(), order, calls: Vec::new() }
    }

    pub fn call(&mut self, span: Span, name: &str, operands: &[ScalarId]) -> Result<ScalarId> {
        let (cx, part) = (self.cx, &mut *self.part);
        let (column, call) = resolve(cx, part, name, operands)?;
        let (start, end) = match span {
            Span::UpToHere => (FrameBound::Unbounded, FrameBound::CurrentRow),
            Span::Trailing(rows) => {
                let distance = part.settle(cx, "rows", cx.ir.int(rows));
                (FrameBound::Preceding(distance), FrameBound::CurrentRow)
            }
            Span::Whole => (FrameBound::Unbounded, FrameBound::Unbounded),
        };
        let frame =
            Frame { unit: FrameUnit::Rows, start, end, exclusion: FrameExclusion::NoOthers };
        self.calls.push((column, WindowCall { call, frame, ignore_nulls: false }));
        Ok(cx.ir.read(column))
    }

    /// A call that steps over the rows in which its operand is null.
    pub fn skipping_nulls(&mut self, name: &str, operand: ScalarId) -> Result<ScalarId> {
        let result = self.call(Span::UpToHere, name, &[operand])?;
        self.calls.last_mut().expect("it was just added").1.ignore_nulls = true;
        Ok(result)
    }

    /// From 1.
    pub fn row_number(&mut self) -> Result<ScalarId> {
        self.call(Span::UpToHere, "row_number", &[])
    }

    pub fn finish(self) {
        let Windowing { cx, part, more_keys, order, calls } = self;
        let is_live = part.is_live.map(|it| part.settle(cx, "is_live", it));
        part.is_live = is_live.map(|column| cx.ir.read(column));
        let partition =
            part.table_columns(cx).into_iter().chain(more_keys).chain(is_live).collect();
        part.rel = cx.ir.add(Rel::Window { input: part.rel, partition, ordering: order, calls });
        (part.presorted, part.origin) = (0, Origin::Derived);
    }
}

impl Part {
    /// Each row's number in its table, from 1.
    pub fn row_number(&mut self, cx: &Interpreter) -> Result<ScalarId> {
        let mut windowing = Windowing::new(cx, self);
        let number = windowing.row_number()?;
        windowing.finish();
        Ok(number)
    }

    /// Restates the order as a few numbers, which is what an aggregate can pick rows by.
    pub fn make_order_numeric(&mut self, cx: &Interpreter) -> Result<()> {
        const MOST_KEYS: usize = 4;
        let is_numeric = |key: &SortKey| {
            matches!(cx.ir.ty(cx.ir.read(key.column)).storage(), Storage::Int | Storage::Float)
        };
        if self.order.len() > MOST_KEYS || !self.order.iter().all(is_numeric) {
            let number = self.row_number(cx)?;
            self.order = cx.ir.as_column(number).map(ascending).into_iter().collect();
        }
        Ok(())
    }

    /// Orders several series of a bucket by time, as its storage would for a window or a selector.
    pub fn interleave_series(&mut self, cx: &Interpreter) {
        let time = self.find("_time").and_then(|time| cx.ir.basis(time.value));
        if let (Origin::Grouped { ordinal }, Some(time)) = (self.origin, time) {
            (self.order, self.presorted) = (vec![ascending(time), ascending(ordinal)], 0);
        }
    }

    /// Repeats each live row for each element of `lists`, which have one length and are not empty.
    /// Returns the elements.
    pub fn unnest(&mut self, cx: &Interpreter, lists: &[ScalarId]) -> Vec<ScalarId> {
        let pair = |&list: &ScalarId| {
            let element = cx.ir.ty(list).element().unwrap_or(DataType::Null);
            (cx.ir.new_column("element", element), self.settle(cx, "list", list))
        };
        let lists = lists.iter().map(pair).collect_vec();
        let elements = lists.iter().map(|(element, _)| cx.ir.read(*element)).collect();
        self.rel = cx.ir.add(Rel::Unnest { input: self.rel, lists });
        (self.presorted, self.origin) = (0, Origin::Derived);
        elements
    }

    /// Repeats each row for each choice, in order. `columns` has the choices of each new column.
    pub fn repeat(&mut self, cx: &Interpreter, columns: &[Vec<ScalarId>]) -> Result<Vec<ScalarId>> {
        let positions = (0..columns[0].len() as i128).map(plan::Value::Int).collect();
        let positions =
            cx.ir.literal(plan::Value::List(positions), DataType::list(DataType::BigInt));
        let lists = columns.iter().map(|choices| cx.ir.call("list_value", choices));
        let lists = lists.chain([Ok(positions)]).collect::<Result<Vec<_>>>()?;
        let mut elements = self.unnest(cx, &lists);
        self.order.extend(elements.pop().and_then(|it| cx.ir.as_column(it)).map(ascending));
        Ok(elements)
    }
}

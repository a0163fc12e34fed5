//! Functions that pick one whole row of each table. They skip rows whose value is null.

use thalweg_plan::{Comparison, DataType, Result, SortKey, SortOrder};

use super::{reducing, strings};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{self, Tables};
use crate::library::Package;
use crate::lower::{Aggregation, Part, Span, Windowing, ascending, reversed};
use crate::value::{TIME, Value};

const ALSO_EXPERIMENTAL: &[(&str, Member)] = &[
    ("first", Tables(|cx, args| select(cx, args, Pick::First))),
    ("last", Tables(|cx, args| select(cx, args, Pick::Last))),
    ("min", Tables(|cx, args| select(cx, args, Pick::Min))),
    ("max", Tables(|cx, args| select(cx, args, Pick::Max))),
];

pub const PACKAGES: &[Package] = &[
    Package { path: "universe", members: ALSO_EXPERIMENTAL },
    Package { path: "experimental", members: ALSO_EXPERIMENTAL },
    Package {
        path: "universe",
        members: &[
            ("highestMax", Tables(|cx, args| rank_groups(cx, args, "max", "top"))),
            ("highestAverage", Tables(|cx, args| rank_groups(cx, args, "mean", "top"))),
            ("highestCurrent", Tables(|cx, args| rank_groups(cx, args, "last", "top"))),
            ("lowestMin", Tables(|cx, args| rank_groups(cx, args, "min", "bottom"))),
            ("lowestAverage", Tables(|cx, args| rank_groups(cx, args, "mean", "bottom"))),
            ("lowestCurrent", Tables(|cx, args| rank_groups(cx, args, "last", "bottom"))),
        ],
    },
];

#[derive(Clone, Copy, PartialEq)]
enum Pick {
    First,
    Last,
    Min,
    Max,
}

fn select(cx: &Interpreter, args: &Arguments, pick: Pick) -> Result<Vec<Part>> {
    let name = args.column()?;
    reducing(cx, args, |mut part| {
        let (value, is_extreme) = (part.value(&name)?, matches!(pick, Pick::Min | Pick::Max));
        part.interleave_series(cx);
        if pick == Pick::Last {
            (part.order, part.presorted) = (reversed(&part.order), 0);
        } else if is_extreme {
            if cx.ir.ty(value) != TIME {
                part.number(cx, &name)?;
            }
            let order = SortOrder { descending: pick == Pick::Max, nulls_first: true };
            let column = part.sortable(cx, &name, value);
            part.sort_first_by(column.map(|column| SortKey { column, order }));
        }
        part.make_order_numeric(cx)?;

        let (order, mut columns) = (part.order.clone(), part.columns.clone());
        let (has_value, mut rows) = (part.null_check(cx, value), Aggregation::new(cx, part));
        let is_greatest = |key: &&SortKey| key.order.descending && !key.order.nulls_first;
        let greatest = order.first().filter(is_greatest).map(|key| cx.ir.read(key.column));
        // The column itself needs no tie broken, and the optimizer drops the others if unread.
        let picked = match pick {
            Pick::Min => rows.call("min", &[value])?,
            Pick::Max => rows.call("max", &[value])?,
            _ => rows.first_by(&order, has_value, value)?,
        };
        for column in columns.iter_mut().filter(|column| !column.in_key) {
            if column.value == value {
                column.value = picked;
            } else if Some(column.value) == greatest {
                column.value = rows.call_where(has_value, "max", &[column.value])?;
            } else if cx.ir.as_literal(column.value).is_none() {
                column.value = rows.first_by(&order, has_value, column.value)?;
            }
        }
        let mut part = Part { columns, ..rows.finish() };
        part.retain_rows(cx, cx.ir.has_value(picked));
        Ok(part)
    })
}

/// The first row that at least `fraction` of the rows are no greater than.
pub fn at_quantile(cx: &Interpreter, mut part: Part, name: &str, fraction: f64) -> Result<Part> {
    let (ir, value) = (&cx.ir, part.value(name)?);
    part.retain_rows(cx, ir.has_value(value));
    let column = part.sortable(cx, name, value);
    part.sort_first_by(column.map(ascending));
    let mut windowing = Windowing::new(cx, &mut part);
    let (number, count) = (windowing.row_number()?, windowing.call(Span::Whole, "count", &[])?);
    windowing.finish();
    let share = ir.call("*", &[ir.cast(count, &DataType::Double), ir.float(fraction)])?;
    let wanted = ir.call("greatest", &[ir.call("ceil", &[share])?, ir.float(1.0)])?;
    let is_wanted = ir.compare(Comparison::Eq, ir.cast(number, &DataType::Double), wanted);
    part.rel = ir.filter(part.rel, is_wanted);
    Ok(part)
}

/// Reduces each group to a row, and keeps the best `n` of those.
fn rank_groups(
    cx: &Interpreter,
    args: &Arguments,
    reducer: &str,
    ranker: &str,
) -> Result<Vec<Part>> {
    let (column, by) = (args.column()?, args.or("groupColumns", Value::array([]))?);
    let groups = cx.pipe(args.input("tables")?, "group", Arguments::of([("columns", by)]))?;
    let rows =
        cx.pipe(groups, reducer, Arguments::of([("column", Value::String(column.clone()))]))?;
    let best = Arguments::of([("n", args.required("n")?), ("columns", strings([column]))]);
    cx.pipe(cx.pipe(rows, "group", Arguments::default())?, ranker, best)?.parts(cx)
}

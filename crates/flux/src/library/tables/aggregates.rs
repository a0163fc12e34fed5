//! Functions that compute one value from each table, and keep only that and the key.

use std::rc::Rc;

use itertools::Itertools;
use thalweg_plan::{self as plan, Comparison, DataType, Result, ScalarId, bail, error};

use super::{VALUE, reducing};
use crate::arguments::{Arguments, FromValue};
use crate::interpreter::Interpreter;
use crate::library::Member::{self, EachTable, Tables};
use crate::library::Package;
use crate::lower::{Aggregation, Builder, Column, Heading, Part, Table};
use crate::value::{Function, Name, Record, Value, is_column_type};

const ALSO_EXPERIMENTAL: &[(&str, Member)] = &[
    ("count", Tables(count)),
    ("sum", Tables(|cx, args| of_numbers(cx, args, sum))),
    ("mean", Tables(|cx, args| of_numbers(cx, args, |_, rows, it| rows.call("avg", &[it])))),
    ("spread", Tables(|cx, args| of_numbers(cx, args, spread))),
    ("skew", Tables(|cx, args| of_numbers(cx, args, skew))),
    ("stddev", Tables(stddev)),
    ("quantile", Tables(quantile)),
    ("distinct", EachTable(distinct)),
    ("mode", EachTable(mode)),
];

pub const PACKAGES: &[Package] = &[
    Package { path: "universe", members: ALSO_EXPERIMENTAL },
    Package { path: "experimental", members: ALSO_EXPERIMENTAL },
    Package {
        path: "universe",
        members: &[
            ("median", Tables(|cx, args| quantile(cx, &args.with("q", Value::Float(0.5))))),
            ("covariance", Tables(covariance)),
            ("reduce", Tables(reduce)),
        ],
    },
];

/// Each table as one row, with its key and the column `name`.
fn aggregate(
    cx: &Interpreter,
    args: &Arguments,
    name: &str,
    compute: impl Fn(&Part, &mut Aggregation) -> Result<ScalarId>,
) -> Result<Vec<Part>> {
    let parts = reducing(cx, args, |part| {
        refuse_key(&part, name)?;
        let mut rows = Aggregation::new(cx, part.clone());
        let value = compute(&part, &mut rows)?;
        let mut part = rows.finish();
        part.columns.push(Column::new(name, value));
        Ok(part)
    })?;
    // An empty window has a row too.
    Ok(parts.into_iter().map(|part| Part { is_live: None, ..part }).collect())
}

pub fn refuse_key(part: &Part, name: &str) -> Result<()> {
    if part.find(name).is_some_and(|column| column.in_key) {
        bail!(InvalidInput, "cannot aggregate column \"{name}\", which is part of the group key");
    }
    Ok(())
}

fn of_numbers(
    cx: &Interpreter,
    args: &Arguments,
    compute: impl Fn(&Builder, &mut Aggregation, ScalarId) -> Result<ScalarId>,
) -> Result<Vec<Part>> {
    let name = args.column()?;
    aggregate(cx, args, &name, |part, rows| compute(&cx.ir, rows, part.number(cx, &name)?))
}

/// Nulls count too.
fn count(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let name = args.column()?;
    let parts = aggregate(cx, args, &name, |part, rows| {
        part.value(&name)?;
        rows.call("count", &[])
    })?;
    cx.each_part(parts, |mut part| {
        part.set(cx, &name, cx.ir.coalesce(part.value(&name)?, cx.ir.int(0)));
        Ok(part)
    })
}

fn sum(ir: &Builder, rows: &mut Aggregation, value: ScalarId) -> Result<ScalarId> {
    wrapped(ir, rows.call("sum", &[value])?, &ir.ty(value))
}

/// A sum, which for integers is wider than they are, as what adding them up in `ty` would leave.
pub fn wrapped(ir: &Builder, sum: ScalarId, ty: &DataType) -> Result<ScalarId> {
    if ty.is_float() {
        return Ok(sum);
    }
    let low_bits = ir.literal(plan::Value::Int(u64::MAX.into()), DataType::HugeInt);
    let unsigned = ir.cast(ir.call("&", &[sum, low_bits])?, &DataType::UBigInt);
    if *ty == DataType::UBigInt { Ok(unsigned) } else { ir.call("flux_int", &[unsigned]) }
}

fn spread(ir: &Builder, rows: &mut Aggregation, value: ScalarId) -> Result<ScalarId> {
    ir.call("flux_subtract", &[rows.call("max", &[value])?, rows.call("min", &[value])?])
}

/// Flux has NaN for a statistic that the values do not define, and null only if there are none.
fn or_nan(ir: &Builder, statistic: ScalarId, count: ScalarId) -> ScalarId {
    let has_values = ir.compare(Comparison::Gt, count, ir.int(0));
    ir.only_if(has_values, ir.coalesce(statistic, ir.float(f64::NAN)))
}

fn skew(ir: &Builder, rows: &mut Aggregation, value: ScalarId) -> Result<ScalarId> {
    Ok(or_nan(ir, rows.call("skewness_pop", &[value])?, rows.call("count", &[value])?))
}

fn stddev(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let is_sample = args.choice("mode", &["sample", "population"])? == "sample";
    of_numbers(cx, args, |ir, rows, value| {
        let deviation =
            rows.call(if is_sample { "stddev_samp" } else { "stddev_pop" }, &[value])?;
        Ok(or_nan(ir, deviation, rows.call("count", &[value])?))
    })
}

fn quantile(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let fraction: f64 = args.get("q")?;
    if !(0.0..=1.0).contains(&fraction) {
        bail!(InvalidInput, "q must be between 0 and 1, but is {fraction}");
    }
    let function =
        match args.choice("method", &["estimate_tdigest", "exact_mean", "exact_selector"])? {
            "estimate_tdigest" => "flux_quantile",
            "exact_mean" => "quantile_cont",
            _ => {
                let name = args.column()?;
                let select = |part| super::selectors::at_quantile(cx, part, &name, fraction);
                return cx.each_part(cx.tables(args)?, select);
            }
        };
    of_numbers(cx, args, |ir, rows, value| {
        rows.call(function, &[ir.cast(value, &DataType::Double), ir.float(fraction)])
    })
}

fn covariance(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let names = args.get::<Vec<Name>>("columns")?;
    if names.len() != 2 {
        bail!(InvalidInput, "columns must name exactly two columns");
    }
    let function = if args.flag("pearsonr")? { "corr" } else { "covar_samp" };
    aggregate(cx, args, &args.string_or("valueDst", VALUE)?, |part, rows| {
        if let Some(name) = names.iter().find(|name| part.find(name).is_none()) {
            bail!(InvalidInput, "specified column does not exist in table: {name}");
        }
        let pair = [part.number(cx, &names[0])?, part.number(cx, &names[1])?];
        Ok(cx.ir.coalesce(rows.call(function, &pair)?, cx.ir.float(f64::NAN)))
    })
}

/// A row for each value of a column, in `_value`, in the order of their first rows.
fn distinct(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let column = part.find(&args.column()?).cloned();
    refuse_key(&part, VALUE)?;
    // A value of the key is one that even an empty table has.
    let value = match column {
        Some(Column { in_key: false, value, .. }) => value,
        key => {
            let mut part = Aggregation::new(cx, part).finish();
            part.columns.push(Column::new(VALUE, key.map_or(cx.ir.text(""), |it| it.value)));
            return Ok(part);
        }
    };
    part.make_order_numeric(cx)?;
    let mut rows = Aggregation::new(cx, part);
    let (value, order) = (rows.also_by(VALUE, value), rows.order_of_appearance()?);
    let mut part = rows.finish_keeping_empty_tables()?;
    part.columns.push(Column::new(VALUE, value));
    Ok(Part { order, ..part })
}

/// The commonest values, or null if all are as common.
fn mode(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let value = match part.find(&args.column()?) {
        Some(Column { in_key: false, value, .. }) => *value,
        _ => return distinct(cx, args, part),
    };
    refuse_key(&part, VALUE)?;
    let mut rows = Aggregation::new(cx, part);
    let (count, value) = (rows.call("count", &[value])?, rows.also_by(VALUE, value));
    let mut counts = rows.finish();
    counts.columns.extend([Column::new(VALUE, value), Column::new("count", count)]);
    let mut headings = counts.headings(cx);
    headings.pop();
    let at = headings.len() - 1;
    cx.materialize("mode", &counts, &headings, |Table { mut blank, mut rows }| {
        rows.retain(|row| !row[at].is_null());
        let distinct = rows.len();
        let mut rows = rows.into_iter().max_set_by(|a, b| a[at + 1].compare(&b[at + 1]));
        rows.sort_by(|a, b| a[at].compare(&b[at]));
        rows.iter_mut().chain([&mut blank]).for_each(|row| row.truncate(at + 1));
        let rows = if rows.len() == distinct { vec![blank.clone()] } else { rows };
        Ok(Some(Table { blank, rows }))
    })
}

fn reduce(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let (function, identity): (Function, Rc<Record>) = (args.get("fn")?, args.get("identity")?);
    if let Some((name, value)) = identity.iter().find(|(_, value)| !is_column_type(&value.ty())) {
        bail!(InvalidInput, "column \"{name}\" cannot be of type {}", value.type_name());
    }
    cx.each_part(cx.tables(args)?, |part| {
        let own = part.headings(cx).into_iter().filter(|heading| heading.in_key).collect_vec();
        let added = identity.iter().filter(|(name, _)| own.iter().all(|it| *it.name != ***name));
        let added =
            added.sorted_by_key(|(name, _)| *name).map(|(name, it)| Heading::new(name, it.ty()));
        let headings = own.iter().cloned().chain(added).collect_vec();
        let changes_key = own.iter().any(|heading| identity.contains_key(&*heading.name));
        let reduced = cx.materialize("reduce", &part, &headings, |table| {
            let mut state = Value::Record(identity.clone());
            for row in &table.rows {
                let row = Value::Record(part.record(row).into());
                state = cx.call_back(&function, [("r", row), ("accumulator", state)])?;
            }
            let (state, key) = (Rc::<Record>::from_value(&state)?, part.record(&table.blank));
            let row =
                headings.iter().map(|Heading { name, ty, in_key, .. }| match state.get(&**name) {
                    None if *in_key => Ok(key.get(&**name).cloned().unwrap_or(Value::NULL)),
                    Some(value) if value.ty() == *ty && !value.is_null() => Ok(value.clone()),
                    Some(value) if !value.is_null() => {
                        Err(error!(InvalidInput, "\"{name}\" has changed its type"))
                    }
                    _ => Err(error!(InvalidInput, "null values are not supported for \"{name}\"")),
                });
            let row = row.collect::<Result<Vec<_>>>()?;
            Ok(Some(Table { rows: vec![row.clone()], ..Table::like(&headings, &row) }))
        })?;
        let reduced = Part { is_rekeyed: changes_key, ..reduced };
        Ok(if changes_key { super::columns::grouped(cx, reduced, |it| it.in_key) } else { reduced })
    })
}

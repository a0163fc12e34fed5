//! Functions whose rows describe a table.

use itertools::Itertools;
use thalweg_plan::{Result, bail};

use super::VALUE;
use super::aggregates::refuse_key;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::EachTable;
use crate::library::Package;
use crate::lower::{Aggregation, Column, Part, Presence};
use crate::value::Name;

pub const PACKAGES: &[Package] = &[Package {
    path: "universe",
    members: &[
        ("columns", EachTable(|cx, args, part| names(cx, args, part, |_| true))),
        ("keys", EachTable(|cx, args, part| names(cx, args, part, |column| column.in_key))),
        ("keyValues", EachTable(key_values)),
    ],
}];

/// A row with the name of each column that is wanted.
fn names(
    cx: &Interpreter,
    args: &Arguments,
    part: Part,
    is_wanted: fn(&Column) -> bool,
) -> Result<Part> {
    let (ir, target) = (&cx.ir, args.column()?);
    refuse_key(&part, &target)?;
    let wanted = part.columns.iter().filter(|it| is_wanted(it)).cloned().collect_vec();
    let mut rows = Aggregation::new(cx, part);
    let labels = wanted.iter().map(|column| {
        let witness = match column.presence {
            Presence::Always => return Ok(ir.text(&column.name)),
            Presence::UnlessNull if column.in_key => column.value,
            Presence::UnlessNull => rows.call("any_value", &[column.value])?,
        };
        Ok(ir.only_if(ir.has_value(witness), ir.text(&column.name)))
    });
    // The null keeps a table that has no such columns.
    let none = Ok(ir.null(&ir.ty(ir.text(""))));
    let labels = labels.chain([none]).collect::<Result<Vec<_>>>()?;
    let mut part = rows.finish();
    let label = part.repeat(cx, &[labels])?[0];
    part.columns.push(Column::new(target, label));
    part.retain_rows(cx, ir.has_value(label));
    Ok(part)
}

/// A row for each distinct value of each of `keyColumns`.
fn key_values(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (ir, names) = (&cx.ir, args.get::<Vec<Name>>("keyColumns")?);
    let found = names.iter().filter_map(|name| part.find(name));
    let (labels, values): (Vec<_>, Vec<_>) = found.map(|it| (ir.text(&it.name), it.value)).unzip();
    if values.is_empty() {
        bail!(InvalidInput, "the table has none of the columns {}", names.join(", "));
    }
    if !values.iter().map(|&value| ir.ty(value)).all_equal() {
        bail!(InvalidInput, "keyColumns must all be of one type");
    }
    ["_key", VALUE].iter().try_for_each(|name| refuse_key(&part, name))?;
    let pair = part.repeat(cx, &[labels, values])?;
    part.make_order_numeric(cx)?;
    let mut rows = Aggregation::new(cx, part);
    let pair = [("_key", pair[0]), (VALUE, pair[1])]
        .map(|(name, it)| Column::new(name, rows.also_by(name, it)));
    let order = rows.order_of_appearance()?;
    let mut part = rows.finish_keeping_empty_tables()?;
    part.columns.extend(pair);
    Ok(Part { order, ..part })
}

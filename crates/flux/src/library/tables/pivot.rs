//! Between narrow tables, with a row for each value, and wide ones, with a column for each.

use indexmap::IndexMap;
use itertools::Itertools;
use thalweg_plan::{self as plan, Comparison, Rel, Result, ScalarId, bail};

use super::VALUE;
use super::columns::grouped;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::Tables;
use crate::library::Package;
use crate::lower::{Aggregation, Column, Origin, Part, Presence, ascending, reversed};
use crate::value::{Name, Value};

pub const PACKAGES: &[Package] = &[
    Package { path: "universe", members: &[("pivot", Tables(pivot))] },
    Package { path: "experimental", members: &[("unpivot", Tables(unpivot))] },
];

struct Pivot {
    row_key: Vec<Name>,
    column_key: Vec<Name>,
    value: Name,
}

/// One of the new columns, as one part supplies it.
struct Cell {
    label: Name,
    /// Whether a row belongs in it.
    test: ScalarId,
    value: ScalarId,
}

fn pivot(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let (row_key, column_key) = (args.get("rowKey")?, args.get("columnKey")?);
    let pivot = Pivot { row_key, column_key, value: args.string("valueColumn")? };
    let named = || pivot.row_key.iter().chain(&pivot.column_key).chain([&pivot.value]);
    if let Some(name) = named().duplicates().next() {
        bail!(
            InvalidInput,
            "column \"{name}\" is named twice among rowKey, columnKey and valueColumn"
        );
    }
    let parts = cx.each_part(cx.tables(args)?, |mut part| {
        named().try_for_each(|name| part.position(name).map(drop))?;
        part.drop_empty_tables(cx);
        Ok(part)
    })?;
    let stays =
        |it: &Column| it.in_key && !pivot.column_key.contains(&it.name) && it.name != pivot.value;
    let regrouped = parts.iter().map(|part| grouped(cx, part.clone(), stays)).collect_vec();
    let mut results = Vec::new();
    for cluster in cx.clusters(&regrouped) {
        let members = cluster.iter().map(|&at| (&parts[at], &regrouped[at])).collect_vec();
        results.push(match pivot.of_one_wide_table(cx, &members)? {
            Some(wide) => wide,
            None => pivot.by_grouping(cx, members.into_iter().map(|it| it.1.clone()).collect())?,
        });
    }
    Ok(results)
}

impl Pivot {
    /// The columns that are not new.
    fn fixed(&self, part: &Part) -> Vec<Column> {
        let is_fixed = |it: &&Column| it.in_key || self.row_key.contains(&it.name);
        part.columns.iter().filter(is_fixed).cloned().collect()
    }

    /// The new columns that a part has values for. Unless its labels are constant, this reads them.
    fn cells(&self, cx: &Interpreter, part: &Part) -> Result<Vec<Cell>> {
        let ir = &cx.ir;
        let sources =
            self.column_key.iter().map(|name| part.value(name)).collect::<Result<Vec<_>>>()?;
        let labels = match sources.iter().map(|&it| ir.as_literal(it)).collect::<Option<Vec<_>>>() {
            Some(constants) => vec![constants],
            None => self.read_labels(cx, part, &sources)?,
        };
        let cell = |values: Vec<plan::Value>| {
            let typed = values
                .iter()
                .zip(&sources)
                .map(|(it, &source)| Value::from_plan(it, &ir.ty(source)));
            let label =
                typed.map(|it| if it.is_null() { "null".into() } else { it.to_string() }).join("_");
            let tests =
                values.into_iter().zip(&sources).filter(|(_, it)| ir.as_literal(**it).is_none());
            let tests = tests.map(|(value, &source)| {
                let comparison = if value.is_null() { Comparison::Same } else { Comparison::Eq };
                ir.compare(comparison, source, ir.literal(value, ir.ty(source)))
            });
            Ok(Cell {
                label: label.into(),
                test: ir.and(tests.collect()),
                value: part.value(&self.value)?,
            })
        };
        labels.into_iter().map(cell).collect()
    }

    /// The distinct values of `sources`, in the order of their first rows where that is cheap.
    fn read_labels(
        &self,
        cx: &Interpreter,
        part: &Part,
        sources: &[ScalarId],
    ) -> Result<Vec<Vec<plan::Value>>> {
        const MOST_COLUMNS: usize = 10_000;
        let mut all = Part::new(part.rel, Vec::new());
        all.order = part.order[part.order.len() - part.presorted..].to_vec();
        all.make_order_numeric(cx)?;
        let mut rows = Aggregation::new(cx, all);
        let labels = sources.iter().map(|&source| rows.also_by("label", source)).collect_vec();
        let (mut order, mut distinct) = (rows.order_of_appearance()?, rows.finish());
        order.extend(labels.iter().filter_map(|&it| cx.ir.basis(it)).map(ascending));
        distinct.order = order;
        let limit = Some(MOST_COLUMNS as u64 + 1);
        let labels = cx.rows(
            cx.ir.add(Rel::Limit { input: distinct.sorted(cx), limit, offset: 0 }),
            &labels,
        )?;
        if labels.len() > MOST_COLUMNS {
            bail!(InvalidInput, "the result would have more than {MOST_COLUMNS} columns");
        }
        Ok(labels)
    }

    /// The fields of a bucket are columns already. If the parts are fields of one measurement,
    /// they only need to be read together.
    fn of_one_wide_table(
        &self,
        cx: &Interpreter,
        members: &[(&Part, &Part)],
    ) -> Result<Option<Part>> {
        let (ir, first) = (&cx.ir, members[0].1);
        let describe =
            |part: &Part| self.fixed(part).into_iter().map(|it| (it.name, it.value)).collect_vec();
        let chains = members.iter().map(|(_, part)| ir.filters_of(part.rel)).collect_vec();
        let is_field = |(before, after): &(&Part, &Part)| {
            let is_constant =
                |name: &Name| before.find(name).is_some_and(|it| ir.as_literal(it.value).is_some());
            matches!(before.origin, Origin::Series { .. })
                && self.column_key.iter().all(is_constant)
                && describe(after) == describe(first)
        };
        let is_time = |name: &Name| {
            let time = first.find(name).and_then(|it| ir.basis(it.value));
            time.is_some_and(|time| first.order.iter().map(|key| key.column).eq([time]))
        };
        let is_fixed_by_series =
            |name: &Name| is_time(name) || first.find(name).is_some_and(|it| it.in_key);
        if !(members.iter().all(is_field)
            && chains.iter().map(|(base, _)| base).all_equal()
            && self.row_key.iter().any(is_time)
            && self.row_key.iter().all(is_fixed_by_series))
        {
            return Ok(None);
        }

        let in_all = |test: &ScalarId| chains.iter().all(|(_, tests)| tests.contains(test));
        let (mut columns, mut any) = (self.fixed(first), Vec::new());
        for ((_, part), (_, tests)) in members.iter().zip(&chains) {
            let Cell { label, value, .. } = self.cells(cx, part)?.remove(0);
            if columns.iter().any(|column| column.name == label) {
                return Ok(None);
            }
            let own = tests.iter().copied().filter(|test| !in_all(test)).collect_vec();
            let is_whole = own.iter().all(|&test| test == ir.has_value(value));
            any.push(ir.and(own));
            let value = if is_whole { value } else { ir.only_if(any[any.len() - 1], value) };
            columns.push(Column { presence: Presence::UnlessNull, ..Column::new(label, value) });
        }
        let shared = chains[0].1.iter().copied().filter(in_all);
        let rel = ir.filter(chains[0].0, ir.and(shared.chain([ir.or(any)]).collect()));
        Ok(Some(Part { rel, columns, origin: Origin::Derived, is_rekeyed: false, ..first.clone() }))
    }

    /// Of the rows that fall in one cell, the last wins.
    fn by_grouping(&self, cx: &Interpreter, mut parts: Vec<Part>) -> Result<Part> {
        let ir = &cx.ir;
        // Each cell is two columns of the union: whether a row is in it, and the value.
        let mut labels = IndexMap::<Name, [Name; 2]>::new();
        for part in &mut parts {
            let mut cells = IndexMap::<Name, (Vec<ScalarId>, ScalarId)>::new();
            for Cell { label, test, value } in self.cells(cx, part)? {
                cells.entry(label).or_insert((Vec::new(), value)).0.push(test);
            }
            part.columns = self.fixed(part);
            for (label, (tests, value)) in cells {
                if part.find(&label).is_some() {
                    bail!(
                        InvalidInput,
                        "the new column \"{label}\" has the name of one in rowKey or the group key"
                    );
                }
                let names = [format!("\0{label}").into(), label.clone()];
                let [test_name, value_name] = labels.entry(label).or_insert(names).clone();
                part.columns
                    .extend([Column::new(test_name, ir.or(tests)), Column::new(value_name, value)]);
            }
        }
        let mut all = cx.union_all(parts)?;
        all.make_order_numeric(cx)?;
        let is_one_table = all.has_constant_key(cx);
        let (mut columns, backwards) = (self.fixed(&all), reversed(&all.order));
        let mut rows = Aggregation::new(cx, all.clone());
        for column in columns.iter_mut().filter(|column| !column.in_key) {
            column.value = rows.also_by(&column.name, column.value);
        }
        for (label, [test, value]) in labels {
            let value = rows.first_by(&backwards, Some(all.value(&test)?), all.value(&value)?)?;
            let presence = if is_one_table { Presence::Always } else { Presence::UnlessNull };
            columns.push(Column { presence, ..Column::new(label, value) });
        }
        let order = rows.order_of_appearance()?;
        Ok(Part { columns, order, is_rekeyed: false, ..rows.finish() })
    }
}

/// A table for each column that is not in the key or in `otherColumns`, with the rows that have it.
fn unpivot(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let mut others: Vec<Name> = args.or("otherColumns", vec!["_time".into()])?;
    others.retain(|name| &**name != "_field");
    let mut parts = Vec::new();
    for mut part in cx.tables(args)? {
        part.drop_empty_tables(cx);
        others.iter().try_for_each(|name| part.position(name).map(drop))?;
        let stays = |column: &Column| column.in_key || others.contains(&column.name);
        let (fixed, fields): (Vec<_>, Vec<_>) = part.columns.iter().cloned().partition(stays);
        for field in fields {
            let mut narrow =
                Part { rel: cx.ir.filter(part.rel, cx.ir.has_value(field.value)), ..part.clone() };
            let fixed = fixed.iter().filter(|it| !matches!(&*it.name, "_field" | VALUE)).cloned();
            let added =
                [Column::key("_field", cx.ir.text(&field.name)), Column::new(VALUE, field.value)];
            narrow.set_columns(cx, fixed.chain(added).collect());
            parts.push(narrow);
        }
    }
    Ok(parts)
}

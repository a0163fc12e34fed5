//! Functions that take values out of a stream, and so run it in the middle of the script.

use thalweg_plan::{Comparison, Rel, Result, bail, error};

use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member;
use crate::library::Package;
use crate::lower::{Column, Part, Presence};
use crate::value::{Function, Record, Stream, Value};

pub const PACKAGES: &[Package] = &[Package {
    path: "universe",
    members: &[
        ("tableFind", Member::Function(table_find)),
        ("getColumn", Member::Function(get_column)),
        ("getRecord", Member::Function(get_record)),
        ("findColumn", Member::Function(find_column)),
        ("findRecord", Member::Function(find_record)),
    ],
}];

/// The first table whose key passes `test`.
fn find(cx: &Interpreter, tables: Stream, test: Option<Function>) -> Result<Option<Part>> {
    cx.refuse_while_compiling()?;
    let passes = |key: &[Column]| -> Result<bool> {
        let is_there =
            |it: &&Column| it.presence == Presence::Always || !cx.ir.value(it.value).is_null();
        let key = key.iter().filter(is_there).map(|it| (it.name.clone(), cx.ir.value(it.value)));
        let Some(test) = &test else { return Ok(true) };
        Ok(matches!(cx.call_back(test, [("key", Value::record(key))])?, Value::Bool(true)))
    };
    for mut part in tables.parts(cx)? {
        let key: Vec<Column> = part.key().into_iter().cloned().collect();
        if part.has_constant_key(cx) && !passes(&key)? {
            continue;
        }
        for values in cx.keys(&part)? {
            let fix = |(it, value): (&Column, _)| Column {
                value: cx.ir.literal(value, cx.ir.ty(it.value)),
                ..it.clone()
            };
            let fixed: Vec<Column> = key.iter().zip(values).map(fix).collect();
            if !passes(&fixed)? {
                continue;
            }
            for (old, new) in key.iter().zip(fixed).filter(|(old, new)| old.value != new.value) {
                part.rel =
                    cx.ir.filter(part.rel, cx.ir.compare(Comparison::Same, old.value, new.value));
                let at = part.position(&new.name)?;
                part.columns[at] = new;
            }
            part.drop_empty_tables(cx);
            return Ok(Some(Part { numbering: None, always_exists: true, ..part }));
        }
    }
    Ok(None)
}

fn found(cx: &Interpreter, args: &Arguments) -> Result<Option<Part>> {
    find(cx, args.input("tables")?, Some(args.get("fn")?))
}

fn only_table(cx: &Interpreter, args: &Arguments) -> Result<Part> {
    find(cx, args.input("table")?, None)?.ok_or_else(|| error!(InvalidInput, "no table found"))
}

fn table_find(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let Some(part) = found(cx, args)? else { bail!(InvalidInput, "no table found") };
    let table = cx.materialize("tableFind", &part, &part.headings(cx), |table| Ok(Some(table)))?;
    Ok(Value::Stream(Stream::of(vec![table])))
}

fn column_of(cx: &Interpreter, mut part: Part, name: &str) -> Result<Value> {
    part.columns = vec![Column::new(name, part.value(name)?)];
    Ok(Value::array(cx.read(&part)?.into_iter().flat_map(|table| table.rows).flatten()))
}

fn record_of(cx: &Interpreter, mut part: Part, args: &Arguments) -> Result<Option<Record>> {
    let Ok(offset) = u64::try_from(args.get::<i64>("idx")?) else { return Ok(None) };
    part.rel = cx.ir.add(Rel::Limit { input: part.sorted(cx), limit: Some(1), offset });
    part.order.clear();
    part.presorted = 0;
    Ok(cx.read(&part)?.iter().flat_map(|table| &table.rows).next().map(|row| part.record(row)))
}

fn get_column(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    column_of(cx, only_table(cx, args)?, &args.string("column")?)
}

fn get_record(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    match record_of(cx, only_table(cx, args)?, args)? {
        Some(record) => Ok(Value::Record(record.into())),
        None => bail!(OutOfRange, "index out of bounds: {}", args.required("idx")?),
    }
}

fn find_column(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let name = args.string("column")?;
    match found(cx, args)?.filter(|part| part.find(&name).is_some()) {
        Some(part) => column_of(cx, part, &name),
        None => Ok(Value::array([])),
    }
}

fn find_record(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let record = found(cx, args)?.map(|part| record_of(cx, part, args)).transpose()?;
    Ok(Value::Record(record.flatten().unwrap_or_default().into()))
}

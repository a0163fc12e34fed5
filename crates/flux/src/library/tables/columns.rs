//! Functions that change a table's columns, and with them perhaps its key.

use std::rc::Rc;

use itertools::Itertools;
use thalweg_plan::{Comparison, Result, SortKey, SortOrder, bail};

use super::VALUE;
use crate::arguments::{Arguments, FromValue};
use crate::interpreter::Interpreter;
use crate::library::Member::{EachTable, Tables};
use crate::library::Package;
use crate::lower::{Column, Origin, Part, Windowing};
use crate::value::{Function, Name, Record, Stream, Value, is_column_type, type_name};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            ("keep", EachTable(|cx, args, part| select(cx, args, part, true))),
            ("drop", EachTable(|cx, args, part| select(cx, args, part, false))),
            ("rename", EachTable(rename)),
            ("duplicate", EachTable(duplicate)),
            ("set", EachTable(set)),
            ("map", EachTable(map)),
            ("group", EachTable(group)),
            ("union", Tables(union)),
            ("fill", EachTable(fill)),
            ("timeShift", EachTable(time_shift)),
            ("truncateTimeColumn", EachTable(truncate_time)),
            ("toBool", EachTable(|cx, _, part| convert(cx, part, "bool"))),
            ("toFloat", EachTable(|cx, _, part| convert(cx, part, "float"))),
            ("toInt", EachTable(|cx, _, part| convert(cx, part, "int"))),
            ("toString", EachTable(|cx, _, part| convert(cx, part, "string"))),
            ("toTime", EachTable(|cx, _, part| convert(cx, part, "time"))),
            ("toUInt", EachTable(|cx, _, part| convert(cx, part, "uint"))),
        ],
    },
    Package {
        path: "experimental",
        members: &[
            ("group", EachTable(extend_group)),
            ("set", EachTable(set_many)),
            ("fill", EachTable(fill)),
        ],
    },
    Package {
        path: "experimental/table",
        members: &[("fill", EachTable(|cx, _, part| fill_empty_tables(cx, part)))],
    },
];

/// The argument `columns` or the argument `fn`, of which exactly one must be given.
enum Choice<T> {
    Listed(T),
    Computed(Function),
}

fn choice<T: FromValue>(args: &Arguments) -> Result<Choice<T>> {
    match (args.maybe("columns")?, args.maybe("fn")?) {
        (Some(columns), None) => Ok(Choice::Listed(columns)),
        (None, Some(function)) => Ok(Choice::Computed(function)),
        _ => bail!(InvalidInput, "give exactly one of columns and fn"),
    }
}

fn select(cx: &Interpreter, args: &Arguments, mut part: Part, keeps: bool) -> Result<Part> {
    let (choice, mut columns) = (choice::<Vec<Name>>(args)?, Vec::new());
    for column in &part.columns {
        let is_chosen = match &choice {
            Choice::Listed(names) => names.contains(&column.name),
            Choice::Computed(test) => {
                let name = Value::String(column.name.clone());
                matches!(cx.call_back(test, [("column", name)])?, Value::Bool(true))
            }
        };
        columns.extend((is_chosen == keeps).then(|| column.clone()));
    }
    part.set_columns(cx, columns);
    Ok(part)
}

fn rename(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let (choice, mut columns) = (choice::<Rc<Record>>(args)?, part.columns.clone());
    if let Choice::Listed(names) = &choice {
        let found = names.keys().try_for_each(|name| part.position(name).map(drop));
        found.map_err(|error| error.within("rename error"))?;
    }
    for column in &mut columns {
        let old = Value::String(column.name.clone());
        column.name = Name::from_value(&match &choice {
            Choice::Listed(names) => names.get(&column.name).cloned().unwrap_or(old),
            Choice::Computed(function) => cx.call_back(function, [("column", old)])?,
        })?;
    }
    if let Some(name) = columns.iter().map(|column| &column.name).duplicates().next() {
        bail!(InvalidInput, "two columns would be named \"{name}\"");
    }
    part.set_columns(cx, columns);
    Ok(part)
}

fn duplicate(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    duplicated(cx, part, &args.string("column")?, &args.string("as")?)
}

/// The copy is in the key only if it takes the place of a key column, and its source is one.
pub fn duplicated(cx: &Interpreter, mut part: Part, source: &str, name: &str) -> Result<Part> {
    let mut columns = part.columns.clone();
    let copy = Column { name: name.into(), ..columns[part.position(source)?].clone() };
    match columns.iter_mut().find(|column| *column.name == *name) {
        Some(old) => *old = Column { in_key: old.in_key && copy.in_key, ..copy },
        None => columns.push(Column { in_key: false, ..copy }),
    }
    part.set_columns(cx, columns);
    Ok(part)
}

fn set(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    part.set(cx, &args.string("key")?, cx.ir.text(&args.string("value")?));
    Ok(part)
}

fn set_many(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    for (name, value) in args.get::<Rc<Record>>("o")?.iter() {
        part.set(cx, name, cx.ir.scalar(basic(value)?)?);
    }
    Ok(part)
}

fn basic(value: &Value) -> Result<&Value> {
    if is_column_type(&value.ty()) { Ok(value) } else { Err(value.mismatch("a basic value")) }
}

fn map(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    part.drop_empty_tables(cx);
    let mut record = part.apply(cx, "map", args)?;
    if let (Value::Record(fields), true) = (&mut record, args.flag("mergeKey")?) {
        for column in part.key() {
            Rc::make_mut(fields).entry(column.name.clone()).or_insert(cx.ir.value(column.value));
        }
    }
    part.set_record(cx, &record)?;
    part.origin = Origin::Derived;
    Ok(part)
}

/// Does what a `map` does that replaces one column.
pub fn map_column(
    cx: &Interpreter,
    mut part: Part,
    name: &str,
    function: impl Fn(&Record) -> Result<Value>,
) -> Result<Part> {
    part.drop_empty_tables(cx);
    let record = part.compute(cx, "map", |mut row| {
        row.insert(name.into(), function(&row)?);
        Ok(Value::Record(row.into()))
    })?;
    part.set_record(cx, &record)?;
    part.origin = Origin::Derived;
    Ok(part)
}

pub fn field(row: &Record, name: &str) -> Value {
    row.get(name).cloned().unwrap_or(Value::NULL)
}

fn convert(cx: &Interpreter, part: Part, conversion: &str) -> Result<Part> {
    map_column(cx, part, VALUE, |row| {
        cx.call_member("universe", conversion, Arguments::of([("v", field(row, VALUE))]))
    })
}

fn truncate_time(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let (name, unit) = (args.time_column()?, args.required("unit")?);
    map_column(cx, part, &name, |row| {
        let arguments = Arguments::of([("t", field(row, &name)), ("unit", unit.clone())]);
        cx.call_member("date", "truncate", arguments)
    })
}

fn group(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let names: Vec<Name> = args.or("columns", Vec::new())?;
    let is_by = args.choice("mode", &["by", "except"])? == "by";
    Ok(grouped(cx, part, |column| names.contains(&column.name) == is_by))
}

fn extend_group(cx: &Interpreter, args: &Arguments, part: Part) -> Result<Part> {
    let names: Vec<Name> = args.get("columns")?;
    args.choice("mode", &["extend"])?;
    Ok(grouped(cx, part, |column| column.in_key || names.contains(&column.name)))
}

pub fn grouped(cx: &Interpreter, mut part: Part, in_key: impl Fn(&Column) -> bool) -> Part {
    // Also a constant that is not in the key is one that an empty table has no value for.
    if part.columns.iter().any(|column| in_key(column) && !column.in_key) {
        part.drop_empty_tables(cx);
    }
    let columns = part.columns.iter().map(|it| Column { in_key: in_key(it), ..it.clone() });
    part.set_columns(cx, columns.collect());
    if part.numbering.is_some() {
        part.concatenate(cx, part.table_columns(cx));
    }
    part
}

fn union(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for stream in args.get::<Vec<Stream>>("tables")? {
        parts.extend(stream.parts(cx)?.into_iter().map(|part| Part { is_rekeyed: true, ..part }));
    }
    Ok(parts)
}

fn fill(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let name = args.column()?;
    let old = part.find(&name).cloned();
    let filled = match (args.optional("value"), args.flag("usePrevious")?, old) {
        (Some(_), true, _) | (None, false, _) => {
            bail!(InvalidInput, "give exactly one of value and usePrevious")
        }
        (Some(value), _, None) => cx.ir.scalar(basic(&value)?)?,
        (Some(value), _, Some(old)) if value.ty() != cx.ir.ty(old.value) => {
            let (own, given) = (type_name(&cx.ir.ty(old.value)), value.type_name());
            bail!(InvalidInput, "column \"{name}\" is of type {own}, but the value is {given}")
        }
        (Some(value), _, Some(old)) => match cx.ir.value(old.value) {
            Value::Null(_) => cx.ir.scalar(&value)?,
            Value::Varying(old, _) => cx.ir.coalesce(old, cx.ir.scalar(&value)?),
            _ => old.value,
        },
        (None, _, Some(old)) if !old.in_key => {
            let mut windowing = Windowing::new(cx, &mut part);
            let latest = windowing.skipping_nulls("last_value", old.value)?;
            windowing.finish();
            latest
        }
        (None, ..) => return Ok(part),
    };
    part.set(cx, &name, filled);
    Ok(part)
}

/// Gives each empty table one row, which is null outside the key.
pub fn fill_empty_tables(cx: &Interpreter, mut part: Part) -> Result<Part> {
    let has_one_row_each = part.order.is_empty() && !part.always_exists;
    part.add_placeholder(cx);
    let Some(is_live) = part.is_live.take() else { return Ok(part) };
    if !has_one_row_each {
        let column = part.settle(cx, "is_live", cx.ir.coalesce(is_live, cx.ir.truth(false)));
        let mut windowing = Windowing::new(cx, &mut part);
        windowing.order =
            vec![SortKey { column, order: SortOrder { descending: true, nulls_first: false } }];
        let is_first = cx.ir.compare(Comparison::Eq, windowing.row_number()?, cx.ir.int(1));
        windowing.finish();
        part.rel = cx.ir.filter(part.rel, cx.ir.or(vec![is_live, is_first]));
    }
    for column in part.columns.iter_mut().filter(|column| !column.in_key) {
        column.value = cx.ir.only_if(is_live, column.value);
    }
    Ok(part)
}

fn time_shift(cx: &Interpreter, args: &Arguments, mut part: Part) -> Result<Part> {
    let duration = args.required("duration")?;
    let names: Vec<Name> =
        args.or("columns", ["_start", "_stop", "_time"].map(Name::from).into())?;
    let mut columns = part.columns.clone();
    for column in columns.iter_mut().filter(|column| names.contains(&column.name)) {
        let time = cx.ir.value(part.time(cx, &column.name)?);
        column.value = cx.ir.scalar(&cx.shifted(time, &duration)?)?;
    }
    part.set_columns_of_all_tables(cx, columns);
    if let Some((start, stop)) = part.bounds {
        let shifted = |time| cx.instant(&cx.shifted(Value::Time(time), &duration)?);
        part.bounds = Some((shifted(start)?, shifted(stop)?));
    }
    part.origin = Origin::Derived;
    Ok(part)
}

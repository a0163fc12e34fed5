//! Tables that a script makes itself.

use std::rc::Rc;

use itertools::Itertools;
use thalweg_plan::{DataType, Result, bail};

use crate::arguments::{Arguments, FromValue};
use crate::interpreter::Interpreter;
use crate::library::Member::{Constant, Tables};
use crate::library::Package;
use crate::library::tables::{SECOND, VALUE};
use crate::lower::{Heading, Part, Table};
use crate::value::{Name, Record, TIME, Value, is_column_type, type_name};

pub const PACKAGES: &[Package] = &[
    Package { path: "array", members: &[("from", Tables(from_records))] },
    Package { path: "experimental/array", members: &[("from", Tables(from_records))] },
    Package { path: "generate", members: &[("from", Tables(generate))] },
    Package {
        path: "sampledata",
        members: &[
            ("start", Constant(|| Value::Time(SAMPLE_START))),
            ("stop", Constant(|| Value::Time(SAMPLE_START + 60 * SECOND.nanos))),
            ("float", Tables(|cx, args| sample(cx, args, NUMBERS.map(Value::Float)))),
            ("int", Tables(|cx, args| sample(cx, args, NUMBERS.map(|it| Value::Int(it as i64))))),
            (
                "uint",
                Tables(|cx, args| {
                    sample(cx, args, NUMBERS.map(|it| Value::UInt(it as i64 as u64)))
                }),
            ),
            (
                "string",
                Tables(|cx, args| {
                    sample(cx, args, WORDS.map(|it| Value::string(format!("smpl_{it}"))))
                }),
            ),
            ("bool", Tables(|cx, args| sample(cx, args, TRUTHS.map(|it| Value::Bool(it == 1))))),
            ("numericBool", Tables(|cx, args| sample(cx, args, TRUTHS.map(Value::Int)))),
        ],
    },
];

// The sample data of InfluxData's Flux (MIT licence), on which the examples in its manual run.
const SAMPLE_START: i64 = 1_609_459_200 * SECOND.nanos;
const NUMBERS: [f64; 12] =
    [-2.18, 10.92, 7.35, 17.53, 15.23, 4.43, 19.85, 4.97, -3.75, 19.77, 13.86, 1.86];
const TRUTHS: [i64; 12] = [1, 1, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0];
const WORDS: [&str; 12] = [
    "g9qczs", "0mgv9n", "phw664", "guvzy4", "5v3cce", "s9fmgy", "b5eida", "eu4oxp", "5g7tz4",
    "sox1ut", "wfm757", "dtn2bv",
];
const NULLABLE: [usize; 5] = [1, 3, 4, 6, 10];

fn key(name: &str, ty: DataType) -> Heading {
    Heading { in_key: true, ..Heading::new(name, ty) }
}

fn from_records(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let records: Vec<Rc<Record>> = args.input("rows")?;
    if records.is_empty() {
        bail!(InvalidInput, "rows must have at least one record");
    }
    let mut headings = Vec::new();
    let names: Vec<&Name> = records.iter().flat_map(|record| record.keys()).unique().collect();
    for name in &names {
        let values = records.iter().filter_map(|record| record.get(*name));
        let typed = values.filter(|value| !matches!(value, Value::Null(DataType::Null)));
        if let Some(other) =
            typed.clone().find(|it| !is_column_type(&it.ty()) || matches!(it, Value::Regexp(_)))
        {
            bail!(InvalidInput, "column \"{name}\" cannot be of type {}", other.type_name());
        }
        match typed.map(Value::ty).all_equal_value() {
            Ok(ty) => headings.push(Heading::new(name, ty)),
            Err(Some((one, other))) => {
                bail!(
                    InvalidInput,
                    "column \"{name}\" is both of type {} and {}",
                    type_name(&one),
                    type_name(&other)
                )
            }
            Err(None) => {}
        }
    }
    let row = |record: &Rc<Record>| {
        headings.iter().map(|it| record.get(&*it.name).cloned().unwrap_or(Value::NULL)).collect()
    };
    let table =
        Table { blank: vec![Value::NULL; headings.len()], rows: records.iter().map(row).collect() };
    Ok(vec![cx.part_of("array", &headings, vec![table])?])
}

fn generate(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let (start, stop) =
        (cx.instant(&args.required("start")?)?, cx.instant(&args.required("stop")?)?);
    let (count, function) = (args.at_least("count", 1, None)?, args.get("fn")?);
    let headings = [
        key("_start", TIME),
        key("_stop", TIME),
        Heading::new("_time", TIME),
        Heading::new(VALUE, DataType::BigInt),
    ];
    let mut table = Table {
        blank: vec![Value::Time(start), Value::Time(stop), Value::NULL, Value::NULL],
        rows: Vec::new(),
    };
    for at in 0..count {
        let time = start.wrapping_add(stop.saturating_sub(start) / count * at);
        let value = i64::from_value(&cx.call_back(&function, [("n", Value::Int(at))])?)?;
        table.rows.push([&table.blank[..2], &[Value::Time(time), Value::Int(value)]].concat());
        cx.check_growth(table.rows.len(), headings.len())?;
    }
    Ok(vec![cx.part_of("generate", &headings, vec![table])?])
}

/// Two series of six values, ten seconds apart.
fn sample(cx: &Interpreter, args: &Arguments, mut values: [Value; 12]) -> Result<Vec<Part>> {
    let headings = [
        Heading::new("_time", TIME),
        key("tag", DataType::Varchar),
        Heading::new(VALUE, values[0].ty()),
    ];
    if args.flag("includeNull")? {
        NULLABLE.into_iter().for_each(|at| values[at] = Value::NULL);
    }
    let tables = values.chunks(6).zip(["t1", "t2"]).map(|(values, tag)| {
        let row = |(value, at): (&Value, i64)| {
            vec![
                Value::Time(SAMPLE_START + at * 10 * SECOND.nanos),
                Value::string(tag),
                value.clone(),
            ]
        };
        Table {
            blank: vec![Value::NULL, Value::string(tag), Value::NULL],
            rows: values.iter().zip(0..).map(row).collect(),
        }
    });
    Ok(vec![cx.part_of("sampledata", &headings, tables.collect_vec())?])
}

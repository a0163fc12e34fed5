//! Assertions, and the small packages that test cases import.

use std::rc::Rc;

use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};
use thalweg_flux_syntax::ast::BinaryOp;
use thalweg_plan::{self as plan, DataType, Result, bail};

use super::Member::{self, Constant, Function, Sink, Tables};
use super::Package;
use super::general::yield_result;
use crate::arguments::{Arguments, FromValue};
use crate::interpreter::Interpreter;
use crate::lower::{Heading, Part, Table};
use crate::value::{Name, Record, Stream, TIME, Value, type_name};

/// The result in which a test case leaves the rows that make it fail.
pub const FAILURES: &str = "errorOutput";

const UNCHANGED: Member = Tables(|cx, args| cx.tables(args));
const NO_NAMES: Member = Constant(|| Value::array([]));

pub const PACKAGES: &[Package] = &[
    Package {
        path: "testing",
        members: &[
            ("tags", NO_NAMES),
            ("load", UNCHANGED),
            ("diff", Function(diff)),
            ("assertEquals", Sink(assert_equals)),
            ("assertEmpty", Sink(assert_empty)),
            ("assertEqualValues", Function(assert_equal_values)),
            ("shouldError", Function(should_error)),
        ],
    },
    Package { path: "experimental", members: &[("diff", Tables(differences))] },
    // These name the rules and the features of another engine, and have no effect here.
    Package {
        path: "testing/expect",
        members: &[("planner", Function(|_, _| Ok(Value::Record(Rc::default()))))],
    },
    Package {
        path: "planner",
        members: &[("disableLogicalRules", NO_NAMES), ("disablePhysicalRules", NO_NAMES)],
    },
    Package {
        path: "internal/debug",
        members: &[
            ("pass", UNCHANGED),
            ("opaque", UNCHANGED),
            ("slurp", UNCHANGED),
            ("sink", Tables(sink)),
            ("null", Function(null)),
            ("getOption", Function(get_option)),
            ("feature", Function(|_, _| Ok(Value::NULL))),
            ("vectorize", Constant(|| Value::Bool(false))),
        ],
    },
];

/// The tables of a stream by their keys, each with its columns.
type ByKey = IndexMap<Vec<(String, DataType, plan::Value)>, (Vec<Heading>, Table)>;

fn by_key(cx: &Interpreter, stream: &Stream) -> Result<ByKey> {
    let mut tables = ByKey::new();
    for part in stream.parts(cx)? {
        let headings = part.headings(cx);
        for table in cx.read(&part)? {
            let present = part.record(&table.blank);
            let key = headings.iter().filter(|it| it.in_key).sorted_by_key(|it| &it.name);
            let key = key.filter_map(|it| Some((it, present.get(&*it.name)?)));
            let key = key.map(|(it, value)| Ok((it.name.clone(), it.ty.clone(), value.to_plan()?)));
            tables.insert(key.collect::<Result<_>>()?, (headings.clone(), table));
        }
    }
    Ok(tables)
}

/// The rows of `want` and `got` that differ, with `-` or `+` in the column `_diff`. Tables pair up
/// by key and columns by name, and what is missing equals what is empty or null.
fn differences(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let (mut got, want) = (by_key(cx, &args.input("got")?)?, by_key(cx, &args.get("want")?)?);
    let mut pairs =
        want.into_iter().map(|(key, want)| [Some(want), got.shift_remove(&key)]).collect_vec();
    pairs.extend(got.into_values().map(|got| [None, Some(got)]));
    let mut parts = Vec::new();
    for pair in pairs {
        let all = pair.iter().flatten().flat_map(|(headings, _)| headings);
        let mut headings = all.clone().unique_by(|it| &it.name).cloned().collect_vec();
        for (one, other) in headings.iter().cartesian_product(all) {
            if one.name == other.name && one.ty != other.ty {
                let (name, want, got) = (&one.name, type_name(&one.ty), type_name(&other.ty));
                bail!(
                    InvalidInput,
                    "column \"{name}\" should be of type {want}, but is of type {got}"
                );
            }
        }
        let [want, got] = pair.map(|side| side.map(|(own, table)| aligned(&own, table, &headings)));
        let rows = unmatched(&want.unwrap_or_default(), &got.unwrap_or_default());
        headings.push(Heading::new("_diff", DataType::Varchar));
        if let Some(first) = rows.first() {
            let table = Table { blank: Table::like(&headings, first).blank, rows };
            parts.push(cx.part_of("diff", &headings, vec![table])?);
        }
    }
    Ok(parts)
}

fn aligned(own: &[Heading], table: Table, headings: &[Heading]) -> Vec<Vec<Value>> {
    let positions =
        headings.iter().map(|it| own.iter().position(|own| own.name == it.name)).collect_vec();
    let align = |row: Vec<Value>| {
        positions.iter().map(|at| at.map_or(Value::NULL, |at| row[at].clone())).collect()
    };
    table.rows.into_iter().map(align).collect()
}

/// The rows between what the two have in common at their starts and at their ends, where they differ.
fn unmatched(want: &[Vec<Value>], got: &[Vec<Value>]) -> Vec<Vec<Value>> {
    const TOLERANCE: f64 = 1e-6;
    let is_same = |(a, b): &(&Vec<Value>, &Vec<Value>)| {
        a.iter().zip(*b).all(|pair| match pair {
            (Value::Float(a), Value::Float(b)) if (a - b).abs() <= TOLERANCE => true,
            (a, b) => a.compare(b).is_eq(),
        })
    };
    let end = want.iter().rev().zip(got.iter().rev()).take_while(is_same).count();
    let pairs = want[..want.len() - end].iter().zip_longest(&got[..got.len() - end]);
    let differing =
        pairs.filter(|pair| !matches!(pair, EitherOrBoth::Both(a, b) if is_same(&(a, b))));
    let (want, got): (Vec<_>, Vec<_>) = differing.map(EitherOrBoth::left_and_right).unzip();
    let marked = |rows: Vec<Option<&Vec<Value>>>, mark: &str| {
        rows.into_iter()
            .flatten()
            .map(|row| [&row[..], &[Value::string(mark)]].concat())
            .collect_vec()
    };
    [marked(want, "-"), marked(got, "+")].concat()
}

fn diff(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let piped = Some(cx.call_member("experimental", "diff", args.clone())?);
    yield_result(cx, &Arguments { piped, ..args.with("name", Value::string(FAILURES)) })
}

fn assert_equals(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    if !differences(cx, args)?.is_empty() {
        bail!(InvalidInput, "test {}: tables not equal", args.string("name")?);
    }
    args.input::<Stream>("got")?.parts(cx)
}

fn assert_empty(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let mut count = 0;
    for part in cx.tables(args)? {
        count += cx.read(&part)?.iter().filter(|table| !table.rows.is_empty()).count();
    }
    if count > 0 {
        bail!(InvalidInput, "found {count} tables that were not empty");
    }
    Ok(Vec::new())
}

fn assert_equal_values(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let table = |name| {
        let rows = Value::array([Value::record([("v", args.required(name)?)])]);
        cx.call_member(
            "array",
            "from",
            Arguments { span: args.span, ..Arguments::of([("rows", rows)]) },
        )
    };
    diff(cx, &args.with("got", table("got")?).with("want", table("want")?))
}

fn should_error(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let outcome =
        Rc::<Record>::from_value(&cx.call_member("experimental", "catch", args.clone())?)?;
    let (message, want) = (&outcome["msg"], args.required("want")?);
    match cx.binary(BinaryOp::Matches, message.clone(), want.clone())? {
        Value::Bool(true) => Ok(Value::Stream(Stream::of(Vec::new()))),
        Value::Bool(false) => {
            bail!(InvalidInput, "the error \"{message}\" does not match /{want}/")
        }
        _ => bail!(InvalidInput, "expected an error"),
    }
}

fn sink(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    cx.tables(args)?.iter().try_for_each(|part| cx.for_each_table(part, |_| Ok(())))?;
    Ok(Vec::new())
}

fn null(_: &Interpreter, args: &Arguments) -> Result<Value> {
    use DataType::*;
    let Some(name) = args.maybe::<Name>("type")? else { return Ok(Value::NULL) };
    let types =
        [Boolean, BigInt, UBigInt, Double, Varchar, Blob, TIME, crate::value::duration_type()];
    match types.into_iter().find(|ty| type_name(ty) == &*name) {
        Some(ty) => Ok(Value::Null(ty)),
        None => bail!(InvalidInput, "there is no basic type \"{name}\""),
    }
}

fn get_option(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let (package, name) = (args.string("pkg")?, args.string("name")?);
    let package = if &*package == "main" { "universe" } else { &package };
    cx.member(package, &name).ok_or_else(|| plan::error!(InvalidInput, "there is no option {name}"))
}

//! Assertions, and the small packages that test cases import.

use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;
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

/// The tables that differ, with `-` in `_diff` where only `want` has a row and `+` where only `got`
/// has. Tables pair up by key and columns by name. What is missing equals what is empty or null.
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
        let rows = compared(&want.unwrap_or_default(), &got.unwrap_or_default());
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

/// The rows of both, marked so that as many as can be match, or none if all do.
fn compared(want: &[Vec<Value>], got: &[Vec<Value>]) -> Vec<Vec<Value>> {
    const TOLERANCE: f64 = 1e-6;
    /// Larger tables are compared only position by position.
    const MOST_PAIRS: usize = 1 << 22;
    let is_same = |w: usize, g: usize| {
        want[w].iter().zip(&got[g]).all(|pair| match pair {
            (Value::Float(a), Value::Float(b)) if (a - b).abs() <= TOLERANCE => true,
            (a, b) => a.compare(b).is_eq(),
        })
    };
    if want.len() == got.len() && (0..want.len()).all(|at| is_same(at, at)) {
        return Vec::new();
    }
    // For each pair of positions, how many rows from there on can match.
    let is_small = want.len().saturating_mul(got.len()) <= MOST_PAIRS;
    let mut common = vec![vec![0; got.len() + 1]; if is_small { want.len() + 1 } else { 0 }];
    for (w, g) in (0..common.len().saturating_sub(1)).rev().cartesian_product((0..got.len()).rev())
    {
        common[w][g] = if is_same(w, g) {
            common[w + 1][g + 1] + 1
        } else {
            common[w + 1][g].max(common[w][g + 1])
        };
    }
    let (mut rows, mut w, mut g) = (Vec::new(), 0, 0);
    while w < want.len() || g < got.len() {
        let (row, mark) = match (want.get(w), got.get(g)) {
            (Some(row), Some(_)) if is_same(w, g) => (row, ""),
            (Some(row), None) => (row, "-"),
            (Some(row), _) if is_small && common[w + 1][g] >= common[w][g + 1] => (row, "-"),
            (Some(row), _) if !is_small && w <= g => (row, "-"),
            _ => (&got[g], "+"),
        };
        rows.push([&row[..], &[Value::string(mark)]].concat());
        (w, g) = (w + usize::from(mark != "+"), g + usize::from(mark != "-"));
    }
    rows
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

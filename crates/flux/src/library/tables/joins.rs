//! Joins. Their rows come in the order of the columns that they are joined on.

use std::rc::Rc;

use itertools::Itertools;
use thalweg_plan::{Comparison, DataType, JoinKind, Rel, Result, ScalarId, bail, error};

use super::strings;
use crate::arguments::{Arguments, FromValue};
use crate::interpreter::Interpreter;
use crate::library::Member::Tables;
use crate::library::Package;
use crate::lower::{Column, Part, ascending};
use crate::value::{Function, Name, Record, Stream, Value};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "universe",
        members: &[
            ("join", Tables(join_by_names)),
            ("cov", Tables(cov)),
            ("pearsonr", Tables(|cx, args| cov(cx, &args.with("pearsonr", Value::Bool(true))))),
        ],
    },
    Package {
        path: "join",
        members: &[
            (
                "tables",
                Tables(|cx, args| Join::of(args, args.choice("method", &METHODS)?)?.lower(cx)),
            ),
            ("inner", Tables(|cx, args| Join::of(args, "inner")?.lower(cx))),
            ("left", Tables(|cx, args| Join::of(args, "left")?.lower(cx))),
            ("right", Tables(|cx, args| Join::of(args, "right")?.lower(cx))),
            ("full", Tables(|cx, args| Join::of(args, "full")?.lower(cx))),
            ("time", Tables(|cx, args| Join::on_time(args, "as", ["l", "r"])?.lower(cx))),
        ],
    },
    Package {
        path: "experimental",
        members: &[(
            "join",
            Tables(|cx, args| Join::on_time(args, "fn", ["left", "right"])?.lower(cx)),
        )],
    },
];

const METHODS: [&str; 4] = ["inner", "left", "right", "full"];

fn without_empty_tables(cx: &Interpreter, stream: &Stream) -> Result<Vec<Part>> {
    let mut parts = stream.parts(cx)?;
    parts.iter_mut().for_each(|part| part.drop_empty_tables(cx));
    Ok(parts)
}

/// Sorts by `first`, and then as the two sides were.
fn order_pairs(cx: &Interpreter, joined: &mut Part, first: &[ScalarId], sides: [&Part; 2]) {
    joined.order = sides.iter().flat_map(|side| side.order.clone()).collect();
    let columns = first.iter().filter_map(|&it| joined.sortable(cx, "key", it)).collect_vec();
    joined.sort_first_by(columns.into_iter().map(ascending));
    joined.bounds =
        sides.iter().filter_map(|it| it.bounds).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    joined.is_rekeyed = true;
}

/// Whether the rows of each side stay without a partner.
#[derive(Clone, Copy)]
struct Outer([bool; 2]);

impl Outer {
    fn of(args: &Arguments) -> Result<Outer> {
        let method = args.choice("method", &METHODS)?;
        Ok(Outer(["left", "right"].map(|side| method == side || method == "full")))
    }

    /// Of two values that are equal in a pair, one that a lone row has too.
    fn either(self, cx: &Interpreter, [left, right]: [ScalarId; 2]) -> ScalarId {
        match self.0 {
            [true, true] => cx.ir.coalesce(left, right),
            [false, true] => right,
            _ => left,
        }
    }

    /// Makes the values of a side that may be missing into columns, which are then null.
    fn prepare(self, cx: &Interpreter, sides: [&mut Part; 2]) {
        for (side, _) in sides.into_iter().zip([self.0[1], self.0[0]]).filter(|it| it.1) {
            for at in 0..side.columns.len() {
                let Column { name, value, .. } = side.columns[at].clone();
                side.columns[at].value = cx.ir.read(side.settle(cx, &name, value));
            }
        }
    }

    fn join(self, cx: &Interpreter, left: &Part, right: &Part, on: Vec<ScalarId>) -> Part {
        let (kind, left, right) = match self.0 {
            [false, false] => (JoinKind::Inner, left.rel, right.rel),
            [true, false] => (JoinKind::Left, left.rel, right.rel),
            [false, true] => (JoinKind::Left, right.rel, left.rel),
            [true, true] => (JoinKind::Full, left.rel, right.rel),
        };
        Part::new(cx.ir.add(Rel::Join { kind, left, right, on }), Vec::new())
    }
}

/// The universe's join: any two rows that agree on `on`, whatever their tables.
fn join_by_names(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let (tables, on): (Rc<Record>, Vec<Name>) = (args.input("tables")?, args.get("on")?);
    let sorted = tables.iter().sorted_by_key(|(name, _)| *name);
    let Some(((left_name, left), (right_name, right))) = sorted.collect_tuple() else {
        bail!(InvalidInput, "tables must have exactly two streams");
    };
    if on.is_empty() {
        bail!(InvalidInput, "on must name at least one column");
    }
    let [lefts, rights] =
        [left, right].map(|it| without_empty_tables(cx, &Stream::from_value(it)?));
    let (lefts, rights, mut outer) = (lefts?, rights?, Outer::of(args)?);
    let is_outer = outer.0.contains(&true);
    if is_outer && (lefts.len(), rights.len()) != (1, 1) {
        let error = error!(NotImplemented, "an outer join needs tables of one schema on each side");
        return Err(error.with_hint("use the package \"join\""));
    }
    // The left is the one that is written first, but rows are ordered by the sides' names.
    if tables.keys().next() != Some(left_name) {
        outer.0.reverse();
    }
    let mut results = Vec::new();
    for (left, right) in lefts.iter().cartesian_product(&rights) {
        let (mut left, mut right) = (left.clone(), right.copy(cx)?);
        outer.prepare(cx, [&mut left, &mut right]);
        let may_match = |&[a, b]: &[ScalarId; 2]| {
            cx.ir.ty(a) == cx.ir.ty(b)
                && (a == b || [a, b].iter().any(|&it| cx.ir.as_literal(it).is_none()))
        };
        let pair =
            |name: &Name| Some([left.find(name)?.value, right.find(name)?.value]).filter(may_match);
        let tests =
            on.iter().map(|name| pair(name).map(|[a, b]| cx.ir.compare(Comparison::Eq, a, b)));
        let mut joined = match tests.collect::<Option<Vec<_>>>() {
            Some(tests) => outer.join(cx, &left, &right, tests),
            None if is_outer => {
                bail!(InvalidInput, "both sides must have the columns of on, with equal types")
            }
            None => continue,
        };

        let mut columns = Vec::new();
        for (side, other, suffix) in [(&left, &right, left_name), (&right, &left, right_name)] {
            for column in side.columns.iter().cloned() {
                let name = column.name.clone();
                columns.push(
                    match (other.find(&name), pair(&name).filter(|_| on.contains(&name))) {
                        (Some(twin), Some(values)) => Column {
                            value: outer.either(cx, values),
                            in_key: column.in_key || twin.in_key,
                            ..column
                        },
                        (Some(_), None) => {
                            Column { name: format!("{name}_{suffix}").into(), ..column }
                        }
                        (None, _) => column,
                    },
                );
            }
        }
        let columns = columns.into_iter().unique_by(|it| it.name.clone());
        joined.set_columns(cx, columns.sorted_by(|a, b| a.name.cmp(&b.name)).collect());
        let first = on.iter().sorted().filter_map(|name| joined.find(name)).filter(|it| !it.in_key);
        let first = first.map(|column| column.value).collect_vec();
        order_pairs(cx, &mut joined, &first, [&left, &right]);
        results.push(joined);
    }
    Ok(results)
}

fn cov(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let tables = Value::record([("x", args.required("x")?), ("y", args.required("y")?)]);
    let joined = cx.merge(join_by_names(cx, &args.with("tables", tables))?)?;
    let is_pearson = Value::Bool(args.flag("pearsonr")?);
    let pair =
        Arguments::of([("columns", strings(["_value_x", "_value_y"])), ("pearsonr", is_pearson)]);
    cx.pipe(Stream::of(joined), "covariance", pair)?.parts(cx)
}

/// A join of the tables that have equal keys, whose rows a function combines.
struct Join {
    sides: [Stream; 2],
    /// By default, equality of `_time`.
    on: Option<Function>,
    combine: Function,
    parameters: [&'static str; 2],
    outer: Outer,
}

impl Join {
    fn of(args: &Arguments, method: &str) -> Result<Join> {
        let join = Join::on_time(&args.with("method", Value::string(method)), "as", ["l", "r"])?;
        Ok(Join { on: Some(args.get("on")?), ..join })
    }

    fn on_time(args: &Arguments, combine: &str, parameters: [&'static str; 2]) -> Result<Join> {
        let outer = Outer::of(args)?;
        let sides = [args.input("left")?, args.get("right")?];
        Ok(Join { sides, on: None, combine: args.get(combine)?, parameters, outer })
    }

    fn lower(&self, cx: &Interpreter) -> Result<Vec<Part>> {
        let lefts = without_empty_tables(cx, &self.sides[0])?;
        let (count, all) =
            (lefts.len(), [lefts, without_empty_tables(cx, &self.sides[1])?].concat());
        let mut results = Vec::new();
        for cluster in cx.clusters(&all) {
            let (left, right) = cluster.split_at(cluster.partition_point(|&at| at < count));
            let side = |own: &[usize], stream: &[Part], other: &[usize]| match own {
                [] => Ok(absent(cx, stream.first(), &all[other[0]])),
                _ => cx.union_all(own.iter().map(|&at| all[at].clone()).collect()),
            };
            if (right.is_empty() && !self.outer.0[0]) || (left.is_empty() && !self.outer.0[1]) {
                continue;
            }
            let (left, right) =
                (side(left, &all[..count], right)?, side(right, &all[count..], left)?);
            results.push(self.lower_pair(cx, left, right.copy(cx)?)?);
        }
        Ok(results)
    }

    fn lower_pair(&self, cx: &Interpreter, mut left: Part, mut right: Part) -> Result<Part> {
        let (ir, outer) = (&cx.ir, self.outer);
        let keys = left
            .key()
            .into_iter()
            .zip(right.key())
            .map(|(a, b)| (a.clone(), b.value))
            .collect_vec();
        outer.prepare(cx, [&mut left, &mut right]);
        let rows = [&left, &right].map(|side| Value::Record(side.row(cx).into()));
        let test = match (&self.on, rows) {
            (Some(on), [l, r]) => match cx.compiling(|| cx.call_back(on, [("l", l), ("r", r)]))? {
                Value::Null(_) => ir.truth(false),
                test @ Value::Varying(_, DataType::Boolean) => ir.scalar(&test)?,
                test => ir.truth(bool::from_value(&test)?),
            },
            (None, _) => {
                ir.compare(Comparison::Eq, left.time(cx, "_time")?, right.time(cx, "_time")?)
            }
        };
        let (mut on, mut columns) = (ir.conjuncts(test), Vec::new());
        for (mut key, twin) in keys {
            if key.value != twin {
                let pair = [left.value(&key.name)?, right.value(&key.name)?];
                on.push(ir.compare(Comparison::Same, pair[0], pair[1]));
                key.value = outer.either(cx, pair);
            }
            columns.push(key);
        }
        for (side, mark) in [(&left, LEFT), (&right, RIGHT)] {
            let own = side.columns.iter().filter(|column| !column.in_key);
            columns.extend(
                own.map(|it| Column { name: format!("{mark}{}", it.name).into(), ..it.clone() }),
            );
        }
        let mut joined = outer.join(cx, &left, &right, on);
        joined.set_columns(cx, columns);
        let equal = ir.equalities(test, &ir.outputs(left.rel)).into_iter();
        let equal = equal.map(|pair| outer.either(cx, pair)).collect_vec();
        order_pairs(cx, &mut joined, &equal, [&left, &right]);

        let record = joined.compute(cx, "join", |row| {
            let [l, r] = self.parameters;
            cx.call_back(
                &self.combine,
                [(l, side_of(&row, LEFT, RIGHT)), (r, side_of(&row, RIGHT, LEFT))],
            )
        })?;
        joined.set_record(cx, &record)?;
        Ok(joined)
    }
}

/// What the names of a side's columns start with in the joined row. The key's have no mark.
const LEFT: char = '\u{1}';
const RIGHT: char = '\u{2}';

fn side_of(row: &Record, own: char, other: char) -> Value {
    let fields = row.iter().filter(|(name, _)| !name.starts_with(other));
    Value::record(fields.map(|(name, value)| (name.trim_start_matches(own), value.clone())))
}

/// No rows, with the key of `partner` and the other columns of `example`.
fn absent(cx: &Interpreter, example: Option<&Part>, partner: &Part) -> Part {
    let own = example
        .into_iter()
        .flat_map(|part| &part.columns)
        .map(|it| Column { in_key: false, ..it.clone() });
    let all = partner.key().into_iter().cloned().chain(own).unique_by(|column| column.name.clone());
    let mut ids = Vec::new();
    let columns = all.map(|column| {
        ids.push(cx.ir.new_column(&column.name, cx.ir.ty(column.value)));
        Column { value: cx.ir.read(ids[ids.len() - 1]), ..column }
    });
    let columns = columns.collect();
    Part::new(cx.ir.add(Rel::Values { columns: ids, rows: Vec::new() }), columns)
}

//! Joins. Their rows come in the order of the columns that they are joined on.

use std::rc::Rc;

use itertools::Itertools;
use thalweg_plan::{Comparison, DataType, JoinKind, Rel, Result, ScalarId, bail};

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

/// The universe's join: any two rows that agree on `on`, whatever their tables.
fn join_by_names(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    args.choice("method", &["inner"])?;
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
    let mut results = Vec::new();
    for (left, right) in lefts?.iter().cartesian_product(&rights?) {
        let right = right.copy(cx)?;
        let pair = |name: &Name| Some((left.find(name)?.value, right.find(name)?.value));
        let may_match = |&(a, b): &(ScalarId, ScalarId)| {
            cx.ir.ty(a) == cx.ir.ty(b)
                && (a == b || [a, b].iter().any(|&it| cx.ir.as_literal(it).is_none()))
        };
        let Some(pairs) =
            on.iter().map(|name| pair(name).filter(may_match)).collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        let tests = pairs.iter().map(|&(a, b)| cx.ir.compare(Comparison::Eq, a, b)).collect();
        let rel = cx.ir.add(Rel::Join {
            kind: JoinKind::Inner,
            left: left.rel,
            right: right.rel,
            on: tests,
        });

        let mut columns = Vec::new();
        for (side, other, suffix) in [(left, &right, left_name), (&right, left, right_name)] {
            for column in &side.columns {
                columns.push(match other.find(&column.name) {
                    Some(twin) if on.contains(&column.name) && twin.in_key && !column.in_key => {
                        twin.clone()
                    }
                    Some(_) if !on.contains(&column.name) => Column {
                        name: format!("{}_{suffix}", column.name).into(),
                        ..column.clone()
                    },
                    _ => column.clone(),
                });
            }
        }
        let columns = columns.into_iter().unique_by(|it| it.name.clone());
        let mut joined = Part::new(rel, columns.sorted_by(|a, b| a.name.cmp(&b.name)).collect());
        let first = on.iter().sorted().filter_map(|name| joined.find(name)).filter(|it| !it.in_key);
        let first = first.map(|column| column.value).collect_vec();
        order_pairs(cx, &mut joined, &first, [left, &right]);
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
    /// Whether each side's rows stay without a partner.
    is_outer: [bool; 2],
}

impl Join {
    fn of(args: &Arguments, method: &str) -> Result<Join> {
        let join = Join::on_time(&args.with("method", Value::string(method)), "as", ["l", "r"])?;
        Ok(Join { on: Some(args.get("on")?), ..join })
    }

    fn on_time(args: &Arguments, combine: &str, parameters: [&'static str; 2]) -> Result<Join> {
        let method = args.choice("method", &METHODS)?;
        let is_outer = ["left", "right"].map(|side| method == side || method == "full");
        let sides = [args.input("left")?, args.get("right")?];
        Ok(Join { sides, on: None, combine: args.get(combine)?, parameters, is_outer })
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
            if (right.is_empty() && !self.is_outer[0]) || (left.is_empty() && !self.is_outer[1]) {
                continue;
            }
            let (left, right) =
                (side(left, &all[..count], right)?, side(right, &all[count..], left)?);
            results.push(self.lower_pair(cx, left, right.copy(cx)?)?);
        }
        Ok(results)
    }

    fn lower_pair(&self, cx: &Interpreter, mut left: Part, mut right: Part) -> Result<Part> {
        let ir = &cx.ir;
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
        let keys = left
            .key()
            .into_iter()
            .zip(right.key())
            .map(|(a, b)| (a.clone(), b.value))
            .collect_vec();
        let same_table = keys.iter().filter(|(a, b)| a.value != *b);
        let on = same_table
            .map(|(a, b)| ir.compare(Comparison::Same, a.value, *b))
            .chain(ir.conjuncts(test));
        let on = on.collect_vec();
        let mut equal = ir.equalities(test, &ir.outputs(left.rel));

        // A side that is missing has null in its columns, which an expression of them need not be.
        for (side, at) in [(&mut left, 0), (&mut right, 1)] {
            for position in (0..side.columns.len()).filter(|_| self.is_outer[1 - at]) {
                let Column { name, value, .. } = side.columns[position].clone();
                let settled = ir.read(side.settle(cx, &name, value));
                side.columns[position].value = settled;
                equal
                    .iter_mut()
                    .filter(|pair| pair[at] == value)
                    .for_each(|pair| pair[at] = settled);
            }
        }
        let either = |[a, b]: [ScalarId; 2]| match self.is_outer {
            [true, true] => ir.coalesce(a, b),
            [false, true] => b,
            _ => a,
        };
        let rel = ir.add(match self.is_outer {
            [false, false] => {
                Rel::Join { kind: JoinKind::Inner, left: left.rel, right: right.rel, on }
            }
            [true, false] => {
                Rel::Join { kind: JoinKind::Left, left: left.rel, right: right.rel, on }
            }
            [false, true] => {
                Rel::Join { kind: JoinKind::Left, left: right.rel, right: left.rel, on }
            }
            [true, true] => {
                Rel::Join { kind: JoinKind::Full, left: left.rel, right: right.rel, on }
            }
        });
        let mut columns = Vec::new();
        for (key, twin) in keys {
            let shared = either([left.value(&key.name)?, right.value(&key.name)?]);
            columns.push(Column { value: if key.value == twin { twin } else { shared }, ..key });
        }
        for (side, mark) in [(&left, LEFT), (&right, RIGHT)] {
            let own = side.columns.iter().filter(|column| !column.in_key);
            columns.extend(
                own.map(|it| Column { name: format!("{mark}{}", it.name).into(), ..it.clone() }),
            );
        }
        let mut joined = Part::new(rel, Vec::new());
        joined.set_columns(cx, columns);
        order_pairs(cx, &mut joined, &equal.into_iter().map(either).collect_vec(), [&left, &right]);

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

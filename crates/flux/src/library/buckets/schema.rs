//! What a bucket holds: its measurements, tags, fields and series.

use std::collections::BTreeSet;

use thalweg_plan::Result;

use super::*;
use crate::arguments::FromValue;
use crate::library::Member::{self, Constant, Tables};
use crate::lower::{Column, Presence};
use crate::value::{Duration, Function, Stream, TIME};

const SCHEMA: &str = "influxdata/influxdb/schema";

const MEMBERS: &[(&str, Member)] = &[
    ("fieldsAsCols", Tables(fields_as_columns)),
    ("measurements", Tables(|cx, args| tag_values(cx, args, MEASUREMENT))),
    ("fieldKeys", Tables(|cx, args| tag_values(cx, args, FIELD))),
    ("measurementFieldKeys", Tables(|cx, args| tag_values(cx, args, FIELD))),
    ("tagValues", Tables(|cx, args| tag_values(cx, args, &args.string("tag")?))),
    ("measurementTagValues", Tables(|cx, args| tag_values(cx, args, &args.string("tag")?))),
    ("tagKeys", Tables(tag_keys)),
    ("measurementTagKeys", Tables(tag_keys)),
];

pub const PACKAGES: &[Package] = &[
    Package { path: SCHEMA, members: MEMBERS },
    Package { path: SCHEMA, members: &[("_from", Constant(|| Value::NULL))] },
    Package { path: "influxdata/influxdb/v1", members: MEMBERS },
    Package { path: "influxdata/influxdb", members: &[("cardinality", Tables(cardinality))] },
];

fn fields_as_columns(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let one = |name: &str| Value::array([Value::string(name)]);
    let named = [
        ("rowKey", one(TIME_COLUMN)),
        ("columnKey", one(FIELD)),
        ("valueColumn", Value::string(VALUE)),
    ];
    cx.pipe(args.input("tables")?, "pivot", Arguments::of(named))?.parts(cx)
}

/// The points that a call asks about. Unless it says otherwise, they are of the last 30 days.
fn points(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    const MONTH_AGO: Duration = Duration { months: 0, nanos: -30 * 86_400_000_000_000 };
    let bucket = Arguments::of([("bucket", Value::String(named_bucket(cx, args)?))]);
    let all = match cx.member(SCHEMA, "_from").filter(|from| !from.is_null()) {
        Some(from) => cx.call(&Function::from_value(&from)?, bucket)?,
        None => cx.call_member("influxdata/influxdb", "from", bucket)?,
    };
    let (start, stop) =
        (args.or("start", Value::Duration(MONTH_AGO))?, args.or("stop", Value::Time(cx.now()?))?);
    let mut points = cx.pipe(
        Stream::from_value(&all)?,
        "range",
        Arguments::of([("start", start), ("stop", stop)]),
    )?;
    if let Some(predicate) = args.optional("predicate") {
        points = cx.pipe(points, "filter", Arguments::of([("fn", predicate)]))?;
    }
    let measurement = args.maybe::<Name>("measurement")?.map(|name| cx.ir.text(&name));
    let mut parts = points.parts(cx)?;
    for part in &mut parts {
        part.drop_empty_tables(cx);
    }
    let Some(wanted) = measurement else { return Ok(parts) };
    let narrowed = parts.into_iter().filter_map(|part| match part.find(MEASUREMENT)?.value {
        own if cx.ir.as_literal(own).is_some() => (own == wanted).then_some(part),
        own => {
            let test = cx.ir.compare(thalweg_plan::Comparison::Eq, own, wanted);
            Some(Part { rel: cx.ir.filter(part.rel, test), ..part })
        }
    });
    Ok(narrowed.collect())
}

fn names<S: Into<Name>>(cx: &Interpreter, names: impl IntoIterator<Item = S>) -> Result<Vec<Part>> {
    let rows = names.into_iter().map(|name| vec![Value::string(name)]);
    Ok(vec![listing(cx, &[(VALUE, DataType::Varchar)], &[], rows)?])
}

/// A measurement's or a field's name is a constant, so that one row is enough to show that it occurs.
fn tag_values(cx: &Interpreter, args: &Arguments, tag: &str) -> Result<Vec<Part>> {
    let mut found = BTreeSet::<Name>::new();
    for mut part in points(cx, args)? {
        let Some(value) = part.find(tag).map(|column| column.value) else { continue };
        if matches!(cx.ir.value(value), Value::String(name) if found.contains(&name)) {
            continue;
        }
        part.set_columns(cx, vec![Column::key(tag, cx.ir.cast(value, &DataType::Varchar))]);
        found.extend(cx.keys(&part)?.iter().filter_map(|key| key[0].as_str().map(Name::from)));
    }
    names(cx, found)
}

fn tag_keys(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let mut found = BTreeSet::new();
    for part in points(cx, args)? {
        for Column { name, value, presence, .. } in part.key() {
            let entry = (!matches!(&**name, "_start" | "_stop"), &**name != "_start", name.clone());
            let rel = match presence {
                Presence::Always => part.rel,
                Presence::UnlessNull => cx.ir.filter(part.rel, cx.ir.has_value(*value)),
            };
            if !found.contains(&entry) && cx.has_tables(&Part { rel, ..part.clone() })? {
                found.insert(entry);
            }
        }
    }
    // The bounds come first, as they do from InfluxDB.
    names(cx, found.into_iter().map(|(.., name)| name))
}

fn cardinality(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let mut count = 0;
    for part in points(cx, args)? {
        count += cx.keys(&part)?.len() as i64;
    }
    let bounds = [args.required("start")?, args.or("stop", Value::Time(cx.now()?))?];
    let key = [cx.instant(&bounds[0])?, cx.instant(&bounds[1])?].map(Value::Time);
    let columns = [("_start", TIME), ("_stop", TIME), (VALUE, DataType::BigInt)];
    Ok(vec![listing(cx, &columns, &key, [vec![Value::Int(count)]])?])
}

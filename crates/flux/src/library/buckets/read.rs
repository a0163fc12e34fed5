//! `from`, and the lists of buckets.

use thalweg_plan::DataType::{BigInt, Boolean, Varchar};
use thalweg_plan::{Result, error};

use super::*;
use crate::Measurement;
use crate::library::Member::Tables;
use crate::lower::{Column, Origin, Presence, ascending};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "influxdata/influxdb",
        members: &[("from", Tables(from)), ("buckets", Tables(buckets))],
    },
    Package { path: "influxdata/influxdb/v1", members: &[("databases", Tables(databases))] },
];

/// There is one organization.
const ORGANIZATION: &str = "0000000000000001";

fn from(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for measurement in cx.host.measurements(&named_bucket(cx, args)?)? {
        parts.extend(fields_of(cx, &measurement)?);
    }
    Ok(parts)
}

/// A part for each field. All read one scan, and have their measurement and field as constants: a
/// filter on those then drops whole parts while it is lowered, and a pivot finds the wide row.
fn fields_of(cx: &Interpreter, measurement: &Measurement) -> Result<Vec<Part>> {
    let (ir, mut wide) = (&cx.ir, Part::scan(cx, measurement.rows.clone()));
    let value = |wide: &Part, position: usize| wide.columns[position].value;
    let origin = Origin::Series { ordinal: wide.order[0].column };
    let time = value(&wide, measurement.time);
    let order = wide.sortable(cx, TIME_COLUMN, time);
    let order = vec![ascending(order.ok_or_else(|| error!(Internal, "a column is constant"))?)];
    let mut tags = Vec::new();
    for (name, position) in &measurement.tags {
        // A tag that is not stored as text becomes text.
        let text = ir.cast(value(&wide, *position), &Varchar);
        let column = ir.read(wide.settle(cx, name, text));
        tags.push(Column { presence: Presence::UnlessNull, ..Column::key(&**name, column) });
    }
    let part = |(name, position): &(String, usize)| {
        let own = [
            Column::new(TIME_COLUMN, time),
            Column::new(VALUE, value(&wide, *position)),
            Column::key(FIELD, ir.text(name)),
            Column::key(MEASUREMENT, ir.text(&measurement.name)),
        ];
        let rel = ir.filter(wide.rel, ir.has_value(own[1].value));
        Part { order: order.clone(), origin, ..Part::new(rel, [&own[..], &tags].concat()) }
    };
    Ok(measurement.fields.iter().map(part).collect())
}

fn buckets(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    refuse_host(args)?;
    let columns = [
        ("organizationID", Varchar),
        ("name", Varchar),
        ("id", Varchar),
        ("retentionPolicy", Varchar),
        ("retentionPeriod", BigInt),
    ];
    let rows = cx.host.bucket_names()?.into_iter().map(|name| {
        let id = Value::string(id_of(&name));
        vec![Value::string(name), id, Value::string(""), Value::Int(0)]
    });
    Ok(vec![listing(cx, &columns, &[Value::string(ORGANIZATION)], rows)?])
}

fn databases(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    refuse_host(args)?;
    let columns = [
        ("organizationID", Varchar),
        ("databaseName", Varchar),
        ("retentionPolicy", Varchar),
        ("retentionPeriod", BigInt),
        ("default", Boolean),
        ("bucketID", Varchar),
    ];
    let rows = cx.host.bucket_names()?.into_iter().map(|name| {
        let (database, policy) = name.split_once('/').unwrap_or((&name, "autogen"));
        let names = [database, policy].map(Value::string);
        let rest = [Value::Int(0), Value::Bool(policy == "autogen"), Value::string(id_of(&name))];
        [&names[..], &rest].concat()
    });
    Ok(vec![listing(cx, &columns, &[Value::string(ORGANIZATION)], rows)?])
}

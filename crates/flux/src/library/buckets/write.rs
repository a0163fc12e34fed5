//! `to` and `wideTo`.

use thalweg_flux_syntax::ast::{Body, ExprKind};
use thalweg_flux_syntax::visit::Node;
use thalweg_plan::{Result, ScalarId, bail};

use super::*;
use crate::PointsQuery;
use crate::library::Member::Sink;
use crate::lower::Column;
use crate::value::{Function, Record, type_name};

pub const PACKAGES: &[Package] = &[
    Package {
        path: "influxdata/influxdb",
        members: &[("to", Sink(to)), ("wideTo", Sink(wide_to))],
    },
    Package { path: "experimental", members: &[("to", Sink(wide_to))] },
];

/// The name and the value of a field, in each row.
type Field = [ScalarId; 2];

fn to(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let (time, measurement) =
        (args.time_column()?, args.string_or("measurementColumn", MEASUREMENT)?);
    let (function, chosen) =
        (args.maybe::<Function>("fieldFn")?, args.maybe::<Vec<Name>>("tagColumns")?);
    let no_tags = [MEASUREMENT, FIELD, VALUE]
        .map(Name::from)
        .into_iter()
        .chain(function.iter().flat_map(labels_read));
    let no_tags: Vec<Name> = no_tags.collect();
    write(cx, args, &time, &measurement, |part| {
        let fields = match &function {
            Some(function) => computed_fields(cx, part, function)?,
            None => vec![[text(cx, part, FIELD)?, part.value(VALUE)?]],
        };
        let is_tag = |column: &&Column| match &chosen {
            _ if column.name == measurement => false,
            Some(chosen) => chosen.contains(&column.name),
            None => cx.ir.ty(column.value) == DataType::Varchar && !no_tags.contains(&column.name),
        };
        Ok((part.columns.iter().filter(is_tag).map(|it| it.name.clone()).collect(), fields))
    })
}

fn wide_to(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    write(cx, args, TIME_COLUMN, MEASUREMENT, |part| {
        if part.find(FIELD).is_some_and(|column| column.in_key) {
            bail!(
                InvalidInput,
                "found column \"_field\" in the group key; wideTo() expects pivoted data"
            );
        }
        let own =
            |it: &&Column| !matches!(&*it.name, "_start" | "_stop" | TIME_COLUMN | MEASUREMENT);
        let (tags, fields): (Vec<_>, Vec<_>) =
            part.columns.iter().filter(own).partition(|it| it.in_key);
        let fields = fields.iter().map(|column| [cx.ir.text(&column.name), column.value]);
        Ok((tags.iter().map(|column| column.name.clone()).collect(), fields.collect()))
    })
}

/// Writes the tags and fields that `choose` finds in each part, and passes on the rows that have a time.
fn write(
    cx: &Interpreter,
    args: &Arguments,
    time: &str,
    measurement: &str,
    choose: impl Fn(&mut Part) -> Result<(Vec<Name>, Vec<Field>)>,
) -> Result<Vec<Part>> {
    let (bucket, mut queries) = (named_bucket(cx, args)?, Vec::new());
    let parts = cx.each_part(cx.tables(args)?, |mut part| {
        let mut points = part.clone();
        points.drop_empty_tables(cx);
        let (tags, fields) = choose(&mut points)?;
        let mut values = vec![points.time(cx, time)?, text(cx, &points, measurement)?];
        for tag in &tags {
            values.push(text(cx, &points, tag)?);
        }
        values.extend(
            fields.iter().map(|[name, _]| name).chain(fields.iter().map(|[_, value]| value)),
        );
        let values: Vec<_> = values.into_iter().map(|value| ("value", value)).collect();
        let tags = tags.iter().map(|tag| tag.to_string()).collect();
        queries.push(PointsQuery { query: cx.query(points.sorted(cx), &values), tags });
        part.retain_rows(cx, cx.ir.has_value(part.time(cx, time)?));
        Ok(part)
    })?;
    cx.host.write_points(&bucket, queries)?;
    Ok(parts)
}

fn text(cx: &Interpreter, part: &Part, name: &str) -> Result<ScalarId> {
    let value = part.value(name)?;
    match cx.ir.ty(value) {
        DataType::Varchar => Ok(value),
        ty => bail!(InvalidInput, "column \"{name}\" is of type {}, not string", type_name(&ty)),
    }
}

fn computed_fields(cx: &Interpreter, part: &mut Part, function: &Function) -> Result<Vec<Field>> {
    let call = |row: Record| cx.call_back(function, [("r", Value::Record(row.into()))]);
    let fields = match part.compute(cx, "to", call)? {
        Value::Record(fields) => fields,
        other => return Err(other.mismatch("a record").within("fieldFn")),
    };
    let present = fields.iter().filter(|(_, value)| !value.is_null());
    present.map(|(name, value)| Ok([cx.ir.text(name), cx.ir.scalar(value)?])).collect()
}

/// The labels that a function's text takes from `r`. A column that makes a field is no tag.
fn labels_read(function: &Function) -> Vec<Name> {
    let Function::Closure(code, _) = function else { return Vec::new() };
    let body = match &code.body {
        Body::Expr(value) => Node::Expr(value),
        Body::Block(block) => Node::Block(block),
    };
    let mut labels = Vec::new();
    body.walk(&mut |node| {
        if let Node::Expr(expr) = node
            && let ExprKind::Member { object, property } = &expr.kind
            && matches!(&object.kind, ExprKind::Name(name) if &**name == "r")
        {
            labels.push(property.name.clone());
        }
        true
    });
    labels
}

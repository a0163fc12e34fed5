//! `v1.json`, which reads the answer that InfluxDB 1 gives to a query.

use serde_json::Value as Json;
use thalweg_plan::{Error, Result, bail};

use super::*;
use crate::library::Member::Tables;
use crate::value::TIME;

pub const PACKAGES: &[Package] =
    &[Package { path: "influxdata/influxdb/v1", members: &[("json", Tables(json))] }];

fn json(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let answer: serde_json::Result<Json> =
        match (args.maybe::<Name>("json")?, args.maybe::<Name>("file")?) {
            (Some(text), None) => serde_json::from_str(&text),
            (None, Some(path)) => {
                serde_json::from_reader(std::io::BufReader::new(cx.host.open_file(&path)?))
            }
            _ => bail!(InvalidInput, "must specify one of json and file"),
        };
    let answer = answer.map_err(Error::invalid_json)?;
    let mut parts = Vec::new();
    for result in items(&answer["results"]) {
        if let Some(message) = result["error"].as_str() {
            bail!(InvalidInput, "the answer holds an error: {message}");
        }
        for series in items(&result["series"]) {
            parts.extend(tables_of(cx, series)?);
        }
    }
    Ok(parts)
}

fn items(array: &Json) -> &[Json] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// A table for each of the series' columns, other than the time, that has any value.
fn tables_of(cx: &Interpreter, series: &Json) -> Result<Vec<Part>> {
    let (names, rows) = (items(&series["columns"]), items(&series["values"]));
    let time = names.iter().position(|name| name == "time");
    let time = time.ok_or_else(|| error!(InvalidInput, "a series has no column \"time\""))?;
    let times = rows.iter().map(|row| {
        let given = row[time].as_i64().map_or_else(|| basic(&row[time]), Value::Int);
        cx.call_member("universe", "time", Arguments::of([("v", given)]))
    });
    let times = times.collect::<Result<Vec<_>>>()?;

    let mut parts = Vec::new();
    for (at, field) in names.iter().enumerate().filter(|(at, _)| *at != time) {
        let values: Vec<_> = rows.iter().map(|row| basic(&row[at])).collect();
        let mut types = values.iter().filter(|value| !value.is_null()).map(Value::ty);
        let Some(ty) = types.next() else { continue };
        if types.any(|other| other != ty) {
            bail!(InvalidInput, "the column {field} has values of several types");
        }
        let tags =
            series["tags"].as_object().into_iter().flatten().map(|(name, value)| (&**name, value));
        let key: Vec<_> =
            [(MEASUREMENT, &series["name"]), (FIELD, field)].into_iter().chain(tags).collect();
        let columns = key.iter().map(|(name, _)| (*name, DataType::Varchar));
        let columns: Vec<_> = columns.chain([(TIME_COLUMN, TIME), (VALUE, ty)]).collect();
        let key: Vec<_> =
            key.iter().map(|(_, it)| Value::string(it.as_str().unwrap_or_default())).collect();
        let rows = times.iter().zip(values).map(|(time, value)| vec![time.clone(), value]);
        parts.push(Part { is_rekeyed: true, ..listing(cx, &columns, &key, rows)? });
    }
    Ok(parts)
}

fn basic(json: &Json) -> Value {
    match json {
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => Value::float_or_null(number.as_f64()),
        Json::String(text) => Value::string(&**text),
        _ => Value::NULL,
    }
}

//! The packages by which scripts for InfluxDB read, write and explore buckets.

mod read;
mod schema;
mod tasks;
mod v1_json;
mod write;

use thalweg_plan::{DataType, Result, error};

use super::Package;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::lower::{Heading, Part, Table};
use crate::value::{Name, Value};

pub const PACKAGES: &[&[Package]] =
    &[read::PACKAGES, schema::PACKAGES, tasks::PACKAGES, v1_json::PACKAGES, write::PACKAGES];

const MEASUREMENT: &str = "_measurement";
const FIELD: &str = "_field";
const TIME_COLUMN: &str = "_time";
const VALUE: &str = "_value";

/// Sixteen hexadecimal digits, as InfluxDB's are. They are the name's FNV-1a hash, and so last.
fn id_of(bucket: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bucket.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

/// What was meant for another server must not go to a bucket here in silence.
fn refuse_host(args: &Arguments) -> Result<()> {
    match args.maybe::<Name>("host")?.filter(|host| !host.is_empty()) {
        Some(_) => Err(error!(NotImplemented, "buckets on another host are not supported")
            .with_hint("leave out host to use this database's buckets")),
        None => Ok(()),
    }
}

/// The bucket that a call names, by `bucket` or by `bucketID`.
fn named_bucket(cx: &Interpreter, args: &Arguments) -> Result<Name> {
    refuse_host(args)?;
    let given =
        |name| Ok::<_, thalweg_plan::Error>(args.maybe::<Name>(name)?.filter(|it| !it.is_empty()));
    match (given("bucket")?, given("bucketID")?) {
        (Some(name), None) => Ok(name),
        (None, Some(id)) => {
            let found = cx.host.bucket_names()?.into_iter().find(|name| id_of(name) == *id);
            found.map(Name::from).ok_or_else(|| error!(Catalog, "no bucket has the ID {id}"))
        }
        _ => Err(error!(InvalidInput, "must specify one of bucket and bucketID")),
    }
}

/// One table of these rows. Its key is the first `key.len()` columns, which the rows leave out.
fn listing(
    cx: &Interpreter,
    columns: &[(&str, DataType)],
    key: &[Value],
    rows: impl IntoIterator<Item = Vec<Value>>,
) -> Result<Part> {
    let heading = |(at, (name, ty)): (usize, &(&str, DataType))| Heading {
        in_key: at < key.len(),
        ..Heading::new(name, ty.clone())
    };
    let headings: Vec<_> = columns.iter().enumerate().map(heading).collect();
    let nulls = columns[key.len()..].iter().map(|(_, ty)| Value::Null(ty.clone()));
    let table = Table {
        blank: key.iter().cloned().chain(nulls).collect(),
        rows: rows.into_iter().map(|row| [key, &row].concat()).collect(),
    };
    cx.part_of("listing", &headings, vec![table])
}

//! Parquet files and other databases. Each gives one table, with an empty key.

use itertools::Itertools;
use thalweg_plan::{Result, bail};

use super::scan_of;
use crate::Remote;
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{Sink, Tables};
use crate::library::Package;
use crate::lower::Part;
use crate::value::Name;

pub const PACKAGES: &[Package] = &[
    Package { path: "parquet", members: &[("from", Tables(parquet))] },
    Package { path: "sqlite", members: &[("from", Tables(sqlite))] },
    Package {
        path: "mysql",
        members: &[("from", Tables(|cx, args| server_table(cx, args, "mysql")))],
    },
    Package {
        path: "postgres",
        members: &[("from", Tables(|cx, args| server_table(cx, args, "postgres")))],
    },
    Package { path: "sql", members: &[("from", Tables(query)), ("to", Sink(append))] },
];

fn parquet(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    Ok(vec![
        scan_of(cx, "read_parquet", &[&args.string("file")?], Vec::new())?
            .with_times_from_text(cx)?,
    ])
}

fn sqlite(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let database = Remote { kind: "sqlite", address: args.string("path")?.to_string() };
    Ok(vec![read(cx, &database, "scan", &[&args.string("table")?])?.with_times_from_text(cx)?])
}

fn server_table(cx: &Interpreter, args: &Arguments, kind: &'static str) -> Result<Vec<Part>> {
    let database = match args.maybe::<Name>("dsn")? {
        Some(dsn) => Remote { kind, address: dsn.to_string() },
        None => {
            let database = if kind == "mysql" { "database" } else { "dbname" };
            let names = [
                ("host", "host"),
                ("port", "port"),
                ("user", "user"),
                ("password", "password"),
                ("database", database),
            ];
            let given = names
                .into_iter()
                .filter_map(|(name, key)| Some((key, args.optional(name)?.to_string())));
            args.string("host")
                .map_err(|error| error.with_hint("give dsn, or host and its fellows"))?;
            Remote { kind, address: settings(given) }
        }
    };
    let (schema, table) = (args.maybe::<Name>("schema")?, args.string("table")?);
    let name = schema.iter().chain([&table]).map(|it| &**it).collect_vec();
    Ok(vec![read(cx, &database, "scan", &name)?.with_times_from_text(cx)?])
}

fn query(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    Ok(vec![read(cx, &Remote::of_driver(args)?, "query", &[&args.string("query")?])?])
}

fn read(cx: &Interpreter, database: &Remote, function: &str, arguments: &[&str]) -> Result<Part> {
    let arguments = [&[&*database.address], arguments].concat();
    let part = scan_of(cx, &format!("{}_{function}", database.kind), &arguments, Vec::new())?;
    Ok(if database.kind == "postgres" { part } else { part.without_nan(cx) })
}

fn append(cx: &Interpreter, args: &Arguments) -> Result<Vec<Part>> {
    let (database, table) = (Remote::of_driver(args)?, args.string("table")?);
    // What passes through is what was written, even if the write changes what the input reads.
    let copy =
        |part: Part| cx.materialize("to", &part, &part.headings(cx), |table| Ok(Some(table)));
    let parts = cx.each_part(cx.tables(args)?, copy)?;
    for mut part in parts.iter().cloned() {
        part.drop_empty_tables(cx);
        cx.host.append_remotely(&database, &table, part.query(cx).query)?;
    }
    Ok(parts)
}

/// A connection string of quoted settings.
fn settings<'a>(pairs: impl Iterator<Item = (&'a str, String)>) -> String {
    pairs
        .map(|(key, value)| format!("{key}='{}'", value.replace('\\', "\\\\").replace('\'', "\\'")))
        .join(" ")
}

impl Remote {
    fn of_driver(args: &Arguments) -> Result<Remote> {
        let kind = match &*args.string("driverName")? {
            "sqlite3" | "sqlite" => "sqlite",
            "mysql" => "mysql",
            "postgres" => "postgres",
            other => bail!(
                NotImplemented,
                "the driver \"{other}\" is not supported: use sqlite3, mysql or postgres"
            ),
        };
        let name = args.string("dataSourceName")?;
        // Go's driver for SQLite takes a URI, with options of its own.
        let path = name
            .strip_prefix("file:")
            .filter(|_| kind == "sqlite")
            .and_then(|it| it.split('?').next());
        Ok(Remote { kind, address: path.unwrap_or(&name).into() })
    }
}

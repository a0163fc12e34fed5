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
        Some(dsn) => Remote::of_dsn(kind, &dsn),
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
    let (schema, table) = (args.string_or("schema", "public")?, args.string("table")?);
    let name: &[&str] = if kind == "postgres" { &[&schema, &table] } else { &[&table] };
    Ok(vec![read(cx, &database, "scan", name)?.with_times_from_text(cx)?])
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
    cx.each_part(cx.tables(args)?, |part| {
        cx.materialize("to", &part, &part.headings(cx), |it| Ok(Some(it)))
    })
    .and_then(|parts| {
        for mut part in parts.iter().cloned() {
            part.drop_empty_tables(cx);
            cx.host.append_remotely(&database, &table, part.query(cx).query)?;
        }
        Ok(parts)
    })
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
        Ok(Remote::of_dsn(kind, &args.string("dataSourceName")?))
    }

    /// Besides what ATTACH takes, this reads the forms of Go's drivers.
    fn of_dsn(kind: &'static str, dsn: &str) -> Remote {
        let address = match kind {
            "sqlite" => dsn.strip_prefix("file:").map(|path| without_options(path).into()),
            "mysql" => mysql_settings(dsn),
            _ => None,
        };
        Remote { kind, address: address.unwrap_or_else(|| dsn.into()) }
    }
}

fn without_options(text: &str) -> &str {
    text.split_once('?').map_or(text, |(before, _)| before)
}

/// Reads `user:password@tcp(host:port)/database?options`.
fn mysql_settings(dsn: &str) -> Option<String> {
    let (login, rest) = dsn.rsplit_once("tcp(")?;
    let (server, rest) = rest.split_once(")/")?;
    let login = login.strip_suffix('@').unwrap_or(login);
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) =
        server.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((server, ""));
    let mut options = rest.split(['?', '&']).skip(1);
    let tls = match options.find_map(|option| option.strip_prefix("tls=")) {
        None | Some("preferred") => "",
        Some("false") => "disabled",
        Some("skip-verify") => "required",
        Some(_) => "verify_identity",
    };
    let pairs = [
        ("host", host.trim_matches(['[', ']'])),
        ("port", port),
        ("user", user),
        ("password", password),
        ("database", without_options(rest)),
        ("ssl_mode", tls),
    ];
    Some(settings(
        pairs.into_iter().filter(|(_, it)| !it.is_empty()).map(|(key, it)| (key, it.into())),
    ))
}

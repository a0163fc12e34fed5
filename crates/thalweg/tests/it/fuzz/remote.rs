//! Runs the generated queries on remote tables, with pushdown and without.
//!
//! The tables hold what each source compares in its own way: letters of both cases, trailing
//! spaces, empty strings among numbers, zero dates and unsigned integers.

use super::choices::Choices;
use super::schema::TABLES;
use super::session::Session;
use super::{Case, Table, seeds};
use crate::remote::site::{Kind, Site};

/// A server takes long to make a table.
const QUERIES_PER_SCHEMA: u64 = 50;

#[test]
fn pushdown_to_sqlite_changes_no_answer() {
    check(Kind::Sqlite);
}

#[test]
fn pushdown_to_mysql_changes_no_answer() {
    check(Kind::MySql);
}

#[test]
fn pushdown_to_postgres_changes_no_answer() {
    check(Kind::Postgres);
}

fn check(kind: Kind) {
    let setup = match kind {
        Kind::Postgres => {
            "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        }
        _ => "",
    };
    let mut site = Site::new(kind, setup);
    let (mut db, seeds) = (Session::new(), Vec::from_iter(seeds()));
    db.run(&site.statement("db", "")).and_then(|_| db.run("USE db")).unwrap();
    let (mut compared, mut failures) = (0, Vec::new());
    for seeds in seeds.chunk_by(|a, b| a / QUERIES_PER_SCHEMA == b / QUERIES_PER_SCHEMA) {
        let mut data = Choices::from_seed(seeds[0] / QUERIES_PER_SCHEMA);
        let setup = TABLES.iter().map(|name| table(kind, name, &mut data)).collect::<String>();
        site.execute(&setup);
        db.run(&format!("SET remote_splits = {}", data.pick(&[0, 0, 3]))).unwrap();
        for &seed in seeds {
            let query = Case::new(&mut Choices::from_seed(seed)).query;
            // Pushdown may remove an error, such as that of an unsigned difference.
            let Ok(expected) = run(&mut db, &query, "source_pushdown", 0) else { continue };
            compared += 1;
            for cost_seed in [0, seed + 1] {
                let found = run(&mut db, &query, "", cost_seed);
                if found.as_ref() != Ok(&expected) {
                    println!("seed {seed}\n{setup}SET cost_seed = {cost_seed};\n{query};");
                    println!("expected {expected:?}\nfound    {found:?}\n");
                    failures.push(seed);
                    assert!(failures.len() < super::MOST_FAILURES, "{failures:?}");
                    break;
                }
            }
        }
    }
    println!("{kind:?}: compared {compared} of {} queries", seeds.len());
    assert!(failures.is_empty() && compared * 10 >= seeds.len() * 8, "{failures:?}, {compared}");
}

fn run(db: &mut Session, query: &str, disabled: &str, cost_seed: u64) -> Result<Table, String> {
    db.run(&format!("SET disabled_optimizers = '{disabled}'"))?;
    db.run(&format!("SET cost_seed = {cost_seed}"))?;
    db.run(query).map(super::comparable)
}

/// A column's name, the types that it may have, and its values.
type Column = (&'static str, &'static [&'static str], &'static [&'static str]);

const INTEGERS: &[&str] = &["1", "2", "3", "0", "4", "-1"];
const UNSIGNED: &[&str] = &["1", "2", "3", "0", "4"];
const TEXTS: &[&str] =
    &["'1'", "'2'", "'x'", "'X'", "'x '", "'xy'", "'XY'", "''", "'03'", "'é'", "'E'"];
const DECIMALS: &[&str] = &["1", "2.5", "0", "-0.25", "2"];

fn columns(kind: Kind) -> [Column; 7] {
    match kind {
        Kind::Sqlite => [
            ("a", &["INTEGER"], &["1", "2", "3", "0", "'4'", "-1", "''", "2.0"]),
            ("b", &["INTEGER", "BIGINT"], INTEGERS),
            ("s", &["TEXT", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"], TEXTS),
            ("f", &["REAL"], &["1", "2.5", "0", "-0.0", "9e999", "-1.5", "''", "'2.5'"]),
            ("m", &["DECIMAL(6,2)"], &["1", "2.5", "0", "-0.25", "'2'", "''", "2.499999"]),
            (
                "d",
                &["DATE"],
                &["'2031-05-06'", "'2031-05-07'", "'1969-12-31'", "'2031-05-06 23:00'", "''"],
            ),
            (
                "big",
                &["INTEGER"],
                &["1", "9223372036854775807", "-9223372036854775807", "2147483648"],
            ),
        ],
        Kind::MySql => [
            ("a", &["INTEGER", "TINYINT(1)"], INTEGERS),
            ("b", &["INTEGER", "INTEGER UNSIGNED", "SMALLINT UNSIGNED"], UNSIGNED),
            (
                "s",
                &[
                    "VARCHAR(9)",
                    "VARCHAR(9) COLLATE utf8mb4_bin",
                    "VARCHAR(9) CHARACTER SET latin1",
                    "CHAR(3)",
                ],
                TEXTS,
            ),
            ("f", &["DOUBLE", "FLOAT"], &["1", "2.5", "0", "-0e0", "-1.5"]),
            ("m", &["DECIMAL(6,2)"], DECIMALS),
            ("d", &["DATE"], &["'2031-05-06'", "'2031-05-07'", "'1969-12-31'", "'0000-00-00'"]),
            (
                "big",
                &["BIGINT UNSIGNED"],
                &["1", "9223372036854775807", "18446744073709551000", "2147483648"],
            ),
        ],
        Kind::Postgres => [
            ("a", &["INTEGER", "BIGINT"], INTEGERS),
            ("b", &["INTEGER"], INTEGERS),
            ("s", &["TEXT", "TEXT COLLATE caseless", "VARCHAR(9) COLLATE \"C\"", "CHAR(3)"], TEXTS),
            ("f", &["FLOAT8", "REAL"], &["1", "2.5", "0", "'-0'", "'NaN'", "'Infinity'", "-1.5"]),
            ("m", &["NUMERIC(6,2)"], DECIMALS),
            ("d", &["DATE"], &["'2031-05-06'", "'2031-05-07'", "'1969-12-31'", "'infinity'"]),
            (
                "big",
                &["BIGINT"],
                &["1", "9223372036854775807", "-9223372036854775807", "2147483648"],
            ),
        ],
    }
}

fn table(kind: Kind, name: &str, choices: &mut Choices) -> String {
    let (columns, key) = (columns(kind), choices.pick(&["", " PRIMARY KEY", " UNIQUE"]));
    let not_null = columns.map(|_| choices.one_in(4));
    let define = |(&(column, types, _), not_null): (&Column, bool)| {
        format!(", {column} {}{}", choices.pick(types), if not_null { " NOT NULL" } else { "" })
    };
    let defined: String = columns.iter().zip(not_null).map(define).collect();
    let mut script =
        format!("DROP TABLE IF EXISTS {name}; CREATE TABLE {name} (k INTEGER{key}{defined});\n");
    for (column, ..) in columns.iter().filter(|_| choices.one_in(2)) {
        script += &format!("CREATE INDEX {name}_{column} ON {name} ({column});\n");
    }
    for number in 0..choices.pick(&[0, 1, 3, 4, 5, 6, 7, 8]) {
        let k = match key {
            "" | " UNIQUE" if choices.one_in(4) => "NULL".into(),
            "" => choices.pick(INTEGERS).into(),
            _ => (number * 5 % 8).to_string(),
        };
        let value = |(&(_, _, values), not_null): (&Column, bool)| {
            format!(
                ", {}",
                if !not_null && choices.one_in(4) { "NULL" } else { choices.pick(values) }
            )
        };
        let values: String = columns.iter().zip(not_null).map(value).collect();
        script += &format!("INSERT INTO {name} VALUES ({k}{values});\n");
    }
    script
}

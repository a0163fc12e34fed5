//! Checks the optimizer on generated schemas, data and queries.
//!
//! | Check | What must give the same rows, or hold in them |
//! |---|---|
//! | optimizer | all of it on, and all off |
//! | rules | a random third of the rules and passes off |
//! | costs | a plan drawn with random costs |
//! | partition | the rows where a predicate is true, false and NULL, taken together |
//! | facts | every derived key, dependency and NOT NULL |
//!
//! `THALWEG_FUZZ=first..end` sets the seeds. `scripts/fuzz.py` adds DuckDB as a further check.

mod choices;
mod expressions;
mod queries;
mod schema;

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;

use choices::{Choices, shrink};
use queries::{Generator, columns_of};
use thalweg::{Connection, Database};

use crate::{lines, text_of};

/// Seeds that follow each other share their tables, which take longer to make than a query to run.
const QUERIES_PER_SCHEMA: u64 = 20;

type Table = Vec<Vec<String>>;

#[test]
fn generated_queries_pass_every_check() {
    let mut export =
        std::env::var_os("THALWEG_FUZZ_EXPORT").map(|path| File::create(path).unwrap());
    let seeds: Vec<u64> = seeds().collect();
    for seeds in seeds.chunk_by(|a, b| a / QUERIES_PER_SCHEMA == b / QUERIES_PER_SCHEMA) {
        let mut data = Choices::from_seed(seeds[0] / QUERIES_PER_SCHEMA);
        let setup = schema::tables(&mut data);
        if let Some(file) = &mut export {
            let query = |&seed: &u64| (seed, Case::new(&mut Choices::from_seed(seed)).query);
            let queries: Vec<_> = seeds.iter().map(query).collect();
            let line = serde_json::json!({"setup": setup, "queries": queries});
            file.write_all(format!("{line}\n").as_bytes()).unwrap();
            continue;
        }
        let mut tables = Tables::new(&setup);
        for &seed in seeds {
            let mut choices = Choices::from_seed(seed);
            if let Err(failure) = tables.check(&Case::new(&mut choices), seed) {
                panic!("seed {seed}\n{}", smallest(seed, &data.tape, choices.tape, failure.check));
            }
        }
    }
}

fn seeds() -> Range<u64> {
    let seeds = std::env::var("THALWEG_FUZZ").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").expect("THALWEG_FUZZ is first..end");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Describes a small case that fails the same `check`: first the query shrinks, then the data.
fn smallest(seed: u64, data: &[usize], query: Vec<usize>, check: &str) -> String {
    let setup = |data: &[usize]| schema::tables(&mut Choices::replay(data));
    let run = |tables: &mut Tables, query: &[usize]| {
        let failure = tables.check(&Case::new(&mut Choices::replay(query)), seed).err();
        failure.filter(|failure| failure.check == check)
    };
    let mut tables = Tables::new(&setup(data));
    let query = shrink(query, |query| run(&mut tables, query).is_some());
    let data = shrink(data.to_vec(), |data| run(&mut Tables::new(&setup(data)), &query).is_some());
    let details = run(&mut Tables::new(&setup(&data)), &query).map(|failure| failure.details);
    format!(
        "{};\n\nThe {check} check fails:\n{}",
        setup(&data).join(";\n"),
        details.unwrap_or_default()
    )
}

struct Case {
    query: String,
    /// On the query's columns, under the alias `q`.
    predicate: String,
}

impl Case {
    fn new(choices: &mut Choices) -> Case {
        let depth = choices.pick(&[0, 1, 1, 2, 2, 3]);
        let mut generator = Generator::new(choices);
        let types = generator.types();
        let query = generator.query(&types, &[], depth);
        Case { query, predicate: generator.predicate(&columns_of("q", &types), 0) }
    }
}

struct Failure {
    check: &'static str,
    details: String,
}

struct Tables {
    connection: Connection,
    /// The rules and passes that can be disabled.
    switches: Vec<String>,
}

impl Tables {
    fn new(setup: &[String]) -> Tables {
        let mut connection = Database::new().connect();
        connection.execute(&setup.join(";")).unwrap();
        let names = "SELECT name FROM thalweg_rules() UNION ALL SELECT name FROM thalweg_optimizers() WHERE NOT required";
        Tables { switches: lines(&mut connection, names), connection }
    }

    fn some_switches(&self, seed: u64) -> String {
        let mut random = fastrand::Rng::with_seed(seed);
        let is_drawn = |name: &&String| random.usize(..if name.contains('_') { 6 } else { 3 }) == 0;
        self.switches.iter().filter(is_drawn).cloned().collect::<Vec<_>>().join(",")
    }

    fn check(&mut self, Case { query, predicate }: &Case, seed: u64) -> Result<(), Failure> {
        let expected = self.run("plain", query, "all", 0)?;
        let parts = ["", "NOT ", "NULL IS NOT DISTINCT FROM "]
            .map(|test| format!("SELECT * FROM ({query}) q WHERE {test}{predicate}"));
        let variants = [
            ("optimizer", query, "", 0),
            ("rules", query, &*self.some_switches(seed), 0),
            ("costs", query, "", seed + 1),
            ("partition", &parts.join(" UNION ALL "), "", 0),
        ];
        for (check, sql, disabled, cost_seed) in variants {
            let found = self.run(check, sql, disabled, cost_seed)?;
            if found != expected {
                let settings =
                    format!("SET disabled_optimizers = '{disabled}'; SET cost_seed = {cost_seed};");
                let details =
                    format!("{settings}\n{sql};\nexpected {expected:?}\nfound    {found:?}");
                return Err(Failure { check, details });
            }
        }
        let facts = format!(
            "SELECT kind, determinant, dependents FROM thalweg_dependencies('{}')",
            query.replace('\'', "''")
        );
        match self.run("facts", &facts, "", 0)?.into_iter().find(|fact| !holds(fact, &expected)) {
            Some(fact) => Err(Failure {
                check: "facts",
                details: format!("{query};\n{fact:?} in {expected:?}"),
            }),
            None => Ok(()),
        }
    }

    /// The rows, sorted. Equal values have equal text.
    fn run(
        &mut self,
        check: &'static str,
        sql: &str,
        disabled: &str,
        cost_seed: u64,
    ) -> Result<Table, Failure> {
        self.connection.set("disabled_optimizers", disabled).unwrap();
        self.connection.set("cost_seed", &cost_seed.to_string()).unwrap();
        let mut rows = self.connection.query(sql).and_then(text_of).map_err(|error| {
            let details = format!("SET disabled_optimizers = '{disabled}'; SET cost_seed = {cost_seed};\n{sql};\n{error}");
            Failure { check, details }
        })?;
        rows.iter_mut()
            .flatten()
            .filter(|cell| ["-0.0", "-nan"].contains(&cell.as_str()))
            .for_each(|cell| drop(cell.drain(..1)));
        rows.sort();
        Ok(rows)
    }
}

/// Whether a row of `thalweg_dependencies` is true of `rows`.
fn holds(fact: &[String], rows: &Table) -> bool {
    let values = |row: &[String], columns: &str| -> Vec<String> {
        let positions = columns.split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse);
        positions.map(|position: usize| row[position].clone()).collect()
    };
    let has_null = |values: &[String]| values.iter().any(|value| value == "NULL");
    let mut seen = HashMap::new();
    rows.iter().all(|row| {
        let (kind, from, to) = (&*fact[0], values(row, &fact[1]), values(row, &fact[2]));
        match kind {
            "not null" => !has_null(&to),
            "equal" => from.iter().all(|value| *value == from[0]),
            "lax" | "lax key" if has_null(&from) => true,
            "key" | "lax key" => seen.insert(from, to).is_none(),
            _ => *seen.entry(from).or_insert(to.clone()) == to,
        }
    })
}

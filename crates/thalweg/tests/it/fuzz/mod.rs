//! Checks the optimizer on generated schemas, data and queries.
//!
//! | Check | What must give the same rows, or hold in them |
//! |---|---|
//! | optimizer | all of it on, and all off |
//! | rules | a random third of the rules and passes off |
//! | costs | a plan drawn with random costs |
//! | partition | the rows where a predicate is true, false and NULL, taken together |
//! | facts | every derived key, dependency, range and NOT NULL |
//!
//! | Variable | Meaning |
//! |---|---|
//! | `THALWEG_FUZZ` | The seeds, as `first..end` |
//! | `THALWEG_FUZZ_BINARY` | A `thalweg` command to check, in place of the linked library |
//! | `THALWEG_FUZZ_SET` | Statements to run once the tables are filled, such as `SET threads = 1` |
//! | `THALWEG_FUZZ_EXPORT` | A file to write the cases to instead, for `scripts/fuzz.py` and DuckDB |

mod choices;
mod expressions;
mod facts;
mod queries;
mod remote;
mod schema;
mod session;
mod sources;

use std::fs::File;
use std::io::Write;
use std::ops::Range;

use choices::{Choices, shrink};
use queries::{Generator, columns_of};
use schema::Type;
use session::Session;

/// Seeds that follow each other share their tables, which take longer to make than a query to run.
const QUERIES_PER_SCHEMA: u64 = 20;

/// A long run reports more than its first failure, but not the same fault without end.
const MOST_FAILURES: usize = 5;

type Table = Vec<Vec<String>>;

#[test]
fn generated_queries_pass_every_check() {
    let export = std::env::var_os("THALWEG_FUZZ_EXPORT").map(|path| File::create(path).unwrap());
    check_seeds(seeds(), &std::env::var("THALWEG_FUZZ_SET").unwrap_or_default(), export);
}

#[test]
fn generated_queries_pass_when_every_operator_spills() {
    check_seeds(200..260, "SET spill_threshold = '1B'", None);
}

fn check_seeds(seeds: Range<u64>, settings: &str, mut export: Option<File>) {
    let (seeds, mut failures) = (Vec::from_iter(seeds), 0);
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
        let mut tables = Tables::new(&setup, settings);
        for &seed in seeds {
            let mut choices = Choices::from_seed(seed);
            if let Err(failure) = tables.check(&Case::new(&mut choices), seed) {
                println!("seed {seed} fails the {} check. It shrinks to:", failure.check);
                println!("{}\n", smallest(seed, &data.tape, choices.tape, settings, failure.check));
                failures += 1;
                assert!(failures < MOST_FAILURES, "stopped at seed {seed}");
            }
        }
    }
    assert_eq!(failures, 0);
}

fn seeds() -> Range<u64> {
    let seeds = std::env::var("THALWEG_FUZZ").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").expect("THALWEG_FUZZ is first..end");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Describes a small case that fails the same `check`: first the query shrinks, then the data.
fn smallest(seed: u64, data: &[usize], query: Vec<usize>, settings: &str, check: &str) -> String {
    let setup = |data: &[usize]| schema::tables(&mut Choices::replay(data));
    let run = |tables: &mut Tables, query: &[usize]| {
        let failure = tables.check(&Case::new(&mut Choices::replay(query)), seed).err();
        failure.filter(|failure| failure.check == check)
    };
    let mut tables = Tables::new(&setup(data), settings);
    let query = shrink(query, |query| run(&mut tables, query).is_some());
    let data = shrink(data.to_vec(), |data| {
        run(&mut Tables::new(&setup(data), settings), &query).is_some()
    });
    let details =
        run(&mut Tables::new(&setup(&data), settings), &query).map(|failure| failure.details);
    format!("{};\n\n{}", setup(&data).join(";\n"), details.unwrap_or_default())
}

struct Case {
    query: String,
    types: Vec<Type>,
    /// On the query's columns, under the alias `q`.
    predicate: String,
}

impl Case {
    fn new(choices: &mut Choices) -> Case {
        let depth = choices.pick(&[0, 1, 1, 2, 2, 3]);
        let mut generator = Generator::new(choices);
        let types = generator.types();
        let query = generator.query(&types, &[], depth);
        Case { query, predicate: generator.predicate(&columns_of("q", &types), 0), types }
    }
}

struct Failure {
    check: &'static str,
    details: String,
}

struct Tables {
    session: Session,
    /// The rules and passes that can be disabled.
    switches: Vec<String>,
}

impl Tables {
    fn new(setup: &[String], settings: &str) -> Tables {
        let mut session = Session::new();
        for statement in setup.iter().map(String::as_str).chain(settings.split_terminator(';')) {
            session.run(statement).unwrap_or_else(|error| panic!("{statement}\n{error}"));
        }
        let names = "SELECT name FROM thalweg_rules() \
                     UNION ALL SELECT name FROM thalweg_optimizers() WHERE NOT required";
        Tables { switches: session.run(names).unwrap().concat(), session }
    }

    fn some_switches(&self, seed: u64) -> String {
        let mut random = fastrand::Rng::with_seed(seed);
        let is_drawn = |name: &&String| random.usize(..if name.contains('_') { 6 } else { 3 }) == 0;
        self.switches.iter().filter(is_drawn).cloned().collect::<Vec<_>>().join(",")
    }

    fn check(&mut self, Case { query, types, predicate }: &Case, seed: u64) -> Result<(), Failure> {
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
        let facts = self.run("facts", &facts::listing(query), "", 0)?;
        match facts.into_iter().find(|fact| !facts::holds(fact, &expected, types)) {
            Some(fact) => Err(Failure {
                check: "facts",
                details: format!("{query};\n{fact:?} in {expected:?}"),
            }),
            None => Ok(()),
        }
    }

    fn run(
        &mut self,
        check: &'static str,
        sql: &str,
        disabled: &str,
        cost_seed: u64,
    ) -> Result<Table, Failure> {
        let statements = [
            &format!("SET disabled_optimizers = '{disabled}'"),
            &format!("SET cost_seed = {cost_seed}"),
            sql,
        ];
        let rows = statements.iter().try_fold(Table::new(), |_, it| self.session.run(it));
        rows.map(comparable).map_err(|error| Failure {
            check,
            details: format!("{};\n{error}", statements.join(";\n")),
        })
    }
}

/// The rows, sorted. Equal values have equal text.
fn comparable(mut rows: Table) -> Table {
    rows.iter_mut()
        .flatten()
        .filter(|cell| ["-0.0", "-nan"].contains(&cell.as_str()))
        .for_each(|cell| drop(cell.drain(..1)));
    rows.sort();
    rows
}

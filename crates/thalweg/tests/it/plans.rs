//! Runs the plan tests in `tests/plans/`. `docs/rules.md` describes their format.
//!
//! `THALWEG_REWRITE=1` updates the plans and rows in the files. It cannot hide a dead rule or a wrong
//! answer: the directives, and the run without the optimizer, are still checked.

use std::collections::HashSet;
use std::fs;

use thalweg::{Connection, Database};

use crate::lines;

#[test]
fn plans_are_as_written_and_every_rule_has_one() {
    let mut tested = HashSet::new();
    let mut failures = Vec::new();
    let database = Database::new();
    // What a background job discovers would change plans at no fixed time.
    database.connect().set("automatic_statistics", "false").unwrap();
    database.connect().execute(&fs::read_to_string("tests/plans/tables.sql").unwrap()).unwrap();
    let paths = fs::read_dir("tests/plans").unwrap().map(|file| file.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "plan")) {
        let text = fs::read_to_string(&path).unwrap();
        let mut run =
            Run { connection: database.connect(), tested: &mut tested, failures: Vec::new() };
        let blocks: Vec<_> = text.trim_end().split("\n\n").map(|block| run.block(block)).collect();
        failures
            .extend(run.failures.iter().map(|failure| format!("{}: {failure}", path.display())));
        if std::env::var_os("THALWEG_REWRITE").is_some() {
            fs::write(&path, blocks.join("\n\n") + "\n").unwrap();
        } else if let Some((new, _)) =
            blocks.iter().zip(text.trim_end().split("\n\n")).find(|(a, b)| a != b)
        {
            failures.push(format!("{}: this has changed to\n{new}", path.display()));
        }
    }
    let rules = lines(&mut database.connect(), "SELECT name FROM thalweg_rules()");
    let untested = rules.iter().filter(|&rule| !tested.contains(rule));
    failures.extend(untested.map(|rule| format!("no test expects {rule}")));
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

struct Run<'a> {
    connection: Connection,
    tested: &'a mut HashSet<String>,
    failures: Vec<String>,
}

impl Run<'_> {
    /// Runs a block, and returns it with the output that it should have.
    fn block(&mut self, block: &str) -> String {
        let input = block.split("\n----").next().unwrap();
        let mut code = input.lines().skip_while(|line| line.starts_with('#'));
        let mut directive = code.next().unwrap_or_default().split(' ');
        let sql = code.collect::<Vec<_>>().join("\n");
        match directive.next().unwrap() {
            "" => {}
            "plan" => {
                return format!(
                    "{input}\n----\n{}",
                    self.plan(&sql, &directive.collect::<Vec<_>>())
                );
            }
            other => panic!("unknown directive {other}"),
        }
        block.to_owned()
    }

    fn plan(&mut self, sql: &str, flags: &[&str]) -> String {
        let names = |flag: &'static str| {
            flags
                .iter()
                .filter_map(move |given| given.strip_prefix(flag))
                .flat_map(|list| list.split(','))
        };
        self.connection.set("disabled_optimizers", "all").unwrap();
        let plain = self.rows(sql);
        self.connection
            .set("disabled_optimizers", &names("disable=").collect::<Vec<_>>().join(","))
            .unwrap();
        let rows = self.rows(sql);
        if rows != plain {
            self.failures.push(format!("{sql}\ngives {rows}, but without the optimizer {plain}"));
        }

        let verbose = if flags.contains(&"verbose") { ", VERBOSE" } else { "" };
        let explained = lines(&mut self.connection, &format!("EXPLAIN (PASSES{verbose}) {sql}"));
        let rules = explained
            .iter()
            .filter_map(|line| line.strip_prefix("rules: "))
            .flat_map(|list| list.split(", "));
        let passes =
            explained.iter().filter_map(|line| line.strip_prefix("after ")?.strip_suffix(':'));
        let fired: Vec<_> = rules.chain(passes).collect();
        for name in names("expect=").filter(|name| !fired.contains(name)) {
            self.failures.push(format!("{sql}\n{name} did not fire"));
        }
        for name in names("expect-not=").filter(|name| fired.contains(name)) {
            self.failures.push(format!("{sql}\n{name} fired"));
        }
        self.tested.extend(names("expect=").map(String::from));

        // The margin of estimates is left out, so that tuning them changes only what it must.
        let title = explained.iter().rposition(|line| line.ends_with("  operator")).unwrap();
        let margin = explained[title].len() - "operator".len();
        let tree = explained[title + 1..].iter().take_while(|line| !line.starts_with("rules:"));
        tree.map(|line| format!("{}\n", &line[margin..])).collect::<String>()
            + &format!("rows: {rows}")
    }

    fn rows(&mut self, sql: &str) -> String {
        let mut rows = lines(&mut self.connection, sql);
        if !sql.lines().last().unwrap().contains("ORDER BY") {
            rows.sort();
        }
        if rows.is_empty() { "none".into() } else { rows.join(", ") }
    }
}

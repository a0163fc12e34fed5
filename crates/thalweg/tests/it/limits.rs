//! Statements that are very large work, and those that are absurd are refused by name. All run on a
//! thread with little stack. `benchmarks/run large --check` has more that are large.

use std::sync::Arc;

use parquet::basic::{Repetition, Type as Physical};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use thalweg::plan::Query;
use thalweg::{Connection, CustomPass, DataType, Database, ErrorKind, FluxContent, Interrupter};
use thalweg::{Result, ScalarFunction};

use crate::{lines, text_of};

fn on_small_stack(test: impl FnOnce(&mut Connection) + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(|| {
        let mut connection = Database::new().connect();
        let setup = "SET memory_limit = '100MB'; CREATE TABLE t AS SELECT range AS a FROM range(3)";
        connection.execute(setup).unwrap();
        test(&mut connection);
        assert_eq!(lines(&mut connection, "SELECT count(*) FROM t"), ["3"]);
    });
    thread.unwrap().join().unwrap();
}

/// The template with `#` from 1 to `count`, and with `@` one less.
fn each(template: &str, count: usize, separator: &str) -> String {
    let item = |n: usize| template.replace('#', &n.to_string()).replace('@', &(n - 1).to_string());
    (1..=count).map(item).collect::<Vec<_>>().join(separator)
}

fn around(open: &str, inner: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + inner + &close.repeat(depth)
}

/// CTEs of which each is `step` of the one before.
fn chain(first: &str, step: &str, count: usize) -> String {
    let steps = each(&format!("c# AS ({step})"), count, ", ");
    format!("WITH c0 AS ({first}), {steps} FROM c{count}")
}

#[track_caller]
fn refuses(connection: &mut Connection, sql: &str, limit: &str) {
    let error = connection.query(sql).and_then(text_of).expect_err(sql);
    assert!(error.message().contains(limit), "{sql:.80}: {error}");
}

fn run_flux(connection: &mut Connection, script: &str) -> Result<()> {
    connection.flux(script)?.into_iter().try_for_each(|result| match result.content {
        FluxContent::Tables(tables) => tables.discard(),
        FluxContent::Text(_) => Ok(()),
    })
}

#[test]
fn long_lists_are_not_nesting() {
    on_small_stack(|connection| {
        let ors = each("a = #", 2000, " OR ");
        assert_eq!(lines(connection, &format!("SELECT count(*) FROM t WHERE {ors}")), ["2"]);
        let branches = each("SELECT # AS n", 1200, " UNION ALL ");
        assert_eq!(lines(connection, &format!("SELECT max(n) FROM ({branches})")), ["1200"]);
        let joins = each("t AS t#", 1200, " CROSS JOIN ");
        assert_eq!(lines(connection, &format!("DESCRIBE SELECT t7.a FROM {joins}")).len(), 1);

        // A constraint is stored as text, which must parse again.
        let sum = each("a * 2 - 1", 1500, " + ");
        connection.execute(&format!("CREATE TABLE u (a INT CHECK ({sum} > 0))")).unwrap();
        refuses(connection, "INSERT INTO u VALUES (0)", "CHECK");
        assert_eq!(lines(connection, &format!("SELECT {sum} FROM t WHERE {sum} = 4500")), ["4500"]);
        refuses(
            connection,
            &format!("SELECT {}", each("#", 10_001, " + ")),
            "limit of 10000 terms",
        );
    });
}

#[test]
fn a_long_chain_of_ctes_is_planned_in_pieces() {
    on_small_stack(|connection| {
        let sql =
            chain("FROM t", "SELECT a + 1 AS a FROM c@ WHERE a <> 250 ORDER BY a LIMIT 2", 250);
        assert_eq!(lines(connection, &sql), ["250"]);
        let plan = lines(connection, &format!("EXPLAIN (FORMAT JSON) {sql}")).concat();
        assert_eq!(plan.split("\"op\":").filter(|it| it.trim().starts_with("\"with")).count(), 2);
    });
}

#[test]
fn a_limit_gets_its_rows_while_its_own_thread_is_in_an_endless_morsel() {
    let mut connection = Database::new().connect();
    connection.execute("SET threads = 3; SET statement_timeout = '20s'").unwrap();
    let pairs = "FROM range(1000000000) a(i), range(100000) b(j) WHERE sqrt(i) >= 1000 AND xor(i - 1000000, j) < 100";
    // Which thread takes the one morsel that has such rows is a race.
    for _ in 0..4 {
        let sql = format!("SELECT count(*) FROM ({pairs} LIMIT 5)");
        assert_eq!(lines(&mut connection, &sql), ["5"]);
    }
}

#[test]
fn json_that_nests_too_deeply_is_refused_with_its_place() {
    on_small_stack(|connection| {
        let [deepest, deeper] = [127, 128].map(|depth| around("[", "", "]", depth));
        let limit = "the limit of 127 levels at line 1 column 128";
        assert_eq!(
            lines(connection, &format!("SELECT json_contains('{deepest}', '1')")),
            ["false"]
        );
        refuses(connection, &format!("SELECT json_structure('{deeper}')"), limit);
        let script =
            format!(r#"import "experimental/json" json.parse(data: bytes(v: "{deeper}"))"#);
        assert!(run_flux(connection, &script).unwrap_err().message().contains(limit));
    });
}

#[test]
fn nesting_works_up_to_its_limit() {
    on_small_stack(|connection| {
        let calls = around("abs(", "a", ")", 990);
        assert_eq!(lines(connection, &format!("SELECT max({calls}) FROM t")), ["2"]);
        assert_eq!(lines(connection, &format!("SELECT {}", around("(", "1", ")", 990))), ["1"]);

        let folder = tempfile::tempdir().unwrap();
        let (path, list) = (folder.path().join("t.parquet"), around("[", "1", "]", 60));
        connection.execute(&format!("COPY (SELECT {list} AS a) TO {path:?}")).unwrap();
        assert_eq!(lines(connection, &format!("FROM {path:?}")), [list]);
    });
}

#[test]
fn deeper_nesting_is_refused() {
    on_small_stack(|connection| {
        connection.execute("CREATE MACRO endless(x) AS endless(x)").unwrap();
        let deep = |open, inner, close| around(open, inner, close, 2000);
        for sql in [
            deep("(", "SELECT 1", ")"),
            deep("FROM (", "FROM t", ")"),
            deep("", "SELECT 1", " | 1"),
            deep("", "SELECT 1", "::INT"),
            deep("", "SELECT NULL::INT", "[]"),
            deep("", "SELECT 1", " EXCEPT SELECT 1"),
            format!("SELECT {}", deep("NOT ", "true", "")),
            format!("SELECT {}", deep("[", "1", "]")),
            format!("FROM t{}", deep(" JOIN t", "", " ON true")),
            "SELECT endless(1)".into(),
        ] {
            refuses(connection, &sql, "limit of 1000 levels");
        }
        refuses(connection, &format!("SELECT {}", around("[", "1", "]", 101)), "100 levels");

        let view = "CREATE OR REPLACE VIEW v AS";
        let own = format!("{view} SELECT 1; {view} FROM thalweg_dependencies('FROM v')");
        connection.execute(&own).unwrap();
        refuses(connection, "FROM v", "limit of 8 levels");
    });
}

#[test]
fn files_that_nest_too_deeply_are_refused() {
    on_small_stack(|connection| {
        let folder = tempfile::tempdir().unwrap();
        let [json, parquet] = ["t.json", "t.parquet"].map(|name| folder.path().join(name));
        std::fs::write(&json, around("{\"a\":", "1", "}", 100_000)).unwrap();
        refuses(connection, &format!("FROM {json:?}"), "100 levels");

        let group = |inner: Type, _| {
            let group = Type::group_type_builder("g").with_repetition(Repetition::OPTIONAL);
            group.with_fields(vec![inner.into()]).build().unwrap()
        };
        let leaf = Type::primitive_type_builder("a", Physical::INT32).build().unwrap();
        let file = std::fs::File::create(&parquet).unwrap();
        thalweg::plan::with_statement_stack(|| {
            let schema = (0..200).fold(leaf, group).into();
            SerializedFileWriter::new(file, schema, Default::default()).unwrap().close().unwrap()
        });
        refuses(connection, &format!("FROM {parquet:?}"), "limit of 128 levels");
    });
}

#[test]
fn what_doubles_at_each_step_is_shared_or_refused() {
    on_small_stack(|connection| {
        let doubled = |step| chain("SELECT 1 AS a", step, 30);
        let sums = doubled("SELECT max(x.a + y.a) AS a FROM c@ x, c@ y");
        assert_eq!(lines(connection, &sums), [(1 << 30).to_string()]);
        refuses(connection, &doubled("SELECT {x: a, y: a} AS a FROM c@"), "10000 fields");
        refuses(connection, &doubled("FROM c@ UNION ALL FROM c@"), "limit of 10000000 times");
        for step in ["SELECT [a, a] AS a FROM c@", "SELECT a || a AS a FROM c@"] {
            refuses(connection, &chain("SELECT repeat('x', 99999) AS a", step, 30), "memory limit");
        }

        let views = each("CREATE VIEW v# AS FROM v@ UNION FROM v@", 30, ";");
        let error =
            connection.execute(&format!("CREATE VIEW v0 AS SELECT 1; {views}")).unwrap_err();
        assert!(error.message().contains("limit of 10000 times"), "{error}");
    });
}

#[test]
fn chains_that_read_each_link_twice_are_planned() {
    on_small_stack(|connection| {
        for (first, step, count) in [
            ("FROM t", "SELECT a - a AS a FROM c@", "3"),
            ("FROM t", "FROM c@ UNION FROM c@", "1"),
            ("FROM t", "SELECT a - (SELECT min(a) FROM c@) AS a FROM c@", "1"),
            ("SELECT 0 AS a", "SELECT x.a FROM c@ x, c@ y", "1"),
        ] {
            let sql = format!("SELECT count(*) FROM ({}) WHERE a = 0", chain(first, step, 40));
            assert_eq!(lines(connection, &sql), [count], "{step}");
        }
    });
}

#[test]
fn values_that_outgrow_the_memory_are_refused() {
    on_small_stack(|connection| {
        refuses(connection, "SELECT repeat('x', 1000000000000)", "2 GiB");
        refuses(connection, "SELECT range(1000000000000)", "2147483647 elements");
        refuses(connection, "SELECT levenshtein(s, s) FROM (SELECT repeat('x', 99999) s)", "limit");
        for value in [
            "repeat('x', 2000000000 + #)",
            "lpad('x', 2000000000 + #::INT, 'y')",
            "range(2000000000 + #)",
            "list_resize([1], 2000000000 + #)",
            "replace(repeat('x', 9999 + #), 'x', repeat('y', 999999))",
            "flatten(repeat([range(999)], 99999 + #))",
            "repeat([repeat('x', 999999)], 99999 + #)::VARCHAR",
            "to_json(repeat([range(99999)], 99999 + #))",
        ] {
            // A constant is evaluated while planning, and any other value by an operator.
            for term in ["0", "a"] {
                let sql = format!("SELECT {} FROM t", value.replace('#', term));
                refuses(connection, &sql, "memory limit");
            }
        }
        let mut shared = connection.query("SELECT range(99999) FROM range(4000)").unwrap();
        assert_eq!(shared.next().unwrap().unwrap_err().kind(), ErrorKind::OutOfMemory);
    });
}

#[test]
fn absurd_flux_is_refused() {
    on_small_stack(|connection| {
        let steps = |first, step, count| {
            let steps = each(&format!("a# = {step}"), count, "\n");
            format!("import \"array\"\na0 = {first}\n{steps}\na{count}")
        };
        for (script, limit) in [
            (around("(", "1", ")", 1000), "limit of 200 levels"),
            (steps("1", "{a: a@}", 300), "limit of 200 levels"),
            (steps("\"x\"", "a@ + a@", 45), "memory limit"),
            (steps("array.range(start: 0, stop: 9999)", "[a@, a@]", 45), "20000000 parts"),
            (steps("array.from(rows: [{a: 1}])", "union(tables: [a@, a@])", 18), "operators"),
        ] {
            let error = run_flux(connection, &script).expect_err(&script);
            assert!(error.message().contains(limit), "{script:.80}: {error}");
        }
    });
}

#[test]
fn the_binder_sees_an_interrupt() {
    let mut connection = Database::new().connect();
    let interrupter = connection.interrupter();
    let stop =
        ScalarFunction::new("stop", &[DataType::Integer], DataType::Integer, move |it, _| {
            interrupter.interrupt();
            Ok(it[0].clone())
        });
    connection.register_function(stop).unwrap();
    // The binder folds the first argument, and would end at the unknown name.
    let sql = format!("SELECT abs(stop(1)), {}, unknown", each("#", 200, ", "));
    refuses(&mut connection, &sql, "interrupted");
}

#[test]
fn the_optimizer_sees_an_interrupt_within_a_pass() {
    #[derive(Debug)]
    struct Interrupts(Interrupter);
    impl CustomPass for Interrupts {
        fn name(&self) -> &'static str {
            "Interrupts"
        }

        fn before(&self, _: &mut Query) -> Result<()> {
            self.0.interrupt();
            Ok(())
        }
    }
    let mut connection = Database::new().connect();
    connection.add_pass(Arc::new(Interrupts(connection.interrupter())));
    // Left to itself, the first pass ends by refusing the join.
    let items = each("range + #", 200, ", ");
    let sql = format!(
        "FROM (SELECT range AS x, {items} FROM range(2)) FULL JOIN range(2) b(y)
         ON (SELECT max(range) FROM range(3) WHERE range < x + y) > 0"
    );
    refuses(&mut Database::new().connect(), &sql, "both sides");
    refuses(&mut connection, &sql, "interrupted");
}

#[test]
fn a_panic_on_a_worker_fails_its_query_alone() {
    let database = Database::new();
    let (mut failing, mut other) = (database.connect(), database.connect());
    let panics = ScalarFunction::new("fail", &[DataType::BigInt], DataType::BigInt, |_, _| {
        panic!("on purpose")
    });
    failing.register_function(panics).unwrap();
    failing.execute("SET threads = 3").unwrap();
    let mut unread = other.query("FROM range(1000000)").unwrap();
    let first = unread.next().unwrap().unwrap().num_rows();

    let error = failing.execute("SELECT sum(fail(range)) FROM range(1000000)").unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Internal, "on purpose"));
    assert_eq!(unread.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 1_000_000 - first);
    assert_eq!(
        lines(&mut failing, "SELECT count(*) FROM range(1000000) WHERE range % 2 = 0"),
        ["500000"]
    );
}

//! Kept plans serve the queries that they are right and good for, and no others.

use thalweg::{Connection, Constant, DataType, Database, Value};

use crate::statistics::connect;
use crate::{lines, text_of};

/// The rows of a query, and whether its plan came from the cache.
fn run(connection: &mut Connection, sql: &str) -> (String, bool) {
    let hits =
        |connection: &mut Connection| lines(connection, "SELECT hits FROM thalweg_plan_cache()");
    let before = hits(connection);
    let rows = lines(connection, sql).join(", ");
    (rows, hits(connection) != before)
}

#[test]
fn a_plan_is_kept_until_anything_that_it_rests_on_changes() {
    let mut connection = connect(
        "CREATE TABLE t AS SELECT 1 AS a; CREATE VIEW v AS FROM t; CREATE MACRO f(x) AS x + 1;
        SET VARIABLE step = 10; CREATE SCHEMA other; CREATE TABLE other.v AS SELECT 500 AS a",
    );
    let sql = "SELECT f(sum(a)) + getvariable('step') FROM v WHERE a > 0";
    for (change, answer) in [
        ("SELECT 1", "12"),
        ("INSERT INTO t VALUES (-5), (2)", "14"),
        ("ANALYZE t", "14"),
        ("SET disabled_optimizers = 'all'", "14"),
        ("CREATE OR REPLACE MACRO f(x) AS x * 100", "310"),
        ("SET VARIABLE step = 20", "320"),
        ("BEGIN; DELETE FROM t WHERE a = 2", "120"),
        ("ROLLBACK; CREATE OR REPLACE VIEW v AS SELECT -a AS a FROM t", "520"),
        ("CREATE TEMP TABLE v AS SELECT 7 AS a", "720"),
        ("DROP TABLE v; USE other; CREATE MACRO f(x) AS x", "520"),
    ] {
        connection.execute(change).unwrap();
        assert_eq!(run(&mut connection, sql), (answer.into(), false), "after {change}");
        assert_eq!(run(&mut connection, sql), (answer.into(), true), "after {change}");
    }
    connection.set("plan_cache", "false").unwrap();
    assert!(!run(&mut connection, sql).1 && !run(&mut connection, sql).1);
}

#[test]
fn a_file_that_changes_and_the_passing_time_are_seen() {
    let folder = tempfile::tempdir().unwrap();
    let mut connection = connect("SELECT 1");
    let sql = format!("SELECT sum(a) FROM '{}/*.csv' WHERE a > 0", folder.path().display());
    for (file, text, answer) in
        [("1", "a\n1\n", "1"), ("1", "a\n20\n", "20"), ("2", "a\n3\n", "23")]
    {
        std::fs::write(folder.path().join(format!("{file}.csv")), text).unwrap();
        assert_eq!(run(&mut connection, &sql), (answer.into(), false));
        assert_eq!(run(&mut connection, &sql), (answer.into(), true));
    }
    for sql in ["SELECT now()", "SELECT uuid()"] {
        let answers: Vec<_> = (0..5).map(|_| run(&mut connection, sql).0).collect();
        assert!(answers.windows(2).all(|pair| pair[0] != pair[1]), "{answers:?}");
    }
}

#[test]
fn connections_share_plans_but_not_their_own_tables() {
    let database = Database::new();
    let (mut one, mut other) = (database.connect(), database.connect());
    one.execute("SET automatic_statistics = false; CREATE TABLE t AS SELECT 1 AS a; FROM t")
        .unwrap();
    assert_eq!(run(&mut other, "FROM t"), ("1".into(), true));
    other.execute("BEGIN; FROM t").unwrap();
    one.execute("UPDATE t SET a = 2; FROM t").unwrap();
    assert_eq!(run(&mut other, "FROM t").0, "1");
    assert_eq!(run(&mut one, "FROM t").0, "2");
}

#[test]
fn one_plan_looks_up_any_key() {
    let mut connection = connect(
        "CREATE TABLE t (id BIGINT PRIMARY KEY, name VARCHAR); INSERT INTO t SELECT i, 'n' || i FROM range(9000) r(i)",
    );
    let statement = thalweg::parse("SELECT name FROM t WHERE id = ?").unwrap();
    for id in [5, 6, 7, 8999, 9000, -1, 0] {
        let key = Constant { value: Value::Int(id), ty: DataType::BigInt };
        let rows = text_of(connection.query_with(&statement, &[key]).unwrap()).unwrap().concat();
        assert_eq!(rows, Vec::from_iter((0..9000).contains(&id).then(|| format!("n{id}"))));
    }
    assert_eq!(lines(&mut connection, "SELECT hits FROM thalweg_plan_cache()"), ["5"]);
    let null = Constant { value: Value::Null, ty: DataType::BigInt };
    assert!(text_of(connection.query_with(&statement, &[null]).unwrap()).unwrap().is_empty());
}

#[test]
fn a_value_that_selects_far_more_rows_gets_a_plan_of_its_own() {
    let mut connection = connect(
        "CREATE TABLE t AS SELECT i, CASE WHEN i % 2 = 0 THEN 50 ELSE i % 199 END AS kind FROM range(20000) r(i);
        CREATE TABLE u AS FROM range(0, 20000, 10) r(i);
        PREPARE q AS SELECT count(*) FROM t JOIN u USING (i) WHERE kind = $1",
    );
    let kept =
        [3, 4, 5, 50, 50, 6].map(|kind| run(&mut connection, &format!("EXECUTE q({kind})")).1);
    assert_eq!(kept, [false, false, true, false, true, true]);
}

/// Each of these has values for which the optimizer decides, folds or drops something.
#[test]
fn kept_plans_answer_as_fresh_ones_do_for_any_values() {
    let setup = "CREATE TABLE t (id INTEGER PRIMARY KEY, small TINYINT, day DATE, word VARCHAR);
        INSERT INTO t SELECT i, nullif(i % 7, 3), DATE '2030-01-01' + i::INTEGER, 'w' || i FROM range(40) r(i)";
    let (mut kept, mut fresh) =
        (connect(setup), connect(&format!("{setup}; SET plan_cache = false")));
    let values =
        ["1", "2", "3", "5", "0", "39", "40", "-1", "127", "128", "300", "NULL", "2147483647"];
    for query in [
        "SELECT id FROM t WHERE id >= {a} AND id <= {b}",
        "SELECT id, {a} FROM t WHERE small = {a} OR small IN ({b}, 2)",
        "SELECT id + {a} FROM t WHERE id + {b} < 9",
        "SELECT 10 // {a}, CASE WHEN {a} = {b} THEN id END FROM t WHERE id < {b}",
        "SELECT id FROM t WHERE word LIKE 'w' || {a} || '%' OR day = ('2030-01-' || {b})::DATE",
        "SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.small = b.id AND b.id = {a} WHERE a.id < {b}",
        "SELECT count(*), sum(id * {a}) FROM t GROUP BY small = {a} HAVING count(*) > {b}",
        "SELECT id FROM t QUALIFY row_number() OVER (ORDER BY id) <= {a} AND lag(id, {b}) OVER (ORDER BY id) IS NULL",
        "SELECT id FROM t WHERE id NOT IN (SELECT small FROM t WHERE id < {a}) AND small <> {b}::TINYINT",
    ] {
        for (a, b) in values.iter().flat_map(|a| values.iter().step_by(2).map(move |b| (a, b))) {
            let sql = format!("{query} ORDER BY ALL")
                .replace("{a}", &format!("({a})"))
                .replace("{b}", &format!("({b})"));
            let answer = |connection: &mut Connection| connection.query(&sql).and_then(text_of);
            assert_eq!(answer(&mut kept), answer(&mut fresh), "{sql}");
        }
    }
    assert_eq!(lines(&mut kept, "SELECT hits > 100 FROM thalweg_plan_cache()"), ["true"]);
}

#[test]
fn the_cache_stays_within_its_share_of_memory() {
    let mut connection = connect("SET memory_limit = '1600 kB'");
    (0..200).for_each(|number| _ = lines(&mut connection, &format!("SELECT 1 AS column{number}")));
    let usage = "SELECT bytes BETWEEN 50000 AND 100000, plans < 200 FROM thalweg_plan_cache()";
    assert_eq!(lines(&mut connection, usage), ["true true"]);
    assert!(run(&mut connection, "SELECT 1 AS column199").1);
    assert!(!run(&mut connection, "SELECT 1 AS column0").1);
}

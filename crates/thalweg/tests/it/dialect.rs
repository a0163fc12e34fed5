//! What sqllogictest files cannot say of SQL: where errors point, and statements of absurd size.

use thalweg::{Connection, Database, Error};

use crate::{lines, text_of};

fn connect() -> Connection {
    let mut connection = Database::new().connect();
    connection.execute("CREATE TABLE t AS SELECT range AS a, 'x' AS b FROM range(3)").unwrap();
    connection
}

#[track_caller]
fn failure(connection: &mut Connection, sql: &str) -> Error {
    connection.query(sql).and_then(text_of).expect_err("the statement should fail")
}

/// `item(0)` to `item(count - 1)`, with `separator` between.
fn repeated(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn an_error_points_at_its_cause() {
    let mut connection = connect();
    connection.execute("CREATE MACRO twice(x) AS x * 2").unwrap();
    connection.execute("CREATE TABLE u (a INT); CREATE VIEW v AS FROM u; DROP TABLE u").unwrap();
    for (sql, place) in [
        ("SELECT a FROM t WHERE a = = 1", "="),
        ("SELECT 'é', 'open", "'open"),
        ("SELECT a + t.nope FROM t", "nope"),
        ("SELECT 1 + (a < b) FROM t", "(a < b)"),
        ("SELECT max(a), upper(b) FROM t", "b"),
        ("SELECT 1 FROM t JOIN nowhere USING (a)", "nowhere"),
        ("SELECT 1 UNION SELECT 1, 2", "SELECT 1, 2"),
        ("INSERT INTO t (a, c) VALUES (1, 2)", "c"),
        // The text of a macro or a view is not in the statement, so its use stands in.
        ("SELECT 1, twice(b) FROM t", "twice(b)"),
        ("SELECT 1 FROM t, v", "v"),
    ] {
        let span = failure(&mut connection, sql).span().expect(sql);
        assert_eq!(&sql[span.start..span.end], place, "{sql}");
    }
}

#[test]
fn long_lists_are_not_nesting() {
    let mut connection = connect();
    let ors = repeated(2000, " OR ", |n| format!("a = {}", n + 1));
    assert_eq!(lines(&mut connection, &format!("SELECT count(*) FROM t WHERE {ors}")), ["2"]);
    let branches = repeated(1200, " UNION ALL ", |n| format!("SELECT {n} AS n"));
    assert_eq!(lines(&mut connection, &format!("SELECT max(n) FROM ({branches})")), ["1199"]);
    let joins = repeated(1200, " CROSS JOIN ", |n| format!("t AS t{n}"));
    assert_eq!(lines(&mut connection, &format!("DESCRIBE SELECT t7.a FROM {joins}")).len(), 1);
}

#[test]
fn nesting_works_up_to_its_limit() {
    let sum = format!("SELECT a{} FROM t LIMIT 1", " + 1".repeat(990));
    assert_eq!(lines(&mut connect(), &sum), ["990"]);
    let parentheses = format!("SELECT {}1{}", "(".repeat(990), ")".repeat(990));
    assert_eq!(lines(&mut connect(), &parentheses), ["1"]);
}

#[test]
fn deeper_nesting_is_refused() {
    let mut connection = connect();
    connection.execute("CREATE MACRO endless(x) AS endless(x)").unwrap();
    let around = |open: &str, inner, close: &str| open.repeat(2000) + inner + &close.repeat(2000);
    for sql in [
        around("(", "SELECT 1", ")"),
        around("FROM (", "FROM t", ")"),
        around("", "SELECT 1", " + 1"),
        around("", "SELECT 1", "::INT"),
        around("", "SELECT NULL::INT", "[]"),
        around("", "SELECT 1", " EXCEPT SELECT 1"),
        format!("SELECT {}", around("NOT ", "true", "")),
        format!("SELECT {}", around("[", "1", "]")),
        format!("FROM t{}", around(" JOIN t", "", " ON true")),
        "SELECT endless(1)".into(),
    ] {
        let error = failure(&mut connection, &sql);
        assert!(error.message().contains("limit of 1000 levels"), "{sql:.40}: {error}");
    }
}

#[test]
fn what_doubles_at_each_step_is_shared_or_refused() {
    let mut connection = connect();
    let chain = |step: &str| {
        let steps = repeated(30, "", |n| {
            format!(", c{} AS ({})", n + 1, step.replace('#', &format!("c{n}")))
        });
        format!("WITH c0 AS (SELECT 1 AS a){steps} FROM c30")
    };
    let sums = chain("SELECT max(x.a + y.a) AS a FROM # x, # y");
    assert_eq!(lines(&mut connection, &sums), [(1 << 30).to_string()]);
    let structs = failure(&mut connection, &chain("SELECT {x: a, y: a} AS a FROM #"));
    assert!(structs.message().contains("10000 fields"), "{structs}");

    connection.execute("CREATE VIEW v0 AS SELECT 1").unwrap();
    let views =
        repeated(30, ";", |n| format!("CREATE VIEW v{} AS FROM v{n} UNION FROM v{n}", n + 1));
    let views = connection.execute(&views).unwrap_err();
    assert!(views.message().contains("limit of 10000 times"), "{views}");
}

//! Hints, and the choice of indexes: which plan is picked, and that its rows are the plain plan's.

use thalweg::{Connection, Database};

use crate::{lines, text_of};

fn connect() -> Connection {
    let mut connection = Database::new().connect();
    let setup = "
        CREATE TABLE big (
            id INTEGER PRIMARY KEY, k INTEGER, v INTEGER, w INTEGER, INDEX by_k (k) STORING (v));
        INSERT INTO big
            SELECT range, nullif(range * 7919 % 10007, 5), range % 13, -range FROM range(30000);
        CREATE TABLE mid AS SELECT range * 3 AS k, range % 7 AS m FROM range(300)
            UNION ALL VALUES (NULL, 1), (6, 2);
        ALTER TABLE mid ALTER k TYPE INTEGER;
        CREATE TABLE small AS
            FROM (VALUES (1, 12), (2, 700), (2, NULL), (9, 20000)) AS small(m, k);";
    connection.execute(setup).unwrap();
    connection
}

/// The plan's joins and scans from the top down, so that a probe side comes before its build side.
#[track_caller]
fn outline(connection: &mut Connection, sql: &str) -> String {
    let plan = lines(connection, &format!("EXPLAIN {sql}")).join("\n");
    let words: Vec<_> = plan.split_whitespace().collect();
    let steps = words.windows(2).filter_map(|pair| match pair {
        [method, "join"] => Some(*method),
        ["scan", table] => Some(*table),
        ["sort", _] => Some("sort"),
        _ => None,
    });
    steps.collect::<Vec<_>>().join(" ")
}

/// `sql` has the `expected` outline, and the same rows without `hint` and the optimizer.
#[track_caller]
fn check(connection: &mut Connection, sql: &str, hint: &str, expected: &str) {
    assert_eq!(outline(connection, sql), expected, "{sql}");
    let mut rows = lines(connection, sql);
    connection.set("disabled_optimizers", "all").unwrap();
    let mut plain = lines(connection, &sql.replace(hint, ""));
    connection.set("disabled_optimizers", "").unwrap();
    rows.sort();
    plain.sort();
    assert!(!rows.is_empty() && rows == plain, "{sql}");
}

#[test]
fn a_join_hint_fixes_the_method_and_the_sides() {
    let connection = &mut connect();
    for kind in ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"] {
        let sql = |method| format!("FROM small {kind} {method} JOIN mid ON small.k = mid.k");
        check(connection, &sql("HASH"), "HASH", "hash small mid");
        check(connection, &sql("MERGE"), "MERGE", "merge sort small sort mid");
    }
    let by_key = "FROM small INNER LOOKUP JOIN big ON small.k = id";
    check(connection, by_key, "LOOKUP", "lookup big@pkey small");
    let nested = "WITH few AS (FROM mid WHERE m < 5) \
        SELECT count(*) FROM small INNER HASH JOIN few USING (m) \
        INNER MERGE JOIN mid ON few.k = mid.k";
    assert_eq!(outline(connection, nested), "mid merge sort hash small cte0 sort mid");
}

#[test]
fn leading_fixes_which_tables_join_first() {
    let connection = &mut connect();
    let rest = "count(*) FROM big b JOIN mid ON b.id = mid.k \
        JOIN (SELECT m + 0 AS m FROM small) s USING (m)";
    for (hint, expected) in [
        ("/*+ LEADING(b mid) */", "hash hash big mid small"),
        ("/*+ LEADING(s, mid, b) */", "hash big hash mid small"),
    ] {
        check(connection, &format!("SELECT {hint} {rest}"), hint, expected);
    }
}

#[test]
fn an_index_is_used_where_it_is_cheaper() {
    let connection = &mut connect();
    for (sql, expected) in [
        ("FROM big WHERE k = 12", "big@by_k"),
        ("SELECT v FROM big WHERE k BETWEEN 3 AND 40 AND v > 1", "big@by_k"),
        // Each `w` would be fetched on its own.
        ("SELECT w FROM big WHERE k > 100", "big"),
        ("SELECT rowid FROM big WHERE k = 12", "big"),
        ("SELECT k, v FROM big ORDER BY k", "big@by_k"),
        ("SELECT k, v FROM big ORDER BY k DESC", "sort big"),
        ("SELECT m, w FROM small JOIN big USING (k)", "lookup big@by_k small"),
        ("SELECT m, w FROM small LEFT JOIN big USING (k)", "lookup big@by_k small"),
    ] {
        check(connection, sql, "", expected);
    }
    let memo = lines(connection, "EXPLAIN (MEMO) SELECT w FROM big WHERE k > 100").join("\n");
    assert!(memo.contains("index scan big@by_k"), "{memo}");
}

#[test]
fn an_index_hint_fixes_how_a_table_is_read() {
    let connection = &mut connect();
    check(connection, "FROM big@by_k WHERE v = 1", "@by_k", "big@by_k");
    check(connection, "FROM big@primary b WHERE b.k = 12", "@primary", "big");
    let merged = "SELECT m, v FROM mid INNER MERGE JOIN big@by_k USING (k)";
    check(connection, merged, "MERGE", "merge sort mid big@by_k");
    let looked_up = "SELECT m, v FROM mid INNER LOOKUP JOIN big@by_k USING (k) WHERE mid.k = 6";
    check(connection, looked_up, "LOOKUP", "lookup big@by_k mid");
}

#[test]
fn a_hint_that_cannot_be_followed_is_an_error() {
    let connection = &mut connect();
    for (sql, message) in [
        ("FROM small INNER LOOKUP JOIN mid USING (k)", "with an index or a key"),
        ("FROM small FULL LOOKUP JOIN big USING (k)", "with an index or a key"),
        ("FROM small INNER HASH JOIN mid ON small.k < mid.k", "needs an equality"),
        (
            "SELECT /*+ LEADING(big mid) */ * FROM small LEFT JOIN mid USING (m), big",
            "cannot be joined in this order",
        ),
        ("SELECT /*+ LEADING(small bog) */ * FROM small, big", "not in FROM"),
        ("SELECT /*+ PARALLEL(4) */ 1", "other than LEADING"),
        ("FROM big@by_v", "has no index"),
    ] {
        let error = connection.query(sql).and_then(text_of).expect_err(sql);
        assert!(error.message().contains(message) && error.span().is_some(), "{sql}: {error}");
    }
}

//! Operators give the same rows from disk as in memory, and fail clearly if they cannot spill.

use thalweg::{Connection, Database, ErrorKind};

use crate::{lines, text_of};

/// `hot` has one key for half of its rows. Both have NULL keys, and keys that the other lacks.
const TABLES: &str = "
    CREATE TABLE wide AS SELECT range AS id, nullif(hash(range) % 400, 7)::INT AS k, range % 3 AS few,
        'a text that is not inlined ' || hash(range) % 900 AS s, (range % 17) / 4 AS f,
        nullif(range % 5, 0) AS gaps, [range, NULL] AS l FROM range(1500);
    CREATE TABLE hot AS SELECT range AS id, CASE WHEN range % 2 = 0 THEN 5 ELSE nullif(range % 500, 9) END::INT AS k,
        'hot ' || range AS s, hash(range) % 2000 AS at FROM range(700)";

fn connection() -> Connection {
    let mut connection = Database::new().connect();
    connection.execute(TABLES).unwrap();
    connection
}

/// With `is_ordered`, the rows must also come in the same order.
#[track_caller]
fn check(connection: &mut Connection, operator: &str, is_ordered: bool, sql: &str) {
    let mut rows_under = |threshold: &str| {
        connection.execute(&format!("SET spill_threshold = '{threshold}'")).unwrap();
        let mut rows = lines(connection, sql);
        if !is_ordered {
            rows.sort();
        }
        rows
    };
    let expected = rows_under("none");
    assert!(!expected.is_empty(), "{sql}");
    assert_eq!(rows_under(if operator == "join" { "1200B" } else { "3000B" }), expected, "{sql}");

    let plan = lines(connection, &format!("EXPLAIN ANALYZE (FORMAT JSON) {sql}")).concat();
    let mut nodes = plan.split("\"op\":").skip(1);
    let has_spilled = |node: &str| {
        node.split(',').next().unwrap().contains(operator) && node.contains("spilled_bytes")
    };
    assert!(nodes.any(has_spilled), "no {operator} spilled in {sql}\n{plan}");
}

#[test]
fn sorts_are_stable() {
    let mut connection = connection();
    for order in
        ["s DESC, id", "few", "k NULLS FIRST, f DESC", "l DESC", "few LIMIT 100000 OFFSET 3"]
    {
        check(&mut connection, "", true, &format!("FROM wide ORDER BY {order}"));
    }
}

#[test]
fn aggregations_of_every_kind() {
    let mut connection = connection();
    for sql in [
        "SELECT s, k, count(*), sum(f), max(l), avg(id) FROM wide GROUP BY ALL",
        "SELECT id // 2, min(s) FROM wide GROUP BY ALL",
        "SELECT k, list(id), first(s), median(f), count(DISTINCT few) FROM wide GROUP BY k",
        "SELECT few, string_agg(s, ',' ORDER BY k, id), last(id) FROM wide GROUP BY few",
        "SELECT list(id), last(s), mode(few ORDER BY id) FROM wide",
    ] {
        check(&mut connection, "aggregate", false, sql);
    }
    check(&mut connection, "distinct", false, "SELECT DISTINCT s, few FROM wide");
}

#[test]
fn joins_of_every_kind_with_one_giant_key() {
    let mut connection = connection();
    for seed in [0, 1, 2] {
        connection.execute(&format!("SET cost_seed = {seed}")).unwrap();
        for kind in ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"] {
            let condition = [
                "w.k = h.k",
                "w.k IS NOT DISTINCT FROM h.k AND w.id > h.id",
                "w.k = h.k AND w.id % 7 <> h.id % 7",
            ];
            let sql = format!("FROM wide w {kind} JOIN hot h ON {}", condition[seed]);
            check(&mut connection, "join", false, &sql);
        }
    }
    for sql in [
        "SELECT id, k IN (SELECT k FROM hot), (k, few) NOT IN (SELECT k, id FROM hot) FROM wide",
        "SELECT id, EXISTS (FROM hot h WHERE h.k = w.k AND h.id > w.id) FROM wide w",
        "SELECT id, (SELECT s FROM hot h WHERE h.id = w.k) FROM wide w",
        "SELECT w.id, h.at FROM wide w ASOF LEFT JOIN hot h ON w.k = h.k AND w.id >= h.at",
        "SELECT w.id, h.at FROM wide w ASOF JOIN hot h ON w.id < h.at",
        "SELECT w.id, h.s FROM wide w JOIN hot h ON w.id > h.at AND w.id < h.at + 3",
    ] {
        check(&mut connection, "join", false, sql);
    }
    let second_row = connection.query("SELECT (SELECT s FROM hot h WHERE h.k = w.k AND h.id IN (0, 698) OR h.k = w.k AND h.id < 0) FROM wide w");
    assert!(second_row.and_then(text_of).unwrap_err().message().contains("more than one row"));
}

#[test]
fn a_join_keeps_the_order_of_its_probe_side() {
    check(
        &mut connection(),
        "join",
        true,
        "SELECT w.id, h.s FROM wide w LEFT JOIN hot h ON w.k = h.id",
    );
}

#[test]
fn a_groupjoin_fetches_its_groups_from_disk() {
    let mut connection = connection();
    connection.execute("ALTER TABLE hot ADD PRIMARY KEY (s); CREATE TABLE uses AS SELECT 'hot ' || range % 650 AS s FROM range(1400)").unwrap();
    let sql = "SELECT s, h.id, h.at, count(*) FROM uses JOIN hot h USING (s) GROUP BY ALL";
    let is_groupjoin = |seed: u32| {
        connection.execute(&format!("SET cost_seed = {seed}")).unwrap();
        lines(&mut connection, &format!("EXPLAIN {sql}")).concat().contains("group join")
    };
    assert!((0..40).any(is_groupjoin));
    check(&mut connection, "join", false, sql);
}

#[test]
fn windows_over_small_partitions_and_over_one_that_does_not_fit() {
    let mut connection = connection();
    let calls = [
        "row_number() OVER w, ntile(7) OVER w, lag(s, 30, 'none') OVER w, lead(gaps, 9 IGNORE NULLS) OVER w",
        "sum(f) OVER w, max(s) OVER (w ROWS BETWEEN 40 PRECEDING AND 2 FOLLOWING), last_value(id) OVER w",
        "count(*) OVER (w ROWS BETWEEN 50 FOLLOWING AND UNBOUNDED FOLLOWING), min(k) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 20 PRECEDING)",
        "rank() OVER p, dense_rank() OVER p, percent_rank() OVER p, cume_dist() OVER p, sum(id) OVER p",
        "sum(id) OVER (p RANGE BETWEEN 9 PRECEDING AND 1 FOLLOWING), count(*) OVER (p GROUPS 2 PRECEDING)",
        "sum(id) OVER (p ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE GROUP)",
        "first_value(s) OVER w, avg(id) OVER all_rows",
        "last_value(if(id % 250 = 70, s, NULL) IGNORE NULLS) OVER w, nth_value(l, nullif(id % 97, 3) * 5) OVER w",
        "first_value(if(id > 500, gaps, NULL) IGNORE NULLS) OVER (w ROWS BETWEEN 3 FOLLOWING AND UNBOUNDED FOLLOWING)",
        "nth_value(gaps, 90 IGNORE NULLS) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW)",
        "last_value(s) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 30 PRECEDING), last_value(f) OVER (w ROWS BETWEEN 2 PRECEDING AND UNBOUNDED FOLLOWING)",
    ];
    connection.execute("SET disabled_optimizers = 'window_self_join'").unwrap();
    for partition in ["PARTITION BY s", "PARTITION BY few", ""] {
        for calls in calls {
            let windows = format!(
                "w AS ({partition} ORDER BY id), p AS ({partition} ORDER BY k), all_rows AS ({partition})"
            );
            check(
                &mut connection,
                "window",
                false,
                &format!("SELECT id, l, {calls} FROM wide WHERE id < 600 WINDOW {windows}"),
            );
        }
    }
}

#[test]
fn values_are_fetched_from_anywhere_in_a_partition_larger_than_memory() {
    let mut connection = Database::new().connect();
    connection.execute("SET memory_limit = '6MB'; SET threads = 2").unwrap();
    let sql = "SELECT sum(a), sum(b), sum(c) FROM (
        SELECT first_value(n) OVER w AS a, nth_value(n, 100000) OVER w AS b,
            last_value(if(n = 2, n, NULL) IGNORE NULLS) OVER w AS c
        FROM range(1, 200001) t(n) WINDOW w AS (ORDER BY n))";
    assert_eq!(lines(&mut connection, sql), ["200000 10000100000 399998"]);
}

#[test]
fn a_shared_subquery() {
    let sql = "WITH t AS MATERIALIZED (FROM wide) SELECT s FROM t WHERE few = 1 UNION ALL SELECT l::TEXT FROM t";
    check(&mut connection(), "with", true, sql);
}

#[test]
fn data_many_times_the_limit_is_sorted_joined_and_grouped() {
    let mut connection = Database::new().connect();
    connection.execute("SET memory_limit = '6MB'; SET threads = 2").unwrap();
    let rows = "(SELECT range AS id, repeat('x', 180) || hash(range) AS s FROM range(150000))";
    let sql = format!(
        "SELECT count(*), sum(n) FROM (SELECT row_number() OVER (ORDER BY s) AS n
         FROM (SELECT DISTINCT s FROM {rows}) JOIN {rows} USING (s))"
    );
    assert_eq!(lines(&mut connection, &sql), ["150000 11250075000"]);
}

#[test]
fn an_operator_that_cannot_spill_says_why_and_leaves_nothing_behind() {
    let (folder, mut connection) = (tempfile::tempdir().unwrap(), Database::new().connect());
    let sql =
        "SELECT max(s) FROM (SELECT hash(range)::TEXT AS s FROM range(400000) ORDER BY s OFFSET 1)";
    connection.execute("SET memory_limit = '8MB'").unwrap();
    let mut failure_under = |settings: &str| {
        connection.execute(settings).unwrap();
        let error = connection.query(sql).and_then(text_of).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert!(
            error.message().contains("a sort") && error.message().contains("7.6 MiB"),
            "{error}"
        );
        error.message().to_owned()
    };
    failure_under("SET temp_directory = ''");
    assert!(failure_under("SET temp_directory = 'Cargo.toml'").contains("'Cargo.toml'"));
    let limited = format!(
        "SET temp_directory = '{}'; SET max_temp_directory_size = '1MiB'",
        folder.path().display()
    );
    assert!(failure_under(&limited).contains("limited to 1.0 MiB"));

    // The files are in use while rows are unread, and even then have no name.
    connection.execute("RESET max_temp_directory_size").unwrap();
    let mut rows =
        connection.query("SELECT hash(range)::TEXT AS s FROM range(400000) ORDER BY s").unwrap();
    rows.next().unwrap().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_statement_that_takes_too_long_is_ended_and_undone() {
    let mut connection = Database::new().connect();
    connection.execute("CREATE TABLE t (n BIGINT); SET statement_timeout = '200ms'").unwrap();
    let endless = "INSERT INTO t SELECT range FROM range(10000000000000) WHERE range % 1000000 = 0";
    let error = connection.execute(endless).unwrap_err();
    assert!(error.message().contains("statement_timeout of 200ms"), "{error}");
    connection.execute("RESET statement_timeout").unwrap();
    assert_eq!(lines(&mut connection, "SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn many_partitions_keep_their_rows_in_order_under_a_low_limit() {
    let (folder, mut connection) = (tempfile::tempdir().unwrap(), Database::new().connect());
    let path = folder.path().display();
    // Half of the rows have one key, and some keys first come when memory is full.
    let rows = "SELECT range AS id, if(id % 2 = 0, 0, id % (300 + id // 2000)) AS key,
        repeat('x', 100) || id AS s FROM range(60000)";
    let copy = format!("COPY ({rows}) TO '{path}' (FORMAT parquet, PARTITION_BY key)");
    connection.execute(&format!("SET memory_limit = '12MB'; {copy}; RESET memory_limit")).unwrap();
    let digest = "SELECT key, hash(list(id)), max(s)";
    assert_eq!(
        lines(
            &mut connection,
            &format!("{digest} FROM '{path}/*/*.parquet' GROUP BY 1 ORDER BY 1")
        ),
        lines(&mut connection, &format!("{digest} FROM ({rows}) GROUP BY 1 ORDER BY 1")),
    );
}

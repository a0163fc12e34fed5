//! Statistics, the job that refreshes them, and the estimates and proofs that come of them.

use std::time::{Duration, Instant};

use serde_json::Value as Json;
use thalweg::{Connection, Database};

use crate::lines;

/// Without background jobs, so that only the test decides what is known.
pub fn connect(setup: &str) -> Connection {
    let mut connection = Database::new().connect();
    connection.execute(&format!("SET automatic_statistics = false; {setup}")).unwrap();
    connection
}

fn explain(connection: &mut Connection, options: &str, sql: &str) -> Json {
    let text = lines(connection, &format!("EXPLAIN ({options} FORMAT JSON) {sql}")).concat();
    serde_json::from_str(&text).unwrap()
}

fn estimate(connection: &mut Connection, sql: &str) -> f64 {
    explain(connection, "", sql)["plan"]["estimated_rows"].as_f64().unwrap()
}

#[track_caller]
fn assert_near(estimate: f64, truth: f64) {
    assert!((1.0 / 1.5..=1.5).contains(&(estimate / truth)), "{estimate} for {truth}");
}

#[track_caller]
fn assert_well_estimated(connection: &mut Connection, sql: &str) {
    let rows = lines(connection, &format!("SELECT count(*) FROM ({sql})"))[0].parse().unwrap();
    assert_near(estimate(connection, sql), rows);
}

fn has_operator(connection: &mut Connection, sql: &str, operator: &str) -> bool {
    lines(connection, &format!("EXPLAIN {sql}")).concat().contains(operator)
}

#[track_caller]
fn await_lines(connection: &mut Connection, sql: &str, expected: &[&str]) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while lines(connection, sql) != expected {
        assert!(Instant::now() < deadline, "{sql} gives {:?}", lines(connection, sql));
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Half of the trips are carrier 0's. A carrier flies only its own planes, which are of one make.
const TRIPS: &str = "
    CREATE TABLE trip AS
        SELECT i AS id, carrier, CASE WHEN i % 10 > 0 THEN carrier * 10 + i % 7 END AS plane
        FROM (SELECT i, CASE WHEN i % 2 = 0 THEN 0 ELSE i % 101 END AS carrier FROM range(20000) r(i));
    CREATE TABLE carrier AS SELECT i AS carrier, 'c' || i AS name FROM range(500) r(i);
    CREATE TABLE plane AS SELECT i AS plane, i // 10 % 20 AS make FROM range(1010) r(i)";

#[test]
fn analyze_counts_rows_nulls_and_values_and_finds_the_common_ones() {
    let mut connection = connect(TRIPS);
    let show =
        "SELECT column_names, row_count, null_count, proved FROM (SHOW STATISTICS FOR TABLE trip)";
    assert!(lines(&mut connection, show).is_empty());
    connection.execute("ANALYZE").unwrap();
    assert_eq!(
        lines(&mut connection, show),
        [
            "[id] 20000 0 [unique, sorted, not null]",
            "[carrier] 20000 0 [not null]",
            "[plane] 20000 2000 []"
        ]
    );
    let distinct = "SELECT distinct_count FROM (SHOW STATISTICS FOR TABLE trip) LIMIT 2";
    assert_eq!(lines(&mut connection, distinct), ["20000", "101"]);

    let histogram = "FROM (SHOW HISTOGRAM FOR TABLE trip (carrier))";
    let first = lines(
        &mut connection,
        &format!("SELECT kind, upper_bound, round(row_count, -3) {histogram}"),
    );
    assert_eq!(first[0], "value 0 10000");
    assert_eq!(
        lines(&mut connection, &format!("SELECT round(sum(row_count), -3) {histogram}")),
        ["20000"]
    );
}

#[test]
fn named_statistics_count_columns_together_until_they_are_dropped() {
    let mut connection = connect(TRIPS);
    connection
        .execute("CREATE STATISTICS fleet ON carrier, PLANE FROM trip; ANALYZE trip")
        .unwrap();
    let named =
        "SELECT column_names, round(distinct_count, -2) FROM (SHOW STATISTICS FOR TABLE trip)
        WHERE statistics_name = 'fleet'";
    assert_eq!(lines(&mut connection, named), ["[carrier, plane] 700"]);
    for (bad, cause) in [
        ("CREATE STATISTICS fleet ON make FROM plane", "already exist"),
        ("CREATE STATISTICS other ON maker FROM plane", "no column \"maker\""),
        ("DROP STATISTICS other", "do not exist"),
        ("ANALYZE nothing_at_all", "does not exist"),
    ] {
        let error = connection.execute(bad).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    connection.execute("DROP STATISTICS fleet; DROP STATISTICS IF EXISTS fleet").unwrap();
    assert!(lines(&mut connection, named).is_empty());
}

#[test]
fn exported_statistics_make_an_empty_table_plan_like_the_full_one() {
    let mut connection =
        connect(&format!("{TRIPS}; ANALYZE trip; CREATE TABLE copy AS FROM trip LIMIT 0"));
    let json = lines(&mut connection, "SHOW STATISTICS USING JSON FOR TABLE trip").concat();
    connection.execute(&format!("ALTER TABLE copy INJECT STATISTICS '{json}'")).unwrap();
    for filter in [
        "true",
        "carrier = 0",
        "carrier IN (7, 9)",
        "id BETWEEN 500 AND 2500",
        "plane IS NULL",
        "abs(id) > 5000",
    ] {
        let truth = estimate(&mut connection, &format!("FROM trip WHERE {filter}"));
        assert_near(estimate(&mut connection, &format!("FROM copy WHERE {filter}")), truth);
    }
    assert_eq!(lines(&mut connection, "SELECT count(*), max(id) FROM copy"), ["0 NULL"]);

    // What the statistics say of a key is no proof of it.
    connection.execute("INSERT INTO copy VALUES (99999, 1, 1), (99999, 1, 1)").unwrap();
    assert_eq!(lines(&mut connection, "SELECT DISTINCT id FROM copy WHERE id > 30000"), ["99999"]);
}

#[test]
fn statistics_that_make_no_sense_are_refused_with_the_cause() {
    let mut connection = connect("CREATE TABLE t (a INTEGER)");
    for (json, cause) in [
        ("[1", "invalid statistics"),
        (r#"{"version": 2, "rows": 1}"#, "version 2"),
        (r#"{"rows": -1}"#, "not a number of rows"),
        (r#"{"rows": 5, "colums": []}"#, "unknown field `colums`"),
        (r#"{"rows": 5, "columns": [{"name": "b"}]}"#, "no column \"b\""),
        (r#"{"rows": 5, "columns": [{"name": "a", "nulls": 6}]}"#, "between 0 and"),
        (r#"{"rows": 5, "columns": [{"name": "a", "common": [["x", 1]]}]}"#, "statistics of \"a\""),
    ] {
        let error =
            connection.execute(&format!("ALTER TABLE t INJECT STATISTICS '{json}'")).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn joins_are_sized_by_common_keys_and_by_filters_that_correlate_across_tables() {
    let mut connection = connect(TRIPS);
    for sql in [
        "FROM trip JOIN carrier USING (carrier) WHERE name = 'c0'",
        "FROM trip JOIN carrier USING (carrier) WHERE name = 'c7'",
        "FROM trip JOIN plane USING (plane) WHERE carrier = 3 AND make = 3",
        "FROM trip JOIN plane USING (plane) JOIN carrier USING (carrier) WHERE name = 'c3' AND make = 3",
        "FROM trip a JOIN trip b USING (carrier) WHERE a.id < 100 AND b.id < 2000",
        "FROM trip SEMI JOIN (FROM carrier WHERE name = 'c0') USING (carrier)",
        "FROM trip ANTI JOIN (FROM carrier WHERE name <> 'c0') USING (carrier)",
    ] {
        assert_well_estimated(&mut connection, sql);
    }
}

#[test]
fn rows_past_the_end_of_the_histogram_are_not_taken_for_none() {
    let mut connection = connect(
        "CREATE TABLE event AS SELECT i AS day FROM range(60000) r(i);
        CREATE TABLE indexed AS FROM event; CREATE INDEX by_day ON indexed (day); ANALYZE",
    );
    for table in ["event", "indexed"] {
        connection.execute(&format!("INSERT INTO {table} FROM range(70000, 73000)")).unwrap();
        assert_well_estimated(&mut connection, &format!("FROM {table} WHERE day >= 70000"));
    }
}

#[test]
fn a_job_collects_missing_statistics_and_again_after_a_fifth_of_the_rows_change() {
    let mut connection =
        connect("SET automatic_statistics = true; CREATE TABLE t AS FROM range(1000) r(a)");
    let jobs = "SELECT table_name, reason, status, row_count FROM (SHOW JOBS)";
    let first = "t no statistics succeeded 1000";
    await_lines(&mut connection, jobs, &[first]);

    connection.execute("UPDATE t SET a = -1 WHERE a < 150; FROM t").unwrap();
    assert_eq!(lines(&mut connection, jobs), [first]);
    connection.execute("DELETE FROM t WHERE a >= 900").unwrap();
    await_lines(&mut connection, jobs, &[first, "t rows changed succeeded 900"]);
    let shown = "SELECT row_count, distinct_count, origin FROM (SHOW STATISTICS FOR TABLE t)";
    assert_eq!(lines(&mut connection, shown), ["900 751 automatic"]);
}

#[test]
fn a_proof_holds_for_one_version_of_a_file_or_a_table() {
    let folder = tempfile::tempdir().unwrap();
    let file = format!("'{}'", folder.path().join("keys.parquet").display());
    let rows = "SELECT i AS sorted, (i * 7919) % 50000 AS shuffled FROM range(50000) r(i)";
    let mut connection =
        connect(&format!("CREATE TABLE t AS {rows}; COPY t TO {file} (ROW_GROUP_SIZE 8192)"));
    let repeat = "INSERT INTO t VALUES (-1, 0)";
    for (table, change) in [
        (&*file, format!("COPY (FROM t UNION ALL VALUES (-1, 0)) TO {file}")),
        ("t", repeat.into()),
    ] {
        let distinct = format!("SELECT count(*) FROM (SELECT DISTINCT shuffled FROM {table})");
        let first = format!("SELECT sorted FROM {table} ORDER BY sorted LIMIT 1");
        assert!(has_operator(&mut connection, &distinct, "distinct"));
        assert!(has_operator(&mut connection, &first, "top n"));
        connection.execute(&format!("ANALYZE {table}")).unwrap();
        assert!(!has_operator(&mut connection, &distinct, "distinct"));
        assert!(!has_operator(&mut connection, &first, "top n"));
        assert_eq!(lines(&mut connection, &distinct), ["50000"]);
        assert_eq!(lines(&mut connection, &first), ["0"]);

        connection.execute(&change).unwrap();
        assert_eq!(lines(&mut connection, &distinct), ["50000"]);
        assert_eq!(lines(&mut connection, &first), ["-1"]);
    }
}

#[test]
fn order_and_uniqueness_are_checked_across_the_parts_of_a_table() {
    // Each segment of 32,768 rows is sorted and unique in itself.
    let mut connection = connect(
        "CREATE TABLE t AS SELECT i % 32768 AS again, i - i // 32768 AS seam FROM range(65536) r(i); ANALYZE",
    );
    let proved = lines(&mut connection, "SELECT proved FROM (SHOW STATISTICS FOR TABLE t)");
    assert_eq!(proved, ["[not null]", "[sorted, not null]"]);
}

#[test]
fn a_build_that_is_far_off_its_estimate_has_the_rest_planned_again() {
    let mut connection = connect(
        r#"CREATE TABLE fact AS SELECT i % 1000 AS a, i % 7000 AS b FROM range(600000) r(i);
        CREATE TABLE one AS SELECT i AS a, 'a' || i % 3 AS label FROM range(900) r(i);
        CREATE TABLE other AS SELECT i AS b FROM range(3000) r(i);
        ALTER TABLE one INJECT STATISTICS '{"rows": 2}'"#,
    );
    for join in ["JOIN", "LEFT JOIN", "ANTI JOIN"] {
        let sql = format!(
            "SELECT count(*), sum(a), sum(b) FROM fact {join} one USING (a) JOIN other USING (b)"
        );
        let report = explain(&mut connection, "ANALYZE,", &sql);
        assert_eq!(report["replans"], 1, "{report}");
        assert!(report.to_string().contains("finished build"));
        let rows = lines(&mut connection, &sql);

        connection.set("disabled_optimizers", "replanning").unwrap();
        assert_eq!(explain(&mut connection, "ANALYZE,", &sql)["replans"], 0);
        assert_eq!(lines(&mut connection, &sql), rows);
        connection.set("disabled_optimizers", "").unwrap();
    }
}

#[test]
fn a_groupjoin_is_planned_again_with_its_grouping() {
    let mut connection = connect(
        r#"CREATE TABLE fact AS SELECT i % 9000 AS a, i AS b FROM range(600000) r(i);
        CREATE TABLE one (a BIGINT PRIMARY KEY, label VARCHAR);
        INSERT INTO one SELECT i, 'a' || i % 3 FROM range(8000) r(i);
        ALTER TABLE one INJECT STATISTICS '{"rows": 50}';
        SET disabled_optimizers = 'partial_aggregate_pushdown'"#,
    );
    let sql = "SELECT one.a, label, sum(b) FROM one JOIN fact USING (a) GROUP BY ALL ORDER BY 3 DESC LIMIT 2";
    assert!(has_operator(&mut connection, sql, "group join"));
    assert_eq!(explain(&mut connection, "ANALYZE,", sql)["replans"], 1);
    assert_eq!(lines(&mut connection, sql), ["5999 a2 20300933", "5998 a1 20300866"]);
}

#[test]
fn samples_count_against_the_memory_limit_and_give_way() {
    let mut connection =
        connect("CREATE TABLE t AS SELECT i AS a, hash(i) AS b FROM range(100000) r(i)");
    let used = |connection: &mut Connection| {
        explain(connection, "ANALYZE,", "SELECT 1")["memory"]["used"].as_u64().unwrap()
    };
    let before = used(&mut connection);
    estimate(&mut connection, "FROM t WHERE b % 2 = 0");
    assert!(used(&mut connection) > before + 500_000);
    connection.set("memory_limit", &format!("{} bytes", before + 200_000)).unwrap();
    assert!(used(&mut connection) < before + 200_000);
    assert!(estimate(&mut connection, "FROM t WHERE b % 2 = 0") > 0.0);
}

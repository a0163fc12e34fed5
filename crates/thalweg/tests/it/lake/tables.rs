//! Definitions and rows, as they come back from the catalog.

use super::{Client, TestLake, on_each_catalog};
use crate::lines;

#[test]
fn every_type_survives_inlining_and_flushing() {
    let row = r"SELECT true, -128::INTEGER, 18446744073709551615::UBIGINT, '-0.0'::DOUBLE, 'nan'::FLOAT,
        0.1::FLOAT, '-inf'::DOUBLE, 1e-320, 0.0001::DECIMAL(38,4), 'it''s \ ?', '', '\x00\xFF'::BLOB, ''::BLOB,
        '{ }'::JSON, DATE '0044-03-15 (BC)', 'infinity'::TIMESTAMP, TIME '24:00:00',
        '2020-01-01 00:00:00.123456789'::TIMESTAMP_NS, TIMESTAMPTZ '2020-01-01 01:00:00+02',
        INTERVAL '-14 months 3 days -4.005 seconds', 'ffffffff-0000-4000-8000-000000000001'::UUID,
        ['NULL', NULL, ' a,b ', ''], {'a b': [1], 'c': {'d': '}'}}, MAP {'k=': 1.5}, NULL::INTEGER";
    let columns = (1..=25).map(|at| format!("c{at}")).collect::<Vec<_>>().join(", ");
    on_each_catalog(|lake| {
        let mut client = lake.connect();
        let expected = lines(&mut client.0, row).remove(0);
        client.run(&format!("CREATE TABLE t ({columns}) AS {row}"));
        assert!(lake.files().is_empty());
        lake.connect().gives("FROM t", &expected);
        client.refuses("CALL flush_inlined_data()", "table t: column \"c20\": Parquet holds only");
        client.run("CREATE TABLE u AS SELECT * EXCLUDE (c20) FROM t; CHECKPOINT");
        assert_eq!(lake.files().len(), 1);
        lake.connect().gives("SELECT COLUMNS(*)::VARCHAR FROM u EXCEPT SELECT COLUMNS(* EXCLUDE (c20))::VARCHAR FROM t", "");
    });
}

#[test]
fn what_a_catalog_would_garble_goes_to_a_file() {
    on_each_catalog(|lake| {
        let mut client = lake.connect();
        let rows = ["'a' || chr(0) AS a", r"{'name': 'a,\'} AS a", "1 AS row_id"];
        for (at, row) in rows.iter().enumerate() {
            client.run(&format!("CREATE TABLE t{at} AS SELECT {row}"));
            lake.connect().gives(&format!("FROM t{at} EXCEPT SELECT {row}"), "");
        }
        assert_eq!(lake.files().len(), rows.len());
    });
}

#[test]
fn definitions_survive() {
    on_each_catalog(|lake| {
        lake.connect().run(
            r#"CREATE SCHEMA "../up";
            CREATE TABLE "../up"."a/b" (
                id INTEGER PRIMARY KEY CHECK (id > 0), word VARCHAR DEFAULT 'NULL',
                price DECIMAL(5,2) DEFAULT -1.5, "when?" DATE NOT NULL DEFAULT (DATE '2020-01-01' + 1));
            COMMENT ON TABLE "../up"."a/b" IS 'It''s odd';
            COMMENT ON COLUMN "../up"."a/b".id IS 'Positive';
            CREATE VIEW v ("x,y") AS SELECT lake.id FROM lake."../up"."a/b" AS lake;
            CREATE MACRO twice(x, y := 2) AS x * y;
            CREATE MACRO upto(n INTEGER) AS TABLE FROM range(n)"#,
        );
        let mut client = Client(thalweg::Database::new().connect());
        client.run(&(lake.attach.replace("AS lake", "AS other") + r#"; USE other."../up""#));
        client.run(r#"INSERT INTO "a/b" (id) FROM range(1, 20)"#);
        client
            .gives(r#"SELECT *, word IS NULL FROM "a/b" LIMIT 1"#, "1 NULL -1.50 2020-01-02 false");
        client.refuses(r#"INSERT INTO "a/b" (id) VALUES (0)"#, "CHECK");
        client.refuses(r#"INSERT INTO "a/b" (id) VALUES (7)"#, "duplicate key");
        client.gives("SELECT comment FROM duckdb_tables()", "It's odd");
        client.gives("SELECT column_name FROM duckdb_columns() WHERE comment = 'Positive'", "id");
        client.gives(r#"SELECT twice(max("x,y")) FROM v, upto(2)"#, "38");
        assert_eq!(lake.files().len(), 1);
    });
}

#[test]
fn old_rows_follow_each_change_of_columns() {
    for (begin, commit) in [("", ""), ("BEGIN;", "COMMIT")] {
        let lake = TestLake::in_sqlite();
        lake.connect().run(&format!(
            "{begin}
            CREATE TABLE t (a FLOAT, gone INTEGER, b INTEGER, s STRUCT(x INTEGER, y INTEGER)[]);
            INSERT INTO t SELECT 0.1, 1, 7, [(1, 2)] FROM range(11);
            INSERT INTO t VALUES (0.1, 1, 7, [(1, 2)]);
            ALTER TABLE t ALTER a TYPE DOUBLE;
            ALTER TABLE t DROP gone;
            ALTER TABLE t ADD gone INTEGER DEFAULT 5;
            ALTER TABLE t ALTER gone SET DEFAULT 6;
            ALTER TABLE t ALTER s TYPE STRUCT(x INTEGER, y BIGINT)[];
            ALTER TABLE t DROP s.element.x;
            ALTER TABLE t RENAME s.element.y TO x;
            ALTER TABLE t ADD s.element.y VARCHAR;
            {commit}"
        ));
        let mut client = lake.connect();
        let query = "SELECT *, count(*) FROM t WHERE a > 0.1 GROUP BY ALL";
        client.gives(query, "0.10000000149011612 7 [{'x': 2, 'y': NULL}] 5 12");
        assert_eq!(lake.files().len(), 1, "none of these rewrites a file");

        client.run("ALTER TABLE t ALTER b TYPE VARCHAR USING b || '!'; ALTER TABLE t ADD id UUID DEFAULT uuid()");
        let mut client = lake.connect();
        client.gives("SELECT DISTINCT #2, count(DISTINCT id) OVER () FROM t", "7! 12");
    }
}

#[test]
fn a_bare_null_is_stored_as_an_integer() {
    let lake = TestLake::in_sqlite();
    lake.connect().run("CREATE TABLE t AS SELECT NULL AS a, [] AS b FROM range(20)");
    lake.connect()
        .gives("SELECT DISTINCT *, typeof(a), typeof(b) FROM t", "NULL [] INTEGER INTEGER[]");
}

#[test]
fn a_failed_statement_leaves_no_file() {
    let lake = TestLake::in_sqlite();
    let mut client = lake.connect();
    client.run("CREATE TABLE t (i INTEGER PRIMARY KEY)");
    client.refuses("INSERT INTO t SELECT range % 99 FROM range(100)", "duplicate key");
    client.run("BEGIN; INSERT INTO t FROM range(100); DELETE FROM t WHERE i < 50; ROLLBACK");
    assert!(lake.files().is_empty());
}

#[test]
fn a_key_is_trusted_only_where_it_has_been_checked() {
    let lake = TestLake::in_sqlite();
    let is_trusted = |table: &str| {
        let plan =
            lines(&mut lake.connect().0, &format!("EXPLAIN SELECT DISTINCT a, b FROM {table}"));
        !plan.concat().contains("distinct")
    };
    // An insert by a program that knows nothing of keys.
    let insert_elsewhere = |snapshot, a| {
        lake.tamper(&format!(
            "INSERT INTO ducklake_snapshot VALUES ({snapshot}, '2020-01-01 00:00:00+00', 1, 2, 9{snapshot});
            INSERT INTO ducklake_snapshot_changes VALUES ({snapshot}, 'inlined_insert:1', NULL, NULL, NULL);
            INSERT INTO ducklake_inlined_data_1_1 VALUES (9{snapshot}, {snapshot}, NULL, {a}, 1)"
        ));
    };
    let mut client = lake.connect();
    client.run("CREATE TABLE t (a INTEGER, b INTEGER, PRIMARY KEY (a, b)); INSERT INTO t VALUES (1, 1), (1, 2), (2, 1)");
    assert!(is_trusted("t"));
    insert_elsewhere(3, 5);
    assert!(!is_trusted("t"));
    client.run("INSERT INTO t VALUES (6, 1); CREATE SCHEMA s; DROP SCHEMA s; CALL expire_snapshots(versions => [5])");
    assert!(is_trusted("t"));

    insert_elsewhere(7, 5);
    client.run("INSERT INTO t VALUES (7, 1); CHECKPOINT");
    client.refuses("INSERT INTO t VALUES (7, 1)", "duplicate key");
    assert!(!is_trusted("t"));
    client.gives("SELECT count(*) FROM (SELECT DISTINCT a, b FROM t)", "6");
    client.run("DELETE FROM t WHERE a = 5");
    assert!(is_trusted("t") && !is_trusted("t AT (VERSION => 7)"));
}

#[test]
fn statistics_that_were_asked_for_are_kept() {
    on_each_catalog(|lake| {
        lake.connect().run("CREATE TABLE t AS SELECT range % 7 AS day FROM range(100); ANALYZE t");
        let mut client = lake.connect();
        client.run("SET automatic_statistics = false");
        assert_eq!(lines(&mut client.0, "SHOW HISTOGRAM FOR TABLE t (day)").len(), 7);
        client.gives("FROM current_snapshot()", "1");
    });
}

#[test]
fn floats_with_a_nan_get_no_bounds_that_would_leave_it_out() {
    let lake = TestLake::in_sqlite();
    let mut client = lake.connect();
    client.run(
        "CREATE TABLE t AS SELECT x, {'f': x::FLOAT} AS s, range::DOUBLE AS y
        FROM (SELECT range, CASE range WHEN 0 THEN 'nan'::DOUBLE ELSE 1 END AS x FROM range(20))",
    );
    client.gives(
        "SELECT max_value IS NULL, null_count
        FROM __ducklake_metadata_lake.ducklake_file_column_stats ORDER BY column_id",
        "true 0; true 0; false 0",
    );
    client.gives("SELECT count(*) FROM t WHERE x > 100 AND s.f > 100", "1");
}

#[test]
fn replacing_a_loaded_table_adds_no_table_to_the_catalog() {
    on_each_catalog(|lake| {
        let (mut client, mut other) = (lake.connect(), lake.connect());
        let inlined = "SELECT count(*) FROM __ducklake_metadata_lake.ducklake_inlined_data_tables";
        (0..3).for_each(|_| client.run("CREATE OR REPLACE TABLE t AS FROM range(100)"));
        client.gives(inlined, "0");
        client.run("BEGIN; INSERT INTO t VALUES (100)");
        other.run("INSERT INTO t VALUES (101)");
        client.run("COMMIT");
        client.gives(inlined, "1");
        other.gives("SELECT count(*), max(range) FROM t", "102 101");
    });
}

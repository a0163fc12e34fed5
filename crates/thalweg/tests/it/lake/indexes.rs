//! Indexes on a lake's tables. `tests/lake/indexes.py` has random histories beside DuckDB.

use super::{Client, TestLake, files_under, on_each_catalog};
use crate::lines;

/// `k` is shuffled, and has each of its values twice.
const SETUP: &str = "
    CREATE OR REPLACE TABLE t (i INTEGER PRIMARY KEY, k INTEGER, v VARCHAR, other INTEGER,
        INDEX by_k (k) STORING (v));
    INSERT INTO t SELECT range, range * 7919 % 2000, 'v' || range, 0 FROM range(4000)";

const LOOKUP: &str = "SELECT i, v FROM t WHERE k = 1919";

impl Client {
    pub fn plan(&mut self, sql: &str) -> String {
        lines(&mut self.0, &format!("EXPLAIN {sql}")).join("\n")
    }

    /// Checks that the plan of `sql` scans `source`, a table or an index.
    #[track_caller]
    pub fn reads(&mut self, sql: &str, source: &str) {
        let plan = self.plan(sql);
        assert!(plan.contains(&format!("scan {source} (")), "{plan}");
    }

    #[track_caller]
    fn has_index_in_step(&mut self) {
        let mut rows =
            |source| lines(&mut self.0, &format!("SELECT i, k, v FROM {source} ORDER BY ALL"));
        assert!(rows("t@by_k") == rows("t@primary"));
    }
}

fn indexed(lake: &TestLake) -> Client {
    let mut client = lake.connect();
    client.run(SETUP);
    client
}

#[test]
fn an_index_is_read_where_it_has_the_columns_and_saves_work() {
    let lake = TestLake::in_sqlite();
    let mut client = indexed(&lake);
    client.gives(LOOKUP, "1 v1; 2001 v2001");
    client.reads(LOOKUP, "t@by_k");
    client.reads("SELECT v FROM t WHERE k BETWEEN 5 AND 9", "t@by_k");
    client.reads("SELECT k, v FROM t ORDER BY k DESC LIMIT 3", "t@by_k");
    client.gives("SELECT k FROM t ORDER BY k DESC LIMIT 3", "1999; 1999; 1998");
    client.reads("SELECT other FROM t WHERE k = 1919", "t");
    client.reads("SELECT rowid FROM t WHERE k = 1919", "t");
    client.reads("SELECT v FROM t WHERE i = 1", "t");
    client.reads("SELECT v FROM t@primary WHERE k = 1919", "t");
    client.reads("SELECT v FROM t@by_k", "t@by_k");
    client.refuses("SELECT other FROM t@by_k", "index \"by_k\" does not store \"other\"");

    client.run("CREATE TABLE wanted AS FROM (VALUES (1919), (3)) AS w(k)");
    let join = "SELECT count(v) FROM wanted JOIN t USING (k)";
    client.reads(join, "t@by_k");
    assert!(client.plan(join).contains("lookup join"));
    client.gives(join, "4");
    client.run("SET disabled_optimizers = 'index_scan'");
    client.reads(LOOKUP, "t");
}

#[test]
fn every_kind_of_change_reaches_the_index() {
    on_each_catalog(|lake| {
        let mut client = indexed(lake);
        let file = lake.folder.path().join("more.parquet").display().to_string();
        let changes = [
            "INSERT INTO t VALUES (-1, NULL, NULL, 0), (-2, 1919, 'inlined', 0)",
            "UPDATE t SET k = k + 1 WHERE i < 3",
            "UPDATE t SET v = 'many' WHERE i % 50 = 0",
            "DELETE FROM t WHERE k IS NULL OR i = 2001",
            "INSERT INTO t VALUES (7, 7, 'new', 0) ON CONFLICT DO UPDATE SET v = excluded.v",
            "MERGE INTO t USING range(3990, 4020) ON i = range WHEN MATCHED THEN DELETE
                WHEN NOT MATCHED THEN INSERT VALUES (range, 5, 'merged', 0)",
            &format!("COPY (SELECT -9 AS i, 1 AS k, 'file' AS v, 0 AS other) TO '{file}'"),
            &format!("CALL add_data_files('t', '{file}')"),
            "ALTER TABLE t ALTER other TYPE VARCHAR",
            "CHECKPOINT",
            "CALL rewrite_data_files('t', order_by => 'other')",
            "CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY)",
            "CALL cleanup_old_files(cleanup_all => true)",
            "BEGIN; DELETE FROM t WHERE i > 9; ROLLBACK",
            "TRUNCATE t",
        ];
        for change in changes {
            client.run(change);
            client.has_index_in_step();
        }
    });
}

#[test]
fn a_change_writes_to_an_index_only_what_it_changes_there() {
    let lake = TestLake::in_sqlite();
    let mut client = indexed(&lake);
    let files = || files_under(&lake.folder.path().join("data/__thalweg_indexes"));
    let first = files();
    client.run("UPDATE t SET other = 1 WHERE i < 500; UPDATE t SET v = 'few' WHERE i = 3");
    assert_eq!(files(), first);
    client.run("INSERT INTO t SELECT range, range, '', 0 FROM range(5000, 5100)");
    let added: Vec<_> = files().into_iter().filter(|it| !first.contains(it)).collect();
    assert_eq!(added.len(), 1);
    client.gives(&format!("SELECT count(*) FROM '{}'", added[0].display()), "100");
}

#[test]
fn a_checkpoint_joins_the_files_of_an_index_although_they_have_lost_rows() {
    let lake = TestLake::in_sqlite();
    let mut client = indexed(&lake);
    for first in [5000, 6000, 7000, 8000] {
        client.run(&format!("INSERT INTO t SELECT range + {first}, range, '', 0 FROM range(50)"));
    }
    client.run("DELETE FROM t WHERE k < 5; CHECKPOINT");
    client.gives("SELECT file_count FROM indexes()", "1");
    client.has_index_in_step();
}

#[test]
fn rows_that_only_compare_equal_are_not_mixed_up() {
    let lake = TestLake::in_sqlite();
    let mut client = lake.connect();
    client.run(
        "CREATE TABLE z (n INTEGER, x DOUBLE, span INTERVAL, INDEX (x) STORING (span));
         INSERT INTO z SELECT range, ['0', '-0'][range % 2 + 1],
             ['1 month', '30 days'][range // 2 % 2 + 1] FROM range(12);
         DELETE FROM z WHERE n % 4 <> 3",
    );
    client.gives("SELECT x, span FROM z@z_x_idx", &["-0.0 30 days"; 3].join("; "));
}

#[test]
fn a_transaction_sees_its_own_writes_and_the_past_its_own_rows() {
    let lake = TestLake::in_sqlite();
    let mut client = indexed(&lake);
    client.run("BEGIN; UPDATE t SET v = 'new' WHERE i = 1");
    client.gives(&format!("{LOOKUP} ORDER BY i"), "1 new; 2001 v2001");
    client.run("COMMIT");
    client.reads(LOOKUP, "t@by_k");
    let past = "SELECT i, v FROM t AT (VERSION => 2) WHERE k = 1919";
    client.reads(past, "t@by_k");
    client.gives(past, "1 v1; 2001 v2001");
    client.run("BEGIN; DELETE FROM t WHERE i = 5");
    client.refuses("SELECT v FROM t@by_k", "index \"by_k\" is behind its table");
}

#[test]
fn an_index_is_left_alone_after_another_programs_write_until_it_is_refreshed() {
    let lake = TestLake::in_sqlite();
    let mut client = indexed(&lake);
    client.gives(LOOKUP, "1 v1; 2001 v2001");
    // To another program, the index is no index.
    lake.tamper("UPDATE ducklake_tag SET key = 'hidden' WHERE key = 'thalweg.index'");
    lake.connect().run("UPDATE t SET v = 'theirs' WHERE i = 2001");
    lake.tamper("UPDATE ducklake_tag SET key = 'thalweg.index' WHERE key = 'hidden'");

    let expiry = "CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY)";
    for step in ["SELECT 1", "INSERT INTO t VALUES (-1, 0, '', 0)", expiry] {
        client.run(step);
        client.gives(LOOKUP, "1 v1; 2001 theirs");
        client.gives("SELECT is_current FROM indexes()", "false");
    }
    client.gives("CALL refresh_indexes(dry_run => true)", "main t by_k");
    client.gives("CALL refresh_indexes('t')", "main t by_k");
    client.gives("CALL refresh_indexes()", "");
    client.reads(LOOKUP, "t@by_k");
    client.has_index_in_step();
}

#[test]
fn of_two_overlapping_transactions_neither_leaves_an_index_behind() {
    const INSERT: &str = "INSERT INTO t VALUES (-1, 1, 'a', 0)";
    const CREATE: &str = "CREATE INDEX by_v ON t (v)";
    let races = [
        (INSERT, "INSERT INTO t SELECT range, 1, 'b', 0 FROM range(5000, 5050)", None),
        ("CHECKPOINT", INSERT, None),
        (INSERT, "ALTER TABLE t ADD COLUMN w INTEGER", None),
        (INSERT, CREATE, Some("has inserted into table \"t\"")),
        (CREATE, INSERT, Some("has built index \"by_v\"")),
        (CREATE, "CREATE INDEX by_v ON t (other)", Some("has created")),
        ("CREATE INDEX o ON t (other)", "ALTER TABLE t DROP other", Some("has built index \"o\"")),
    ];
    on_each_catalog(|lake| {
        let [mut first, mut second] = [lake.connect(), lake.connect()];
        for (winner, loser, failure) in races {
            first.run(SETUP);
            second.run(&format!("BEGIN; {loser}"));
            first.run(winner);
            match failure {
                Some(message) => second.refuses("COMMIT", message),
                None => second.run("COMMIT"),
            }
            first.gives("SELECT bool_and(is_current) FROM indexes()", "true");
            first.has_index_in_step();
        }
    });
}

#[test]
fn an_index_follows_its_table_through_changes_of_definition() {
    let lake = TestLake::in_sqlite();
    let mut client = indexed(&lake);
    client.refuses("ALTER TABLE t DROP v", "index \"by_k\" depends on it");
    client.refuses("ALTER TABLE t ALTER k TYPE BIGINT", "index \"by_k\" depends on it");
    client.refuses("CREATE INDEX BY_K ON t (v)", "already exists");
    client.run(
        "ALTER TABLE t RENAME k TO key; ALTER TABLE t DROP other; ALTER TABLE t RENAME TO u;
         ALTER INDEX by_k RENAME TO by_key; INSERT INTO u VALUES (-1, 1919, 'late')",
    );
    client.gives("SELECT count(v) FROM u@by_key WHERE key = 1919", "3");
    client.gives(
        "SELECT index_name, table_name, column_names FROM duckdb_indexes()",
        "by_key u [key]",
    );

    client.refuses("CREATE UNIQUE INDEX once ON u (key)", "duplicate key");
    client.run("CREATE UNIQUE INDEX once ON u (v)");
    client.refuses("INSERT INTO u VALUES (-2, 0, 'late')", "duplicate key");
    client.run("DROP INDEX once; INSERT INTO u VALUES (-2, 0, 'late')");

    client.run("CREATE OR REPLACE TABLE u AS SELECT 1 AS key");
    client.run("CREATE SCHEMA s; CREATE TABLE s.a (x INTEGER, INDEX (x)); DROP SCHEMA s CASCADE");
    client.gives("FROM indexes()", "");
    client.run("CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY)");
    client.run("CALL cleanup_old_files(cleanup_all => true)");
    assert_eq!(lake.files(), Vec::<std::path::PathBuf>::new());
}

#[test]
fn the_schema_of_indexes_is_in_no_listing_and_has_no_name() {
    let lake = TestLake::in_sqlite();
    let mut client = indexed(&lake);
    client.gives("SELECT table_name FROM information_schema.tables", "t");
    client.gives("SELECT table_name FROM table_info()", "t");
    client.gives("SELECT schema_name FROM duckdb_schemas() WHERE database_name = 'lake'", "main");
    client.refuses("DELETE FROM __thalweg_indexes.\"main.by_k\"", "does not exist");
    client.refuses("CREATE SCHEMA __thalweg_indexes", "is reserved");
}

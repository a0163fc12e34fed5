//! Time travel, and the lists of snapshots and of changes.

use super::{TestLake, on_each_catalog};
use crate::lines;

#[test]
fn a_table_is_read_with_the_name_and_columns_that_it_had() {
    on_each_catalog(|lake| {
        let mut client = lake.connect();
        client.run(
            "CREATE TABLE t AS SELECT 1 AS a, 'x' AS b;
            CREATE VIEW v AS SELECT count(*) FROM lake.t;
            INSERT INTO t SELECT range, 'y' FROM range(20);
            ALTER TABLE t DROP b;
            ALTER TABLE t RENAME TO u",
        );
        client.gives("FROM t AT (VERSION => 1)", "1 x");
        client.gives("SELECT max(b) FROM t AT (VERSION => 3)", "y");
        client.gives("FROM v AT (VERSION => 2)", "1");
        client.refuses("FROM u AT (VERSION => 4)", "does not exist");
        client.refuses("FROM u AT (VERSION => 6)", "no snapshot found at version 6");
        client.refuses("FROM u AT (TIMESTAMP => '2001-01-01')", "no snapshot found at timestamp");

        let time =
            lines(&mut client.0, "SELECT snapshot_time FROM snapshots() WHERE snapshot_id = 2");
        client.gives(&format!("FROM t AT (TIMESTAMP => '{}')", time[0]), "1 x");
        client.run(&lake.attach.replace("AS lake (", "AS past (SNAPSHOT_VERSION 3, "));
        client.gives("FROM past.v", "21");
        client.refuses("DELETE FROM past.t", "read-only");
    });
}

#[test]
fn a_snapshot_tells_what_it_changed_and_why() {
    on_each_catalog(|lake| {
        let mut client = lake.connect();
        client.run("CALL set_option('require_commit_message', true)");
        client.refuses("CREATE SCHEMA s", "requires a message");
        client.run(
            "BEGIN; CREATE TABLE \"a,b\" AS SELECT 1;
            CALL set_commit_message('Ann', 'It''s a start?', extra_info => '{}'); COMMIT",
        );
        client.gives(
            "SELECT * EXCLUDE (snapshot_time) FROM ducklake_snapshots('lake') OFFSET 1",
            "1 1 {tables_created=['main.\"a,b\"'], inlined_insert=[1]} Ann It's a start? {}",
        );
        client.gives("FROM lake.last_committed_snapshot()", "1");
        client.gives("SELECT table_name FROM __ducklake_metadata_lake.ducklake_table", "a,b");
    });
}

#[test]
fn a_statement_that_changes_nothing_makes_no_snapshot() {
    let lake = TestLake::in_sqlite();
    let mut client = lake.connect();
    client.run(
        "CREATE TABLE t (i INTEGER); DELETE FROM t; INSERT INTO t FROM t; CHECKPOINT;
        BEGIN; CREATE TABLE u AS FROM range(50); DROP TABLE u; COMMIT;
        BEGIN; INSERT INTO t FROM range(50); DELETE FROM t; COMMIT",
    );
    client.gives("FROM current_snapshot()", "1");
    assert!(lake.files().is_empty());
}

#[test]
fn the_change_feed_is_the_same_wherever_rows_are_kept() {
    for limit in [0, 2, 100] {
        let mut lake = TestLake::in_sqlite();
        lake.attach = lake.attach.replace(")", &format!(", DATA_INLINING_ROW_LIMIT {limit})"));
        let mut client = lake.connect();
        client.run(
            "CREATE TABLE t AS SELECT range AS i, 'old' AS v FROM range(3);
            UPDATE t SET v = 'new' WHERE i = 1;
            DELETE FROM t WHERE i = 0;
            INSERT INTO t VALUES (9, 'late')",
        );
        for maintenance in ["FROM t", "CHECKPOINT", "CALL rewrite_data_files(rewrite_all => true)"]
        {
            client.run(maintenance);
            client.gives(
                "SELECT * REPLACE (rowid = i AS rowid) FROM table_changes('t', 2, now()) ORDER BY ALL",
                "2 true update_postimage 1 new; 2 true update_preimage 1 old; \
                3 true delete 0 old; 4 false insert 9 late",
            );
            client.gives("FROM ducklake_table_deletions('lake', 'main', 't', 3, 3)", "0 old");
            client.gives("SELECT count(*) FROM table_insertions('t', 0, 2)", "4");
        }
    }
}

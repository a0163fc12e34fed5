//! Two transactions that overlap.

use super::{TestLake, on_each_catalog};

/// Rows 0 to 99 and 100 to 199 are in two files, and rows 200 and 201 are inlined.
const SETUP: &str = "
    CREATE OR REPLACE TABLE t (i INTEGER PRIMARY KEY, v INTEGER);
    INSERT INTO t SELECT range, 0 FROM range(100);
    INSERT INTO t SELECT range, 0 FROM range(100, 200);
    INSERT INTO t VALUES (200, 0), (201, 0)";

const INSERT: &str = "INSERT INTO t VALUES (300, 0)";
const INSERT_A_FILE: &str = "INSERT INTO t SELECT range, 0 FROM range(400, 450)";
const DELETE_BY_FILE: &str = "DELETE FROM t WHERE i < 50";
const DELETE_INLINE: &str = "DELETE FROM t WHERE i = 7";

/// The second transaction begins first, and commits last. It either fails as the text says, or
/// leaves that many rows.
const RACES: &[(&str, &str, Result<u32, &str>)] = &[
    (INSERT, INSERT_A_FILE, Ok(253)),
    (INSERT_A_FILE, INSERT, Ok(253)),
    (INSERT, INSERT, Err("duplicate key \"i: 300\"")),
    (INSERT_A_FILE, INSERT_A_FILE, Err("duplicate key")),
    (DELETE_BY_FILE, INSERT, Err("has deleted from table \"t\"")),
    (INSERT, DELETE_BY_FILE, Err("has inserted into table \"t\"")),
    (DELETE_BY_FILE, "DELETE FROM t WHERE i BETWEEN 100 AND 149", Ok(102)),
    (DELETE_BY_FILE, "DELETE FROM t WHERE i BETWEEN 60 AND 80", Err("the same file")),
    (DELETE_INLINE, DELETE_BY_FILE, Err("the same file")),
    (DELETE_BY_FILE, DELETE_INLINE, Err("the same file")),
    ("DELETE FROM t WHERE i = 200", "DELETE FROM t WHERE i = 200", Err("has deleted from")),
    ("UPDATE t SET v = 1 WHERE i = 7", "UPDATE t SET v = 2 WHERE i = 7", Err("conflict")),
    ("CALL merge_adjacent_files()", DELETE_INLINE, Err("has compacted")),
    ("CALL merge_adjacent_files()", DELETE_BY_FILE, Err("has compacted")),
    ("CALL flush_inlined_data()", "DELETE FROM t WHERE i = 200", Err("has compacted")),
    ("CHECKPOINT", INSERT, Ok(203)),
    ("ALTER TABLE t ADD COLUMN w INTEGER", INSERT, Err("has altered table \"t\"")),
    (INSERT, "ALTER TABLE t ADD COLUMN w INTEGER", Ok(203)),
    ("INSERT INTO t VALUES (300, NULL)", "ALTER TABLE t ALTER v SET NOT NULL", Err("has inserted")),
    (INSERT, "ALTER TABLE t ALTER v TYPE VARCHAR", Err("has inserted")),
    ("ALTER TABLE t RENAME v TO w", "ALTER TABLE t DROP v", Err("has altered table \"t\"")),
    ("DROP TABLE t", INSERT, Err("has dropped table \"t\"")),
    ("DROP TABLE t", "DROP TABLE t", Err("has dropped table \"t\"")),
    ("CREATE TABLE a (i INTEGER)", "CREATE VIEW A AS SELECT 1", Err("has created")),
    ("CREATE TABLE b AS FROM range(20)", "CREATE TABLE c AS FROM range(30)", Ok(202)),
];

#[test]
fn the_loser_of_a_race_follows_the_winner_or_fails() {
    on_each_catalog(|lake| {
        let (mut winner, mut loser) = (lake.connect(), lake.connect());
        for (first, second, outcome) in RACES {
            winner.run(SETUP);
            loser.run(&format!("BEGIN; {second}"));
            winner.run(first);
            match outcome {
                Ok(rows) => {
                    loser.run("COMMIT");
                    winner.gives("SELECT count(DISTINCT rowid) FROM t", &rows.to_string());
                }
                Err(reason) => loser.refuses("COMMIT", reason),
            }
        }
        winner.gives("SELECT (SELECT count(*) FROM b), (SELECT count(*) FROM c)", "20 30");
        winner.gives("CALL delete_orphaned_files(cleanup_all => true, dry_run => true)", "");
    });
}

#[test]
fn deletes_belong_to_the_snapshot_that_their_commit_gets() {
    let lake = TestLake::in_sqlite();
    let (mut winner, mut loser) = (lake.connect(), lake.connect());
    loser.run(&format!("{SETUP}; {DELETE_BY_FILE}; BEGIN; DELETE FROM t WHERE i < 70"));
    winner.run("CREATE SCHEMA s");
    loser.run("COMMIT");
    for (version, rows) in [(4, "202"), (5, "152"), (6, "152"), (7, "132")] {
        winner.gives(&format!("SELECT count(v) FROM t AT (VERSION => {version})"), rows);
    }
    winner.gives("CALL delete_orphaned_files(cleanup_all => true)", "");
}

#[test]
fn a_schema_is_not_dropped_under_a_new_table() {
    let lake = TestLake::in_sqlite();
    let (mut winner, mut loser) = (lake.connect(), lake.connect());
    let (drop, create) = ("DROP SCHEMA s", "CREATE TABLE s.t (i INTEGER)");
    for (first, second) in [(drop, create), (create, drop)] {
        winner.run("CREATE SCHEMA s");
        loser.run(&format!("BEGIN; {second}"));
        winner.run(first);
        loser.refuses("COMMIT", "conflict");
    }
}

#[test]
fn a_foreign_key_holds_across_transactions() {
    let lake = TestLake::in_sqlite();
    let (mut winner, mut loser) = (lake.connect(), lake.connect());
    winner.run(
        "CREATE TABLE parent (id INTEGER PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
        CREATE TABLE child (id INTEGER REFERENCES parent)",
    );
    loser.run("BEGIN; INSERT INTO child VALUES (1)");
    winner.run("DELETE FROM parent WHERE id = 1");
    loser.refuses("COMMIT", "has deleted from table \"parent\"");
    loser.run("BEGIN; DELETE FROM parent");
    winner.run("INSERT INTO child VALUES (2)");
    loser.refuses("COMMIT", "has inserted into table \"child\"");
}

#[test]
fn a_transaction_keeps_its_snapshot_while_maintenance_moves_the_rows() {
    on_each_catalog(|lake| {
        let (mut writer, mut reader) = (lake.connect(), lake.connect());
        writer.run(SETUP);
        // The reader takes its snapshot, but fetches no list of files yet.
        reader.run("BEGIN; FROM current_snapshot()");
        writer.run(&format!("{INSERT}; DELETE FROM t WHERE i IN (7, 200); CHECKPOINT"));
        reader.gives("SELECT count(*), sum(i) FROM t", "202 20301");
        reader.run("COMMIT");
        reader.gives("SELECT count(*), sum(i) FROM t", "201 20394");
    });
}

#[test]
fn a_commit_does_not_name_a_file_that_a_clean_up_has_taken() {
    let lake = TestLake::in_sqlite();
    let (mut cleaner, mut writer) = (lake.connect(), lake.connect());
    writer.run(&format!("{SETUP}; BEGIN; {INSERT_A_FILE}"));
    cleaner.gives("CALL delete_orphaned_files()", "");
    cleaner.gives("SELECT count(*) FROM delete_orphaned_files(cleanup_all => true)", "1");
    writer.refuses("COMMIT", "the file was removed");
    writer.gives("SELECT count(v) FROM t", "202");
}

#[test]
fn a_commit_fails_if_what_it_raced_has_expired() {
    let lake = TestLake::in_sqlite();
    let (mut winner, mut loser) = (lake.connect(), lake.connect());
    loser.run(&format!("{SETUP}; BEGIN; {INSERT}"));
    winner.run(&format!("{INSERT}; CREATE SCHEMA s; CALL expire_snapshots(older_than => now())"));
    loser.refuses("COMMIT", "has expired snapshots");
}

#[test]
fn a_commit_that_waits_for_its_turn_ends_at_the_timeout() {
    let lake = TestLake::in_sqlite();
    let mut client = lake.connect();
    client.run(SETUP);
    let other = rusqlite::Connection::open(lake.folder.path().join("catalog")).unwrap();
    client.run(&format!("BEGIN; {INSERT}"));
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    client.run("SET statement_timeout = '100ms'");
    client.refuses("COMMIT", "statement_timeout");
    drop(other);
    client.0.set("statement_timeout", "0").unwrap();
    client.run(INSERT);
    client.gives("SELECT count(*) FROM t", "203");
}

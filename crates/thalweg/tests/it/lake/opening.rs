//! Creating, moving and refusing lakes.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use thalweg::Database;

use super::{Client, TestLake, files_under};

#[test]
fn a_copy_of_a_lake_has_its_own_data() {
    let folder = TempDir::new().unwrap();
    let [original, copy] = ["original", "copy"].map(|name| folder.path().join(name));
    let open = |folder: &std::path::Path| {
        Client(Database::open(folder.join("shop.lake")).unwrap().connect())
    };
    fs::create_dir(&original).unwrap();
    open(&original).run("CREATE TABLE t AS FROM range(20); CREATE VIEW v AS FROM shop.t");
    assert!(Command::new("cp").arg("-r").args([&original, &copy]).status().unwrap().success());

    let mut client = open(&copy);
    client.run("INSERT INTO t FROM v; CHECKPOINT; CALL cleanup_old_files(cleanup_all => true)");
    client.gives("SELECT count(range) FROM shop.main.t", "40");
    open(&original).gives("SELECT count(range) FROM v", "20");
    assert_eq!(files_under(&original.join("shop.lake.files")).len(), 1);
}

#[test]
fn what_is_no_lake_is_refused_and_left_alone() {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("notes"), "Dear diary, ".repeat(100)).unwrap();
    fs::write(path("duck"), [&b"checksumDUCK"[..], &[0; 4096]].concat()).unwrap();
    rusqlite::Connection::open(path("other")).unwrap().execute_batch("CREATE TABLE t (i)").unwrap();
    for (name, reason) in [
        ("notes", "not a lake"),
        ("duck", "COPY FROM DATABASE"),
        ("other", "TYPE sqlite"),
        ("", "a folder"),
        ("missing/shop.lake", "missing/shop.lake"),
    ] {
        let before = fs::read(path(name)).ok();
        let error = Database::open(path(name)).err().expect(name).to_string();
        assert!(error.contains(reason), "{name}: {error}");
        assert_eq!(fs::read(path(name)).ok(), before);
    }
}

#[test]
fn a_lake_that_cannot_be_used_says_what_to_do() {
    let lake = TestLake::in_sqlite();
    let mut client = Client(Database::new().connect());
    client.refuses(&lake.attach.replace(")", ", READ_ONLY)"), "there is no lake here");
    lake.connect();
    client.refuses(&lake.attach.replace("/data", "/elsewhere"), "OVERRIDE_DATA_PATH");
    client.refuses(&lake.attach.replace("DATA_PATH", "DATAPATH"), "did you mean \"data_path\"");
    for (key, value, advice) in [
        ("encrypted", "true", "without ENCRYPTED"),
        ("version", "0.3", "AUTOMATIC_MIGRATION"),
        ("version", "1.1", "upgrade Thalweg"),
    ] {
        lake.tamper(&format!("UPDATE ducklake_metadata SET value = '{value}' WHERE key = '{key}'"));
        client.refuses(&lake.attach, advice);
    }
}

#[test]
fn a_read_only_lake_refuses_every_change() {
    let mut lake = TestLake::in_sqlite();
    lake.connect().run("CREATE TABLE t AS SELECT 1");
    lake.attach = lake.attach.replace(")", ", READ_ONLY)");
    let mut client = lake.connect();
    for change in [
        "DELETE FROM t",
        "CHECKPOINT",
        "CALL flush_inlined_data()",
        "CALL set_option('auto_compact', false)",
    ] {
        client.refuses(change, "read-only");
    }
    client.gives("CALL flush_inlined_data(dry_run => true)", "main t 1");
}

#[test]
fn a_table_of_an_unknown_type_keeps_no_other_from_opening() {
    let lake = TestLake::in_sqlite();
    lake.connect().run("CREATE TABLE a (shape BLOB); CREATE TABLE b AS SELECT 1");
    lake.tamper("UPDATE ducklake_column SET column_type = 'geometry' WHERE column_name = 'shape'");
    let mut client = lake.connect();
    client.refuses("FROM a", "table a: column shape: the type geometry is not supported");
    client.run("CHECKPOINT");
    client.gives("FROM b", "1");
}

use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use thalweg_files::AccessPolicy;
use thalweg_vector::Mask;

use crate::harness::*;

#[test]
fn a_pattern_reads_its_files_in_order_of_name() {
    let harness = Harness::new();
    harness.write_numbers("b.parquet", 3..5);
    harness.write_numbers("a.parquet", 0..3);
    let scanned = harness.read("*.parquet").unwrap();
    assert_eq!(scanned.values(0), ints(0..5));
    assert_eq!(scanned.pieces[1].first_row, 3);
    assert_fails(harness.open("c*.parquet"), &["c*.parquet", "no file matches"]);
    assert_fails(harness.open("c.parquet"), &["c.parquet", "No such file"]);
}

#[test]
fn a_table_is_shared_until_its_file_changes() {
    let harness = Harness::new();
    harness.write_numbers("t.parquet", 0..3);
    let before = harness.open("t.parquet").unwrap();
    assert!(Arc::ptr_eq(&before, &harness.open("t.parquet").unwrap()));
    harness.write_numbers("t.parquet", 3..6);
    assert_eq!(harness.read("t.parquet").unwrap().values(0), ints(3..6));
    let stale = scan(&before, &harness.query(), Equals(None), Mask::clone);
    assert_fails(stale, &["t.parquet", "changed while"]);
}

#[test]
fn a_policy_confines_paths_patterns_and_links() {
    let harness = Harness::new();
    std::fs::create_dir(harness.path("open")).unwrap();
    harness.write_numbers("open/t.parquet", 0..3);
    harness.write_numbers("closed.parquet", 0..3);
    std::os::unix::fs::symlink(harness.path("closed.parquet"), harness.path("open/link.parquet"))
        .unwrap();
    harness.open("closed.parquet").unwrap();
    harness.files.set_policy(AccessPolicy::within([harness.path("open")]));
    assert_eq!(harness.read("open/t.parquet").unwrap().values(0), ints(0..3));
    for name in
        ["closed", "missing", "*", "open/../closed", "open/link", "open/l*", "open/no/../../closed"]
    {
        assert_fails(harness.open(&format!("{name}.parquet")), &["outside the folders"]);
    }
}

#[test]
fn a_pipe_is_read_like_a_file() {
    let (pipe, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"a,b\n1,x\n").unwrap();
    drop(writer);
    let harness = Harness::new();
    let source = harness.call("read_csv", &format!("/dev/fd/{}", pipe.as_raw_fd()), &[]).unwrap();
    assert_eq!(harness.show(&source).unwrap(), "a BIGINT|b VARCHAR\n1|x");
}

#[test]
fn an_interrupt_is_not_blamed_on_the_file() {
    let harness = Harness::new();
    harness.write_numbers("t.parquet", 0..3);
    let (source, query) = (harness.open("t.parquet").unwrap(), harness.query());
    query.interrupt.raise();
    let outcome = scan(&source, &query, Equals(None), Mask::clone);
    assert_eq!(outcome.err(), query.interrupt.check().err());
}

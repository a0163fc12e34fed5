//! Files and lakes in S3, on the server that `scripts/servers` starts.

use thalweg::{Connection, Database};

use super::partitioning::counter;
use crate::lines;

/// The options of a secret, with the endpoint and the keys.
pub fn account() -> String {
    std::env::var("THALWEG_TEST_S3").expect("start the servers first: see scripts/servers")
}

/// A connection, and a prefix that no other test uses.
fn connect() -> (Connection, String) {
    let mut connection = Database::new().connect();
    connection.execute(&format!("CREATE SECRET (TYPE s3, {})", account())).unwrap();
    let prefix = format!("s3://thalweg/{}", lines(&mut connection, "SELECT uuid()")[0]);
    (connection, prefix)
}

#[track_caller]
fn failure(connection: &mut Connection, sql: &str) -> String {
    connection.execute(sql).unwrap_err().to_string()
}

#[test]
fn each_format_goes_there_and_back() {
    let (mut s3, at) = connect();
    for name in ["t.parquet", "t.csv", "t.jsonl.gz"] {
        let rows = "SELECT i, 'n' || i AS s FROM range(30000) r(i)";
        s3.execute(&format!("COPY ({rows}) TO '{at}/a b/{name}'")).unwrap();
        let sums = format!("SELECT sum(i), max(s) FROM '{at}/a b/{name}'");
        assert_eq!(lines(&mut s3, &sums), ["449985000 n9999"]);
    }
    s3.execute(&format!("COPY (SELECT 1 AS i) TO '{at}/a b/t.parquet'")).unwrap();
    assert_eq!(lines(&mut s3, &format!("FROM '{at}/*/t.parquet'")), ["1"]);
    assert!(failure(&mut s3, &format!("FROM '{at}/*.parquet'")).contains("no file matches"));
}

#[test]
fn a_large_file_goes_up_in_parts() {
    let (mut s3, at) = connect();
    let rows = "SELECT i, repeat('x', 2000) || i AS s FROM range(5000) r(i)";
    let options = "COMPRESSION uncompressed, ROW_GROUP_SIZE 1000";
    s3.execute(&format!("COPY ({rows}) TO '{at}/t.parquet' ({options})")).unwrap();
    let found = format!("SELECT right(s, 5) FROM '{at}/t.parquet' WHERE i = 4999");
    assert_eq!(lines(&mut s3, &found), ["x4999"]);
}

#[test]
fn a_partitioned_prefix_is_changed_only_as_told() {
    let (mut s3, at) = connect();
    let copy = |keys, mode| {
        format!(
            "COPY (SELECT unnest({keys}) AS k, 1 AS v) TO '{at}' (FORMAT parquet, PARTITION_BY (k){mode})"
        )
    };
    let keys = format!("SELECT k FROM read_parquet('{at}') ORDER BY k");
    s3.execute(&copy("['a/b', 'c']", "")).unwrap();
    assert!(failure(&mut s3, &copy("['c']", "")).contains("not empty"));
    s3.execute(&copy("['c']", ", APPEND")).unwrap();
    assert_eq!(lines(&mut s3, &keys), ["a/b", "c", "c"]);
    s3.execute(&copy("['c', 'd']", ", OVERWRITE")).unwrap();
    assert_eq!(lines(&mut s3, &keys), ["c", "d"]);
}

#[test]
fn a_lake_keeps_its_data_there() {
    let ((mut s3, at), folder) = (connect(), tempfile::tempdir().unwrap());
    let script = format!(
        "ATTACH 'ducklake:sqlite:{}/shop.lake' AS shop (DATA_PATH '{at}/');
         USE shop;
         CREATE TABLE t (k VARCHAR, x BIGINT, tags INT[]);
         ALTER TABLE t SET PARTITIONED BY (k);
         INSERT INTO t SELECT 'a/' || i % 3, i, [1, 2] FROM range(3000) r(i);
         DELETE FROM t WHERE x < 1500;",
        folder.path().display()
    );
    s3.execute(&script).unwrap();
    let sums = "SELECT sum(x), sum(len(tags)) FROM t WHERE k = 'a/1'";
    assert_eq!(lines(&mut s3, sums), ["1124750 1000"]);
    assert_eq!(counter(&mut s3, "files_read", sums), 1);
    let maintenance = format!(
        "COPY (SELECT 1) TO '{at}/main/t/stray.parquet';
         CALL shop.rewrite_data_files(rewrite_all => true);
         CALL shop.expire_snapshots(older_than => now() + INTERVAL 1 DAY);
         CALL shop.cleanup_old_files(cleanup_all => true);
         CALL shop.delete_orphaned_files(cleanup_all => true);"
    );
    s3.execute(&maintenance).unwrap();
    assert_eq!(lines(&mut s3, sums), ["1124750 1000"]);
    let all = format!("SELECT count(DISTINCT filename) FROM read_parquet('{at}', filename = true)");
    assert_eq!(lines(&mut s3, &all), ["3"]);
}

#[test]
fn the_longest_scope_decides_and_no_key_is_shown() {
    let (mut s3, at) = connect();
    s3.execute(&format!("COPY (SELECT 1) TO '{at}/t.parquet'")).unwrap();
    let read = format!("FROM '{at}/t.parquet'");
    (0..3).for_each(|_| assert_eq!(lines(&mut s3, &read), ["1"]));
    let wrong = account().replace("SECRET '", "SECRET 'wrong-");
    s3.execute(&format!("CREATE SECRET narrow (TYPE s3, SCOPE '{at}', {wrong})")).unwrap();
    let refusal = failure(&mut s3, &read);
    assert!(refusal.contains("refused access"), "{refusal}");
    let listed = lines(&mut s3, "FROM duckdb_secrets()").concat();
    assert!(listed.contains("narrow") && listed.contains("secret=redacted"), "{listed}");
    assert!(!(listed + &refusal).contains("wrong-"));
    s3.execute("DROP SECRET narrow").unwrap();
    assert_eq!(lines(&mut s3, &read), ["1"]);
}

#[test]
fn settings_serve_where_no_secret_does() {
    let (mut s3, at) = connect();
    s3.execute("DROP SECRET __default_s3").unwrap();
    let names = [
        ("ENDPOINT", "s3_endpoint"),
        ("USE_SSL", "s3_use_ssl"),
        ("KEY_ID", "s3_access_key_id"),
        ("SECRET", "s3_secret_access_key"),
    ];
    let settings = names.iter().fold(account(), |text, (option, setting)| {
        text.replace(option, &format!("SET {setting} ="))
    });
    s3.execute(&settings.replace(',', ";")).unwrap();
    s3.execute(&format!("COPY (SELECT 1) TO '{at}/t.csv'")).unwrap();
    let shown = lines(&mut s3, "SELECT current_setting('s3_secret_access_key')");
    assert_eq!(shown, ["redacted"]);
    assert!(!failure(&mut s3, "SET s3_session_token = 'open sesame'").contains("sesame"));
}

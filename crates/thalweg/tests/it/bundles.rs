//! Bundles give the same plan with no data, and hold only the values that they own up to.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use thalweg::{Connection, Database};

use crate::lines;

const SHOP: &str = "
    CREATE TYPE mood AS ENUM ('secret_calm', 'secret_wild');
    CREATE TABLE client (id INT PRIMARY KEY, name TEXT DEFAULT 'secret_default' CHECK (name <> 'secret_check'),
        mood mood, weight DOUBLE, INDEX (name));
    COMMENT ON TABLE client IS 'secret_comment';
    INSERT INTO client SELECT 7770000 + range, 'secret_' || range, 'secret_calm', 'inf' FROM range(3000);
    CREATE VIEW calm AS FROM client WHERE mood = 'secret_calm' -- secret_remark
        AND id > 7770001;
    CREATE MACRO tagged(x) AS x || 'secret_macro';
    SET VARIABLE chosen = 'secret_variable'";

/// The files of the bundle, joined.
fn contents(path: &Path) -> String {
    let (mut zip, mut text) =
        (zip::ZipArchive::new(File::open(path).unwrap()).unwrap(), String::new());
    (0..zip.len()).for_each(|at| _ = zip.by_index(at).unwrap().read_to_string(&mut text).unwrap());
    text
}

fn replayed(path: &Path) -> Vec<String> {
    lines(&mut Database::new().connect(), &format!("FROM thalweg_bundle('{}')", path.display()))
}

#[track_caller]
fn check_same_plan(connection: &mut Connection, path: &Path, sql: &str) -> Vec<String> {
    let summary = lines(connection, &format!("EXPLAIN ANALYZE (DEBUG '{}') {sql}", path.display()));
    let plan = replayed(path);
    assert!(
        plan.len() > 1 && contents(path).contains(&plan.join("\n")),
        "{sql}\n{}",
        plan.join("\n")
    );
    summary
}

#[test]
fn every_tpch_query_gets_its_plan_again() {
    let (folder, mut connection) = (tempfile::tempdir().unwrap(), Database::new().connect());
    let path = folder.path().join("bundle.zip");
    connection.execute("CALL dbgen(sf = 0.005); ANALYZE").unwrap();
    for number in 1..=22 {
        let sql =
            fs::read_to_string(format!("../../benchmarks/queries/tpch/q{number:02}.sql")).unwrap();
        check_same_plan(&mut connection, &path, &sql);
        assert_eq!(
            replayed(&path),
            lines(&mut connection, &format!("EXPLAIN {sql}")),
            "query {number}"
        );
    }
}

#[test]
fn views_macros_files_parameters_and_settings_travel_too() {
    let (folder, mut connection) = (tempfile::tempdir().unwrap(), Database::new().connect());
    let (path, file) = (folder.path().join("bundle.zip"), folder.path().join("visits.parquet"));
    let file = file.display();
    connection
        .execute(&format!("{SHOP}; COPY (SELECT id, id % 3 AS day FROM client) TO '{file}'"))
        .unwrap();
    connection.execute("PREPARE named AS FROM calm WHERE name = ? OR weight < 1").unwrap();
    connection.execute("SET disabled_optimizers = 'top_n'").unwrap();
    for sql in [
        &format!(
            "SELECT tagged(name), now() FROM calm JOIN '{file}' USING (id) ORDER BY day LIMIT 2"
        ),
        &format!("PIVOT read_parquet('{file}') ON day USING count(*)"),
        "FROM client WHERE name = getvariable('chosen') OR name = 'secret_17'",
        "UPDATE client SET weight = 2 WHERE id = 7770005",
        "EXECUTE named('secret_5')",
    ] {
        check_same_plan(&mut connection, &path, sql);
    }
    let summary =
        check_same_plan(&mut connection, &path, "FROM calm WHERE id < 7770100").join("\n");
    assert!(summary.contains("the least and greatest values in client of id"), "{summary}");
    assert!(!contents(&path).contains("secret_1234"), "a row is in the bundle");
}

#[test]
fn a_redacted_bundle_has_no_value_and_still_plans() {
    let (folder, mut connection) = (tempfile::tempdir().unwrap(), Database::new().connect());
    let (path, file) = (folder.path().join("bundle.zip"), folder.path().join("secret_file.csv"));
    let file = file.display();
    connection.execute(&format!("{SHOP}; COPY (SELECT id FROM client) TO '{file}'")).unwrap();
    let query = format!(
        "SELECT tagged(name), sum(id + 7771234) FROM calm JOIN '{file}' f USING (id) /* secret_note */
         WHERE name NOT IN (?, getvariable('chosen'), 'secret_9') AND now() > DATE '1977-07-07' GROUP BY 1"
    );
    connection.execute(&format!("PREPARE q AS {query}")).unwrap();
    lines(
        &mut connection,
        &format!("EXPLAIN ANALYZE (DEBUG '{}', REDACT) EXECUTE q('secret_8')", path.display()),
    );

    let text = contents(&path);
    for value in ["secret", "7770", "7771234", "7772", "1977"] {
        let line = text.lines().find(|line| line.contains(value) && !line.contains("\"Time\""));
        assert_eq!(line.filter(|line| !is_within_figure(line, value)), None, "{value}");
    }
    assert!(text.contains("\"execution_ms\""));
    assert!(replayed(&path).iter().any(|line| line.contains("scan client")));
}

#[test]
fn a_redacted_bundle_has_no_value_that_became_a_name() {
    let (folder, mut connection) = (tempfile::tempdir().unwrap(), Database::new().connect());
    let (path, file) = (folder.path().join("bundle.zip"), folder.path().join("secret_file.csv"));
    let file = file.display();
    connection.execute(&format!("{SHOP}; COPY (SELECT id FROM client) TO '{file}'")).unwrap();
    connection.execute("CREATE TABLE flag AS SELECT id, name = 'secret_9' FROM client").unwrap();
    let query = format!("FROM flag JOIN \"{file}\" USING (id)");
    lines(&mut connection, &format!("EXPLAIN (DEBUG '{}', REDACT) {query}", path.display()));

    assert_eq!(contents(&path).lines().find(|line| line.contains("secret")), None);
    assert!(replayed(&path).iter().any(|line| line.contains("scan flag")));
}

/// Times and shares have digits of every kind.
fn is_within_figure(line: &str, value: &str) -> bool {
    let is_fraction =
        |at: usize| line[..at].trim_end_matches(|c: char| c.is_ascii_digit()).ends_with('.');
    line.match_indices(value).all(|(at, _)| value != "secret" && is_fraction(at))
}

#[test]
fn a_bundle_of_format_1_still_opens() {
    let plan = replayed(Path::new("tests/bundles/format-1.zip")).join("\n");
    assert!(plan.contains("scan client") && plan.contains("2,998"), "{plan}");
}

#[test]
fn a_file_that_is_no_bundle_is_named() {
    let error = Database::new().connect().query("FROM thalweg_bundle('Cargo.toml')").err().unwrap();
    assert!(error.message().contains("in bundle 'Cargo.toml'"), "{error}");
}

#[test]
fn a_remote_query_gets_its_plan_again_and_shows_no_password() {
    let (folder, mut connection) = (tempfile::tempdir().unwrap(), Database::new().connect());
    let server = std::env::var("THALWEG_TEST_POSTGRES").expect("scripts/test starts Postgres");
    let (start, end) = server.split_once("password=").unwrap();
    let (password, end) = end.split_once(' ').unwrap();
    let whole = format!("postgres_scan('{server}', 'pg_catalog', 'pg_am')");
    let pieced =
        format!("postgres_query('{start}password=' || '{password}' || ' {end}', 'SELECT 1')");
    connection.execute(&format!("CREATE VIEW methods AS FROM {whole}")).unwrap();

    let path = folder.path().join("bundle.zip");
    check_same_plan(&mut connection, &path, &format!("SELECT count(*) FROM methods, {pieced}"));
    let text = contents(&path);
    assert!(text.contains("remote sql") && !text.contains(password));
    assert!(!replayed(&path).concat().contains("differs"));
    let listed = "SELECT sql, view_definition FROM duckdb_views(), information_schema.views";
    assert!(!lines(&mut connection, listed).concat().contains(password));
}

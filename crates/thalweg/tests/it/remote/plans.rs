//! What is handed to a source, and what then crosses from it.

use super::site::{KINDS, Kind, SERVERS, Site};

fn readings(kind: Kind) -> Site {
    let analyze = if kind == Kind::MySql {
        "ANALYZE TABLE reading, sensor"
    } else {
        "ANALYZE reading; ANALYZE sensor"
    };
    let setup = format!(
        "CREATE TABLE reading (id INTEGER PRIMARY KEY, sensor INTEGER, site VARCHAR(9), level DOUBLE PRECISION);
         INSERT INTO reading SELECT n, n % 1000, CASE WHEN n % 2 = 0 THEN 'east' ELSE 'west' END, n % 100 FROM numbers WHERE n < 60000;
         CREATE INDEX by_level ON reading (level);
         CREATE TABLE sensor (id INTEGER PRIMARY KEY, model INTEGER);
         INSERT INTO sensor SELECT n, n % 10 FROM numbers WHERE n < 1000; {analyze}"
    );
    Site::with_numbers(kind, &setup)
}

#[test]
fn only_what_is_needed_crosses() {
    for kind in KINDS {
        let site = readings(kind);
        let mut db = site.attach("");
        db.execute(
            "SET threads = 2; CREATE TEMP TABLE wanted AS SELECT range * 97 AS id FROM range(500)",
        );
        db.execute("CREATE TEMP TABLE recent AS SELECT 30000 + range AS id FROM range(20000)");
        let is_server = SERVERS.contains(&kind);
        let cases = [
            ("SELECT id FROM reading WHERE sensor = 7 AND site <> 'east'", 60),
            ("SELECT id FROM reading WHERE id BETWEEN 5 AND 9 AND md5(site) > ''", 5),
            ("FROM reading LIMIT 3", 3),
            ("FROM reading ORDER BY level DESC LIMIT 10", 10),
            ("SELECT count(*) FROM reading", 6),
            ("SELECT max(level) FROM reading", 1),
            ("SELECT site FROM reading JOIN wanted USING (id)", 500),
            ("SELECT site FROM reading JOIN recent USING (id)", 20_000),
            // SQLite groups by sorting, which is slower than sending the rows.
            ("SELECT DISTINCT site FROM reading", if is_server { 12 } else { 60_000 }),
            (
                "SELECT site, count(level), sum(sensor), avg(sensor), min(id) FROM reading GROUP BY ALL",
                if is_server { 12 } else { 60_000 },
            ),
        ];
        for (sql, most) in cases {
            let rows = db.transferred(sql).0;
            assert!(
                rows <= most && (most != 60_000 || rows == most),
                "{kind:?}: {rows} rows for {}",
                db.sent(sql)
            );
        }
        db.check(
            "SELECT site, count(*), avg(sensor) FROM reading GROUP BY ALL ORDER BY 1",
            &["east 30000 499.0", "west 30000 500.0"],
        );

        // An index is searched once, and a table is cut into ranges where a snapshot can be shared.
        assert_eq!(db.transferred("FROM reading WHERE level = 3").1, 1);
        assert_eq!(
            db.transferred("SELECT id FROM reading WHERE level > 3").1 > 1,
            kind != Kind::MySql
        );
        let scan = &db.scans("EXPLAIN ANALYZE", "SELECT id FROM reading")[0];
        for phase in
            ["metadata", "split", "connect", "schema", "sql", "execute", "read", "decode", "batch"]
        {
            assert!(scan["phase_ms"].to_string().contains(phase), "{scan}");
        }

        db.execute("SET disabled_optimizers = 'source_pushdown'");
        assert_eq!(
            db.transferred("SELECT site FROM reading JOIN wanted USING (id) WHERE sensor = 7").0,
            60_000
        );
    }
}

#[test]
fn a_join_within_one_source_is_handed_over_if_it_pays() {
    let site = readings(Kind::Postgres);
    let mut db = site.attach("");
    let counted =
        "SELECT model, count(*) FROM reading JOIN sensor ON sensor.id = sensor GROUP BY ALL";
    assert!(db.sent(counted).contains(" JOIN "), "{}", db.sent(counted));
    assert_eq!(db.transferred(counted).0, 10);
    let multiplied = "SELECT a.id, b.id FROM sensor a JOIN sensor b USING (model)";
    assert!(!db.sent(multiplied).contains(" JOIN "), "{}", db.sent(multiplied));

    // Two attachments have two snapshots.
    db.execute(&site.statement("again", ""));
    assert!(!db.sent(&counted.replace("JOIN sensor", "JOIN again.sensor")).contains(" JOIN "));
}

#[test]
fn a_limit_stays_above_a_filter_that_is_not_exact() {
    let site = Site::new(Kind::Sqlite, "CREATE TABLE t (v REAL); CREATE TABLE s (v REAL) STRICT");
    let mut db = site.attach("");
    let scan = &db.scans("EXPLAIN", "FROM t WHERE v > 5 LIMIT 1")[0];
    assert_eq!(
        scan["remote_sql"],
        r#"SELECT "v" FROM "main"."t" NOT INDEXED WHERE (("v" > ?) OR "v" >= '') -- 5.0"#
    );
    assert_eq!(scan["filter"], "v > 5.0");
    assert!(db.sent("FROM s WHERE v > 5 LIMIT 1").ends_with(r#"WHERE ("v" > ?) LIMIT 1 -- 5.0"#));
}

#[test]
fn declared_keys_reach_the_optimizer() {
    for kind in KINDS {
        let site =
            Site::new(kind, "CREATE TABLE a (id INTEGER PRIMARY KEY); CREATE TABLE b (id INTEGER)");
        let sent = site.attach("").sent("SELECT b.id FROM b LEFT JOIN a USING (id)");
        assert!(sent.lines().count() == 1 && !sent.contains("JOIN"), "{sent}");
    }
}

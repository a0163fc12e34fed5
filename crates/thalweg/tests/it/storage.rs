//! Tables against a plain model, across the edges of segments and index runs.

use std::collections::BTreeSet;

use thalweg::{Database, ErrorKind};

use crate::lines;

#[test]
fn random_changes_agree_with_a_model() {
    const KEYS: i64 = 200_000;
    let mut random = fastrand::Rng::with_seed(7);
    let mut connection = Database::new().connect();
    connection.execute("CREATE TABLE t (k BIGINT PRIMARY KEY, v VARCHAR)").unwrap();
    let mut model: Vec<(i64, i64)> = Vec::new();

    for step in 0..80 {
        let start = random.i64(0..KEYS);
        let end = start + random.choice([1, 3, 500, 40_000]).unwrap();
        let chosen = format!("k >= {start} AND k < {end}");
        let mut next = model.clone();
        let in_range = next.iter_mut().filter(|row| (start..end).contains(&row.0));
        let sql = match random.u8(0..5) {
            0 => {
                in_range.for_each(|row| row.1 = step);
                format!("UPDATE t SET v = 'step number {step}' WHERE {chosen}")
            }
            1 => {
                let shift = random.i64(-3..=3);
                in_range.for_each(|row| row.0 += shift);
                format!("UPDATE t SET k = k + {shift} WHERE {chosen}")
            }
            2 => {
                next.retain(|row| !(start..end).contains(&row.0));
                format!("DELETE FROM t WHERE {chosen}")
            }
            _ => {
                next.extend((start..end).map(|key| (key, step)));
                format!(
                    "INSERT INTO t SELECT range, 'step number {step}' FROM range({start}, {end})"
                )
            }
        };

        let outcome = connection.execute(&sql).map_err(|error| error.kind());
        if next.iter().map(|row| row.0).collect::<BTreeSet<_>>().len() == next.len() {
            assert_eq!(outcome, Ok(()), "{sql}");
            model = next;
        } else {
            assert_eq!(outcome, Err(ErrorKind::Constraint), "{sql}");
        }
        if step % 10 == 9 {
            let expected = model.iter().map(|(key, step)| format!("{key} step number {step}"));
            assert!(lines(&mut connection, "FROM t").into_iter().eq(expected), "after step {step}");
        }
    }
}

#[test]
fn many_rows_are_replaced_in_any_order() {
    let mut connection = Database::new().connect();
    let setup = "
        SET threads = 1;
        CREATE TABLE t (k BIGINT PRIMARY KEY, v BIGINT);
        INSERT INTO t SELECT range, 0 FROM range(300000);
        CREATE TABLE shuffled AS SELECT range * 7919 % 300000 AS k FROM range(300000);
        UPDATE t SET k = k + 1, v = k;
        UPDATE t SET v = v * 2 FROM (FROM shuffled UNION ALL FROM range(-400000, 0)) s WHERE s.k = t.v";
    connection.execute(setup).unwrap();
    let check = "SELECT count(*) FROM t WHERE v = 2 * (k - 1) AND rowid = k - 1";
    assert_eq!(lines(&mut connection, check), ["300000"]);
    assert!(connection.execute("INSERT INTO t VALUES (300000, 0)").is_err());
}

#[test]
fn a_key_can_come_and_go_again_and_again() {
    let mut connection = Database::new().connect();
    connection
        .execute("CREATE TABLE t (k INTEGER UNIQUE); INSERT INTO t FROM range(1, 20)")
        .unwrap();
    for _ in 0..60 {
        connection.execute("INSERT INTO t VALUES (0)").unwrap();
        assert!(connection.execute("INSERT INTO t VALUES (0)").is_err());
        connection.execute("UPDATE t SET k = -1 WHERE k = 0; DELETE FROM t WHERE k = -1").unwrap();
    }
    assert_eq!(lines(&mut connection, "SELECT count(*), min(k) FROM t"), ["19 1"]);
}

#[test]
fn racing_writers_lose_no_commit() {
    let database = Database::new();
    let setup = "CREATE TABLE log (n INTEGER PRIMARY KEY); CREATE TABLE counter AS SELECT 0 AS n";
    database.connect().execute(setup).unwrap();
    let increment =
        "BEGIN; UPDATE counter SET n = n + 1; INSERT INTO log SELECT n FROM counter; COMMIT";
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let mut connection = database.connect();
                for _ in 0..20 {
                    while let Err(error) = connection.execute(increment) {
                        assert!(matches!(error.kind(), ErrorKind::Transaction), "{error}");
                    }
                }
            });
        }
    });
    let totals = "SELECT count(*), max(n), (FROM counter) FROM log";
    assert_eq!(lines(&mut database.connect(), totals), ["80 80 80"]);
}

//! Wrong passwords, lost connections, locks and interrupts.

use std::time::{Duration, Instant};

use thalweg::{Database, ErrorKind};

use super::site::{Attached, KINDS, Kind, SERVERS, Site, variable};
use crate::{lines, text_of};

const ENDLESS: &str = "CREATE VIEW endless AS SELECT a.n FROM numbers a, numbers b";

fn attach_error(kind: Kind, location: &str) -> String {
    let statement = format!("ATTACH '{location}' AS db (TYPE {kind:?})");
    Database::new().connect().execute(&statement).expect_err(location).to_string()
}

/// The ids of the server's connections that are reading the view `endless`.
fn busy(site: &Site, observer: &mut Attached) -> Vec<String> {
    let (kind, name) = (site.kind, &site.name);
    let query = match kind {
        Kind::MySql => {
            format!("SELECT id FROM information_schema.processlist WHERE db = ''{name}'' AND info")
        }
        _ => format!(
            "SELECT pid FROM pg_stat_activity WHERE application_name = ''{name}'' AND state = ''active'' AND query"
        ),
    };
    lines(
        &mut observer.0,
        &format!("FROM {kind:?}_query('db', '{query} LIKE concat(''%end'', ''less%'')')"),
    )
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(20));
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_password_shows_nowhere() {
    for kind in SERVERS {
        let site = Site::new(kind, "CREATE TABLE t (n INTEGER)");
        let error = attach_error(kind, &format!("{} password=wrong-sesame", site.location));
        assert!(
            error.contains("cannot connect to thalweg@127.0.0.1") && error.contains("password"),
            "{error}"
        );

        let (mut db, scan) = (site.attach(""), format!("{kind:?}_scan('{}'", site.location));
        let mut shown =
            vec![error, attach_error(kind, &format!("{} password=open sesame", site.location))];
        shown.push(db.0.query(&format!("FROM {scan}, 'absent')")).err().unwrap().to_string());
        shown.extend(lines(&mut db.0, "FROM duckdb_databases()"));
        for format in ["TEXT", "JSON", "HTML"] {
            shown.extend(lines(
                &mut db.0,
                &format!("EXPLAIN ANALYZE (VERBOSE, PASSES, FORMAT {format}) FROM t, {scan}, 't')"),
            ));
        }
        shown.iter().for_each(|text| assert!(!text.contains("sesame"), "{text}"));
    }
}

#[test]
fn certificates_are_checked_as_far_as_asked() {
    let authority = variable("THALWEG_TEST_AUTHORITY");
    for (kind, roots) in SERVERS.into_iter().zip(["ssl_ca", "sslrootcert"]) {
        let site = Site::new(kind, "");
        let trusting = format!("{} {roots}={authority}", site.location);
        // The MySQL driver cannot check the issuer without the name.
        let only_issuer = if kind == Kind::MySql {
            "sslmode=verify-ca host=localhost"
        } else {
            "sslmode=verify-ca"
        };
        for options in ["sslmode=disable", only_issuer, "sslmode=verify-full host=localhost"] {
            Database::new()
                .connect()
                .execute(&format!("ATTACH '{trusting} {options}' AS db (TYPE {kind:?})"))
                .unwrap();
        }
        // The certificate names localhost alone, and the system does not know its authority.
        for location in [
            format!("{trusting} sslmode=verify-full"),
            format!("{} sslmode=verify-ca", site.location),
        ] {
            assert!(
                attach_error(kind, &location).contains("certificate"),
                "{}",
                attach_error(kind, &location)
            );
        }
    }
}

#[test]
fn a_server_that_does_not_answer_is_given_up() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let location =
        format!("host=127.0.0.1 port={} connect_timeout=1", silent.local_addr().unwrap().port());
    for kind in SERVERS {
        assert!(attach_error(kind, &location).contains("no answer in 1 second"));
    }
}

#[test]
fn a_file_that_is_missing_or_no_database_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    assert!(attach_error(Kind::Sqlite, path.to_str().unwrap()).contains("notes.txt: No such file"));
    std::fs::write(&path, "some text that is no database at all").unwrap();
    assert!(
        attach_error(Kind::Sqlite, path.to_str().unwrap())
            .contains("notes.txt: file is not a database")
    );
}

#[test]
fn a_lock_is_waited_for_only_so_long() {
    let locks = ["BEGIN EXCLUSIVE", "LOCK TABLES t WRITE", "BEGIN; LOCK TABLE t"];
    for (kind, lock) in KINDS.into_iter().zip(locks) {
        let site = Site::new(kind, "CREATE TABLE t (n INTEGER)");
        let (mut db, mut other) = (site.attach(", LOCK_TIMEOUT 0.05"), site.client());
        other.execute(lock);
        db.fails("FROM t", &["ock"]);
        other.execute(if kind == Kind::MySql { "UNLOCK TABLES" } else { "ROLLBACK" });
        db.check("FROM t", &[]);
    }
}

#[test]
fn a_lost_connection_is_an_error_and_the_next_statement_has_a_new_one() {
    for kind in SERVERS {
        let mut site = Site::with_numbers(kind, ENDLESS);
        let (mut db, mut observer) = (site.attach(""), site.attach(""));
        let mut rows = db.0.query("FROM endless").unwrap();
        rows.next().unwrap().unwrap();
        let id = busy(&site, &mut observer).concat();
        site.execute(&if kind == Kind::MySql {
            format!("KILL {id}")
        } else {
            format!("SELECT pg_terminate_backend({id})")
        });
        assert_eq!(rows.find_map(Result::err).unwrap().kind(), ErrorKind::Io);
        drop(rows);
        db.check("SELECT count(*) FROM digits", &["10"]);
    }
}

#[test]
fn a_pooled_connection_that_the_server_closed_is_replaced() {
    let mut site = Site::new(Kind::Postgres, "CREATE TABLE t (n INTEGER)");
    let mut db = site.attach("");
    site.execute(&format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = '{}'", site.name));
    db.check("FROM t", &[]);
}

#[test]
fn an_interrupt_stops_the_statement_at_the_source() {
    for kind in KINDS {
        let site = Site::with_numbers(
            kind,
            "CREATE VIEW endless AS SELECT CAST(sum(a.n + b.n) AS CHAR(20)) AS total, 1 AS one FROM numbers a, numbers b",
        );
        let (mut db, mut observer) =
            (site.attach(if kind == Kind::Sqlite { ", ALL_VARCHAR" } else { "" }), site.attach(""));
        let interrupter = db.0.interrupter();
        std::thread::scope(|scope| {
            let query = scope.spawn(|| db.0.query("FROM endless").and_then(text_of));
            match kind {
                Kind::Sqlite => std::thread::sleep(Duration::from_millis(100)),
                _ => eventually(|| !busy(&site, &mut observer).is_empty()),
            }
            eventually(|| {
                interrupter.interrupt();
                query.is_finished()
            });
            assert_eq!(query.join().unwrap().unwrap_err().kind(), ErrorKind::Interrupted);
        });
        eventually(|| kind == Kind::Sqlite || busy(&site, &mut observer).is_empty());
        db.check("SELECT count(*) FROM digits", &["10"]);
    }
}

#[test]
fn files_and_hosts_pass_the_access_policy() {
    for kind in KINDS {
        let (site, database) = (Site::new(kind, "CREATE TABLE t (n INTEGER)"), Database::new());
        let scan = format!("FROM {kind:?}_scan('{}', 't')", site.location);
        database.restrict(&[], &[]).unwrap();
        for statement in [&site.statement("db", ""), &scan] {
            let error = database.connect().execute(statement).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Permission);
        }
        database.restrict(&[std::env::temp_dir()], &["127.0.0.1".into()]).unwrap();
        database.connect().execute(&scan).unwrap();
    }
}

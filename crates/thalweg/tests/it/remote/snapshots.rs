//! All splits of a query, and all queries of a transaction, see the same rows.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::site::{KINDS, Kind, Site};
use crate::lines;

#[test]
fn the_total_is_constant_while_others_transfer() {
    let journals = [(Kind::Sqlite, "PRAGMA journal_mode = wal;")]
        .into_iter()
        .chain(KINDS.map(|kind| (kind, "")));
    for (kind, journal) in journals {
        let setup = "CREATE TABLE account (id INTEGER PRIMARY KEY, balance INTEGER);
            INSERT INTO account SELECT n, 100 FROM numbers WHERE n < 3000";
        let site = Site::with_numbers(kind, &format!("{journal}{setup}"));
        let (mut db, mut other, is_done) = (site.attach(""), site.client(), AtomicBool::new(false));
        db.execute("SET threads = 4; SET remote_splits = 9; SET remote_batch_size = 64");
        let (transfers, totals) = std::thread::scope(|scope| {
            let transferring = scope.spawn(|| {
                let transfer = |_: &u32| {
                    let [from, to] = [(); 2].map(|()| fastrand::u32(..3000));
                    other.execute(&format!(
                        "BEGIN; UPDATE account SET balance = balance - 7 WHERE id = {from};
                         UPDATE account SET balance = balance + 7 WHERE id = {to}; COMMIT"
                    ));
                    // With pauses, some scans find further connections and some do not.
                    std::thread::sleep(std::time::Duration::from_micros(fastrand::u64(..3000)));
                    !is_done.load(Relaxed)
                };
                (0..).take_while(transfer).count()
            });
            let total = |nth: usize| {
                let sum = ["sum(balance)", "sum(abs(balance) * sign(balance))"][nth % 2];
                db.0.query(&format!("SELECT {sum}, count(*) FROM account")).and_then(crate::text_of)
            };
            let totals: Vec<_> = (0..40).map(total).collect();
            is_done.store(true, Relaxed);
            (transferring.join().unwrap(), totals)
        });
        assert!(transfers > 0);
        totals
            .into_iter()
            .for_each(|total| assert_eq!(total.unwrap(), [["300000", "3000"]], "{kind:?}"));
    }
}

#[test]
fn a_transaction_keeps_its_snapshot() {
    for kind in KINDS {
        let journal = if kind == Kind::Sqlite { "PRAGMA journal_mode = wal;" } else { "" };
        let setup = format!(
            "{journal} CREATE TABLE t (n INTEGER); INSERT INTO t SELECT n FROM numbers WHERE n < 2000"
        );
        let mut site = Site::with_numbers(kind, &setup);
        let mut db = site.attach("");
        db.execute("SET threads = 4; SET remote_splits = 8; BEGIN; FROM t LIMIT 1");
        site.execute("DELETE FROM t WHERE n % 2 = 0");
        db.check("SELECT count(n) FROM t", &["2000"]);
        db.execute("COMMIT");
        db.check("SELECT count(n) FROM t", &["1000"]);
    }
}

#[test]
fn a_result_that_is_left_unread_holds_up_no_other() {
    for kind in KINDS {
        let site = Site::with_numbers(kind, "");
        let mut db = site.attach("");
        db.execute("SET remote_pool_size = 1; BEGIN");
        let mut first = db.0.query("SELECT n, n + d, -n FROM numbers, digits WHERE d < 2").unwrap();
        let seen = first.next().unwrap().unwrap().num_rows();
        assert_eq!(lines(&mut db.0, "SELECT count(*) FROM digits"), ["10"]);
        assert_eq!(seen + first.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 200_000);
    }
}

#[test]
fn a_scan_streams_within_a_small_memory_limit() {
    for kind in KINDS {
        let site = Site::with_numbers(
            kind,
            "CREATE TABLE t (n BIGINT, a TEXT); INSERT INTO t SELECT n, 'a text of some length, which is not inlined' FROM numbers",
        );
        let mut db = site.attach("");
        db.execute("SET threads = 2; SET memory_limit = '3MB'; SET remote_batch_size = 1024");
        let rows = db.0.query("FROM t").unwrap();
        assert_eq!(rows.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 100_000);
    }
}

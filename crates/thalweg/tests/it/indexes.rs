//! Reading through a sorted index gives the table's rows in the index's order, whatever has changed.

use std::sync::Arc;

use thalweg::plan::physical::Plan;
use thalweg::{Connection, CustomPass, Database, Result};

use crate::lines;

/// Reads every table that has an index through its first.
#[derive(Debug)]
struct AlwaysIndex;

impl CustomPass for AlwaysIndex {
    fn name(&self) -> &'static str {
        "AlwaysIndex"
    }

    fn after(&self, plan: &mut Plan) -> Result<()> {
        for table in &mut plan.tables {
            if let Some(index) = table.indexes().first() {
                *table = index.rows.clone();
            }
        }
        Ok(())
    }
}

fn connections(setup: &str) -> (Connection, Connection) {
    let database = Database::new();
    let (mut writer, mut reader) = (database.connect(), database.connect());
    writer.execute(setup).unwrap();
    reader.add_pass(Arc::new(AlwaysIndex));
    (writer, reader)
}

#[test]
fn an_index_follows_random_changes() {
    let (mut writer, mut reader) = connections(
        "CREATE TABLE t (k BIGINT, a INTEGER, b VARCHAR, stored DOUBLE, other VARCHAR);
         CREATE INDEX by_a_and_b ON t (a, b);
         CREATE TABLE twin AS FROM t",
    );
    let mut random = fastrand::Rng::with_seed(3);
    let mut next_key = 0;
    for step in 0..36 {
        let count = if step == 0 { 70_000 } else { random.choice([1, 5, 300, 9000]).unwrap() };
        let start = random.i64(0..=next_key);
        let chosen = format!("k >= {start} AND k < {}", start + count);
        let change = match if step == 0 { 0 } else { random.u8(0..6) } {
            0 | 1 => {
                next_key += count;
                format!(
                    "INSERT INTO $ SELECT k, nullif(k * 7919 % 1000, 5), 'a text of ' || nullif(k % 9, 3),
                     k, k FROM range({}, {next_key}) r(k)",
                    next_key - count
                )
            }
            2 => format!("UPDATE $ SET a = 999 - a WHERE {chosen}"),
            3 => format!("UPDATE $ SET other = 'step {step}', stored = {step} WHERE {chosen}"),
            4 => format!("DELETE FROM $ WHERE {chosen}"),
            _ => format!("BEGIN; UPDATE $ SET b = 'lost' WHERE {chosen}; ROLLBACK"),
        };
        for table in ["t", "twin"] {
            writer.execute(&change.replace('$', table)).unwrap();
        }

        let value = random.i32(0..1000);
        let filters = [
            format!("a IN ({value}, 7, {value})"),
            format!("a BETWEEN {value} AND {value} + 20"),
            format!("a = {value} AND b > 'a text of 4'"),
            "a IS NULL OR a > 997".into(),
            "b IS NULL AND k % 50 = 0".into(),
        ];
        for filter in filters.iter().cycle().skip(step).take(2) {
            let context = format!("{filter} after {change}");
            let keys = lines(&mut reader, &format!("SELECT a, b FROM t WHERE {filter}"));
            let sorted = format!("SELECT a, b FROM twin WHERE {filter} ORDER BY a, b");
            assert!(keys == lines(&mut writer, &sorted), "{context}");
            let rows = |table| format!("FROM {table} WHERE {filter} ORDER BY k");
            assert!(
                lines(&mut reader, &rows("t")) == lines(&mut writer, &rows("twin")),
                "{context}"
            );
        }
    }
    let all = lines(&mut reader, "SELECT a, b FROM t");
    assert!(all == lines(&mut writer, "SELECT a, b FROM twin ORDER BY a, b"));
}

#[test]
fn filters_spare_most_of_an_index() {
    let (_, mut reader) = connections(
        "CREATE TABLE t AS SELECT range * 7919 % 100000 AS a FROM range(100000);
         CREATE INDEX by_a ON t (a)",
    );
    for (filter, most) in [("a = 77", 1), ("a > 99990", 1024), ("a IN (FROM range(3))", 1024)] {
        let plan = lines(&mut reader, &format!("EXPLAIN ANALYZE FROM t WHERE {filter}")).join("\n");
        let read = plan.split_once("entries read: ").expect(&plan).1;
        let read: usize =
            read.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap();
        assert!((1..=most).contains(&read), "{plan}");
    }
}

#[test]
fn an_index_holds_the_changes_of_both_of_two_transactions() {
    let database = Database::new();
    let [mut first, mut second, mut reader] = [(); 3].map(|()| database.connect());
    reader.add_pass(Arc::new(AlwaysIndex));
    first.execute("CREATE TABLE t AS FROM range(4) r(a); CREATE INDEX by_a ON t (a)").unwrap();
    first.execute("BEGIN; UPDATE t SET a = 9 WHERE a = 0; INSERT INTO t VALUES (-1)").unwrap();
    second.execute("DELETE FROM t WHERE a = 1; UPDATE t SET a = -5 WHERE a = 3").unwrap();
    assert_eq!(lines(&mut reader, "FROM t"), ["-5", "0", "2"]);
    first.execute("COMMIT; ALTER TABLE t ADD COLUMN b INTEGER DEFAULT 1").unwrap();
    assert_eq!(lines(&mut reader, "FROM t"), ["-5 1", "-1 1", "2 1", "9 1"]);
    first.execute("DROP INDEX by_a").unwrap();
    assert_eq!(lines(&mut reader, "SELECT a FROM t"), ["9", "2", "-5", "-1"]);
}

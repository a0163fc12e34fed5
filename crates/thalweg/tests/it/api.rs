//! What programs rely on, beyond the values that SQL returns.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arrow::array::AsArray;
use arrow::datatypes::{DataType as Arrow, Int64Type};
use serde_json::Value as Json;
use thalweg::plan::{Query, Rel};
use thalweg::{Constant, CustomPass, DataType, Database, ErrorKind, ResultKind, Value};

use crate::{lines, text_of};

#[test]
fn rows_stream_in_order_as_arrow() {
    let rows = Database::new().connect().query("SELECT range * 2 AS n FROM range(500000)").unwrap();
    assert_eq!(rows.schema().field(0).name(), "n");
    assert_eq!(rows.schema().field(0).data_type(), &Arrow::Int64);
    let values =
        rows.flat_map(|it| it.unwrap().column(0).as_primitive::<Int64Type>().values().to_vec());
    assert!(values.eq((0..500_000).map(|n| n * 2)));
}

#[test]
fn dropping_rows_stops_their_query() {
    let mut connection = Database::new().connect();
    let mut endless = connection.query("FROM range(100000000000000)").unwrap();
    assert!(endless.next().unwrap().is_ok());
    drop(endless);
    assert_eq!(lines(&mut connection, "SELECT 1"), ["1"]);
}

#[test]
fn unread_rows_keep_their_snapshot() {
    let mut connection = Database::new().connect();
    connection.execute("CREATE TABLE t AS SELECT 1 AS a").unwrap();
    let rows = connection.query("FROM t").unwrap();
    connection.execute("UPDATE t SET a = 2; DROP TABLE t").unwrap();
    assert_eq!(text_of(rows).unwrap(), [["1"]]);
}

#[test]
fn an_interrupt_fails_one_statement() {
    let mut connection = Database::new().connect();
    let rows = connection.query("SELECT sum(range % 7) FROM range(100000000000000)").unwrap();
    let interrupter = connection.interrupter();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(50));
        interrupter.interrupt();
    });
    assert_eq!(rows.discard().unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(lines(&mut connection, "SELECT count(*) FROM range(10)"), ["10"]);
}

#[test]
fn parameters_are_values_and_never_text() {
    let mut connection = Database::new().connect();
    connection.execute("CREATE TABLE t (a VARCHAR)").unwrap();
    let insert = thalweg::parse("INSERT INTO t VALUES (?)").unwrap();
    let text = Constant { value: Value::text("'); DROP TABLE t; --"), ty: DataType::Varchar };
    assert_eq!(connection.query_with(&insert, &[text]).unwrap().kind(), ResultKind::Changed(1));
    assert!(connection.query_with(&insert, &[]).is_err());
    assert_eq!(lines(&mut connection, "FROM t"), ["'); DROP TABLE t; --"]);
}

#[test]
fn a_table_counts_against_the_memory_limit_until_dropped() {
    let mut connection = Database::new().connect();
    let create =
        |name| format!("CREATE TABLE {name} AS SELECT range::DOUBLE AS x FROM range(3000000)");
    connection.execute("SET threads = 1; SET memory_limit = '40MB'").unwrap();
    connection.execute(&create("a")).unwrap();
    assert_eq!(connection.execute(&create("b")).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!(lines(&mut connection, "SHOW TABLES"), ["a"]);
    connection.execute(&format!("DROP TABLE a; {}", create("b"))).unwrap();
}

#[test]
fn a_custom_pass_rewrites_queries() {
    #[derive(Debug)]
    struct AtMostTwoRows;
    impl CustomPass for AtMostTwoRows {
        fn name(&self) -> &'static str {
            "AtMostTwoRows"
        }

        fn before(&self, query: &mut Query) -> thalweg::Result<()> {
            query.root = query.ir.add(Rel::Limit { input: query.root, limit: Some(2), offset: 0 });
            Ok(())
        }
    }
    let mut connection = Database::new().connect();
    connection.add_pass(Arc::new(AtMostTwoRows));
    assert_eq!(lines(&mut connection, "FROM range(10)"), ["0", "1"]);
}

#[test]
fn a_panic_fails_one_statement() {
    #[derive(Debug)]
    struct PanicsOnce(AtomicBool);
    impl CustomPass for PanicsOnce {
        fn name(&self) -> &'static str {
            "PanicsOnce"
        }

        fn before(&self, _: &mut Query) -> thalweg::Result<()> {
            assert!(self.0.swap(true, Ordering::Relaxed), "on purpose");
            Ok(())
        }
    }
    let mut connection = Database::new().connect();
    connection.add_pass(Arc::new(PanicsOnce(AtomicBool::new(false))));
    let create = "CREATE TABLE t AS SELECT 1";
    assert_eq!(connection.execute(create).unwrap_err().kind(), ErrorKind::Internal);
    assert_eq!(connection.execute(create), Ok(()));
}

#[test]
fn the_manuals_examples_run() {
    let read = |path| std::fs::read_to_string(format!("../../{path}")).unwrap();
    let sql_of = |page: String| -> String {
        page.split("```").filter_map(|block| block.strip_prefix("sql\n")).collect()
    };
    let pages = ["docs/tables.md", "docs/plans.md"].map(read).map(sql_of);
    for script in pages.into_iter().chain([read("examples/tour.sql")]) {
        assert!(script.contains(';'));
        let small = script.replace("sf = ", "sf = 0.01 * ");
        assert_eq!(Database::new().connect().execute(&small), Ok(()), "{script}");
    }
}

#[test]
fn a_json_plan_has_estimates_and_under_analyze_rows() {
    let mut connection = Database::new().connect();
    let query = "SELECT count(*) FROM range(100) a JOIN range(10) b ON a.range = b.range % 5";
    let mut explain = |how| -> Json {
        let [text] = &lines(&mut connection, &format!("EXPLAIN {how} (FORMAT JSON) {query}"))[..]
        else {
            panic!("a JSON plan is one value");
        };
        serde_json::from_str(text).unwrap()
    };
    let (planned, analyzed) = (explain(""), explain("ANALYZE"));

    assert!(planned["planning_ms"].is_f64());
    assert!(planned["passes"][0]["name"].is_string() && planned["passes"][0]["ms"].is_f64());
    assert_eq!(planned["plan"]["estimated_rows"], 1.0);
    assert!(planned["plan"].get("rows").is_none());

    let mut join = &analyzed["plan"];
    while join["op"] != "hash_join" {
        join = join["inputs"].get(0).expect("the plan has a join");
    }
    assert_eq!(join["rows"], 10);
    assert!(join["ms"].is_f64());
}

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

#[test]
fn describing_changes_nothing_even_when_it_fails() {
    let mut connection = Database::new().connect();
    connection.execute("CREATE TABLE t (a DATE); BEGIN").unwrap();
    let mut describe = |sql| connection.describe(&thalweg::parse(sql).unwrap(), &[]);
    let insert = describe("INSERT INTO t SELECT $1::DATE WHERE 1 = ANY($2)").unwrap();
    assert_eq!(insert.parameters, [DataType::Date, DataType::list(DataType::Integer)]);
    assert_eq!(insert.kind, ResultKind::Changed(0));
    assert_eq!(describe("SELECT nothing").unwrap_err().kind(), ErrorKind::Binder);
    assert_eq!(lines(&mut connection, "SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn a_function_can_be_replaced_but_must_keep_to_its_signature() {
    let mut connection = Database::new().connect();
    let constant = |name, value: i64, spare_rows: usize| {
        thalweg::ScalarFunction::new(name, &[DataType::BigInt], DataType::BigInt, move |_, rows| {
            Ok(Arc::new(arrow::array::Int64Array::from_value(value, rows + spare_rows)))
        })
    };
    let query = "SELECT max(f(range)) FROM range(3)";
    for value in [1, 2] {
        connection.register_function(constant("F", value, 0)).unwrap();
        assert_eq!(lines(&mut connection, query), [value.to_string()]);
    }
    assert_eq!(connection.execute("SELECT f(1.5)").unwrap_err().kind(), ErrorKind::Binder);
    connection.register_function(constant("f", 1, 1)).unwrap();
    assert_eq!(connection.execute(query).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert!(connection.register_function(constant("abs", 1, 0)).is_err());
}

#[test]
fn progress_follows_the_scans() {
    let mut connection = Database::new().connect();
    let statement = connection.interrupter();
    let mut rows = connection.query("FROM range(10_000_000)").unwrap();
    rows.next();
    assert!(statement.progress() < 0.5);
    rows.discard().unwrap();
    assert!(statement.progress() > 0.99);
}

#[test]
fn a_view_of_the_columns_lists_its_own() {
    let mut connection = Database::new().connect();
    connection.execute("CREATE VIEW v AS SELECT column_name FROM duckdb_columns()").unwrap();
    assert_eq!(lines(&mut connection, "FROM v"), ["column_name"]);
}

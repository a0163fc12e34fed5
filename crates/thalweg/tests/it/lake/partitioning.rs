//! What scans of a lake skip, the files that its writer makes, and the advisor.

use tempfile::TempDir;
use thalweg::{Connection, Database};

use super::files_under;
use crate::lines;

/// A connection to a new lake `shop`, which inlines nothing.
fn lake(setup: &str) -> (Connection, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut connection = Database::new().connect();
    let root = folder.path().display();
    let attach = format!(
        "ATTACH 'ducklake:sqlite:{root}/shop.lake' AS shop
             (DATA_PATH '{root}/data/', DATA_INLINING_ROW_LIMIT 0);
         USE shop;"
    );
    connection.execute(&attach).unwrap();
    connection.execute(&setup.replace("$DIR", &root.to_string())).unwrap();
    (connection, folder)
}

/// The sum of a counter over all scans of a query.
#[track_caller]
pub fn counter(connection: &mut Connection, name: &str, sql: &str) -> u64 {
    fn sum(node: &serde_json::Value, name: &str) -> u64 {
        let inputs = node["inputs"].as_array().into_iter().flatten();
        node[name].as_u64().unwrap_or(0) + inputs.map(|input| sum(input, name)).sum::<u64>()
    }
    let json = lines(connection, &format!("EXPLAIN (ANALYZE, FORMAT JSON) {sql}")).concat();
    sum(&serde_json::from_str::<serde_json::Value>(&json).unwrap()["plan"], name)
}

/// Checks how many files a filter reads, and that it finds the rows of `plain`, which is in memory.
#[track_caller]
fn assert_reads(connection: &mut Connection, filter: &str, files: u64) {
    let query =
        |table| format!("SELECT count(*), sum(hash(x)) FROM (FROM {table} WHERE {filter}) x");
    assert_eq!(lines(connection, &query("t")), lines(connection, &query("plain")), "{filter}");
    assert_eq!(counter(connection, "files_read", &query("t")), files, "{filter}");
}

/// Two years of days, partitioned by `keys`.
fn days(keys: &str) -> (Connection, TempDir) {
    lake(&format!(
        "CREATE TEMP TABLE plain AS
             SELECT i AS id, TIMESTAMP '2023-01-01 12:00' + to_days(i::INT) AS ts, 'n' || i AS name
             FROM range(730) r(i);
         CREATE TABLE t AS FROM plain LIMIT 0;
         ALTER TABLE t SET PARTITIONED BY ({keys});
         INSERT INTO t FROM plain;"
    ))
}

#[test]
fn any_column_and_any_date_part_prune_by_bounds() {
    let (mut shop, _folder) = days("year(ts), month(ts)");
    assert_reads(&mut shop, "true", 24);
    assert_reads(&mut shop, "year(ts) = 2024", 12);
    assert_reads(&mut shop, "month(ts) IN (2, 3)", 4);
    assert_reads(&mut shop, "quarter(ts) = 1 AND year(ts) < 2024", 3);
    assert_reads(&mut shop, "ts::DATE = '2024-02-29'", 1);
    assert_reads(&mut shop, "day(ts) = 31", 13);
    assert_reads(&mut shop, "id BETWEEN 30 AND 31", 2);
    assert_reads(&mut shop, "id IN (SELECT 700 + range FROM range(3))", 1);
}

#[test]
fn a_month_of_many_years_prunes_by_its_key() {
    let (mut shop, _folder) = days("month(ts)");
    assert_reads(&mut shop, "month(ts) = 6", 1);
    assert_reads(&mut shop, "ts = '2024-01-05 12:00'", 1);
}

#[test]
fn each_file_is_pruned_by_its_own_buckets() {
    let (mut shop, _folder) = days("bucket(8, name)");
    assert_reads(&mut shop, "name = 'n333'", 1);
    assert_reads(&mut shop, "name IN (SELECT 'n' || range FROM range(333, 334))", 1);
    let change = "ALTER TABLE t SET PARTITIONED BY (bucket(5, name)); INSERT INTO t FROM plain;
                  ALTER TABLE t RESET PARTITIONED BY; INSERT INTO t FROM plain;
                  INSERT INTO plain FROM plain UNION ALL FROM plain";
    shop.execute(change).unwrap();
    (100..110).for_each(|id| assert_reads(&mut shop, &format!("name = 'n{id}'"), 3));
}

#[test]
fn a_widened_column_keeps_its_rows() {
    let (mut shop, _folder) = lake(
        "CREATE TABLE t (u UINTEGER, f FLOAT);
         ALTER TABLE t SET PARTITIONED BY (bucket(7, u));
         INSERT INTO t SELECT i, 0.1 FROM range(50) r(i);
         ALTER TABLE t RESET PARTITIONED BY;
         ALTER TABLE t ALTER u TYPE BIGINT;
         ALTER TABLE t ALTER f TYPE DOUBLE;",
    );
    for id in 20..30 {
        let query = format!("SELECT count(*) FROM t WHERE u = {id} AND f > 0.1::DOUBLE");
        assert_eq!(lines(&mut shop, &query), ["1"]);
    }
}

#[test]
fn a_nan_is_above_every_bound() {
    let (mut shop, _folder) = lake(
        "CREATE TEMP TABLE plain AS FROM (VALUES (1, 1::DOUBLE), (1, 'nan'), (2, 1), (2, 2)) v(k, x);
         CREATE TABLE t AS FROM plain LIMIT 0;
         ALTER TABLE t SET PARTITIONED BY (k);
         INSERT INTO t FROM plain;",
    );
    assert_eq!(lines(&mut shop, "SELECT count(*) FROM t WHERE x > 5"), ["1"]);
    assert_eq!(counter(&mut shop, "files_read", "FROM t WHERE x > 5"), 1);
    assert_eq!(lines(&mut shop, "SELECT k FROM t ORDER BY x DESC LIMIT 1"), ["1"]);
}

#[test]
fn a_top_n_reads_only_the_files_that_can_hold_it() {
    let (mut shop, _folder) = lake(
        "SET threads = 1;
         CREATE TABLE t (part INT, ts BIGINT, note VARCHAR);
         ALTER TABLE t SET PARTITIONED BY (part);
         INSERT INTO t SELECT i // 1000, i, 'n' || i FROM range(20000) r(i);
         COPY t TO '$DIR/bare' (FORMAT parquet, PARTITION_BY (part));
         CREATE TEMP VIEW bare AS FROM '$DIR/bare/*/*.parquet';",
    );
    for table in ["t", "bare"] {
        let newest = format!("SELECT note FROM {table} ORDER BY ts DESC LIMIT 2");
        assert_eq!(lines(&mut shop, &newest), ["n19999", "n19998"]);
        assert!(counter(&mut shop, "files_read", &newest) <= 2, "{table}");
    }
    let after = "DELETE FROM t WHERE ts > 17000; INSERT INTO t VALUES (5, NULL, 'none')";
    shop.execute(after).unwrap();
    assert_eq!(lines(&mut shop, "SELECT ts FROM t ORDER BY ts DESC LIMIT 2"), ["17000", "16999"]);
    assert_eq!(
        lines(&mut shop, "SELECT ts FROM t ORDER BY ts DESC NULLS FIRST LIMIT 2"),
        ["NULL", "17000"]
    );
}

#[test]
fn ties_keep_their_order_although_later_files_are_read_first() {
    let (mut shop, _folder) = lake(
        "SET threads = 1;
         CREATE TABLE t (part INT, score INT);
         ALTER TABLE t SET PARTITIONED BY (part);
         INSERT INTO t SELECT i // 500, if(i = 1499, 2, 1) FROM range(1500) r(i);",
    );
    assert_eq!(lines(&mut shop, "FROM t ORDER BY score DESC LIMIT 3"), ["2 2", "0 1", "0 1"]);
}

#[test]
fn metadata_answers_only_what_it_knows_exactly() {
    let (mut shop, _folder) = days("year(ts)");
    let ends = "SELECT count(*), min(id), max(id) FROM t";
    assert_eq!(counter(&mut shop, "files_total", ends), 0);
    assert_eq!(lines(&mut shop, ends), ["730 0 729"]);
    shop.execute("DELETE FROM t WHERE id = 729").unwrap();
    assert_eq!(lines(&mut shop, ends), ["729 0 728"]);
    shop.execute("INSERT INTO t VALUES (5, NULL, repeat('z', 300))").unwrap();
    assert_eq!(lines(&mut shop, "SELECT length(max(name)) FROM t"), ["300"]);
}

#[test]
fn no_partition_value_leaves_its_folder() {
    let (mut shop, folder) = lake(
        "CREATE TEMP TABLE plain AS SELECT unnest(
             ['../../x', '/', '..', '', NULL, 'a%2Fb', 'a=b', 'é\n', repeat('é', 400)]) AS k;
         CREATE TABLE t (k VARCHAR);
         ALTER TABLE t SET PARTITIONED BY (k);
         INSERT INTO t FROM plain;",
    );
    assert_reads(&mut shop, "true", 9);
    let table = folder.path().join("data/main/t");
    let files = files_under(&folder.path().join("data"));
    assert_eq!(files.len(), 9);
    assert!(files.iter().all(|file| file.ancestors().nth(2) == Some(&table)), "{files:?}");
}

#[test]
fn a_thousand_partitions_fit_a_small_memory_limit() {
    let (mut shop, _folder) = lake(
        "SET memory_limit = '12MB';
         CREATE TABLE t (k INT, note VARCHAR);
         ALTER TABLE t SET PARTITIONED BY (k);
         ALTER TABLE t SET SORTED BY (note);
         INSERT INTO t SELECT i % 1000, repeat('x', 200) || i FROM range(80000) r(i);",
    );
    let totals = "SELECT count(DISTINCT k), sum(length(note) - 200) FROM t";
    assert_eq!(lines(&mut shop, totals), ["1000 388890"]);
    assert_eq!(counter(&mut shop, "files_total", "FROM t"), 1000);
}

#[test]
fn files_are_sorted_and_cut_at_their_target_size() {
    let (mut shop, _folder) = lake(
        "CALL shop.set_option('parquet_row_group_size', 1000);
         CALL shop.set_option('target_file_size', '8KB');
         CREATE TABLE t (x BIGINT);
         ALTER TABLE t SET SORTED BY (x DESC);
         INSERT INTO t SELECT i * 7919 % 10000 FROM range(10000) r(i);",
    );
    assert_eq!(lines(&mut shop, "SELECT list(x) = range(9999, -1, -1) FROM t"), ["true"]);
    assert!(counter(&mut shop, "files_total", "FROM t") >= 4);
    assert_eq!(counter(&mut shop, "files_read", "FROM t WHERE x = 4321"), 1);
}

#[test]
fn a_failed_insert_leaves_no_file() {
    let (mut shop, folder) =
        lake("CREATE TABLE t (x INT); CALL shop.set_option('target_file_size', '1KB')");
    let insert = "INSERT INTO t SELECT if(i < 600000, i, error('late')) FROM range(700000) r(i)";
    assert!(shop.execute(insert).unwrap_err().message().contains("late"));
    assert_eq!(files_under(&folder.path().join("data")).len(), 0);
}

const ORDERS: &str = "
    CALL shop.set_option('parquet_row_group_size', 200);
    CREATE TABLE t AS
        SELECT i AS id, DATE '2024-01-01' + (i // 20)::INT AS day, hash(i) % 1000 AS item,
               'u' || i % 7 || '@example.com' AS contact
        FROM range(7000) r(i) ORDER BY hash(i + 1);";

#[test]
fn advice_that_is_followed_skips_what_it_promised() {
    let (mut shop, _folder) = lake(ORDERS);
    for query in
        ["FROM t WHERE day BETWEEN '2024-03-01' AND '2024-03-31'", "FROM t WHERE item = 17"]
    {
        lines(&mut shop, query);
    }
    let advice = "FROM thalweg_advise_layout('t')";
    let skipped = |shop: &mut Connection, layout| -> f64 {
        lines(shop, &format!("SELECT skipped {advice} WHERE layout = '{layout}'"))[0]
            .parse()
            .unwrap()
    };
    let promised = skipped(&mut shop, "proposed");
    assert!(skipped(&mut shop, "current") < 0.1 && promised > 0.7, "{promised}");
    let first =
        format!("SELECT unnest(statements) FROM ({advice} WHERE layout = 'proposed' LIMIT 1)");
    lines(&mut shop, &first).iter().for_each(|statement| shop.execute(statement).unwrap());
    assert!((skipped(&mut shop, "current") - promised).abs() < 0.05);
}

#[test]
fn the_advisor_warns_of_each_kind_of_mistake() {
    let (mut shop, _folder) = lake(ORDERS);
    let mut warnings = |layout: &str| {
        let queries = "queries => ['FROM t WHERE day < ''2024-02-01''']";
        let call = format!("thalweg_advise_layout('t', {queries}, {layout})");
        lines(&mut shop, &format!("SELECT unnest(warnings) FROM {call} WHERE layout = 'given'"))
            .concat()
    };
    assert!(warnings("partition_by => 'day'").starts_with("over-partitioned: 350 partitions"));
    assert!(warnings("partition_by => 'bucket(4, id)'").contains("destroys a useful correlation"));
    assert!(warnings("partition_by => 'contact'").contains("looks like personal data"));
    assert!(warnings("sort_by => 'id, item'").contains("too fine"));
    assert_eq!(warnings("partition_by => 'bucket(4, item)', sort_by => 'year(day), id'"), "");
}

#[test]
fn a_computed_range_key_comes_with_its_column() {
    let (mut shop, folder) = lake(ORDERS);
    let path = folder.path().join("work.sql");
    std::fs::write(&path, "DELETE FROM t WHERE id < 900;\n-- Not run.\nDROP TABLE t;").unwrap();
    let call = format!("thalweg_advise_layout('t', workload => '{}')", path.display());
    let statements =
        format!("SELECT unnest(statements) FROM {call} WHERE partition_by = 'id // 1000'");
    lines(&mut shop, &statements).iter().for_each(|statement| shop.execute(statement).unwrap());
    assert_eq!(counter(&mut shop, "files_total", "FROM t"), 7);
    assert_eq!(counter(&mut shop, "files_read", "FROM t WHERE id < 900"), 1);
}

/// A `sql` block is run. A `text` block after it holds the rows of its last statement, and a last
/// line such as `-- reads 1 of 24 files` is checked too.
#[test]
fn the_guide_is_right() {
    let guide = std::fs::read_to_string("../../docs/partitioning.md").unwrap();
    let (mut shop, _folder) = lake("");
    let (mut rows, mut checked) = (Vec::new(), 0);
    for block in guide.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        if language == "text" {
            let cells = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
            assert_eq!(rows, body.lines().skip(1).map(cells).collect::<Vec<_>>());
            checked += 1;
        }
        for line in body.split_inclusive("files\n").filter(|_| language == "sql") {
            let (script, claim) = line.split_once("-- reads ").unwrap_or((line, ""));
            let statements: Vec<_> = script.split(";").filter(|it| !it.trim().is_empty()).collect();
            statements.iter().for_each(|statement| rows = lines(&mut shop, statement));
            if let Some(last) = statements.last().filter(|_| !claim.is_empty()) {
                let [read, total] =
                    ["files_read", "files_total"].map(|it| counter(&mut shop, it, last));
                assert_eq!(format!("{read} of {total} files"), claim.trim(), "{last}");
                checked += 1;
            }
        }
    }
    assert!(checked >= 10);
}

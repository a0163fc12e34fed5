//! Buckets, in memory and in a lake.

use std::fs;

use thalweg::{Connection, Database, FluxContent, Nesting, Precision, Result};

const POINTS: &str = "\
level,gauge=Basel,river=Rhine metres=5.2,ice=false 1
level,river=Rhine,gauge=Basel metres=5.4 2
level,gauge=Ulm metres=2,note=\"low\" 1
flow,gauge=Ulm litres=38000i 1
";

/// Runs a test on a database of each kind, whose bucket `b` has [`POINTS`].
fn in_each_database(test: impl Fn(&mut Connection)) {
    let folder = tempfile::tempdir().unwrap();
    for database in [Database::new(), Database::open(folder.path().join("x.lake")).unwrap()] {
        let mut connection = database.connect();
        assert_eq!(write(&mut connection, POINTS), Ok(4));
        test(&mut connection);
    }
}

fn write(connection: &mut Connection, lines: &str) -> Result<u64> {
    connection.write_points("b", lines.as_bytes(), Precision::Seconds)
}

fn lines(batches: impl Iterator<Item = Result<thalweg::TextBatch>>) -> Vec<String> {
    let mut lines = Vec::new();
    for batch in batches.map(Result::unwrap) {
        let cells = |row| batch.row(row).map(|cell| cell.unwrap_or("-")).collect::<Vec<_>>();
        lines.extend(
            (0..batch.len()).map(|row| cells(row).join(" ").replace("1970-01-01T00:00:", "")),
        );
    }
    lines
}

fn sql(connection: &mut Connection, query: &str) -> Vec<String> {
    lines(connection.query(query).unwrap().into_text(Nesting::Sql))
}

fn flux(connection: &mut Connection, script: &str) -> Vec<String> {
    let imports =
        r#"import "influxdata/influxdb/schema" import "influxdata/influxdb/v1" import "array""#;
    let results = connection.flux(&format!("{imports}\n{script}")).unwrap().into_iter();
    let rows = results.flat_map(|result| match result.content {
        FluxContent::Tables(tables) => lines(tables.map(|batch| batch?.to_text(None))),
        FluxContent::Text(text) => vec![text],
    });
    rows.collect()
}

fn read(connection: &mut Connection, bucket: &str, steps: &str) -> Vec<String> {
    let all = format!("from(bucket: {bucket:?}) |> range(start: 0)");
    flux(connection, &format!("{all} {steps} |> drop(columns: [\"_start\", \"_stop\"])"))
}

const ALL: [&str; 6] = [
    "01Z 38000 litres flow Ulm",
    "01Z false ice level Basel Rhine",
    "01Z 5.2 metres level Basel Rhine",
    "02Z 5.4 metres level Basel Rhine",
    "01Z 2 metres level Ulm",
    "01Z low note level Ulm",
];

#[test]
fn flux_sees_a_table_for_each_series_and_sql_one_for_each_measurement() {
    in_each_database(|db| {
        assert_eq!(read(db, "b", ""), ALL);
        assert_eq!(
            sql(db, "SELECT second(time), * EXCLUDE (time) FROM b.level ORDER BY gauge, time"),
            ["1 Basel Rhine 5.2 false -", "2 Basel Rhine 5.4 - -", "1 Ulm - 2.0 - low"]
        );
    });
}

#[test]
fn of_two_transactions_that_add_one_point_the_second_fails() {
    let folder = tempfile::tempdir().unwrap();
    for database in [Database::new(), Database::open(folder.path().join("x.lake")).unwrap()] {
        let (mut slow, mut quick) = (database.connect(), database.connect());
        write(&mut quick, POINTS).unwrap();
        let mut race = |ours: &str, theirs: &str| {
            slow.execute("BEGIN").unwrap();
            write(&mut slow, ours).unwrap();
            write(&mut quick, theirs).unwrap();
            slow.execute("COMMIT").map(drop).map_err(|error| error.kind())
        };
        let same = race("level,gauge=Ulm metres=1 7", "level,gauge=Ulm metres=2 7");
        assert_eq!(same, Err(thalweg::ErrorKind::Transaction));
        assert_eq!(race("level,gauge=Ulm metres=3 8", "level,gauge=Bonn metres=4 8"), Ok(()));
        let added = "SELECT metres FROM b.level WHERE second(time) > 6 ORDER BY metres";
        assert_eq!(sql(&mut quick, added), ["2.0", "3.0", "4.0"]);
    }
}

#[test]
fn a_pivot_back_to_wide_form_only_scans() {
    in_each_database(|db| {
        let wide = r#"|> filter(fn: (r) => r._measurement == "level") |> schema.fieldsAsCols()"#;
        let expected = [
            "01Z level Basel Rhine false 5.2",
            "02Z level Basel Rhine - 5.4",
            "01Z level Ulm 2 low",
        ];
        assert_eq!(read(db, "b", wide), expected);
        let plan = flux(db, &format!("from(bucket: \"b\") |> range(start: 0) {wide} |> explain()"))
            .remove(0);
        assert!(plan.matches("scan").count() == 1 && !plan.contains("aggregate"), "{plan}");
    });
}

#[test]
fn the_later_write_to_a_point_wins_and_leaves_its_other_fields() {
    in_each_database(|db| {
        write(db, "level,gauge=Ulm metres=8 1\nlevel,gauge=Ulm metres=9,pH=7 1\nlevel,gauge=Ulm,bank=left metres=3 1").unwrap();
        assert_eq!(
            sql(db, "SELECT bank, metres, note, pH FROM b.level WHERE gauge = 'Ulm' ORDER BY 1"),
            ["left 3.0 - -", "- 9.0 low 7.0"]
        );
    });
}

#[test]
fn names_keep_their_case_and_their_odd_characters() {
    in_each_database(|db| {
        let line = r#"Level,Time=a\ b\,c,x'"=\= x'"="two
lines \"\\ z=1",X=3u,time=t -5"#;
        db.write_points(
            "odd \"/name",
            format!("\u{feff}# Note\r\n\r\n{line}\r\nlevel v=1 -5").as_bytes(),
            Precision::Seconds,
        )
        .unwrap();
        let script = r#"from(bucket: "odd \"/name") |> range(start: 1969-01-01) |> drop(columns: ["_start", "_stop", "_time"])"#;
        let expected = [
            "3 X Level a b,c =",
            "true time Level a b,c =",
            "two\nlines \"\\ z=1 x'\" Level a b,c =",
            "1 v level",
        ];
        assert_eq!(flux(db, script), expected);
    });
}

#[test]
fn a_bad_line_is_named_and_nothing_is_written() {
    in_each_database(|db| {
        for (line, message) in [
            ("m", "line 2: expected a field, as name=value, but found \"\""),
            ("m,a v=1", "line 2: the tag \"a\" has no value"),
            ("m,a=1,a=2 v=1", "line 2: the tag \"a\" is given twice"),
            ("m,_field=1 v=1", "line 2: a tag cannot be named \"_field\""),
            ("m v=one", "line 2: the field \"v\" has the invalid value one"),
            ("m v=NaN", "line 2: the field \"v\" has the invalid value NaN"),
            ("m v=1 noon", "line 2: invalid time \"noon\""),
            ("m v=1 99999999999", "line 2: the time 99999999999 is out of range"),
            ("m v=\"open\n", "line 2: a string is never closed"),
            (
                "new v=1i",
                "line 2: field type conflict: \"v\" of \"new\" is float, but this value is integer",
            ),
            (
                "flow litres=1",
                "field type conflict: \"litres\" of \"flow\" is integer, but this value is float",
            ),
        ] {
            assert_eq!(write(db, &format!("new v=1 1\n{line}")).unwrap_err().message(), message);
        }
        assert_eq!(read(db, "b", ""), ALL);
    });
}

#[test]
fn to_writes_what_from_reads() {
    in_each_database(|db| {
        assert_eq!(read(db, "b", r#"|> to(bucket: "narrow")"#), ALL);
        read(db, "b", r#"|> schema.fieldsAsCols() |> wideTo(bucket: "wide")"#);
        assert_eq!([read(db, "narrow", ""), read(db, "wide", "")], [ALL; 2]);

        let row = r#"{_time: time(v: 0), kind: "m", at: "x", word: "y", n: 2}"#;
        let options = r#"measurementColumn: "kind", fieldFn: (r) => ({w: r.word, nan: 0.0 / 0.0, n: r.n * 2})"#;
        flux(db, &format!("array.from(rows: [{row}]) |> to(bucket: \"made\", {options})"));
        assert_eq!(read(db, "made", ""), ["00Z 4 n m x", "00Z y w m x"]);
        let elsewhere = db.flux(r#"from(bucket: "b") |> to(bucket: "b", host: "elsewhere")"#);
        assert!(elsewhere.err().unwrap().message().contains("another host"));
    });
}

#[test]
fn the_schema_can_be_explored() {
    in_each_database(|db| {
        for (script, expected) in [
            ("buckets() |> keep(columns: [\"name\"])", "b"),
            (
                "v1.databases() |> keep(columns: [\"databaseName\", \"retentionPolicy\"])",
                "b autogen",
            ),
            ("schema.measurements(bucket: \"b/autogen\", start: 0)", "flow,level"),
            ("schema.measurements(bucket: \"b\")", ""),
            (
                "schema.measurementFieldKeys(bucket: \"b\", measurement: \"level\", start: 2)",
                "metres",
            ),
            ("v1.tagValues(bucket: \"b\", tag: \"river\", start: 0)", "Rhine"),
            (
                "schema.tagKeys(bucket: \"b\", start: 0, predicate: (r) => r.gauge == \"Ulm\")",
                "_start,_stop,_field,_measurement,gauge",
            ),
            ("cardinality(bucket: \"b\", start: 0) |> keep(columns: [\"_value\"])", "5"),
        ] {
            assert_eq!(flux(db, script).join(","), expected, "{script}");
        }
    });
}

#[test]
fn a_table_that_sql_made_is_a_measurement() {
    let mut db = Database::new().connect();
    db.execute(
        "CREATE SCHEMA b; CREATE TABLE b.m (ts TIMESTAMP, site TEXT, id INTEGER, state TEXT);
         COMMENT ON COLUMN b.m.id IS 'tag'; COMMENT ON COLUMN b.m.state IS 'field';
         INSERT INTO b.m VALUES ('1970-01-01', 'x', 7, 'off')",
    )
    .unwrap();
    write(&mut db, "m,id=7,site=x state=\"on\" 0").unwrap();
    assert_eq!(read(&mut db, "b", ""), ["00Z on state m 7 x"]);
    let too_fine =
        db.write_points("b", &b"m state=\"\" 1"[..], Precision::Nanoseconds).unwrap_err();
    assert!(
        too_fine.message().contains("cannot hold 1970-01-01T00:00:00.000000001Z"),
        "{too_fine}"
    );
}

#[test]
fn copy_reads_a_compressed_export_that_outgrows_its_share_of_memory() {
    let folder = tempfile::tempdir().unwrap();
    let (mut db, path) = (Database::new().connect(), folder.path().join("export.lp.gz"));
    // One field on each line, and all of one field before the next, as InfluxDB exports them.
    let lines = "SELECT format('m,h={} {}={}i {}', i % 3, f, i, i) FROM (VALUES ('a'), ('b')) t(f), range(30000) u(i) ORDER BY f";
    db.execute(&format!(
        "COPY ({lines}) TO '{}' (FORMAT csv, HEADER false, DELIMITER '|', COMPRESSION gzip)",
        path.display()
    ))
    .unwrap();
    db.set("memory_limit", "16MB").unwrap();
    db.execute(&format!("COPY b FROM '{}' (PRECISION 'ms')", path.display())).unwrap();
    assert_eq!(
        sql(
            &mut db,
            "SELECT count(*), bool_and(a = b AND b = epoch_ms(time)), count(a + b) FROM b.m"
        ),
        ["30000 true 30000"]
    );
}

#[test]
fn an_export_of_two_databases_needs_one_to_be_chosen() {
    let folder = tempfile::tempdir().unwrap();
    let (mut db, path) = (Database::new().connect(), folder.path().join("export.txt"));
    let part = |name| {
        format!(
            "# DML\n# CONTEXT-DATABASE:{name}\n# CONTEXT-RETENTION-POLICY:autogen\nm v=\"{name}\" 0\n"
        )
    };
    fs::write(
        &path,
        format!("# DDL\nCREATE DATABASE x WITH NAME autogen\n{}{}", part("x"), part("y")),
    )
    .unwrap();
    let copy = |options| format!("COPY b FROM '{}' (FORMAT lp{options})", path.display());
    assert!(db.execute(&copy("")).unwrap_err().message().contains("both x/autogen and y/autogen"));
    db.execute(&copy(", DATABASE 'y'")).unwrap();
    assert_eq!(read(&mut db, "b", ""), ["00Z y v m"]);
}

#[test]
fn an_answer_of_influxdb_1_reads_as_series() {
    let series = r#"{"name": "m", "tags": {"t": "x"}, "columns": ["time", "v"], "values": [[1000000000, 2]]}"#;
    let answer = format!(r#"{{"results": [{{"series": [{series}]}}]}}"#);
    assert_eq!(
        flux(&mut Database::new().connect(), &format!("v1.json(json: {answer:?})")),
        ["m v x 01Z 2"]
    );
}

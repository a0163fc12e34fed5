//! Flux's functions of single values, where they differ from their namesakes in SQL.

use thalweg::{Database, FluxContent, Nesting};

const IMPORTS: &str = r#"
import "bitwise" import "date" import "dict" import "json" import "math" import "regexp"
import "strings" import "timezone" import "types"
berlin = timezone.location(name: "Europe/Berlin")"#;

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let mut connection = Database::new().connect();
    for (expression, expected) in cases {
        let shown = match connection.flux(&format!("{IMPORTS}\nvalue = {expression}\nvalue")) {
            Ok(mut results) => match results.remove(0).content {
                FluxContent::Text(text) => text,
                FluxContent::Tables(_) => "tables".into(),
            },
            Err(error) => format!("error: {}", error.message()),
        };
        assert_eq!(shown, *expected, "{expression}");
    }
}

#[test]
fn strings_and_patterns() {
    check(&[
        (r#"strings.title(v: "o'neil of_x éa")"#, "O'Neil Of_x Éa"),
        (r#"strings.split(v: "a,b,", t: ",")"#, "[a, b, ]"),
        (r#"strings.split(v: "äb", t: "")"#, "[ä, b]"),
        (r#"strings.split(v: "", t: ",")"#, "[]"),
        (r#"strings.splitAfterN(v: "a,b,c", t: ",", i: 2)"#, "[a,, b,c]"),
        (r#"length(arr: strings.splitN(v: "a,b", t: ",", i: 0))"#, "0"),
        (r#"strings.replace(v: "aaa", t: "a", u: "b", i: 2)"#, "bba"),
        (r#"strings.replaceAll(v: "ab", t: "", u: "-")"#, "-a-b-"),
        (r#"strings.index(v: "äb", substr: "b")"#, "2"),
        (r#"strings.lastIndexAny(v: "abc", chars: "x")"#, "-1"),
        (r#"strings.countStr(v: "five", substr: "")"#, "5"),
        (r#"strings.substring(v: "größe", start: 2, end: 99)"#, "öße"),
        (r#"strings.substring(v: "abc", start: 2, end: 1)"#, ""),
        (r#"strings.equalFold(v: "ÄB", t: "äb")"#, "true"),
        (r#"strings.trim(v: "..a.b.", cutset: ".")"#, "a.b"),
        (r#"strings.trim(v: " a ", cutset: "") == " a ""#, "true"),
        (r#"strings.joinStr(arr: ["a", "b"], v: "-")"#, "a-b"),
        (r#"strings.joinStr(arr: [], v: "-")"#, ""),
        (r#"strings.repeat(v: "ab", i: 2)"#, "abab"),
        (r#"regexp.splitRegexp(r: /a*/, v: "abaabaccadaaae", i: 3)"#, "[, b, baccadaaae]"),
        (r#"regexp.replaceAllString(r: /a(x*)b/, v: "-ab-axxb-", t: "\${1}W")"#, "-W-xxW-"),
        (r#"regexp.findStringIndex(r: /b+/, v: "abbc")"#, "[1, 3]"),
        (r#"regexp.findString(r: /\d+/, v: "a٣12")"#, "12"),
        (r#"regexp.quoteMeta(v: "a.b-c")"#, r#"a\.b-c"#),
    ]);
}

#[test]
fn dates_follow_the_clocks_of_their_location() {
    check(&[
        ("date.add(d: 1mo1d, to: 2024-01-31T00:00:00Z)", "2024-03-01T00:00:00.000000000Z"),
        (
            "date.sub(d: 1d, from: 2024-03-31T10:00:00Z, location: berlin)",
            "2024-03-30T11:00:00.000000000Z",
        ),
        (
            "date.add(d: 1d, to: 2024-03-30T01:30:00Z, location: berlin)",
            "2024-03-31T01:00:00.000000000Z",
        ),
        (
            "date.add(d: 1d, to: 2024-10-26T00:30:00Z, location: berlin)",
            "2024-10-27T00:30:00.000000000Z",
        ),
        (
            "date.truncate(t: 2024-10-27T22:30:00Z, unit: 1d, location: berlin)",
            "2024-10-26T22:00:00.000000000Z",
        ),
        ("date.truncate(t: 1969-11-15T00:00:00Z, unit: 3mo)", "1969-10-01T00:00:00.000000000Z"),
        ("date.truncate(t: 2024-01-01T00:00:00Z, unit: 1w)", "2023-12-28T00:00:00.000000000Z"),
        (
            "date.truncate(t: 2024-02-29T23:00:00Z, unit: 1mo, location: timezone.fixed(offset: 2h))",
            "2024-02-29T22:00:00.000000000Z",
        ),
        (
            "date.truncate(t: now(), unit: 1mo1d)",
            "error: truncate: duration used as an interval cannot mix month and nanosecond units",
        ),
        (
            "[date.week(t: 2021-01-03), date.weekDay(t: 2021-01-03), date.yearDay(t: 2020-12-31)]",
            "[53, 0, 366]",
        ),
        ("date.hour(t: 2024-07-01T22:30:00Z, location: berlin)", "0"),
        (
            r#"timezone.location(name: "Mars/Olympus")"#,
            "error: location: unknown time zone Mars/Olympus",
        ),
    ]);
}

#[test]
fn dictionaries_json_and_types() {
    check(&[
        (
            r#"dict.get(dict: dict.remove(dict: ["a": 1, "b": 2], key: "a"), key: "a", default: 0)"#,
            "0",
        ),
        (r#"dict.fromList(pairs: [{key: 2, value: "b"}, {key: 2, value: "c"}])"#, "[2: c]"),
        (
            r#"string(v: json.encode(v: {z: [1.0, 0.00000001], a: "<\n", d: 1h, t: 2024-01-01}))"#,
            r#"{"a":"\u003c\n","d":"1h","t":"2024-01-01T00:00:00Z","z":[1,1e-8]}"#,
        ),
        (
            r#"[types.isNumeric(v: uint(v: 1)), types.isType(v: /a/, type: "string")]"#,
            "[true, false]",
        ),
    ]);
}

#[test]
fn floats_follow_ieee_and_integers_wrap() {
    check(&[
        ("math.round(x: -2.5)", "-3"),
        ("math.roundtoeven(x: 2.5)", "2"),
        ("math.mod(x: -7.0, y: 3.0)", "-1"),
        ("math.remainder(x: 8.0, y: 3.0)", "-1"),
        ("math.mMax(x: 1.0, y: math.NaN())", "NaN"),
        ("math.frexp(f: 8.0)", "{exp: 4, frac: 0.5}"),
        ("math.modf(f: -3.25)", "{frac: -0.25, int: -3}"),
        ("math.lgamma(x: -0.5).sign", "-1"),
        ("math.abs(x: math.erf(x: math.erfinv(x: 0.999)) - 0.999) < 0.000000000000001", "true"),
        ("math.pow10(n: 22)", "10000000000000000000000"),
        ("math.log(x: 0.0)", "-Inf"),
        ("math.sqrt(x: -1.0)", "NaN"),
        ("math.maxint + 1", "-9223372036854775808"),
        ("math.minint / -1", "-9223372036854775808"),
        ("uint(v: 0) - uint(v: 1)", "18446744073709551615"),
        ("-7 % 3", "-1"),
        ("bitwise.slshift(a: 1, b: 63)", "-9223372036854775808"),
        ("bitwise.srshift(a: -8, b: 70)", "-1"),
        ("bitwise.unot(a: uint(v: 1))", "18446744073709551614"),
        ("bitwise.sclear(a: 7, b: 2)", "5"),
    ]);
}

#[test]
fn conversions() {
    check(&[
        ("int(v: -2.9)", "-2"),
        ("uint(v: -1)", "18446744073709551615"),
        ("int(v: 1mo)", "2629800000000000"),
        ("string(v: duration(v: 90000000000))", "1m30s"),
        ("string(v: 2024-01-02T03:04:05.5Z)", "2024-01-02T03:04:05.500000000Z"),
        (r#"string(v: bytes(v: "é"))"#, "é"),
        (r#"int(v: time(v: "1970-01-01T01:00:00+01:00"))"#, "0"),
        (
            r#"int(v: "1.5")"#,
            r#"error: int: cannot convert string "1.5" to int due to invalid syntax"#,
        ),
        ("bool(v: 2)", "error: bool: cannot convert int 2 to bool, must be 0 or 1"),
        ("float(v: 1h)", "error: float: cannot convert duration to float"),
    ]);
}

/// Whole batches take shortcuts that single values do not. The times cross changes of the clocks.
#[test]
fn each_time_lies_in_its_window_and_the_next_starts_where_that_stops() {
    const HOUR: i64 = 3_600_000_000_000;
    let mut connection = Database::new().connect();
    let times = "SELECT flux_time(i * 2999999999937) AS t FROM range(-3000, 12000) r(i)";
    for zone in
        ["'UTC', 0", "'UTC', 7200000000000", "'America/New_York', 0", "'Australia/Lord_Howe', 0"]
    {
        for (months, nanos, offset) in [
            (0, HOUR / 4, 0),
            (0, 24 * HOUR, 0),
            (0, 168 * HOUR, 96 * HOUR),
            (1, 0, -2 * HOUR),
            (3, 0, 0),
        ] {
            let shape = format!("{months}, {nanos}, {months}, {nanos}, 0, {offset}, {zone}");
            let query = format!(
                "SELECT bool_and(flux_window_start(i, {shape}) <= t AND t < flux_window_stop(i, {shape})
                    AND flux_window_stop(i, {shape}) = flux_window_start(i + 1, {shape}))
                 FROM (SELECT t, flux_window_index(t, {shape}) AS i FROM ({times}))"
            );
            let batch =
                connection.query(&query).unwrap().into_text(Nesting::Sql).next().unwrap().unwrap();
            assert_eq!(batch.row(0).next(), Some(Some("true")), "{shape}");
        }
    }
}

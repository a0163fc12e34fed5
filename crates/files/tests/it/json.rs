use thalweg_plan::{Constant, DataType, Field, Result};

use crate::harness::*;

fn read(content: &str) -> Result<String> {
    show("read_json", content, &[])
}

#[test]
fn records_may_be_lines_an_array_or_spread_out() {
    let (first, second) = (r#"{"a": 1, "b": "x\n\u00e9"}"#, r#"{"b": null, "a": 2.5}"#);
    let ways = [
        format!("{first}\n{second}\n"),
        format!("\u{feff}\r\n{first}\r\n\r\n{second}"),
        format!("[{first},{second}]"),
        format!(" [\n{first},\n{second},\n]\n"),
        format!("{first}{second}").replace(", ", ",\n  "),
    ];
    for content in ways {
        assert_eq!(read(&content).unwrap(), "a DOUBLE|b VARCHAR\n1.0|x\né\n2.5|NULL", "{content}");
    }
}

#[test]
fn nested_values_get_nested_types() {
    let content = r#"{"s": {"l": [1, null]}, "d": "2025-01-31", "mixed": 1, "code": "12", "f": NaN}
                     {"s": {"t": true}, "mixed": ["x"], "empty": {}}"#;
    assert_eq!(
        read(content).unwrap(),
        "s STRUCT(l BIGINT[], t BOOLEAN)|d DATE|mixed JSON|code VARCHAR|f DOUBLE|empty MAP(VARCHAR, JSON)\n\
         {'l': [1, NULL], 't': NULL}|2025-01-31|1|12|nan|NULL\n\
         {'l': NULL, 't': true}|NULL|[\"x\"]|NULL|NULL|{}"
    );
    assert_eq!(read("[1, 2]").unwrap(), "json BIGINT\n1\n2");
    assert_eq!(read("[1, 2]\n[3]").unwrap(), "json BIGINT[]\n[1, 2]\n[3]");
}

#[test]
fn objects_whose_keys_are_data_are_maps() {
    let content: String =
        (0..300).map(|id| format!("{{\"votes\": {{\"user{id}\": {id}}}}}\n")).collect();
    assert!(
        read(&content).unwrap().starts_with("votes MAP(VARCHAR, BIGINT)\n{user0=0}\n{user1=1}")
    );
}

#[test]
fn only_declared_columns_leave_members_out() {
    let padding = "x".repeat(1000);
    let head = format!("{{\"a\": 1, \"b\": \"{padding}\"}}\n").repeat(1100);
    let brief = [("sample_size", number(1))];
    assert_fails(
        show("read_json", head.clone() + "{\"c\": 1}", &brief),
        &["line 1101", "\"c\"", "sample_size"],
    );
    assert_fails(
        show("read_json", head + "{\"a\": 1.5}", &brief),
        &["line 1101", "'1.5'", "BIGINT"],
    );
    let columns = [("columns", Constant::of_types(vec![Field::new("a", DataType::Integer)]))];
    assert_eq!(show("read_json", "{\"A\": \"7\", \"c\": 1}", &columns).unwrap(), "a INTEGER\n7");
}

#[test]
fn malformed_json_names_its_line() {
    assert_fails(read("{\"a\": 1}\n{\"a\" 2}\n"), &["data: line 2", "a colon"]);
    assert_fails(read("[{\"a\": 1},\n{\"a\": 2},"), &["line 2", "the text ends"]);
    assert_fails(read("{\"a\": 01}"), &["line 1", "a value"]);
    assert_fails(read("{\"a\": 1, \"a\": 2}"), &["occurs twice"]);
    assert_fails(read(&"[".repeat(100_000)), &["limit of 100 levels"]);
    let lenient = [("ignore_errors", number(1))];
    assert_eq!(
        show("read_json", "{\"a\": 1}\n{\"a\": \n{\"a\": 3}", &lenient).unwrap(),
        "a BIGINT\n1\n3"
    );
}

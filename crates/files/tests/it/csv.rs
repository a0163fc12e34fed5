//! CSV as people save it.

use thalweg_plan::{Constant, DataType, Field, Result};

use crate::harness::*;

fn read(content: &str) -> Result<String> {
    show("read_csv", content, &[])
}

#[track_caller]
fn check(content: &str, options: Options, expected: &str) {
    assert_eq!(show("read_csv", content, options).as_deref(), Ok(expected), "{content:?}");
}

#[test]
fn every_way_of_saving_gives_the_table_of_the_clean_file() {
    let expected = "id BIGINT|name VARCHAR|price DOUBLE|day DATE\n\
                    1|Doe, J|1234.5|2025-01-31\n2|NULL|-2.25|2025-02-03";
    let clean = "id,name,price,day\n1,\"Doe, J\",1234.5,2025-01-31\n2,,-2.25,2025-02-03\n";
    let dated = |first, second| clean.replace("2025-01-31", first).replace("2025-02-03", second);
    let ways = [
        clean.to_owned(),
        clean.trim_end().to_owned(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n  \n"),
        clean.replace('\n', "\n,,,\n"),
        clean.replace('\n', ",\n"),
        clean.replace("1234.5", "\"1,234.5\"").replace("-2.25", "\u{2212}2.25"),
        format!("\u{feff}{clean}"),
        format!("Sales\n{clean}"),
        format!("Sales, by day\nExported on,2025-03-01\n\n{clean}"),
        format!("Sales,,,\n,,,\n{clean}"),
        dated("31/01/2025", "03/02/2025"),
        dated("1/31/2025", "2/3/2025"),
        dated("31.1.2025", "3.2.2025"),
        dated("2025/01/31", "2025/02/03"),
        dated("31-Jan-25", "3 February 2025"),
        dated("\"Jan 31, 2025\"", "Feb 3 2025"),
        "id, name, price, day\n1, \"Doe, J\", 1234.5, 2025-01-31\n2, , -2.25, 2025-02-03\n".into(),
        "sep=;\nid;name;price;day\n1;Doe, J;1.234,5;31.01.2025\n2;;-2,25;03.02.2025\n".into(),
        "id\tname\tprice\tday\n1\tDoe, J\t1234,5\t2025-01-31\n2\t\t-2,25\t2025-02-03\n".into(),
        "id|name|price|day\n1|Doe, J|1234.5|2025-01-31|\n2||-2.25|2025-02-03|\n".into(),
    ];
    ways.iter().for_each(|content| check(content, &[], expected));
}

#[test]
fn quotes_hold_anything() {
    check(
        "a,b\n\"x\ny\",\"say \"\"hi\"\"\"\n5\" nail,\n",
        &[],
        "a VARCHAR|b VARCHAR\nx\ny|say \"hi\"\n5\" nail|NULL",
    );
    check("a,b\n\"say \\\"hi\\\", twice\",1\n", &[], "a VARCHAR|b BIGINT\nsay \"hi\", twice|1");
    check("a,b\n\"C:\\\",1\n\"D:\\\",2\n", &[], "a VARCHAR|b BIGINT\nC:\\|1\nD:\\|2");
    check("a,b\n'x,y',1\n'z',2\n", &[], "a VARCHAR|b BIGINT\nx,y|1\nz|2");
    assert_fails(read("a,b\n1,2\n3,\"4\n5,6\n"), &["data: line 3", "never closed"]);
    assert_fails(read("a,b\n1,\"2\"3\n"), &["line 2", "follows a closing quote"]);
}

#[test]
fn codes_stay_text() {
    check(
        "zip,phone,version,score,part,list\n01234,+4912,1.2.10,3:2,1_000,\"1,2\"\n",
        &[],
        "zip VARCHAR|phone VARCHAR|version VARCHAR|score VARCHAR|part VARCHAR|list VARCHAR\n\
         01234|+4912|1.2.10|3:2|1_000|1,2",
    );
}

#[test]
fn times_keep_all_that_they_say() {
    check(
        "a,b,c,d\n2025-01-31,2025-01-31T10:00:00+02:00,1/31/2025 12:30 AM,1:05 pm\n\
         2025-01-31 10:00:00.5,2025-01-31 10:00Z,1/31/2025 12:30:01 PM,23:00:00\n",
        &[],
        "a TIMESTAMP|b TIMESTAMP WITH TIME ZONE|c TIMESTAMP|d TIME\n\
         2025-01-31 00:00:00|2025-01-31 08:00:00+00|2025-01-31 00:30:00|13:05:00\n\
         2025-01-31 10:00:00.5|2025-01-31 10:00:00+00|2025-01-31 12:30:01|23:00:00",
    );
}

#[test]
fn a_first_row_is_a_header_unless_it_looks_like_data() {
    check("1,x\n2,y\n", &[], "column0 BIGINT|column1 VARCHAR\n1|x\n2|y");
    check("007,x\n008,y\n", &[], "column0 VARCHAR|column1 VARCHAR\n007|x\n008|y");
    check(",a,A\n0,x,y\n", &[], "column0 BIGINT|a VARCHAR|A_1 VARCHAR\n0|x|y");
    check("no,y\n1,Yes\n", &[], "no BIGINT|y BOOLEAN\n1|true");
    check("x,y\n", &[], "x VARCHAR|y VARCHAR");
    check("", &[], "column0 VARCHAR");
    check("name\nDoe, Jane\nRoe, Ann\n", &[], "name VARCHAR\nDoe, Jane\nRoe, Ann");
    check(
        "note\nred,green\nfine\n1,2\nok\nsoon\n",
        &[],
        "note VARCHAR\nred,green\nfine\n1,2\nok\nsoon",
    );
    check("price\n1,5\n\n2,25\n", &[], "price DOUBLE\n1.5\nNULL\n2.25");
    check(
        "Staff\nfirst,last\nJane,Doe\nAnn,Roe\n",
        &[],
        "first VARCHAR|last VARCHAR\nJane|Doe\nAnn|Roe",
    );
}

#[test]
fn declared_columns_lose_no_row_to_a_guess() {
    let fields = ["first", "last"].map(|name| Field::new(name, DataType::Varchar));
    let columns = [("columns", Constant::of_types(fields.to_vec()))];
    check("Jane,Doe\n", &columns, "first VARCHAR|last VARCHAR\nJane|Doe");
    check("First,Last\nJane,Doe\n", &columns, "first VARCHAR|last VARCHAR\nJane|Doe");
    assert_fails(show("read_csv", "k,v\nx,y\n", &columns), &["k, v", "HEADER false"]);
    let lists = vec![Field::new("l", DataType::list(DataType::Integer))];
    let lists = [("columns", Constant::of_types(lists))];
    check("k\n[1]\n", &lists, "l INTEGER[]\n[1]");
    check("[1]\n[2]\n", &lists, "l INTEGER[]\n[1]\n[2]");
    let price = Field::new("price", DataType::Decimal { precision: 6, scale: 2 });
    let types = [("types", Constant::of_types(vec![price, Field::new("id", DataType::Integer)]))];
    check("id;price\n007;1.234,5\n", &types, "id INTEGER|price DECIMAL(6,2)\n7|1234.50");
}

#[test]
fn what_is_ambiguous_names_the_option_that_settles_it() {
    let dates = "id,day\n1,03/04/2025\n2,05/06/2025\n";
    assert_fails(
        read(dates),
        &["\"day\"", "'03/04/2025'", "dateformat = '%d/%m/%Y' or dateformat = '%m/%d/%Y'"],
    );
    check(
        dates,
        &[("dateformat", text("%m/%d/%Y"))],
        "id BIGINT|day DATE\n1|2025-03-04\n2|2025-05-06",
    );
    check("a,b\n03/04/2025,13/04/2025\n", &[], "a DATE|b DATE\n2025-04-03|2025-04-13");
    assert_fails(read("a;b\nx;1,234\n"), &["'1,234'", "decimal_separator"]);
    check("a;b\nx;1,234\n", &[("decimal_separator", text(","))], "a VARCHAR|b DOUBLE\nx|1.234");
    check("a;b\n0,5;1.234\n", &[], "a DOUBLE|b BIGINT\n0.5|1234");
    check("a;b\n0.5;1.234\n", &[], "a DOUBLE|b DOUBLE\n0.5|1.234");
}

#[test]
fn a_ragged_row_names_its_line() {
    let content = "a,b,c\r\n1,\"x\r\ny\",3\r\n4,5\r\n6,7,8\r\n";
    assert_fails(read(content), &["line 4", "expected 3 fields, but found 2"]);
    assert_fails(read("a,b\nx,y,z\nu,v,w\n"), &["line 2", "found 3"]);
    let content = "a,b\n1,2\n3\n4,5\n";
    check(content, &[("null_padding", number(1))], "a BIGINT|b BIGINT\n1|2\n3|NULL\n4|5");
    check(content, &[("ignore_errors", number(1))], "a BIGINT|b BIGINT\n1|2\n4|5");
}

#[test]
fn a_value_of_another_type_far_down_names_its_line_or_widens_the_column() {
    let rows = 30_000;
    let padding = "x".repeat(50);
    for (odd, widened) in [("2.5", "DOUBLE"), ("007", "VARCHAR")] {
        let content = format!("n,text\n{}{odd},end\n", format!("1,{padding}\n").repeat(rows));
        let outcome = show("read_csv", &content, &[("sample_size", number(10))]);
        assert_fails(outcome, &[&format!("line {}: column \"n\"", rows + 2), odd, "sample_size"]);
        let table = show("read_csv", &content, &[("sample_size", number(-1))]).unwrap();
        assert!(
            table.starts_with(&format!("n {widened}")) && table.ends_with(&format!("{odd}|end"))
        );
    }
}

#[test]
fn files_agree_on_their_columns() {
    let harness = Harness::new();
    harness.write("1.csv", "a,b,c\n1,1.50,\n");
    harness.write("2.csv", "");
    harness.write("3.csv", "B;C;A\nx;2025-01-31;2,5\n");
    let table = harness.show(&harness.open("*.csv").unwrap()).unwrap();
    assert_eq!(table, "a DOUBLE|b VARCHAR|c DATE\n1.0|1.50|NULL\n2.5|x|2025-01-31");
    harness.write("4.csv", "a,d\n3,true\n");
    assert_fails(harness.open("*.csv"), &["4.csv", "no column \"b\"", "union_by_name"]);
}

#[test]
fn another_encoding_is_read_once_it_is_named() {
    let named =
        |content: &[u8], name| show("read_csv", content, &[("encoding", text(name))]).unwrap();
    assert_eq!(named(b"a\ncaf\xe9\n", "latin-1"), "a VARCHAR\ncaf\u{e9}");
    assert_eq!(named(b"\xfe\xff\0a\0\n\0\xe9", "utf-16"), "a VARCHAR\n\u{e9}");
    assert_fails(show("read_csv", b"a,b\n1,caf\xe9\n", &[]), &["line 2", "UTF-8"]);
    assert_fails(show("read_csv", b"\xff\xfea\0,\0b\0\n\0", &[]), &["line 1", "UTF-8"]);
}

#[test]
fn an_unknown_option_is_refused() {
    assert_fails(
        show("read_csv", "a\n", &[("delimter", text(";"))]),
        &["delimter", "\"delimiter\""],
    );
}

#[test]
fn numbers_keep_digits_that_a_float_would_change() {
    check("a\n9007199254740993\n0.5\n", &[], "a DECIMAL(38,1)\n9007199254740993.0\n0.5");
    check("a;b\n-99999999999999,99;x\n", &[], "a DECIMAL(38,2)|b VARCHAR\n-99999999999999.99|x");
    check("a\n0.12345678901234567891\n", &[], "a DECIMAL(38,20)\n0.12345678901234567891");
    check("a\n0.99999999999999999999\n", &[], "a DECIMAL(38,20)\n0.99999999999999999999");
    check("a\n9007199254740993\n1e3\n", &[], "a VARCHAR\n9007199254740993\n1e3");
    check("a,b\n12E345,1e-999\n", &[], "a VARCHAR|b VARCHAR\n12E345|1e-999");
    check(
        "a\n0.30000000000000004\n0.10000000000000000555\n1.000000000000000056e-01\n0.0\n",
        &[],
        "a DOUBLE\n0.30000000000000004\n0.1\n0.1\n0.0",
    );
    let json = show("read_json", "[9007199254740993, 0.5]", &[]).unwrap();
    assert_eq!(json, "json DECIMAL(38,1)\n9007199254740993.0\n0.5");

    let filler = format!("1,{}\n", "x".repeat(1000)).repeat(1500);
    let far_apart = format!("a,b\n9007199254740993,x\n{filler}0.5,x\n");
    assert!(read(&far_apart).unwrap().starts_with("a DECIMAL(38,1)|b VARCHAR\n9007199254740993.0"));
    let late = format!("a,b\n0.5,x\n{filler}9007199254740993,x\n");
    assert_fails(show("read_csv", late, &[("sample_size", number(1))]), &["line 1503"]);

    let harness = Harness::new();
    harness.write("1.csv", "a\n0.5\n");
    harness.write("2.csv", "a\n9007199254740993\n");
    assert_fails(harness.show(&harness.open("*.csv").unwrap()), &["2.csv", "line 2"]);
}

#[test]
fn nanoseconds_are_kept() {
    check(
        "a,b,c,d\n1/31/2025 10:00:00.123456789,2025-01-31 10:00:00.123456000,\
         2025-01-31 10:00:00.1234567Z,10:00:00.1234567\n",
        &[],
        "a TIMESTAMP_NS|b TIMESTAMP|c VARCHAR|d VARCHAR\n2025-01-31 10:00:00.123456789|\
         2025-01-31 10:00:00.123456|2025-01-31 10:00:00.1234567Z|10:00:00.1234567",
    );
    let json = show("read_json", r#"["1969-12-31T23:59:59.9999999"]"#, &[]).unwrap();
    assert_eq!(json, "json TIMESTAMP_NS\n1969-12-31 23:59:59.9999999");
}

#[test]
fn words_alone_are_neither_booleans_nor_floats() {
    check(
        "country,name,paid,ratio\nNO,Nan,NO,Inf\nNO,Inf,YES,0.5\n",
        &[],
        "country VARCHAR|name VARCHAR|paid BOOLEAN|ratio DOUBLE\nNO|Nan|false|inf\nNO|Inf|true|0.5",
    );
}

#[test]
fn years_and_dates_may_name_columns() {
    let expected = "id VARCHAR|2023 BIGINT|2024 BIGINT\nx|1|2";
    check("id,2023,2024\nx,1,2\n", &[], expected);
    check("Sales\nid,2023,2024\nx,1,2\n", &[], expected);
    check("id,2025-01-31\nx,1\n", &[], "id VARCHAR|2025-01-31 BIGINT\nx|1");
    check("x,2023\ny,1999\n", &[], "column0 VARCHAR|column1 BIGINT\nx|2023\ny|1999");
    assert_fails(read("id,2023\nx,1\n"), &["id, 2023", "header = true"]);
    check("id,2023\nx,1\n", &[("header", number(1))], "id VARCHAR|2023 BIGINT\nx|1");
}

#[test]
fn empty_quotes_are_empty_text_unless_all_is_quoted() {
    let table = |rows| format!("a VARCHAR|b BIGINT\n{rows}");
    check("a,b\n\"\",1\n,\"\"\nx,2\n", &[], &table("|1\nNULL|NULL\nx|2"));
    check("a,b\n\"\",\"1\"\n\"x\",\"\"\n", &[], &table("NULL|1\nx|NULL"));
    check("a,b\n\"\",\"1\"\n,\"2\"\n", &[], &table("|1\nNULL|2"));
    check("a,b\n\"\",1\n", &[("allow_quoted_nulls", number(1))], &table("NULL|1"));
    check("a,b\nx,\"\"\n,\"\"\n", &[], "a VARCHAR|b VARCHAR\nx|\nNULL|NULL");
}

#[test]
fn a_comment_hides_the_rest_of_its_line() {
    let comment = [("comment", text("#"))];
    let content = "# by;day,\"\r\na,b\r\n1,x# c,d\r\n  # e\r\n2,\"y#\" #f\r\n#";
    check(content, &comment, "a BIGINT|b VARCHAR\n1|x\n2|y#");
    let long = format!("a\n{}", format!("1\n#,\"{}\n", "x".repeat(1000)).repeat(3001));
    check(&long, &comment, &format!("a BIGINT{}", "\n1".repeat(3001)));
}

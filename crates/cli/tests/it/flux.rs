//! Flux on the command line, and its tools.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Run, printed, run};

/// Two results. The first has a table with a row and an empty one.
const SCRIPT: &str = r#"
import "array"
rows = array.from(rows: [{k: "a,b", _time: 2024-01-01T00:00:00.25Z, v: 1.0}, {k: "c", _time: 1969-12-31, v: 0.00001}])
rows |> group(columns: ["k"]) |> filter(fn: (r) => r.v > 0.5, onEmpty: "keep") |> yield(name: "high")
rows |> min(column: "v") |> keep(columns: ["v"])
"#;

fn flux(options: &[&str]) -> String {
    printed(&[&["--flux", "-c", SCRIPT], options].concat())
}

fn run_in(folder: &Path, files: &[(&str, &str)], arguments: &[&str]) -> Run {
    for (name, text) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
    let output = Command::new(env!("CARGO_BIN_EXE_thalweg"))
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code().unwrap(), out, err }
}

#[test]
fn annotated_csv_keeps_keys_types_and_empty_tables() {
    let heading =
        "#datatype,string,long,string,dateTime:RFC3339,double\n#group,false,false,true,false,false";
    let expected = format!(
        "{heading}\n#default,high,,,,\n,result,table,k,_time,v\n,,0,\"a,b\",2024-01-01T00:00:00.25Z,1\n\n\
         {heading}\n#default,high,1,c,,\n,result,table,k,_time,v\n\n"
    );
    let csv = flux(&["--format=annotated-csv", "--result=high"]);
    assert_eq!(csv, expected.replace('\n', "\r\n"));
    let again = format!("import \"csv\" csv.from(csv: {csv:?}) |> yield(name: \"high\")");
    assert_eq!(printed(&["--flux", "--format=annotated-csv", "-c", &again]), csv);
}

#[test]
fn rows_for_programs_name_their_result_and_table() {
    let rows = [
        r#"{"result":"high","table":0,"k":"a,b","_time":"2024-01-01T00:00:00.25Z","v":1}"#,
        r#"{"result":"_result","table":0,"v":0.00001}"#,
    ];
    assert_eq!(flux(&["--format=json"]), format!("[{}]\n", rows.join(",\n")));
    assert_eq!(flux(&["--format=jsonl"]), rows.join("\n") + "\n");
    assert_eq!(flux(&["--format=csv", "--result=_result"]), "result,table,v\n_result,0,0.00001\n");
}

#[test]
fn each_table_has_a_box_under_its_key() {
    let text = flux(&[]);
    let titles: Vec<_> = text.lines().filter(|line| line.contains(", table ")).collect();
    assert_eq!(titles, ["high, table 0: k=a,b", "high, table 1: k=c", "_result, table 0"]);
    assert!(
        text.ends_with("│       v │\n│   float │\n├─────────┤\n│ 0.00001 │\n└─────────┘\n"),
        "{text}"
    );
}

#[test]
fn results_can_be_listed_and_a_wrong_name_is_an_error() {
    assert_eq!(flux(&["--list-results"]), "high\n_result\n");
    let Run { status, out, err } = run(&["--flux", "-c", SCRIPT, "--result=low"]);
    assert!(status == 1 && out.is_empty() && err.contains("there are: high, _result"), "{err}");
}

#[test]
fn sql_and_flux_share_a_run_and_a_lake() {
    let folder = tempfile::tempdir().unwrap();
    let query = r#"from(bucket: "b") |> range(start: 0) |> keep(columns: ["_value"])"#;
    let files = [("points.lp", "m v=7i 1000\n"), ("query.flux", query)];
    let import = ["x.lake", "--format=csv", "-c", "COPY b FROM 'points.lp'", "-f", "query.flux"];
    for arguments in [&import[..], &["x.lake", "--format=csv", "--flux", "-c", query]] {
        let Run { out, err, .. } = run_in(folder.path(), &files, arguments);
        assert_eq!(out, "result,table,_value\n_result,0,7\n", "{err}");
    }
}

#[test]
fn a_script_imports_the_packages_in_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("lib/ratio/a.flux", "package ratio\nof = (a, b) => a / b"),
        (
            "lib/ratio/b.flux",
            "package ratio\nimport \"math\"\nhalf = (a) => of(a: a, b: int(v: math.e))",
        ),
        ("ring/a.flux", "package ring\nimport \"ring\""),
    ];
    let flux = |script: &str| run_in(folder.path(), &files, &["--flux", "-c", script]);
    assert_eq!(flux("import \"lib/ratio\" ratio.half(a: 8)").out, "4\n");
    for (script, cause) in [
        ("import \"lib/ratio\" ratio.half(a: 8.0)", "argument a: expected int but found float"),
        ("import \"lib/ratio\" ratio.of(a: 1, b: 0)", "lib/ratio/a.flux, line 2: "),
        ("import \"ring\"", "packages import each other"),
        ("import \"../ratio\"", "the package \"../ratio\" is not supported"),
    ] {
        assert!(flux(script).err.contains(cause), "{}", flux(script).err);
    }
    assert_eq!(run_in(folder.path(), &[], &["flux", "check", "lib"]).status, 0);
}

#[test]
fn fmt_prints_checks_and_rewrites() {
    let folder = tempfile::tempdir().unwrap();
    let tool = |arguments: &[&str]| {
        let run = run_in(folder.path(), &[], &[&["flux", "fmt"], arguments].concat());
        (run.status, run.out)
    };
    fs::write(folder.path().join("a.flux"), "x=1").unwrap();
    fs::write(folder.path().join("broken.flux"), "x=(").unwrap();
    assert_eq!(tool(&["a.flux"]), (0, "x = 1\n".into()));
    assert_eq!(tool(&["--check", "a.flux"]), (1, "a.flux\n".into()));
    assert_eq!(tool(&["--write", "."]), (1, String::new()));
    assert_eq!(tool(&["--check", "a.flux"]), (0, String::new()));
    assert_eq!(fs::read_to_string(folder.path().join("broken.flux")).unwrap(), "x=(");
}

#[test]
fn check_places_every_mistake_and_ast_prints_the_tree() {
    let folder = tempfile::tempdir().unwrap();
    let files = [("a.flux", "x = \"é\" + 1\ny = z")];
    let Run { status, out, .. } =
        run_in(folder.path(), &files, &["flux", "check", "--json", "a.flux"]);
    let findings: Vec<serde_json::Value> =
        out.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let places: Vec<_> =
        findings.iter().map(|it| format!("{}:{}", it["line"], it["column"])).collect();
    assert_eq!((status, places.join(" ")), (1, "1:11 2:5".into()));
    let tree: serde_json::Value =
        run_in(folder.path(), &[], &["flux", "ast", "a.flux"]).out.parse().unwrap();
    assert_eq!(tree["body"][1]["node"]["value"]["node"], "z");
}

#[test]
fn test_counts_the_cases_of_all_files() {
    let folder = tempfile::tempdir().unwrap();
    let cases = r#"
        import "array"
        import "testing"
        testcase loads {
            point = {_time: 2024-01-01, _measurement: "m", _field: "f", _value: 1}
            tables = array.from(rows: [point]) |> group(columns: ["_measurement", "_field"])
            testing.diff(got: tables |> testing.load(), want: tables)
        }
        testcase mistyped { 1 + 1.0 }
        testcase tagged { option testing.tags = ["slow"] }"#;
    let files = [("in/a_test.flux", cases), ("broken.flux", "(")];
    for options in [&["flux", "test"][..], &["flux", "test", "--through-bucket"]] {
        let Run { status, out, err } = run_in(folder.path(), &files, options);
        let expected = "FAIL ./in/a_test.flux: mistyped\nskip ./in/a_test.flux: tagged\n1 passed, 2 failed, 1 skipped\n";
        assert_eq!((status, &*out), (1, expected), "{err}");
    }
}

//! The command as a user's script sees it.

mod flux;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use thalweg::arrow::ipc::reader::StreamReader;

const SAMPLE: &str = "FROM (VALUES (1.50, 'a,\"b\"', [1, NULL]), (NULL, '', NULL)) t(n, s, l)";

struct Run {
    status: i32,
    out: String,
    err: String,
}

fn spawn(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_thalweg"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn finish(child: Child) -> Run {
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code().unwrap(), out, err }
}

fn run(arguments: &[&str]) -> Run {
    finish(spawn(arguments))
}

#[track_caller]
fn printed(arguments: &[&str]) -> String {
    let Run { status, out, err } = run(arguments);
    assert_eq!((status, &*err), (0, ""));
    out
}

#[test]
fn csv_tells_null_from_text_that_looks_like_it() {
    let csv = printed(&["--format=csv", "-c", SAMPLE]);
    assert_eq!(csv, "n,s,l\n1.50,\"a,\"\"b\"\"\",\"[1, NULL]\"\n,\"\",\n");
    let bare = printed(&["--format=csv", "--no-header", "--null=-", "-c", "SELECT NULL, '-', ''"]);
    assert_eq!(bare, "-,\"-\",\n");
}

#[test]
fn a_lake_is_whole_in_its_catalog_and_folder_once_the_command_ends() {
    let folder = tempfile::tempdir().unwrap();
    let [lake, moved] = ["shop.lake", "moved.lake"].map(|name| folder.path().join(name));
    let script = "CREATE TABLE t AS SELECT 7; BEGIN; INSERT INTO t FROM range(20)";
    printed(&[lake.to_str().unwrap(), "-c", script]);
    std::fs::rename(lake, &moved).unwrap();
    assert_eq!(printed(&[moved.to_str().unwrap(), "--format=csv", "-c", "FROM t"]), "7\n7\n");
    let files = folder.path().join("shop.lake.files/main/t").read_dir();
    assert_eq!(files.into_iter().flatten().count(), 0);
}

#[test]
fn json_keeps_numbers_and_nesting() {
    let [first, second] =
        [r#"{"n":1.50,"s":"a,\"b\"","l":[1,null]}"#, r#"{"n":null,"s":"","l":null}"#];
    assert_eq!(printed(&["--format=json", "-c", SAMPLE]), format!("[{first},\n{second}]\n"));
    assert_eq!(printed(&["--format=jsonl", "-c", SAMPLE]), format!("{first}\n{second}\n"));
    assert_eq!(printed(&["--format=json", "-c", "FROM range(0)"]), "[]\n");
    let awkward = printed(&["--format=jsonl", "-c", "SELECT 'nan'::DOUBLE AS a, true AS a"]);
    assert_eq!(awkward, "{\"a\":\"nan\",\"a_1\":true}\n");
}

#[test]
fn json_has_only_numbers_that_the_standard_allows() {
    let sql = r#"SELECT -0.5::DECIMAL(1, 1) AS a, [.5::DECIMAL(1, 1)] AS b,
        {'x': ['-inf'::DOUBLE, 'nan'::DOUBLE], 'y': '\"NaN'} AS c"#;
    let json = r#"{"a":-0.5,"b":[0.5],"c":{"x":["-inf","nan"],"y":"\\\"NaN"}}"#;
    assert_eq!(printed(&["--format=jsonl", "-c", sql]).trim_end(), json);
}

#[test]
fn tables_align_wide_text_and_escape_control_characters() {
    let sql = "FROM (VALUES (1, '河流'), (NULL, 'a|' || chr(27))) t(n, s)";
    let table = "\
┌─────────┬──────────┐
│       n │ s        │
│ integer │ varchar  │
├─────────┼──────────┤
│       1 │ 河流     │
│    NULL │ a|\\u{1b} │
└─────────┴──────────┘
";
    assert_eq!(printed(&["-c", sql]), table);
    let markdown = "\
|    n | s         |
|-----:|-----------|
|    1 | 河流      |
| NULL | a\\|\\u{1b} |
";
    assert_eq!(printed(&["--format=markdown", "-c", sql]), markdown);
}

#[test]
fn arrow_is_an_ipc_stream() {
    let output = spawn(&["--format=arrow", "-c", "FROM range(10000)"]).wait_with_output().unwrap();
    let batches = StreamReader::try_new(&output.stdout[..], None).unwrap();
    assert_eq!(batches.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 10_000);
}

#[test]
fn texts_and_files_run_in_the_order_given_and_only_queries_print() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all("\u{feff}INSERT INTO t VALUES (1); SET threads = 1".as_bytes()).unwrap();
    let path = file.path().to_str().unwrap();
    let create = "CREATE TABLE t (a INTEGER)";
    assert_eq!(printed(&["--format=csv", "-c", create, "-f", path, "-c", "FROM t"]), "a\n1\n");
}

#[test]
fn the_first_error_stops_the_run_unless_told_to_keep_going() {
    let script = "SELECT 1; SELEC 2; SELECT 'x'::INTEGER; SELECT 4";
    let stopped = run(&["--format=csv", "--no-header", "-c", script]);
    assert_eq!((stopped.status, &*stopped.out), (1, "1\n"));
    let persevered = run(&["--format=csv", "--no-header", "--keep-going", "--timer", "-c", script]);
    assert_eq!((persevered.status, &*persevered.out), (1, "1\n4\n"));
    let is_time = |line: &&str| line.starts_with("time: ") && line.ends_with(" ms");
    assert_eq!(persevered.err.lines().filter(is_time).count(), 4);
}

#[test]
fn an_error_points_at_its_place_and_suggests_a_name() {
    let Run { err, .. } = run(&["-c", "CREATE TABLE t (depth INTEGER);\nSELECT 'é', dpeth FROM t"]);
    assert!(err.starts_with("Binder Error: "), "{err}");
    assert!(err.contains("2 | SELECT 'é', dpeth FROM t\n  |             ^^^^^\n"), "{err}");
    assert!(err.contains("depth\"?"), "{err}");
}

#[test]
fn an_error_shows_no_password() {
    for (script, shown) in [
        ("ATTACH AS 'user=ann password=sesame'", "password=******'"),
        ("FROM sqlite_scan('user=ann password=sesame', 't')", "must be a local file"),
    ] {
        let Run { err, .. } = run(&["-c", script]);
        assert!(err.contains(shown) && !err.contains("sesame"), "{err}");
    }
}

#[test]
fn what_cannot_be_done_is_refused_by_name() {
    let cases: [(&[&str], &str); 5] = [
        (&["--format=annotated-csv", "-c", "SELECT 1"], "only Flux"),
        (&["worker", "--locality=eu"], "not a tier"),
        (&["-f", "missing.sql"], "missing.sql"),
        (&["--threads=0"], "threads"),
        (&["--memory-limit=lots"], "lots"),
    ];
    for (arguments, named) in cases {
        let Run { status, out, err } = run(arguments);
        assert!(status == 1 && out.is_empty() && err.contains(named), "{arguments:?}: {err}");
    }
}

#[test]
fn standard_input_is_answered_statement_by_statement() {
    let mut child = spawn(&["--format=csv", "--no-header"]);
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut questions = child.stdin.take().unwrap();
    questions.write_all(b"SELECT ';'\n|| 'a';\n").unwrap();
    assert_eq!(answers.next().unwrap().unwrap(), ";a");
    questions.write_all(b"SELECT 2").unwrap();
    drop(questions);
    assert_eq!(answers.next().unwrap().unwrap(), "2");
    assert_eq!(finish(child).status, 0);
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let mut child = spawn(&["--format=csv", "-c", "FROM range(100000000000)"]);
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let Run { status, err, .. } = finish(child);
    assert_eq!((status, &*err), (0, ""));
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_the_run() {
    let script = "SELECT 1; SELECT sum(range % 7) FROM range(100000000000000); SELECT 3";
    let mut child = spawn(&["--format=csv", "--no-header", "--keep-going", "-c", script]);
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 2]).unwrap();
    let signal = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    let Run { status, out, .. } = finish(child);
    assert_eq!((status, &*out), (130, ""));
}

use itertools::Itertools;
use thalweg_flux_syntax::check::analyze;
use thalweg_flux_syntax::library::Library;
use thalweg_flux_syntax::{check, parse};

use crate::{EVERYTHING, located};

fn type_of_last(text: &str) -> String {
    let analysis = analyze(&parse(text).unwrap(), &Library::default());
    assert_eq!(analysis.errors, [], "{text}");
    analysis.signature(analysis.definitions.last().unwrap().ty)
}

#[test]
fn types_are_inferred_as_generally_as_they_can_be() {
    for (text, expected) in [
        ("f = (a, b) => a + b", "(a: A, b: A) => A where A: Addable"),
        ("f = (r) => r.name", "(r: {A with name: B}) => B"),
        ("f = (r) => ({r with z: 0})", "(r: A) => {A with z: int} where A: Record"),
        ("f = (t=<-, g, n=1) => t |> g(n)", "(<-t: A, g: (<-: A, n: B) => C, ?n: B) => C"),
        ("id = (x) => x\nv = {a: id(x: 1), b: id(x: \"\")}", "{a: int, b: string}"),
        ("r = {a: 1}\nv = {r with a: 1.5}", "{a: float}"),
        ("import \"dict\"\nv = dict.insert(dict: [:], key: 1, value: [1h])", "[int: [duration]]"),
        ("v = from(bucket: \"b\") |> map(fn: (r) => ({t: r._time}))", "stream[{t: time}]"),
    ] {
        assert_eq!(type_of_last(text), expected);
    }
}

#[test]
fn valid_scripts_pass() {
    for text in [
        EVERYTHING,
        "from(bucket: \"b\") |> range(start: -1h) |> filter(fn: (r) => r._value > 1 and r.host != \"\")",
        "t = from(bucket: \"b\")\nt |> map(fn: (r) => ({v: r._value + 1}))\nt |> map(fn: (r) => ({v: r._value + \"\"}))",
        "from(bucket: \"b\") |> aggregateWindow(every: 1m, fn: (column, tables=<-) => tables |> max(column))",
        "f = (n=1) => n\nf(n: \"other\")",
        "apply = (f) => f(x: 1)\napply(f: (x, extra=2) => x + extra)",
        "linearBins(start: 0.0, width: 1.0, count: \"first\", count: 2)",
        "testcase late { x + 1 }\nx = 1",
    ] {
        assert_eq!(check(&parse(text).unwrap()), Ok(()), "{text}");
    }
}

#[test]
fn mistakes_are_named_and_placed() {
    let from = |rest: &str| format!("from(bucket: \"b\") |> {rest}");
    for (text, expected) in [
        ("1 + 2.0".into(), "expected int but found float @ 2.0"),
        ("true + false".into(), "bool is not Addable @ true"),
        ("x = y".into(), "undefined identifier y @ y"),
        ("r = {a: 1}\nr.b".into(), "record is missing label b @ b"),
        ("[1, \"a\"]".into(), "expected int but found string @ \"a\""),
        ("if 1 then 2 else 3".into(), "expected bool but found int @ 1"),
        ("f = (n=\"\") => n * 2".into(), "expected int but found string @ \"\""),
        ("f = (g) => g(g: g)".into(), "this value would have to contain itself @ g"),
        ("x = 1\nx()".into(), "expected a function but found int @ x"),
        ("import \"slack\"".into(), "the package \"slack\" is not supported @ \"slack\""),
        ("import \"math\"\nmath.tau".into(), "the package \"math\" has no member tau @ tau"),
        ("mean()".into(), "missing pipe argument @ mean()"),
        (from("limit()"), "missing required argument n @ limit()"),
        (from("limit(m: 1)"), "found unexpected argument m @ m"),
        (from("limit(n: \"1\")"), "argument n: expected int but found string @ \"1\""),
        (from("now()"), "this function has no pipe parameter @ now"),
        (from("map(fn: (r) => ({a: r._field * 2}))"), "string is not Divisible @ r._field"),
        (
            from("filter(fn: (row) => true)"),
            "argument fn: the function needs a parameter named r @ (row) => true",
        ),
    ] {
        assert_eq!(located(&text, &check(&parse(&text).unwrap()).unwrap_err()), expected);
    }
}

#[test]
fn types_that_double_with_each_line_do_not_take_forever() {
    let lines = (1..60).map(|n| format!("f{n} = (x) => f{0}(x: f{0}(x))", n - 1)).join("\n");
    let file = parse(&format!("f0 = (x) => ({{a: x, b: x}})\n{lines}\ny = f59(x: 1)")).unwrap();
    let analysis = analyze(&file, &Library::default());
    assert_eq!(analysis.errors, []);
    assert!(analysis.definitions.iter().all(|it| analysis.signature(it.ty).len() < 10_000));
}

#[test]
fn every_member_of_the_library_has_a_signature_and_a_sentence() {
    let library = Library::standard();
    for path in library.paths() {
        let members = library.package(path).unwrap();
        assert!(members.iter().map(|member| &member.name).all_unique(), "{path}");
        for member in members {
            let declaration = format!("builtin {} : {}", member.name, member.signature);
            assert_eq!(parse(&declaration).map(|file| file.body.len()), Ok(1), "{declaration}");
            assert!(member.doc.ends_with('.'), "{declaration}");
        }
    }
}

use itertools::Itertools;
use thalweg_flux_syntax::ast::*;
use thalweg_flux_syntax::check::analyze;
use thalweg_flux_syntax::library::Library;
use thalweg_flux_syntax::{MAX_DEPTH, is_complete, parse, parse_recovering};

use crate::{EVERYTHING, located};

fn expr(text: &str) -> Expr {
    match parse(text).unwrap().body.remove(0).kind {
        StatementKind::Expr(expr) => expr,
        other => panic!("{other:?}"),
    }
}

/// With parentheses around each operator.
fn shape(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Name(name) => name.to_string(),
        ExprKind::Regex(pattern) => format!("/{pattern}/"),
        ExprKind::Unary { op, operand } => format!("({op} {})", shape(operand)),
        ExprKind::Binary { op, left, right } => format!("({} {op} {})", shape(left), shape(right)),
        ExprKind::Logical { op, operands } => {
            format!("({})", operands.iter().map(shape).join(&format!(" {op} ")))
        }
        ExprKind::Pipe { input, calls } => {
            format!(
                "({} |> {})",
                shape(input),
                calls.iter().map(|it| shape(&it.callee)).join(" |> ")
            )
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn operators_group_by_precedence_and_to_the_left() {
    for (text, expected) in [
        ("a or b and c or d", "(a or (b and c) or d)"),
        ("not a == b + c * d", "(not (a == (b + (c * d))))"),
        ("-a ^ b ^ c", "(((- a) ^ b) ^ c)"),
        ("a - b - (c - d)", "((a - b) - (c - d))"),
        ("a + b |> f() |> g()", "(a + (b |> f |> g))"),
        ("a / b / c =~ /d/", "(((a / b) / c) =~ /d/)"),
    ] {
        assert_eq!(shape(&expr(text)), expected);
    }
}

#[test]
fn literals_have_their_values() {
    for (text, expected) in [
        ("072.50", ExprKind::Float(72.5)),
        ("1y2mo1m0s5µs", ExprKind::Duration(Duration { months: 14, nanos: 60_000_005_000 })),
        ("1970-01-02", ExprKind::Time(86_400_000_000_000)),
        ("1970-01-01T01:00:00.25+01:00", ExprKind::Time(250_000_000)),
        (r#""\xc3\xa9 \${a} $ \" // b""#, ExprKind::String("é ${a} $ \" // b".into())),
        (r"/a\/\d\\/", ExprKind::Regex(r"a/\d\\".into())),
        ("größe_2", ExprKind::Name("größe_2".into())),
    ] {
        assert_eq!(expr(text).kind, expected, "{text}");
    }
}

#[test]
fn durations_print_as_they_parse() {
    for text in ["0ns", "-1y1mo", "2w3d4h5m6s7ms8us9ns"] {
        assert_eq!(text.parse::<Duration>().unwrap().to_string(), text);
    }
    for text in ["", "-", "5", "h", "1.5h", "1h-1m", "300000w"] {
        assert!(text.parse::<Duration>().is_err(), "{text}");
    }
}

#[test]
fn mistakes_are_named_and_placed() {
    for (text, expected) in [
        ("f(1)", "arguments must be named, as in f(name: value) @ 1"),
        ("(a, a) => 1", "there are two parameters named a @ a"),
        ("f(a, b: 2)", "cannot mix implicit and explicit properties @ a"),
        ("x |> mean", "pipe destination must be a function call @ mean"),
        ("(r) => {a: 1}", "a record needs parentheses to be a function's body @ {"),
        ("() => { a = 1 }", "missing return statement in block @ { a = 1 }"),
        ("return 1", "\"return\" is allowed only in a function's block @ return"),
        ("x = 5min", "invalid number or duration \"5min\" @ 5min"),
        ("x = 017", "invalid integer literal \"017\": it has a leading zero @ 017"),
        ("x = 2023-02-29", "there is no such date or time as 2023-02-29 @ 2023-02-29"),
        ("x = \"abc", "this string is never closed @ \""),
        ("x = 'a'", "expected an expression, but found \"'\" @ '"),
        ("x = 1\nimport \"a\"", "imports must come before other statements @ import"),
    ] {
        assert_eq!(located(text, &parse(text).unwrap_err()), expected);
    }
}

#[test]
fn an_unfinished_statement_leaves_the_next_ones_whole() {
    let (file, errors) = parse_recovering("a = f(x: r.\nb = [1,\nc = 3\nd = )\ne = 5");
    let names = file.body.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Assign { name, .. } => Some(&*name.name),
        _ => None,
    });
    assert_eq!(names.collect_vec(), ["a", "b", "c", "d", "e"]);
    assert_eq!(errors.len(), 3, "{errors:?}");
}

#[test]
fn any_piece_of_a_script_can_be_parsed_and_analyzed() {
    for (at, c) in EVERYTHING.char_indices() {
        let (before, after) = (&EVERYTHING[..at], &EVERYTHING[at + c.len_utf8()..]);
        for text in [before, after, &format!("{before}{after}")] {
            let (file, mut errors) = parse_recovering(text);
            errors.extend(analyze(&file, &Library::default()).errors);
            assert!(errors.iter().all(|error| !located(text, error).is_empty()));
        }
    }
}

#[test]
fn nesting_is_limited_but_chains_are_not() {
    let deep = |open: &str, close: &str, n| format!("{}a{}", open.repeat(n), close.repeat(n));
    for (open, close) in
        [("(", ")"), ("[", "]"), ("-", ""), ("", " + a"), ("", ".b"), ("\"${", "}\"")]
    {
        assert!(parse(&deep(open, close, MAX_DEPTH / 2 - 1)).is_ok(), "{open}{close}");
        let error = parse(&deep(open, close, 100_000)).unwrap_err();
        assert!(error.message().contains("limit of 200"), "{error}");
    }
    // Each level is short, but the tree is as deep as all of them together.
    assert!(parse(&deep("(", &format!("{})", " + a".repeat(50)), 50)).is_err());
    for (open, close) in [("", " |> f()"), ("", " or a"), ("if a then a else ", "")] {
        assert!(parse(&deep(open, close, 10_000)).is_ok());
    }
}

#[test]
fn text_is_complete_unless_more_could_mend_it() {
    for text in ["a = 1", "f(a: 1) // why", "a = )", ""] {
        assert!(is_complete(text), "{text}");
    }
    for text in ["a =", "f(a: 1", "a |>\n", "f = () => {\n b = 1", "\"two\nlines"] {
        assert!(!is_complete(text), "{text}");
    }
}

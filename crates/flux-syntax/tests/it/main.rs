mod check;
mod format;
mod parse;

use thalweg_plan::Error;

/// The message, and the text that the error points at.
fn located(text: &str, error: &Error) -> String {
    let span = error.span().expect("every error has a place");
    format!("{} @ {}", error.message(), &text[span.start..span.end])
}

/// Uses every construct of the language.
const EVERYTHING: &str = r#"@edition("2022.1")
package main

import "array"
import s "strings"

option now = () => 2024-05-06T07:08:09.5+02:00
option task = {name: "tidy", every: 1h30m}
builtin pick : (<-all: [A], ?by: (x: A) => bool) => {B with first: A} where A: Numeric

names = ["ü": 1, "b\t\x41": -2]
none = [:]
double = (tables=<-, by=2.0) => tables |> map(fn: (r) => ({r with _value: r._value * by}))
grade = (n) => {
    half = n / 2 % 3 ^ 2
    return if not exists n or half > 1 and n != 4 then "a${half}" else if n <= 0 then "b" else "c"
}

array.from(rows: [{"a b": .5, c: [1][0]}])
    |> filter(fn: (r) => (r["a b"] >= 1.0 or r.c < 1) and s.toUpper(v: "x") =~ /\/X/)
    |> sort(columns: [.c], desc: true)

testcase again extends "base.first" {
    super()
}
"#;

//! The `strings` and `regexp` packages.

use thalweg_plan::{Result, bail};

use super::{kernel, typed};
use crate::arguments::Arguments;
use crate::interpreter::Interpreter;
use crate::library::Member::{self, Function};
use crate::value::Value;

pub const STRINGS: &[(&str, Member)] = &[
    ("compare", kernel!("flux_compare", v: string, t: string)),
    ("containsAny", kernel!("flux_contains_any", v: string, chars: string)),
    ("containsStr", kernel!("contains", v: string, substr: string)),
    ("countStr", kernel!("flux_count_str", v: string, substr: string)),
    ("equalFold", kernel!("flux_equal_fold", v: string, t: string)),
    ("hasPrefix", kernel!("starts_with", v: string, prefix: string)),
    ("hasSuffix", kernel!("ends_with", v: string, suffix: string)),
    ("index", kernel!("flux_index", v: string, substr: string)),
    ("indexAny", kernel!("flux_index_any", v: string, chars: string)),
    ("isDigit", kernel!("flux_is_digit", v: string)),
    ("isLetter", kernel!("flux_is_letter", v: string)),
    ("isLower", kernel!("flux_is_lower", v: string)),
    ("isUpper", kernel!("flux_is_upper", v: string)),
    ("joinStr", Function(join)),
    ("lastIndex", kernel!("flux_last_index", v: string, substr: string)),
    ("lastIndexAny", kernel!("flux_last_index_any", v: string, chars: string)),
    ("repeat", kernel!("repeat", v: string, i: int)),
    ("replace", kernel!("flux_replace", v: string, t: string, u: string, i: int)),
    ("replaceAll", Function(|cx, args| unlimited(cx, "flux_replace", args, &["v", "t", "u"]))),
    ("split", Function(|cx, args| unlimited(cx, "flux_split", args, &["v", "t"]))),
    ("splitAfter", Function(|cx, args| unlimited(cx, "flux_split_after", args, &["v", "t"]))),
    ("splitAfterN", kernel!("flux_split_after", v: string, t: string, i: int)),
    ("splitN", kernel!("flux_split", v: string, t: string, i: int)),
    ("strlen", kernel!("length", v: string)),
    ("substring", kernel!("flux_substring", v: string, start: int, end: int)),
    ("title", kernel!("flux_title", v: string)),
    ("toLower", kernel!("lower", v: string)),
    ("toTitle", kernel!("upper", v: string)),
    ("toUpper", kernel!("upper", v: string)),
    ("trim", kernel!("trim", v: string, cutset: string)),
    ("trimLeft", kernel!("ltrim", v: string, cutset: string)),
    ("trimPrefix", kernel!("flux_trim_prefix", v: string, prefix: string)),
    ("trimRight", kernel!("rtrim", v: string, cutset: string)),
    ("trimSpace", kernel!("flux_trim_space", v: string)),
    ("trimSuffix", kernel!("flux_trim_suffix", v: string, suffix: string)),
];

pub const REGEXP: &[(&str, Member)] = &[
    ("compile", Function(compile)),
    ("findString", kernel!("regexp_extract", v: string, r: regexp)),
    ("findStringIndex", kernel!("flux_match_bounds", v: string, r: regexp)),
    ("getString", Function(pattern)),
    ("matchRegexpString", kernel!("regexp_matches", v: string, r: regexp)),
    ("quoteMeta", kernel!("flux_quote_meta", v: string)),
    ("replaceAllString", kernel!("flux_replace_matches", v: string, r: regexp, t: string)),
    ("splitRegexp", kernel!("flux_split_matches", v: string, r: regexp, i: int)),
];

/// Calls a kernel on these strings, and the count that stands for no limit.
fn unlimited(cx: &Interpreter, kernel: &str, args: &Arguments, names: &[&str]) -> Result<Value> {
    let strings = names.iter().map(|name| typed(args, name, "string"));
    cx.kernel(kernel, &strings.chain([Ok(Value::Int(-1))]).collect::<Result<Vec<_>>>()?)
}

fn join(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let (array, separator) = (typed(args, "arr", "array")?, typed(args, "v", "string")?);
    let Value::Array(items) = &array else {
        return cx.kernel("array_to_string", &[array, separator]);
    };
    if let Some(item) = items.iter().find(|item| item.is_null() || item.type_name() != "string") {
        let found = if item.is_null() { "null" } else { item.type_name() };
        bail!(
            InvalidInput,
            "expected elements of argument \"arr\" to be strings, but found {found}"
        );
    }
    if array.is_known() {
        return cx.kernel("array_to_string", &[array.clone(), separator]);
    }
    let mut pieces = itertools::intersperse(items.iter(), &separator);
    pieces.try_fold(Value::string(""), |text, piece| cx.kernel("||", &[text, piece.clone()]))
}

fn compile(cx: &Interpreter, args: &Arguments) -> Result<Value> {
    let pattern = args.string("v")?;
    cx.with_regex(&pattern, |_| Value::Regexp(pattern.clone()))
}

fn pattern(_: &Interpreter, args: &Arguments) -> Result<Value> {
    match args.required("r")? {
        Value::Regexp(pattern) => Ok(Value::String(pattern)),
        other => Err(other.mismatch("regexp")),
    }
}

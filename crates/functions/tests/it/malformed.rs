//! Text with slips in it gives a value or an error, and never a panic.

use std::sync::Arc;

use thalweg_functions::{Registry, cast_kernel, scalar_kernel};
use thalweg_plan::DataType::{self, *};
use thalweg_plan::{Argument, Field, Functions, Value};
use thalweg_vector::{Batch, Strings, Vector};

/// The text with a few characters dropped, repeated, or replaced by others that mean something.
fn mistyped(random: &mut fastrand::Rng, text: &str) -> String {
    let others: Vec<char> = "09-+:. eé'\"\\[]{}(),=%$*_".chars().collect();
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..chars.len());
        let replacement = match random.u8(..3) {
            0 if chars.len() > 1 => vec![],
            1 => vec![chars[at]; random.usize(2..22)],
            _ => vec![others[random.usize(..others.len())]],
        };
        chars.splice(at..=at, replacement);
    }
    chars.into_iter().collect()
}

#[test]
fn a_cast_of_mistyped_text_gives_a_value_that_prints_or_null() {
    let fields =
        Struct([Field::new("a", Integer), Field::new("b", DataType::list(Varchar))].into());
    let cases = [
        (HugeInt, "-1_70.5e36"),
        (Decimal { precision: 38, scale: 30 }, "1234567.89"),
        (Double, "-1.5e3"),
        (Date, "2024-02-29 (BC)"),
        (Time, "12:30:59.123+01:30"),
        (TimestampNs, "2262-04-11T23:47:16.854"),
        (TimestampTz, "294246-12-31 23:59:59-08"),
        (Interval, "-1.5 millennia 92 hours 9:59:59.9 ago"),
        (Uuid, "{00112233-4455-6677-8899-aabbccddeeff}"),
        (Blob, r"a\x00"),
        (fields, r"{'a': 1, b: ['x\'', NULL]}"),
        (Map(Arc::new(Integer), Arc::new(Json)), r#"{1={"a": [1.0, "\u00e9"]}, 2=NULL}"#),
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for (ty, text) in cases {
        let texts: Strings = (0..3000).map(|_| mistyped(&mut random, text)).collect();
        let run = |from, to, vector| {
            cast_kernel(from, to, true).unwrap().call(&Batch::new(vec![vector], 3000)).unwrap()
        };
        let values = run(&Varchar, &ty, texts.into());
        assert!(values.valid_rows().any() && !values.valid_rows().all(), "{ty}");
        assert_eq!(run(&ty, &Varchar, values.clone()).valid_rows(), values.valid_rows(), "{ty}");
    }
}

#[test]
fn a_mistyped_pattern_or_template_is_used_or_refused() {
    let cases: [(&str, &[&str]); 8] = [
        ("regexp_replace", &["añb 12", r"([[:alpha:]\d]+)\p{L}\Q.\E?{1}", r"\1é"]),
        ("~~~", &["añb", r"[!a-c]*\??"]),
        ("like_escape", &["añb%", "_ñ%$%", "$"]),
        ("strptime", &["2024-060 11pm .5 +01", "%Y-%j %I%p .%f %z"]),
        ("format", &["{0:é^9.2} {{}}", "añb"]),
        ("printf", &["%1$-9.2s %%", "añb"]),
        ("json_extract", &[r#"{"a": [1, {"b": 2}]}"#, r#"$."a"[#-1].b"#]),
        ("json_extract_string", &[r#"{"a": [1, {"b": 2}]}"#, "/a/1/b"]),
    ];
    let mut random = fastrand::Rng::with_seed(8);
    for (name, texts) in cases {
        let mut call = || {
            let slip = random.usize(usize::from(name.starts_with("json"))..texts.len());
            let text = |(at, &text): (usize, &&str)| {
                if at == slip {
                    Value::text(&mistyped(&mut random, text))
                } else {
                    Value::text(text)
                }
            };
            let values: Vec<Value> = texts.iter().enumerate().map(text).collect();
            let argument = |value: &Value| Argument {
                constant: Some(value.clone()),
                ..Argument::of_type(Varchar)
            };
            let arguments: Vec<Argument> = values.iter().map(argument).collect();
            let result = Registry.resolve_scalar(name, &arguments)?.result;
            let columns = values.iter().map(|value| Vector::constant(&Varchar, value, 1));
            scalar_kernel(name, &arguments, &result)?.call(&Batch::new(columns.collect(), 1))
        };
        assert!((0..300).filter(|_| call().is_ok()).count() > 0, "{name}");
    }
}

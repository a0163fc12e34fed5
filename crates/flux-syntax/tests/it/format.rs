use serde_json::Value;
use thalweg_flux_syntax::{Style, format, parse};

use crate::EVERYTHING;

/// The tree without its spans, and the comments.
fn meaning(text: &str) -> (Value, Vec<&str>) {
    fn forget_spans(value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.shift_remove("span");
                members.values_mut().for_each(forget_spans);
            }
            Value::Array(items) => items.iter_mut().for_each(forget_spans),
            _ => {}
        }
    }
    let file = parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let mut tree = serde_json::to_value(&file).unwrap();
    forget_spans(&mut tree);
    (tree, file.comments.iter().map(|span| text[span.start..span.end].trim_end()).collect())
}

/// Also asserts that the meaning stays, and that formatting again changes nothing.
fn formatted(text: &str, style: &Style) -> String {
    let once = format(text, style).unwrap();
    assert_eq!(meaning(&once), meaning(text), "{once}");
    assert_eq!(format(&once, style).unwrap(), once, "{text}");
    once
}

#[test]
fn a_tidy_script_stays_as_it_is() {
    assert_eq!(formatted(EVERYTHING, &Style::default()), EVERYTHING);
}

#[test]
fn stages_and_long_lists_take_a_line_each() {
    let text = "x=from(bucket:\"b\")|>range(start:-1h,)// recent\r\n\n\n// Why.\n|>keep(columns:[\"alpha\",\"beta\",\"gamma\"])\n\n\n\nx|>yield()";
    let expected = r#"x =
    from(bucket: "b")
        |> range(start: -1h) // recent

        // Why.
        |> keep(
            columns: [
                "alpha",
                "beta",
                "gamma",
            ],
        )

x |> yield()
"#;
    let narrow = Style { width: 40, ..Style::default() };
    assert_eq!(formatted(text, &narrow), expected);
    let with_tabs = formatted(text, &Style { uses_tabs: true, ..narrow });
    assert_eq!(with_tabs, expected.replace("    ", "\t"));
}

#[test]
fn a_comment_may_stand_anywhere() {
    let mut tried = 0;
    for (at, _) in EVERYTHING.match_indices(|c: char| !c.is_alphanumeric()) {
        for (comment, width) in [(" // after\n", 100), ("\n\n// alone\n\n", 30)] {
            let text = format!("{}{comment}{}", &EVERYTHING[..at], &EVERYTHING[at..]);
            if parse(&text).is_ok() {
                formatted(&text, &Style { width, ..Style::default() });
                tried += 1;
            }
        }
    }
    assert!(tried > 400);
}

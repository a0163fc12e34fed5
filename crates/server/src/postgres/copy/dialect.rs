//! The options of a copy.

use crate::postgres::failure::{Outcome, code, fail};
use crate::postgres::words::Words;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Text,
    Csv,
    Binary,
}

pub struct Dialect {
    pub layout: Layout,
    pub delimiter: u8,
    pub null: String,
    pub has_header: bool,
    /// These two are for CSV.
    pub quote: u8,
    pub escape: u8,
}

impl Dialect {
    /// Reads options in parentheses, or in the older form without.
    pub fn parse(words: &mut Words) -> Outcome<Dialect> {
        let (mut layout, mut has_header) = (Layout::Text, false);
        let (mut delimiter, mut null, mut quote, mut escape) = (None, None, b'"', None);
        words.eat("WITH");
        let is_listed = words.eat("(");
        while !(words.is_at_end() || is_listed && words.eat(")")) {
            let mut name = words.value()?;
            words.eat("AS");
            if name == "format" {
                name = words.value()?.to_ascii_lowercase();
            }
            match &*name {
                "text" => layout = Layout::Text,
                "csv" => layout = Layout::Csv,
                "binary" => layout = Layout::Binary,
                "delimiter" => delimiter = Some(character(words, &name)?),
                "quote" => quote = character(words, &name)?,
                "escape" => escape = Some(character(words, &name)?),
                "null" if words.is_at_string() => null = Some(words.value()?),
                "header" => has_header = switch(words),
                // It asks only for speed.
                "freeze" => _ = switch(words),
                "encoding" if words.eat_any(&["'UTF8'", "'UTF-8'"]) => {}
                _ => {
                    let message = format!("this use of COPY's option \"{name}\" is not supported");
                    return Err(fail(code::NOT_SUPPORTED, message));
                }
            }
            words.eat(",");
        }
        let (usual_delimiter, usual_null) =
            if layout == Layout::Csv { (b',', "") } else { (b'\t', "\\N") };
        let delimiter = delimiter.unwrap_or(usual_delimiter);
        let is_escape = delimiter.is_ascii_alphanumeric() || b"\\.".contains(&delimiter);
        if if layout == Layout::Csv { delimiter == quote } else { is_escape } {
            let message = format!("COPY's delimiter cannot be {}", char::from(delimiter));
            return Err(fail(code::BAD_PARAMETER, message));
        }
        let (null, escape) = (null.unwrap_or(usual_null.into()), escape.unwrap_or(quote));
        words.finish(Dialect { layout, delimiter, null, has_header, quote, escape })
    }
}

fn character(words: &mut Words, option: &str) -> Outcome<u8> {
    match *words.value()?.as_bytes() {
        [byte] if !matches!(byte, b'\n' | b'\r') => Ok(byte),
        _ => Err(fail(code::BAD_PARAMETER, format!("COPY's {option} must be one ASCII character"))),
    }
}

fn switch(words: &mut Words) -> bool {
    words.eat_any(&["true", "on", "1", "'true'"])
        || !words.eat_any(&["false", "off", "0", "'false'"])
}

//! Scalar functions, by topic.

mod flux;
mod general;
mod json;
mod nested;
mod number;
mod text;
mod time;

pub use flux::compile_regex;
pub use text::join;
pub use time::{DatePart, zone};

use crate::registry::Definition;

pub const TOPICS: &[(&str, &[&[Definition]])] = &[
    ("Numbers", number::TABLES),
    ("Text", text::TABLES),
    ("Dates and times", time::TABLES),
    ("Lists, structs and maps", nested::TABLES),
    ("JSON", json::TABLES),
    ("Any type", &[general::FUNCTIONS]),
    ("Flux", flux::TABLES),
];

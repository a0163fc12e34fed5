//! Scalar functions, by topic.

mod nested;
mod number;
mod text;
mod time;

pub use nested::packed_lists;
pub use time::DatePart;

use crate::registry::Definition;

pub const TOPICS: &[(&str, &[&[Definition]])] =
    &[("Numbers", number::TABLES), ("Text", text::TABLES), ("Dates and times", time::TABLES)];

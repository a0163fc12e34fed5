//! The scalar functions of Flux that no SQL function matches. Their names start with `flux_`.
//!
//! A time is a TIMESTAMP_NS. A duration is two arguments, months and nanoseconds, and a location
//! is two, a zone's name and a further offset in nanoseconds.

mod arithmetic;
mod clock;
mod convert;
mod date;
mod math;
mod strings;
mod window;

use crate::registry::Definition;
use crate::scalar::text::regexp_syntax::{Syntax, compile};

pub const TABLES: &[&[Definition]] = &[
    arithmetic::FUNCTIONS,
    convert::FUNCTIONS,
    math::FUNCTIONS,
    strings::FUNCTIONS,
    date::FUNCTIONS,
    window::FUNCTIONS,
];

/// Compiles a pattern as the kernels do, for those who match outside a plan.
pub fn compile_regex(pattern: &str) -> thalweg_plan::Result<regex::Regex> {
    compile(pattern, "", Syntax::Anywhere)
}

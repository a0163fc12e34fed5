//! Functions of dates, times, timestamps and intervals. The session's time zone is UTC.

mod arithmetic;
mod date_part;
mod extract;
mod intervals;

pub use date_part::DatePart;

use crate::registry::Definition;

pub const TABLES: &[&[Definition]] =
    &[arithmetic::FUNCTIONS, extract::FUNCTIONS, intervals::FUNCTIONS];

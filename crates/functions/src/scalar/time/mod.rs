//! Functions of dates, times, timestamps and intervals. The session's time zone is UTC.

pub mod arithmetic;
mod convert;
mod date_part;
mod extract;
mod format;
mod intervals;
mod strptime;
mod units;
pub mod zone;

pub use date_part::DatePart;

use crate::registry::Definition;

pub const TABLES: &[&[Definition]] = &[
    arithmetic::FUNCTIONS,
    extract::FUNCTIONS,
    units::FUNCTIONS,
    convert::FUNCTIONS,
    intervals::FUNCTIONS,
    format::FUNCTIONS,
    strptime::FUNCTIONS,
    zone::FUNCTIONS,
];

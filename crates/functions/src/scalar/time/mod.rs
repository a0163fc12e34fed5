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
use thalweg_plan::calendar::MICROS_PER_DAY;
use thalweg_vector::{IntRange, Ints, simd};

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

/// Computes `f` of each date, and only once for each day if there are fewer of those than rows.
#[inline]
fn map_days(dates: &Ints, f: impl Fn(i64) -> i64) -> Vec<i64> {
    let days = dates.as_width::<i32>();
    let range = IntRange::measure(&days);
    if range.span() >= days.len() as u128 {
        return days.iter().map(|&days| f(days.into())).collect();
    }
    let first = range.min as i64;
    let table: Vec<i64> = (first..=range.max as i64).map(f).collect();
    days.iter().map(|&days| table[(i64::from(days) - first) as usize]).collect()
}

/// The dates of timestamps.
fn days_of(timestamps: &Ints) -> Ints {
    Ints::measured(simd::map(&timestamps.as_width(), |it: i64| {
        it.div_euclid(MICROS_PER_DAY) as i32
    }))
}

//! Durations, and their text.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use thalweg_plan::{Error, error};

/// Calendar months and nanoseconds. The two never differ in sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Duration {
    pub months: i64,
    pub nanos: i64,
}

const SECOND: i64 = 1_000_000_000;
const MONTH_UNITS: [(&str, i64); 2] = [("y", 12), ("mo", 1)];
const NANO_UNITS: [(&str, i64); 8] = [
    ("w", 7 * 86_400 * SECOND),
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// Reads `1h30m` or `-1mo`.
impl FromStr for Duration {
    type Err = Error;

    fn from_str(text: &str) -> Result<Duration, Error> {
        let invalid = || error!(Conversion, "invalid duration \"{text}\"");
        let too_long = || error!(OutOfRange, "the duration {text} is out of range");
        let (sign, mut rest) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let mut duration = Duration::default();
        loop {
            let (digits, tail) =
                rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).ok_or_else(invalid)?);
            let (unit, tail) =
                tail.split_at(tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len()));
            let unit = if matches!(unit, "µs" | "μs") { "us" } else { unit };
            let size = |units: &[(&str, i64)]| units.iter().find(|u| u.0 == unit).map(|u| u.1);
            let (total, size) = match (size(&MONTH_UNITS), size(&NANO_UNITS)) {
                (Some(size), _) if !digits.is_empty() => (&mut duration.months, size),
                (_, Some(size)) if !digits.is_empty() => (&mut duration.nanos, size),
                _ => return Err(invalid()),
            };
            let amount = digits.parse::<i64>().ok().and_then(|count| count.checked_mul(size));
            *total =
                amount.and_then(|amount| total.checked_add(sign * amount)).ok_or_else(too_long)?;
            if tail.is_empty() {
                return Ok(duration);
            }
            rest = tail;
        }
    }
}

/// Writes the largest units first, as in `1w2d12h`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Duration::default() {
            return f.write_str("0ns");
        }
        if self.months < 0 || self.nanos < 0 {
            f.write_str("-")?;
        }
        for (total, units) in [(self.months, &MONTH_UNITS[..]), (self.nanos, &NANO_UNITS[..])] {
            let mut left = total.unsigned_abs();
            for (unit, size) in units {
                let count = left / size.unsigned_abs();
                left %= size.unsigned_abs();
                if count > 0 {
                    write!(f, "{count}{unit}")?;
                }
            }
        }
        Ok(())
    }
}

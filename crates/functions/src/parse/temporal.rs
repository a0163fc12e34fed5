//! Dates, times and timestamps, year first.

use thalweg_plan::DataType;
use thalweg_plan::calendar::*;

use super::Cursor;
use crate::scalar::zone::Zone;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const NANOS_PER_DAY: i64 = 1000 * MICROS_PER_DAY;

/// Reads a date, or the date of a timestamp.
#[inline]
pub fn date(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(text.trim_ascii());
    match cursor.date() {
        Some(days) => (cursor.is_done() || cursor.time_and_offset().is_some()).then_some(days),
        None => special(text).map(|sign| sign * INFINITE_DATE),
    }
}

/// Reads a time of day, or the time of a timestamp.
pub fn time(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(text.trim_ascii());
    let mut after_date = cursor;
    if after_date.date().is_some() {
        return Some(after_date.time_and_offset()?.0 / 1000 % MICROS_PER_DAY);
    }
    let nanos = cursor.time()?;
    cursor.offset().map(|_| nanos / 1000)
}

/// Reads any of the timestamp types. Only one with a time zone heeds an offset.
#[inline]
pub fn timestamp(text: &[u8], ty: &DataType) -> Option<i64> {
    let mut cursor = Cursor(text.trim_ascii());
    let Some(days) = cursor.date() else {
        return special(text).map(|sign| sign * INFINITE_TIMESTAMP);
    };
    let (nanos, offset) = cursor.time_and_offset()?;
    let local = || days.checked_mul(MICROS_PER_DAY)?.checked_add(nanos / 1000);
    let (per_day, ticks) = match ty {
        DataType::TimestampNs => (NANOS_PER_DAY, nanos),
        DataType::TimestampTz => return offset.to_utc(local()?),
        _ => (MICROS_PER_DAY, nanos / 1000),
    };
    days.checked_mul(per_day)?.checked_add(ticks).filter(|ticks| is_finite_timestamp(*ticks))
}

/// Reads a timestamp as nanoseconds in UTC. One that has no offset is in UTC already.
#[inline]
pub fn utc_nanos(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(text.trim_ascii());
    let days = cursor.date()?;
    let (nanos, offset) = cursor.time_and_offset()?;
    let micros = offset.to_utc(days.checked_mul(MICROS_PER_DAY)?.checked_add(nanos / 1000)?)?;
    micros.checked_mul(1000)?.checked_add(nanos % 1000)
}

/// The sign of an infinity, or zero for the epoch.
fn special(text: &[u8]) -> Option<i64> {
    let words = [("infinity", 1), ("inf", 1), ("-infinity", -1), ("-inf", -1), ("epoch", 0)];
    let is_text = |word: &str| text.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
    words.into_iter().find(|(word, _)| is_text(word)).map(|(_, sign)| sign)
}

impl Cursor<'_> {
    #[inline]
    fn date(&mut self) -> Option<i64> {
        let is_negative = self.eat(b'-');
        let before_year = self.0.len();
        let mut year = self.number(7).filter(|_| before_year - self.0.len() >= 2)?;
        let separator = self.peek().filter(|byte| b"-/\\ ".contains(byte))?;
        self.take(1);
        let month = self.number(2)?;
        self.expect(separator)?;
        let day = self.number(2)?;
        if is_negative {
            year = -year;
        } else if self.eat_word(" (BC)") {
            year = Some(1 - year).filter(|_| year > 0)?;
        }
        CivilDate { year, month, day }.checked_days()
    }

    /// Nanoseconds since midnight.
    #[inline]
    fn time(&mut self) -> Option<i64> {
        let hour = self.number(2)?;
        self.expect(b':')?;
        let minute = self.number(2).filter(|minute| *minute < 60)?;
        let (mut second, mut fraction) = (0, 0);
        if self.eat(b':') {
            second = self.number(2).filter(|second| *second < 60)?;
            if self.eat(b'.') {
                fraction = self.billionths();
            }
        }
        let nanos = ((hour * 60 + minute) * 60 + second) * NANOS_PER_SECOND + fraction;
        (nanos <= NANOS_PER_DAY).then_some(nanos)
    }

    /// Reads all that follows a date.
    #[inline]
    fn time_and_offset(&mut self) -> Option<(i64, Zone)> {
        if self.is_done() {
            return Some((0, Zone::UTC));
        }
        (self.eat(b' ') || self.eat(b'T')).then(|| self.skip_spaces())?;
        Some((self.time()?, self.offset()?))
    }

    /// Reads all that follows a time.
    #[inline]
    fn offset(&mut self) -> Option<Zone> {
        self.skip_spaces();
        match self.0 {
            [] | b"Z" | b"z" => Some(Zone::UTC),
            [b'+' | b'-', ..] => self.numeric_offset().filter(|_| self.is_done()).map(Zone::Fixed),
            name => Zone::named(str::from_utf8(name).ok()?),
        }
    }

    /// Reads `+HH`, `+HHMM` or `+HH:MM:SS` as seconds.
    pub(crate) fn numeric_offset(&mut self) -> Option<i64> {
        self.peek().filter(|sign| b"+-".contains(sign))?;
        let (sign, mut seconds) = (self.sign(), 3600 * self.number(2)?);
        for unit in [60, 1] {
            if self.eat(b':') || self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
                seconds += unit * self.number(2)?;
            }
        }
        Some(sign * seconds)
    }
}

//! Intervals, such as `1 year 2.5 days 03:00:00 ago`.

use thalweg_plan::Interval;
use thalweg_plan::calendar::*;

use super::Cursor;
use crate::exact::divide_rounding;
use crate::scalar::DatePart;

const BILLION: i128 = 1_000_000_000;

pub fn interval(text: &[u8]) -> Option<Interval> {
    let mut cursor = Cursor(text.trim_ascii());
    cursor.eat(b'@');
    let [mut months, mut days, mut micros] = [0_i128; 3];
    let mut is_first = true;
    loop {
        cursor.skip_spaces();
        let is_negated = !is_first && cursor.eat_word("ago");
        if !is_first && cursor.is_done() {
            let sign = if is_negated { -1 } else { 1 };
            return Interval::checked(sign * months, sign * days, sign * micros);
        }
        let sign = i128::from(cursor.sign());
        let whole = i128::from(cursor.number(18).filter(|_| !is_negated)?);
        if cursor.eat(b':') {
            micros += sign * (whole * i128::from(MICROS_PER_HOUR) + minutes_onward(&mut cursor)?);
        } else {
            let fraction = if cursor.eat(b'.') { cursor.billionths().into() } else { 0 };
            cursor.skip_spaces();
            let unit = match cursor.take_while(u8::is_ascii_alphabetic) {
                [] if is_first && cursor.is_done() => DatePart::Second,
                word => DatePart::named(str::from_utf8(word).ok()?)?,
            };
            let [m, d, u] = amount(unit, sign * (whole * BILLION + fraction))?;
            (months, days, micros) = (months + m, days + d, micros.checked_add(u)?);
        }
        is_first = false;
    }
}

fn minutes_onward(cursor: &mut Cursor) -> Option<i128> {
    let mut micros = cursor.number(2).filter(|minutes| *minutes < 60)? * MICROS_PER_MINUTE;
    if cursor.eat(b':') {
        micros += cursor.number(2).filter(|seconds| *seconds < 60)? * MICROS_PER_SECOND;
        if cursor.eat(b'.') {
            micros += cursor.billionths() / 1000;
        }
    }
    Some(micros.into())
}

/// The months, days and microseconds in so many billionths of a unit. A fraction of a month or of a
/// day goes to the next smaller field, and what is left of a year's is dropped.
fn amount(unit: DatePart, billionths: i128) -> Option<[i128; 3]> {
    let length = unit.length()?;
    let months = billionths * i128::from(length.months);
    let spare_days = if length.months < 12 { months % BILLION * 30 } else { 0 };
    let days = billionths * i128::from(length.days);
    let micros =
        billionths * i128::from(length.micros) + days % BILLION * i128::from(MICROS_PER_DAY);
    Some([months / BILLION, (days + spare_days) / BILLION, divide_rounding(micros, BILLION)])
}

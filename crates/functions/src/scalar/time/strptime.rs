//! Reading dates and times in a given format.

use itertools::Itertools;
use thalweg_plan::calendar::*;
use thalweg_plan::{Argument, DataType, Result, Value, bail};

use super::date_part::days_since_monday;
use super::format::{Item, MONTHS, WEEKDAYS, parse_format};
use super::zone::Zone;
use crate::parse::Cursor;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{as_text, rows};

functions! { Scalar:
    /// The time that a text gives in a format, or in the first of several that fits. The result has
    /// a time zone if a format has `%z` or `%Z`, and nanoseconds if one has `%n`.
    "strptime": "VARCHAR, const VARCHAR -> TIMESTAMP; VARCHAR, const VARCHAR[] -> TIMESTAMP",
        can_fail, typed_by(parsed_type) => |call| strptime(call, false);
    /// The same, but NULL if no format fits.
    "try_strptime": "VARCHAR, const VARCHAR -> TIMESTAMP; VARCHAR, const VARCHAR[] -> TIMESTAMP",
        makes_null, typed_by(parsed_type) => |call| strptime(call, true);
}

fn format_texts(formats: Option<&Value>) -> Vec<&str> {
    match formats {
        Some(Value::List(formats)) => formats.iter().filter_map(Value::as_str).collect(),
        format => format.and_then(Value::as_str).into_iter().collect(),
    }
}

fn parsed_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    for format in format_texts(arguments[1].constant.as_ref()) {
        for item in parse_format(format)? {
            match item {
                Item::Field('z' | 'Z', _) => typed.result = DataType::TimestampTz,
                Item::Field('n', _) if typed.result == DataType::Timestamp => {
                    typed.result = DataType::TimestampNs
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn strptime(call: &Call, lenient: bool) -> Result<Kernel> {
    let texts = format_texts(call.constant(1));
    let formats: Vec<Vec<Item>> = texts.iter().map(|format| parse_format(format)).try_collect()?;
    let (shown, in_nanos) = (texts.join("' or '"), *call.result == DataType::TimestampNs);
    rows!(|text: &[u8]| {
        let time = formats.iter().find_map(|items| read(text, items)?.to_ticks(in_nanos));
        if time.is_none() && !lenient {
            bail!(InvalidInput, "'{}' is not a time in the format '{shown}'", as_text(text));
        }
        time
    })
}

#[derive(Default)]
struct Fields {
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    /// The week's number, and the letter of the field that gave it.
    week: Option<(i64, char)>,
    days_since_monday: Option<i64>,
    hour: i64,
    is_afternoon: Option<bool>,
    /// Since the start of the hour.
    nanos: i64,
    zone: Option<Zone>,
}

fn read(text: &[u8], items: &[Item]) -> Option<Fields> {
    let (mut cursor, mut fields) = (Cursor(text.trim_ascii()), Fields::default());
    for (at, &item) in items.iter().enumerate() {
        match item {
            Item::Literal(space) if space.is_ascii_whitespace() => {
                let follows_space = at > 0 && items[at - 1] == item;
                let is_at_an_end = at == 0 || cursor.is_done();
                let spaces = cursor.take_while(u8::is_ascii_whitespace);
                (follows_space || is_at_an_end || !spaces.is_empty()).then_some(())?;
            }
            Item::Literal(literal) => {
                cursor.0 = cursor.0.strip_prefix(literal.encode_utf8(&mut [0; 4]).as_bytes())?
            }
            Item::Field(letter, _) => fields.read(&mut cursor, letter)?,
        }
    }
    cursor.is_done().then_some(fields)
}

impl Fields {
    fn read(&mut self, cursor: &mut Cursor, letter: char) -> Option<()> {
        const NANOS_PER_SECOND: i64 = 1_000_000_000;
        let mut number =
            |digits, least, most| cursor.number(digits).filter(|it| (least..=most).contains(it));
        match letter {
            'Y' | 'G' => self.year = Some(number(4, 0, 9999)?),
            'y' => self.year = Some(1969 + (number(2, 0, 99)? + 31) % 100),
            'm' => self.month = Some(number(2, 1, 12)?),
            'd' => self.day = Some(number(2, 1, 31)?),
            'j' => self.day_of_year = Some(number(3, 1, 366)?),
            'U' | 'W' | 'V' => self.week = Some((number(2, 0, 53)?, letter)),
            'w' => self.days_since_monday = Some((number(1, 0, 6)? + 6) % 7),
            'u' => self.days_since_monday = Some(number(1, 1, 7)? - 1),
            'H' => self.hour = number(2, 0, 23)?,
            'I' => self.hour = number(2, 1, 12)?,
            'M' => self.nanos += number(2, 0, 59)? * 60 * NANOS_PER_SECOND,
            'S' => self.nanos += number(2, 0, 59)? * NANOS_PER_SECOND,
            'g' | 'f' | 'n' => {
                let most = if letter == 'g' {
                    3
                } else if letter == 'f' {
                    6
                } else {
                    9
                };
                let count = cursor.0.iter().take(most).take_while(|it| it.is_ascii_digit()).count();
                self.nanos += cursor.number(most)? * 10_i64.pow(9 - count as u32);
            }
            'p' => self.is_afternoon = Some(name(cursor, &["AM", "PM"], false)? == 1),
            'a' | 'A' => {
                self.days_since_monday = Some((name(cursor, &WEEKDAYS, letter == 'a')? + 6) % 7)
            }
            'b' | 'h' | 'B' => self.month = Some(name(cursor, &MONTHS, letter != 'B')? + 1),
            'z' if cursor.eat(b'Z') => {}
            'z' => self.zone = Some(Zone::Fixed(cursor.numeric_offset()?)),
            _ => {
                self.zone =
                    Some(Zone::named(as_text(cursor.take_while(|it| !it.is_ascii_whitespace())))?)
            }
        }
        Some(())
    }

    fn to_ticks(&self, in_nanos: bool) -> Option<i64> {
        let hour = match self.is_afternoon {
            Some(_) if self.hour > 12 => return None,
            Some(is_afternoon) => self.hour % 12 + 12 * i64::from(is_afternoon),
            None => self.hour,
        };
        let local = self.days()? * MICROS_PER_DAY + hour * MICROS_PER_HOUR + self.nanos / 1000;
        let micros = self.zone.map_or(Some(local), |zone| zone.to_utc(local))?;
        if in_nanos {
            micros.checked_mul(1000)?.checked_add(self.nanos % 1000)
        } else {
            Some(micros)
        }
    }

    fn days(&self) -> Option<i64> {
        let (year, month, day) =
            (self.year.unwrap_or(1900), self.month.unwrap_or(1), self.day.unwrap_or(1));
        let date = CivilDate { year, month, day }.checked_days()?;
        match (self.month.or(self.day), self.day_of_year, self.week) {
            (None, Some(day_of_year), _) => Some(date + day_of_year - 1),
            (None, None, Some((week, letter))) => {
                // The first week is the one that holds this day.
                let anchor = date + if letter == 'V' { 3 } else { 6 };
                let since_start = |since_monday| (since_monday + i64::from(letter == 'U')) % 7;
                let start = anchor - since_start(days_since_monday(anchor)) + 7 * (week - 1);
                Some(start + self.days_since_monday.map_or(0, since_start))
            }
            _ => Some(date),
        }
    }
}

/// The position of the name that comes next, whole or in three letters.
fn name(cursor: &mut Cursor, names: &[&str], is_short: bool) -> Option<i64> {
    names
        .iter()
        .position(|name| cursor.eat_word(if is_short { &name[..3] } else { name }))
        .map(|at| at as i64)
}

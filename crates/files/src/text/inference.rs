//! Finding a column's type, and the way it is spelled, from its text.
//!
//! Every reading is a candidate until a value rules it out. Where those that are left disagree,
//! the other columns may settle it. If they do not, the user must.

use thalweg_plan::{DataType, Error, Result, error};
use thalweg_vector::Vector;

use super::dates::Order;
use super::numbers::{self, DECIMAL_DIGITS};
use super::reading::Spelling;
use super::{Notation, Reading};
use crate::options::Options;

/// For numbers that a float would change. Its scale grows with those that are seen.
const EXACT: DataType = DataType::Decimal { precision: DECIMAL_DIGITS, scale: 0 };
/// Values that are also names and codes, such as Norway's. Alone, they show no type.
const WORDS: [&str; 4] = ["no", "nan", "inf", "infinity"];

/// What the user said of how values are spelled.
#[derive(Clone, Debug, Default)]
pub(crate) struct Conventions {
    pub notation: Option<Notation>,
    /// Patterns for dates and for timestamps.
    patterns: Vec<Reading>,
    to_utc: bool,
    exact_integers: bool,
}

impl Conventions {
    pub fn parse(options: &mut Options) -> Result<Conventions> {
        let mut patterns = Vec::new();
        let names = [
            (DataType::Date, ["dateformat", "date_format"]),
            (DataType::Timestamp, ["timestampformat", "timestamp_format"]),
        ];
        for (ty, names) in names {
            if let Some(pattern) = options.text(&names)? {
                let ty = match pattern {
                    _ if pattern.to_lowercase().contains("%z") => DataType::TimestampTz,
                    _ if pattern.contains("%n") => DataType::TimestampNs,
                    _ => ty,
                };
                patterns.push(Reading { ty, spelling: Spelling::Pattern(pattern.into()) });
            }
        }
        Ok(Conventions {
            notation: None,
            patterns,
            to_utc: options.is_on("to_utc")?,
            exact_integers: options.is_on("exact_integers")?,
        })
    }

    /// How to read a type that the user declared, with no sample to go by.
    pub fn reading(&self, ty: &DataType) -> Reading {
        let suits = |pattern: &&Reading| {
            pattern.ty == *ty || (is_timestamp(&pattern.ty) && is_timestamp(ty))
        };
        let spelling = match (self.patterns.iter().find(suits), self.notation) {
            (Some(pattern), _) => pattern.spelling.clone(),
            (_, Some(Notation::Comma)) if ty.is_numeric() => Spelling::Number(Notation::Comma),
            _ if self.to_utc && *ty == DataType::TimestampNs => Spelling::Utc,
            _ if self.exact_integers && ty.is_integer() => Spelling::Whole,
            _ => Spelling::Cast,
        };
        Reading::declared(ty, spelling)
    }
}

/// The readings that fit all values of a column so far, the preferred first.
#[derive(Clone, Debug)]
pub(crate) struct Inference {
    candidates: Vec<Reading>,
    /// A value, to show in a message. `None` while all are NULL.
    example: Option<Vec<u8>>,
    /// Whether all values may be mere [`WORDS`].
    may_be_words: bool,
}

/// The ways of writing that the unambiguous columns of some files show.
#[derive(Default)]
pub(crate) struct Evidence(Vec<Spelling>);

impl Inference {
    /// Any type may be written as text, as in CSV.
    pub fn of_any_type(conventions: &Conventions, allows_decimal_comma: bool) -> Inference {
        use {DataType::*, Notation::*};
        let is_allowed = |(_, notation): &(DataType, Notation)| match conventions.notation {
            Some(Comma) => *notation == Comma,
            Some(_) => *notation != Comma,
            None => *notation != Comma || allows_decimal_comma,
        };
        let numbers = [
            (BigInt, Plain),
            (HugeInt, Plain),
            (Double, Plain),
            (EXACT, Plain),
            (BigInt, Point),
            (Double, Point),
            (EXACT, Point),
            (BigInt, Comma),
            (Double, Comma),
            (EXACT, Comma),
        ];
        let numbers = numbers.into_iter().filter(is_allowed);
        let mut inference = Inference::of_moments(conventions);
        let after_patterns = conventions.patterns.len();
        let readings =
            numbers.map(|(ty, notation)| Reading { ty, spelling: Spelling::Number(notation) });
        inference.candidates.splice(after_patterns..after_patterns, readings);
        inference.candidates.push(Reading { ty: Boolean, spelling: Spelling::Truth });
        inference
    }

    /// Text that is neither a number nor a boolean, as in JSON.
    pub fn of_strings(conventions: &Conventions) -> Inference {
        let mut inference = Inference::of_moments(conventions);
        inference.candidates.push(Reading { ty: DataType::Uuid, spelling: Spelling::Uuid });
        inference
    }

    /// The numbers and booleans of JSON.
    pub fn of_literals() -> Inference {
        let numbers = [DataType::BigInt, DataType::HugeInt, DataType::Double, EXACT];
        let mut candidates =
            numbers.map(|ty| Reading { ty, spelling: Spelling::Number(Notation::Plain) }).to_vec();
        candidates.push(Reading { ty: DataType::Boolean, spelling: Spelling::Truth });
        Inference { candidates, example: None, may_be_words: false }
    }

    fn of_moments(conventions: &Conventions) -> Inference {
        let mut candidates = conventions.patterns.clone();
        for order in [Order::Year, Order::Day, Order::Month] {
            let types =
                [DataType::Date, DataType::Timestamp, DataType::TimestampTz, DataType::TimestampNs];
            candidates.extend(types.map(|ty| Reading { ty, spelling: Spelling::Calendar(order) }));
        }
        candidates.push(Reading { ty: DataType::Time, spelling: Spelling::Clock });
        Inference { candidates, example: None, may_be_words: true }
    }

    pub fn observe(&mut self, text: &Vector) -> Result<()> {
        let text = text.take(&text.valid_rows().rows());
        if text.is_empty() {
            return Ok(());
        }
        self.example.get_or_insert_with(|| text.strings().get(0).trim_ascii().to_vec());
        let strings = text.strings();
        let values = || (0..text.len()).map(|row| strings.get(row).trim_ascii());
        self.may_be_words = self.may_be_words && values().all(is_word);
        let is_short = values().all(|value| value.len() <= f64::DIGITS as usize);
        let mut fitting: Vec<Reading> = Vec::new();
        for mut candidate in std::mem::take(&mut self.candidates) {
            if let DataType::Decimal { scale, .. } = &mut candidate.ty
                && !fitting.first().is_some_and(is_plain_integer)
            {
                let is_comma = candidate.spelling == Spelling::Number(Notation::Comma);
                let mark = if is_comma { b',' } else { b'.' };
                let scales = values().map(|value| numbers::scale(value, mark));
                *scale = scales.fold((*scale).into(), usize::max).min(DECIMAL_DIGITS.into()) as u8;
            }
            if fitting.iter().any(|narrower| implies(narrower, &candidate, is_short))
                || candidate.reads_all(&text)?
            {
                fitting.push(candidate);
            }
        }
        self.candidates = fitting;
        Ok(())
    }

    pub fn has_values(&self) -> bool {
        self.example.is_some()
    }

    /// Whether there are values, and they are more than text.
    pub fn is_typed(&self) -> bool {
        self.has_values() && !self.may_be_words && !self.candidates.is_empty()
    }

    pub fn is_numeric(&self) -> bool {
        self.is_typed() && self.candidates[0].ty.is_numeric()
    }

    /// Whether readings are left that give different values, and none is that of a clean file.
    pub fn is_ambiguous(&self) -> bool {
        let rivals = self.rivals();
        rivals.len() > 1 && rivals[0].spelling != Spelling::Number(Notation::Plain)
    }

    /// The best reading, for the `declared` type if there is one.
    pub fn conclude(&self, declared: Option<&DataType>, evidence: &Evidence) -> Result<Reading> {
        let suits = |reading: &&Reading| {
            declared.is_none_or(|ty| match reading.spelling {
                Spelling::Number(_) => ty.is_numeric(),
                _ if reading.ty == DataType::Date => reading.ty == *ty || is_timestamp(ty),
                _ => reading.ty == *ty || (is_timestamp(&reading.ty) && is_timestamp(ty)),
            })
        };
        let mut rivals = self.rivals();
        rivals.retain(suits);
        let shown = |reading: &&Reading| evidence.0.contains(&habit(&reading.spelling));
        let best =
            match (&rivals[..], &rivals.iter().copied().filter(shown).collect::<Vec<_>>()[..]) {
                ([], _) => {
                    return Ok(declared.map_or(Reading::TEXT, |ty| Reading::cast(ty.clone())));
                }
                ([only], _) | (_, [only]) => *only,
                // With nothing against it, `1.234` is what it is in a clean file.
                ([first, ..], []) if first.spelling == Spelling::Number(Notation::Plain) => *first,
                _ => return Err(self.ambiguity(&rivals)),
            };
        let is_iso = self.example.as_ref().is_some_and(|date| date.get(4) == Some(&b'-'));
        Ok(match (declared, &best.spelling) {
            (None, _) => best.clone(),
            (Some(ty), Spelling::Number(Notation::Plain) | Spelling::Truth | Spelling::Uuid) => {
                Reading::cast(ty.clone())
            }
            (Some(ty), Spelling::Calendar(_)) if is_iso => Reading::cast(ty.clone()),
            (Some(ty), spelling) => Reading::declared(ty, spelling.clone()),
        })
    }

    /// The best reading of each way of writing, where those give different values.
    fn rivals(&self) -> Vec<&Reading> {
        let Some(best) = self.candidates.first().filter(|_| self.is_typed()) else {
            return vec![];
        };
        let is_settled = match best.spelling {
            Spelling::Number(Notation::Plain) => best.ty.is_integer(),
            Spelling::Number(_) | Spelling::Calendar(_) => false,
            _ => true,
        };
        let mut rivals = vec![best];
        for candidate in self.candidates.iter().filter(|_| !is_settled) {
            if rivals.iter().all(|rival| habit(&rival.spelling) != habit(&candidate.spelling)) {
                rivals.push(candidate);
            }
        }
        // Without a point or a comma, as in `1'000`, the decimal mark makes no difference.
        let has_mark = |number: &Vec<u8>| number.iter().any(|byte| b".,".contains(byte));
        if rivals.iter().all(|rival| rival.ty == DataType::BigInt)
            && !self.example.as_ref().is_some_and(has_mark)
        {
            rivals.truncate(1);
        }
        rivals
    }

    fn ambiguity(&self, rivals: &[&Reading]) -> Error {
        let example = self.example.as_deref().unwrap_or_default();
        let shown = String::from_utf8_lossy(example);
        let option = |reading: &&Reading| match (&reading.spelling, &reading.ty) {
            (Spelling::Calendar(order), DataType::Date) => {
                format!("dateformat = '{}'", order.pattern(example))
            }
            (Spelling::Calendar(order), _) => {
                let seconds = if shown.matches(':').count() > 1 { ":%S" } else { "" };
                let (hour, half) =
                    if shown.ends_with(['m', 'M']) { ("%I", " %p") } else { ("%H", "") };
                format!("timestampformat = '{} {hour}:%M{seconds}{half}'", order.pattern(example))
            }
            (Spelling::Number(Notation::Comma), _) => "decimal_separator = ','".into(),
            _ => "decimal_separator = '.'".into(),
        };
        let doubt = match rivals[0].spelling {
            Spelling::Calendar(_) => "which part is the day",
            _ => "which mark is the decimal one",
        };
        error!(InvalidInput, "values such as '{shown}' are ambiguous: none shows {doubt}")
            .with_hint(format!(
                "pass {}",
                rivals.iter().map(option).collect::<Vec<_>>().join(" or ")
            ))
    }
}

impl Evidence {
    pub fn of<'a>(columns: impl IntoIterator<Item = &'a Inference>) -> Evidence {
        let mut evidence = Evidence::default();
        for column in columns {
            // Integers, ISO dates and named months are written so everywhere, and tell nothing.
            if let [only] = column.rivals()[..]
                && !is_plain_integer(only)
                && only.spelling != Spelling::Calendar(Order::Year)
                && !column.example.iter().flatten().take(5).any(u8::is_ascii_alphabetic)
                && !evidence.0.contains(&habit(&only.spelling))
            {
                evidence.0.push(habit(&only.spelling));
            }
        }
        evidence
    }
}

/// The spelling, less what does not change a value.
fn habit(spelling: &Spelling) -> Spelling {
    match spelling {
        Spelling::Number(Notation::Plain) => Spelling::Number(Notation::Point),
        other => other.clone(),
    }
}

fn is_timestamp(ty: &DataType) -> bool {
    matches!(ty, DataType::Timestamp | DataType::TimestampTz | DataType::TimestampNs)
}

fn is_plain_integer(reading: &Reading) -> bool {
    reading.spelling == Spelling::Number(Notation::Plain) && reading.ty.is_integer()
}

fn is_word(value: &[u8]) -> bool {
    value != b"NaN" && WORDS.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether `wider`, a later candidate, is sure to read all that `narrower` does. `is_short` says
/// that no value has more digits than a float keeps.
fn implies(narrower: &Reading, wider: &Reading, is_short: bool) -> bool {
    match (&narrower.spelling, &wider.spelling) {
        (Spelling::Number(Notation::Plain), Spelling::Number(notation)) => match narrower.ty {
            DataType::BigInt => is_short || wider.ty.is_integer(),
            _ => narrower.ty == wider.ty && *notation != Notation::Comma,
        },
        // Nanoseconds span fewer years than microseconds.
        (Spelling::Calendar(a), Spelling::Calendar(b)) => {
            a == b && wider.ty != DataType::TimestampNs
        }
        _ => false,
    }
}

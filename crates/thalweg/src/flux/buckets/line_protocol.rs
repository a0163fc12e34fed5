//! Reads InfluxDB's line protocol: `measurement,tag=value field=value,field=value time`.

use std::borrow::Cow;
use std::io::{BufRead, Read};
use std::str::FromStr;

use foldhash::HashMap;
use thalweg_plan::{DataType, Error, Result, bail, error};

use super::points::{FieldValue, Points, SeriesId};

/// The longest line, with those that its strings run on to.
const MOST_LINE_BYTES: usize = 64 << 20;

/// The unit of the times in line protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    #[default]
    Nanoseconds = 1,
    Microseconds = 1_000,
    Milliseconds = 1_000_000,
    Seconds = 1_000_000_000,
}

/// Reads `ns`, `us`, `ms` or `s`.
impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Precision> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "ns" | "n" => Precision::Nanoseconds,
            "us" | "u" => Precision::Microseconds,
            "ms" => Precision::Milliseconds,
            "s" => Precision::Seconds,
            _ => bail!(InvalidInput, "the precision must be ns, us, ms or s, not \"{text}\""),
        })
    }
}

pub struct Reader<R> {
    lines: R,
    precision: Precision,
    /// The time of a line that gives none.
    now: i64,
    export: Export,
    /// How many lines have been read, and how many of them were points.
    number: u64,
    count: u64,
}

/// What the comments of an export from InfluxDB 1 say about the lines that follow them.
#[derive(Default)]
struct Export {
    is_in_ddl: bool,
    database: String,
    policy: String,
    /// The only `database` or `database/policy` to read.
    wanted: Option<String>,
    /// The one that points have come from.
    read: Option<String>,
}

impl<R: BufRead> Reader<R> {
    pub fn new(lines: R, precision: Precision, now: i64, wanted: Option<String>) -> Reader<R> {
        Reader {
            lines,
            precision,
            now,
            export: Export { wanted, ..Export::default() },
            number: 0,
            count: 0,
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Reads until `points` is full, or else to the end, which it then says.
    pub fn read(&mut self, points: &mut Points) -> Result<bool> {
        const BYTES_BETWEEN_CHECKS: usize = 64 << 10;
        let (mut known, mut line, mut unchecked) = (HashMap::default(), Vec::new(), 0);
        while unchecked < BYTES_BETWEEN_CHECKS || !points.is_full()? {
            unchecked %= BYTES_BETWEEN_CHECKS;
            line.clear();
            let number = self.number + 1;
            let placed = |error: Error| error.within(format_args!("line {number}"));
            if !self.extend(&mut line).map_err(placed)? {
                return self.export.finish().map(|()| true);
            }
            self.take(&mut line, &mut known, points).map_err(placed)?;
            unchecked += line.len();
        }
        Ok(false)
    }

    /// Appends the next line, if there is one.
    fn extend(&mut self, line: &mut Vec<u8>) -> Result<bool> {
        let room = (MOST_LINE_BYTES + 1 - line.len()) as u64;
        let read = (&mut self.lines).take(room).read_until(b'\n', line);
        let length = read.map_err(|cause| error!(Io, "{cause}"))?;
        if line.len() > MOST_LINE_BYTES {
            bail!(InvalidInput, "the line is longer than {} MiB", MOST_LINE_BYTES >> 20);
        }
        self.number += 1;
        Ok(length > 0)
    }

    fn take(
        &mut self,
        line: &mut Vec<u8>,
        known: &mut HashMap<Box<str>, SeriesId>,
        points: &mut Points,
    ) -> Result<()> {
        // A string may hold line breaks.
        let mut is_open = ends_in_string(line);
        while is_open {
            let start = line.len();
            if !self.extend(line)? {
                bail!(InvalidInput, "a string is never closed");
            }
            is_open = is_still_open(&line[start..], true);
        }
        let text =
            str::from_utf8(line).map_err(|_| error!(InvalidInput, "the text is not UTF-8"))?;
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if let Some(comment) = text.strip_prefix('#') {
            self.export.note(comment.trim());
            return Ok(());
        }
        if text.is_empty() || !self.export.admits()? {
            return Ok(());
        }

        let (key, rest) = text.split_at(unescaped(text.as_bytes(), b' ').unwrap_or(text.len()));
        let series = match known.get(key) {
            Some(series) => *series,
            None => *known.entry(key.into()).or_insert(series(key, points)?),
        };
        // The time comes last, and unlike a field has neither an equals sign nor a closing quote.
        let (mut fields, time) = match rest.trim_ascii_start().rsplit_once(' ') {
            Some((fields, time)) if !time.contains(['=', '"']) => {
                (fields.trim_ascii_end(), self.time(time)?)
            }
            _ => (rest.trim_ascii_start(), self.now),
        };
        loop {
            fields = field(fields, series, time, points)?;
            match fields.strip_prefix(',') {
                Some(more) => fields = more,
                None if fields.is_empty() => break,
                None => bail!(InvalidInput, "expected a comma or a time after the string"),
            }
        }
        self.count += 1;
        Ok(())
    }

    fn time(&self, text: &str) -> Result<i64> {
        let count: i64 =
            text.parse().map_err(|_| error!(InvalidInput, "invalid time \"{}\"", excerpt(text)))?;
        // The greatest and the least stand for infinity.
        let nanos = count
            .checked_mul(self.precision as i64)
            .filter(|it| it.unsigned_abs() < i64::MAX as u64);
        nanos.ok_or_else(|| {
            error!(OutOfRange, "the time {text} is out of range")
                .with_hint("is the precision right?")
        })
    }
}

impl Export {
    fn note(&mut self, comment: &str) {
        match comment.split_once(':').unwrap_or((comment, "")) {
            (section @ ("DDL" | "DML"), "") => self.is_in_ddl = section == "DDL",
            ("CONTEXT-DATABASE", name) => self.database = name.trim().into(),
            ("CONTEXT-RETENTION-POLICY", name) => self.policy = name.trim().into(),
            _ => {}
        }
    }

    /// Whether the next line is a point to read. Two databases could overwrite each other's points.
    fn admits(&mut self) -> Result<bool> {
        let is_current = |name: &str| name.split_once('/') == Some((&self.database, &self.policy));
        if self.is_in_ddl
            || self.wanted.as_ref().is_some_and(|it| *it != self.database && !is_current(it))
        {
            return Ok(false);
        }
        let current = || format!("{}/{}", self.database, self.policy);
        match &self.read {
            None => self.read = Some(current()),
            Some(read) if is_current(read) => {}
            Some(read) => {
                let error =
                    error!(InvalidInput, "the export has points of both {read} and {}", current());
                return Err(error
                    .with_hint(format!("choose one for each bucket, as in (DATABASE '{read}')")));
            }
        }
        Ok(true)
    }

    fn finish(&self) -> Result<()> {
        match (&self.wanted, &self.read) {
            (Some(wanted), None) => bail!(InvalidInput, "the export has no points of {wanted}"),
            _ => Ok(()),
        }
    }
}

/// The first `mark` that has no backslash before it.
fn unescaped(text: &[u8], mark: u8) -> Option<usize> {
    memchr::memchr_iter(mark, text).find(|&at| at == 0 || text[at - 1] != b'\\')
}

/// Removes the backslash before each of `escapable`.
fn unescape<'a>(text: &'a str, escapable: &[char]) -> Cow<'a, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let (mut chars, mut plain) = (text.chars().peekable(), String::new());
    while let Some(c) = chars.next() {
        plain.push(chars.next_if(|next| c == '\\' && escapable.contains(next)).unwrap_or(c));
    }
    plain.into()
}

const IN_NAMES: &[char] = &[',', '=', ' '];

fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(40)]
}

fn ends_in_string(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    memchr::memchr(b'"', line).is_some()
        && !line.starts_with(b"#")
        && unescaped(line, b' ').is_some_and(|fields| is_still_open(&line[fields..], false))
}

/// Whether a string is open after this part of a line's fields.
fn is_still_open(fields: &[u8], mut is_open: bool) -> bool {
    let mut rest = fields;
    loop {
        rest = match (rest, is_open) {
            ([], _) => return is_open,
            ([b'\\', _, more @ ..], _) => more,
            ([b'=', b'"', more @ ..], false) | ([b'"', more @ ..], true) => {
                is_open = !is_open;
                more
            }
            ([_, more @ ..], _) => more,
        };
    }
}

fn series(key: &str, points: &mut Points) -> Result<SeriesId> {
    let (mut pieces, mut rest) = (Vec::new(), key);
    while let Some(comma) = unescaped(rest.as_bytes(), b',') {
        pieces.push(&rest[..comma]);
        rest = &rest[comma + 1..];
    }
    pieces.push(rest);
    let tag =
        |piece: &&str| match unescaped(piece.as_bytes(), b'=').filter(|at| at + 1 < piece.len()) {
            Some(at) => Ok((
                unescape(&piece[..at], IN_NAMES).into(),
                unescape(&piece[at + 1..], IN_NAMES).into(),
            )),
            None => Err(error!(InvalidInput, "the tag \"{}\" has no value", excerpt(piece))),
        };
    points
        .series(&unescape(pieces[0], IN_NAMES), pieces[1..].iter().map(tag).collect::<Result<_>>()?)
}

/// Adds the field that `text` starts with, and returns what follows it.
fn field<'a>(text: &'a str, series: SeriesId, time: i64, points: &mut Points) -> Result<&'a str> {
    let has_bare = |name: &str, mark| unescaped(name.as_bytes(), mark).is_some();
    let equals = unescaped(text.as_bytes(), b'=')
        .filter(|&at| !has_bare(&text[..at], b' ') && !has_bare(&text[..at], b','));
    let Some(equals) = equals else {
        let error = error!(
            InvalidInput,
            "expected a field, as name=value, but found \"{}\"",
            excerpt(text)
        );
        return Err(error.with_hint("a space or a comma in a name needs a backslash before it"));
    };
    let (name, rest, string) =
        (unescape(&text[..equals], IN_NAMES), &text[equals + 1..], &mut None);
    let (ty, value, length) = match rest.strip_prefix('"') {
        Some(inside) => {
            let mut is_escaped = false;
            let closing = inside.bytes().position(|byte| {
                let is_closing = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                is_closing
            });
            let end = closing.ok_or_else(|| error!(InvalidInput, "a string is never closed"))?;
            let string = string.insert(unescape(&inside[..end], &['"', '\\']));
            (DataType::Varchar, FieldValue::Text(string.as_bytes()), end + 2)
        }
        None => {
            let end = memchr::memchr(b',', rest.as_bytes()).unwrap_or(rest.len());
            let (ty, bits) = scalar(&rest[..end]).ok_or_else(|| {
                error!(
                    InvalidInput,
                    "the field \"{name}\" has the invalid value {}",
                    excerpt(&rest[..end])
                )
                .with_hint("write 1.5, 2i, 3u, true or \"text\"")
            })?;
            (ty, FieldValue::Bits(bits), end)
        }
    };
    let field = points.field(series, &name, &ty)?;
    points.add(series, field, time, value);
    Ok(&rest[length..])
}

fn scalar(text: &str) -> Option<(DataType, u64)> {
    Some(match text {
        _ if let Some(int) = text.strip_suffix('i') => {
            (DataType::BigInt, int.parse::<i64>().ok()?.cast_unsigned())
        }
        _ if let Some(int) = text.strip_suffix('u') => (DataType::UBigInt, int.parse().ok()?),
        "t" | "T" | "true" | "True" | "TRUE" => (DataType::Boolean, 1),
        "f" | "F" | "false" | "False" | "FALSE" => (DataType::Boolean, 0),
        _ => (DataType::Double, text.parse::<f64>().ok().filter(|it| it.is_finite())?.to_bits()),
    })
}

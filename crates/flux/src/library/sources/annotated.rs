//! The records of CSV text, and the blocks of annotated CSV.

use std::io::BufRead;

use chrono::DateTime;
use csv_core::ReadRecordResult;
use itertools::Itertools;
use thalweg_plan::{DataType, Result, bail, error};

use crate::lower::Heading;
use crate::value::{TIME, Value, type_name};

/// The columns before a table's own: that of the annotations, `result` and `table`.
pub const LEADING: usize = 3;

pub struct Records<R> {
    input: R,
    parser: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
    /// The next record, or none at the end.
    pub current: Vec<String>,
    /// Where that starts, give or take blank lines.
    pub offset: u64,
    /// The line on which it ends.
    pub line: u64,
    read: u64,
}

/// What the annotations and the header say of the rows that follow them.
pub struct Block {
    pub headings: Vec<Heading>,
    pub defaults: Vec<Value>,
    /// Whether `#default` names a table, which then exists without rows.
    pub has_default_table: bool,
    /// The line on which the header ends.
    pub last_line: u64,
}

impl<R: BufRead> Records<R> {
    pub fn new(input: R) -> Result<Records<R>> {
        let (parser, text, ends) = (csv_core::Reader::new(), vec![0; 1024], vec![0; 64]);
        let mut records =
            Records { input, parser, text, ends, current: Vec::new(), offset: 0, line: 0, read: 0 };
        records.advance()?;
        Ok(records)
    }

    /// Moves to the next record that is not blank, and returns the one that it leaves.
    pub fn advance(&mut self) -> Result<Vec<String>> {
        let (mut written, mut fields) = (0, 0);
        self.offset = self.read;
        loop {
            let input = self.input.fill_buf().map_err(|cause| error!(Io, "{cause}"))?;
            let (outcome, read, wrote, ended) =
                self.parser.read_record(input, &mut self.text[written..], &mut self.ends[fields..]);
            self.line = self.parser.line() - u64::from(input[..read].ends_with(b"\n"));
            self.input.consume(read);
            (self.read, written, fields) =
                (self.read + read as u64, written + wrote, fields + ended);
            match outcome {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.text.resize(2 * self.text.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::Record
                    if fields == 1 && self.text[..written].trim_ascii().is_empty() =>
                {
                    (written, fields) = (0, 0);
                }
                ReadRecordResult::Record | ReadRecordResult::End => break,
            }
        }
        let bounds = [0].into_iter().chain(self.ends[..fields].iter().copied()).tuple_windows();
        let record =
            bounds.map(|(start, end)| str::from_utf8(&self.text[start..end]).map(String::from));
        let record = record
            .try_collect()
            .map_err(|_| error!(InvalidInput, "line {}: invalid UTF-8", self.line))?;
        Ok(std::mem::replace(&mut self.current, record))
    }

    /// Whether a row of the current block is next.
    pub fn has_row(&self) -> bool {
        self.current.first().is_some_and(|first| !first.trim_start().starts_with('#'))
    }

    /// Reads annotations and a header, unless the text has ended.
    pub fn block(&mut self) -> Result<Option<Block>> {
        if self.current.is_empty() {
            return Ok(None);
        }
        let (line, mut annotations) = (self.line, Vec::new());
        while !self.current.is_empty() && !self.has_row() {
            annotations.push(self.advance()?);
        }
        let (last_line, header) = (self.line, self.advance()?);
        if header.get(1..).is_some_and(|names| names == ["error", "reference"]) {
            bail!(
                InvalidInput,
                "the data is an error: {}",
                self.current.get(1).map_or("", |it| it)
            );
        }
        Block::new(&annotations, &header, last_line)
            .map(Some)
            .map_err(|error| error.within(format_args!("line {line}")))
    }

    /// The next row of a block.
    pub fn row(&mut self, block: &Block) -> Result<Vec<Value>> {
        let (line, record) = (self.line, self.advance()?);
        let (wanted, found) = (LEADING + block.headings.len(), record.len());
        if found != wanted {
            bail!(InvalidInput, "line {line}: expected {wanted} fields but found {found}");
        }
        let cells = record[LEADING..].iter().zip(&block.headings).zip(&block.defaults);
        let values = cells.map(|((text, heading), default)| match text.is_empty() {
            true => Ok(default.clone()),
            false => {
                parse(text, heading).map_err(|error| error.within(format_args!("line {line}")))
            }
        });
        values.collect()
    }
}

impl Block {
    fn new(annotations: &[Vec<String>], header: &[String], last_line: u64) -> Result<Block> {
        let annotation = |name: &str| match annotations.iter().find(|it| it[0].trim() == name) {
            Some(found) if found.len() != header.len() => {
                bail!(
                    InvalidInput,
                    "{name} has {} fields, but the header has {}",
                    found.len(),
                    header.len()
                )
            }
            found => Ok(found),
        };
        let (Some(types), group, defaults) =
            (annotation("#datatype")?, annotation("#group")?, annotation("#default")?)
        else {
            let error = error!(InvalidInput, "the annotation #datatype is missing");
            return Err(error.with_hint("for CSV without annotations, use mode: \"raw\""));
        };
        if header.len() < LEADING {
            bail!(InvalidInput, "the header must start with ,result,table");
        }
        if let Some(name) = header[LEADING..].iter().duplicates().next() {
            bail!(InvalidInput, "two columns are named \"{name}\"");
        }
        let has_default_table = defaults.is_some_and(|it| !it[LEADING - 1].is_empty());
        let mut block =
            Block { headings: Vec::new(), defaults: Vec::new(), has_default_table, last_line };
        for at in LEADING..header.len() {
            let in_key = group.is_some_and(|it| it[at].trim().eq_ignore_ascii_case("true"));
            let heading =
                Heading { in_key, ..Heading::new(&header[at], named_type(types[at].trim())?) };
            block.defaults.push(match defaults.map(|it| &it[at]).filter(|text| !text.is_empty()) {
                Some(text) => parse(text, &heading)?,
                None => Value::Null(heading.ty.clone()),
            });
            block.headings.push(heading);
        }
        Ok(block)
    }
}

fn named_type(name: &str) -> Result<DataType> {
    Ok(match name {
        "string" => DataType::Varchar,
        "long" => DataType::BigInt,
        "unsignedLong" => DataType::UBigInt,
        "double" => DataType::Double,
        "boolean" => DataType::Boolean,
        "dateTime" | "dateTime:RFC3339" | "dateTime:RFC3339Nano" => TIME,
        _ => bail!(InvalidInput, "unsupported data type \"{name}\""),
    })
}

fn parse(text: &str, Heading { name, ty, .. }: &Heading) -> Result<Value> {
    let value = match ty {
        DataType::Varchar => Some(Value::string(text)),
        DataType::BigInt => text.trim().parse().ok().map(Value::Int),
        DataType::UBigInt => text.trim().parse().ok().map(Value::UInt),
        DataType::Double => text.trim().parse().ok().map(Value::Float),
        DataType::Boolean => match &*text.trim().to_ascii_lowercase() {
            "true" | "t" | "1" => Some(Value::Bool(true)),
            "false" | "f" | "0" => Some(Value::Bool(false)),
            _ => None,
        },
        _ => DateTime::parse_from_rfc3339(text.trim())
            .ok()
            .and_then(|it| it.timestamp_nanos_opt())
            .map(Value::Time),
    };
    value.ok_or_else(|| {
        error!(Conversion, "\"{text}\" in column \"{name}\" is not a valid {}", type_name(ty))
    })
}

//! Rows as CSV.

use thalweg_functions::{cast, scalar_kernel};
use thalweg_plan::{Argument, DataType, Field, Result, Value, bail, error};
use thalweg_vector::{Batch, Vector};

use super::text::Lines;
use crate::options::{Options, texts};
use crate::text::Compression;

pub(super) struct CsvLines {
    columns: Vec<Field>,
    has_header: bool,
    delimiter: u8,
    quote: u8,
    escape: u8,
    null: String,
    date_format: Option<Value>,
    timestamp_format: Option<Value>,
    /// For each column, whether its values are quoted even where they need not be.
    is_forced: Vec<bool>,
}

impl CsvLines {
    pub fn new(columns: Vec<Field>, options: &mut Options, path: &str) -> Result<CsvLines> {
        let forced =
            options.parsed(&["force_quote"], "names of columns, or *", texts)?.unwrap_or_default();
        let is_meant =
            |name: &String, column: &Field| name == "*" || column.name.eq_ignore_ascii_case(name);
        if let Some(name) =
            forced.iter().find(|name| !columns.iter().any(|column| is_meant(name, column)))
        {
            return Err(error!(Binder, "there is no column \"{name}\" to quote"));
        }
        let is_tsv = Compression::of_path(path).1.to_ascii_lowercase().ends_with(".tsv");
        let mut character = |names: &[&'static str], default: u8| match options.character(names)? {
            Some(None) => bail!(Binder, "the option {} cannot be empty", names[0]),
            given => Ok(given.flatten().unwrap_or(default)),
        };
        let delimiter = character(
            &["delimiter", "delim", "sep", "separator"],
            if is_tsv { b'\t' } else { b',' },
        )?;
        let quote = character(&["quote"], b'"')?;
        let escape = character(&["escape"], quote)?;
        let null = options.text(&["null", "nullstr"])?.unwrap_or_default().to_owned();
        if delimiter == quote
            || null.bytes().any(|byte| [delimiter, quote, b'\n', b'\r'].contains(&byte))
        {
            bail!(Binder, "the delimiter, the quote and the text for NULL must not overlap");
        }
        Ok(CsvLines {
            has_header: options.flag(&["header"])?.unwrap_or(true),
            is_forced: columns
                .iter()
                .map(|column| forced.iter().any(|name| is_meant(name, column)))
                .collect(),
            columns,
            delimiter,
            quote,
            escape,
            null,
            date_format: options.text(&["dateformat", "date_format"])?.map(Value::text),
            timestamp_format: options
                .text(&["timestampformat", "timestamp_format"])?
                .map(Value::text),
        })
    }

    fn text(&self, column: &Vector, ty: &DataType) -> Result<Vector> {
        let pattern = match ty {
            DataType::Date => &self.date_format,
            DataType::Timestamp | DataType::TimestampTz | DataType::TimestampNs => {
                &self.timestamp_format
            }
            _ => &None,
        };
        let Some(pattern) = pattern else { return cast(column, ty, &DataType::Varchar) };
        let constant =
            Argument { constant: Some(pattern.clone()), ..Argument::of_type(DataType::Varchar) };
        let pattern = Vector::constant(&DataType::Varchar, pattern, column.len());
        scalar_kernel("strftime", &[Argument::of_type(ty.clone()), constant], &DataType::Varchar)?
            .call(&Batch::new(vec![column.clone(), pattern], column.len()))
    }

    #[inline]
    fn push(&self, text: &[u8], is_forced: bool, out: &mut Vec<u8>) {
        // With no early exit, the loop is vectorized.
        let is_special = |byte: u8| {
            (byte == self.delimiter) | (byte == self.quote) | (byte == b'\n') | (byte == b'\r')
        };
        let has_special = text.iter().fold(false, |found, &byte| found | is_special(byte));
        if !(is_forced
            || has_special
            || text.trim_ascii().is_empty()
            || text == self.null.as_bytes())
        {
            return out.extend_from_slice(text);
        }
        out.push(self.quote);
        let mut from = 0;
        for at in memchr::memchr2_iter(self.quote, self.escape, text) {
            out.extend_from_slice(&text[from..at]);
            out.push(self.escape);
            from = at;
        }
        out.extend_from_slice(&text[from..]);
        out.push(self.quote);
    }
}

impl Lines for CsvLines {
    const EXTENSION: &str = "csv";

    fn opening(&self) -> Vec<u8> {
        let mut header = Vec::new();
        for (at, column) in self.columns.iter().enumerate().filter(|_| self.has_header) {
            self.push(column.name.as_bytes(), false, &mut header);
            header.push(if at + 1 < self.columns.len() { self.delimiter } else { b'\n' });
        }
        header
    }

    fn append(&self, batch: &Batch, _: bool, out: &mut Vec<u8>) -> Result<()> {
        let as_text = |(column, field): (&Vector, &Field)| {
            self.text(column, &field.ty)
                .map(|text| (text.strings().into_owned(), text.valid_rows()))
        };
        let columns =
            batch.columns.iter().zip(&self.columns).map(as_text).collect::<Result<Vec<_>>>()?;
        for row in 0..batch.rows {
            let start = out.len();
            for ((strings, valid), &is_forced) in columns.iter().zip(&self.is_forced) {
                match valid.get(row) {
                    true => self.push(strings.get(row), is_forced, out),
                    false => out.extend_from_slice(self.null.as_bytes()),
                }
                out.push(self.delimiter);
            }
            out.pop();
            // Bare delimiters would read as a spreadsheet's blank row. Empty quotes after them read
            // as NULL.
            if columns.len() > 1 && out.len() - start < columns.len() {
                out.extend([self.quote; 2]);
            }
            out.push(b'\n');
        }
        Ok(())
    }
}

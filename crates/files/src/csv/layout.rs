//! Finding the table in a file: the title above it, its header and its width.
//!
//! Lines are passed over only when a header is seen to follow them. In any doubt they stay, and
//! show as data or as an error.

use std::cmp::Reverse;

use thalweg_plan::Result;

use super::CsvOptions;
use super::dialect::{self, Head, Row};
use super::header::{Finder, Likeness};
use super::records::CsvSyntax;
use super::tokenizer::Dialect;
use crate::text::{Block, Fault, Framing, Text, check_utf8};

/// TUNING: some hundreds of rows.
const HEAD_BYTES: usize = 32 << 10;
/// How far down a header may be.
const MOST_TITLE_ROWS: usize = 50;

pub(super) struct Table {
    pub dialect: Dialect,
    /// Zero if the file is empty.
    pub width: usize,
    /// Empty if there is no header.
    pub header: Vec<String>,
    /// The position of the first row of data.
    pub start: u64,
    /// Whether even a NULL may stand in quotes.
    pub may_quote_nulls: bool,
}

pub(super) fn find(text: &Text, options: &CsvOptions) -> Result<Table> {
    let (block, skipped, mut head) = read_head(text, options)?;
    let position = block.position + skipped as u64;
    let mut finder = Finder { head: &head, options };
    let first = if options.skip.is_some() { 0 } else { finder.rows_of_title()? };
    if head.rows.get(first).is_some_and(|row| row.width() == 1) && options.delimiter.is_none() {
        let lines = Dialect { delimiter: None, ..head.dialect };
        head = Head::new(lines, &block.bytes[skipped..], block.is_last);
    }
    finder = Finder { head: &head, options };
    let rows = &head.rows[first.min(head.rows.len())..];
    let Some(top) = rows.first() else {
        let (dialect, width) = (head.dialect, options.width.unwrap_or(0));
        return Ok(Table {
            dialect,
            width,
            header: Vec::new(),
            start: position,
            may_quote_nulls: false,
        });
    };
    let has_header = options.header.map_or_else(|| finder.has_header(rows), Ok)?;
    let mut width = match options.null_padding {
        true => rows.iter().map(Row::width).max().unwrap_or(0),
        false => top.width(),
    };
    // A delimiter at the end of every line makes no column.
    let is_unused =
        |at: usize| rows.iter().all(|row| head.cells(row).nth(at).is_none_or(<[u8]>::is_empty));
    while has_header && width > 1 && is_unused(width - 1) {
        width -= 1;
    }
    let header =
        &block.bytes[skipped..][top.extent.start..top.extent.end.min(block.bytes.len() - skipped)];
    let place = |fault: Fault| text.locate(position + top.extent.start as u64, fault);
    check_utf8(header).map_err(place)?;
    let names = head.cells(top).map(|name| String::from_utf8_lossy(name).into_owned());
    let start = match has_header {
        true => top.extent.start + header.len(),
        false if first == 0 => 0,
        false => top.extent.start,
    };
    Ok(Table {
        dialect: Dialect {
            is_spaced: options.delimiter.is_none() && has_header && head.is_spaced(rows),
            ..head.dialect
        },
        width: options.width.unwrap_or(width),
        header: if has_header { names.collect() } else { Vec::new() },
        start: position + start as u64,
        may_quote_nulls: head.may_quote_nulls(&rows[usize::from(has_header)..], &options.nulls),
    })
}

/// The first bytes, how many of them the option `skip` passes over, and the rows after those.
fn read_head(text: &Text, options: &CsvOptions) -> Result<(Block, usize, Head)> {
    const LEAST_ROWS: usize = 16;
    let mut len = HEAD_BYTES;
    loop {
        let block = text.read(text.start, len)?;
        let skipped = after_lines(&block.bytes, options.skip.unwrap_or(0));
        let head = dialect::find(&block.bytes[skipped..], block.is_last, options);
        if block.is_last || head.rows.len() >= LEAST_ROWS || len >= CsvSyntax::LONGEST_RECORD {
            if head.rows.is_empty() {
                // Only a broken quote hides every row. Read on, to report it.
                let bare = Dialect { quote: None, ..head.dialect };
                let mut bare = Head::new(bare, &block.bytes[skipped..], block.is_last);
                bare.dialect = head.dialect;
                return Ok((block, skipped, bare));
            }
            return Ok((block, skipped, head));
        }
        len *= 4;
    }
}

fn after_lines(text: &[u8], lines: usize) -> usize {
    let breaks =
        memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"));
    std::iter::once(0).chain(breaks.map(|at| at + 1)).nth(lines).unwrap_or(text.len())
}

impl Finder<'_> {
    fn rows_of_title(&self) -> Result<usize> {
        let (rows, (width, _)) = (&self.head.rows, self.head.usual_width());
        let candidates =
            (0..rows.len().min(MOST_TITLE_ROWS)).filter(|&at| rows[at].width() == width);
        // Spreadsheets pad a title with delimiters, so that only its empty cells set it apart.
        let fullest = candidates.clone().min_by_key(|&at| Reverse(self.filled(&rows[at])));
        for at in fullest.into_iter().chain(candidates.take(1)) {
            if self.options.header != Some(false) && self.is_title(&rows[..at], &rows[at..])? {
                return Ok(at);
            }
        }
        Ok(0)
    }

    /// Whether `title` is one, above a `table` that starts with its header. That takes:
    ///
    /// 1. title rows that are narrower or emptier than the header,
    /// 2. rows below that are mostly as wide as the header, and
    /// 3. a header that shows as one by its types or, if all is text, by its place.
    fn is_title(&self, title: &[Row], table: &[Row]) -> Result<bool> {
        let (top, width) = (&table[0], table[0].width());
        let is_lesser = |row: &Row| row.width() < width || self.filled(row) < self.filled(top);
        let as_wide = table.iter().filter(|row| row.width() >= width).count();
        if !title.iter().all(is_lesser) || 2 * as_wide <= table.len() {
            return Ok(false);
        }
        // In two columns, a lone first cell may be a header with one name missing.
        let is_caption = |row: &Row| {
            let starts_filled = self.head.cells(row).next().is_some_and(|cell| !cell.is_empty());
            starts_filled && self.filled(row) == 1 && (row.width(), width) != (2, 2)
        };
        // `name`, `Doe, Jane` and `Roe, Ann` are one column.
        let has_captions = title.iter().all(is_caption)
            && table.len() > title.len()
            && !self.head.is_spaced(table);
        Ok(match self.likeness(table)? {
            Likeness::Header => self.is_all_text(top)?,
            Likeness::Periods => true,
            Likeness::Unknown => {
                (top.follows_blank || has_captions) && as_wide == table.len() && as_wide > 1
            }
            Likeness::Data | Likeness::Doubtful => false,
        })
    }

    fn filled(&self, row: &Row) -> usize {
        self.head.cells(row).filter(|cell| !cell.is_empty()).count()
    }
}

//! Finding how a file separates and quotes its fields: the way under which most rows are alike.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::CsvOptions;
use super::tokenizer::{Dialect, Span};

const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];

/// The first rows of a file under one dialect.
pub(super) struct Head {
    pub dialect: Dialect,
    /// Without the blank ones.
    pub rows: Vec<Row>,
    text: Vec<u8>,
    fields: Vec<Span>,
    has_broken_quotes: bool,
}

pub(super) struct Row {
    pub extent: Range<usize>,
    pub follows_blank: bool,
    fields: Range<usize>,
}

impl Row {
    pub fn width(&self) -> usize {
        self.fields.len()
    }
}

impl Head {
    /// Unless `is_all`, the last record of `text` may be cut.
    pub fn new(dialect: Dialect, text: &[u8], is_all: bool) -> Head {
        let end = if is_all { text.len() } else { dialect.last_boundary(text).unwrap_or(0) };
        let mut text = text[..end].to_vec();
        let (mut rows, mut fields) = (Vec::new(), Vec::new());
        let (mut follows_blank, mut has_broken_quotes) = (false, false);
        let outcome = dialect.tokenize(&mut text, |record| {
            has_broken_quotes |= record.fault.is_some();
            let is_blank = record.fields.iter().all(|field| field.is_blank(record.text));
            if !is_blank {
                let own = fields.len()..fields.len() + record.fields.len();
                rows.push(Row { extent: record.extent, follows_blank, fields: own });
                fields.extend(&*record.fields);
            }
            follows_blank = is_blank;
            record.fields.clear();
            Ok(())
        });
        Head {
            dialect,
            rows,
            text,
            fields,
            has_broken_quotes: has_broken_quotes || outcome.is_err(),
        }
    }

    /// A row's fields, without spaces around them.
    pub fn cells(&self, row: &Row) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.fields[row.fields.clone()].iter().map(|field| self.text[field.range()].trim_ascii())
    }

    /// The number of fields that most rows have, and how many have it. Rows of one field are
    /// titles or notes if any has more.
    pub fn usual_width(&self) -> (usize, usize) {
        let mut counts = BTreeMap::new();
        self.rows.iter().for_each(|row| *counts.entry(row.width()).or_insert(0) += 1);
        let is_table = |&(width, _): &(usize, usize)| width > 1;
        counts
            .into_iter()
            .filter(is_table)
            .max_by_key(|&(width, rows)| (rows, width))
            .unwrap_or((1, 0))
    }

    /// Whether a space follows every delimiter, as in `a, b, c`.
    pub fn is_spaced(&self, rows: &[Row]) -> bool {
        let later = rows.iter().flat_map(|row| &self.fields[row.fields.clone()][1..]);
        let mut unquoted = later.filter(|field| !field.is_quoted()).peekable();
        unquoted.peek().is_some() && unquoted.all(|field| self.text[field.range().start] == b' ')
    }

    /// Whether `rows` have quotes where none are needed, and no NULL without them. Their writer
    /// then has no other way to write one.
    pub fn may_quote_nulls(&self, rows: &[Row], nulls: &[String]) -> bool {
        let fields = || rows.iter().flat_map(|row| &self.fields[row.fields.clone()]);
        let is_null =
            |field: &Span| nulls.iter().any(|null| null.as_bytes() == &self.text[field.range()]);
        let marks = [self.dialect.delimiter, self.dialect.quote, Some(b'\n'), Some(b'\r')];
        let needs_quotes = |field: &Span| {
            let text = &self.text[field.range()];
            is_null(field)
                || text.trim_ascii().is_empty()
                || text.iter().any(|&byte| marks.contains(&Some(byte)))
        };
        fields().any(|field| field.is_quoted() && !needs_quotes(field))
            && !fields().any(|field| !field.is_quoted() && is_null(field))
    }

    /// Greater is better.
    fn merit(&self, declared_width: Option<usize>) -> impl Ord + use<> {
        let (width, alike) = self.usual_width();
        let share = 1000 * alike / self.rows.len().max(1);
        // A tab or a semicolon in every row is no accident, whereas commas are also decimal marks.
        let is_rare = matches!(self.dialect.delimiter, Some(b'\t' | b';')) && width > 1;
        (declared_width == Some(width), share, !self.has_broken_quotes, is_rare, width)
    }
}

/// The head under the best dialect that agrees with `options`.
pub(super) fn find(text: &[u8], is_all: bool, options: &CsvOptions) -> Head {
    let mut delimiters = Vec::from_iter(options.delimiter);
    if delimiters.is_empty() {
        delimiters.extend(
            DELIMITERS.iter().filter(|&mark| text.contains(mark) && Some(*mark) != options.comment),
        );
    }
    let with_delimiter = |delimiter: Option<u8>| {
        let heads = quotings(text, delimiter, options).into_iter().map(|(quote, escape)| {
            let comment = options.comment;
            Head::new(Dialect { delimiter, quote, escape, comment, is_spaced: false }, text, is_all)
        });
        let merit = |head: &Head| {
            (!head.has_broken_quotes, 1000 * head.usual_width().1 / head.rows.len().max(1))
        };
        heads.min_by_key(|head| Reverse(merit(head))).expect("there is a way to quote")
    };
    let heads = delimiters.into_iter().map(|delimiter| with_delimiter(Some(delimiter)));
    heads
        .min_by_key(|head| Reverse(head.merit(options.width)))
        .unwrap_or_else(|| with_delimiter(None))
}

/// The quotes and escapes that are worth trying, the usual first.
fn quotings(
    text: &[u8],
    delimiter: Option<u8>,
    options: &CsvOptions,
) -> Vec<(Option<u8>, Option<u8>)> {
    let has = |part: &[u8]| memchr::memmem::find(text, part).is_some();
    let quote = options.quote.unwrap_or(Some(b'"'));
    let mut quotings = vec![(quote, options.escape.unwrap_or(quote))];
    if options.escape.is_none() && quote.is_some_and(|quote| has(&[b'\\', quote])) {
        quotings.push((quote, Some(b'\\')));
    }
    match options.quote {
        None if !has(b"\"") && has(b"'") => {
            quotings.push((Some(b'\''), options.escape.unwrap_or(Some(b'\''))))
        }
        // Text that is separated by tabs is often not quoted at all.
        None if delimiter == Some(b'\t') && has(b"\"") => quotings.push((None, None)),
        _ => {}
    }
    quotings
}

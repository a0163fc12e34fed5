//! One file's text, and what is known of it.

use std::cell::OnceCell;
use std::rc::Rc;

use lsp_types::{Position, Range, TextDocumentContentChangeEvent, TextEdit, Uri};
use thalweg_flux_syntax::ast::{File, Span};
use thalweg_flux_syntax::check::{Analysis, Reference};
use thalweg_flux_syntax::library::{Library, Member};
use thalweg_flux_syntax::parse_recovering;
use thalweg_plan::Error;

pub struct Document {
    pub uri: Uri,
    pub text: String,
    /// The editor's, while it has the file open.
    pub version: Option<i32>,
    line_starts: Vec<usize>,
    parsed: OnceCell<(File, Vec<Error>)>,
}

impl Document {
    pub fn new(uri: Uri, text: String, version: Option<i32>) -> Document {
        let bytes = text.as_bytes();
        let ends_line = |&at: &usize| {
            bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n')
        };
        let later = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
        let line_starts = [0].into_iter().chain(later).collect();
        Document { uri, text, version, line_starts, parsed: OnceCell::new() }
    }

    pub fn changed(&self, change: TextDocumentContentChangeEvent, version: i32) -> Document {
        let text = match change.range.map(|range| self.span(range)) {
            Some(span) => [&self.text[..span.start], &change.text, &self.text[span.end..]].concat(),
            None => change.text,
        };
        Document::new(self.uri.clone(), text, Some(version))
    }

    pub fn file(&self) -> &File {
        &self.parsed().0
    }

    pub fn syntax_errors(&self) -> &[Error] {
        &self.parsed().1
    }

    fn parsed(&self) -> &(File, Vec<Error>) {
        self.parsed.get_or_init(|| parse_recovering(&self.text))
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.start..span.end]
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32 - 1
    }

    /// A line without its ending. One past the last is empty.
    pub fn line(&self, number: u32) -> Span {
        let start_of = |number| self.line_starts.get(number).copied().unwrap_or(self.text.len());
        let (start, next) = (start_of(number as usize), start_of(number as usize + 1));
        Span { start, end: start + self.text[start..next].trim_end_matches(['\r', '\n']).len() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.line_of(offset);
        Position::new(line, width(&self.text[self.line_starts[line as usize]..offset]))
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    /// A position past the end of its line means that end.
    pub fn offset(&self, position: Position) -> usize {
        let (line, mut units) = (self.line(position.line), 0);
        let past = self.slice(line).char_indices().find(|(_, c)| {
            units += c.len_utf16();
            units > position.character as usize
        });
        past.map_or(line.end, |(at, _)| line.start + at)
    }

    pub fn span(&self, range: Range) -> Span {
        let start = self.offset(range.start);
        Span { start, end: self.offset(range.end).max(start) }
    }

    pub fn edit(&self, span: Span, text: impl Into<String>) -> TextEdit {
        TextEdit::new(self.range(span), text.into())
    }
}

/// In units of UTF-16.
pub fn width(text: &str) -> u32 {
    (if text.is_ascii() { text.len() } else { text.encode_utf16().count() }) as u32
}

/// Whether a cursor at `offset` is in the span or at either end of it.
pub fn touches(span: Span, offset: usize) -> bool {
    (span.start..=span.end).contains(&offset)
}

/// A document with its types.
pub struct Checked {
    pub document: Rc<Document>,
    pub analysis: Analysis,
    /// The workspace's packages that it imports, and its own as `""`.
    pub others: Library,
    /// The path by which its package is imported, unless it is a script.
    pub package: Option<String>,
}

impl Checked {
    /// In `f(a)`, the variable rather than the argument.
    pub fn reference_at(&self, offset: usize) -> Option<&Reference> {
        let references = &self.analysis.references;
        let first = references.partition_point(|reference| reference.span.end < offset);
        references.get(first).filter(|reference| touches(reference.span, offset))
    }

    pub fn members(&self, path: &str) -> &[Member] {
        Library::standard().package(path).or_else(|| self.others.package(path)).unwrap_or_default()
    }
}

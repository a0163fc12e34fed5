//! Prints an error under the text that caused it.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use thalweg::{Error, ErrorKind};

/// Text that holds statements, and where it came from.
#[derive(Clone, Copy)]
pub struct Script<'a> {
    pub text: &'a str,
    pub path: Option<&'a str>,
    pub first_line: usize,
}

impl<'a> Script<'a> {
    pub fn new(text: &'a str) -> Script<'a> {
        Script { text, path: None, first_line: 1 }
    }

    pub fn name(self) -> &'a str {
        self.path.unwrap_or("standard input")
    }

    /// Only the lines of the mark, as the renderer takes time for every line that it is given.
    fn snippet(self, mark: Range<usize>) -> Snippet<'a, Annotation<'a>> {
        let (before, after) = (&self.text[..mark.start], &self.text[mark.end..]);
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        let end = mark.end + after.find(['\r', '\n']).unwrap_or(after.len());
        Snippet::source(thalweg_net::with_starred_passwords(&self.text[start..end]))
            .path(self.path)
            .line_start(self.first_line + before.bytes().filter(|&byte| byte == b'\n').count())
            .annotation(AnnotationKind::Primary.span(mark.start - start..mark.end - start))
    }
}

/// `place` is the script, and the byte in it at which the failed statement starts.
pub fn print_error(error: &Error, place: Option<(Script, usize)>) {
    let title = format!("{} Error", error.kind());
    print(Level::ERROR.with_name(title.as_str()), error, place);
}

pub fn print_warning(warning: &Error, script: Script) {
    print(Level::WARNING, warning, Some((script, 0)));
}

fn print(level: Level, error: &Error, place: Option<(Script, usize)>) {
    let mut report = Group::with_title(level.primary_title(printable(error.message())));

    if let (Some(span), Some((script, start))) = (error.span(), place) {
        let within = |offset: usize| script.text.floor_char_boundary(start + offset);
        report = report.element(script.snippet(within(span.start)..within(span.end)));
    }
    if let Some(hint) = error.hint() {
        report = report.element(Level::HELP.message(printable(hint)));
    }

    let has_color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if has_color { Renderer::styled() } else { Renderer::plain() };
    print_line(&renderer.render(&[report]));
}

/// A message may quote data, which must not steer the terminal.
fn printable(message: &str) -> String {
    let is_plain = |letter: char| !letter.is_control() || letter == '\n';
    message
        .chars()
        .map(|it| if is_plain(it) { it.into() } else { it.escape_debug().to_string() })
        .collect()
}

pub fn io_error(action: impl Display, cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, cause.to_string()).within(action)
}

/// Unlike `eprintln!`, this does not panic when standard error is closed.
pub fn print_line(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

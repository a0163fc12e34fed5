//! What the line editor asks of the shell as the user types.

use std::borrow::Cow;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Context, Helper};

use super::commands::{self, is_command};
use super::{Shell, completion, highlighting};

pub struct Editing<'s, 'a>(pub &'s Shell<'a>);

impl Helper for Editing<'_, '_> {}

impl Hinter for Editing<'_, '_> {
    type Hint = String;
}

/// Enter adds a line to the statement until that is complete.
impl Validator for Editing<'_, '_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let text = context.input();
        let is_complete = match self.0.is_flux.get() {
            _ if is_command(text) => true,
            // A name in front lets a continuation parse.
            true if text.trim_start().starts_with("|>") => {
                thalweg_flux_syntax::is_complete(&format!("last {text}"))
            }
            true => thalweg_flux_syntax::is_complete(text),
            false => thalweg::is_complete(text),
        };
        Ok(if is_complete { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Highlighter for Editing<'_, '_> {
    fn highlight<'l>(&self, text: &'l str, _cursor: usize) -> Cow<'l, str> {
        match self.0.is_flux.get() {
            _ if is_command(text) || std::env::var_os("NO_COLOR").is_some() => text.into(),
            true => highlighting::flux(text).into(),
            false => highlighting::sql(text).into(),
        }
    }

    fn highlight_char(&self, text: &str, _cursor: usize, kind: CmdKind) -> bool {
        /// Longer text is coloured only once it is entered, or typing it would take square time.
        const MOST_LIVE_BYTES: usize = 2000;
        kind == CmdKind::ForcedRefresh || (kind == CmdKind::Other && text.len() <= MOST_LIVE_BYTES)
    }
}

impl Completer for Editing<'_, '_> {
    type Candidate = Pair;

    fn complete(
        &self,
        text: &str,
        cursor: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let before = &text[..cursor];
        let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let start = before.trim_end_matches(is_in_name).len();
        let (start, names) = match self.0.is_flux.get() {
            _ if before.starts_with(".read ") => {
                return FilenameCompleter::new().complete_path(text, cursor);
            }
            _ if &before[..start] == "." => (0, commands::names()),
            _ if before.starts_with(".mode ") => (".mode ".len(), commands::modes()),
            true if !is_command(text) => (start, completion::flux(&before[..start])),
            // Nothing to complete, so the key indents.
            _ if before.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) => {
                return Ok((
                    cursor,
                    vec![Pair { display: String::new(), replacement: "    ".into() }],
                ));
            }
            _ if completion::is_in_string(before) => {
                return FilenameCompleter::new().complete_path(text, cursor);
            }
            _ => (
                start,
                completion::sql(&mut self.0.runner.borrow_mut().connection, text, start..cursor),
            ),
        };
        let typed = before[start..].to_lowercase();
        let fits = |name: &String| {
            name.trim_start_matches('"').to_lowercase().starts_with(&typed)
                && !name.contains(char::is_control)
        };
        let mut names: Vec<_> = names.into_iter().filter(fits).collect();
        names.sort_unstable();
        names.dedup();
        Ok((
            start,
            names
                .into_iter()
                .map(|name| Pair { display: name.clone(), replacement: name })
                .collect(),
        ))
    }
}

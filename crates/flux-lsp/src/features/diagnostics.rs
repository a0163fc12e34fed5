//! Mistakes, and the edits that mend some of them.

use std::collections::HashSet;

use lsp_types::{CodeActionKind, Diagnostic, DiagnosticSeverity, DiagnosticTag, TextEdit};
use serde_json::{Value, json};
use thalweg_flux_syntax::ast::{Import, Span};
use thalweg_flux_syntax::check::Target;
use thalweg_flux_syntax::quoted;
use thalweg_plan::{Error, error};

use crate::document::{Checked, Document};

/// An editor shows no more than about this many.
const MOST_SHOWN: usize = 500;

pub fn diagnostics(file: &Checked) -> Vec<Diagnostic> {
    let document = &file.document;
    // A broken statement's types are not worth reporting.
    let body = &document.file().body;
    let statement_of =
        |error: &Error| body.partition_point(|it| it.span.start <= place(error).start);
    let broken: HashSet<_> = document.syntax_errors().iter().map(statement_of).collect();
    let typing = file.analysis.errors.iter().filter(|error| !broken.contains(&statement_of(error)));
    let errors = document.syntax_errors().iter().chain(typing);
    let errors = errors.map(|error| diagnostic(document, error, DiagnosticSeverity::ERROR));
    let warnings = file
        .analysis
        .warnings
        .iter()
        .map(|it| diagnostic(document, it, DiagnosticSeverity::WARNING));
    errors
        .chain(warnings)
        .chain(unused_imports(file).map(|it| unused(document, it)))
        .take(MOST_SHOWN)
        .collect()
}

fn place(error: &Error) -> Span {
    error.span().unwrap_or_default()
}

fn diagnostic(document: &Document, error: &Error, severity: DiagnosticSeverity) -> Diagnostic {
    Diagnostic {
        range: document.range(place(error)),
        severity: Some(severity),
        source: Some("thalweg".into()),
        message: [error.message()].into_iter().chain(error.hint()).collect::<Vec<_>>().join("\n"),
        ..Diagnostic::default()
    }
}

fn unused_imports(file: &Checked) -> impl Iterator<Item = &Import> {
    // The imports are the file's first definitions.
    let imports = file.document.file().imports.iter().enumerate();
    let is_used =
        |at| file.analysis.references.iter().any(|it| it.target == Target::Definition(at));
    imports.filter(move |(at, _)| !is_used(*at)).map(|(_, import)| import)
}

fn unused(document: &Document, import: &Import) -> Diagnostic {
    let hint = error!(Binder, "{} is never used", import.name()).at(import.span);
    let tags = Some(vec![DiagnosticTag::UNNECESSARY]);
    Diagnostic { tags, ..diagnostic(document, &hint, DiagnosticSeverity::HINT) }
}

/// Adds an import after the others.
pub fn import_edit(document: &Document, path: &str) -> TextEdit {
    let (file, line) = (document.file(), format!("import {}", quoted(path)));
    let last = file.imports.last().map(|it| it.span).or(file.package.as_ref().map(|it| it.span));
    match last.map(|span| span.end) {
        Some(end) => document.edit(Span { start: end, end }, format!("\n{line}")),
        None => document.edit(Span::default(), format!("{line}\n\n")),
    }
}

/// The fixes for what is wrong in a span.
pub fn fixes(file: &Checked, span: Span) -> Vec<Value> {
    let document = &file.document;
    let overlaps = |other: Span| other.start <= span.end && span.start <= other.end;
    let action = |title: String, diagnostic: Diagnostic, edit: TextEdit| {
        let edit = json!({"changes": {document.uri.as_str(): [edit]}});
        json!({"title": title, "kind": CodeActionKind::QUICKFIX, "diagnostics": [diagnostic], "edit": edit})
    };
    let errors = file.analysis.errors.iter().filter(|error| overlaps(place(error)));
    let mends = errors.filter_map(|error| {
        let (title, edit) = mend(document, error)?;
        Some(action(title, diagnostic(document, error, DiagnosticSeverity::ERROR), edit))
    });
    let removals = unused_imports(file).filter(|import| overlaps(import.span)).map(|import| {
        let rest = &document.text[import.span.end..];
        let ending = ["\n", "\r\n"].into_iter().find(|it| rest.starts_with(it)).unwrap_or_default();
        let line = Span { end: import.span.end + ending.len(), ..import.span };
        action("Remove the import".into(), unused(document, import), document.edit(line, ""))
    });
    mends.chain(removals).collect()
}

/// Carries out an error's hint.
fn mend(document: &Document, error: &Error) -> Option<(String, TextEdit)> {
    let (advice, word) = error.hint()?.trim_end_matches(['?', '"']).split_once(" \"")?;
    let span = place(error);
    match advice {
        "add import" => Some((format!("Import \"{word}\""), import_edit(document, word))),
        "did you mean" => {
            let is_quoted = document.slice(span).starts_with('"');
            let text = if is_quoted { quoted(word) } else { word.to_owned() };
            Some((format!("Change to {text}"), document.edit(span, text)))
        }
        _ => None,
    }
}

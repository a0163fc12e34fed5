//! What could be typed at the cursor.

use std::collections::{BTreeSet, HashSet};

use lsp_types::{
    CompletionItem, CompletionItemKind as Kind, CompletionList, CompletionTextEdit, Documentation,
};
use thalweg_flux_syntax::ast::{ExprKind, ParameterMode, Span};
use thalweg_flux_syntax::check::{Role, Target, Type};
use thalweg_flux_syntax::library::{Library, Member, PRELUDE};
use thalweg_flux_syntax::visit::{Node, walk};
use thalweg_flux_syntax::{KEYWORDS, is_identifier};

use super::diagnostics::import_edit;
use super::help::{call_around, is_wanted};
use crate::document::{Checked, touches};
use crate::workspace::Workspace;

/// With more of the file's own names than this, the editor asks again at the next letter.
const MOST_OWN_NAMES: usize = 200;

pub fn complete(workspace: &Workspace, file: &Checked, at: usize) -> CompletionList {
    let (text, tree) = (&file.document.text, file.document.file());
    let start = text[..at].trim_end_matches(|c: char| c == '_' || c.is_alphanumeric()).len();
    let before = text[..start].trim_end();
    let is_inside = |span: Span| span.start < at && at <= span.end;
    let in_import = tree.imports.iter().find(|it| is_inside(it.path.span));
    let items = if let Some(import) = in_import {
        paths(workspace, file, Span { start: import.path.span.start + 1, end: at })
    } else if tree.comments.iter().copied().any(is_inside) {
        Vec::new()
    } else if before.ends_with('.') || before.ends_with("[\"") {
        members(file, before.len() - usize::from(before.ends_with('"')), before.ends_with('"'))
    } else if is_in_literal(file, at) {
        Vec::new()
    } else if let Some(items) = arguments(file, start).filter(|_| before.ends_with(['(', ','])) {
        items
    } else {
        return names(file, Span { start, end: at }, before.ends_with("|>"));
    };
    CompletionList { is_incomplete: false, items }
}

fn item(label: &str, kind: Kind, detail: Option<String>) -> CompletionItem {
    CompletionItem { label: label.into(), kind: Some(kind), detail, ..CompletionItem::default() }
}

fn member_item(member: &Member) -> CompletionItem {
    let kind = if member.signature.starts_with('(') { Kind::FUNCTION } else { Kind::CONSTANT };
    let documentation = Some(Documentation::String(member.doc.to_string()));
    CompletionItem { documentation, ..item(&member.name, kind, Some(member.signature.to_string())) }
}

fn is_in_literal(file: &Checked, at: usize) -> bool {
    let mut innermost = None;
    walk(file.document.file(), &mut |node| {
        let is_around = node.span().start < at && at < node.span().end;
        innermost = Some(node).filter(|_| is_around).or(innermost);
        is_around
    });
    matches!(innermost, Some(Node::Expr(expr)) if matches!(expr.kind, ExprKind::String(_) | ExprKind::Regex(_)))
}

fn paths(workspace: &Workspace, file: &Checked, typed: Span) -> Vec<CompletionItem> {
    let standard =
        Library::standard().paths().filter(|path| *path != PRELUDE[0]).map(str::to_owned);
    let paths: BTreeSet<String> = standard.chain(workspace.packages()).collect();
    let path_item = |path: &String| CompletionItem {
        text_edit: Some(CompletionTextEdit::Edit(file.document.edit(typed, path))),
        ..item(path, Kind::MODULE, None)
    };
    paths.iter().map(path_item).collect()
}

/// The members of the package or the record whose member is named at `start`.
fn members(file: &Checked, start: usize, is_quoted: bool) -> Vec<CompletionItem> {
    let reference = file.analysis.references.iter().find(|it| it.span.start >= start);
    match reference.filter(|it| file.document.text[start..it.span.start].trim().is_empty()) {
        Some(it) if let Target::Member { package, .. } = &it.target => file
            .members(package)
            .iter()
            .filter(|it| !it.name.starts_with('_'))
            .map(member_item)
            .collect(),
        Some(it) if let Target::Field(record) = it.target => {
            // The half-typed label has itself become a field, of which nothing is known.
            let typed = file.document.slice(it.span).trim_matches('"');
            let fields = file.analysis.fields(record).into_iter().filter(|(name, ty)| {
                (is_quoted || is_identifier(name))
                    && (**name != *typed || file.analysis.is_known(*ty))
            });
            fields
                .map(|(name, ty)| item(&name, Kind::FIELD, Some(file.analysis.signature(ty))))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The parameters that have no argument yet, if the name of one starts at `start`.
fn arguments(file: &Checked, start: usize) -> Option<Vec<CompletionItem>> {
    let call = call_around(file, start)?;
    let end = file.document.text[..start].trim_end().len();
    if call.arguments.iter().any(|(_, span)| span.start < end && end <= span.end) {
        return None;
    }
    let typed = call.arguments.iter().find(|(_, span)| span.start == start).map(|it| &it.0);
    let parameters = file.analysis.function(call.ty)?.parameters.into_iter().enumerate();
    let wanted = parameters
        .filter(|(_, (name, mode, _))| Some(name) == typed || is_wanted(call, name, *mode));
    let items = wanted.map(|(at, (name, mode, text))| CompletionItem {
        insert_text: Some(format!("{name}: ")),
        sort_text: Some(format!("{}{at:03}", u8::from(mode != ParameterMode::Required))),
        ..item(&name, Kind::PROPERTY, Some(text))
    });
    Some(items.collect())
}

/// The names in scope, the packages that could be imported, and the keywords.
fn names(file: &Checked, typed: Span, is_piped: bool) -> CompletionList {
    let (analysis, prefix) = (&file.analysis, file.document.slice(typed).to_lowercase());
    let takes_pipe = |ty: Type| match analysis.function(ty) {
        Some(function) => function.parameters.iter().any(|it| it.1 == ParameterMode::Pipe),
        None => !analysis.is_known(ty),
    };
    // An expression that is unfinished ends at its last operator, and so short of the cursor.
    let before = file.document.text[..typed.start].trim_end();
    let is_unfinished = before.ends_with(|c| "=>+-*/%^<~:,([".contains(c));
    let mut seen = HashSet::new();
    let visible = analysis.definitions.iter().rev().filter(|it| {
        (touches(it.scope, typed.start) || is_unfinished && it.scope.end == before.len())
            && seen.insert(&*it.name)
            && it.name.to_lowercase().contains(&prefix)
            && (!is_piped || takes_pipe(it.ty))
    });
    let own = visible.take(MOST_OWN_NAMES).map(|definition| match &definition.role {
        Role::Import(path) => item(&definition.name, Kind::MODULE, Some(path.to_string())),
        _ => {
            let kind =
                if analysis.is_function(definition.ty) { Kind::FUNCTION } else { Kind::VARIABLE };
            item(&definition.name, kind, Some(analysis.signature(definition.ty)))
        }
    });
    let mut items: Vec<_> = own.collect();
    let is_incomplete = items.len() == MOST_OWN_NAMES;

    let offered = [""].into_iter().chain(PRELUDE).flat_map(|path| file.members(path));
    let fitting =
        offered.filter(|it| (!is_piped || it.signature.contains("<-")) && seen.insert(&it.name));
    items.extend(fitting.map(member_item));
    for path in Library::standard().paths().filter(|path| !PRELUDE.contains(path)) {
        let name = path.rsplit('/').next().unwrap_or(path);
        if Library::standard().path_ending_in(name) == Some(path) && !seen.contains(name) {
            let additional_text_edits = Some(vec![import_edit(&file.document, path)]);
            let detail = Some(format!("import \"{path}\""));
            items
                .push(CompletionItem { additional_text_edits, ..item(name, Kind::MODULE, detail) });
        }
    }
    items.extend(KEYWORDS.iter().filter(|_| !is_piped).map(|word| item(word, Kind::KEYWORD, None)));
    CompletionList { is_incomplete, items }
}

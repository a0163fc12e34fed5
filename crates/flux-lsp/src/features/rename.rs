//! Renames a variable, a parameter or an import, unless that would change what a script means.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use lsp_types::{Range, TextEdit};
use thalweg_flux_syntax::ast::{ExprKind, Span};
use thalweg_flux_syntax::check::{Analysis, Target, analyze};
use thalweg_flux_syntax::library::{Library, Member};
use thalweg_flux_syntax::visit::{Node, walk};
use thalweg_flux_syntax::{is_identifier, parse_recovering, quoted};

use super::navigation::{Symbol, Usage, name_of, occurrences, reach, symbol_at};
use crate::document::Checked;
use crate::workspace::Workspace;

/// New texts, by the start and the end of what they replace.
type Edits = BTreeMap<(usize, usize), String>;

fn renamable(file: &Checked, at: usize) -> Option<(Symbol, Span)> {
    symbol_at(file, at).filter(|(symbol, _)| match symbol {
        Symbol::Local(_) => true,
        Symbol::Member { package, .. } | Symbol::Parameter { package, .. } => {
            Library::standard().package(package).is_none()
        }
    })
}

pub fn prepare(file: &Checked, at: usize) -> Option<Range> {
    renamable(file, at).map(|(_, span)| file.document.range(span))
}

/// The edits to each file, by its URI.
pub fn rename(
    workspace: &mut Workspace,
    file: &Rc<Checked>,
    at: usize,
    name: &str,
) -> Result<HashMap<String, Vec<TextEdit>>, String> {
    let (symbol, _) =
        renamable(file, at).ok_or("only a name that the workspace defines can be renamed")?;
    if !is_identifier(name) {
        return Err(format!("\"{name}\" is not a valid name"));
    }
    let mut changes = HashMap::new();
    for file in reach(workspace, file, &symbol) {
        let (document, edits) = (&file.document, edits(&file, &symbol, name));
        if !edits.is_empty() {
            verify(&file, &symbol, name, &edits)?;
            let edits = edits
                .into_iter()
                .map(|((start, end), text)| document.edit(Span { start, end }, text));
            changes.insert(document.uri.to_string(), edits.collect());
        }
    }
    Ok(changes)
}

fn edits(file: &Checked, symbol: &Symbol, name: &str) -> Edits {
    let (document, places) = (&file.document, occurrences(file, symbol));
    let mut edits = Edits::new();
    for &(span, usage) in &places {
        let text = match (document.slice(span), usage) {
            (path, Usage::Definition) if path.starts_with('"') => format!("{name} {path}"),
            (label, _) if label.starts_with('"') => quoted(name),
            _ => name.to_owned(),
        };
        edits.insert((span.start, span.end), text);
    }
    // In `{a, b}` a word is both label and value. Once they differ, all must be spelled out.
    walk(document.file(), &mut |node| {
        let properties = match (node, node.call()) {
            (_, Some(call)) => &call.arguments[..],
            (Node::Expr(expr), _) if let ExprKind::Record { properties, .. } = &expr.kind => {
                properties
            }
            _ => &[],
        };
        let short = || properties.iter().filter(|it| it.is_shorthand()).map(|it| it.key.span);
        if short().any(|span| edits.contains_key(&(span.start, span.end))) {
            for span in short() {
                let word = |usage| {
                    if places.contains(&(span, usage)) { name } else { document.slice(span) }
                };
                edits.insert(
                    (span.start, span.end),
                    format!("{}: {}", word(Usage::Argument), word(Usage::Value)),
                );
            }
        }
        true
    });
    edits
}

/// Checks the edited text: each name must stand for what it did, and no error may be new.
fn verify(file: &Checked, symbol: &Symbol, name: &str, edits: &Edits) -> Result<(), String> {
    let (old, mut text, mut copied) = (&file.document.text, String::new(), 0);
    for (&(start, end), new) in edits {
        text.extend([&old[copied..start], new]);
        copied = end;
    }
    text.push_str(&old[copied..]);
    let (before, after) =
        (&file.analysis, analyze(&parse_recovering(&text).0, &renamed(file, symbol, name)));
    let offers = |path: &str| file.others.member(path, name).is_some();
    let is_taken = matches!(symbol, Symbol::Member { package, .. }
        if offers(package) || file.package.as_deref() == Some(package) && offers(""));
    if is_taken
        || !targets(before).eq(targets(&after))
        || after.warnings.len() > before.warnings.len()
    {
        return Err(format!("\"{name}\" already stands for something else there"));
    }
    match after
        .errors
        .iter()
        .find(|new| before.errors.iter().all(|old| old.message() != new.message()))
    {
        Some(error) if after.errors.len() > before.errors.len() => {
            Err(format!("that would be an error: {}", error.message()))
        }
        _ => Ok(()),
    }
}

fn targets(analysis: &Analysis) -> impl Iterator<Item = Result<usize, &str>> {
    analysis.references.iter().filter_map(|reference| match &reference.target {
        Target::Definition(at) => Some(Ok(*at)),
        Target::Member { package, .. } => Some(Err(&**package)),
        _ => None,
    })
}

/// The other files' packages as they will be. A function whose parameter is renamed goes unchecked.
fn renamed(file: &Checked, symbol: &Symbol, new: &str) -> Library {
    let mut library = Library::default();
    for path in file.others.paths() {
        let is_in = |package: &str| {
            path == package || path.is_empty() && file.package.as_deref() == Some(package)
        };
        let members = file.members(path).iter().cloned().map(|member| match symbol {
            Symbol::Member { package, .. }
                if is_in(package) && member.name == name_of(file, symbol) =>
            {
                Member { name: new.to_owned().into(), ..member }
            }
            Symbol::Parameter { package, function, .. }
                if is_in(package) && *member.name == **function =>
            {
                Member { signature: "dynamic".into(), ..member }
            }
            _ => member,
        });
        library.extend(path.to_owned(), members);
    }
    library
}

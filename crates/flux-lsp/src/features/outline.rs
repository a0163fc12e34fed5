//! The structure of a file: its symbols, what can be folded, and what can be selected.

use std::collections::BTreeMap;

use lsp_types::{FoldingRange, FoldingRangeKind, Location, Position, SelectionRange, SymbolKind};
use serde_json::{Value, json};
use thalweg_flux_syntax::ast::*;
use thalweg_flux_syntax::visit::{Node, walk};

use crate::document::{Document, touches};
use crate::workspace::Workspace;

/// The name that a statement declares, its kind, and the statements inside it.
fn declared(statement: &Statement) -> Option<(&Ident, SymbolKind, &[Statement])> {
    let (name, kind, inner): (_, _, &[Statement]) = match &statement.kind {
        StatementKind::Assign { name, value } => match &value.kind {
            ExprKind::Function(function) if let Body::Block(block) = &function.body => {
                (name, SymbolKind::FUNCTION, &block.statements)
            }
            ExprKind::Function(_) => (name, SymbolKind::FUNCTION, &[]),
            _ => (name, SymbolKind::VARIABLE, &[]),
        },
        StatementKind::Option { name, .. } => (name, SymbolKind::PROPERTY, &[]),
        StatementKind::Builtin { name, .. } => (name, SymbolKind::CONSTANT, &[]),
        StatementKind::TestCase { name, body, .. } => (name, SymbolKind::METHOD, &body.statements),
        StatementKind::Expr(_) | StatementKind::Return(_) => return None,
    };
    (!name.name.is_empty()).then_some((name, kind, inner))
}

pub fn symbols(document: &Document) -> Vec<Value> {
    symbols_of(document, &document.file().body)
}

fn symbols_of(document: &Document, statements: &[Statement]) -> Vec<Value> {
    let symbol = |statement: &Statement| {
        let (name, kind, inner) = declared(statement)?;
        Some(json!({
            "name": &*name.name,
            "kind": kind,
            "range": document.range(statement.span),
            "selectionRange": document.range(name.span),
            "children": symbols_of(document, inner),
        }))
    };
    statements.iter().filter_map(symbol).collect()
}

/// The top-level names of all files that have the query's letters, in order.
pub fn search(workspace: &Workspace, query: &str) -> Vec<Value> {
    const MOST_FOUND: usize = 1000;
    let query = query.to_lowercase();
    let matches = |name: &str| {
        let mut letters = name.chars().flat_map(char::to_lowercase);
        query.chars().all(|wanted| letters.any(|letter| letter == wanted))
    };
    let found = workspace.documents().flat_map(|document| {
        let declared = document.file().body.iter().filter_map(declared);
        declared.filter(|(name, ..)| matches(&name.name)).map(|(name, kind, _)| {
            let location = Location::new(document.uri.clone(), document.range(name.span));
            json!({"name": &*name.name, "kind": kind, "location": location})
        })
    });
    found.take(MOST_FOUND).collect()
}

/// Of the nodes that start on one line, the outermost folds.
pub fn folds(document: &Document) -> Vec<FoldingRange> {
    let (file, mut folds) = (document.file(), BTreeMap::new());
    let mut add = |span: Span, kind: Option<FoldingRangeKind>| {
        let [start_line, end_line] = [span.start, span.end].map(|at| document.line_of(at));
        if start_line < end_line {
            folds.entry(start_line).or_insert(FoldingRange {
                start_line,
                end_line,
                kind,
                ..Default::default()
            });
        }
        start_line < end_line
    };
    if let Some((first, last)) = file.imports.first().zip(file.imports.last()) {
        add(first.span.to(last.span), Some(FoldingRangeKind::Imports));
    }
    walk(file, &mut |node| add(node.span(), None));
    let follows = |a: &Span, b: &Span| {
        matches!(document.text[a.end..b.start].trim_matches([' ', '\t']), "\n" | "\r\n")
    };
    for run in file.comments.chunk_by(follows) {
        add(run[0].to(run[run.len() - 1]), Some(FoldingRangeKind::Comment));
    }
    folds.into_values().collect()
}

/// The nodes around a position, from the innermost out.
pub fn selection(document: &Document, position: Position) -> SelectionRange {
    let at = document.offset(position);
    let mut spans = vec![Span { start: 0, end: document.text.len() }];
    walk(document.file(), &mut |node: Node| {
        let (span, outer) = (node.span(), spans[spans.len() - 1]);
        let is_around = touches(span, at) && outer.to(span) == outer;
        spans.extend((is_around && span != outer).then_some(span));
        is_around
    });
    let whole = SelectionRange { range: document.range(spans[0]), parent: None };
    let inside = |parent, span: &Span| SelectionRange {
        range: document.range(*span),
        parent: Some(Box::new(parent)),
    };
    spans[1..].iter().fold(whole, inside)
}

//! What each word is, for colouring.

use serde_json::{Value, json};
use thalweg_flux_syntax::KEYWORDS;
use thalweg_flux_syntax::ast::*;
use thalweg_flux_syntax::check::{Role, Target, Type};
use thalweg_flux_syntax::library::Library;
use thalweg_flux_syntax::visit::{Node, walk};

use crate::document::{Checked, width};

/// In the order of the legend.
#[derive(Clone, Copy)]
enum Class {
    Namespace,
    Function,
    Variable,
    Parameter,
    Property,
    Keyword,
    String,
    Number,
    Regexp,
    Comment,
}

const DECLARATION: u32 = 1;
const DEFAULT_LIBRARY: u32 = 2;

pub fn legend() -> Value {
    let classes =
        "namespace function variable parameter property keyword string number regexp comment";
    let classes: Vec<_> = classes.split(' ').collect();
    json!({"tokenTypes": classes, "tokenModifiers": ["declaration", "defaultLibrary"]})
}

type Token = (Span, Class, u32);

/// The tokens that touch a span, five numbers for each, as the protocol has them.
pub fn encode(file: &Checked, wanted: Span) -> Vec<u32> {
    let document = &file.document;
    let mut data = Vec::new();
    let (mut line, mut offset) = (0, 0);
    for (span, class, modifiers) in tokens(file) {
        if span.end < wanted.start || span.start > wanted.end {
            continue;
        }
        // A token cannot span lines.
        for number in document.line_of(span.start)..=document.line_of(span.end) {
            let whole = document.line(number);
            let (start, end) = (span.start.max(whole.start), span.end.min(whole.end));
            if start < end {
                let step = width(&document.text[offset.max(whole.start)..start]);
                data.extend([
                    number - line,
                    step,
                    width(&document.text[start..end]),
                    class as u32,
                    modifiers,
                ]);
                (line, offset) = (number, start);
            }
        }
    }
    data
}

/// In order, and without overlaps.
fn tokens(file: &Checked) -> Vec<Token> {
    let mut known = literals(file.document.file());
    known.extend(names(file));
    known.sort_by_key(|token| token.0.start);
    let (text, mut tokens, mut end) = (&file.document.text, Vec::new(), 0);
    for token in known.into_iter().filter(|token| token.0.start < token.0.end) {
        if token.0.start >= end {
            tokens.extend(keywords(text, Span { start: end, end: token.0.start }));
            tokens.push(token);
            end = token.0.end;
        }
    }
    tokens.extend(keywords(text, Span { start: end, end: text.len() }));
    tokens
}

fn keywords(text: &str, gap: Span) -> impl Iterator<Item = Token> {
    let words = text[gap.start..gap.end].split(|c: char| c != '_' && !c.is_alphanumeric());
    let keywords =
        words.filter(|word| KEYWORDS.contains(word) || matches!(*word, "with" | "extends"));
    keywords.map(move |word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        (Span { start, end: start + word.len() }, Class::Keyword, 0)
    })
}

fn names(file: &Checked) -> impl Iterator<Item = Token> {
    let analysis = &file.analysis;
    let class = |role: &Role, ty: Type| match role {
        Role::Import(_) => Class::Namespace,
        Role::Parameter => Class::Parameter,
        _ if analysis.is_function(ty) => Class::Function,
        _ => Class::Variable,
    };
    let definitions =
        analysis.definitions.iter().map(move |it| (it.span, class(&it.role, it.ty), DECLARATION));
    definitions.chain(analysis.references.iter().map(move |it| match &it.target {
        Target::Definition(at) => (it.span, class(&analysis.definitions[*at].role, it.ty), 0),
        Target::Member { package, .. } => {
            let modifiers = Library::standard().package(package).map_or(0, |_| DEFAULT_LIBRARY);
            (it.span, class(&Role::Variable, it.ty), modifiers)
        }
        Target::Argument(_) | Target::Field(_) => (it.span, Class::Property, 0),
    }))
}

fn literals(file: &File) -> Vec<Token> {
    let mut tokens: Vec<Token> =
        file.comments.iter().map(|span| (*span, Class::Comment, 0)).collect();
    let mut add = |span: Span, class: Class| tokens.push((span, class, 0));
    file.imports.iter().for_each(|import| add(import.path.span, Class::String));
    walk(file, &mut |node| {
        match node {
            Node::Property(property) if !property.is_shorthand() => {
                add(property.key.span, Class::Property)
            }
            Node::Expr(Expr { kind, span }) => match kind {
                ExprKind::Int(_)
                | ExprKind::Float(_)
                | ExprKind::Duration(_)
                | ExprKind::Time(_) => add(*span, Class::Number),
                ExprKind::String(_) | ExprKind::Label(_) => add(*span, Class::String),
                ExprKind::Regex(_) => add(*span, Class::Regexp),
                ExprKind::Interpolation(parts) => {
                    let mut start = span.start;
                    for part in parts {
                        if let StringPart::Expr(inner) = part {
                            add(Span { start, end: inner.span.start }, Class::String);
                            start = inner.span.end;
                        }
                    }
                    add(Span { start, end: span.end }, Class::String);
                }
                _ => {}
            },
            _ => {}
        }
        true
    });
    tokens
}

//! Where a name is defined, and where it is used.

use std::rc::Rc;

use lsp_types::{DocumentHighlight, DocumentHighlightKind, Location};
use thalweg_flux_syntax::ast::{Name, Span};
use thalweg_flux_syntax::check::{Reference, Role, Target};

use crate::document::{Checked, touches};
use crate::workspace::Workspace;

/// What a name stands for, in terms that hold across files where they must.
#[derive(Clone, PartialEq, Eq)]
pub enum Symbol {
    /// A definition that only its own file sees.
    Local(usize),
    Member {
        package: Name,
        name: Name,
    },
    /// A parameter of a function that a package offers.
    Parameter {
        package: Name,
        function: Name,
        name: Name,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Definition,
    Value,
    /// As the name of an argument.
    Argument,
}

fn defined(file: &Checked, at: usize) -> Symbol {
    let definitions = &file.analysis.definitions;
    let (definition, name) = (&definitions[at], definitions[at].name.clone());
    let Some(package) = file.package.as_deref().map(Name::from) else { return Symbol::Local(at) };
    if definition.is_global() {
        return Symbol::Member { package, name };
    }
    // A variable is defined after all that its value defines, and its scope starts where that ends.
    match definitions[at..].iter().find(|it| it.is_global()) {
        Some(owner)
            if definition.role == Role::Parameter
                && file
                    .document
                    .text
                    .get(owner.span.end..definition.scope.start)
                    .map(str::trim)
                    == Some("=") =>
        {
            Symbol::Parameter { package, function: owner.name.clone(), name }
        }
        _ => Symbol::Local(at),
    }
}

fn referred(file: &Checked, reference: &Reference) -> Option<Symbol> {
    match &reference.target {
        Target::Definition(at) | Target::Argument(Some(at)) => Some(defined(file, *at)),
        Target::Member { package, name } => {
            let own = file.package.as_deref().filter(|_| package.is_empty());
            Some(Symbol::Member { package: own.unwrap_or(package).into(), name: name.clone() })
        }
        Target::Argument(None) => {
            let is_its = |(_, span): &(Name, Span)| span.start == reference.span.start;
            let call = file.analysis.calls.iter().find(|call| call.arguments.iter().any(is_its))?;
            let Symbol::Member { package, name: function } =
                referred(file, file.reference_at(call.callee.end)?)?
            else {
                return None;
            };
            Some(Symbol::Parameter {
                package,
                function,
                name: file.document.slice(reference.span).into(),
            })
        }
        Target::Field(_) => None,
    }
}

pub fn symbol_at(file: &Checked, at: usize) -> Option<(Symbol, Span)> {
    if let Some(reference) = file.reference_at(at) {
        return Some((referred(file, reference)?, reference.span));
    }
    let at = file.analysis.definitions.iter().position(|it| touches(it.span, at))?;
    Some((defined(file, at), file.analysis.definitions[at].span))
}

pub fn name_of<'a>(file: &'a Checked, symbol: &'a Symbol) -> &'a str {
    match symbol {
        Symbol::Local(at) => &file.analysis.definitions[*at].name,
        Symbol::Member { name, .. } | Symbol::Parameter { name, .. } => name,
    }
}

/// The places of a symbol in one file.
pub fn occurrences(file: &Checked, symbol: &Symbol) -> Vec<(Span, Usage)> {
    let name = name_of(file, symbol);
    let definitions = file.analysis.definitions.iter().enumerate();
    let definitions =
        definitions.filter(|(at, it)| *it.name == *name && defined(file, *at) == *symbol);
    let uses = file.analysis.references.iter().filter(|it| {
        file.document.slice(it.span).trim_matches('"') == name
            && referred(file, it).as_ref() == Some(symbol)
    });
    let usage = |it: &Reference| match it.target {
        Target::Argument(_) => Usage::Argument,
        _ => Usage::Value,
    };
    definitions
        .map(|(_, it)| (it.span, Usage::Definition))
        .chain(uses.map(|it| (it.span, usage(it))))
        .collect()
}

/// The files in which a symbol of `file` may occur.
pub fn reach(workspace: &mut Workspace, file: &Rc<Checked>, symbol: &Symbol) -> Vec<Rc<Checked>> {
    match symbol {
        Symbol::Local(_) => vec![file.clone()],
        _ => workspace.mentioning(name_of(file, symbol)),
    }
}

fn locations(
    workspace: &mut Workspace,
    file: &Rc<Checked>,
    symbol: &Symbol,
    wanted: impl Fn(Usage) -> bool,
) -> Vec<Location> {
    let mut locations = Vec::new();
    for file in reach(workspace, file, symbol) {
        let spans = occurrences(&file, symbol).into_iter().filter(|(_, usage)| wanted(*usage));
        let document = &file.document;
        locations.extend(
            spans.map(|(span, _)| Location::new(document.uri.clone(), document.range(span))),
        );
    }
    locations
}

pub fn definition(
    workspace: &mut Workspace,
    file: &Rc<Checked>,
    at: usize,
) -> Option<Vec<Location>> {
    let (symbol, _) = symbol_at(file, at)?;
    Some(locations(workspace, file, &symbol, |usage| usage == Usage::Definition))
}

pub fn references(
    workspace: &mut Workspace,
    file: &Rc<Checked>,
    at: usize,
    with_definition: bool,
) -> Option<Vec<Location>> {
    let (symbol, _) = symbol_at(file, at)?;
    Some(locations(workspace, file, &symbol, |usage| with_definition || usage != Usage::Definition))
}

pub fn highlights(file: &Checked, at: usize) -> Option<Vec<DocumentHighlight>> {
    let highlight = |(span, usage)| DocumentHighlight {
        range: file.document.range(span),
        kind: Some(if usage == Usage::Definition {
            DocumentHighlightKind::WRITE
        } else {
            DocumentHighlightKind::READ
        }),
    };
    Some(occurrences(file, &symbol_at(file, at)?.0).into_iter().map(highlight).collect())
}

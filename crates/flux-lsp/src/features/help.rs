//! What is shown about a name: on hovering, while its arguments are typed, and beside it.

use lsp_types::*;
use thalweg_flux_syntax::ast::{ParameterMode, Span};
use thalweg_flux_syntax::check::{CallSite, Definition, Role, Target, Type};

use crate::document::{Checked, touches, width};

struct Description {
    declaration: String,
    doc: String,
}

fn describe(file: &Checked, at: usize) -> Option<(Span, Description)> {
    let Some(reference) = file.reference_at(at) else {
        let definition = file.analysis.definitions.iter().find(|it| touches(it.span, at))?;
        return Some((definition.span, describe_definition(file, definition)));
    };
    let description = match &reference.target {
        Target::Definition(at) => describe_definition(file, &file.analysis.definitions[*at]),
        Target::Member { package, name } => {
            let member = file.members(package).iter().find(|member| *member.name == **name)?;
            Description {
                declaration: format!("{name}: {}", member.signature),
                doc: member.doc.to_string(),
            }
        }
        Target::Argument(_) | Target::Field(_) => {
            let (name, ty) =
                (file.document.slice(reference.span), file.analysis.signature(reference.ty));
            Description { declaration: format!("{name}: {ty}"), doc: String::new() }
        }
    };
    Some((reference.span, description))
}

fn describe_definition(file: &Checked, definition: &Definition) -> Description {
    let (name, ty) = (&definition.name, file.analysis.signature(definition.ty));
    let declaration = match &definition.role {
        Role::Import(path) => format!("import {}", thalweg_flux_syntax::quoted(path)),
        Role::Option => format!("option {name}: {ty}"),
        Role::Variable | Role::Parameter => format!("{name}: {ty}"),
    };
    Description { declaration, doc: definition.doc(&file.document.text) }
}

/// Documentation is plain text, which must not turn into markup.
fn as_markdown(text: &str) -> String {
    let escaped = |c: char| r"\`*_[]<>#!&~|".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

pub fn hover(file: &Checked, at: usize) -> Option<Hover> {
    let (span, Description { declaration, doc }) = describe(file, at)?;
    let value = format!("```flux\n{declaration}\n```\n{}", as_markdown(&doc));
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
    Some(Hover { contents, range: Some(file.document.range(span)) })
}

/// The innermost call between whose parentheses the cursor is. The last may be missing.
pub fn call_around(file: &Checked, at: usize) -> Option<&CallSite> {
    let before = file.document.text[..at].trim_end();
    let is_inside = |call: &&CallSite| {
        let is_open = call.span.end == before.len() && !before.ends_with(')');
        call.callee.end < before.len() && (at < call.span.end || is_open)
    };
    file.analysis.calls.iter().filter(is_inside).max_by_key(|call| call.callee.end)
}

pub fn signature(file: &Checked, at: usize) -> Option<SignatureHelp> {
    let call = call_around(file, at)?;
    let function = file.analysis.function(call.ty)?;
    let name = file.reference_at(call.callee.end).map_or("", |it| file.document.slice(it.span));
    let (mut label, mut parameters) = (format!("{name}("), Vec::new());
    for (_, _, text) in &function.parameters {
        label += if parameters.is_empty() { "" } else { ", " };
        let offsets = [width(&label), width(&label) + width(text)];
        parameters.push(ParameterInformation {
            label: ParameterLabel::LabelOffsets(offsets),
            documentation: None,
        });
        label += text;
    }
    label += &format!(") => {}", function.result);

    let end = file.document.text[..at].trim_end().len();
    let current = call.arguments.iter().find(|(_, span)| touches(*span, end) || touches(*span, at));
    let active = function.parameters.iter().position(|(name, mode, _)| match current {
        Some((typed, _)) => name == typed,
        None => is_wanted(call, name, *mode),
    });
    let doc = describe(file, call.callee.end).map(|(_, it)| it.doc).filter(|doc| !doc.is_empty());
    let active_parameter = Some(active.unwrap_or(parameters.len()) as u32);
    let (documentation, parameters) = (doc.map(Documentation::String), Some(parameters));
    let signatures =
        vec![SignatureInformation { label, documentation, parameters, active_parameter }];
    Some(SignatureHelp { signatures, active_signature: Some(0), active_parameter })
}

/// Whether a parameter has no argument yet.
pub fn is_wanted(call: &CallSite, name: &str, mode: ParameterMode) -> bool {
    !(mode == ParameterMode::Pipe && call.is_piped
        || call.arguments.iter().any(|it| *it.0 == *name))
}

/// The types of variables and parameters, where they are known and short.
pub fn inlay_hints(file: &Checked, span: Span) -> Vec<InlayHint> {
    const LONGEST: usize = 40;
    let tells = |ty: Type| file.analysis.is_known(ty) && !file.analysis.is_function(ty);
    let definitions =
        file.analysis.definitions.iter().filter(|it| touches(span, it.span.end) && tells(it.ty));
    let hints = definitions.filter_map(|definition| {
        let signature = file.analysis.signature(definition.ty);
        let ty = signature.split(" where ").next().filter(|ty| ty.len() <= LONGEST)?;
        Some(InlayHint {
            position: file.document.position(definition.span.end),
            label: InlayHintLabel::String(format!(": {ty}")),
            kind: Some(InlayHintKind::TYPE),
            text_edits: None,
            tooltip: None,
            padding_left: None,
            padding_right: None,
            data: None,
        })
    });
    hints.collect()
}

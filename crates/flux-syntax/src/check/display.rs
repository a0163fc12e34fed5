//! Writes types as Flux spells them.

use itertools::Itertools;

use super::types::{Kinds, Node, Parameter, Type, Types};
use crate::ast::ParameterMode;
use crate::quoted_if_needed;

/// Past so many parts, the rest of a type is written `dynamic`.
const MOST_PARTS: usize = 150;

/// Names variables in the order in which it meets them.
pub struct Writer<'a> {
    types: &'a Types,
    variables: Vec<(Type, Kinds)>,
    parts: usize,
}

impl Types {
    pub fn writer(&self) -> Writer<'_> {
        Writer { types: self, variables: Vec::new(), parts: 0 }
    }

    pub fn describe(&self, ty: Type) -> String {
        self.writer().write(ty)
    }

    /// With the constraints on its variables.
    pub fn signature(&self, ty: Type) -> String {
        let mut writer = self.writer();
        let text = writer.write(ty);
        let constrained =
            writer.variables.iter().enumerate().filter(|it| it.1.1 != Kinds::default());
        let mut constraints = constrained.map(|(at, (_, kinds))| {
            format!("{}: {}", variable_name(at), kinds.iter().map(|kind| kind.0).join(" + "))
        });
        match constraints.join(", ") {
            constraints if constraints.is_empty() => text,
            constraints => format!("{text} where {constraints}"),
        }
    }
}

fn variable_name(number: usize) -> String {
    let letter = char::from(b'A' + (number % 26) as u8);
    if number < 26 { letter.into() } else { format!("{letter}{}", number / 26) }
}

impl Writer<'_> {
    pub fn write(&mut self, ty: Type) -> String {
        self.parts += 1;
        let types = self.types;
        match types.node(ty) {
            Node::Basic(name) => (*name).into(),
            _ if self.parts > MOST_PARTS => "dynamic".into(),
            Node::Any | Node::Link(_) => "dynamic".into(),
            Node::Variable { kinds, .. } => {
                let variable = (types.resolve(ty), *kinds);
                variable_name(self.variables.iter().position(|it| *it == variable).unwrap_or_else(
                    || {
                        self.variables.push(variable);
                        self.variables.len() - 1
                    },
                ))
            }
            Node::Array(element) => format!("[{}]", self.write(*element)),
            Node::Stream(element) => format!("stream[{}]", self.write(*element)),
            Node::Dict(key, value) => format!("[{}: {}]", self.write(*key), self.write(*value)),
            Node::Record { .. } => {
                let (fields, rest) = types.fields(ty);
                let base = rest.map(|rest| format!("{} with ", self.write(rest)));
                let visible = fields.iter().unique_by(|field| &field.0);
                let mut texts = visible
                    .map(|(name, ty)| format!("{}: {}", quoted_if_needed(name), self.write(*ty)));
                format!("{{{}{}}}", base.unwrap_or_default(), texts.join(", "))
            }
            Node::Function { parameters, result } => {
                let parameters = parameters.iter().map(|it| self.parameter(it)).join(", ");
                format!("({parameters}) => {}", self.write(*result))
            }
        }
    }

    pub fn parameter(&mut self, parameter: &Parameter) -> String {
        format!("{}{}: {}", mark(parameter.mode), parameter.name, self.write(parameter.ty))
    }
}

pub fn mark(mode: ParameterMode) -> &'static str {
    match mode {
        ParameterMode::Required => "",
        ParameterMode::Optional => "?",
        ParameterMode::Pipe => "<-",
    }
}

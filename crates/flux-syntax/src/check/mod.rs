//! Resolves names and infers types, after Hindley and Milner, with records that may be open.
//!
//! It accepts all that official Flux accepts, and somewhat more. What a table holds is mostly
//! unknown until it is read, so a run checks types again.

mod display;
mod expressions;
mod statements;
mod types;
mod unify;

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::{Error, Result};
pub use types::Type;
use types::{Node, Types};

use crate::ast::{File, Name, ParameterMode, Span};
use crate::library::{Library, Member};

/// Finds the first mistake in names, arguments or types.
pub fn check(file: &File) -> Result<()> {
    analyze(file, &Library::default()).errors.into_iter().next().map_or(Ok(()), Err)
}

/// Checks a file, which may be half written. It may import `others` besides the standard library,
/// and sees the members of their package `""` without an import.
pub fn analyze(file: &File, others: &Library) -> Analysis {
    /// Some hundreds of times what scripts are seen to need.
    const LEAST_FUEL: usize = 1 << 20;
    const FUEL_PER_BYTE: usize = 50;
    let bytes = file.body.last().map_or(0, |statement| statement.span.end);
    let analysis = Analysis {
        errors: Vec::new(),
        warnings: Vec::new(),
        definitions: Vec::new(),
        references: Vec::new(),
        calls: Vec::new(),
        types: Types::new(LEAST_FUEL + FUEL_PER_BYTE * bytes),
    };
    let (visible, members) = Default::default();
    let mut checker = Checker { others, found: analysis, visible, members, is_open: false };
    checker.file(file);
    let mut analysis = checker.found;
    analysis.errors.sort_by_key(|error| error.span().map(|span| span.start));
    analysis.references.sort_by_key(|reference| reference.span.start);
    analysis
}

/// What is known of a file.
pub struct Analysis {
    /// In the order of their places.
    pub errors: Vec<Error>,
    /// What does not stop a run.
    pub warnings: Vec<Error>,
    pub definitions: Vec<Definition>,
    /// Each use of a name, in the order of their places.
    pub references: Vec<Reference>,
    pub calls: Vec<CallSite>,
    types: Types,
}

pub struct Definition {
    pub name: Name,
    pub span: Span,
    pub role: Role,
    pub ty: Type,
    /// Where the name can be used, unless another hides it.
    pub scope: Span,
    /// The level above which its type's variables are generic.
    level: u32,
}

impl Definition {
    pub fn is_global(&self) -> bool {
        self.scope.end == usize::MAX && matches!(self.role, Role::Variable | Role::Option)
    }

    /// The comment on the lines just above it, in the file's text.
    pub fn doc(&self, text: &str) -> String {
        if self.role == Role::Parameter {
            return String::new();
        }
        let above = text[..self.span.start].rsplit('\n').skip(1);
        let lines = above.map_while(|line| line.trim().strip_prefix("//")).map(str::trim);
        lines.collect_vec().into_iter().rev().join("\n")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Variable,
    Option,
    Parameter,
    /// With the package's path.
    Import(Name),
}

pub struct Reference {
    pub span: Span,
    pub target: Target,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// By its position in [`Analysis::definitions`].
    Definition(usize),
    /// The name of an argument, and the parameter that it is for if the file declares that.
    Argument(Option<usize>),
    Member {
        package: Name,
        name: Name,
    },
    /// A field of a record of this type.
    Field(Type),
}

pub struct CallSite {
    pub span: Span,
    pub callee: Span,
    pub ty: Type,
    pub is_piped: bool,
    /// The name of each argument, and the span from it to the end of its value.
    pub arguments: Vec<(Name, Span)>,
}

/// A function's type, as text.
pub struct FunctionType {
    /// Each with its name, and its text as in `?name: type`.
    pub parameters: Vec<(Name, ParameterMode, String)>,
    pub result: String,
}

impl Analysis {
    /// The type as a `builtin` statement would spell it.
    pub fn signature(&self, ty: Type) -> String {
        self.types.signature(ty)
    }

    /// The variables and options that the file's top level leaves defined.
    pub fn globals(&self) -> impl Iterator<Item = &Definition> {
        let globals = self.definitions.iter().rev().filter(|definition| definition.is_global());
        globals.unique_by(|definition| &definition.name)
    }

    /// What the file, whose text this is, offers to the other files of its package and to imports.
    pub fn exports(&self, text: &str) -> Vec<Member> {
        let member = |definition: &Definition| Member {
            name: definition.name.to_string().into(),
            signature: self.signature(definition.ty).into(),
            doc: definition.doc(text).into(),
        };
        self.globals().map(member).collect()
    }

    pub fn is_function(&self, ty: Type) -> bool {
        matches!(self.types.node(ty), Node::Function { .. })
    }

    /// Whether anything is known of it.
    pub fn is_known(&self, ty: Type) -> bool {
        !matches!(self.types.node(ty), Node::Variable { .. } | Node::Any)
    }

    pub fn function(&self, ty: Type) -> Option<FunctionType> {
        let Node::Function { parameters, result } = self.types.node(ty) else { return None };
        let mut writer = self.types.writer();
        let parameters =
            parameters.iter().map(|it| (it.name.clone(), it.mode, writer.parameter(it))).collect();
        Some(FunctionType { parameters, result: writer.write(*result) })
    }

    /// The fields that a record is known to have.
    pub fn fields(&self, record: Type) -> Vec<(Name, Type)> {
        let named = self.types.fields(record).0.into_iter().filter(|field| !field.0.is_empty());
        named.unique_by(|field| field.0.clone()).collect()
    }
}

struct Checker<'a> {
    others: &'a Library,
    found: Analysis,
    /// For each name, the definitions in scope, with the innermost last.
    visible: HashMap<Name, Vec<usize>>,
    /// The generic types of the members of packages that have been used.
    members: HashMap<(Name, Name), Type>,
    /// Whether there are names that we cannot see, as in a test case that extends another.
    is_open: bool,
}

impl Checker<'_> {
    fn report(&mut self, error: Error, span: Span) -> Type {
        self.found.errors.push(error.at(span));
        Type::ANY
    }

    fn expect(&mut self, expected: Type, found: Type, span: Span) {
        if let Err(error) = self.found.types.unify(expected, found) {
            self.report(error, span);
        }
    }

    /// Runs `infer` a level deeper, so that the variables that it alone knows come out generic.
    fn deeper(&mut self, infer: impl FnOnce(&mut Self) -> Type) -> Type {
        self.found.types.level += 1;
        let ty = infer(self);
        self.found.types.level -= 1;
        ty
    }

    /// Runs `work`, and then forgets the names that it defined.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.found.definitions.len();
        let result = work(self);
        for definition in &self.found.definitions[first..] {
            if let Some(stack) = self.visible.get_mut(&definition.name) {
                stack.pop_if(|last| *last >= first);
            }
        }
        result
    }

    fn define(&mut self, name: &Name, span: Span, role: Role, ty: Type, scope: Span) -> usize {
        let (at, level) = (self.found.definitions.len(), self.found.types.level);
        self.found.definitions.push(Definition {
            name: name.clone(),
            span,
            role,
            ty,
            scope,
            level,
        });
        self.visible.entry(name.clone()).or_default().push(at);
        at
    }

    fn look_up(&self, name: &str) -> Option<usize> {
        self.visible.get(name)?.last().copied()
    }

    fn refer(&mut self, span: Span, target: Target, ty: Type) -> Type {
        self.found.references.push(Reference { span, target, ty });
        ty
    }
}

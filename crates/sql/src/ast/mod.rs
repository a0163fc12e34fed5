//! The syntax tree. Spellings that mean the same share a node, as `x::T` and `CAST(x AS T)` do.

mod expr;
mod print_expr;
mod print_query;
mod query;
mod statement;
mod walk;

pub use expr::*;
pub use print_expr::quoted;
pub use query::*;
pub use statement::*;
use thalweg_plan::Span;

/// A name, without its quotes. Quoted or not, it matches without regard to case.
#[derive(Clone, Debug)]
pub struct Ident {
    pub text: String,
    pub span: Span,
}

impl Ident {
    pub fn new(text: impl Into<String>, span: Span) -> Ident {
        Ident { text: text.into(), span }
    }

    pub fn is(&self, name: &str) -> bool {
        self.text.eq_ignore_ascii_case(name)
    }
}

/// Names joined by dots. There is at least one.
#[derive(Clone, Debug)]
pub struct Path(pub Vec<Ident>);

impl Path {
    pub fn last(&self) -> &Ident {
        &self.0[self.0.len() - 1]
    }

    /// All but the last name.
    pub fn qualifier(&self) -> &[Ident] {
        &self.0[..self.0.len() - 1]
    }

    /// The name, if it has no qualifier.
    pub fn as_single(&self) -> Option<&Ident> {
        self.qualifier().is_empty().then(|| self.last())
    }

    pub fn span(&self) -> Span {
        self.0[0].span.to(self.last().span)
    }

    pub fn to_name(&self) -> Vec<String> {
        self.0.iter().map(|part| part.text.clone()).collect()
    }
}

impl From<Ident> for Path {
    fn from(name: Ident) -> Path {
        Path(vec![name])
    }
}

#[derive(Clone, Debug)]
pub enum TypeName {
    /// With its modifiers, as in `DECIMAL(15, 2)`.
    Named(Path, Vec<u64>),
    /// With the length of a fixed-size array.
    List(Box<TypeName>, Option<u64>),
    /// The fields of a TUPLE have empty names.
    Struct(Vec<(Ident, TypeName)>),
    Map(Box<TypeName>, Box<TypeName>),
    Enum(Vec<Ident>),
}

impl TypeName {
    pub fn named(name: &str, span: Span) -> TypeName {
        TypeName::Named(Ident::new(name, span).into(), Vec::new())
    }
}

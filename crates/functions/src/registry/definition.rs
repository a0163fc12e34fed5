//! What is declared about a function, and the macros that declare it.

use std::sync::Arc;

use thalweg_plan::{Argument, DataType, Result, Value};

use crate::{AggregateKernel, ScalarKernel};

pub type Kernel = Arc<dyn ScalarKernel>;

/// One implementation. Several may share a name, if their signatures tell them apart.
#[derive(Clone, Copy)]
pub struct Definition {
    /// Separated by spaces, with the canonical name first.
    pub names: &'static str,
    /// In the notation of [`super::signature`].
    pub signatures: &'static str,
    pub doc: &'static str,
    pub body: Body,
    /// Settles the types that the signature leaves open, and checks constant arguments.
    pub typing: Option<Typing>,
    /// Whether each name is a function of its own rather than an alias.
    pub by_name: bool,
    /// Whether an argument may be written as `name := value`.
    pub takes_names: bool,
    pub volatile: bool,
    pub can_fail: bool,
    /// Whether a NULL argument may count, rather than give NULL or be skipped.
    pub sees_nulls: bool,
    pub makes_null: bool,
    pub ignores_duplicates: bool,
    pub depends_on_order: bool,
    pub zero_when_empty: bool,
}

#[derive(Clone, Copy)]
pub enum Body {
    Scalar(fn(&Call) -> Result<Kernel>),
    Aggregate(fn(&AggregateCall) -> Result<AggregateKernel>),
    /// The window operator computes it.
    Window,
}

pub type Typing = fn(&[Argument], &mut Typed) -> Result<()>;

/// The types of one call.
pub struct Typed<'a> {
    pub name: &'a str,
    pub arguments: Vec<DataType>,
    pub result: DataType,
    pub can_fail: bool,
}

/// A scalar call, as its kernel is being made.
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Argument],
    pub result: &'a DataType,
}

impl Call<'_> {
    pub fn ty(&self, position: usize) -> DataType {
        self.arguments[position].ty.clone()
    }

    pub fn constant(&self, position: usize) -> Option<&Value> {
        self.arguments.get(position)?.constant.as_ref()
    }

    pub fn constant_text(&self, position: usize) -> Option<&str> {
        self.constant(position)?.as_str()
    }
}

/// An aggregate call, as its kernel is being made.
pub struct AggregateCall<'a> {
    pub arguments: &'a [DataType],
    pub parameters: &'a [Value],
    pub result: &'a DataType,
}

/// Defines, for each fact, a method that turns it on.
macro_rules! facts {
    ($($fact:ident),*) => {$(
        pub const fn $fact(self) -> Definition {
            Definition { $fact: true, ..self }
        }
    )*};
}

impl Definition {
    pub const fn new(
        names: &'static str,
        signatures: &'static str,
        doc: &'static str,
        body: Body,
    ) -> Definition {
        Definition {
            names,
            signatures,
            doc,
            body,
            typing: None,
            by_name: false,
            takes_names: false,
            volatile: false,
            can_fail: false,
            sees_nulls: false,
            makes_null: false,
            ignores_duplicates: false,
            depends_on_order: false,
            zero_when_empty: false,
        }
    }

    facts!(by_name, takes_names, volatile, can_fail, sees_nulls, makes_null);
    facts!(ignores_duplicates, depends_on_order, zero_when_empty);

    pub const fn typed_by(self, typing: Typing) -> Definition {
        Definition { typing: Some(typing), ..self }
    }

    /// The name that plans use for a call by the name `given`.
    pub fn canonical_name<'a>(&self, given: &'a str) -> &'a str {
        self.names.split(' ').next().filter(|_| !self.by_name).unwrap_or(given)
    }
}

/// Declares a file's functions as `FUNCTIONS`. Each entry reads:
///
/// ```text
/// /// What it does, for the reference.
/// "name alias": "ARGUMENTS -> RESULT", fact, typed_by(rule) => maker of its kernel;
/// ```
macro_rules! functions {
    ($kind:ident: $(
        $(#[doc = $doc:literal])+
        $names:literal: $signatures:literal $(, $fact:ident $(($value:expr))?)* $(=> $kernel:expr)?;
    )*) => {
        pub const FUNCTIONS: &[$crate::registry::Definition] = &[$(
            $crate::registry::Definition::new(
                $names,
                $signatures,
                concat!($($doc),+),
                $crate::registry::Body::$kind $(($kernel))?,
            )$(.$fact($($value)?))*
        ),*];
    };
}
pub(crate) use functions;

//! What binding and planning may ask about functions and constants.

use std::sync::Arc;

use crate::{DataType, Function, Result, ScalarId, Scalars, Value};

/// Resolves calls and the types that meet in them. Names are in lower case, and an operator is
/// named by its symbol: `+`, `//`, `||`, `~~` for LIKE.
pub trait Functions: Send + Sync {
    fn kind(&self, name: &str) -> Option<FunctionKind>;

    /// Every name, to suggest from.
    fn names(&self) -> Vec<&str>;

    /// The best overload of a scalar function, or an error that lists them all.
    fn resolve_scalar(&self, name: &str, arguments: &[Argument]) -> Result<Signature<Function>>;

    /// The same for an aggregate or a window function.
    fn resolve_aggregate(
        &self,
        name: &str,
        arguments: &[Argument],
    ) -> Result<Signature<AggregateFunction>>;

    /// The type to which all of `operands` convert when they meet in `place`.
    fn common_type(&self, operands: &[Argument], place: Meeting) -> Result<DataType>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Scalar,
    Aggregate,
    /// Exists only with OVER.
    Window,
}

/// Where values of different types meet. The later the variant, the more conversions it allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    /// CASE, COALESCE or a list.
    Expression,
    /// `<`, `>=` or BETWEEN.
    Inequality,
    /// `=`, `<>` or IN.
    Equality,
    /// A column of a set operation.
    Union,
}

/// What overload resolution sees of an argument.
#[derive(Clone, Debug)]
pub struct Argument {
    pub ty: DataType,
    /// The value, if it is the same on every row.
    pub constant: Option<Value>,
    /// Whether it is a bare string or integer literal, which adapts to the type that it meets.
    pub is_literal: bool,
    /// The name in `name := value`.
    pub name: Option<String>,
}

impl Argument {
    pub fn of_type(ty: DataType) -> Argument {
        Argument { ty, constant: None, is_literal: false, name: None }
    }
}

#[derive(Clone, Debug)]
pub struct Signature<F> {
    pub function: F,
    /// The caller casts each argument to its type here.
    pub arguments: Vec<DataType>,
    pub result: DataType,
}

/// An aggregate or window function, with the facts that rewrites must respect.
#[derive(Clone, Debug)]
pub struct AggregateFunction {
    /// The canonical name.
    pub name: Arc<str>,
    /// How many of the last arguments must be constant, and become the call's parameters.
    pub parameter_count: usize,
    pub on_empty_input: Value,
    /// Whether a row with a NULL first argument leaves the result as it is.
    pub ignores_nulls: bool,
    pub ignores_duplicates: bool,
    pub ignores_order: bool,
}

/// Computes constants, so that evaluation is written once, in the executor.
pub trait Evaluator: Send + Sync {
    /// The value of an expression for which [`Scalars::is_constant`] holds.
    fn evaluate(&self, scalars: &Scalars, constant: ScalarId) -> Result<Value>;
}

//! The syntax tree of a rule file.

#[derive(Default)]
pub struct File {
    pub operators: Vec<Operator>,
    pub rules: Vec<Rule>,
}

#[derive(Clone)]
pub struct Name {
    pub text: String,
    pub line: usize,
}

/// A variant of a Rust enum: `define Rel Filter { input predicates }`.
pub struct Operator {
    pub family: String,
    pub name: Name,
    /// As Rust names them, so a tuple's fields are numbers.
    pub fields: Vec<String>,
}

pub struct Rule {
    pub name: Name,
    /// The first sentence of its comment.
    pub summary: String,
    pub explores: bool,
    pub pattern: Pattern,
    pub replacement: Expression,
}

/// `$binding:shape & condition & ...`
pub struct Pattern {
    pub binding: Option<Name>,
    pub shape: Shape,
    pub conditions: Vec<Condition>,
}

pub enum Shape {
    /// `*`
    Anything,
    /// `Inner | Left`, or `(Filter operand operand)`.
    Operator { names: Vec<Name>, operands: Vec<Pattern> },
    /// `[ first second ]`
    List(Vec<Pattern>),
    /// `[ ... item ... ]`
    AnyItem(Box<Pattern>),
}

pub enum Condition {
    /// `(Helper ...)`, or `^(Helper ...)` for its negation.
    Test { negated: bool, call: Expression },
    /// `$name:(Helper ...)`: holds if the helper returns something, and binds that.
    Extract { binding: Name, call: Expression },
}

pub enum Expression {
    Variable(Name),
    /// An operator with no operands, or a number.
    Constant(Name),
    /// An operator or a helper. One marked `?` may return nothing, and then the rule does not fire.
    Call {
        name: Name,
        optional: bool,
        arguments: Vec<Expression>,
    },
    List(Vec<Expression>),
}

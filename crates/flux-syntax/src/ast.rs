//! The syntax tree. Every node has the span of its text.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};
pub use thalweg_plan::Span;

pub use crate::duration::Duration;

/// Text that is cheap to clone.
pub type Name = Arc<str>;

fn span<S: Serializer>(span: &Span, serializer: S) -> Result<S::Ok, S::Error> {
    [span.start, span.end].serialize(serializer)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct File {
    pub package: Option<Package>,
    pub imports: Vec<Import>,
    pub body: Vec<Statement>,
    /// Each `//` comment without its line ending, in order.
    #[serde(skip)]
    pub comments: Vec<Span>,
    /// The span of each expression that stands in parentheses, without them.
    #[serde(skip)]
    pub parenthesized: Vec<Span>,
}

impl File {
    /// Whether it is part of a package that can be imported, rather than a script.
    pub fn is_library(&self) -> bool {
        self.package.as_ref().is_some_and(|package| &*package.name.name != "main")
    }
}

/// `package name`
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Package {
    pub attributes: Vec<Attribute>,
    pub name: Ident,
    #[serde(serialize_with = "span")]
    pub span: Span,
}

/// `import alias "path"`
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Import {
    pub attributes: Vec<Attribute>,
    pub alias: Option<Ident>,
    pub path: Ident,
    #[serde(serialize_with = "span")]
    pub span: Span,
}

impl Import {
    /// The name that the import binds: its alias, or the last part of its path.
    pub fn name(&self) -> &str {
        match &self.alias {
            Some(alias) => &alias.name,
            None => self.path.name.rsplit('/').next().unwrap_or_default(),
        }
    }
}

/// `@name(arguments)`, which has no effect on a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attribute {
    pub name: Ident,
    pub arguments: Vec<Expr>,
    #[serde(serialize_with = "span")]
    pub span: Span,
}

/// A name, written bare or, as a record's label or an import's path may be, in quotes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ident {
    pub name: Name,
    #[serde(serialize_with = "span")]
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Statement {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
    #[serde(flatten)]
    pub kind: StatementKind,
    #[serde(serialize_with = "span")]
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "node")]
pub enum StatementKind {
    Expr(Expr),
    /// `name = value`
    Assign {
        name: Ident,
        value: Expr,
    },
    /// `option name = value` or `option package.name = value`
    Option {
        package: Option<Ident>,
        name: Ident,
        value: Expr,
    },
    Return(Expr),
    /// `builtin name : type`
    Builtin {
        name: Ident,
        scheme: TypeScheme,
    },
    /// `testcase name extends "path" { body }`
    TestCase {
        name: Ident,
        extends: Option<Ident>,
        body: Block,
    },
}

/// `{ statements }`
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Block {
    pub statements: Vec<Statement>,
    #[serde(serialize_with = "span")]
    pub span: Span,
}

/// Parentheses have no node: the tree's shape holds what they say.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Expr {
    #[serde(flatten)]
    pub kind: ExprKind,
    #[serde(serialize_with = "span")]
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "node")]
pub enum ExprKind {
    /// `true` and `false` are names like any other.
    Name(Name),
    Int(i64),
    Float(f64),
    /// With its escapes resolved.
    String(Name),
    /// `"text ${expr}"`
    Interpolation(Vec<StringPart>),
    Duration(Duration),
    /// Nanoseconds since the epoch.
    Time(i64),
    /// The pattern between the slashes, with `\/` resolved.
    Regex(Name),
    /// `.name`, which stands for the string `"name"`.
    Label(Name),
    Array(Vec<Expr>),
    /// `[key: value]`, or `[:]`
    Dict(Vec<(Expr, Expr)>),
    /// `{base with properties}`
    Record {
        base: Option<Ident>,
        properties: Vec<Property>,
    },
    Function(Arc<Function>),
    /// `object.name` or `object["name"]`
    Member {
        object: Box<Expr>,
        property: Ident,
    },
    /// `array[index]`
    Index {
        array: Box<Expr>,
        index: Box<Expr>,
    },
    Call(Box<Call>),
    /// `input |> call |> call`: a whole chain, so that its length adds no depth.
    Pipe {
        input: Box<Expr>,
        calls: Vec<Call>,
    },
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// Two or more operands, evaluated from the left until one decides.
    Logical {
        op: LogicalOp,
        operands: Vec<Expr>,
    },
    /// `if a then b else if c then d else otherwise`: each branch is a test and its value.
    Conditional {
        branches: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    /// Stands where the parser reported an error.
    Invalid,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum StringPart {
    Text(Name),
    Expr(Expr),
}

/// `key: value` in a record or a call. The short form `key` has the name `key` as its value.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Property {
    pub key: Ident,
    pub value: Expr,
}

impl Property {
    pub fn is_shorthand(&self) -> bool {
        self.key.span == self.value.span
    }
}

/// `callee(arguments)`
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Call {
    pub callee: Expr,
    pub arguments: Vec<Property>,
    #[serde(serialize_with = "span")]
    pub span: Span,
}

/// `(parameters) => body`
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Parameter {
    pub name: Ident,
    /// Written `name=<-`.
    pub is_pipe: bool,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Body {
    Expr(Expr),
    /// Assignments and expressions, and then one `return`.
    Block(Block),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    Exists,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Matches,
    NotMatches,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum LogicalOp {
    And,
    Or,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOp::Add => "+",
            BinaryOp::Subtract => "-",
            BinaryOp::Multiply => "*",
            BinaryOp::Divide => "/",
            BinaryOp::Modulo => "%",
            BinaryOp::Power => "^",
            BinaryOp::Equal => "==",
            BinaryOp::NotEqual => "!=",
            BinaryOp::Less => "<",
            BinaryOp::LessOrEqual => "<=",
            BinaryOp::Greater => ">",
            BinaryOp::GreaterOrEqual => ">=",
            BinaryOp::Matches => "=~",
            BinaryOp::NotMatches => "!~",
        }
    }

    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        match self {
            BinaryOp::Power => 4,
            BinaryOp::Multiply | BinaryOp::Divide | BinaryOp::Modulo => 3,
            BinaryOp::Add | BinaryOp::Subtract => 2,
            _ => 1,
        }
    }
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            UnaryOp::Plus => "+",
            UnaryOp::Minus => "-",
            UnaryOp::Not => "not",
            UnaryOp::Exists => "exists",
        }
    }
}

impl LogicalOp {
    pub fn symbol(self) -> &'static str {
        match self {
            LogicalOp::And => "and",
            LogicalOp::Or => "or",
        }
    }
}

macro_rules! display_symbols {
    ($($op:ty),*) => {$(
        impl fmt::Display for $op {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.symbol())
            }
        }
    )*};
}
display_symbols!(UnaryOp, BinaryOp, LogicalOp);

/// `type where A: Kind + Kind, B: Kind`
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TypeScheme {
    pub ty: TypeExpr,
    /// A type variable and its kinds.
    pub constraints: Vec<(Ident, Vec<Ident>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "node")]
pub enum TypeExpr {
    /// A basic type or, if it is one capital letter, a variable.
    Named(Ident),
    /// `"name"`
    Label(Ident),
    Array(Box<TypeExpr>),
    Stream(Box<TypeExpr>),
    Vector(Box<TypeExpr>),
    Dict(Box<TypeExpr>, Box<TypeExpr>),
    Record {
        base: Option<Ident>,
        fields: Vec<(Ident, TypeExpr)>,
    },
    Function {
        parameters: Vec<ParameterType>,
        result: Box<TypeExpr>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ParameterType {
    /// Empty for a pipe parameter that has no name.
    pub name: Ident,
    pub mode: ParameterMode,
    pub ty: TypeExpr,
    /// The label after `=`.
    pub default: Option<Ident>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ParameterMode {
    Required,
    /// `?name`
    Optional,
    /// `<-name`
    Pipe,
}

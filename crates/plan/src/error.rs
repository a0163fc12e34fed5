//! The one error type of the engine.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A range of bytes in the text of a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    Parser,
    Binder,
    Catalog,
    Conversion,
    OutOfRange,
    InvalidInput,
    Constraint,
    Transaction,
    Io,
    /// The program that embeds the engine has forbidden it.
    Permission,
    OutOfMemory,
    Interrupted,
    NotImplemented,
    /// A broken invariant: always a bug in the engine.
    Internal,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ErrorKind::OutOfRange => f.write_str("Out of Range"),
            ErrorKind::InvalidInput => f.write_str("Invalid Input"),
            ErrorKind::Io => f.write_str("IO"),
            ErrorKind::OutOfMemory => f.write_str("Out of Memory"),
            ErrorKind::NotImplemented => f.write_str("Not Implemented"),
            one_word => write!(f, "{one_word:?}"),
        }
    }
}

/// What went wrong, where in the query, and what to try. Boxed, to keep `Result` small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    hint: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details { kind, message: message.into(), span: None, hint: None }))
    }

    /// For what `serde_json` says of a text, which ends with the line and the column.
    pub fn invalid_json(fault: impl fmt::Display) -> Error {
        let too_deep = "nesting is deeper than the limit of 127 levels";
        let fault = fault.to_string().replace("recursion limit exceeded", too_deep);
        Error::new(ErrorKind::InvalidInput, format!("invalid JSON: {fault}"))
    }

    /// Places the error, unless a step nearer to its cause already has.
    pub fn at(mut self, span: Span) -> Error {
        self.0.span.get_or_insert(span);
        self
    }

    /// For an error in other text than the statement's, such as a view's.
    pub fn without_span(mut self) -> Error {
        self.0.span = None;
        self
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(hint.into());
        self
    }

    /// Puts `context`, such as a file name, before the message.
    pub fn within(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Suggests the candidate that is most like `name`, if any is close.
    pub fn suggest<S: AsRef<str>>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Error {
        const LEAST_LIKENESS: f64 = 0.5;
        let name = name.to_lowercase();
        let likeness = |candidate: &S| {
            strsim::normalized_damerau_levenshtein(&name, &candidate.as_ref().to_lowercase())
        };
        let nearest = candidates
            .into_iter()
            .map(|candidate| (likeness(&candidate), candidate))
            .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
            .min_by(|a, b| b.0.total_cmp(&a.0));
        match nearest {
            Some((_, near)) => self.with_hint(format!("did you mean \"{}\"?", near.as_ref())),
            None => self,
        }
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} Error: {}", self.0.kind, self.0.message)?;
        self.hint().map_or(Ok(()), |hint| write!(f, "\n{hint}"))
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`]: `error!(Binder, "no column {name}")`.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($format)+))
    };
}

/// Returns an [`Error`]: `bail!(Binder, "no column {name}")`.
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

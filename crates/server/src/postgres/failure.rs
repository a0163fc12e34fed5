//! Errors as Postgres reports them.

use std::io;

use thalweg::{Error, ErrorKind};

use super::wire::Wire;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The statement fails, and the session goes on.
    Statement(Box<Report>),
    /// The session ends, after the client is told.
    Fatal(Box<Report>),
    /// The client can no longer be told anything.
    Disconnected,
}

#[derive(Debug, Default)]
pub struct Report {
    code: &'static str,
    message: String,
    hint: Option<String>,
    /// In characters, from one.
    position: Option<usize>,
}

/// The SQLSTATE codes that the server itself raises.
pub mod code {
    pub const ACTIVE_TRANSACTION: &str = "25001";
    pub const BAD_BINARY: &str = "22P03";
    pub const BAD_COPY_DATA: &str = "22P04";
    pub const BAD_ENCODING: &str = "22021";
    pub const BAD_PARAMETER: &str = "22023";
    pub const BAD_TEXT: &str = "22P02";
    pub const CANCELLED: &str = "57014";
    pub const DUPLICATE_CURSOR: &str = "42P03";
    pub const DUPLICATE_STATEMENT: &str = "42P05";
    pub const FAILED_TRANSACTION: &str = "25P02";
    pub const LIMIT_EXCEEDED: &str = "54000";
    pub const NO_CURSOR: &str = "34000";
    pub const NO_SAVEPOINT: &str = "3B001";
    pub const NO_STATEMENT: &str = "26000";
    pub const NO_TRANSACTION: &str = "25P01";
    pub const NOT_AUTHORIZED: &str = "28000";
    pub const NOT_SUPPORTED: &str = "0A000";
    pub const OUT_OF_RANGE: &str = "22003";
    pub const PROTOCOL_VIOLATION: &str = "08P01";
    pub const READ_ONLY: &str = "25006";
    pub const SHUTDOWN: &str = "57P01";
    pub const SYNTAX: &str = "42601";
    pub const TOO_MANY_CONNECTIONS: &str = "53300";
    pub const WRONG_PASSWORD: &str = "28P01";
}

pub fn fail(code: &'static str, message: impl Into<String>) -> Failure {
    Failure::Statement(Report::new(code, message).into())
}

pub fn fatal(code: &'static str, message: impl Into<String>) -> Failure {
    Failure::Fatal(Report::new(code, message).into())
}

impl Failure {
    /// `before` is the part of the client's text that precedes the error's place.
    pub fn placed(error: Error, before: impl FnOnce(usize) -> Option<usize>) -> Failure {
        Failure::Statement(Box::new(Report {
            code: sqlstate(&error),
            message: error.message().into(),
            hint: error.hint().map(String::from),
            position: error.span().and_then(|span| before(span.start)).map(|count| count + 1),
        }))
    }

    pub fn within(mut self, context: impl std::fmt::Display) -> Failure {
        if let Failure::Statement(report) = &mut self {
            report.message = format!("{context}: {}", report.message);
        }
        self
    }
}

impl Report {
    pub fn new(code: &'static str, message: impl Into<String>) -> Report {
        Report { code, message: message.into(), ..Report::default() }
    }

    pub fn send(&self, wire: &mut Wire, severity: &str) {
        let position = self.position.map(|position| position.to_string());
        let fields = [
            (b'S', Some(severity)),
            (b'V', Some(severity)),
            (b'C', Some(self.code)),
            (b'M', Some(&self.message)),
            (b'H', self.hint.as_deref()),
            (b'P', position.as_deref()),
        ];
        wire.send(if severity == "WARNING" { b'N' } else { b'E' }, |out| {
            for (tag, text) in fields.into_iter().filter_map(|(tag, it)| Some((tag, it?))) {
                out.push(tag);
                super::wire::put_text(out, text);
            }
            out.push(0);
        });
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::placed(error, |_| None)
    }
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Failure {
        Failure::Disconnected
    }
}

/// The kind gives the class. Within it the message decides, and the tests hold each to its code.
fn sqlstate(error: &Error) -> &'static str {
    let has = |words: &str| error.message().contains(words);
    let is_about = |noun: &str| error.message().starts_with(noun);
    match error.kind() {
        ErrorKind::Parser => code::SYNTAX,
        ErrorKind::Catalog if has("already exists") && is_about("schema") => "42P06",
        ErrorKind::Catalog if has("already exists") && is_about("column") => "42701",
        ErrorKind::Catalog if has("already exists") => "42P07",
        ErrorKind::Catalog | ErrorKind::Binder if has("function") && !is_about("column") => "42883",
        ErrorKind::Catalog if is_about("table") || is_about("view") => "42P01",
        ErrorKind::Catalog if is_about("schema") => "3F000",
        ErrorKind::Catalog => "42704",
        ErrorKind::Binder if has("ambiguous") => "42702",
        ErrorKind::Binder if has("GROUP BY") => "42803",
        ErrorKind::Binder if has("not found") || has("no column") => "42703",
        ErrorKind::Binder => "42000",
        _ if has("by zero") => "22012",
        ErrorKind::Conversion if has("out of range") => code::OUT_OF_RANGE,
        ErrorKind::Conversion => code::BAD_TEXT,
        ErrorKind::OutOfRange => code::OUT_OF_RANGE,
        ErrorKind::InvalidInput => code::BAD_PARAMETER,
        ErrorKind::Constraint if is_about("NOT NULL") => "23502",
        ErrorKind::Constraint if is_about("CHECK") => "23514",
        ErrorKind::Constraint if is_about("duplicate") => "23505",
        ErrorKind::Constraint if has("foreign key") || has("FOREIGN KEY") => "23503",
        ErrorKind::Constraint => "23000",
        ErrorKind::Transaction if has("conflict") => "40001",
        ErrorKind::Transaction if has("is aborted") => code::FAILED_TRANSACTION,
        ErrorKind::Transaction => "25000",
        ErrorKind::Permission => "42501",
        ErrorKind::Io => "58030",
        ErrorKind::OutOfMemory => "53200",
        ErrorKind::Interrupted => code::CANCELLED,
        ErrorKind::NotImplemented => code::NOT_SUPPORTED,
        ErrorKind::Internal => "XX000",
    }
}

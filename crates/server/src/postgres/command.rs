//! What a client's statement asks for. Most are the engine's to parse.

use thalweg::{Error, Statement, TokenKind};

use super::catalog;
use super::copy::Transfer;
use super::failure::{Failure, Outcome, code, fail};
use super::variables::Variables;
use super::words::Words;

pub enum Command {
    Empty,
    Engine(Sql),
    Transaction(Control),
    /// Without a value, it restores the default.
    Set(&'static str, Option<String>),
    Show(&'static str),
    Copy(Transfer),
    Declare {
        name: String,
        query: Sql,
        is_held: bool,
    },
    /// With `None` for all rows.
    Fetch {
        name: String,
        count: Option<u64>,
    },
    /// These two have `None` for all.
    Close(Option<String>),
    Deallocate(Option<String>),
    DiscardAll,
}

pub enum Control {
    Begin(Option<Access>),
    SetMode(Option<Access>),
    SetDefaultMode(Option<Access>),
    Commit,
    Rollback,
    Savepoint(String),
    Release(String),
    RollbackTo(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

/// A statement for the engine.
pub struct Sql {
    pub statement: Statement,
    /// What the client is told has been done, such as `CREATE TABLE`.
    pub tag: String,
    /// How many characters of the client's text come before it, unless it has been rewritten.
    offset: Option<usize>,
}

impl Sql {
    pub fn parse(text: &str, offset: Option<usize>) -> Outcome<Sql> {
        let adapted = catalog::adapt(text);
        let (text, offset) = adapted.as_deref().map_or((text, offset), |adapted| (adapted, None));
        let statement = thalweg::parse(text).map_err(|error| placed(error, text, offset))?;
        let tag = if statement.is_query() { "SELECT".into() } else { tag_of(text) };
        Ok(Sql { statement, tag, offset })
    }

    pub fn failure(&self, error: Error) -> Failure {
        placed(error, self.statement.text(), self.offset)
    }

    /// Whether it may change data or the catalog.
    pub fn may_write(&self) -> bool {
        !self.statement.only_reads()
    }
}

fn placed(error: Error, text: &str, offset: Option<usize>) -> Failure {
    Failure::placed(error, |start| Some(offset? + text.get(..start)?.chars().count()))
}

fn tag_of(text: &str) -> String {
    const CHANGES: [&str; 4] = ["INSERT", "UPDATE", "DELETE", "MERGE"];
    const ADJECTIVES: [&str; 5] = ["OR", "REPLACE", "TEMP", "TEMPORARY", "UNIQUE"];
    let mut depth = 0;
    let mut outer_words = thalweg::tokens(text).filter_map(|(kind, span)| {
        let token = &text[span.start..span.end];
        depth += i32::from(token == "(") - i32::from(token == ")");
        (kind == TokenKind::Word && depth == 0).then(|| token.to_ascii_uppercase())
    });
    let first = outer_words.next().unwrap_or_default();
    match &*first {
        "WITH" => outer_words.find(|word| CHANGES.contains(&&**word)).unwrap_or(first),
        "CREATE" | "DROP" | "ALTER" => {
            let noun = outer_words.find(|word| !ADJECTIVES.contains(&&**word));
            format!("{first} {}", noun.unwrap_or_default())
        }
        _ => first,
    }
}

impl Command {
    /// Reads one statement, which `offset` characters precede in what the client sent.
    pub fn parse(text: &str, offset: usize) -> Outcome<Command> {
        let first = thalweg::tokens(text).next().map(|(_, span)| &text[span.start..span.end]);
        let Some(first) = first else { return Ok(Command::Empty) };
        let read: fn(&mut Words) -> Outcome<Option<Command>> = match &*first.to_ascii_uppercase() {
            "BEGIN" | "START" | "COMMIT" | "END" | "ROLLBACK" | "ABORT" | "SAVEPOINT"
            | "RELEASE" => |words| Ok(Some(Command::Transaction(control(words)?))),
            "SET" | "RESET" | "SHOW" => setting,
            "COPY" => |words| Ok(Transfer::parse(words)?.map(Command::Copy)),
            "DECLARE" | "FETCH" | "CLOSE" | "DEALLOCATE" | "DISCARD" => |it| cursor(it).map(Some),
            _ => return Sql::parse(text, Some(offset)).map(Command::Engine),
        };
        let own = read(&mut Words::new(text))?;
        own.map_or_else(|| Sql::parse(text, Some(offset)).map(Command::Engine), Ok)
    }

    pub fn sql(&self) -> Option<&Sql> {
        match self {
            Command::Engine(sql) | Command::Declare { query: sql, .. } => Some(sql),
            _ => None,
        }
    }
}

fn control(words: &mut Words) -> Outcome<Control> {
    let verb = words.advance().to_ascii_uppercase();
    words.eat_any(&["TRANSACTION", "WORK"]);
    let savepoint = |words: &mut Words| {
        words.eat("SAVEPOINT");
        words.value()
    };
    let control = match &*verb {
        "BEGIN" | "START" => Control::Begin(modes(words)?),
        "COMMIT" | "END" => Control::Commit,
        "SAVEPOINT" => Control::Savepoint(words.value()?),
        "RELEASE" => Control::Release(savepoint(words)?),
        _ if words.eat("TO") => Control::RollbackTo(savepoint(words)?),
        _ => Control::Rollback,
    };
    words.finish(control)
}

/// Every transaction reads one snapshot, which is as much as any level but one asks for.
fn modes(words: &mut Words) -> Outcome<Option<Access>> {
    let mut access = None;
    while !words.is_at_end() {
        if words.eat("ISOLATION LEVEL SERIALIZABLE") {
            let message = "SERIALIZABLE is not supported: transactions have snapshot isolation";
            return Err(fail(code::NOT_SUPPORTED, message));
        } else if words.eat("ISOLATION LEVEL") {
            if !words.eat_any(&["REPEATABLE READ", "READ COMMITTED", "READ UNCOMMITTED"]) {
                return Err(words.unexpected("an isolation level"));
            }
        } else if words.eat("READ ONLY") {
            access = Some(Access::ReadOnly);
        } else if words.eat("READ WRITE") {
            access = Some(Access::ReadWrite);
        } else if !words.eat_any(&[",", "DEFERRABLE", "NOT DEFERRABLE"]) {
            return Err(words.unexpected("a transaction's mode"));
        }
    }
    Ok(access)
}

/// `None` if the setting is not one of Postgres's, and so the engine's.
fn setting(words: &mut Words) -> Outcome<Option<Command>> {
    if words.eat("SET TRANSACTION") {
        return Ok(Some(Command::Transaction(Control::SetMode(modes(words)?))));
    }
    if words.eat("SET SESSION CHARACTERISTICS AS TRANSACTION") {
        return Ok(Some(Command::Transaction(Control::SetDefaultMode(modes(words)?))));
    }
    let verb = words.advance().to_ascii_uppercase();
    words.eat("SESSION");
    let name = match () {
        () if words.eat("TRANSACTION ISOLATION LEVEL") => "transaction_isolation",
        () if words.eat("TIME ZONE") => "timezone",
        () if words.eat("NAMES") => "client_encoding",
        () => words.advance().trim_matches('"'),
    };
    let Some(name) = Variables::find(name) else { return Ok(None) };
    if verb == "SHOW" {
        return words.finish(Some(Command::Show(name)));
    }
    if name == "search_path" {
        return Ok(None);
    }
    words.eat_any(&["TO", "="]);
    if verb == "RESET" || words.eat("DEFAULT") {
        return words.finish(Some(Command::Set(name, None)));
    }
    let mut values = vec![words.value()?];
    while words.eat(",") {
        values.push(words.value()?);
    }
    words.finish(Some(Command::Set(name, Some(values.join(", ")))))
}

fn cursor(words: &mut Words) -> Outcome<Command> {
    let one_or_all = |words: &mut Words| (!words.eat("ALL")).then(|| words.value()).transpose();
    let command = match &*words.advance().to_ascii_uppercase() {
        "DECLARE" => {
            let name = words.value()?;
            while words.eat_any(&["NO SCROLL", "INSENSITIVE", "ASENSITIVE"]) {}
            words.expect("CURSOR")?;
            let is_held = !words.eat("WITHOUT HOLD") && words.eat("WITH HOLD");
            words.expect("FOR")?;
            let query = Sql::parse(words.rest(), None)?;
            if !query.statement.is_query() {
                return Err(words.unexpected("a query"));
            }
            return Ok(Command::Declare { name, query, is_held });
        }
        "FETCH" => {
            words.eat_any(&["NEXT", "FORWARD"]);
            let count = match words.peek().parse() {
                Ok(count) => Some(count).inspect(|_| _ = words.advance()),
                Err(_) => (!words.eat("ALL")).then_some(1),
            };
            words.eat_any(&["FROM", "IN"]);
            Command::Fetch { name: words.value()?, count }
        }
        "CLOSE" => Command::Close(one_or_all(words)?),
        "DEALLOCATE" => {
            words.eat("PREPARE");
            Command::Deallocate(one_or_all(words)?)
        }
        _ => words.expect("ALL").map(|()| Command::DiscardAll)?,
    };
    words.finish(command)
}

//! `COPY ... FROM STDIN` and `COPY ... TO STDOUT`. A copy from or to a file is the engine's.

mod dialect;
mod load;
mod records;
mod unload;

use bytes::BufMut;
pub use records::unescaped;

use self::dialect::{Dialect, Layout};
use super::command::Sql;
use super::failure::Outcome;
use super::session::Session;
use super::wire::Wire;
use super::words::Words;

/// What a binary copy starts with.
const SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0";

pub struct Transfer {
    /// The rows to send, or a query with the columns that are to be filled.
    query: Sql,
    /// The table and columns of a load, as they follow `INSERT INTO`.
    target: Option<String>,
    dialect: Dialect,
}

impl Transfer {
    /// `None` unless the other end is the client.
    pub fn parse(words: &mut Words) -> Outcome<Option<Transfer>> {
        words.expect("COPY")?;
        let (query, target) = match words.parenthesized()? {
            Some(query) => (query.into(), None),
            None => match (words.path(), words.parenthesized()?) {
                (table, None) => (format!("SELECT * FROM {table}\n"), Some(table.into())),
                (table, Some(columns)) => {
                    let query = format!("SELECT {columns} FROM {table}\n");
                    (query, Some(format!("{table}\n({columns})")))
                }
            },
        };
        let loads = target.is_some() && words.eat("FROM STDIN");
        if !loads && !words.eat("TO STDOUT") {
            return Ok(None);
        }
        let (query, dialect) = (Sql::parse(&query, None)?, Dialect::parse(words)?);
        Ok(Some(Transfer { query, target: target.filter(|_| loads), dialect }))
    }
}

impl Session<'_> {
    /// Returns the number of rows.
    pub fn copy(&mut self, Transfer { query, target, dialect }: &Transfer) -> Outcome<u64> {
        match target {
            Some(target) => self.load(query, target, dialect),
            None => self.unload(query, dialect),
        }
    }
}

/// Tells the client that a copy begins.
fn announce(wire: &mut Wire, tag: u8, dialect: &Dialect, columns: usize) {
    let format = u8::from(dialect.layout == Layout::Binary);
    wire.send(tag, |out| {
        out.put_u8(format);
        out.put_u16(columns as u16);
        (0..columns).for_each(|_| out.put_u16(format.into()));
    });
}

//! Sending rows to the client.

use super::dialect::{Dialect, Layout};
use super::{SIGNATURE, announce};
use crate::postgres::command::Sql;
use crate::postgres::failure::{Outcome, code, fail};
use crate::postgres::portal::{State, put_row};
use crate::postgres::session::Session;
use crate::postgres::values::{Column, Format};

impl Session<'_> {
    pub(super) fn unload(&mut self, query: &Sql, dialect: &Dialect) -> Outcome<u64> {
        let State::Rows(mut cursor) = self.run_sql(query, &[], false)? else {
            return Err(fail(code::NOT_SUPPORTED, "the statement to copy from returns no rows"));
        };
        let (wire, fields) = (&mut self.wire, cursor.columns().to_vec());
        announce(wire, b'H', dialect, fields.len());
        let is_binary = dialect.layout == Layout::Binary;
        if dialect.has_header && !is_binary {
            wire.send(b'd', |out| {
                for (at, field) in fields.iter().enumerate() {
                    out.extend((at > 0).then_some(dialect.delimiter));
                    put_field(out, dialect, |out| out.extend_from_slice(field.name.as_bytes()));
                }
                out.push(b'\n');
            });
        }

        // No flags and no extension. As in Postgres, it shares a message with what follows it.
        let mut header = is_binary.then(|| [SIGNATURE, &[0; 8]].concat());
        let formats = vec![Format::Binary; fields.len()];
        let count = cursor.for_each_row(&fields, None, &self.interrupter, |columns, row| {
            wire.send(b'd', |out| match is_binary {
                true => {
                    out.extend(header.take().unwrap_or_default());
                    put_row(out, columns, &formats, row);
                }
                false => put_line(out, dialect, columns, row),
            });
            Ok(wire.flush_if_full()?)
        })?;
        if is_binary {
            wire.send(b'd', |out| out.extend(header.into_iter().flatten().chain([0xff; 2])));
        }
        wire.send_empty(b'c');
        Ok(count)
    }
}

#[inline]
fn put_line(out: &mut Vec<u8>, dialect: &Dialect, columns: &[Column], row: usize) {
    for (at, column) in columns.iter().enumerate() {
        if at > 0 {
            out.push(dialect.delimiter);
        }
        match column.is_null(row) {
            true => out.extend_from_slice(dialect.null.as_bytes()),
            false => put_field(out, dialect, |out| column.put_text(out, row)),
        }
    }
    out.push(b'\n');
}

/// Writes a value, and then again with escapes if it turns out to need them.
#[inline]
fn put_field(out: &mut Vec<u8>, dialect: &Dialect, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    write(out);
    let &Dialect { delimiter, quote, escape, .. } = dialect;
    let is_csv = dialect.layout == Layout::Csv;
    let (text, marker) = (&out[start..], if is_csv { quote } else { b'\\' });
    let is_special =
        |byte: u8| (byte == delimiter) | (byte == marker) | (byte == b'\n') | (byte == b'\r');
    let looks_special = is_csv && (text == dialect.null.as_bytes() || text == b"\\.");
    if !looks_special && !text.iter().fold(false, |found, byte| found | is_special(*byte)) {
        return;
    }
    let text = out.split_off(start);
    out.extend(is_csv.then_some(quote));
    for byte in text {
        match byte {
            _ if is_csv && (byte == quote || byte == escape) => out.extend([escape, byte]),
            _ if is_csv || !is_special(byte) => out.push(byte),
            b'\n' => out.extend(b"\\n"),
            b'\r' => out.extend(b"\\r"),
            b'\t' => out.extend(b"\\t"),
            _ => out.extend([b'\\', byte]),
        }
    }
    out.extend(is_csv.then_some(quote));
}

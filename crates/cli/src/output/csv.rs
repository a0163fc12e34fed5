//! CSV, as in RFC 4180 but with bare line feeds.

use std::io::Write;

use thalweg::Field;

use super::{Batches, Printed, Printer, any_byte};

pub fn write(
    out: &mut impl Write,
    style: &Printer,
    columns: &[Field],
    batches: Batches,
) -> Printed {
    let (mut lines, null) = (Vec::new(), style.null().as_bytes());
    if style.header {
        push_row(&mut lines, columns.iter().map(|column| Some(column.name.as_bytes())), null);
        out.write_all(&lines)?;
    }
    for batch in batches {
        let batch = batch?;
        lines.clear();
        (0..batch.len()).for_each(|row| push_row(&mut lines, batch.row_bytes(row), null));
        out.write_all(&lines)?;
    }
    Ok(())
}

fn push_row<'a>(lines: &mut Vec<u8>, cells: impl Iterator<Item = Option<&'a [u8]>>, null: &[u8]) {
    for cell in cells {
        match cell {
            None => lines.extend_from_slice(null),
            // Quotes also tell text from the NULL that it looks like.
            Some(text) if text == null || any_byte(text, needs_quotes) => push_quoted(lines, text),
            Some(text) => lines.extend_from_slice(text),
        }
        lines.push(b',');
    }
    lines.pop();
    lines.push(b'\n');
}

fn needs_quotes(byte: u8) -> bool {
    matches!(byte, b',' | b'"' | b'\n' | b'\r')
}

fn push_quoted(lines: &mut Vec<u8>, text: &[u8]) {
    for piece in text.split(|&byte| byte == b'"') {
        lines.push(b'"');
        lines.extend_from_slice(piece);
        lines.push(b'"');
    }
}

//! CSV, as in RFC 4180 but with bare line feeds.

use std::io::Write;

use thalweg::Field;

use super::{Batches, Printed, Printer};

pub fn write(
    out: &mut impl Write,
    style: &Printer,
    columns: &[Field],
    batches: Batches,
) -> Printed {
    let mut lines = Vec::new();
    if style.header {
        push_row(&mut lines, columns.iter().map(|column| Some(&*column.name)), &style.null);
        out.write_all(&lines)?;
    }
    for batch in batches {
        let batch = batch?;
        lines.clear();
        (0..batch.len()).for_each(|row| push_row(&mut lines, batch.row(row), &style.null));
        out.write_all(&lines)?;
    }
    Ok(())
}

fn push_row<'a>(lines: &mut Vec<u8>, cells: impl Iterator<Item = Option<&'a str>>, null: &str) {
    for cell in cells {
        match cell {
            None => lines.extend_from_slice(null.as_bytes()),
            // Quotes also tell text from the NULL that it looks like.
            Some(text) if text == null || has_special_byte(text) => push_quoted(lines, text),
            Some(text) => lines.extend_from_slice(text.as_bytes()),
        }
        lines.push(b',');
    }
    lines.pop();
    lines.push(b'\n');
}

fn has_special_byte(text: &str) -> bool {
    // With no early exit, the loop is vectorized.
    text.bytes().fold(false, |found, byte| found | matches!(byte, b',' | b'"' | b'\n' | b'\r'))
}

fn push_quoted(lines: &mut Vec<u8>, text: &str) {
    for piece in text.split('"') {
        lines.push(b'"');
        lines.extend_from_slice(piece.as_bytes());
        lines.push(b'"');
    }
}

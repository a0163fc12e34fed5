//! Writes results as the annotated CSV that InfluxDB's clients read.

use std::sync::Arc;

use thalweg_plan::{DataType, Result};

use super::{FluxBatch, FluxColumn};

/// The options that InfluxDB's API gives annotated CSV. By default there are all annotations.
#[derive(Clone, Copy, Debug)]
pub struct CsvDialect {
    pub datatype: bool,
    pub group: bool,
    pub default: bool,
    pub header: bool,
    pub delimiter: u8,
}

impl Default for CsvDialect {
    fn default() -> CsvDialect {
        CsvDialect { datatype: true, group: true, default: true, header: true, delimiter: b',' }
    }
}

/// Appends a script's results to a buffer, which the caller may empty between calls.
#[derive(Debug, Default)]
pub struct AnnotatedCsv {
    dialect: CsvDialect,
    /// The result and the columns of the open block, unless that holds an empty table.
    block: Option<(String, Arc<[FluxColumn]>)>,
    is_open: bool,
}

impl AnnotatedCsv {
    pub fn new(dialect: CsvDialect) -> AnnotatedCsv {
        AnnotatedCsv { dialect, ..AnnotatedCsv::default() }
    }

    pub fn write(&mut self, out: &mut Vec<u8>, result: &str, batch: &FluxBatch) -> Result<()> {
        let is_empty = batch.rows.num_rows() == 0;
        if is_empty
            || self
                .block
                .as_ref()
                .is_none_or(|(name, columns)| name != result || *columns != batch.columns)
        {
            self.start_block(out, result, batch)?;
            self.block = (!is_empty).then(|| (result.into(), batch.columns.clone()));
        }
        let text = batch.to_text(Some(if self.dialect.default { "" } else { result }))?;
        for row in 0..text.len() {
            self.write_row(out, "", text.row_bytes(row).map(Option::unwrap_or_default));
        }
        Ok(())
    }

    /// Reports a failure in the midst of results, as a table of its own.
    pub fn write_error(&mut self, out: &mut Vec<u8>, message: &str) {
        self.finish(out);
        self.write_heading(out, [&["string"; 2], &["true"; 2], &[""; 2], &["error", "reference"]]);
        self.write_row(out, "", [message.as_bytes(), b""]);
        self.finish(out);
    }

    /// Ends the last block.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.block = None;
        if std::mem::take(&mut self.is_open) {
            out.extend_from_slice(b"\r\n");
        }
    }

    /// An empty table has only its defaults to show its number and its key.
    fn start_block(&mut self, out: &mut Vec<u8>, result: &str, batch: &FluxBatch) -> Result<()> {
        self.finish(out);
        let (number, key) = match batch.rows.num_rows() {
            0 => (batch.table.to_string(), batch.key_text()?),
            _ => (String::new(), vec![None; batch.columns.len()]),
        };
        let mut rows = [
            vec!["string", "long"],
            vec!["false"; 2],
            vec![result, &number],
            vec!["result", "table"],
        ];
        for (column, value) in batch.columns.iter().zip(&key) {
            let in_key = if column.in_key { "true" } else { "false" };
            let cells =
                [type_name(&column.ty), in_key, value.as_deref().unwrap_or_default(), &column.name];
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        }
        self.write_heading(out, rows.each_ref().map(Vec::as_slice));
        Ok(())
    }

    fn write_heading(&mut self, out: &mut Vec<u8>, rows: [&[&str]; 4]) {
        let CsvDialect { datatype, group, default, header, .. } = self.dialect;
        let marks =
            [(datatype, "#datatype"), (group, "#group"), (default, "#default"), (header, "")];
        for (row, (_, mark)) in rows.into_iter().zip(marks).filter(|(_, (is_wanted, _))| *is_wanted)
        {
            self.write_row(out, mark, row.iter().map(|cell| cell.as_bytes()));
        }
        self.is_open = true;
    }

    fn write_row<'a>(
        &self,
        out: &mut Vec<u8>,
        mark: &str,
        cells: impl IntoIterator<Item = &'a [u8]>,
    ) {
        let delimiter = self.dialect.delimiter;
        let is_special =
            |byte: u8| (byte == delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
        out.extend_from_slice(mark.as_bytes());
        for cell in cells {
            out.push(delimiter);
            if !cell.iter().fold(false, |found, &byte| found | is_special(byte)) {
                out.extend_from_slice(cell);
                continue;
            }
            for piece in cell.split(|&byte| byte == b'"') {
                out.extend([&b"\""[..], piece, b"\""].into_iter().flatten());
            }
        }
        out.extend_from_slice(b"\r\n");
    }
}

fn type_name(ty: &DataType) -> &'static str {
    match ty {
        DataType::Boolean => "boolean",
        DataType::BigInt => "long",
        DataType::UBigInt => "unsignedLong",
        DataType::Double => "double",
        DataType::TimestampNs => "dateTime:RFC3339",
        _ => "string",
    }
}

//! Storing the rows that the client sends, some at a time and all in one transaction.

use std::sync::Arc;

use pgwire::api::Type;
use thalweg::arrow::array::{ArrayRef, RecordBatch, StringViewBuilder};
use thalweg::arrow::datatypes::Schema;
use thalweg::vector::Vector;
use thalweg::vector::arrow::{arrow_field, to_arrow};
use thalweg::{Batches, DataType, Field, Value, values};

use super::announce;
use super::dialect::{Dialect, Layout};
use super::records::{Found, Record, binary_header};
use crate::postgres::command::Sql;
use crate::postgres::failure::{Outcome, code, fail};
use crate::postgres::session::Session;
use crate::postgres::values::{Format, decode, element_type, postgres_type};
use crate::postgres::wire::{Body, utf8};

/// How much input is gathered for one INSERT, and so for one file of a lake.
const PIECE_BYTES: usize = 64 << 20;
const PIECE_NAME: &str = "the copied rows";

impl Session<'_> {
    pub(super) fn load(&mut self, query: &Sql, target: &str, dialect: &Dialect) -> Outcome<u64> {
        let fields = self.connection.describe(&query.statement, &[])?.columns;
        let insert = format!("INSERT INTO {target}\nSELECT * FROM \"{PIECE_NAME}\"");
        let mut loader = Loader::new(fields, dialect);
        self.prepare_to_write(false)?;
        // With no rows, so that a table that takes none is refused before any are sent.
        self.store(&mut loader, &insert)?;
        announce(&mut self.wire, b'G', dialect, loader.fields.len());
        self.wire.flush()?;
        loop {
            match self.wire.receive()? {
                (b'd', data) => loader.add(&data, self.wire.most_bytes)?,
                (b'c', _) => break,
                (b'f', reason) => {
                    let message = format!("the client gave up the copy: {}", Body(&reason).text()?);
                    return Err(fail(code::CANCELLED, message));
                }
                (b'H' | b'S', _) => {}
                _ => return Err(fail(code::PROTOCOL_VIOLATION, "a copy is not finished")),
            }
            self.interrupter.check()?;
            if loader.piece_bytes >= PIECE_BYTES {
                self.store(&mut loader, &insert)?;
            }
        }
        loader.finish()?;
        self.store(&mut loader, &insert).map(|()| loader.rows)
    }

    fn store(&mut self, loader: &mut Loader, insert: &str) -> Outcome {
        self.connection.register(PIECE_NAME, Arc::new(Batches::from(loader.take_piece()?)))?;
        let stored = self.connection.execute(insert);
        self.connection.unregister(PIECE_NAME);
        Ok(stored?)
    }
}

struct Loader<'a> {
    dialect: &'a Dialect,
    fields: Vec<Field>,
    columns: Vec<Gathered>,
    record: Record,
    /// The start of a row.
    pending: Vec<u8>,
    /// How long that was when it was last found too short. Waiting until it has doubled keeps the
    /// time for a long row in small messages linear.
    tried_bytes: usize,
    awaits_header: bool,
    has_ended: bool,
    rows: u64,
    piece_bytes: usize,
}

enum Gathered {
    /// Text that the engine reads as Postgres does, and so can cast on all its threads.
    Text(StringViewBuilder),
    Decoded(Vec<Value>, Type, Format),
}

impl<'a> Loader<'a> {
    fn new(fields: Vec<Field>, dialect: &'a Dialect) -> Loader<'a> {
        let is_binary = dialect.layout == Layout::Binary;
        let gathered = |field: &Field| match postgres_type(&field.ty) {
            ty if is_binary => Gathered::Decoded(Vec::new(), ty, Format::Binary),
            ty if element_type(&ty).is_some() || [Type::BYTEA, Type::JSON].contains(&ty) => {
                Gathered::Decoded(Vec::new(), ty, Format::Text)
            }
            _ => Gathered::Text(StringViewBuilder::new()),
        };
        Loader {
            dialect,
            columns: fields.iter().map(gathered).collect(),
            fields,
            record: Record::default(),
            pending: Vec::new(),
            tried_bytes: 0,
            awaits_header: is_binary || dialect.has_header,
            has_ended: false,
            rows: 0,
            piece_bytes: 0,
        }
    }

    fn add(&mut self, data: &[u8], most_row_bytes: usize) -> Outcome {
        self.pending.extend_from_slice(data);
        if self.pending.len() >= 2 * self.tried_bytes {
            self.read_rows()?;
        }
        if self.tried_bytes > most_row_bytes {
            let message = format!("row {} is longer than {most_row_bytes} bytes", self.rows + 1);
            return Err(fail(code::LIMIT_EXCEEDED, message));
        }
        Ok(())
    }

    fn finish(&mut self) -> Outcome {
        self.read_rows()?;
        if !self.pending.is_empty() && self.dialect.layout != Layout::Binary {
            self.pending.push(b'\n');
            self.read_rows()?;
        }
        if !self.pending.is_empty() {
            return Err(fail(
                code::BAD_COPY_DATA,
                format!("row {} is not complete", self.rows + 1),
            ));
        }
        Ok(())
    }

    fn read_rows(&mut self) -> Outcome {
        let mut read = 0;
        if self.awaits_header && self.dialect.layout == Layout::Binary {
            let Some(length) = binary_header(&self.pending)? else {
                self.tried_bytes = self.pending.len();
                return Ok(());
            };
            (read, self.awaits_header) = (length, false);
        }
        while !self.has_ended {
            match self.record.read(&self.pending[read..], self.dialect) {
                Found::Part => break,
                Found::End => self.has_ended = true,
                Found::Row(length) => {
                    read += length;
                    if !std::mem::take(&mut self.awaits_header) {
                        self.rows += 1;
                        self.gather().map_err(|it| it.within(format_args!("row {}", self.rows)))?;
                    }
                }
            }
        }
        // Dropping it in silence would lose rows after a line that only looks like the end.
        let most_after_end = if self.dialect.layout == Layout::Binary { 2 } else { 4 };
        if self.has_ended && self.pending.len() - read > most_after_end {
            return Err(fail(code::BAD_COPY_DATA, "there is data after the mark that ends a copy"));
        }
        self.pending.drain(..if self.has_ended { self.pending.len() } else { read });
        self.tried_bytes = self.pending.len();
        self.piece_bytes += read;
        Ok(())
    }

    fn gather(&mut self) -> Outcome {
        let (found, wanted) = (self.record.fields().len(), self.fields.len());
        if found != wanted {
            return Err(fail(code::BAD_COPY_DATA, format!("{found} values for {wanted} columns")));
        }
        // What a value takes here besides its bytes.
        self.piece_bytes += wanted * size_of::<u128>();
        for ((column, field), bytes) in
            self.columns.iter_mut().zip(&self.fields).zip(self.record.fields())
        {
            let added = column.add(bytes, &field.ty);
            added.map_err(|failure| failure.within(format_args!("column \"{}\"", field.name)))?;
        }
        Ok(())
    }

    fn take_piece(&mut self) -> Outcome<RecordBatch> {
        let (mut fields, mut arrays) = (Vec::new(), Vec::<ArrayRef>::new());
        for (column, Field { name, ty }) in self.columns.iter_mut().zip(&self.fields) {
            match column {
                Gathered::Text(texts) => {
                    fields.push(arrow_field(name, &DataType::Varchar));
                    arrays.push(Arc::new(texts.finish()));
                }
                Gathered::Decoded(values, ..) => {
                    fields.push(arrow_field(name, ty));
                    arrays.push(to_arrow(&Vector::from_values(ty, &std::mem::take(values)), ty)?);
                }
            }
        }
        self.piece_bytes = 0;
        let piece = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays);
        piece.map_err(|cause| fail(code::BAD_COPY_DATA, cause.to_string()))
    }
}

impl Gathered {
    fn add(&mut self, bytes: Option<&[u8]>, ty: &DataType) -> Outcome {
        match (self, bytes) {
            (Gathered::Text(texts), _) => texts.append_option(bytes.map(utf8).transpose()?),
            (Gathered::Decoded(values, ..), None) => values.push(Value::Null),
            (Gathered::Decoded(all, postgres, format), Some(bytes)) => {
                let value = decode(bytes, postgres, *format)?;
                all.push(if value.ty == *ty { value } else { values::cast(&value, ty)? }.value);
            }
        }
        Ok(())
    }
}

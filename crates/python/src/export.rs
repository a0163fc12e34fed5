//! Results as Arrow, in the types that each library is at home with.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use thalweg::arrow::array::{
    ArrayRef, DurationMicrosecondArray, RecordBatch, RecordBatchIterator, StringArray,
};
use thalweg::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use thalweg::arrow::datatypes::{
    DataType as Arrow, Field as ArrowField, FieldRef, Schema, SchemaRef, TimeUnit,
};
use thalweg::arrow::error::ArrowError;
use thalweg::arrow::ffi_stream::FFI_ArrowArrayStream;
use thalweg::plan::{Interval, error};
use thalweg::vector::arrow::{arrow_field, to_arrow};
use thalweg::vector::{Batch, Vector};
use thalweg::{DataType, Error, Field, Result};

use crate::answer::Unread;

/// Python's libraries spend some microseconds on each array, however short.
const BATCH_ROWS: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Arrow,
    Pandas,
    Polars,
}

impl Flavor {
    pub fn named(name: &str) -> Flavor {
        match name {
            "pandas" => Flavor::Pandas,
            "polars" => Flavor::Polars,
            _ => Flavor::Arrow,
        }
    }

    /// The type that a column is cast to before it becomes Arrow.
    fn cast(self, ty: &DataType) -> DataType {
        match (self, ty) {
            (Flavor::Pandas, DataType::Decimal { .. } | DataType::HugeInt) => DataType::Double,
            (Flavor::Pandas, DataType::Date) => DataType::Timestamp,
            (Flavor::Pandas | Flavor::Polars, DataType::Uuid | DataType::Json) => DataType::Varchar,
            _ => ty.clone(),
        }
    }

    /// Few of PyArrow's functions take views of strings, and a tuple's members need names.
    fn field(self, field: &ArrowField) -> FieldRef {
        let ty = match field.data_type() {
            Arrow::Utf8View if self != Flavor::Polars => Arrow::Utf8,
            Arrow::BinaryView if self != Flavor::Polars => Arrow::Binary,
            Arrow::List(element) => Arrow::List(self.field(element)),
            Arrow::Map(entries, sorted) => Arrow::Map(self.field(entries), *sorted),
            Arrow::Struct(fields) => {
                let named = fields.iter().zip(1..).map(|(it, number)| match it.name().is_empty() {
                    true => self.field(&ArrowField::clone(it).with_name(format!("v{number}"))),
                    false => self.field(it),
                });
                Arrow::Struct(named.collect())
            }
            other => other.clone(),
        };
        Arc::new(field.clone().with_data_type(ty))
    }
}

#[derive(Clone)]
pub struct Exporter {
    /// Each column's own type, and the one that it is cast to.
    types: Vec<(DataType, DataType)>,
    schema: SchemaRef,
}

impl Exporter {
    pub fn new(columns: &[Field], flavor: Flavor) -> Exporter {
        let types: Vec<_> = columns.iter().map(|it| (it.ty.clone(), flavor.cast(&it.ty))).collect();
        let mut taken = HashSet::new();
        let fields = columns.iter().zip(&types).map(|(Field { name, .. }, (_, ty))| {
            let mut unique = name.clone();
            for number in 1.. {
                if flavor == Flavor::Arrow || taken.insert(unique.clone()) {
                    break;
                }
                unique = format!("{name}_{number}");
            }
            match ty {
                DataType::Interval if flavor != Flavor::Arrow => {
                    ArrowField::new(unique, Arrow::Duration(TimeUnit::Microsecond), true).into()
                }
                _ => flavor.field(&arrow_field(&unique, ty)),
            }
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Exporter { types, schema }
    }

    pub fn streaming(self, mut unread: Unread) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        std::iter::from_fn(move || match unread.take(BATCH_ROWS) {
            Ok(parts) => (!parts.is_empty()).then(|| self.convert(&parts)),
            Err(error) => Some(Err(error)),
        })
    }

    /// Converts on `threads` threads, unless the result is short.
    pub fn all(&self, mut unread: Unread, threads: usize) -> Result<Vec<RecordBatch>> {
        let first = unread.take(BATCH_ROWS)?;
        let helpers = if unread.is_empty() { 0 } else { threads - 1 };
        let (source, done) = (Mutex::new((unread, 0)), Mutex::new(Vec::new()));
        let finish = |number: usize, parts: Vec<Batch>| {
            let batch = self.convert(&parts)?;
            done.lock().push((number, batch));
            Ok(())
        };
        let work = || -> Result<()> {
            loop {
                let mut source = source.lock();
                source.1 += 1;
                let (parts, number) = (source.0.take(BATCH_ROWS)?, source.1);
                drop(source);
                if parts.is_empty() {
                    return Ok(());
                }
                finish(number, parts)?;
            }
        };
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(work)).collect();
            let own =
                if first.is_empty() { Ok(()) } else { finish(0, first) }.and_then(|()| work());
            let panicked = |_| Err(error!(Internal, "the conversion to Arrow panicked"));
            helpers.into_iter().map(|it| it.join().unwrap_or_else(panicked)).fold(own, Result::and)
        })?;
        let mut batches = done.into_inner();
        batches.sort_unstable_by_key(|(number, _)| *number);
        Ok(batches.into_iter().map(|(_, batch)| batch).collect())
    }

    pub fn capsule<'py>(
        &self,
        py: Python<'py>,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The message becomes a C string.
        let foreign = |error: Error| ArrowError::ComputeError(error.to_string().replace('\0', " "));
        let batches = batches.map(move |batch| batch.map_err(foreign));
        let reader = Box::new(RecordBatchIterator::new(batches, self.schema.clone()));
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(reader), c"arrow_array_stream")
    }

    fn convert(&self, parts: &[Batch]) -> Result<RecordBatch> {
        let columns = self.types.iter().zip(self.schema.fields()).enumerate();
        let arrays = columns.map(|(at, ((own, ty), field))| {
            if *own == DataType::Varchar && *field.data_type() == Arrow::Utf8 {
                return strings(parts.iter().map(|part| &part.columns[at]));
            }
            let parts: Vec<_> = parts.iter().map(|part| part.project(&[at])).collect();
            let mut vector = Batch::concat(&parts).columns.remove(0);
            if own != ty {
                vector = thalweg::vector::cast(&vector, own, ty)?;
            }
            match field.data_type() {
                Arrow::Duration(_) => durations(&vector),
                target => {
                    thalweg::arrow::compute::cast(&to_arrow(&vector, ty)?, target).map_err(failed)
                }
            }
        });
        RecordBatch::try_new(self.schema.clone(), arrays.collect::<Result<_>>()?).map_err(failed)
    }
}

/// Copies each string once, where a way through Arrow's views would copy it twice.
fn strings<'a>(parts: impl Iterator<Item = &'a Vector> + Clone) -> Result<ArrayRef> {
    let rows: usize = parts.clone().map(Vector::len).sum();
    let (mut offsets, mut bytes) = (Vec::with_capacity(rows + 1), Vec::with_capacity(rows * 16));
    offsets.push(0);
    for part in parts.clone() {
        let strings = part.strings();
        offsets.extend(strings.iter().enumerate().map(|(row, text)| {
            if part.is_valid(row) {
                bytes.extend_from_slice(text);
            }
            bytes.len() as i32
        }));
    }
    if i32::try_from(bytes.len()).is_err() {
        return Err(error!(OutOfRange, "Arrow cannot hold over 2 GiB of text in {rows} rows"));
    }
    bytes.shrink_to_fit();
    let nulls = parts.clone().any(|part| part.validity().is_some()).then(|| {
        let valid = parts.flat_map(|part| (0..part.len()).map(|row| part.is_valid(row)));
        NullBuffer::new(BooleanBuffer::from_iter(valid))
    });
    let array =
        StringArray::try_new(OffsetBuffer::new(offsets.into()), Buffer::from_vec(bytes), nulls);
    Ok(Arc::new(array.map_err(failed)?))
}

/// A month counts as thirty days.
fn durations(vector: &Vector) -> Result<ArrayRef> {
    let intervals = vector.intervals();
    let micros = intervals.iter().enumerate().map(|(row, &bits)| {
        let micros = i64::try_from(Interval::from_bits(bits).rank());
        let too_long = |_| error!(OutOfRange, "an interval is too long for a data frame");
        vector.is_valid(row).then(|| micros.map_err(too_long)).transpose()
    });
    Ok(Arc::new(micros.collect::<Result<DurationMicrosecondArray>>()?))
}

pub fn failed(cause: ArrowError) -> Error {
    error!(Conversion, "{cause}")
}

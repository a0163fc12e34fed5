//! Gathers the values that a driver decodes into batches of column vectors.

use std::fmt::Display;
use std::mem::take;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use thalweg_plan::{DataType, Error, Field, Result, Storage, Value, error};
use thalweg_vector::{Batch, Ints, Mask, StringsBuilder, Vector};

/// A batch ends early at this size, so that long values do not make it huge.
const MOST_BATCH_BYTES: usize = 8 << 20;

/// One value, already in the units of its column's type.
pub enum Cell<'a> {
    Null,
    Int(i64),
    Wide(i128),
    Float(f64),
    Bytes(&'a [u8]),
    Other(Value),
}

impl Cell<'_> {
    /// A whole number as a value of a numeric type.
    #[inline]
    pub fn of_integer(integer: i64, ty: &DataType) -> Option<Cell<'static>> {
        Some(match ty {
            DataType::BigInt => Cell::Int(integer),
            DataType::Boolean => Cell::Int((integer != 0).into()),
            DataType::Float | DataType::Double => Cell::Float(integer as f64),
            DataType::Decimal { scale, .. } => {
                Cell::Wide(i128::from(integer).checked_mul(10_i128.pow((*scale).into()))?)
            }
            DataType::Varchar => Cell::Other(Value::text(&integer.to_string())),
            _ if ty.is_integer() => Cell::Int(integer),
            _ => return None,
        })
    }

    pub fn into_value(self) -> Value {
        match self {
            Cell::Null => Value::Null,
            Cell::Int(int) => Value::Int(int.into()),
            Cell::Wide(int) => Value::Int(int),
            Cell::Float(float) => Value::Float(float),
            Cell::Bytes(bytes) => Value::Bytes(bytes.into()),
            Cell::Other(value) => value,
        }
    }
}

type Deliver = Box<dyn FnMut(Batch) -> Result<()> + Send>;

#[derive(Default)]
pub struct Rows {
    columns: Vec<Column>,
    count: usize,
    /// Where each full batch goes, with the number of rows that fill one.
    outlet: Option<(usize, Deliver)>,
    /// Kept only if the query is profiled.
    pub times: Option<Times>,
}

#[derive(Clone, Copy, Default)]
pub struct Times {
    pub first_row: Option<Instant>,
    pub decode: Duration,
    pub build: Duration,
    /// Waiting for the engine to take batches.
    pub deliver: Duration,
}

impl Rows {
    pub fn new(table: &str, fields: Vec<Field>) -> Rows {
        let columns = fields.into_iter().map(|field| Column::new(table, field)).collect();
        Rows { columns, ..Rows::default() }
    }

    /// Hands on each batch of `rows`, rather than keeping all.
    pub fn stream(
        &mut self,
        rows: usize,
        deliver: impl FnMut(Batch) -> Result<()> + Send + 'static,
    ) {
        self.outlet = Some((rows, Box::new(deliver)));
    }

    pub fn is_streamed(&self) -> bool {
        self.outlet.is_some()
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Adds a row. `decode` pushes one value to each column, which it gets with its position.
    #[inline]
    pub fn push(&mut self, mut decode: impl FnMut(usize, &mut Column) -> Result<()>) -> Result<()> {
        let start = self.times.is_some().then(Instant::now);
        let mut bytes = 0;
        for (position, column) in self.columns.iter_mut().enumerate() {
            decode(position, column)?;
            bytes += column.bytes;
        }
        if let Some((times, start)) = self.times.as_mut().zip(start) {
            times.first_row.get_or_insert(start);
            times.decode += start.elapsed();
        }
        self.count += 1;
        match self.outlet {
            Some((rows, _)) if self.count >= rows || bytes >= MOST_BATCH_BYTES => self.flush(),
            _ => Ok(()),
        }
    }

    /// Hands on the rows so far, if there are any.
    #[inline(never)]
    pub fn flush(&mut self) -> Result<()> {
        let start = Instant::now();
        let batch = self.take_batch();
        let built = Instant::now();
        if let Some((_, deliver)) = self.outlet.as_mut().filter(|_| batch.rows > 0) {
            deliver(batch)?;
        }
        if let Some(times) = &mut self.times {
            times.build += built - start;
            times.deliver += built.elapsed();
        }
        Ok(())
    }

    pub fn take_batch(&mut self) -> Batch {
        Batch::new(
            self.columns.iter_mut().map(Column::take_vector).collect(),
            take(&mut self.count),
        )
    }
}

pub struct Column {
    pub ty: DataType,
    /// Names it in errors.
    place: String,
    slots: Slots,
    nulls: Vec<u32>,
    /// The length of its strings.
    bytes: usize,
}

enum Slots {
    Ints(Vec<i64>, RangeInclusive<i64>),
    Wide(Vec<i128>, RangeInclusive<i128>),
    Floats(Vec<f64>),
    Text(StringsBuilder),
    Blobs(StringsBuilder),
    Values(Vec<Value>),
}

impl Column {
    fn new(table: &str, Field { name, ty }: Field) -> Column {
        let slots = match (ty.int_range(), ty.storage()) {
            (Some(range), _) => {
                match (i64::try_from(*range.start()), i64::try_from(*range.end())) {
                    (Ok(least), Ok(greatest)) => Slots::Ints(Vec::new(), least..=greatest),
                    _ => Slots::Wide(Vec::new(), range),
                }
            }
            (_, Storage::Float) => Slots::Floats(Vec::new()),
            _ if ty == DataType::Blob => Slots::Blobs(StringsBuilder::default()),
            (_, Storage::Bytes) => Slots::Text(StringsBuilder::default()),
            _ => Slots::Values(Vec::new()),
        };
        let place = format!("column \"{name}\" of {table}");
        Column { ty, place, slots, nulls: Vec::new(), bytes: 0 }
    }

    /// `None` if the value does not fit the column's type.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) -> Option<()> {
        match (&mut self.slots, cell) {
            (Slots::Ints(ints, range), Cell::Int(int)) if range.contains(&int) => ints.push(int),
            (Slots::Floats(floats), Cell::Float(float)) => floats.push(float),
            (Slots::Text(strings), Cell::Bytes(bytes)) if is_text(bytes) => {
                self.bytes += bytes.len();
                strings.push(bytes);
            }
            (_, cell) => return self.push_rare(cell),
        }
        Some(())
    }

    #[inline(never)]
    fn push_rare(&mut self, cell: Cell<'_>) -> Option<()> {
        match (&mut self.slots, cell) {
            (Slots::Values(values), cell) => values.push(cell.into_value()),
            (_, Cell::Null) => self.push_null(),
            (Slots::Ints(..), Cell::Wide(int)) => {
                return self.push(Cell::Int(int.try_into().ok()?));
            }
            (Slots::Wide(..), Cell::Int(int)) => return self.push_rare(Cell::Wide(int.into())),
            (Slots::Wide(ints, range), Cell::Wide(int)) if range.contains(&int) => ints.push(int),
            (Slots::Blobs(strings), Cell::Bytes(bytes)) => {
                self.bytes += bytes.len();
                strings.push(bytes);
            }
            (_, Cell::Other(Value::Bytes(bytes))) => return self.push(Cell::Bytes(&bytes)),
            _ => return None,
        }
        Some(())
    }

    fn push_null(&mut self) {
        /// Repeats the last value, which keeps the vector's range narrow, and gives the row.
        fn fill<T: Copy + Default>(slots: &mut Vec<T>) -> usize {
            slots.push(slots.last().copied().unwrap_or_default());
            slots.len() - 1
        }
        let row = match &mut self.slots {
            Slots::Ints(ints, _) => fill(ints),
            Slots::Wide(ints, _) => fill(ints),
            Slots::Floats(floats) => fill(floats),
            Slots::Text(strings) | Slots::Blobs(strings) => {
                strings.push(&[]);
                strings.len() - 1
            }
            Slots::Values(values) => return values.push(Value::Null),
        };
        self.nulls.push(row as u32);
    }

    #[cold]
    pub fn mistyped(&self, found: impl Display) -> Error {
        error!(Conversion, "{} holds {found}, which is no {}", self.place, self.ty)
    }

    fn take_vector(&mut self) -> Vector {
        /// Leaves room for another batch as large.
        fn renew<T>(slots: &mut Vec<T>) -> Vec<T> {
            std::mem::replace(slots, Vec::with_capacity(slots.len()))
        }
        let bytes = take(&mut self.bytes);
        let vector: Vector = match &mut self.slots {
            Slots::Ints(ints, _) => Ints::narrowed(renew(ints)).into(),
            Slots::Wide(ints, _) => Ints::narrowed(renew(ints)).into(),
            Slots::Floats(floats) => renew(floats).into(),
            Slots::Text(strings) | Slots::Blobs(strings) => {
                let next = StringsBuilder::with_capacity(strings.len(), bytes);
                std::mem::replace(strings, next).finish().into()
            }
            Slots::Values(values) => Vector::from_values(&self.ty, &renew(values)),
        };
        let nulls = take(&mut self.nulls);
        let validity = (!nulls.is_empty()).then(|| !Mask::from_rows(vector.len(), nulls));
        vector.with_validity(validity.as_ref())
    }
}

#[inline(always)]
pub fn is_text(bytes: &[u8]) -> bool {
    bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok()
}

/// The start of some bytes, in quotes, for an error.
pub fn excerpt(bytes: &[u8]) -> String {
    const MOST_BYTES: usize = 60;
    let more = if bytes.len() > MOST_BYTES { "..." } else { "" };
    format!("'{}{more}'", String::from_utf8_lossy(&bytes[..bytes.len().min(MOST_BYTES)]))
}

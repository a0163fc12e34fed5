//! A vector in the form in which its values are quickest to write one by one.

use pgwire::api::Type;
use thalweg::DataType;
use thalweg::plan::calendar::{MICROS_PER_DAY, is_finite_date, is_finite_timestamp};
use thalweg::plan::{Interval, Storage};
use thalweg::vector::{Ints, Lists, Mask, ScalarBuffer, Strings, Vector, cast};

use super::{EPOCH_DAYS, Format, binary, postgres_type, text};
use crate::postgres::failure::{Outcome, code, fail};
use crate::postgres::wire::put_measured;

pub struct Column {
    values: Values,
    valid: Option<Mask>,
    ty: DataType,
    pub(super) postgres: Type,
}

enum Values {
    Ints(Ints),
    Floats(ScalarBuffer<f64>),
    Strings(Strings),
    Intervals(ScalarBuffer<i128>),
    Arrays(Lists, Box<Column>),
}

impl Column {
    /// The values of `vector`, which are of type `own`, for a client that expects `promised`.
    pub fn new(vector: &Vector, own: &DataType, promised: &DataType) -> Outcome<Column> {
        let postgres = postgres_type(promised);
        let ty = match if postgres_type(own) == postgres { own } else { promised } {
            _ if postgres == Type::JSON => DataType::Json,
            DataType::Null | DataType::Enum(_) => DataType::Varchar,
            DataType::TimestampNs => DataType::Timestamp,
            other => other.clone(),
        };
        let vector = if ty == *own { vector.clone() } else { cast(vector, own, &ty)? };
        let values = match (ty.storage(), ty.element()) {
            (_, Some(element)) => {
                let lists = vector.lists().compacted();
                let elements = Column::new(&lists.elements, &element, &element)?;
                Values::Arrays(lists, Box::new(elements))
            }
            (Storage::Float, _) => Values::Floats(vector.floats().into_owned()),
            (Storage::Bytes, _) => Values::Strings(vector.strings().into_owned()),
            (Storage::Interval, _) => Values::Intervals(vector.intervals().into_owned()),
            _ => Values::Ints(vector.ints().into_owned()),
        };
        let column = Column { values, valid: vector.validity().cloned(), ty, postgres };
        column.check_range().map(|()| column)
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.valid.as_ref().is_some_and(|valid| !valid.get(row))
    }

    /// Writes a value after its length, or a NULL.
    #[inline]
    pub fn put(&self, out: &mut Vec<u8>, row: usize, format: Format) {
        match format {
            _ if self.is_null(row) => out.extend_from_slice(&(-1_i32).to_be_bytes()),
            Format::Text => put_measured(out, 0, |out| self.put_text(out, row)),
            Format::Binary => put_measured(out, 0, |out| self.put_binary(out, row)),
        }
    }

    #[inline]
    pub fn put_text(&self, out: &mut Vec<u8>, row: usize) {
        match &self.values {
            Values::Ints(ints) => text::int(out, ints.get(row), &self.ty),
            Values::Floats(floats) => text::float(out, floats[row], &self.ty),
            Values::Strings(blobs) if matches!(self.ty, DataType::Blob) => {
                text::blob(out, blobs.get(row))
            }
            Values::Strings(strings) => out.extend_from_slice(strings.get(row)),
            Values::Intervals(all) => text::interval(out, Interval::from_bits(all[row])),
            Values::Arrays(lists, elements) => text::array(out, elements, lists.range(row)),
        }
    }

    #[inline]
    fn put_binary(&self, out: &mut Vec<u8>, row: usize) {
        match &self.values {
            Values::Ints(ints) => binary::int(out, ints.get(row), &self.ty),
            Values::Floats(floats) => binary::float(out, floats[row], &self.ty),
            Values::Strings(strings) => out.extend_from_slice(strings.get(row)),
            Values::Intervals(all) => binary::interval(out, Interval::from_bits(all[row])),
            Values::Arrays(lists, elements) => binary::array(out, elements, lists.range(row)),
        }
    }

    /// The very earliest dates would wrap around when they are counted from Postgres's epoch.
    fn check_range(&self) -> Outcome {
        let (ints, least, is_finite): (_, _, fn(i64) -> bool) = match (&self.values, &self.ty) {
            (Values::Ints(ints), DataType::Date) => {
                (ints, i64::from(i32::MIN) + EPOCH_DAYS, is_finite_date)
            }
            (Values::Ints(ints), DataType::Timestamp | DataType::TimestampTz) => {
                (ints, i64::MIN + EPOCH_DAYS * MICROS_PER_DAY, is_finite_timestamp)
            }
            _ => return Ok(()),
        };
        let is_early = |row| ints.get(row) <= least.into() && is_finite(ints.get(row) as i64);
        if ints.range().min <= least.into()
            && (0..ints.len()).any(|row| is_early(row) && !self.is_null(row))
        {
            return Err(fail(code::OUT_OF_RANGE, "a date is too early for Postgres's types"));
        }
        Ok(())
    }
}

//! Vectors as Arrow arrays.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType as Arrow, IntervalMonthDayNano, SchemaRef};
use thalweg_plan::{DataType, Field, Interval, Result, error};

use super::{arrow_fields, arrow_type, conversion_error};
use crate::{Batch, Buffer, Int, Ints, Mask, Vector, simd, with_ints};

/// `batch`, whose columns are `fields`, under the schema that [`arrow_fields`] makes of them.
pub fn to_record_batch(batch: &Batch, fields: &[Field], schema: &SchemaRef) -> Result<RecordBatch> {
    let arrays =
        batch.columns.iter().zip(fields).map(|(column, field)| to_arrow(column, &field.ty));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.rows));
    RecordBatch::try_new_with_options(schema.clone(), arrays.collect::<Result<_>>()?, &options)
        .map_err(conversion_error)
}

/// An array of the type that [`arrow_type`] gives for `ty`.
pub fn to_arrow(vector: &Vector, ty: &DataType) -> Result<ArrayRef> {
    let (len, target) = (vector.len(), arrow_type(ty));
    let nulls = vector.validity().map(|validity| NullBuffer::new(bits(validity)));
    let values = match ty {
        DataType::Null => return Ok(Arc::new(NullArray::new(len))),
        DataType::Boolean => bits(&vector.true_rows()).into_inner(),
        DataType::Float => Buffer::from_vec(simd::map(&vector.floats(), |float| float as f32)),
        DataType::Double => vector.floats().inner().clone(),
        DataType::Uuid => {
            let ints = vector.ints();
            Buffer::from_vec(simd::map(&ints.as_width::<i128>(), |int| (int ^ i128::MIN).to_be()))
        }
        DataType::Interval => intervals(vector)?,
        DataType::Varchar | DataType::Json => return views::<types::StringViewType>(vector, nulls),
        DataType::Blob => return views::<types::BinaryViewType>(vector, nulls),
        DataType::Enum(labels) => {
            let codes = Int32Array::new(int_buffer::<i32>(&vector.ints()).into(), nulls);
            let labels = Arc::new(StringArray::from_iter_values(labels.iter()));
            return shared(DictionaryArray::try_new(codes, labels));
        }
        DataType::Struct(fields) => {
            let members = vector.fields();
            let arrays =
                members.iter().zip(&**fields).map(|(part, field)| to_arrow(part, &field.ty));
            let arrays = arrays.collect::<Result<_>>()?;
            let fields = arrow_fields(fields);
            return shared(StructArray::try_new_with_length(fields, arrays, nulls, len));
        }
        DataType::List(_) | DataType::Map(..) => return lists(vector, ty, nulls),
        _ => match target.primitive_width() {
            Some(1) => int_buffer::<i8>(&vector.ints()),
            Some(2) => int_buffer::<i16>(&vector.ints()),
            Some(4) => int_buffer::<i32>(&vector.ints()),
            Some(8) => int_buffer::<i64>(&vector.ints()),
            _ => int_buffer::<i128>(&vector.ints()),
        },
    };
    let data = ArrayData::builder(target).len(len).nulls(nulls).add_buffer(values);
    data.build().map(make_array).map_err(conversion_error)
}

fn shared(array: Result<impl Array + 'static, arrow::error::ArrowError>) -> Result<ArrayRef> {
    Ok(Arc::new(array.map_err(conversion_error)?))
}

fn bits(mask: &Mask) -> BooleanBuffer {
    BooleanBuffer::new(Buffer::from_slice_ref(mask.words()), 0, mask.len())
}

/// The low bits of each integer, which are also those of the unsigned type of that width.
fn int_buffer<T: Int>(ints: &Ints) -> Buffer {
    match T::from_values(ints.values()) {
        Some(_) => with_ints!(ints, values => values.inner().clone()),
        None => Buffer::from_vec(ints.as_width::<T>().into_owned()),
    }
}

fn intervals(vector: &Vector) -> Result<Buffer> {
    let convert = |(row, &bits): (usize, &i128)| {
        let Interval { months, days, micros } = Interval::from_bits(bits);
        let nanos = if vector.is_valid(row) { micros.checked_mul(1000) } else { Some(0) };
        let too_long = || error!(OutOfRange, "Arrow cannot hold an interval of {micros} µs");
        Ok(IntervalMonthDayNano::new(months, days, nanos.ok_or_else(too_long)?))
    };
    vector.intervals().iter().enumerate().map(convert).collect::<Result<_>>().map(Buffer::from_vec)
}

fn views<T: types::ByteViewType>(vector: &Vector, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let strings = vector.strings().detached();
    let buffers = strings.buffers().clone();
    shared(GenericByteViewArray::<T>::try_new(strings.views().clone(), buffers, nulls))
}

fn lists(vector: &Vector, ty: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let mut lists = vector.lists().into_owned();
    let lengths = lists.lengths.iter().enumerate();
    lists.lengths = lengths.map(|(row, &len)| if vector.is_valid(row) { len } else { 0 }).collect();
    let lists = lists.compacted();
    if i32::try_from(lists.elements.len()).is_err() {
        return Err(error!(OutOfRange, "Arrow cannot hold {} list elements", lists.elements.len()));
    }
    let offsets = OffsetBuffer::from_lengths(lists.lengths.iter().map(|&len| len as usize));
    let elements = to_arrow(&lists.elements, &ty.element().unwrap_or(DataType::Null))?;
    match arrow_type(ty) {
        Arrow::List(element) => shared(ListArray::try_new(element, offsets, elements, nulls)),
        Arrow::Map(entries, sorted) => {
            let Arrow::Struct(pair) = entries.data_type() else {
                unreachable!("entries are pairs")
            };
            let pairs =
                StructArray::try_new(pair.clone(), elements.as_struct().columns().into(), None);
            shared(
                pairs.and_then(|pairs| MapArray::try_new(entries, offsets, pairs, nulls, sorted)),
            )
        }
        other => unreachable!("{other} is not a list"),
    }
}

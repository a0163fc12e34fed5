//! Arrow arrays as vectors.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType as Arrow;
use arrow::datatypes::*;
use thalweg_plan::{DataType, Interval, Result, bail, error};

use super::{conversion_error, data_type};
use crate::{Data, Ints, Lists, Mask, ScalarBuffer, Strings, Vector, simd};

/// A vector of the type that [`data_type`] gives for the array's.
pub fn from_arrow(array: &dyn Array) -> Result<Vector> {
    from_arrow_as(array, &data_type(array.data_type())?)
}

/// A vector of type `ty`, which [`field_type`](super::field_type) gave for the array's field.
pub fn from_arrow_as(array: &dyn Array, ty: &DataType) -> Result<Vector> {
    let data = match array.data_type() {
        Arrow::Null => return Ok(Vector::nulls(ty, array.len())),
        Arrow::Dictionary(_, values) => return from_arrow_as(&cast(array, values)?, ty),
        _ => data(array, ty)?,
    };
    let validity = array.nulls().map(|nulls| mask(nulls.inner()));
    Ok(Vector::new(data, array.len()).with_validity(validity.as_ref()))
}

fn data(array: &dyn Array, ty: &DataType) -> Result<Data> {
    Ok(match ty {
        DataType::Boolean => Vector::from(&mask(array.as_boolean().values())).data().clone(),
        DataType::Float | DataType::Double => Data::Floats(raw(&cast(array, &Arrow::Float64)?)),
        DataType::Varchar | DataType::Json | DataType::Blob => Data::Strings(strings(array)?),
        DataType::Interval => Data::Intervals(intervals(array)?),
        DataType::Struct(fields) => {
            let members = array.as_struct().columns().iter().zip(&**fields);
            let members = members.map(|(member, field)| from_arrow_as(member, &field.ty));
            Data::Struct(members.collect::<Result<_>>()?)
        }
        DataType::List(_) | DataType::Map(..) => {
            Data::Lists(lists(array, &ty.element().unwrap_or(DataType::Null))?)
        }
        _ => Data::Ints(ints(array, ty)?),
    })
}

fn cast(array: &dyn Array, ty: &Arrow) -> Result<ArrayRef> {
    let failing = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, ty, &failing).map_err(conversion_error)
}

fn mask(bits: &arrow::buffer::BooleanBuffer) -> Mask {
    Mask::from_words(bits.bit_chunks().iter_padded().collect(), bits.len())
}

/// The slots of an array of fixed width.
fn raw<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn ints(array: &dyn Array, ty: &DataType) -> Result<Ints> {
    Ok(match array.data_type() {
        Arrow::Int8 => Ints::measured(raw::<i8>(array)),
        Arrow::Int16 => Ints::measured(raw::<i16>(array)),
        Arrow::Int32 | Arrow::Date32 | Arrow::Decimal32(..) => Ints::measured(raw::<i32>(array)),
        Arrow::Int64 | Arrow::Decimal64(..) => Ints::measured(raw::<i64>(array)),
        Arrow::UInt8 => Ints::narrowed(simd::map(&raw::<u8>(array), i16::from)),
        Arrow::UInt16 => Ints::narrowed(simd::map(&raw::<u16>(array), i32::from)),
        Arrow::UInt32 => Ints::narrowed(simd::map(&raw::<u32>(array), i64::from)),
        Arrow::UInt64 => Ints::narrowed(simd::map(&raw::<u64>(array), i128::from)),
        Arrow::Decimal128(..) => Ints::narrowed(raw::<i128>(array)),
        Arrow::Decimal256(precision, scale) => {
            return ints(&cast(array, &Arrow::Decimal128(*precision, *scale))?, ty);
        }
        Arrow::Date64 => return ints(&cast(array, &Arrow::Date32)?, ty),
        Arrow::Timestamp(..) | Arrow::Time64(_)
            if matches!(ty, DataType::TimestampNs | DataType::BigInt) =>
        {
            Ints::measured(raw::<i64>(array))
        }
        Arrow::Timestamp(unit, _) | Arrow::Time32(unit) | Arrow::Time64(unit) => {
            Ints::measured(micros(array, *unit)?)
        }
        Arrow::FixedSizeBinary(16) => {
            let uuids = array.as_fixed_size_binary().value_data().as_chunks::<16>().0;
            Ints::measured(simd::map(&uuids[..array.len()], |id| {
                i128::from_be_bytes(id) ^ i128::MIN
            }))
        }
        other => bail!(Conversion, "an Arrow array of type {other} does not hold {ty}"),
    })
}

/// Times or durations, counted in `unit`, as microseconds.
fn micros(array: &dyn Array, unit: TimeUnit) -> Result<ScalarBuffer<i64>> {
    let ticks = match array.data_type() {
        Arrow::Time32(_) => simd::map(&raw::<i32>(array), i64::from).into(),
        _ => raw::<i64>(array),
    };
    let convert = |tick: i64| match unit {
        TimeUnit::Second => tick.checked_mul(1_000_000),
        TimeUnit::Millisecond => tick.checked_mul(1000),
        TimeUnit::Microsecond => Some(tick),
        TimeUnit::Nanosecond => (tick % 1000 == 0).then_some(tick / 1000),
    };
    let exactly = |(row, &tick): (usize, &i64)| {
        let micros = convert(tick).or_else(|| array.is_null(row).then_some(0));
        micros.ok_or_else(|| error!(Conversion, "{tick} {unit:?}s cannot be held as microseconds"))
    };
    if unit == TimeUnit::Microsecond {
        Ok(ticks)
    } else {
        ticks.iter().enumerate().map(exactly).collect()
    }
}

fn strings(array: &dyn Array) -> Result<Strings> {
    let views = match array.data_type() {
        Arrow::Utf8View => array.as_string_view().clone().to_binary_view(),
        Arrow::Utf8 | Arrow::LargeUtf8 => return strings(&cast(array, &Arrow::Utf8View)?),
        _ => cast(array, &Arrow::BinaryView)?.as_binary_view().clone(),
    };
    Ok(Strings::new(views.views().clone(), views.data_buffers().iter().cloned().collect()))
}

fn intervals(array: &dyn Array) -> Result<ScalarBuffer<i128>> {
    if let Arrow::Duration(unit) = array.data_type() {
        let bits = |micros| Interval { micros, ..Interval::default() }.to_bits();
        return Ok(simd::map(&micros(array, *unit)?, bits).into());
    }
    let parts =
        raw::<IntervalMonthDayNano>(&cast(array, &Arrow::Interval(IntervalUnit::MonthDayNano))?);
    let has_fraction = |row: usize| array.is_valid(row) && parts[row].nanoseconds % 1000 != 0;
    if (0..array.len()).any(has_fraction) {
        bail!(Conversion, "an interval has nanoseconds, which INTERVAL cannot hold");
    }
    let bits = |IntervalMonthDayNano { months, days, nanoseconds }| {
        Interval { months, days, micros: nanoseconds / 1000 }.to_bits()
    };
    Ok(simd::map(&parts, bits).into())
}

fn lists(array: &dyn Array, element: &DataType) -> Result<Lists> {
    let (offsets, elements): (&[i32], &dyn Array) = match array.data_type() {
        Arrow::List(_) => (array.as_list().value_offsets(), array.as_list::<i32>().values()),
        Arrow::Map(..) => (array.as_map().value_offsets(), array.as_map().entries()),
        Arrow::LargeList(field)
        | Arrow::ListView(field)
        | Arrow::LargeListView(field)
        | Arrow::FixedSizeList(field, _) => {
            return lists(&cast(array, &Arrow::List(field.clone()))?, element);
        }
        other => bail!(Conversion, "an Arrow array of type {other} does not hold lists"),
    };
    let (starts, ends) = (&offsets[..array.len()], &offsets[1..]);
    let (first, last) = (offsets[0], offsets[array.len()]);
    let used = elements.slice(first as usize, (last - first) as usize);
    Ok(Lists {
        starts: simd::map(starts, |start| (start - first) as u32).into(),
        lengths: simd::zip(starts, ends, |start, end| (end - start) as u32).into(),
        elements: Arc::new(from_arrow_as(&used, element)?),
    })
}

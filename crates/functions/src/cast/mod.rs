//! Conversions between types.
//!
//! A conversion between simple types gives NULL for a value that does not convert, which is
//! TRY_CAST. CAST is the same conversion, followed by a look for NULLs that were not there before.

mod json;
mod nested;
mod nested_text;
mod numeric;
mod temporal;
mod text;

use std::sync::Arc;

use thalweg_plan::{DataType, Error, Result, Storage, Value, error};
use thalweg_vector::{Batch, Data, Vector};

pub(crate) use self::json::from_json;
pub(crate) use self::temporal::date_to_ticks;
use crate::ScalarKernel;

type Conversion = Box<dyn Fn(&Vector) -> Result<Vector> + Send + Sync>;

/// The kernel of CAST or, if `lenient`, of TRY_CAST.
pub fn cast_kernel(from: &DataType, to: &DataType, lenient: bool) -> Result<Arc<dyn ScalarKernel>> {
    let convert = conversion(from, to, lenient);
    Ok(Arc::new(move |batch: &Batch| match batch.columns[0].data() {
        Data::Constant(_) if batch.rows > 1 && batch.columns[0].validity().is_none() => {
            Ok(convert(&batch.columns[0].slice(0..1))?.repeat(0, batch.rows))
        }
        _ => convert(&batch.columns[0]),
    }))
}

/// Converts a vector as CAST does.
pub fn cast(vector: &Vector, from: &DataType, to: &DataType) -> Result<Vector> {
    conversion(from, to, false)(vector)
}

fn conversion(from: &DataType, to: &DataType, lenient: bool) -> Conversion {
    if from == to {
        return Box::new(|vector| Ok(vector.clone()));
    }
    let of_json = json::conversion(from, to, lenient);
    if let Some(conversion) = of_json.or_else(|| nested::conversion(from, to, lenient)) {
        return conversion;
    }
    let simple = simple_conversion(from, to);
    let exists = simple.is_some();
    // Even between types that have no conversion, a NULL converts.
    let target = to.clone();
    let convert = simple.unwrap_or(Box::new(move |it| Ok(Vector::nulls(&target, it.len()))));
    let (from, to) = (from.clone(), to.clone());
    strict_unless(lenient, convert, move |value| match exists {
        true => failure(value, &from, &to),
        false => error!(Conversion, "there is no cast from {from} to {to}"),
    })
}

fn simple_conversion(from: &DataType, to: &DataType) -> Option<Conversion> {
    use DataType::*;
    let is_number = |ty: &DataType| ty.is_numeric() || *ty == Boolean;
    match (from, to) {
        (Null, _) => None,
        (_, Varchar) => Some(text::writer(from)),
        (Varchar, _) => text::reader(to),
        (Enum(_), _) => Some(chain(text::writer(from), text::reader(to)?)),
        (Uuid, Blob) | (Blob, Uuid) => Some(text::uuid_bytes(from)),
        _ if is_number(from) && is_number(to) => Some(numeric::conversion(from, to)),
        _ => temporal::conversion(from, to),
    }
}

fn chain(first: Conversion, second: Conversion) -> Conversion {
    Box::new(move |vector| second(&first(vector)?))
}

/// Raises `failure` for the first value that `convert` turns into NULL.
fn strict_unless(
    lenient: bool,
    convert: Conversion,
    failure: impl Fn(&Value) -> Error + Send + Sync + 'static,
) -> Conversion {
    if lenient {
        return convert;
    }
    Box::new(move |vector| {
        let converted = convert(vector)?;
        let Some(validity) = converted.validity() else { return Ok(converted) };
        let mut failed = vector.valid_rows();
        failed.subtract(validity);
        if failed.any() {
            return Err(failure(&vector.value(failed.rows()[0] as usize)));
        }
        Ok(converted)
    })
}

fn failure(value: &Value, from: &DataType, to: &DataType) -> Error {
    const LONGEST_SHOWN: usize = 100;
    let mut shown = value.display(from).to_string();
    if let Some((end, _)) = shown.char_indices().nth(LONGEST_SHOWN) {
        shown.replace_range(end.., "...");
    }
    if from.storage() != Storage::Bytes && !matches!(from, DataType::Enum(_)) {
        return error!(Conversion, "the {from} value {shown} is out of range for {to}");
    }
    let error = error!(Conversion, "could not convert '{shown}' to {to}");
    match to {
        DataType::Date => error.with_hint("write a date as YYYY-MM-DD, or read it with strptime"),
        DataType::Time => error.with_hint("write a time as HH:MM[:SS[.ffffff]]"),
        DataType::Timestamp | DataType::TimestampNs | DataType::TimestampTz => {
            error.with_hint("write a timestamp as YYYY-MM-DD HH:MM:SS, or read it with strptime")
        }
        _ => error,
    }
}

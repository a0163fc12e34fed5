//! Python's objects as the values of parameters.

use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDate, PyDateTime, PyDelta, PyDict, PyFloat, PyInt, PyList,
    PyMemoryView, PyString, PyTime, PyTuple,
};
use thalweg::plan::{Interval, error};
use thalweg::{Constant, DataType, Field, Value, values};

use crate::errors::raised;
use crate::objects::{decimal_class, uuid_class};

/// It also ends the descent into a list that holds itself.
const MOST_DEPTH: usize = 64;

pub fn constants(objects: &[Bound<PyAny>]) -> PyResult<Vec<Constant>> {
    objects.iter().map(|object| constant(object, 0)).collect()
}

fn constant(object: &Bound<PyAny>, depth: usize) -> PyResult<Constant> {
    let py = object.py();
    let engine = |outcome: thalweg::Result<Constant>| outcome.map_err(|error| raised(py, error));
    let parsed =
        |text: Bound<PyAny>, ty| engine(values::cast(&Constant::text(text.extract()?), &ty));
    if depth > MOST_DEPTH {
        return engine(Err(error!(InvalidInput, "a parameter is nested over {MOST_DEPTH} deep")));
    }

    let (value, ty) = if object.is_none() {
        (Value::Null, DataType::Null)
    } else if let Ok(truth) = object.cast::<PyBool>() {
        (truth.is_true().into(), DataType::Boolean)
    } else if object.is_instance_of::<PyInt>() {
        let too_large = |_| raised(py, error!(OutOfRange, "an integer does not fit in 128 bits"));
        let int: i128 = object.extract().map_err(too_large)?;
        let fits = |ty: &DataType| ty.int_range().is_some_and(|range| range.contains(&int));
        let ty = [DataType::Integer, DataType::BigInt].into_iter().find(fits);
        (Value::Int(int), ty.unwrap_or(DataType::HugeInt))
    } else if let Ok(float) = object.cast::<PyFloat>() {
        (Value::Float(float.value()), DataType::Double)
    } else if let Ok(text) = object.cast::<PyString>() {
        (Value::text(text.to_str()?), DataType::Varchar)
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        (Value::Bytes(bytes.as_bytes().into()), DataType::Blob)
    } else if object.is_instance_of::<PyByteArray>() || object.is_instance_of::<PyMemoryView>() {
        return constant(&py.get_type::<PyBytes>().call1((object,))?, depth);
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        let elements = object.try_iter()?.map(|element| constant(&element?, depth + 1));
        return engine(values::list(elements.collect::<PyResult<_>>()?));
    } else if let Ok(dict) = object.cast::<PyDict>() {
        let (mut fields, mut members) = (Vec::new(), Vec::new());
        for (name, member) in dict {
            let Constant { value, ty } = constant(&member, depth + 1)?;
            fields.push(Field::new(name.extract::<String>()?, ty));
            members.push(value);
        }
        (Value::Struct(members.into()), DataType::Struct(fields.into()))
    } else if matches!(object.get_type().name()?.to_str()?, "NaTType" | "NAType") {
        (Value::Null, DataType::Null)
    } else if object.is_instance_of::<PyDateTime>() {
        let has_nanos =
            object.getattr("nanosecond").is_ok_and(|it| it.is_truthy().unwrap_or(false));
        let ty = match object.call_method0("utcoffset")?.is_none() {
            true if has_nanos => DataType::TimestampNs,
            true => DataType::Timestamp,
            false => DataType::TimestampTz,
        };
        return parsed(object.call_method0("isoformat")?, ty);
    } else if object.is_instance_of::<PyDate>() {
        return parsed(object.call_method0("isoformat")?, DataType::Date);
    } else if object.is_instance_of::<PyTime>() && object.getattr("tzinfo")?.is_none() {
        return parsed(object.call_method0("isoformat")?, DataType::Time);
    } else if object.is_instance_of::<PyDelta>() {
        let part = |name| object.getattr(name)?.extract::<i64>();
        let micros = part("seconds")? * 1_000_000 + part("microseconds")?;
        (
            Value::Interval(Interval { months: 0, days: part("days")? as i32, micros }),
            DataType::Interval,
        )
    } else if object.is_instance(decimal_class(py)?)? {
        return engine(values::decimal(object.str()?.to_str()?));
    } else if object.is_instance(uuid_class(py)?)? {
        return parsed(object.str()?.into_any(), DataType::Uuid);
    } else if object.get_type().name()?.to_str()? == "datetime64" {
        // Its `tolist` would turn nanoseconds into a bare integer.
        let text = object.str()?;
        match text.to_str()? {
            "NaT" => (Value::Null, DataType::Null),
            fine if fine.len() > 26 => return parsed(text.into_any(), DataType::TimestampNs),
            _ => return parsed(text.into_any(), DataType::Timestamp),
        }
    } else if let Some(plain) =
        ["tolist", "__fspath__"].iter().find_map(|it| object.getattr(it).ok())
        && !is_numpy_time(object)
    {
        return constant(&plain.call0()?, depth + 1);
    } else {
        let class = object.get_type().name()?;
        return engine(Err(error!(InvalidInput, "a parameter cannot be of the class {class}")));
    };
    Ok(Constant { value, ty })
}

/// Whether it is NumPy's span of time, or an array of its times, whose unit `tolist` may drop.
fn is_numpy_time(object: &Bound<PyAny>) -> bool {
    let kind = object.getattr("dtype").and_then(|it| it.getattr("kind")?.extract::<char>());
    matches!(kind, Ok('m' | 'M'))
}

//! Vectors as Python's objects.

use std::collections::HashMap;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBytes, PyDate, PyDateTime, PyDelta, PyDict, PyFloat, PyList, PyString, PyTime, PyTuple,
    PyType, PyTzInfo,
};
use thalweg::plan::calendar::*;
use thalweg::plan::{Interval, Storage};
use thalweg::vector::{Data, Vector};
use thalweg::{DataType, Field, Value};

type Object<'py> = Bound<'py, PyAny>;

/// Dates are few, and slow to make.
const MOST_KEPT_DATES: usize = 64 * 1024;

pub fn decimal_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "decimal", "Decimal")
}

pub fn uuid_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "uuid", "UUID")
}

#[derive(Default)]
pub struct Objects {
    dates: HashMap<i64, Py<PyAny>>,
}

impl Objects {
    pub fn column<'py>(
        &mut self,
        py: Python<'py>,
        vector: &Vector,
        ty: &DataType,
    ) -> PyResult<Vec<Object<'py>>> {
        if let Data::Dictionary(dictionary) = vector.data()
            && dictionary.entries.len() <= vector.len()
        {
            let mut made = vec![None; dictionary.entries.len()];
            return each(py, vector, |row| {
                let code = dictionary.codes.get(row) as usize;
                if made[code].is_none() {
                    made[code] = Some(bytes(py, dictionary.entries.get(code), ty)?);
                }
                made[code].clone().into_bound_py_any(py)
            });
        }
        match ty.storage() {
            Storage::Int => {
                let ints = vector.ints();
                match ty {
                    DataType::Null => each(py, vector, |_| Ok(py.None().into_bound(py))),
                    _ => each(py, vector, |row| self.int(py, ints.get(row), ty)),
                }
            }
            Storage::Float => {
                let floats = vector.floats();
                each(py, vector, |row| Ok(PyFloat::new(py, floats[row]).into_any()))
            }
            Storage::Bytes => {
                let strings = vector.strings();
                each(py, vector, |row| bytes(py, strings.get(row), ty))
            }
            Storage::Interval => {
                let intervals = vector.intervals();
                each(py, vector, |row| delta(py, Interval::from_bits(intervals[row])))
            }
            Storage::List => self.lists(py, vector, ty),
            Storage::Struct => self.structs(py, vector, ty),
        }
    }

    fn int<'py>(&mut self, py: Python<'py>, int: i128, ty: &DataType) -> PyResult<Object<'py>> {
        let (short, as_text) = (int as i64, || Value::Int(int).display(ty).to_string());
        let made = match ty {
            DataType::Boolean => return (int != 0).into_bound_py_any(py),
            DataType::Decimal { .. } => return decimal_class(py)?.call1((as_text(),)),
            DataType::Uuid => return uuid_class(py)?.call1((as_text(),)),
            DataType::Enum(_) => None,
            DataType::Date => self.date(py, short)?,
            DataType::Time if short < MICROS_PER_DAY => {
                let (hour, minute, second, micro) = clock(short);
                Some(PyTime::new(py, hour, minute, second, micro, None)?.into_any())
            }
            DataType::Time => None,
            DataType::TimestampNs if is_finite_timestamp(short) => {
                moment(py, short.div_euclid(1000), None)?
            }
            DataType::Timestamp | DataType::TimestampNs => moment(py, short, None)?,
            DataType::TimestampTz => moment(py, short, Some(&*PyTzInfo::utc(py)?))?,
            _ if i128::from(short) == int => return short.into_bound_py_any(py),
            _ => return int.into_bound_py_any(py),
        };
        // What Python's class cannot hold comes as text.
        made.map_or_else(|| as_text().into_bound_py_any(py), Ok)
    }

    fn date<'py>(&mut self, py: Python<'py>, days: i64) -> PyResult<Option<Object<'py>>> {
        if let Some(date) = self.dates.get(&days) {
            return Ok(Some(date.bind(py).clone()));
        }
        if !is_finite_date(days) {
            return py.get_type::<PyDate>().getattr(if days < 0 { "min" } else { "max" }).map(Some);
        }
        let Some((year, month, day)) = calendar_day(days) else { return Ok(None) };
        let date = PyDate::new(py, year, month, day)?.into_any();
        if self.dates.len() < MOST_KEPT_DATES {
            self.dates.insert(days, date.clone().unbind());
        }
        Ok(Some(date))
    }

    fn lists<'py>(
        &mut self,
        py: Python<'py>,
        vector: &Vector,
        ty: &DataType,
    ) -> PyResult<Vec<Object<'py>>> {
        let lists = vector.lists().compacted();
        let DataType::Map(key, value) = ty else {
            let items =
                self.column(py, &lists.elements, &ty.element().unwrap_or(DataType::Null))?;
            return each(py, vector, |row| {
                Ok(PyList::new(py, &items[lists.range(row)])?.into_any())
            });
        };
        let pair = lists.elements.fields();
        let (keys, values) = (self.column(py, &pair[0], key)?, self.column(py, &pair[1], value)?);
        each(py, vector, |row| {
            let (map, entries) = (PyDict::new(py), lists.range(row));
            // A list or a dict cannot be a dict's key.
            if matches!(key.storage(), Storage::List | Storage::Struct) {
                map.set_item("key", &keys[entries.clone()])?;
                map.set_item("value", &values[entries])?;
            } else {
                entries.into_iter().try_for_each(|at| map.set_item(&keys[at], &values[at]))?;
            }
            Ok(map.into_any())
        })
    }

    fn structs<'py>(
        &mut self,
        py: Python<'py>,
        vector: &Vector,
        ty: &DataType,
    ) -> PyResult<Vec<Object<'py>>> {
        let fields: &[Field] = if let DataType::Struct(fields) = ty { fields } else { &[] };
        let parts = vector.fields();
        let members = parts.iter().zip(fields).map(|(part, it)| self.column(py, part, &it.ty));
        let members: Vec<_> = members.collect::<PyResult<_>>()?;
        if !fields.is_empty() && fields.iter().all(|field| field.name.is_empty()) {
            let tuple = |row: usize| PyTuple::new(py, members.iter().map(|member| &member[row]));
            return each(py, vector, |row| Ok(tuple(row)?.into_any()));
        }
        let names: Vec<_> = fields.iter().map(|field| PyString::new(py, &field.name)).collect();
        each(py, vector, |row| {
            let dict = PyDict::new(py);
            names.iter().zip(&members).try_for_each(|(name, it)| dict.set_item(name, &it[row]))?;
            Ok(dict.into_any())
        })
    }
}

fn each<'py>(
    py: Python<'py>,
    vector: &Vector,
    mut make: impl FnMut(usize) -> PyResult<Object<'py>>,
) -> PyResult<Vec<Object<'py>>> {
    let mut objects = Vec::with_capacity(vector.len());
    for row in 0..vector.len() {
        objects.push(if vector.is_valid(row) { make(row)? } else { py.None().into_bound(py) });
    }
    Ok(objects)
}

fn bytes<'py>(py: Python<'py>, bytes: &[u8], ty: &DataType) -> PyResult<Object<'py>> {
    Ok(match ty {
        DataType::Blob => PyBytes::new(py, bytes).into_any(),
        _ => PyString::from_bytes(py, bytes)?.into_any(),
    })
}

fn calendar_day(days: i64) -> Option<(i32, u8, u8)> {
    let CivilDate { year, month, day } = CivilDate::from_days(days);
    (1..=9999).contains(&year).then_some((year as i32, month as u8, day as u8))
}

fn clock(micros: i64) -> (u8, u8, u8, u32) {
    let seconds = micros / MICROS_PER_SECOND;
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    (hour as u8, minute as u8, second as u8, (micros % MICROS_PER_SECOND) as u32)
}

fn moment<'py>(
    py: Python<'py>,
    micros: i64,
    zone: Option<&Bound<'py, PyTzInfo>>,
) -> PyResult<Option<Object<'py>>> {
    let (day, time) = match micros {
        _ if is_finite_timestamp(micros) => {
            (calendar_day(micros.div_euclid(MICROS_PER_DAY)), micros.rem_euclid(MICROS_PER_DAY))
        }
        ..0 => (Some((1, 1, 1)), 0),
        _ => (Some((9999, 12, 31)), MICROS_PER_DAY - 1),
    };
    let (Some((year, month, day)), (hour, minute, second, micro)) = (day, clock(time)) else {
        return Ok(None);
    };
    Ok(Some(PyDateTime::new(py, year, month, day, hour, minute, second, micro, zone)?.into_any()))
}

/// A month counts as thirty days.
fn delta(py: Python<'_>, interval: Interval) -> PyResult<Object<'_>> {
    let (micros, day) = (interval.rank(), i128::from(MICROS_PER_DAY));
    let days = micros.div_euclid(day).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    let rest = micros.rem_euclid(day) as i64;
    let (seconds, micros) = (rest / MICROS_PER_SECOND, rest % MICROS_PER_SECOND);
    Ok(PyDelta::new(py, days, seconds as i32, micros as i32, false)?.into_any())
}

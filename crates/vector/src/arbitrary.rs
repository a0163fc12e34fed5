//! Random values in random widths and encodings, to hold kernels against [`Value`]'s plain logic.

use std::sync::Arc;

use fastrand::Rng;
use thalweg_plan::{DataType, Field, Interval, Storage, Value};

use crate::{Dictionary, Ints, Mask, Strings, Vector, Width, with_width};

/// A type, with a pool of its values that is small enough for rows to repeat.
pub struct Column {
    pub ty: DataType,
    pool: Vec<Value>,
}

impl Column {
    pub fn new(rng: &mut Rng) -> Column {
        let pair = [Field::new("a", DataType::HugeInt), Field::new("b", DataType::Varchar)];
        let ty = match rng.u8(..12) {
            0 => DataType::Double,
            1 => DataType::Interval,
            2 => DataType::list(DataType::Varchar),
            3 => DataType::Struct(pair.into()),
            4..7 => DataType::Varchar,
            _ => DataType::HugeInt,
        };
        let (bits, size) =
            (rng.choice([2, 7, 15, 22, 31, 40, 64, 128]).unwrap_or(2), 1 << rng.u8(..8));
        let origin = if rng.bool() { 0 } else { rng.i128(..) >> rng.u32(..128) };
        let mut pool: Vec<Value> = (0..size).map(|_| value(rng, &ty, origin, bits)).collect();
        pool.extend(rng.bool().then_some(Value::Null));
        Column { ty, pool }
    }

    /// Values from a stretch of the pool, so that one batch differs from the next.
    pub fn values(&self, rng: &mut Rng, len: usize) -> Vec<Value> {
        let pool = &self.pool[if rng.bool() { 0 } else { rng.usize(..self.pool.len()) }..];
        let mut values: Vec<Value> =
            (0..len).map(|_| pool[rng.usize(..pool.len())].clone()).collect();
        if rng.u8(..4) == 0 {
            values.sort_by(Value::compare);
        }
        values
    }

    /// The values as a vector in any of its forms, with stray values under the NULLs.
    pub fn encode(&self, rng: &mut Rng, values: &[Value]) -> Vector {
        if !values.is_empty() && values.iter().all(|value| *value == values[0]) && rng.bool() {
            return Vector::constant(&self.ty, &values[0], values.len());
        }
        let stray = |rng: &mut Rng| &self.pool[rng.usize(..self.pool.len())];
        let slots: Vec<&Value> =
            values.iter().map(|it| if it.is_null() { stray(rng) } else { it }).collect();
        let flat = Vector::from_values(&self.ty, slots).without_validity();
        let encoded = match self.ty.storage() {
            Storage::Int => {
                let least =
                    rng.choice([Width::I8, Width::I16, Width::I32, Width::I64, Width::I128]);
                let (ints, least) = (flat.ints(), least.unwrap_or(Width::I8));
                with_width!(ints.width().max(least), T => Ints::measured(ints.as_width::<T>().to_vec())).into()
            }
            Storage::Bytes if rng.bool() => as_dictionary(&flat.strings()),
            _ => flat,
        };
        encoded.with_validity(Some(&Mask::from_fn(values.len(), |row| !values[row].is_null())))
    }
}

/// With a duplicate entry and an unused one.
fn as_dictionary(strings: &Strings) -> Vector {
    let mut entries: Vec<&[u8]> = strings.iter().chain([&b"unused"[..]]).collect();
    entries.sort_unstable();
    entries.dedup();
    entries.push(entries[0]);
    let code = |(row, string): (usize, &[u8])| {
        let mut codes = (0..entries.len() as i32).filter(|&code| entries[code as usize] == string);
        if row % 2 == 0 { codes.next() } else { codes.next_back() }
    };
    let codes = Ints::narrowed(strings.iter().enumerate().filter_map(code).collect::<Vec<_>>());
    Dictionary { codes, entries: Arc::new(entries.iter().collect()) }.into()
}

fn value(rng: &mut Rng, ty: &DataType, origin: i128, bits: u32) -> Value {
    let member = |rng: &mut Rng, ty: &DataType| match rng.u8(..5) {
        0 => Value::Null,
        _ => value(rng, ty, 0, 2),
    };
    match ty {
        DataType::Double => {
            let edges =
                [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.5, -2.5];
            Value::Float(if rng.bool() { edges[rng.usize(..edges.len())] } else { rng.f64() - 0.5 })
        }
        DataType::Interval => {
            let (months, days) = (rng.i32(-1..2), 30 * rng.i32(-1..2));
            Value::Interval(Interval { months, days, micros: rng.i64(-1..2) })
        }
        DataType::Varchar => {
            let start = "a shared beginning"[..rng.usize(..18)].chars();
            let end = (0..rng.u8(..3)).map(|_| ['\0', 'a', 'é'][rng.usize(..3)]);
            Value::text(&start.chain(end).collect::<String>())
        }
        DataType::List(element) => {
            Value::List((0..rng.u8(..3)).map(|_| member(rng, element)).collect())
        }
        DataType::Struct(fields) => {
            Value::Struct(fields.iter().map(|it| member(rng, &it.ty)).collect())
        }
        _ => {
            let offset = rng.choice([i128::MIN, i128::MAX]).filter(|_| rng.u8(..8) == 0);
            Value::Int(origin.saturating_add(offset.unwrap_or(rng.i128(..)) >> (128 - bits)))
        }
    }
}

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::calendar::MICROS_PER_DAY;

/// One value, as its type's [`Storage`](crate::Storage) holds it. The type travels beside it.
///
/// `==` means identical, which is what interning needs. SQL's order is [`Value::compare`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    Null,
    /// Also booleans (0 and 1), decimals, dates, times, UUIDs and enums.
    Int(i128),
    Float(#[serde(with = "super::portable::float")] f64),
    /// Text, which is always valid UTF-8, or a blob.
    Bytes(#[serde(with = "super::portable::bytes")] Arc<[u8]>),
    Interval(Interval),
    List(Arc<[Value]>),
    Struct(Arc<[Value]>),
}

impl Value {
    pub const TRUE: Value = Value::Int(1);
    pub const FALSE: Value = Value::Int(0);

    pub fn text(text: &str) -> Value {
        Value::Bytes(text.as_bytes().into())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    pub fn as_int(&self) -> Option<i128> {
        if let Value::Int(int) = self { Some(*int) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Bytes(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }

    /// SQL's total order on two values of one type: NaN is above every number, NULL above all.
    pub fn compare(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Float(a), Value::Float(b)) => float_rank(*a).cmp(&float_rank(*b)),
            (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
            (Value::Interval(a), Value::Interval(b)) => a.rank().cmp(&b.rank()),
            (Value::List(a), Value::List(b)) | (Value::Struct(a), Value::Struct(b)) => {
                let difference = a.iter().zip(&**b).map(|(a, b)| a.compare(b)).find(|o| o.is_ne());
                difference.unwrap_or(a.len().cmp(&b.len()))
            }
            _ => self.is_null().cmp(&other.is_null()),
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value::Int(truth.into())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
            (Value::Bytes(a), Value::Bytes(b)) => a == b,
            (Value::Interval(a), Value::Interval(b)) => a == b,
            (Value::List(a), Value::List(b)) | (Value::Struct(a), Value::Struct(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::Null => state.write_u8(0),
            Value::Int(int) => int.hash(state),
            Value::Float(float) => float.to_bits().hash(state),
            Value::Bytes(bytes) => bytes.hash(state),
            Value::Interval(interval) => interval.hash(state),
            Value::List(values) | Value::Struct(values) => values.hash(state),
        }
    }
}

/// An integer that compares as SQL compares the float: both zeros alike, and every NaN highest.
#[inline(always)]
pub fn float_rank(float: f64) -> i64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = (float + 0.0).to_bits() as i64;
    let rank = bits ^ ((bits >> 63) & i64::MAX);
    if float.is_nan() { i64::MAX } else { rank }
}

/// Months and days stay apart from the time of day because their lengths vary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl Interval {
    /// The interval, if each count fits its field.
    pub fn checked(months: i128, days: i128, micros: i128) -> Option<Interval> {
        let (months, days) = (months.try_into().ok()?, days.try_into().ok()?);
        Some(Interval { months, days, micros: micros.try_into().ok()? })
    }

    /// The length in microseconds, at thirty days a month: intervals compare by this.
    pub fn rank(self) -> i128 {
        let days = i128::from(self.months) * 30 + i128::from(self.days);
        days * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }

    pub fn to_bits(self) -> i128 {
        let calendar = u64::from(self.months as u32) | u64::from(self.days as u32) << 32;
        i128::from(self.micros) << 64 | i128::from(calendar)
    }

    pub fn from_bits(bits: i128) -> Interval {
        Interval { months: bits as i32, days: (bits >> 32) as i32, micros: (bits >> 64) as i64 }
    }
}

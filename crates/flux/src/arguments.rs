//! The arguments of a call, and their conversion to Rust's types.

use std::rc::Rc;

use thalweg_plan::{Result, Span, bail, error};

use crate::value::{Duration, Function, Name, Record, Stream, Value, not_compilable};

#[derive(Clone, Default)]
pub struct Arguments {
    pub named: Vec<(Name, Value)>,
    /// What stands before `|>`.
    pub piped: Option<Value>,
    /// The call.
    pub span: Span,
}

/// A Rust type that an argument can be taken as.
pub trait FromValue: Sized {
    fn from_value(value: &Value) -> Result<Self>;
}

impl Arguments {
    pub fn of<const N: usize>(named: [(&str, Value); N]) -> Arguments {
        let named = named.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Arguments { named, ..Arguments::default() }
    }

    /// A copy in which `name` is `value`, whatever it was before.
    pub fn with(&self, name: &str, value: Value) -> Arguments {
        let mut copy = self.clone();
        copy.named.retain(|(given, _)| **given != *name);
        copy.named.push((name.into(), value));
        copy
    }

    pub fn optional(&self, name: &str) -> Option<Value> {
        self.named.iter().rfind(|(given, _)| **given == *name).map(|(_, value)| value.clone())
    }

    pub fn required(&self, name: &str) -> Result<Value> {
        self.get(name)
    }

    /// An argument of which no part differs from row to row.
    pub fn known(&self, name: &str) -> Result<Value> {
        Some(self.required(name)?).filter(Value::is_known).ok_or_else(not_compilable)
    }

    pub fn string(&self, name: &str) -> Result<Name> {
        self.get(name)
    }

    pub fn get<T: FromValue>(&self, name: &str) -> Result<T> {
        self.maybe(name)?.ok_or_else(|| error!(InvalidInput, "missing required argument {name}"))
    }

    pub fn maybe<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        let converted = self.optional(name).map(|value| T::from_value(&value)).transpose();
        converted.map_err(|error| error.within(format_args!("argument {name}")))
    }

    pub fn or<T: FromValue>(&self, name: &str, default: T) -> Result<T> {
        Ok(self.maybe(name)?.unwrap_or(default))
    }

    /// The argument that may be piped in, or given as `name`.
    pub fn input<T: FromValue>(&self, name: &str) -> Result<T> {
        self.piped.as_ref().map_or_else(|| self.get(name), T::from_value)
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.or(name, false)
    }

    pub fn string_or(&self, name: &str, default: &str) -> Result<Name> {
        self.or(name, default.into())
    }

    /// One of `choices`, of which the first is the default.
    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Result<&'static str> {
        let given = self.string_or(name, choices[0])?;
        choices.iter().copied().find(|choice| **choice == *given).ok_or_else(|| {
            let choices = choices.join("\", \"");
            error!(InvalidInput, "{name} must be one of \"{choices}\", but is \"{given}\"")
        })
    }

    /// An integer of at least `least`.
    pub fn at_least(&self, name: &str, least: i64, default: Option<i64>) -> Result<i64> {
        let count = default.map_or_else(|| self.get(name), |default| self.or(name, default))?;
        if count < least {
            bail!(InvalidInput, "{name} must be at least {least}, but is {count}");
        }
        Ok(count)
    }
}

macro_rules! from_value {
    ($($ty:ty: $variant:ident, $wanted:literal;)*) => {$(
        impl FromValue for $ty {
            fn from_value(value: &Value) -> Result<$ty> {
                match value {
                    Value::$variant(inner) => Ok(inner.to_owned()),
                    other => Err(other.mismatch($wanted)),
                }
            }
        }
    )*};
}

from_value! {
    bool: Bool, "bool";
    i64: Int, "int";
    u64: UInt, "uint";
    Name: String, "string";
    Duration: Duration, "duration";
    Rc<[Value]>: Array, "an array";
    Rc<Record>: Record, "a record";
    Rc<[(Value, Value)]>: Dict, "a dictionary";
    Function: Function, "a function";
    Stream: Stream, "a stream of tables";
}

impl FromValue for f64 {
    fn from_value(value: &Value) -> Result<f64> {
        value.as_float().ok_or_else(|| value.mismatch("float"))
    }
}

impl FromValue for Value {
    fn from_value(value: &Value) -> Result<Value> {
        Ok(value.clone())
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Result<Vec<T>> {
        Rc::<[Value]>::from_value(value)?.iter().map(T::from_value).collect()
    }
}

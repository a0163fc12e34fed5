//! The arguments of a call, converted and checked.

use std::ops::RangeInclusive;

use thalweg_plan::{Constant, DataType, Moment, Result, TableCall, Value, bail, error};

use crate::objects::types::cast_value;

pub struct Arguments<'a> {
    pub positional: &'a [Constant],
    options: &'a [(String, Constant)],
    current_schema: &'a str,
}

impl<'a> Arguments<'a> {
    pub fn new(
        call: &'a TableCall,
        known: &[&str],
        current_schema: &'a str,
    ) -> Result<Arguments<'a>> {
        if let Some((name, _)) =
            call.options.iter().find(|(name, _)| !known.contains(&name.as_str()))
        {
            return Err(error!(Binder, "there is no option \"{name}\"").suggest(name, known));
        }
        Ok(Arguments { positional: &call.arguments, options: &call.options, current_schema })
    }

    /// `names` says what the arguments are, for the message.
    pub fn expect(&self, counts: RangeInclusive<usize>, names: &str) -> Result<()> {
        if !counts.contains(&self.positional.len()) {
            bail!(Binder, "it takes {names}");
        }
        match self.positional.iter().position(|argument| argument.value.is_null()) {
            Some(_) => bail!(Binder, "it takes {names}, and none may be NULL"),
            None => Ok(()),
        }
    }

    pub fn expect_none(&self) -> Result<()> {
        self.expect(0..=0, "only the lake, and options by name")
    }

    pub fn text_at(&self, at: usize) -> Option<String> {
        self.positional.get(at).filter(|it| !it.value.is_null()).map(text_of)
    }

    /// An option that is NULL counts as left out.
    pub fn option(&self, name: &str, ty: &DataType) -> Result<Option<Value>> {
        let given = self.options.iter().rfind(|(own, _)| own == name).map(|(_, constant)| constant);
        let converted =
            given.filter(|it| !it.value.is_null()).map(|it| cast_value(&it.value, &it.ty, ty));
        converted.transpose().map_err(|error| error.within(name))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self
            .option(name, &DataType::Varchar)?
            .and_then(|value| value.as_str().map(String::from)))
    }

    pub fn truth(&self, name: &str) -> Result<Option<bool>> {
        Ok(self.option(name, &DataType::Boolean)?.map(|value| value == Value::TRUE))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.truth(name)? == Some(true))
    }

    pub fn count(&self, name: &str) -> Result<Option<u64>> {
        Ok(self
            .option(name, &DataType::UBigInt)?
            .and_then(|value| value.as_int())
            .map(|it| it as u64))
    }

    /// In microseconds since 1970.
    pub fn time(&self, name: &str) -> Result<Option<i64>> {
        Ok(self
            .option(name, &DataType::TimestampTz)?
            .and_then(|value| value.as_int())
            .map(|it| it as i64))
    }

    /// The schema that an option names, or else the current one.
    pub fn schema(&self, option: &str) -> Result<String> {
        Ok(self.text(option)?.unwrap_or_else(|| self.current_schema.into()))
    }
}

pub fn text_of(constant: &Constant) -> String {
    constant.value.display(&constant.ty).to_string()
}

/// A number is a version, and anything else a time.
pub fn moment_of(Constant { value, ty }: &Constant) -> Result<Moment> {
    let as_int = |target| Ok(cast_value(value, ty, target)?.as_int().unwrap_or(0) as i64);
    match ty.is_numeric() {
        true => as_int(&DataType::BigInt).map(Moment::Version),
        false => as_int(&DataType::TimestampTz).map(Moment::Time),
    }
}

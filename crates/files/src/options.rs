//! The named options of a reader or a writer.

use thalweg_plan::{Constant, DataType, Error, Result, Value, error};

/// Hands out options by name, and remembers what was asked, so that none is ignored in silence.
pub(crate) struct Options<'a> {
    given: &'a [(String, Constant)],
    known: Vec<&'static str>,
}

impl<'a> Options<'a> {
    pub fn new(given: &'a [(String, Constant)]) -> Options<'a> {
        Options { given, known: Vec::new() }
    }

    /// The option that goes by any of `names`.
    pub fn get(&mut self, names: &[&'static str]) -> Option<&'a Constant> {
        self.known.extend(names);
        let found = self.given.iter().rfind(|(name, _)| names.contains(&name.as_str()));
        found.map(|(_, constant)| constant)
    }

    pub fn flag(&mut self, names: &[&'static str]) -> Result<Option<bool>> {
        self.parsed(names, "true or false", |constant| {
            match constant.value.display(&constant.ty).to_string().to_lowercase().as_str() {
                "true" | "1" => Some(true),
                "false" | "0" => Some(false),
                _ => None,
            }
        })
    }

    /// A flag that is off unless it is given.
    pub fn is_on(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.flag(&[name])?.unwrap_or(false))
    }

    pub fn parsed<T>(
        &mut self,
        names: &[&'static str],
        expected: &str,
        parse: impl FnOnce(&'a Constant) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(constant) = self.get(names) else { return Ok(None) };
        let given = constant.value.display(&constant.ty);
        let wrong = || error!(Binder, "the option {} takes {expected}, not {given}", names[0]);
        parse(constant).map(Some).ok_or_else(wrong)
    }

    /// Fails if an option was given that nothing asked for.
    pub fn finish(self, owner: &str) -> Result<()> {
        let unknown = self.given.iter().find(|(name, _)| !self.known.contains(&name.as_str()));
        let refuse = |(name, _): &(String, Constant)| -> Error {
            error!(Binder, "{owner} does not support the option {name}").suggest(name, &self.known)
        };
        unknown.map(refuse).map_or(Ok(()), Err)
    }
}

/// One text, or a list of them.
pub(crate) fn texts(constant: &Constant) -> Option<Vec<String>> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    match (&constant.value, &constant.ty) {
        (Value::List(items), DataType::List(_)) | (Value::Struct(items), _) => {
            items.iter().map(text).collect()
        }
        (value, _) => Some(vec![text(value)?]),
    }
}

//! The named options of a reader or a writer.

use thalweg_plan::{Constant, DataType, Error, Field, Result, Value, error};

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

    pub fn text(&mut self, names: &[&'static str]) -> Result<Option<&'a str>> {
        self.parsed(names, "text", |constant| constant.value.as_str())
    }

    pub fn count(&mut self, names: &[&'static str]) -> Result<Option<usize>> {
        self.parsed(names, "a count", |constant| {
            constant.value.as_int().filter(|_| constant.ty.is_integer())?.try_into().ok()
        })
    }

    /// One character, or none if the text is empty.
    pub fn character(&mut self, names: &[&'static str]) -> Result<Option<Option<u8>>> {
        self.parsed(names, "one ASCII character", |constant| {
            match constant.value.as_str()?.as_bytes() {
                [] => Some(None),
                b"\\t" => Some(Some(b'\t')),
                &[byte] if !b"\r\n".contains(&byte) => Some(Some(byte)),
                _ => None,
            }
        })
    }

    /// What stands beside the word that was given, in any letter case.
    pub fn choice<T: Clone>(
        &mut self,
        names: &[&'static str],
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("'{word}'")).collect();
        self.parsed(names, &words.join(" or "), |constant| {
            let given = constant.value.display(&constant.ty).to_string();
            choices
                .iter()
                .find(|(word, _)| word.eq_ignore_ascii_case(&given))
                .map(|(_, choice)| choice.clone())
        })
    }

    /// Names with types, which the binder has made the type of the constant.
    pub fn fields(&mut self, names: &[&'static str]) -> Result<Option<&'a [Field]>> {
        self.parsed(names, "names with types", |constant| match &constant.ty {
            DataType::Struct(fields) if !fields.is_empty() => Some(&**fields),
            _ => None,
        })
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

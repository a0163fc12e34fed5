//! Reads an inlined struct.
//!
//! DuckDB stores one as SQL, as in `{'name': 'it''s', 'born': CAST('1990-01-31' AS DATE)}`, though
//! any list or map within it is written as a cast to text gives it. A plain cast would drop the
//! quote of that name, and fail on that date.

use thalweg_plan::{DataType, Field, Result, Storage, Value};

use crate::objects::types::value_of_text;

pub fn parse(text: &str, ty: &DataType) -> Result<Value> {
    let mut rest = Rest(text);
    match rest.value(ty) {
        Some(value) if rest.0.is_empty() => Ok(value),
        _ => value_of_text(text, ty),
    }
}

struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn eat(&mut self, prefix: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(prefix)?;
        Some(())
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(bytes);
        taken
    }

    fn value(&mut self, ty: &DataType) -> Option<Value> {
        let text = match (self.0.bytes().next()?, ty) {
            (b'{', DataType::Struct(fields)) => return self.members(fields),
            (b'[' | b'{', _) if ty.storage() == Storage::List => self.bracketed()?.into(),
            (b'\'', _) => self.string()?,
            _ if self.eat("CAST(").is_some() => {
                let text = self.string()?;
                self.take(self.0.find(')')? + 1);
                text
            }
            _ => match self.take(self.0.find([',', '}'])?) {
                "NULL" => return Some(Value::Null),
                bare => bare.into(),
            },
        };
        value_of_text(&text, ty).ok()
    }

    fn members(&mut self, fields: &[Field]) -> Option<Value> {
        let member = |(at, field): (usize, &Field)| {
            self.eat(if at == 0 { "{" } else { ", " })?;
            self.string().filter(|name| *name == field.name)?;
            self.eat(": ")?;
            self.value(&field.ty)
        };
        let members = fields.iter().enumerate().map(member).collect::<Option<_>>()?;
        self.eat("}").map(|()| Value::Struct(members))
    }

    fn string(&mut self) -> Option<String> {
        let mut pieces = Vec::new();
        while self.eat("'").is_some() {
            pieces.push(self.take(self.0.find('\'')?));
            self.take(1);
        }
        (!pieces.is_empty()).then(|| pieces.join("'"))
    }

    /// A list or a map, in whose strings a backslash escapes.
    fn bracketed(&mut self) -> Option<&'a str> {
        let (mut depth, mut is_quoted, mut bytes) = (0, false, self.0.bytes().enumerate());
        loop {
            match bytes.next()? {
                (_, b'\\') if is_quoted => drop(bytes.next()),
                (_, b'\'') => is_quoted = !is_quoted,
                _ if is_quoted => {}
                (_, b'[' | b'{') => depth += 1,
                (at, b']' | b'}') if depth == 1 => return Some(self.take(at + 1)),
                (_, b']' | b'}') => depth -= 1,
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_give_the_same_struct() {
        let fields = [
            Field::new("name", DataType::Varchar),
            Field::new("born", DataType::Date),
            Field::new("tags", DataType::list(DataType::Varchar)),
            Field::new("age", DataType::Integer),
        ];
        let ty = DataType::Struct(fields.into());
        let cast = r"{'name': 'it\'s \\', 'born': 1990-01-31, 'tags': ['\']', \], 'age': NULL}";
        let sql = r"{'name': 'it''s \', 'born': CAST('1990-01-31' AS DATE), 'tags': ['\']', \], 'age': NULL}";
        for text in [cast, sql] {
            assert_eq!(parse(text, &ty).unwrap().display(&ty).to_string(), cast);
        }
    }
}

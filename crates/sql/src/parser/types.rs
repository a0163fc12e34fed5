//! The names of types.

use thalweg_plan::Result;

use super::Parser;
use crate::ast::{Ident, TypeName};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn type_name(&mut self) -> Result<TypeName> {
        self.nested(|parser| {
            let mut ty = parser.element_type()?;
            loop {
                let is_array = parser.eat("ARRAY");
                let mut length = None;
                if parser.eat("[") {
                    length = (parser.peek() != "]").then(|| parser.unsigned()).transpose()?;
                    parser.expect("]")?;
                } else if !is_array {
                    return Ok(ty);
                }
                parser.deepen()?;
                ty = TypeName::List(Box::new(ty), length);
            }
        })
    }

    fn element_type(&mut self) -> Result<TypeName> {
        self.refuse("UNION", "the type UNION")?;
        if self.eat_all(&["STRUCT", "("]) || self.eat_all(&["ROW", "("]) {
            let field = |parser: &mut Self| Ok((parser.label()?, parser.type_name()?));
            Ok(TypeName::Struct(self.list_until(")", field)?))
        } else if self.eat_all(&["TUPLE", "("]) {
            let member =
                |parser: &mut Self| Ok((Ident::new("", parser.span()), parser.type_name()?));
            Ok(TypeName::Struct(self.list_until(")", member)?))
        } else if self.eat_all(&["MAP", "("]) {
            let key = self.type_name()?;
            self.expect(",")?;
            let value = self.type_name()?;
            self.expect(")")?;
            Ok(TypeName::Map(Box::new(key), Box::new(value)))
        } else if self.eat_all(&["ENUM", "("]) {
            let label =
                |parser: &mut Self| Ok(Ident { span: parser.span(), text: parser.string()? });
            Ok(TypeName::Enum(self.list_until(")", label)?))
        } else if matches!(self.token().kind, Kind::Word | Kind::QuotedName) {
            self.named_type()
        } else {
            Err(self.unexpected("a type"))
        }
    }

    /// The types of standard SQL get one spelling each. Any other keeps the one it was given.
    fn named_type(&mut self) -> Result<TypeName> {
        let word = self.peek();
        let mut name = self.path()?;
        let mut standard = match word {
            "INT" | "INTEGER" => Some("INTEGER"),
            "REAL" | "FLOAT" => Some("FLOAT"),
            "DOUBLE" if self.eat("PRECISION") => Some("DOUBLE"),
            "DEC" | "DECIMAL" | "NUMERIC" => Some("DECIMAL"),
            "CHAR" | "CHARACTER" | "NCHAR" | "VARCHAR" => {
                self.eat("VARYING");
                Some("VARCHAR")
            }
            "SMALLINT" | "BIGINT" | "BOOLEAN" | "TIME" | "TIMESTAMP" | "INTERVAL" => Some(word),
            _ => None,
        };
        let modifiers =
            if self.peek() == "(" { self.parenthesized_list(Self::unsigned)? } else { Vec::new() };
        if matches!(word, "TIME" | "TIMESTAMP")
            && !self.eat_all(&["WITHOUT", "TIME", "ZONE"])
            && self.eat_all(&["WITH", "TIME", "ZONE"])
        {
            standard = Some(if word == "TIME" {
                "TIME WITH TIME ZONE"
            } else {
                "TIMESTAMP WITH TIME ZONE"
            });
        }
        if let (Some(standard), [only]) = (standard, &mut name.0[..]) {
            only.text = standard.into();
        }
        Ok(TypeName::Named(name, modifiers))
    }
}

//! SQL under construction, in which names and values stay apart from the text.

use std::fmt::Write;

use itertools::Itertools;
use thalweg_plan::{Constant, DataType, Value};

use crate::dialect::Dialect;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sql(Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Text(&'static str),
    /// A number, or the name of a type.
    Verbatim(String),
    /// A whole query that the user wrote.
    Users(String),
    Name(String),
    /// The name by which a statement knows its nth table.
    Alias(usize),
    /// What goes before a column of the nth table, if there are several.
    Qualifier(usize),
    Value(Constant),
}

/// What is sent: text with placeholders, and their values.
#[derive(Clone, Debug)]
pub struct Statement {
    pub text: String,
    pub values: Vec<Constant>,
    /// Whether it is a plain SELECT of our own writing.
    pub is_generated: bool,
}

/// Fills the holes of a template, as in `sql!("{} IS NULL", column)`. The parts repeat if there are
/// more holes.
macro_rules! sql {
    ($template:expr $(, $part:expr)* $(,)?) => {
        $crate::sql::Sql::fill($template, &[$(&$part),*])
    };
}
pub(crate) use sql;

impl Sql {
    pub fn fill(template: &'static str, parts: &[&Sql]) -> Sql {
        let (mut pieces, mut parts) = (Vec::new(), parts.iter().cycle());
        for (nth, text) in template.split("{}").enumerate() {
            if nth > 0 {
                pieces.extend_from_slice(&parts.next().expect("a hole has a part").0);
            }
            // With no empty pieces, a template that is only a hole gives SQL equal to its part.
            pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
        }
        Sql(pieces)
    }

    pub fn verbatim(text: impl ToString) -> Sql {
        Sql(vec![Piece::Verbatim(text.to_string())])
    }

    pub fn users(query: &str) -> Sql {
        Sql(vec![Piece::Users(query.into())])
    }

    pub fn name(name: &str) -> Sql {
        Sql(vec![Piece::Name(name.into())])
    }

    /// `table` where it stands in FROM, as the statement's first table.
    pub fn aliased(mut table: Sql) -> Sql {
        table.0.push(Piece::Alias(0));
        table
    }

    /// A column of the statement's first table.
    pub fn column(name: &str) -> Sql {
        Sql::of_table(Sql::name(name))
    }

    pub fn of_table(mut column: Sql) -> Sql {
        column.0.insert(0, Piece::Qualifier(0));
        column
    }

    pub fn value(value: Value, ty: DataType) -> Sql {
        Sql(vec![Piece::Value(Constant { value, ty })])
    }

    pub fn text(text: &str) -> Sql {
        Sql::value(Value::text(text), DataType::Varchar)
    }

    pub fn integer(integer: i64) -> Sql {
        Sql::value(Value::Int(integer.into()), DataType::BigInt)
    }

    pub fn join(parts: impl IntoIterator<Item = Sql>, separator: &'static str) -> Sql {
        let parts = parts.into_iter().map(|part| part.0);
        Sql(Itertools::intersperse(parts, vec![Piece::Text(separator)]).flatten().collect())
    }

    /// Appends `keyword` and the parts, unless there are none.
    pub fn clause(&mut self, keyword: &'static str, parts: Vec<Sql>, separator: &'static str) {
        if !parts.is_empty() {
            self.0.push(Piece::Text(keyword));
            self.0.extend(Sql::join(parts, separator).0);
        }
    }

    /// The same, after `tables` others have been put before its own.
    pub fn after_tables(&self, tables: usize) -> Sql {
        let moved = |piece: &Piece| match piece {
            Piece::Alias(nth) => Piece::Alias(nth + tables),
            Piece::Qualifier(nth) => Piece::Qualifier(nth + tables),
            other => other.clone(),
        };
        Sql(self.0.iter().map(moved).collect())
    }

    /// Whether it names several tables.
    pub fn has_join(&self) -> bool {
        self.0.iter().filter(|piece| matches!(piece, Piece::Alias(_))).count() > 1
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn value_count(&self) -> usize {
        self.0.iter().filter(|piece| matches!(piece, Piece::Value(_))).count()
    }

    pub fn render(&self, dialect: &dyn Dialect) -> Statement {
        let is_join = self.has_join();
        let (mut text, mut values) = (String::new(), Vec::new());
        let quote = dialect.quote();
        for piece in &self.0 {
            // Writing to a string cannot fail.
            let _ = match piece {
                Piece::Text(part) => text.write_str(part),
                Piece::Verbatim(part) | Piece::Users(part) => text.write_str(part),
                Piece::Name(name) => {
                    write!(text, "{quote}{}{quote}", name.replace(quote, &quote.repeat(2)))
                }
                Piece::Alias(nth) if is_join => write!(text, " AS t{nth}"),
                Piece::Qualifier(nth) if is_join => write!(text, "t{nth}."),
                Piece::Alias(_) | Piece::Qualifier(_) => Ok(()),
                Piece::Value(value) => {
                    values.push(value.clone());
                    text.write_str(&dialect.placeholder(values.len(), value))
                }
            };
        }
        let is_generated = !self.0.iter().any(|piece| matches!(piece, Piece::Users(_)));
        Statement { text, values, is_generated }
    }
}

impl Statement {
    /// The text, and the first few values in a comment.
    pub fn describe(&self) -> String {
        const MOST_SHOWN: usize = 20;
        let show = |Constant { value, ty }: &Constant| match value {
            Value::Bytes(_) => format!("'{}'", value.display(ty).to_string().replace('\'', "''")),
            _ => value.display(ty).to_string(),
        };
        let values = self.values.iter().take(MOST_SHOWN).map(show).join(", ");
        match self.values.len() {
            0 => self.text.clone(),
            1..=MOST_SHOWN => format!("{} -- {values}", self.text),
            count => format!("{} -- {values} and {} more", self.text, count - MOST_SHOWN),
        }
    }
}

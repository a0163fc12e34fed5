//! Random tables, with few distinct values so that joins match and groups repeat.

use super::choices::Choices;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Integer,
    Text,
    Double,
    Decimal,
    Date,
    Boolean,
}

/// Integers are the most frequent, so that most relations have columns in common.
pub const TYPES: &[Type] = {
    use Type::*;
    &[Integer, Integer, Integer, Integer, Integer, Text, Text, Double, Decimal, Date, Boolean]
};

/// Every table has these. `k` may be a key, and `big` holds extremes that only comparisons see.
pub const COLUMNS: &[(&str, Type)] = &[
    ("k", Type::Integer),
    ("a", Type::Integer),
    ("b", Type::Integer),
    ("s", Type::Text),
    ("f", Type::Double),
    ("m", Type::Decimal),
    ("d", Type::Date),
];

pub const TABLES: &[&str] = &["t0", "t1", "t2", "t3"];

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Type::Integer => "INTEGER",
            Type::Text => "VARCHAR",
            Type::Double => "DOUBLE",
            Type::Decimal => "DECIMAL(6,2)",
            Type::Date => "DATE",
            Type::Boolean => "BOOLEAN",
        }
    }

    /// Floats are sums of powers of two, so that the order of additions does not matter.
    pub fn literal(self, choices: &mut Choices) -> String {
        let values: &[&str] = match self {
            Type::Integer => &["1", "2", "3", "0", "4", "(-1)"],
            Type::Text => &["'1'", "'2'", "'x'", "'xy'", "''", "'03'"],
            Type::Double => &["1", "2.5", "0", "'-0.0'", "'NaN'", "'Infinity'", "(-1.5)"],
            Type::Decimal => &["1", "2.5", "0", "(-0.25)", "2"],
            Type::Date => &["'2031-05-06'", "'2031-05-07'", "'1969-12-31'", "'2032-01-01'"],
            Type::Boolean => &["true", "false"],
        };
        let value = choices.pick(values);
        if self == Type::Integer { value.into() } else { format!("{value}::{}", self.name()) }
    }
}

/// The statements that create and fill all the tables.
pub fn tables(choices: &mut Choices) -> Vec<String> {
    TABLES.iter().flat_map(|name| table(choices, name)).collect()
}

fn table(choices: &mut Choices, name: &str) -> Vec<String> {
    let key = choices.pick(&["", " PRIMARY KEY", " UNIQUE"]);
    let not_null: Vec<_> = COLUMNS.iter().map(|_| choices.one_in(4)).collect();
    let define = |(&(column, ty), &not_null): (&(&str, Type), &bool)| match column {
        "k" => format!("k INTEGER{key}"),
        _ => format!("{column} {}{}", ty.name(), if not_null { " NOT NULL" } else { "" }),
    };
    let columns: Vec<_> = COLUMNS.iter().zip(&not_null).map(define).collect();
    let mut statements = vec![format!("CREATE TABLE {name} ({}, big BIGINT)", columns.join(", "))];
    let row = |choices: &mut Choices, number: usize| {
        let value = |(&(column, ty), &not_null): (&(&str, Type), &bool)| {
            let is_required = if column == "k" { key == " PRIMARY KEY" } else { not_null };
            match column {
                _ if !is_required && choices.one_in(4) => "NULL".into(),
                "k" if !key.is_empty() => number.to_string(),
                _ => ty.literal(choices),
            }
        };
        let values: Vec<_> = COLUMNS.iter().zip(&not_null).map(value).collect();
        let big = choices.pick(&[
            "1",
            "9223372036854775807",
            "-9223372036854775807",
            "2147483648",
            "NULL",
        ]);
        format!("({}, {big})", values.join(", "))
    };
    let rows: Vec<_> = (0..choices.pick(&[0, 1, 2, 3, 4, 5, 5, 6, 6, 7, 7, 8]))
        .map(|number| row(choices, number))
        .collect();
    if !rows.is_empty() {
        statements.push(format!("INSERT INTO {name} VALUES {}", rows.join(", ")));
    }
    statements
}

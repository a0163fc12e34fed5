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

/// Every table has these, and `big` with extremes that only comparisons see. `k` or `(k, b)` may be a
/// key, to which `a` or `(a, b)` of the next table may refer.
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

const K: usize = 0;
const A: usize = 1;
const B: usize = 2;

/// A table's key, by the positions of its columns, and the values of it that have no NULL.
#[derive(Default)]
struct Key {
    columns: &'static [usize],
    values: Vec<Vec<String>>,
}

/// The statements that create and fill all the tables.
pub fn tables(choices: &mut Choices) -> Vec<String> {
    let (mut statements, mut parent) = (Vec::new(), ("", Key::default()));
    for name in TABLES {
        parent = (name, table(choices, name, &parent, &mut statements));
    }
    statements
}

fn table(
    choices: &mut Choices,
    name: &str,
    (parent, referenced): &(&str, Key),
    statements: &mut Vec<String>,
) -> Key {
    let names =
        |columns: &[usize]| Vec::from_iter(columns.iter().map(|&at| COLUMNS[at].0)).join(", ");
    let key: &'static [usize] = choices.pick(&[&[][..], &[K], &[K], &[K], &[K], &[K, B]]);
    let is_primary = !key.is_empty() && choices.one_in(2);
    let refers = !referenced.values.is_empty() && key.len() < 2 && !choices.one_in(4);
    let foreign_key = &[A, B][..if refers { referenced.columns.len() } else { 0 }];
    let is_required = |at: usize| match key.contains(&at) {
        true => is_primary,
        false => choices.one_in(if foreign_key.contains(&at) { 2 } else { 4 }),
    };
    let not_null: Vec<_> = (0..COLUMNS.len()).map(is_required).collect();

    let define = |(&(column, ty), &not_null): (&(&str, Type), &bool)| {
        format!("{column} {}{}", ty.name(), if not_null { " NOT NULL" } else { "" })
    };
    let mut parts: Vec<_> = COLUMNS.iter().zip(&not_null).map(define).collect();
    parts.push("big BIGINT".into());
    if !key.is_empty() {
        parts.push(format!(
            "{} ({})",
            if is_primary { "PRIMARY KEY" } else { "UNIQUE" },
            names(key)
        ));
    }
    if refers {
        let (own, theirs) = (names(foreign_key), names(referenced.columns));
        parts.push(format!("FOREIGN KEY ({own}) REFERENCES {parent} ({theirs})"));
    }
    statements.push(format!("CREATE TABLE {name} ({})", parts.join(", ")));
    if let Some(columns) = choices.pick(&[None, None, Some("a"), Some("b, s"), Some("s, f")]) {
        statements.push(format!("CREATE INDEX {name}_index ON {name} ({columns})"));
    }

    let count = choices.pick(&[0, 1, 2, 3, 4, 5, 5, 6, 6, 7, 7, 8]);
    let row = |number: usize| {
        let mut row: Vec<_> = COLUMNS.iter().map(|(_, ty)| ty.literal(choices)).collect();
        // Keys are out of order, so that reading by them differs from reading the table.
        match (key, number * 5 % 8) {
            ([_], place) => row[K] = place.to_string(),
            ([_, _], place) => {
                (row[K], row[B]) = ((place / 2).to_string(), (place % 2).to_string())
            }
            _ => {}
        }
        if refers {
            foreign_key
                .iter()
                .zip(choices.pick(&referenced.values))
                .for_each(|(&at, it)| row[at] = it);
        }
        // It takes two NULLs to tell a lax key from a strict one.
        for at in (0..COLUMNS.len()).filter(|&at| !not_null[at]) {
            if choices.one_in(if key.contains(&at) { 2 } else { 4 }) {
                row[at] = "NULL".into();
            }
        }
        let extremes = ["1", "9223372036854775807", "-9223372036854775807", "2147483648", "NULL"];
        row.push(choices.pick(&extremes).into());
        row
    };
    let rows: Vec<_> = (0..count).map(row).collect();
    if !rows.is_empty() {
        let rows: Vec<_> = rows.iter().map(|row| format!("({})", row.join(", "))).collect();
        statements.push(format!("INSERT INTO {name} VALUES {}", rows.join(", ")));
    }
    let values = rows.iter().map(|row| Vec::from_iter(key.iter().map(|&at| row[at].clone())));
    let is_whole =
        |value: &Vec<String>| !value.is_empty() && value.iter().all(|part| part != "NULL");
    Key { columns: key, values: values.filter(is_whole).collect() }
}

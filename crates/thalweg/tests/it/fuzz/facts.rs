//! Holds what the optimizer proves of a query's result against its rows.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::Table;
use super::schema::Type;

/// A query for every fact about `query`: its kind, and two lists of columns, or a column and a bound.
pub fn listing(query: &str) -> String {
    let query = query.replace('\'', "''");
    format!(
        "SELECT kind, array_to_string(determinant, ' '), array_to_string(dependents, ' ') \
         FROM thalweg_dependencies('{query}') UNION ALL \
         SELECT unnest(['min', 'max']), column_name, unnest([min, max]) FROM thalweg_ranges('{query}')"
    )
}

/// Whether a row of the [`listing`] is true of `rows`, whose columns have these `types`.
pub fn holds(fact: &[String], rows: &Table, types: &[Type]) -> bool {
    let [kind, first, second] = fact else { panic!("{fact:?} is no fact") };
    match kind.as_str() {
        "min" | "max" => {
            let beyond = if kind == "min" { Ordering::Less } else { Ordering::Greater };
            let at = positions(first)[0];
            let mut values = rows.iter().map(|row| &row[at]).filter(|value| *value != "NULL");
            second == "NULL" || values.all(|value| compare(types[at], value, second) != beyond)
        }
        _ => dependency_holds(kind, &positions(first), &positions(second), rows),
    }
}

/// Of the columns `c0`, `c1` and so on that `names` lists.
fn positions(names: &str) -> Vec<usize> {
    names.split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse).collect()
}

fn compare(ty: Type, a: &str, b: &str) -> Ordering {
    match ty {
        Type::Text | Type::Date | Type::Boolean => a.cmp(b),
        // This order puts NaN highest, as SQL's does.
        _ => a.parse::<f64>().unwrap().total_cmp(&b.parse().unwrap()),
    }
}

fn dependency_holds(kind: &str, from: &[usize], to: &[usize], rows: &Table) -> bool {
    let has_null = |values: &[&str]| values.contains(&"NULL");
    let mut seen = HashMap::new();
    rows.iter().all(|row| {
        let [from, to] =
            [from, to].map(|columns| Vec::from_iter(columns.iter().map(|&at| &*row[at])));
        match kind {
            "not null" => !has_null(&to),
            "equal" => from.iter().all(|value| *value == from[0]),
            "lax" | "lax key" if has_null(&from) => true,
            "key" | "lax key" => seen.insert(from, to).is_none(),
            _ => *seen.entry(from).or_insert(to.clone()) == to,
        }
    })
}

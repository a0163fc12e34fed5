//! The type that JSON would have.

use serde_json::Value as Tree;

use crate::json::tree;
use crate::registry::functions;
use crate::rows::rows;

functions! { Scalar:
    /// The structure of the value, as `json_transform` takes it.
    "json_structure": "JSON -> JSON", can_fail
        => |_| rows!(|text: &[u8]| structure(&tree(text)?).to_string());
}

fn structure(value: &Tree) -> Tree {
    match value {
        Tree::Null => "NULL".into(),
        Tree::Bool(_) => "BOOLEAN".into(),
        Tree::Number(number) if number.is_u64() => "UBIGINT".into(),
        Tree::Number(number) if number.is_i64() => "BIGINT".into(),
        Tree::Number(_) => "DOUBLE".into(),
        Tree::String(_) => "VARCHAR".into(),
        Tree::Array(elements) => [elements.iter().map(structure).fold("NULL".into(), unify)].into(),
        Tree::Object(members) if members.is_empty() => "JSON".into(),
        Tree::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), structure(it))).collect()
        }
    }
}

fn unify(a: Tree, b: Tree) -> Tree {
    let is_integer = |it: &Tree| it.as_str().is_some_and(|name| name.ends_with("INT"));
    let is_number = |it: &Tree| is_integer(it) || it == "DOUBLE";
    match (a, b) {
        (a, b) if a == b || b == "NULL" => a,
        (a, b) if a == "NULL" => b,
        (a, b) if is_integer(&a) && is_integer(&b) => "HUGEINT".into(),
        (a, b) if is_number(&a) && is_number(&b) => "DOUBLE".into(),
        (Tree::Array(a), Tree::Array(b)) => {
            a.into_iter().zip(b).map(|(a, b)| unify(a, b)).collect()
        }
        (Tree::Object(mut all), Tree::Object(more)) => {
            for (key, structure) in more {
                let member = all.entry(key).or_insert("NULL".into());
                *member = unify(member.take(), structure);
            }
            Tree::Object(all)
        }
        _ => "JSON".into(),
    }
}

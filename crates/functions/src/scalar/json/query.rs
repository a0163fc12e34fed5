//! Looking into JSON.

use serde_json::Value as Tree;
use thalweg_plan::{Argument, DataType, Result, Value, bail};
use thalweg_vector::{Batch, Mask, Vector};

use crate::json::{Json, Kind, Path, tree, validate};
use crate::lists::{build_lists, optional_texts};
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{as_text, complete_rows, each_of, kernel, rows};

functions! { Scalar:
    /// The JSON at a path: `$.a[0]`, `/a/0`, a key or an index from 0. A constant path with a
    /// wildcard, or a constant list of paths, gives a list.
    "json_extract json_extract_path -> array_extract":
        "JSON, VARCHAR -> JSON; JSON, BIGINT -> JSON; JSON, const VARCHAR[] -> JSON",
        makes_null, typed_by(path_type) => |call| at_paths(call, |found| {
            texts(found, |json| Some(json.compact()))
        });
    /// The same as text, with a string out of its quotes and null as NULL.
    "json_extract_string json_extract_path_text ->>":
        "JSON, VARCHAR -> VARCHAR; JSON, BIGINT -> VARCHAR; JSON, const VARCHAR[] -> VARCHAR",
        makes_null, typed_by(path_type) => |call| at_paths(call, |found| texts(found, Json::text));
    /// The JSON text at a path, if it is a string, number or boolean.
    "json_value": "JSON, VARCHAR -> VARCHAR; JSON, BIGINT -> VARCHAR",
        makes_null, typed_by(path_type)
        => |call| {
            at_paths(call, |found| {
                texts(found, |json| {
                    matches!(json.kind(), Kind::String | Kind::Number | Kind::Boolean)
                        .then(|| json.compact())
                })
            })
        };
    /// Whether there is a value at the path.
    "json_exists": "JSON, VARCHAR -> BOOLEAN", typed_by(path_type) => |call| {
        at_paths(call, |found| {
            Ok(Vector::from(&found.iter().map(Option::is_some).collect::<Mask>()))
        })
    };
    /// The type of the value, or of that at a path: OBJECT, ARRAY, VARCHAR, UBIGINT and so on.
    "json_type": "JSON, VARCHAR? -> VARCHAR", makes_null, typed_by(path_type)
        => |call| at_paths(call, |found| texts(found, |json| Some(type_name(json))));
    /// The number of elements of the array, or of that at a path.
    "json_array_length": "JSON, VARCHAR? -> UBIGINT", makes_null, typed_by(path_type)
        => |call| at_paths(call, |found| {
            each_of(present(found), |row| Ok(found[row].map(|json| json.elements().count())))
        });
    /// The keys of the object, or of that at a path.
    "json_keys": "JSON, VARCHAR? -> VARCHAR[]", makes_null, typed_by(path_type)
        => |call| at_paths(call, keys);
    /// Whether the text is JSON.
    "json_valid": "VARCHAR -> BOOLEAN" => |_| rows!(|text: &[u8]| validate(text).is_ok());
    /// Whether the second value, with perhaps more members or elements, occurs in the first.
    "json_contains": "JSON, JSON -> BOOLEAN", can_fail
        => |_| rows!(|whole: &[u8], part: &[u8]| occurs_in(&tree(whole)?, &tree(part)?));
}

fn path_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    if typed.name == "array_extract"
        && !matches!(arguments[0].ty, DataType::Json | DataType::Varchar | DataType::Null)
    {
        bail!(
            Binder,
            "a value of type {} cannot be subscripted by {}",
            arguments[0].ty,
            arguments[1].ty
        );
    }
    let Some(path) = arguments.get(1) else { return Ok(()) };
    let is_many = match &path.constant {
        Some(constant) => matches!(Paths::of(constant)?, Paths::Wildcard(_) | Paths::Several(_)),
        None => false,
    };
    if is_many {
        typed.result = DataType::list(typed.result.clone());
    }
    typed.can_fail = path.constant.is_none();
    Ok(())
}

enum Paths {
    One(Path),
    Wildcard(Path),
    Several(Vec<Path>),
}

impl Paths {
    fn of(value: &Value) -> Result<Paths> {
        Ok(match value {
            Value::Int(index) => Paths::One(Path::index(*index as i64)),
            Value::List(paths) => {
                Paths::Several(paths.iter().map(Paths::single).collect::<Result<_>>()?)
            }
            _ => match Path::parse(value.as_str().unwrap_or_default())? {
                path if path.has_wildcard() => Paths::Wildcard(path),
                path => Paths::One(path),
            },
        })
    }

    fn single(value: &Value) -> Result<Path> {
        match Paths::of(value)? {
            Paths::One(path) if !value.is_null() => Ok(path),
            _ => bail!(
                InvalidInput,
                "only a single constant JSON path can be NULL or have a wildcard"
            ),
        }
    }
}

/// Turns the values that were found, or not, into a vector.
type Describe = fn(&[Option<Json>]) -> Result<Vector>;

fn at_paths(call: &Call, describe: Describe) -> Result<Kernel> {
    let depth = |ty| std::iter::successors(Some(ty), DataType::element).count();
    let is_many = depth(call.result.clone()) > 1 + usize::from(call.name == "json_keys");
    let constant = match call.constant(1) {
        _ if call.arguments.len() == 1 => Some(Paths::One(Path::default())),
        path => {
            path.map(Paths::of).transpose()?.filter(|it| matches!(it, Paths::One(_)) != is_many)
        }
    };
    kernel(move |batch: &Batch| {
        let (documents, rows) = (batch.columns[0].strings(), complete_rows(batch));
        let document = |row| Json::new(documents.get(row));
        let mut found = Vec::new();
        let mut find = |row: usize| {
            match &constant {
                _ if !rows.get(row) => found.extend((!is_many).then_some(None)),
                None => {
                    found.push(Paths::single(&batch.columns[1].value(row))?.find(document(row)))
                }
                Some(Paths::One(path)) => found.push(path.find(document(row))),
                Some(Paths::Wildcard(path)) => {
                    found.extend(path.find_all(document(row)).into_iter().map(Some))
                }
                Some(Paths::Several(paths)) => {
                    found.extend(paths.iter().map(|it| it.find(document(row))))
                }
            }
            Ok(found.len())
        };
        let ends = (0..batch.rows).map(&mut find).collect::<Result<Vec<usize>>>()?;
        let described = describe(&found)?;
        if !is_many {
            return Ok(described.with_validity(Some(&rows)));
        }
        let fill = |row: usize, units: &mut Vec<()>| {
            units.resize(ends[row], ());
            Ok(())
        };
        build_lists(&rows, fill, |_| described)
    })
}

fn present(found: &[Option<Json>]) -> Mask {
    found.iter().map(Option::is_some).collect()
}

fn texts<'a, S: AsRef<[u8]>>(
    found: &[Option<Json<'a>>],
    text: impl Fn(Json<'a>) -> Option<S>,
) -> Result<Vector> {
    Ok(optional_texts(found.iter().map(|json| json.and_then(&text)).collect()))
}

fn keys(found: &[Option<Json>]) -> Result<Vector> {
    let fill = |row: usize, keys: &mut Vec<_>| {
        keys.extend(found[row].iter().flat_map(|json| json.members()).map(|(key, _)| Some(key)));
        Ok(())
    };
    build_lists(&present(found), fill, optional_texts)
}

pub fn type_name(json: Json) -> &'static str {
    match json.kind() {
        Kind::Null => "NULL",
        Kind::Boolean => "BOOLEAN",
        Kind::String => "VARCHAR",
        Kind::Array => "ARRAY",
        Kind::Object => "OBJECT",
        Kind::Number if as_text(json.raw()).parse::<u64>().is_ok() => "UBIGINT",
        Kind::Number if as_text(json.raw()).parse::<i64>().is_ok() => "BIGINT",
        Kind::Number => "DOUBLE",
    }
}

fn occurs_in(whole: &Tree, part: &Tree) -> bool {
    includes(whole, part)
        || match whole {
            Tree::Array(elements) => elements.iter().any(|element| occurs_in(element, part)),
            Tree::Object(members) => members.values().any(|member| occurs_in(member, part)),
            _ => false,
        }
}

fn includes(whole: &Tree, part: &Tree) -> bool {
    match (whole, part) {
        (Tree::Array(whole), Tree::Array(part)) => {
            part.iter().all(|part| whole.iter().any(|whole| includes(whole, part)))
        }
        (Tree::Object(whole), Tree::Object(part)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| includes(whole, part)))
        }
        _ => whole == part,
    }
}

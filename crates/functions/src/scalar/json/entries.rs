//! The parts of a JSON value as structs, which `json_each` and `json_tree` give as rows.

use thalweg_plan::{Argument, DataType, Field, Result, bail};
use thalweg_vector::{Ints, Vector};

use super::query::type_name;
use crate::json::{Json, Kind, Path};
use crate::lists::{build_lists, optional_texts, struct_of};
use crate::registry::{Kernel, Typed, functions};
use crate::rows::{Input, as_text, complete_rows, kernel};

functions! { Scalar:
    /// The rows of `FROM json_each(...)`: the members or elements of the value, or of that at a
    /// path. Each has a `key`, `value`, `type`, `atom`, `id`, `parent`, `fullkey` and `path`.
    "json_each_entries": "JSON, VARCHAR? -> STRUCT[]", can_fail, typed_by(entries_type)
        => |_| entries(false);
    /// The rows of `FROM json_tree(...)`: the same for the value and all that it holds.
    "json_tree_entries": "JSON, VARCHAR? -> STRUCT[]", can_fail, typed_by(entries_type)
        => |_| entries(true);
}

struct Entry<'a> {
    key: Option<String>,
    value: Json<'a>,
    /// How many values and keys start before this one.
    id: i64,
    parent: Option<i64>,
    full_key: String,
    path: String,
}

fn entries_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    use DataType::{Json, UBigInt, Varchar};
    let names = ["key", "value", "type", "atom", "id", "parent", "fullkey", "path"];
    let types = [Varchar, Json, Varchar, Json, UBigInt, UBigInt, Varchar, Varchar];
    let fields = names.into_iter().zip(types).map(|(name, ty)| Field::new(name, ty));
    typed.result = DataType::list(DataType::Struct(fields.collect()));
    Ok(())
}

fn entries(is_tree: bool) -> Result<Kernel> {
    kernel(move |batch| {
        let documents = batch.columns[0].strings();
        let paths = Option::<&str>::open(batch.columns.get(1));
        let fill = |row, entries: &mut Vec<_>| {
            let path = <Option<&str>>::get(&paths, row).unwrap_or("$");
            walk(Json::new(documents.get(row)), path, is_tree, entries)
        };
        build_lists(&complete_rows(batch), fill, into_structs)
    })
}

fn walk<'a>(whole: Json<'a>, path: &str, is_tree: bool, out: &mut Vec<Entry<'a>>) -> Result<()> {
    let Some(value) = Path::single(path)?.find(whole) else { return Ok(()) };
    let path = match path.as_bytes() {
        [b'$', ..] => path.to_owned(),
        [b'/', ..] => {
            bail!(InvalidInput, "this JSON path must start with $, and '{path}' does not")
        }
        _ => format!("$.\"{path}\""),
    };
    let root = Entry { key: None, value, id: 0, parent: None, full_key: path.clone(), path };
    let mut pending = if is_tree || !is_container(value) { vec![root] } else { children(&root) };
    let (mut previous, mut id) = (whole, 0);
    while let Some(entry) = pending.pop() {
        id += previous.count_until(entry.value) as i64;
        previous = entry.value;
        if is_tree {
            pending.extend(children(&entry).into_iter().map(|it| Entry { parent: Some(id), ..it }));
        }
        out.push(Entry { id, ..entry });
    }
    Ok(())
}

/// The last comes first.
fn children<'a>(of: &Entry<'a>) -> Vec<Entry<'a>> {
    let path = &of.full_key;
    let elements = of.value.elements().enumerate();
    let elements = elements.map(|(at, value)| (format!("{path}[{at}]"), at.to_string(), value));
    let members = of.value.members().map(|(key, value)| {
        let is_word = key.first().is_some_and(u8::is_ascii_alphabetic)
            && key.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let (key, quote) = (as_text(&key), if is_word { "" } else { "\"" });
        (format!("{path}.{quote}{key}{quote}"), key.to_owned(), value)
    });
    let entry = |(full_key, key, value)| Entry {
        key: Some(key),
        value,
        id: 0,
        parent: None,
        full_key,
        path: path.clone(),
    };
    let mut children: Vec<_> = elements.chain(members).map(entry).collect();
    children.reverse();
    children
}

fn is_container(json: Json) -> bool {
    matches!(json.kind(), Kind::Array | Kind::Object)
}

fn into_structs(entries: Vec<Entry>) -> Vector {
    let all = || entries.iter();
    let ids = |id: fn(&Entry) -> Option<i64>| {
        let ints = Ints::narrowed(all().map(|it| id(it).unwrap_or(0)).collect::<Vec<_>>());
        Vector::from(ints).with_validity(Some(&all().map(|it| id(it).is_some()).collect()))
    };
    let is_atom = |json: Json| !is_container(json) && json.kind() != Kind::Null;
    let fields = vec![
        optional_texts(all().map(|it| it.key.as_ref()).collect()),
        optional_texts(all().map(|it| Some(it.value.compact())).collect()),
        optional_texts(all().map(|it| Some(type_name(it.value))).collect()),
        optional_texts(all().map(|it| is_atom(it.value).then(|| it.value.compact())).collect()),
        ids(|it| Some(it.id)),
        ids(|it| it.parent),
        optional_texts(all().map(|it| Some(&it.full_key)).collect()),
        optional_texts(all().map(|it| Some(&it.path)).collect()),
    ];
    struct_of(fields, entries.len())
}

//! Matching the columns of several files by name.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use thalweg_exec::Source;
use thalweg_plan::{DataType, Field, Result, Value, error};

use super::Origin;

/// The columns of the set, and for each file where it gets them. They are the first file's, or with
/// `by_name` those of any file.
pub(super) fn unite(
    sources: &[Arc<dyn Source>],
    by_name: bool,
) -> Result<(Vec<Field>, Vec<Vec<Origin>>)> {
    let mut columns: Vec<Field> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::default();
    let mut origins = Vec::with_capacity(sources.len());
    for source in sources {
        let file = source.schema();
        let mut own = vec![Origin::Constant(Value::Null); columns.len()];
        let names = distinct_names(file.columns.iter().map(|field| field.name.clone()));
        for (at, (name, Field { ty, .. })) in names.into_iter().zip(&file.columns).enumerate() {
            if let Some(&known) = positions.get(&name.to_lowercase()) {
                let earlier = &columns[known].ty;
                columns[known].ty = common_type(earlier, ty).ok_or_else(|| {
                    error!(
                        InvalidInput,
                        "column \"{name}\" is {ty}, but {earlier} in earlier files"
                    )
                    .within(&file.name)
                })?;
                own[known] = Origin::Stored(at);
            } else if by_name || origins.is_empty() {
                positions.insert(name.to_lowercase(), columns.len());
                columns.push(Field::new(name, ty.clone()));
                own.push(Origin::Stored(at));
            }
        }
        let missing = own.iter().position(|origin| matches!(origin, Origin::Constant(_)));
        if let Some(missing) = missing.filter(|_| !by_name) {
            let (name, first) = (&columns[missing].name, &sources[0].schema().name);
            return Err(error!(InvalidInput, "it has no column \"{name}\", which {first} has")
                .within(&file.name)
                .with_hint("pass union_by_name = true to read missing columns as NULL"));
        }
        origins.push(own);
    }
    origins.iter_mut().for_each(|own| own.resize(columns.len(), Origin::Constant(Value::Null)));
    Ok((columns, origins))
}

/// The names, with `_1`, `_2` and so on after each that was seen before in any letter case.
pub(crate) fn distinct_names(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken = HashSet::default();
    let mut repeats: HashMap<String, usize> = HashMap::default();
    let distinct = |name: String| {
        let mut candidate = name.clone();
        while !taken.insert(candidate.to_lowercase()) {
            let count = repeats.entry(name.to_lowercase()).or_default();
            *count += 1;
            candidate = format!("{name}_{count}");
        }
        candidate
    };
    names.map(distinct).collect()
}

/// A type that holds the values of both.
fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    let holds_both = |ty: &&DataType| is_held_alike(a, ty) && is_held_alike(b, ty);
    [a, b].into_iter().find(holds_both).cloned()
}

/// Whether the vectors and values of one type serve unchanged for a wider one.
pub(super) fn is_held_alike(narrow: &DataType, wide: &DataType) -> bool {
    narrow == wide
        || (narrow.widens_to(wide)
            && *narrow != DataType::Null
            && (narrow.storage(), narrow.scale()) == (wide.storage(), wide.scale()))
}

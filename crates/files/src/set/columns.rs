//! Matching the columns of several files by name.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use thalweg_exec::Source;
use thalweg_functions::Registry;
use thalweg_plan::{Argument, DataType, Field, Functions, Meeting, Result, Value, error};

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
        let is_first = columns.is_empty();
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
            } else if by_name || is_first {
                positions.insert(name.to_lowercase(), columns.len());
                columns.push(Field::new(name, ty.clone()));
                own.push(Origin::Stored(at));
            }
        }
        let missing = own.iter().position(|origin| matches!(origin, Origin::Constant(_)));
        if let Some(missing) = missing.filter(|_| !by_name && !file.columns.is_empty()) {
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

/// The type to read a column as, if two files differ in it. It must lose nothing, but for the last
/// digits of huge integers that meet floats.
pub(crate) fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    match (a, b) {
        _ if a.widens_to(b) => Some(b.clone()),
        _ if b.widens_to(a) => Some(a.clone()),
        (List(a), List(b)) => common_type(a, b).map(DataType::list),
        (Map(key, a), Map(other_key, b)) => {
            Some(Map(common_type(key, other_key)?.into(), common_type(a, b)?.into()))
        }
        (Struct(a), Struct(b)) => {
            let mut fields = a.to_vec();
            for field in &**b {
                match fields.iter_mut().find(|known| known.name.eq_ignore_ascii_case(&field.name)) {
                    Some(known) => known.ty = common_type(&known.ty, &field.ty)?,
                    None => fields.push(field.clone()),
                }
            }
            Some(Struct(fields.into()))
        }
        (Date | Timestamp, Timestamp | TimestampNs | TimestampTz) => Some(b.clone()),
        (Timestamp | TimestampNs | TimestampTz, Date | Timestamp) => Some(a.clone()),
        (Json, Varchar) | (Varchar, Json) => Some(Varchar),
        _ if !a.is_numeric() || !b.is_numeric() => None,
        _ if a.is_float() || b.is_float() => Some(Double),
        _ => {
            let operands = [a, b].map(|ty| Argument::of_type(ty.clone()));
            Registry
                .common_type(&operands, Meeting::Union)
                .ok()
                .filter(|ty| a.widens_to(ty) && b.widens_to(ty))
        }
    }
}

/// Whether the vectors and values of one type serve unchanged for a wider one.
pub(super) fn is_held_alike(narrow: &DataType, wide: &DataType) -> bool {
    narrow == wide
        || (narrow.widens_to(wide)
            && *narrow != DataType::Null
            && (narrow.storage(), narrow.scale()) == (wide.storage(), wide.scale()))
}

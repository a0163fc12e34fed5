//! Conversions among lists, structs and maps, member by member.

use std::sync::Arc;

use thalweg_plan::{DataType, Field, bail};
use thalweg_vector::{Data, Lists, Strings, Vector};

use super::{Conversion, chain, nested_text, strict_unless};
use crate::lists::{checked_maps, lists_across, packed_lists, struct_of};
use crate::registry::coercion::{find_field, is_unnamed};

pub fn conversion(from: &DataType, to: &DataType, lenient: bool) -> Option<Conversion> {
    use DataType::*;
    match (from, to) {
        (List(_), List(_)) | (Map(..), Map(..)) => {
            let convert = super::conversion(&from.element()?, &to.element()?, lenient);
            let is_map = matches!(to, Map(..));
            Some(Box::new(move |vector| {
                // Elements that no list holds must not raise an error.
                let lists = packed_lists(vector)?;
                let lists = Lists { elements: Arc::new(convert(&lists.elements)?), ..lists };
                let lists = Vector::from(lists).with_validity(vector.validity());
                if is_map { checked_maps(lists, lenient) } else { Ok(lists) }
            }))
        }
        (Struct(from), Struct(to)) => Some(between_structs(from, to, lenient)),
        (Struct(fields), Map(..)) if !is_unnamed(fields) => struct_to_map(fields, to, lenient),
        (Varchar, List(_) | Struct(_) | Map(..)) => {
            let (split, members) = nested_text::splitter(to);
            let target = to.clone();
            let split =
                strict_unless(lenient, split, move |it| super::failure(it, &Varchar, &target));
            // Even a map of text to text has its keys checked.
            Some(chain(split, conversion(&members, to, lenient)?))
        }
        _ => None,
    }
}

fn struct_to_map(fields: &[Field], to: &DataType, lenient: bool) -> Option<Conversion> {
    let DataType::Map(key, value) = to else { return None };
    let names: Strings = fields.iter().map(|field| &field.name).collect();
    let convert_keys = super::conversion(&DataType::Varchar, key, false);
    let converts: Vec<_> =
        fields.iter().map(|it| super::conversion(&it.ty, value, lenient)).collect();
    Some(Box::new(move |vector| {
        let (names, rows) = (convert_keys(&names.clone().into())?, vector.len());
        let members = vector.fields();
        let entries = converts.iter().enumerate().map(|(at, convert)| {
            let values = convert(&members[at].clone().with_validity(vector.validity()))?;
            Ok(struct_of(vec![names.repeat(at, rows), values], rows))
        });
        let maps = lists_across(&entries.collect::<thalweg_plan::Result<Vec<_>>>()?, rows);
        Ok(maps.with_validity(vector.validity()))
    }))
}

/// Matches fields by name, or by position if either side has no names.
fn between_structs(from: &[Field], to: &Arc<[Field]>, lenient: bool) -> Conversion {
    let by_position = is_unnamed(from) || is_unnamed(to);
    let source = |(at, field): (usize, &Field)| {
        let at = if by_position { Some(at) } else { find_field(from, &field.name) }?;
        Some((at, super::conversion(&from.get(at)?.ty, &field.ty, lenient)))
    };
    let sources: Vec<_> = to.iter().enumerate().map(source).collect();
    let matches =
        if by_position { from.len() == to.len() } else { sources.iter().any(Option::is_some) };
    let (from, to) = (DataType::Struct(from.into()), to.clone());
    Box::new(move |vector| {
        if !matches {
            bail!(Binder, "the fields of {from} do not match {}", DataType::Struct(to.clone()));
        }
        let members = vector.fields();
        let fields = sources.iter().zip(&*to).map(|(source, field)| match source {
            Some((at, convert)) => convert(&members[*at].clone().with_validity(vector.validity())),
            None => Ok(Vector::nulls(&field.ty, vector.len())),
        });
        let fields = Data::Struct(fields.collect::<Result<_, _>>()?);
        Ok(Vector::new(fields, vector.len()).with_validity(vector.validity()))
    })
}

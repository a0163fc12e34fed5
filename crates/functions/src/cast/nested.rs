//! Conversions among lists, structs and maps, member by member.

use std::sync::Arc;

use thalweg_plan::{DataType, Field, bail};
use thalweg_vector::{Data, Lists, Vector};

use super::Conversion;
use crate::registry::coercion::{find_field, is_unnamed};
use crate::scalar::packed_lists;

pub fn conversion(from: &DataType, to: &DataType, lenient: bool) -> Option<Conversion> {
    use DataType::*;
    match (from, to) {
        (List(_), List(_)) | (Map(..), Map(..)) => {
            let convert = super::conversion(&from.element()?, &to.element()?, lenient);
            Some(Box::new(move |vector| {
                // Elements that no list holds must not raise an error.
                let lists = packed_lists(vector);
                let lists = Lists { elements: Arc::new(convert(&lists.elements)?), ..lists };
                Ok(Vector::from(lists).with_validity(vector.validity()))
            }))
        }
        (Struct(from), Struct(to)) => Some(between_structs(from, to, lenient)),
        _ => None,
    }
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

//! Vectors from single values: the general way, for constants and for rare types.

use thalweg_plan::{DataType, Storage, Value};

use crate::{Data, Ints, Lists, Mask, Strings, Vector};

impl Vector {
    pub fn from_values<'a>(ty: &DataType, values: impl IntoIterator<Item = &'a Value>) -> Vector {
        build(ty, &values.into_iter().collect::<Vec<_>>())
    }

    pub fn constant(ty: &DataType, value: &Value, len: usize) -> Vector {
        build(ty, &[value]).repeat(0, len)
    }

    pub fn nulls(ty: &DataType, len: usize) -> Vector {
        Vector::constant(ty, &Value::Null, len)
    }

    pub fn empty(ty: &DataType) -> Vector {
        build(ty, &[])
    }
}

fn build(ty: &DataType, values: &[&Value]) -> Vector {
    /// What each value holds in one variant, and `$default` for a NULL.
    macro_rules! slots {
        ($pattern:pat => $slot:expr, $default:expr) => {
            values.iter().map(|value| if let $pattern = value { $slot } else { $default })
        };
    }
    let data = match (ty.storage(), ty) {
        (Storage::Int, _) => {
            let filler = values.iter().find_map(|value| value.as_int()).unwrap_or(0);
            Data::Ints(Ints::narrowed(slots!(Value::Int(int) => *int, filler).collect::<Vec<_>>()))
        }
        (Storage::Float, _) => Data::Floats(slots!(Value::Float(float) => *float, 0.0).collect()),
        (Storage::Bytes, _) => {
            Data::Strings(Strings::from_iter(slots!(Value::Bytes(bytes) => &**bytes, &[][..])))
        }
        (Storage::Interval, _) => {
            Data::Intervals(slots!(Value::Interval(interval) => interval.to_bits(), 0).collect())
        }
        (_, DataType::Struct(fields)) => {
            let field = |at: usize| {
                let members = slots!(Value::Struct(members) => &members[at], &Value::Null);
                Vector::from_values(&fields[at].ty, members)
            };
            Data::Struct((0..fields.len()).map(field).collect())
        }
        _ => {
            let lists = slots!(Value::List(items) => &**items, &[][..]);
            let element = ty.element().unwrap_or(DataType::Null);
            let elements = Vector::from_values(&element, lists.clone().flatten());
            Data::Lists(Lists::from_lengths(
                lists.map(|list| list.len() as u32).collect(),
                elements,
            ))
        }
    };
    let validity = Mask::from_fn(values.len(), |row| !values[row].is_null());
    Vector::new(data, values.len()).with_validity(Some(&validity))
}

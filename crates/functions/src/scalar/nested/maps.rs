//! Making maps, and looking into them.

use thalweg_plan::{Argument, DataType, Result, Value, bail};
use thalweg_vector::{Batch, Lists, Vector};

use super::list_access::lengths;
use super::list_build::concat_lists;
use super::list_sets::{contains, search};
use crate::lists::*;
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{identity, kernel, strictly};
use crate::scalar::general::constant;

functions! { Scalar:
    /// `MAP {1: 'a'}`: the map of a list of keys, which must be unique and not NULL, and one of
    /// values.
    "map": "K[], V[] -> MAP(K,V)", can_fail => |_| kernel(zip);
    /// The empty map.
    "map": "-> MAP(K,V)" => |call| constant(call.result.clone(), Value::List([].into()));
    /// The map of a list of structs, each a key and a value.
    "map_from_entries": "STRUCT[] -> MAP(K,V)", can_fail, typed_by(map_type)
        => |_| kernel(|batch| checked_maps(batch.columns[0].clone(), false));
    /// The list of structs, each a key and a value.
    "map_entries": "MAP(K,V) -> STRUCT[]", typed_by(entries_type) => |_| identity();
    /// The list of keys.
    "map_keys": "MAP(K,V) -> K[]" => |_| column(0);
    /// The list of values.
    "map_values": "MAP(K,V) -> V[]" => |_| column(1);
    /// The number of entries, or of a list's elements.
    "cardinality": "MAP(K,V) -> UBIGINT; ANY[] -> UBIGINT" => |_| lengths();
    /// `map[key]`: the key's value, or NULL.
    "map_extract_value array_extract": "MAP(K,V), K -> V", makes_null => |call| {
        let ty = call.result.clone();
        kernel(move |batch| {
            let (values, found) = look_up(batch)?;
            Ok(strictly(take_or_null(&values, &ty, &found), batch))
        })
    };
    /// The list of the key's value, which is empty if there is none.
    "map_extract element_at": "MAP(K,V), K -> V[]", sees_nulls, makes_null => |call| {
        let ty = call.result.clone();
        kernel(move |batch| {
            let (values, found) = look_up(batch)?;
            choose_elements(&batch.columns[0].valid_rows(), &values, &ty, &mut |row, chosen| {
                chosen.extend(Some(found[row]).filter(|&at| at != NO_ELEMENT));
                Ok(())
            })
        })
    };
    /// Whether the map has this key.
    "map_contains contains": "MAP(K,V), K -> BOOLEAN", sees_nulls, makes_null
        => |_| contains(keys_of);
    /// Whether the map has this value.
    "map_contains_value": "MAP(K,V), V -> BOOLEAN", sees_nulls, makes_null
        => |_| contains(|entries| entries.fields()[1].clone());
    /// One map with the entries of all that are not NULL. Of equal keys, the last gives the value.
    "map_concat": "MAP(K,V), MAP(K,V), MAP(K,V)... -> MAP(K,V)", sees_nulls => concat;
}

fn zip(batch: &Batch) -> Result<Vector> {
    let side = |at: usize| packed_lists(&strictly(batch.columns[at].clone(), batch));
    let (keys, values) = (side(0)?, side(1)?);
    if keys.lengths != values.lengths {
        bail!(InvalidInput, "a map needs as many values as keys");
    }
    let fields = vec![Vector::clone(&keys.elements), Vector::clone(&values.elements)];
    let entries = struct_of(fields, keys.elements.len());
    checked_maps(strictly(Lists { elements: entries.into(), ..keys }, batch), false)
}

fn map_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    match typed.arguments[0].element() {
        Some(DataType::Struct(fields)) if fields.len() == 2 => {
            typed.result = DataType::Map(fields[0].ty.clone().into(), fields[1].ty.clone().into());
        }
        _ => bail!(Binder, "map_from_entries needs structs of two fields"),
    }
    Ok(())
}

fn entries_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    typed.result = DataType::list(typed.arguments[0].element().unwrap_or(DataType::Null));
    Ok(())
}

fn column(at: usize) -> Result<Kernel> {
    kernel(move |batch| {
        let maps = batch.columns[0].lists().into_owned();
        let elements = maps.elements.fields()[at].clone().into();
        Ok(strictly(Lists { elements, ..maps }, batch))
    })
}

fn keys_of(entries: &Vector) -> Vector {
    entries.fields()[0].clone()
}

/// All values, and the position among them of each row's key.
fn look_up(batch: &Batch) -> Result<(Vector, Vec<u32>)> {
    let (maps, found) = search(&batch.columns[0], keys_of, &batch.columns[1])?;
    Ok((maps.elements.fields()[1].clone(), found))
}

fn concat(call: &Call) -> Result<Kernel> {
    let ty = call.result.clone();
    kernel(move |batch| {
        let all = concat_lists(&batch.columns, &ty)?.lists().into_owned();
        let keys = equality_keys(&all.elements.fields()[0]);
        let rows = (0..batch.rows).map(|row| batch.columns.iter().any(|it| it.is_valid(row)));
        choose_elements(&rows.collect(), &all.elements, &ty, &mut |row, chosen| {
            let mut places = foldhash::HashMap::default();
            for at in all.range(row) {
                let place = *places.entry(keys[at]).or_insert(chosen.len());
                chosen.resize(chosen.len().max(place + 1), 0);
                chosen[place] = at as u32;
            }
            Ok(())
        })
    })
}

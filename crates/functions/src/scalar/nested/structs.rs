//! Making structs, and taking them apart.

use std::sync::Arc;

use thalweg_plan::{Argument, Comparison, DataType, Field, Meeting, Result, Value, bail, error};
use thalweg_vector::{Batch, Mask, Vector, ops};

use crate::lists::{struct_members, struct_of};
use crate::registry::coercion::{common_type, find_field, is_unnamed};
use crate::registry::{Call, Kernel, Typed, functions};
use crate::rows::{each_of, each_row, identity, kernel, strictly};

functions! { Scalar:
    /// `{a: 1}`: a struct of arguments written as `name := value`, NULLs too.
    "struct_pack": "ANY... -> STRUCT", sees_nulls, takes_names, typed_by(packed_type)
        => |_| assemble(0);
    /// `(1, 2)`: a struct whose fields have no names.
    "row": "ANY... -> STRUCT", sees_nulls, typed_by(packed_type) => |_| assemble(0);
    /// The struct with more fields, written as `name := value`.
    "struct_insert": "STRUCT, ANY, ANY... -> STRUCT", sees_nulls, takes_names, typed_by(packed_type)
        => |_| assemble(1);
    /// The struct with fields replaced or added, written as `name := value`.
    "struct_update": "STRUCT, ANY, ANY... -> STRUCT",
        sees_nulls, takes_names, typed_by(updated_type) => update;
    /// One struct with the fields of all.
    "struct_concat": "STRUCT, STRUCT... -> STRUCT", sees_nulls, typed_by(packed_type)
        => |_| assemble(usize::MAX);
    /// `struct.name`: the field of that name, or at that position from 1.
    "struct_extract struct_extract_at array_extract":
        "STRUCT, const VARCHAR -> ANY; STRUCT, const BIGINT -> ANY",
        makes_null, typed_by(field_type)
        => |call| {
            let (at, _) = field(call.arguments)?;
            kernel(move |batch| Ok(strictly(batch.columns[0].fields()[at].clone(), batch)))
        };
    /// Whether a field of the tuple has this value. All must convert to one type.
    "struct_contains struct_has": "STRUCT, ANY -> BOOLEAN", typed_by(searched_type)
        => |_| kernel(|batch| {
            let matches = matching_rows(batch);
            each_row(batch, |row| Ok(matches.iter().any(|it| it.get(row))))
        });
    /// The position of the tuple's first field with this value, which may be NULL, or else NULL.
    "struct_position struct_indexof": "STRUCT, ANY -> INTEGER",
        sees_nulls, makes_null, typed_by(searched_type)
        => |_| kernel(|batch| {
            let matches = matching_rows(batch);
            each_of(batch.columns[0].valid_rows(), |row| {
                Ok(matches.iter().position(|it| it.get(row)).map(|at| at + 1))
            })
        });
    /// The struct without its fields' names.
    "struct_values": "STRUCT -> STRUCT", typed_by(unnamed_type) => |_| identity();
    /// The names of the fields.
    "struct_keys": "STRUCT -> VARCHAR[]" => |call| {
        let names = Value::List(
            fields_of(&call.ty(0)).iter().map(|it| Value::text(&it.name)).collect(),
        );
        let ty = call.result.clone();
        kernel(move |batch| Ok(strictly(Vector::constant(&ty, &names, batch.rows), batch)))
    };
}

fn fields_of(ty: &DataType) -> Arc<[Field]> {
    if let DataType::Struct(fields) = ty { fields.clone() } else { Arc::new([]) }
}

fn packed_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let mut fields: Vec<Field> = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        match (typed.name, at, &argument.name) {
            ("struct_concat", ..) | ("struct_insert", 0, _) => {
                fields.extend_from_slice(&fields_of(&argument.ty))
            }
            ("row", ..) => fields.push(Field::new("", argument.ty.clone())),
            (.., Some(name)) => fields.push(Field::new(name, argument.ty.clone())),
            (function, ..) => bail!(Binder, "{function} needs each value written as name := value"),
        }
    }
    let mut names = foldhash::HashSet::default();
    if let Some(twin) =
        fields.iter().find(|it| !it.name.is_empty() && !names.insert(it.name.to_lowercase()))
    {
        bail!(Binder, "a struct cannot have two fields named \"{}\"", twin.name);
    }
    typed.result = DataType::Struct(fields.into());
    Ok(())
}

/// The first `spread` arguments give their fields, and the others are fields.
fn assemble(spread: usize) -> Result<Kernel> {
    kernel(move |batch| {
        let (structs, values) = batch.columns.split_at(spread.min(batch.columns.len()));
        let fields = structs.iter().flat_map(struct_members).chain(values.iter().cloned());
        Ok(struct_of(fields.collect(), batch.rows))
    })
}

/// A kernel sees no argument's name. So the struct is converted to one whose first fields are those
/// that the other arguments give, in their order.
fn updated_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let old = fields_of(&arguments[0].ty);
    if is_unnamed(&old) {
        bail!(Binder, "struct_update needs a struct whose fields have names");
    }
    packed_type(&arguments[1..], typed)?;
    let given = fields_of(&typed.result);
    let (mut result, mut reordered) = (old.to_vec(), Vec::new());
    for field in given.iter().cloned() {
        match find_field(&old, &field.name) {
            Some(at) => reordered.push(std::mem::replace(&mut result[at], field)),
            None => {
                reordered.push(field.clone());
                result.push(field);
            }
        }
    }
    reordered.extend(old.iter().filter(|it| find_field(&given, &it.name).is_none()).cloned());
    typed.arguments[0] = DataType::Struct(reordered.into());
    typed.result = DataType::Struct(result.into());
    Ok(())
}

fn update(call: &Call) -> Result<Kernel> {
    let reordered = fields_of(&call.ty(0));
    let sources: Vec<usize> =
        fields_of(call.result).iter().filter_map(|it| find_field(&reordered, &it.name)).collect();
    kernel(move |batch| {
        let old = struct_members(&batch.columns[0]);
        let field = |&at: &usize| batch.columns.get(at + 1).unwrap_or(&old[at]).clone();
        Ok(struct_of(sources.iter().map(field).collect(), batch.rows))
    })
}

fn searched_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let fields = fields_of(&arguments[0].ty);
    if !is_unnamed(&fields) {
        bail!(Binder, "{} needs a tuple, whose fields have no names", typed.name);
    }
    let mut operands = Vec::from_iter(fields.iter().map(|it| Argument::of_type(it.ty.clone())));
    operands.push(arguments[1].clone());
    let ty = common_type(&operands, Meeting::Expression)?;
    let tuple = DataType::Struct(fields.iter().map(|_| Field::new("", ty.clone())).collect());
    typed.arguments = vec![tuple, ty];
    Ok(())
}

/// For each field of the first argument, the rows at which it is not distinct from the second.
fn matching_rows(batch: &Batch) -> Vec<Mask> {
    let matching = |field| ops::compare(Comparison::Same, field, &batch.columns[1]);
    struct_members(&batch.columns[0]).iter().map(matching).collect()
}

fn field(arguments: &[Argument]) -> Result<(usize, DataType)> {
    let (ty, key) = (&arguments[0].ty, arguments[1].constant.as_ref().unwrap_or(&Value::Null));
    let fields = fields_of(ty);
    let at = match key {
        Value::Int(position @ 1..) => {
            usize::try_from(position - 1).ok().filter(|&at| at < fields.len())
        }
        _ => key.as_str().and_then(|name| find_field(&fields, name)),
    };
    at.map(|at| (at, fields[at].ty.clone())).ok_or_else(|| {
        let key = key.display(&arguments[1].ty).to_string();
        error!(Binder, "{ty} has no field \"{key}\"")
            .suggest(&key, fields.iter().map(|it| &it.name))
    })
}

fn unnamed_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    let fields = fields_of(&arguments[0].ty);
    typed.result =
        DataType::Struct(fields.iter().map(|it| Field::new("", it.ty.clone())).collect());
    Ok(())
}

fn field_type(arguments: &[Argument], typed: &mut Typed) -> Result<()> {
    field(arguments).map(|(_, ty)| typed.result = ty)
}

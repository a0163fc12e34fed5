//! Making structs, and taking them apart.

use std::sync::Arc;

use thalweg_plan::{Argument, DataType, Field, Result, Value, bail, error};
use thalweg_vector::Vector;

use crate::lists::struct_of;
use crate::registry::coercion::find_field;
use crate::registry::{Kernel, Typed, functions};
use crate::rows::{identity, kernel, strictly};

functions! { Scalar:
    /// `{a: 1}`: a struct of arguments written as `name := value`, NULLs too.
    "struct_pack": "ANY... -> STRUCT", sees_nulls, takes_names, typed_by(packed_type)
        => |_| assemble(0);
    /// `(1, 2)`: a struct whose fields have no names.
    "row": "ANY... -> STRUCT", sees_nulls, typed_by(packed_type) => |_| assemble(0);
    /// The struct with more fields, written as `name := value`.
    "struct_insert": "STRUCT, ANY, ANY... -> STRUCT", sees_nulls, takes_names, typed_by(packed_type)
        => |_| assemble(1);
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
        let members = |it: &Vector| {
            Vec::from_iter(
                it.fields().iter().map(|field| field.clone().with_validity(it.validity())),
            )
        };
        let fields = structs.iter().flat_map(members).chain(values.iter().cloned());
        Ok(struct_of(fields.collect(), batch.rows))
    })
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

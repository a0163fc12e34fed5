//! DuckLake's names for types.

use std::sync::Arc;

use thalweg_functions::cast;
use thalweg_plan::{DataType, Field, MAX_DECIMAL_PRECISION, Result, Value, bail, error};
use thalweg_vector::Vector;

use crate::model::{Column, ColumnDefault, ColumnId};

pub const MAX_NESTING: usize = 100;

/// A type is written under the first name that it has here.
const NAMES: &[(&str, DataType)] = &[
    ("boolean", DataType::Boolean),
    ("int8", DataType::TinyInt),
    ("int16", DataType::SmallInt),
    ("int32", DataType::Integer),
    ("int64", DataType::BigInt),
    ("int128", DataType::HugeInt),
    ("uint8", DataType::UTinyInt),
    ("uint16", DataType::USmallInt),
    ("uint32", DataType::UInteger),
    ("uint64", DataType::UBigInt),
    ("float32", DataType::Float),
    ("float64", DataType::Double),
    ("varchar", DataType::Varchar),
    ("json", DataType::Json),
    ("blob", DataType::Blob),
    ("uuid", DataType::Uuid),
    ("date", DataType::Date),
    ("time", DataType::Time),
    ("timestamp", DataType::Timestamp),
    ("timestamp_ns", DataType::TimestampNs),
    ("timestamptz", DataType::TimestampTz),
    ("interval", DataType::Interval),
    ("timestamp_us", DataType::Timestamp),
    ("timestamp_ms", DataType::Timestamp),
    ("timestamp_s", DataType::Timestamp),
    ("timetz", DataType::Time),
    ("uint128", DataType::HugeInt),
];

/// Types that are read as a near one of ours, which could not be written back faithfully.
pub const READ_ONLY: [&str; 2] = ["timetz", "uint128"];

pub fn parse(name: &str, children: &[Column]) -> Result<DataType> {
    let name = name.to_lowercase();
    let decimal = || {
        let (precision, scale) =
            name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
        let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
        let is_valid = (1..=MAX_DECIMAL_PRECISION).contains(&precision) && scale <= precision;
        is_valid.then_some(DataType::Decimal { precision, scale })
    };
    let ty = match (name.as_str(), children) {
        ("list", [element]) => Some(DataType::list(element.ty.clone())),
        ("map", [key, value]) => {
            Some(DataType::Map(Arc::new(key.ty.clone()), Arc::new(value.ty.clone())))
        }
        ("struct", [_, ..]) => Some(DataType::Struct(children.iter().map(Column::field).collect())),
        _ => {
            NAMES.iter().find(|entry| entry.0 == name).map(|entry| entry.1.clone()).or_else(decimal)
        }
    };
    ty.ok_or_else(|| error!(NotImplemented, "the type {name} is not supported"))
}

pub fn name(ty: &DataType) -> Result<String> {
    let name = match ty {
        DataType::Decimal { precision, scale } => {
            return Ok(format!("decimal({precision},{scale})"));
        }
        DataType::List(_) => "list",
        DataType::Map(..) => "map",
        DataType::Struct(fields) if fields.iter().any(|field| field.name.is_empty()) => {
            bail!(NotImplemented, "a lake cannot store a struct whose fields have no names")
        }
        DataType::Struct(fields) if !fields.is_empty() => "struct",
        _ => match NAMES.iter().find(|entry| entry.1 == *ty) {
            Some((name, _)) => name,
            None => {
                let error = error!(NotImplemented, "a lake cannot store the type {ty}");
                return Err(error.with_hint("cast it to another, such as VARCHAR"));
            }
        },
    };
    Ok(name.into())
}

/// The names and types of the columns that lie directly within a nested type.
pub fn parts(ty: &DataType) -> Vec<(&str, &DataType)> {
    match ty {
        DataType::List(element) => vec![("element", element)],
        DataType::Map(key, value) => vec![("key", key), ("value", value)],
        DataType::Struct(fields) => fields.iter().map(|it| (it.name.as_str(), &it.ty)).collect(),
        _ => Vec::new(),
    }
}

/// A column with no constraint and no default. It and its parts take ids from `next_id`.
pub fn new_column(column_name: &str, ty: &DataType, next_id: &mut ColumnId) -> Result<Column> {
    fn build(
        own_name: &str,
        ty: &DataType,
        next_id: &mut ColumnId,
        depth: usize,
    ) -> Result<Column> {
        if depth >= MAX_NESTING {
            bail!(NotImplemented, "a lake cannot store types nested more than {MAX_NESTING} deep");
        }
        let id = *next_id;
        *next_id += 1;
        let children = parts(ty).into_iter().map(|(name, ty)| build(name, ty, next_id, depth + 1));
        Ok(Column {
            id,
            name: own_name.into(),
            ty: ty.clone(),
            stored_type: name(ty)?,
            children: children.collect::<Result<_>>()?,
            earlier_types: Vec::new(),
            nullable: true,
            initial_default: Value::Null,
            default: ColumnDefault::Null,
        })
    }
    build(column_name, &without_null(ty), next_id, 0)
        .map_err(|it| it.within(format_args!("column {column_name}")))
}

/// A bare NULL has no type that a lake knows. As in DuckDB, it is stored as an integer.
fn without_null(ty: &DataType) -> DataType {
    let inner = |ty: &DataType| Arc::new(without_null(ty));
    match ty {
        DataType::Null => DataType::Integer,
        DataType::List(element) => DataType::List(inner(element)),
        DataType::Map(key, value) => DataType::Map(inner(key), inner(value)),
        DataType::Struct(fields) => DataType::Struct(
            fields.iter().map(|it| Field::new(&it.name, without_null(&it.ty))).collect(),
        ),
        other => other.clone(),
    }
}

pub fn cast_value(value: &Value, from: &DataType, to: &DataType) -> Result<Value> {
    Ok(cast(&Vector::from_values(from, [value]), from, to)?.value(0))
}

pub fn value_of_text(text: &str, ty: &DataType) -> Result<Value> {
    cast_value(&Value::text(text), &DataType::Varchar, ty)
}

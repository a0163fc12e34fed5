//! The types that columns are stored as, with their field ids and annotations.

use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, Field as ArrowField};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::basic::{ConvertedType, LogicalType};
use parquet::schema::types::{Type, TypePtr};
use thalweg_plan::{DataType, Field, MAX_DECIMAL_PRECISION};

pub(super) const INTERVAL_BYTES: i32 = 12;

/// The nearest type that Parquet has. Lists the primitive types within it, depth first.
pub(super) fn storable(ty: &DataType, leaves: &mut Vec<DataType>) -> DataType {
    let leaf = match ty {
        DataType::List(element) => return DataType::list(storable(element, leaves)),
        DataType::Map(key, value) => {
            return DataType::Map(storable(key, leaves).into(), storable(value, leaves).into());
        }
        DataType::Struct(fields) => {
            let member = |field: &Field| Field::new(&field.name, storable(&field.ty, leaves));
            return DataType::Struct(fields.iter().map(member).collect());
        }
        DataType::Null => DataType::Integer,
        DataType::Enum(_) => DataType::Varchar,
        DataType::HugeInt => DataType::Decimal { precision: MAX_DECIMAL_PRECISION, scale: 0 },
        _ => ty.clone(),
    };
    leaves.push(leaf.clone());
    leaf
}

/// The field, with the next of `ids` on it and on each within it. A map's entries have none.
pub(super) fn numbered<'a>(
    field: &ArrowField,
    ids: &mut impl Iterator<Item = &'a i64>,
) -> ArrowField {
    let Some(id) = ids.next() else { return field.clone() };
    let mut members = |ty: &Arrow| match ty {
        Arrow::Struct(fields) => Arrow::Struct(fields.iter().map(|it| numbered(it, ids)).collect()),
        primitive => primitive.clone(),
    };
    let ty = match field.data_type() {
        Arrow::List(element) => Arrow::List(numbered(element, ids).into()),
        Arrow::Map(entries, sorted) => {
            let pair = members(entries.data_type());
            Arrow::Map(ArrowField::clone(entries).with_data_type(pair).into(), *sorted)
        }
        other => members(other),
    };
    let id = [(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())];
    field.clone().with_data_type(ty).with_metadata(id.into())
}

/// The schema, with the annotations that Arrow's types do not carry.
pub(super) fn annotated<'a>(
    node: &TypePtr,
    leaves: &mut impl Iterator<Item = &'a DataType>,
) -> parquet::errors::Result<TypePtr> {
    let info = node.get_basic_info();
    if node.is_group() {
        let fields = node
            .get_fields()
            .iter()
            .map(|field| annotated(field, leaves))
            .collect::<Result<_, _>>()?;
        return Ok(Arc::new(Type::GroupType { basic_info: info.clone(), fields }));
    }
    let leaf = Type::primitive_type_builder(info.name(), node.get_physical_type())
        .with_repetition(info.repetition())
        .with_id(info.has_id().then(|| info.id()));
    let leaf = match leaves.next() {
        Some(DataType::Uuid) => leaf.with_length(16).with_logical_type(Some(LogicalType::Uuid)),
        Some(DataType::Json) => leaf.with_logical_type(Some(LogicalType::Json)),
        Some(DataType::Interval) => {
            leaf.with_length(INTERVAL_BYTES).with_converted_type(ConvertedType::INTERVAL)
        }
        _ => return Ok(node.clone()),
    };
    leaf.build().map(Arc::new)
}

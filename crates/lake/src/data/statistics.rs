//! Statistics in the catalog's text, and what they promise.

use thalweg_files::{LeafStatistics, shortened_bound};
use thalweg_functions::parse;
use thalweg_plan::{Bounds, DataType, Storage, Value};
use thalweg_vector::{Batch, Selection, Vector};

use crate::model::{Column, ColumnId, ColumnStats};

/// A minimum or a maximum as the catalog stores it, if the text is one.
pub fn parse_bound(text: &str, ty: &DataType) -> Option<Value> {
    use DataType::*;
    let bytes = text.as_bytes();
    let int = match ty {
        Varchar | Json => return Some(Value::text(text)),
        Blob => return Some(Value::Bytes(hex::decode(text).ok()?.into())),
        Float => return Some(Value::Float(text.parse::<f32>().ok()?.into())),
        Double => return text.parse().ok().map(Value::Float),
        Boolean => parse::boolean(bytes)?.into(),
        Decimal { scale, .. } => parse::decimal(bytes, *scale)?,
        Date => parse::date(bytes)?.into(),
        Time => parse::time(bytes)?.into(),
        Timestamp | TimestampNs | TimestampTz => parse::timestamp(bytes, ty)?.into(),
        Uuid => parse::uuid(bytes)?,
        _ if has_bounds(ty) => text.parse().ok()?,
        _ => return None,
    };
    Some(Value::Int(int))
}

/// The text that [`parse_bound`] reads, if the catalog can hold one for the value.
pub fn bound_text(value: &Value, ty: &DataType) -> Option<String> {
    match (value, ty) {
        _ if value.is_null() || !has_bounds(ty) => None,
        (Value::Int(truth), DataType::Boolean) => Some(truth.to_string()),
        (Value::Bytes(bytes), DataType::Blob) => Some(hex::encode_upper(bytes)),
        // Postgres has no text with a zero byte.
        (Value::Bytes(bytes), _) if bytes.contains(&0) => None,
        _ => Some(value.display(ty).to_string()),
    }
}

/// DuckDB stores a `HUGEINT` as a float, and Parquet gives intervals no order.
fn has_bounds(ty: &DataType) -> bool {
    matches!(ty.storage(), Storage::Int | Storage::Float | Storage::Bytes)
        && !matches!(ty, DataType::HugeInt | DataType::Enum(_) | DataType::Null)
}

/// The statistics of each leaf of `columns`, which are the first of the batch.
pub fn stats_of(columns: &[Column], rows: &Batch) -> Vec<(ColumnId, ColumnStats)> {
    let mut all = Vec::new();
    for (column, values) in columns.iter().zip(&rows.columns) {
        for_each_leaf(column, values, &mut |leaf, values| {
            let numbers = values.values().filter(|value| !is_nan(value));
            let nulls = values.len() - values.valid_rows().count();
            let measured = LeafStatistics {
                bytes: 0,
                values: values.len() as u64,
                nulls: Some(nulls as u64),
                bounds: measure(numbers),
            };
            let stats = column_stats(leaf, &measured, Some(contains_nan(leaf, values)));
            all.push((leaf.id, ColumnStats { bytes: None, ..stats }));
        });
    }
    all
}

/// Visits the values of each primitive column within `column`. As in Parquet, a leaf has a NULL
/// for each NULL struct and each list without elements above it.
pub(super) fn for_each_leaf(
    column: &Column,
    values: &Vector,
    visit: &mut dyn FnMut(&Column, &Vector),
) {
    let children = match column.ty.element() {
        _ if column.children.is_empty() => return visit(column, values),
        None => values.clone(),
        Some(element) => {
            let lists = values.filter(&Selection::new(values.valid_rows())).lists().compacted();
            let without = values.len() - lists.lengths.iter().filter(|&&len| len > 0).count();
            thalweg_vector::ops::concat([&*lists.elements, &Vector::nulls(&element, without)])
        }
    };
    if let DataType::List(_) = column.ty {
        return for_each_leaf(&column.children[0], &children, visit);
    }
    for (child, field) in column.children.iter().zip(children.fields().iter()) {
        for_each_leaf(child, &field.clone().with_validity(children.validity()), visit);
    }
}

pub(super) fn contains_nan(leaf: &Column, values: &Vector) -> bool {
    let is_valid_nan = |(row, float): (usize, &f64)| float.is_nan() && values.is_valid(row);
    leaf.ty.is_float() && values.floats().iter().enumerate().any(is_valid_nan)
}

fn is_nan(value: &Value) -> bool {
    matches!(value, Value::Float(float) if float.is_nan())
}

/// The exact bounds of a few values.
pub(super) fn measure(values: impl Iterator<Item = Value>) -> Bounds {
    let each = values.map(|value| thalweg_files::bounds_of_constant(&value));
    each.reduce(|all, one| all.union(&one)).unwrap_or_default()
}

/// What to tell the catalog of a leaf, whose bounds must be of the column's type.
pub(super) fn column_stats(
    leaf: &Column,
    stored: &LeafStatistics,
    has_nan: Option<bool>,
) -> ColumnStats {
    let text = |end: &Option<Value>, is_max| {
        let end = end.as_ref().filter(|_| leaf.stored_type != "timetz")?;
        bound_text(&shortened_bound(end, &leaf.ty, is_max)?, &leaf.ty)
    };
    ColumnStats {
        bytes: Some(stored.bytes),
        values: stored.nulls.map(|nulls| stored.values.saturating_sub(nulls)),
        nulls: stored.nulls,
        min: text(&stored.bounds.min, false),
        max: text(&stored.bounds.max, true),
        contains_nan: has_nan.filter(|_| leaf.ty.is_float()),
    }
}

/// What the catalog's statistics promise of a column in a file of `rows` rows.
pub(super) fn promised(column: &Column, stats: &ColumnStats, rows: u64) -> Bounds {
    // DuckDB counts neither values nor NULLs for the types that it keeps no bounds of.
    if !has_bounds(&column.ty) || column.stored_type == "timetz" {
        return Bounds::default();
    }
    let end = |text: &Option<String>, outward| {
        let text = text.as_deref()?;
        let own = parse_bound(text, &column.ty).filter(|value| !is_nan(value))?;
        // The shortest text of a FLOAT is another number as a DOUBLE, and either may be meant.
        let was_float = column.earlier_types.contains(&DataType::Float);
        let narrow = was_float.then(|| parse_bound(text, &DataType::Float)).flatten();
        Some(narrow.filter(|narrow| narrow.compare(&own) == outward).unwrap_or(own))
    };
    let min = end(&stats.min, std::cmp::Ordering::Less);
    let may_have_nan = column.ty.is_float() && stats.contains_nan != Some(false);
    let max = end(&stats.max, std::cmp::Ordering::Greater).filter(|_| !may_have_nan);
    let is_sane = min.as_ref().zip(max.as_ref()).is_none_or(|(min, max)| min.compare(max).is_le());
    Bounds {
        min: min.filter(|_| is_sane),
        max: max.filter(|_| is_sane),
        never_null: stats.nulls == Some(0) && stats.values.is_none_or(|values| values == rows),
        always_null: stats.nulls == Some(rows) && rows > 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_read_back_from_duckdbs_spelling() {
        let decimal = |precision, scale| DataType::Decimal { precision, scale };
        for (text, ty) in [
            ("1", DataType::Boolean),
            ("-0.0", DataType::Double),
            ("1e+20", DataType::Float),
            ("0.1", DataType::Float),
            ("inf", DataType::Double),
            ("14.20", decimal(9, 2)),
            (".5000", decimal(4, 4)),
            ("0044-03-15 (BC)", DataType::Date),
            ("-infinity", DataType::Date),
            ("2017-11-16 22:31:08.5", DataType::Timestamp),
            ("2017-11-16 22:31:08+00", DataType::TimestampTz),
            ("NULL", DataType::Varchar),
            ("00FF", DataType::Blob),
            ("18446744073709551615", DataType::UBigInt),
        ] {
            let value = parse_bound(text, &ty).expect(text);
            assert_eq!(bound_text(&value, &ty).as_deref(), Some(text));
        }
    }
}

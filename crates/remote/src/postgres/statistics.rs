//! What Postgres has learned from ANALYZE.

use std::sync::Arc;

use thalweg_exec::{Bucket, ColumnStatistics, Statistics};
use thalweg_plan::{DataType, Field, Result, Value};
use thalweg_vector::Vector;

use crate::definition::{Definition, TableName};
use crate::driver::Link;
use crate::sql::{Sql, sql};

/// `None` if the table was never analyzed.
pub fn read(
    link: &mut Link<'_>,
    table: &TableName,
    definition: &Definition,
) -> Result<Option<Arc<Statistics>>> {
    use DataType::{Double, Varchar};
    // Of a table with children, the row that counts those in comes first.
    let query = "SELECT DISTINCT ON (attname) attname::text, null_frac, n_distinct, \
        CASE WHEN most_common_elems IS NULL THEN most_common_vals::text::text[] END, most_common_freqs, \
        CASE WHEN most_common_elems IS NULL THEN histogram_bounds::text::text[] END \
        FROM pg_catalog.pg_stats WHERE schemaname = CAST({} AS name) AND tablename = CAST({} AS name) \
        ORDER BY attname, inherited DESC";
    let query = sql!(query, Sql::text(&table.schema), Sql::text(&table.name));
    let [texts, shares] = [Varchar, Double].map(DataType::list);
    let types = [Varchar, Double, Double, texts.clone(), shares, texts];
    let found = link.fetch(&query, "pg_stats", types.map(|ty| Field::new("", ty)).into())?;
    let columns: Vec<_> =
        (0..found.rows).filter_map(|row| column(&found.row(row), definition)).collect();
    let statistics = Statistics { rows: definition.rows, columns, ..Statistics::default() };
    Ok((!statistics.columns.is_empty()).then(|| Arc::new(statistics)))
}

fn column(row: &[Value], definition: &Definition) -> Option<ColumnStatistics> {
    let [name, Value::Float(null_share), Value::Float(distinct), common, shares, bounds] = row
    else {
        return None;
    };
    let (field, rows) =
        (&definition.columns[definition.position(name.as_str()?)?].field, definition.rows);
    // A negative count is a share of the rows.
    let distinct = if *distinct < 0.0 { -distinct * rows } else { *distinct };
    let counts = items(shares)
        .iter()
        .map(|it| if let Value::Float(share) = it { share * rows } else { 0.0 });
    let common: Vec<_> = typed(common, &field.ty).into_iter().zip(counts).collect();

    // Text comes in the order of its collation.
    let mut bounds = typed(bounds, &field.ty);
    bounds.sort_by(Value::compare);
    let buckets = bounds.len().saturating_sub(1).max(1) as f64;
    let other_rows =
        (rows * (1.0 - null_share) - common.iter().map(|(_, rows)| rows).sum::<f64>()).max(0.0);
    let other_values = (distinct - common.len() as f64).max(1.0);
    let bucket = |(nth, upper)| match nth {
        0 => Bucket { upper, rows: other_rows / other_values, distinct: 1.0 },
        _ => Bucket { upper, rows: other_rows / buckets, distinct: other_values / buckets },
    };
    let histogram = bounds.into_iter().enumerate().map(bucket).collect();
    Some(ColumnStatistics {
        name: field.name.clone(),
        nulls: rows * null_share,
        distinct,
        common,
        histogram,
    })
}

fn items(list: &Value) -> &[Value] {
    if let Value::List(items) = list { items } else { &[] }
}

/// None, if some text is not as the engine writes the type.
fn typed(texts: &Value, ty: &DataType) -> Vec<Value> {
    let texts = Vector::from_values(&DataType::Varchar, items(texts));
    let values = thalweg_functions::cast(&texts, &DataType::Varchar, ty);
    values.map_or_else(|_| Vec::new(), |values| values.values().collect())
}

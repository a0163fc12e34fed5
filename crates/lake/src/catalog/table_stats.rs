//! The statistics of whole tables, which are kept for other readers.
//!
//! DuckDB answers `min` and `max` from them while `record_count` equals the number of live rows,
//! and takes a row without bounds to mean that the column has held only NULLs. So the count never
//! falls, and a column whose bounds are not known exactly has no row.

use std::cmp::Ordering;

use foldhash::HashMap;
use thalweg_plan::{DataType, Result, Storage};

use super::files::bound;
use super::sql::{Cell, Sql, cells};
use crate::data::parse_bound;
use crate::model::{Column, ColumnId, ColumnStats, ObjectId};

/// What a commit adds to a table.
#[derive(Default)]
pub struct Growth<'a> {
    pub rows: u64,
    pub bytes: u64,
    /// How many of the rows need new row ids.
    pub new_row_ids: u64,
    /// The statistics of each file, or other group of rows.
    pub parts: Vec<&'a [(ColumnId, ColumnStats)]>,
}

#[derive(Clone, PartialEq)]
struct Summary {
    contains_null: Option<bool>,
    contains_nan: Option<bool>,
    min: Option<String>,
    max: Option<String>,
}

/// Records the growth, and returns the first of the new row ids.
pub fn grow(sql: &mut Sql, table: ObjectId, columns: &[Column], growth: &Growth) -> Result<i64> {
    let Growth { rows, bytes, new_row_ids, .. } = *growth;
    let query = "SELECT next_row_id FROM ducklake_table_stats WHERE table_id = ?";
    let first_row_id = sql.row::<i64>(query, &cells![table])?;
    match first_row_id {
        None => sql.insert_row("ducklake_table_stats", cells![table, rows, new_row_ids, bytes])?,
        Some(_) => sql.execute(
            "UPDATE ducklake_table_stats SET record_count = record_count + ?,
            next_row_id = next_row_id + ?, file_size_bytes = file_size_bytes + ? WHERE table_id = ?",
            &cells![rows, new_row_ids, bytes, table],
        )?,
    }

    let mut known = summaries(sql, table)?;
    let parts: Vec<HashMap<_, _>> = growth
        .parts
        .iter()
        .map(|part| part.iter().map(|(id, stats)| (*id, stats)).collect())
        .collect();
    for column in columns.iter().flat_map(Column::flattened).filter(|it| it.children.is_empty()) {
        let old = known.remove(&column.id);
        // Without a row, nothing is known of the rows that the table had before.
        if old.is_none() && first_row_id.is_some() {
            continue;
        }
        let added = parts.iter().map(|part| part.get(&column.id).copied());
        match (widened(old.clone(), added, &column.ty), old) {
            (new, old) if new == old => {}
            (None, _) => forget(sql, table, [column.id])?,
            (Some(Summary { contains_null, contains_nan, min, max }), None) => sql.insert_row(
                "ducklake_table_column_stats",
                cells![table, column.id, contains_null, contains_nan, min, max, Cell::Null],
            )?,
            (Some(Summary { contains_null, contains_nan, min, max }), Some(_)) => sql.execute(
                "UPDATE ducklake_table_column_stats SET contains_null = ?, contains_nan = ?,
                min_value = ?, max_value = ? WHERE table_id = ? AND column_id = ?",
                &cells![contains_null, contains_nan, min, max, table, column.id],
            )?,
        }
    }
    Ok(first_row_id.unwrap_or(0))
}

pub fn forget(
    sql: &mut Sql,
    table: ObjectId,
    columns: impl IntoIterator<Item = ColumnId>,
) -> Result<()> {
    let statement = format!(
        "DELETE FROM ducklake_table_column_stats WHERE table_id = {table} AND column_id IN"
    );
    sql.execute_in(&statement, columns)
}

fn summaries(sql: &mut Sql, table: ObjectId) -> Result<HashMap<ColumnId, Summary>> {
    let query = "SELECT column_id, contains_null, contains_nan, min_value, max_value
        FROM ducklake_table_column_stats WHERE table_id = ?";
    let summary = |(id, contains_null, contains_nan, min, max): (ColumnId, _, _, _, _)| {
        (id, Summary { contains_null, contains_nan, min, max })
    };
    Ok(sql.rows(query, &cells![table])?.into_iter().map(summary).collect())
}

/// `None` unless the bounds of the whole are known.
fn widened<'a>(
    old: Option<Summary>,
    added: impl Iterator<Item = Option<&'a ColumnStats>>,
    ty: &DataType,
) -> Option<Summary> {
    let has_bounds =
        ty.storage() != Storage::Interval && !matches!(ty, DataType::Blob | DataType::HugeInt);
    if !has_bounds || old.as_ref().is_some_and(|old| old.min.is_none() || old.max.is_none()) {
        return None;
    }
    let contains_nan = ty.is_float().then_some(false);
    let mut whole =
        old.unwrap_or(Summary { contains_null: Some(false), contains_nan, min: None, max: None });
    let outermost = |old: Option<String>, new: &str, outward: Ordering| match old {
        Some(old) if parse_bound(new, ty)?.compare(&parse_bound(&old, ty)?) != outward => Some(old),
        _ => Some(new.to_string()),
    };
    let either = |a: Option<bool>, b: Option<bool>| Some(a? | b?);
    for stats in added {
        let stats = stats?;
        whole.contains_null = either(whole.contains_null, stats.nulls.map(|nulls| nulls > 0));
        if stats.values != Some(0) {
            whole.contains_nan = either(whole.contains_nan, stats.contains_nan);
            whole.min = Some(outermost(whole.min, bound(&stats.min)?, Ordering::Less)?);
            whole.max = Some(outermost(whole.max, bound(&stats.max)?, Ordering::Greater)?);
        }
    }
    whole.min.is_some().then_some(whole)
}

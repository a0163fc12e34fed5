//! The rows of `ducklake_column`: every state that each column of a table has had.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use thalweg_plan::{DataType, Result, Value, bail};

use super::sql::{Cell, Sql, cells, record};
use crate::model::{Column, ColumnDefault, ColumnId, ObjectId, SnapshotId};
use crate::objects::types::{self, MAX_NESTING};

record! {
    #[derive(Clone, Debug)]
    struct ColumnRow {
        table_id: i64,
        column_id: i64,
        begin_snapshot: i64,
        end_snapshot: Option<i64>,
        column_order: i64,
        column_name: String,
        column_type: String,
        initial_default: Option<String>,
        default_value: Option<String>,
        nulls_allowed: Option<bool>,
        parent_column: Option<i64>,
        default_value_type: Option<String>,
    }
}

#[derive(Clone, Debug, Default)]
pub struct ColumnHistory(Vec<ColumnRow>);

impl ColumnHistory {
    pub fn load(sql: &mut Sql, table: ObjectId) -> Result<ColumnHistory> {
        let query =
            format!("SELECT {} FROM ducklake_column WHERE table_id = ?", ColumnRow::COLUMNS);
        Ok(ColumnHistory(sql.rows(&query, &cells![table])?))
    }

    pub fn load_all(sql: &mut Sql) -> Result<HashMap<ObjectId, ColumnHistory>> {
        let query = format!("SELECT {} FROM ducklake_column", ColumnRow::COLUMNS);
        let mut histories = HashMap::<_, ColumnHistory>::default();
        for row in sql.rows::<ColumnRow>(&query, &[])? {
            histories.entry(row.table_id).or_default().0.push(row);
        }
        Ok(histories)
    }

    /// Ids are never used twice, since old files still hold the columns that were dropped.
    pub fn next_id(&self) -> ColumnId {
        self.0.iter().map(|row| row.column_id).max().unwrap_or(0) + 1
    }

    /// The last snapshot, up to this one, that changed any column.
    pub fn last_change(&self, snapshot: SnapshotId) -> SnapshotId {
        let changes = self.0.iter().flat_map(|row| [Some(row.begin_snapshot), row.end_snapshot]);
        changes.flatten().filter(|&change| change <= snapshot).max().unwrap_or(0)
    }

    pub fn at(&self, snapshot: SnapshotId) -> Result<Arc<[Column]>> {
        let begun = self.0.iter().filter(|row| row.begin_snapshot <= snapshot);
        let (current, earlier): (Vec<_>, Vec<_>) =
            begun.partition(|row| row.end_snapshot.is_none_or(|end| end > snapshot));
        let current = current.into_iter().sorted_by_key(|row| row.column_order);
        let tree = Tree {
            children: current.into_group_map_by(|row| row.parent_column),
            earlier: earlier.into_iter().into_group_map_by(|row| row.column_id),
        };
        Ok(tree.children(None, 0)?.into())
    }

    /// Records the change from `old` to `new`. Only the columns that differ get new rows.
    pub fn write(
        &self,
        sql: &mut Sql,
        table: ObjectId,
        snapshot: SnapshotId,
        (old, new): (&[Column], &[Column]),
    ) -> Result<()> {
        let current = self.0.iter().filter(|row| row.end_snapshot.is_none());
        let orders = current.map(|row| (row.column_id, row.column_order)).collect();
        let (old, new) = (states(old, None, &orders), states(new, None, &orders));
        let ended = old.iter().filter(|state| !new.contains(state)).map(|(id, _)| *id);
        let end = format!(
            "UPDATE ducklake_column SET end_snapshot = {snapshot}
            WHERE table_id = {table} AND end_snapshot IS NULL AND column_id IN"
        );
        sql.execute_in(&end, ended)?;
        let row = |(id, state): &(ColumnId, Vec<Cell>)| {
            [cells![*id, snapshot, Cell::Null, table], state.clone()].concat()
        };
        sql.insert("ducklake_column", new.iter().filter(|it| !old.contains(it)).map(row).collect())
    }
}

/// Each column's id and the cells that describe it, parents first.
fn states(
    columns: &[Column],
    parent: Option<ColumnId>,
    orders: &HashMap<ColumnId, i64>,
) -> Vec<(ColumnId, Vec<Cell>)> {
    let mut order = i64::MIN;
    let with_children = |column: &Column| {
        // A column keeps its number unless a new one has come before it.
        order = orders.get(&column.id).copied().unwrap_or(column.id).max(order + 1);
        let Column { name, stored_type, initial_default, nullable, ty, .. } = column;
        let initial = (!initial_default.is_null()).then(|| initial_default.display(ty).to_string());
        let (default, kind) = match &column.default {
            ColumnDefault::Null => ("NULL", "literal"),
            // As a literal this text would mean no default.
            ColumnDefault::Literal(text) if text == "NULL" => ("'NULL'", "expression"),
            ColumnDefault::Literal(text) => (text.as_str(), "literal"),
            ColumnDefault::Expression(sql) => (sql.as_str(), "expression"),
        };
        let state =
            cells![order, name, stored_type, initial, default, *nullable, parent, kind, "duckdb"];
        std::iter::once((column.id, state)).chain(states(&column.children, Some(column.id), orders))
    };
    columns.iter().flat_map(with_children).collect()
}

struct Tree<'a> {
    children: std::collections::HashMap<Option<ColumnId>, Vec<&'a ColumnRow>>,
    earlier: std::collections::HashMap<ColumnId, Vec<&'a ColumnRow>>,
}

impl Tree<'_> {
    fn children(&self, parent: Option<ColumnId>, depth: usize) -> Result<Vec<Column>> {
        if depth > MAX_NESTING {
            bail!(NotImplemented, "a column is nested more than {MAX_NESTING} deep");
        }
        self.children
            .get(&parent)
            .into_iter()
            .flatten()
            .map(|row| self.column(row, depth))
            .collect()
    }

    fn column(&self, row: &ColumnRow, depth: usize) -> Result<Column> {
        let name = &row.column_name;
        let in_column = |error: thalweg_plan::Error| error.within(format_args!("column {name}"));
        let children = self.children(Some(row.column_id), depth + 1)?;
        let ty = types::parse(&row.column_type, &children).map_err(in_column)?;
        let earlier = self.earlier.get(&row.column_id).into_iter().flatten();
        let earlier = earlier.filter(|old| old.column_type != row.column_type);
        let earlier_types: Vec<DataType> =
            earlier.filter_map(|old| types::parse(&old.column_type, &[]).ok()).unique().collect();
        let initial_default = match &row.initial_default {
            Some(text) => types::value_of_text(text, &ty).map_err(in_column)?,
            None => Value::Null,
        };
        let default = match (row.default_value.as_deref(), row.default_value_type.as_deref()) {
            (None | Some("NULL"), _) => ColumnDefault::Null,
            (Some(sql), Some("expression")) => ColumnDefault::Expression(sql.into()),
            (Some(text), _) => ColumnDefault::Literal(text.into()),
        };
        Ok(Column {
            id: row.column_id,
            name: name.clone(),
            ty,
            stored_type: row.column_type.to_lowercase(),
            children,
            earlier_types,
            nullable: row.nulls_allowed.unwrap_or(true),
            initial_default,
            default,
        })
    }
}

//! Changes to a table's definition. None touches a file: files name columns by id.

use std::sync::Arc;

use thalweg_plan::calendar::is_finite_timestamp;
use thalweg_plan::{DataType, Result, error};
use thalweg_vector::{Batch, Ints, Vector};

use super::types::{self, cast_value};
use super::{Table, same_name};
use crate::model::{Column, ColumnId};

impl Table {
    /// A column with new ids, which is not in the table yet.
    pub fn new_column(&mut self, name: &str, ty: &DataType) -> Result<Column> {
        types::new_column(name, ty, &mut self.next_column_id)
    }

    pub fn push_column(&mut self, column: Column) {
        self.columns = self.columns.iter().cloned().chain([column]).collect();
    }

    pub fn column_mut(&mut self, at: usize) -> &mut Column {
        &mut Arc::make_mut(&mut self.columns)[at]
    }

    pub fn drop_column(&mut self, at: usize) -> Result<()> {
        self.check_not_partitioned_by(at, "drop")?;
        let mut columns = self.columns.to_vec();
        self.column_comments.remove(&columns.remove(at).id);
        self.columns = columns.into();
        Ok(())
    }

    /// Gives a column a type that all its files can be read as: a wider number, or a struct with
    /// other fields. Returns false, and does nothing, if `ty` is not one.
    pub fn widen_column(&mut self, at: usize, ty: &DataType) -> Result<bool> {
        let mut next_id = self.next_column_id;
        let Some(column) = widened(&self.columns[at], ty, &mut next_id)? else { return Ok(false) };
        (*self.column_mut(at), self.next_column_id) = (column, next_id);
        Ok(true)
    }

    /// `ty` is the column's type but for the names within it.
    pub fn rename_fields(&mut self, at: usize, ty: &DataType) {
        fn rename(column: &mut Column, ty: &DataType) {
            column.ty = ty.clone();
            for (child, (name, ty)) in column.children.iter_mut().zip(types::parts(ty)) {
                child.name = name.into();
                rename(child, ty);
            }
        }
        rename(self.column_mut(at), ty);
    }

    /// Puts a new, empty column of the same name in a column's place.
    pub fn replace_column(&mut self, at: usize, ty: &DataType) -> Result<()> {
        self.check_not_partitioned_by(at, "rewrite")?;
        let old = self.columns[at].clone();
        let new = self.new_column(&old.name, ty)?;
        let comment = self.column_comments.remove(&old.id);
        self.column_comments.extend(comment.map(|comment| (new.id, comment)));
        *self.column_mut(at) = Column { nullable: old.nullable, default: old.default, ..new };
        Ok(())
    }

    fn check_not_partitioned_by(&self, at: usize, action: &str) -> Result<()> {
        let Column { id, name, .. } = &self.columns[at];
        if self.partition.iter().flat_map(|spec| &spec.keys).any(|key| key.column == *id) {
            let error = error!(
                Catalog,
                "cannot {action} column \"{name}\": the table is partitioned by it"
            );
            return Err(error.with_hint("first use ALTER TABLE ... RESET PARTITIONED BY"));
        }
        Ok(())
    }

    /// Rounds the values of columns that other writers declared in whole seconds or milliseconds.
    pub(crate) fn rounded(&self, mut rows: Batch) -> Batch {
        for (column, vector) in self.columns.iter().zip(&mut rows.columns) {
            let unit = match column.stored_type.as_str() {
                "timestamp_s" => 1_000_000,
                "timestamp_ms" => 1_000,
                _ => continue,
            };
            let round = |&micros: &i64| match is_finite_timestamp(micros) {
                true => micros.saturating_add(micros.signum() * unit / 2) / unit * unit,
                false => micros,
            };
            let rounded: Vec<i64> = vector.ints().as_width::<i64>().iter().map(round).collect();
            *vector = Vector::from(Ints::narrowed(rounded)).with_validity(vector.validity());
        }
        rows
    }
}

fn widened(column: &Column, ty: &DataType, next_id: &mut ColumnId) -> Result<Option<Column>> {
    let mut new = Column { ty: ty.clone(), ..column.clone() };
    if column.ty == *ty {
        return Ok(Some(new));
    }
    if column.children.is_empty() {
        if !column.ty.widens_to(ty) {
            return Ok(None);
        }
        new.stored_type = types::name(ty)?;
        new.earlier_types.push(column.ty.clone());
        new.initial_default = cast_value(&column.initial_default, &column.ty, ty)?;
        return Ok(Some(new));
    }
    if types::name(ty)? != column.stored_type || !column.initial_default.is_null() {
        return Ok(None);
    }
    new.children.clear();
    for (name, ty) in types::parts(ty) {
        let child = match column.children.iter().find(|child| same_name(&child.name, name)) {
            Some(child) => widened(child, ty, next_id)?,
            None => Some(types::new_column(name, ty, next_id)?),
        };
        let Some(child) = child else { return Ok(None) };
        new.children.push(Column { name: name.into(), ..child });
    }
    // Only a field that is in the files can tell whether the struct itself is NULL.
    let keeps_a_field =
        new.children.iter().any(|it| column.children.iter().any(|old| old.id == it.id));
    Ok(keeps_a_field.then_some(new))
}

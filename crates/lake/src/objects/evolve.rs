//! Brings rows in memory from one state of a table's columns to another.

use std::sync::Arc;

use thalweg_functions::cast;
use thalweg_plan::{DataType, Result};
use thalweg_vector::{Batch, Data, Lists, Vector};

use crate::model::Column;

/// Columns are matched by id. Any of `rows` beyond `from` are kept at the end.
pub fn evolve(rows: &Batch, from: &[Column], to: &[Column]) -> Result<Batch> {
    let mut columns = members(&rows.columns, rows.rows, from, to)?;
    columns.extend_from_slice(&rows.columns[from.len()..]);
    Ok(Batch::new(columns, rows.rows))
}

fn members(vectors: &[Vector], rows: usize, from: &[Column], to: &[Column]) -> Result<Vec<Vector>> {
    let member = |(at, new): (usize, &Column)| {
        let same_place = from.get(at).filter(|old| old.id == new.id).map(|_| at);
        match same_place.or_else(|| from.iter().position(|old| old.id == new.id)) {
            Some(at) => column(&vectors[at], &from[at], new),
            None => Ok(Vector::constant(&new.ty, &new.initial_default, rows)),
        }
    };
    to.iter().enumerate().map(member).collect()
}

fn column(vector: &Vector, from: &Column, to: &Column) -> Result<Vector> {
    if from.children.is_empty() || to.children.is_empty() {
        return cast(vector, &from.ty, &to.ty);
    }
    if from.children == to.children {
        return Ok(vector.clone());
    }
    let record = |vector: &Vector| -> Result<Vector> {
        let fields = members(&vector.fields(), vector.len(), &from.children, &to.children)?;
        Ok(Vector::new(Data::Struct(fields.into()), vector.len()).with_validity(vector.validity()))
    };
    if matches!(to.ty, DataType::Struct(_)) {
        return record(vector);
    }
    let lists = vector.lists().into_owned();
    let elements = match to.ty {
        DataType::Map(..) => record(&lists.elements)?,
        _ => column(&lists.elements, &from.children[0], &to.children[0])?,
    };
    let lists = Lists { elements: Arc::new(elements), ..lists };
    Ok(Vector::from(lists).with_validity(vector.validity()))
}

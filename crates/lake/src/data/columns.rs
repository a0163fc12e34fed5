//! Finding a table's columns in a file that may be older than some of them, or than their types.

use std::sync::Arc;

use thalweg_files::{Conversion, Origin, StoredField, folder_values};
use thalweg_functions::cast;
use thalweg_plan::{DataType, Result, Value, bail};
use thalweg_vector::{Data, Lists, Vector};

use crate::model::{Column, ColumnDefault, ColumnId, DataFile, MappedField};

/// A column that files hold beside the table's own.
pub(super) fn bookkeeping(id: ColumnId, name: &str, ty: DataType) -> Column {
    Column {
        id,
        name: name.into(),
        ty,
        stored_type: String::new(),
        children: Vec::new(),
        earlier_types: Vec::new(),
        nullable: true,
        initial_default: Value::Null,
        default: ColumnDefault::Null,
    }
}

pub(super) fn position_of(fields: &[&StoredField], id: ColumnId) -> Option<usize> {
    fields.iter().position(|field| field.id == Some(id))
}

/// A name in the same letter case, or else in any.
pub(super) fn position_named(fields: &[&StoredField], name: &str) -> Option<usize> {
    let exact = fields.iter().position(|field| field.name == name);
    exact.or_else(|| fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)))
}

/// Where `file`, which has `fields`, gets each of `columns`.
pub(super) fn origins(
    columns: &[Column],
    file: &DataFile,
    fields: &[&StoredField],
) -> Result<Vec<Origin>> {
    let names = file.mapping.as_ref().map(|mapping| &mapping.fields[..]);
    if names.is_none() && fields.iter().all(|field| field.id.is_none()) {
        bail!(InvalidInput, "the file has no field ids, and the catalog has no names for it");
    }
    let origin = |column: &Column| {
        if let Some(mapped) = mapped(names, column).filter(|mapped| mapped.is_partition) {
            let value = value_in_path(&file.path, &mapped.name, &column.ty)?;
            return Ok(Origin::Constant(value.unwrap_or(Value::Null)));
        }
        Ok(match find(column, fields, names) {
            None => Origin::Constant(column.initial_default.clone()),
            Some(at) if column.children.is_empty() => Origin::Stored(at),
            Some(at) => Origin::Converted(at, Arc::new(Shape::new(column, fields[at], names)?)),
        })
    };
    columns.iter().map(origin).collect()
}

/// The value that a `key=value` folder above a file gives, if there is such a folder.
pub(super) fn value_in_path(path: &str, key: &str, ty: &DataType) -> Result<Option<Value>> {
    let mut values = folder_values(path.as_ref()).into_iter();
    let Some((_, text)) = values.find(|(own, _)| own.eq_ignore_ascii_case(key)) else {
        return Ok(None);
    };
    if text.as_str().is_none_or(|text| text.eq_ignore_ascii_case("null")) {
        return Ok(Some(Value::Null));
    }
    let text = Vector::from_values(&DataType::Varchar, [&text]);
    Ok(Some(cast(&text, &DataType::Varchar, ty)?.value(0)))
}

/// How the fields at one level are found: by these names, or with `None` by their ids.
type Names<'a> = Option<&'a [MappedField]>;

fn mapped<'a>(names: Names<'a>, column: &Column) -> Option<&'a MappedField> {
    names?.iter().find(|field| field.column == column.id)
}

fn find(column: &Column, fields: &[&StoredField], names: Names) -> Option<usize> {
    match names {
        Some(_) => position_named(fields, &mapped(names, column)?.name),
        None => position_of(fields, column.id),
    }
}

/// How to make a column's values of a stored field's.
#[derive(Debug)]
enum Shape {
    Cast(DataType, DataType),
    List(Box<Shape>),
    Struct(Vec<Member>),
}

#[derive(Debug)]
enum Member {
    Stored(usize, Shape),
    Missing(DataType, Value),
}

impl Shape {
    /// `names` are those of the level that `column` is at.
    fn new(column: &Column, stored: &StoredField, names: Names) -> Result<Shape> {
        let names = names.map(|_| mapped(names, column).map_or(&[][..], |it| &it.children));
        let child = |at: usize| Shape::new(&column.children[at], &stored.children[at], names);
        Ok(match (&column.ty, &stored.ty) {
            (DataType::List(_), DataType::List(_)) => Shape::List(child(0)?.into()),
            (DataType::Map(..), DataType::Map(..)) => {
                let pair = vec![Member::Stored(0, child(0)?), Member::Stored(1, child(1)?)];
                Shape::List(Shape::Struct(pair).into())
            }
            (DataType::Struct(_), DataType::Struct(_)) => {
                let fields: Vec<_> = stored.children.iter().collect();
                let member = |own: &Column| match find(own, &fields, names) {
                    Some(at) => Ok(Member::Stored(at, Shape::new(own, fields[at], names)?)),
                    None => Ok(Member::Missing(own.ty.clone(), own.initial_default.clone())),
                };
                Shape::Struct(column.children.iter().map(member).collect::<Result<_>>()?)
            }
            (ty, stored) if column.children.is_empty() || *stored == DataType::Null => {
                Shape::Cast(stored.clone(), ty.clone())
            }
            (ty, stored) => {
                bail!(InvalidInput, "column \"{}\" is {ty}, but {stored} in the file", column.name)
            }
        })
    }
}

impl Conversion for Shape {
    fn convert(&self, stored: &Vector) -> Result<Vector> {
        let data = match self {
            Shape::Cast(from, to) => return cast(stored, from, to),
            Shape::List(element) => {
                let lists = stored.lists().into_owned();
                Data::Lists(Lists { elements: element.convert(&lists.elements)?.into(), ..lists })
            }
            Shape::Struct(members) => {
                let fields = stored.fields();
                let values = members.iter().map(|member| match member {
                    Member::Stored(at, shape) => shape.convert(&fields[*at]),
                    Member::Missing(ty, default) => Ok(Vector::constant(ty, default, stored.len())),
                });
                Data::Struct(values.collect::<Result<_>>()?)
            }
        };
        Ok(Vector::new(data, stored.len()).with_validity(stored.validity()))
    }
}

//! Adding, dropping and renaming a field of a struct, which changes the type of its column.

use std::sync::Arc;

use thalweg_plan::{DataType, Field, Result, bail, error};

use super::{Draft, unconstrained};
use crate::Alteration as Altered;
use crate::ast::{FieldChange, Ident, Path};
use crate::binder::Binder;
use crate::reads_column;

impl Binder<'_> {
    /// `None` if there is nothing to do, and that was allowed for.
    pub(super) fn alter_field(
        &mut self,
        draft: &mut Draft,
        path: &Path,
        change: &FieldChange,
    ) -> Result<Option<Altered>> {
        let (table, name) = (&mut draft.definition, path.last());
        let column = unconstrained(table, &path.0[0])?;
        if table.checks.iter().any(|check| reads_column(check, &path.0[0].text)) {
            bail!(Binder, "cannot change the fields of a column that has a CHECK constraint");
        }
        let (old, parents) = (table.columns[column].ty.clone(), &path.0[1..path.0.len() - 1]);
        let taken = |name: &Ident| {
            error!(Catalog, "the struct already has a field \"{}\"", name.text).at(name.span)
        };
        let new = with_fields(&old, parents, &mut |fields| {
            match (change, find(fields, name)) {
                (FieldChange::Add { if_missing: true, .. }, Ok(_))
                | (FieldChange::Drop { if_exists: true }, Err(_)) => {}
                (FieldChange::Add { .. }, Ok(_)) => return Err(taken(name)),
                (FieldChange::Add { ty, .. }, Err(_)) => {
                    fields.push(Field::new(&name.text, self.data_type(ty)?))
                }
                (FieldChange::Drop { .. }, Ok(_)) if fields.len() == 1 => {
                    bail!(Catalog, "cannot drop a struct's only field")
                }
                (FieldChange::Drop { .. }, at) => drop(fields.remove(at?)),
                (FieldChange::Rename(new), _)
                    if !name.is(&new.text) && find(fields, new).is_ok() =>
                {
                    return Err(taken(new));
                }
                (FieldChange::Rename(new), at) => fields[at?].name.clone_from(&new.text),
            }
            Ok(())
        })?;
        if new == old {
            return Ok(None);
        }

        let (value, is_renamed) =
            (&mut draft.row[column], matches!(change, FieldChange::Rename(_)));
        if is_renamed {
            // A cast matches fields by name, unless one side has none.
            let unnamed = with_fields(&old, parents, &mut |fields| {
                fields.iter_mut().for_each(|field| field.name.clear());
                Ok(())
            })?;
            *value = self.ir.scalars.cast(*value, &unnamed);
        }
        *value = self.ir.scalars.cast(*value, &new);
        table.columns[column].ty = new;
        Ok(Some(match is_renamed {
            true => Altered::RenameField(column),
            false => Altered::SetType { column, is_computed: false },
        }))
    }
}

fn find(fields: &[Field], name: &Ident) -> Result<usize> {
    fields.iter().position(|field| name.is(&field.name)).ok_or_else(|| {
        let error = error!(Binder, "the struct has no field \"{}\"", name.text).at(name.span);
        error.suggest(&name.text, fields.iter().map(|field| &field.name))
    })
}

/// `ty` with a change to the struct at `path`, which enters a list by `element` and a map by `key`
/// or `value`.
fn with_fields(
    ty: &DataType,
    path: &[Ident],
    change: &mut dyn FnMut(&mut Vec<Field>) -> Result<()>,
) -> Result<DataType> {
    Ok(match (ty, path) {
        (DataType::Struct(fields), _) => {
            let mut fields = fields.to_vec();
            match path {
                [] => change(&mut fields)?,
                [name, rest @ ..] => {
                    let at = find(&fields, name)?;
                    fields[at].ty = with_fields(&fields[at].ty, rest, change)?;
                }
            }
            DataType::Struct(fields.into())
        }
        (DataType::List(element), [name, rest @ ..]) if name.is("element") => {
            DataType::list(with_fields(element, rest, change)?)
        }
        (DataType::Map(key, value), [name, rest @ ..]) if name.is("key") => {
            DataType::Map(Arc::new(with_fields(key, rest, change)?), value.clone())
        }
        (DataType::Map(key, value), [name, rest @ ..]) if name.is("value") => {
            DataType::Map(key.clone(), Arc::new(with_fields(value, rest, change)?))
        }
        _ => bail!(Binder, "only a struct has fields, and this is a {ty}"),
    })
}

//! The catalog under the names that DuckDB's users know, with the columns that apply here.

use thalweg_plan::Functions;

use super::listing::Builder;
use super::{Inventory, Listing};
use crate::catalog::{FullName, Object};
use crate::scope::Scope;
use crate::session_macros::VERSION;

pub fn tables(all: &Inventory) -> Listing {
    with_name(Listing::of(all.tables().map(|table| (&table.0.name, table))), "table_name")
        .column("comment", |(_, (_, it))| it.comment.clone())
        .column("temporary", |(name, _)| name.is_temporary())
        .column("has_primary_key", |(_, (_, it))| it.keys.iter().any(|key| key.primary))
        .column("estimated_size", |(_, (entry, _))| {
            Some(all.scope.stored(entry).ok()?.rows.estimate_rows() as usize)
        })
        .column("column_count", |(_, (_, it))| it.columns.len())
        .finish()
}

pub fn views(all: &Inventory) -> Listing {
    let items = all.relations().into_iter().filter_map(|entry| match &entry.object {
        Object::View(view) => Some((&entry.name, (view, all.columns_of(entry).len()))),
        _ => None,
    });
    with_name(Listing::of(items), "view_name")
        .column("temporary", |(name, _)| name.is_temporary())
        .column("column_count", |(_, (_, count))| *count)
        .column("sql", |(_, (view, _))| thalweg_net::without_passwords(&view.sql))
        .finish()
}

pub fn columns(all: &Inventory) -> Listing {
    with_name(Listing::of(all.columns()), "table_name")
        .column("column_name", |(_, (column, _))| column.name.clone())
        .column("column_index", |(_, (_, position))| *position)
        .column("comment", |(_, (column, _))| column.comment.clone())
        .column("column_default", |(_, (column, _))| column.default.clone())
        .column("is_nullable", |(_, (column, _))| !column.not_null)
        .column("data_type", |(_, (column, _))| column.ty.to_string())
        .finish()
}

pub fn indexes(all: &Inventory) -> Listing {
    let items = all.entries().filter_map(|entry| match &entry.object {
        Object::Index(index) => Some((&entry.name, index)),
        _ => None,
    });
    with_name(Listing::of(items), "index_name")
        .column("table_name", |(_, index)| index.table.name.clone())
        .column("is_unique", |(_, index)| index.unique)
        .column("column_names", |(name, index)| {
            let table = all.tables().find(|(entry, _)| entry.name.is(&index.table))?.1;
            let own = table.indexes.iter().find(|it| it.name.eq_ignore_ascii_case(&name.name))?;
            Some(own.columns.iter().map(|&at| table.columns[at].name.clone()).collect::<Vec<_>>())
        })
        .finish()
}

pub fn constraints(all: &Inventory) -> Listing {
    with_name(Listing::of(super::constraints::constraints(all)), "table_name")
        .column("constraint_type", |(_, it)| it.kind)
        .column("expression", |(_, it)| it.expression.clone())
        .column("constraint_column_names", |(_, it)| it.columns.clone())
        .column("constraint_name", |(_, it)| it.name.clone())
        .column("referenced_table", |(_, it)| Some(it.reference.as_ref()?.table.name.clone()))
        .column("referenced_column_names", |(_, it)| {
            it.reference.clone().map_or(Vec::new(), |it| it.columns)
        })
        .column("referenced_schema", |(_, it)| Some(it.reference.as_ref()?.table.schema.clone()))
        .column("referenced_constraint", |(_, it)| Some(it.reference.as_ref()?.key_name.clone()))
        .column("cascades", |(_, it)| Some(it.reference.as_ref()?.cascades))
        .finish()
}

pub fn functions(scope: &Scope) -> Listing {
    let functions = &scope.engine.functions;
    let mut names = functions.names();
    names.sort_unstable();
    Listing::of(names)
        .column("function_name", |name| *name)
        .column("function_type", |name| Some(format!("{:?}", functions.kind(name)?).to_lowercase()))
        .finish()
}

pub fn version(_: &Scope) -> Listing {
    Listing::of([VERSION]).column("library_version", |it| *it).finish()
}

fn with_name<'a, T>(
    listing: Builder<(&'a FullName, T)>,
    title: &str,
) -> Builder<(&'a FullName, T)> {
    listing
        .column("database_name", |(name, _)| name.database.clone())
        .column("schema_name", |(name, _)| name.schema.clone())
        .column(title, |(name, _)| name.name.clone())
        .column("internal", |_| false)
}

//! The catalog under the names that DuckDB's users know, with the columns that apply here.

use thalweg_plan::Functions;

use super::Listing;
use super::listing::Builder;
use super::system::{all_columns, columns_of, relations};
use crate::catalog::{FullName, Object};
use crate::scope::Scope;
use crate::session_macros::VERSION;

pub fn tables(scope: &Scope) -> Listing {
    let items = scope.snapshot.tables().map(|(name, table)| (name, &table.data));
    with_name(Listing::of(items), "table_name")
        .column("temporary", |(name, _)| name.temporary)
        .column("has_primary_key", |(_, it)| it.definition().keys.iter().any(|key| key.primary))
        .column("estimated_size", |(_, it)| it.live_rows())
        .column("column_count", |(_, it)| it.definition().columns.len())
        .finish()
}

pub fn views(scope: &Scope) -> Listing {
    let items = relations(scope).into_iter().filter_map(|entry| match &entry.object {
        Object::View(view) => Some((&entry.name, (view, columns_of(scope, entry).len()))),
        _ => None,
    });
    with_name(Listing::of(items), "view_name")
        .column("temporary", |(name, _)| name.temporary)
        .column("column_count", |(_, (_, count))| *count)
        .column("sql", |(_, (view, _))| view.sql.clone())
        .finish()
}

pub fn columns(scope: &Scope) -> Listing {
    with_name(Listing::of(all_columns(scope)), "table_name")
        .column("column_name", |(_, (column, _))| column.name.clone())
        .column("column_index", |(_, (_, position))| *position)
        .column("column_default", |(_, (column, _))| column.default.clone())
        .column("is_nullable", |(_, (column, _))| !column.not_null)
        .column("data_type", |(_, (column, _))| column.ty.to_string())
        .finish()
}

pub fn indexes(scope: &Scope) -> Listing {
    let items = scope.snapshot.entries().filter_map(|entry| match &entry.object {
        Object::Index(index) => Some((&entry.name, index)),
        _ => None,
    });
    with_name(Listing::of(items), "index_name")
        .column("table_name", |(_, index)| index.table.name.clone())
        .column("is_unique", |(_, index)| index.unique)
        .finish()
}

pub fn constraints(scope: &Scope) -> Listing {
    with_name(Listing::of(super::constraints::constraints(scope)), "table_name")
        .column("constraint_type", |(_, it)| it.kind)
        .column("expression", |(_, it)| it.expression.clone())
        .column("constraint_column_names", |(_, it)| it.columns.clone())
        .column("constraint_name", |(_, it)| it.name.clone())
        .column("referenced_table", |(_, it)| Some(it.reference.as_ref()?.table.name.clone()))
        .column("referenced_column_names", |(_, it)| {
            it.reference.clone().map_or(Vec::new(), |it| it.columns)
        })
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
        .column("database_name", |(name, _)| name.database())
        .column("schema_name", |(name, _)| name.schema.clone())
        .column(title, |(name, _)| name.name.clone())
        .column("internal", |_| false)
}

//! What SHOW and the `thalweg_` functions list.

use std::sync::Arc;

use thalweg_opt::Description;
use thalweg_plan::{ColumnDefinition, Field, Result, Table, TableCall, bail};
use thalweg_sql::ObjectKind;

use super::{Listing, duckdb};
use crate::catalog::{Entry, FullName, MEMORY_DATABASE, dotted};
use crate::rows::output_fields;
use crate::scope::Scope;
use crate::settings::SETTINGS;
use crate::storage::unconstrained;

pub type List = fn(&Scope) -> Listing;

pub const LISTINGS: &[(&str, List)] = &[
    ("show_all_tables", all_tables),
    ("show_schemas", schemas),
    ("show_databases", databases),
    ("duckdb_tables", duckdb::tables),
    ("duckdb_views", duckdb::views),
    ("duckdb_columns", duckdb::columns),
    ("duckdb_indexes", duckdb::indexes),
    ("duckdb_constraints", duckdb::constraints),
    ("duckdb_functions", duckdb::functions),
    ("pragma_version", duckdb::version),
    ("duckdb_schemas", schemas),
    ("duckdb_settings", settings),
    ("thalweg_settings", settings),
    ("thalweg_optimizers", |_| descriptions(thalweg_opt::passes())),
    ("thalweg_rules", |_| descriptions(thalweg_opt::rules())),
];

/// The functional dependencies that the optimizer proves for a query's result.
pub fn dependencies(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let [argument] = &call.arguments[..] else {
        bail!(Binder, "{} takes one argument, the text of a query", call.name);
    };
    let query = scope.bind_query(&argument.value.display(&argument.ty).to_string())?;
    Listing::of(thalweg_opt::dependencies(query, &scope.planning(&scope.settings.optimizer))?)
        .column("kind", |it| it.kind)
        .column("determinant", |it| it.determinant.clone())
        .column("dependents", |it| it.dependents.clone())
        .finish()
        .into_table(&call.name, scope.workspace)
}

/// The tables and views, in order of their full names.
pub fn relations<'a>(scope: &'a Scope) -> Vec<&'a Entry> {
    let entries = scope.snapshot.entries().map(|entry| &**entry);
    let mut relations: Vec<_> = entries.filter(|entry| entry.is_relation()).collect();
    relations.sort_by_key(|entry| entry.name.parts());
    relations
}

/// The columns of a table or a view. A view that no longer binds has none.
pub fn columns_of(scope: &Scope, relation: &Entry) -> Vec<Field> {
    let quoted = |part: &String| format!("\"{}\"", part.replace('"', "\"\""));
    let name = relation.name.parts().iter().map(quoted).collect::<Vec<_>>().join(".");
    let query = scope.bind_query(&format!("FROM {name}"));
    query.map_or(Vec::new(), |query| output_fields(&query.ir.scalars, &query.output))
}

/// Every column of every table and view, with its position counted from one.
pub fn all_columns<'a>(scope: &'a Scope) -> Vec<(&'a FullName, (ColumnDefinition, i32))> {
    let of_relation = |entry: &'a Entry| {
        let columns = match entry.table() {
            Some(table) => table.data.definition().columns.clone(),
            None => columns_of(scope, entry).into_iter().map(unconstrained).collect(),
        };
        columns.into_iter().zip(1..).map(|column| (&entry.name, column))
    };
    relations(scope).into_iter().flat_map(of_relation).collect()
}

/// The tables and views of the schema that the argument names, or else those that need no schema.
pub fn tables(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let mut shown = relations(scope);
    match call.arguments.first().and_then(|argument| argument.value.as_str()) {
        Some(path) => {
            let schema = scope.snapshot.require_schema(&dotted(path))?;
            shown.retain(|entry| entry.name.is_beside(schema));
        }
        None => shown.retain(|entry| scope.snapshot.is_on_search_path(&entry.name)),
    }
    shown.sort_by_key(|entry| entry.name.name.clone());
    let listing = Listing::of(shown).column("name", |it| it.name.name.clone()).finish();
    listing.into_table(&call.name, scope.workspace)
}

fn all_tables(scope: &Scope) -> Listing {
    let each =
        |fields: &[Field], text: fn(&Field) -> String| Vec::from_iter(fields.iter().map(text));
    Listing::of(relations(scope).into_iter().map(|entry| (&entry.name, columns_of(scope, entry))))
        .column("database", |(name, _)| name.database())
        .column("schema", |(name, _)| name.schema.clone())
        .column("name", |(name, _)| name.name.clone())
        .column("column_names", |(_, fields)| each(fields, |field| field.name.clone()))
        .column("column_types", |(_, fields)| each(fields, |field| field.ty.to_string()))
        .column("temporary", |(name, _)| name.temporary)
        .finish()
}

fn schemas(scope: &Scope) -> Listing {
    Listing::of(scope.snapshot.entries().filter(|entry| entry.kind() == ObjectKind::Schema))
        .column("database_name", |it| it.name.database())
        .column("schema_name", |it| it.name.schema.clone())
        .column("current", |it| it.name.schema == scope.snapshot.current_schema)
        .finish()
}

fn databases(_: &Scope) -> Listing {
    Listing::of([MEMORY_DATABASE]).column("database_name", |it| *it).finish()
}

fn settings(scope: &Scope) -> Listing {
    Listing::of(SETTINGS)
        .column("name", |it| it.name)
        .column("value", |it| (it.get)(scope.settings, scope.engine))
        .column("description", |it| it.description)
        .finish()
}

fn descriptions(descriptions: Vec<Description>) -> Listing {
    Listing::of(descriptions)
        .column("name", |it| it.name)
        .column("description", |it| it.summary)
        .column("required", |it| it.required)
        .finish()
}

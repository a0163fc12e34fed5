//! What SHOW and the `thalweg_` functions list.

use std::sync::Arc;

use thalweg_opt::Description;
use thalweg_plan::{ColumnDefinition, Result, Table, TableCall, Value};

use super::listing::Builder;
use super::{Inventory, Listing, duckdb};
use crate::attached::Attachment;
use crate::catalog::{MEMORY_DATABASE, dotted};
use crate::scope::Scope;
use crate::settings::SETTINGS;

pub type List = fn(&Scope) -> Listing;

pub type ListObjects = fn(&Inventory) -> Listing;

/// These ask every attached database what it holds.
pub const OBJECT_LISTINGS: &[(&str, ListObjects)] = &[
    ("show_all_tables", all_tables),
    ("show_schemas", schemas),
    ("duckdb_schemas", schemas),
    ("duckdb_tables", duckdb::tables),
    ("duckdb_views", duckdb::views),
    ("duckdb_columns", duckdb::columns),
    ("duckdb_indexes", duckdb::indexes),
    ("duckdb_constraints", duckdb::constraints),
];

pub const LISTINGS: &[(&str, List)] = &[
    ("show_databases", |scope| databases(scope).finish()),
    ("duckdb_databases", described_databases),
    ("duckdb_functions", duckdb::functions),
    ("pragma_version", duckdb::version),
    ("duckdb_secrets", secrets),
    ("duckdb_settings", settings),
    ("thalweg_settings", settings),
    ("show_jobs", crate::statistics::jobs),
    ("thalweg_plan_cache", crate::statistics::plan_cache),
    ("thalweg_optimizers", |_| descriptions(thalweg_opt::passes())),
    ("thalweg_rules", |_| descriptions(thalweg_opt::rules())),
];

/// The functional dependencies that the optimizer proves for a query's result.
pub fn dependencies(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let query = scope.bind_query(&super::text_argument(call, "the text of a query")?)?;
    Listing::of(thalweg_opt::dependencies(query, &scope.planning(&scope.settings.optimizer))?)
        .column("kind", |it| it.kind)
        .column("determinant", |it| it.determinant.clone())
        .column("dependents", |it| it.dependents.clone())
        .finish()
        .into_table(&call.name, scope.workspace)
}

/// The bounds that the optimizer proves for each column of a query's result.
pub fn ranges(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let query = scope.bind_query(&super::text_argument(call, "the text of a query")?)?;
    let text = |bound: &Option<Value>, ty| bound.as_ref().map(|it| it.display(ty).to_string());
    let ranges = thalweg_opt::ranges(query, &scope.planning(&scope.settings.optimizer))?;
    Listing::of(&ranges)
        .column("column_name", |it| it.column.name.clone())
        .column("min", |it| text(&it.min, &it.column.ty))
        .column("max", |it| text(&it.max, &it.column.ty))
        .finish()
        .into_table(&call.name, scope.workspace)
}

/// The tables and views of the schema that the argument names, or else those that need no schema.
pub fn tables(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let path = call.arguments.first().and_then(|argument| argument.value.as_str());
    let schema = path.map(|path| scope.snapshot.require_schema(&dotted(path))).transpose()?;
    let database = &schema.as_ref().unwrap_or(&scope.snapshot.current_schema).database;
    let inventory = Inventory::of(scope, |name| name.eq_ignore_ascii_case(database))?;
    let mut shown = inventory.relations();
    match &schema {
        Some(schema) => shown.retain(|entry| entry.name.is_beside(schema)),
        None => shown.retain(|entry| scope.snapshot.is_on_search_path(&entry.name)),
    }
    shown.sort_by_key(|entry| entry.name.name.clone());
    let listing = Listing::of(shown).column("name", |it| it.name.name.clone()).finish();
    listing.into_table(&call.name, scope.workspace)
}

fn all_tables(all: &Inventory) -> Listing {
    let each = |fields: &[ColumnDefinition], text: fn(&ColumnDefinition) -> String| {
        Vec::from_iter(fields.iter().map(text))
    };
    Listing::of(all.relations().into_iter().map(|entry| (&entry.name, all.columns_of(entry))))
        .column("database", |(name, _)| name.database.clone())
        .column("schema", |(name, _)| name.schema.clone())
        .column("name", |(name, _)| name.name.clone())
        .column("column_names", |(_, fields)| each(fields, |field| field.name.clone()))
        .column("column_types", |(_, fields)| each(fields, |field| field.ty.to_string()))
        .column("temporary", |(name, _)| name.is_temporary())
        .finish()
}

fn schemas(all: &Inventory) -> Listing {
    Listing::of(all.schemas())
        .column("database_name", |it| it.name.database.clone())
        .column("schema_name", |it| it.name.schema.clone())
        .column("current", |it| it.name.is(&all.scope.snapshot.current_schema))
        .finish()
}

/// `None` stands for the one in memory.
fn databases(scope: &Scope) -> Builder<Option<Attachment>> {
    let name =
        |it: &Option<Attachment>| it.as_ref().map_or(MEMORY_DATABASE.into(), |it| it.name.clone());
    let mut all: Vec<_> = scope.engine.attachments.listed().into_iter().map(Some).collect();
    all.push(None);
    all.sort_by_key(name);
    Listing::of(all).column("database_name", name)
}

fn described_databases(scope: &Scope) -> Listing {
    databases(scope)
        .column("path", |it| Some(it.as_ref()?.database.location()))
        .column("type", |it| it.as_ref().map_or(MEMORY_DATABASE, |it| it.database.kind()))
        .column("readonly", |it| it.as_ref().is_some_and(|it| it.database.is_read_only()))
        .finish()
}

fn secrets(scope: &Scope) -> Listing {
    Listing::of(scope.engine.files.secrets().list())
        .column("name", |it| it.name.clone())
        .column("type", |_| "s3")
        .column("provider", |it| it.provider)
        .column("persistent", |_| false)
        .column("storage", |_| "memory")
        .column("scope", |it| it.scope.clone())
        .column("secret_string", |it| it.parts.clone())
        .finish()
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

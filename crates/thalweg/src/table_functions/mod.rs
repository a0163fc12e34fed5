//! The tables that are not stored: files, ranges, and the database's account of itself.

mod bisect;
mod constraints;
mod duckdb;
mod information_schema;
mod inventory;
mod listing;
mod range;
mod system;

use std::sync::Arc;

use thalweg_exec::ConstantEvaluator;
use thalweg_files::Files;
use thalweg_plan::{
    Constant, DataType, Evaluator, Result, Scalars, Table, TableCall, Value, bail, error,
};

use self::inventory::Inventory;
pub use self::listing::{Cell, Listing};
use crate::attached::remote;
use crate::scope::Scope;
use crate::statistics;

type TableFunction = fn(&Scope, &TableCall) -> Result<Arc<dyn Table>>;

const FUNCTIONS: &[(&str, TableFunction)] = &[
    ("range", range::call),
    ("generate_series", range::call),
    ("show_histogram", statistics::histogram),
    ("show_statistics", statistics::statistics),
    ("show_statistics_json", statistics::statistics_json),
    ("show_tables", system::tables),
    ("thalweg_bisect", bisect::call),
    ("thalweg_bundle", crate::bundle::call),
    ("thalweg_dependencies", system::dependencies),
    ("thalweg_ranges", system::ranges),
];

pub fn call(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let name = call.name.as_str();
    if let Some(table) = crate::attached::lake::call(scope, call)? {
        return Ok(table);
    }
    if let Some(database) = &call.database
        && let Some(session) = scope.snapshot.attached.get(database)?
    {
        let missing = || error!(Catalog, "database \"{database}\" has no function \"{name}\"");
        return session.call(scope, call)?.ok_or_else(missing);
    }
    if let Some(table) = remote::call(scope, call)? {
        return Ok(table);
    }
    if let Some((_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) {
        refuse_options(call)?;
        return function(scope, call);
    }
    if let Some((_, list)) = system::LISTINGS.iter().find(|(known, _)| *known == name) {
        refuse_arguments(call)?;
        return list(scope).into_table(name, scope.workspace);
    }
    if let Some((_, list)) = system::OBJECT_LISTINGS.iter().find(|(known, _)| *known == name) {
        refuse_arguments(call)?;
        return list(&Inventory::of_all(scope)?).into_table(name, scope.workspace);
    }
    if name == "dbgen" {
        bail!(Binder, "dbgen makes tables and returns none: use CALL dbgen(sf = 1)");
    }
    let (files, interrupt) = (&scope.engine.files, &scope.workspace.query_context(false).interrupt);
    if let Some(table) = scope.workspace.executor().install(|| files.call(call, interrupt))? {
        return Ok(table);
    }
    if let Some(session) = scope.snapshot.attached.get(&scope.snapshot.current_schema.database)?
        && let Some(table) = session.call(scope, call)?
    {
        return Ok(table);
    }
    let known = FUNCTIONS.iter().map(|it| it.0).chain(system::LISTINGS.iter().map(|it| it.0));
    let known = known
        .chain(system::OBJECT_LISTINGS.iter().map(|it| it.0))
        .chain(Files::functions())
        .chain(remote::FUNCTIONS.iter().copied());
    Err(error!(Catalog, "table function \"{name}\" does not exist").suggest(name, known))
}

/// The table for a name that is in no schema of the user's.
pub fn table_named(scope: &Scope, name: &[String]) -> Result<Option<Arc<dyn Table>>> {
    if let [.., schema, table] = name
        && schema.eq_ignore_ascii_case(information_schema::SCHEMA)
    {
        let listing = information_schema::listing(scope, &table.to_ascii_lowercase())?;
        return listing.into_table(table, scope.workspace).map(Some);
    }
    // Without quotes, a file's name is parsed as a table's, with its extension as the last part.
    let (files, path) = (&scope.engine.files, name.join("."));
    let interrupt = &scope.workspace.query_context(false).interrupt;
    let table = scope.workspace.executor().install(|| files.table_named(&path, interrupt))?;
    Ok(table.map(|table| table as Arc<dyn Table>))
}

/// An argument's value as another type.
pub fn converted(constant: &Constant, ty: &DataType) -> Result<Value> {
    let mut scalars = Scalars::default();
    let literal = scalars.literal(constant.value.clone(), constant.ty.clone());
    let cast = scalars.cast(literal, ty);
    ConstantEvaluator.evaluate(&scalars, cast)
}

/// The only argument of a call, which is `meaning`.
pub fn text_argument(call: &TableCall, meaning: &str) -> Result<String> {
    match &call.arguments[..] {
        [Constant { value, ty }] => Ok(value.display(ty).to_string()),
        _ => bail!(Binder, "{} takes one argument, {meaning}", call.name),
    }
}

fn refuse_arguments(call: &TableCall) -> Result<()> {
    if !call.arguments.is_empty() || !call.options.is_empty() {
        bail!(Binder, "{} takes no arguments", call.name);
    }
    Ok(())
}

fn refuse_options(call: &TableCall) -> Result<()> {
    match call.options.first() {
        Some((option, _)) => bail!(Binder, "{} has no option \"{option}\"", call.name),
        None => Ok(()),
    }
}

//! The tables that are not stored: files, ranges, and the database's account of itself.

mod constraints;
mod duckdb;
mod information_schema;
mod listing;
mod range;
mod system;

use std::sync::Arc;

use thalweg_exec::ConstantEvaluator;
use thalweg_files::Files;
use thalweg_plan::{
    Constant, DataType, Evaluator, Result, Scalars, Table, TableCall, Value, bail, error,
};

pub use self::listing::Listing;
use crate::scope::Scope;

type TableFunction = fn(&Scope, &TableCall) -> Result<Arc<dyn Table>>;

const FUNCTIONS: &[(&str, TableFunction)] = &[
    ("range", range::call),
    ("generate_series", range::call),
    ("show_tables", system::tables),
    ("thalweg_dependencies", system::dependencies),
];

pub fn call(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let name = call.name.as_str();
    if let Some((_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) {
        refuse_options(call)?;
        return function(scope, call);
    }
    if let Some((_, list)) = system::LISTINGS.iter().find(|(known, _)| *known == name) {
        if !call.arguments.is_empty() || !call.options.is_empty() {
            bail!(Binder, "{name} takes no arguments");
        }
        return list(scope).into_table(name, scope.workspace);
    }
    if name == "dbgen" {
        bail!(Binder, "dbgen makes tables and returns none: use CALL dbgen(sf = 1)");
    }
    let (files, interrupt) = (&scope.engine.files, &scope.workspace.query_context(false).interrupt);
    match scope.workspace.executor().install(|| files.call(call, interrupt))? {
        Some(table) => Ok(table),
        None => {
            let own = FUNCTIONS.iter().map(|it| it.0).chain(system::LISTINGS.iter().map(|it| it.0));
            let error = error!(Catalog, "table function \"{name}\" does not exist");
            Err(error.suggest(name, own.chain(Files::functions())))
        }
    }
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

fn refuse_options(call: &TableCall) -> Result<()> {
    match call.options.first() {
        Some((option, _)) => bail!(Binder, "{} has no option \"{option}\"", call.name),
        None => Ok(()),
    }
}

//! The statements that collect, inject and show statistics, and the job that refreshes them.
//!
//! The statistics themselves live with their tables, in [`SourceTable`].

mod jobs;
mod pace;
mod show;

use std::sync::Arc;

use thalweg_exec::{GroupStatistics, History, Origin, SourceTable, Statistics};
use thalweg_plan::{Catalog, Relation, Result, Table, bail, error};
use thalweg_sql::StatisticsCommand;

pub use self::jobs::Statistician;
pub use self::pace::Activity;
pub use self::show::{histogram, jobs, plan_cache, statistics, statistics_json};
use crate::catalog::Object;
use crate::scope::Scope;

pub fn run(scope: &Scope, command: StatisticsCommand) -> Result<()> {
    match command {
        StatisticsCommand::Analyze(Some(name)) => {
            tables_behind(scope, &name)?.iter().try_for_each(|table| analyze(scope, table))
        }
        StatisticsCommand::Analyze(None) => analyze_all(scope),
        StatisticsCommand::Create { name, table, columns } => {
            create(scope, name, &table_named(scope, &table)?, &columns)
        }
        StatisticsCommand::Drop { name, if_exists } => {
            let histories = scope.engine.statistician.histories_with_groups();
            if !histories.iter().any(|history| history.remove_group(&name)) && !if_exists {
                bail!(Catalog, "statistics \"{name}\" do not exist");
            }
            Ok(())
        }
        StatisticsCommand::Inject { table, json } => {
            let table = table_named(scope, &table)?;
            let own = source_table(&table)?;
            let statistics = Statistics::from_json(&json, table.schema())?;
            own.source().store_statistics(
                &own.publish(Statistics { origin: Origin::Injected, ..statistics }),
            )
        }
    }
}

/// Whether anything but the query in hand keeps `table`. If not, it was made for that alone.
pub fn is_lasting(table: &Arc<dyn Table>) -> bool {
    Arc::strong_count(table) > 1
}

fn analyze(scope: &Scope, table: &Arc<dyn Table>) -> Result<()> {
    let (own, query) = (source_table(table)?, scope.workspace.query_context(false));
    let statistics = scope.engine.statistician.run_now(table, || {
        let pace = || query.interrupt.check();
        scope.workspace.executor().install(|| own.analyze(Origin::Analyze, query.clone(), &pace))
    })?;
    own.source().store_statistics(&statistics)
}

/// The tables in memory, and those of the current database.
fn analyze_all(scope: &Scope) -> Result<()> {
    let current = &scope.snapshot.current_schema.database;
    let mut entries: Vec<_> = scope.snapshot.entries().cloned().collect();
    if let Some(session) = scope.snapshot.attached.get(current)? {
        entries.extend(session.entries()?);
    }
    for entry in entries {
        if matches!(entry.object, Object::Table(_) | Object::AttachedTable(_)) {
            analyze(scope, &scope.stored(&entry)?.rows)?;
        }
    }
    Ok(())
}

fn create(scope: &Scope, name: String, table: &Arc<dyn Table>, columns: &[String]) -> Result<()> {
    let (schema, statistician) = (table.schema(), &scope.engine.statistician);
    let known = || schema.columns.iter().map(|field| &field.name);
    let mut group = GroupStatistics { name, ..GroupStatistics::default() };
    for column in columns {
        let Some(own) = known().find(|own| own.eq_ignore_ascii_case(column)) else {
            let error = error!(Binder, "table \"{}\" has no column \"{column}\"", schema.name);
            return Err(error.suggest(column, known()));
        };
        if group.columns.contains(own) {
            bail!(Binder, "column \"{column}\" is listed twice");
        }
        group.columns.push(own.clone());
    }
    let history: &Arc<History> = source_table(table)?.history();
    // A name is one table's, and creating it there again collects afresh.
    let mut others =
        statistician.histories_with_groups().into_iter().filter(|it| !Arc::ptr_eq(it, history));
    if others.any(|other| other.has_group(&group.name)) {
        bail!(Catalog, "statistics \"{}\" already exist on another table", group.name);
    }
    let name = group.name.clone();
    history.add_group(group);
    statistician.note_groups(history);
    analyze(scope, table).inspect_err(|_| _ = history.remove_group(&name))
}

fn source_table(table: &Arc<dyn Table>) -> Result<&SourceTable> {
    let name = &table.schema().name;
    SourceTable::of(&**table)
        .ok_or_else(|| error!(NotImplemented, "\"{name}\" keeps no statistics"))
}

/// A table, a file, or the one that a view reads.
fn table_named(scope: &Scope, name: &[String]) -> Result<Arc<dyn Table>> {
    match <[_; 1]>::try_from(tables_behind(scope, name)?) {
        Ok([table]) => Ok(table),
        Err(_) => {
            bail!(Binder, "view \"{}\" reads no one table, and has no statistics", name.join("."))
        }
    }
}

/// The table or file of this name, or those that the view of this name reads.
fn tables_behind(scope: &Scope, name: &[String]) -> Result<Vec<Arc<dyn Table>>> {
    Ok(match scope.relation(name)? {
        Some(Relation::Table(table)) => vec![table],
        Some(Relation::Stored(table)) => vec![table.rows],
        Some(Relation::View(_)) => {
            let quoted: Vec<_> =
                name.iter().map(|it| format!("\"{}\"", it.replace('"', "\"\""))).collect();
            let mut tables = scope.bind_query(&format!("FROM {}", quoted.join(".")))?.ir.tables;
            tables.sort_by_key(|table| Arc::as_ptr(table).cast::<()>());
            tables.dedup_by(|a, b| Arc::ptr_eq(a, b));
            tables
        }
        None => vec![scope.stored_table(name)?.rows],
    })
}

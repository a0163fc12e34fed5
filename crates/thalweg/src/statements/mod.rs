//! Carries out bound statements on a statement's own copy of the catalog.

mod attach;
mod change;
mod create;
mod dbgen;
mod index;
mod redefine;
mod secret;
mod target;

use std::sync::Arc;

use thalweg_plan::{Constant, Ir, Query, Rel, Result, ScanColumn, ScanSource, Table, bail};
use thalweg_sql::Bound;

use crate::rows::{ResultKind, Rows, output_fields};
use crate::scope::Scope;
use crate::{explain, statistics, table_functions};

/// Statements that concern the connection rather than its data never come here.
pub fn run(scope: &mut Scope, bound: Bound) -> Result<Rows> {
    match bound {
        Bound::Query(query) => return rows_of(scope, ResultKind::Rows, query),
        Bound::Explain(explain) => return explain::run(scope, explain),
        Bound::Change(change) => return change::run(scope, change),
        Bound::CopyTo { query, path, options } => return copy_to(scope, query, &path, &options),
        Bound::Call(call) if call.name == "import_line_protocol" => {
            return crate::flux::buckets::copy_from(scope, &call);
        }
        Bound::Call(call) if call.name == "dbgen" => dbgen::run(scope, &call)?,
        Bound::Call(call) => {
            return rows_of(scope, ResultKind::Rows, scan_of(table_functions::call(scope, &call)?));
        }
        Bound::Create(create) => create::run(scope, create)?,
        Bound::AlterTable(alter) => redefine::alter_table(scope, alter)?,
        Bound::Place(place) => redefine::place(scope, place)?,
        Bound::Rename { kind, name, if_exists, .. } | Bound::Drop { kind, name, if_exists, .. }
            if if_exists && scope.snapshot.find(kind, &name)?.is_none() => {}
        Bound::Rename { kind, name, new_name, .. } => {
            redefine::rename(scope, kind, &name, &new_name)?
        }
        Bound::Drop { kind, name, cascade, .. } => redefine::drop(scope, kind, &name, cascade)?,
        Bound::Use(name) => scope.snapshot.current_schema = scope.snapshot.require_schema(&name)?,
        Bound::Attach(request) => attach::attach(scope, &request)?,
        Bound::Detach { name, if_exists } => attach::detach(scope, &name, if_exists)?,
        Bound::Checkpoint(database) => attach::checkpoint(scope, database.as_deref())?,
        Bound::Statistics(command) => statistics::run(scope, command)?,
        Bound::CreateSecret { name, if_exists, options } => {
            secret::create(scope, name.as_deref(), if_exists, &options)?
        }
        Bound::DropSecret { name, if_exists } => secret::drop(scope, &name, if_exists)?,
        Bound::Nothing => {}
        _ => bail!(Binder, "this statement cannot stand inside PREPARE or EXPLAIN"),
    }
    Ok(Rows::nothing())
}

pub fn rows_of(scope: &Scope, kind: ResultKind, query: Query) -> Result<Rows> {
    Ok(Rows::planned(kind, scope.optimize(query, false)?.plan, scope.workspace))
}

/// `FROM table`.
pub fn scan_of(table: Arc<dyn Table>) -> Query {
    let mut ir = Ir::default();
    let fields = table.schema().columns.iter();
    let output: Vec<_> = fields
        .map(|it| (it.name.clone(), ir.scalars.new_column(&it.name, it.ty.clone())))
        .collect();
    let columns = output.iter().zip(0..).map(|(&(_, id), position)| ScanColumn { id, position });
    let source = ScanSource::Table(ir.add_table(table));
    let root = ir.add(Rel::Scan { source, columns: columns.collect() });
    Query { ir, root, output }
}

fn copy_to(
    scope: &Scope,
    query: Query,
    path: &str,
    options: &[(String, Constant)],
) -> Result<Rows> {
    let fields = output_fields(&query.ir.scalars, &query.output);
    let (executor, context) = (scope.workspace.executor(), scope.workspace.query_context(false));
    let mut writer =
        scope.engine.files.writer(path, &fields, options, executor.clone(), context)?;
    scope.for_each_batch(query, |batch| writer.write(&batch))?;
    Ok(Rows::changed(writer.finish()?))
}

//! Statistics, jobs and the plan cache as tables.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use thalweg_exec::{ColumnStatistics, Staleness, Statistics};
use thalweg_plan::{DataType, Result, Table, TableCall, Value, bail, error};

use super::jobs::{Job, Status};
use super::{source_table, table_named};
use crate::scope::Scope;
use crate::table_functions::{Cell, Listing};

/// Microseconds since 1970.
struct Time(i64);

/// A number of rows or values, which may be an estimate.
struct Count(f64);

/// A row of SHOW STATISTICS.
struct Line<'a> {
    name: Option<&'a str>,
    columns: Vec<&'a str>,
    distinct: f64,
    column: Option<&'a ColumnStatistics>,
}

pub fn statistics(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let table = table_named(scope, &names(call)?)?;
    let (statistics, staleness) = source_table(&table)?.statistics().unwrap_or_default();
    let columns = statistics.columns.iter().map(|column| Line {
        name: None,
        columns: vec![&column.name],
        distinct: column.distinct,
        column: Some(column),
    });
    let groups = statistics.groups.iter().map(|group| Line {
        name: Some(&*group.name).filter(|name| !name.is_empty()),
        columns: group.columns.iter().map(String::as_str).collect(),
        distinct: group.distinct,
        column: None,
    });
    let proofs = |line: &Line| {
        let at = position(&*table, &line.column?.name)?;
        let (found, never_null) = (table.discovered(at), table.bounds(at).never_null);
        let facts = [("unique", found.unique), ("sorted", found.sorted), ("not null", never_null)];
        Some(facts.into_iter().filter(|fact| fact.1).map(|fact| fact.0).collect::<Vec<_>>())
    };
    Listing::of(columns.chain(groups))
        .column("statistics_name", |line| line.name)
        .column("column_names", |line| line.columns.clone())
        .column("created", |_| Time(statistics.collected_at))
        .column("row_count", |_| Count(statistics.rows))
        .column("distinct_count", |line| Count(line.distinct))
        .column("null_count", |line| line.column.map(|column| Count(column.nulls)))
        .column("common_values", |line| line.column.map(|column| column.common.len()))
        .column("buckets", |line| line.column.map(|column| column.histogram.len()))
        .column("proved", proofs)
        .column("origin", |_| statistics.origin.name())
        .column("stale", |_| staleness.is_some())
        .finish()
        .into_table(&call.name, scope.workspace)
}

pub fn statistics_json(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let table = table_named(scope, &names(call)?)?;
    let json = required(&table)?.to_json(table.schema());
    let listing = Listing::of([json]).column("statistics", String::clone).finish();
    listing.into_table(&call.name, scope.workspace)
}

/// The common values among the buckets, in order.
pub fn histogram(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let mut name = names(call)?;
    let (Some(column), false) = (name.pop(), name.is_empty()) else {
        bail!(Binder, "{} takes the names of a table and of a column", call.name);
    };
    let table = table_named(scope, &name)?;
    let fields = &table.schema().columns;
    let Some(at) = position(&*table, &column) else {
        let error = error!(Binder, "table \"{}\" has no column \"{column}\"", table.schema().name);
        return Err(error.suggest(&column, fields.iter().map(|field| &field.name)));
    };
    let statistics = required(&table)?;
    let mut lines = Vec::new();
    if let Some(ColumnStatistics { common, histogram, .. }) = statistics.column(&column) {
        lines.extend(common.iter().map(|(value, rows)| ("value", value, *rows, 1.0)));
        lines.extend(histogram.iter().map(|it| ("range", &it.upper, it.rows, it.distinct)));
    }
    lines.sort_by(|a, b| a.1.compare(b.1));
    Listing::of(lines)
        .column("kind", |line| line.0)
        .column("upper_bound", |line| line.1.display(&fields[at].ty).to_string())
        .column("row_count", |line| Count(line.2))
        .column("distinct_count", |line| Count(line.3))
        .finish()
        .into_table(&call.name, scope.workspace)
}

pub fn jobs(scope: &Scope) -> Listing {
    let reason = |job: &Job| match job.reason {
        None => "requested",
        Some(Staleness::Missing) => "no statistics",
        Some(Staleness::Changed) => "rows changed",
        Some(Staleness::Old) => "statistics are old",
    };
    let status = |job: &Job| match job.status {
        Status::Pending => "pending",
        Status::Running => "running",
        Status::Succeeded { .. } => "succeeded",
        Status::Failed(_) => "failed",
        Status::Canceled => "canceled",
    };
    Listing::of(scope.engine.statistician.jobs())
        .column("job_id", |job| job.id)
        .column("job_type", |job| if job.reason.is_some() { "AUTO ANALYZE" } else { "ANALYZE" })
        .column("table_name", |job| job.table_name.clone())
        .column("reason", reason)
        .column("status", status)
        .column("created", |job| Time::of(job.created))
        .column("started", |job| job.started.map(Time::of))
        .column("finished", |job| job.finished.map(Time::of))
        .column("row_count", |job| match job.status {
            Status::Succeeded { rows } => Some(Count(rows)),
            _ => None,
        })
        .column("error", |job| match &job.status {
            Status::Failed(message) => Some(message.clone()),
            _ => None,
        })
        .finish()
}

pub fn plan_cache(scope: &Scope) -> Listing {
    Listing::of([scope.engine.plans.usage()])
        .column("plans", |usage| usage.plans)
        .column("bytes", |usage| usage.bytes)
        .column("hits", |usage| usage.hits)
        .column("misses", |usage| usage.misses)
        .finish()
}

fn names(call: &TableCall) -> Result<Vec<String>> {
    let names = call.arguments.iter().map(|argument| argument.value.as_str().map(String::from));
    let names = names.collect::<Option<Vec<_>>>().filter(|names| (1..=4).contains(&names.len()));
    names.ok_or_else(|| error!(Binder, "{} takes the parts of a table's name", call.name))
}

fn position(table: &dyn Table, column: &str) -> Option<usize> {
    table.schema().columns.iter().position(|field| field.name.eq_ignore_ascii_case(column))
}

fn required(table: &Arc<dyn Table>) -> Result<Arc<Statistics>> {
    let missing = || {
        let error = error!(Catalog, "table \"{}\" has no statistics yet", table.schema().name);
        error.with_hint("collect them with ANALYZE")
    };
    Ok(source_table(table)?.statistics().ok_or_else(missing)?.0)
}

impl Time {
    fn of(time: SystemTime) -> Time {
        Time(time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64))
    }
}

impl Cell for Time {
    fn ty() -> DataType {
        DataType::TimestampTz
    }

    fn value(self) -> Value {
        Value::Int(self.0.into())
    }
}

impl Cell for Count {
    fn ty() -> DataType {
        DataType::BigInt
    }

    fn value(self) -> Value {
        Value::Int((self.0.round() as i64).into())
    }
}

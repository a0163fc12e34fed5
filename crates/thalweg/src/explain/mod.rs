//! EXPLAIN: a plan as text or JSON, under ANALYZE with what happened when it ran.

mod json;
mod operator;
mod text;

use std::sync::Arc;
use std::time::{Duration, Instant};

use thalweg_exec::NodeProfile;
use thalweg_opt::{Optimized, Trace};
use thalweg_plan::physical::Plan;
use thalweg_plan::{Query, Result, bail, error};
use thalweg_sql::{AlterTable, Bound, Create, Explain, ExplainFormat, ExplainOptions, Object};
use thalweg_vector::Batch;

use crate::rows::{ResultKind, Rows};
use crate::scope::Scope;
use crate::statements;
use crate::table_functions::Listing;

/// All that is known of one query's plan.
struct Report {
    plan: Arc<Plan>,
    /// From the statement's text to the plan.
    planning: Duration,
    passes: Vec<(&'static str, Duration)>,
    trace: Trace,
    run: Option<Run>,
}

struct Run {
    /// By node.
    profile: Vec<NodeProfile>,
    time: Duration,
}

/// Watches the first query that a statement runs, which is the one that it is about.
pub struct Observer {
    options: ExplainOptions,
    report: Option<Report>,
}

pub fn run(scope: &mut Scope, Explain { statement, options }: Explain) -> Result<Rows> {
    let render = match options.format {
        _ if options.debug => bail!(NotImplemented, "EXPLAIN (DEBUG) is not supported"),
        ExplainFormat::Text => text::render,
        ExplainFormat::Json => json::render,
        ExplainFormat::Mermaid => {
            bail!(NotImplemented, "EXPLAIN (FORMAT MERMAID) is not supported")
        }
        ExplainFormat::Html => bail!(NotImplemented, "EXPLAIN (FORMAT HTML) is not supported"),
    };
    let report = match options.analyze {
        true => analyze(scope, *statement, options)?,
        false => {
            query_of(*statement).map(|query| Report::new(scope, query, options)).transpose()?
        }
    };
    let report = report.ok_or_else(|| error!(Binder, "this statement has no plan to explain"))?;
    let lines = Listing::of(render(&report, options)).column("plan", String::clone).finish();
    let query = statements::scan_of(lines.into_table("plan", scope.workspace)?);
    statements::rows_of(scope, ResultKind::Plan, query)
}

/// Runs the statement for real, changes included.
fn analyze(scope: &mut Scope, statement: Bound, options: ExplainOptions) -> Result<Option<Report>> {
    scope.observer.replace(Some(Observer { options, report: None }));
    match statement {
        Bound::Query(query) => scope.for_each_batch(query, |_| Ok(()))?,
        statement => drop(statements::run(scope, statement)?),
    }
    Ok(scope.observer.take().and_then(|observer| observer.report))
}

fn query_of(statement: Bound) -> Option<Query> {
    match statement {
        Bound::Query(query) | Bound::CopyTo { query, .. } => Some(query),
        Bound::Change(change) => Some(change.query),
        Bound::Create(Create { object: Object::Table(_, rows), .. })
        | Bound::AlterTable(AlterTable { rows, .. }) => rows,
        _ => None,
    }
}

impl Report {
    fn new(scope: &Scope, query: Query, options: ExplainOptions) -> Result<Report> {
        let needs_trace = options.verbose || options.passes || options.memo;
        let Optimized { plan, times, trace } = scope.optimize(query, needs_trace)?;
        let (planning, trace) = (scope.start.elapsed(), trace.unwrap_or_default());
        Ok(Report { plan: Arc::new(plan), planning, passes: times, trace, run: None })
    }
}

impl Observer {
    pub fn is_waiting(&self) -> bool {
        self.report.is_none()
    }

    pub fn run(
        &mut self,
        scope: &Scope,
        query: Query,
        consume: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let report = Report::new(scope, query, self.options)?;
        let (start, context) = (Instant::now(), scope.workspace.query_context(true));
        let mut execution = scope.workspace.executor().run(report.plan.clone(), context);
        execution.try_for_each(|batch| consume(batch?))?;
        let run = Run { time: start.elapsed(), profile: execution.profile() };
        self.report = Some(Report { run: Some(run), ..report });
        Ok(())
    }
}

/// Rounded to the microsecond.
fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

//! Planning and running a query while taking notes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use thalweg_exec::Profile;
use thalweg_opt::{Optimized, Trace};
use thalweg_plan::physical::Plan;
use thalweg_plan::{Query, Result};
use thalweg_sql::{ExplainFormat, ExplainOptions};
use thalweg_vector::Batch;

use crate::scope::Scope;

/// All that is known of one query's plan.
pub struct Report {
    pub(super) plan: Arc<Plan>,
    /// From the statement's text to the plan. It covers the times that follow.
    pub(super) planning: Duration,
    pub(super) parsing: Duration,
    pub(super) binding: Duration,
    pub(super) passes: Vec<(&'static str, Duration)>,
    pub(super) trace: Trace,
    pub(super) run: Option<Run>,
}

pub(super) struct Run {
    /// How many times the plan was replaced. The report has the last, and so does the profile.
    pub replans: u8,
    pub profile: Profile,
    pub time: Duration,
    /// The most bytes that this query held at once.
    pub peak_memory: usize,
    /// What all tables, caches and queries held when it ended.
    pub used_memory: usize,
    pub memory_limit: usize,
}

/// Watches the first query that a statement runs, which is the one that it is about.
pub struct Observer {
    needs_trace: bool,
    binding: Duration,
    report: Option<Report>,
}

impl Observer {
    /// To be made as soon as the statement is bound.
    pub(super) fn new(scope: &Scope, options: ExplainOptions) -> Observer {
        let ExplainOptions { verbose, passes, memo, debug, format, .. } = options;
        Observer {
            needs_trace: verbose || passes || memo || debug || format == ExplainFormat::Html,
            binding: scope.start.elapsed() - scope.parsing,
            report: None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.report.is_none()
    }

    pub(super) fn plan(&self, scope: &Scope, query: Query) -> Result<Report> {
        let Optimized { plan, times, trace } = scope.optimize_to_show(query, self.needs_trace)?;
        Ok(Report {
            plan: Arc::new(plan),
            planning: scope.start.elapsed(),
            parsing: scope.parsing,
            binding: self.binding,
            passes: times,
            trace: trace.unwrap_or_default(),
            run: None,
        })
    }

    pub fn run(
        &mut self,
        scope: &Scope,
        query: Query,
        consume: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let mut report = self.plan(scope, query)?;
        let (start, context) = (Instant::now(), scope.workspace.query_context(true));
        let memory = &context.memory;
        let mut execution = scope.workspace.executor().run(report.plan.clone(), context.clone());
        execution.try_for_each(|batch| consume(batch?))?;
        let replans = report.plan.replans_left - execution.plan().replans_left;
        if replans > 0 {
            report.plan = execution.plan().clone();
            report.trace.properties.clear();
        }
        let run = Run {
            replans,
            time: start.elapsed(),
            profile: execution.profile(),
            peak_memory: memory.peak().unwrap_or_default(),
            used_memory: memory.used(),
            memory_limit: memory.limit(),
        };
        self.report = Some(Report { run: Some(run), ..report });
        Ok(())
    }

    pub(super) fn into_report(self) -> Option<Report> {
        self.report
    }
}

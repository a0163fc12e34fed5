//! `thalweg_bisect`, which runs a query without each pass and rule in turn.

mod answer;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use thalweg_exec::{Interrupt, QueryContext};
use thalweg_opt::{Disabled, Optimized, Options};
use thalweg_plan::physical::Plan;
use thalweg_plan::{ErrorKind, Query, Result, Table, TableCall, bail};

use self::answer::Answer;
use super::Listing;
use crate::explain;
use crate::scope::Scope;

/// Without some passes a join is a cross product, so a run may take only this many times the usual.
const PATIENCE: u32 = 10;
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

struct Finding {
    name: &'static str,
    kind: &'static str,
    /// `None` if the plan is the same, and so was not run.
    run: Option<Run>,
}

struct Run {
    time: Duration,
    answer: Result<Answer>,
}

pub fn call(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let query = scope.bind_query(&super::text_argument(call, "the text of a query")?)?;
    let options = Options { trace: true, ..scope.settings.optimizer.clone() };
    let Optimized { plan, trace, .. } =
        thalweg_opt::optimize(query.clone(), &scope.planning(&options))?;
    let (shape, plan) = (explain::shape(&plan), Arc::new(plan));
    // The first runs fill the caches.
    let [first, _, usual] = [(); 3].map(|()| run(scope, plan.clone(), Duration::MAX));
    let (first, usual) = (first?, usual?);
    if verdict(&first.answer, &usual.answer) == "different" {
        bail!(InvalidInput, "the query's answer changes from run to run, so it cannot be compared");
    }

    let passes = thalweg_opt::passes().into_iter().filter(|pass| !pass.required);
    let rules = trace.unwrap_or_default().rules.into_iter().map(|rule| (rule, "rule"));
    let mut findings = Vec::new();
    for (name, kind) in passes.map(|pass| (pass.name, "pass")).chain(rules) {
        let run = match plan_without(scope, query.clone(), name) {
            Ok(plan) if explain::shape(&plan) == shape => None,
            Ok(plan) => Some(run(scope, plan.into(), LEAST_PATIENCE.max(PATIENCE * usual.time))?),
            Err(error) => Some(Run { time: Duration::ZERO, answer: Err(error) }),
        };
        findings.push(Finding { name, kind, run });
    }

    let outcome =
        |it: &Finding| it.run.as_ref().map_or("same", |run| verdict(&usual.answer, &run.answer));
    findings.sort_by_key(|it| {
        let is_right = matches!(outcome(it), "same" | "timed out");
        (is_right, std::cmp::Reverse(it.run.as_ref().map(|run| run.time)))
    });
    let time = |it: &Finding| it.run.as_ref().map_or(usual.time, |run| run.time);
    Listing::of(findings)
        .column("name", |it| it.name)
        .column("kind", |it| it.kind)
        .column("changes_plan", |it| it.run.is_some())
        .column("ms", |it| time(it).as_micros() as f64 / 1000.0)
        .column("time_ratio", |it| (100.0 * time(it).div_duration_f64(usual.time)).round() / 100.0)
        .column("answer", outcome)
        .column("error", |it| Some(it.run.as_ref().unwrap_or(&usual).failure()?.to_string()))
        .finish()
        .into_table(&call.name, scope.workspace)
}

fn plan_without(scope: &Scope, query: Query, name: &str) -> Result<Plan> {
    let disabled = Disabled::parse(&format!("{},{name}", scope.settings.disabled_names))?;
    let options = Options { disabled, ..scope.settings.optimizer.clone() };
    Ok(thalweg_opt::optimize(query, &scope.planning(&options))?.plan)
}

/// Fails only if the statement itself is interrupted.
fn run(scope: &Scope, plan: Arc<Plan>, patience: Duration) -> Result<Run> {
    let outer = scope.workspace.query_context(false);
    let context = Arc::new(QueryContext::new(outer.memory.clone()));
    let (start, (running, ended)) = (Instant::now(), mpsc::channel::<()>());
    let run = std::thread::scope(|threads| {
        let (inner, outer): (Interrupt, _) = (context.interrupt.clone(), &outer.interrupt);
        threads.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(5))
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                if outer.check().is_err() || start.elapsed() > patience {
                    inner.raise();
                }
            }
        });
        let answer = Answer::of(scope.workspace.executor().run(plan, context));
        let time = start.elapsed();
        drop(running);
        Run { time, answer }
    });
    outer.interrupt.check().map(|()| run)
}

impl Run {
    fn failure(&self) -> Option<&thalweg_plan::Error> {
        self.answer.as_ref().err().filter(|error| error.kind() != ErrorKind::Interrupted)
    }
}

fn verdict(usual: &Result<Answer>, other: &Result<Answer>) -> &'static str {
    match (usual, other) {
        (_, Err(error)) if error.kind() == ErrorKind::Interrupted => "timed out",
        (Ok(usual), Ok(other)) if usual.has_rows_of(other) => "same",
        (Err(usual), Err(other)) if usual.kind() == other.kind() => "same",
        (_, Ok(_)) => "different",
        (_, Err(_)) => "error",
    }
}

//! The plans that Flux's `explain` shows.

use std::time::Instant;

use thalweg_flux::{ExplainRequest, PlanFormat, Stage};
use thalweg_opt::Disabled;
use thalweg_plan::{Query, Result};
use thalweg_sql::{Bound, ExplainFormat, ExplainOptions};

use crate::explain;
use crate::scope::Scope;

pub fn lines(
    scope: &Scope,
    query: Query,
    ExplainRequest { stage, format }: ExplainRequest,
) -> Result<Vec<String>> {
    let mut settings = scope.settings.clone();
    if stage == Stage::Logical {
        settings.optimizer.disabled = Disabled::parse("all")?;
    }
    let snapshot = scope.snapshot.clone();
    let mut scope =
        Scope::new(scope.engine, scope.workspace, &settings, snapshot, Vec::new(), Instant::now());
    let format = match format {
        PlanFormat::Text if matches!(stage, Stage::Logical | Stage::Optimized) => {
            let passes = scope.optimize(query, true)?.trace.unwrap_or_default().passes;
            return Ok(passes
                .last()
                .into_iter()
                .flat_map(|(_, plan)| plan.lines())
                .map(String::from)
                .collect());
        }
        PlanFormat::Text => ExplainFormat::Text,
        PlanFormat::Json => ExplainFormat::Json,
        PlanFormat::Mermaid => ExplainFormat::Mermaid,
    };
    let options =
        ExplainOptions { analyze: stage == Stage::Profile, format, ..ExplainOptions::default() };
    Ok(explain::render(&explain::report(&mut scope, Bound::Query(query), options)?, options))
}

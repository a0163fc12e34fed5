//! EXPLAIN: a plan, under ANALYZE with what happened when it ran.
//!
//! A [`Report`] holds the facts, `tree` puts them into words, and each format lays those out.

mod figures;
mod html;
mod json;
mod mermaid;
mod operator;
mod report;
mod stages;
mod text;
mod tree;

use thalweg_plan::physical::{NodeId, Plan};
use thalweg_plan::{Query, Result, error};
use thalweg_sql::{AlterTable, Bound, Create, Explain, ExplainFormat, ExplainOptions, Object};

pub use self::report::{Observer, Report};
use crate::rows::{ResultKind, Rows};
use crate::scope::Scope;
use crate::table_functions::Listing;
use crate::{bundle, statements};

pub fn run(scope: &mut Scope, explain: Explain) -> Result<Rows> {
    if explain.options.debug {
        let summary = bundle::write(scope, explain)?;
        return as_rows(scope, summary);
    }
    let report = report(scope, *explain.statement, explain.options)?;
    as_rows(scope, render(&report, explain.options))
}

/// Under ANALYZE it runs the statement for real, changes included.
pub fn report(scope: &mut Scope, statement: Bound, options: ExplainOptions) -> Result<Report> {
    let observer = Observer::new(scope, options);
    let report = if options.analyze {
        scope.observer.replace(Some(observer));
        match statement {
            Bound::Query(query) => scope.for_each_batch(query, |_| Ok(()))?,
            statement => drop(statements::run(scope, statement)?),
        }
        scope.observer.take().and_then(Observer::into_report)
    } else {
        query_of(statement).map(|query| observer.plan(scope, query)).transpose()?
    };
    report.ok_or_else(|| error!(Binder, "this statement has no plan to explain"))
}

/// Line by line. JSON has just one.
pub fn render(report: &Report, options: ExplainOptions) -> Vec<String> {
    match options.format {
        ExplainFormat::Text => text::render(report, options),
        ExplainFormat::Json => vec![json::render(report, options)],
        ExplainFormat::Mermaid => mermaid::render(report, options),
        ExplainFormat::Html => html::render(report, options).lines().map(String::from).collect(),
    }
}

/// Equal for two plans that do the same, whatever their estimates.
pub fn shape(plan: &Plan) -> Vec<(Vec<NodeId>, impl PartialEq + use<>)> {
    plan.nodes.iter().map(|node| (node.inputs.clone(), operator::describe(plan, node))).collect()
}

/// What a run did, with no word of the statement's or the data's in it.
pub fn render_bare_profile(report: &Report) -> String {
    json::render_bare(report)
}

pub fn as_rows(scope: &Scope, lines: Vec<String>) -> Result<Rows> {
    let lines = Listing::of(lines).column("plan", String::clone).finish();
    let query = statements::scan_of(lines.into_table("plan", scope.workspace)?);
    statements::rows_of(scope, ResultKind::Plan, query)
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

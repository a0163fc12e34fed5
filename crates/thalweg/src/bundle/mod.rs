//! Bundles: a statement with all that its plan depends on, and none of the tables' rows.
//!
//! A bundle is made by binding and planning against stand-ins, which pass each question on to the
//! real catalog or table and note the answer. Read back, the same stand-ins answer from their notes.

mod archive;
mod catalog;
mod pushdown;
mod readme;
mod redaction;
mod table;

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use thalweg_net::without_passwords;
use thalweg_plan::{Catalog, Constant, Result, Table, TableCall};
use thalweg_sql::{Bound, Explain, ExplainFormat, ExplainOptions};

use self::catalog::{Lookups, NotedCatalog};
use self::table::{Shelf, TableNotes};
use crate::explain::{self, Report};
use crate::scope::{Scope, without_span};
use crate::settings::SETTINGS;
use crate::table_functions::{Listing, text_argument};

/// The settings that a plan depends on, and those that only help to explain a run.
const PLAN_SETTINGS: [&str; 3] = ["disabled_optimizers", "cost_seed", "locality"];
const RUN_SETTINGS: [&str; 4] = ["threads", "memory_limit", "column_cache_size", "plan_cache"];

const PLAN_FILE: &str = "plan.txt";

/// All that planning needs.
#[derive(Serialize, Deserialize)]
struct Bundle {
    statement: String,
    parameters: Vec<Constant>,
    settings: Vec<(String, String)>,
    #[serde(default)]
    workers: usize,
    lookups: Lookups,
    tables: Vec<TableNotes>,
}

/// Writes the bundle of a statement, and returns what the user should know of it.
pub fn write(scope: &mut Scope, explain: Explain) -> Result<Vec<String>> {
    let options = ExplainOptions { debug: true, ..explain.options };
    let shelf = Shelf::new(Vec::new());
    let catalog = NotedCatalog::recording(scope, shelf.clone());
    let bound = bind(scope, &catalog, &explain.sql)?;
    let (lookups, passwords) = catalog.into_notes();
    let report = explain::report(scope, bound, options)?;
    // Showing a plan asks its tables more, so it comes before their notes are taken.
    let real_plans = plan_files(&report, options.analyze);

    let settings = SETTINGS
        .iter()
        .filter(|it| PLAN_SETTINGS.contains(&it.name) || RUN_SETTINGS.contains(&it.name));
    let mut bundle = Bundle {
        statement: explain.sql,
        parameters: scope.parameters.clone(),
        settings: settings
            .map(|it| (it.name.into(), (it.get)(scope.settings, scope.engine)))
            .collect(),
        workers: scope.workers,
        lookups,
        tables: shelf.notes(),
    };
    let plans = if options.redact {
        redaction::redact(&mut bundle)?;
        // A plan that is made from the redacted bundle cannot hold a value.
        let stand_in = replay(scope, &bundle).map(|report| plan_files(&report, false));
        let mut files = stand_in.unwrap_or_default();
        files.push(("profile.json", explain::render_bare_profile(&report)));
        files
    } else {
        redaction::hide_passwords(&mut bundle, &passwords);
        real_plans
    };

    let path = explain.bundle.unwrap_or_else(|| format!("thalweg-bundle-{}.zip", scope.now()));
    let disclosure = readme::disclosure(&bundle, options.redact);
    let texts =
        [("README.txt", readme::text(&disclosure)), ("schema.sql", readme::schema(&bundle))];
    let files = texts.into_iter().chain(plans).map(|(name, text)| (name, without_passwords(&text)));
    scope.engine.files.write_whole(&path, &archive::pack(&bundle, files)?)?;
    Ok([format!("wrote {path}")].into_iter().chain(disclosure).collect())
}

/// `thalweg_bundle('file.zip')`: the plan that this version makes of a bundle.
pub fn call(scope: &Scope, call: &TableCall) -> Result<Arc<dyn Table>> {
    let path = text_argument(call, "the path of a bundle")?;
    let bytes = scope.engine.files.read_whole(&path, archive::MOST_BYTES)?;
    let in_file = |error: thalweg_plan::Error| error.within(format!("in bundle '{path}'"));
    let (bundle, recorded) = archive::unpack(&bytes, PLAN_FILE).map_err(in_file)?;
    let mut lines =
        explain::render(&replay(scope, &bundle).map_err(in_file)?, ExplainOptions::default());
    if recorded.is_some_and(|recorded| recorded != lines.join("\n")) {
        lines.push(format!("note: this differs from {PLAN_FILE} in the bundle"));
    }
    Listing::of(lines)
        .column("plan", String::clone)
        .finish()
        .into_table(&call.name, scope.workspace)
}

fn replay(scope: &Scope, bundle: &Bundle) -> Result<Report> {
    let mut settings = scope.settings.clone();
    for (name, value) in bundle.settings.iter().filter(|(name, _)| PLAN_SETTINGS.contains(&&**name))
    {
        settings.set(scope.engine, name, Some(value))?;
    }
    let (snapshot, parameters) = (scope.snapshot.clone(), bundle.parameters.clone());
    let mut scope =
        Scope::new(scope.engine, scope.workspace, &settings, snapshot, parameters, Instant::now());
    scope.workers = bundle.workers;
    let catalog =
        NotedCatalog::replaying(bundle.lookups.clone(), Shelf::new(bundle.tables.clone()));
    let bound = bind(&scope, &catalog, &bundle.statement)?;
    explain::report(&mut scope, bound, ExplainOptions { debug: true, ..ExplainOptions::default() })
}

fn bind(scope: &Scope, catalog: &dyn Catalog, sql: &str) -> Result<Bound> {
    let context = thalweg_sql::Context { catalog, ..scope.binding() };
    thalweg_sql::parse(sql).and_then(|it| thalweg_sql::bind(&it, &context)).map_err(without_span)
}

fn plan_files(report: &Report, analyze: bool) -> Vec<(&'static str, String)> {
    let plain = ExplainOptions::default();
    let ran = ExplainOptions { analyze, ..plain };
    let mut files = vec![
        (PLAN_FILE, plain),
        ("optimizer.txt", ExplainOptions { verbose: true, passes: true, memo: true, ..plain }),
        ("plan.html", ExplainOptions { format: ExplainFormat::Html, ..ran }),
    ];
    if analyze {
        files.extend([
            ("profile.txt", ran),
            ("profile.json", ExplainOptions { format: ExplainFormat::Json, ..ran }),
        ]);
    }
    files
        .into_iter()
        .map(|(name, options)| (name, explain::render(report, options).join("\n")))
        .collect()
}

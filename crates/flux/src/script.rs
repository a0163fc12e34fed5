//! Running a script, or one of its test cases.

use itertools::Itertools;
use thalweg_flux_syntax::ast::{File, Statement, StatementKind};
use thalweg_flux_syntax::parse;
use thalweg_plan::{Error, Result, Span, bail, error};

use crate::imports::with_imports;
use crate::interpreter::Interpreter;
use crate::library::{FAILURES, profile};
use crate::value::{Name, Scope, Stream, Value};
use crate::{Host, TablesQuery};

/// One result of a script.
pub struct Output {
    pub name: String,
    pub content: Content,
}

pub enum Content {
    /// Queries that have yet to run.
    Tables(Vec<TablesQuery>),
    /// The value of a statement that is no stream, as `display` shows it.
    Text(String),
}

#[derive(Debug)]
pub enum TestOutcome {
    Passed,
    /// The case sets `testing.tags`, and so needs something that not every run has.
    Skipped,
    Failed(Error),
}

/// The name of a result that `yield` has not named.
pub const DEFAULT_RESULT: &str = "_result";

/// The script with only the test case that is to run, if any.
fn parse_for(text: &str, case: Option<&str>) -> Result<File> {
    let mut file = parse(text)?;
    file.body.retain(|statement| match &statement.kind {
        StatementKind::TestCase { name, .. } => Some(&*name.name) == case,
        _ => true,
    });
    Ok(file)
}

/// Runs a script's statements and all that it writes, and returns its results.
pub fn run(text: &str, host: &dyn Host) -> Result<Vec<Output>> {
    let file = parse_for(text, None)?;
    with_imports(text, &file, host, |cx| outputs(cx, &file))
}

fn outputs(cx: &Interpreter, file: &File) -> Result<Vec<Output>> {
    let values = execute(cx, file, &file.body)?;
    let shown = values.iter().filter(|value| !matches!(value, Value::Function(_)));
    let text = |value: &Value| Output {
        name: DEFAULT_RESULT.into(),
        content: Content::Text(value.to_string()),
    };
    let mut outputs = shown.map(text).collect_vec();
    let results = results(cx)?;
    if let Some((name, _, span)) = results.iter().duplicates_by(|(name, ..)| name).next() {
        let error = error!(InvalidInput, "more than one result is named \"{name}\"");
        return Err(error.with_hint("name each with yield(name: ...)").at(*span));
    }
    let mut profiles = Vec::new();
    for (name, stream, _) in results {
        let parts = stream.parts(cx)?;
        let content = Content::Tables(parts.iter().map(|part| part.query(cx)).collect());
        outputs.push(Output { name: name.to_string(), content });
        profiles.extend(profile(cx, &parts)?);
    }
    if !profiles.is_empty() {
        outputs
            .push(Output { name: "_profiler".into(), content: Content::Text(profiles.join("\n")) });
    }
    Ok(outputs)
}

pub fn test_names(text: &str) -> Result<Vec<String>> {
    let names = parse(text)?.body.into_iter().filter_map(|statement| match statement.kind {
        StatementKind::TestCase { name, .. } => Some(name.name.to_string()),
        _ => None,
    });
    Ok(names.collect())
}

/// Runs one `testcase` along with the rest of its file. The options that `prelude` sets hold in it.
pub fn run_test(text: &str, case: &str, prelude: &str, host: &dyn Host) -> TestOutcome {
    let run = |file| with_imports(text, &file, host, |cx| try_test(cx, &file, case, prelude));
    parse_for(text, Some(case)).and_then(run).unwrap_or_else(TestOutcome::Failed)
}

fn try_test(cx: &Interpreter, file: &File, case: &str, prelude: &str) -> Result<TestOutcome> {
    let found = file.body.iter().find_map(|statement| match &statement.kind {
        StatementKind::TestCase { name, extends, body } if *name.name == *case => {
            Some((extends, body))
        }
        _ => None,
    });
    let Some((extends, body)) = found else { bail!(Binder, "there is no testcase {case}") };
    if let Some(extends) = extends {
        return Err(error!(NotImplemented, "a testcase cannot extend another").at(extends.span));
    }
    let is_option = |statement: &&Statement| matches!(statement.kind, StatementKind::Option { .. });
    let sets_tags = |statement: &Statement| matches!(&statement.kind, StatementKind::Option { package: Some(_), name, .. } if &*name.name == "tags");
    if file.body.iter().chain(&body.statements).any(sets_tags) {
        return Ok(TestOutcome::Skipped);
    }
    let prelude = parse(prelude).map_err(Error::without_span)?;
    execute(cx, &prelude, &prelude.body).map_err(Error::without_span)?;
    // Streams are lowered last, so a case's options reach those that the file has defined.
    let (options, rest): (Vec<_>, Vec<_>) = body.statements.iter().partition(is_option);
    execute(cx, file, file.body.iter().chain(options).chain(rest))?;

    for (name, stream, span) in results(cx)? {
        let mut lines = Vec::new();
        for part in stream.parts(cx)? {
            let rows = cx.read(&part)?.into_iter().flat_map(|table| table.rows);
            let mark = part.position("_diff").ok();
            let rows = rows.filter(|row| mark.is_none_or(|at| !row[at].to_string().is_empty()));
            lines.extend(rows.map(|row| {
                part.record(&row).iter().map(|(name, value)| format!("{name}={value}")).join(" ")
            }));
        }
        if *name == *FAILURES && !lines.is_empty() {
            return Err(error!(InvalidInput, "the tables differ:\n{}", lines.join("\n")).at(span));
        }
    }
    Ok(TestOutcome::Passed)
}

/// Runs statements. A stream that one ends in becomes a result; other values are returned.
fn execute<'a>(
    cx: &Interpreter,
    file: &File,
    statements: impl IntoIterator<Item = &'a Statement>,
) -> Result<Vec<Value>> {
    let mut scope =
        file.imports.iter().try_fold(Scope::default(), |scope, it| cx.import(scope, it))?;
    let mut values = Vec::new();
    for statement in statements {
        match cx.execute(&mut scope, statement)? {
            Some(Value::Stream(stream)) => {
                let mut yields = cx.yields.borrow_mut();
                if !yields.iter().any(|(_, named, _)| named.is(&stream)) {
                    yields.push((DEFAULT_RESULT.into(), stream, statement.span));
                }
            }
            value => values.extend(value),
        }
    }
    Ok(values)
}

/// Lowers every stream that is yielded or written. That may call functions which add more.
fn results(cx: &Interpreter) -> Result<Vec<(Name, Stream, Span)>> {
    let mut results = Vec::new();
    loop {
        let (sinks, yields) = (cx.sinks.take(), cx.yields.take());
        if sinks.is_empty() && yields.is_empty() {
            return Ok(results);
        }
        for stream in sinks.iter().chain(yields.iter().map(|(_, stream, _)| stream)) {
            stream.lowered(cx)?;
        }
        results.extend(yields);
    }
}

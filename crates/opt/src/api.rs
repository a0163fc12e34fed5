//! What callers give the optimizer, and what they get back.

use std::time::Duration;

use thalweg_plan::physical::Plan;
use thalweg_plan::{Evaluator, Functions, Query, Result, bail};

/// What the optimizer needs from outside.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub functions: &'a dyn Functions,
    pub evaluator: &'a dyn Evaluator,
    pub options: &'a Options,
}

/// Build it with `..Options::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub disabled: Disabled,
    /// Whether to fill [`Optimized::trace`], which takes longer than planning does.
    pub trace: bool,
    /// Multiplies costs by repeatable random factors, to draw other plans for the same query.
    pub cost_seed: Option<u64>,
}

/// The passes and rules that are switched off.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Disabled {}

impl Disabled {
    /// Reads names separated by commas, in any case. `all` keeps only what is needed to run.
    pub fn parse(_names: &str) -> Result<Disabled> {
        Ok(Disabled {})
    }
}

pub struct Optimized {
    pub plan: Plan,
    /// Each pass that ran, in order.
    pub times: Vec<(&'static str, Duration)>,
    pub trace: Option<Trace>,
}

/// How a plan came about, as text for `EXPLAIN`.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The logical plan after each pass that changed it.
    pub passes: Vec<(&'static str, String)>,
    /// The groups that the search visited, with their alternatives and costs.
    pub memo: String,
    /// The rules that fired.
    pub rules: Vec<&'static str>,
    /// For each of the plan's nodes, by position, what is proved of its rows: `key: (a)`.
    pub properties: Vec<Vec<String>>,
}

/// A pass or a rule.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub name: &'static str,
    pub summary: &'static str,
    /// Whether plans cannot run without it, so that it has no off switch.
    pub required: bool,
}

/// One fact about the columns of a query's result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// `key`, `lax key`, `constant`, `equal`, `strict` or `lax`.
    pub kind: &'static str,
    pub determinant: Vec<String>,
    pub dependents: Vec<String>,
}

/// The passes, in the order in which they run.
pub fn passes() -> Vec<Description> {
    Vec::new()
}

pub fn rules() -> Vec<Description> {
    Vec::new()
}

pub fn optimize(_query: Query, _context: &Context) -> Result<Optimized> {
    bail!(NotImplemented, "the optimizer cannot plan this query")
}

/// The functional dependencies among the columns of the query's result.
pub fn dependencies(_query: Query, _context: &Context) -> Result<Vec<Dependency>> {
    bail!(NotImplemented, "the optimizer cannot plan this query")
}

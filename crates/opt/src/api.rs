//! What callers give the optimizer, and what they get back.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use thalweg_plan::physical::Plan;
use thalweg_plan::{Evaluator, Field, Functions, Locality, Query, Result, ScalarId, Value};

use crate::Disabled;

/// What the optimizer needs from outside.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub functions: &'a dyn Functions,
    pub evaluator: &'a dyn Evaluator,
    pub options: &'a Options,
    pub interrupt: &'a dyn Interruptible,
}

/// Asked every few steps of work.
pub trait Interruptible {
    /// Fails once the statement is to stop.
    fn check(&self) -> Result<()>;
}

/// Never stops.
impl Interruptible for () {
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// Build it with `..Options::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub disabled: Disabled,
    /// Whether to fill [`Optimized::trace`], which takes longer than planning does.
    pub trace: bool,
    /// Multiplies costs by repeatable random factors, to draw other plans for the same query.
    pub cost_seed: Option<u64>,
    /// Where the reader is.
    pub locality: Locality,
    /// How many workers can take part. Each is taken to be as fast as this process.
    pub workers: usize,
    /// Whether someone will read the estimates, which are then worth a sample in any query.
    pub is_shown: bool,
    /// What to estimate with for each [`Scalar::Parameter`](thalweg_plan::Scalar::Parameter).
    pub parameters: Vec<(ScalarId, Value)>,
    pub custom_passes: Vec<Arc<dyn CustomPass>>,
}

/// A program's own pass, which runs before ours, after them, or both. It is timed under its name.
pub trait CustomPass: Debug + Send + Sync {
    fn name(&self) -> &'static str;

    /// Rewrites the query as it was bound.
    fn before(&self, _query: &mut Query) -> Result<()> {
        Ok(())
    }

    /// Rewrites the finished plan.
    fn after(&self, _plan: &mut Plan) -> Result<()> {
        Ok(())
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

/// One fact about the columns of a query's result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// `key`, `lax key`, `constant`, `equal`, `strict`, `lax` or `not null`.
    pub kind: &'static str,
    pub determinant: Vec<String>,
    pub dependents: Vec<String>,
}

/// What is proved of the values, other than NULL, of one column of a query's result.
#[derive(Clone, Debug)]
pub struct ColumnRange {
    pub column: Field,
    pub min: Option<Value>,
    pub max: Option<Value>,
}

//! From a bound query to its plan, and to a better one while that runs.

use std::sync::Arc;

use thalweg_exec::{ConstantEvaluator, Replanner};
use thalweg_functions::Registry;
use thalweg_opt::{Context, Optimized, Options};
use thalweg_plan::physical::{NodeId, Plan};
use thalweg_plan::{Query, Result, Table};

use crate::plan_cache::Purpose;
use crate::scope::Scope;

/// The optimizer with a connection's options.
#[derive(Debug)]
pub struct Reviser(pub Options);

impl Scope<'_> {
    pub fn optimize(&self, query: Query, trace: bool) -> Result<Optimized> {
        let optimized = self.plan(query, trace, false)?;
        self.extensions.scan_history.note(&optimized.plan);
        Ok(optimized)
    }

    /// For a plan whose estimates someone will read.
    pub fn optimize_to_show(&self, query: Query, trace: bool) -> Result<Optimized> {
        self.plan(query, trace, true)
    }

    fn plan(&self, query: Query, trace: bool, is_shown: bool) -> Result<Optimized> {
        query.ir.tables.iter().for_each(|table| self.engine.statistician.notice(table));
        let (own, workers) = (&self.settings.optimizer, self.workers);
        let optimize = |query, parameters| {
            let options = Options { trace, is_shown, parameters, workers, ..own.clone() };
            thalweg_opt::optimize(query, &self.planning(&options))
        };
        // No field is left to `..`, so that a new one cannot be overlooked.
        let Options {
            disabled,
            cost_seed,
            locality,
            custom_passes,
            trace: _,
            is_shown: _,
            parameters: _,
            workers: _,
        } = own;
        // A program's own pass is promised every query.
        if self.settings.plans_afresh || trace || !custom_passes.is_empty() {
            return optimize(query, Vec::new());
        }
        let (disabled, locality) = (disabled.clone(), locality.clone());
        let purpose = Purpose { disabled, cost_seed: *cost_seed, locality, workers, is_shown };
        self.engine.plans.plan(query, purpose, &optimize)
    }
}

impl Replanner for Reviser {
    fn replan(&self, plan: &Plan, finished: &[(NodeId, Arc<dyn Table>)]) -> Option<Plan> {
        let context = Context {
            functions: &Registry,
            evaluator: &ConstantEvaluator,
            options: &self.0,
            interrupt: &(),
        };
        thalweg_opt::replan(plan, finished, &context)
    }
}

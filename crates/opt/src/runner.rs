//! Runs the passes: it skips those that are disabled, and times, traces and verifies the others.

use std::time::{Duration, Instant};

use thalweg_plan::physical::{NodeId, Plan};

use crate::finish::{column_lifetimes, hints, runtime_filters};
use crate::passes::{PASSES, normalize};
use crate::prelude::*;
use crate::properties::Range;
use crate::replan::MOST_REPLANS;
use crate::stopping::stoppable;
use crate::{ColumnRange, Context, CustomPass, Dependencies, Dependency, Optimized, Trace, search};

pub fn optimize(mut query: Query, context: &Context) -> Result<Optimized> {
    let before = run_custom_passes(context, |pass| pass.before(&mut query))?;
    let mut optimized = stoppable(|| run_own_passes(query, context))?;
    let after = run_custom_passes(context, |pass| pass.after(&mut optimized.plan))?;
    optimized.times.splice(..0, before);
    optimized.times.extend(after);
    Ok(optimized)
}

fn run_custom_passes(
    context: &Context,
    mut run: impl FnMut(&dyn CustomPass) -> Result<()>,
) -> Result<Vec<(&'static str, Duration)>> {
    let timed = context.options.custom_passes.iter().map(|pass| {
        let start = Instant::now();
        run(&**pass).map(|()| (pass.name(), start.elapsed()))
    });
    timed.collect()
}

fn run_own_passes(mut query: Query, context: &Context) -> Result<Optimized> {
    let mut runner = Runner::new(&mut query, context);
    runner.memo.find_carried_columns(&query.ir);
    let root = runner.rewrite(&query)?;
    context.interrupt.check()?;
    let mut chosen = runner.timed("search", |memo, wanted| search::run(memo, root, wanted));
    hints::check(&runner.memo, &chosen.nodes, &chosen.groups)?;
    if runner.memo.allows("join_filter_pushdown") {
        runner.timed("join_filter_pushdown", |memo, _| {
            runtime_filters::run(memo, &mut chosen.nodes, &chosen.groups)
        });
    }
    runner.timed("column_lifetime", |memo, wanted| {
        column_lifetimes::run(memo, &mut chosen.nodes, wanted)
    });

    let Runner { memo, times, mut trace, .. } = runner;
    if let Some(trace) = &mut trace {
        let describe = |(node, group): (&physical::Node, &RelId)| {
            memo.describe_properties(*group, &node.output.iter().copied().collect())
        };
        trace.properties = chosen.nodes.iter().zip(&chosen.groups).map(describe).collect();
        trace.rules = memo.fired_rules();
        trace.memo = chosen.memo_text;
    }
    let root = NodeId(chosen.nodes.len() as u32 - 1);
    let is_free = memo.hints == Hints::default() && context.options.custom_passes.is_empty();
    let replans_left = if is_free && memo.allows("replanning") { MOST_REPLANS } else { 0 };
    let mut plan = Plan {
        replans_left,
        scalars: memo.scalars,
        tables: memo.tables,
        nodes: chosen.nodes,
        root,
        output: query.output,
    };
    if plan.is_distributed() {
        plan.replans_left = 0;
    }
    Ok(Optimized { plan, times, trace })
}

/// The functional dependencies of the query's result, to ask about the columns of [`Query::output`].
pub fn derive_dependencies(mut query: Query, context: &Context) -> Result<Dependencies> {
    let mut runner = Runner::new(&mut query, context);
    stoppable(|| {
        let root = runner.normalize(&query)?;
        Ok(Dependencies::clone(runner.memo.dependencies(root)))
    })
}

/// The same as a list of facts, with columns by name.
pub fn dependencies(mut query: Query, context: &Context) -> Result<Vec<Dependency>> {
    let mut runner = Runner::new(&mut query, context);
    let facts = stoppable(|| {
        let root = runner.normalize(&query)?;
        Ok(runner.memo.facts(root, &runner.wanted))
    })?;
    let names = |columns: ColumnSet| {
        let shown = query.output.iter().filter(|(_, column)| columns.contains(*column));
        shown.unique_by(|(_, column)| column).map(|(name, _)| name.clone()).collect()
    };
    Ok(facts
        .into_iter()
        .map(|(kind, from, to)| Dependency {
            kind,
            determinant: names(from),
            dependents: names(to),
        })
        .collect())
}

/// The proved bounds of each column of the query's result.
pub fn ranges(mut query: Query, context: &Context) -> Result<Vec<ColumnRange>> {
    let mut runner = Runner::new(&mut query, context);
    let root = stoppable(|| runner.rewrite(&query))?;
    let range = |(name, column): &(String, ColumnId)| {
        let Range { min, max } = runner.memo.range(root, *column);
        ColumnRange { column: Field::new(name, runner.memo.scalars[*column].ty.clone()), min, max }
    };
    stoppable(|| Ok(query.output.iter().map(range).collect()))
}

struct Runner<'a> {
    memo: Memo<'a>,
    /// The columns of the result.
    wanted: ColumnSet,
    times: Vec<(&'static str, Duration)>,
    trace: Option<Trace>,
}

impl<'a> Runner<'a> {
    fn new(query: &mut Query, context: &Context<'a>) -> Runner<'a> {
        Runner {
            memo: Memo::new(&mut query.ir, *context),
            wanted: query.output.iter().map(|(_, column)| *column).collect(),
            times: Vec::new(),
            trace: context.options.trace.then(Trace::default),
        }
    }

    fn normalize(&mut self, query: &Query) -> Result<RelId> {
        let root = self.timed("normalization", |memo, wanted| {
            normalize::run(memo, &query.ir, query.root, wanted)
        })?;
        self.check("normalization", root)
    }

    /// The logical plan after all passes.
    fn rewrite(&mut self, query: &Query) -> Result<RelId> {
        let mut root = self.normalize(query)?;
        for pass in PASSES {
            self.memo.context.interrupt.check()?;
            if self.memo.allows(pass.name) {
                let new = self.timed(pass.name, |memo, wanted| (pass.run)(memo, root, wanted));
                if new != root {
                    root = self.check(pass.name, new)?;
                }
            }
        }
        Ok(root)
    }

    fn timed<T>(
        &mut self,
        name: &'static str,
        step: impl FnOnce(&mut Memo<'a>, &ColumnSet) -> T,
    ) -> T {
        let start = Instant::now();
        let result = step(&mut self.memo, &self.wanted);
        self.times.push((name, start.elapsed()));
        result
    }

    /// Traces and verifies the plan that a pass has changed.
    fn check(&mut self, name: &'static str, root: RelId) -> Result<RelId> {
        if let Some(trace) = &mut self.trace {
            trace.passes.push((name, self.memo.tree(root)));
        }
        if cfg!(debug_assertions) {
            self.memo
                .verify(root, &self.wanted)
                .map_err(|error| error.within(format!("after {name}")))?;
        }
        Ok(root)
    }
}

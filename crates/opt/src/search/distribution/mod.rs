//! Decides where each operator runs, when there are workers.
//!
//! Where a plan leaves its rows is a physical property, its [`Distribution`]. From the leaves up,
//! each group keeps its cheapest plan for each distribution. An operator asks its inputs for the
//! ones that it can work on, and `exchanges` enforce those. A cost here is the time until the last
//! process ends, so work that is spread counts for one worker's share.

mod aggregate;
mod exchanges;
mod filters;
mod join;
mod operators;
mod property;

use std::fmt::Write;

use property::{Distribution, Order, Placed};
use thalweg_plan::physical::{JoinMethod, Operator};

use super::{CandidateId, Search, cost};
use crate::prelude::*;

/// TUNING: the distributions that a group keeps, beside the coordinator's.
const MOST_KEPT: usize = 6;

/// What an operator needs of an input.
#[derive(Clone, Copy)]
struct Needs {
    /// The order of its rows, if it has one.
    order: bool,
    /// Clear under a limit or a lookup. Workers would read other rows too, and might fail on them.
    all_rows: bool,
}

/// The plans of one group, each with a distribution of its own.
struct Choices {
    on_coordinator: Placed,
    /// Whether that is the plan as it was, with no part for the workers.
    is_local: bool,
    on_workers: Vec<Placed>,
}

struct Placer<'s, 'a, 'm> {
    search: &'s mut Search<'a, 'm>,
    workers: f64,
    /// Set if workers are to take all that they can, however small.
    is_forced: bool,
    /// For each join that has been added, what its run-time filters save under it.
    credits: Map<CandidateId, f64>,
    trace: String,
}

/// The best way to share the `local` plan with workers, and the choices that were weighed as text.
pub fn run(search: &mut Search, local: CandidateId) -> (CandidateId, String) {
    let memo = &search.memo;
    let options = memo.context.options;
    if options.workers == 0 || !memo.allows("distribution") || !can_be_sent(memo) {
        return (local, String::new());
    }
    let (workers, is_forced) = (options.workers as f64, !memo.allows("local_execution"));
    let mut placer =
        Placer { search, workers, is_forced, credits: Map::default(), trace: String::new() };
    let best = placer.place(local, Needs { order: true, all_rows: true });
    (if best.is_local { local } else { best.on_coordinator.plan }, placer.trace)
}

/// Workers have none of a program's own code, and read no description that nests very deeply.
fn can_be_sent(memo: &Memo) -> bool {
    const DEEPEST_TYPE: usize = 24;
    let stored = memo.tables.iter().flat_map(|table| &table.schema().columns);
    memo.context.options.custom_passes.is_empty()
        && !memo.scalars.has_custom_calls()
        && stored.map(|it| &it.ty).chain(memo.scalars.types()).all(|ty| ty.depth() <= DEEPEST_TYPE)
}

impl Placer<'_, '_, '_> {
    fn place(&mut self, original: CandidateId, needs: Needs) -> Choices {
        let (operator, group) = (self.search[original].operator.clone(), self.group(original));
        if matches!(operator, Operator::Recursive { .. }) {
            let on_coordinator = self.copy_whole(original, 0.0, Distribution::Coordinator);
            return Choices { on_coordinator, is_local: true, on_workers: Vec::new() };
        }
        let inputs = self.search[original].inputs.clone().into_iter().enumerate();
        let place = |(position, input)| {
            let needs = self.needs_of_input(original, position, needs);
            with_stack(|| self.place(input, needs))
        };
        let inputs = inputs.map(place).collect_vec();

        let here = self.on_coordinator(original, &inputs);
        let local = inputs.iter().all(|input| input.is_local).then_some(here.plan);
        let mut found = vec![here];
        let blocks = matches!(operator, Operator::Sort { .. } | Operator::Aggregate { .. });
        if (needs.all_rows || blocks) && !self.search.memo.contains(group, Contains::VOLATILE) {
            found.extend(self.on_workers(original, &inputs, needs));
        }
        if !needs.order {
            found.iter_mut().for_each(|placed| placed.order = Order::default());
        }
        let mut choices = self.cheapest_of_each(local, found);
        choices.on_workers.retain(|_| needs.all_rows);
        self.describe(group, &choices);
        choices
    }

    fn needs_of_input(&self, original: CandidateId, position: usize, own: Needs) -> Needs {
        let whole = |order| Needs { order, all_rows: true };
        match &self.search[original].operator {
            Operator::Join(join) => {
                let is_kept = own.order && self.ordered_side(original, join) == Some(position);
                let order = is_kept || join.method == JoinMethod::Merge;
                let all_rows = own.all_rows && join.method != JoinMethod::Lookup;
                // Of the build rows that are equally near, their order decides.
                [Needs { order, all_rows }, whole(order || join.nearest)][position]
            }
            Operator::Aggregate { aggregates, .. } => {
                whole(!aggregates.iter().all(|it| self.ignores_order(it)))
            }
            Operator::Sort { limit, .. } => whole(own.order || limit.is_some()),
            Operator::Window { .. } => whole(true),
            Operator::With { .. } if position == 0 => whole(true),
            Operator::Limit { limit, .. } => {
                Needs { order: true, all_rows: own.all_rows && limit.is_none() }
            }
            _ => own,
        }
    }

    fn on_coordinator(&mut self, original: CandidateId, choices: &[Choices]) -> Placed {
        let inputs = choices.iter().map(|input| input.on_coordinator.clone()).collect_vec();
        let here = Distribution::Coordinator;
        match &self.search[original].operator {
            Operator::Scan(scan) => self.copy_whole(original, self.decoding(original, scan), here),
            Operator::Join(_) => self.join(original, [&inputs[0], &inputs[1]], here),
            Operator::Aggregate { .. } if !choices[0].is_local => {
                self.aggregate(original, &inputs[0])
            }
            _ => self.copy_over(original, &inputs, here),
        }
    }

    fn cheapest_of_each(&mut self, local: Option<CandidateId>, found: Vec<Placed>) -> Choices {
        let mut on_workers = Vec::new();
        let mut on_coordinator = Vec::new();
        for placed in found.into_iter().sorted_by(|a, b| self.cost(a).total_cmp(&self.cost(b))) {
            let is_alike = |other: &Placed| other.distribution == placed.distribution;
            if placed.distribution == Distribution::Coordinator {
                on_coordinator.push(self.in_order(placed));
            } else if on_workers.len() < MOST_KEPT && !on_workers.iter().any(is_alike) {
                if placed.distribution.is_spread() {
                    on_coordinator.push(self.gather(&placed, None));
                }
                on_workers.push(placed);
            }
        }
        let on_coordinator =
            self.cheapest(on_coordinator).expect("the coordinator can run any plan");
        Choices { is_local: local == Some(on_coordinator.plan), on_coordinator, on_workers }
    }

    fn cheapest(&self, plans: impl IntoIterator<Item = Placed>) -> Option<Placed> {
        plans.into_iter().min_by(|a, b| self.cost(a).total_cmp(&self.cost(b)))
    }

    /// Adds an operator whose `work` is what it would cost in one process.
    fn add(
        &mut self,
        group: RelId,
        operator: Operator,
        inputs: &[CandidateId],
        work: f64,
        distribution: Distribution,
    ) -> Placed {
        let seed = self.search.memo.context.options.cost_seed;
        let own =
            work * self.share(&distribution) * cost::noise(seed, self.search.candidates.len());
        let plan = self.search.add(group, operator, inputs, own);
        Placed { plan, distribution, order: Order::default() }
    }

    /// `original` over other inputs. It has the order of the first.
    fn copy_over(&mut self, original: CandidateId, inputs: &[Placed], to: Distribution) -> Placed {
        let (group, operator) = (self.group(original), self.search[original].operator.clone());
        let plans = inputs.iter().map(|input| input.plan).collect_vec();
        let order = inputs.first().map(|input| input.order.clone()).unwrap_or_default();
        Placed { order, ..self.add(group, operator, &plans, self.work(original), to) }
    }

    /// `original` with its own inputs, and with `more` work that no filter can save.
    fn copy_whole(&mut self, original: CandidateId, more: f64, to: Distribution) -> Placed {
        let (mut copy, share) = (self.search[original].clone(), self.share(&to));
        (copy.cost, copy.floor) = ((copy.cost + more) * share, (copy.floor + more) * share);
        self.search.candidates.push(copy);
        let plan = CandidateId(self.search.candidates.len() - 1);
        Placed { plan, distribution: to, order: Order::default() }
    }

    /// What an operator's work counts for, if it leaves its rows so.
    fn share(&self, distribution: &Distribution) -> f64 {
        /// More than any exchange costs for a row.
        const FORBIDDING: f64 = 1e6;
        match distribution {
            Distribution::Coordinator if self.is_forced => FORBIDDING,
            Distribution::Coordinator | Distribution::Everywhere => 1.0,
            _ => 1.0 / self.workers,
        }
    }

    /// What `original` costs beyond its inputs.
    fn work(&self, original: CandidateId) -> f64 {
        let candidate = &self.search[original];
        (candidate.cost - candidate.inputs.iter().map(|&it| self.search[it].cost).sum::<f64>())
            .max(0.0)
    }

    fn cost(&self, placed: &Placed) -> f64 {
        self.search[placed.plan].cost
    }

    fn group(&self, plan: CandidateId) -> RelId {
        self.search[plan].group
    }

    fn describe(&mut self, group: RelId, choices: &Choices) {
        let memo = &self.search.memo;
        if memo.context.options.trace {
            for placed in [&choices.on_coordinator].into_iter().chain(&choices.on_workers) {
                let (place, cost) = (placed.distribution.describe(memo), self.cost(placed));
                let _ = writeln!(self.trace, "G{} {place}: cost {cost:.0}", group.0);
            }
        }
    }
}

impl Choices {
    /// The plans that have each row on one worker.
    fn spread(&self) -> impl Iterator<Item = &Placed> {
        self.on_workers.iter().filter(|placed| placed.distribution.is_spread())
    }
}

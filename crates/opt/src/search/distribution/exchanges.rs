//! The operators that enforce a distribution, and the sort that restores the order after them.

use thalweg_plan::physical::{Exchange, Operator, Shuffle};

use super::{Choices, Distribution, Order, Placed, Placer};
use crate::prelude::*;
use crate::search::{CandidateId, cost};

/// TUNING: uploaded rows travel with the plan, so they must be few.
const MOST_UPLOADED_ROWS: f64 = 1e6;

impl Placer<'_, '_, '_> {
    /// Spread rows on the coordinator and in their order, or only the first `limit` of them.
    pub(super) fn gather(&mut self, input: &Placed, limit: Option<u64>) -> Placed {
        let gathered = self.exchange(input, Exchange::Gather, Distribution::Coordinator);
        if limit.is_some() { self.sort(gathered, limit) } else { self.in_order(gathered) }
    }

    /// The ways to give every worker all the rows, in their order: through the coordinator, which
    /// lets their run-time filters cross exchanges, and the cheapest without it.
    pub(super) fn everywhere(&mut self, choices: &Choices) -> Vec<Placed> {
        let local = &choices.on_coordinator;
        let uploaded = (self.search.rows(local.plan) <= MOST_UPLOADED_ROWS).then(|| Placed {
            order: Order::default(),
            ..self.exchange(local, Exchange::Upload, Distribution::Everywhere)
        });
        let mut plans = Vec::new();
        for placed in &choices.on_workers {
            let placed = match placed.distribution {
                Distribution::Everywhere => placed.clone(),
                _ => self.exchange(placed, Exchange::Broadcast, Distribution::Everywhere),
            };
            plans.push(self.in_order(placed));
        }
        self.cheapest(plans).into_iter().chain(uploaded).collect()
    }

    /// The cheapest of the spread plans, shuffled.
    pub(super) fn shuffle(&mut self, choices: &Choices, shuffle: Shuffle) -> Option<Placed> {
        let input = self.cheapest(choices.spread().cloned())?;
        Some(self.shuffled(&input, shuffle))
    }

    pub(super) fn shuffled(&mut self, input: &Placed, shuffle: Shuffle) -> Placed {
        let distribution = match shuffle.hot[..] {
            [] => Distribution::Hashed(shuffle.keys.iter().copied().map(ColumnSet::of).collect()),
            _ => Distribution::Scattered,
        };
        self.exchange(input, Exchange::Shuffle(shuffle), distribution)
    }

    /// The spread plans in which rows that agree on `columns` are on one worker.
    pub(super) fn together(&mut self, choices: &Choices, columns: &ColumnSet) -> Vec<Placed> {
        let shuffle = Shuffle { keys: columns.iter().collect(), ..Shuffle::default() };
        let shuffled = (!columns.is_empty()).then(|| self.shuffle(choices, shuffle)).flatten();
        let as_they_are = choices.spread().filter(|it| it.distribution.keeps_together(columns));
        as_they_are.cloned().chain(shuffled).collect()
    }

    /// The same rows, of which each process has its own in their order.
    pub(super) fn in_order(&mut self, input: Placed) -> Placed {
        if input.order.is_lost && !input.order.keys.is_empty() {
            self.sort(input, None)
        } else {
            input
        }
    }

    pub(super) fn sort(&mut self, input: Placed, limit: Option<u64>) -> Placed {
        let Placed { plan, distribution, order: Order { keys, .. } } = input;
        let sorted = self.search.sort(plan, keys.clone(), limit);
        if distribution.is_spread() {
            self.search[sorted].cost -= self.work(sorted) * (1.0 - 1.0 / self.workers);
        }
        Placed { plan: sorted, distribution, order: Order { keys, is_lost: false } }
    }

    /// What it costs to send some `rows` of `plan` to another process.
    pub(super) fn transfer(&self, plan: CandidateId, rows: f64) -> f64 {
        let carried = self.search.memo.output(self.group(plan)).intersection(&self.search.payload);
        cost::transfer(&self.search.memo.scalars, rows, &carried)
    }

    fn exchange(&mut self, input: &Placed, exchange: Exchange, to: Distribution) -> Placed {
        let group = self.group(input.plan);
        let rows = self.transfer(input.plan, self.search.rows(input.plan));
        let (start, transfer) = match exchange {
            Exchange::Gather => (cost::LAUNCH, rows),
            Exchange::Upload => (0.0, rows * self.workers),
            Exchange::Broadcast => (cost::STAGE, rows),
            Exchange::Shuffle(_) => (cost::STAGE, rows / self.workers),
        };
        let start = if self.is_forced { 0.0 } else { start };
        let plan =
            self.search.add(group, Operator::Exchange(exchange), &[input.plan], start + transfer);
        self.search[plan].floor += start;
        Placed { plan, distribution: to, order: input.order.lost() }
    }
}

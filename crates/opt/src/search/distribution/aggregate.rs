//! The ways for workers to aggregate: each its own groups, or all in two stages.

use thalweg_plan::physical::{AggregateMethod, Operator, Shuffle};

use super::{Choices, Distribution, Order, Placed, Placer};
use crate::passes::stages::Stages;
use crate::prelude::*;
use crate::search::{CandidateId, cost};

impl Placer<'_, '_, '_> {
    pub(super) fn aggregates(&mut self, original: CandidateId, input: &Choices) -> Vec<Placed> {
        let (grouping, aggregates) = self.parts_of(original);
        let columns = self.search.memo.group_columns(&grouping, &aggregates);
        let (whole, divided): (Vec<_>, Vec<_>) =
            input.spread().cloned().partition(|it| it.distribution.keeps_together(&columns));
        let by_keys = Shuffle { keys: grouping.keys().iter().collect(), ..Shuffle::default() };
        let by_keys = Some(by_keys).filter(|shuffle| !shuffle.keys.is_empty());
        let shuffled = by_keys.clone().and_then(|shuffle| self.shuffle(input, shuffle));
        let mut plans =
            whole.iter().chain(&shuffled).map(|it| self.aggregate(original, it)).collect_vec();
        if let Some(input) = self.cheapest(divided) {
            plans.extend(self.in_two_stages(original, &input, by_keys));
        }
        plans
    }

    /// `original` over an input that has each group in one place.
    pub(super) fn aggregate(&mut self, original: CandidateId, input: &Placed) -> Placed {
        let input = self.in_order(input.clone());
        let (grouping, aggregates) = self.parts_of(original);
        let (group, mut work) = (self.group(original), self.work(original));
        if matches!(self.search[input.plan].operator, Operator::Exchange(_)) {
            work = work.max(self.regrouping(original, self.search.rows(input.plan)));
        }
        let method = self.method_over(original, input.plan);
        let operator = Operator::Aggregate { grouping, aggregates, method };
        let placed = self.add(group, operator, &[input.plan], work, input.distribution);
        Placed { order: self.order_of_groups(original), ..placed }
    }

    /// Each worker aggregates the rows that it has. The coordinator merges their groups, or else
    /// the workers do after the `shuffle`.
    fn in_two_stages(
        &mut self,
        original: CandidateId,
        input: &Placed,
        shuffle: Option<Shuffle>,
    ) -> Vec<Placed> {
        let (grouping, aggregates) = self.parts_of(original);
        let (carried, computed): (Vec<_>, Vec<_>) =
            aggregates.into_iter().partition(is_carried_key);
        let Some(stages) = Stages::split(self.search.memo, &computed) else { return Vec::new() };
        let merges = stages.merge(self.search.memo, &stages.partial_columns().collect_vec());
        let values = stages.finish(self.search.memo, &merges.iter().map(|it| it.0).collect_vec());
        let results = computed.iter().map(|(column, _)| *column).zip(values).collect_vec();

        let groups = self.search.rows(original);
        // A group whose rows are neighbours is on one worker.
        let copies = 1.0 + (self.workers - 1.0) * (1.0 - self.clustering(original));
        let partial_groups = (groups * copies).min(self.search.rows(input.plan));
        let (rows, method) = (self.group(input.plan), self.method_over(original, input.plan));
        let mut stage = |input, aggregates: &[Aggregation], rows, method| {
            let (grouping, aggregates) = (grouping.clone(), [&carried[..], aggregates].concat());
            let logical = Rel::Aggregate {
                input,
                grouping: grouping.clone(),
                aggregates: aggregates.clone(),
            };
            let group = self.search.memo.intern(logical);
            self.search.memo.set_rows(group, rows);
            (group, Operator::Aggregate { grouping, aggregates, method })
        };
        let (first, partial) = stage(rows, &stages.partials, partial_groups, method);
        let (second, merge) = stage(first, &merges, groups, AggregateMethod::Hash);

        let work = self.work(original);
        let partial = self.add(first, partial, &[input.plan], work, Distribution::Scattered);
        let shuffled = shuffle.map(|shuffle| self.shuffled(&partial, shuffle));
        let work = self.regrouping(original, partial_groups);
        let moved = [self.gather(&partial, None)].into_iter().chain(shuffled);
        let finish = |Placed { plan, distribution, .. }| {
            let merged = self.add(second, merge.clone(), &[plan], work, distribution.clone());
            let project = Operator::Project { computed: results.clone() };
            let placed = self.add(self.group(original), project, &[merged.plan], 0.0, distribution);
            Placed { order: self.order_of_groups(original), ..placed }
        };
        moved.map(finish).collect()
    }

    /// How far the rows of a group are neighbours before any exchange.
    fn clustering(&self, original: CandidateId) -> f64 {
        let (input, keys) = (self.search[original].inputs[0], self.parts_of(original).0.keys());
        let keys = keys.iter().filter(|_| self.search.rows(original) > cost::CACHED_ROWS);
        keys.map(|key| self.search.clustering(input, key)).fold(0.0, f64::max)
    }

    /// Aggregating `rows` that an exchange has mixed.
    fn regrouping(&self, original: CandidateId, rows: f64) -> f64 {
        /// TUNING: runs of a key save more, against a table of many groups, than the search counts.
        const LOSS_OF_RUNS: f64 = 2.0;
        let ((grouping, aggregates), groups) =
            (self.parts_of(original), self.search.rows(original));
        let width = cost::width(&self.search.memo.scalars, &grouping.keys());
        cost::aggregate(rows, groups, width, aggregates.len(), 0.0)
            * (1.0 + LOSS_OF_RUNS * self.clustering(original))
    }

    fn parts_of(&self, original: CandidateId) -> (Grouping, Vec<Aggregation>) {
        let Operator::Aggregate { grouping, aggregates, .. } = &self.search[original].operator
        else {
            unreachable!("the caller checks")
        };
        (grouping.clone(), aggregates.clone())
    }

    /// A groupjoin stays one if its join is in the same stage. No other method outlasts an exchange.
    fn method_over(&self, original: CandidateId, input: CandidateId) -> AggregateMethod {
        let Operator::Aggregate { method: method @ AggregateMethod::GroupJoin(own), .. } =
            &self.search[original].operator
        else {
            return AggregateMethod::Hash;
        };
        let spine =
            std::iter::successors(Some(input), |&it| self.search[it].inputs.first().copied());
        let numbers_groups = |operator: &Operator| {
            matches!(operator, Operator::Join(join)
                if join.numbering.as_ref().is_some_and(|it| it.number == own.number))
        };
        let mut stage = spine
            .map(|plan| &self.search[plan].operator)
            .take_while(|operator| !matches!(operator, Operator::Exchange(_)));
        if stage.any(numbers_groups) { method.clone() } else { AggregateMethod::Hash }
    }

    /// The order that a streaming aggregation would have given.
    fn order_of_groups(&self, original: CandidateId) -> Order {
        Order::default().sorted_by(&self.search[original].order)
    }

    pub(super) fn ignores_order(&self, aggregation: &Aggregation) -> bool {
        let signature = || self.search.memo.signature_of(&aggregation.1);
        is_carried_key(aggregation) || signature().is_some_and(|it| it.function.ignores_order)
    }
}

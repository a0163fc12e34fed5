//! The ways to aggregate: by hashing, over rows that come in order, and as half of a groupjoin.

use thalweg_plan::physical::{AggregateMethod, JoinMode, Numbering, Operator};

use super::{CandidateId, Required, Search, cost};
use crate::prelude::*;

/// The aggregates that may see their rows in an index's order, and a batch at a time.
const STREAMABLE: &[&str] = &["count", "sum", "avg", "min", "max", "bool_and", "bool_or"];

/// An aggregation whose method is open.
struct Grouped<'a> {
    group: RelId,
    grouping: &'a Grouping,
    aggregates: &'a [Aggregation],
    rows: f64,
    groups: f64,
}

impl Search<'_, '_> {
    /// The cheapest plan, or else the one that has the `wished` order.
    pub(super) fn aggregate(
        &mut self,
        group: RelId,
        input: RelId,
        grouping: Grouping,
        aggregates: Vec<Aggregation>,
        wished: &Required,
    ) -> CandidateId {
        let best = self.best(input);
        let (rows, groups, keys) = (self.memo.rows(input), self.memo.rows(group), grouping.keys());
        let has_most_values =
            |key: &ColumnId| 2.0 * self.memo.distinct(input, &ColumnSet::of(*key)).count > groups;
        let key = keys.iter().filter(|_| groups > cost::CACHED_ROWS).filter(has_most_values);
        let clustering = key.map(|key| self.clustering(best, key)).fold(0.0, f64::max);
        let key_width = cost::width(&self.memo.scalars, &keys);
        let own = cost::aggregate(rows, groups, key_width, aggregates.len(), clustering);

        let grouped = Grouped { group, grouping: &grouping, aggregates: &aggregates, rows, groups };
        let hashed = self.add_aggregate(&grouped, best, AggregateMethod::Hash, own);
        if keys.is_empty() {
            return hashed;
        }
        match self.streaming(&grouped, best).or_else(|| self.group_join(&grouped, best, clustering))
        {
            Some(other) if !wished.is_any() && wished.is_met_by(&self[other].order) => other,
            Some(other) if self.prefers(self[other].cost, self[hashed].cost, other) => other,
            _ => hashed,
        }
    }

    fn add_aggregate(
        &mut self,
        grouped: &Grouped,
        input: CandidateId,
        method: AggregateMethod,
        own: f64,
    ) -> CandidateId {
        let (grouping, aggregates) = (grouped.grouping.clone(), grouped.aggregates.to_vec());
        let distinct_calls = aggregates.iter().filter(|(_, call)| call.distinct).count();
        let own = own + grouped.rows * distinct_calls as f64 * cost::DISTINCT_VALUE;
        self.add(grouped.group, Operator::Aggregate { grouping, aggregates, method }, &[input], own)
    }

    /// Sorting only for this would never pay, so the order must be there or come from an index.
    fn streaming(&mut self, grouped: &Grouped, mut input: CandidateId) -> Option<CandidateId> {
        let is_streamable = |aggregation @ (_, call): &Aggregation| {
            let is_plain = !call.distinct && call.ordering.is_empty() && call.parameters.is_empty();
            is_carried_key(aggregation) || (is_plain && STREAMABLE.contains(&&*call.name))
        };
        if !self.memo.allows("streaming_aggregation")
            || !grouped.aggregates.iter().all(is_streamable)
        {
            return None;
        }
        let required = Required { grouped: grouped.grouping.keys(), keys: Vec::new() };
        if !required.is_met_by(&self[input].order) {
            input = self.through_index(input, &required)?;
        }
        let key_width = cost::width(&self.memo.scalars, &required.grouped);
        let own = cost::aggregate_in_order(
            grouped.rows,
            grouped.groups,
            key_width,
            grouped.aggregates.len(),
        );
        let plan = self.add_aggregate(grouped, input, AggregateMethod::Streaming, own);
        self[plan].order = self[input].order[..required.grouped.len()].to_vec();
        Some(plan)
    }

    fn group_join(
        &mut self,
        grouped: &Grouped,
        input: CandidateId,
        clustering: f64,
    ) -> Option<CandidateId> {
        if !self.memo.allows("group_join") || !self.memo.contains(grouped.group, Contains::JOIN) {
            return None;
        }
        let (input, numbering) = self.numbering_build_rows(grouped, input)?;
        let fetched = columns_of(&numbering.fetched);
        let calls =
            grouped.aggregates.iter().filter(|(column, _)| !fetched.contains(*column)).count();
        let own = cost::aggregate(grouped.rows, grouped.groups, 1.0, calls, clustering)
            + cost::copy(grouped.groups, cost::width(&self.memo.scalars, &fetched));
        Some(self.add_aggregate(grouped, input, AggregateMethod::GroupJoin(numbering), own))
    }

    /// `plan`, with the first join whose build rows are the groups numbering them. Such a join is
    /// sought only where its rows are sure to arrive unpadded, and within one pipeline.
    fn numbering_build_rows(
        &mut self,
        grouped: &Grouped,
        plan: CandidateId,
    ) -> Option<(CandidateId, Numbering)> {
        use JoinMode::*;
        if let Some(fetched) = self.group_columns_in_build(grouped, plan) {
            let number = self.memo.scalars.new_column("build_row", DataType::BigInt);
            let (numbering, copy) =
                (Numbering { number, fetched }, self.with_input(plan, 0, self[plan].inputs[0]));
            if let Operator::Join(join) = &mut self[copy].operator {
                join.numbering = Some(numbering.clone());
            }
            return Some((copy, numbering));
        }
        match &self[plan].operator {
            Operator::Filter { .. } | Operator::Project { .. } => {}
            Operator::Join(join)
                if !matches!(join.mode, BuildOuter | FullOuter | BuildSemi | BuildAnti) => {}
            _ => return None,
        }
        let (input, numbering) =
            with_stack(|| self.numbering_build_rows(grouped, self[plan].inputs[0]))?;
        Some((self.with_input(plan, 0, input), numbering))
    }

    /// The group's columns that the build side of `plan` has, if they include all the grouping
    /// columns, and those are a key of it.
    fn group_columns_in_build(
        &self,
        grouped: &Grouped,
        plan: CandidateId,
    ) -> Option<Vec<(ColumnId, ColumnId)>> {
        let Operator::Join(join) = &self[plan].operator else { return None };
        let is_inner = matches!(join.mode, JoinMode::Inner);
        if !(is_inner || matches!(join.mode, JoinMode::BuildOuter)) || join.fallible.is_some() {
            return None;
        }
        let build = self[self[plan].inputs[1]].group;
        let source = |column: ColumnId| {
            let is_interchangeable = is_inner && self.memo.are_exact(&ColumnSet::of(column));
            let equal = join.keys.iter().find(|key| is_interchangeable && key.probe == column);
            Some(equal.map_or(column, |key| key.build))
                .filter(|&it| self.memo.output(build).contains(it))
        };
        let keys: ColumnSet = grouped.grouping.keys().iter().map(source).collect::<Option<_>>()?;
        let columns = self.memo.group_columns(grouped.grouping, grouped.aggregates);
        let fetched = columns.iter().filter_map(|column| Some((column, source(column)?)));
        self.memo.is_key_of(&keys, build).then(|| fetched.collect())
    }
}

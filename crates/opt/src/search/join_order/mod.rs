//! Orders a tree of joins, and chooses the build side of each.
//!
//! The tree becomes a [`Graph`]. DPhyp then tries every order without needless cross products, if
//! that fits a budget of work. If not, a greedy order is improved by dynamic programming over its
//! sequence of leaves. The plans in between live in a [`Table`] of their own, and only the winner
//! enters the memo.

mod by_index;
mod enumerate;
mod flatten;
mod graph;
mod hinted;
mod stars;
mod table;

pub use flatten::{Flattened, is_reorderable};
use graph::Graph;
use hinted::Demand;
use table::{Entry, Table};

use super::{CandidateId, Search};
use crate::passes::inference::tolerant;
use crate::prelude::*;

/// A set of leaves, a bit each.
type Set = u128;

fn single(leaf: usize) -> Set {
    1 << leaf
}

fn is_subset(part: Set, whole: Set) -> bool {
    part & !whole == 0
}

/// The leaves of `set`, lowest first.
fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

impl Search<'_, '_> {
    /// The best plan for `group`, which is a join or a filter over one.
    pub(super) fn order_joins(&mut self, group: RelId) -> CandidateId {
        let graph = Graph::new(self, group);
        let new_table = || Table::new(&graph, self.memo.context.options.cost_seed);
        let (mut table, demands) = (new_table(), hinted::demands(self.memo, &graph));
        let best = match &demands[..] {
            [] => enumerate::run(&graph, &mut table),
            // A plan that breaks a hint is found out, and refused, when it is complete.
            _ => hinted::run(&graph, &mut table, &demands).unwrap_or_else(|| {
                table = new_table();
                enumerate::run(&graph, &mut table)
            }),
        };
        let winner = self.adopt(&graph, &table, &demands, best);
        self.memo.set_rows(group, self.rows(winner));
        self.memo.statistics.ordered.insert(group, self[winner].group);
        let savable = graph
            .leaves
            .iter()
            .enumerate()
            .map(|(at, leaf)| (leaf.columns.clone(), table.cost_proportional_to(best, at)));
        self[winner].savable = savable.collect();
        winner
    }

    /// Puts the plan at `entry` of the table into the memo.
    fn adopt(
        &mut self,
        graph: &Graph,
        table: &Table,
        demands: &[Demand],
        entry: usize,
    ) -> CandidateId {
        let entry = &table[entry];
        let Some([probe, build]) = entry.inputs else {
            return graph.leaves[entry.set.trailing_zeros() as usize].plan;
        };
        let builds_left = graph.attachment(table[probe].set).is_some();
        let sides = if builds_left { [build, probe] } else { [probe, build] };
        let inputs = sides.map(|side| self.adopt(graph, table, demands, side));
        let [left, right] = sides.map(|side| &table[side]);
        let groups = inputs.map(|input| self[input].group);
        let conditions = self.conditions_between(graph, [left, right], groups);
        let (kind, on, after) = match graph.attachment(right.set) {
            Some(attachment) => (attachment.kind, attachment.on.clone(), conditions),
            None => (JoinKind::Inner, conditions, Vec::new()),
        };
        let [left, right] = groups;
        let group = self.memo.intern(Rel::Join { kind, left, right, on: on.clone() });
        self.memo.set_rows(group, entry.rows);
        let mut plan = self.join(group, kind, inputs, &on, builds_left);
        let own = demands.iter().filter(|it| it.sides[0] | it.sides[1] == entry.set);
        self.choose_method(plan, own.filter_map(|demand| demand.method).next());
        if !after.is_empty() {
            let group = self.memo.intern(Rel::Filter { input: group, predicates: after.clone() });
            self.memo.set_rows(group, entry.rows);
            plan = self.filter(group, plan, after);
        }
        let leaves = members(entry.set).map(|leaf| &graph.leaves[leaf]);
        self[plan].cost =
            entry.cost + leaves.map(|leaf| self[leaf.plan].cost - leaf.avoidable()).sum::<f64>();
        plan
    }

    /// What applies once two entries, whose plans are of these `groups`, are joined. A key that can
    /// fail takes its tolerant form, as the graph has a further condition that judges it.
    fn conditions_between(
        &mut self,
        graph: &Graph,
        [left, right]: [&Entry; 2],
        groups: [RelId; 2],
    ) -> Vec<ScalarId> {
        let (keys, others): (Vec<_>, Vec<_>) =
            graph.conditions_between(left.set, right.set).partition(|it| it.is_key);
        let [keys, others] =
            [keys, others].map(|all| all.iter().map(|it| it.predicate).collect_vec());
        let equalities = match graph.attachment(right.set) {
            Some(_) => Vec::new(),
            None => graph.equalities_between([left.set, right.set], [left.spine, right.spine]),
        };
        let scalars = &mut self.memo.scalars;
        let equality = |(a, b)| {
            let is_flipped = |&it: &ScalarId| scalars[it] == Scalar::Compare(Comparison::Eq, b, a);
            let written = others.iter().copied().find(is_flipped);
            written.unwrap_or_else(|| scalars.compare(Comparison::Eq, a, b))
        };
        let mut conditions = equalities.into_iter().map(equality).chain(keys).collect_vec();
        for key in &mut conditions {
            if !self.memo.is_safe_over(*key, &groups) {
                *key = tolerant(self.memo, *key);
            }
        }
        conditions.extend(self.memo.without(&others, &conditions));
        conditions
    }
}

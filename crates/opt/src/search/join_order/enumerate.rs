//! The orders of joins that are tried: all of them if the budget allows, and otherwise a good few.

use super::graph::Graph;
use super::table::Table;
use super::{Set, is_subset, members, single};
use crate::prelude::*;

/// TUNING: the pairs of subplans that an exact search may try. One takes about 100 ns, so it gets a
/// hundredth of the time that reading the leaves takes, within these bounds.
const PAIRS_PER_NANOSECOND: f64 = 1.0 / 10_000.0;
const FEWEST_PAIRS: f64 = 2_500.0;
const MOST_PAIRS: f64 = 50_000.0;

/// TUNING: linearized dynamic programming takes cubic time.
const MOST_LINEARIZED_LEAVES: usize = 40;

/// Fills `table`, and returns the entry of the best plan for all leaves.
pub fn run(graph: &Graph, table: &mut Table) -> usize {
    const ALLOWED: &str = "the order as written is allowed";
    let work: f64 = graph.leaves.iter().map(|leaf| leaf.reducible).sum();
    let budget = (work * PAIRS_PER_NANOSECOND).clamp(FEWEST_PAIRS, MOST_PAIRS) as usize;
    let leaves = (0..graph.leaves.len()).collect_vec();
    if (DpHyp { graph, table, budget }).run().is_some() {
        let parts = largest_parts(graph, table);
        return greedy(graph, table, parts).expect(ALLOWED);
    }
    let best = greedy(graph, table, leaves).expect(ALLOWED);
    if graph.leaves.len() <= MOST_LINEARIZED_LEAVES {
        linearized(graph, table, best);
    }
    best
}

/// The leaves that an edge leads to from `set`, less the `excluded`. A hyperedge is represented by
/// its lowest leaf.
fn neighbourhood(graph: &Graph, set: Set, excluded: Set) -> Set {
    let excluded = excluded | set;
    let simple = members(set).fold(0, |all, leaf| all | graph.leaves[leaf].neighbours);
    let open =
        graph.hyperedges.iter().filter(|(from, to)| is_subset(*from, set) && to & excluded == 0);
    open.fold(simple & !excluded, |all, (_, to)| all | (to & to.wrapping_neg()))
}

fn are_connected(graph: &Graph, a: Set, b: Set) -> bool {
    members(a).any(|leaf| graph.leaves[leaf].neighbours & b != 0)
        || graph.hyperedges.iter().any(|&(from, to)| is_subset(from, a) && is_subset(to, b))
}

/// The subsets of `set` but the empty one, each after all of its own.
fn subsets(set: Set) -> impl Iterator<Item = Set> {
    let next = move |subset: &Set| Some(subset.wrapping_sub(set) & set).filter(|&next| next != 0);
    std::iter::successors(next(&0), next)
}

/// Enumerates each pair of a connected subgraph and a connected complement once, and after all pairs
/// that make up either (Moerkotte and Neumann, "Dynamic Programming Strikes Back", 2008). Its steps
/// return `None` when the budget is spent.
struct DpHyp<'a, 'g> {
    graph: &'a Graph,
    table: &'a mut Table<'g>,
    budget: usize,
}

impl DpHyp<'_, '_> {
    fn run(&mut self) -> Option<()> {
        (0..self.graph.leaves.len()).rev().try_for_each(|leaf| {
            self.find_complements(leaf)?;
            self.grow_subgraph(single(leaf), single(leaf) - 1)
        })
    }

    fn grow_subgraph(&mut self, set: Set, excluded: Set) -> Option<()> {
        let neighbours = neighbourhood(self.graph, set, excluded);
        for added in subsets(neighbours) {
            match self.table.find(set | added) {
                Some(entry) => self.find_complements(entry)?,
                None => self.spend()?,
            }
        }
        subsets(neighbours)
            .try_for_each(|added| self.grow_subgraph(set | added, excluded | neighbours))
    }

    fn find_complements(&mut self, entry: usize) -> Option<()> {
        let set = self.table[entry].set;
        let excluded = set | (set - 1);
        let neighbours = neighbourhood(self.graph, set, excluded);
        let mut rest = neighbours;
        while rest != 0 {
            let highest = single(rest.ilog2() as usize);
            self.try_pair(entry, highest)?;
            self.grow_complement(entry, highest, excluded | rest)?;
            rest &= !highest;
        }
        Some(())
    }

    fn grow_complement(&mut self, entry: usize, complement: Set, excluded: Set) -> Option<()> {
        let neighbours = neighbourhood(self.graph, complement, excluded);
        subsets(neighbours).try_for_each(|added| self.try_pair(entry, complement | added))?;
        subsets(neighbours).try_for_each(|added| {
            self.grow_complement(entry, complement | added, excluded | neighbours)
        })
    }

    fn try_pair(&mut self, entry: usize, complement: Set) -> Option<()> {
        if let Some(other) = self.table.find(complement)
            && are_connected(self.graph, complement, self.table[entry].set)
        {
            self.table.join(entry, other);
        }
        self.spend()
    }

    fn spend(&mut self) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        Some(())
    }
}

/// Entries that hold each leaf once, as few as the graph's edges allow.
fn largest_parts(graph: &Graph, table: &Table) -> Vec<usize> {
    if let Some(whole) = table.find(graph.all()) {
        return vec![whole];
    }
    let mut covered = 0;
    let mut parts =
        (0..table.len()).sorted_by_key(|&entry| table[entry].set.count_zeros()).collect_vec();
    parts.retain(|&entry| {
        let is_new = table[entry].set & covered == 0;
        covered |= if is_new { table[entry].set } else { 0 };
        is_new
    });
    parts
}

/// Joins the two parts that shrink the most, until one is left. Cross products come last.
/// `None` if an outer join among them needs a leaf that they lack.
pub fn greedy(graph: &Graph, table: &mut Table, mut parts: Vec<usize>) -> Option<usize> {
    let mut tried: Map<(usize, usize), Option<usize>> = Map::default();
    while parts.len() > 1 {
        let mut best_of = |is_connected: bool| {
            let pairs = parts.iter().copied().tuple_combinations();
            let joins = pairs.filter_map(|(a, b)| {
                if is_connected && !are_connected(graph, table[b].set, table[a].set) {
                    return None;
                }
                let joined = (*tried.entry((a, b)).or_insert_with(|| table.join(a, b)))?;
                let larger = if is_connected { table[a].rows.max(table[b].rows) } else { 1.0 };
                Some((table[joined].rows / larger, table[joined].rows, joined))
            });
            joins.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)))
        };
        let (.., joined) = best_of(true).or_else(|| best_of(false))?;
        parts.retain(|&part| table[part].set & table[joined].set == 0);
        parts.push(joined);
    }
    parts.pop()
}

/// Tries every tree over the sequence of leaves of the plan at `start`, which is among them.
fn linearized(graph: &Graph, table: &mut Table, start: usize) {
    let (mut sequence, mut pending) = (Vec::new(), vec![start]);
    while let Some(entry) = pending.pop() {
        match table[entry].inputs {
            Some([probe, build]) => pending.extend([build, probe]),
            None => sequence.push(table[entry].set),
        }
    }
    for length in 2..=sequence.len() {
        for interval in sequence.windows(length) {
            let (mut first, all) = (0, interval.iter().sum::<Set>());
            for leaf in &interval[..length - 1] {
                first |= leaf;
                if let (Some(a), Some(b)) = (table.find(first), table.find(all & !first))
                    && are_connected(graph, first, all & !first)
                {
                    table.join(a, b);
                }
            }
        }
    }
}
